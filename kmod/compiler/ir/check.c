// SPDX-License-Identifier: GPL-2.0
/* Checks between passes that the IR is well-formed, well-typed SSA. */
#include "ir.h"

static bool is_available(const struct pj_node *value, const struct pj_node *user)
{
	if (value->replacement || !value->bits)
		return false;
	if (!value->block)
		return value->op <= PJ_STACK;
	if (value->block == user->block)
		return value->position < user->position;
	return pj_dominates(value->block, user->block);
}

static bool is_well_typed(const struct pj_node *n)
{
	const struct pj_node *a = n->arg[0], *b = n->arg[1];

	switch (n->op) {
	case PJ_ZEXT:
	case PJ_SEXT:
		return n->bits == 64 && a->bits == 32;
	case PJ_TRUNC:
		return n->bits == 32 && a->bits == 64;
	case PJ_CMP:
		return n->bits == 32 && a->bits == b->bits;
	case PJ_SELECT:
		return a->bits == 32 && b->bits == n->bits && n->arg[2]->bits == n->bits;
	case PJ_BRANCH:
	case PJ_GUARD:
		return a->bits == 32;
	case PJ_STORE:
		return b->bits == pj_bits_for_size(n->size);
	default:
		if (!pj_is_pure(n))
			return true;
		if (pj_is_shift(n->op))
			return a->bits == n->bits && b->bits == 32;
		return a->bits == n->bits && (!b || b->bits == n->bits);
	}
}

static const char *check_node(struct pj_compiler *c, struct pj_block *b, struct pj_node *n)
{
	struct pj_node **arg;

	if (n->block != b)
		return "is listed in another block";
	pj_for_args(arg, n) {
		if (!is_available(*arg, n))
			return "uses a value that does not dominate it";
	}
	if (c->selected)
		return NULL;
	if ((n->op >= PJ_JUMP) != (n == b->body.last))
		return "is out of place";
	if (n->bits && n->fact.bits != n->bits)
		return "has a fact of another width";
	return is_well_typed(n) ? NULL : "has an operand of the wrong width";
}

static unsigned int successors_of(const struct pj_node *end)
{
	if (end->op == PJ_BRANCH)
		return 2;
	return end->op == PJ_JUMP ? 1 : 0;
}

static const char *check_edges(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_node *end = b->body.last, *phi;
	unsigned int count = 0;
	struct pj_edge *e;

	pj_for_out(e, b) {
		count++;
		pj_for_phis(phi, e->to) {
			if (!is_available(pj_value(e, phi), end))
				return "passes a value that does not dominate it";
			if (!c->selected && pj_value(e, phi)->bits != phi->bits)
				return "passes a value of the wrong width";
		}
	}
	if (!c->selected && count != successors_of(end))
		return "has the wrong number of successors";
	return NULL;
}

void pj_check(struct pj_compiler *c, const char *pass)
{
	const char *fault;
	struct pj_block *b;
	struct pj_node *n;

	pj_for_blocks(b, c) {
		u32 position = 1;

		pj_for_phis(n, b)
			n->position = 0;
		pj_for_body(n, b)
			n->position = position++;
		pj_for_body(n, b) {
			fault = check_node(c, b, n);
			if (!fault && n == b->body.last)
				fault = check_edges(c, b);
			if (fault)
				pj_refuse(c, -EFAULT, n->insn, "internal error after %s: %s v%u %s",
					  pass, pj_ops[n->op].name, n->id, fault);
		}
	}
}
