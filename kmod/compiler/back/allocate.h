/* SPDX-License-Identifier: GPL-2.0 */
/* Shared by the parts of the register allocator: liveness, choice and moves. */
#ifndef PJ_ALLOCATE_H
#define PJ_ALLOCATE_H

#include "backend.h"

#define PJ_NEVER	U32_MAX

/* Added to the distance to a use beyond the loop's end, or in cold code. */
#define PJ_FAR		(1 << 18)

/* A node with a result; its node->data. */
struct pj_value {
	struct pj_node *node;
	struct pj_value *feeds;		/* a phi or tied result that would like its register */
	struct pj_block *reloads;	/* dominates every reload */
	u32 feeds_frequency;		/* of the copy that sharing it would save */
	u32 next_use;			/* from the start of the block that was scanned last */
	u32 scan;			/* next_use is PJ_NEVER unless this is that scan */
	u32 index;			/* in the live set */
	u32 first, last;		/* the positions between which it is ever live */
	u32 slot;			/* a location; 0 until it needs one */
	u8 reg;				/* that holds it now, or PJ_NO_REG */
	u8 hint;			/* the register that it would like */
	bool crosses_call;
};

/* What the registers hold at some point. */
struct pj_holders {
	u32 held;			/* a bit for each that holds anything */
	struct pj_value *values[];	/* one for each such bit, from the lowest */
};

#define pj_for_registers(reg, mask) \
	for (u32 __left = (mask); __left && ((reg) = __ffs(__left), true); __left &= __left - 1)

/* A block's block->data. */
struct pj_block_state {
	struct pj_live {
		struct pj_value *value;
		u32 distance;		/* to its next use */
	} *live;			/* on entry, without its own phis */
	u32 live_count;
	u32 start, end;			/* positions */
	u32 pressure;			/* the most live values; a header's covers its loop */
	bool calls;			/* likewise */
	bool scanned;			/* since a successor's live set last grew */
	const struct pj_holders *entry, *exit;
};

/* A location is a register, or PJ_IN_MEMORY plus an offset from the stack pointer. */
#define PJ_IN_MEMORY	PJ_REGISTERS

struct pj_move {
	u32 to, from;
	const struct pj_node *constant;	/* instead of from */
};

struct pj_allocator {
	struct pj_compiler *c;

	struct pj_value **set;		/* live at this point of a scan */
	u32 set_size, scan;
	u32 *trace;			/* next uses, as a scan leaves them for the way forward */
	u32 trace_size;

	struct pj_value *holder[PJ_REGISTERS];
	u32 held;			/* a bit for each register that has one */
	u32 wanted_until[PJ_REGISTERS];	/* a phi has its eye on it up to this position */
	u32 freed_at[PJ_REGISTERS];
	u32 position;			/* of the node at hand, counted through all blocks */

	struct pj_move *moves;		/* planned, but not yet made */
	u32 move_count;
	struct pj_value **spilled;	/* the values that have a slot */
	u32 spilled_count;
	struct pj_value cycle_breaker;	/* owns the slot that opens a cycle of moves */
};

/* NULL for an absent operand, and for a floating one, which never needs a register of its own. */
static inline struct pj_value *pj_value_of(const struct pj_node *n)
{
	return n && n->block ? n->data : NULL;
}

static inline struct pj_block_state *pj_state_of(const struct pj_block *b)
{
	return b->data;
}

static inline u32 pj_next_use(const struct pj_allocator *ra, const struct pj_value *v)
{
	return v->scan == ra->scan ? v->next_use : PJ_NEVER;
}

/* live.c */
void pj_find_liveness(struct pj_allocator *ra);
void pj_scan_block(struct pj_allocator *ra, struct pj_block *b);

/* frame.c */
u32 pj_slot_of(struct pj_allocator *ra, struct pj_value *v);
void pj_place_slots(struct pj_allocator *ra);

/* moves.c */
void pj_plan_move(struct pj_allocator *ra, u32 to, const struct pj_node *n, unsigned int reg);
unsigned int pj_register_in(const struct pj_holders *holders, const struct pj_node *n);
void pj_make_moves(struct pj_allocator *ra, u32 busy);
void pj_connect_blocks(struct pj_allocator *ra);
void pj_place_spills(struct pj_allocator *ra);

#endif
