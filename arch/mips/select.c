// SPDX-License-Identifier: GPL-2.0
/* Instruction selection for MIPS. */
#include "mips.h"

/* The second access of an unaligned pair lies up to 7 bytes further. */
#define MAX_OFFSET (S16_MAX - 7)

/* By the logarithm of the size */
static const u32 loads[] = { MI_LBU, MI_LHU, MI_LW, MI_LD };
static const u32 stores[] = { MI_SB, MI_SH, MI_SW, MI_SD };

static void use_registers(struct pj_node *n, u32 opcode)
{
	pj_use(n, PJ_INSN(MI_RD_RS_RT, 0, opcode, n->arg[0], n->arg[1]));
}

static void use_hi_lo(struct pj_node *n, u32 opcode, u32 fetch)
{
	pj_use(n, PJ_INSN(MI_THROUGH_HI_LO, 0, opcode | PJ_SECOND(fetch), n->arg[0], n->arg[1]));
}

/* The "left" instruction of a pair moves the most significant end. */
static u64 pair(struct pj_compiler *c, const struct pj_node *n, u32 left, u32 right, s32 offset)
{
	u16 first = offset, last = offset + n->size - 1;

	if (c->target->big_endian)
		return left | first | PJ_SECOND(right | last);
	return left | last | PJ_SECOND(right | first);
}

static u32 load_opcode(const struct pj_node *n)
{
	if (n->flags & PJ_SIGN_EXTENDS && n->size <= 2)
		return n->size == 1 ? MI_LB : MI_LH;
	if (n->size == 4 && n->bits == 64)
		return MI_LWU;
	return loads[__ffs(n->size)];
}

static void select_load(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_address at = pj_address_of(c, n->arg[0], S16_MIN, MAX_OFFSET);

	if (n->flags & PJ_UNALIGNED) {
		u64 words = n->bits == 32 ? pair(c, n, MI_LWL, MI_LWR, at.offset) :
					    pair(c, n, MI_LDL, MI_LDR, at.offset);

		pj_use(n, PJ_INSN(MI_LOAD_PAIR, PJ_LOADS, words, at.base));
	} else {
		pj_use(n, PJ_INSN(MI_RT_RS, PJ_LOADS, load_opcode(n) | (u16)at.offset, at.base));
	}
}

static void select_store(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_address at = pj_address_of(c, n->arg[0], S16_MIN, MAX_OFFSET);
	u32 opcode = stores[__ffs(n->size)];
	struct pj_node *value = n->arg[1];

	/* A swapped halfword is stored from its low bytes, whatever lies above them. */
	if (n->size <= 2 && pj_is_sole(value, PJ_SWAP16) && pj_has(c, PJ_MIPS_R2))
		value = pj_insert(c, 32, PJ_INSN(MI_RD_RT_RS, 0, MI_WSBH, value->arg[0]));
	if (n->flags & PJ_UNALIGNED) {
		u64 words = value->bits == 32 ? pair(c, n, MI_SWL, MI_SWR, at.offset) :
						pair(c, n, MI_SDL, MI_SDR, at.offset);

		pj_use(n, PJ_INSN(MI_STORE_PAIR, PJ_STORES, words, at.base, value));
	} else {
		pj_use(n, PJ_INSN(MI_RS_RT, PJ_STORES, opcode | (u16)at.offset, at.base, value));
	}
}

static void select_add(struct pj_node *n)
{
	u32 with_immediate = pj_by_width(n, MI_ADDIU, MI_DADDIU);

	if (pj_is_s16(n->arg[1]))
		pj_use(n, PJ_INSN(MI_RT_RS, 0, with_immediate | (u16)n->arg[1]->imm, n->arg[0]));
	else
		use_registers(n, pj_by_width(n, MI_ADDU, MI_DADDU));
}

static void use_extract(struct pj_node *n, struct pj_node *source, unsigned int low,
			unsigned int width)
{
	u32 opcode = pj_by_width(n, MI_EXT, MI_DEXT);

	/* Each field has five bits, so the sixth goes into the opcode. */
	if (width > 32)
		opcode = MI_DEXTM;
	else if (low >= 32)
		opcode = MI_DEXTU;
	pj_use(n, PJ_INSN(MI_RT_RS, 0, opcode | MI_RD((width - 1) % 32) | MI_SA(low % 32), source));
}

