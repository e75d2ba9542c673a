// SPDX-License-Identifier: GPL-2.0
/*
 * Matches the operations that one A32 instruction can do. Each is returned as a
 * pattern, so that the caller can also make it conditional.
 */
#include "arm.h"

/* Is @n a shift that can be folded into a second operand? */
bool a32_is_shift(const struct pj_node *n)
{
	return pj_is_shift(n->op) && !pj_is_const(n->arg[0]) &&
	       (pj_is_const(n->arg[1]) || n->uses == 1);
}

static struct pj_pattern with_immediate(enum a32_opcode opcode, struct pj_node *first, u32 value)
{
	return PJ_PATTERN(opcode, { first }, .k.imm = value);
}

static struct pj_pattern with_shift(enum a32_opcode opcode, struct pj_node *first,
				    const struct pj_node *shift)
{
	struct pj_node *value = shift->arg[0], *count = shift->arg[1];

	if (!pj_is_const(count))
		return PJ_PATTERN(opcode, { first, value, count }, .k.shift = shift->op);
	return PJ_PATTERN(opcode, { first, value }, .k.shift = shift->op, .k.count = count->imm);
}

struct pj_pattern a32_data(enum a32_opcode opcode, struct pj_node *first, struct pj_node *second)
{
	if (a32_is_immediate(second))
		return with_immediate(opcode, first, second->imm);
	if (a32_is_shift(second))
		return with_shift(opcode, first, second);
	return PJ_PATTERN(opcode, { first, second });
}

/* Would @a gain more than @b from being the second operand? */
static bool is_better_second(const struct pj_node *a, const struct pj_node *b)
{
	if (a32_is_immediate(a) || a32_is_immediate(b))
		return !a32_is_immediate(b);
	/* Of two shifts, the one with fewer users is likelier to vanish. */
	return a32_is_shift(a) && (!a32_is_shift(b) || a->uses < b->uses);
}

/* "a op b" in the better order of operands. @reversed is the opcode for the other order. */
struct pj_pattern a32_either_way(enum a32_opcode opcode, enum a32_opcode reversed,
				 struct pj_node *a, struct pj_node *b)
{
	if (is_better_second(a, b))
		return a32_data(reversed, b, a);
	return a32_data(opcode, a, b);
}

/* Before ARMv6 a product may not overwrite its first factor. */
static struct pj_pattern multiply(struct pj_selector *s, enum a32_opcode opcode,
				  const struct pj_node *product, struct pj_node *addend)
{
	return PJ_PATTERN(opcode, { product->arg[0], product->arg[1], addend },
			  .traits = pj_has(s, PJ_ARM_V6) ? 0 : PJ_EARLY_CLOBBER);
}

/* Would @n need a multiply instruction? A factor of 2^k + 1 is one shifted add. */
static bool is_real_product(const struct pj_node *n)
{
	return pj_is_foldable(n, PJ_MUL) &&
	       !(pj_is_const(n->arg[1]) && hweight32(n->arg[1]->imm - 1) == 1);
}

/* The addition that would apply the mask @n to its second operand for free; or 0. */
static enum a32_opcode extending_add(struct pj_selector *s, const struct pj_node *n)
{
	if (!pj_has(s, PJ_ARM_V6) || !pj_is_foldable(n, PJ_AND))
		return 0;
	if (pj_is(n->arg[1], 0xff))
		return A32_UXTAB;
	return pj_is(n->arg[1], 0xffff) ? A32_UXTAH : 0;
}

static struct pj_pattern sum(struct pj_selector *s, const struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (a32_is_immediate(b))
		return with_immediate(A32_ADD, a, b->imm);
	if (a32_is_negated_immediate(b))
		return with_immediate(A32_SUB, a, -b->imm);
	for (unsigned int side = 0; side < 2; side++) {
		struct pj_node *part = n->arg[side], *other = n->arg[!side];
		enum a32_opcode extending = extending_add(s, part);

		if (is_real_product(part))
			return multiply(s, A32_MLA, part, other);
		if (extending && !a32_is_shift(other))
			return PJ_PATTERN(extending, { other, part->arg[0] });
	}
	return a32_either_way(A32_ADD, A32_ADD, a, b);
}

