// SPDX-License-Identifier: GPL-2.0
/*
 * Trip counts. Either an exit test on an induction variable gives the count, which then
 * bounds every other induction variable, or some variable is monotonic within a known
 * range.
 */
#include "flow.h"

#define MAX_STEP	U16_MAX
#define MAX_STRIPPED	6
#define MAX_TESTS	32		/* blocks searched for one that ends the loop */

/* An exit test. The loop continues while "origin + phi + offset cond limit", in @bits bits. */
struct test {
	struct pj_block *block;
	struct pj_node *phi, *limit;
	struct pj_node *origin;		/* invariant; NULL for 0 */
	s64 offset;
	unsigned int cond, bits;
};

/* Strips from @n the constant addends, summed in @offset, and casts that keep @bits bits. */
static struct pj_node *strip(struct pj_node *n, unsigned int bits, s64 *offset)
{
	u64 total = 0;

	for (unsigned int i = 0; i < MAX_STRIPPED; i++) {
		if (pj_with_const(n, PJ_ADD))
			total += n->arg[1]->imm;
		else if (!pj_is_cast(n) || bits == 64)
			break;
		n = n->arg[0];
	}
	*offset = pj_signed(total, bits);
	return n;
}

/* The constant that every iteration adds to @phi, or 0. */
s64 pj_step_of(const struct pj_loop *loop, struct pj_node *phi)
{
	s64 step = 0, offset;

	pj_for_in(e, loop->header) {
		if (!pj_is_back_edge(e))
			continue;
		if (strip(pj_incoming(e, phi), phi->bits, &offset) != phi)
			return 0;
		if (!offset || !pj_is_within(offset, MAX_STEP) || (step && offset != step))
			return 0;
		step = offset;
	}
	return step;
}

/* Gives each phi of the header its struct pj_induction, and the loop its PJ_ITERATION. */
void pj_find_steps(struct pj_flow *flow, struct pj_loop *loop)
{
	struct pj_node *iteration = pj_scratch(flow->c, struct pj_node);
	struct pj_edge *entry = pj_loop_entry(loop);

	iteration->op = PJ_ITERATION;
	iteration->bits = 64;
	flow->iterations[loop->index] = iteration;
	pj_for_phis(phi, loop->header) {
		struct pj_induction *induction = pj_scratch(flow->c, struct pj_induction);

		pj_map_set(flow->c, &flow->inductions, phi->id, induction);
		induction->before = phi->known;
		induction->loses_bits = true;
		induction->stays_in_buffer = true;
		induction->least_change = S64_MAX;
		induction->most_change = S64_MIN;
		induction->entry_edge = entry;
		induction->step = entry ? pj_step_of(loop, phi) : 0;
		pj_work(flow->c, loop->header->in_count);
	}
}

/* For a test of a sum, as in "data + i < end". Returns false unless one part is invariant. */
static bool split_origin(const struct pj_loop *loop, struct test *test)
{
	const struct pj_node *sum = test->phi;
	unsigned int side = pj_is_invariant(sum->arg[0], loop);
	s64 inner;

	test->origin = sum->arg[!side];
	test->phi = strip(sum->arg[side], test->bits, &inner);
	/* Folding has moved any constant outwards. */
	return !inner && pj_is_invariant(test->origin, loop);
}

static bool match_test(const struct pj_flow *flow, const struct pj_loop *loop, struct pj_block *b,
		       struct test *test)
{
	const struct pj_edge *stay = pj_continue_edge(b, loop);
	struct pj_node *compare, *counter;
	unsigned int side;

	if (!stay)
		return false;
	compare = b->body.last->arg[0];
	if (compare->op != PJ_CMP)
		return false;
	side = pj_is_invariant(compare->arg[0], loop);
	counter = compare->arg[side];
	test->block = b;
	test->limit = compare->arg[!side];
	test->cond = pj_cond_if(compare->cond, pj_is_true_edge(stay));
	if (side)
		test->cond = pj_swap_cond(test->cond);
	test->bits = counter->bits;
	if (!pj_is_invariant(test->limit, loop))
		return false;

	if (counter->op == PJ_ZEXT && pj_fits_u32(&test->limit->known)) {
		test->cond &= ~PJ_SIGNED;
		test->bits = 32;
	} else if (counter->op == PJ_SEXT && pj_fits_s32(&test->limit->known)) {
		test->bits = 32;
	}
	test->phi = strip(counter, test->bits, &test->offset);
	test->origin = NULL;
	if (test->phi->op == PJ_ADD && !split_origin(loop, test))
		return false;
	return test->phi->op == PJ_PHI && test->phi->block == loop->header &&
	       pj_induction_of(flow, test->phi)->step && pj_is_within(test->offset, PJ_SMALL);
}

