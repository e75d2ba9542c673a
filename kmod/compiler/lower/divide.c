// SPDX-License-Identifier: GPL-2.0
/*
 * Reduces the four divisions of RFC 9669 to one unsigned quotient, and that to a
 * multiplication, an instruction or a call. It needs nothing, and leaves PJ_QUOTIENT as
 * the only division, on CPUs that have one.
 */
#include "passes.h"

/* What a division can grow to, in bytecode instructions. */
#define EXPANDED_LENGTH 16

static struct pj_node *shift_down(struct pj_compiler *c, struct pj_node *x, unsigned int count)
{
	return pj_build_imm(c, PJ_SHR, x, count);
}

static struct pj_node *multiply_high(struct pj_compiler *c, struct pj_node *x, u64 factor)
{
	struct pj_node *low, *high, *sum, *carry;

	if (x->bits <= c->word_bits)
		return pj_build_imm(c, PJ_MULHI, x, factor);

	/* Long multiplication, in products of 32 by 32 bits. */
	low = pj_build_imm(c, PJ_AND, x, U32_MAX);
	high = shift_down(c, x, 32);
	sum = shift_down(c, pj_build_imm(c, PJ_MUL, low, (u32)factor), 32);
	sum = pj_build(c, PJ_ADD, sum, pj_build_imm(c, PJ_MUL, high, (u32)factor));
	carry = shift_down(c, sum, 32);
	sum = pj_build_imm(c, PJ_AND, sum, U32_MAX);
	sum = pj_build(c, PJ_ADD, sum, pj_build_imm(c, PJ_MUL, low, factor >> 32));
	sum = pj_build(c, PJ_ADD, carry, shift_down(c, sum, 32));
	return pj_build(c, PJ_ADD, sum, pj_build_imm(c, PJ_MUL, high, factor >> 32));
}

/*
 * With factor = 2^power / divisor rounded up, x * factor >> power is the quotient as long
 * as x times the rounding error stays below 2^power.
 */
static struct pj_node *divide_by_constant(struct pj_compiler *c, struct pj_node *x, u64 divisor)
{
	unsigned int bits = x->bits, used = fls64(x->known.umax), last = bits + fls64(divisor);
	u64 factor = 0, remainder = 1;
	struct pj_node *high, *rest;

	if (divisor > x->known.umax / 2)
		return pj_resize(c, pj_compare_imm(c, PJ_GE, x, divisor), bits);
	for (unsigned int power = 1; power <= last; power++) {
		/* One step of long division: factor and remainder are those of 2^power. */
		factor *= 2;
		remainder *= 2;
		if (remainder >= divisor) {
			factor++;
			remainder -= divisor;
		}
		if (power == last || power < used)
			continue;
		if (fls64(divisor - remainder - 1) > (int)(power - used))
			continue;
		if (power >= bits)
			return shift_down(c, multiply_high(c, x, factor + 1), power - bits);
		if (fls64(factor + 1) + used <= bits)
			return shift_down(c, pj_build_imm(c, PJ_MUL, x, factor + 1), power);
	}
	/* The factor has one bit too many. Add x for that bit, halving so as not to overflow. */
	high = multiply_high(c, x, (factor + 1) & pj_mask(bits));
	rest = shift_down(c, pj_build(c, PJ_SUB, x, high), 1);
	return shift_down(c, pj_build(c, PJ_ADD, rest, high), last - bits - 1);
}

static struct pj_node *unsigned_quotient(struct pj_compiler *c, struct pj_node *a,
					 struct pj_node *b)
{
	struct pj_node *zero, *args[2] = { a }, *result;
	enum pj_routine routine = a->bits == 32 ? PJ_ROUTINE_UDIV32 : PJ_ROUTINE_UDIV64;

	/* The builder folds a division by zero or by a power of two. */
	if (pj_is_const(b) && hweight64(b->imm) < 2)
		return pj_build(c, PJ_UDIV, a, b);
	if (pj_is_const(b))
		return divide_by_constant(c, a, b->imm);
	zero = pj_compare_imm(c, PJ_EQ, b, 0);
	if (c->cpu.divides && a->bits <= c->word_bits) {
		result = pj_build(c, PJ_QUOTIENT, a, b);
	} else {
		args[1] = pj_build_select(c, zero, pj_const(c, b->bits, 1), b);
		result = pj_resize(c, pj_call(c, c->request->routines[routine], args, 2), a->bits);
	}
	return pj_build_select(c, zero, pj_const(c, a->bits, 0), result);
}

/* @sign is all ones or zero. */
static struct pj_node *negate_if(struct pj_compiler *c, struct pj_node *x, struct pj_node *sign)
{
	return pj_build(c, PJ_SUB, pj_build(c, PJ_XOR, x, sign), sign);
}

static struct pj_node *signed_quotient(struct pj_compiler *c, struct pj_node *a, struct pj_node *b)
{
	struct pj_node *sign_a = pj_build_imm(c, PJ_SAR, a, a->bits - 1);
	struct pj_node *sign_b = pj_build_imm(c, PJ_SAR, b, b->bits - 1);

	a = negate_if(c, a, sign_a);
	a = unsigned_quotient(c, a, negate_if(c, b, sign_b));
	return negate_if(c, a, pj_build(c, PJ_XOR, sign_a, sign_b));
}

static void lower(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1], *result;

	c->resources.program_size += EXPANDED_LENGTH;
	/* A quotient of 0 or 1 needs no product. */
	if (n->op == PJ_UMOD && b->known.umin > a->known.umax / 2) {
		result = pj_build(c, PJ_SUB, a, b);
		pj_replace(c, n, pj_build_select(c, pj_compare(c, PJ_LT, a, b), a, result));
		return;
	}
	if (n->op == PJ_SDIV || n->op == PJ_SMOD)
		result = signed_quotient(c, a, b);
	else
		result = unsigned_quotient(c, a, b);
	/* For a divisor of 0 this leaves the dividend, as the RFC asks. */
	if (n->op == PJ_UMOD || n->op == PJ_SMOD)
		result = pj_build(c, PJ_SUB, a, pj_build(c, PJ_MUL, result, b));
	pj_replace(c, n, result);
}

void pj_lower_division(struct pj_compiler *c)
{
	c->builder.numbering = true;
	c->builder.may_gain_uses = true;
	pj_visit_ops(c, PJ_UDIV, PJ_SMOD, lower);
}
