// SPDX-License-Identifier: GPL-2.0
/*
 * Conditions without flags. Every order is one slt or sltu, perhaps with its
 * operands exchanged or its sense inverted; equality is a difference of zero.
 */
#include "mips.h"

/* A register that is non-zero just when the test holds, or just when it does not. */
struct witness {
	struct pj_node *value;
	bool inverted;
};

static struct pj_node *difference(struct pj_compiler *c, const struct pj_test *t)
{
	/* xori cannot take a negative constant, but addiu can take it away. */
	if (pj_is_const(t->b) && t->b->imm > U16_MAX && pj_fits_s16(-(u64)pj_signed_imm(t->b)))
		return pj_plain_imm(c, PJ_ADD, t->a, -t->b->imm);
	return pj_plain(c, PJ_XOR, t->a, t->b);
}

static struct witness set_on_less(struct pj_compiler *c, struct pj_test t)
{
	u32 with_immediate = t.cond & PJ_SIGNED ? MI_SLTI : MI_SLTIU;
	u32 with_register = t.cond & PJ_SIGNED ? MI_SLT : MI_SLTU;
	struct pj_node *less;

	if (!pj_is_lt_or_ge(t.cond) && !pj_nudge_test(c, &t))
		pj_mirror_test(&t);
	if (pj_is_s16(t.b))
		less = pj_insert(c, 32, PJ_INSN(MI_RT_RS, 0, with_immediate | (u16)t.b->imm, t.a));
	else
		less = pj_insert(c, 32, PJ_INSN(MI_RD_RS_RT, 0, with_register, t.a, t.b));
	return (struct witness){ less, t.cond & PJ_EQ };
}

/* A value is at least a large power of two if any of its top bits is set. */
static bool tests_top_bits(const struct pj_test *t)
{
	if (t->cond & PJ_SIGNED || !pj_is_lt_or_ge(t->cond))
		return false;
	return pj_is_const(t->b) && !pj_is_s16(t->b) && hweight64(t->b->imm) == 1;
}

static struct witness witness_of(struct pj_compiler *c, const struct pj_test *t)
{
	struct pj_node *top;

	if (pj_is_equality(t->cond))
		return (struct witness){ difference(c, t), t->cond & PJ_EQ };
	if (!tests_top_bits(t))
		return set_on_less(c, *t);
	top = pj_plain_imm(c, PJ_SHR, t->a, __ffs64(t->b->imm));
	return (struct witness){ top, t->cond & PJ_LT };
}

/* The branch that compares t.a with zero as the order @t does; or 0. */
static u32 branch_on_sign(struct pj_compiler *c, struct pj_test t)
{
	static const u32 branches[] = {
		[PJ_LT] = MI_BLTZ, [PJ_LE] = MI_BLEZ, [PJ_GT] = MI_BGTZ, [PJ_GE] = MI_BGEZ,
	};

	if (!pj_is(t.b, 0))
		pj_nudge_test(c, &t);
	return t.cond & PJ_SIGNED && pj_is(t.b, 0) ? branches[t.cond & PJ_OUTCOMES] : 0;
}

void mi_select_branch(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_test t = pj_test_of(c, n->arg[0]);
	struct witness w;

	if (pj_is_equality(t.cond)) {
		pj_use(n, PJ_INSN(MI_RS_RT, 0, t.cond & PJ_EQ ? MI_BEQ : MI_BNE, t.a, t.b));
	} else if (branch_on_sign(c, t)) {
		pj_use(n, PJ_INSN(MI_RS_RT, 0, branch_on_sign(c, t), t.a));
	} else {
		w = witness_of(c, &t);
		pj_use(n, PJ_INSN(MI_RS_RT, 0, w.inverted ? MI_BEQ : MI_BNE, w.value));
	}
}

void mi_select_compare(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_test t = pj_test_of(c, n);
	struct witness w;

	if (pj_is_equality(t.cond)) {
		w.value = difference(c, &t);
		if (t.cond & PJ_EQ)
			pj_use(n, PJ_INSN(MI_RT_RS, 0, MI_SLTIU | 1, w.value));
		else
			pj_use(n, PJ_INSN(MI_RD_RS_RT, 0, MI_SLTU, NULL, w.value));
		return;
	}
	w = set_on_less(c, t);
	if (w.inverted)
		pj_use(n, PJ_INSN(MI_RT_RS, 0, MI_XORI | 1, w.value));
	else
		pj_replace(c, n, w.value);
}

void mi_select_choice(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_test t = pj_test_of(c, n->arg[0]);
	struct pj_node *moved = n->arg[1], *kept = n->arg[2];
	struct witness w = witness_of(c, &t);
	u32 opcode;

	/* Zero needs no register to be moved from. */
	if (pj_is(kept, 0)) {
		swap(moved, kept);
		w.inverted = !w.inverted;
	}
	opcode = w.inverted ? MI_MOVZ : MI_MOVN;
	pj_use(n, PJ_INSN(MI_MOVE_IF, 0, opcode, w.value, moved, NULL, kept));
}
