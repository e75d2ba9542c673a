// SPDX-License-Identifier: GPL-2.0
/*
 * On a 32-bit CPU, splits each 64-bit value into two 32-bit ones. It needs the native ABI,
 * and leaves no value wider than a word. Most high halves then fold to a constant or are
 * unused. On a CPU with flags, PJ_ADD_HIGH, PJ_SUB_HIGH and PJ_CMP_PAIR still take both
 * halves of their operands.
 */
#include "passes.h"

struct halves {
	struct pj_node *low, *high;
};

struct splitter {
	struct pj_compiler *c;
	struct halves *halves;		/* by the id of a 64-bit node */
};

static struct halves halves_of(const struct splitter *s, const struct pj_node *n)
{
	struct halves r;

	if (!pj_is_const(n))
		return s->halves[n->id];
	r.low = pj_const(s->c, 32, n->imm);
	r.high = pj_const(s->c, 32, n->imm >> 32);
	return r;
}

static struct pj_node *build_pair_op(struct pj_compiler *c, enum pj_op op, unsigned int cond,
				     struct halves a, struct halves b)
{
	struct pj_node *n = pj_new_node(c, op, 32);

	pj_set_args(c, n, a.low, b.low);
	pj_set_arg(c, n, 2, a.high);
	pj_set_arg(c, n, 3, b.high);
	n->cond = cond;
	return pj_finish(c, n);
}

static struct halves sum(struct pj_compiler *c, enum pj_op op, struct halves a, struct halves b)
{
	struct halves r = { pj_plain(c, op, a.low, b.low) };
	struct pj_node *carry;

	if (c->cpu.flag_registers) {
		r.high = build_pair_op(c, op == PJ_ADD ? PJ_ADD_HIGH : PJ_SUB_HIGH, 0, a, b);
		return r;
	}
	if (op == PJ_SUB)
		carry = pj_compare(c, PJ_LT, a.low, b.low);
	else if (a.low->known.umax + b.low->known.umax <= U32_MAX)
		carry = pj_const(c, 32, 0);
	else
		carry = pj_compare(c, PJ_LT, r.low, b.low);
	r.high = pj_build(c, op, pj_build(c, op, a.high, b.high), carry);
	return r;
}

static struct halves product(struct pj_compiler *c, struct halves a, struct halves b)
{
	struct halves r = { pj_build(c, PJ_MUL, a.low, b.low) };

	r.high = pj_build(c, PJ_MULHI, a.low, b.low);
	r.high = pj_build(c, PJ_ADD, r.high, pj_build(c, PJ_MUL, a.low, b.high));
	r.high = pj_build(c, PJ_ADD, r.high, pj_build(c, PJ_MUL, a.high, b.low));
	return r;
}

/* The 32 bits of @high:@low from bit @count up, for a count from 0 to 32. */
static struct pj_node *funnel_shift(struct pj_compiler *c, struct pj_node *high,
				    struct pj_node *low, unsigned int count)
{
	if (!(count % 32))
		return count ? high : low;
	if (pj_with_const(high, PJ_SAR) && high->arg[0] == low && pj_is(high->arg[1], 31))
		return pj_build_imm(c, PJ_SAR, low, count);
	low = pj_build_imm(c, PJ_SHR, low, count);
	return pj_build(c, PJ_OR, low, pj_build_imm(c, PJ_SHL, high, 32 - count));
}

/* The word that the shift @op fills with: zero or the sign. */
static struct pj_node *fill(struct pj_compiler *c, enum pj_op op, struct pj_node *high)
{
	return op == PJ_SAR ? pj_build_imm(c, PJ_SAR, high, 31) : pj_const(c, 32, 0);
}

static struct halves constant_shift(struct pj_compiler *c, enum pj_op op, struct halves a,
				    unsigned int count)
{
	unsigned int within = count % 32;
	struct halves r;

	/* First by a whole word, which takes no work. */
	if (count >= 32 && op == PJ_ROR)
		swap(a.low, a.high);
	else if (count >= 32 && op == PJ_SHL)
		a = (struct halves){ pj_const(c, 32, 0), a.low };
	else if (count >= 32)
		a = (struct halves){ a.high, fill(c, op, a.high) };

	if (op == PJ_SHL) {
		r.high = funnel_shift(c, a.high, a.low, 32 - within);
		r.low = pj_build_imm(c, op, a.low, within);
	} else if (op == PJ_ROR) {
		r.low = funnel_shift(c, a.high, a.low, within);
		r.high = funnel_shift(c, a.low, a.high, within);
	} else if (op == PJ_SAR && count >= 32) {
		r.low = pj_build_imm(c, op, a.low, within);
		r.high = a.high;
	} else {
		r.low = funnel_shift(c, a.high, a.low, within);
		r.high = pj_build_imm(c, op, a.high, within);
	}
	return r;
}

