/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The flow analysis, which the verifier and the optimiser share. It walks the dominator
 * tree and shows a client each node. At that moment every node's known holds the path
 * constraints: it is refined by the branches and guards that lead there.
 */
#ifndef PJ_FLOW_H
#define PJ_FLOW_H

#include "ir/ir.h"

#define PJ_MAX_TERMS 6

/*
 * A linear expression. A term stands for a region's base if it has no node, for a
 * pointer's offset from its base if it has both, and otherwise for the node's value:
 * unsigned for 32 bits, signed for 64.
 */
struct pj_linear {
	s64 constant;
	unsigned int count;
	struct pj_term {
		struct pj_node *node;
		s32 scale;
		u32 base;
	} terms[PJ_MAX_TERMS];
};

/* Is @term a node's value, or its negative? */
static inline bool pj_is_unit_term(const struct pj_term *term)
{
	return !term->base && (term->scale == 1 || term->scale == -1);
}

/* A path constraint on several values, which holds at this point of the walk. */
struct pj_relation {
	struct pj_relation *older;
	const struct pj_node *a, *b;	/* "a cond b", if set */
	u8 cond;
	bool has_sum;
	struct pj_linear sum;		/* sum >= 0 */
};

#define PJ_NO_BOUND	S32_MIN

/* The join of a phi's operands. */
struct pj_merge {
	struct pj_known known;
	s32 remaining;			/* at least so many bytes lie from it to the buffer's end */
};

/* The state of a phi in a loop header. */
struct pj_induction {
	struct pj_known before;		/* as it was before the walk */
	struct pj_known assumed;
	struct pj_merge entry, back;
	struct pj_edge *entry_edge;	/* if there is only one */
	struct pj_node *iteration;	/* if set, the phi is its start + step * iteration */
	s64 step;			/* 0 unless every iteration adds the same constant */
	s64 least_change, most_change;	/* in one iteration */
	bool loses_bits;		/* in every iteration, so it must reach zero */
	bool stays_in_buffer;		/* or nearly, as a pointer or an index */
};

struct pj_flow {
	struct pj_compiler *c;
	bool folds;			/* whether the walk may change the program */
	void (*visit)(struct pj_flow *flow, struct pj_node *n);

	struct pj_node *length;		/* of the buffer; needed for the remaining bytes */
	const bool *in_address;		/* by node id: track the bytes that remain after this phi */
	bool keeps_phis;		/* do not expand induction variables in sums */

	/* Private to the walk */
	struct pj_relation *relations, *free_relations;
	struct pj_undo *undo, *free_undo;
	struct pj_loop *solving;	/* being iterated to a fixed point, unseen by the client */
	struct pj_flow_block *blocks;	/* by index */
	struct pj_map inductions;	/* by the phi's id */
	struct pj_node **iterations;	/* by loop */
	s32 *remaining;			/* by the phi's id */
};

/* NULL unless @phi belongs to the header of a natural loop. */
static inline struct pj_induction *pj_induction_of(const struct pj_flow *flow,
						   const struct pj_node *phi)
{
	return pj_map_get(&flow->inductions, phi->id);
}

/* flow.c */
void pj_run_flow(struct pj_flow *flow);

/* constraints.c */
void pj_flow_infer(struct pj_flow *flow, const struct pj_node *n, struct pj_known *k);
void pj_refresh(struct pj_flow *flow, struct pj_node *n);
void pj_override(struct pj_flow *flow, struct pj_node *n, const struct pj_known *k);
void pj_refine(struct pj_flow *flow, struct pj_node *n, const struct pj_known *k);
void pj_assume_sum(struct pj_flow *flow, const struct pj_linear *not_negative);
void pj_assume_test(struct pj_flow *flow, struct pj_node *test, bool truth);
void pj_assume_edge(struct pj_flow *flow, const struct pj_edge *e);
void pj_rewind(struct pj_flow *flow, const struct pj_undo *undo,
	       const struct pj_relation *relation);

/* linear.c */
bool pj_linear_add(struct pj_linear *sum, const struct pj_linear *other, s32 scale);
void pj_linear_negate(struct pj_linear *sum);
s64 pj_linear_min(struct pj_flow *flow, const struct pj_linear *sum);
s64 pj_linear_max(struct pj_flow *flow, const struct pj_linear *sum);
s64 pj_lower_bound(struct pj_flow *flow, const struct pj_linear *sum, s64 goal);
bool pj_prove(struct pj_flow *flow, const struct pj_linear *sum, s64 minimum);
bool pj_linear_fits(struct pj_flow *flow, const struct pj_linear *sum, unsigned int bits,
		    bool is_signed);
bool pj_linearize(struct pj_flow *flow, struct pj_node *n, s64 addend, unsigned int bits,
		  bool is_signed, struct pj_linear *sum);
bool pj_difference(struct pj_flow *flow, struct pj_node *a, struct pj_node *b, bool is_signed,
		   struct pj_linear *sum);
bool pj_offset_in(struct pj_flow *flow, struct pj_node *address, u32 base, struct pj_linear *sum);
void pj_linearize_length(struct pj_flow *flow, struct pj_linear *sum);
bool pj_bytes_after(struct pj_flow *flow, struct pj_node *position, struct pj_linear *sum);

/* induction.c */
s64 pj_step_of(const struct pj_loop *loop, struct pj_node *phi);
void pj_find_steps(struct pj_flow *flow, struct pj_loop *loop);
void pj_count_trips(struct pj_flow *flow, struct pj_loop *loop);
void pj_note_progress(struct pj_flow *flow, const struct pj_edge *back);
void pj_bound_by_progress(struct pj_flow *flow, struct pj_loop *loop);

/* offsets.c */
void pj_compare_offsets(struct pj_flow *flow, struct pj_node *n);
void pj_note_readable(struct pj_node *n, const struct pj_node *length);

#endif
