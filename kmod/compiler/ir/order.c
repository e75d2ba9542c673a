// SPDX-License-Identifier: GPL-2.0
/*
 * Removes unreachable blocks, then finds dominators (by semi-NCA), the block order and the
 * natural loops.
 *
 * The order is a preorder of the dominator tree with siblings in reverse postorder.
 * Dominance is then an interval test, and every edge goes forward except those that close
 * a cycle.
 */
#include "graph.h"

/* Indexed by depth-first preorder, as are the links. */
struct vertex {
	struct pj_block *block;
	u32 parent, ancestor, semi, best, idom;
	u32 next_edge;
	u32 dominated, next_index;
};

struct search {
	struct pj_compiler *c;
	struct vertex *v;
	u32 *postorder, *path;
	bool *reached;			/* by block id */
	u32 count, pending;		/* vertices, and blocks on the path */
};

static void discover(struct search *s, struct pj_block *b, u32 parent)
{
	const struct pj_node *end = b->body.last;
	struct vertex *v = &s->v[s->count];

	/* Folding a constant branch here leaves its other side unreachable. */
	if (end->op == PJ_BRANCH && pj_is_const(end->arg[0]))
		pj_end_with_jump(s->c, b, pj_edge_if(b, end->arg[0]->imm));
	s->reached[b->id] = true;
	b->index = s->count++;
	v->block = b;
	v->parent = parent;
	v->ancestor = parent;
	v->idom = parent;
	v->semi = parent;
	v->dominated = 1;
}

static void search_depth_first(struct search *s)
{
	u32 at = 0, finished = 0;

	discover(s, s->c->graph.entry, 0);
	while (finished < s->count) {
		struct vertex *v = &s->v[at];
		struct pj_block *next;

		if (v->next_edge == 2) {
			s->postorder[finished++] = at;
			at = v->parent;
			continue;
		}
		/* The taken edge goes first, so that the other comes first in the order. */
		next = v->block->out[v->next_edge++].to;
		if (next && !s->reached[next->id]) {
			discover(s, next, at);
			at = next->index;
		}
	}
}

static void clear_block(struct pj_compiler *c, struct pj_block *b)
{
	pj_connect(c, &b->out[0], NULL);
	pj_connect(c, &b->out[1], NULL);
	pj_for_phis(n, b)
		pj_remove(c, n);
	pj_for_body(n, b)
		pj_remove(c, n);
}

static void remove_unreachable(struct search *s)
{
	struct pj_graph *graph = &s->c->graph;
	struct pj_block **link = &graph->all_blocks, *b;

	while ((b = *link)) {
		if (s->reached[b->id]) {
			if (b->trips.exit && !s->reached[b->trips.exit->id])
				b->trips.exit = NULL;
			link = &b->next_block;
			continue;
		}
		clear_block(s->c, b);
		*link = b->next_block;
		b->next_block = graph->free_blocks;
		graph->free_blocks = b;
	}
}

/* The least semidominator on the path to @at among vertices after @limit. */
static u32 least_semi(struct search *s, u32 at, u32 limit)
{
	struct vertex *v = s->v;
	u32 depth = 0;

	if (at <= limit)
		return at;
	for (u32 up = at; v[up].ancestor > limit; up = v[up].ancestor)
		s->path[depth++] = up;
	while (depth--) {
		struct vertex *step = &v[s->path[depth]];

		step->best = min(step->best, v[step->ancestor].best);
		step->ancestor = v[step->ancestor].ancestor;
	}
	return v[at].best;
}

static void find_dominators(struct search *s)
{
	struct vertex *v = s->v;

	for (u32 i = s->count - 1; i > 0; i--) {
		/* A sole predecessor is the parent. */
		if (v[i].block->in_count > 1) {
			pj_for_in(e, v[i].block)
				v[i].semi = min(v[i].semi, least_semi(s, e->from->index, i));
		}
		v[i].best = v[i].semi;
	}
	for (u32 i = 1; i < s->count; i++) {
		while (v[i].idom > v[i].semi && pj_work(s->c, 1))
			v[i].idom = v[v[i].idom].idom;
	}
}

static void number_blocks(struct search *s)
{
	struct vertex *v = s->v;

	for (u32 i = s->count - 1; i > 0; i--)
		v[v[i].idom].dominated += v[i].dominated;
	for (u32 i = s->count; i--;) {
		struct vertex *self = &v[s->postorder[i]], *idom = &v[self->idom];
		struct pj_block *b = self->block;

		b->idom = self == idom ? NULL : idom->block;
		b->index = idom->next_index;
		idom->next_index += self->dominated;
		self->next_index = b->index + 1;
		b->last_dominated = b->index + self->dominated - 1;
		b->loop = NULL;
		b->irreducible = false;
		s->c->graph.blocks[b->index] = b;
	}
	s->c->graph.block_count = s->count;
}

