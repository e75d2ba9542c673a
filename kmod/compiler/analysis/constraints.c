// SPDX-License-Identifier: GPL-2.0
/*
 * Path constraints: what a test says about its operands, and which later compares that
 * decides. A constraint holds only in the dominator subtree below its test, so each change
 * goes into an undo log.
 */
#include "flow.h"

#define MAX_OPERAND_DEPTH	4
#define MAX_RELATIONS		32

struct pj_undo {
	struct pj_undo *older;
	struct pj_node *node;
	struct pj_known known;
};

/* Saves n->known, so that it can be changed until the next pj_rewind() past this point. */
static void log_known(struct pj_flow *flow, struct pj_node *n)
{
	struct pj_undo *undo = flow->free_undo ?: pj_scratch(flow->c, struct pj_undo);

	flow->free_undo = undo->older;
	undo->older = flow->undo;
	undo->node = n;
	undo->known = n->known;
	flow->undo = undo;
}

void pj_override(struct pj_flow *flow, struct pj_node *n, const struct pj_known *k)
{
	log_known(flow, n);
	n->known = *k;
}

static struct pj_relation *new_relation(struct pj_flow *flow)
{
	struct pj_relation *r = flow->free_relations ?: pj_scratch(flow->c, struct pj_relation);

	flow->free_relations = r->older;
	r->older = flow->relations;
	r->a = NULL;
	r->b = NULL;
	r->has_sum = false;
	flow->relations = r;
	return r;
}

/* Drops the constraints that are newer than @undo and @relation. */
void pj_rewind(struct pj_flow *flow, const struct pj_undo *undo, const struct pj_relation *relation)
{
	while (flow->undo != undo) {
		struct pj_undo *newest = flow->undo;

		newest->node->known = newest->known;
		flow->undo = newest->older;
		newest->older = flow->free_undo;
		flow->free_undo = newest;
	}
	while (flow->relations != relation) {
		struct pj_relation *newest = flow->relations;

		flow->relations = newest->older;
		newest->older = flow->free_relations;
		flow->free_relations = newest;
	}
}

/* The backward transfer function. Returns the operand of @n that @k then holds for, or NULL. */
static struct pj_node *infer_operand(const struct pj_node *n, struct pj_known *k)
{
	struct pj_node *a = n->arg[0];

	switch (n->op) {
	case PJ_ZEXT:
	case PJ_SEXT:
		pj_known_apply(k, PJ_TRUNC, 32, &n->known, NULL);
		return a;
	case PJ_TRUNC:
		if (!pj_fits_u32(&a->known) && !pj_fits_s32(&a->known))
			return NULL;
		pj_known_apply(k, pj_fits_u32(&a->known) ? PJ_ZEXT : PJ_SEXT, 64, &n->known, NULL);
		return a;
	case PJ_ADD:
		if (!pj_is_const(n->arg[1]))
			return NULL;
		pj_known_apply(k, PJ_SUB, n->bits, &n->known, &n->arg[1]->known);
		return a;
	case PJ_AND:
		pj_known_any(k, n->bits);
		k->must = n->known.must;
		k->may &= n->known.may | ~n->arg[1]->known.must;
		return a;
	case PJ_COPY:
		*k = n->known;
		return a;
	default:
		return NULL;
	}
}

/* Returns false if @k adds nothing to what is known of @n, or contradicts it. */
static bool refine_one(struct pj_flow *flow, struct pj_node *n, const struct pj_known *k)
{
	if (!n || !n->block || pj_known_contains(k, &n->known))
		return false;
	log_known(flow, n);
	if (pj_known_intersect(&n->known, k))
		return true;
	n->known = flow->undo->known;
	return false;
}

/* Passes a refinement of @n on to the values that it is computed from. */
static void refine_operands(struct pj_flow *flow, struct pj_node *n)
{
	struct pj_known __uninitialized k;

	for (unsigned int depth = 1; depth < MAX_OPERAND_DEPTH; depth++) {
		n = infer_operand(n, &k);
		if (!refine_one(flow, n, &k))
			return;
	}
}

/* @k holds of @n from here on. */
void pj_refine(struct pj_flow *flow, struct pj_node *n, const struct pj_known *k)
{
	if (refine_one(flow, n, k))
		refine_operands(flow, n);
}

/* A bound on a single value goes into its known, as only the newest relations are searched. */
static bool refine_bound(struct pj_flow *flow, const struct pj_linear *sum)
{
	const struct pj_term *term = sum->terms;
	struct pj_known k;

	if (sum->count != 1 || !pj_is_unit_term(term) || !term->node->block)
		return false;
	k = term->node->known;
	if (k.bits == 32 && term->scale > 0)
		k.umin = max_t(s64, k.umin, -sum->constant);
	else if (k.bits == 32)
		k.umax = min_t(u64, k.umax, sum->constant);
	else if (term->scale > 0)
		k.smin = max(k.smin, -sum->constant);
	else
		k.smax = min(k.smax, sum->constant);
	pj_refine(flow, term->node, &k);
	return true;
}

void pj_assume_sum(struct pj_flow *flow, const struct pj_linear *not_negative)
{
	struct pj_relation *r;

	if (!not_negative->count || refine_bound(flow, not_negative))
		return;
	r = new_relation(flow);
	r->has_sum = true;
	r->sum = *not_negative;
}

/* Compared with a constant, a value's own range says it all, unless the value is a sum. */
static bool needs_sum(const struct pj_node *a, const struct pj_node *b)
{
	return !pj_is_const(b) || a->op == PJ_ADD || a->op == PJ_SUB || a->op == PJ_PHI ||
	       a->op == PJ_SHL || a->op == PJ_MUL;
}

