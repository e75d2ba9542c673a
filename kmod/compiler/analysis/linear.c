// SPDX-License-Identifier: GPL-2.0
/*
 * Values as linear expressions, to relate several at once: "p + 20 <= end" makes a load at
 * p + 9 safe, whatever p is.
 *
 * Expanding a node gives a sum that is congruent to it, modulo its width. If the sum also
 * stays within the range of the node's type, the two are equal as integers. Only such
 * exact sums are compared.
 */
#include "flow.h"

#define MAX_SCALE	(1 << 20)
#define MAX_CONSTANT	(1LL << 60)
#define MAX_PENDING	8
#define MAX_EXPANSIONS	24
#define MAX_RELATIONS	24		/* the newest that a proof looks at */
#define MAX_PAIRINGS	4		/* of those, how many it combines with a second */

static bool same_term(const struct pj_term *a, const struct pj_term *b)
{
	return a->node == b->node && a->base == b->base;
}

static bool add_term(struct pj_linear *sum, struct pj_node *node, u32 base, s64 scale)
{
	struct pj_term term = { .node = node, .base = base };
	unsigned int i = 0;

	while (i < sum->count && !same_term(&sum->terms[i], &term))
		i++;
	if (i == PJ_MAX_TERMS)
		return false;
	if (i == sum->count)
		sum->terms[sum->count++] = term;
	scale += sum->terms[i].scale;
	sum->terms[i].scale = scale;
	if (!scale)
		sum->terms[i] = sum->terms[--sum->count];
	return pj_is_within(scale, MAX_SCALE);
}

static bool add_constant(struct pj_linear *sum, s64 value, s32 scale)
{
	if (!pj_is_within(value, PJ_SMALL))
		return false;
	sum->constant += value * scale;
	return pj_is_within(sum->constant, MAX_CONSTANT);
}

/* Adds @other * @scale. After a failure, here and below, @sum is undefined. */
bool pj_linear_add(struct pj_linear *sum, const struct pj_linear *other, s32 scale)
{
	for (unsigned int i = 0; i < other->count; i++) {
		const struct pj_term *term = &other->terms[i];

		if (!add_term(sum, term->node, term->base, (s64)term->scale * scale))
			return false;
	}
	return add_constant(sum, other->constant, scale);
}

void pj_linear_negate(struct pj_linear *sum)
{
	sum->constant = -sum->constant;
	for (unsigned int i = 0; i < sum->count; i++)
		sum->terms[i].scale = -sum->terms[i].scale;
}

/* The @upper or lower bound of the unscaled @term. Either is S64_MAX if it is unknown. */
static s64 term_bound(const struct pj_flow *flow, const struct pj_term *term, bool upper)
{
	const struct pj_known *k;

	if (!term->node && flow->c->word_bits == 64)
		return S64_MAX;
	if (!term->node)
		return upper ? U32_MAX - pj_max_offset(term->base) : PJ_LOW_GAP;
	k = &term->node->known;
	if (term->base && k->base != term->base)
		return S64_MAX;
	if (term->base)
		return upper ? k->high : k->low;
	if (k->bits == 32)
		return upper ? k->umax : k->umin;
	return upper ? k->smax : k->smin;
}

static s64 bound(struct pj_flow *flow, const struct pj_linear *sum, bool upper)
{
	s64 result = sum->constant;

	for (unsigned int i = 0; i < sum->count; i++) {
		const struct pj_term *term = &sum->terms[i];
		s64 value = term_bound(flow, term, upper == (term->scale > 0));

		if (!pj_is_within(value, PJ_SMALL))
			return upper ? S64_MAX : S64_MIN;
		result += value * term->scale;
	}
	return result;
}

/* These two use only the terms' ranges. They give S64_MIN and S64_MAX if there is no bound. */
s64 pj_linear_min(struct pj_flow *flow, const struct pj_linear *sum)
{
	return bound(flow, sum, false);
}

s64 pj_linear_max(struct pj_flow *flow, const struct pj_linear *sum)
{
	return bound(flow, sum, true);
}

