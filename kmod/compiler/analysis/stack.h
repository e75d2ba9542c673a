/* SPDX-License-Identifier: GPL-2.0 */
/* The pointer analysis: which memory an access or a call can touch. */
#ifndef PJ_STACK_H
#define PJ_STACK_H

#include "flow.h"

/* Where a pointer lies: from low to high inclusive, as offsets from the frame's r10. */
struct pj_location {
	struct pj_frame *frame;
	s32 low, high;
};

/* The bytes of a frame that a node can touch, counted from PJ_DEEPEST_FRAME below r10. */
struct pj_footprint {
	struct pj_node *node;
	struct pj_frame *frame;
	int start, end;
	bool reads, writes;
	bool certain;			/* it touches exactly these bytes, every time */
};

/* stack.c */
bool pj_uses_stack(struct pj_compiler *c);
bool pj_locate(struct pj_flow *flow, const struct pj_node *n, struct pj_location *location);
bool pj_footprint_of(struct pj_node *n, const struct pj_location *location,
		     struct pj_footprint *footprint);

/* pointers.c */
typedef void (*pj_footprint_fn)(void *owner, const struct pj_footprint *footprint);
void pj_analyse_pointers(struct pj_compiler *c, pj_footprint_fn report, void *owner);

#endif
