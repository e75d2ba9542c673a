// SPDX-License-Identifier: GPL-2.0
/* Chains of tail calls in which any of the programs are boosted. The kernel is the reference. */
#include "chain_support.h"
#include "harness.h"

#define SCRIPTS		24
#define ALL_STAGES	(BIT(STAGES) - 1)
/* What the kernel's part of a mixed chain may take beyond the largest of our frames. */
#define BRIDGE_STACK	2048

FIXTURE(chain) {
	struct chain chain;
	unsigned int boosted;		/* a bit for each program */
	int old_jit;
};

FIXTURE_VARIANT(chain) {
	bool jit, nested;
};

FIXTURE_VARIANT_ADD(chain, interpreted) { false };
FIXTURE_VARIANT_ADD(chain, jited) { true };
/* Of these CPUs, only PPC64 has a JIT that takes them. No interpreter does. */
#ifdef __powerpc64__
FIXTURE_VARIANT_ADD(chain, from_subprograms) { true, true };
#endif

FIXTURE_SETUP(chain)
{
	const char *obstacle = choose_kernel_jit(variant->jit, &self->old_jit);

	if (obstacle)
		SKIP(return, "%s", obstacle);
	if (!variant->nested) {
		ASSERT_TRUE(open_chain(&self->chain, "tail_calls.bpf.o", NULL));
		return;
	}
	libbpf_set_print(NULL);
	if (!open_chain(&self->chain, "tail_calls_nested.bpf.o", NULL)) {
		set_jit("enable", self->old_jit);
		SKIP(return, "this kernel takes no tail call from a subprogram");
	}
}

FIXTURE_TEARDOWN(chain)
{
	set_jit("enable", self->old_jit);
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

static void boost_only(FIXTURE_DATA(chain) * self, unsigned int wanted)
{
	for (int i = 0; i <= STAGES; i++) {
		int program = self->chain.programs[i];

		if ((wanted ^ self->boosted) & BIT(i) &&
		    (wanted & BIT(i) ? boost(program) : unboost(program)))
			errx(1, "program %d: %s", i, pju_error());
	}
	self->boosted = wanted;
}

static struct script round_robin(void)
{
	struct script script = {};

	for (int i = 0; i < SCRIPT_KEYS; i++)
		script.keys[i] = (i + 1) % STAGES;
	return script;
}

TEST_F(chain, any_mixture_does_what_the_kernel_does)
{
	struct script scripts[SCRIPTS], expected[SCRIPTS];
	unsigned int seed = 1, at_limit = 0;
	u32 results[SCRIPTS];

	for (int i = 0; i < SCRIPTS; i++) {
		scripts[i] = random_script(&seed, i / 4);
		expected[i] = scripts[i];
		results[i] = run_script(self->chain.programs[i % STAGES], &expected[i]);
		at_limit += expected[i].visit_count > TAIL_CALL_LIMIT / 2;
	}
	ASSERT_EQ(TAIL_CALL_LIMIT + 1, expected[0].visit_count);
	ASSERT_LE(SCRIPTS / 2, at_limit);

	/* A Gray code, so that each step changes one program. */
	for (unsigned int step = 1; step <= ALL_STAGES; step++) {
		boost_only(self, step ^ step >> 1);
		for (int i = 0; i < SCRIPTS; i++) {
			struct script script = scripts[i];

			ASSERT_EQ(results[i], run_script(self->chain.programs[i % STAGES], &script))
				TH_LOG("script %d, boosted %#x", i, self->boosted);
			ASSERT_TRUE(same_trace(&expected[i], &script))
				TH_LOG("script %d, boosted %#x: %u visits, not %u", i, self->boosted,
				       script.visit_count, expected[i].visit_count);
		}
	}
}

/* Our frames differ from the kernel's for most programs, so the depth tells whose code ran. */
static u32 depth_alone(int program)
{
	struct script script = {};

	memset(script.keys, BAD_KEY, sizeof(script.keys));
	run_script(program, &script);
	return depth_of(&script, 0);
}

TEST_F(chain, boosted_stages_run_our_code_on_a_stack_that_does_not_grow)
{
	const int *programs = self->chain.programs;
	u32 kernels[STAGES + 1], ours[STAGES + 1], telling = 0;
	struct script script;

	if (variant->nested)
		SKIP(return, "these chains keep their frames");
	for (int i = 0; i <= STAGES; i++)
		kernels[i] = depth_alone(programs[i]);
	boost_only(self, BIT(STAGES + 1) - 1);
	for (int i = 0; i <= STAGES; i++) {
		ours[i] = depth_alone(programs[i]);
		telling += kernels[i] != ours[i];
	}
	if (!variant->jit && !telling)
		SKIP(return, "this interpreter's frame lies just where ours does");
	ASSERT_LE(2, telling);
	set_slot(&self->chain, EMPTY_KEY, programs[STAGES]);

	for (unsigned int left_out = 0; left_out <= 2; left_out++) {
		boost_only(self, (BIT(STAGES + 1) - 1) & ~left_out);
		script = round_robin();
		script.keys[TAIL_CALL_LIMIT - 1] = EMPTY_KEY;
		ASSERT_EQ(FIRST_RESULT + STAGES, run_script(programs[0], &script));
		ASSERT_EQ(TAIL_CALL_LIMIT + 1, script.visit_count);
		for (u32 i = 0; i < script.visit_count; i++) {
			u32 stage = script.visits[i].stage;

			/* The interpreter keeps a chain once it has it. */
			if (!left_out || (variant->jit && self->boosted & BIT(stage)))
				ASSERT_EQ(ours[stage], depth_of(&script, i)) TH_LOG("visit %u", i);
			ASSERT_GE(ours[stage] + BRIDGE_STACK, depth_of(&script, i));
		}
	}
}

/* A bit for each stage that the command lists as running the kernel's code. */
static unsigned int bypassed_stages(void)
{
	FILE *list = popen("predjit list", "r");
	unsigned int stages = 0;
	char line[256], *name;

	while (list && fgets(line, sizeof(line), list)) {
		name = strstr(line, "stage");
		if (name && strstr(line, "tail call"))
			stages |= BIT(atoi(name + strlen("stage")));
	}
	if (!list || pclose(list))
		errx(1, "predjit list failed");
	return stages;
}

TEST_F(chain, list_tells_which_stages_the_interpreter_reaches)
{
	boost_only(self, BIT(1) | BIT(2));
	EXPECT_EQ(variant->jit ? 0 : BIT(1) | BIT(2), bypassed_stages());
	set_slot(&self->chain, 2, -1);
	EXPECT_EQ(variant->jit ? 0 : BIT(1), bypassed_stages());
	boost_only(self, ALL_STAGES);
	EXPECT_EQ(0, bypassed_stages());
}

TEST_F(chain, targets_are_listed_slot_by_slot)
{
	const int *programs = self->chain.programs;
	u32 *ids;

	ASSERT_EQ(STAGES, pju_list_targets(device(), programs[0], &ids));
	for (int i = 0; i < STAGES; i++)
		EXPECT_EQ(program_id(programs[i]), ids[i]);
	EXPECT_EQ(2 * STAGES, pju_list_targets(device(), programs[1], &ids));
	EXPECT_EQ(0, pju_list_targets(device(), programs[STAGES], &ids));
	EXPECT_EQ(-EBADF, pju_list_targets(device(), self->chain.arrays[0], &ids));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_LIST_TARGETS,
				   &(struct predjit_list_targets){ .reserved = 1 }));
}

