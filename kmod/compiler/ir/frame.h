/* SPDX-License-Identifier: GPL-2.0 */
/* The stack frames of the bytecode's functions. */
#ifndef PJ_FRAME_H
#define PJ_FRAME_H

#include "known.h"

/* The kernel's own rewrites of a program may use a little more stack. */
#define PJ_DEEPEST_FRAME (PJ_FRAME_SIZE + 64)

/* The frame of one inlined call. Offsets are from its r10, and so are not positive. */
struct pj_frame {
	struct pj_frame *caller;	/* NULL for the outermost */
	u32 index;			/* in graph.frames[]; a caller's is lower */
	u8 depth;
	s16 bottom;			/* the lowest offset that is allowed */
	s16 lowest_named;		/* the lowest constant offset in the bytecode */

	/* From the pointer analysis */
	s16 lowest_access;		/* the lowest offset that may be accessed */
	bool observed;			/* the program can observe its address */

	/* The "frames" pass finds the offsets to keep in memory, and "abi" places r10. */
	s16 low, high;
	u32 offset;			/* from the bottom of the function's frames */
};

/* The value of pj_known.base for a pointer into @frame. */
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
