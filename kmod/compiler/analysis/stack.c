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

/* A negative count of @bytes is unknown, and may reach the frame's top. */
static void reach_through(struct pj_flow *flow, struct pj_node *n, struct pj_node *pointer,
			  int bytes, pj_reach_fn *note)
{
	unsigned int regions = n->regions ?: pointer->fact.regions;
	struct pj_reach reach = { .reads = n->op != PJ_STORE, .writes = n->op != PJ_LOAD };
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
		reach.certain = low == high && n->op != PJ_CALL && hweight32(regions) == 1;
		if (reach.low < reach.high)
			note(flow, &reach);
	}
}

/* Calls @note for each frame that @n can touch. A guard keeps the access inside it. */
void pj_stack_reach(struct pj_flow *flow, struct pj_node *n, pj_reach_fn *note)
{
	if (pj_is_access(n))
		reach_through(flow, n, n->arg[0], n->size, note);
	for (unsigned int i = 0; n->callee && i < n->argc; i++) {
		if (n->arg[i])
			reach_through(flow, n, n->arg[i], n->callee->arg_bytes[i], note);
	}
}
