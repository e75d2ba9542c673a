// SPDX-License-Identifier: GPL-2.0
/*
 * How often a loop can turn. Either a test on a stepping variable counts the
 * turns, which also bounds every other variable that steps, or some variable
 * makes progress on each turn within a known range.
 */
#include "flow.h"

#define MAX_STEP	U16_MAX
#define MAX_PEELS	6
#define MAX_TESTS	32		/* blocks searched for one that ends the loop */

/* A loop goes on while "origin + phi + offset cond limit", in @bits bits. */
struct test {
	struct pj_block *block;
	struct pj_node *phi, *limit;
	struct pj_node *origin;		/* does not change; NULL for 0 */
	s64 offset;
	unsigned int cond, bits;
};

/* @n less constants, and less the casts that do not matter in @bits bits. */
static struct pj_node *peel(struct pj_node *n, unsigned int bits, s64 *offset)
{
	u64 total = 0;

	n = pj_resolve(n);
	for (unsigned int i = 0; i < MAX_PEELS; i++) {
		if (pj_with_const(n, PJ_ADD))
			total += n->arg[1]->imm;
		else if (!pj_is_cast(n) || bits == 64)
			break;
		n = pj_resolve(n->arg[0]);
	}
	*offset = pj_signed(total, bits);
	return n;
}

/* The constant that every turn adds to @phi, or 0. */
s64 pj_step_of(const struct pj_loop *loop, struct pj_node *phi)
{
	s64 step = 0, offset;
	struct pj_edge *e;

	pj_for_in(e, loop->header) {
		if (!pj_is_back_edge(e))
			continue;
		if (peel(pj_value(e, phi), phi->bits, &offset) != phi)
			return 0;
		if (!offset || !pj_is_within(offset, MAX_STEP) || (step && offset != step))
			return 0;
		step = offset;
	}
	return step;
}

/* Gives each phi of the header its struct pj_induction, and the loop its turn. */
void pj_find_steps(struct pj_flow *flow, struct pj_loop *loop)
{
	struct pj_node *turn = pj_new_node(flow->c, PJ_TURN, 64), *phi;
	struct pj_edge *entry = pj_loop_entry(loop);

	loop->data = turn;
	pj_for_phis(phi, loop->header) {
		struct pj_induction *induction = pj_scratch(flow->c, struct pj_induction);

		phi->data = induction;
		induction->known = phi->fact;
		induction->sheds_bits = true;
		induction->stays_in_buffer = true;
		induction->least_change = S64_MAX;
		induction->most_change = S64_MIN;
		if (entry) {
			induction->first = pj_value(entry, phi);
			induction->step = pj_step_of(loop, phi);
		}
		pj_work(flow->c, loop->header->in_count);
	}
}

/* The test is of a sum, as in "data + i < end". Returns false unless one part is fixed. */
static bool split_origin(const struct pj_loop *loop, struct test *test)
{
	const struct pj_node *sum = test->phi;
	unsigned int side = pj_is_invariant(pj_resolve(sum->arg[0]), loop);
	s64 inner;

	test->origin = pj_resolve(sum->arg[!side]);
	test->phi = peel(sum->arg[side], test->bits, &inner);
	/* Folding has moved any constant outwards. */
	return !inner && pj_is_invariant(test->origin, loop);
}

static bool match_test(const struct pj_loop *loop, struct pj_block *b, struct test *test)
{
	const struct pj_edge *stay = pj_staying_edge(b, loop);
	struct pj_node *compare, *counter;
	unsigned int side;

	if (!stay)
		return false;
	compare = pj_resolve(b->body.last->arg[0]);
	if (!pj_is_simple_compare(compare))
		return false;
	side = pj_is_invariant(pj_resolve(compare->arg[0]), loop);
	counter = pj_resolve(compare->arg[side]);
	test->block = b;
	test->limit = pj_resolve(compare->arg[!side]);
	test->cond = pj_cond_if(compare->cond, pj_is_true_edge(stay));
	if (side)
		test->cond = pj_mirror(test->cond);
	test->bits = counter->bits;
	if (!pj_is_invariant(test->limit, loop))
		return false;

	if (counter->op == PJ_ZEXT && pj_fits_u32(&test->limit->fact)) {
		test->cond &= ~PJ_SIGNED;
		test->bits = 32;
	} else if (counter->op == PJ_SEXT && pj_fits_s32(&test->limit->fact)) {
		test->bits = 32;
	}
	test->phi = peel(counter, test->bits, &test->offset);
	test->origin = NULL;
	if (test->phi->op == PJ_ADD && !split_origin(loop, test))
		return false;
	return test->phi->op == PJ_PHI && test->phi->block == loop->header &&
	       pj_induction_of(test->phi)->step && pj_is_within(test->offset, PJ_SMALL);
}

