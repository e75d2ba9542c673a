// SPDX-License-Identifier: GPL-2.0
/*
 * The shape of the graph: drops unreachable blocks, then finds dominators (by
 * semi-NCA), the block order and the natural loops.
 *
 * The order is a preorder of the dominator tree with siblings in reverse
 * postorder. Dominance is then an interval test, and every edge goes forward
 * except those that close a cycle.
 */
#include "ir.h"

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
	u32 count;
};

static void discover(struct search *s, struct pj_block *b, u32 parent)
{
	const struct pj_node *end = b->body.last;
	struct vertex *v = &s->v[s->count];

	/* A branch on a constant goes here, so that what it cuts off is never found. */
	if (end && end->op == PJ_BRANCH) {
		const struct pj_node *test = pj_resolve(end->arg[0]);

		if (pj_is_const(test))
			pj_end_with_jump(s->c, b, pj_edge_if(b, test->imm));
	}
	b->visit = s->c->visit;
	b->index = s->count++;
	v->block = b;
	v->parent = parent;
	v->ancestor = parent;
	v->idom = parent;
	v->semi = b->index;
	v->best = b->index;
	v->dominated = 1;
}

static void search_depth_first(struct search *s)
{
	u32 at = 0, finished = 0;

	s->c->visit++;
	discover(s, s->c->entry, 0);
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
		if (next && next->visit != s->c->visit) {
			discover(s, next, at);
			at = next->index;
		}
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
		struct pj_edge *e, *next;

		for (e = v[i].block->in; e; e = next) {
			next = e->next;
			if (e->from->visit == s->c->visit)
				v[i].semi = min(v[i].semi, least_semi(s, e->from->index, i));
			else
				pj_connect(s->c, e, NULL);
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
		s->c->blocks[b->index] = b;
	}
	s->c->block_count = s->count;
}

/* Adds @b, or the outermost loop yet found around it, to @loop. Returns what it added. */
static struct pj_block *claim(struct pj_compiler *c, struct pj_loop *loop, struct pj_block *b)
{
	struct pj_loop *inner = b->loop;

	if (!inner) {
		b->loop = loop;
		loop->last = max(loop->last, b->index);
		return b;
	}
	while (inner->parent && pj_work(c, 1))
		inner = inner->parent;
	if (inner == loop || c->error)
		return NULL;
	inner->parent = loop;
	loop->last = max(loop->last, inner->last);
	return inner->header;
}

/* Walks backwards from each back edge to @header. Inner loops must have been found. */
static void find_loop(struct pj_compiler *c, struct pj_block *header, u32 *pending)
{
	struct pj_loop *loop = NULL;
	struct pj_block *added;
	struct pj_edge *e;
	u32 count = 0;

	pj_for_in(e, header) {
		if (!pj_is_back_edge(e))
			continue;
		c->has_loops = true;
		if (!pj_dominates(header, e->from)) {
			header->irreducible = true;
			c->has_tangles = true;
			continue;
		}
		if (!loop) {
			loop = pj_alloc(c, &c->shape, sizeof(*loop));
			loop->header = header;
			claim(c, loop, header);
		}
		added = claim(c, loop, e->from);
		if (added)
			pending[count++] = added->index;
	}
	while (count) {
		struct pj_block *b = c->blocks[pending[--count]];

		pj_for_in(e, b) {
			added = claim(c, loop, e->from);
			if (added)
				pending[count++] = added->index;
		}
	}
}

void pj_order(struct pj_compiler *c)
{
	struct search s = { .c = c };
	struct pj_block *b;

	pj_empty(c, &c->shape);
	c->block_count = 0;
	c->has_loops = false;
	c->has_tangles = false;
	c->blocks = pj_table(c, &c->shape, c->blocks_made, sizeof(*c->blocks));
	s.v = pj_table(c, &c->search, c->blocks_made, sizeof(*s.v));
	s.postorder = pj_table(c, &c->search, c->blocks_made, sizeof(*s.postorder));
	s.path = pj_table(c, &c->search, c->blocks_made, sizeof(*s.path));
	if (c->error)
		goto out;

	search_depth_first(&s);
	find_dominators(&s);
	number_blocks(&s);
	pj_for_blocks_reverse(b, c)
		find_loop(c, b, s.path);
	pj_for_blocks(b, c) {
		if (pj_is_header(b))
			b->loop->depth = b->loop->parent ? b->loop->parent->depth + 1 : 1;
	}
	c->reshaped = false;
	c->changed = true;
out:
	pj_empty(c, &c->search);
}

/* @a may be NULL, for none so far. */
struct pj_block *pj_common_dominator(struct pj_compiler *c, struct pj_block *a,
				     const struct pj_block *b)
{
	if (!a)
		return c->blocks[b->index];
	for (; !pj_dominates(a, b); a = a->idom)
		c->work++;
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

/* The only edge into @loop from outside, or NULL if there are several. */
struct pj_edge *pj_loop_entry(const struct pj_loop *loop)
{
	struct pj_edge *e, *entry = NULL;

	pj_for_in(e, loop->header) {
		if (pj_dominates(loop->header, e->from))
			continue;
		if (entry)
			return NULL;
		entry = e;
	}
	return entry;
}
