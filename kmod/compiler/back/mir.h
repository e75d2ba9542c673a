/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The machine IR: what a function is from instruction selection to emission.
 *
 * Until register allocation it is SSA on virtual registers. Afterwards only
 * the physical registers count. At every stage an instruction says what it is
 * and what it reads and writes; its bits are made only when it is emitted.
 */
#ifndef PJ_MIR_H
#define PJ_MIR_H

#include "ir/graph.h"

/*
 * State other than the allocated registers. Selection puts an instruction that
 * reads the flags, the carry or HI/LO right after the one that writes them.
 * Copies, constants, spills and reloads touch none of those, and may come between.
 */
enum pj_resource {
	PJ_MEMORY	= BIT(0),
	PJ_FLAGS	= BIT(1),	/* those of the instruction's flags_reg */
	PJ_CARRY	= BIT(2),	/* on a CPU that keeps it apart from the flags */
	PJ_HI_LO	= BIT(3),
	PJ_SCRATCH	= BIT(4),	/* cpu->scratch */
	PJ_LINK		= BIT(5),	/* the return address */
	PJ_ALL_RESOURCES = PJ_MEMORY | PJ_FLAGS | PJ_CARRY | PJ_HI_LO | PJ_SCRATCH | PJ_LINK,
};

enum pj_trait {
	PJ_COMPARES	 = BIT(0),	/* its only purpose is to set the flags */
	PJ_CAN_SET_FLAGS = BIT(1),	/* it has a variant that also sets them from its result */
	PJ_ZERO_EXTENDS	 = BIT(2),	/* the high half of its result is always zero */
	PJ_REVERSIBLE	 = BIT(3),	/* a conditional copy of arg[0] over the tied operand */
	PJ_REGISTER_LIST = BIT(4),	/* loads or stores several registers */
	PJ_RELOCATED	 = BIT(5),	/* pj_link() patches in its destination */
	PJ_EARLY_CLOBBER = BIT(6),	/* its result may not share an operand's register */
	PJ_SLOT_FILLED	 = BIT(7),	/* the next instruction lies in its delay slot */
};

/* A row of a family's opcode table. */
struct pj_opcode {
	u32 encoding;			/* with every operand zero */
	u8 form;			/* tells the family's encoder where the operands go */
	u8 class;			/* enum pj_class */
	u8 reads, writes;		/* enum pj_resource */
	u8 traits;			/* enum pj_trait */
	u8 extra_words;			/* of a sequence that must stay whole */
#ifndef __KERNEL__
	const char *name;		/* for dumps */
#endif
};

#ifdef __KERNEL__
#define PJ_OPCODE(opcode, ...) \
	[opcode] = { __VA_ARGS__ }
