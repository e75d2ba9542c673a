// SPDX-License-Identifier: GPL-2.0
/* Breaks the API's rules, so that one thread oopses in generated code and one below it. */
#include <linux/filter.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/predjit.h>

/* Unmapped, and placed as a driver would place a frame. */
#define WILD	((void *)0x102)

static int load_wildly(void *prog)
{
	u32 fault = 0;

	return predjit_raw_entry(prog, WILD)(WILD, 8, &fault);
}

static int read_torn_packet(void *prog)
{
	static struct sk_buff skb = { .len = 64, .data_len = 64 };

	return predjit_run_skb(prog, &skb);
}

static int crash(int (*thread)(void *prog), struct predjit_prog *prog)
{
	return PTR_ERR_OR_ZERO(prog) ?: PTR_ERR_OR_ZERO(kthread_run(thread, prog, KBUILD_MODNAME));
}

static int __init predjit_crash_init(void)
{
	const struct bpf_insn raw[] = {
		BPF_MOV64_IMM(BPF_REG_0, 0),
		BPF_LDX_MEM(BPF_W, BPF_REG_0, BPF_REG_1, 4),
		BPF_EXIT_INSN(),
	};
	const struct sock_filter classic[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 20),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};
	struct predjit_options wild = { .name = "wild load" }, torn = { .name = "torn packet" };

	return crash(load_wildly, predjit_compile_raw(raw, ARRAY_SIZE(raw), &wild)) ?:
	       crash(read_torn_packet, predjit_compile_classic(classic, ARRAY_SIZE(classic), &torn));
}

module_init(predjit_crash_init);

MODULE_DESCRIPTION("Crashes in predjit's code, for a test of the oops");
MODULE_LICENSE("GPL");
