// SPDX-License-Identifier: GPL-2.0
/* Compares, and the conditional instructions that stand for selects. */
#include "arm.h"

#define COMPARE (PJ_COMPARES | PJ_SETS_FLAGS)

static enum a32_cond cond_code(unsigned int cond)
{
	static const u8 codes[2][8] = {
		{ 0, A32_LO, A32_EQ, A32_LS, A32_HI, A32_NE, A32_HS },
		{ 0, A32_LT, A32_EQ, A32_LE, A32_GT, A32_NE, A32_GE },
	};

	return codes[!!(cond & PJ_SIGNED)][cond & PJ_OUTCOMES];
}

static bool is_negated_immediate(const struct pj_node *n)
{
	return pj_is_const(n) && a32_immediate(n->imm) < 0 && a32_immediate(-n->imm) >= 0;
}

static bool needs_register(const struct pj_node *n)
{
	return pj_is_const(n) && a32_immediate(n->imm) < 0 && a32_immediate(-n->imm) < 0;
}

static struct pj_instruction subtract(struct pj_compiler *c, struct pj_node *a, struct pj_node *b)
{
	if (is_negated_immediate(b))
		return a32_data(A32_CMN, a, pj_const(c, 32, -b->imm));
	return a32_data(A32_CMP, a, b);
}

/* The same instruction with a shift by a register left to its own node. */
static struct pj_instruction of_two_registers(struct pj_instruction insn, u32 opcode,
					      struct pj_node *a, struct pj_node *b)
{
	return insn.arg[2] ? *PJ_INSN(A32_FORM_DATA, 0, opcode, a, b) : insn;
}

static enum a32_cond compare_halves(struct pj_compiler *c, struct pj_test *t)
{
	bool is_signed = t->cond & PJ_SIGNED && !pj_is_equality(t->cond);
	struct pj_instruction low, high;

	/* A borrow chain leaves no zero flag for the whole, so it can test only < and >=. */
	if (is_signed && ((t->cond & PJ_OUTCOMES) == PJ_GT || (t->cond & PJ_OUTCOMES) == PJ_LE))
		pj_mirror_test(t);
	low = of_two_registers(subtract(c, t->a, t->b), A32_CMP, t->a, t->b);
	if (is_signed) {
		u32 sbcs = A32_SBC | A32_S | A32_RD(A32_LR);

		high = of_two_registers(a32_data(sbcs, t->a_high, t->b_high), sbcs, t->a_high,
					t->b_high);
	} else {
		high = of_two_registers(subtract(c, t->a_high, t->b_high), A32_CMP, t->a_high,
					t->b_high);
		low.word = a32_when(low.word, A32_EQ);
		swap(low, high);
	}
	pj_insert(c, 0, PJ_INSN(A32_FORM_PAIR, COMPARE | (is_signed ? PJ_USES_SCRATCH : 0),
				low.word | high.word << 32,
				low.arg[0], low.arg[1], high.arg[0], high.arg[1]));
	return cond_code(t->cond);
}

static bool is_sign_test(const struct pj_test *t)
{
	return pj_is(t->b, 0) && (t->cond == (PJ_LT | PJ_SIGNED) || t->cond == (PJ_GE | PJ_SIGNED));
}

/* Sets the flags for @condition before the cursor, and returns how to test them. */
enum a32_cond a32_compare(struct pj_compiler *c, struct pj_node *condition)
{
	struct pj_test t = pj_test_of(c, condition);
	struct pj_instruction insn;
	bool masks;

	if (t.a_high)
		return compare_halves(c, &t);
	if (needs_register(t.b) && pj_nudge_test(c, &t) && needs_register(t.b))
		pj_nudge_test(c, &t);
	if (a32_is_shift(t.a) && !a32_is_shift(t.b) && (!pj_is_const(t.b) || needs_register(t.b)))
		pj_mirror_test(&t);

	masks = pj_is_equality(t.cond) && pj_is(t.b, 0) && pj_is_sole(t.a, PJ_AND) &&
		a32_describe(c, t.a, &insn) && insn.form == A32_FORM_DATA &&
		(insn.word & A32_OPCODE_MASK) == (A32_AND & A32_OPCODE_MASK);
	if (masks)
		insn.word |= A32_TST;
	else
		insn = subtract(c, t.a, t.b);
	insn.traits = COMPARE;
	pj_insert(c, 0, &insn)->cond = t.cond;
	/* These ignore overflow, so they suit the flags of any instruction. */
	if (is_sign_test(&t))
		return t.cond & PJ_LT ? A32_MI : A32_PL;
	return cond_code(t.cond);
}

/* How @value could be put in place conditionally. Returns the instructions that saves. */
static int describe_arm(struct pj_compiler *c, struct pj_node *value, struct pj_instruction *insn)
{
	if (value->uses == 1 && value->block == c->block && a32_describe(c, value, insn) &&
	    !insn->arg[PJ_TIED_ARG] && insn->form != A32_FORM_MULTIPLY_V5)
		return 1;
	if (pj_is_const(value) && a32_immediate(value->imm) >= 0)
		*insn = a32_data(A32_MOV, NULL, value);
	else if (pj_is_const(value) && a32_immediate(~value->imm) >= 0)
		*insn = a32_data(A32_MVN, NULL, pj_const(c, 32, ~value->imm));
	else
		*insn = *PJ_INSN(A32_FORM_MOVE, 0, A32_MOV, NULL, value);
	return insn->form != A32_FORM_MOVE;
}

void a32_choose(struct pj_compiler *c, struct pj_node *n, struct pj_node *condition,
		struct pj_node *yes, struct pj_node *no)
{
	struct pj_instruction if_yes, if_no, *insn = &if_yes;
	/* The other value is overwritten, which takes a copy if it is needed later. */
	int gain_yes = 2 * describe_arm(c, yes, &if_yes) + (no->uses == 1);
	int gain_no = 2 * describe_arm(c, no, &if_no) + (yes->uses == 1);
	enum a32_cond cond = a32_compare(c, condition);

	if (gain_no > gain_yes) {
		insn = &if_no;
		cond ^= 1;
		no = yes;
	}
	insn->word = a32_when(insn->word, cond);
	insn->traits |= PJ_READS_FLAGS;
	insn->arg[PJ_TIED_ARG] = no;
	pj_use(n, insn);
}

static u32 opcode_of(const struct pj_node *n)
{
	return A32_COND(A32_AL) | (n->imm & A32_OPCODE_MASK) | (n->bits ? 0 : A32_S);
}

bool a32_absorb(struct pj_compiler *c, const struct pj_node *compare, struct pj_node *producer)
{
	u32 test = opcode_of(compare), twin = test == A32_CMP ? A32_SUB :
					      test == A32_CMN ? A32_ADD :
								A32_AND;
	bool by_sign_or_zero = pj_is_equality(compare->cond) ||
			       compare->cond == (PJ_LT | PJ_SIGNED) ||
			       compare->cond == (PJ_GE | PJ_SIGNED);

	if (compare->form != A32_FORM_DATA || producer->form != A32_FORM_DATA || producer->traits)
		return false;
	if (compare->imm == (A32_CMP | A32_IMMEDIATE) && compare->arg[0] == producer) {
		if (!by_sign_or_zero)
			return false;
	} else if (opcode_of(producer) != twin ||
		   (compare->imm ^ producer->imm) & A32_OPERAND_MASK ||
		   memcmp(compare->own_args, producer->own_args, sizeof(compare->own_args))) {
		return false;
	}
	producer->imm |= A32_S;
	return true;
}
