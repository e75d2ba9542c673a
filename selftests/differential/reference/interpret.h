/* SPDX-License-Identifier: GPL-2.0 */
/* The reference interpreters: what a program must do, said as plainly as possible. */
#ifndef DIFFERENTIAL_INTERPRET_H
#define DIFFERENTIAL_INTERPRET_H

#include "heap.h"
#include "bytecode.h"

struct machine {
	u8 word_bits;
	bool big_endian;
	bool boost;		/* nothing is guarded, and nothing starts as zero */
	bool has_heap;		/* boost: the buffer is the mock kernel's heap */
	bool real_kernel;	/* so what helpers return is unknown */
	bool strict_alignment;	/* which Linux's verifier demands of a boosted program */
	bool traceable;		/* no pointer in the program can come from two frames */
	bool has_callbacks;	/* the generator gives them to a program on the mock kernel */
	bool calls_back;	/* a helper can call the compiled code */
	u8 engine;		/* boost: enum mock_engine */
	u32 max_steps, watched_insn;
	u32 orders;		/* bit N answers the Nth question of which region lies lower */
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

/* Why a run is not compared, or not all of it. */
enum excuse {
	EXCUSE_NONE,
	EXCUSE_RETURNED_ADDRESS,	/* with these two, all else is compared */
	EXCUSE_STORED_ADDRESS,
	EXCUSE_ADDRESS_BITS,
	EXCUSE_ORDER,
	EXCUSE_NO_POINTER,
	EXCUSE_DEAD_FRAME,
	EXCUSE_OTHER_FRAME,
	EXCUSE_LIMITED_FRAMES,
	EXCUSE_HELPER,
	EXCUSE_UNVERIFIABLE,
	EXCUSE_TOO_LONG,
	EXCUSE_BUDGET,
	EXCUSES
};

extern const char *const excuse_names[EXCUSES];

struct outcome {
	enum ending ending;
	enum excuse excuse;
	u64 result;
	u32 fault;		/* a fault word, or 0 */
	u32 ignored_start, ignored_end;	/* these bytes of the buffer hold addresses, or count calls */
	u32 steps, trips;	/* instructions run, and backward jumps among them, taken or not */
	u32 orders_asked;
	u32 deepest;		/* of its accesses to frames, in bytes below r10 */
	bool completed_watched;
	bool may_exhaust_budget;	/* these two from bound_budget() */
	u64 most_steps;			/* that a run can make within its budget; 0 for any */
	bool linux_only;	/* classic: libpcap has other rules for something it did */
	u8 context[MOCK_CONTEXT_SIZE], map[MOCK_MAP_SIZE];
	u32 globals_size;
	u32 globals_accesses;		/* the most that the code may make */
	u8 globals[MAX_TEST_GLOBALS];
	bool holds_address[MAX_TEST_GLOBALS];	/* by byte of the globals */
};

static inline bool has_ended(const struct outcome *outcome)
{
	return outcome->ending == ENDING_RETURNED || outcome->ending == ENDING_FAULTED;
}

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
