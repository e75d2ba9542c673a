// SPDX-License-Identifier: GPL-2.0
/*
 * Selects conditions. A compare sets less, greater and equal at once, so it does
 * not depend on the condition that is tested, and many users can share it.
 */
#include "powerpc.h"

static bool fits(const struct pj_node *n, bool is_signed)
{
	return is_signed ? pj_is_s16(n) : pj_is_const(n) && n->imm <= U16_MAX;
}

static bool has_immediate(const struct pj_test *t)
{
	return fits(t->b, t->cond & PJ_SIGNED);
}

static void compare(struct pj_selector *s, struct pj_node *a, struct pj_node *b, bool is_signed)
{
	/* For a word and a doubleword, unsigned and signed */
	static const u8 with_immediate[2][2] = { { PW_CMPLWI, PW_CMPWI }, { PW_CMPLDI, PW_CMPDI } };
	static const u8 with_register[2][2] = { { PW_CMPLW, PW_CMPW }, { PW_CMPLD, PW_CMPD } };

	if (fits(b, is_signed))
		pj_make(s, NULL, with_immediate[a->bits == 64][is_signed], { a }, .k.imm = b->imm);
	else
		pj_make(s, NULL, with_register[a->bits == 64][is_signed], { a, b });
}

/* The low halves matter only if the high ones are equal. */
static void compare_halves(struct pj_selector *s, const struct pj_test *t)
{
	compare(s, t->a_high, t->b_high, t->cond & PJ_SIGNED);
	if (fits(t->b, false))
		pj_make(s, NULL, PW_CMPLWI_IF, { t->a }, .k.imm = t->b->imm, .cond = PJ_EQ);
	else
		pj_make(s, NULL, PW_CMPLW_IF, { t->a, t->b }, .cond = PJ_EQ);
}

static void prepare_equality(struct pj_selector *s, struct pj_test *t)
{
	if (!pj_is_const(t->b) || has_immediate(t))
		return;
	/* Either kind of compare will do, and they take different immediates. */
	t->cond ^= PJ_SIGNED;
	/* Cancelling the high halfword first is shorter than loading the constant. */
	if (!has_immediate(t) && (u16)t->b->imm && t->b->imm <= U32_MAX && !s->node->block->loop) {
		t->a = pj_plain_imm(s->c, PJ_XOR, t->a, t->b->imm & ~U16_MAX);
		t->b = pj_const(s->c, t->b->bits, (u16)t->b->imm);
		t->cond &= ~PJ_SIGNED;
	}
}

/* Can it be restated against zero, so that a record form of a nearby instruction tests it? */
static bool could_record(struct pj_selector *s, struct pj_test t)
{
	return t.cond & PJ_SIGNED && t.a->block == s->node->block && pj_is_pure(t.a) &&
	       pj_adjust_test(s->c, &t) && pj_is(t.b, 0);
}

/* Sets the flags for @condition, and returns the condition to test them by. */
unsigned int pw_compare(struct pj_selector *s, struct pj_node *condition)
{
	struct pj_test t = pj_test_of(s->c, condition);

	if (t.a_high) {
		compare_halves(s, &t);
		return t.cond;
	}
	if (pj_is_equality(t.cond))
		prepare_equality(s, &t);
	else if (could_record(s, t))
		pj_adjust_test(s->c, &t);
	else
		pj_adjust_to_fit(s->c, &t, has_immediate);
	compare(s, t.a, t.b, t.cond & PJ_SIGNED);
	return t.cond;
}

void pw_choose(struct pj_selector *s, struct pj_node *n, struct pj_node *condition,
	       struct pj_node *yes, struct pj_node *no)
{
	unsigned int cond = pw_compare(s, condition);

	if (!pj_has(s, PJ_PPC_ISEL)) {
		pj_make(s, n, PW_MR_IF, { no, NULL, NULL, yes }, .cond = pj_invert(cond));
		return;
	}
	if (!pw_tests_set_bit(cond)) {
		swap(yes, no);
		cond = pj_invert(cond);
	}
	pj_make(s, n, PW_ISEL, { pj_is(yes, 0) ? NULL : yes, no }, .cond = cond);
}

static void select_bit(struct pj_selector *s, struct pj_node *n, struct pj_node *bit, bool invert)
{
	if (bit->bits == 64)
		bit = pj_plain(s->c, PJ_TRUNC, bit, NULL);
	pj_select_as(s, n, pj_plain_imm(s->c, PJ_XOR, bit, invert));
}

