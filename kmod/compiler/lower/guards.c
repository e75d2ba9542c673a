// SPDX-License-Identifier: GPL-2.0
/*
 * Turns each guard into a branch to a cold exit. It needs all guards to have been added,
 * and leaves none. A guard with a fault word reports it. One without makes a tail call to
 * the function's fallback, or returns 0 if there is none.
 */
#include "passes.h"

static void report_fault(struct pj_compiler *c, struct pj_node *word)
{
	struct pj_node *zero = pj_const(c, c->front->result_bits, 0), *place;

	if (c->function->is_local) {
		c->function->may_fail = true;
		pj_effect(c, PJ_RETURN, pj_const(c, 64, 0),
			  pj_build_imm(c, PJ_OR, word, PJ_FAILED));
		return;
	}
	place = pj_parameter(c, c->front->fault_parameter, c->word_bits);
	pj_store(c, place, 4, word)->access.flags = PJ_ALIGNED;
	pj_effect(c, PJ_RETURN, zero, NULL);
}

/* The fallback is compiled only if something leads to it. */
static void fall_back(struct pj_compiler *c, struct pj_function *fallback)
{
	for (unsigned int i = 0; fallback->parameters >> i; i++)
		pj_argument(c, i, pj_parameter(c, i, c->word_bits));
	pj_effect(c, PJ_TAIL_CALL, NULL, NULL)->function = fallback;
	c->function->next = fallback;
}

static struct pj_block *build_exit(struct pj_compiler *c, bool has_fault_word)
{
	struct pj_block *exit = pj_new_block(c);

	exit->cold = true;
	pj_seek_end(c, exit);
	c->builder.insn = PJ_NO_INSN;
	if (has_fault_word)
		report_fault(c, pj_new_phi(c, exit, 32));
	else if (c->function->fallback)
		fall_back(c, c->function->fallback);
	else
		pj_effect(c, PJ_RETURN, pj_const(c, c->front->result_bits, 0), NULL);
	return exit;
}

static void lower_guard(struct pj_compiler *c, struct pj_node *guard, struct pj_block *exits[2])
{
	struct pj_node *fault = guard->arg[1];
	struct pj_block **exit = &exits[!!fault];
	struct pj_edge *e;

	*exit = *exit ?: build_exit(c, fault);
	e = pj_branch_at(c, guard, *exit);
	if (fault)
		pj_set_incoming(c, e, (*exit)->phis.first, fault);
}

/* image->guards counts neither charges to the budget, nor tests for a callee's fault. */
static bool checks_access(const struct pj_node *guard)
{
	const struct pj_node *fault = guard->arg[1];

	return !fault || (pj_is_const(fault) && PJ_FAULT_KIND(fault->imm) != PJ_FAULT_BUDGET);
}

void pj_lower_guards(struct pj_compiler *c)
{
	bool is_fallback = c->function == c->main->fallback;
	struct pj_block *exits[2] = {};

	pj_for_nodes_reverse(n, c) {
		if (n->op != PJ_GUARD || !pj_work(c, 1))
			continue;
		c->image->guards += !is_fallback && checks_access(n);
		lower_guard(c, n, exits);
	}
}
