// SPDX-License-Identifier: GPL-2.0
/* Boosted programs with callbacks: their results, and whose code each callback runs. */
#include <bpf/btf.h>

#include "callback_support.h"
#include "harness.h"

#define MAX_LOOPS	(1 << 23)
#define NEVER		U32_MAX

/* Of the values that fill() stores. */
#define KEYS_TIMES_VALUES	1400
#define SUM_OF_KEYS		28

FIXTURE(callbacks) {
	struct bpf_object *object;
	struct exchange *io;
	int old_jit;
};

/* The kernel's own code shows that the expectations are right. */
FIXTURE_VARIANT(callbacks) {
	bool boosted;
};

FIXTURE_VARIANT_ADD(callbacks, original) { false };
FIXTURE_VARIANT_ADD(callbacks, boosted) { true };

static void fill(const struct bpf_object *object, const char *map)
{
	for (u32 key = 0; key < ELEMENTS; key++)
		MUST(bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, map), &key,
					 &(u32){ 10 * key }, BPF_ANY));
}

FIXTURE_SETUP(callbacks)
{
	const char *obstacle;

#if defined(__powerpc__) && !defined(__powerpc64__)
	if (!variant->boosted)
		SKIP(return, "the kernel's PPC32 JIT loses each function's first argument");
#endif
	obstacle = allow_callbacks(&self->old_jit);
	if (obstacle)
		SKIP(return, "%s", obstacle);
	self->object = load_object("callbacks.bpf.o");
	self->io = map_exchange(self->object);
	self->io->last = NEVER;
	fill(self->object, "array");
	fill(self->object, "hash");
}

FIXTURE_TEARDOWN(callbacks)
{
	set_jit("enable", self->old_jit);
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

static int prepare(const struct bpf_object *object, const char *name, bool boosted)
{
	int bpf = program_fd(object, name);

	if (boosted && boost(bpf))
		errx(1, "%s: %s", name, pju_error());
	return bpf;
}

/* How many calls of @helper have a reason with these @words. */
static int count_reasons(int bpf, const char *helper, const char *words)
{
	struct predjit_call *calls;
	int total = MUST(pju_list_calls(device(), program_id(bpf), &calls)), count = 0;

	for (int i = 0; i < total; i++)
		count += !strcmp(calls[i].name, helper) && strstr(calls[i].reason, words);
	free(calls);
	return count;
}

#define PREPARE(name)	prepare(self->object, name, variant->boosted)

#define EXPECT_RUN(bpf, wanted_result, wanted_sum, ...) do {		\
	*self->io = (struct exchange){ .last = NEVER, __VA_ARGS__ };	\
	verdict(bpf, 0);						\
	EXPECT_EQ(wanted_result, self->io->result);			\
	EXPECT_EQ(wanted_sum, self->io->sum);				\
} while (0)

#define EXPECT_LOOPS(bpf, count) do {							\
	if (variant->boosted)								\
		EXPECT_EQ(count, count_calls(bpf, "loop", PREDJIT_CALL_EXPANDED));	\
} while (0)

#define EXPECT_CALLED_BACK(bpf, helper, count) do {					\
	if (variant->boosted)								\
		EXPECT_EQ(count, count_reasons(bpf, helper, "callback is boosted"));	\
} while (0)

TEST_F(callbacks, loops)
{
	int plain = PREPARE("plain_loop"), flagged = PREPARE("loop_with_flags");
	int choice = PREPARE("loop_with_choice"), passed = PREPARE("loop_in_function");

	for (int i = 0; i < 2; i++) {
		int bpf = i ? flagged : plain;

		EXPECT_RUN(bpf, 0, 0, .count = 0);
		EXPECT_RUN(bpf, 1, 1, .count = 1);
		EXPECT_RUN(bpf, 1000, 500500, .count = 1000);
		EXPECT_RUN(bpf, 1, 1, .count = 1000, .last = 0);
		EXPECT_RUN(bpf, 5, 15, .count = 5, .last = 4);
		EXPECT_RUN(bpf, 4, 10, .count = MAX_LOOPS, .last = 3);
	}
	/* The verifier's own loop does not extend the sign. */
	EXPECT_RUN(plain, (s64)(u32)-E2BIG, 0, .count = MAX_LOOPS + 1);
	EXPECT_RUN(flagged, -E2BIG, 0, .count = MAX_LOOPS + 1);
	EXPECT_RUN(flagged, -EINVAL, 0, .count = 5, .flags = 1);
	EXPECT_RUN(flagged, -EINVAL, 0, .count = U32_MAX, .flags = 1ULL << 40);
	EXPECT_LOOPS(flagged, 1);

	EXPECT_RUN(choice, 4, 10, .count = 4);
	EXPECT_RUN(choice, 5, 30, .count = 5);
	EXPECT_LOOPS(choice, 1);
	EXPECT_RUN(passed, 10, 15 + 30, .count = 5);
	EXPECT_LOOPS(passed, 1);
}

