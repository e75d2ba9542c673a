// SPDX-License-Identifier: GPL-2.0
/* Selects logic, shifts and extensions, most of which are one rotate-and-mask instruction. */
#include "powerpc.h"

static struct pj_pattern rotation(enum pw_opcode opcode, struct pj_node *source, unsigned int count,
				  unsigned int low, unsigned int width)
{
	return PJ_PATTERN(opcode, { source }, .k = { .count = count, .low = low, .width = width });
}

static bool comes_from_low_word(const struct pj_bitfield *f)
{
	return (f->low + f->rotation) % 64 + f->width <= 32;
}

static bool is_within_word(const struct pj_bitfield *f)
{
	return f->bits == 32 || (comes_from_low_word(f) && f->low + f->width <= 32);
}

/* A mask of a word may wrap around, so it is enough that its zeros are one run. */
static bool has_wrapping_mask(const struct pj_bitfield *f)
{
	u32 gap = ~f->mask, lowest = gap & -gap;

	return f->bits == 32 && f->mask && gap && !((gap + lowest) & gap);
}

/* The instruction that makes @f. Its opcode is 0 if there is none. */
static struct pj_pattern rotate_and_mask(const struct pj_bitfield *f)
{
	unsigned int left = -f->rotation % f->bits, end = f->low + f->width;

	if (!f->width)
		return rotation(has_wrapping_mask(f) ? PW_RLWINM : 0, f->source, left,
				fls64((u32)~f->mask) % 32, hweight32(f->mask));
	if (is_within_word(f))
		return rotation(PW_RLWINM, f->source, left % 32, f->low, f->width);
	if (pj_same_mask(f, pj_mask(end)))
		return rotation(PW_RLDICL, f->source, left, 0, end);
	if (pj_same_mask(f, U64_MAX << f->low))
		return rotation(PW_RLDICR, f->source, left, f->low, 64 - f->low);
	if (left <= f->low && pj_same_mask(f, pj_mask(end) & U64_MAX << left))
		return rotation(PW_RLDIC, f->source, left, left, end - left);
	return PJ_PATTERN(0);
}

static bool can_rotate_and_mask(const struct pj_bitfield *f)
{
	return rotate_and_mask(f).opcode;
}

static bool can_insert(const struct pj_bitfield *f)
{
	return f->width && (is_within_word(f) || !((f->rotation + f->low) % 64));
}

static void make_mask(struct pj_selector *s, struct pj_node *n, struct pj_pattern pattern)
{
	/* A mask of a word that wraps around covers the high half too. */
	pattern.traits = pattern.k.low + pattern.k.width <= 32 ? PJ_ZERO_EXTENDS : 0;
	pj_instantiate(s, n, &pattern);
}

static void make_insert(struct pj_selector *s, struct pj_node *n, struct pj_pattern pattern,
			struct pj_node *into)
{
	pattern.arg[PJ_TIED_ARG] = into;
	pj_instantiate(s, n, &pattern);
}

static bool select_bitfield(struct pj_selector *s, struct pj_node *n)
{
	struct pj_bitfield f;

	if (!pj_match_bitfield(n, can_rotate_and_mask, &f))
		return false;
	/* Bits that come from the low word need no extension first. */
	if (f.width && f.source->op == PJ_ZEXT && is_within_word(&f))
		f.source = f.source->arg[0];
	make_mask(s, n, rotate_and_mask(&f));
	return true;
}

static bool select_insert(struct pj_selector *s, struct pj_node *n)
{
	struct pj_bitfield f;
	struct pj_node *into = pj_match_insert(n, can_insert, &f);

	if (!into)
		return false;
	if (f.source->op == PJ_ZEXT && comes_from_low_word(&f))
		f.source = f.source->arg[0];
	if (is_within_word(&f))
		make_insert(s, n, rotation(PW_RLWIMI, f.source, -f.rotation % 32, f.low, f.width),
			    into);
	else
		make_insert(s, n, rotation(PW_RLDIMI, f.source, f.low, f.low, f.width), into);
	return true;
}

/* Returns false unless @value lies in one of the two low halfwords. */
static bool select_immediate(struct pj_selector *s, struct pj_node *n, enum pw_opcode low,
			     enum pw_opcode high, u64 value)
{
	if (value <= U16_MAX)
		pj_make(s, n, low, { n->arg[0] }, .k.imm = value);
	else if (value <= U32_MAX && !(u16)value)
		pj_make(s, n, high, { n->arg[0] }, .k.imm = value >> 16);
	else
		return false;
	return true;
}

static void select_registers(struct pj_selector *s, struct pj_node *n, enum pw_opcode plain,
			     enum pw_opcode with_complement)
{
	unsigned int side = pj_is_not(n->arg[1]) ? 1 : 0;

	if (pj_is_not(n->arg[side]))
		pj_make(s, n, with_complement, { n->arg[!side], n->arg[side]->arg[0] });
	else
		pj_make(s, n, plain, { n->arg[0], n->arg[1] });
}

static void select_not(struct pj_selector *s, struct pj_node *n)
{
	static const u8 complements[] = { [PJ_AND] = PW_NAND, [PJ_OR] = PW_NOR, [PJ_XOR] = PW_EQV };
	struct pj_node *a = n->arg[0];

	if (a->uses == 1 && pj_is_bitwise(a->op) && !pj_is_const(a->arg[1]))
		pj_make(s, n, complements[a->op], { a->arg[0], a->arg[1] });
	else
		pj_make(s, n, PW_NOR, { a, a });
}

