// SPDX-License-Identifier: GPL-2.0
/* Suites of generated programs. A seed gives one program, whatever came before it. */
#include "suite.h"

#define ENOUGH_PROGRAMS 40

static void make_raw(struct rng *rng, const struct machine *machine, u32 statements,
		     struct trial *trial)
{
	u32 length = generate_ebpf(rng, machine, statements, &trial->program);

	/* Three frames and their spills can pass the limit. */
	trial->may_exceed = "kernel stack";
	add_random_inputs(rng, machine, trial, length);
}

static void make_frames(struct rng *rng, const struct machine *machine, u32 statements,
			struct trial *trial)
{
	generate_frames(rng, machine, statements, &trial->program);
	add_random_inputs(rng, machine, trial, USUAL_LENGTH);
}

static void make_boosted(struct rng *rng, const struct machine *machine, u32 statements,
			 struct trial *trial, trial_maker *make)
{
	struct machine boosting = *machine;

	boosting.boost = trial->boost = true;
	make(rng, &boosting, statements, trial);
	/* In a kernel the buffer is a map's value. */
	for (u32 i = 0; i < trial->input_count; i++)
		if (machine->real_kernel || machine->strict_alignment)
			trial->inputs[i].place &= ~7;
}

static void make_boost(struct rng *rng, const struct machine *machine, u32 statements,
		       struct trial *trial)
{
	make_boosted(rng, machine, statements, trial, one_in(rng, 8) ? make_frames : make_raw);
}

void make_boosted_trial(struct rng *rng, const struct machine *machine, u32 statements,
			struct trial *trial)
{
	make_boosted(rng, machine, statements, trial, make_raw);
}

static void make_mutant(struct rng *rng, const struct machine *machine, u32 statements,
			struct trial *trial)
{
	make_raw(rng, machine, statements, trial);
	for (u32 left = between(rng, 1, 4); left; left--)
		mutate(rng, &trial->program);
	trial->may_refuse = true;
}

static void fragment_some(struct rng *rng, struct trial *trial)
{
	for (u32 i = 0; i < trial->input_count; i++)
		if (one_in(rng, 3))
			trial->inputs[i].fragment = below(rng, trial->inputs[i].length + 1);
}

static void make_classic(struct rng *rng, const struct machine *machine, u32 statements,
			 struct trial *trial)
{
	struct machine network = { .big_endian = true };

	generate_classic(rng, machine, statements, &trial->program);
	if (one_in(rng, 4) && !machine->real_kernel)
		mutate(rng, &trial->program);
	add_random_inputs(rng, &network, trial, pick(rng, 24, 40, USUAL_LENGTH, LONG_LENGTH / 16));
	fragment_some(rng, trial);
}

static void make_expression(struct rng *rng, const struct machine *machine, u32 statements,
			    struct trial *trial)
{
	u8 packet[128];

	generate_expression(rng, &trial->program);
	if (one_in(rng, 4))
		mutate(rng, &trial->program);
	while (trial->input_count < MAX_INPUTS) {
		u32 length = generate_packet(rng, packet);

		add_input(trial, packet, length, below(rng, 8192));
	}
	fragment_some(rng, trial);
}

/* A few budgets are small enough to run out. */
static void choose_budgets(struct rng *rng, struct trial *trial)
{
	trial->takes_budget = (!trial->boost && !one_in(rng, 4)) || trial->program.extended;
	trial->short_budget = pick(rng, 0, 0, PREDJIT_MAX_BUDGET, 1 << below(rng, 16));
	for (u32 i = 0; i < trial->input_count; i++)
		if (one_in(rng, 16))
			trial->inputs[i].budget = 1 << below(rng, 20);
}

const char *run_random(struct tester *tester, const struct plan *plan, trial_maker *make)
{
	for (u64 seed = plan->seed; seed - plan->seed < plan->count && !gave_up(tester); seed++) {
		struct rng rng = { seed };
		struct trial trial = { .layout = below(&rng, 1024) };
		u32 usual = pick(&rng, 1, 2, 3, 4, 6, 8, 12, 20, one_in(&rng, 8) ? 100 : 5);
		char name[32];

		make(&rng, &tester->machine, plan->statements ?: usual, &trial);
		choose_budgets(&rng, &trial);
		sprintf(name, "seed %llu", seed);
		check(tester, &trial, name);
		program_free(&trial.program);
	}
	/* Some programs earn their refusals, but a suite of those alone shows nothing. */
	if (tester->programs >= ENOUGH_PROGRAMS && !tester->failures &&
	    tester->compared_runs < tester->programs / 2)
		fail(tester, "nearly every program was refused or excused");
	return NULL;
}

const char *random_raw(struct tester *tester, const struct plan *plan)
{
	return run_random(tester, plan, make_raw);
}

const char *random_boost(struct tester *tester, const struct plan *plan)
{
	if (tester->lacks_boost)
		return "the kernel has no BPF system call";
	return run_random(tester, plan, make_boost);
}

const char *random_mutants(struct tester *tester, const struct plan *plan)
{
	run_random(tester, plan, make_mutant);
	if (tester->programs >= ENOUGH_PROGRAMS && tester->refusals > tester->programs / 2)
		fail(tester, "most mutants were refused");
	return NULL;
}

const char *random_frames(struct tester *tester, const struct plan *plan)
{
	return run_random(tester, plan, make_frames);
}

const char *random_classic(struct tester *tester, const struct plan *plan)
{
	return run_random(tester, plan, make_classic);
}

const char *random_expressions(struct tester *tester, const struct plan *plan)
{
	return run_random(tester, plan, make_expression);
}