TEST_F(callbacks, nested_loops)
{
	int nested = PREPARE("nested_loops"), deepest = PREPARE("deepest_loops");

	EXPECT_RUN(nested, 2, 8);
	EXPECT_LOOPS(nested, 3);
	EXPECT_RUN(deepest, 2, 16);
	EXPECT_CALLED_BACK(deepest, "loop", 4);
}

TEST_F(callbacks, elements_of_maps)
{
	int array = PREPARE("each_of_array"), hash = PREPARE("each_of_hash");
	int deletes = PREPARE("delete_some");

	for (int i = 0; i < 2; i++) {
		int bpf = i ? hash : array;

		EXPECT_RUN(bpf, -EINVAL, 0, .flags = 1);
		EXPECT_RUN(bpf, ELEMENTS, KEYS_TIMES_VALUES);
		EXPECT_RUN(bpf, ELEMENTS, KEYS_TIMES_VALUES + SUM_OF_KEYS);
		EXPECT_CALLED_BACK(bpf, "for_each_map_elem", 1);
	}
	EXPECT_RUN(array, 3, 12 + 2 * 22, .last = 2);
	EXPECT_RUN(deletes, ELEMENTS, ELEMENTS / 2);
	EXPECT_RUN(deletes, ELEMENTS / 2, 0);
}

TEST_F(callbacks, callbacks_within_callbacks)
{
	int bpf = PREPARE("each_of_each");

	EXPECT_RUN(bpf, ELEMENTS, ELEMENTS * KEYS_TIMES_VALUES + (SUM_OF_KEYS + 1) * SUM_OF_KEYS);
	EXPECT_CALLED_BACK(bpf, "for_each_map_elem", 2);
	EXPECT_LOOPS(bpf, 1);
}

TEST_F(callbacks, reach_the_callers_stack_and_packet)
{
	int bpf = PREPARE("reach_through_context");

	EXPECT_RUN(bpf, 20, 10203, .count = ETH_ZLEN + 20);
	if (!variant->boosted)
		return;
	/* Now it is the kernel's code that does so. */
	MUST(unboost(bpf));
	MUST(pju_boost(device(), &(struct predjit_boost){
		.bpf_fd = bpf,
		.disabled_passes = BIT_ULL(PJ_PASS_HELPERS),
	}));
	EXPECT_RUN(bpf, 20, 10203, .count = ETH_ZLEN + 20);
}

TEST_F(callbacks, samples_from_user_space)
{
	int map = bpf_object__find_map_fd_by_name(self->object, "ring"), bpf = PREPARE("drain");
	struct user_ring_buffer *ring = user_ring_buffer__new(map, NULL);

	ASSERT_TRUE(!!ring);
	for (u32 value = 1; value <= 3; value++) {
		u32 *sample = user_ring_buffer__reserve(ring, sizeof(*sample));

		*sample = 11 * value;
		user_ring_buffer__submit(ring, sample);
	}
	EXPECT_RUN(bpf, 3, 66);
	EXPECT_RUN(bpf, 0, 0);
	EXPECT_CALLED_BACK(bpf, "user_ringbuf_drain", 1);
}

