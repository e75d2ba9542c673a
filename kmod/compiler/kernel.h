/* SPDX-License-Identifier: GPL-2.0 */
/* Plain descriptors of the kernel that runs a boosted program: its helpers, maps and packets. */
#ifndef PJ_KERNEL_H
#define PJ_KERNEL_H

#include "env.h"

/* What a kernel function does with an argument, or what it returns. */
enum pj_type {
	PJ_UNUSED,
	PJ_INT32,			/* as a result, it is zero-extended */
	PJ_SIGNED32,			/* a result that fits an int, such as 0 or an error */
	PJ_INT64,
	PJ_SIZE32,
	PJ_SIZE64,
	PJ_POINTER,			/* never into the stack */
	PJ_CONTEXT,
	PJ_MAP,
	PJ_CALLBACK,			/* a function of the program, for use until it returns */
	PJ_KEPT_CALLBACK,		/* one that runs later */

	/* These may point into the stack. The function may leave part of an output unwritten. */
	PJ_UNTYPED,			/* a number, or a pointer to any amount of memory */
	PJ_KEY,				/* these two read a key or a value of the map */
	PJ_VALUE,
	PJ_VALUE_OUT,
	PJ_BYTES,			/* reads and writes as many as the next argument says */
	PJ_BYTES_IN,
	PJ_BYTES_OUT,
	PJ_STRUCT,			/* reads and writes struct_size bytes, if that is given */
};

static inline bool pj_points_to_memory(enum pj_type type)
{
	return type >= PJ_UNTYPED;
}

/* Functions that only the verifier's rewrites call. They extend enum bpf_func_id. */
enum {
	PJ_FUNC_find_element = 249,	/* in a hash map; it gives the element, not its value */
	PJ_FUNC_load_byte,		/* (context, offset), for BPF_LD_ABS and BPF_LD_IND */
	PJ_FUNC_load_half,
	PJ_FUNC_load_word,
};

/* The prototype of a kernel function. No helper keeps a pointer into the stack. */
struct pj_signature {
	u8 helper;			/* enum bpf_func_id, or BPF_FUNC_unspec */
	u8 result, arguments[5];	/* enum pj_type */
	bool follows_pointers;		/* it dereferences pointers that it finds in memory */
	bool native;			/* it takes these types as C does, and not five u64 */
	u8 struct_size;
	/* It may return a pointer into the packet, or into what it or an earlier call was given. */
	bool returns_pointers;
};

static inline bool pj_takes(const struct pj_signature *signature, enum pj_type type)
{
	return memchr(signature->arguments, type, sizeof(signature->arguments));
}

struct pj_callee {
	u64 address;
	const struct pj_signature *signature;
	bool proven;			/* it may be expanded; for a map's helpers, see the map */
	u64 alias;			/* what calls name instead, if the kernel's JIT inlines it */
};

/* A call of a kfunc, as the kernel's JIT makes it. */
struct pj_kfunc_call {
	u64 address;
	/* Each argument is extended from so many bits: with its sign if negative, not at all if 0. */
	s8 extensions[5];
};

/* A function that does all that the helper in its signature does, for one type of map or none. */
struct pj_shortcut {
	u64 address;
	const struct pj_signature *signature;
	u32 map_type;
};

/* Longer keys and values are left to the kernel. */
#define PJ_MAX_EXPANDED_KEY	64
#define PJ_MAX_EXPANDED_VALUE	128

struct pj_bpf_map {
	u64 address;			/* as the program passes it to helpers; 0 for a template */
	u32 type;			/* enum bpf_map_type */
	u32 key_size, value_size, max_entries;
	const struct pj_bpf_map *inner;	/* of a map of maps: the template of those in it */
	bool proven;			/* its helpers may be expanded */
	bool plain_values;		/* they hold no lock, timer or kernel pointer */

	/* An array. An entry is a value, or points to a per-CPU value or to an inner map. */
	u32 entry_size;
	u64 entries;			/* not of a template */
	const u8 *frozen;		/* the entries' contents, if they can never change */

	/* A hash map. An element holds a value, or a pointer as an array's entry does. */
	u16 value_offset;		/* in the element; a per-CPU pointer may be misaligned */
	bool hashes_words;		/* with jhash2(), and not jhash() */
	u32 bucket_count, seed;		/* these three are not of a template */
	u64 buckets;
};

