// SPDX-License-Identifier: GPL-2.0
/* Which bytes of the bytecode's frames an access or a call can touch. */
#include "flow.h"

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

/* The offsets within the frame that @pointer can have. */
static void offsets(struct pj_flow *flow, struct pj_node *pointer, enum pj_region frame, s64 *low,
		    s64 *high)
{
	struct pj_linear sum;
	s64 least, most;

	*low = -pj_frame_size(flow->c);
	*high = 0;
	if (pointer->fact.base == frame) {
		*low = max(*low, pointer->fact.low);
		*high = min(*high, pointer->fact.high);
	}
	if (*low < *high && pointer->bits == 64 && pj_offset_in(flow, pointer, frame, &sum) &&
	    pj_linear_least(flow, &sum, &least) && pj_linear_most(flow, &sum, &most)) {
		*low = max(*low, least);
		*high = min(*high, most);
	}
}

/* Fills in the place of @reach. A negative count of @bytes may reach the frame's top. */
static void reach_through(struct pj_flow *flow, struct pj_node *n, struct pj_node *pointer,
			  int bytes, struct pj_reach reach, pj_reach_fn *note)
{
	bool is_address = pj_is_access(n) && pointer == n->arg[0] && bytes > 0;
	unsigned int regions = is_address && n->regions ? n->regions : pointer->fact.regions;
	int size = pj_frame_size(flow->c);
	s64 low, high;

	for (; reach.depth <= n->depth; reach.depth++) {
		if (!(regions & BIT(PJ_FRAME_REGION + reach.depth)))
			continue;
		offsets(flow, pointer, PJ_FRAME_REGION + reach.depth, &low, &high);
		if (low > high)
			continue;
		reach.low = size + low;
		reach.high = bytes < 0 ? size : min_t(int, size, size + high + bytes);
		reach.certain = low == high && is_address && hweight32(regions) == 1;
		if (reach.low < reach.high)
			note(flow, &reach);
	}
}

/* Calls @note for each frame that @n can touch. A guard keeps the access inside it. */
void pj_stack_reach(struct pj_flow *flow, struct pj_node *n, pj_reach_fn *note)
{
	struct pj_reach reach = { .reads = n->op != PJ_STORE, .writes = !pj_only_reads(n) };

	if (pj_is_access(n))
		reach_through(flow, n, n->arg[0], n->size, reach, note);
	for (unsigned int i = 0; n->callee && i < n->argc; i++) {
		if (n->arg[i])
			reach_through(flow, n, n->arg[i], n->callee->arg_bytes[i], reach, note);
	}
}

/* The same for what a callee could read through a pointer that @n leaves in memory. */
void pj_stack_escape(struct pj_flow *flow, struct pj_node *n, pj_reach_fn *note)
{
	const struct pj_request *request = flow->c->request;

	if (request->door != PJ_DOOR_BOOST || !request->boost->follows_pointers)
		return;
	/* A pointer that is only copied has been stored before. */
	if (n->op == PJ_STORE && n->arg[1]->op != PJ_LOAD)
		reach_through(flow, n, n->arg[1], -1, (struct pj_reach){ .reads = true }, note);
}

/* The same for the bytes that must exist, so that pointers into two frames compare unequal. */
void pj_stack_identity(struct pj_flow *flow, struct pj_node *n, pj_reach_fn *note)
{
	unsigned int left, right;

	if (!pj_is_simple_compare(n) || !pj_is_equality(n->cond))
		return;
	left = n->arg[0]->fact.regions & pj_live_frames(n);
	right = n->arg[1]->fact.regions & pj_live_frames(n);
	if (!left || !right || hweight32(left | right) == 1)
		return;
	for (unsigned int i = 0; i < 2; i++) {
		/* Such a value is most often a number. Any access through it keeps every frame. */
		if (n->arg[i]->fact.regions != PJ_ANY_REGION)
			reach_through(flow, n, n->arg[i], 1, (struct pj_reach){}, note);
	}
}
