/* SPDX-License-Identifier: GPL-2.0 */
/* A node of the IR, and the tests that need nothing but the node and its operands. */
#ifndef PJ_NODE_H
#define PJ_NODE_H

#include "frame.h"
#include "ops.h"
#include "cond.h"

#define PJ_MAX_ARGS	4

/* What PJ_ASSUME states of its operand: it is a length, an object, or the start of a region. */
struct pj_assumption {
	u32 max_length;
	u8 region;			/* enum pj_region, or PJ_NO_REGION */
	u8 alignment, remainder;	/* address % alignment == remainder */
	bool is_object;			/* of the kernel's: 4-aligned, and far from NULL */
	u8 packet_value;		/* enum pj_packet_value, if it is one of those; else 0 */
};

enum pj_access_flag {
	PJ_SIGN_EXTENDS	= BIT(0),	/* load */
	PJ_REVERSED	= BIT(1),	/* load: swaps the bytes */
	PJ_IMMUTABLE	= BIT(2),	/* load: nothing writes that memory during the run */
	PJ_PRIVATE	= BIT(3),	/* load: only this program writes that memory */
	PJ_PACKET_POINTER	= BIT(4),	/* load: the result points into the packet */
	PJ_UNALIGNED	= BIT(5),	/* needs the CPU's instructions for unaligned access */
	PJ_ALIGNED	= BIT(6),	/* is aligned, even if that cannot be proven */
	PJ_READ_ONLY	= BIT(7),	/* atomic or argument: the memory is only read */
	PJ_WRITE_ONLY	= BIT(8),	/* argument */
	PJ_DIVISIBLE	= BIT(9),	/* load: its parts may be read one by one */
	PJ_FOR_CALL	= BIT(10),	/* "promote" ignores it; see helpers/expansion.c */
};

#define PJ_UNKNOWN_SIZE	-1

/*
 * The memory that a node accesses. For an argument, it is what the callee accesses through
 * it. An argument without an operand stands for all pointers stored in memory.
 */
struct pj_access {
	struct pj_frame *frame;		/* the innermost frame that is live here */
	s16 size;			/* in bytes; an argument's may be 0 or PJ_UNKNOWN_SIZE */
	u16 regions;			/* a bit for each enum pj_region that it may touch */
	u16 flags;			/* enum pj_access_flag */
	union {
		u8 index;		/* of an argument */
		u16 operation;		/* of an atomic: the bytecode's imm, or PJ_TRY_ADD */
	};
};

/* An entry in a value's list of uses. */
struct pj_use {
	struct pj_node *user;
	struct pj_use *next, **link;
};

struct pj_node {
	u8 op;				/* enum pj_op */
	u8 bits;			/* of the result: 32, 64, or 0 without one */
	u8 argc;
	bool pinned:1;			/* it stays even if it is unused */
	bool needs_fold:1;		/* folding it again may simplify it */
	bool needs_infer:1;		/* known predates a change to its operands */
	bool may_gain_uses:1;		/* the running pass may still add uses */
	bool queued:1;			/* for pj_delete_unused() */
	bool many_args:1;		/* use[] has PJ_MAX_ARGS elements, not two */
	u32 id;				/* dense, to index a pass's own tables */
	u32 insn;			/* the bytecode that it came from */
	u32 uses;
	struct pj_use *first_use;
	struct pj_block *block;		/* NULL if it floats, or has been removed */
	struct pj_node *prev, *next;
	struct pj_node *next_queued;

	/* The payload. enum pj_op says which one a node has. */
	union {
		u64 imm;
		u8 cond;		/* enum pj_cond */
		u32 index;
		u16 readable;		/* bytes that the packet is known to have here */
		struct pj_assumption assumption;
		struct pj_access access;
		struct pj_frame *frame;
		const struct pj_signature *signature;	/* NULL unless it calls a helper */
		struct pj_function *function;
		struct { u64 words[2]; } payload;	/* whichever it is, to copy or clear */
	};

	/* Change operands only through the functions in graph.h. */
	struct pj_node *arg[PJ_MAX_ARGS];	/* NULL from argc on */
	struct pj_known known;		/* of the result; holds at every use */
	struct pj_use use[];		/* by operand */
};

#define pj_for_args(value, n)									\
	for (struct pj_node *const *__a = (n)->arg, *const *__end = __a + (n)->argc, *value;	\
	     __a < __end && (value = *__a, true); __a++)

/* The current use may be changed. */
#define pj_for_uses(use, n) \
	for (struct pj_use *__u = (n)->first_use, *use; (use = __u) && (__u = use->next, true);)

