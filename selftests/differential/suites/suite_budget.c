// SPDX-License-Identifier: GPL-2.0
/*
 * Loops are charged what they run, no less and not much more. Each loop here is
 * endless and counts its trips in the buffer, so the count shows what a trip cost.
 */
#include "assemble.h"
#include "suite.h"

#define BUDGET		(1 << 19)
#define LENGTH		16
/* What counting a trip and going round take, in instructions. */
#define OVERHEAD	4
#define LONG_PATH	600

/* The body has the buffer in r6, the count in r7, a number in r8 and another, not 0, in r9. */
static const struct loop {
	const char *name;
	struct listing body;
	u32 least, most;		/* that the body costs */
	u32 padding;			/* instructions that never run, before the loop */
	bool irreducible;
	bool calls;			/* a function that takes a long path unless r1 is 0 */
} loops[] = {
	{ "plain work", EBPF(OP64_REG(MUL, 8, 9), OP64_REG(XOR, 8, 7)), 2, 2 },
	{ "a division by a constant", EBPF(OP64_REG(ADD, 8, 7), OP64(DIV, 8, 7)),
	  4, 2 + PJ_COST_CONSTANT_DIVISION },
	{ "a 32-bit division", EBPF(OP32_REG(ADD, 8, 7), OP32_REG(DIV, 8, 9)),
	  PJ_COST_DIVISION32 / 2, 2 + PJ_COST_DIVISION32 },
	{ "a 64-bit division", EBPF(OP64_REG(MUL, 8, 8), OP64_REG(SUB, 8, 7), OP64_REG(DIV, 8, 9)),
	  PJ_COST_DIVISION64 / 2, 3 + PJ_COST_DIVISION64 },
	{ "a helper", EBPF(HELPER(BPF_FUNC_ktime_get_ns)), PJ_COST_HELPER / 2, 1 + PJ_COST_HELPER },
	{ "an atomic operation", EBPF(ATOMIC(W, BPF_ADD | BPF_FETCH, 6, 4, 9)),
	  PJ_COST_ATOMIC / 2, 1 + PJ_COST_ATOMIC },
	{ "a short inner loop",
	  EBPF(OP64(MOV, 3, 0), OP64_REG(MUL, 8, 9), OP64(ADD, 3, 1), IF64(JLT, 3, 100, -3)),
	  300, 450 },
	{ "an irreducible loop in a long program", EBPF(OP64_REG(MUL, 8, 9), OP64_REG(XOR, 8, 7)),
	  2, 2, 600, true },
	{ "an irreducible loop with a division",
	  EBPF(OP64_REG(MUL, 8, 8), OP64_REG(SUB, 8, 7), OP64_REG(DIV, 8, 9)),
	  PJ_COST_DIVISION64 / 2, 3 + PJ_COST_DIVISION64, 0, true },
	{ "a call that returns early", EBPF(OP64(MOV, 1, 0)), 4, 4, .calls = true },
	{ "a call that takes a long path", EBPF(OP64_REG(MOV, 1, 9)), LONG_PATH, LONG_PATH + 4,
	  .calls = true },
};

static void build(struct program *p, const struct loop *loop)
{
	u32 skip, second_way = 0, call = 0, top;

	append(p, OP64_REG(MOV, 6, 1), LOAD(DW, 8, 6, 8), LOAD(DW, 9, 6, 8));
	skip = emit(p, BPF_JMP | BPF_JEQ, 2, 0, 0, LENGTH);
	for (u32 i = 0; i < loop->padding; i += 2)
		append(p, OP64_REG(MUL, 8, 8), OP64(XOR, 8, i));
	land(p, skip);
	if (loop->irreducible)
		second_way = emit(p, BPF_JMP | BPF_JEQ, 8, 0, 0, 0);
	top = p->count;
	append(p, OP32(ADD, 7, 1), STORE_REG(W, 6, 0, 7));
	if (loop->irreducible)
		land(p, second_way);
	append_listing(p, &loop->body);
	if (loop->calls)
		call = emit(p, CALL, 0, BPF_PSEUDO_CALL, 0, 0);
	append(p, STORE_REG(DW, 6, 8, 8));
	insn_set_target(p, emit(p, GOTO, 0, 0, 0, 0), top);
	if (!loop->calls)
		return;
	land(p, call);
	append(p, IF64(JEQ, 1, 0, LONG_PATH));
	for (u32 i = 0; i < LONG_PATH; i += 2)
		append(p, OP64_REG(MUL, 0, 1), OP64(XOR, 0, i));
	append(p, RETURN);
}

static void check_loop(struct tester *tester, const struct loop *loop)
{
	struct trial trial = { .takes_budget = true, .input_count = 1 };
	u32 fewest = BUDGET / (loop->most + OVERHEAD) / 2, most = BUDGET / (loop->least + OVERHEAD);
	struct execution execution = {};
	struct run *run = &execution.runs[0];
	u32 trips;

	build(&trial.program, loop);
	trial.disabled_passes = BIT_ULL(PJ_PASS_INLINE);
	trial.inputs[0] = (struct input){ .length = LENGTH, .pattern_size = 1, .pattern = { 3 } };
	prepare_run(run, &trial.inputs[0]);
	run->wanted = true;
	run->budget = BUDGET;
	tester->programs++;
	tester->execute(tester, &trial, &execution);
	trips = pju_read_integer(run->buffer, 4, tester->machine.big_endian);
	tester->runs++;
	tester->compared_runs++;
	tester->faulting_runs++;
	if (execution.error || run->misconduct[0])
		fail(tester, "%s: %s%s", loop->name, execution.log, run->misconduct);
	else if (PJ_FAULT_KIND(run->fault) != PJ_FAULT_BUDGET || trips < fewest || trips > most + 1)
		fail(tester, "%s: fault word %#x after %u trips, expected %u to %u", loop->name,
		     run->fault, trips, fewest, most);
	free(run->buffer);
	program_free(&trial.program);
}

const char *budget_promises(struct tester *tester, const struct plan *plan)
{
	if (tester->runs_no_code)
		return "it needs the code to run";
	for (u32 i = 0; i < ARRAY_SIZE(loops) && !gave_up(tester); i++)
		check_loop(tester, &loops[i]);
	return NULL;
}