/* Bits leave the @near half for the @far one. */
static struct halves variable_shift(struct pj_compiler *c, enum pj_op op, struct halves a,
				    struct pj_node *count)
{
	bool left = op == PJ_SHL;
	enum pj_op along = left ? PJ_SHL : PJ_SHR, back = left ? PJ_SHR : PJ_SHL;
	struct pj_node *near = left ? a.low : a.high, *far = left ? a.high : a.low;
	struct pj_node *within = pj_build_imm(c, PJ_AND, count, 31), *crossing, *whole, *empty;

	/* In two steps, as no single shift can be by 32. */
	crossing = pj_build_imm(c, back, near, 1);
	crossing = pj_build(c, back, crossing, pj_build_imm(c, PJ_XOR, within, 31));
	far = pj_build(c, PJ_OR, pj_build(c, along, far, within), crossing);
	empty = fill(c, op, near);
	near = pj_build(c, op, near, within);
	whole = pj_compare_imm(c, PJ_GE, count, 32);
	far = pj_build_select(c, whole, near, far);
	near = pj_build_select(c, whole, empty, near);
	return left ? (struct halves){ near, far } : (struct halves){ far, near };
}

static struct pj_node *compare(struct pj_compiler *c, unsigned int cond, struct halves a,
			       struct halves b)
{
	struct pj_node *by_low, *by_high, *result;
	unsigned int strict;

	if (a.high == b.high)
		return pj_compare(c, cond & ~PJ_SIGNED, a.low, b.low);
	if (pj_is_equality(cond) &&
	    (!c->cpu.flag_registers || (pj_is(b.low, 0) && pj_is(b.high, 0)))) {
		by_low = pj_build(c, PJ_XOR, a.low, b.low);
		by_high = pj_build(c, PJ_XOR, a.high, b.high);
		return pj_compare_imm(c, cond, pj_build(c, PJ_OR, by_low, by_high), 0);
	}
	if (a.low == b.low || (pj_is(b.low, 0) && pj_is_lt_or_ge(cond)))
		return pj_compare(c, cond, a.high, b.high);
	if (c->cpu.flag_registers)
		return build_pair_op(c, PJ_CMP_PAIR, cond, a, b);

	/* Compare strictly, as only that sets a register in one instruction. */
	strict = cond & PJ_EQ ? pj_invert(cond) : cond;
	by_low = pj_compare(c, strict & ~PJ_SIGNED, a.low, b.low);
	by_high = pj_compare(c, strict, a.high, b.high);
	result = pj_build_select(c, pj_compare(c, PJ_EQ, a.high, b.high), by_low, by_high);
	return strict == cond ? result : pj_compare_imm(c, PJ_EQ, result, 0);
}

static struct pj_node *address_of_half(struct pj_compiler *c, const struct pj_node *n, bool high)
{
	return pj_build_imm(c, PJ_ADD, n->arg[0], 4 * pj_word_of_half(c, high));
}

static struct halves load(struct pj_compiler *c, const struct pj_node *n)
{
	struct halves r = { pj_load(c, address_of_half(c, n, false), 4, n->access.flags) };

	r.high = pj_load(c, address_of_half(c, n, true), 4, n->access.flags);
	return r;
}

static void store_half(struct pj_compiler *c, const struct pj_node *n, bool high,
		       struct pj_node *value)
{
	pj_store(c, address_of_half(c, n, high), 4, value)->access.flags = n->access.flags;
}

static bool has_constant_high(const struct pj_node *n)
{
	return !((n->known.may ^ n->known.must) >> 32);
}

static struct halves split_value(const struct splitter *s, const struct pj_node *n)
{
	struct pj_compiler *c = s->c;
	struct pj_node *first = n->arg[0];
	struct halves a, b, r;

	if (pj_is_extension(n))
		return (struct halves){ first, fill(c, n->op == PJ_SEXT ? PJ_SAR : PJ_SHR, first) };
	if (n->op == PJ_LOAD)
		return load(c, n);
	if (n->op == PJ_SELECT) {
		a = halves_of(s, n->arg[1]);
		b = halves_of(s, n->arg[2]);
		r.low = pj_build_select(c, first, a.low, b.low);
		r.high = pj_build_select(c, first, a.high, b.high);
		return r;
	}

