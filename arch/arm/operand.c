// SPDX-License-Identifier: GPL-2.0
/*
 * The operations that one A32 instruction can do. Each is only described, so
 * that the caller can also make it conditional.
 */
#include "arm.h"

static bool fits(const struct pj_node *n)
{
	return pj_is_const(n) && a32_immediate(n->imm) >= 0;
}

/* Can @n be had for free as a second operand? */
bool a32_is_shift(const struct pj_node *n)
{
	return pj_is_shift(n->op) && !pj_is_const(n->arg[0]) &&
	       (pj_is_const(n->arg[1]) || n->uses == 1);
}

static struct pj_instruction with_immediate(u32 opcode, struct pj_node *first, u32 value)
{
	return *PJ_INSN(A32_FORM_DATA, 0, opcode | A32_IMMEDIATE | a32_immediate(value), first);
}

static struct pj_instruction with_shift(u32 opcode, struct pj_node *first,
					const struct pj_node *shift)
{
	struct pj_node *count = shift->arg[1];

	opcode |= (shift->op - PJ_SHL) << 5;
	if (pj_is_const(count))
		return *PJ_INSN(A32_FORM_DATA, 0, opcode | count->imm << 7, first, shift->arg[0]);
	return *PJ_INSN(A32_FORM_DATA, 0, opcode | A32_BY_REGISTER, first, shift->arg[0], count);
}

struct pj_instruction a32_data(u32 opcode, struct pj_node *first, struct pj_node *second)
{
	if (fits(second))
		return with_immediate(opcode, first, second->imm);
	if (a32_is_shift(second))
		return with_shift(opcode, first, second);
	return *PJ_INSN(A32_FORM_DATA, 0, opcode, first, second);
}

/* @reversed is the opcode for the operands in the other order. */
static struct pj_instruction either_way(u32 opcode, u32 reversed, struct pj_node *a,
					struct pj_node *b)
{
	if (!fits(b) && (fits(a) || (a32_is_shift(a) && (!a32_is_shift(b) || b->uses > a->uses))))
		return a32_data(reversed, b, a);
	return a32_data(opcode, a, b);
}

static struct pj_instruction multiply(struct pj_compiler *c, u32 opcode,
				      const struct pj_node *product, struct pj_node *addend)
{
	return *PJ_INSN(pj_has(c, PJ_ARM_V6) ? A32_FORM_MULTIPLY : A32_FORM_MULTIPLY_V5, 0, opcode,
			product->arg[0], product->arg[1], addend);
}

/* Would the product need a multiply instruction of its own? */
static bool is_real_product(const struct pj_node *n)
{
	return pj_is_sole(n, PJ_MUL) &&
	       !(pj_is_const(n->arg[1]) && hweight32(n->arg[1]->imm - 1) == 1);
}

static struct pj_instruction sum(struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (pj_is_const(b) && !fits(b) && a32_immediate(-b->imm) >= 0)
		return with_immediate(A32_SUB, a, -b->imm);
	for (unsigned int side = 0; side < 2 && !fits(b); side++) {
		struct pj_node *part = n->arg[side], *other = n->arg[!side];

		if (is_real_product(part))
			return multiply(c, A32_MLA, part, other);
		if (pj_has(c, PJ_ARM_V6) && pj_is_sole(part, PJ_AND) && !a32_is_shift(other) &&
		    (pj_is(part->arg[1], 0xff) || pj_is(part->arg[1], 0xffff)))
			return *PJ_INSN(A32_FORM_OTHER, 0, pj_is(part->arg[1], 0xff) ? A32_UXTAB :
					A32_UXTAH, other, part->arg[0]);
	}
	return either_way(A32_ADD, A32_ADD, a, b);
}

static struct pj_instruction extract(u32 opcode, struct pj_node *source, unsigned int low,
				     unsigned int width)
{
	return *PJ_INSN(A32_FORM_OTHER, 0, opcode | (width - 1) << 16 | low << 7, NULL, source);
}

