// SPDX-License-Identifier: GPL-2.0
/* A module that compiles a program with predjit, calls it and frees it. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/filter.h>
#include <linux/module.h>
#include <linux/predjit.h>

/* It never looks at the length, so predjit guards the load. */
static const struct bpf_insn ethertype[] = {
	BPF_LDX_MEM(BPF_H, BPF_REG_0, BPF_REG_1, 12),
	BPF_ENDIAN(BPF_TO_BE, BPF_REG_0, 16),
	BPF_EXIT_INSN(),
};

static struct predjit_prog *prog;

static void show(u8 *frame, size_t size)
{
	u64 result;
	int status = predjit_run(prog, frame, size, &result);

	if (!status)
		pr_info("%zu bytes: type 0x%04llx\n", size, result);
	else if (status == PREDJIT_FAULT_BOUNDS)
		pr_info("%zu bytes: too short\n", size);
	else
		pr_err("%zu bytes: failed with %d\n", size, status);
}

static int __init example_init(void)
{
	u8 frame[ETH_HLEN] = { [12] = 0x86, [13] = 0xdd };
	char log[PREDJIT_LOG_SIZE] = "";
	struct predjit_options options = {
		.name = "ethertype",
		.log = log,
		.log_size = sizeof(log),
	};

	prog = predjit_compile_raw(ethertype, ARRAY_SIZE(ethertype), &options);
	if (IS_ERR(prog)) {
		pr_err("refused: %s\n", log);
		return PTR_ERR(prog);
	}
	show(frame, sizeof(frame));
	show(frame, ETH_ALEN);
	return 0;
}

static void __exit example_exit(void)
{
	predjit_free(prog);
}

module_init(example_init);
module_exit(example_exit);
MODULE_DESCRIPTION("Example user of predjit's exported API");
MODULE_LICENSE("GPL");
