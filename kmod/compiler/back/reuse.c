// SPDX-License-Identifier: GPL-2.0
/*
 * Removes instructions whose result is still at hand, compares above all.
 *
 * Selection puts a compare before every use of the flags. This pass follows
 * which compare each flags field holds, across blocks. A compare goes if a
 * field holds it already, or if the instruction that made its operand can set
 * the flags as it goes.
 */
#include "backend.h"
#include "passes.h"

#define MAX_FIELDS	5
#define MAX_LOOKBACK	8

/* A block's block->data: the compare that each field holds, finally at its end. */
struct flags {
	const struct pj_node *held[MAX_FIELDS];
	u8 newest;			/* where the last compare is, for its user */
	u8 next;			/* the field to overwrite */
};

static bool same_compare(const struct pj_node *a, const struct pj_node *b)
{
	return a && b && a->form == b->form && a->imm == b->imm && pj_same_args(a, b);
}

static int field_holding(const struct flags *flags, const struct pj_node *compare)
{
	for (int field = 0; field < MAX_FIELDS; field++) {
		if (same_compare(flags->held[field], compare))
			return field;
	}
	return -1;
}

static struct flags *flags_after(const struct pj_edge *e)
{
	return e->from->data;
}

static bool arrives_with(const struct pj_edge *e, int field, const struct pj_node *compare)
{
	return same_compare(flags_after(e)->held[field], compare);
}

static bool touches_flags(const struct pj_node *n)
{
	return n->op == PJ_CALL || n->traits & (PJ_SETS_FLAGS | PJ_READS_FLAGS);
}

static bool is_worth_moving(const struct pj_node *compare, const struct pj_block *b, int field)
{
	struct pj_node **arg;
	struct pj_edge *e;

	pj_for_args(arg, compare) {
		if ((*arg)->block == b)
			return false;
	}
	/* On a bare edge it would bring a jump with it. */
	pj_for_in(e, b) {
		if (!arrives_with(e, field, compare) && !e->from->body.first->next)
			return false;
	}
	return true;
}

/* If some predecessors have the block's first compare already, gives it to the rest. */
static void move_compare_up(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_node *compare = b->body.first, *copy;
	struct pj_edge *e;
	int field = -1;

	while (compare && !touches_flags(compare))
		compare = compare->next;
	if (!compare || !(compare->traits & PJ_COMPARES))
		return;
	pj_resolve_args(compare);
	for (e = b->in; e && field < 0; e = e->next)
		field = field_holding(flags_after(e), compare);
	if (field < 0 || !is_worth_moving(compare, b, field))
		return;
	pj_for_in(e, b) {
		if (arrives_with(e, field, compare))
			continue;
		copy = pj_copy_node(c, compare);
		copy->field = field;
		pj_link_node(e->from, e->from->body.last, copy);
		flags_after(e)->held[field] = copy;
	}
}

static void enter(struct pj_compiler *c, struct pj_block *b, struct flags *flags)
{
	struct pj_edge *e;

	if (!b->in || pj_is_header(b) || b->irreducible)
		return;
	if (b->in_count > 1)
		move_compare_up(c, b);
	*flags = *flags_after(b->in);
	pj_for_in(e, b) {
		for (unsigned int field = 0; field < MAX_FIELDS; field++) {
			if (!arrives_with(e, field, flags->held[field]))
				flags->held[field] = NULL;
		}
	}
}

/* Lets a nearby instruction set the first field in @compare's place. */
static bool absorb(struct pj_compiler *c, const struct pj_node *compare)
{
	struct pj_node *n = compare->prev;

	for (unsigned int i = 0; n && i < MAX_LOOKBACK; i++, n = n->prev) {
		if (n->op == PJ_MACHINE && n->bits && c->backend->absorb(c, compare, n)) {
			n->traits |= PJ_SETS_FLAGS;
			return true;
		}
		if (touches_flags(n) && !n->field)
			break;
	}
	return false;
}

static void reuse_compare(struct pj_compiler *c, struct pj_node *n, struct flags *flags)
{
	int field = field_holding(flags, n);

	if (field >= 0) {
		pj_remove(c, n);
	} else if (absorb(c, n)) {
		/* Those flags may be right for this user's condition alone. */
		field = 0;
		flags->held[0] = NULL;
		pj_remove(c, n);
	} else {
		/* The first field is left to the instructions that can set no other. */
		if (c->cpu.flag_fields > 1 && !(n->traits & PJ_FIRST_FIELD))
			n->field = 1 + flags->next++ % (c->cpu.flag_fields - 1);
		field = n->field;
		flags->held[field] = n;
	}
	flags->newest = field;
}

static void visit(struct pj_compiler *c, struct pj_node *n, struct flags *flags)
{
	struct pj_node *same;

	pj_resolve_args(n);
	if (n->op == PJ_CALL)
		*flags = (struct flags){};
	if (n->op != PJ_MACHINE)
		return;
	if (n->traits & PJ_COMPARES) {
		reuse_compare(c, n, flags);
		return;
	}
	if (n->traits & PJ_READS_FLAGS)
		n->field = flags->newest;
	if (n->traits & PJ_SETS_FLAGS) {
		flags->held[0] = NULL;
		flags->newest = 0;
	}
	/* An address on the stack is as soon made again as kept. */
	if (n->arg[0] && n->arg[0]->op == PJ_STACK)
		return;
	pj_seek(c, n);
	if (c->backend->is_redundant && c->backend->is_redundant(n))
		same = n->arg[0];
	else
		same = pj_number(c, n);
	if (same != n)
		pj_replace(c, n, same);
}

void pj_reuse(struct pj_compiler *c)
{
	struct flags *flags = pj_scratch_table(c, struct flags, c->block_count);
	struct pj_block *b;
	struct pj_node *n;

	c->numbering = true;
	pj_for_blocks(b, c) {
		b->data = &flags[b->index];
		enter(c, b, b->data);
		pj_for_body(n, b)
			visit(c, n, b->data);
	}
}