static bool is_multiple(const struct pj_linear *sum, u32 stride)
{
	for (unsigned int i = 0; i < sum->count; i++) {
		const struct pj_term *term = &sum->terms[i];
		s32 factor = term->base ? 1 : pj_known_alignment(&term->node->known);

		if (term->scale * factor % (s32)stride)
			return false;
	}
	return !pj_evaluate(PJ_SMOD, 64, sum->constant, stride);
}

/* Sets @first to the value that the test sees in the first iteration. */
static bool first_value(struct pj_flow *flow, const struct test *test, bool is_signed,
			struct pj_linear *first)
{
	const struct pj_edge *entry = pj_induction_of(flow, test->phi)->entry_edge;
	struct pj_node *start = pj_incoming(entry, test->phi);
	struct pj_linear index;

	if (!pj_linearize(flow, test->origin ?: start, test->offset, test->bits, is_signed, first))
		return false;
	if (!test->origin)
		return true;
	/* The start may be read as signed or unsigned, as long as the sum fits. */
	return pj_linearize(flow, start, 0, test->bits, !start->known.base, &index) &&
	       pj_linear_add(first, &index, 1) &&
	       pj_linear_fits(flow, first, test->bits, is_signed);
}

/* Sets @distance to how far the counter can move before the test fails. */
static bool distance_to_exit(struct pj_flow *flow, const struct test *test, bool is_signed,
			     struct pj_linear *distance)
{
	const struct pj_induction *induction = pj_induction_of(flow, test->phi);
	s64 step = induction->step, stride = step < 0 ? -step : step, overshoot;
	unsigned int toward = step > 0 ? PJ_LT : PJ_GT;
	struct pj_linear first, limit;

	if (!pj_linearize(flow, test->limit, 0, test->bits, is_signed, &limit) ||
	    !first_value(flow, test, is_signed, &first))
		return false;
	*distance = limit;
	if (!pj_linear_add(distance, &first, -1))
		return false;
	if (step < 0)
		pj_linear_negate(distance);
	if (test->cond == PJ_NE)
		return is_multiple(distance, stride) && pj_prove(flow, distance, 0);
	if ((test->cond & PJ_NE) != toward)
		return false;

	/* The counter overshoots the limit, and must not wrap as it does. */
	overshoot = test->cond & PJ_EQ ? stride : stride - 1;
	distance->constant += overshoot;
	limit.constant += step < 0 ? -overshoot : overshoot;
	return pj_linear_fits(flow, &limit, test->bits, is_signed);
}

static void count_by_test(struct pj_flow *flow, struct pj_loop *loop, const struct test *test)
{
	s64 step = pj_induction_of(flow, test->phi)->step, most;
	struct pj_linear distance, moved = { .count = 1 };
	struct pj_block *header = loop->header;
	bool exact;
	u64 trips;

	moved.terms[0].node = flow->iterations[loop->index];
	moved.terms[0].scale = step < 0 ? -step : step;
	if (!distance_to_exit(flow, test, test->cond & PJ_SIGNED, &distance) &&
	    (test->cond != PJ_NE || !distance_to_exit(flow, test, true, &distance)))
		return;
	most = pj_linear_max(flow, &distance);
	trips = most < 0 ? 0 : div64_u64(most, moved.terms[0].scale);
	if (most == S64_MAX || trips >= PJ_UNBOUNDED)
		return;

	/* A constant distance gives the exact count, which wins a tie. */
	exact = !distance.count;
	if (trips < header->trips.max || (exact && trips == header->trips.max)) {
		header->trips.max = trips;
		header->trips.exit = exact ? test->block : NULL;
	}
	/* Otherwise, record that stride * iteration <= distance. */
	if (!exact && pj_prove(flow, &distance, 0) && pj_linear_add(&distance, &moved, -1))
		pj_assume_sum(flow, &distance);
}

static void bound_induction(struct pj_flow *flow, struct pj_node *phi, struct pj_node *iteration)
{
	struct pj_induction *induction = pj_induction_of(flow, phi);
	struct pj_known trips, step, moved;

	pj_known_range(&trips, phi->bits, 0, iteration->known.umax);
	pj_known_const(&step, phi->bits, induction->step & pj_ones(phi->bits));
	pj_known_apply(&moved, PJ_MUL, phi->bits, &trips, &step);
	pj_known_apply(&phi->known, PJ_ADD, phi->bits, &induction->entry.known, &moved);
	induction->iteration = iteration;
}

