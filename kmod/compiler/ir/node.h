/* SPDX-License-Identifier: GPL-2.0 */
/* A node of the IR, and the questions that can be asked of one alone. */
#ifndef PJ_NODE_H
#define PJ_NODE_H

#include "frame.h"
#include "ops.h"
#include "predicate.h"

/*
 * A promise, the imm of PJ_ASSUME or of a load, says that the value is a length
 * or else a region's base, which lies @remainder past a multiple of @alignment.
 */
#define PJ_PROMISE(region, alignment, remainder) ((region) | (alignment) << 8 | (remainder) << 16)
#define PJ_PROMISED_REGION(promise)	((u8)(promise))
#define PJ_PROMISED_ALIGNMENT(promise)	((u8)((promise) >> 8))
#define PJ_PROMISED_REMAINDER(promise)	((promise) >> 16)
#define PJ_BUFFER_LENGTH		PJ_PROMISE(PJ_NOWHERE, 0, 0)	/* to PJ_MAX_BUFFER */
#define PJ_ANY_LENGTH			PJ_PROMISE(PJ_NOWHERE, 1, 0)	/* to U32_MAX */

enum pj_node_flag {
	PJ_SIGN_EXTENDS	= BIT(0),	/* load */
	PJ_REVERSED	= BIT(1),	/* load: swaps the bytes */
	PJ_IMMUTABLE	= BIT(2),	/* load: of memory that nothing writes meanwhile */
	PJ_UNALIGNED	= BIT(3),	/* load, store: needs the back end's special form */
	PJ_ALIGNED	= BIT(4),	/* load, store: whatever the facts say */
	PJ_UNVERIFIED	= BIT(5),	/* load: stays even if unused, as it may yet fail */
	PJ_ADDRESSES	= BIT(6),	/* phi: the verifier wants to know its room */
	PJ_PRIVATE	= BIT(7),	/* load: of memory that only this program writes */
};

#define PJ_MAX_ARGS	4
#define PJ_CALL_ARGS	10		/* five arguments of two words */
#define PJ_NO_REG	0xff

struct pj_node {
	struct pj_fact fact;		/* holds wherever the node can be used */
	u8 op;				/* enum pj_op */
	u8 bits;			/* of the result: 32, 64, or 0 without one */
	u8 argc;			/* any of them may be NULL */
	u8 flags;			/* enum pj_node_flag */
	u8 cond;			/* enum pj_cond */
	u8 size;			/* of a memory access, in bytes */
	u8 form;			/* machine: index into the back end's forms */
	u16 traits;			/* machine: enum pj_trait */
	u16 regions;			/* that an access or a call may touch */
	u16 readable;			/* bytes of the packet that a branch has, or a load needs */
	u8 reg, arg_reg[PJ_MAX_ARGS];
	u8 field;			/* machine: which flags it sets or reads */
	bool stale;			/* it has a new operand or fact; see pj_is_stale() */
	u8 variable;			/* see variables.c; 0 for none */
	u16 mark;			/* pj_tidy()'s own */
	u32 id;
	u32 uses;			/* exact after pj_tidy(), then a guess */
	u32 insn;			/* the bytecode that it came from */
	union {				/* whoever uses one of these sets it first */
		u32 position;		/* orders nodes */
		u32 scope;		/* clone.c */
		u32 in_address;		/* bounds.c */
		u32 ready_at;		/* ifconvert.c */
	};
	u64 imm;
	struct pj_node *prev, *next;
	struct pj_block *block;		/* NULL for constants and other floating nodes */
	struct pj_frame *frame;		/* of the call that the node came from */
	struct pj_node *replacement;	/* see pj_replace() */
	struct pj_node *chain;		/* in a hash bucket, a work list or a free list */
	union {				/* the running pass's own; NULL when it starts */
		struct pj_node *partner;
		void *data;
	};
	const struct pj_callee *callee;	/* of a boosted program's call */
	struct pj_node *arg[];		/* room for PJ_MAX_ARGS, or a call's PJ_CALL_ARGS */
};

/* Skips the operands that are NULL. */
#define pj_for_args(slot, n)									\
	for (struct pj_node **__end = ((slot) = (struct pj_node **)(n)->arg) + (n)->argc;	\
	     (slot) != __end; (slot)++)								\
		if (*(slot))

static inline struct pj_node *pj_resolve(struct pj_node *n)
{
	while (n->replacement)
		n = n->replacement;
	return n;
}

static inline struct pj_node *pj_resolve_arg(struct pj_node *user, struct pj_node **slot)
{
	if (unlikely((*slot)->replacement)) {
		*slot = pj_resolve(*slot);
		user->stale = true;
	}
	return *slot;
}

/* Might its operands now show more than its fact says? */
static inline bool pj_is_stale(const struct pj_node *n)
{
	struct pj_node **arg;

	pj_for_args(arg, n) {
		if ((*arg)->stale)
			return true;
	}
	return n->stale;
}

/* Not for calls. */
static inline bool pj_same_args(const struct pj_node *a, const struct pj_node *b)
{
	return a->arg[0] == b->arg[0] && a->arg[1] == b->arg[1] &&
	       a->arg[2] == b->arg[2] && a->arg[3] == b->arg[3];
}

static inline bool pj_is_shift(enum pj_op op)
{
	return op >= PJ_SHL && op <= PJ_ROR;
}

static inline bool pj_is_bitwise(enum pj_op op)
{
	return op == PJ_AND || op == PJ_OR || op == PJ_XOR;
}

