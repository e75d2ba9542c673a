// SPDX-License-Identifier: GPL-2.0
/* The module must know every helper that this kernel offers to the programs that it boosts. */
#include <sys/syscall.h>

#include "bpf_support.h"
#include "harness.h"
#include "signatures.h"

/*
 * callbacks_test.c has those with callbacks, which need the JIT. The last two may sleep, which
 * these programs cannot. For the others, kmod/boost/signatures.c says why.
 */
static const u8 exceptions[] = {
	BPF_FUNC_tail_call, BPF_FUNC_for_each_map_elem, BPF_FUNC_loop, BPF_FUNC_find_vma,
	BPF_FUNC_timer_set_callback, BPF_FUNC_user_ringbuf_drain, BPF_FUNC_kptr_xchg,
	BPF_FUNC_per_cpu_ptr, BPF_FUNC_this_cpu_ptr, BPF_FUNC_get_branch_snapshot,
	BPF_FUNC_copy_from_user, BPF_FUNC_copy_from_user_task,
};

static char verifier_log[1 << 14];

int kern_sys_bpf(int cmd, union bpf_attr *attr, unsigned int size)
{
	int result = syscall(SYS_bpf, cmd, attr, size);

	return result < 0 ? -errno : result;
}

static int load(enum bpf_prog_type type, const struct bpf_insn *insns, u32 count)
{
	static const u8 attach_types[] = {
		[BPF_PROG_TYPE_CGROUP_SOCK_ADDR] = BPF_CGROUP_INET4_CONNECT,
		[BPF_PROG_TYPE_CGROUP_SOCKOPT] = BPF_CGROUP_SETSOCKOPT,
		[BPF_PROG_TYPE_SK_LOOKUP] = BPF_SK_LOOKUP,
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .log_buf = verifier_log,
		    .log_size = sizeof(verifier_log), .expected_attach_type = attach_types[type]);

	verifier_log[0] = 0;
	return bpf_prog_load(type, "test", "GPL", insns, count, &options);
}

/* The verifier looks for the helper before it finds a fault, as it must here. */
static bool is_offered(enum bpf_prog_type type, int id)
{
	const struct bpf_insn program[] = {
		INSN(BPF_JMP | BPF_CALL, 0, 0, 0, id), MOV(0, 0), LOAD(BPF_B, 0, 0, 0), EXIT
	};

	load(type, program, ARRAY_SIZE(program));
	return *verifier_log && !strstr(verifier_log, "invalid func") &&
	       !strstr(verifier_log, "unknown func") && !strstr(verifier_log, "cannot use helper");
}

/* The first type of program that may call the helper, if any may. */
static enum bpf_prog_type type_offered(int id)
{
	static const u8 types[] = {
		BPF_PROG_TYPE_SCHED_CLS, BPF_PROG_TYPE_XDP, BPF_PROG_TYPE_SOCKET_FILTER,
		BPF_PROG_TYPE_CGROUP_SOCK_ADDR, BPF_PROG_TYPE_CGROUP_SKB, BPF_PROG_TYPE_SOCK_OPS,
		BPF_PROG_TYPE_CGROUP_SYSCTL, BPF_PROG_TYPE_SK_MSG, BPF_PROG_TYPE_SK_SKB,
		BPF_PROG_TYPE_SK_REUSEPORT, BPF_PROG_TYPE_LWT_IN, BPF_PROG_TYPE_LWT_SEG6LOCAL,
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (id >= PJ_FUNC_load_byte || is_offered(types[i], id))
			return types[i];
	}
	return BPF_PROG_TYPE_UNSPEC;
}

/* Returns a program that calls @helper, or an error. */
static int load_caller(enum bpf_prog_type type, const struct pj_helper *helper)
{
	struct pj_helper_probe probe;
	int bpf = pj_write_helper_probe(&probe, helper, type);

	if (!bpf)
		bpf = load(probe.type, probe.insns, probe.count);
	while (probe.fd_count)
		close(probe.fds[--probe.fd_count]);
	return bpf;
}

static bool is_reported(int bpf, const char *name)
{
	return count_calls(bpf, name, PREDJIT_CALL_KEPT) ||
	       count_calls(bpf, name, PREDJIT_CALL_DIRECT) ||
	       count_calls(bpf, name, PREDJIT_CALL_EXPANDED);
}

/* The kernel offers some helpers that it then refuses in every program. */
static bool is_unusable(const struct pj_helper *helper)
{
	/* Without tracing, Linux 6.1 has prototypes that lack their functions. */
	if (strstr(verifier_log, "misconfigured"))
		return true;
	/* The JIT would inline it, or the helper that gives its argument. */
	if (strstr(verifier_log, "requires BPF JIT"))
		return true;
	if (helper->map == PJ_PROBE_TIMER)
		return strstr(verifier_log, "PREEMPT_RT");
	if (helper->map == PJ_PROBE_CGROUP)
		return !libbpf_probe_bpf_map_type(BPF_MAP_TYPE_CGROUP_ARRAY, NULL);
	/* The rest of the table needs the kernel's BTF. */
	return helper >= pj_find_helper(BPF_FUNC_sk_storage_get) &&
	       access("/sys/kernel/btf/vmlinux", F_OK);
}

FIXTURE(helpers) {
	int old_jit;
};

/* With its JIT on, the verifier may inline a helper. */
FIXTURE_SETUP(helpers)
{
	const char *obstacle = choose_kernel_jit(false, &self->old_jit);

	if (obstacle)
		SKIP(return, "%s", obstacle);
}

FIXTURE_TEARDOWN(helpers)
{
	set_jit("enable", self->old_jit);
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

TEST_F(helpers, each_has_a_signature_and_is_recognised)
{
	int recognised = 0;

	for (int id = 1; id <= PJ_FUNC_load_word; id++) {
		const struct pj_helper *helper = pj_find_helper(id);
		enum bpf_prog_type type = type_offered(id);
		int bpf;

		if (!type || memchr(exceptions, id, sizeof(exceptions)))
			continue;
		ASSERT_TRUE(!!helper) TH_LOG("helper %d has no signature", id);
		bpf = load_caller(type, helper);
		if (bpf < 0 && is_unusable(helper))
			continue;
		EXPECT_GE(bpf, 0) TH_LOG("%s: %s", helper->name, verifier_log);
		if (bpf < 0)
			continue;
		ASSERT_EQ(0, boost(bpf)) TH_LOG("%s: %s", helper->name, pju_error());
		EXPECT_TRUE(is_reported(bpf, helper->name)) TH_LOG("%s is unknown", helper->name);
		recognised++;
		close(bpf);
	}
	TH_LOG("%d helpers", recognised);
	EXPECT_GT(recognised, 80);
}

TEST_F(helpers, those_that_take_the_contexts_socket_are_recognised)
{
	for (const struct pj_helper *helper = pj_helpers; helper->name; helper++) {
		int bpf;

		if (!helper->socket_end || !is_offered(helper->type, helper->signature.helper))
			continue;
		bpf = load_caller(helper->type, helper);
		ASSERT_GE(bpf, 0) TH_LOG("%s: %s", helper->name, verifier_log);
		ASSERT_EQ(0, boost(bpf)) TH_LOG("%s: %s", helper->name, pju_error());
		EXPECT_TRUE(is_reported(bpf, helper->name)) TH_LOG("%s is unknown", helper->name);
		close(bpf);
	}
}

TEST_HARNESS_MAIN
