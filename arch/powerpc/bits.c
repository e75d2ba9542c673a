// SPDX-License-Identifier: GPL-2.0
/* Logic, shifts and extensions, most of which are one rotate-and-mask instruction. */
#include "powerpc.h"

#define CLEAR_HIGH_HALF pw_rotate_doubleword(PW_RLDICL, 0, 31)

static void use_logical(struct pj_node *n, u32 word, struct pj_node *a, struct pj_node *b)
{
	pj_use(n, PJ_INSN(PW_LOGICAL, 0, word, a, b));
}

static bool comes_from_low_word(const struct pj_field *f)
{
	return (f->low + f->rotation) % 64 + f->width <= 32;
}

static bool is_within_word(const struct pj_field *f)
{
	return f->bits == 32 || (comes_from_low_word(f) && f->low + f->width <= 32);
}

static bool is_one_run(u32 bits)
{
	u32 lowest = bits & -bits;

	return bits && !((bits + lowest) & bits);
}

/* A mask of a word may wrap round, so it is enough that its zeros are one run. */
static u32 wrapping_mask(const struct pj_field *f)
{
	u32 gap = ~f->mask;

	if (f->bits == 64 || !f->mask || !is_one_run(gap))
		return 0;
	return pw_rotate_word(PW_RLWINM, -f->rotation, (__ffs(gap) + 31) % 32, fls64(gap) % 32);
}

/* The instruction that makes @f, or 0. */
static u32 rotate_and_mask(const struct pj_field *f)
{
	unsigned int left = -f->rotation % f->bits, high = f->low + f->width - 1;

	if (!f->width)
		return wrapping_mask(f);
	if (is_within_word(f))
		return pw_rotate_word(PW_RLWINM, left, high, f->low);
	if (pj_field_allows(f, pj_mask(high + 1)))
		return pw_rotate_doubleword(PW_RLDICL, left, high);
	if (pj_field_allows(f, U64_MAX << f->low))
		return pw_rotate_doubleword(PW_RLDICR, left, f->low);
	if (left <= f->low && pj_field_allows(f, pj_mask(high + 1) & U64_MAX << left))
		return pw_rotate_doubleword(PW_RLDIC, left, high);
	return 0;
}

static bool can_rotate_and_mask(const struct pj_field *f)
{
	return rotate_and_mask(f);
}

static bool can_insert(const struct pj_field *f)
{
	return f->width && (is_within_word(f) || !((f->rotation + f->low) % 64));
}

static bool select_field(struct pj_node *n)
{
	struct pj_field f;

	if (!pj_match_field(n, can_rotate_and_mask, &f))
		return false;
	/* Bits that come from the low word need no extension first. */
	if (f.width && f.source->op == PJ_ZEXT && comes_from_low_word(&f) && is_within_word(&f))
		f.source = f.source->arg[0];
	use_logical(n, rotate_and_mask(&f), f.source, NULL);
	return true;
}

static bool select_insert(struct pj_node *n)
{
	struct pj_field f;
	struct pj_node *into = pj_match_insert(n, can_insert, &f);
	u32 word;

	if (!into)
		return false;
	if (is_within_word(&f))
		word = pw_rotate_word(PW_RLWIMI, -f.rotation, f.low + f.width - 1, f.low);
	else
		word = pw_rotate_doubleword(PW_RLDIMI, f.low, f.low + f.width - 1);
	if (f.source->op == PJ_ZEXT && comes_from_low_word(&f))
		f.source = f.source->arg[0];
	pj_use(n, PJ_INSN(PW_LOGICAL, 0, word, f.source, NULL, NULL, into));
	return true;
}

/* Returns false unless @value lies in one of the two low halfwords. */
static bool select_immediate(struct pj_node *n, u32 opcode, u64 value)
{
	if (value > U32_MAX || (value > U16_MAX && (u16)value))
		return false;
	opcode |= value > U16_MAX ? PW_SHIFTED | value >> 16 : value;
	pj_use(n, PJ_INSN(PW_LOGICAL, n->op == PJ_AND ? PJ_SETS_FLAGS : 0, opcode, n->arg[0]));
	return true;
}

static void select_registers(struct pj_node *n, u32 plain, u32 with_complement)
{
	unsigned int side = pj_is_not(n->arg[1]) ? 1 : 0;

	if (pj_is_not(n->arg[side]))
		use_logical(n, with_complement, n->arg[!side], n->arg[side]->arg[0]);
	else
		use_logical(n, plain, n->arg[0], n->arg[1]);
}

/* The instruction that gives the complement of @op's result, or 0. */
static u32 complement_of(enum pj_op op)
{
	switch (op) {
	case PJ_AND:
		return PW_NAND;
	case PJ_OR:
		return PW_NOR;
	case PJ_XOR:
		return PW_EQV;
	default:
		return 0;
	}
}

static void select_not(struct pj_node *n)
{
	struct pj_node *a = n->arg[0];

	if (a->uses == 1 && complement_of(a->op) && !pj_is_const(a->arg[1]))
		use_logical(n, complement_of(a->op), a->arg[0], a->arg[1]);
	else
		use_logical(n, PW_NOR, a, a);
}

static void select_and(struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (select_field(n))
		return;
	if (!pj_is_const(b) || !select_immediate(n, PW_ANDI, b->imm & a->fact.may))
		select_registers(n, PW_AND, PW_ANDC);
}