/* On entering the header: sets its trip count, and bounds each induction variable by that. */
void pj_count_trips(struct pj_flow *flow, struct pj_loop *loop)
{
	struct pj_node *iteration = flow->iterations[loop->index];
	struct pj_block *header = loop->header, *b = NULL;
	struct test test;

	header->trips.max = PJ_UNBOUNDED;
	header->trips.exit = NULL;
	pj_known_range(&iteration->known, 64, 0, PJ_UNBOUNDED);
	pj_for_phis(phi, header)
		pj_induction_of(flow, phi)->iteration = NULL;
	pj_for_in(e, header) {
		if (pj_is_back_edge(e))
			b = pj_common_dominator(flow->c, b, e->from);
	}
	/* Only a test that dominates every back edge can give the count. */
	for (unsigned int i = 0; b != header->idom && i < MAX_TESTS; i++, b = b->idom) {
		if (match_test(flow, loop, b, &test))
			count_by_test(flow, loop, &test);
	}
	if (header->trips.max == PJ_UNBOUNDED)
		return;
	pj_known_range(&iteration->known, 64, 0, header->trips.max);
	pj_for_phis(phi, header) {
		if (pj_induction_of(flow, phi)->step)
			bound_induction(flow, phi, iteration);
	}
}

/* Is @next the non-zero @phi shifted right, or without its lowest set bit? */
static bool loses_a_bit(const struct pj_node *phi, const struct pj_node *next)
{
	if (!next->known.umin && !phi->known.umin)
		return false;
	if (next->op == PJ_SHR)
		return next->arg[0] == phi && next->arg[1]->known.umin;
	return pj_clears_lowest_bit(next, phi);
}

/* Does @phi, a pointer or an index, lie within a few bytes of the buffer here? */
static bool is_near_buffer(struct pj_flow *flow, struct pj_node *phi)
{
	s64 margin = PJ_EXTRA_TRIPS / 2 - 1;
	struct pj_linear remaining;

	if (phi->known.base == PJ_BUFFER && phi->known.low < -margin)
		return false;
	return pj_bytes_after(flow, phi, &remaining) && pj_prove(flow, &remaining, -margin);
}

void pj_note_progress(struct pj_flow *flow, const struct pj_edge *back)
{
	struct pj_linear change;

	pj_for_phis(phi, back->to) {
		struct pj_induction *induction = pj_induction_of(flow, phi);
		struct pj_node *next = pj_incoming(back, phi);
		bool is_linear = pj_difference(flow, next, phi, false, &change);
		s64 least = is_linear ? pj_linear_min(flow, &change) : S64_MIN;
		s64 most = is_linear ? pj_linear_max(flow, &change) : S64_MAX;

		induction->least_change = min(induction->least_change, least);
		induction->most_change = max(induction->most_change, most);
		induction->loses_bits &= loses_a_bit(phi, next);
		induction->stays_in_buffer &= (least > 0 || most < 0) && is_near_buffer(flow, phi);
	}
}

/* Bounds the trip count by monotonic phis. pj_note_progress() must have seen each back edge. */
void pj_bound_by_progress(struct pj_flow *flow, struct pj_loop *loop)
{
	struct pj_block *header = loop->header;

	/* A second entry edge could become a back edge when dead branches are removed. */
	if (!pj_loop_entry(loop))
		return;
	pj_for_phis(phi, header) {
		const struct pj_induction *induction = pj_induction_of(flow, phi);
		const struct pj_known *k = &phi->known;
		u64 span = pj_offset_is_exact(k) ? (u64)(k->high - k->low) : k->umax - k->umin;
		u64 trips = PJ_UNBOUNDED;

		if (induction->least_change > 0)
			trips = div64_u64(span, induction->least_change);
		else if (induction->most_change < 0)
			trips = div64_u64(span, -(u64)induction->most_change);
		if (induction->stays_in_buffer &&
		    (induction->least_change > 0 || induction->most_change < 0))
			header->trips.scales_with_buffer = true;
		if (induction->loses_bits)
			trips = min_t(u64, trips, fls64(k->umax));
		if (trips < header->trips.max) {
			header->trips.max = trips;
			header->trips.exit = NULL;
		}
	}
}
