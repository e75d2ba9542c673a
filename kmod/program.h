/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_PROGRAM_H
#define PJ_PROGRAM_H

#include <linux/kref.h>
#include <linux/predjit.h>
#include <linux/workqueue.h>

#include "compiler.h"

/* Where it matters, a raw program has an entry for each position of its buffer in a word. */
#define PJ_ALIGNMENTS	(IS_ENABLED(CONFIG_HAVE_EFFICIENT_UNALIGNED_ACCESS) ? 1 : 4)

struct pj_general;

/* Installed code, which outlives its last reference by a grace period. Only general.c adds to it. */
struct predjit_prog {
	enum pj_door door;
	bool writes_buffer;		/* it might, in either version */
	void *entries[PJ_ALIGNMENTS];	/* NULL while there is no code for that position */
	struct pj_general *general;	/* if the general version was left for later */

	void *block, *code;		/* the code lies within this block of the reserve */
	u32 block_size, code_size;
	u32 entry;			/* offset into the code */
	void *constants;
	struct sock_filter *filter;	/* a classic program's source */
	u32 *origins;
	const char *name;
	u32 insn_count, frame_size, guards, metered_loops, compile_memory;
	u64 compile_ns;

	struct kref refs;
	struct rcu_work release;
};

/* What to compile. @request needs only its door, its program and that door's own fields. */
struct pj_source {
	struct pj_request request;
	struct predjit_options *options;
	bool from_ioctl;		/* so its general version can wait; see general.h */
	u32 headroom;			/* bytes of the block to leave before the code */
	u32 min_block_size;
};

/* Runs what must wait for a grace period. It is flushed when the reserve is full. */
extern struct workqueue_struct *pj_release_queue;

int pj_programs_init(void);
void pj_programs_exit(void);

struct predjit_prog *pj_prog_compile(struct pj_source *source);
int pj_check_size(u32 insn_count, struct predjit_options *options);
/* A copy for kvfree(), or NULL. */
void *pj_duplicate(const void *bytes, size_t size);

/* Explains a refusal in options->log, and returns @error. */
__printf(3, 4) int pj_refuse_load(struct predjit_options *options, int error,
				  const char *format, ...);

static inline struct predjit_prog *pj_prog_get(struct predjit_prog *prog)
{
	kref_get(&prog->refs);
	return prog;
}

static inline predjit_raw_fn pj_raw_entry(const struct predjit_prog *prog, const void *buffer)
{
	return READ_ONCE(prog->entries[(unsigned long)buffer % PJ_ALIGNMENTS]);
}

static inline predjit_raw_fn pj_usual_entry(const struct predjit_prog *prog)
{
	return prog->entries[PJ_USUAL_MISALIGNMENT % PJ_ALIGNMENTS];
}

static inline predjit_classic_fn pj_classic_entry(const struct predjit_prog *prog)
{
	return prog->entries[0];
}

#endif
