// SPDX-License-Identifier: GPL-2.0
/*
 * Instruction selection for MIPS. Needs aligned accesses, or PJ_UNALIGNED on them, and no
 * operation on pairs of words. Leaves what back/select.c describes, but uses no flags.
 */
#include "mips.h"

/* The second access of an unaligned pair lies up to 7 bytes further. */
#define MAX_OFFSET (S16_MAX - 7)

static void on_registers(struct pj_selector *s, struct pj_node *n, enum mi_opcode opcode)
{
	pj_make(s, n, opcode, { n->arg[0], n->arg[1] });
}

static void through_hi_lo(struct pj_selector *s, struct pj_node *n, enum mi_opcode opcode,
			  enum mi_opcode fetch)
{
	pj_make(s, NULL, opcode, { n->arg[0], n->arg[1] });
	pj_make(s, n, fetch);
}

/* The offset for one access of an unaligned pair. The "left" one takes the high-order end. */
static s32 pair_offset(const struct pj_selector *s, const struct pj_node *access, bool left)
{
	return left == s->c->target->big_endian ? 0 : access->access.size - 1;
}

static enum mi_opcode load_opcode(const struct pj_node *n)
{
	static const u8 by_size[] = { MI_LBU, MI_LHU, MI_LW, MI_LD };

	if (n->access.flags & PJ_SIGN_EXTENDS && n->access.size <= 2)
		return n->access.size == 1 ? MI_LB : MI_LH;
	if (n->access.size == 4 && n->bits == 64)
		return MI_LWU;
	return by_size[__ffs(n->access.size)];
}

static void select_load(struct pj_selector *s, struct pj_node *n)
{
	struct pj_address at = pj_address_of(s, n->arg[0], S16_MIN, MAX_OFFSET);

	if (!(n->access.flags & PJ_UNALIGNED)) {
		pj_make(s, n, load_opcode(n), { at.base }, .k.imm = at.offset);
		return;
	}
	pj_make(s, PJ_TEMPORARY, pj_by_width(n, MI_LWL, MI_LDL), { at.base },
		.k.imm = at.offset + pair_offset(s, n, true));
	pj_make(s, n, pj_by_width(n, MI_LWR, MI_LDR), { at.base, NULL, NULL, PJ_TEMPORARY },
		.k.imm = at.offset + pair_offset(s, n, false));
}

static void select_store(struct pj_selector *s, struct pj_node *n)
{
	static const u8 by_size[] = { MI_SB, MI_SH, MI_SW, MI_SD };
	struct pj_address at = pj_address_of(s, n->arg[0], S16_MIN, MAX_OFFSET);
	struct pj_node *value = n->arg[1];

	if (n->access.flags & PJ_UNALIGNED) {
		pj_make(s, NULL, pj_by_width(value, MI_SWL, MI_SDL), { at.base, NULL, value },
			.k.imm = at.offset + pair_offset(s, n, true));
		pj_make(s, NULL, pj_by_width(value, MI_SWR, MI_SDR), { at.base, NULL, value },
			.k.imm = at.offset + pair_offset(s, n, false));
		return;
	}
	/* A swapped halfword is stored from its low bytes, whatever lies above them. */
	if (n->access.size <= 2 && pj_is_foldable(value, PJ_SWAP16) && pj_has(s, PJ_MIPS_R2)) {
		pj_make(s, PJ_TEMPORARY, MI_WSBH, { value->arg[0] });
		value = PJ_TEMPORARY;
	}
	pj_make(s, NULL, by_size[__ffs(n->access.size)], { at.base, NULL, value },
		.k.imm = at.offset);
}

static void select_update(struct pj_selector *s, struct pj_node *n)
{
	bool wide = n->access.size == 8;
	const u8 opcodes[] = { wide ? MI_DADDU : MI_ADDU, MI_AND, MI_OR, MI_XOR };
	struct pj_address at = pj_address_of(s, n->arg[0], S16_MIN, S16_MAX);
	struct pj_node *value = n->arg[1];

	if (n->access.operation != PJ_TRY_ADD)
		pj_make(s, NULL, wide ? MI_LLD_SCD : MI_LL_SC, { at.base, NULL, value },
			.k.imm = at.offset, .k.count = pj_update_opcode(n, opcodes));
	else if (pj_is_const(value) && value->imm <= 0xff)
		pj_make(s, n, MI_TRY_ADD, { at.base }, .k.imm = at.offset, .k.count = value->imm);
	else
		pj_make(s, n, MI_TRY_ADD, { at.base, NULL, value }, .k.imm = at.offset);
}