static void select_and(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (select_bitfield(s, n))
		return;
	if (!pj_is_const(b) || !select_immediate(s, n, PW_ANDI, PW_ANDIS, b->imm & a->known.may))
		select_registers(s, n, PW_AND, PW_ANDC);
}

static void select_or(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *b = n->arg[1], *upper;
	bool exclusive = n->op == PJ_XOR;

	if (pj_is_const(b) && select_immediate(s, n, exclusive ? PW_XORI : PW_ORI,
					       exclusive ? PW_XORIS : PW_ORIS, b->imm))
		return;
	if (pj_is_const(b) && b->imm <= U32_MAX && pj_is_rarely_used(s, b)) {
		upper = pj_plain_imm(s->c, n->op, n->arg[0], b->imm & ~U16_MAX);
		pj_select_as(s, n, pj_plain_imm(s->c, n->op, upper, b->imm & U16_MAX));
	} else if (!select_insert(s, n)) {
		select_registers(s, n, exclusive ? PW_XOR : PW_OR, exclusive ? PW_EQV : PW_ORC);
	}
}

static void select_shift(struct pj_selector *s, struct pj_node *n)
{
	/* In the IR's order, for a word and a doubleword */
	static const u8 by_register[][2] = {
		{ PW_SLW, PW_SLD }, { PW_SRW, PW_SRD }, { PW_SRAW, PW_SRAD },
	};
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	unsigned int extended = pj_extended_bits(n);

	if (!pj_is_const(b))
		pj_make(s, n, by_register[n->op - PJ_SHL][n->bits == 64], { a, b });
	else if (extended == 8 || extended == 16)
		pj_make(s, n, extended == 8 ? PW_EXTSB : PW_EXTSH, { a->arg[0] });
	else if (n->op == PJ_SAR)
		pj_make(s, n, pj_by_width(n, PW_SRAWI, PW_SRADI), { a }, .k.count = b->imm);
	/* If no bit field matches, the result is known to be zero. */
	else if (!select_bitfield(s, n))
		pj_make(s, n, PW_ADDI);
}

/* Rotating by a byte puts two bytes in place, and each of the others is one insertion. */
static void select_swap(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *x = n->arg[0];

	if (n->op == PJ_SWAP16 || n->bits == 64) {
		pj_select_as(s, n, pj_swap_by_shifts(s->c, n));
		return;
	}
	make_mask(s, PJ_TEMPORARY, rotation(PW_RLWINM, x, 8, 0, 32));
	make_insert(s, PJ_TEMPORARY, rotation(PW_RLWIMI, x, 24, 24, 8), PJ_TEMPORARY);
	make_insert(s, n, rotation(PW_RLWIMI, x, 24, 8, 8), PJ_TEMPORARY);
}

void pw_select_bits(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[0];

	switch (n->op) {
	case PJ_AND:
		select_and(s, n);
		break;
	case PJ_OR:
	case PJ_XOR:
		if (pj_is_not(n))
			select_not(s, n);
		else
			select_or(s, n);
		break;
	case PJ_SHL ... PJ_ROR:
		select_shift(s, n);
		break;
	case PJ_SWAP16:
	case PJ_SWAP:
		select_swap(s, n);
		break;
	case PJ_CLZ:
		pj_make(s, n, pj_by_width(n, PW_CNTLZW, PW_CNTLZD), { a });
		break;
	case PJ_POPCOUNT:
		pj_make(s, n, pj_by_width(n, PW_POPCNTW, PW_POPCNTD), { a });
		break;
	case PJ_ZEXT:
		make_mask(s, n, rotation(PW_RLDICL, a, 0, 0, 32));
		break;
	case PJ_SEXT:
		pj_make(s, n, PW_EXTSW, { a });
		break;
	case PJ_TRUNC:
		pj_select_as(s, n, a);
		break;
	}
}

/* Does the definition of @vreg leave the high half zero, whatever its operands hold? */
static bool always_clears(const struct pj_mfunction *f, u32 vreg)
{
	const struct pj_minsn *def = f->defs[vreg];

	if (def && def->opcode == PJ_M_COPY)
		def = f->defs[def->arg[0]];
	if (def && def->opcode == PJ_M_CONST)
		return def->k.value >= 0 && def->k.value <= U32_MAX;
	return def && def->traits & PJ_ZERO_EXTENDS;
}

bool pw_clears_high_half(const struct pj_mfunction *f, u32 vreg)
{
	const struct pj_minsn *def = f->defs[vreg];

	switch (def ? def->opcode : PJ_M_INCOMING) {
	case PJ_M_PHI:
		pj_for_in(e, def->block) {
			if (!always_clears(f, e->args[def->k.imm]))
				return false;
		}
		return true;
	case PW_ORI ... PW_XORIS:
		return always_clears(f, def->arg[0]);
	case PW_RLWIMI:
		return always_clears(f, def->arg[PJ_TIED_ARG]);
	case PW_OR:
	case PW_XOR:
		return always_clears(f, def->arg[0]) && always_clears(f, def->arg[1]);
	case PW_AND:
		return always_clears(f, def->arg[0]) || always_clears(f, def->arg[1]);
	default:
		return always_clears(f, vreg);
	}
}

bool pw_is_redundant(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return insn->opcode == PW_RLDICL && !insn->k.count && insn->k.width == 32 &&
	       pw_clears_high_half(f, insn->arg[0]);
}
