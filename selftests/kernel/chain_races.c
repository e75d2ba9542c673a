// SPDX-License-Identifier: GPL-2.0
/*
 * Two CPUs run a chain up to the limit, while its stages are replaced by fresh copies, boosted,
 * unboosted and unloaded, and the module comes and goes. No run may notice.
 */
#include <sys/mman.h>

#include "chain_support.h"

#define RUNNERS 2

struct race {
	struct script start;
	struct script ends[2];		/* with the last slot empty, and filled */
	u32 runs[RUNNERS], filled_runs[RUNNERS];
	bool over;
};

static void run_until_over(struct race *race, int first, int cpu)
{
	close_device();
	move_to_cpu(cpu);
	while (!__atomic_load_n(&race->over, __ATOMIC_RELAXED)) {
		struct script script = race->start;
		bool filled = run_script(first, &script) == FIRST_RESULT + STAGES;

		if (!same_trace(&script, &race->ends[filled]))
			errx(1, "run %u on CPU %d went astray", race->runs[cpu], cpu);
		race->runs[cpu]++;
		race->filled_runs[cpu] += filled;
	}
	_exit(0);
}

/* Only the last tail call that the limit allows goes to the slot that comes and goes. */
static void record_ends(struct race *race, const struct chain *chain)
{
	unsigned int seed = 1;

	race->start = random_script(&seed, 0);
	memset(race->start.keys + TAIL_CALL_LIMIT - 1, BAD_KEY, SCRIPT_KEYS - TAIL_CALL_LIMIT + 1);
	race->start.keys[TAIL_CALL_LIMIT - 1] = EMPTY_KEY;
	for (int filled = 0; filled < 2; filled++) {
		if (filled)
			set_slot(chain, EMPTY_KEY, chain->programs[STAGES]);
		race->ends[filled] = race->start;
		run_script(chain->programs[0], &race->ends[filled]);
	}
}

static void toggle_boost(int program)
{
	int error = pju_boost(device(), &(struct predjit_boost){ .bpf_fd = program });

	if (error == -EEXIST)
		error = unboost(program);
	if (error)
		errx(1, "boost or unboost: %s", pju_error());
}

/* The old stage loses its last user here, so it is released while runs may be in it. */
static void replace_stage(const struct chain *chain, int *stages, u32 key)
{
	struct chain copy;

	if (!open_chain(&copy, "tail_calls.bpf.o", chain))
		errx(1, "a copy of the chain does not load");
	if (rand() % 2)
		toggle_boost(copy.programs[key]);
	set_slot(chain, key, copy.programs[key]);
	close(stages[key]);
	stages[key] = MUST(dup(copy.programs[key]));
	bpf_object__close(copy.object);
}

static void change(const struct chain *chain, int rounds)
{
	int stages[STAGES];
	bool filled = true;

	for (int i = 0; i < STAGES; i++)
		stages[i] = MUST(dup(chain->programs[i]));
	for (int round = 0; round < rounds; round++) {
		toggle_boost(stages[rand() % STAGES]);
		toggle_boost(chain->programs[rand() % 2 ? 0 : STAGES]);
		filled = !filled;
		set_slot(chain, EMPTY_KEY, filled ? chain->programs[STAGES] : -1);
		if (round % 4 == 1)
			replace_stage(chain, stages, rand() % STAGES);
		if (round % 16 == 15)
			reload_predjit("");
	}
	for (int i = 0; i < STAGES; i++)
		close(stages[i]);
}

u32 race_chains(int rounds)
{
	struct race *race = mmap(NULL, sizeof(*race), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t runners[RUNNERS];
	struct chain chain;
	u32 runs = 0;

	if (race == MAP_FAILED || !open_chain(&chain, "tail_calls.bpf.o", NULL))
		err(1, "preparing the chain");
	record_ends(race, &chain);
	for (int cpu = 0; cpu < RUNNERS; cpu++) {
		runners[cpu] = MUST(fork());
		if (!runners[cpu])
			run_until_over(race, chain.programs[0], cpu);
	}
	change(&chain, max(rounds, 2));
	race->over = true;
	for (int cpu = 0; cpu < RUNNERS; cpu++) {
		if (!child_succeeded(runners[cpu]))
			errx(1, "the runs on CPU %d failed", cpu);
		if (!race->filled_runs[cpu] || race->filled_runs[cpu] == race->runs[cpu])
			errx(1, "CPU %d never saw the last slot change", cpu);
		runs += race->runs[cpu];
	}
	bpf_object__close(chain.object);
	return runs;
}