TEST_F(chain, slots_change_after_the_boost)
{
	const int *programs = self->chain.programs;
	struct script start = {}, script;

	memset(start.keys, BAD_KEY, sizeof(start.keys));
	start.keys[0] = 1;
	boost_only(self, BIT(1) | BIT(2));
	for (int target = -1; target <= STAGES; target++) {
		set_slot(&self->chain, 1, target < 0 ? -1 : programs[target]);
		script = start;
		run_script(programs[2], &script);
		ASSERT_EQ(target < 0 ? 1 : 2, script.visit_count);
		if (target >= 0)
			EXPECT_EQ(target, script.visits[1].stage);
	}
}

TEST_F(chain, cycle_is_released_with_its_arrays)
{
	u32 id = program_id(self->chain.programs[0]), next;
	struct bpf_map_info map = {};

	MUST(bpf_obj_get_info_by_fd(self->chain.arrays[0], &map, &(u32){ sizeof(map) }));
	boost_only(self, ALL_STAGES);
	bpf_object__close(self->chain.object);
	EXPECT_TRUE(EVENTUALLY(count_boosts() == 0));
	EXPECT_TRUE(EVENTUALLY(bpf_prog_get_next_id(id - 1, &next) || next != id));
	EXPECT_TRUE(EVENTUALLY(bpf_map_get_next_id(map.id - 1, &next) || next != map.id));
}

/* The programs keep the engine that they were loaded for. */
TEST_F(chain, limit_holds_after_the_jit_is_switched)
{
	unsigned int seed = 2;
	struct script expected = random_script(&seed, 4), script = expected;

	run_script(self->chain.programs[0], &expected);
	if (set_jit("enable", !variant->jit) < 0)
		SKIP(return, "the kernel has only one engine");
	reload_predjit("");
	boost_only(self, BIT(0));
	run_script(self->chain.programs[0], &script);
	EXPECT_TRUE(same_trace(&expected, &script));
}

TEST_HARNESS_MAIN
