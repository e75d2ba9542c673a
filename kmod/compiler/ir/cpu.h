/* SPDX-License-Identifier: GPL-2.0 */
/* What shared code needs to know about a CPU, costs included. Its back end fills this in. */
#ifndef PJ_CPU_H
#define PJ_CPU_H

#include "compiler.h"

#define PJ_REGISTERS	32
#define PJ_NO_REG	0xff

#define PJ_CERTAIN	256		/* as a probability */
#define PJ_CYCLE	256		/* the unit of all costs: the time of one addition */

/* Kinds of instruction that cost alike. Those that transfer control come last. */
enum pj_class {
	PJ_CLASS_ALU,
	PJ_CLASS_SELECT,		/* a conditional move, without its compare */
	PJ_CLASS_MULTIPLY,
	PJ_CLASS_DIVIDE,
	PJ_CLASS_LOAD,
	PJ_CLASS_STORE,
	PJ_CLASS_ATOMIC,
	PJ_CLASS_BRANCH,		/* conditional */
	PJ_CLASS_JUMP,
	PJ_CLASS_CALL,
	PJ_CLASS_RETURN,
	PJ_CLASS_COUNT
};

/* A row of a core's table of costs. What is left zero counts as one cycle. */
struct pj_timing {
	u16 issue;			/* until the next instruction can start, on average */
	u16 latency;			/* until its result is ready, or a misprediction is over */
};

struct pj_cpu {
	/* Registers */
	u8 word_bytes;
	const u8 *registers;		/* to allocate, the cheapest first */
	u8 register_count;
	u32 callee_saved;
	u8 stack_pointer;
	u8 scratch;			/* never holds a value from one instruction to the next */
	u8 zero_register, link_register;	/* or PJ_NO_REG */

	/* The C calling convention */
	u8 first_argument, argument_registers;
	u8 first_result;
	u8 call_register;		/* for the address of an indirect callee */
	u8 linkage_bytes;		/* at the bottom of a frame that makes calls */
	u8 leaf_linkage_bytes;		/* and of any other */

	/* Conditions and branches */
	u8 flag_registers;		/* compares it can remember; 0 if they set registers */
	bool predicates;		/* any instruction can be conditional */
	bool conditional_returns;
	bool delay_slots;
	u32 branch_reach;		/* in bytes, either way */

	/* Operations */
	bool sign_extends_words;	/* 32-bit values in 64-bit registers */
	bool strict_alignment;
	bool unaligned_words;		/* yet it has a cheap form for 4 and 8 bytes */
	bool indexed_addresses;		/* register plus register */
	bool shifts_operands;		/* an addition can shift one operand for free */
	bool adds_16_bits;		/* any signed 16-bit immediate */
	bool reversed_loads;
	bool divides;
	bool counts_bits;
	bool updates_atomically;	/* has a loop for an atomic that fetches nothing */
	bool takes_callbacks;		/* has PJ_FUNCTION, and passes four u64 in registers */
	bool costly_swap;		/* a byte swap takes several instructions */

	struct pj_timing timings[PJ_CLASS_COUNT];
};

/* What one instruction of @class adds to the time of a run. */
static inline u32 pj_cost(const struct pj_cpu *cpu, enum pj_class class)
{
	return cpu->timings[class].issue ?: PJ_CYCLE;
}

static inline u32 pj_latency(const struct pj_cpu *cpu, enum pj_class class)
{
	return cpu->timings[class].latency ?: PJ_CYCLE;
}

/* The share of a cost or a frequency that falls to a path of this @probability. */
static inline u32 pj_weigh(u32 amount, u32 probability)
{
	return (u64)amount * probability / PJ_CERTAIN;
}

#endif
