// SPDX-License-Identifier: GPL-2.0
/* Turns each guard into a branch to a cold exit. */
#include "passes.h"

static void build_retry(struct pj_compiler *c)
{
	struct pj_node *retry = pj_effect(c, PJ_RETRY, pj_argument(c, 0), NULL);

	if (c->retries_with_budget)
		pj_set_args(retry, pj_argument(c, 0), pj_argument(c, 1), pj_argument(c, 2));
	c->needs_both = true;
}

/* A guard that has no fault word is a classic filter's. */
static struct pj_block *build_exit(struct pj_compiler *c, bool reports_fault)
{
	struct pj_node *zero = pj_const(c, c->request->door == PJ_DOOR_RAW ? 64 : 32, 0), *fault;
	struct pj_block *exit = pj_new_block(c);

	exit->cold = true;
	pj_seek_end(c, exit);
	c->insn = PJ_NO_INSN;
	if (reports_fault) {
		fault = pj_argument(c, pj_fault_argument(c));
		pj_store(c, fault, 4, pj_new_phi(c, exit, 32))->flags |= PJ_ALIGNED;
		pj_effect(c, PJ_RETURN, zero, NULL);
	} else if (c->usual) {
		build_retry(c);
	} else {
		pj_effect(c, PJ_RETURN, zero, NULL);
	}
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
		pj_set_value(c, e, (*exit)->phis.first, fault);
}

static bool is_meter(const struct pj_node *guard)
{
	const struct pj_node *fault = guard->arg[1];

	return fault && PJ_FAULT_KIND(fault->imm) == PJ_FAULT_BUDGET;
}

void pj_lower_guards(struct pj_compiler *c)
{
	struct pj_block *b, *exits[2] = {};
	struct pj_node *n;
	u32 count = 0;

	pj_for_blocks(b, c) {
		pj_for_body_reverse(n, b) {
			if (n->op != PJ_GUARD || !pj_work(c, 1))
				continue;
			if (!is_meter(n))
				count++;
			lower_guard(c, n, exits);
		}
	}
	/* Of two versions, the usual one's count is reported. */
	if (c->usual || !c->image->size)
		c->image->guards = count;
}
