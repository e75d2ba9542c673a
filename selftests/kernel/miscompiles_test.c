// SPDX-License-Identifier: GPL-2.0
/*
 * Faults that other JITs have had and that only a kernel can show: frames across
 * a tail call, and the order of atomics. The differential suites have the rest.
 */
#include <sched.h>

#include "bpf_support.h"
#include "harness.h"
#include "progs/contend.h"

/* The kernel's test loop keeps its state across the runs, in registers and on the stack. */
static u32 run_often(int bpf, u32 length, u32 repeat)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = make_frame(length, 0),
		    .data_size_in = length, .repeat = repeat);

	MUST(bpf_prog_test_run_opts(bpf, &run));
	return run.retval;
}

FIXTURE(tail_call) {
	int old_jit;
};

FIXTURE_VARIANT(tail_call) {
	const char *caller, *target;
	bool jit;
};

FIXTURE_VARIANT_ADD(tail_call, shrinking_interpreted) { "large_caller", "small_target", false };
FIXTURE_VARIANT_ADD(tail_call, shrinking_jited) { "large_caller", "small_target", true };
/* Linux 6.12's interpreter and ARM JIT keep the caller's frame, which a larger one overruns. */
#ifndef __arm__
FIXTURE_VARIANT_ADD(tail_call, growing_jited) { "small_caller", "large_target", true };
#endif

FIXTURE_SETUP(tail_call)
{
	const char *obstacle = choose_kernel_jit(variant->jit, &self->old_jit);

	if (obstacle)
		SKIP(return, "%s", obstacle);
}

FIXTURE_TEARDOWN(tail_call)
{
	set_jit("enable", self->old_jit);
}

TEST_F(tail_call, keeps_the_stack)
{
	struct bpf_object *frames = load_object("frames.bpf.o");
	int caller = program_fd(frames, variant->caller);
	int target = program_fd(frames, variant->target);

	MUST(bpf_map_update_elem(bpf_object__find_map_fd_by_name(frames, "next"), &(u32){ 0 },
				 &target, BPF_ANY));
	ASSERT_EQ(100, run_often(caller, 100, 50)) TH_LOG("the kernel fails by itself");
	ASSERT_EQ(0, boost(target)) TH_LOG("%s", pju_error());
	EXPECT_EQ(101, run_often(caller, 101, 50));
	EXPECT_EQ(102, run_often(target, 102, 50));
	ASSERT_EQ(0, unboost(target));
	EXPECT_EQ(103, run_often(caller, 103, 50));
}

struct encoding {
	u32 mask, bits;
};

struct kind {
	struct encoding forms[2];
};

static const struct family {
	struct kind call, load, store;
	u32 delay_slots;
} families[] = {
	[PREDJIT_FAMILY_ARM] = {
		.call = { { { 0xff000000, 0xeb000000 }, { 0xfffffff0, 0xe12fff30 } } },
		.load = { { { 0xfe500000, 0xe4500000 } } },
		.store = { { { 0xfe500000, 0xe4400000 } } },
	},
	[PREDJIT_FAMILY_MIPS] = {
		.call = { { { 0xfc000000, 0x0c000000 }, { 0xfc00f83f, 0x0000f809 } } },
		.load = { { { 0xfc000000, 0x90000000 } } },
		.store = { { { 0xfc000000, 0xa0000000 } } },
		.delay_slots = 1,
	},
	[PREDJIT_FAMILY_POWERPC] = {
		.call = { { { 0xfc000003, 0x48000001 }, { 0xffffffff, 0x4e800421 } } },
		.load = { { { 0xfc000000, 0x88000000 } } },
		.store = { { { 0xfc000000, 0x98000000 } } },
	},
};

static bool is_a(const struct kind *kind, u32 word)
{
	for (size_t i = 0; i < ARRAY_SIZE(kind->forms); i++)
		if (kind->forms[i].mask && (word & kind->forms[i].mask) == kind->forms[i].bits)
			return true;
	return false;
}

/* Spells the calls (C), byte loads (L) and byte stores (S) of a boosted program, as they run. */
static void spell_effects(int bpf, char *text, size_t room)
{
	struct predjit_info info = { .prog = program_id(bpf), .flags = PREDJIT_INFO_BOOSTED };
	const struct family *family;
	struct predjit_target target;
	u32 *origins, *words, call = U32_MAX;
	size_t length = 0;

	MUST(request(PREDJIT_IOC_TARGET, &target));
	MUST(pju_read_code(device(), &info, (u8 **)&words, &origins));
	family = &families[target.family];
	for (u32 i = 0; i < info.code_size / sizeof(u32) && length + 2 < room; i++) {
		if (origins[i] == PREDJIT_NO_INSN && i != call)
			continue;
		if (is_a(&family->call, words[i]))
			call = i + family->delay_slots;
		if (is_a(&family->load, words[i]))
			text[length++] = 'L';
		if (is_a(&family->store, words[i]))
			text[length++] = 'S';
		if (i == call)
			text[length++] = 'C';
	}
	text[length] = 0;
	free(words);
	free(origins);
}

