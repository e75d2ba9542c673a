// SPDX-License-Identifier: GPL-2.0
/* What surrounds a boosted program: tail calls, dumps, refusals, unboosting and release. */
#include <sched.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "bpf_support.h"
#include "harness.h"

FIXTURE(boost) {
	struct bpf_object *chain;
	int counter, caller;
	int old_jit;
};

FIXTURE_VARIANT(boost) {
	bool jit;
};

FIXTURE_VARIANT_ADD(boost, interpreted) { false };
FIXTURE_VARIANT_ADD(boost, jited) { true };

FIXTURE_SETUP(boost)
{
	const char *obstacle = choose_kernel_jit(variant->jit, &self->old_jit);

	if (obstacle)
		SKIP(return, "%s", obstacle);
	self->chain = load_object("chain.bpf.o");
	self->counter = program_fd(self->chain, "counter");
	self->caller = program_fd(self->chain, "caller");
}

FIXTURE_TEARDOWN(boost)
{
	set_jit("enable", self->old_jit);
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

TEST_F(boost, is_listed_until_unboosted)
{
	struct predjit_boosted *list;

	ASSERT_EQ(0, boost(self->counter)) TH_LOG("%s", pju_error());
	EXPECT_EQ(-EEXIST, boost(self->counter));
	ASSERT_EQ(1, pju_list(device(), PREDJIT_IOC_LIST_BOOSTS, sizeof(*list), (void **)&list));
	EXPECT_EQ(program_id(self->counter), list->id);
	EXPECT_EQ(BPF_PROG_TYPE_XDP, list->type);
	EXPECT_EQ(variant->jit, list->was_jited);
	EXPECT_STREQ("counter", list->name);

	EXPECT_EQ(0, unboost(self->counter));
	EXPECT_EQ(-ENOENT, unboost(self->counter));
	EXPECT_EQ(0, count_boosts());
}

static u32 dump_entry(int bpf, u8 *code, u32 room)
{
	struct bpf_prog_info info = {
		.jited_prog_insns = pju_pointer(code),
		.jited_prog_len = room,
	};

	MUST(bpf_obj_get_info_by_fd(bpf, &info, &(u32){ sizeof(info) }));
	return info.jited_prog_len < room ? info.jited_prog_len : room;
}

TEST_F(boost, entry_changes_and_comes_back)
{
	struct predjit_info info = {
		.prog = program_id(self->counter),
		.flags = PREDJIT_INFO_BOOSTED,
	};
	u8 before[4096], now[sizeof(before)], *code;
	u32 size = dump_entry(self->counter, before, sizeof(before)), *origins;

	EXPECT_EQ(-ENOENT, request(PREDJIT_IOC_INFO, &info));
	ASSERT_EQ(0, boost(self->counter));
	ASSERT_EQ(0, pju_read_code(device(), &info, &code, &origins));
	EXPECT_EQ(PREDJIT_DOOR_BOOST, info.door);
	ASSERT_EQ(size, dump_entry(self->counter, now, sizeof(now)));
	if (variant->jit)
		EXPECT_NE(0, memcmp(before, now, size));

	ASSERT_EQ(0, unboost(self->counter));
	ASSERT_EQ(size, dump_entry(self->counter, now, sizeof(now)));
	EXPECT_EQ(0, memcmp(before, now, size));
}

TEST_F(boost, can_become_the_target_of_a_tail_call)
{
	int next = bpf_object__find_map_fd_by_name(self->chain, "next");

	ASSERT_EQ(0, boost(self->counter));
	EXPECT_EQ(XDP_ABORTED, verdict(self->caller, 1));
	ASSERT_EQ(0, bpf_map_update_elem(next, &(u32){ 0 }, &self->counter, BPF_ANY));
	EXPECT_EQ(XDP_PASS, verdict(self->caller, 1));
	EXPECT_EQ(XDP_DROP, verdict(self->caller, 2));
	EXPECT_EQ(XDP_PASS, verdict(self->counter, 1));
	ASSERT_EQ(0, unboost(self->counter));
	EXPECT_EQ(XDP_PASS, verdict(self->caller, 1));
	EXPECT_EQ(4, count_runs(self->chain));
}

#define EXPECT_REFUSED(bpf, error, words) do {	\
	EXPECT_EQ(error, boost(bpf));		\
	EXPECT_CONTAINS(pju_error(), words);	\
} while (0)

static void set_capabilities(u32 low, u32 high)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	MUST(syscall(SYS_capget, &header, sets));
	sets[0].effective = sets[0].permitted & low;
	sets[1].effective = sets[1].permitted & high;
	MUST(syscall(SYS_capset, &header, sets));
}

