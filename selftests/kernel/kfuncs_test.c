// SPDX-License-Identifier: GPL-2.0
/* Kfuncs, loads that may fault and may_goto give the same results before and after a boost. */
#include <time.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <linux/netfilter.h>

#include "bpf_support.h"
#include "harness.h"
#include "progs/kfuncs.h"

/* Older headers lack these. */
#define TYPE_NETFILTER		32
#define ATTACH_NETFILTER	45
#define MAY_GOTO(offset)	INSN(BPF_JMP | 0xe0, 0, 0, offset, 0)

#define MAX_LOOPS		(8 << 20)
#define TIMED_LOOPS		0xffff
#define TIME_SLICE_NS		250000000

static bool have_btf(void)
{
	return have_bpf_syscall() && !access("/sys/kernel/btf/vmlinux", R_OK);
}

/* The verifier asks whether the JIT takes kfuncs before it looks at the call. */
static bool have_kfuncs(void)
{
	const struct bpf_insn insns[] = {
		MOV(0, 0), INSN(BPF_JMP | BPF_JEQ, 0, 0, 1, 0),
		INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, 0), EXIT,
	};

	return have_btf() && bpf_prog_load(BPF_PROG_TYPE_XDP, NULL, "GPL", insns, ARRAY_SIZE(insns),
					   NULL) != -ENOTSUPP;
}

static int run(int bpf, struct input input)
{
	u8 frame[ETH_ZLEN] = {};
	struct bpf_test_run_opts options = {
		.sz = sizeof(options), .data_in = frame, .data_size_in = sizeof(frame),
	};

	memcpy(frame + INPUT_OFFSET, &input, sizeof(input));
	MUST(bpf_prog_test_run_opts(bpf, &options));
	return options.retval;
}

static const struct call {
	const char *program;
	struct input input;
	int result;
} calls[] = {
	{ "iterate", { 2, 6 }, 2 + 3 + 4 + 5 },
	{ "iterate", { -4, 2 }, -4 - 3 - 2 - 1 + 1 },
	{ "iterate", { 1, -1 }, -EINVAL },
	{ "write_through_dynptr", {}, 0x000102 },
	{ "is_read_only", {}, true },
	{ "allocate", {}, ETH_ZLEN },
	{ "find_cgroup", { .id = 1 }, true },
	{ "find_cut_cgroup", { .start = true, .id = 1ULL << 32 | 1 }, true },
	{ "find_cut_cgroup", { .start = false, .id = 1ULL << 32 | 1 }, false },
}, module_calls[] = {
	{ "find_connection", { IPPROTO_UDP }, -ENOENT },
	{ "find_connection", { IPPROTO_IGMP }, -EPROTO },
};

static void check_calls(struct __test_metadata *_metadata, const struct bpf_object *object,
			const struct call *calls, u32 count)
{
	for (const struct call *call = calls; call < calls + count; call++) {
		int bpf = program_fd(object, call->program);

		EXPECT_EQ(call->result, run(bpf, call->input)) TH_LOG("%s, before", call->program);
		ASSERT_EQ(0, boost(bpf)) TH_LOG("%s: %s", call->program, pju_error());
		EXPECT_EQ(call->result, run(bpf, call->input)) TH_LOG("%s", call->program);
		ASSERT_EQ(0, unboost(bpf));
	}
}

TEST(kfuncs_of_the_kernel)
{
	if (!have_kfuncs())
		SKIP(return, "the kernel loads no program that calls a kfunc");
	check_calls(_metadata, load_object("kfuncs.bpf.o"), calls, ARRAY_SIZE(calls));
}

TEST(kfuncs_of_a_module)
{
	struct bpf_object *object = bpf_object__open("kfuncs.bpf.o");
	struct bpf_program *program;

	if (!have_kfuncs() || system("modprobe nf_conntrack 2>/dev/null") ||
	    access("/sys/kernel/btf/nf_conntrack", R_OK))
		SKIP(return, "the kernel has no kfuncs in a module nf_conntrack");
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, !bpf_program__autoload(program));
	MUST(bpf_object__load(object));
	check_calls(_metadata, object, module_calls, ARRAY_SIZE(module_calls));
}

FIXTURE(engine) {
	int old_jit;
};

FIXTURE_VARIANT(engine) {
	bool jit;
};

FIXTURE_VARIANT_ADD(engine, interpreted) { false };
FIXTURE_VARIANT_ADD(engine, jited) { true };

