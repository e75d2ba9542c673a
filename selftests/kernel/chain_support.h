/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the programs of tail_calls.bpf.c. */
#ifndef CHAIN_SUPPORT_H
#define CHAIN_SUPPORT_H

#include "bpf_support.h"
#include "progs/tail_calls.h"

#define TAIL_CALL_LIMIT	33

struct chain {
	struct bpf_object *object;
	int programs[STAGES + 1];	/* the last makes no tail call, and is in no slot */
	int arrays[2];
};

/*
 * Returns false if the kernel does not load the object. If there is an @other chain, the programs
 * use its arrays, and are put in no slot.
 */
bool open_chain(struct chain *chain, const char *file, const struct chain *other);
/* Sets the slot in both arrays. A @program below 0 empties it. */
void set_slot(const struct chain *chain, u32 key, int program);
/* Returns the result, and leaves the trace in @script. */
u32 run_script(int program, struct script *script);
/* About @failing in 16 of its tail calls fail. */
struct script random_script(unsigned int *seed, int failing);

/* chain_races.c. It needs two CPUs, and returns the number of runs. */
u32 race_chains(int rounds);

static inline u32 depth_of(const struct script *script, u32 visit)
{
	return script->visits[visit].depth_high << 8 | script->visits[visit].depth_low;
}

/* Whether two runs did the same. They may have taken different amounts of stack. */
static inline bool same_trace(const struct script *a, const struct script *b)
{
	for (u32 i = 0; i < MAX_VISITS; i++) {
		if (a->visits[i].stage != b->visits[i].stage)
			return false;
	}
	return !memcmp(a, b, offsetof(struct script, visits));
}

#endif
