// SPDX-License-Identifier: GPL-2.0
/* Boosted calls of the helpers that read the machine's state, redirect, or only dispatch. */
#include <net/if.h>
#include <sched.h>
#include <time.h>
#include <linux/if_link.h>

#include "bpf_support.h"
#include "harness.h"
#include "progs/system.h"

#define MAX_CPUS	64
#define TICKS		20

/* The subject is boosted, and the reference is not. */
FIXTURE(calls) {
	struct bpf_object *reference, *subject;
	int old_jit;
};

FIXTURE_SETUP(calls)
{
	const char *obstacle = choose_kernel_jit(false, &self->old_jit);
	struct bpf_program *program;

	if (obstacle)
		SKIP(return, "%s", obstacle);
	self->reference = load_object("system.bpf.o");
	self->subject = load_object("system.bpf.o");
	bpf_object__for_each_program(program, self->subject) {
		ASSERT_EQ(0, boost(bpf_program__fd(program))) TH_LOG("%s", pju_error());
	}
}

FIXTURE_TEARDOWN(calls)
{
	set_jit("enable", self->old_jit);
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

#define EXPECT_CALLS(count, program, helper, outcome) \
	EXPECT_EQ(count, count_calls(program_fd(self->subject, program), helper, PREDJIT_CALL_##outcome))

static int map_fd(const struct bpf_object *object, const char *name)
{
	return MUST(bpf_object__find_map_fd_by_name(object, name));
}

static void set_destination(const struct bpf_object *object, u64 destination, u64 flags)
{
	MUST(bpf_map_update_elem(map_fd(object, ".bss"), &(u32){ 0 },
				 &(struct exchange){ destination, flags }, BPF_ANY));
}

static struct exchange run(const struct bpf_object *object, const char *program)
{
	struct exchange exchange;

	verdict(program_fd(object, program), 0);
	MUST(bpf_map_lookup_elem(map_fd(object, ".bss"), &(u32){ 0 }, &exchange));
	return exchange;
}

static bool move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return !sched_setaffinity(0, sizeof(set), &set);
}

TEST_F(calls, each_cpu_knows_its_values_and_the_time)
{
	bool reads_jiffies = sizeof(long) == 8 || libbpf_num_possible_cpus() == 1;

	ASSERT_LE(libbpf_num_possible_cpus(), MAX_CPUS);
	for (int cpu = 0; cpu < MAX_CPUS && move_to(cpu); cpu++) {
		struct exchange before = run(self->reference, "where_and_when");
		struct exchange ours = run(self->subject, "where_and_when");
		struct exchange after = run(self->reference, "where_and_when");
		u64 visits[MAX_CPUS];

		TH_LOG("on CPU %d", cpu);
		for (int i = 0; i < RESULTS; i++) {
			EXPECT_LE(before.results[i], ours.results[i]) TH_LOG("result %d", i);
			EXPECT_GE(after.results[i], ours.results[i]) TH_LOG("result %d", i);
		}
		MUST(bpf_map_lookup_elem(map_fd(self->subject, "per_cpu"), &(u32){ 1 }, visits));
		for (int other = 0; other < libbpf_num_possible_cpus(); other++)
			EXPECT_EQ(other <= cpu, visits[other]);
	}
	EXPECT_CALLS(1, "where_and_when", "map_lookup_elem", EXPANDED);
	EXPECT_CALLS(reads_jiffies, "where_and_when", "jiffies64", EXPANDED);
	EXPECT_CALLS(1, "where_and_when", "ktime_get_ns", DIRECT);
}

/*
 * Returns 100 plus the CPU's number. Where the JIT inlines that helper, the verifier removes the
 * spill and the fill around the call.
 */
static int load_cpu_number(void)
{
	const struct bpf_insn insns[] = {
		MOV(5, 0), MOV(1, 100),
		INSN(BPF_STX | BPF_MEM | BPF_DW, 10, 1, -8, 0),
		INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_smp_processor_id),
		LOAD(BPF_DW, 1, 10, -8),
		ADD(0, 1), EXIT,
	};

	return bpf_prog_load(BPF_PROG_TYPE_XDP, NULL, "GPL", insns, ARRAY_SIZE(insns), NULL);
}

/* The kernel's code is no reference here: the PPC32 JIT of Linux 7.3 calls a wrong address. */
TEST_F(calls, each_cpu_knows_its_number)
{
	int bpf = load_cpu_number();

	/* A kernel whose JIT inlines the helper does not interpret it. */
	if (bpf == -EINVAL && set_jit("enable", 1) >= 0)
		bpf = load_cpu_number();
	ASSERT_EQ(0, boost(MUST(bpf))) TH_LOG("%s", pju_error());
	EXPECT_EQ(1, count_calls(bpf, "get_smp_processor_id", PREDJIT_CALL_EXPANDED));
	for (int cpu = 0; cpu < MAX_CPUS && move_to(cpu); cpu++)
		EXPECT_EQ(100 + cpu, verdict(bpf, 0));
}

TEST_F(calls, the_clock_keeps_the_kernels_time_across_ticks)
{
	LIBBPF_OPTS(bpf_test_run_opts, many, .data_in = make_frame(ETH_ZLEN, 0),
		    .data_size_in = ETH_ZLEN, .repeat = 2000);
	struct timespec monotonic, boot;
	struct exchange seen;

	clock_gettime(CLOCK_BOOTTIME, &boot);
	clock_gettime(CLOCK_MONOTONIC, &monotonic);
	if (boot.tv_sec > monotonic.tv_sec)
		SKIP(return, "the machine has been suspended");
	do {
		MUST(bpf_prog_test_run_opts(program_fd(self->subject, "watch_clock"), &many));
		seen = run(self->subject, "watch_clock");
	} while (seen.results[1] < TICKS);
	EXPECT_EQ(0, seen.results[0]);
}

TEST_F(calls, a_maps_own_operations_give_what_the_helpers_do)
{
	struct exchange wanted = run(self->reference, "operate"), got = run(self->subject, "operate");

	EXPECT_EQ(-ENOENT, (s64)wanted.results[0]);
	for (int i = 0; i < RESULTS; i++) {
		EXPECT_EQ(wanted.results[i], got.results[i])
			TH_LOG("result %d", i);
	}
	EXPECT_CALLS(3, "operate", "map_update_elem", DIRECT);
	EXPECT_CALLS(2, "operate", "map_delete_elem", DIRECT);
	EXPECT_CALLS(2, "operate", "map_push_elem", DIRECT);
	EXPECT_CALLS(2, "operate", "map_pop_elem", DIRECT);
	EXPECT_CALLS(1, "operate", "map_peek_elem", DIRECT);
	EXPECT_CALLS(2, "operate", "map_lookup_percpu_elem", DIRECT);
	EXPECT_CALLS(1, "operate", "redirect_map", DIRECT);
}

TEST_F(calls, a_lock_is_released)
{
	u32 guarded[2];

	EXPECT_EQ(1, run(self->subject, "count_locked").results[0]);
	MUST(bpf_map_lookup_elem_flags(map_fd(self->subject, "locked"), &(u32){ 0 }, guarded,
				       BPF_F_LOCK));
	EXPECT_EQ(1, guarded[1]);
	EXPECT_EQ(2, run(self->subject, "count_locked").results[0]);
	EXPECT_CALLS(libbpf_num_possible_cpus() == 1, "count_locked", "spin_lock", DIRECT);
	EXPECT_CALLS(libbpf_num_possible_cpus() == 1, "count_locked", "spin_unlock", DIRECT);
}

TEST_F(calls, redirects_give_the_same_verdicts)
{
	static const char *const programs[] = { "xdp_redirect", "map_redirect", "tc_redirect" };
	static const u64 flags[] = { 0, 1, 2, 3, 4, 8, 16, 1ULL << 32 };
	const u32 loopback = 1;

	MUST(bpf_map_update_elem(map_fd(self->reference, "devices"), &(u32){ 1 }, &loopback, 0));
	MUST(bpf_map_update_elem(map_fd(self->subject, "devices"), &(u32){ 1 }, &loopback, 0));
	for (size_t i = 0; i < 3 * ARRAY_SIZE(flags); i++) {
		set_destination(self->reference, i % 3, flags[i / 3]);
		set_destination(self->subject, i % 3, flags[i / 3]);
		for (size_t p = 0; p < ARRAY_SIZE(programs); p++) {
			EXPECT_EQ(verdict(program_fd(self->reference, programs[p]), 0),
				  verdict(program_fd(self->subject, programs[p]), 0))
				TH_LOG("%s to %zu with flags %#llx", programs[p], i % 3, flags[i / 3]);
		}
	}
	EXPECT_CALLS(1, "xdp_redirect", "redirect", EXPANDED);
	EXPECT_CALLS(1, "map_redirect", "redirect_map", EXPANDED);
	EXPECT_CALLS(1, "tc_redirect", "redirect", EXPANDED);
}

/* Sent back out of "far", a frame arrives at "near". */
TEST_F(calls, redirected_frames_arrive)
{
	LIBBPF_OPTS(bpf_tc_opts, filter, .prog_fd = program_fd(self->subject, "tc_redirect"));
	LIBBPF_OPTS(bpf_tc_hook, hook, .attach_point = BPF_TC_INGRESS);
	struct link link;
	int near;

	open_link(&link);
	near = open_packet_socket(link.near, TEST_PROTOCOL);
	set_destination(self->subject, link.far, 0);
	MUST(bpf_xdp_attach(link.far, program_fd(self->subject, "xdp_redirect"), XDP_FLAGS_SKB_MODE,
			    NULL));
	send_frame(&link, FRAME_SIZE, 1);
	EXPECT_EQ(1, receive_last_byte(near));

	MUST(bpf_map_update_elem(map_fd(self->subject, "devices"), &(u32){ 1 }, &link.far, 0));
	set_destination(self->subject, 1, 0);
	MUST(bpf_xdp_attach(link.far, program_fd(self->subject, "map_redirect"), XDP_FLAGS_SKB_MODE,
			    NULL));
	send_frame(&link, FRAME_SIZE, 2);
	EXPECT_EQ(2, receive_last_byte(near));
	MUST(bpf_xdp_detach(link.far, XDP_FLAGS_SKB_MODE, NULL));

	hook.ifindex = link.far;
	MUST(bpf_tc_hook_create(&hook));
	MUST(bpf_tc_attach(&hook, &filter));
	set_destination(self->subject, link.far, 0);
	send_frame(&link, FRAME_SIZE, 3);
	EXPECT_EQ(3, receive_last_byte(near));
	set_destination(self->subject, link.near, BPF_F_INGRESS);
	send_frame(&link, FRAME_SIZE, 4);
	EXPECT_EQ(4, receive_last_byte(near));
}

TEST_F(calls, the_report_gives_places_and_reasons)
{
	int bpf = program_fd(self->reference, "xdp_redirect");
	struct predjit_boost without = { bpf, .disabled_passes = BIT_ULL(PJ_PASS_HELPERS) };
	struct bpf_insn insns[32];
	struct bpf_prog_info info = {
		.xlated_prog_insns = pju_pointer(insns),
		.xlated_prog_len = sizeof(insns),
	};
	struct predjit_call *call;

	EXPECT_EQ(-ENOENT, pju_list_calls(device(), program_id(bpf), &call));
	ASSERT_EQ(0, pju_boost(device(), &without));
	ASSERT_EQ(1, pju_list_calls(device(), program_id(bpf), &call));
	EXPECT_EQ(BPF_FUNC_redirect, call->helper);
	EXPECT_EQ(PREDJIT_CALL_KEPT, call->outcome);
	EXPECT_CONTAINS(call->reason, "switched off");
	MUST(bpf_obj_get_info_by_fd(bpf, &info, &(u32){ sizeof(info) }));
	ASSERT_LT(call->insn, ARRAY_SIZE(insns));
	EXPECT_EQ(BPF_JMP | BPF_CALL, insns[call->insn].code);
}

TEST_HARNESS_MAIN
