/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The made-up kernel that programs meet outside a real one. The reference
 * interpreters and the runner of machine code both follow it, and the runner
 * has no C library, so this is all constants and small inline functions.
 */
#ifndef DIFFERENTIAL_MOCK_H
#define DIFFERENTIAL_MOCK_H

#include "compiler.h"

/* A boosted program's context: two pointers, each in an 8-byte slot, then plain data. */
#define MOCK_CONTEXT_DATA	0
#define MOCK_CONTEXT_END	8
#define MOCK_CONTEXT_PLAIN	16
#define MOCK_CONTEXT_SPILL	56	/* a register may be saved here, even if it is a pointer */
#define MOCK_CONTEXT_SIZE	64

static inline bool mock_is_spill(const struct bpf_insn *insn)
{
	return insn->code == (BPF_STX | BPF_MEM | BPF_DW) && insn->dst_reg == BPF_REG_1 &&
	       insn->off == MOCK_CONTEXT_SPILL;
}

/* A load that may fault does so below this address. */
#define MOCK_UNMAPPED		4096

#define MOCK_SKB_SIZE		256

/* The values of all maps that can change lie here. */
#define MOCK_MAP_ADDRESS	0x2468fff0
#define MOCK_MAP_SIZE		64
#define MAX_TEST_GLOBALS	256

/*
 * Right after them lies memory that never changes: the frozen array's values, then the
 * per-CPU array's pointers for a kernel with several CPUs, then those for a kernel with one.
 */
#define MOCK_FROZEN_ADDRESS	(MOCK_MAP_ADDRESS + MOCK_MAP_SIZE)
#define MOCK_FROZEN_VALUES	64
#define MOCK_PER_CPU_ENTRIES	3
#define MOCK_POINTERS(smp)	(MOCK_FROZEN_VALUES + ((smp) ? 0 : 8 * MOCK_PER_CPU_ENTRIES))
#define MOCK_FROZEN_SIZE	(MOCK_FROZEN_VALUES + 2 * 8 * MOCK_PER_CPU_ENTRIES)
#define MOCK_CPU_OFFSET		0x1230

enum mock_map { MOCK_ARRAY, MOCK_ODD_ARRAY, MOCK_FROZEN, MOCK_PER_CPU, MOCK_HASH, MOCK_MAP_COUNT };

/* What a program passes to a helper for a map. Nothing lies there. */
#define MOCK_HANDLE(map)	(0x13572400 + (map))

/* Each has at least 8 bytes in a value. */
static const struct mock_map_shape {
	u8 type, key_size, value_size, max_entries;
	u32 values;
} mock_maps[MOCK_MAP_COUNT] = {
	[MOCK_ARRAY] = { BPF_MAP_TYPE_ARRAY, 4, 8, 7, MOCK_MAP_ADDRESS + 8 },
	[MOCK_ODD_ARRAY] = { BPF_MAP_TYPE_ARRAY, 4, 20, 2, MOCK_MAP_ADDRESS },
	[MOCK_FROZEN] = { BPF_MAP_TYPE_ARRAY, 4, 16, 4, MOCK_FROZEN_ADDRESS },
	[MOCK_PER_CPU] = { BPF_MAP_TYPE_PERCPU_ARRAY, 4, 12, MOCK_PER_CPU_ENTRIES, MOCK_MAP_ADDRESS },
	[MOCK_HASH] = { BPF_MAP_TYPE_HASH, 11, 8, 5, MOCK_MAP_ADDRESS },
};

/*
 * The helpers that need the heap of heap.h: the hooks that have each, and whether the verifier
 * takes packet pointers for stale after it. Most are Linux's helpers of those names. TRIM cuts
 * the packet and is never expanded; the compiler is told nothing of UNKNOWN_TRIM.
 */