FIXTURE_SETUP(engine)
{
	const char *obstacle = choose_kernel_jit(variant->jit, &self->old_jit);

	if (obstacle)
		SKIP(return, "%s", obstacle);
}

FIXTURE_TEARDOWN(engine)
{
	set_jit("enable", self->old_jit);
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

struct found {
	u64 letter, type, mtu, state, through_null[2];
};

static struct found follow_pointers(const struct bpf_object *object)
{
	int map = bpf_object__find_map_fd_by_name(object, ".bss");
	/* Only a run that is given the start of a hook's state gets a device. */
	u8 packet[ETH_ZLEN] = {}, state[] = { NF_INET_LOCAL_OUT, NFPROTO_IPV4 };
	struct bpf_test_run_opts options = {
		.sz = sizeof(options), .data_in = packet, .data_size_in = sizeof(packet),
		.ctx_in = state, .ctx_size_in = sizeof(state),
	};
	struct found found;

	memset(&found, 0xff, sizeof(found));
	MUST(bpf_map_update_elem(map, &(u32){ 0 }, &found, BPF_ANY));
	MUST(bpf_prog_test_run_opts(program_fd(object, "follow"), &options));
	MUST(bpf_map_lookup_elem(map, &(u32){ 0 }, &found));
	return found;
}

TEST_F(engine, loads_that_may_fault)
{
	struct bpf_object *object = bpf_object__open("probes.bpf.o");
	struct bpf_program *program = bpf_object__next_program(object, NULL);
	struct found before, after;

	if (!have_btf())
		SKIP(return, "the kernel has no BTF");
	bpf_program__set_autoload(program, true);
	bpf_program__set_type(program, TYPE_NETFILTER);
	bpf_program__set_expected_attach_type(program, ATTACH_NETFILTER);
	MUST(bpf_object__load(object));
	before = follow_pointers(object);
	ASSERT_EQ(0, boost(bpf_program__fd(program))) TH_LOG("%s", pju_error());
	after = follow_pointers(object);

	EXPECT_EQ(0, memcmp(&before, &after, sizeof(after)));
	EXPECT_EQ(0, after.through_null[0] | after.through_null[1]);
	/* Without tracing, the interpreter reads 0 everywhere. ARM's JIT leaves this program to it. */
	if (is_jited(bpf_program__fd(program))) {
		EXPECT_EQ('l', after.letter);
		EXPECT_EQ(ARPHRD_LOOPBACK, after.type);
	}
}

/* Counts up to @limit, or for as long as may_goto lets it. The kernel's count lies below @depth. */
static int load_loop(s32 limit, s16 depth)
{
	const struct bpf_insn insns[] = {
		STORE(BPF_DW, 10, -depth, 0),
		LOAD(BPF_W, 0, 1, offsetof(struct __sk_buff, mark)),
		LOAD(BPF_W, 5, 1, offsetof(struct __sk_buff, mark)),
		INSN(BPF_ALU64 | BPF_ADD, 5, 0, 0, limit),
		MAY_GOTO(2),
		INSN(BPF_ALU64 | BPF_ADD, 0, 0, 0, 1),
		INSN(BPF_JMP | BPF_JNE | BPF_X, 0, 5, -3, 0),
		LOAD(BPF_DW, 1, 10, -depth), ADD(0, 1), EXIT,
	};

	return bpf_prog_load(BPF_PROG_TYPE_SCHED_CLS, NULL, "GPL", insns, ARRAY_SIZE(insns), NULL);
}

static u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

TEST_F(engine, may_goto)
{
	/* Only the JIT has room for the count below a full frame. */
	int bounded = load_loop(TIMED_LOOPS + 10, variant->jit ? 512 : 8), endless, count;
	u64 start;

	if (bounded == -EINVAL)
		SKIP(return, "the kernel lacks may_goto");
	EXPECT_EQ(TIMED_LOOPS + 10, run(MUST(bounded), (struct input){}));
	ASSERT_EQ(0, boost(bounded)) TH_LOG("%s", pju_error());
	EXPECT_EQ(TIMED_LOOPS + 10, run(bounded, (struct input){}));

	/* The kernel's limit is a number of iterations, or else a time. */
	endless = MUST(load_loop(-1, 8));
	ASSERT_EQ(0, boost(endless));
	start = now();
	count = run(endless, (struct input){});
	if (count != MAX_LOOPS) {
		EXPECT_EQ(0, count % TIMED_LOOPS);
		EXPECT_LE(TIME_SLICE_NS, now() - start);
	}
}

TEST_HARNESS_MAIN
