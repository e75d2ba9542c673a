// SPDX-License-Identifier: GPL-2.0
/*
 * Random programs that call the helpers of the mock kernel's heap. The reference always runs
 * the helper, so the calls that the code does not make are those of a fast path.
 */
#include "emulated.h"

/* In so many programs, every path that is listed below must run. */
#define ENOUGH_PROGRAMS 500

#define LOOKUP(type)	{ HEAP_LOOKUP(BPF_MAP_TYPE_##type), "lookup in " #type }
#define UPDATE(type)	{ HEAP_UPDATE(BPF_MAP_TYPE_##type), "update of " #type }
#define HELPER(name, has_slow_path) { MOCK_##name, #name, has_slow_path }

static const struct expansion {
	u32 counter;
	const char *name;
	bool has_slow_path;
} expansions[] = {
	LOOKUP(ARRAY), LOOKUP(PERCPU_ARRAY), LOOKUP(ARRAY_OF_MAPS), LOOKUP(LPM_TRIE),
	LOOKUP(HASH), LOOKUP(PERCPU_HASH), LOOKUP(HASH_OF_MAPS), LOOKUP(LRU_HASH),
	LOOKUP(LRU_PERCPU_HASH), UPDATE(ARRAY), UPDATE(PERCPU_ARRAY),
	{ HEAP_INNER_LOOKUP, "lookup in an inner map" },
	HELPER(FIND_ELEMENT, false), HELPER(CSUM_DIFF, false), HELPER(CSUM_UPDATE, false),
	HELPER(LOAD_BYTE, true), HELPER(LOAD_HALF, true), HELPER(LOAD_WORD, true),
	HELPER(SKB_LOAD_BYTES, true), HELPER(SKB_LOAD_BYTES_RELATIVE, true),
	HELPER(SKB_STORE_BYTES, true), HELPER(SKB_PULL_DATA, true),
	HELPER(L3_CSUM_REPLACE, true), HELPER(L4_CSUM_REPLACE, true),
	HELPER(GET_HASH_RECALC, true), HELPER(SET_HASH, false), HELPER(SET_HASH_INVALID, false),
	HELPER(XDP_ADJUST_HEAD, true), HELPER(XDP_ADJUST_META, true), HELPER(XDP_ADJUST_TAIL, true),
	HELPER(XDP_GET_BUFF_LEN, true), HELPER(XDP_LOAD_BYTES, true), HELPER(XDP_STORE_BYTES, true),
	HELPER(SKB_VLAN_PUSH, true), HELPER(SKB_VLAN_POP, true),
	HELPER(GET_SMP_PROCESSOR_ID, false), HELPER(GET_CURRENT_TASK, false),
	HELPER(JIFFIES64, false), HELPER(REDIRECT, true), HELPER(REDIRECT_MAP, true),
};

void make_heap_trial(struct rng *rng, const struct machine *machine, u32 statements,
		     struct trial *trial)
{
	struct machine boosting = *machine;

	boosting.boost = true;
	trial->layout = random_bits(rng);
	trial->may_exceed = "kernel stack";
	while (trial->input_count < MAX_INPUTS)
		add_heap(machine, trial, random_bits(rng));
	generate_heap_program(rng, &boosting, statements + 1, &first_heap(trial)->layout, &trial->program);
}

static u16 calls_in(const u8 *buffer, u32 counter)
{
	const struct heap *heap = (const struct heap *)buffer;

	return heap_read(heap, heap->calls[counter], sizeof(heap->calls[0]));
}

/* Then any call that the code makes to @callee is on a slow path. */
static bool is_always_expanded(const struct job *job, enum mock_callee callee)
{
	const struct mock_kernel *kernel = &job->kernel;

	for (u32 at = 0; at < kernel->verified.count; at++)
		if (job->insns[at].code == CALL && job->outcomes[at] != PJ_EXPANDED &&
		    kernel->boost.call_base + job->insns[at].imm == kernel->addresses[callee])
			return false;
	return true;
}

void count_paths(struct emulated *emulated, const struct trial *trial, const struct run *runs)
{
	for (const struct expansion *e = expansions; e < expansions + ARRAY_SIZE(expansions); e++) {
		bool expanded = e->has_slow_path && is_always_expanded(emulated->job, e->counter);
		struct paths *paths = &emulated->paths[e->counter];

		for (const struct run *run = runs; run < runs + trial->input_count; run++) {
			u16 made;

			if (!run->wanted || !run->expected)
				continue;
			made = calls_in(run->buffer, e->counter);
			paths->fast += (u16)(calls_in(run->expected_buffer, e->counter) - made);
			paths->slow += expanded ? made : 0;
		}
	}
}

const char *random_expansions(struct tester *tester, const struct plan *plan)
{
	struct emulated *emulated = (struct emulated *)tester;

	run_random(tester, plan, make_heap_trial);
	if (tester->failures || tester->programs < ENOUGH_PROGRAMS)
		return NULL;
	for (const struct expansion *e = expansions; e < expansions + ARRAY_SIZE(expansions); e++) {
		const struct paths *paths = &emulated->paths[e->counter];

		printf("# %-28s %9llu fast %9llu slow\n", e->name, paths->fast, paths->slow);
		if (!paths->fast || (e->has_slow_path && !paths->slow))
			fail(tester, "a path of %s never ran", e->name);
	}
	return NULL;
}