static struct pj_pattern extract(const struct pj_bitfield *f)
{
	return PJ_PATTERN(A32_UBFX, { f->source }, .k.low = f->rotation,
			  .k.width = f->low + f->width);
}

static struct pj_pattern mask(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	struct pj_bitfield f;
	bool extracts = pj_has(s, PJ_ARM_V7) && pj_match_bitfield(n, pj_is_extract, &f);

	if (pj_is_not(a) && !pj_is_const(b))
		swap(a, b);
	if (pj_is_not(b))
		return a32_data(A32_BIC, a, b->arg[0]);
	if (!pj_is_const(b))
		return a32_either_way(A32_AND, A32_AND, a, b);
	if (extracts && f.depth > 1)
		return extract(&f);
	if (a32_fits(b->imm & a->known.may))
		return with_immediate(A32_AND, a, b->imm & a->known.may);
	if (a32_fits(~b->imm & a->known.may))
		return with_immediate(A32_BIC, a, ~b->imm & a->known.may);
	if (extracts)
		return extract(&f);
	if (pj_has(s, PJ_ARM_V6) && pj_is(b, 0xffff))
		return PJ_PATTERN(A32_UXTH, { a });
	return a32_either_way(A32_AND, A32_AND, a, b);
}

static struct pj_pattern combine(struct pj_selector *s, struct pj_node *n, enum a32_opcode opcode)
{
	struct pj_node *into;
	struct pj_bitfield f;

	if (pj_is_not(n))
		return a32_data(A32_MVN, NULL, n->arg[0]);
	into = pj_has(s, PJ_ARM_V7) ? pj_match_insert(n, pj_is_deposit, &f) : NULL;
	/* A lone shift is free as an operand, and then nothing is overwritten. */
	if (into && (f.depth > 1 || (into != n->arg[0] && into != n->arg[1])))
		return PJ_PATTERN(A32_BFI, { f.source, NULL, NULL, into },
				  .k.low = f.low, .k.width = f.width);
	return a32_either_way(opcode, opcode, n->arg[0], n->arg[1]);
}

static struct pj_pattern shift(struct pj_selector *s, struct pj_node *n)
{
	unsigned int extended = pj_extended_bits(n);
	struct pj_bitfield f;

	if (extended && pj_has(s, PJ_ARM_V7))
		return PJ_PATTERN(A32_SBFX, { n->arg[0]->arg[0] }, .k.width = extended);
	if ((extended == 8 || extended == 16) && pj_has(s, PJ_ARM_V6))
		return PJ_PATTERN(extended == 8 ? A32_SXTB : A32_SXTH, { n->arg[0]->arg[0] });
	if (pj_has(s, PJ_ARM_V7) && pj_match_bitfield(n, pj_is_extract, &f) && f.depth > 1)
		return extract(&f);
	return with_shift(A32_MOV, NULL, n);
}

/* The one instruction that does @n, given its constants in registers. Without one, opcode is 0. */
struct pj_pattern a32_match(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	bool v6 = pj_has(s, PJ_ARM_V6);

	switch (n->op) {
	case PJ_ADD:
		return sum(s, n);
	case PJ_SUB:
		if (is_real_product(b) && pj_has(s, PJ_ARM_V7))
			return multiply(s, A32_MLS, b, a);
		return a32_either_way(A32_SUB, A32_RSB, a, b);
	case PJ_MUL:
		return multiply(s, A32_MUL, n, NULL);
	case PJ_MULHI:
		return multiply(s, A32_UMULH, n, NULL);
	case PJ_QUOTIENT:
		return multiply(s, A32_UDIV, n, NULL);
	case PJ_AND:
		return mask(s, n);
	case PJ_OR:
	case PJ_XOR:
		return combine(s, n, n->op == PJ_OR ? A32_ORR : A32_EOR);
	case PJ_SHL ... PJ_ROR:
		return shift(s, n);
	case PJ_CLZ:
		return PJ_PATTERN(A32_CLZ, { a });
	case PJ_SWAP:
		return PJ_PATTERN(v6 ? A32_REV : 0, { a });
	case PJ_SWAP16:
		/* rev16 swaps the high halfword too, so that must be zero. */
		return PJ_PATTERN(v6 && a->known.umax <= U16_MAX ? A32_REV16 : 0, { a });
	default:
		return PJ_PATTERN(0);
	}
}