static bool select_extract(struct pj_compiler *c, struct pj_node *n, unsigned int least_depth)
{
	struct pj_field f;

	if (!pj_has(c, PJ_MIPS_R2) || !pj_match_field(n, pj_is_extract, &f) ||
	    f.depth < least_depth)
		return false;
	use_extract(n, f.source, f.rotation, f.low + f.width);
	return true;
}

static bool select_insert(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *into;
	struct pj_field f;
	u32 word;

	into = pj_has(c, PJ_MIPS_R2) ? pj_match_insert(n, pj_is_deposit, &f) : NULL;
	if (!into)
		return false;
	word = pj_by_width(n, MI_INS, MI_DINS) | MI_RD(f.low + f.width - 1) | MI_SA(f.low);
	pj_use(n, PJ_INSN(MI_RT_RS, 0, word, f.source, NULL, NULL, into));
	return true;
}

static void select_logic(struct pj_node *n, u32 with_immediate, u32 with_register)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	u64 value = n->op == PJ_AND ? b->imm & a->fact.may : b->imm;
	bool is_short = pj_is_const(b) && value <= U16_MAX;

	/* A short mask leaves a proper 32-bit value, whatever the high half held. */
	if (n->op == PJ_AND && is_short && a->op == PJ_TRUNC)
		a = a->arg[0];
	if (is_short)
		pj_use(n, PJ_INSN(MI_RT_RS, 0, with_immediate | value, a));
	else if (pj_is_not(n) && pj_is_sole(a, PJ_OR))
		pj_use(n, PJ_INSN(MI_RD_RS_RT, 0, MI_NOR, a->arg[0], a->arg[1]));
	else if (pj_is_not(n))
		pj_use(n, PJ_INSN(MI_RD_RS_RT, 0, MI_NOR, a));
	else
		use_registers(n, with_register);
}

/* @x, less any cast that makes no difference to "@x << @count". */
static struct pj_node *to_shift_left(struct pj_compiler *c, struct pj_node *x, unsigned int count)
{
	if (x->op == PJ_TRUNC || (pj_is_extension(x) && count >= 32))
		return x->arg[0];
	if (pj_is_sole(x, PJ_XOR) && x->arg[0]->op == PJ_TRUNC && pj_is_const(x->arg[1]) &&
	    x->arg[1]->imm <= U16_MAX)
		return pj_plain_imm(c, PJ_XOR, x->arg[0]->arg[0], x->arg[1]->imm);
	return x;
}

static void select_shift(struct pj_compiler *c, struct pj_node *n)
{
	/* In the IR's order */
	static const u32 shifts[] = { MI_SLL, MI_SRL, MI_SRA, MI_SRL | MI_ROTATES };
	struct pj_node *a = n->arg[0], *count = n->arg[1];
	unsigned int extended = pj_extended_bits(n);
	u32 opcode = shifts[n->op - PJ_SHL];

	if (n->bits == 32 && (extended == 8 || extended == 16) && pj_has(c, PJ_MIPS_R2)) {
		pj_use(n, PJ_INSN(MI_RD_RT_RS, 0, extended == 8 ? MI_SEB : MI_SEH, a->arg[0]));
	} else if (!pj_is_const(count)) {
		/* The instruction masks the count itself. */
		if (count->op == PJ_AND && pj_is(count->arg[1], n->bits - 1))
			count = count->arg[0];
		opcode |= pj_by_width(n, MI_VARIABLE, MI_DVARIABLE);
		pj_use(n, PJ_INSN(MI_RD_RT_RS, 0, opcode, a, count));
	} else if (!select_extract(c, n, 2)) {
		if (n->op == PJ_SHL)
			a = to_shift_left(c, a, count->imm);
		pj_use(n, PJ_INSN(MI_RD_RT_RS, 0, mi_shift(opcode, n->bits, count->imm), a));
	}
}

static struct pj_node *rotate_by_shifts(struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_node *right = pj_plain(c, PJ_SHR, n->arg[0], n->arg[1]);
	struct pj_node *left = pj_plain_imm(c, PJ_SHL, n->arg[0], n->bits - n->arg[1]->imm);

	return pj_plain(c, PJ_OR, right, left);
}

static struct pj_node *swap_bytes(struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_node *x = n->arg[0], *pairs;

	if (!pj_has(c, PJ_MIPS_R2))
		return pj_swap_by_shifts(c, n);
	pairs = pj_insert(c, n->bits, PJ_INSN(MI_RD_RT_RS, 0, pj_by_width(n, MI_WSBH, MI_DSBH), x));
	if (n->op == PJ_SWAP16)
		return x->fact.umax <= U16_MAX ? pairs : pj_plain_imm(c, PJ_AND, pairs, U16_MAX);
	if (n->bits == 32)
		return pj_plain_imm(c, PJ_ROR, pairs, 16);
	return pj_insert(c, 64, PJ_INSN(MI_RD_RT_RS, 0, MI_DSHD, pairs));
}