#define MOCK_HEAP_HELPERS(each)					\
	each(MAP_UPDATE, ON_ANY, false)				\
	each(FIND_ELEMENT, ON_ANY, false)			\
	each(CSUM_DIFF, ON_ANY, false)				\
	each(TRIM, ON_TC | ON_XDP, true)			\
	each(UNKNOWN_TRIM, ON_TC | ON_XDP, true)		\
	each(LOAD_BYTE, ON_TC | ON_SOCKET, false)		\
	each(LOAD_HALF, ON_TC | ON_SOCKET, false)		\
	each(LOAD_WORD, ON_TC | ON_SOCKET, false)		\
	each(SKB_LOAD_BYTES, ON_TC | ON_SOCKET, false)		\
	each(SKB_LOAD_BYTES_RELATIVE, ON_TC | ON_SOCKET, false)	\
	each(SKB_STORE_BYTES, ON_TC, true)			\
	each(SKB_PULL_DATA, ON_TC, true)			\
	each(L3_CSUM_REPLACE, ON_TC, true)			\
	each(L4_CSUM_REPLACE, ON_TC, true)			\
	each(SKB_VLAN_PUSH, ON_TC, true)			\
	each(SKB_VLAN_POP, ON_TC, true)				\
	each(CSUM_UPDATE, ON_TC, false)				\
	each(GET_HASH_RECALC, ON_TC, false)			\
	each(SET_HASH, ON_TC, false)				\
	each(SET_HASH_INVALID, ON_TC, false)			\
	each(XDP_ADJUST_HEAD, ON_XDP, true)			\
	each(XDP_ADJUST_META, ON_XDP, true)			\
	each(XDP_ADJUST_TAIL, ON_XDP, true)			\
	each(XDP_GET_BUFF_LEN, ON_XDP, false)			\
	each(XDP_LOAD_BYTES, ON_XDP, false)			\
	each(XDP_STORE_BYTES, ON_XDP, false)			\
	each(GET_SMP_PROCESSOR_ID, ON_ANY, false)		\
	each(GET_CURRENT_TASK, ON_ANY, false)			\
	each(JIFFIES64, ON_ANY, false)				\
	each(REDIRECT, ON_TC | ON_XDP, false)			\
	each(REDIRECT_MAP, ON_XDP, false)

#define MOCK_ENUMERATOR(name, ...) MOCK_##name,

enum mock_callee {
	MOCK_MIX_ALL,		/* (a, b, c, d, e) */
	MOCK_MIX_SOME,		/* (u32 a, unread, c, u32 d): 32 bits */
	MOCK_WRITE_VALUE,	/* (map, unread, pointer): writes some bytes of a value there */
	MOCK_STIR,		/* (unread, pointer, u32 size) */
	MOCK_LOOKUP,		/* (u32 key): changes the map; its address, or 0 for an odd key */
	MOCK_MAP_LOOKUP,	/* (map, pointer to a key): bpf_map_lookup_elem() */
	MOCK_FOLLOW,		/* (pointer to a pointer): reads MOCK_FOLLOWED_SIZE bytes there */
	MOCK_LOOP,		/* bpf_loop() */
	MOCK_EACH,		/* the same, but the callback gets three numbers and the context */
	MOCK_KEEP,		/* (unread, callback): 1 if that is the kernel's own code */
	MOCK_UNKNOWN_EACH,	/* these two again, but the compiler is told nothing of them */
	MOCK_UNKNOWN_KEEP,
	MOCK_UNKNOWN,		/* (), but the compiler is told nothing of it */
	MOCK_HEAP_HELPERS(MOCK_ENUMERATOR)
	MOCK_HELPER_COUNT,

	/* Only the compiler calls these. The shortcuts for a heap's maps take C's own types. */
	MOCK_NATIVE_LOOKUP = MOCK_HELPER_COUNT,
	MOCK_NATIVE_UPDATE,
	MOCK_SLICE,		/* (pointer, indirect): that pointer, or the one that it points to */
	MOCK_CALLEE_COUNT
};

#define MOCK_FIRST_ON_HEAP	(MOCK_UNKNOWN + 1)
#define MOCK_FOLLOWED_SIZE	8

#define MOCK_CPU		0x80000003
#define MOCK_NETWORK_OFFSET	14

static inline u64 mock_mix(u64 a, u64 b)
{
	return (a ^ a >> 29) * 0x9e3779b97f4a7c15ULL + b;
}

/* Where the kernel's own code for a function of the program is said to be. Nothing lies there. */
#define MOCK_FUNCTION(number)	(0x9abc0000 + 4 * (number))

static inline bool mock_is_kernel_function(u64 address)
{
	return (u32)address - MOCK_FUNCTION(0) < 0x1000;
}

static inline bool mock_calls_back(enum mock_callee helper)
{
	return helper == MOCK_LOOP || helper == MOCK_EACH || helper == MOCK_UNKNOWN_EACH;
}

static inline s64 mock_iteration_error(u32 count, u64 flags)
{
	if (flags)
		return -EINVAL;
	return count > 8 * 1024 * 1024 ? -E2BIG : 0;
}

/* What MOCK_EACH passes in @reg. */
static inline u64 mock_element(u32 index, u32 reg)
{
	return mock_mix(4 * index + reg, 0);
}

/* What the clock and the random numbers give after @calls earlier calls to either. */
static inline u64 mock_sequence(u32 calls)
{
	return mock_mix(calls + 1, 0);
}

static inline u64 mock_mix_all(u64 a, u64 b, u64 c, u64 d, u64 e)
{
	return mock_mix(mock_mix(mock_mix(mock_mix(a, b), c), d), e);
}

static inline u32 mock_mix_some(u32 a, u64 c, u32 d)
{
	return mock_mix(mock_mix(mock_mix(a, c), d), 0) >> 32;
}

static inline u64 mock_stir(u8 *bytes, u32 size)
{
	u64 sum = size;

	for (u32 i = 0; i < size; i++) {
		sum = mock_mix(sum, bytes[i]);
		bytes[i] = sum >> 56;
	}
	return sum;
}

