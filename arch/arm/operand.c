// SPDX-License-Identifier: GPL-2.0
/*
 * The operations that one A32 instruction can do. Each is only described, so
 * that the caller can also make it conditional.
 */
#include "arm.h"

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
	struct pj_node *value = shift->arg[0], *count = shift->arg[1];

	opcode |= A32_SHIFT(shift->op);
	if (!pj_is_const(count))
		return *PJ_INSN(A32_FORM_DATA, 0, opcode | A32_BY_REGISTER, first, value, count);
	return *PJ_INSN(A32_FORM_DATA, 0, opcode | A32_BY_CONSTANT(count->imm), first, value);
}

static struct pj_instruction unary(u32 opcode, struct pj_node *operand)
{
	return *PJ_INSN(A32_FORM_OTHER, 0, opcode, NULL, operand);
}

struct pj_instruction a32_data(u32 opcode, struct pj_node *first, struct pj_node *second)
{
	if (a32_is_immediate(second))
		return with_immediate(opcode, first, second->imm);
	if (a32_is_shift(second))
		return with_shift(opcode, first, second);
	return *PJ_INSN(A32_FORM_DATA, 0, opcode, first, second);
}

/* Would @a gain more than @b from being the second operand? */
static bool is_better_second(const struct pj_node *a, const struct pj_node *b)
{
	if (a32_is_immediate(a) || a32_is_immediate(b))
		return !a32_is_immediate(b);
	/* Of two shifts, the one with fewer users is likelier to vanish. */
	return a32_is_shift(a) && (!a32_is_shift(b) || a->uses < b->uses);
}

/* @reversed is the opcode for the operands in the other order. */
static struct pj_instruction either_way(u32 opcode, u32 reversed, struct pj_node *a,
					struct pj_node *b)
{
	if (is_better_second(a, b))
		return a32_data(reversed, b, a);
	return a32_data(opcode, a, b);
}

static struct pj_instruction multiply(struct pj_compiler *c, u32 opcode,
				      const struct pj_node *product, struct pj_node *addend)
{
	enum a32_form form = pj_has(c, PJ_ARM_V6) ? A32_FORM_MULTIPLY : A32_FORM_MULTIPLY_V5;

	return *PJ_INSN(form, 0, opcode, product->arg[0], product->arg[1], addend);
}

/* Would @n need a multiply instruction? A factor of 2^k + 1 is one shifted add. */
static bool is_real_product(const struct pj_node *n)
{
	return pj_is_sole(n, PJ_MUL) &&
	       !(pj_is_const(n->arg[1]) && hweight32(n->arg[1]->imm - 1) == 1);
}

/* The addition that would apply the mask @n to its second operand for free; or 0. */
static u32 extending_add(struct pj_compiler *c, const struct pj_node *n)
{
	if (!pj_has(c, PJ_ARM_V6) || !pj_is_sole(n, PJ_AND))
		return 0;
	if (pj_is(n->arg[1], 0xff))
		return A32_UXTAB;
	return pj_is(n->arg[1], 0xffff) ? A32_UXTAH : 0;
}

static struct pj_instruction sum(struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (a32_is_immediate(b))
		return with_immediate(A32_ADD, a, b->imm);
	if (a32_is_negated_immediate(b))
		return with_immediate(A32_SUB, a, -b->imm);
	for (unsigned int side = 0; side < 2; side++) {
		struct pj_node *part = n->arg[side], *other = n->arg[!side];
		u32 extending = extending_add(c, part);

		if (is_real_product(part))
			return multiply(c, A32_MLA, part, other);
		if (extending && !a32_is_shift(other))
			return *PJ_INSN(A32_FORM_OTHER, 0, extending, other, part->arg[0]);
	}
	return either_way(A32_ADD, A32_ADD, a, b);
}

static struct pj_instruction extract(u32 opcode, struct pj_node *source, unsigned int low,
				     unsigned int width)
{
	return unary(opcode | (width - 1) << 16 | low << 7, source);
}

static struct pj_instruction extract_field(const struct pj_field *f)
{
	return extract(A32_UBFX, f->source, f->rotation, f->low + f->width);
}

static struct pj_instruction insert_field(const struct pj_field *f, struct pj_node *into)
{
	u32 word = A32_BFI | (f->low + f->width - 1) << 16 | f->low << 7;

	return *PJ_INSN(A32_FORM_OTHER, 0, word, NULL, f->source, NULL, into);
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
		return extract_field(&f);
	if (a32_fits(b->imm & a->fact.may))
		return with_immediate(A32_AND, a, b->imm & a->fact.may);
	if (a32_fits(~b->imm & a->fact.may))
		return with_immediate(A32_BIC, a, ~b->imm & a->fact.may);
	if (field)
		return extract_field(&f);
	if (pj_has(c, PJ_ARM_V6) && pj_is(b, 0xffff))
		return unary(A32_UXTH, a);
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
		return insert_field(&f, into);
	return either_way(opcode, opcode, n->arg[0], n->arg[1]);
}

static struct pj_instruction shift(struct pj_compiler *c, struct pj_node *n)
{
	unsigned int extended = pj_extended_bits(n);
	struct pj_field f;

	if (extended && pj_has(c, PJ_ARM_V7))
		return extract(A32_SBFX, n->arg[0]->arg[0], 0, extended);
	if ((extended == 8 || extended == 16) && pj_has(c, PJ_ARM_V6))
		return unary(extended == 8 ? A32_SXTB : A32_SXTH, n->arg[0]->arg[0]);
	if (pj_has(c, PJ_ARM_V7) && pj_match_field(n, pj_is_extract, &f) && f.depth > 1)
		return extract_field(&f);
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
		if (is_real_product(b) && pj_has(c, PJ_ARM_V7))
			*out = multiply(c, A32_MLS, b, a);
		else
			*out = either_way(A32_SUB, A32_RSB, a, b);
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
		*out = unary(A32_CLZ, a);
		return true;
	case PJ_SWAP:
		*out = unary(A32_REV, a);
		return pj_has(c, PJ_ARM_V6);
	case PJ_SWAP16:
		/* It swaps the high halfword too, so that must be zero. */
		*out = unary(A32_REV16, a);
		return pj_has(c, PJ_ARM_V6) && a->fact.umax <= U16_MAX;
	default:
		return false;
	}
}
