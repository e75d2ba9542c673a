/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the parts of the register allocator. allocate.c chooses registers
 * and calls the others: liveness.c, moves.c, and spill.c, which calls moves.c.
 */
#ifndef PJ_ALLOCATE_H
#define PJ_ALLOCATE_H

#include "backend.h"

#define PJ_NEVER	U32_MAX

/* Added to the distance of a use that lies after the loop, or in cold code. */
#define PJ_FAR		(1 << 18)

/* What the allocator knows of a virtual register. */
struct pj_vreg {
	struct pj_minsn *def;
	struct pj_vreg *partner;	/* a phi or tied result to coalesce it with */
	struct pj_mblock *reloads;	/* dominates all its reloads; NULL if it has none */
	u32 affinity;			/* the frequency of the copy that this would save */
	u32 next_use;			/* from the start of the current block */
	u32 visit;			/* next_use is valid only if this is ra->visit */
	u32 index;			/* in the live set */
	u32 first_use;			/* of a phi */
	u32 position;			/* of its definition */
	u8 reg;				/* that holds it now, or PJ_NO_REG */
	u8 hint;			/* its preferred register, or PJ_NO_REG */
	bool allocated;			/* false if it is fixed, or a constant in no block */
	bool crosses_call;
};

/* What the allocated registers hold at some point. */
struct pj_assignment {
	u32 occupied;
	struct pj_vreg *in[PJ_REGISTERS];
};

struct pj_block_state {
	struct pj_live {
		struct pj_vreg *vreg;
		u32 distance;		/* to its next use */
	} *live;			/* on entry, without the block's own phis */
	u32 live_count;
	/* The next use after each allocated operand and result, in order */
	u32 *next_uses;
	u32 uses_end;			/* where those end in the allocator's table */
	u32 start, end;			/* positions, which count instructions through all blocks */
	u32 pressure;			/* the most live at once; a header's is for its loop */
	bool calls;			/* it has a call; a header's is for its loop */
	bool scanned;			/* since a successor's live set last grew */
	const struct pj_assignment *entry, *exit;
};

/*
 * A location is a register, or PJ_IN_MEMORY plus an offset from the stack
 * pointer, or PJ_IN_SLOT plus a virtual register whose spill slot is not yet placed.
 */
#define PJ_IN_MEMORY	PJ_REGISTERS
#define PJ_IN_SLOT	(1 << 16)

struct pj_move {
	u32 to, from;
	const struct pj_minsn *constant;	/* instead of from */
};

struct pj_allocator {
	struct pj_mfunction *f;
	const struct pj_cpu *cpu;
	struct pj_vreg *vregs;
	struct pj_block_state *blocks;
	u32 block_count;		/* blocks that are made for moves have no state */
	u32 visit;			/* counts the visits to blocks */

	/* liveness.c */
	struct pj_vreg **set;		/* live at this point of a scan */
	u32 set_size;
	u32 *use_table;

	/* allocate.c */
	struct pj_assignment now;
	u32 allocatable;
	u32 position;			/* of the current instruction */
	const u32 *next_use;		/* the cursor in the block's next_uses */
	u32 wanted_until[PJ_REGISTERS];	/* reserved for a phi up to this position */
	u32 freed_at[PJ_REGISTERS];

	/* moves.c */
	struct pj_move *moves;		/* planned, but not yet made */
	u32 move_count;
	bool uses_slots;
};

/* The temporary slot for breaking a cycle of moves. No virtual register has it. */
#define PJ_CYCLE_SLOT	(PJ_IN_SLOT + PJ_NO_VREG)

static __always_inline u32 pj_next_use(const struct pj_allocator *ra, const struct pj_vreg *v)
{
	return v->visit == ra->visit ? v->next_use : PJ_NEVER;
}

static inline bool pj_is_constant_vreg(const struct pj_vreg *v)
{
	return v->def && v->def->opcode == PJ_M_CONST;
}

/* What @e passes to @phi. */
static inline struct pj_vreg *pj_phi_arg(const struct pj_allocator *ra, const struct pj_medge *e,
					 const struct pj_minsn *phi)
{
	return &ra->vregs[e->args[phi->k.imm]];
}

static __always_inline void pj_set_next_use(const struct pj_allocator *ra, struct pj_vreg *v,
					    u32 distance)
{
	v->visit = ra->visit;
	v->next_use = distance;
}

/* liveness.c */
void pj_find_liveness(struct pj_allocator *ra);

/* moves.c */
unsigned int pj_register_in(const struct pj_assignment *assignment, const struct pj_vreg *v);
void pj_plan_move(struct pj_allocator *ra, u32 to, struct pj_vreg *v, unsigned int reg);
void pj_make_move(struct pj_mfunction *f, const struct pj_move *move, unsigned int spare);
void pj_make_moves(struct pj_allocator *ra, u32 busy);
void pj_resolve_edges(struct pj_allocator *ra);

/* spill.c */
void pj_place_spills(struct pj_allocator *ra);

#endif
