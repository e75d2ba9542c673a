/* SPDX-License-Identifier: GPL-2.0 */
/* The operations of the IR, and the properties that a function's IR can have. */
#ifndef PJ_OPS_H
#define PJ_OPS_H

#include "compiler.h"

/*
 * Each comment gives the operands, and after a semicolon the payload in struct
 * pj_node. A shift count has 32 bits and is less than the width that it shifts.
 */
enum pj_op {
	/* These five are floating: they belong to no block, and can be used anywhere. */
	PJ_CONST,		/* ; imm */
	PJ_FRAME,		/* ; frame. The address in its r10. */
	PJ_CONSTANTS,		/* The address of the read-only data. */
	PJ_GLOBALS,		/* That of the writable data. */
	PJ_STACK,		/* The stack pointer. Within "abi", the address of the locals. */

	PJ_ITERATION,		/* A loop's iteration number. Only the flow analysis has it. */
	PJ_PHI,			/* ; index into each incoming edge's values */
	PJ_PARAMETER,		/* ; index */
	PJ_RESULT,		/* ; index. Of the call just before it. */
	PJ_REGISTER,		/* ; index, an enum pj_kernel_register. No run changes it. */
	PJ_FUNCTION,		/* ; function, which is compiled already. Its address. */
	PJ_ASSUME,		/* value; assumption */
	PJ_COPY,		/* value. It hides that from folding; see opt/promote.c. */

	PJ_ADD,
	PJ_SUB,
	PJ_MUL,
	PJ_MULHI,		/* Unsigned. */
	PJ_UDIV,		/* These four are as in RFC 9669. */
	PJ_UMOD,
	PJ_SDIV,
	PJ_SMOD,
	PJ_QUOTIENT,		/* Unsigned; undefined for a divisor of 0. */
	PJ_AND,
	PJ_OR,
	PJ_XOR,
	PJ_SHL,
	PJ_SHR,
	PJ_SAR,
	PJ_ROR,			/* By a constant. */
	PJ_SWAP16,		/* The low two bytes, zero-extended. */
	PJ_SWAP,
	PJ_CLZ,
	PJ_POPCOUNT,
	PJ_ZEXT,
	PJ_SEXT,
	PJ_TRUNC,
	PJ_CMP,			/* a, b; cond. 0 or 1. */
	PJ_SELECT,		/* 0 or 1, value if 1, value if 0 */

	/* These three take two 64-bit numbers as halves: a low, b low, a high, b high. */
	PJ_ADD_HIGH,
	PJ_SUB_HIGH,
	PJ_CMP_PAIR,		/* ; cond */

	PJ_LOAD,		/* address; access */
	PJ_STORE,		/* address, value; access */
	PJ_ATOMIC,		/* address, value, expected value; access */
	PJ_ARGUMENT,		/* value; access. Of the next call. */
	PJ_CALL,		/* address; signature. It is indirect unless that is a constant. */
	PJ_LOCAL_CALL,		/* ; function */
	PJ_ENTER,		/* ; frame, whose lifetime starts here */
	PJ_GUARD,		/* 1 to fail, fault word or none; readable */

	/* These four end a block. */
	PJ_JUMP,
	PJ_BRANCH,		/* 1 for out[0] and 0 for out[1]; readable */
	PJ_RETURN,		/* value, or its two words */
	PJ_TAIL_CALL,		/* address, or else ; function */
};

/*
 * An atomic operation that the bytecode lacks. It adds to a 32-bit word and gives 1, or changes
 * nothing and gives 0. It fails if the sum would carry, and may fail for any other reason.
 */
#define PJ_TRY_ADD	0x8000

/* What a pass can require of the IR. The pipeline in compile.c says which pass needs which. */
enum pj_property {
	/* Dominators and loops are known, and every block is reachable. It holds between passes. */
	PJ_HAS_ORDER		= BIT(0),

	/* A change can undo these. They are restored for the next pass that needs them. */
	PJ_HAS_CLEAN_GRAPH	= BIT(1),	/* no needless blocks, but for preheaders */
	PJ_HAS_FOLDED_NODES	= BIT(2),	/* no node has needs_fold set */
	PJ_HAS_TRIP_COUNTS	= BIT(3),
	PJ_HAS_NARROW_VALUES	= BIT(4),	/* "narrow" would find nothing */

	/* One pass establishes each of these, and all later ones keep it. */
	PJ_HAS_REGIONS		= BIT(5),	/* in each access's payload */
	PJ_HAS_SAFE_ACCESSES	= BIT(6),
	PJ_HAS_SIZED_FRAMES	= BIT(7),
	PJ_HAS_NO_DIVISION	= BIT(8),
	PJ_HAS_NO_GUARDS	= BIT(9),
	PJ_HAS_NATIVE_ABI	= BIT(10),
	PJ_HAS_ONLY_WORDS	= BIT(11),	/* no value is wider than a register */
	PJ_HAS_LEGAL_ALIGNMENT	= BIT(12),
	PJ_HAS_FREQUENCIES	= BIT(13),	/* so no edge may change any more */
};

enum pj_op_trait {
	PJ_PURE		= BIT(0),	/* may be moved, shared and dropped */
	PJ_COMMUTES	= BIT(1),
	PJ_EFFECT	= BIT(2),	/* stays even if nothing uses it */
	PJ_COSTLY	= BIT(3),	/* is never run speculatively */
	PJ_MANY_ARGS	= BIT(4),	/* has more than two operands */
};

struct pj_op_info {
	const char *name;
	u8 traits;			/* enum pj_op_trait */
	u16 removed_by;			/* the enum pj_property that rules it out, if any */
};

extern const struct pj_op_info pj_ops[];

#endif
