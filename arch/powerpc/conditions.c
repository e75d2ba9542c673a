// SPDX-License-Identifier: GPL-2.0
/*
 * Conditions. A compare sets less, greater and equal at once, so it does not
 * depend on the condition that is tested, and many users can share it.
 */
#include "powerpc.h"

#define COMPARE (PJ_COMPARES | PJ_SETS_FLAGS)

/* The test holds if @bit of the field is @set. */
struct outcome {
	enum pw_bit bit;
	bool set;
};

static struct outcome outcome_of(unsigned int cond)
{
	/* A condition of two outcomes holds if the third is absent. */
	bool set = hweight32(cond & PJ_OUTCOMES) == 1;

	switch ((set ? cond : pj_invert(cond)) & PJ_OUTCOMES) {
	case PJ_LT:
		return (struct outcome){ PW_LT, set };
	case PJ_GT:
		return (struct outcome){ PW_GT, set };
	default:
		return (struct outcome){ PW_EQ, set };
	}
}

static bool fits(const struct pj_node *n, bool is_signed)
{
	return is_signed ? pj_is_s16(n) : pj_is_const(n) && n->imm <= U16_MAX;
}

static bool has_immediate(const struct pj_test *t)
{
	return fits(t->b, t->cond & PJ_SIGNED);
}

static struct pj_instruction compare(struct pj_node *a, struct pj_node *b, bool is_signed)
{
	u32 width = pj_by_width(a, 0, PW_DOUBLEWORD);
	u32 with_immediate = (is_signed ? PW_CMPI : PW_CMPLI) | width;
	u32 with_register = (is_signed ? PW_CMP : PW_CMPL) | width;

	if (fits(b, is_signed))
		return *PJ_INSN(PW_COMPARE, COMPARE, with_immediate | (u16)b->imm, a);
	return *PJ_INSN(PW_COMPARE, COMPARE, with_register, a, b);
}

static void prepare_equality(struct pj_compiler *c, struct pj_test *t)
{
	if (!pj_is_const(t->b) || has_immediate(t))
		return;
	/* Either kind of compare will do, and they take different immediates. */
	t->cond ^= PJ_SIGNED;
	/* Cancelling the high halfword first is shorter than loading the constant. */
	if (!has_immediate(t) && (u16)t->b->imm && t->b->imm <= U32_MAX && !c->block->loop) {
		t->a = pj_plain_imm(c, PJ_XOR, t->a, t->b->imm & ~U16_MAX);
		t->b = pj_const(c, t->b->bits, (u16)t->b->imm);
		t->cond &= ~PJ_SIGNED;
	}
}

/* Is it "x > 0" in disguise, for an x whose instruction is near enough to record that? */
static bool could_record(struct pj_compiler *c, struct pj_test t)
{
	return t.cond & PJ_SIGNED && t.a->block == c->block && pj_is_pure(t.a) &&
	       pj_nudge_test(c, &t) && pj_is(t.b, 0);
}

/* Puts the compare for @condition before the cursor. */
static struct outcome test(struct pj_compiler *c, struct pj_node *condition)
{
	struct pj_test t = pj_test_of(c, condition);
	struct pj_instruction first, second;

	if (t.a_high) {
		first = compare(t.a_high, t.b_high, t.cond & PJ_SIGNED);
		second = compare(t.a, t.b, false);
		pj_insert(c, 0, PJ_INSN(PW_COMPARE_PAIR, COMPARE | PJ_FIRST_FIELD,
					first.word | PJ_SECOND(second.word),
					first.arg[0], first.arg[1], second.arg[0], second.arg[1]));
		return outcome_of(t.cond);
	}
	if (pj_is_equality(t.cond))
		prepare_equality(c, &t);
	else if (could_record(c, t))
		pj_nudge_test(c, &t);
	else
		pj_nudge_to_fit(c, &t, has_immediate);
	first = compare(t.a, t.b, t.cond & PJ_SIGNED);
	pj_insert(c, 0, &first)->cond = t.cond;
	return outcome_of(t.cond);
}

static u32 branch_if(struct outcome outcome)
{
	return PW_BC_FALSE | (outcome.set ? PW_IF_TRUE : 0) | PW_BI(outcome.bit);
}

void pw_select_branch(struct pj_compiler *c, struct pj_node *n)
{
	pj_use(n, PJ_INSN(PW_BRANCH, PJ_READS_FLAGS, branch_if(test(c, n->arg[0]))));
}

void pw_choose(struct pj_compiler *c, struct pj_node *n, struct pj_node *condition,
	       struct pj_node *yes, struct pj_node *no)
{
	struct outcome outcome = test(c, condition);

	if (!pj_has(c, PJ_PPC_ISEL)) {
		u64 words = branch_if(outcome) | PW_SKIP_ONE | PJ_SECOND(PW_OR);

		pj_use(n, PJ_INSN(PW_SKIP_MOVE, PJ_READS_FLAGS, words, NULL, no, NULL, yes));
		return;
	}
	if (!outcome.set)
		swap(yes, no);
	/* As its first operand, register 0 reads as zero. */
	if (pj_is(yes, 0))
		yes = NULL;
	pj_use(n, PJ_INSN(PW_CHOOSE, PJ_READS_FLAGS, PW_ISEL | PW_ISEL_BIT(outcome.bit), yes, no));
}