/* Were the atomic no barrier, the first store would be dead and the second load redundant. */
static int load_around_atomic(int map, u8 size, s32 operation)
{
	const struct bpf_insn insns[] = {
		INSN(BPF_LD | BPF_IMM | BPF_DW, 6, BPF_PSEUDO_MAP_VALUE, 0, map), {},
		LOAD(BPF_B, 7, 6, 8), STORE(BPF_B, 6, 12, 1), MOV(0, 0), MOV(1, 1),
		INSN(BPF_STX | BPF_ATOMIC | size, 6, 1, 0, operation),
		LOAD(BPF_B, 0, 6, 8), STORE(BPF_B, 6, 12, 2), ADD(0, 7), EXIT,
	};

	return MUST(bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, "order", "GPL", insns, ARRAY_SIZE(insns),
				  NULL));
}

/*
 * An emulator shows no missing barrier, so this reads the code. The barriers are
 * those of the kernel's own atomics: the operation must be a call, even if its
 * result is unused, and no access may cross it.
 */
TEST(fetching_atomics_are_ordered_calls)
{
	static const s32 operations[] = {
		BPF_ADD | BPF_FETCH, BPF_AND | BPF_FETCH, BPF_OR | BPF_FETCH, BPF_XOR | BPF_FETCH,
		BPF_XCHG, BPF_CMPXCHG,
	};
	int map;

	if (!have_bpf_syscall())
		SKIP(return, "the kernel lacks CONFIG_BPF_SYSCALL");
	map = MUST(bpf_map_create(BPF_MAP_TYPE_ARRAY, "order", sizeof(u32), 16, 1, NULL));
	for (size_t i = 0; i < 2 * ARRAY_SIZE(operations); i++) {
		int bpf = load_around_atomic(map, i % 2 ? BPF_DW : BPF_W, operations[i / 2]);
		char effects[16];

		ASSERT_EQ(0, boost(bpf)) TH_LOG("%s", pju_error());
		spell_effects(bpf, effects, sizeof(effects));
		EXPECT_STREQ("LSCLS", effects)
			TH_LOG("operation %#x on %d bits", operations[i / 2], i % 2 ? 64 : 32);
		ASSERT_EQ(0, unboost(bpf));
		close(bpf);
	}
}

static pid_t start_runner(int bpf, int cpu, u32 runs)
{
	pid_t runner = MUST(fork());

	if (runner)
		return runner;
	move_to_cpu(cpu);
	run_often(bpf, ETH_ZLEN, runs);
	_exit(0);
}

TEST(atomics_hold_under_contention)
{
	const u32 runs = 20000, enough_clashes = 100;
	struct contended shared = {};
	struct bpf_object *object;
	u64 total = 0;
	int bpf, map;

	if (!have_bpf_syscall())
		SKIP(return, "the kernel lacks CONFIG_BPF_SYSCALL");
	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		SKIP(return, "it takes two CPUs");
	object = load_object("contend.bpf.o");
	bpf = program_fd(object, "contend");
	map = bpf_object__find_map_fd_by_name(object, ".bss");
	ASSERT_EQ(0, boost(bpf)) TH_LOG("%s", pju_error());

	for (int round = 0; round < 100 && shared.turned_away < enough_clashes; round++) {
		pid_t first = start_runner(bpf, 0, runs), second = start_runner(bpf, 1, runs);

		ASSERT_TRUE(child_succeeded(first) && child_succeeded(second));
		total += 2 * runs;
		MUST(bpf_map_lookup_elem(map, &(u32){ 0 }, &shared));
	}
	ASSERT_EQ(0, unboost(bpf));
	TH_LOG("%llu runs; the lock was busy in %u", total, shared.turned_away);
	EXPECT_GT(shared.turned_away, 0);
	EXPECT_EQ(total, shared.tickets);
	EXPECT_EQ(total * (total - 1) / 2, shared.ticket_sum);
	EXPECT_EQ(2 * total * STEP, shared.volume);
	EXPECT_EQ(0, shared.torn);
	EXPECT_EQ(total, shared.admitted + shared.turned_away);
	EXPECT_EQ(0, shared.lock);
}

TEST_HARNESS_MAIN
