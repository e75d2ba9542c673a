/* SPDX-License-Identifier: GPL-2.0 */
/* What shared code needs to know about a CPU. Its back end fills this in. */
#ifndef PJ_CPU_H
#define PJ_CPU_H

#include "compiler.h"

#define PJ_REGISTERS 32

struct pj_cpu {
	/* Registers */
	const u8 *registers;		/* to allocate, the cheapest first */
	u8 register_count;
	u32 callee_saved;
	u8 stack_pointer;
	u8 scratch;			/* never holds a value from one node to the next */
	bool has_zero_register;		/* register 0 */

	/* The C calling convention */
	u8 first_argument, argument_registers;
	u8 first_result;
	u8 linkage_bytes;		/* at the bottom of a frame that makes calls */
	u8 leaf_linkage_bytes;		/* and of any other */

	/* Conditions */
	u8 flag_fields;			/* compares it can remember; 0 if they set registers */
	const u8 *flag_numbers;		/* how instructions name each of them */
	bool predicates;		/* any instruction can be conditional */
	bool delay_slots;
	u8 select_cost;			/* instructions, beyond the compare */
	u8 mispredict_cycles, multiply_cycles;	/* typical of the family */

	/* Operations */
	bool sign_extends_words;	/* 32-bit values in 64-bit registers */
	bool strict_alignment;
	bool unaligned_words;		/* yet it has a cheap form for 4 and 8 bytes */
	bool indexed_addresses;		/* register plus register */
	bool adds_16_bits;		/* any signed 16-bit immediate */
	bool reversed_loads;
	bool divides;
	bool counts_bits;
	bool costly_swap;		/* a byte swap takes several instructions */
};

#endif