/* Raises @best to the minimum of @sum. Returns true once it is a bound that reaches @goal. */
static bool improve_bound(struct pj_flow *flow, const struct pj_linear *sum, s64 *best, s64 goal)
{
	*best = max(*best, pj_linear_min(flow, sum));
	return *best >= goal && *best != S64_MIN;
}

/* Sets @rest to @sum less the multiple of the relation @known that best cancels a term. */
static bool reduce(const struct pj_linear *sum, const struct pj_relation *known,
		   struct pj_linear *rest)
{
	for (unsigned int i = 0; known->has_sum && i < known->sum.count; i++) {
		const struct pj_term *theirs = &known->sum.terms[i];

		for (unsigned int j = 0; j < sum->count; j++) {
			const struct pj_term *ours = &sum->terms[j];
			s32 times = 1;

			if (!same_term(ours, theirs) || (ours->scale > 0) != (theirs->scale > 0))
				continue;
			/* The common case needs no division, which some CPUs lack. */
			if (ours->scale != theirs->scale)
				times = max(ours->scale / theirs->scale, 1);
			*rest = *sum;
			return pj_linear_add(rest, &known->sum, -times);
		}
	}
	return false;
}

/*
 * A lower bound on @sum, from the terms' ranges and up to two relations, or
 * S64_MIN. The search ends at the first bound that reaches @goal.
 */
s64 pj_lower_bound(struct pj_flow *flow, const struct pj_linear *sum, s64 goal)
{
	const struct pj_relation *first = flow->relations, *second;
	struct pj_linear __uninitialized rest, __uninitialized remainder;
	unsigned int pairings = 0;
	s64 best = S64_MIN;

	if (improve_bound(flow, sum, &best, goal))
		return best;
	for (unsigned int i = 0; first && i < MAX_RELATIONS; i++, first = first->older) {
		if (!reduce(sum, first, &rest))
			continue;
		if (improve_bound(flow, &rest, &best, goal))
			return best;
		if (pairings == MAX_PAIRINGS || !rest.count)
			continue;
		pairings++;
		second = flow->relations;
		for (unsigned int j = 0; second && j < MAX_RELATIONS; j++, second = second->older) {
			if (second != first && reduce(&rest, second, &remainder) &&
			    improve_bound(flow, &remainder, &best, goal))
				return best;
		}
	}
	return best;
}

bool pj_prove(struct pj_flow *flow, const struct pj_linear *sum, s64 minimum)
{
	s64 best = pj_lower_bound(flow, sum, minimum);

	return best >= minimum && best != S64_MIN;
}

static bool add_leaf(struct pj_linear *sum, struct pj_node *n, s32 scale, unsigned int bits)
{
	const struct pj_known *k = &n->known;

	if (pj_known_is_const(k))
		return add_constant(sum, pj_signed(k->umin, bits), scale);
	if (k->base && !add_term(sum, NULL, k->base, scale))
		return false;
	if (k->base && k->low == k->high)
		return add_constant(sum, k->low, scale);
	return add_term(sum, n, k->base, scale);
}

static bool is_small(const struct pj_node *n)
{
	return n->known.base || pj_is_small(&n->known);
}

struct part {
	struct pj_node *node;
	s64 scale;
};

/* Returns how many @parts make up @n, or 0 if more is known of it as a whole. */
static unsigned int decompose(const struct pj_flow *flow, struct pj_node *n, unsigned int bits,
			      struct part parts[2])
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	const struct pj_induction *induction;

	parts[0] = (struct part){ a, 1 };
	parts[1] = (struct part){ b, n->op == PJ_SUB ? -1 : 1 };
	switch (n->op) {
	case PJ_OR:
		/* With no bit in common it is a sum. */
		if (a->known.may & b->known.may)
			return 0;
		return is_small(a) && is_small(b) ? 2 : 0;
	case PJ_ADD:
		if (n->bits == 32 && !pj_is_const(b) && !n->known.base &&
		    a->known.umax + b->known.umax > U32_MAX)
			return 0;
		fallthrough;
	case PJ_SUB:
		return is_small(a) && is_small(b) ? 2 : 0;
	case PJ_SHL:
	case PJ_MUL:
		if (!pj_is_const(b) || b->imm > (n->op == PJ_SHL ? 16 : U16_MAX) || a->known.base)
			return 0;
		parts[0].scale = n->op == PJ_SHL ? BIT(b->imm) : b->imm;
		if (n->bits == 32 && a->known.umax * parts[0].scale > U32_MAX)
			return 0;
		return is_small(a) ? 1 : 0;
	case PJ_TRUNC:
		return a->known.base || pj_fits_u32(&a->known) || pj_fits_s32(&a->known) ? 1 : 0;
	case PJ_ZEXT:
	case PJ_SEXT:
		return bits == 32 ? 1 : 0;
	case PJ_COPY:
		return 1;
	case PJ_PHI:
		induction = pj_induction_of(flow, n);
		if (!induction || !induction->iteration || flow->keeps_phis)
			return 0;
		parts[0].node = pj_incoming(induction->entry_edge, n);
		parts[1] = (struct part){ induction->iteration, induction->step };
		return 2;
	default:
		return 0;
	}
}