static void relate_operands(struct pj_flow *flow, unsigned int cond, struct pj_node *a,
			    struct pj_node *b)
{
	struct pj_linear __uninitialized sum;

	if (cond != PJ_NE && needs_sum(a, b) &&
	    pj_difference(flow, a, b, cond & PJ_SIGNED, &sum)) {
		if (cond & PJ_LT)
			pj_linear_negate(&sum);
		if (!(cond & PJ_EQ))
			sum.constant--;
		pj_assume_sum(flow, &sum);
		if (cond == PJ_EQ) {
			pj_linear_negate(&sum);
			pj_assume_sum(flow, &sum);
		}
	}
	if (!pj_is_const(b) || (cond == PJ_NE && !pj_has_one_use(a))) {
		struct pj_relation *r = new_relation(flow);

		r->a = a;
		r->b = b;
		r->cond = cond;
	}
}

/* The known of @n, to refine in place. For a floating address, it is a @copy. */
static struct pj_known *writable_known(struct pj_flow *flow, struct pj_node *n,
				       struct pj_known *copy)
{
	if (n->block) {
		log_known(flow, n);
	} else if (!pj_is_const(n)) {
		*copy = n->known;
		return copy;
	}
	return &n->known;
}

/* Returns false if "a cond b" cannot hold. */
static bool constrain_operands(struct pj_flow *flow, unsigned int cond, struct pj_node *a,
			       struct pj_node *b)
{
	struct pj_known __uninitialized copies[2];
	struct pj_known *left, *right;
	const struct pj_undo *before = flow->undo, *last;

	right = writable_known(flow, b, &copies[0]);
	left = writable_known(flow, a, &copies[1]);
	if (!pj_known_constrain(cond, left, right)) {
		pj_rewind(flow, before, flow->relations);
		return false;
	}
	for (last = flow->undo; last != before; last = last->older) {
		if (!pj_known_contains(&last->node->known, &last->known))
			refine_operands(flow, last->node);
	}
	return true;
}

void pj_assume_test(struct pj_flow *flow, struct pj_node *test, bool truth)
{
	struct pj_known __uninitialized outcome;
	unsigned int cond;

	if (!pj_has_one_use(test) || test->op != PJ_CMP) {
		pj_known_const(&outcome, 32, truth);
		pj_refine(flow, test, &outcome);
	}
	if (test->op != PJ_CMP)
		return;
	cond = pj_cond_if(test->cond, truth);
	if (constrain_operands(flow, cond, test->arg[0], test->arg[1]))
		relate_operands(flow, cond, test->arg[0], test->arg[1]);
}

void pj_assume_edge(struct pj_flow *flow, const struct pj_edge *e)
{
	const struct pj_node *end = e->from->body.last;

	if (end->op == PJ_BRANCH)
		pj_assume_test(flow, end->arg[0], pj_is_true_edge(e));
}

/* The outcomes that earlier tests of the same two operands still allow. */
static unsigned int recorded_outcomes(const struct pj_flow *flow, unsigned int cond,
				      const struct pj_node *a, const struct pj_node *b)
{
	const struct pj_relation *r = flow->relations;
	unsigned int possible = PJ_OUTCOMES;

	for (unsigned int i = 0; r && i < MAX_RELATIONS; i++, r = r->older) {
		unsigned int known;

		if ((r->a != a || r->b != b) && (r->a != b || r->b != a))
			continue;
		known = r->a == a ? r->cond : pj_swap_cond(r->cond);
		if (pj_is_equality(known) || !((known ^ cond) & PJ_SIGNED))
			possible &= known;
		else if (!(known & PJ_EQ))
			possible &= PJ_NE;
	}
	return possible;
}

/* Returns 1 if the relations prove "a cond b", 0 if they disprove it, and otherwise -1. */
static int decide(struct pj_flow *flow, unsigned int cond, struct pj_node *a, struct pj_node *b)
{
	/* Only one proof is tried on each side of zero: the one that would decide @cond. */
	bool strictly_above = !pj_is_lt_or_ge(cond), strictly_below = !pj_is_gt_or_le(cond);
	unsigned int possible = recorded_outcomes(flow, cond, a, b);
	struct pj_linear __uninitialized sum;

	if (!needs_sum(a, b) || !pj_difference(flow, a, b, cond & PJ_SIGNED, &sum))
		return pj_decide(cond, possible);
	if (!sum.count && !sum.constant)
		possible = PJ_EQ;
	if (pj_prove(flow, &sum, strictly_above ? 1 : 0))
		possible &= strictly_above ? PJ_GT : PJ_GE;
	pj_linear_negate(&sum);
	if (pj_prove(flow, &sum, strictly_below ? 1 : 0))
		possible &= strictly_below ? PJ_LT : PJ_LE;
	return pj_decide(cond, possible);
}

void pj_flow_infer(struct pj_flow *flow, const struct pj_node *n, struct pj_known *k)
{
	int verdict;

	pj_infer(n, k);
	/* A proof is costly, and seldom changes a loop's fixed point. */
	if (n->op != PJ_CMP || pj_known_is_const(k) || flow->solving)
		return;
	verdict = decide(flow, n->cond, n->arg[0], n->arg[1]);
	if (verdict >= 0)
		pj_known_const(k, 32, verdict);
}

/* Infers @n again, as a test since its definition may have refined its operand. */
void pj_refresh(struct pj_flow *flow, struct pj_node *n)
{
	struct pj_known __uninitialized k;

	if (!pj_is_cast(n) && n->op != PJ_CMP && !pj_with_const(n, PJ_ADD))
		return;
	pj_flow_infer(flow, n, &k);
	pj_refine(flow, n, &k);
}

