/* SPDX-License-Identifier: GPL-2.0 */
/* The reference interpreters: what a program must do, said as plainly as possible. */
#ifndef ORACLE_INTERPRET_H
#define ORACLE_INTERPRET_H

#include "mock.h"
#include "bytecode.h"

struct machine {
	u8 word_bits;
	bool big_endian;
	bool boost;		/* nothing is guarded, and nothing starts as zero */
	bool real_kernel;	/* so what helpers return is unknown */
	bool strict_alignment;	/* which Linux's verifier demands of a boosted program */
	bool traceable;		/* no pointer in the program can come from two frames */
	u32 max_steps, watched_insn;
};

/* Such a program starts with the mock context and calls mock callees; any other starts as raw. */
static inline bool boosts_on_mock(const struct machine *machine)
{
	return machine->boost && !machine->real_kernel;
}

/* Such a program must get past Linux's verifier. */
static inline bool boosts_on_linux(const struct machine *machine)
{
	return machine->boost && machine->real_kernel;
}

enum ending {
	ENDING_RETURNED,
	ENDING_FAULTED,
	ENDING_UNSPECIFIED,	/* it depends on an address, or on something never set */
	ENDING_TOO_LONG,	/* still running after max_steps */
	ENDING_MALFORMED,	/* it reached something that must be refused */
};

struct outcome {
	enum ending ending;
	u64 result;
	u32 fault;		/* a fault word, or 0 */
	bool may_exhaust_budget, completed_watched;
	bool linux_only;	/* classic: libpcap has other rules for something it did */
	u8 context[MOCK_CONTEXT_SIZE], map[MOCK_MAP_SIZE];
};

/* Changes @buffer in place. @misalignment is the buffer's run-time address modulo 8. */
void interpret(const struct machine *machine, const struct program *program, u8 *buffer,
	       u32 length, u32 misalignment, struct outcome *outcome);

void interpret_classic(const struct program *program, const u8 *packet, u32 length,
		       struct outcome *outcome);

/* RFC 9669's arithmetic and conditions, on numbers. */
u64 evaluate_alu(const struct bpf_insn *insn, u64 dst, u64 src, bool big_endian);
bool evaluate_condition(u8 code, u64 dst, u64 src);

/* Whether RFC 9669 defines the instruction, with every unused field zero. */
bool well_formed(const struct program *program, u32 at);
/* The same of them all, with every jump on target; of a filter, whether Linux takes it. */
bool well_formed_program(const struct program *program);

#endif