static struct pj_node *as_word(struct pj_compiler *c, struct pj_node *n, bool invert)
{
	if (n->bits == 64)
		n = pj_plain(c, PJ_TRUNC, n, NULL);
	return pj_plain_imm(c, PJ_XOR, n, invert);
}

static struct pj_node *with_carry(struct pj_compiler *c, u32 word, struct pj_node *a,
				  struct pj_node *b)
{
	return pj_insert(c, a->bits, PJ_INSN(PW_ARITHMETIC, PJ_ORDERED, word, a, b));
}

static struct pj_node *equality_value(struct pj_compiler *c, const struct pj_test *t)
{
	struct pj_node *difference = pj_plain(c, PJ_XOR, t->a, t->b), *less, *zeros, *is_zero;

	/* Taking one away carries unless the difference is zero. */
	if (!(t->cond & PJ_EQ) && difference->bits == c->word_bits) {
		less = with_carry(c, PW_ADDIC | U16_MAX, difference, NULL);
		return with_carry(c, PW_SUBFE, less, difference);
	}
	/* Only zero has as many leading zeros as bits. */
	zeros = pj_plain(c, PJ_CLZ, difference, NULL);
	is_zero = pj_plain_imm(c, PJ_SHR, zeros, __ffs(zeros->bits));
	return as_word(c, is_zero, !(t->cond & PJ_EQ));
}

static bool are_non_negative(const struct pj_test *t)
{
	return t->a->fact.smin >= 0 && t->b->fact.smin >= 0;
}

/* Is the sign of the difference the answer, as that cannot overflow? */
static bool sign_decides(const struct pj_test *t)
{
	if (are_non_negative(t))
		return true;
	return t->cond & PJ_SIGNED && t->a->bits == 64 &&
	       pj_fits_s32(&t->a->fact) && pj_fits_s32(&t->b->fact);
}

static struct pj_node *order_value(struct pj_compiler *c, struct pj_test t)
{
	enum pj_op extend = t.cond & PJ_SIGNED ? PJ_SEXT : PJ_ZEXT;
	struct pj_node *difference, *sign, *borrow;
	bool inverted;

	if (t.cond & PJ_EQ && pj_is_const(t.b))
		pj_nudge_test(c, &t);
	if (!pj_is_lt_or_ge(t.cond))
		pj_mirror_test(&t);
	inverted = t.cond & PJ_EQ;
	if (t.a->bits < c->word_bits && !are_non_negative(&t)) {
		t.a = pj_plain(c, extend, t.a, NULL);
		t.b = pj_plain(c, extend, t.b, NULL);
	}
	if (sign_decides(&t)) {
		difference = pj_is_const(t.b) ? pj_plain_imm(c, PJ_ADD, t.a, -t.b->imm) :
						pj_plain(c, PJ_SUB, t.a, t.b);
		sign = pj_plain_imm(c, PJ_SHR, difference, t.a->bits - 1);
		return as_word(c, sign, inverted);
	}
	if (t.cond & PJ_SIGNED)
		return NULL;
	/* Anything less itself and the borrow is 0 or -1. */
	difference = with_carry(c, PW_SUBFC, t.b, t.a);
	borrow = with_carry(c, PW_SUBFE, difference, difference);
	return pj_insert(c, 32, PJ_INSN(PW_ARITHMETIC, 0, inverted ? PW_ADDI | 1 : PW_NEG, borrow));
}

/* A compare's 0 or 1, without the condition register where that is shorter. */
struct pj_node *pw_select_compare(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_test t = pj_test_of(c, n);
	struct pj_node *value = NULL;

	if (!t.a_high)
		value = pj_is_equality(t.cond) ? equality_value(c, &t) : order_value(c, t);
	if (!value)
		pw_choose(c, n, n, pj_const(c, 32, 1), pj_const(c, 32, 0));
	return value;
}

static bool has_record_form(const struct pj_node *n)
{
	u32 opcode = n->imm & PW_OP_MASK, extended = n->imm & PW_X_MASK;

	if (n->traits & ~PJ_ORDERED || extended == PW_POPCNTW || extended == PW_POPCNTD)
		return false;
	return opcode == PW_EXTENDED || opcode == PW_ROTATE_64 || opcode == PW_RLWINM ||
	       opcode == PW_RLWIMI;
}

/* A record form compares its whole result register with zero, as a signed number. */
bool pw_absorb(struct pj_compiler *c, const struct pj_node *compare, struct pj_node *producer)
{
	u32 kind = compare->imm & ~PW_DOUBLEWORD, opcode = producer->imm & PW_OP_MASK;
	bool compares_low_half = c->word_bits == 64 && !(compare->imm & PW_DOUBLEWORD);
	bool equality = pj_is_equality(compare->cond);

	if (compare->form != PW_COMPARE || compare->arg[0] != producer)
		return false;
	/* With no bits of an immediate in it, it compares with zero. */
	if (kind != PW_CMPI && !(kind == PW_CMPLI && equality))
		return false;
	if (compares_low_half && !(equality && pw_clears_high_half(producer)))
		return false;
	if (opcode == PW_ADDI && producer->arg[0])
		producer->imm ^= PW_ADDI ^ PW_ADDIC_RECORD;
	else if (has_record_form(producer))
		producer->imm |= PW_RECORD;
	else
		return (opcode & ~PW_SHIFTED) == PW_ANDI;
	return true;
}
