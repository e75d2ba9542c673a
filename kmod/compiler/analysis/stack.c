// SPDX-License-Identifier: GPL-2.0
/* Where in a stack frame a pointer lies, as far as its value shows. */
#include "stack.h"

/* Is the address of any frame in use? */
bool pj_uses_stack(struct pj_compiler *c)
{
	for (u32 i = 0; i < c->graph.frame_count; i++) {
		if (pj_frame_pointer(c, c->graph.frames[i])->uses)
			return true;
	}
	return false;
}

/* The range of @pointer - r10, from its own known and from its linear expansion. */
static void find_offsets(struct pj_flow *flow, struct pj_node *pointer,
			 const struct pj_frame *frame, s64 *low, s64 *high)
{
	bool has_base = pointer->known.base == pj_frame_base(frame);
	struct pj_linear sum;
	s64 least, most;

	*low = has_base ? pointer->known.low : S64_MIN;
	*high = has_base ? pointer->known.high : S64_MAX;
	if (*low >= *high || pointer->bits != 64 ||
	    !pj_offset_in(flow, pointer, pj_frame_base(frame), &sum))
		return;
	least = pj_linear_min(flow, &sum);
	most = pj_linear_max(flow, &sum);
	/* The sum is only congruent, so one bound alone says nothing. */
	if (least != S64_MIN && most != S64_MAX) {
		*low = max(*low, least);
		*high = min(*high, most);
	}
}

/* Sets @location, if the pointer that @n uses is sure to lie near a live frame. */
bool pj_locate(struct pj_flow *flow, const struct pj_node *n, struct pj_location *location)
{
	struct pj_node *pointer = n->arg[0];
	s64 low, high;

	pj_for_live_frames(frame, pointer ? n->access.frame : NULL) {
		if (pj_is_near_base(&pointer->known) && pointer->known.base != pj_frame_base(frame))
			continue;
		find_offsets(flow, pointer, frame, &low, &high);
		if (pj_is_within(low, PJ_HIGH_GAP) && pj_is_within(high, PJ_HIGH_GAP)) {
			*location = (struct pj_location){ frame, low, high };
			return true;
		}
	}
	return false;
}

/* What @n touches if its pointer lies at @location. Returns false if that is nothing. */
bool pj_footprint_of(struct pj_node *n, const struct pj_location *location,
		     struct pj_footprint *footprint)
{
	int size = n->access.size, low = max_t(s32, location->low, location->frame->bottom);
	int high = size == PJ_UNKNOWN_SIZE ? 0 : min(location->high + size, 0);

	*footprint = (struct pj_footprint){
		.node = n,
		.frame = location->frame,
		.start = PJ_DEEPEST_FRAME + low,
		.end = PJ_DEEPEST_FRAME + high,
		.reads = n->op != PJ_STORE && !(n->access.flags & PJ_WRITE_ONLY),
		.writes = !pj_only_reads(n),
		.certain = pj_is_access(n) && location->low == location->high,
	};
	return low < high;
}
