/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Blocks, edges and loops, and the functions that change the graph. They keep the use
 * lists exact, and clear the properties that a change invalidates.
 *
 * A phi's operands are stored on the edges that enter its block, so an edge can be
 * redirected without changing any phi.
 */
#ifndef PJ_GRAPH_H
#define PJ_GRAPH_H

#include "unit.h"

struct pj_list {
	struct pj_node *first, *last;
};

/* One operand of a phi. */
struct pj_incoming {
	struct pj_node *value;
	struct pj_edge *edge;
	struct pj_use use;
};

struct pj_edge {
	struct pj_block *from, *to;
	struct pj_edge *next, **link;	/* among those that enter @to */
	struct pj_incoming *incoming;	/* by the phi's index */
	u32 capacity;
};

/* A natural loop. */
struct pj_loop {
	struct pj_block *header;
	struct pj_loop *parent;
	u32 index;			/* below graph.loop_count */
	u32 depth;
	u32 last;			/* the highest index of its blocks */
};

#define PJ_UNBOUNDED	U32_MAX
#define PJ_EXTRA_TRIPS	16

/* How many back edges a loop takes each time it is entered. */
struct pj_trip_count {
	u32 max;			/* or PJ_UNBOUNDED */
	struct pj_block *exit;		/* if set, it leaves the loop after exactly max */
	bool scales_with_buffer;	/* also at most the buffer's length + PJ_EXTRA_TRIPS */
};

struct pj_block {
	struct pj_list phis, body;	/* the body ends in a jump, branch or exit */
	struct pj_edge out[2];
	struct pj_edge *in;
	u32 in_count;
	u32 id;				/* dense; unlike the index, it never changes */
	u32 length;			/* bytecode instructions */
	struct pj_block *next_block;	/* in graph.all_blocks or graph.free_blocks */
	bool cold;
	bool seldom_repeats;		/* a hint for a loop's header */

	/* With PJ_HAS_ORDER */
	bool irreducible;		/* has a back edge from a block that it does not dominate */
	u32 index, last_dominated;
	struct pj_block *idom;
	struct pj_loop *loop;		/* the innermost */

	struct pj_trip_count trips;	/* of a header, with PJ_HAS_TRIP_COUNTS */
};

/* NULL for an @index of block_count, and for any once compiling has failed. */
static __always_inline struct pj_block *pj_block_at(struct pj_compiler *c, u32 index)
{
	return pj_work(c, 1) ? c->graph.blocks[index] : NULL;
}

/*
 * Each loop macro declares its variable. The two over blocks need PJ_HAS_ORDER. After a
 * failure they run no iteration, so their bodies never see a table that is NULL.
 */
#define pj_for_blocks(b, c) \
	for (struct pj_block *b = pj_block_at(c, 0); b; b = pj_block_at(c, b->index + 1))
#define pj_for_blocks_reverse(b, c)							\
	for (struct pj_block *b = pj_block_at(c, (c)->graph.block_count - 1); b;	\
	     b = b->index ? pj_block_at(c, b->index - 1) : NULL)

/* These two also serve the machine IR. */
#define pj_for_in(e, b)		for (typeof((b)->out->to->in) e = (b)->in; e; e = e->next)
#define pj_for_out(e, b)	for (__auto_type e = &(b)->out[0]; e < (b)->out + 2 && e->to; e++)

/* The current node may be removed or moved, and others added before it. */
#define pj_for_list(n, start, step) \
	for (struct pj_node *__n = (start), *n; (n = __n) && (__n = n->step, true);)
#define pj_for_phis(n, b)		pj_for_list(n, (b)->phis.first, next)
#define pj_for_body(n, b)		pj_for_list(n, (b)->body.first, next)
#define pj_for_body_reverse(n, b)	pj_for_list(n, (b)->body.last, prev)

/* Every node of the function but the phis. The reverse order is within each block only. */
#define pj_for_nodes(n, c)		pj_for_blocks(__b, c) pj_for_body(n, __b)
#define pj_for_nodes_reverse(n, c)	pj_for_blocks(__b, c) pj_for_body_reverse(n, __b)

/* node.c */
struct pj_node *pj_new_node(struct pj_compiler *c, enum pj_op op, unsigned int bits);
struct pj_node *pj_copy_node(struct pj_compiler *c, const struct pj_node *n);
void pj_free_node(struct pj_compiler *c, struct pj_node *n);
void pj_insert_node(struct pj_compiler *c, struct pj_block *b, struct pj_node *before,
		    struct pj_node *n);
void pj_move_node(struct pj_compiler *c, struct pj_block *b, struct pj_node *before,
		  struct pj_node *n);
void pj_remove(struct pj_compiler *c, struct pj_node *n);
void pj_set_arg(struct pj_compiler *c, struct pj_node *n, unsigned int i, struct pj_node *value);
void pj_set_args(struct pj_compiler *c, struct pj_node *n, struct pj_node *a, struct pj_node *b);
void pj_set_use(struct pj_compiler *c, struct pj_use *use, struct pj_node *value);
void pj_set_incoming(struct pj_compiler *c, struct pj_edge *e, struct pj_node *phi,
		     struct pj_node *value);
