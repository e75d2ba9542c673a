// SPDX-License-Identifier: GPL-2.0
/*
 * Compiles random programs again and again, failing each of their allocations
 * in turn. A leak or a bad access on the way out shows in the ASan build.
 */
#include "emulated.h"

/* Each program is compiled dozens of times, so the suite takes few. */
#define PROGRAM_SHARE 8

/* The Makefile has the linker send calloc(), which is the compiler's kvzalloc(), here. */
void *failing_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");

void *failing_calloc(size_t count, size_t size)
{
	if (running_job && ++running_job->allocations == running_job->failing_allocation)
		return NULL;
	return real_calloc(count, size);
}

/* Returns how many allocations it failed. */
static u32 fail_each_allocation(struct emulated *emulated, const struct trial *trial, u64 seed)
{
	struct job *job = emulated->job;
	struct execution execution;
	u32 count;

	compile_trial(emulated, trial, &execution);
	/* The first reason for a refusal is the one that is given. */
	if (execution.error) {
		emulated->tester.refusals++;
		return 0;
	}
	count = job->allocations;
	job->quiet = false;
	for (u32 nth = 1; nth <= count && !gave_up(&emulated->tester); nth++) {
		job->failing_allocation = nth;
		compile_trial(emulated, trial, &execution);
		if (execution.error != -ENOMEM || strcmp(execution.log, "out of memory"))
			fail(&emulated->tester, "seed %llu, allocation %u of %u: error %d, \"%s\"",
			     seed, nth, count, execution.error, execution.log);
	}
	job->failing_allocation = 0;
	job->quiet = true;
	return count;
}

const char *out_of_memory(struct tester *tester, const struct plan *plan)
{
	u32 failed = 0;

	for (u32 i = 0; i <= plan->count / PROGRAM_SHARE && !gave_up(tester); i++) {
		struct rng rng = { plan->seed + i };
		struct trial trial = { .layout = below(&rng, 1024), .hasty = true };
		u32 statements = plan->statements ?: between(&rng, 1, 30);
		struct machine machine = tester->machine;

		machine.boost = trial.boost = one_in(&rng, 4);
		if (i % 4 == 1)
			make_heap_trial(&rng, &machine, statements, &trial);
		else if (!trial.boost && one_in(&rng, 3))
			generate_classic(&rng, &machine, statements, &trial.program);
		else
			generate_ebpf(&rng, &machine, statements, &trial.program);
		failed += fail_each_allocation((struct emulated *)tester, &trial, plan->seed + i);
		tester->programs++;
		program_free(&trial.program);
	}
	if (!failed)
		fail(tester, "no allocation was seen");
	printf("# %u allocations failed, one at a time\n", failed);
	return NULL;
}
