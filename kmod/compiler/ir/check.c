// SPDX-License-Identifier: GPL-2.0
/* Checks between passes that the IR keeps the invariants of docs/compiler.md. */
#include "ir.h"

struct checker {
	struct pj_compiler *c;
	u32 *positions;			/* by node id, within its block */
};

static bool is_available(const struct checker *checker, const struct pj_node *value,
			 const struct pj_node *user)
{
	if (!value || !value->bits)
		return false;
	if (!value->block)
		return value->op <= PJ_STACK &&
		       !(pj_ops[value->op].removed_by & checker->c->graph.properties);
	if (value->block == user->block)
		return checker->positions[value->id] < checker->positions[user->id];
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
		return n->bits == 32 && n->argc == 2 && a->bits == b->bits;
	case PJ_SELECT:
		return a->known.umax <= 1 && a->bits == 32 && b->bits == n->bits &&
		       n->arg[2]->bits == n->bits;
	case PJ_BRANCH:
	case PJ_GUARD:
		return a->bits == 32;
	case PJ_STORE:
		return b->bits == pj_bits_for_size(n->access.size);
	default:
		if (!pj_is_pure(n))
			return true;
		if (pj_is_shift(n->op))
			return a->bits == n->bits && b->bits == 32;
		return a->bits == n->bits && (!b || b->bits == n->bits);
	}
}

static bool is_in_place(const struct pj_compiler *c, const struct pj_node *n)
{
	const struct pj_node *prev = n->prev, *next = n->next;

	switch (n->op) {
	case PJ_PHI:
		return n->block->in_count > 1 && (!prev || prev->index < n->index);
	case PJ_PARAMETER:
		return n->block == c->graph.entry && (!prev || prev->op == PJ_PARAMETER);
	case PJ_ARGUMENT:
		return next->op == PJ_ARGUMENT || pj_is_call(next) || next->op == PJ_TAIL_CALL;
	case PJ_RESULT:
		return prev && (prev->op == PJ_RESULT || pj_is_call(prev));
	default:
		return (n->op >= PJ_JUMP) == !next;
	}
}

static bool has_exact_uses(const struct pj_node *n)
{
	u32 count = 0;

	pj_for_uses(use, n) {
		const struct pj_node *user = use->user;

		if (!user->block || (user->op != PJ_PHI && user->arg[use - user->use] != n))
			return false;
		count++;
	}
	return count == n->uses;
}

static const char *check_node(const struct checker *checker, const struct pj_block *b,
			      const struct pj_node *n)
{
	const struct pj_compiler *c = checker->c;

	if (n->block != b || !is_in_place(c, n))
		return "is out of place";
	pj_for_args(value, n) {
		if (!is_available(checker, value, n))
			return "uses a value that does not dominate it";
	}
	if (!has_exact_uses(n))
		return "has a wrong list of uses";
	if (!n->uses && !pj_has_effect(n))
		return "is unused";
	if (pj_ops[n->op].removed_by & c->graph.properties)
		return "should have been lowered";
	if (n->bits > c->word_bits && pj_has_property(c, PJ_HAS_ONLY_WORDS))
		return "is wider than a register";
	if (n->bits && n->known.bits != n->bits)
		return "has a range of another width";
	return is_well_typed(n) ? NULL : "has an operand of the wrong width";
}

static const char *check_edges(const struct checker *checker, struct pj_block *b)
{
	struct pj_node *end = b->body.last;
	unsigned int count = 0;

	pj_for_out(e, b) {
		count++;
		pj_for_phis(phi, e->to) {
			if (phi->index >= e->capacity ||
			    !is_available(checker, pj_incoming(e, phi), end))
				return "passes a value that does not dominate it";
			if (pj_incoming(e, phi)->bits != phi->bits)
				return "passes a value of the wrong width";
		}
	}
	if (count != (end->op == PJ_BRANCH ? 2 : end->op == PJ_JUMP))
		return "has the wrong number of successors";
	return NULL;
}

static void report(struct pj_compiler *c, const char *pass, const struct pj_node *n,
		   const char *fault)
{
	if (fault)
		pj_refuse(c, -EFAULT, n->insn, "internal error after %s: %s v%u %s", pass,
			  pj_ops[n->op].name, n->id, fault);
}

void pj_check(struct pj_compiler *c, const char *pass)
{
	struct checker checker = { c, pj_scratch_table(c, u32, c->graph.node_ids) };

	pj_for_blocks(b, c) {
		u32 position = 1;

		pj_for_body(n, b)
			checker.positions[n->id] = position++;
		pj_for_phis(n, b)
			report(c, pass, n, check_node(&checker, b, n));
		pj_for_body(n, b)
			report(c, pass, n, check_node(&checker, b, n));
		report(c, pass, b->body.last, check_edges(&checker, b));
	}
}
