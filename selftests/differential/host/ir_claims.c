// SPDX-License-Identifier: GPL-2.0
/* Holds what the compiler claims of values and loops against what a run computes. */
#include "ir_machine.h"

static s64 as_signed(u64 value, u32 bits)
{
	return sign_extend64(value, bits - 1);
}

static u64 base_address(const struct ir_machine *m, const struct ir_fact *f)
{
	if (f->base == PJ_FRAME_REGION)
		return m->areas[IR_STACK].address + f->frame_top;
	if (f->base == PJ_GLOBALS_REGION)
		return m->areas[IR_GLOBALS].address;
	return m->areas[f->base == PJ_CONSTANTS_REGION ? IR_CONSTANTS : IR_BUFFER].address;
}

static bool fits_offset(const struct ir_machine *m, const struct ir_node *n, u64 value)
{
	const struct ir_fact *f = &n->fact;

	return ((value - base_address(m, f) - f->low) & pj_ones(n->bits)) <= (u64)f->high - f->low;
}

void ir_check_fact(struct ir_machine *m, const struct ir_node *n, u64 value)
{
	const struct ir_fact *f = &n->fact;
	s64 number = as_signed(value, n->bits);

	if (value < f->umin || value > f->umax)
		ir_wrong(m, n, "a false range", "%#llx is not in [%#llx, %#llx]", value, f->umin,
			 f->umax);
	else if (number < f->smin || number > f->smax)
		ir_wrong(m, n, "a false signed range", "%lld is not in [%lld, %lld]", number,
			 f->smin, f->smax);
	else if (value & ~f->may || ~value & f->must)
		ir_wrong(m, n, "false known bits", "%#llx must have %#llx and may have %#llx",
			 value, f->must, f->may);
	else if (f->base && !fits_offset(m, n, value))
		ir_wrong(m, n, "a false base and offset", "%#llx is not region %u + [%lld, %lld]",
			 value, f->base, f->low, f->high);
}

/* @trips counts, for each header, the back edges taken since its loop was entered. */
void ir_check_edge(struct ir_machine *m, const struct ir_block *from, u32 side, u32 *trips)
{
	const struct ir_block *blocks = m->ir->blocks, *counted = &blocks[from->counts_for];
	const struct ir_edge *e = &from->out[side];
	u32 so_far = trips[from->counts_for];

	if (from->counts_for && (side == from->exit_edge) != (so_far == counted->max_trips))
		ir_wrong(m, NULL, "a false exact trip count",
			 "b%u %s the loop at b%u after %u trips, where %u are claimed", from->id,
			 side == from->exit_edge ? "leaves" : "stays in", counted->id, so_far,
			 counted->max_trips);
	trips[e->to] = e->back ? trips[e->to] + 1 : 0;
	if (trips[e->to] > blocks[e->to].max_trips)
		ir_wrong(m, NULL, "a false trip count", "the loop at b%u makes more than %u",
			 blocks[e->to].id, blocks[e->to].max_trips);
	if (trips[e->to] > (u64)m->input->length + blocks[e->to].trips_past_length)
		ir_wrong(m, NULL, "a false trip count", "the loop at b%u outruns the buffer",
			 blocks[e->to].id);
}
