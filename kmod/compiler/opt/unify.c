// SPDX-License-Identifier: GPL-2.0
/*
 * Restates compares of one value so that a single instruction can serve several: "x ==
 * 100" and "x < 101" both come to compare x with 100. The "reuse" pass then drops the
 * repeats.
 *
 * It needs word-sized values, and no folding may follow it. From here on an equality may
 * carry PJ_SIGNED, to name the kind of compare that it shares.
 */
#include "passes.h"

#define MAX_RECENT 8		/* earlier compares that each is tried against */

struct unifier {
	struct pj_compiler *c;
	bool *fixed;			/* by node id: another compare relies on its form */
};

static bool adjust_to(struct pj_compiler *c, struct pj_node *compare, struct pj_node *constant)
{
	u64 value = compare->arg[1]->imm;
	u8 cond = compare->cond;

	if (!pj_adjust_constant(&cond, constant->bits, &value) || value != constant->imm)
		return false;
	compare->cond = cond;
	pj_set_arg(c, compare, 1, constant);
	return true;
}

static bool match_operands(struct unifier *u, struct pj_node *n, struct pj_node *earlier)
{
	if (n->arg[0] == earlier->arg[1] && n->arg[1] == earlier->arg[0]) {
		n->cond = pj_swap_cond(n->cond);
		pj_set_args(u->c, n, n->arg[1], n->arg[0]);
	}
	if (n->arg[0] != earlier->arg[0])
		return false;
	if (n->arg[1] == earlier->arg[1])
		return true;
	if (!pj_is_const(n->arg[1]) || !pj_is_const(earlier->arg[1]))
		return false;
	return adjust_to(u->c, n, earlier->arg[1]) ||
	       (!u->fixed[earlier->id] && adjust_to(u->c, earlier, n->arg[1]));
}

static bool ignores_sign(const struct pj_node *compare)
{
	return pj_is_equality(compare->cond) ||
	       (compare->arg[0]->known.smin >= 0 && compare->arg[1]->known.smin >= 0);
}

static void copy_sign(struct pj_node *to, const struct pj_node *from)
{
	to->cond = (to->cond & PJ_OUTCOMES) | (from->cond & PJ_SIGNED);
}

static bool unify(struct unifier *u, struct pj_node *n, struct pj_node *earlier)
{
	if (!match_operands(u, n, earlier))
		return false;
	if (ignores_sign(n))
		copy_sign(n, earlier);
	else if (ignores_sign(earlier) && !u->fixed[earlier->id])
		copy_sign(earlier, n);
	u->fixed[earlier->id] = true;
	u->fixed[n->id] = true;
	return true;
}

/* The last few compares on the way down the dominator tree. */
struct recent {
	struct pj_node *compares[MAX_RECENT];
};

void pj_unify_compares(struct pj_compiler *c)
{
	struct recent *recent = pj_scratch_table(c, struct recent, c->graph.block_count);
	struct unifier u = { c, pj_scratch_table(c, bool, c->graph.node_ids) };

	pj_for_blocks(b, c) {
		struct pj_node **compares = recent[b->index].compares;

		if (b->idom)
			recent[b->index] = recent[b->idom->index];
		pj_for_body(n, b) {
			if (n->op != PJ_CMP)
				continue;
			for (unsigned int i = 0; i < MAX_RECENT && compares[i]; i++) {
				if (unify(&u, n, compares[i]))
					break;
			}
			memmove(compares + 1, compares, (MAX_RECENT - 1) * sizeof(*compares));
			compares[0] = n;
		}
	}
}