/* It leaves a third of the bytes as they were, and reads none. */
static inline u64 mock_scribble(u8 *bytes, u32 size)
{
	for (u32 i = 0; i + 1 < size; i += 3) {
		bytes[i] = size + i;
		bytes[i + 1] = ~i;
	}
	return size;
}

static inline u64 mock_digest(const u8 *bytes)
{
	u64 sum = 0;

	for (u32 i = 0; i < MOCK_FOLLOWED_SIZE; i++)
		sum = mock_mix(sum, bytes[i]);
	return sum;
}

/* What the atomic operation @op leaves in memory. */
static inline u64 mock_updated(u64 old, u64 operand, u32 op, bool equal)
{
	switch (op & ~BPF_FETCH) {
	case BPF_ADD:
		return old + operand;
	case BPF_OR:
		return old | operand;
	case BPF_AND:
		return old & operand;
	case BPF_XOR:
		return old ^ operand;
	default:
		return op == BPF_XCHG || equal ? operand : old;
	}
}

static inline u64 mock_lookup(u8 *map, u32 key)
{
	map[key % MOCK_MAP_SIZE]++;
	return key & 1 ? 0 : MOCK_MAP_ADDRESS;
}

/* NULL if @handle is no map's. */
static inline const struct mock_map_shape *mock_map_at(u64 handle)
{
	return handle - MOCK_HANDLE(0) < MOCK_MAP_COUNT ? &mock_maps[handle - MOCK_HANDLE(0)] : NULL;
}

static inline u32 mock_value_address(const struct mock_map_shape *map, u32 index)
{
	return index < map->max_entries ? map->values + index * ALIGN(map->value_size, 8) : 0;
}

static inline u32 mock_map_lookup(const struct mock_map_shape *map, const u8 *key, bool big_endian)
{
	u32 index = 0;

	for (u32 i = 0; i < map->key_size; i++) {
		u8 byte = key[big_endian ? i : map->key_size - 1 - i];

		index = map->type == BPF_MAP_TYPE_HASH ? (index + byte) % 8 : index << 8 | byte;
	}
	return mock_value_address(map, index);
}

static inline void mock_fill_frozen(u8 *frozen, u32 word_size, bool big_endian)
{
	for (u32 i = 0; i < MOCK_FROZEN_SIZE; i++)
		frozen[i] = i < MOCK_FROZEN_VALUES ? i * 0x4f + 0x83 : 0;
	for (u32 i = 0; i < MOCK_PER_CPU_ENTRIES; i++) {
		u32 value = mock_value_address(&mock_maps[MOCK_PER_CPU], i);

		for (u32 byte = 0; byte < 4; byte++) {
			u32 at = i * word_size + (big_endian ? word_size - 1 - byte : byte);

			frozen[MOCK_POINTERS(true) + at] = (value - MOCK_CPU_OFFSET) >> 8 * byte;
			frozen[MOCK_POINTERS(false) + at] = value >> 8 * byte;
		}
	}
}

/* The data that the context and the map start with. */
static inline void mock_fill(u8 *context, u8 *map)
{
	for (u32 i = MOCK_CONTEXT_PLAIN; i < MOCK_CONTEXT_SIZE; i++)
		context[i] = i * 0x6d + 0x35;
	for (u32 i = 0; i < MOCK_MAP_SIZE; i++)
		map[i] = i * 0x3b + 0x91;
}

/* Every field is cut to the width that the mock sk_buff has for it. */
static inline u32 mock_ancillary(u32 which, u32 a, u32 x)
{
	switch (which) {
	case SKF_AD_PROTOCOL:
		return 0x86dd;
	case SKF_AD_PKTTYPE:
		return 5;
	case SKF_AD_MARK:
		return 0x89abcdef;
	case SKF_AD_VLAN_TAG:
		return 0xe064;
	case SKF_AD_VLAN_TAG_PRESENT:
		return 1;
	case SKF_AD_ALU_XOR_X:
		return a ^ x;
	case SKF_AD_NLATTR:
	case SKF_AD_NLATTR_NEST:
		return a * 3 + x;
	default:
		return 0xf0000000 + which;
	}
}

/* The big-endian value at a socket filter's @offset, or ~0ULL if there is none. */
static inline u64 mock_packet_load(const u8 *packet, u32 length, s32 offset, u32 size)
{
	u32 value = 0;

	if (offset < SKF_LL_OFF)
		return ~0ULL;
	if (offset < SKF_NET_OFF)
		offset -= SKF_LL_OFF;
	else if (offset < 0)
		offset -= SKF_NET_OFF - MOCK_NETWORK_OFFSET;
	if (offset + size > length)
		return ~0ULL;
	while (size--)
		value = value << 8 | packet[offset++];
	return value;
}

#endif