/* In these layouts, each field but the sizes and masks is an offset. */
struct pj_array_layout {
	u16 max_entries, entries;	/* from the map */
};

/* A bucket starts with the head of a nulls list, and an element with its link in that. */
struct pj_hash_layout {
	u16 buckets, bucket_count, seed;	/* from the map: a pointer and two u32 */
	u16 bucket_size;
	u16 hash, key;			/* in an element: a u32, and the word-aligned key */
	u16 referenced;			/* in an LRU element: a byte */
};

struct pj_trie_layout {
	u16 root;			/* from the map */
	u16 children;			/* in a node: two pointers */
	u16 prefix_length, flags;	/* two u32 */
	u16 data;			/* 4-aligned; the value follows it directly */
	u32 intermediate;		/* the flag of a node that has no value */
};

/*
 * Offsets of the packet pointers in a boosted program's context: data, data_end and data_meta.
 * A context that has only the first is an sk_buff.
 */
struct pj_context_layout {
	u16 packet_fields[3];
	u8 packet_field_count;
	bool holds_spills;		/* the verifier's rewrites save registers there */
};

/* A bit-field that lies within one byte. */
struct pj_bit_field {
	u16 offset;
	u8 mask;
};

/* The values of an sk_buff's ip_summed. */
enum pj_ip_summed { PJ_SUM_NONE, PJ_SUM_UNNECESSARY, PJ_SUM_COMPLETE, PJ_SUM_PARTIAL };

/* Offsets in struct sk_buff, named after its members. */
struct pj_skb_offsets {
	u16 head, len, data_len, hdr_len, mac_header, network_header, csum, csum_start, hash;
	u16 protocol, mac_len, vlan_proto, vlan_tci;
	u16 end;			/* on 64-bit CPUs it holds an offset from head */
	u16 dataref;			/* in the struct skb_shared_info, which lies at end */
	u8 dataref_shift;		/* from this bit up, it counts the users of the payload alone */
	struct pj_bit_field cloned, ip_summed, l4_hash, sw_hash;
	/* Without this flag, a tag is present if the word of vlan_proto and vlan_tci is not 0. */
	struct pj_bit_field vlan_present;
};

/* Offsets in struct xdp_buff. */
struct pj_xdp_offsets {
	u16 data_hard_start, frame_sz;
	struct pj_bit_field has_frags;
};

/* How csum_diff() sums. All give the same checksum once folded, but programs see all bits. */
enum pj_diff_style {
	PJ_DIFF_WORDS,			/* 32-bit words, with the carries added back */
	PJ_DIFF_HALVES_ONLY_WORD,	/* the same, but a single word counts as its two halves */
	PJ_DIFF_HALVES_FIRST_WORD,	/* the same, but the first of several words does */
	PJ_DIFF_FOLDED,			/* each buffer apart, and the result folded to 16 bits */
	PJ_DIFF_STYLES
};

/* What the expansions of packet and checksum helpers need, beside struct pj_context_layout. */
struct pj_packet_layout {
	struct pj_skb_offsets skb;
	struct pj_xdp_offsets xdp;
	u16 xdp_headroom, xdp_tailroom;	/* the bytes that the kernel keeps at each end of a frame */
	u8 diff_style;			/* enum pj_diff_style */
	bool has_ipv6_flag;		/* l4_csum_replace() takes PJ_F_IPV6 */
	u8 push_resets_mac_len;		/* 1 if skb_vlan_push() computes it again */
};

/* BPF_F_IPV6, which older headers lack. */
#define PJ_F_IPV6	BIT(7)

/* Registers in which the kernel keeps something for the running CPU. */
enum pj_kernel_register {
	PJ_NO_REGISTER,
	PJ_THREAD_REGISTER,		/* ARM's TPIDRURO, MIPS's $28, PPC32's r2, PPC64's r13 */
	PJ_PER_CPU_REGISTER,		/* ARM's TPIDRPRW */
};

/* A value: a register plus an offset or, if it has a size, what lies at that address. */
struct pj_place {
	u8 base;			/* enum pj_kernel_register */
	u8 size;
	u64 offset;
};