static void select_multiply(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *sum = pj_multiply_by_shifts(s->c, n, n->bits == 64);

	if (sum)
		pj_select_as(s, n, sum);
	else if (n->bits == 32)
		on_registers(s, n, MI_MUL);
	else
		through_hi_lo(s, n, MI_DMULTU, MI_MFLO);
}

static void extract(struct pj_selector *s, struct pj_node *n, struct pj_node *source,
		    unsigned int low, unsigned int width)
{
	enum mi_opcode opcode = pj_by_width(n, MI_EXT, MI_DEXT);

	/* The fields have five bits, so a sixth bit selects another opcode. */
	if (width > 32)
		opcode = MI_DEXTM;
	else if (low >= 32)
		opcode = MI_DEXTU;
	pj_make(s, n, opcode, { source }, .k.low = low, .k.width = width);
}

static bool select_extract(struct pj_selector *s, struct pj_node *n, unsigned int least_depth)
{
	struct pj_bitfield f;

	if (!pj_has(s, PJ_MIPS_R2) || !pj_match_bitfield(n, pj_is_extract, &f) ||
	    f.depth < least_depth)
		return false;
	extract(s, n, f.source, f.rotation, f.low + f.width);
	return true;
}

static bool select_insert(struct pj_selector *s, struct pj_node *n)
{
	struct pj_bitfield f;
	struct pj_node *into = pj_has(s, PJ_MIPS_R2) ? pj_match_insert(n, pj_is_deposit, &f) : NULL;

	if (into)
		pj_make(s, n, pj_by_width(n, MI_INS, MI_DINS), { f.source, NULL, NULL, into },
			.k.low = f.low, .k.width = f.width);
	return into;
}

static void select_logic(struct pj_selector *s, struct pj_node *n, enum mi_opcode with_immediate,
			 enum mi_opcode with_register)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	u64 value = pj_is_const(b) ? b->imm & (n->op == PJ_AND ? a->known.may : U64_MAX) : 0;
	bool is_short = pj_is_const(b) && value <= U16_MAX;

	/* A short mask leaves a proper 32-bit value, whatever the high half held. */
	if (n->op == PJ_AND && is_short && a->op == PJ_TRUNC)
		a = a->arg[0];
	if (is_short)
		pj_make(s, n, with_immediate, { a }, .k.imm = value);
	else if (pj_is_not(n) && pj_is_foldable(a, PJ_OR))
		pj_make(s, n, MI_NOR, { a->arg[0], a->arg[1] });
	else if (pj_is_not(n))
		pj_make(s, n, MI_NOR, { a });
	else
		on_registers(s, n, with_register);
}

/* @x, without any cast that makes no difference to "@x << @count". */
static struct pj_node *strip_casts(struct pj_compiler *c, struct pj_node *x, unsigned int count)
{
	if (x->op == PJ_TRUNC || (pj_is_extension(x) && count >= 32))
		return x->arg[0];
	if (pj_is_foldable(x, PJ_XOR) && x->arg[0]->op == PJ_TRUNC && pj_is_const(x->arg[1]) &&
	    x->arg[1]->imm <= U16_MAX)
		return pj_plain_imm(c, PJ_XOR, x->arg[0]->arg[0], x->arg[1]->imm);
	return x;
}

static struct pj_node *rotate_by_shifts(struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_node *right = pj_plain(c, PJ_SHR, n->arg[0], n->arg[1]);
	struct pj_node *left = pj_plain_imm(c, PJ_SHL, n->arg[0], n->bits - n->arg[1]->imm);

	return pj_plain(c, PJ_OR, right, left);
}

static void select_shift(struct pj_selector *s, struct pj_node *n)
{
	/* For a word and a doubleword, in the IR's order */
	static const u8 by_constant[2][4] = {
		{ MI_SLL, MI_SRL, MI_SRA, MI_ROTR }, { MI_DSLL, MI_DSRL, MI_DSRA, MI_DROTR },
	};
	static const u8 by_register[2][3] = {
		{ MI_SLLV, MI_SRLV, MI_SRAV }, { MI_DSLLV, MI_DSRLV, MI_DSRAV },
	};
	struct pj_node *a = n->arg[0], *count = n->arg[1];
	unsigned int extended = pj_extended_bits(n);

	if (n->op == PJ_ROR && !pj_has(s, PJ_MIPS_R2)) {
		pj_select_as(s, n, rotate_by_shifts(s->c, n));
	} else if (n->bits == 32 && (extended == 8 || extended == 16) && pj_has(s, PJ_MIPS_R2)) {
		pj_make(s, n, extended == 8 ? MI_SEB : MI_SEH, { a->arg[0] });
	} else if (!pj_is_const(count)) {
		/* The instruction masks the count itself. */
		if (count->op == PJ_AND && pj_is(count->arg[1], n->bits - 1))
			count = count->arg[0];
		pj_make(s, n, by_register[n->bits == 64][n->op - PJ_SHL], { a, count });
	} else if (!select_extract(s, n, 2)) {
		if (n->op == PJ_SHL)
			a = strip_casts(s->c, a, count->imm);
		pj_make(s, n, by_constant[n->bits == 64][n->op - PJ_SHL], { a },
			.k.count = count->imm);
	}
}