/* The width of a value that is loaded from, or stored to, @size bytes. */
static inline unsigned int pj_bits_for_size(unsigned int size)
{
	return size == 8 ? 64 : 32;
}

static inline bool pj_is_const(const struct pj_node *n)
{
	return n->op == PJ_CONST;
}

static inline bool pj_is(const struct pj_node *n, u64 value)
{
	return pj_is_const(n) && n->imm == (value & pj_ones(n->bits));
}

/* Is @n "x op constant"? */
static inline bool pj_with_const(const struct pj_node *n, enum pj_op op)
{
	return n->op == op && pj_is_const(n->arg[1]);
}

/* Is @n "x + value"? */
static inline bool pj_is_offset_from(const struct pj_node *n, const struct pj_node *x, u64 value)
{
	return n->op == PJ_ADD && n->arg[0] == x && pj_is(n->arg[1], value);
}

/* If @n is "x op y" or "y op x", returns y; else NULL. */
static inline struct pj_node *pj_combined_with(const struct pj_node *n, enum pj_op op,
					       const struct pj_node *x)
{
	if (n->op != op)
		return NULL;
	if (n->arg[0] == x)
		return n->arg[1];
	return n->arg[1] == x ? n->arg[0] : NULL;
}

/* If @n is "x & (x - 1)", which clears the lowest set bit, returns the "x - 1"; else NULL. */
static inline struct pj_node *pj_clears_lowest_bit(const struct pj_node *n, const struct pj_node *x)
{
	struct pj_node *less = pj_combined_with(n, PJ_AND, x);

	return less && pj_is_offset_from(less, x, -1) ? less : NULL;
}

/* A compare of two values, and not of two pairs of halves. */
static inline bool pj_is_simple_compare(const struct pj_node *n)
{
	return n->op == PJ_CMP && n->argc == 2;
}

static inline bool pj_is_extension(const struct pj_node *n)
{
	return n->op == PJ_ZEXT || n->op == PJ_SEXT;
}

static inline bool pj_is_cast(const struct pj_node *n)
{
	return pj_is_extension(n) || n->op == PJ_TRUNC;
}

/* A cast that seldom costs an instruction. */
static inline bool pj_is_free_cast(const struct pj_node *n)
{
	return n->op == PJ_ZEXT || n->op == PJ_TRUNC;
}

/* Is the high half of the 64-bit @n zero by its very form, whatever the facts say? */
static inline bool pj_is_zero_extended(const struct pj_node *n)
{
	return n->op == PJ_ZEXT || (pj_is_const(n) && n->imm <= U32_MAX);
}

static inline bool pj_is_byte_swap(const struct pj_node *n)
{
	return n->op == PJ_SWAP || n->op == PJ_SWAP16;
}

/* What the select @n gives if its test comes out as @truth. */
static inline struct pj_node *pj_select_arm(const struct pj_node *n, bool truth)
{
	return n->arg[truth ? 1 : 2];
}

static inline s64 pj_signed_imm(const struct pj_node *constant)
{
	return pj_signed(constant->imm, constant->bits);
}

static inline bool pj_is_pure(const struct pj_node *n)
{
	return pj_ops[n->op].traits & PJ_PURE;
}

/* Do its operands alone decide its value, so that it can be moved down or shared? */
static inline bool pj_is_repeatable(const struct pj_node *n)
{
	return pj_is_pure(n) || n->flags & PJ_IMMUTABLE;
}

static inline bool pj_is_cheap(const struct pj_node *n)
{
	return (pj_ops[n->op].traits & (PJ_PURE | PJ_COSTLY)) == PJ_PURE;
}

static inline bool pj_has_effect(const struct pj_node *n)
{
	return pj_ops[n->op].traits & PJ_EFFECT || n->flags & PJ_UNVERIFIED ||
	       (n->op == PJ_MACHINE && (!n->bits || n->traits));
}

static inline bool pj_promises_length(const struct pj_node *n)
{
	return n->op == PJ_ASSUME && PJ_PROMISED_REGION(n->imm) == PJ_NOWHERE;
}

static inline bool pj_is_access(const struct pj_node *n)
{
	return n->op == PJ_LOAD || n->op == PJ_STORE || n->op == PJ_ATOMIC;
}

/* Can nothing but this program change the memory that the load @n reads? */
static inline bool pj_is_private(const struct pj_node *n)
{
	return n->flags & (PJ_PRIVATE | PJ_IMMUTABLE);
}

static inline bool pj_only_reads(const struct pj_node *access)
{
	return access->op == PJ_LOAD || (access->op == PJ_ATOMIC && access->imm == BPF_LOAD_ACQ);
}

/* While "promote" runs, what the load @n would give if its slot were in a register; or NULL. */
static inline struct pj_node *pj_guess_of(const struct pj_node *n)
{
	return n->arg[1];
}

static inline bool pj_is_negation(const struct pj_node *n)
{
	return n->op == PJ_SUB && pj_is(n->arg[0], 0);
}

/* If @n sign-extends the low bits of n->arg[0]->arg[0], how many; else 0. */
static inline unsigned int pj_extended_bits(const struct pj_node *n)
{
	if (!pj_with_const(n, PJ_SAR) || n->arg[0]->op != PJ_SHL || n->arg[0]->arg[1] != n->arg[1])
		return 0;
	return n->bits - n->arg[1]->imm;
}

/* @n less any constant that it adds, which goes into @offset. */
static inline struct pj_node *pj_peel(struct pj_node *n, s64 *offset)
{
	*offset = pj_with_const(n, PJ_ADD) ? pj_signed_imm(n->arg[1]) : 0;
	return *offset ? n->arg[0] : n;
}

#endif