static bool is_multiple(const struct pj_linear *sum, u32 stride)
{
	for (unsigned int i = 0; i < sum->count; i++) {
		const struct pj_term *term = &sum->terms[i];
		s32 factor = term->base ? 1 : pj_fact_alignment(&term->node->fact);

		if (term->scale * factor % (s32)stride)
			return false;
	}
	return !pj_evaluate(PJ_SMOD, 64, sum->constant, stride);
}

/* Sets @first equal to what the test sees on the first turn. */
static bool first_value(struct pj_flow *flow, const struct test *test, bool is_signed,
			struct pj_linear *first)
{
	struct pj_node *start = pj_resolve(pj_induction_of(test->phi)->first);
	struct pj_linear index;

	if (!pj_exact(flow, test->origin ?: start, test->offset, test->bits, is_signed, first))
		return false;
	if (!test->origin)
		return true;
	/* Either reading of the start will do, as long as the sum fits. */
	return pj_exact(flow, start, 0, test->bits, !start->fact.base, &index) &&
	       pj_linear_add(first, &index, 1) &&
	       pj_linear_fits(flow, first, test->bits, is_signed);
}

/* Sets @room to how far the counter can move before the test fails. */
static bool measure(struct pj_flow *flow, const struct test *test, bool is_signed,
		    struct pj_linear *room)
{
	const struct pj_induction *induction = pj_induction_of(test->phi);
	s64 step = induction->step, stride = step < 0 ? -step : step, overshoot;
	unsigned int toward = step > 0 ? PJ_LT : PJ_GT;
	struct pj_linear first, limit;

	if (!pj_exact(flow, test->limit, 0, test->bits, is_signed, &limit) ||
	    !first_value(flow, test, is_signed, &first))
		return false;
	*room = limit;
	if (!pj_linear_add(room, &first, -1))
		return false;
	if (step < 0)
		pj_linear_negate(room);
	if (test->cond == PJ_NE)
		return is_multiple(room, stride) && pj_prove(flow, room, 0);
	if ((test->cond & PJ_NE) != toward)
		return false;

	/* The counter overshoots the limit, and must not wrap as it does. */
	overshoot = test->cond & PJ_EQ ? stride : stride - 1;
	room->constant += overshoot;
	limit.constant += step < 0 ? -overshoot : overshoot;
	return pj_linear_fits(flow, &limit, test->bits, is_signed);
}

static void count_by(struct pj_flow *flow, struct pj_loop *loop, const struct test *test)
{
	s64 step = pj_induction_of(test->phi)->step, most;
	struct pj_linear room, moved = { .count = 1 };
	struct pj_block *header = loop->header;
	bool exact;
	u64 turns;

	moved.terms[0].node = loop->data;
	moved.terms[0].scale = step < 0 ? -step : step;
	if (!measure(flow, test, test->cond & PJ_SIGNED, &room) &&
	    (test->cond != PJ_NE || !measure(flow, test, true, &room)))
		return;
	if (!pj_linear_most(flow, &room, &most))
		return;
	turns = most < 0 ? 0 : div64_u64(most, moved.terms[0].scale);
	if (turns >= PJ_UNBOUNDED)
		return;

	/* A constant room gives the exact count, which wins a tie. */
	exact = !room.count;
	if (turns < header->max_turns || (exact && turns == header->max_turns)) {
		header->max_turns = turns;
		header->counter = exact ? test->block : NULL;
	}
	/* Otherwise the turns so far have at least used no more than the room. */
	if (!exact && pj_prove(flow, &room, 0) && pj_linear_add(&room, &moved, -1))
		pj_relate(flow, &room);
}

static void bound_induction(struct pj_node *phi, struct pj_node *turn)
{
	struct pj_induction *induction = pj_induction_of(phi);
	struct pj_fact turns, step, moved;

	pj_fact_range(&turns, phi->bits, 0, turn->fact.umax);
	pj_fact_const(&step, phi->bits, induction->step & pj_ones(phi->bits));
	pj_fact_apply(&moved, PJ_MUL, phi->bits, &turns, &step);
	pj_fact_apply(&phi->fact, PJ_ADD, phi->bits, &induction->entry, &moved);
	induction->turn = turn;
}