/* wsbh and dsbh swap the bytes of every halfword. */
static void select_swap(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *x = n->arg[0];

	if (!pj_has(s, PJ_MIPS_R2)) {
		pj_select_as(s, n, pj_swap_by_shifts(s->c, n));
	} else if (n->op == PJ_SWAP16 && x->known.umax <= U16_MAX) {
		pj_make(s, n, MI_WSBH, { x });
	} else {
		pj_make(s, PJ_TEMPORARY, pj_by_width(n, MI_WSBH, MI_DSBH), { x });
		if (n->op == PJ_SWAP16)
			pj_make(s, n, MI_ANDI, { PJ_TEMPORARY }, .k.imm = U16_MAX);
		else if (n->bits == 32)
			pj_make(s, n, MI_ROTR, { PJ_TEMPORARY }, .k.count = 16);
		else
			pj_make(s, n, MI_DSHD, { PJ_TEMPORARY });
	}
}

static void select_zero_extension(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *source = a->op == PJ_TRUNC ? a->arg[0] : a;

	if (a->known.smin >= 0) {
		pj_select_as(s, n, a);
	} else if (pj_fold_into_load(s, n, a, 4, 0)) {
		return;
	} else if (pj_has(s, PJ_MIPS_R2)) {
		extract(s, n, source, 0, 32);
	} else {
		pj_make(s, PJ_TEMPORARY, MI_DSLL, { source }, .k.count = 32);
		pj_make(s, n, MI_DSRL, { PJ_TEMPORARY }, .k.count = 32);
	}
}

static void select_truncation(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[0];

	if (pj_fits_s32(&a->known))
		pj_select_as(s, n, a);
	else if (a->op == PJ_SHR && pj_is(a->arg[1], 32))
		pj_make(s, n, MI_DSRA, { a->arg[0] }, .k.count = 32);
	else
		pj_make(s, n, MI_SLL, { a });
}

void mi_select(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	switch (n->op) {
	case PJ_ADD:
		if (pj_is_s16(b))
			pj_make(s, n, pj_by_width(n, MI_ADDIU, MI_DADDIU), { a }, .k.imm = b->imm);
		else
			on_registers(s, n, pj_by_width(n, MI_ADDU, MI_DADDU));
		break;
	case PJ_SUB:
		on_registers(s, n, pj_by_width(n, MI_SUBU, MI_DSUBU));
		break;
	case PJ_MUL:
		select_multiply(s, n);
		break;
	case PJ_MULHI:
		through_hi_lo(s, n, pj_by_width(n, MI_MULTU, MI_DMULTU), MI_MFHI);
		break;
	case PJ_QUOTIENT:
		through_hi_lo(s, n, pj_by_width(n, MI_DIVU, MI_DDIVU), MI_MFLO);
		break;
	case PJ_AND:
		/* A short mask alone is better done by andi. */
		if (!pj_is_const(b) || !select_extract(s, n, b->imm > U16_MAX ? 1 : 2))
			select_logic(s, n, MI_ANDI, MI_AND);
		break;
	case PJ_OR:
		if (!select_insert(s, n))
			select_logic(s, n, MI_ORI, MI_OR);
		break;
	case PJ_XOR:
		select_logic(s, n, MI_XORI, MI_XOR);
		break;
	case PJ_SHL ... PJ_ROR:
		select_shift(s, n);
		break;
	case PJ_SWAP16:
	case PJ_SWAP:
		select_swap(s, n);
		break;
	case PJ_CLZ:
		pj_make(s, n, pj_by_width(n, MI_CLZ, MI_DCLZ), { a });
		break;
	case PJ_ZEXT:
		select_zero_extension(s, n);
		break;
	case PJ_SEXT:
		pj_select_as(s, n, a);
		break;
	case PJ_TRUNC:
		select_truncation(s, n);
		break;
	case PJ_CMP:
		mi_select_compare(s, n);
		break;
	case PJ_SELECT:
		mi_select_choice(s, n);
		break;
	case PJ_BRANCH:
		mi_select_branch(s, n);
		break;
	case PJ_LOAD:
		select_load(s, n);
		break;
	case PJ_STORE:
		select_store(s, n);
		break;
	case PJ_REGISTER:
		pj_make(s, n, MI_MOVE_GP);
		break;
	case PJ_ATOMIC:
		select_update(s, n);
		break;
	}
}
