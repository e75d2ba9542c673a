// SPDX-License-Identifier: GPL-2.0
/* Making, moving and joining nodes, blocks and edges. */
#include "ir.h"

static size_t node_size(enum pj_op op)
{
	return offsetof(struct pj_node, arg[op == PJ_CALL ? PJ_CALL_ARGS : PJ_MAX_ARGS]);
}

struct pj_node *pj_new_node(struct pj_compiler *c, enum pj_op op, unsigned int bits)
{
	struct pj_node *n = c->spare;

	if (n && op != PJ_CALL) {
		c->spare = n->chain;
		memset((void *)n + sizeof(n->fact), 0, node_size(op) - sizeof(n->fact));
	} else {
		n = pj_alloc(c, &c->lasting, node_size(op));
	}
	n->id = c->nodes_made++;
	n->op = op;
	n->bits = bits;
	n->insn = c->insn;
	n->frame = c->frame;
	n->reg = PJ_NO_REG;
	pj_fact_any(&n->fact, bits ?: 32);
	c->work++;
	return n;
}

/* The copy is in no block yet. */
struct pj_node *pj_copy_node(struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_node *copy = pj_new_node(c, n->op, n->bits);
	u32 id = copy->id;

	memcpy(copy, n, node_size(n->op));
	c->changed = true;
	copy->id = id;
	copy->block = NULL;
	copy->data = NULL;
	return copy;
}

/* Nothing may refer to @n any more. */
void pj_recycle(struct pj_compiler *c, struct pj_node *n)
{
	n->chain = c->spare;
	c->spare = n;
}

void pj_set_args(struct pj_node *n, struct pj_node *a, struct pj_node *b, struct pj_node *third)
{
	n->arg[0] = a;
	n->arg[1] = b;
	n->arg[2] = third;
	n->arg[3] = NULL;
	n->argc = 3;
	while (n->argc && !n->arg[n->argc - 1])
		n->argc--;
}

static struct pj_list *list_of(struct pj_block *b, const struct pj_node *n)
{
	return n->op == PJ_PHI ? &b->phis : &b->body;
}

/* Makes two nodes neighbours. NULL stands for the list's end on that side. */
static void adjoin(struct pj_list *list, struct pj_node *prev, struct pj_node *next)
{
	if (prev)
		prev->next = next;
	else
		list->first = next;
	if (next)
		next->prev = prev;
	else
		list->last = prev;
}

/* With @before NULL, @n goes last. */
void pj_link_node(struct pj_block *b, struct pj_node *before, struct pj_node *n)
{
	struct pj_list *list = list_of(b, n);

	n->block = b;
	adjoin(list, before ? before->prev : list->last, n);
	adjoin(list, n, before);
}

void pj_unlink_node(struct pj_node *n)
{
	adjoin(list_of(n->block, n), n->prev, n->next);
	n->block = NULL;
}

void pj_move_node(struct pj_block *b, struct pj_node *before, struct pj_node *n)
{
	pj_unlink_node(n);
	pj_link_node(b, before, n);
}

void pj_remove(struct pj_compiler *c, struct pj_node *n)
{
	pj_unlink_node(n);
	n->chain = c->retired;
	c->retired = n;
	c->changed = true;
}

/* Users still name @n until they are resolved, at the latest by pj_tidy(). */
void pj_replace(struct pj_compiler *c, struct pj_node *n, struct pj_node *by)
{
	n->replacement = by;
	by->uses += n->uses;
	pj_remove(c, n);
}

void pj_resolve_args(struct pj_node *n)
{
	struct pj_node **arg;

	pj_for_args(arg, n)
		pj_resolve_arg(n, arg);
}

bool pj_uses(const struct pj_node *n, const struct pj_node *value)
{
	struct pj_node **arg;

	pj_for_args(arg, n) {
		if (*arg == value)
			return true;
	}
	return false;
}

struct pj_block *pj_new_block(struct pj_compiler *c)
{
	struct pj_block *b = c->spare_blocks;

	if (b) {
		c->spare_blocks = b->chain;
		*b = (struct pj_block){ .id = b->id };
	} else {
		b = pj_alloc(c, &c->lasting, sizeof(*b));
		b->id = c->blocks_made++;
	}
	b->chain = c->all_blocks;
	c->all_blocks = b;
	b->out[0].from = b;
	b->out[1].from = b;
	b->max_turns = PJ_UNBOUNDED;
	return b;
}

/* The caller gives it a value on each edge. */
struct pj_node *pj_new_phi(struct pj_compiler *c, struct pj_block *b, unsigned int bits)
{
	struct pj_node *phi = pj_new_node(c, PJ_PHI, bits);

