// SPDX-License-Identifier: GPL-2.0
/* Where in a stack frame a pointer lies, as far as its value shows. */
#include "stack.h"

/* A quick test that errs towards yes. */
bool pj_uses_stack(struct pj_compiler *c)
{
	struct pj_node *n, **arg;
	struct pj_block *b;
	struct pj_edge *e;

	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			if (pj_is_access(n) && n->regions >= BIT(PJ_FRAME_REGION))
				return true;
			pj_for_args(arg, n) {
				if ((*arg)->op == PJ_FRAME)
					return true;
			}
		}
		pj_for_out(e, b) {
			pj_for_phis(n, e->to) {
				if (pj_value(e, n)->op == PJ_FRAME)
					return true;
			}
		}
	}
	return false;
}

/* The operands through which @n may touch the stack, a bit for each. */
unsigned int pj_pointer_operands(const struct pj_compiler *c, const struct pj_node *n)
{
	unsigned int operands = 0;

	if (pj_is_access(n))
		return BIT(0);
	if (!n->callee)
		return 0;
	for (unsigned int i = 0; i < n->argc; i++) {
		if (n->arg[i] && n->callee->arg_bytes[i])
			operands |= BIT(i);
	}
	return c->request->boost->follows_pointers ? operands | BIT(PJ_STORED_POINTERS) : operands;
}

/* The range of @pointer less the frame's r10, from its own fact and from those of its parts. */
static void offsets(struct pj_flow *flow, struct pj_node *pointer, const struct pj_frame *frame,
		    s64 *low, s64 *high)
{
	bool has_base = pointer->fact.base == pj_frame_base(frame);
	struct pj_linear sum;
	s64 least, most;

	*low = has_base ? pointer->fact.low : S64_MIN;
	*high = has_base ? pointer->fact.high : S64_MAX;
	if (*low < *high && pointer->bits == 64 &&
	    pj_offset_in(flow, pointer, pj_frame_base(frame), &sum) &&
	    pj_linear_least(flow, &sum, &least) && pj_linear_most(flow, &sum, &most)) {
		*low = max(*low, least);
		*high = min(*high, most);
	}
}

/* Is that operand of @n sure to lie near one of the live frames? If so, sets @place. */
bool pj_locate(struct pj_flow *flow, const struct pj_node *n, unsigned int operand,
	       struct pj_place *place)
{
	struct pj_frame *frame;
	s64 low, high;

	if (operand == PJ_STORED_POINTERS)
		return false;
	pj_for_live_frames(frame, n->frame) {
		const struct pj_fact *f = &n->arg[operand]->fact;

		if (pj_is_near_base(f) && f->base != pj_frame_base(frame))
			continue;
		offsets(flow, n->arg[operand], frame, &low, &high);
		if (pj_is_within(low, PJ_HIGH_GAP) && pj_is_within(high, PJ_HIGH_GAP)) {
			*place = (struct pj_place){ frame, low, high };
			return true;
		}
	}
	return false;
}

/* What @n touches if that operand points to @place. Returns false if it is nothing. */
bool pj_reach_of(struct pj_node *n, unsigned int operand, const struct pj_place *place,
		 struct pj_reach *reach)
{
	int bytes = n->size;

	/* A negative count of bytes may reach the frame's top. */
	if (n->callee)
		bytes = operand == PJ_STORED_POINTERS ? -1 : n->callee->arg_bytes[operand];
	*reach = (struct pj_reach){
		.node = n,
		.frame = place->frame,
		.start = PJ_DEEPEST_FRAME + max_t(s32, place->low, place->frame->bottom),
		.end = PJ_DEEPEST_FRAME + (bytes < 0 ? 0 : min(place->high + bytes, 0)),
		.reads = n->op != PJ_STORE,
		.writes = !pj_only_reads(n) && operand != PJ_STORED_POINTERS,
		.certain = pj_is_access(n) && place->low == place->high,
	};
	return reach->start < reach->end;
}