/* It is "<= 1" because the user may be a new node, whose uses are not yet counted. */
static inline bool pj_has_one_use(const struct pj_node *n)
{
	return n->uses <= 1 && !n->may_gain_uses;
}

static inline bool pj_uses(const struct pj_node *n, const struct pj_node *value)
{
	return n->arg[0] == value || n->arg[1] == value || n->arg[2] == value || n->arg[3] == value;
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

static inline bool pj_is_compare(const struct pj_node *n)
{
	return n->op == PJ_CMP || n->op == PJ_CMP_PAIR;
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

/* Is the 64-bit @n zero-extended by its operation alone? This does not rely on n->known. */
static inline bool pj_is_zero_extended(const struct pj_node *n)
{
	return n->op == PJ_ZEXT || (pj_is_const(n) && n->imm <= U32_MAX);
}

static inline bool pj_is_byte_swap(const struct pj_node *n)
{
	return n->op == PJ_SWAP || n->op == PJ_SWAP16;
}

/* The value of the select @n if its condition is @truth. */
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

/* Does its value depend only on its operands, so that it can be sunk or shared? */
static inline bool pj_is_repeatable(const struct pj_node *n)
{
	return pj_is_pure(n) || (n->op == PJ_LOAD && n->access.flags & PJ_IMMUTABLE);
}

/* Is it both safe and cheap to execute speculatively? */
static inline bool pj_is_cheap(const struct pj_node *n)
{
	return (pj_ops[n->op].traits & (PJ_PURE | PJ_COSTLY)) == PJ_PURE;
}

static inline bool pj_has_effect(const struct pj_node *n)
{
	return pj_ops[n->op].traits & PJ_EFFECT || n->pinned;
}

static inline bool pj_assumes_length(const struct pj_node *n)
{
	return n->op == PJ_ASSUME && n->assumption.region == PJ_NO_REGION &&
	       !n->assumption.is_object;
}

static inline bool pj_is_access(const struct pj_node *n)
{
	return n->op == PJ_LOAD || n->op == PJ_STORE || n->op == PJ_ATOMIC;
}

/* An access, or an argument that the callee may use as a pointer. */
static inline bool pj_touches_memory(const struct pj_node *n)
{
	return pj_is_access(n) || (n->op == PJ_ARGUMENT && n->access.size);
}

static inline bool pj_only_reads(const struct pj_node *access)
{
	return access->op == PJ_LOAD || access->access.flags & PJ_READ_ONLY;
}

/* Could another CPU see, or change, a part of what the load or store @n accesses? */
static inline bool pj_may_tear(const struct pj_node *n)
{
	return n->access.regions & BIT(PJ_GLOBALS_REGION) && n->access.size > 1;
}

/* Can nothing but this program change the memory that @load reads? */
static inline bool pj_is_private(const struct pj_node *load)
{
	return load->access.flags & (PJ_PRIVATE | PJ_IMMUTABLE);
}

static inline bool pj_is_call(const struct pj_node *n)
{
	return n->op == PJ_CALL || n->op == PJ_LOCAL_CALL;
}

/* May @call run a function of the program? Then it may write through any stored pointer. */
static inline bool pj_runs_bytecode(const struct pj_node *call)
{
	const struct pj_node *last = call->prev;

	return call->op == PJ_LOCAL_CALL ||
	       (last && last->op == PJ_ARGUMENT && !last->argc && !pj_only_reads(last));
}

/* The call that the argument or result @n belongs to. Any other node is returned as it is. */
static inline const struct pj_node *pj_call_of(const struct pj_node *n)
{
	while (n->op == PJ_ARGUMENT)
		n = n->next;
	while (n->op == PJ_RESULT)
		n = n->prev;
	return n;
}

static inline bool pj_is_negation(const struct pj_node *n)
{
	return n->op == PJ_SUB && pj_is(n->arg[0], 0);
}

/* If @n sign-extends the low bits of n->arg[0]->arg[0], returns their number; else 0. */
static inline unsigned int pj_extended_bits(const struct pj_node *n)
{
	if (!pj_with_const(n, PJ_SAR) || n->arg[0]->op != PJ_SHL || n->arg[0]->arg[1] != n->arg[1])
		return 0;
	return n->bits - n->arg[1]->imm;
}

/* Splits @n into a constant @offset and the base that is returned. */
static inline struct pj_node *pj_split_offset(struct pj_node *n, s64 *offset)
{
	*offset = pj_with_const(n, PJ_ADD) ? pj_signed_imm(n->arg[1]) : 0;
	return *offset ? n->arg[0] : n;
}

#endif
