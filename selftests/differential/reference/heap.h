/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mock kernel's heap: a context, its packet and some maps, in the target's byte order and
 * with real pointers. The expansions of helpers read these structures directly. A trial with
 * a heap has it as its buffer, at a fixed address, so all of it is compared after each run.
 * Every member is made of bytes, so that the host and the runner agree on the layout.
 */
#ifndef DIFFERENTIAL_HEAP_H
#define DIFFERENTIAL_HEAP_H

#include "mock.h"

/* On a 64-bit target, the heap's addresses have a high half, and carry into it. */
#define HEAP_ADDRESS(word_size)	((word_size) == 8 ? 0x7affffe800ULL : 0x2567e800)

#define HEAP_MAPS		8
#define HEAP_MAX_ENTRIES	6
#define HEAP_ELEMENTS		(HEAP_MAPS * HEAP_MAX_ENTRIES)
#define HEAP_MAX_KEY		64
#define HEAP_MAX_VALUE		24
#define HEAP_MAX_BYTES		64	/* that a helper is given through one pointer */
#define HEAP_MAX_PACKET		160
#define HEAP_HEADROOM		96
#define HEAP_XDP_FRAME		40	/* the part of the headroom that XDP may not use */
#define HEAP_TAILROOM		32	/* holds what clones share */
#define HEAP_END		(HEAP_HEADROOM + HEAP_MAX_PACKET)
#define HEAP_8021Q		0x8100
#define HEAP_8021AD		0x88a8
#define HEAP_CPUS		4
#define HEAP_DEVICES		6
#define HEAP_REDIRECT_CLEARED	52
#define HEAP_FREED		0x6b
#define HEAP_NULLS(bucket)	((bucket) << 1 | 1)	/* ends its list */

enum heap_hook { ON_TC = 1, ON_XDP = 2, ON_SOCKET = 4, ON_ANY = 7 };

/* Each structure's fields are together, in the order that generate_layout.c expects. */
enum heap_field {
	/* An sk_buff, or an xdp_buff */
	CONTEXT_DATA, CONTEXT_END, CONTEXT_META, CONTEXT_HEAD,
	CONTEXT_SHARED,			/* a pointer, but an offset on a 64-bit target */
	CONTEXT_LEN, CONTEXT_DATA_LEN, CONTEXT_CSUM, CONTEXT_HASH, CONTEXT_MARK, CONTEXT_FRAME_SIZE,
	CONTEXT_VLAN,			/* the tag's protocol, and then its TCI */
	CONTEXT_HDR_LEN, CONTEXT_PROTOCOL, CONTEXT_MAC_LEN,
	CONTEXT_MAC_HEADER, CONTEXT_NETWORK_HEADER, CONTEXT_CSUM_START,
	CONTEXT_SUMMED, CONTEXT_CLONED, CONTEXT_HAS_FRAGS, CONTEXT_HAS_VLAN,
	CONTEXT_L4_HASH, CONTEXT_SW_HASH,
	SHARED_USERS,			/* and from users_shift up, those of the payload alone */
	MAP_MAX_ENTRIES, MAP_BUCKETS, MAP_BUCKET_COUNT, MAP_SEED, MAP_ID, MAP_ROOT,
	ELEMENT_NEXT, ELEMENT_HASH, ELEMENT_REFERENCED,
	NODE_LEFT, NODE_RIGHT, NODE_PREFIX, NODE_INTERMEDIATE,
	TASK_CPU, TASK_CPU_OFFSET, TASK_SELF, TASK_REDIRECT,
	REDIRECT_INDEX, REDIRECT_TARGET, REDIRECT_MAP, REDIRECT_FLAGS, REDIRECT_MAP_ID,
	REDIRECT_MAP_TYPE,
	REDIRECT_READY,
	HEAP_FIELDS
};

struct heap_place {
	u8 offset, size;
	u8 shift, bits;			/* of a bit field; otherwise 0 */
};

struct heap_shape {
	u8 type, key_size, value_size, max_entries;
	u8 inner;			/* a map of maps holds this map, and all after it */
	bool is_inner;			/* so no program names it */
	bool hashes_words, proven;
	u8 key_offset, value_offset;	/* in an element */

	/* The keys that are in use differ from this one only in these bits of two bytes. */
	u8 key[HEAP_MAX_KEY];
	u8 varied_at[2], varied_bits[2];
};

/* All that the compiler may know. It is the same for every run of a trial. */
struct heap_layout {
	u8 word_size;
	bool big_endian, smp;
	u8 hook;
	u8 bucket_size, element_key, node_data;
	u8 users_shift;
	u8 diff_style;			/* enum pj_diff_style */
	bool has_ipv6_flag, has_vlan_flag, resets_mac_len;
	bool has_thread_register;	/* if the CPU does; it points to the task */
	bool lists_cpu_offsets, redirects_per_cpu;
	struct heap_place fields[HEAP_FIELDS];
	struct heap_shape maps[HEAP_MAPS];
};

struct heap_map {
	u8 header[64];
	u8 table[160];			/* a hash map's buckets, or an array's entries */
};

/* A hash map's element, a trie's node, or a per-CPU array's value. */
struct heap_element {
	u8 bytes[144];
	u8 per_cpu[HEAP_MAX_VALUE];
	u8 owner;			/* 1 + the map's number, or 0 */
	u8 unused[7];
};

/* Calls are counted by helper, but those on maps by the type of map, unless it is inner. */
#define HEAP_MAP_TYPES		(BPF_MAP_TYPE_HASH_OF_MAPS + 1)
#define HEAP_LOOKUP(type)	(MOCK_HELPER_COUNT + (type))
#define HEAP_UPDATE(type)	(HEAP_LOOKUP(HEAP_MAP_TYPES) + (type))
#define HEAP_INNER_LOOKUP	HEAP_UPDATE(HEAP_MAP_TYPES)
#define HEAP_COUNTERS		(HEAP_INNER_LOOKUP + 1)

