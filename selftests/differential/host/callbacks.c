// SPDX-License-Identifier: GPL-2.0
/*
 * Random programs with callbacks. The mock kernel has no code of its own for a callback, so a run
 * that needs it is not compared. The suite makes sure that such runs are the exception.
 */
#include "back/backend.h"
#include "emulated.h"

/* In so many programs, each outcome must occur in a run that is compared. */
#define ENOUGH_PROGRAMS 100

static void make_callbacks(struct rng *rng, const struct machine *machine, u32 statements,
			   struct trial *trial)
{
	struct machine boosting = *machine;

	boosting.has_callbacks = true;
	if (one_in(rng, 2))
		make_heap_trial(rng, &boosting, statements, trial);
	else
		make_boosted_trial(rng, &boosting, statements, trial);
}

void count_outcomes(struct emulated *emulated, const struct trial *trial, const struct run *runs)
{
	for (const struct run *run = runs; run < runs + trial->input_count; run++) {
		for (u32 at = 0; run->wanted && at < emulated->job->kernel.verified.count; at++)
			emulated->outcomes[emulated->job->outcomes[at] & ~PJ_TAKES_SHORTCUT]++;
	}
}

const char *random_callbacks(struct tester *tester, const struct plan *plan)
{
	struct emulated *emulated = (struct emulated *)tester;
	const struct pj_target *target = &emulated->target->cpu;
	const u64 *outcomes = emulated->outcomes;
	struct pj_cpu cpu;

	if (tester->runs_no_code)
		return "the IR of one function cannot call another";
	target->backend->describe(target, &cpu);
	tester->machine.calls_back = cpu.takes_callbacks;
	run_random(tester, plan, make_callbacks);
	if (tester->failures || tester->programs < ENOUGH_PROGRAMS)
		return NULL;
	printf("# calls in compared runs: %llu loops, %llu with our callback, %llu that keep one\n",
	       outcomes[PJ_INLINED_CALLBACK], outcomes[PJ_OWN_CALLBACK],
	       outcomes[PJ_LATER_CALLBACK]);
	if (!outcomes[PJ_INLINED_CALLBACK] || !outcomes[PJ_LATER_CALLBACK] ||
	    (cpu.takes_callbacks && !outcomes[PJ_OWN_CALLBACK]))
		fail(tester, "some kind of callback never ran");
	return NULL;
}
