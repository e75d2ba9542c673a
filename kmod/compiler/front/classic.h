/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A classic filter as basic blocks over its own instructions. It is validated,
 * split into blocks, given value numbers, optimised and then translated to SSA.
 *
 * A load past the packet's end rejects the packet. So a load is an effect, and
 * may be skipped or moved only where it is known to succeed.
 */
#ifndef PJ_CLASSIC_H
#define PJ_CLASSIC_H

#include "front.h"

enum pj_classic_register {
	PJ_CLASSIC_A,
	PJ_CLASSIC_X,
	PJ_CLASSIC_SCRATCH,
	PJ_CLASSIC_REGISTERS = PJ_CLASSIC_SCRATCH + BPF_MEMWORDS
};

/* base + offset, wrapping. Without a base it is a constant. */
struct pj_classic_sum {
	struct pj_classic_value *base;
	u32 offset;
};

/* A value number. Instructions that share one give the same result in any one run. */
struct pj_classic_value {
	struct pj_classic_value *next_in_bucket;
	struct pj_classic_sum a, b;	/* the operands; a load's address is @a */
	u32 id;				/* from 1, in the order of the program */
	u32 may;			/* the bits that can be set */
	u16 code;			/* of the operation; every packet load is BPF_IND */
	bool invariant;			/* it depends on the packet alone */
	u8 base_index;			/* private to classic_thread.c */
};

/* Holds if "(value & mask) - first <= span", wrapping. A NULL value stands for 0. */
struct pj_classic_test {
	struct pj_classic_value *value;
	u32 mask, first, span;
};

struct pj_classic_block {
	struct pj_classic_block *previous, *following;	/* in the order of the program */
	struct pj_classic_block *next[2];	/* successors; the first is for a true jump */
	u32 first, count;		/* its instructions, without the jump or return */
	u32 last;			/* the index of that jump or return */
	u32 k;				/* and its fields, which may be rewritten */
	u16 code;
	u8 shift;			/* of A, to the right, before the jump */
	u8 if_holds;			/* which of next[] is taken if the test holds */
	bool is_header;			/* a backward jump leads here */
	bool has_effect;		/* it draws a random number or may divide by zero */
	bool loads_succeed;		/* on every path that leads here */
	struct pj_classic_test test;
	u32 reads, writes, live;	/* registers: read before written, written, live in */
	u32 in_count;
	u32 guard;			/* the fast path first checks for this many bytes */
	void *data;			/* private to the running step */
};

struct pj_classic_filter {
	struct pj_compiler *c;
	const struct sock_filter *insns;
	struct pj_classic_block *entry, *final;
	u32 block_count, value_count;
	bool has_loops;
	/* By instruction: what it reads from the packet, or else leaves in A. May be NULL. */
	struct pj_classic_value **values;
};

/* Each declares its variable. Those over blocks stop once compiling has failed. */
#define pj_for_classic_blocks(b, f) \
	for (struct pj_classic_block *b = (f)->entry; b && pj_work((f)->c, 1); b = b->following)
#define pj_for_classic_blocks_reverse(b, f) \
	for (struct pj_classic_block *b = (f)->final; b && pj_work((f)->c, 1); b = b->previous)
#define pj_for_classic_insns(pc, b) \
	for (u32 pc = (b)->first; pc < (b)->first + (b)->count; pc++)

static inline bool pj_is_ancillary(const struct sock_filter *f)
{
	return BPF_CLASS(f->code) == BPF_LD && BPF_MODE(f->code) == BPF_ABS &&
	       f->k >= (u32)SKF_AD_OFF;
}

static inline bool pj_ancillary_takes_registers(const struct sock_filter *f)
{
	u32 which = f->k - SKF_AD_OFF;

	return which == SKF_AD_NLATTR || which == SKF_AD_NLATTR_NEST || which == SKF_AD_ALU_XOR_X;
}

static inline bool pj_loads_packet(const struct sock_filter *f)
{
	unsigned int mode = BPF_MODE(f->code);

	if (BPF_CLASS(f->code) > BPF_LDX || pj_is_ancillary(f))
		return false;
	return mode == BPF_ABS || mode == BPF_IND || mode == BPF_MSH;
}

static inline bool pj_draws_random(const struct sock_filter *f)
{
	return pj_is_ancillary(f) && f->k - SKF_AD_OFF == SKF_AD_RANDOM;
}

static inline bool pj_divides_by_x(const struct sock_filter *f)
{
	return f->code == (BPF_ALU | BPF_DIV | BPF_X) || f->code == (BPF_ALU | BPF_MOD | BPF_X);
}

/* The successor of instruction @pc. For a backward jump, the sum wraps. */
static inline u32 pj_classic_target(const struct sock_filter *f, u32 pc, bool taken)
{
	if (BPF_CLASS(f->code) != BPF_JMP)
		return pc + 1;
	if (BPF_OP(f->code) == BPF_JA)
		return pc + 1 + f->k;
	return pc + 1 + (taken ? f->jt : f->jf);
}

/* Where a packet load ends, from the base of its address. */
static inline u32 pj_load_end(const struct pj_classic_value *load)
{
	return load->a.offset + pj_access_size(load->code);
}

/* Is instruction @pc a packet load whose address is small and cannot wrap? */
static inline bool pj_is_small_load(const struct pj_classic_filter *filter, u32 pc)
{
	const struct sock_filter *f = &filter->insns[pc];
	const struct pj_classic_value *load = filter->values[pc];

	return pj_loads_packet(f) && f->k <= load->a.offset && load->a.offset <= U16_MAX &&
	       (!load->a.base || load->a.base->may <= U16_MAX);
}

static inline bool pj_classic_rejects(const struct pj_classic_block *b)
{
	return b->code == (BPF_RET | BPF_K) && !b->k;
}

static inline struct pj_classic_block *pj_classic_next(const struct pj_classic_block *b, bool holds)
{
	return b->next[holds ? b->if_holds : !b->if_holds];
}

static inline void pj_classic_jump(struct pj_classic_block *b, struct pj_classic_block *to)
{
	b->code = BPF_JMP | BPF_JA;
	b->k = 0;
	b->next[0] = to;
	b->next[1] = NULL;
}

/* A three-way comparison, for sort(). */
static inline int pj_order_of(u32 a, u32 b)
{
	return (a > b) - (a < b);
}

/* classic_validate.c */
void pj_validate_classic(struct pj_compiler *c);

/* classic_blocks.c */
void pj_find_classic_blocks(struct pj_classic_filter *filter);
struct pj_classic_block *pj_new_classic_block(struct pj_classic_filter *filter);
void pj_prune_classic_blocks(struct pj_classic_filter *filter);

/* classic_values.c */
void pj_number_classic_values(struct pj_classic_filter *filter);

/* classic_tests.c */
int pj_classic_outcome(const struct pj_classic_test *test);
struct pj_classic_test pj_classic_test_if(const struct pj_classic_test *test, bool holds);
int pj_classic_implied(const struct pj_classic_test *known, const struct pj_classic_test *asked);

/* The "tests" pass: classic_thread.c, classic_share.c and classic_search.c, in that order */
void pj_thread_classic_jumps(struct pj_classic_filter *filter);
void pj_share_classic_blocks(struct pj_classic_filter *filter);
void pj_build_search_trees(struct pj_classic_filter *filter);

#endif