/* Adds @b, or the outermost loop yet found around it, to @loop, and queues it on the path. */
static void add_to_loop(struct search *s, struct pj_loop *loop, struct pj_block *b)
{
	struct pj_loop *inner = b->loop;

	if (!inner) {
		b->loop = loop;
		loop->last = max(loop->last, b->index);
		s->path[s->pending++] = b->index;
		return;
	}
	while (inner->parent && pj_work(s->c, 1))
		inner = inner->parent;
	if (inner == loop || s->c->error)
		return;
	inner->parent = loop;
	loop->last = max(loop->last, inner->last);
	s->path[s->pending++] = inner->header->index;
}

/* Walks backwards from each back edge to @header. Inner loops must have been found. */
static void find_loop(struct search *s, struct pj_block *header)
{
	struct pj_graph *graph = &s->c->graph;
	struct pj_loop *loop = NULL;

	pj_for_in(e, header) {
		if (!pj_is_back_edge(e))
			continue;
		if (!pj_dominates(header, e->from)) {
			header->irreducible = true;
			graph->has_irreducible = true;
			continue;
		}
		if (!loop) {
			loop = pj_alloc(s->c, &graph->order_arena, sizeof(*loop));
			*loop = (struct pj_loop){ header, .index = graph->loop_count++,
						  .last = header->index };
			header->loop = loop;
		}
		add_to_loop(s, loop, e->from);
	}
	while (s->pending) {
		const struct pj_block *b = graph->blocks[s->path[--s->pending]];

		pj_for_in(e, b)
			add_to_loop(s, loop, e->from);
	}
}

/* Establishes PJ_HAS_ORDER. Earlier block indices and struct pj_loop pointers become invalid. */
void pj_order(struct pj_compiler *c)
{
	struct pj_graph *graph = &c->graph;
	struct search s = { .c = c };

	pj_reset_arena(c, &graph->order_arena);
	graph->block_count = 0;
	graph->loop_count = 0;
	graph->has_irreducible = false;
	graph->blocks = pj_table(c, &graph->order_arena, graph->block_ids, sizeof(*graph->blocks));
	s.v = pj_scratch_table(c, struct vertex, graph->block_ids);
	s.postorder = pj_scratch_table(c, u32, graph->block_ids);
	s.path = pj_scratch_table(c, u32, graph->block_ids);
	s.reached = pj_scratch_table(c, bool, graph->block_ids);
	if (c->error)
		return;

	search_depth_first(&s);
	remove_unreachable(&s);
	find_dominators(&s);
	number_blocks(&s);
	pj_for_blocks_reverse(b, c) {
		if (b->in_count > 1)
			find_loop(&s, b);
	}
	for (u32 i = 0; i < graph->block_count && graph->loop_count; i++) {
		const struct pj_block *b = graph->blocks[i];

		if (pj_is_header(b))
			b->loop->depth = b->loop->parent ? b->loop->parent->depth + 1 : 1;
	}
	graph->properties |= PJ_HAS_ORDER;
}

/* Restores what holds between passes: the blocks are in order, and no node is unused. */
void pj_clean_up(struct pj_compiler *c)
{
	do {
		if (!pj_has_property(c, PJ_HAS_ORDER))
			pj_order(c);
		pj_delete_unused(c);
	} while (!pj_has_property(c, PJ_HAS_ORDER) && !c->error);
}

/* @a may be NULL, for none so far. */
struct pj_block *pj_common_dominator(struct pj_compiler *c, struct pj_block *a,
				     const struct pj_block *b)
{
	if (!a)
		return c->graph.blocks[b->index];
	for (; !pj_dominates(a, b); a = a->idom)
		c->resources.work++;
	return a;
}

bool pj_in_loop(const struct pj_block *b, const struct pj_loop *loop)
{
	const struct pj_loop *around = b->loop;

	if (b->index < loop->header->index || b->index > loop->last)
		return false;
	while (around && around->depth > loop->depth)
		around = around->parent;
	return around == loop;
}

/* The block of @loop that follows @b, or NULL. Any amount of other code may lie between them. */
struct pj_block *pj_next_in_loop(struct pj_compiler *c, const struct pj_block *b,
				 const struct pj_loop *loop)
{
	struct pj_block **blocks = c->graph.blocks;

	for (u32 i = b->index + 1; i <= loop->last && pj_work(c, 1);
	     i = blocks[i]->last_dominated + 1) {
		if (pj_in_loop(blocks[i], loop))
			return blocks[i];
	}
	return NULL;
}

/* The only edge into @loop from outside, or NULL if there are several. */
struct pj_edge *pj_loop_entry(const struct pj_loop *loop)
{
	struct pj_edge *entry = NULL;

	pj_for_in(e, loop->header) {
		if (pj_dominates(loop->header, e->from))
			continue;
		if (entry)
			return NULL;
		entry = e;
	}
	return entry;
}