#define __heap_aligned __attribute__((__aligned__(8)))

struct heap {
	struct heap_layout layout;
	u8 context[192] __heap_aligned;
	u8 heads[2][HEAP_END + HEAP_TAILROOM];	/* the packet moves between them */
	u8 fragment[HEAP_MAX_PACKET];
	u8 task[48], cpu_offsets[8 * HEAP_CPUS], redirect[64];
	/* Other CPUs can see all from here on. */
	u8 data[96];			/* the program's global variables */
	u8 jiffies[8];
	struct heap_map devices, maps[HEAP_MAPS];
	struct heap_element elements[HEAP_ELEMENTS];
	u8 calls[HEAP_COUNTERS][2];	/* only these may differ from the reference's */
};

#define HEAP_ADDRESS_OF(layout, member) \
	(HEAP_ADDRESS((layout)->word_size) + offsetof(struct heap, member))

/* A call of a helper, whose arguments each interpreter and the runner reach in their own way. */
struct heap_call {
	struct heap *heap;
	void *owner;
	u64 (*number)(struct heap_call *call, u32 index);
	/* NULL if that has ended the run. */
	u8 *(*bytes)(struct heap_call *call, u32 index, u32 size, bool writes);
	bool invalid;			/* the verifier would not have allowed it */
	u8 nowhere[HEAP_MAX_BYTES];
};

/* By enum mock_callee. */
extern const struct heap_helper {
	u8 hooks;
	bool moves_packet;
} heap_helpers[MOCK_HELPER_COUNT];

/* heap.c */
u64 heap_read(const struct heap *heap, const u8 *at, u32 size);
void heap_write(const struct heap *heap, u8 *at, u32 size, u64 value);
u64 heap_get(const struct heap *heap, const u8 *object, enum heap_field field);
void heap_set(const struct heap *heap, u8 *object, enum heap_field field, u64 value);
void heap_move(u8 *to, const u8 *from, u32 size);
void heap_fill(u8 *to, u8 byte, u32 size);
/* Whether a verified program may touch these bytes of the heap. */
bool heap_is_open(const struct heap *heap, u32 offset, u32 size, bool writes);
/* The bytes behind an argument. If there are none, the run is over and any will do. */
u8 *heap_argument(struct heap_call *call, u32 index, u32 size, bool writes);
/* Whether @callee, with that first argument, works on the heap. */
bool heap_takes(const struct heap *heap, enum mock_callee callee, u64 first);
u64 heap_call(struct heap_call *call, enum mock_callee callee);

/* heap_maps.c, heap_packets.c and heap_system.c */
bool heap_is_in_map(const struct heap *heap, const u8 *at, u32 size, bool writes);
u64 heap_find_element(struct heap_call *call, u32 map);
u64 heap_lookup(struct heap_call *call, u32 map);
s64 heap_update(struct heap_call *call, u32 map);
s64 heap_packet_helper(struct heap_call *call, enum mock_callee callee);
u64 heap_system_helper(struct heap_call *call, enum mock_callee callee);

static inline u64 heap_address(const struct heap *heap, const void *at)
{
	return HEAP_ADDRESS(heap->layout.word_size) + ((const u8 *)at - (const u8 *)heap);
}

static inline u8 *heap_at(const struct heap *heap, u64 address)
{
	return (u8 *)heap + (u32)(address - heap_address(heap, heap));
}

/* What the context's pointer @field points to. */
static inline u8 *heap_packet(const struct heap *heap, enum heap_field field)
{
	return heap_at(heap, heap_get(heap, heap->context, field));
}

static inline bool heap_contains(const void *start, u32 length, const void *at, u32 size)
{
	return at >= start && (const u8 *)at + size <= (const u8 *)start + length;
}

static inline u32 mask_of(const struct heap_place *place)
{
	return (BIT(place->bits) - 1) << place->shift;
}

static inline bool is_array(const struct heap_shape *map)
{
	return map->type == BPF_MAP_TYPE_ARRAY || map->type == BPF_MAP_TYPE_PERCPU_ARRAY ||
	       map->type == BPF_MAP_TYPE_ARRAY_OF_MAPS;
}

static inline bool is_per_cpu(const struct heap_shape *map)
{
	return map->type == BPF_MAP_TYPE_PERCPU_ARRAY || map->type == BPF_MAP_TYPE_PERCPU_HASH ||
	       map->type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

static inline bool is_lru(const struct heap_shape *map)
{
	return map->type == BPF_MAP_TYPE_LRU_HASH || map->type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

static inline bool is_trie(const struct heap_shape *map)
{
	return map->type == BPF_MAP_TYPE_LPM_TRIE;
}

static inline bool is_hash(const struct heap_shape *map)
{
	return !is_array(map) && !is_trie(map);
}

/* The bytes from one of an array's entries to the next. */
static inline u32 entry_size(const struct heap_layout *layout, const struct heap_shape *map)
{
	return is_per_cpu(map) ? layout->word_size : ALIGN(map->value_size, 8);
}

/* Between the network's order and the target's. */
static inline u16 heap_swap(const struct heap *heap, u16 value)
{
	return heap->layout.big_endian ? value : value << 8 | value >> 8;
}

/* Bit 0 is the highest of the first byte, as in a trie. */
static inline bool bit_at(const u8 *bytes, u32 bit)
{
	return bytes[bit / 8] << bit % 8 & 0x80;
}

#endif