#else
#define PJ_OPCODE(opcode, ...) \
	[opcode] = { __VA_ARGS__, .name = #opcode }
#endif

/* Parts of a row that every family needs */
#define PJ_AS_LOAD	.class = PJ_CLASS_LOAD, .reads = PJ_MEMORY
#define PJ_AS_STORE	.class = PJ_CLASS_STORE, .writes = PJ_MEMORY
#define PJ_AS_COMPARE	.writes = PJ_FLAGS, .traits = PJ_COMPARES
#define PJ_AS_CALL	.class = PJ_CLASS_CALL, .reads = PJ_MEMORY, .writes = PJ_ALL_RESOURCES

/* Opcodes that all families share. None is left after the pass "encode". */
enum pj_pseudo_opcode {
	PJ_M_PHI,			/* its operands are on the edges, at index imm */
	PJ_M_INCOMING,			/* register imm, at the entry or right after a call */
	PJ_M_CONST,			/* k.value, sign-extended to the whole register */
	PJ_M_COPY,
	PJ_M_SPILL,			/* stores arg[0] at the stack pointer plus imm */
	PJ_M_RELOAD,
	PJ_M_RETURN,
	PJ_M_TAIL_CALL,
	PJ_LAST_PSEUDO_OPCODE = PJ_M_TAIL_CALL
};

/* Virtual registers are numbers. The first few have fixed meanings, and no definition. */
enum { PJ_NO_VREG, PJ_STACK_VREG, PJ_ZERO_VREG, PJ_FIRST_VREG };

/* The operands of a load or store are the base, the index and the stored value. */
#define PJ_MAX_OPERANDS	4
#define PJ_TIED_ARG	3		/* this operand and the result share a register */
#define PJ_MAX_WORDS	6		/* of one instruction */

/* The operands that are not registers. An opcode uses some of them; the rest stay zero. */
union pj_immediates {
	struct {
		s32 imm;		/* a branch adds it to its target, or to its own address */
		u8 shift, count;	/* the kind and the amount of a shift or rotation */
		u8 low, width;		/* a run of bits */
	};
	s64 value;			/* a constant, or the address of a callee */
};

struct pj_minsn {
	struct pj_minsn *prev, *next;
	struct pj_mblock *block;	/* NULL for a constant that is not placed yet */
	union {
		struct pj_mblock *target;	/* of a branch or jump, from layout on */
		struct pj_mfunction *callee;	/* that it calls, or takes the address of */
		u32 safe_length;	/* load: the packet length needed to speculate it, or 0 */
		u32 register_list;	/* with PJ_REGISTER_LIST */
		u32 spill_offset;	/* phi: its place in the frame, if it got no register */
	};
	union pj_immediates k;		/* its constant operands */
	u32 origin;			/* the bytecode instruction that it came from */

	u8 opcode;
	u8 class, traits, words;	/* from the opcode; a variant may add to them */
	u8 reads, writes;		/* likewise */
	u8 cond;			/* enum pj_cond that it depends on, or 0 */
	u8 flags_reg;			/* which of cpu->flag_registers it reads or sets */

	u8 result_reg, reg[PJ_MAX_OPERANDS];	/* physical, or PJ_NO_REG */
	u8 argc;			/* only calls may have over PJ_MAX_OPERANDS */
	u32 result, arg[];		/* virtual, or PJ_NO_VREG */
};

struct pj_medge {
	struct pj_mblock *from, *to;
	struct pj_medge *next, **link;	/* among those that enter @to */
	u32 *args;			/* of the phis of @to */
	bool leaves_loop;
};

/*
 * A block with two successors ends in a branch, to out[0] if its condition
 * holds. One with a single successor has no jump until layout.
 */
struct pj_mblock {
	struct pj_mblock *prev, *next;
	struct pj_minsn *phis;		/* linked by next */
	struct pj_minsn *first, *last;
	struct pj_medge out[2], *in;
	u32 in_count;
	u32 id;				/* for side tables; below the function's block_count */
	u32 frequency;
	u16 probability;		/* of out[0] */
	u16 packet_length;		/* a lower bound, at its branch */
	bool cold;

	/* Taken over from the IR. Dominators and loops are stale after the pass "encode". */
	bool has_back_edge;
	u32 order, last_dominated;	/* it dominates the blocks whose order is in this range */
	struct pj_mblock *idom;
	struct pj_mblock *loop;		/* the header of the innermost one */
	struct pj_mblock *outer_loop, *loop_end;	/* of a header: its parent and last block */

	struct pj_mfunction *callee;	/* if set, the block is a tail call's empty target */
	u32 offset;			/* in the image */
};

/* Between the orders of two blocks, there is room for a new block on each edge of a branch. */
#define PJ_ORDER_STEP 3

struct pj_mfunction {
	struct pj_compiler *c;
	const struct pj_backend *backend;
	const struct pj_cpu *cpu;
	struct pj_mfunction *next;

	/* Until layout, each block follows its dominators and forward predecessors. */
	struct pj_mblock *entry, *last;
	u32 block_count;
	bool irreducible;

	struct pj_minsn **defs;		/* by virtual register */
	u32 vreg_count, vreg_capacity;

	/* The cursor, where instructions are added. */
	struct pj_mblock *block;
	struct pj_minsn *before;	/* NULL for the block's end */
	u32 origin;

	/* From the stack pointer up: linkage, arguments, locals, spills, saved registers */
	u32 frame_bytes;		/* below the saved registers */
	u32 frame_size;			/* all of it */
	u32 callee_stack;		/* the most stack that its local callees use */
	u32 used_regs;
	bool makes_calls;
};

/* All that an instruction touches after allocation, but for the calling convention. */
struct pj_effects {
	u32 regs_read, regs_written;
	u8 reads, writes;		/* enum pj_resource */
};

/* These declare their variable. The current element may be unlinked, and others added before it. */
#define pj_for_mblocks(b, f)		for (struct pj_mblock *b = (f)->entry; b; b = b->next)
#define pj_for_mblocks_reverse(b, f)	for (struct pj_mblock *b = (f)->last; b; b = b->prev)
#define pj_for_mphis(phi, b)		for (struct pj_minsn *phi = (b)->phis; phi; phi = phi->next)
#define pj_for_minsns(i, b)		for (struct pj_minsn *i = (b)->first; i; i = i->next)
#define pj_for_minsns_reverse(i, b)	for (struct pj_minsn *i = (b)->last; i; i = i->prev)
#define pj_for_registers(reg, mask) \
	for (u32 __left = (mask), reg; __left && (reg = __ffs(__left), true); __left &= __left - 1)

/* mir.c */
const struct pj_opcode *pj_opcode_row(const struct pj_mfunction *f, unsigned int opcode);
void pj_set_opcode(const struct pj_mfunction *f, struct pj_minsn *insn, unsigned int opcode);
u32 pj_new_vreg(struct pj_mfunction *f);
struct pj_minsn *pj_new_minsn(struct pj_mfunction *f, unsigned int opcode, unsigned int argc);
struct pj_minsn *pj_copy_minsn(struct pj_mfunction *f, const struct pj_minsn *insn);
void pj_insert_minsn(struct pj_mblock *b, struct pj_minsn *before, struct pj_minsn *insn);
void pj_unlink_minsn(struct pj_minsn *insn);
struct pj_minsn *pj_put(struct pj_mfunction *f, unsigned int opcode, unsigned int result_reg,
			unsigned int first_reg, s32 imm);
bool pj_same_operation(const struct pj_minsn *a, const struct pj_minsn *b);
bool pj_same_operands(const struct pj_minsn *a, const struct pj_minsn *b);
unsigned int pj_count_words(const struct pj_mblock *b, unsigned int limit);
struct pj_effects pj_effects_of(const struct pj_cpu *cpu, const struct pj_minsn *insn);

/* Zeroed memory that lasts until the image is made. */
static __always_inline void *pj_machine_alloc(struct pj_mfunction *f, size_t size)
{
	return pj_alloc(f->c, &f->c->resources.unit, size);
}

static inline void pj_set_cursor(struct pj_mfunction *f, struct pj_mblock *b,
				 struct pj_minsn *before)
{
	f->block = b;
	f->before = before;
	if (before)
		f->origin = before->origin;
}

static inline void pj_set_result(struct pj_mfunction *f, struct pj_minsn *insn, u32 vreg)
{
	insn->result = vreg;
	f->defs[vreg] = insn;
}

/* The virtual register of operand @index, which may be past the last. */
static inline u32 pj_arg(const struct pj_minsn *insn, unsigned int index)
{
	return index < insn->argc ? insn->arg[index] : PJ_NO_VREG;
}

/* Is it a branch, a jump, a call or a return? */
static inline bool pj_is_transfer(const struct pj_minsn *insn)
{
	return insn->class >= PJ_CLASS_BRANCH;
}

/* Is it a call, tail call or return? The calling convention places the operands of those. */
static inline bool pj_is_call_or_exit(const struct pj_minsn *insn)
{
	return insn->class >= PJ_CLASS_CALL;
}

static inline bool pj_targets_block(const struct pj_minsn *insn)
{
	return pj_is_transfer(insn) && !pj_is_call_or_exit(insn) && insn->target;
}

/* blocks.c */
struct pj_mblock *pj_new_mblock(struct pj_mfunction *f, struct pj_mblock *after);
void pj_point_edge(struct pj_medge *e, struct pj_mblock *to);
struct pj_mblock *pj_split_medge(struct pj_mfunction *f, struct pj_medge *e);
void pj_remove_if_unreachable(struct pj_mfunction *f, struct pj_mblock *b);
void pj_replace_mblock(struct pj_mfunction *f, struct pj_mblock *b, struct pj_mblock *by);
void pj_drop_branch(struct pj_mblock *b, struct pj_mblock *next);
bool pj_merge_successor(struct pj_mfunction *f, struct pj_mblock *b);
void pj_remove_empty_mblocks(struct pj_mfunction *f);
struct pj_mblock *pj_common_mdominator(struct pj_mfunction *f, struct pj_mblock *a,
				       struct pj_mblock *b);

/* The branch that ends @b, or NULL. Not for use after layout. */
static inline struct pj_minsn *pj_branch_of(const struct pj_mblock *b)
{
	return b->out[1].to ? b->last : NULL;
}

static inline bool pj_mdominates(const struct pj_mblock *a, const struct pj_mblock *b)
{
	return a->order <= b->order && b->order <= a->last_dominated;
}

static inline bool pj_goes_back(const struct pj_medge *e)
{
	return e->to->order <= e->from->order;
}

static inline bool pj_goes_cold(const struct pj_medge *e)
{
	return e->to->cold && !e->from->cold;
}

static inline bool pj_is_taken_edge(const struct pj_medge *e)
{
	return e == e->from->out;
}

static inline struct pj_medge *pj_sibling_edge(const struct pj_medge *e)
{
	return &e->from->out[pj_is_taken_edge(e)];
}

/* How likely control is to leave its block by @e, out of PJ_CERTAIN. */
static inline u32 pj_edge_probability(const struct pj_medge *e)
{
	if (!e->from->out[1].to)
		return PJ_CERTAIN;
	return pj_is_taken_edge(e) ? e->from->probability : PJ_CERTAIN - e->from->probability;
}

static inline u32 pj_edge_frequency(const struct pj_medge *e)
{
	return pj_weigh(e->from->frequency, pj_edge_probability(e));
}

#endif
