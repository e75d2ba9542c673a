/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Blocks, edges and loops. A phi's operands ride on the edges that enter its
 * block, so an edge can be moved without touching any phi.
 */
#ifndef PJ_GRAPH_H
#define PJ_GRAPH_H

#include "state.h"

struct pj_list {
	struct pj_node *first, *last;
};

struct pj_edge {
	struct pj_block *from, *to;
	struct pj_edge *next, **link;	/* among those that enter @to */
	struct pj_node **values;	/* by phi */
	u32 capacity;
};

struct pj_loop {
	struct pj_block *header;
	struct pj_loop *parent;
	u32 depth;
	u32 last;			/* the highest index of its blocks */
	u32 hoisted;			/* values that the running pass has moved out */
	void *data;
};

#define PJ_UNBOUNDED	U32_MAX
/* A loop that scales with the buffer takes at most so many back edges more than that has bytes. */
#define PJ_EXTRA_TRIPS	16
#define PJ_CERTAIN	256		/* as a chance */

struct pj_block {
	struct pj_list phis, body;	/* the body ends in a jump, branch or exit */
	struct pj_edge out[2];
	struct pj_edge *in;
	struct pj_block *chain;		/* among all blocks, or the spare ones */
	struct pj_block *counter;	/* header: whose test fails on turn max_turns, if any */
	u32 in_count;
	u32 phi_slots;
	u32 id;
	u32 length;			/* bytecode instructions */
	u32 max_turns;			/* header: back edges taken each time it is entered */
	u32 frequency;
	u16 chance;			/* of out[0] */
	bool cold;
	bool scales_with_buffer;	/* header: see PJ_EXTRA_TRIPS */

	/* From pj_order() */
	bool irreducible;		/* entered from a later block that it does not dominate */
	u32 index, last_dominated;
	u32 visit;
	struct pj_block *idom;
	struct pj_loop *loop;		/* the innermost */

	void *data;			/* the running pass's own; NULL when it starts */

	/* From encoding on */
	struct pj_word *first_word, *last_word, *branch;
	struct pj_block *follower;
	u32 offset;
};

/* These two stop early once compiling has failed. */
#define pj_for_blocks(b, c) \
	for (u32 __i = 0; __i < (c)->block_count && ((b) = (c)->blocks[__i], pj_work(c, 1)); __i++)
#define pj_for_blocks_reverse(b, c) \
	for (u32 __i = (c)->block_count; __i-- && ((b) = (c)->blocks[__i], pj_work(c, 1));)
#define pj_for_in(e, b)		for ((e) = (b)->in; (e); (e) = (e)->next)
#define pj_for_out(e, b)	for ((e) = (b)->out; (e) < (b)->out + 2 && (e)->to; (e)++)

/* The node at hand may be removed or moved, and others added before it. */
#define pj_for_list(n, start, step) \
	for (struct pj_node *__n = (start); ((n) = __n) && (__n = (n)->step, true);)
#define pj_for_phis(n, b)		pj_for_list(n, (b)->phis.first, next)
#define pj_for_body(n, b)		pj_for_list(n, (b)->body.first, next)
#define pj_for_body_reverse(n, b)	pj_for_list(n, (b)->body.last, prev)

/* graph.c */
struct pj_node *pj_new_node(struct pj_compiler *c, enum pj_op op, unsigned int bits);
struct pj_node *pj_copy_node(struct pj_compiler *c, const struct pj_node *n);
void pj_recycle(struct pj_compiler *c, struct pj_node *n);
void pj_set_args(struct pj_node *n, struct pj_node *a, struct pj_node *b, struct pj_node *third);
void pj_link_node(struct pj_block *b, struct pj_node *before, struct pj_node *n);
void pj_unlink_node(struct pj_node *n);
void pj_move_node(struct pj_block *b, struct pj_node *before, struct pj_node *n);
void pj_replace(struct pj_compiler *c, struct pj_node *n, struct pj_node *by);
void pj_remove(struct pj_compiler *c, struct pj_node *n);
void pj_resolve_args(struct pj_node *n);
bool pj_uses(const struct pj_node *n, const struct pj_node *value);
struct pj_block *pj_new_block(struct pj_compiler *c);
struct pj_node *pj_new_phi(struct pj_compiler *c, struct pj_block *b, unsigned int bits);
void pj_set_value(struct pj_compiler *c, struct pj_edge *e, const struct pj_node *phi,
		  struct pj_node *value);