/* Sets @sum congruent to @n modulo 2^@bits. At 64 bits, extensions stay terms. */
static bool expand(struct pj_flow *flow, struct pj_node *n, unsigned int bits,
		   struct pj_linear *sum)
{
	struct part __uninitialized pending[MAX_PENDING], __uninitialized parts[2];
	unsigned int count = 1, expansions = 0;

	pending[0] = (struct part){ n, 1 };
	sum->constant = 0;
	sum->count = 0;
	while (count) {
		struct part whole = pending[--count];
		unsigned int found = 0;

		if (!pj_is_within(whole.scale, MAX_SCALE))
			return false;
		if (expansions++ < MAX_EXPANSIONS && count + 2 <= MAX_PENDING &&
		    !pj_known_is_const(&whole.node->known))
			found = decompose(flow, whole.node, bits, parts);
		/* Stop expanding a long sum, to leave terms for a base and a limit. */
		if (found == 2 && !pj_is_const(parts[1].node) &&
		    sum->count + count + found > PJ_MAX_TERMS - 2)
			found = 0;
		for (unsigned int i = 0; i < found; i++) {
			parts[i].scale *= whole.scale;
			pending[count++] = parts[i];
		}
		if (!found && !add_leaf(sum, whole.node, whole.scale, bits))
			return false;
	}
	return true;
}

/* The range of a 64-bit base does not fit an s64, but a small offset cannot make it wrap. */
static bool fits_pointer(struct pj_flow *flow, const struct pj_linear *sum)
{
	struct pj_linear offset = *sum;

	for (unsigned int i = 0; i < sum->count; i++) {
		const struct pj_term *term = &sum->terms[i];

		if (term->node || term->scale != 1)
			continue;
		return add_term(&offset, NULL, term->base, -1) &&
		       pj_linear_max(flow, &offset) <= pj_max_offset(term->base) &&
		       pj_prove(flow, &offset, -PJ_LOW_GAP);
	}
	return false;
}

static s64 lowest_of(unsigned int bits, bool is_signed)
{
	if (!is_signed)
		return 0;
	return bits == 32 ? S32_MIN : S64_MIN;
}

static bool fits_up_to(struct pj_flow *flow, const struct pj_linear *sum, s64 most,
		       unsigned int bits, s64 lowest)
{
	return (bits == 64 || most <= lowest + U32_MAX) && pj_prove(flow, sum, lowest);
}

/* Does @sum stay within the range of the type? */
bool pj_linear_fits(struct pj_flow *flow, const struct pj_linear *sum, unsigned int bits,
		    bool is_signed)
{
	s64 most = pj_linear_max(flow, sum);

	if (most != S64_MAX)
		return fits_up_to(flow, sum, most, bits, lowest_of(bits, is_signed));
	return bits == 64 && flow->c->word_bits == 64 && !is_signed && fits_pointer(flow, sum);
}

/* The same for a sum that is only congruent, to which it may add 2^32. */
static bool make_fit(struct pj_flow *flow, struct pj_linear *sum, unsigned int bits, bool is_signed)
{
	s64 lowest = lowest_of(bits, is_signed), most;

	if (bits == 64)
		return pj_linear_fits(flow, sum, bits, is_signed);
	most = pj_linear_max(flow, sum);
	if (most < lowest) {
		sum->constant += BIT_ULL(32);
		most += BIT_ULL(32);
	}
	return fits_up_to(flow, sum, most, bits, lowest);
}