static void select_zero_extension(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0];

	if (a->fact.smin >= 0) {
		pj_replace(c, n, a);
		return;
	}
	if (pj_absorb_in_load(c, n, a, 4, 0))
		return;
	if (a->op == PJ_TRUNC)
		a = a->arg[0];
	if (pj_has(c, PJ_MIPS_R2)) {
		use_extract(n, a, 0, 32);
		return;
	}
	a = pj_insert(c, 64, PJ_INSN(MI_RD_RT_RS, 0, mi_shift(MI_SLL, 64, 32), a));
	pj_use(n, PJ_INSN(MI_RD_RT_RS, 0, mi_shift(MI_SRL, 64, 32), a));
}

static void select_truncation(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0];

	if (pj_fits_s32(&a->fact))
		pj_replace(c, n, a);
	else if (a->op == PJ_SHR && pj_is(a->arg[1], 32))
		pj_use(n, PJ_INSN(MI_RD_RT_RS, 0, mi_shift(MI_SRA, 64, 32), a->arg[0]));
	else
		pj_use(n, PJ_INSN(MI_RD_RT_RS, 0, MI_SLL, a));
}

/* Simpler nodes to stand for @n, or NULL if it has an instruction. */
static struct pj_node *expand(struct pj_compiler *c, struct pj_node *n)
{
	switch (n->op) {
	case PJ_MUL:
		return pj_multiply_by_shifts(c, n, n->bits == 32 ? 1 : 2);
	case PJ_ROR:
		return pj_has(c, PJ_MIPS_R2) ? NULL : rotate_by_shifts(c, n);
	case PJ_SWAP16:
	case PJ_SWAP:
		return swap_bytes(c, n);
	case PJ_SEXT:
		return n->arg[0];
	default:
		return NULL;
	}
}

void mi_select(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1], *simpler = expand(c, n);

	if (simpler) {
		pj_replace(c, n, simpler);
		return;
	}
	switch (n->op) {
	case PJ_ADD:
		select_add(n);
		break;
	case PJ_SUB:
		use_registers(n, pj_by_width(n, MI_SUBU, MI_DSUBU));
		break;
	case PJ_MUL:
		if (n->bits == 32)
			use_registers(n, MI_MUL);
		else
			use_hi_lo(n, MI_DMULTU, MI_MFLO);
		break;
	case PJ_MULHI:
		use_hi_lo(n, pj_by_width(n, MI_MULTU, MI_DMULTU), MI_MFHI);
		break;
	case PJ_QUOTIENT:
		use_hi_lo(n, pj_by_width(n, MI_DIVU, MI_DDIVU), MI_MFLO);
		break;
	case PJ_AND:
		/* A short mask alone is better done by andi. */
		if (!select_extract(c, n, b->imm > U16_MAX ? 1 : 2))
			select_logic(n, MI_ANDI, MI_AND);
		break;
	case PJ_OR:
		if (!select_insert(c, n))
			select_logic(n, MI_ORI, MI_OR);
		break;
	case PJ_XOR:
		select_logic(n, MI_XORI, MI_XOR);
		break;
	case PJ_SHL:
	case PJ_SHR:
	case PJ_SAR:
	case PJ_ROR:
		select_shift(c, n);
		break;
	case PJ_CLZ:
		pj_use(n, PJ_INSN(MI_COUNT, 0, pj_by_width(n, MI_CLZ, MI_DCLZ), a));
		break;
	case PJ_ZEXT:
		select_zero_extension(c, n);
		break;
	case PJ_TRUNC:
		select_truncation(c, n);
		break;
	case PJ_CMP:
		mi_select_compare(c, n);
		break;
	case PJ_SELECT:
		mi_select_choice(c, n);
		break;
	case PJ_BRANCH:
		mi_select_branch(c, n);
		break;
	case PJ_LOAD:
		select_load(c, n);
		break;
	case PJ_ATOMIC:
		pj_use_update(n, MI_RS_RT, 0,
			      (u32[]){ n->size == 8 ? MI_DADDU : MI_ADDU, MI_AND, MI_OR, MI_XOR });
		break;
	case PJ_STORE:
		select_store(c, n);
		break;
	}
}