TEST_F(boost, refusals_say_why)
{
	struct bpf_object *mitigated;

	EXPECT_REFUSED(program_fd(self->chain, "other_type"), -EOPNOTSUPP, "may sleep");
	EXPECT_REFUSED(device(), -EBADF, "not a BPF program");
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_BOOST,
				   &(struct predjit_boost){ self->counter, .flags = 2 }));

	set_capabilities(~CAP_TO_MASK(CAP_SYS_ADMIN), ~CAP_TO_MASK(CAP_PERFMON));
	mitigated = load_object("chain.bpf.o");
	set_capabilities(~0, ~0);
	EXPECT_REFUSED(program_fd(mitigated, "counter"), -EOPNOTSUPP, "Spectre");
	EXPECT_REFUSED(program_fd(mitigated, "caller"), -EOPNOTSUPP, "Spectre");

	if (variant->jit) {
		int harden = MUST(set_jit("harden", 2));
		struct bpf_object *blinded = load_object("chain.bpf.o");

		set_jit("harden", harden);
		EXPECT_REFUSED(program_fd(blinded, "counter"), -EOPNOTSUPP, "blinds");
	}
	EXPECT_EQ(0, count_boosts());
	EXPECT_EQ(XDP_PASS, verdict(self->counter, 1));
}

TEST_F(boost, switching_and_unloading_lose_no_run)
{
	const int runs = 500;
	pid_t runner = MUST(fork());

	if (!runner) {
		for (int i = 0; i < runs; i++, sched_yield())
			if (verdict(self->counter, 1) != XDP_PASS)
				_exit(1);
		_exit(0);
	}
	for (int i = 0; i < 10; i++) {
		ASSERT_EQ(0, boost(self->counter));
		sched_yield();
		ASSERT_EQ(0, unboost(self->counter));
		sched_yield();
	}
	ASSERT_EQ(0, boost(self->counter));
	reload_predjit("");
	EXPECT_TRUE(child_succeeded(runner));
	EXPECT_EQ(XDP_PASS, verdict(self->counter, 1));
	EXPECT_EQ(runs + 1, count_runs(self->chain));
}

#define LOOKUPS		24
#define LONG_KEY	64

/* Looks up the start of the packet again and again, and passes it only if that is in @map. */
static int load_lookups(int map)
{
	const struct bpf_insn start[] = {
		MOV(5, 0),
		LOAD(BPF_W, 6, 1, offsetof(struct xdp_md, data)),
		LOAD(BPF_W, 2, 1, offsetof(struct xdp_md, data_end)),
		MOV(0, LONG_KEY), ADD(0, 6),
		INSN(BPF_JMP | BPF_JLE | BPF_X, 0, 2, 2, 0), MOV(0, XDP_ABORTED), EXIT,
	}, lookup[] = {
		INSN(BPF_LD | BPF_IMM | BPF_DW, 1, BPF_PSEUDO_MAP_FD, 0, map), {},
		MOV(2, 0), ADD(2, 6),
		INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_map_lookup_elem),
		INSN(BPF_JMP | BPF_JNE, 0, 0, 2, 0), MOV(0, XDP_DROP), EXIT,
	}, end[] = { MOV(0, XDP_PASS), EXIT };
	struct bpf_insn insns[ARRAY_SIZE(start) + LOOKUPS * ARRAY_SIZE(lookup) + ARRAY_SIZE(end)];
	void *next = mempcpy(insns, start, sizeof(start));

	for (int i = 0; i < LOOKUPS; i++)
		next = mempcpy(next, lookup, sizeof(lookup));
	memcpy(next, end, sizeof(end));
	return MUST(bpf_prog_load(BPF_PROG_TYPE_XDP, NULL, "GPL", insns, ARRAY_SIZE(insns), NULL));
}

TEST_F(boost, keeps_its_calls_if_their_expansions_do_not_fit)
{
	int map = MUST(bpf_map_create(BPF_MAP_TYPE_HASH, NULL, LONG_KEY, 4, 4, NULL));
	int bpf = load_lookups(map);
	u8 frame[LONG_KEY] = { 1 };
	struct bpf_test_run_opts run = {
		.sz = sizeof(run), .data_in = frame, .data_size_in = sizeof(frame),
	};

	MUST(bpf_map_update_elem(map, frame, frame, BPF_ANY));
	ASSERT_EQ(0, boost(bpf)) TH_LOG("%s", pju_error());
	EXPECT_EQ(LOOKUPS, count_calls(bpf, "map_lookup_elem", PREDJIT_CALL_EXPANDED));

	reload_predjit("reserve_kb=8");
	EXPECT_EQ(0, boost(bpf)) TH_LOG("%s", pju_error());
	EXPECT_EQ(0, count_calls(bpf, "map_lookup_elem", PREDJIT_CALL_EXPANDED));
	MUST(bpf_prog_test_run_opts(bpf, &run));
	EXPECT_EQ(XDP_PASS, run.retval);
	reload_predjit("");
}

TEST(abandoned_program_and_its_maps_are_released)
{
	struct bpf_map_info map = {};
	struct bpf_object *chain;
	u32 next;

	if (!have_bpf_syscall())
		SKIP(return, "the kernel lacks CONFIG_BPF_SYSCALL");
	chain = load_object("chain.bpf.o");
	MUST(bpf_obj_get_info_by_fd(bpf_object__find_map_fd_by_name(chain, "runs"), &map,
				    &(u32){ sizeof(map) }));
	ASSERT_EQ(0, boost(program_fd(chain, "counter")));
	bpf_object__close(chain);
	EXPECT_TRUE(EVENTUALLY(count_boosts() == 0));
	EXPECT_TRUE(EVENTUALLY(bpf_map_get_next_id(map.id - 1, &next) || next != map.id));
}

TEST_HARNESS_MAIN
