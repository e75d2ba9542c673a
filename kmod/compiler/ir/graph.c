// SPDX-License-Identifier: GPL-2.0
/* Making, connecting, splitting and merging blocks. */
#include "graph.h"

struct pj_block *pj_new_block(struct pj_compiler *c)
{
	struct pj_graph *graph = &c->graph;
	struct pj_block *b = graph->free_blocks;

	if (b) {
		graph->free_blocks = b->next_block;
		*b = (struct pj_block){ .id = b->id };
	} else {
		b = pj_alloc(c, &graph->arena, sizeof(*b));
		b->id = graph->block_ids++;
	}
	b->next_block = graph->all_blocks;
	graph->all_blocks = b;
	b->out[0].from = b;
	b->out[1].from = b;
	b->trips.max = PJ_UNBOUNDED;
	return b;
}

/* A block that holds only a jump, which leads nowhere yet. */
struct pj_block *pj_new_jump_block(struct pj_compiler *c, u32 insn)
{
	struct pj_node *jump = pj_new_node(c, PJ_JUMP, 0);
	struct pj_block *b = pj_new_block(c);

	jump->insn = insn;
	pj_insert_node(c, b, NULL, jump);
	return b;
}

static void relink(struct pj_compiler *c, struct pj_edge *e, struct pj_block *to)
{
	if (e->to) {
		*e->link = e->next;
		if (e->next)
			e->next->link = e->link;
		e->to->in_count--;
	}
	e->to = to;
	c->graph.properties &= ~(PJ_HAS_ORDER | PJ_HAS_CLEAN_GRAPH);
	if (!to)
		return;
	e->next = to->in;
	e->link = &to->in;
	if (e->next)
		e->next->link = &e->next;
	to->in = e;
	to->in_count++;
}

/* Points @e at @to, which may be NULL. The caller sets the operands of the phis there. */
void pj_connect(struct pj_compiler *c, struct pj_edge *e, struct pj_block *to)
{
	if (e->to) {
		pj_for_phis(phi, e->to)
			pj_set_incoming(c, e, phi, NULL);
	}
	relink(c, e, to);
}

/* Points @e at the target of @model, with the same phi operands. */
void pj_connect_like(struct pj_compiler *c, struct pj_edge *e, const struct pj_edge *model)
{
	if (e == model)
		return;
	pj_connect(c, e, model->to);
	pj_for_phis(phi, e->to)
		pj_set_incoming(c, e, phi, pj_incoming(model, phi));
}

/* Points @e at a clone of its target, and keeps its phi operands. */
void pj_connect_to_copy(struct pj_compiler *c, struct pj_edge *e, struct pj_block *copy)
{
	struct pj_node *copied_phi = copy->phis.first;

	pj_for_phis(phi, e->to) {
		struct pj_node *value = pj_incoming(e, phi);

		pj_set_incoming(c, e, phi, NULL);
		pj_set_incoming(c, e, copied_phi, value);
		copied_phi = copied_phi->next;
	}
	relink(c, e, copy);
}

/* Moves the target and the phi operands of @from to @e, which must have none. */
static void take_edge(struct pj_compiler *c, struct pj_edge *e, struct pj_edge *from)
{
	relink(c, e, from->to);
	relink(c, from, NULL);
	swap(e->incoming, from->incoming);
	swap(e->capacity, from->capacity);
	for (u32 i = 0; i < e->capacity; i++)
		e->incoming[i].edge = e;
}

/* Gives @b the outgoing edges of @from, in place of its own. */
static void take_edges(struct pj_compiler *c, struct pj_block *b, struct pj_block *from)
{
	for (unsigned int i = 0; i < 2; i++) {
		pj_connect(c, &b->out[i], NULL);
		take_edge(c, &b->out[i], &from->out[i]);
	}
}

bool pj_same_destination(const struct pj_edge *a, const struct pj_edge *b)
{
	if (a->to != b->to)
		return false;
	pj_for_phis(phi, a->to) {
		if (pj_incoming(a, phi) != pj_incoming(b, phi))
			return false;
	}
	return true;
}

/* Changes the node that ends @b. The edges are left to the caller. */
void pj_end_with(struct pj_compiler *c, struct pj_block *b, enum pj_op op, struct pj_node *operand)
{
	b->body.last->op = op;
	pj_set_args(c, b->body.last, operand, NULL);
}

/* Turns the branch that ends @b into a jump to the target of @like. */
void pj_end_with_jump(struct pj_compiler *c, struct pj_block *b, const struct pj_edge *like)
{
	pj_connect_like(c, &b->out[0], like);
	pj_connect(c, &b->out[1], NULL);
	pj_end_with(c, b, PJ_JUMP, NULL);
}

/* Returns an empty block that now lies on @e. */
struct pj_block *pj_split_edge(struct pj_compiler *c, struct pj_edge *e)
{
	struct pj_block *b = pj_new_jump_block(c, e->from->body.last->insn);

	b->cold = e->from->cold || e->to->cold;
	take_edge(c, &b->out[0], e);
	pj_connect(c, e, b);
	return b;
}

/*
 * Splits the block at @guard, which becomes a branch to @exit. Returns that edge, whose
 * phi operands the caller must set.
 */
struct pj_edge *pj_branch_at(struct pj_compiler *c, struct pj_node *guard, struct pj_block *exit)
{
	struct pj_block *b = guard->block, *rest = pj_new_block(c);

	rest->cold = b->cold;
	while (guard->next)
		pj_move_node(c, rest, NULL, guard->next);
	take_edges(c, rest, b);
	pj_connect(c, &b->out[0], exit);
	pj_connect(c, &b->out[1], rest);
	pj_end_with(c, b, PJ_BRANCH, guard->arg[0]);
	return &b->out[0];
}

/* Merges into @b the block that it jumps to, which must have no other predecessor. */
void pj_join_blocks(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_block *next = b->out[0].to;

	pj_for_phis(n, next)
		pj_replace(c, n, pj_incoming(b->out, n));
	pj_remove(c, b->body.last);
	pj_for_body(n, next) {
		pj_move_node(c, b, NULL, n);
		c->resources.work++;
	}
	b->length += next->length;
	take_edges(c, b, next);
}

void pj_free_graph(struct pj_compiler *c)
{
	pj_free_arena(c, &c->graph.arena);
	pj_free_arena(c, &c->graph.order_arena);
	c->graph = (struct pj_graph){};
	c->builder = (struct pj_builder){};
}
