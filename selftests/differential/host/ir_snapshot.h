/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A copy of the IR after one pass, in flat arrays, with all that the compiler
 * claims about it. The IR interpreter sees only this, never the compiler's nodes.
 */
#ifndef IR_SNAPSHOT_H
#define IR_SNAPSHOT_H

#include "ir/ops.h"
#include "ir/cond.h"

#define IR_MAX_ARGS	10
#define IR_NONE		0		/* no node or block has this index */
/* Between the tops of two frames, until the compiler has placed them. */
#define IR_FRAME_STRIDE	1024

/* How far compiling has come, and so what the IR means. */
struct ir_stage {
	bool fast_version;		/* for an aligned buffer, or a linear packet */
	bool has_regions;		/* each access claims those that it may touch */
	bool guarded;			/* a bad access is now the compiler's fault */
	bool metered;			/* every run must end */
	bool native_frame;		/* the bytecode's frames lie above the stack pointer */
	bool aligned;			/* no plain access may be misaligned on a strict CPU */
	bool strict_alignment, frames_limited;
	u32 stack_size;
};

/* What is claimed of a value. */
struct ir_fact {
	u64 may, must, umin, umax;
	s64 smin, smax;
	s64 low, high;			/* from the base */
	u32 frame_top;			/* where in the stack a frame that is the base has r10 */
	u8 base;			/* PJ_FRAME_REGION for every frame */
};

struct ir_node {
	u8 op, bits, argc, cond, size, depth;
	bool sign_extends;

	/* What is claimed of an access */
	bool immutable, private, aligned, may_misalign;
	u16 regions;

	u16 readable;			/* branch: the packet has this many bytes */
	u32 id, insn;
	u32 arg[IR_MAX_ARGS];
	u64 imm;			/* of a frame, its top; of PJ_ENTER, the depth */
	struct ir_fact fact;
};

struct ir_edge {
	u32 to;
	u32 values;			/* where the operands of its phis start */
	bool back;
};

struct ir_block {
	u32 id;
	u32 phis, body;			/* its first nodes of each kind */
	struct ir_edge out[2];
	u32 max_trips;			/* header: back edges for each entry, or U32_MAX */
	u32 trips_past_length;		/* the same, less the buffer's length */
	u32 counts_for;			/* the header whose loop it leaves on just that trip */
	u32 exit_edge;
};

struct ir_snapshot {
	struct ir_stage stage;
	u32 entry;
	u32 first_floating;		/* the nodes from here on lie in no block */
	u32 node_count, block_count, value_count;
	struct ir_node *nodes;
	struct ir_block *blocks;
	u32 *values;
};

/* Updates @stage from that of the pass before. Returns false if the IR cannot be run. */
bool ir_advance(struct ir_stage *stage, const struct pj_compiler *c, const char *pass);
/* The IR must have passed pj_check(). */
void ir_snapshot_take(struct ir_snapshot *ir, const struct ir_stage *stage,
		      const struct pj_compiler *c, const char *pass);
bool ir_snapshot_equal(const struct ir_snapshot *a, const struct ir_snapshot *b);
void ir_snapshot_free(struct ir_snapshot *ir);

#endif
