/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_PROGRAM_H
#define PJ_PROGRAM_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/predjit.h>
#include <linux/workqueue.h>

#include "compiler.h"
#include "globals.h"

/* For all that a request allocates. It fails rather than wake the OOM killer. */
#define PJ_GFP		(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/*
 * On a CPU that cannot load from any address, a raw program has an entry for each
 * position of its buffer in a word. Its code is for PJ_IP_ALIGN, and a
 * second, slower image serves the other positions.
 */
#define PJ_ALIGNMENTS	(IS_ENABLED(CONFIG_HAVE_EFFICIENT_UNALIGNED_ACCESS) ? 1 : 4)

/* How the code of a program that came through the ioctl is called. */
typedef u64 (*pj_raw_fn)(void *buffer, unsigned long size, u32 *fault, unsigned long budget);
typedef u32 (*pj_classic_fn)(const struct sk_buff *skb, u32 *fault, unsigned long budget);

/* Installed code, which outlives its last reference by a grace period. */
struct predjit_prog {
	enum pj_door door;
	void *entries[PJ_ALIGNMENTS];	/* NULL if there is no code for that position */

	void *block, *code;		/* the code lies within this block of the reserve */
	u32 block_size;
	struct pj_image image;		/* for its figures; its buffers are freed */
	void *constants;
	struct pj_globals globals;
	union {				/* its source; the kernel keeps a boosted program's */
		void *bytecode;
		struct sock_filter *filter;
	};
	u32 *origins;
	const char *name;
	u32 insn_count;
	u32 budget;			/* that loops were proven for; 0 for the default */
	u32 bpf_id;			/* of the program that it boosts, or 0 */
	u64 compile_ns;

	/* The second image, for unaligned buffers. */
	struct {
		struct mutex lock;
		struct pj_request *request;	/* NULL once compiling it has been tried */
		void *code;
		u32 *origins;
		u32 size, metered_loops;
	} unaligned;

	struct hlist_node symbols;
	struct kref refs;
	struct rcu_work release;
};

/* What to compile. @request needs only its door, its program and that door's own fields. */
struct pj_source {
	struct pj_request request;
	struct predjit_options *options;
	bool from_ioctl;		/* so it takes a budget, and its second image can wait */
	u32 headroom;			/* bytes of the block to leave before the code */
	u32 min_block_size;
	u64 compile_ns;			/* spent so far */
};

/* Frees programs after their grace period. It is flushed when the reserve is full. */
extern struct workqueue_struct *pj_release_queue;

int pj_programs_init(void);
void pj_programs_exit(void);

struct predjit_prog *pj_prog_compile(struct pj_source *source);
/*
 * Compiles the second image, unless that has been tried. If it fails, the program
 * must run on an aligned copy of a buffer for which it has no entry.
 */
int pj_prog_compile_unaligned(struct predjit_prog *prog);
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

static inline void *pj_raw_entry(const struct predjit_prog *prog, const void *buffer)
{
	return READ_ONCE(prog->entries[(unsigned long)buffer % PJ_ALIGNMENTS]);
}

static inline void *pj_classic_entry(const struct predjit_prog *prog)
{
	return prog->entries[0];
}

#endif
