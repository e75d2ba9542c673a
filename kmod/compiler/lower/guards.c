// SPDX-License-Identifier: GPL-2.0
/* Turns each guard into a branch to one cold exit, which the door decides. */
#include "passes.h"

static struct pj_block *build_exit(struct pj_compiler *c)
{
	struct pj_block *exit = pj_new_block(c);
	struct pj_node *fault;

	exit->cold = true;
	pj_seek_end(c, exit);
	c->insn = PJ_NO_INSN;
	if (c->request->door == PJ_DOOR_RAW) {
		fault = pj_argument(c, 2);
		pj_store(c, fault, 4, pj_new_phi(c, exit, 32))->flags |= PJ_ALIGNED;
		pj_effect(c, PJ_RETURN, pj_const(c, 64, 0), NULL);
	} else if (c->usual) {
		pj_effect(c, PJ_RETRY, pj_argument(c, 0), NULL);
		c->needs_both = true;
	} else {
		pj_effect(c, PJ_RETURN, pj_const(c, 32, 0), NULL);
	}
	return exit;
}

static void branch_at(struct pj_compiler *c, struct pj_node *guard, struct pj_block *exit)
{
	struct pj_node *fault = guard->arg[1];
	struct pj_edge *e = pj_branch_at(c, guard, exit);

	if (fault)
		pj_set_value(c, e, exit->phis.first, fault);
}

static bool is_meter(const struct pj_node *guard)
{
	const struct pj_node *fault = guard->arg[1];

	return fault && PJ_FAULT_KIND(fault->imm) == PJ_FAULT_BUDGET;
}

void pj_lower_guards(struct pj_compiler *c)
{
	struct pj_block *b, *exit = NULL;
	struct pj_node *n;
	u32 count = 0;

	pj_for_blocks(b, c) {
		pj_for_body_reverse(n, b) {
			if (n->op != PJ_GUARD || !pj_work(c, 1))
				continue;
			if (!is_meter(n))
				count++;
			exit = exit ?: build_exit(c);
			branch_at(c, n, exit);
		}
	}
	/* Of two versions, the usual one's count is reported. */
	if (c->usual || !c->image->size)
		c->image->guards = count;
}