static bool linearize_as_leaf(struct pj_flow *flow, struct pj_node *n, s64 addend,
			      unsigned int bits, bool is_signed, struct pj_linear *sum)
{
	sum->constant = addend;
	sum->count = 0;
	return add_leaf(sum, n, 1, bits) && make_fit(flow, sum, bits, is_signed);
}

/* As expand() at 64 bits, and looks into each extension whose operand has an exact sum. */
static bool expand_wide(struct pj_flow *flow, struct pj_node *n, struct pj_linear *sum)
{
	struct pj_linear __uninitialized outer, __uninitialized inner;

	if (!expand(flow, n, 64, &outer))
		return false;
	*sum = outer;
	for (unsigned int i = 0; i < outer.count; i++) {
		const struct pj_term *term = &outer.terms[i];
		struct pj_node *extension = term->node, *narrow;
		bool is_signed;

		if (!extension || !pj_is_extension(extension))
			continue;
		narrow = extension->arg[0];
		is_signed = extension->op == PJ_SEXT;
		if (!(expand(flow, narrow, 32, &inner) && make_fit(flow, &inner, 32, is_signed)) &&
		    !linearize_as_leaf(flow, narrow, 0, 32, is_signed, &inner))
			continue;
		if (sum->count + inner.count > PJ_MAX_TERMS)
			continue;
		if (!add_leaf(sum, extension, -term->scale, 64) ||
		    !pj_linear_add(sum, &inner, term->scale))
			return false;
	}
	return true;
}

/* Sets @sum equal to the low @bits bits of @n + @addend, read as signed or unsigned. */
bool pj_linearize(struct pj_flow *flow, struct pj_node *n, s64 addend, unsigned int bits,
		  bool is_signed, struct pj_linear *sum)
{
	bool expanded = bits == 64 ? expand_wide(flow, n, sum) : expand(flow, n, 32, sum);

	flow->c->resources.work += 4;
	if (expanded && add_constant(sum, addend, 1) && make_fit(flow, sum, bits, is_signed))
		return true;
	return linearize_as_leaf(flow, n, addend, bits, is_signed, sum);
}

/* Sets @sum equal to @a - @b, without wrapping. */
bool pj_difference(struct pj_flow *flow, struct pj_node *a, struct pj_node *b, bool is_signed,
		   struct pj_linear *sum)
{
	struct pj_linear __uninitialized right;

	if (!pj_linearize(flow, a, 0, a->bits, is_signed, sum))
		return false;
	if (pj_is_const(b) && b->imm <= S32_MAX)
		return add_constant(sum, b->imm, -1);
	return pj_linearize(flow, b, 0, b->bits, is_signed, &right) &&
	       pj_linear_add(sum, &right, -1);
}

/* Sets @sum congruent to how far the 64-bit @address lies above @base. */
bool pj_offset_in(struct pj_flow *flow, struct pj_node *address, u32 base, struct pj_linear *sum)
{
	return expand_wide(flow, address, sum) && add_term(sum, NULL, base, -1);
}

/* Sets @sum equal to the buffer's length. That is never near wrapping, so it needs no proof. */
void pj_linearize_length(struct pj_flow *flow, struct pj_linear *sum)
{
	sum->constant = 0;
	sum->count = 0;
	add_leaf(sum, flow->length, 1, flow->length->bits);
}

/* Sets @sum equal to the bytes from @position, a pointer or an index, to the end of the buffer. */
bool pj_bytes_after(struct pj_flow *flow, struct pj_node *position, struct pj_linear *sum)
{
	bool is_pointer = position->known.base == PJ_BUFFER;
	struct pj_linear from;

	if (!flow->length || (!is_pointer && position->known.umax > PJ_HIGH_GAP))
		return false;
	if (!pj_linearize(flow, position, 0, position->bits, false, &from))
		return false;
	pj_linearize_length(flow, sum);
	if (is_pointer && !add_term(&from, NULL, PJ_BUFFER, -1))
		return false;
	return pj_linear_add(sum, &from, -1);
}