static void select_equality(struct pj_selector *s, struct pj_node *n, const struct pj_test *t)
{
	struct pj_node *difference = pj_plain(s->c, PJ_XOR, t->a, t->b), *zeros;

	/* Adding -1 sets the carry unless the difference is zero. */
	if (!(t->cond & PJ_EQ) && difference->bits == s->c->word_bits) {
		pj_make(s, PJ_TEMPORARY, PW_ADDIC, { difference }, .k.imm = -1);
		pj_make(s, n, PW_SUBFE, { PJ_TEMPORARY, difference });
		return;
	}
	/* Only zero has as many leading zeros as bits. */
	zeros = pj_plain(s->c, PJ_CLZ, difference, NULL);
	select_bit(s, n, pj_plain_imm(s->c, PJ_SHR, zeros, __ffs(zeros->bits)), !(t->cond & PJ_EQ));
}

static bool are_non_negative(const struct pj_test *t)
{
	return t->a->known.smin >= 0 && t->b->known.smin >= 0;
}

/* Is "a - b" free of overflow, so that its sign decides the compare? */
static bool sign_decides(const struct pj_test *t)
{
	if (are_non_negative(t))
		return true;
	return t->cond & PJ_SIGNED && t->a->bits == 64 &&
	       pj_fits_s32(&t->a->known) && pj_fits_s32(&t->b->known);
}

static bool select_order(struct pj_selector *s, struct pj_node *n, struct pj_test t)
{
	enum pj_op extend = t.cond & PJ_SIGNED ? PJ_SEXT : PJ_ZEXT;
	struct pj_compiler *c = s->c;
	struct pj_node *difference;
	bool inverted;

	if (t.cond & PJ_EQ && pj_is_const(t.b))
		pj_adjust_test(c, &t);
	if (!pj_is_lt_or_ge(t.cond))
		pj_swap_test(&t);
	inverted = t.cond & PJ_EQ;
	if (t.a->bits < c->word_bits && !are_non_negative(&t)) {
		t.a = pj_plain(c, extend, t.a, NULL);
		t.b = pj_plain(c, extend, t.b, NULL);
	}
	if (sign_decides(&t)) {
		difference = pj_is_const(t.b) ? pj_plain_imm(c, PJ_ADD, t.a, -t.b->imm) :
						pj_plain(c, PJ_SUB, t.a, t.b);
		select_bit(s, n, pj_plain_imm(c, PJ_SHR, difference, t.a->bits - 1), inverted);
		return true;
	}
	if (t.cond & PJ_SIGNED)
		return false;
	/* "x - x - borrow" is 0 or -1, whatever x is. */
	pj_make(s, PJ_TEMPORARY, PW_SUBFC, { t.b, t.a });
	pj_make(s, PJ_TEMPORARY, PW_SUBFE, { PJ_TEMPORARY, PJ_TEMPORARY });
	pj_make(s, n, inverted ? PW_ADDI : PW_NEG, { PJ_TEMPORARY }, .k.imm = inverted);
	return true;
}

/* A compare's 0 or 1, without the condition register where that is shorter. */
void pw_select_compare(struct pj_selector *s, struct pj_node *n)
{
	struct pj_test t = pj_test_of(s->c, n);

	if (!t.a_high && pj_is_equality(t.cond))
		select_equality(s, n, &t);
	else if (t.a_high || !select_order(s, n, t))
		pw_choose(s, n, n, pj_const(s->c, 32, 1), pj_const(s->c, 32, 0));
}

/* A record form compares its whole result register with zero, as a signed number. */
bool pw_fuse_compare(const struct pj_mfunction *f, const struct pj_minsn *compare,
		     struct pj_minsn *producer)
{
	bool is_signed = compare->opcode == PW_CMPWI || compare->opcode == PW_CMPDI;
	bool of_word = compare->opcode == PW_CMPWI || compare->opcode == PW_CMPLWI;
	bool equality = pj_is_equality(compare->next->cond);

	if (compare->argc != 1 || compare->k.imm || compare->arg[0] != producer->result ||
	    (!is_signed && !equality))
		return false;
	if (of_word && f->cpu->word_bytes == 8 &&
	    !(equality && pw_clears_high_half(f, producer->result)))
		return false;
	if (producer->opcode == PW_ADDI && producer->argc)
		pj_set_opcode(f, producer, PW_ADDIC_RECORD);
	return producer->traits & PJ_CAN_SET_FLAGS || producer->writes & PJ_FLAGS;
}