static struct pj_node *select_or(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *b = n->arg[1];
	bool exclusive = n->op == PJ_XOR;

	if (pj_is_const(b) && select_immediate(n, exclusive ? PW_XORI : PW_ORI, b->imm))
		return NULL;
	if (pj_is_const(b) && b->imm <= U32_MAX && pj_is_occasional(c, b)) {
		struct pj_node *upper = pj_plain_imm(c, n->op, n->arg[0], b->imm & ~U16_MAX);

		return pj_plain_imm(c, n->op, upper, b->imm & U16_MAX);
	}
	if (!select_insert(n))
		select_registers(n, exclusive ? PW_XOR : PW_OR, exclusive ? PW_EQV : PW_ORC);
	return NULL;
}

static void select_shift(struct pj_node *n)
{
	/* In the IR's order, for a word and a doubleword */
	static const u32 by_register[][2] = {
		{ PW_SLW, PW_SLD }, { PW_SRW, PW_SRD }, { PW_SRAW, PW_SRAD },
	};
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	unsigned int extended = pj_extended_bits(n);

	if (!pj_is_const(b))
		use_logical(n, by_register[n->op - PJ_SHL][n->bits == 64], a, b);
	else if (extended == 8 || extended == 16)
		use_logical(n, extended == 8 ? PW_EXTSB : PW_EXTSH, a->arg[0], NULL);
	else if (n->op == PJ_SAR)
		use_logical(n, pj_by_width(n, PW_SRAWI, PW_SRADI) | pw_long_count(b->imm), a, NULL);
	/* Only a result that is sure to be zero makes no field. */
	else if (!select_field(n))
		pj_use(n, PJ_INSN(PW_ARITHMETIC, 0, PW_ADDI));
}

/* Rotating by a byte places two bytes, and each of the others is one insertion. */
static void select_swap(struct pj_compiler *c, struct pj_node *n)
{
	u32 rotate = pw_rotate_word(PW_RLWINM, 8, 31, 0);
	u32 insert_byte_3 = pw_rotate_word(PW_RLWIMI, 24, 31, 24);
	u32 insert_byte_1 = pw_rotate_word(PW_RLWIMI, 24, 15, 8);
	struct pj_node *x = n->arg[0], *partial;

	partial = pj_insert(c, 32, PJ_INSN(PW_LOGICAL, 0, rotate, x));
	partial = pj_insert(c, 32, PJ_INSN(PW_LOGICAL, 0, insert_byte_3, x, NULL, NULL, partial));
	pj_use(n, PJ_INSN(PW_LOGICAL, 0, insert_byte_1, x, NULL, NULL, partial));
}

/* Returns simpler nodes to stand for @n, or NULL once it is an instruction. */
struct pj_node *pw_select_bits(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0];

	switch (n->op) {
	case PJ_AND:
		select_and(n);
		return NULL;
	case PJ_OR:
	case PJ_XOR:
		if (!pj_is_not(n))
			return select_or(c, n);
		select_not(n);
		return NULL;
	case PJ_SWAP16:
	case PJ_SWAP:
		if (n->op == PJ_SWAP16 || n->bits == 64)
			return pj_swap_by_shifts(c, n);
		select_swap(c, n);
		return NULL;
	case PJ_CLZ:
		use_logical(n, pj_by_width(n, PW_CNTLZW, PW_CNTLZD), a, NULL);
		return NULL;
	case PJ_POPCOUNT:
		use_logical(n, pj_by_width(n, PW_POPCNTW, PW_POPCNTD), a, NULL);
		return NULL;
	case PJ_ZEXT:
	case PJ_SEXT:
		use_logical(n, n->op == PJ_ZEXT ? CLEAR_HIGH_HALF : PW_EXTSW, a, NULL);
		return NULL;
	case PJ_TRUNC:
		return a;
	default:
		select_shift(n);
		return NULL;
	}
}

/* Does @n leave the high half zero, whatever its operands hold? */
static bool always_clears(const struct pj_node *n)
{
	u32 word = n->imm;

	if (n->op != PJ_MACHINE)
		return pj_is_const(n) && n->imm <= S32_MAX;
	switch (word & PW_OP_MASK) {
	case PW_LBZ:
	case PW_LHZ:
	case PW_LWZ:
	case PW_ANDI:
	case PW_ANDI | PW_SHIFTED:
		return true;
	case PW_RLWINM:
		/* A mask that wraps round covers the high half too. */
		return (word >> 6 & 31) <= (word >> 1 & 31);
	}
	switch (word & PW_X_MASK) {
	case PW_LBZX:
	case PW_LHZX:
	case PW_LWZX:
	case PW_LHBRX:
	case PW_LWBRX:
	case PW_SLW:
	case PW_SRW:
	case PW_CNTLZW:
		return true;
	default:
		return (word & ~PW_RECORD) == CLEAR_HIGH_HALF;
	}
}

/* Is the high half of the register zero, after the instruction @n? */
bool pw_clears_high_half(const struct pj_node *n)
{
	u32 immediate = n->imm & PW_OP_MASK & ~PW_SHIFTED, extended = n->imm & PW_X_MASK;
	const struct pj_edge *e;

	if (n->op == PJ_PHI) {
		pj_for_in(e, n->block) {
			if (!always_clears(pj_value(e, n)))
				return false;
		}
		return true;
	}
	if (always_clears(n))
		return true;
	if (n->op != PJ_MACHINE)
		return false;
	if (immediate == PW_ORI || immediate == PW_XORI)
		return always_clears(n->arg[0]);
	if ((n->imm & PW_OP_MASK) == PW_RLWIMI)
		return always_clears(n->arg[PJ_TIED_ARG]);
	if (extended == PW_OR || extended == PW_XOR)
		return always_clears(n->arg[0]) && always_clears(n->arg[1]);
	return extended == PW_AND && (always_clears(n->arg[0]) || always_clears(n->arg[1]));
}

bool pw_is_redundant(const struct pj_node *n)
{
	return n->imm == CLEAR_HIGH_HALF && pw_clears_high_half(n->arg[0]);
}
