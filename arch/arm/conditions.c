// SPDX-License-Identifier: GPL-2.0
/* Compares, and the conditional instructions that stand for selects. */
#include "arm.h"

#define COMPARE (PJ_COMPARES | PJ_SETS_FLAGS)

static enum a32_cond cond_code(unsigned int cond)
{
	bool is_signed = cond & PJ_SIGNED;

	switch (cond & PJ_OUTCOMES) {
	case PJ_LT:
		return is_signed ? A32_LT : A32_LO;
	case PJ_LE:
		return is_signed ? A32_LE : A32_LS;
	case PJ_GT:
		return is_signed ? A32_GT : A32_HI;
	case PJ_GE:
		return is_signed ? A32_GE : A32_HS;
	default:
		return cond & PJ_EQ ? A32_EQ : A32_NE;
	}
}

static bool has_immediate(const struct pj_test *t)
{
	return a32_is_immediate(t->b) || a32_is_negated_immediate(t->b);
}

static struct pj_instruction subtract(struct pj_compiler *c, struct pj_node *a, struct pj_node *b)
{
	if (a32_is_negated_immediate(b))
		return a32_data(A32_CMN, a, pj_const(c, 32, -b->imm));
	return a32_data(A32_CMP, a, b);
}

/* Half of a pair has only two operands, so a shift by a register is left to its own node. */
static struct pj_instruction half(struct pj_compiler *c, u32 opcode, struct pj_node *a,
				  struct pj_node *b)
{
	struct pj_instruction insn = opcode == A32_CMP ? subtract(c, a, b) : a32_data(opcode, a, b);

	return insn.arg[2] ? *PJ_INSN(A32_FORM_DATA, 0, opcode, a, b) : insn;
}

static enum a32_cond compare_halves(struct pj_compiler *c, struct pj_test *t)
{
	struct pj_instruction first, second;
	unsigned int traits = COMPARE;

	if (t->cond & PJ_SIGNED && !pj_is_equality(t->cond)) {
		/* A borrow chain leaves no zero flag for the whole, so it tests only < and >=. */
		if (!pj_is_lt_or_ge(t->cond))
			pj_mirror_test(t);
		first = half(c, A32_CMP, t->a, t->b);
		second = half(c, A32_SBC | A32_S | A32_RD(A32_LR), t->a_high, t->b_high);
		traits |= PJ_USES_SCRATCH;
	} else {
		/* The low halves matter only if the high ones are equal. */
		first = half(c, A32_CMP, t->a_high, t->b_high);
		second = half(c, A32_CMP, t->a, t->b);
		second.word = a32_when(second.word, A32_EQ);
	}
	pj_insert(c, 0, PJ_INSN(A32_FORM_PAIR, traits, first.word | PJ_SECOND(second.word),
				first.arg[0], first.arg[1], second.arg[0], second.arg[1]));
	return cond_code(t->cond);
}

/* Against zero, does @cond look only at the sign? */
static bool tests_sign(unsigned int cond)
{
	return cond & PJ_SIGNED && pj_is_lt_or_ge(cond);
}

/* Returns true if @t is one tst. */
static bool describe_mask_test(struct pj_compiler *c, const struct pj_test *t,
			       struct pj_instruction *insn)
{
	if (!pj_is_equality(t->cond) || !pj_is(t->b, 0) || !pj_is_sole(t->a, PJ_AND))
		return false;
	if (!a32_describe(c, t->a, insn) || insn->form != A32_FORM_DATA ||
	    (insn->word ^ A32_AND) & A32_OPCODE_MASK)
		return false;
	insn->word |= A32_TST;
	return true;
}

/* Sets the flags for @condition before the cursor, and returns how to test them. */
enum a32_cond a32_compare(struct pj_compiler *c, struct pj_node *condition)
{
	struct pj_test t = pj_test_of(c, condition);
	struct pj_instruction insn;