void pj_replace_uses(struct pj_compiler *c, struct pj_node *n, struct pj_node *by);
void pj_replace(struct pj_compiler *c, struct pj_node *n, struct pj_node *by);
void pj_mark_for_folding(struct pj_compiler *c, struct pj_node *n);
void pj_notify_users(struct pj_compiler *c, const struct pj_node *n);
void pj_unpin(struct pj_compiler *c, struct pj_node *n);
void pj_delete_unused(struct pj_compiler *c);
struct pj_node *pj_new_phi(struct pj_compiler *c, struct pj_block *b, unsigned int bits);

/* graph.c */
struct pj_block *pj_new_block(struct pj_compiler *c);
struct pj_block *pj_new_jump_block(struct pj_compiler *c, u32 insn);
void pj_connect(struct pj_compiler *c, struct pj_edge *e, struct pj_block *to);
void pj_connect_like(struct pj_compiler *c, struct pj_edge *e, const struct pj_edge *model);
void pj_connect_to_copy(struct pj_compiler *c, struct pj_edge *e, struct pj_block *copy);
bool pj_same_destination(const struct pj_edge *a, const struct pj_edge *b);
void pj_end_with(struct pj_compiler *c, struct pj_block *b, enum pj_op op, struct pj_node *operand);
void pj_end_with_jump(struct pj_compiler *c, struct pj_block *b, const struct pj_edge *like);
struct pj_block *pj_split_edge(struct pj_compiler *c, struct pj_edge *e);
struct pj_edge *pj_branch_at(struct pj_compiler *c, struct pj_node *guard, struct pj_block *exit);
void pj_join_blocks(struct pj_compiler *c, struct pj_block *b);
void pj_free_graph(struct pj_compiler *c);

static inline struct pj_node *pj_incoming(const struct pj_edge *e, const struct pj_node *phi)
{
	return e->incoming[phi->index].value;
}

/* The node before which the value must be available: for a phi, the end of the edge's source. */
static inline struct pj_node *pj_use_position(struct pj_use *use)
{
	if (use->user->op != PJ_PHI)
		return use->user;
	return container_of(use, struct pj_incoming, use)->edge->from->body.last;
}

/* Is @e the edge that its branch takes when the test holds? */
static inline bool pj_is_true_edge(const struct pj_edge *e)
{
	return e == &e->from->out[0];
}

/* The edge that the branch of @b takes if its condition is @truth. */
static inline struct pj_edge *pj_edge_if(struct pj_block *b, bool truth)
{
	return &b->out[truth ? 0 : 1];
}

static inline struct pj_edge *pj_other_edge(const struct pj_edge *e)
{
	return pj_edge_if(e->from, !pj_is_true_edge(e));
}

static inline bool pj_has_branch(const struct pj_block *b)
{
	return b->out[1].to;
}

static inline bool pj_only_jumps(const struct pj_block *b)
{
	return b->body.first->op == PJ_JUMP;
}

/* order.c */
void pj_order(struct pj_compiler *c);
void pj_clean_up(struct pj_compiler *c);
struct pj_block *pj_common_dominator(struct pj_compiler *c, struct pj_block *a,
				     const struct pj_block *b);
bool pj_in_loop(const struct pj_block *b, const struct pj_loop *loop);
struct pj_block *pj_next_in_loop(struct pj_compiler *c, const struct pj_block *b,
				 const struct pj_loop *loop);
struct pj_edge *pj_loop_entry(const struct pj_loop *loop);

#define pj_for_loop_blocks(b, c, loop) \
	for (struct pj_block *b = (loop)->header; b; b = pj_next_in_loop(c, b, loop))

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

static inline bool pj_leaves_loop(const struct pj_edge *e)
{
	return e->from->loop && !pj_in_loop(e->to, e->from->loop);
}

static inline bool pj_enters_loop(const struct pj_edge *e)
{
	return pj_is_header(e->to) && !pj_is_back_edge(e);
}

/* The block to hoist @loop's invariants into, or NULL if that lies in another loop. */
static inline struct pj_block *pj_preheader(const struct pj_loop *loop)
{
	return loop->header->idom->loop == loop->parent ? loop->header->idom : NULL;
}

/* The edge of @b that stays in @loop, if it has another that leaves; else NULL. */
static inline struct pj_edge *pj_continue_edge(struct pj_block *b, const struct pj_loop *loop)
{
	bool if_true = pj_has_branch(b) && pj_in_loop(b->out[0].to, loop);

	if (!pj_has_branch(b) || if_true == pj_in_loop(b->out[1].to, loop))
		return NULL;
	return pj_edge_if(b, if_true);
}

static inline bool pj_is_invariant(const struct pj_node *n, const struct pj_loop *loop)
{
	return !n->block || !pj_in_loop(n->block, loop);
}

#endif
