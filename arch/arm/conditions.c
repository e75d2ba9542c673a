// SPDX-License-Identifier: GPL-2.0
/* Selects compares, and the conditional instructions that stand for selects. */
#include "arm.h"

static bool has_immediate(const struct pj_test *t)
{
	return a32_is_immediate(t->b) || a32_is_negated_immediate(t->b);
}

static struct pj_pattern cmp_or_cmn(struct pj_selector *s, struct pj_node *a, struct pj_node *b)
{
	if (a32_is_negated_immediate(b))
		return PJ_PATTERN(A32_CMN, { a }, .k.imm = -b->imm);
	return a32_data(A32_CMP, a, b);
}

static void make_compare(struct pj_selector *s, struct pj_pattern pattern, unsigned int cond)
{
	pattern.cond = cond;
	pj_instantiate(s, NULL, &pattern);
}

static unsigned int compare_halves(struct pj_selector *s, struct pj_test *t)
{
	if (t->cond & PJ_SIGNED && !pj_is_equality(t->cond)) {
		/* A borrow chain leaves no zero flag for the whole, so it tests only < and >=. */
		if (!pj_is_lt_or_ge(t->cond))
			pj_swap_test(t);
		make_compare(s, cmp_or_cmn(s, t->a, t->b), 0);
		make_compare(s, a32_data(A32_CMP_HIGH, t->a_high, t->b_high), 0);
	} else {
		/* The low halves matter only if the high ones are equal. */
		make_compare(s, cmp_or_cmn(s, t->a_high, t->b_high), 0);
		make_compare(s, cmp_or_cmn(s, t->a, t->b), PJ_EQ);
	}
	return t->cond;
}

/* Sets the flags for @condition, and returns the condition to test them by. */
unsigned int a32_compare(struct pj_selector *s, struct pj_node *condition)
{
	struct pj_test t = pj_test_of(s->c, condition);
	struct pj_pattern pattern = {};

	if (t.a_high)
		return compare_halves(s, &t);
	pj_adjust_to_fit(s->c, &t, has_immediate);
	/* Only the second operand can be shifted. */
	if (a32_is_shift(t.a) && !a32_is_shift(t.b) && !has_immediate(&t))
		pj_swap_test(&t);

	if (pj_is_equality(t.cond) && pj_is(t.b, 0) && pj_is_foldable(t.a, PJ_AND))
		pattern = a32_match(s, t.a);
	if (pattern.opcode == A32_AND)
		pattern.opcode = A32_TST;
	else
		pattern = cmp_or_cmn(s, t.a, t.b);
	pj_instantiate(s, NULL, &pattern);
	/* Testing only the sign lets any flag-setting instruction replace the compare. */
	if (pj_is(t.b, 0) && t.cond & PJ_SIGNED && pj_is_lt_or_ge(t.cond))
		return t.cond | A32_SIGN_ONLY;
	return t.cond;
}

/* Makes @n the result of @pattern if @cond holds, and @otherwise if not. */
void a32_make_if(struct pj_selector *s, struct pj_node *n, struct pj_pattern *pattern,
		 unsigned int cond, struct pj_node *otherwise)
{
	pattern->cond = cond;
	pattern->arg[PJ_TIED_ARG] = otherwise;
	pj_instantiate(s, n, pattern);
}

/* Finds an instruction that sets a register to @value. Returns true unless it is a mere copy. */
static bool match_choice(struct pj_selector *s, struct pj_node *value, struct pj_pattern *pattern)
{
	bool can_fold = value->uses == 1 && value->block == s->node->block;

	*pattern = can_fold ? a32_match(s, value) : PJ_PATTERN(0);
	if (pattern->opcode && !pattern->arg[PJ_TIED_ARG] && !(pattern->traits & PJ_EARLY_CLOBBER))
		return true;
	if (a32_is_immediate(value))
		*pattern = PJ_PATTERN(A32_MOV, .k.imm = value->imm);
	else if (pj_is_const(value) && a32_fits(~value->imm))
		*pattern = PJ_PATTERN(A32_MVN, .k.imm = ~value->imm);
	else
		*pattern = PJ_PATTERN(A32_COPY, { value });
	return pattern->opcode != A32_COPY;
}

void a32_choose(struct pj_selector *s, struct pj_node *n, struct pj_node *condition,
		struct pj_node *yes, struct pj_node *no)
{
	struct pj_pattern if_yes, if_no;
	bool yes_saves = match_choice(s, yes, &if_yes), no_saves = match_choice(s, no, &if_no);
	/* The other value is overwritten, which takes a copy if it is needed later. */
	bool spares_copy = yes->uses == 1 && no->uses != 1;
	unsigned int cond = a32_compare(s, condition);

	if (yes_saves == no_saves ? spares_copy : no_saves)
		a32_make_if(s, n, &if_no, pj_invert(cond), yes);
	else
		a32_make_if(s, n, &if_yes, cond, no);
}

/* The operation that sets the same flags as @compare, and also keeps its result. */
static enum a32_opcode operation_of(const struct pj_minsn *compare)
{
	if (compare->opcode == A32_TST)
		return A32_AND;
	return compare->opcode == A32_CMP ? A32_SUB : A32_ADD;
}

bool a32_fuse_compare(const struct pj_mfunction *f, const struct pj_minsn *compare,
		      struct pj_minsn *producer)
{
	bool is_with_zero = compare->opcode == A32_CMP && compare->argc == 1 && !compare->k.imm;
	unsigned int cond = compare->next->cond;

	if (!(producer->traits & PJ_CAN_SET_FLAGS) || producer->reads || producer->writes)
		return false;
	/* Carry and overflow would differ. */
	if (is_with_zero && compare->arg[0] == producer->result)
		return pj_is_equality(cond) || cond & A32_SIGN_ONLY;
	return producer->opcode == operation_of(compare) && producer->k.value == compare->k.value &&
	       pj_same_operands(compare, producer);
}

/* Some implications are left out: tst leaves no valid carry, and sbcs no valid zero flag. */
bool a32_implies(unsigned int first, unsigned int second)
{
	static const u32 weaker[2 * A32_SIGN_ONLY] = {
		[PJ_EQ] = BIT(PJ_LE) | BIT(PJ_SIGNED | PJ_LE),
		[PJ_LT] = BIT(PJ_LE) | BIT(PJ_NE),
		[PJ_GT] = BIT(PJ_GE) | BIT(PJ_NE),
		[PJ_SIGNED | PJ_LT] = BIT(PJ_SIGNED | PJ_LE),
		[PJ_SIGNED | PJ_GT] = BIT(PJ_SIGNED | PJ_GE) | BIT(PJ_NE),
	};

	return first == second || weaker[first] & BIT(second);
}
