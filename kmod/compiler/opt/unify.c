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

/* A compare, in a list that leads up the dominator tree. */
struct compare {
	struct compare *earlier;
	struct pj_node *node;
	bool fixed;			/* another compare relies on its form */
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

static bool match_operands(struct pj_compiler *c, struct pj_node *n, const struct compare *other)
{
	struct pj_node *earlier = other->node;

	if (n->arg[0] == earlier->arg[1] && n->arg[1] == earlier->arg[0]) {
		n->cond = pj_swap_cond(n->cond);
		pj_set_args(c, n, n->arg[1], n->arg[0]);
	}
	if (n->arg[0] != earlier->arg[0])
		return false;
	if (n->arg[1] == earlier->arg[1])
		return true;
	if (!pj_is_const(n->arg[1]) || !pj_is_const(earlier->arg[1]))
		return false;
	return adjust_to(c, n, earlier->arg[1]) ||
	       (!other->fixed && adjust_to(c, earlier, n->arg[1]));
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

static void unify(struct pj_compiler *c, struct compare *self)
{
	struct compare *other = self->earlier;

	for (unsigned int i = 0; other && i < MAX_RECENT; i++, other = other->earlier) {
		if (!match_operands(c, self->node, other))
			continue;
		if (ignores_sign(self->node))
			copy_sign(self->node, other->node);
		else if (ignores_sign(other->node) && !other->fixed)
			copy_sign(other->node, self->node);
		other->fixed = true;
		self->fixed = true;
		return;
	}
}

void pj_unify_compares(struct pj_compiler *c)
{
	struct compare **last = pj_scratch_table(c, struct compare *, c->graph.block_count);

	pj_for_blocks(b, c) {
		last[b->index] = b->idom ? last[b->idom->index] : NULL;
		pj_for_body(n, b) {
			struct compare *compare;

			/* Another compare would have to use the value too. */
			if (n->op != PJ_CMP || pj_has_one_use(n->arg[0]) || !pj_work(c, 1))
				continue;
			compare = pj_scratch(c, struct compare);
			*compare = (struct compare){ last[b->index], n };
			last[b->index] = compare;
			unify(c, compare);
		}
	}
}