	a = halves_of(s, first);
	if (n->op == PJ_SWAP) {
		r.low = pj_swap_bytes(c, a.high, 4);
		r.high = pj_swap_bytes(c, a.low, 4);
		return r;
	}
	if (n->op == PJ_SHL && pj_is(n->arg[1], 1) && c->cpu.flag_registers)
		return sum(c, PJ_ADD, a, a);
	if (pj_is_shift(n->op) && pj_is_const(n->arg[1]))
		return constant_shift(c, n->op, a, n->arg[1]->imm);
	if (pj_is_shift(n->op))
		return variable_shift(c, n->op, a, n->arg[1]);
	b = halves_of(s, n->arg[1]);
	/* This holds for most addresses. record() fills in the high half. */
	if (has_constant_high(n))
		return (struct halves){ pj_build(c, n->op, a.low, b.low) };
	if (n->op == PJ_ADD || n->op == PJ_SUB)
		return sum(c, n->op, a, b);
	if (n->op == PJ_MUL)
		return product(c, a, b);
	r.low = pj_build(c, n->op, a.low, b.low);
	r.high = pj_build(c, n->op, a.high, b.high);
	return r;
}

/* Records the halves of @n. What is known of it often gives a cheaper high half. */
static void record(struct splitter *s, const struct pj_node *n, struct halves r)
{
	struct pj_compiler *c = s->c;

	if (has_constant_high(n))
		r.high = pj_const(c, 32, n->known.must >> 32);
	else if (pj_fits_s32(&n->known))
		r.high = pj_build_imm(c, PJ_SAR, r.low, 31);
	if (!pj_is_const(r.high))
		c->graph.properties &= ~PJ_HAS_NARROW_VALUES;
	s->halves[n->id] = r;
}

static void split_node(struct splitter *s, struct pj_node *n)
{
	struct pj_compiler *c = s->c;
	struct halves value, other;

	pj_seek(c, n);
	if (pj_is_access(n) && n->arg[0]->bits == 64)
		pj_set_arg(c, n, 0, halves_of(s, n->arg[0]).low);

	if (n->bits == 64) {
		record(s, n, split_value(s, n));
	} else if (n->op == PJ_TRUNC) {
		pj_replace(c, n, halves_of(s, n->arg[0]).low);
	} else if (n->op == PJ_CMP && n->arg[0]->bits == 64) {
		other = halves_of(s, n->arg[1]);
		value = halves_of(s, n->arg[0]);
		pj_replace(c, n, compare(c, n->cond, value, other));
	} else if (n->op == PJ_STORE && n->access.size == 8) {
		value = halves_of(s, n->arg[1]);
		store_half(c, n, false, value.low);
		store_half(c, n, true, value.high);
		pj_remove(c, n);
	} else if (n->bits) {
		pj_refold(c, n);
	}
}

static void split_phi(struct splitter *s, struct pj_node *phi)
{
	struct pj_compiler *c = s->c;
	struct halves r = { pj_new_phi(c, phi->block, 32) };

	r.high = pj_new_phi(c, phi->block, 32);
	pj_known_apply(&r.low->known, PJ_TRUNC, 32, &phi->known, NULL);
	pj_seek(c, phi->block->body.first);
	record(s, phi, r);
}

static void set_phi_operands(struct splitter *s, struct pj_block *b)
{
	struct pj_compiler *c = s->c;

	pj_for_phis(phi, b) {
		if (phi->bits != 64)
			continue;
		pj_for_in(e, b) {
			struct halves value = halves_of(s, pj_incoming(e, phi));
			struct pj_node *low = halves_of(s, phi).low;

			pj_set_incoming(c, e, low, value.low);
			/* The high phi follows the low one, whatever record() chose. */
			pj_set_incoming(c, e, low->next, value.high);
		}
		pj_remove(c, phi);
	}
}

void pj_split(struct pj_compiler *c)
{
	struct splitter s = { .c = c };

	if (c->word_bits == 64)
		return;
	s.halves = pj_scratch_table(c, struct halves, c->graph.node_ids);
	c->builder.numbering = true;
	c->builder.may_gain_uses = true;
	pj_for_blocks(b, c) {
		struct pj_node *first = b->body.first;

		pj_for_phis(n, b) {
			if (n->bits == 64)
				split_phi(&s, n);
		}
		pj_for_list(n, first, next) {
			if (!pj_work(c, 1))
				return;
			split_node(&s, n);
		}
	}
	pj_for_blocks(b, c)
		set_phi_operands(&s, b);
}
