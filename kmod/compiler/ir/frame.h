/* SPDX-License-Identifier: GPL-2.0 */
/* The stack frames of the bytecode's functions. */
#ifndef PJ_FRAME_H
#define PJ_FRAME_H

#include "known.h"

/* The kernel lets a program that it has rewritten go a little deeper. */
#define PJ_DEEPEST_FRAME (PJ_FRAME_SIZE + 64)

/* The frame of one inlined call. Offsets are from its r10, and so are not positive. */
struct pj_frame {
	struct pj_frame *caller;	/* NULL for the program's own */
	u32 index;			/* in graph.frames[]; a caller's is lower */
	u8 depth;
	s16 bottom;			/* the lowest offset that is allowed */
	s16 lowest_named;			/* the lowest constant offset that the bytecode forms */

	/* From the pointer analysis */
	s16 lowest_access;			/* the lowest offset that an access can have */
	bool observed;			/* the program can tell where it lies */

	/* From "frames": the part that is kept in memory, and from "abi": where r10 points */
	s16 low, high;
	u32 offset;			/* from PJ_STACK, or the bottom of a local function's frames */
};

/* What pj_known.base calls the frame's r10. */
static inline u32 pj_frame_base(const struct pj_frame *frame)
{
	return PJ_FRAME_REGION + frame->index;
}

/* The frame's bit in a set of regions. It is unique among the frames that are live together. */
static inline unsigned int pj_frame_region(const struct pj_frame *frame)
{
	return BIT(PJ_FRAME_REGION + frame->depth);
}

#define pj_for_live_frames(frame, innermost) \
	for (struct pj_frame *frame = (innermost); frame; frame = frame->caller)

#endif