/* On entering the header: sets max_turns, and the fact of each phi that it can count. */
void pj_count_turns(struct pj_flow *flow, struct pj_loop *loop)
{
	struct pj_node *turn = loop->data, *phi;
	struct pj_block *header = loop->header, *b = NULL;
	struct pj_edge *e;
	struct test test;

	header->max_turns = PJ_UNBOUNDED;
	header->counter = NULL;
	pj_fact_range(&turn->fact, 64, 0, PJ_UNBOUNDED);
	pj_for_phis(phi, header)
		pj_induction_of(phi)->turn = NULL;
	pj_for_in(e, header) {
		if (pj_is_back_edge(e))
			b = pj_common_dominator(flow->c, b, e->from);
	}
	/* Only a test that every turn passes can count them. */
	for (unsigned int i = 0; b != header->idom && i < MAX_TESTS; i++, b = b->idom) {
		if (match_test(loop, b, &test))
			count_by(flow, loop, &test);
	}
	if (header->max_turns == PJ_UNBOUNDED)
		return;
	pj_fact_range(&turn->fact, 64, 0, header->max_turns);
	pj_for_phis(phi, header) {
		if (pj_induction_of(phi)->step)
			bound_induction(phi, turn);
	}
}

/* Is @next the non-zero @phi shifted right, or without its lowest set bit? */
static bool sheds_a_bit(const struct pj_node *phi, const struct pj_node *next)
{
	if (!next->fact.umin && !phi->fact.umin)
		return false;
	if (next->op == PJ_SHR)
		return next->arg[0] == phi && next->arg[1]->fact.umin;
	return pj_clears_lowest_bit(next, phi);
}

/* Does @phi, a pointer or an index, lie within a few bytes of the buffer here? */
static bool is_near_buffer(struct pj_flow *flow, struct pj_node *phi)
{
	s64 margin = PJ_EXTRA_TRIPS / 2 - 1;
	struct pj_linear room;

	if (phi->fact.base == PJ_BUFFER && phi->fact.low < -margin)
		return false;
	return pj_room_after(flow, phi, &room) && pj_prove(flow, &room, -margin);
}

void pj_note_progress(struct pj_flow *flow, const struct pj_edge *back)
{
	struct pj_linear change;
	struct pj_node *phi;

	pj_for_phis(phi, back->to) {
		struct pj_induction *induction = pj_induction_of(phi);
		struct pj_node *next = pj_value(back, phi);
		s64 least = S64_MIN, most = S64_MAX;

		if (pj_difference(flow, next, phi, false, &change)) {
			if (!pj_linear_least(flow, &change, &least))
				least = S64_MIN;
			if (!pj_linear_most(flow, &change, &most))
				most = S64_MAX;
		}
		induction->least_change = min(induction->least_change, least);
		induction->most_change = max(induction->most_change, most);
		induction->sheds_bits &= sheds_a_bit(phi, next);
		induction->stays_in_buffer &= (least > 0 || most < 0) && is_near_buffer(flow, phi);
	}
}

/* After the walk, which has shown pj_note_progress() every back edge that can be taken. */
void pj_bound_by_progress(struct pj_loop *loop)
{
	struct pj_block *header = loop->header;
	struct pj_node *phi;

	/* A second way in could become a back edge when dead branches go. */
	if (!pj_loop_entry(loop))
		return;
	pj_for_phis(phi, header) {
		const struct pj_induction *induction = pj_induction_of(phi);
		const struct pj_fact *f = &phi->fact;
		u64 span = pj_offset_is_exact(f) ? (u64)(f->high - f->low) : f->umax - f->umin;
		u64 turns = PJ_UNBOUNDED;

		if (induction->least_change > 0)
			turns = div64_u64(span, induction->least_change);
		else if (induction->most_change < 0)
			turns = div64_u64(span, -(u64)induction->most_change);
		if (induction->stays_in_buffer &&
		    (induction->least_change > 0 || induction->most_change < 0))
			header->scales_with_buffer = true;
		if (induction->sheds_bits)
			turns = min_t(u64, turns, fls64(f->umax));
		if (turns < header->max_turns) {
			header->max_turns = turns;
			header->counter = NULL;
		}
	}
}