	if (t.a_high)
		return compare_halves(c, &t);
	pj_nudge_to_fit(c, &t, has_immediate);
	/* Only the second operand can be shifted. */
	if (a32_is_shift(t.a) && !a32_is_shift(t.b) && !has_immediate(&t))
		pj_mirror_test(&t);

	if (!describe_mask_test(c, &t, &insn))
		insn = subtract(c, t.a, t.b);
	insn.traits = COMPARE;
	pj_insert(c, 0, &insn)->cond = t.cond;
	/* These ignore overflow, so they suit the flags of any instruction. */
	if (pj_is(t.b, 0) && tests_sign(t.cond))
		return t.cond & PJ_LT ? A32_MI : A32_PL;
	return cond_code(t.cond);
}

/* Makes @n the result of @insn if @cond holds, and @otherwise if not. */
void a32_use_if(struct pj_node *n, struct pj_instruction insn, enum a32_cond cond,
		struct pj_node *otherwise)
{
	insn.word = a32_when(insn.word, cond);
	insn.traits |= PJ_READS_FLAGS;
	insn.arg[PJ_TIED_ARG] = otherwise;
	pj_use(n, &insn);
}

/* How @value could be put in place conditionally. Returns true if that saves an instruction. */
static bool describe_choice(struct pj_compiler *c, struct pj_node *value,
			    struct pj_instruction *insn)
{
	bool is_private = value->uses == 1 && value->block == c->block;

	if (is_private && a32_describe(c, value, insn) && !insn->arg[PJ_TIED_ARG] &&
	    insn->form != A32_FORM_MULTIPLY_V5)
		return true;
	if (a32_is_immediate(value))
		*insn = a32_data(A32_MOV, NULL, value);
	else if (pj_is_const(value) && a32_fits(~value->imm))
		*insn = a32_data(A32_MVN, NULL, pj_const(c, 32, ~value->imm));
	else
		*insn = *PJ_INSN(A32_FORM_MOVE, 0, A32_MOV, NULL, value);
	return insn->form != A32_FORM_MOVE;
}

void a32_choose(struct pj_compiler *c, struct pj_node *n, struct pj_node *condition,
		struct pj_node *yes, struct pj_node *no)
{
	struct pj_instruction if_yes, if_no;
	bool yes_saves = describe_choice(c, yes, &if_yes);
	bool no_saves = describe_choice(c, no, &if_no);
	/* The other value is overwritten, which takes a copy if it is needed later. */
	bool spares_copy = yes->uses == 1 && no->uses != 1;
	enum a32_cond cond = a32_compare(c, condition);

	if (yes_saves == no_saves ? spares_copy : no_saves)
		a32_use_if(n, if_no, a32_opposite(cond), yes);
	else
		a32_use_if(n, if_yes, cond, no);
}

/* The operation that the compare @n does, only to throw the result away. */
static u32 operation_of(const struct pj_node *n)
{
	switch (A32_COND(A32_AL) | (n->imm & A32_OPCODE_MASK) | A32_S) {
	case A32_CMP:
		return A32_SUB;
	case A32_CMN:
		return A32_ADD;
	default:
		return A32_AND;
	}
}

/* Would @producer's flags serve the user of @compare? */
static bool has_same_flags(const struct pj_node *compare, const struct pj_node *producer)
{
	bool is_with_zero = compare->imm == (A32_CMP | A32_IMMEDIATE);

	/* Carry and overflow would differ. */
	if (is_with_zero && compare->arg[0] == producer)
		return pj_is_equality(compare->cond) || tests_sign(compare->cond);
	if ((producer->imm ^ operation_of(compare)) & A32_OPCODE_MASK ||
	    (producer->imm ^ compare->imm) & A32_OPERAND_MASK)
		return false;
	return pj_same_args(compare, producer);
}

bool a32_absorb(struct pj_compiler *c, const struct pj_node *compare, struct pj_node *producer)
{
	if (compare->form != A32_FORM_DATA || producer->form != A32_FORM_DATA || producer->traits)
		return false;
	if (!has_same_flags(compare, producer))
		return false;
	producer->imm |= A32_S;
	return true;
}