struct pj_system {
	struct pj_place task, cpu;	/* "current", and the CPU's number */
	struct pj_place cpu_offset;	/* what this_cpu_ptr() adds */
	u64 cpu_offsets;		/* or else an array of those, by the CPU's number */
	u64 jiffies;			/* the address of jiffies_64 */
	bool unproven;			/* so nothing may rest on it */
};

/* The kernel's struct bpf_redirect_info. */
struct pj_redirect_layout {
	u64 per_cpu;			/* its address, if each CPU has one */
	u16 in_task;			/* else the offset of the task's pointer to it, or to NULL */
	u16 state, cleared_size;	/* then this many bytes count as zero, unless the state */
	u32 ready;			/* has this flag */
	u16 index, index_size, target, map, flags, map_id, map_type;
	u16 id, devices;		/* in a map of devices: a u32, and a pointer to its array */
	bool is_xdp;			/* the program is, and so its helpers are */
};

/* How the program's engine makes and counts tail calls. */
struct pj_tail_call_rules {
	u64 bridge;			/* where the bridge's address is kept */
	u16 entry;			/* the offset of bpf_func */
	u8 limit;
	bool counts_bad_key, counts_empty_slot;	/* although such a call fails */
	bool shares_count;		/* subprograms can make them; then no failure counts */
};

/* What became of a helper call. Of an instruction's inlined copies, the greatest counts. */
enum pj_outcome {
	PJ_NO_CALL,			/* or one that is never reached */
	PJ_EXPANDED,
	PJ_NO_EXPANSION,		/* the helper has none */
	PJ_UNKNOWN_HELPER,
	PJ_UNPROVEN,			/* on this kernel */
	PJ_VARIABLE_MAP,
	PJ_OTHER_MAP_TYPE,
	PJ_VARIABLE_SIZE,
	PJ_TOO_LARGE,			/* the key, value or size */
	PJ_OTHER_FLAGS,			/* they vary, or are unusual */
	PJ_OTHER_ARGUMENTS,		/* the fast path would never be taken */
	PJ_NEEDS_LOCK,			/* it takes a lock that only the kernel has */
	PJ_NO_ROOM,			/* the program would be too large */
	PJ_KERNEL_CALLBACK,		/* the callback runs the kernel's code */
	PJ_LATER_CALLBACK,		/* likewise, as it may run after the program has returned */
	PJ_OWN_CALLBACK,		/* it runs ours */
	PJ_INLINED_CALLBACK,		/* in a loop, which replaces the call */
	PJ_OUTCOME_COUNT
};

/* Beside the reason why a call is not expanded: it goes to a struct pj_shortcut. */
#define PJ_TAKES_SHORTCUT	0x80

/* The most iterations that bpf_loop() accepts. */
#define PJ_MAX_LOOPS	(1 << 23)

/* What the kernel knows about a boosted program. */
struct pj_boost {
	u64 call_base;			/* a helper call goes to this plus its imm */
	const struct pj_callee *callees;	/* for any other, the worst is assumed */
	const struct pj_bpf_map *maps;
	const struct pj_shortcut *shortcuts;
	const struct pj_kfunc_call *kfunc_calls;	/* in the order of their instructions */
	u32 callee_count, map_count, shortcut_count, kfunc_call_count;
	struct pj_array_layout array;
	struct pj_hash_layout hash;
	struct pj_trie_layout trie;
	struct pj_system system;
	struct pj_redirect_layout redirect;
	struct pj_context_layout context;
	struct pj_packet_layout packet;
	struct pj_tail_call_rules tail_calls;
	/* The size of the first frame, or 0 if unknown. A local call's off gives its callee's. */
	u16 stack_depth;
	bool keeps_calls;		/* the program did not fit with its expansions */

	/* The kernel's code, by function number. NULL if the program has no callback. */
	const u64 *functions;
	bool none_keeps_callbacks;	/* not even an unknown callee */
	bool leaves_callbacks;		/* to the kernel, as the program did not fit with ours */

	u8 *outcomes;			/* optional and zeroed: enum pj_outcome, by instruction */
};

/* Nothing is at 0, which stands for no alias, and for a tail call that is not yet lowered. */
static inline const struct pj_callee *pj_callee_of(const struct pj_boost *boost, u64 address)
{
	for (u32 i = 0; i < boost->callee_count && address; i++) {
		if (boost->callees[i].address == address || boost->callees[i].alias == address)
			return &boost->callees[i];
	}
	return NULL;
}

#endif
