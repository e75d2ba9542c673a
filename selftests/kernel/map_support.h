/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Twins: two equal programs that call one map helper, each on a map of its own. One is
 * boosted, and the other calls the kernel's helper. Whatever they disagree on ends the test.
 */
#ifndef MAP_SUPPORT_H
#define MAP_SUPPORT_H

#include "bpf_support.h"

#define COPY(dst, src)		INSN(BPF_ALU64 | BPF_MOV | BPF_X, dst, src, 0, 0)
#define ADD_IMM(dst, value)	INSN(BPF_ALU64 | BPF_ADD | BPF_K, dst, 0, 0, value)
#define CALL(helper)		INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper)
#define STORE_REG(size, dst, offset, src) \
	INSN(BPF_STX | BPF_MEM | (size), dst, src, offset, 0)
#define LOAD_MAP(dst, kind, fd) \
	INSN(BPF_LD | BPF_IMM | BPF_DW, dst, kind, 0, fd), INSN(0, 0, 0, 0, 0)
/* The kernel's PPC32 JIT overruns its buffer if a call comes before the first use of r5. */
#define PPC32_PROLOGUE		MOV(5, 0)

#define MAX_KEY_SIZE	64
#define MAX_VALUE_SIZE	64

/* Where the program has the key, and the value of an update. */
enum place { IN_PACKET, ON_STACK, IN_MAP_VALUE, PLACES };

/* How each value starts. A lookup gives the tag, which is never 0, and counts the hit. */
struct value {
	u8 tag, hits;
	struct bpf_spin_lock lock;	/* only if the map is locked */
};

struct map_spec {
	enum bpf_map_type type;
	u32 flags, key_size, entries;
	u32 value_size;			/* 0 for the size of struct value */
	bool locked;
	enum bpf_map_type outer;	/* the program finds the map in slot 0 of such a map */

	u32 misalignment;		/* of the key, from 8 bytes */
	bool updates;			/* the program updates, and does not look up */
	u64 update_flags;
};

/* The key of an IPv4 trie. It also serves in hash maps. */
struct prefix {
	u32 length;
	u8 bytes[4];
};

struct twins {
	struct map_spec spec;
	struct twin {
		int map, outer, program;
		struct mailbox *mailbox;
	} plain, boosted;
	u32 slot;			/* of the outer map, for the next run */
};

/* The boosted twin starts out compiled or interpreted, as the kernel is now set. */
void open_twins(struct twins *twins, const struct map_spec *spec);
/* Also compares the maps' contents. */
void close_twins(struct twins *twins);
/* Puts new, empty maps of another size in slot 0 of the outer maps. */
void replace_inner_maps(struct twins *twins, u32 entries);

/* How many of the boosted twin's calls were kept, each for a reason that contains @reason. */
int count_kept_calls(const struct twins *twins, const char *reason);

/* In a per-CPU map, only this CPU gets the tag. Returns 0 or the kernel's error. */
int put(struct twins *twins, const void *key, u8 tag);
void drop(struct twins *twins, const void *key);
/* Gives the tag, or 0 for a miss. */
u8 look_up_from(struct twins *twins, enum place place, const void *key);
/* The same from each place in turn. */
u8 look_up(struct twins *twins, const void *key);
/* Gives the helper's result, after comparing the maps. */
int update_from(struct twins *twins, enum place place, u32 index, const void *value);

/* Runs the boosted twin alone, @runs times. Gives the sum of the tags that it found. */
u32 sum_lookups(struct twins *twins, const void *key, u32 runs);

/* map_races.c. It needs two CPUs, and returns how many rounds had a wrong lookup. */
int race_lookups(int rounds);

#endif