TEST_F(callbacks, timer_outlives_the_module)
{
	struct bpf_object *object = load_object("timers.bpf.o");
	int bpf = prepare(object, "start_timer", variant->boosted);
	struct exchange *io = map_exchange(object);
	u32 fired;

	if (find_timer_obstacle())
		SKIP(return, "%s", find_timer_obstacle());
	EXPECT_EQ(XDP_DROP, verdict(bpf, 0));
	EXPECT_TRUE(EVENTUALLY(io->sum));
	if (variant->boosted) {
		EXPECT_EQ(1, count_reasons(bpf, "timer_set_callback", "stays the kernel's code"));
		close_device();
		MUST(remove_module("predjit"));
		fired = io->sum;
		EXPECT_TRUE(EVENTUALLY(io->sum > fired + 1));
		MUST(insert_module("predjit.ko", ""));
	}
	EXPECT_EQ(0, io->errors);
}

/* Returns NULL if the kernel lacks @kfunc, or its JIT does not support it. */
static struct bpf_object *load_with_kfunc(const char *kfunc, const char *name, const char *other)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct btf *btf = btf__load_vmlinux_btf();
	const char *file = "kfunc_callbacks.bpf.o";
	static char log[1 << 14];
	struct bpf_object *object;

	LIBBPF_OPTS(bpf_object_open_opts, options, .kernel_log_buf = log,
		    .kernel_log_size = sizeof(log));

	libbpf_set_print(print);
	if (!btf || btf__find_by_name_kind(btf, kfunc, BTF_KIND_FUNC) < 0)
		return NULL;
	if (btf__find_by_name_kind(btf, "bpf_wq_set_callback", BTF_KIND_FUNC) >= 0)
		file = "kfunc_callbacks_renamed.bpf.o";
	object = bpf_object__open_file(file, &options);
	if (!object)
		err(1, "%s", file);
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, name), true);
	bpf_program__set_autoload(bpf_object__find_program_by_name(object, other ?: name), true);
	if (!bpf_object__load(object))
		return object;
	if (!strstr(log, "JIT does not support"))
		errx(1, "%s: %s", name, log);
	return NULL;
}

TEST_F(callbacks, order_of_a_tree)
{
	int bpf;

	self->object = load_with_kfunc("bpf_rbtree_add_impl", "sort_digits", NULL);
	if (!self->object)
		SKIP(return, "this kernel loads no call of bpf_rbtree_add_impl()");
	self->io = map_exchange(self->object);
	bpf = PREPARE("sort_digits");
	EXPECT_RUN(bpf, 0, 1379, .count = 7193);
	EXPECT_RUN(bpf, 0, 2558, .count = 5825);
	EXPECT_CALLED_BACK(bpf, "kfunc", 4);
}

TEST_F(callbacks, job_outlives_the_module)
{
	int bpf;

	self->object = load_with_kfunc("bpf_wq_init", "queue_job", "queue_job_again");
	if (!self->object)
		SKIP(return, "this kernel loads no call of bpf_wq_init()");
	self->io = map_exchange(self->object);
	bpf = PREPARE("queue_job");
	if (find_timer_obstacle())
		SKIP(return, "%s", find_timer_obstacle());
	EXPECT_EQ(0, verdict(bpf, 0));
	EXPECT_TRUE(EVENTUALLY(self->io->sum == 1));
	if (!variant->boosted)
		return;
	EXPECT_EQ(1, count_reasons(bpf, "kfunc", "stays the kernel's code"));
	close_device();
	MUST(remove_module("predjit"));
	EXPECT_EQ(0, verdict(program_fd(self->object, "queue_job_again"), 0));
	EXPECT_TRUE(EVENTUALLY(self->io->sum == 2));
	MUST(insert_module("predjit.ko", ""));
}

TEST_F(callbacks, exceptions_are_left_to_the_kernel)
{
	int bpf;

	self->object = load_with_kfunc("bpf_throw", "throw_count", NULL);
	if (!self->object)
		SKIP(return, "this kernel loads no call of bpf_throw()");
	self->io = map_exchange(self->object);
	bpf = program_fd(self->object, "throw_count");
	if (variant->boosted) {
		EXPECT_EQ(-EOPNOTSUPP, boost(bpf));
		EXPECT_CONTAINS(pju_error(), "bpf_throw");
	}
	self->io->count = 1;
	EXPECT_EQ(7, verdict(bpf, 0));
}

TEST_HARNESS_MAIN