void pj_connect(struct pj_compiler *c, struct pj_edge *e, struct pj_block *to);
void pj_connect_like(struct pj_compiler *c, struct pj_edge *e, const struct pj_edge *model);
void pj_take_edges(struct pj_compiler *c, struct pj_block *b, struct pj_block *from);
bool pj_same_destination(const struct pj_edge *a, const struct pj_edge *b);
void pj_end_with(struct pj_block *b, enum pj_op op, struct pj_node *operand);
void pj_end_with_jump(struct pj_compiler *c, struct pj_block *b, const struct pj_edge *like);
struct pj_block *pj_split_edge(struct pj_compiler *c, struct pj_edge *e);
struct pj_edge *pj_branch_at(struct pj_compiler *c, struct pj_node *guard, struct pj_block *exit);
void pj_join_blocks(struct pj_compiler *c, struct pj_block *b);

static inline struct pj_node *pj_value(const struct pj_edge *e, const struct pj_node *phi)
{
	return pj_resolve(e->values[(u32)phi->imm]);
}

/* Is @e the edge that its branch takes when the test holds? */
static inline bool pj_is_true_edge(const struct pj_edge *e)
{
	return e == &e->from->out[0];
}

/* The edge that the branch of @b takes if its test comes out as @truth. */
static inline struct pj_edge *pj_edge_if(struct pj_block *b, bool truth)
{
	return &b->out[truth ? 0 : 1];
}

static inline struct pj_edge *pj_other_edge(const struct pj_edge *e)
{
	return pj_edge_if(e->from, !pj_is_true_edge(e));
}

static inline bool pj_forks(const struct pj_block *b)
{
	return b->out[1].to;
}

static inline bool pj_only_jumps(const struct pj_block *b)
{
	return b->body.first->op == PJ_JUMP;
}

/* order.c */
void pj_order(struct pj_compiler *c);
struct pj_block *pj_common_dominator(struct pj_compiler *c, struct pj_block *a,
				     const struct pj_block *b);
bool pj_in_loop(const struct pj_block *b, const struct pj_loop *loop);
struct pj_edge *pj_loop_entry(const struct pj_loop *loop);

static inline bool pj_dominates(const struct pj_block *a, const struct pj_block *b)
{
	return a->index <= b->index && b->index <= a->last_dominated;
}

static inline bool pj_is_back_edge(const struct pj_edge *e)
{
	return e->to->index <= e->from->index;
}

static inline bool pj_is_header(const struct pj_block *b)
{
	return b->loop && b->loop->header == b;
}

static inline bool pj_enters_loop(const struct pj_edge *e)
{
	return pj_is_header(e->to) && !pj_is_back_edge(e);
}

/* The block before @loop to move work to, unless that lies in another loop. */
static inline struct pj_block *pj_preheader(const struct pj_loop *loop)
{
	return loop->header->idom->loop == loop->parent ? loop->header->idom : NULL;
}

/* The edge of @b that stays in @loop, if it has another that leaves; else NULL. */
static inline struct pj_edge *pj_staying_edge(struct pj_block *b, const struct pj_loop *loop)
{
	bool if_true = pj_forks(b) && pj_in_loop(b->out[0].to, loop);

	if (!pj_forks(b) || if_true == pj_in_loop(b->out[1].to, loop))
		return NULL;
	return pj_edge_if(b, if_true);
}

static inline bool pj_is_invariant(const struct pj_node *n, const struct pj_loop *loop)
{
	return !n->block || !pj_in_loop(n->block, loop);
}

#endif
