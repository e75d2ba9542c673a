// SPDX-License-Identifier: GPL-2.0
/*
 * What the loop budget promises. The compiler may charge a trip of a loop for
 * paths that it does not take, and nothing for loops that it proves short, so
 * between two bounds a run may or may not exhaust its budget.
 */
#include <err.h>

#include "trial.h"

/* What a trip may be charged for short loops within it, and for paths that it does not take. */
#define INNER_LOOPS	(1024 + 256)
/* Both bounds leave this much room. */
#define SLACK		2

struct survey {
	const struct program *program;
	u64 *costs;			/* of the function at each instruction, once known */
};

static u32 cost_of(const struct program *program, u32 at)
{
	const struct bpf_insn *insn = &program->insns[at];
	u8 class = BPF_CLASS(insn->code), op = BPF_OP(insn->code);

	if ((class == BPF_ALU || class == BPF_ALU64) && (op == BPF_DIV || op == BPF_MOD))
		return 1 + (class == BPF_ALU ? PJ_COST_DIVISION32 : PJ_COST_DIVISION64);
	if (program->classic)
		return 1 + (class <= BPF_LDX ? PJ_COST_HELPER : 0);
	if (insn->code == CALL)
		return 1 + (insn_has_target(insn) ? PJ_FRAME_SIZE / 4 : PJ_COST_HELPER);
	if (class == BPF_STX && BPF_MODE(insn->code) == BPF_ATOMIC)
		return 1 + PJ_COST_ATOMIC;
	return 1 + (class >= BPF_LDX && class <= BPF_STX && program->globals_size ?
		    PJ_COST_GLOBALS : 0);
}

/* Of all that the function at @start can reach, with its calls inlined. */
static u64 function_cost(struct survey *survey, u32 start, u32 depth)
{
	const struct program *program = survey->program;
	u32 *pending, count = 0;
	u64 cost = 0;
	bool *seen;

	if (survey->costs[start] || depth == PJ_MAX_CALL_DEPTH)
		return survey->costs[start];
	pending = malloc((program->count + 1) * sizeof(*pending));
	seen = calloc(program->count, sizeof(*seen));
	if (!pending || !seen)
		err(2, "measuring a program");
	for (pending[count++] = start; count;) {
		for (u32 at = pending[--count]; at < program->count && !seen[at]; at++) {
			const struct bpf_insn *insn = &program->insns[at];

			seen[at] = true;
			cost += cost_of(program, at);
			if (insn_has_target(insn) && insn->code == CALL)
				cost += function_cost(survey, insn_target(program, at), depth + 1);
			else if (insn_has_target(insn))
				pending[count++] = insn_target(program, at);
			if (insn->code == EXIT || insn->code == GOTO || insn->code == LONG_GOTO)
				break;
		}
	}
	free(pending);
	free(seen);
	survey->costs[start] = min_t(u64, cost, U32_MAX);
	return survey->costs[start];
}

u64 program_cost(const struct program *program)
{
	struct survey survey = { program, calloc(program->count, sizeof(*survey.costs)) };
	u64 cost = 0;

	if (!survey.costs)
		err(2, "measuring a program");
	for (u32 at = 0; program->classic && at < program->count; at++)
		cost += cost_of(program, at);
	cost = cost ?: function_cost(&survey, 0, 0);
	free(survey.costs);
	return cost;
}

u32 device_budget(u32 length)
{
	return min_t(u64, PREDJIT_BUDGET_BASE + (u64)PREDJIT_BUDGET_PER_BYTE * length,
		     PREDJIT_MAX_BUDGET);
}

/* What the loops that are proven short may take. */
static u32 free_allowance(const struct trial *trial, u32 length)
{
	if (!trial->takes_budget)
		return PREDJIT_MAX_BUDGET;
	return trial->short_budget ?: device_budget(length);
}

void bound_budget(const struct trial *trial, u64 cost, u32 length, u32 budget,
		  struct outcome *outcome)
{
	/* A classic filter may start again in its other version. */
	u32 slack = trial->program.classic ? 2 * SLACK : SLACK;

	if (trial->boost)
		return;
	outcome->may_exhaust_budget =
		slack * (outcome->trips + 1ULL) * (cost + INNER_LOOPS) > budget;
	outcome->most_steps = SLACK * (budget + free_allowance(trial, length) + cost);
}