	c->changed = true;
	phi->imm = b->phi_slots++;
	pj_link_node(b, NULL, phi);
	return phi;
}

void pj_set_value(struct pj_compiler *c, struct pj_edge *e, const struct pj_node *phi,
		  struct pj_node *value)
{
	if (phi->imm >= e->capacity) {
		u32 capacity = max(e->to->phi_slots, 2 * e->capacity);
		struct pj_node **values = pj_alloc(c, &c->lasting, capacity * sizeof(*values));

		if (e->capacity)
			memcpy(values, e->values, e->capacity * sizeof(*values));
		e->values = values;
		e->capacity = capacity;
	}
	c->changed |= e->values[phi->imm] != value;
	e->values[phi->imm] = value;
	c->work++;
}

/* Points @e at @to, or at nothing. Its values are kept as they are. */
void pj_connect(struct pj_compiler *c, struct pj_edge *e, struct pj_block *to)
{
	if (e->to) {
		*e->link = e->next;
		if (e->next)
			e->next->link = e->link;
		e->to->in_count--;
	}
	e->to = to;
	c->reshaped = true;
	if (!to)
		return;
	e->next = to->in;
	e->link = &to->in;
	if (e->next)
		e->next->link = &e->next;
	to->in = e;
	to->in_count++;
}

/* Sends @e where @model goes, with the same values. */
void pj_connect_like(struct pj_compiler *c, struct pj_edge *e, const struct pj_edge *model)
{
	struct pj_node *phi;

	pj_connect(c, e, model->to);
	if (e->to) {
		pj_for_phis(phi, e->to)
			pj_set_value(c, e, phi, pj_value(model, phi));
	}
}

static void take_edge(struct pj_compiler *c, struct pj_edge *e, struct pj_edge *from)
{
	pj_connect(c, e, from->to);
	pj_connect(c, from, NULL);
	swap(e->values, from->values);
	swap(e->capacity, from->capacity);
}

void pj_take_edges(struct pj_compiler *c, struct pj_block *b, struct pj_block *from)
{
	take_edge(c, &b->out[0], &from->out[0]);
	take_edge(c, &b->out[1], &from->out[1]);
}

bool pj_same_destination(const struct pj_edge *a, const struct pj_edge *b)
{
	struct pj_node *phi;

	if (a->to != b->to)
		return false;
	pj_for_phis(phi, a->to) {
		if (pj_value(a, phi) != pj_value(b, phi))
			return false;
	}
	return true;
}

/* Changes the node that ends @b. The edges are left to the caller. */
void pj_end_with(struct pj_block *b, enum pj_op op, struct pj_node *operand)
{
	b->body.last->op = op;
	pj_set_args(b->body.last, operand, NULL, NULL);
}

/* Turns the branch that ends @b into a jump to where @like goes. */
void pj_end_with_jump(struct pj_compiler *c, struct pj_block *b, const struct pj_edge *like)
{
	pj_connect_like(c, &b->out[0], like);
	pj_connect(c, &b->out[1], NULL);
	pj_end_with(b, PJ_JUMP, NULL);
	c->changed = true;
}

/* Returns an empty block that now lies on @e. */
struct pj_block *pj_split_edge(struct pj_compiler *c, struct pj_edge *e)
{
	struct pj_block *b = pj_new_block(c);
	struct pj_node *jump = pj_new_node(c, PJ_JUMP, 0);

	jump->insn = e->from->body.last->insn;
	pj_link_node(b, NULL, jump);
	b->cold = e->from->cold || e->to->cold;
	take_edge(c, &b->out[0], e);
	pj_connect(c, e, b);
	return b;
}

/* Makes @guard a branch to @exit, whose phis get no values yet. Returns that edge. */
struct pj_edge *pj_branch_at(struct pj_compiler *c, struct pj_node *guard, struct pj_block *exit)
{
	struct pj_block *b = guard->block, *rest = pj_new_block(c);

	rest->cold = b->cold;
	while (guard->next)
		pj_move_node(rest, NULL, guard->next);
	pj_take_edges(c, rest, b);
	pj_connect(c, &b->out[0], exit);
	pj_connect(c, &b->out[1], rest);
	pj_end_with(b, PJ_BRANCH, guard->arg[0]);
	return &b->out[0];
}

/* Appends to @b the block that it jumps to, which has no other way in. */
void pj_join_blocks(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_block *next = b->out[0].to;
	struct pj_node *n;

	pj_for_phis(n, next)
		pj_replace(c, n, pj_value(b->out, n));
	pj_remove(c, b->body.last);
	pj_for_body(n, next) {
		pj_move_node(b, NULL, n);
		c->work++;
	}
	b->length += next->length;
	pj_take_edges(c, b, next);
}