static struct pj_instruction mask(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	struct pj_field f;
	bool field = pj_has(c, PJ_ARM_V7) && pj_match_field(n, pj_is_extract, &f);

	if (pj_is_not(a) && !pj_is_const(b))
		swap(a, b);
	if (pj_is_not(b))
		return a32_data(A32_BIC, a, b->arg[0]);
	if (!pj_is_const(b))
		return either_way(A32_AND, A32_AND, a, b);
	if (field && f.depth > 1)
		return extract(A32_UBFX, f.source, f.rotation, f.low + f.width);
	if (a32_immediate(b->imm & a->fact.may) >= 0)
		return with_immediate(A32_AND, a, b->imm & a->fact.may);
	if (a32_immediate(~b->imm & a->fact.may) >= 0)
		return with_immediate(A32_BIC, a, ~b->imm & a->fact.may);
	if (field)
		return extract(A32_UBFX, f.source, f.rotation, f.low + f.width);
	if (pj_has(c, PJ_ARM_V6) && pj_is(b, 0xffff))
		return *PJ_INSN(A32_FORM_OTHER, 0, A32_UXTH, NULL, a);
	return either_way(A32_AND, A32_AND, a, b);
}

static struct pj_instruction combine(struct pj_compiler *c, struct pj_node *n, u32 opcode)
{
	struct pj_node *into;
	struct pj_field f;

	if (pj_is_not(n))
		return a32_data(A32_MVN, NULL, n->arg[0]);
	into = pj_has(c, PJ_ARM_V7) ? pj_match_insert(n, pj_is_deposit, &f) : NULL;
	/* A lone shift is free as an operand, and then nothing is overwritten. */
	if (into && (f.depth > 1 || (into != n->arg[0] && into != n->arg[1])))
		return *PJ_INSN(A32_FORM_OTHER, 0,
				A32_BFI | (f.low + f.width - 1) << 16 | f.low << 7, NULL, f.source,
				NULL, into);
	return either_way(opcode, opcode, n->arg[0], n->arg[1]);
}

static struct pj_instruction shift(struct pj_compiler *c, struct pj_node *n)
{
	unsigned int extended = pj_extended_bits(n);
	struct pj_field f;

	if (extended && pj_has(c, PJ_ARM_V7))
		return extract(A32_SBFX, n->arg[0]->arg[0], 0, extended);
	if ((extended == 8 || extended == 16) && pj_has(c, PJ_ARM_V6))
		return *PJ_INSN(A32_FORM_OTHER, 0, extended == 8 ? A32_SXTB : A32_SXTH, NULL,
				n->arg[0]->arg[0]);
	if (pj_has(c, PJ_ARM_V7) && pj_match_field(n, pj_is_extract, &f) && f.depth > 1)
		return extract(A32_UBFX, f.source, f.rotation, f.low + f.width);
	return with_shift(A32_MOV, NULL, n);
}

/* Returns false unless one instruction does @n, given its constants in registers. */
bool a32_describe(struct pj_compiler *c, struct pj_node *n, struct pj_instruction *out)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	switch (n->op) {
	case PJ_ADD:
		*out = sum(c, n);
		return true;
	case PJ_SUB:
		*out = is_real_product(b) && pj_has(c, PJ_ARM_V7) ?
			       multiply(c, A32_MLS, b, a) :
			       either_way(A32_SUB, A32_RSB, a, b);
		return true;
	case PJ_MUL:
		*out = multiply(c, A32_MUL, n, NULL);
		return true;
	case PJ_MULHI:
		*out = multiply(c, A32_UMULL | A32_RD(A32_LR), n, NULL);
		out->traits = PJ_USES_SCRATCH;
		return true;
	case PJ_QUOTIENT:
		*out = multiply(c, A32_UDIV, n, NULL);
		return true;
	case PJ_AND:
		*out = mask(c, n);
		return true;
	case PJ_OR:
	case PJ_XOR:
		*out = combine(c, n, n->op == PJ_OR ? A32_ORR : A32_EOR);
		return true;
	case PJ_SHL:
	case PJ_SHR:
	case PJ_SAR:
	case PJ_ROR:
		*out = shift(c, n);
		return true;
	case PJ_CLZ:
		*out = *PJ_INSN(A32_FORM_OTHER, 0, A32_CLZ, NULL, a);
		return true;
	case PJ_SWAP:
	case PJ_SWAP16:
		*out = *PJ_INSN(A32_FORM_OTHER, 0, n->op == PJ_SWAP ? A32_REV : A32_REV16, NULL, a);
		return pj_has(c, PJ_ARM_V6) && (n->op == PJ_SWAP || a->fact.umax <= U16_MAX);
	default:
		return false;
	}
}
