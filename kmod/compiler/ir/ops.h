/* SPDX-License-Identifier: GPL-2.0 */
/* The operations of the IR, with their operands. */
#ifndef PJ_OPS_H
#define PJ_OPS_H

#include "compiler.h"

/* A shift count has 32 bits and is less than the width that it shifts. */
enum pj_op {
	/* These four float: they lie in no block. */
	PJ_CONST,		/* imm */
	PJ_FRAME,		/* r10 of its frame, whose index is imm */
	PJ_CONSTANTS,		/* their address */
	PJ_STACK,		/* the native stack pointer */

	PJ_TURN,		/* a loop's back edges taken so far */
	PJ_PHI,			/* imm indexes each edge's values */
	PJ_INCOMING,		/* register imm at entry or after a call */
	PJ_ASSUME,		/* its operand, as PJ_PROMISE() says */
	PJ_ADD,
	PJ_SUB,
	PJ_MUL,
	PJ_MULHI,		/* unsigned */
	PJ_UDIV,		/* these four as in RFC 9669 */
	PJ_UMOD,
	PJ_SDIV,
	PJ_SMOD,
	PJ_QUOTIENT,		/* unsigned; anything for 0 */
	PJ_AND,
	PJ_OR,
	PJ_XOR,
	PJ_SHL,
	PJ_SHR,
	PJ_SAR,
	PJ_ROR,			/* by a constant */
	PJ_SWAP16,		/* the low two bytes, zero-extended */
	PJ_SWAP,
	PJ_CLZ,
	PJ_POPCOUNT,
	PJ_ZEXT,
	PJ_SEXT,
	PJ_TRUNC,
	PJ_ADD_HIGH,		/* a low, b low, a high, b high */
	PJ_SUB_HIGH,
	PJ_CMP,			/* a, b, maybe their high halves */
	PJ_SELECT,		/* 0 or 1, if 1, if 0 */
	PJ_LOAD,		/* address, maybe a guess; imm may promise */
	PJ_STORE,		/* address, value */
	PJ_ATOMIC,		/* address, value, expected; BPF imm */
	PJ_CALL,		/* of address imm */
	PJ_ENTER,		/* its frame is fresh */
	PJ_GUARD,		/* 1 to fail, fault word or none */

	/* These four end a block. */
	PJ_JUMP,
	PJ_BRANCH,		/* 1 for out[0], 0 for out[1] */
	PJ_RETURN,
	PJ_RETRY,		/* start again in the general version */

	PJ_MACHINE,		/* imm is the instruction word */
	PJ_MOVE,		/* these three from the allocator */
	PJ_SPILL,		/* to the stack pointer plus imm */
	PJ_RELOAD,
};

enum pj_op_trait {
	PJ_PURE		= BIT(0),	/* may be moved, shared and dropped */
	PJ_COMMUTES	= BIT(1),
	PJ_EFFECT	= BIT(2),	/* stays even if nothing uses it */
	PJ_COSTLY	= BIT(3),	/* never run on speculation */
};

struct pj_op_info {
	const char *name;
	u8 traits;
};

extern const struct pj_op_info pj_ops[];

#endif
