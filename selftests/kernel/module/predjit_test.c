// SPDX-License-Identifier: GPL-2.0
/* Uses predjit as another module would. It loads only if the chosen check passes. */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/filter.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/netfilter.h>
#include <linux/nsproxy.h>
#include <linux/predjit.h>
#include <linux/skbuff.h>
#include <linux/uaccess.h>

static char *check = "api";
module_param(check, charp, 0);
MODULE_PARM_DESC(check, "api, read_only, or rival to drop all that the device \"far\" receives");

static int failures;

static bool expect(bool holds, const char *condition)
{
	if (!holds) {
		pr_err("expected %s\n", condition);
		failures++;
	}
	return holds;
}

#define EXPECT(condition) expect(condition, #condition)

static const struct bpf_insn second_word[] = {
	BPF_LDX_MEM(BPF_W, BPF_REG_0, BPF_REG_1, 4),
	BPF_EXIT_INSN(),
};

static void check_raw(void)
{
	struct predjit_options options = { .name = "second word" };
	struct predjit_prog *prog = predjit_compile_raw(second_word, 2, &options);
	u8 bytes[12] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 };
	struct predjit_info info;
	u32 fault = 0, word;
	u64 result;
	int i;

	if (!EXPECT(!IS_ERR(prog)))
		return;
	for (i = 0; i < 4; i++) {
		memcpy(&word, bytes + i + 4, sizeof(word));
		EXPECT(predjit_run(prog, bytes + i, 8, &result) == 0 && result == word);
		EXPECT(predjit_raw_entry(prog, bytes + i)(bytes + i, 8, &fault) == word && !fault);
	}
	EXPECT(predjit_run(prog, bytes, 7, &result) == PREDJIT_FAULT_BOUNDS);
	EXPECT(predjit_run(prog, NULL, 0, &result) == -EINVAL);
	EXPECT(predjit_run(prog, (void *)-PAGE_SIZE, 8, &result) == -EINVAL);
	EXPECT(predjit_run(prog, bytes, PREDJIT_MAX_BUFFER + 1, &result) == -EINVAL);
	EXPECT(!predjit_classic_entry(prog));

	memset(&info, 1, sizeof(info));
	predjit_describe(prog, &info);
	EXPECT(info.insn_count == 2 && !strcmp(info.name, "second word"));
	EXPECT(!memchr_inv((u8 *)&info + offsetofend(struct predjit_info, name), 1,
			   sizeof(info) - offsetofend(struct predjit_info, name)));

	/* A reader may go on with a program that has been freed under it. */
	rcu_read_lock();
	predjit_free(prog);
	EXPECT(predjit_run(prog, bytes + 3, 8, &result) == 0 && result == word);
	rcu_read_unlock();
}

static void check_usual_only(void)
{
	struct predjit_options options = { .flags = PREDJIT_COMPILE_USUAL_ONLY };
	struct predjit_prog *prog = predjit_compile_raw(second_word, 2, &options);
	bool strict = IS_ENABLED(CONFIG_MIPS) || IS_ENABLED(CONFIG_CPU_32v5);
	u8 bytes[12] __aligned(4) = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 };

	if (!EXPECT(!IS_ERR(prog)))
		return;
	for (int i = 0; i < 4; i++) {
		bool refused = strict && i != 2;
		u64 result = 0;
		u32 word;

		memcpy(&word, bytes + i + 4, sizeof(word));
		EXPECT(predjit_run(prog, bytes + i, 8, &result) == (refused ? -EINVAL : 0));
		EXPECT(result == (refused ? 0 : word));
		EXPECT(!predjit_raw_entry(prog, bytes + i) == refused);
	}
	predjit_free(prog);
}

static void check_globals(void)
{
	/* It adds 1 to the word that the pointer at the start of its globals leads to. */
	static const struct bpf_insn insns[] = {
		{ BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_IDX_VALUE,
		  .imm = PREDJIT_DATA_GLOBALS }, {},
		BPF_LDX_MEM(BPF_DW, BPF_REG_1, BPF_REG_1, 0),
		BPF_MOV64_IMM(BPF_REG_0, 1),
		BPF_ATOMIC_OP(BPF_DW, BPF_ADD, BPF_REG_1, BPF_REG_0, 0),
		BPF_EXIT_INSN(),
	};
	static const struct predjit_pointer pointer = {
		.holder = PREDJIT_DATA_GLOBALS, .target = PREDJIT_DATA_GLOBALS,
	};
	static const u64 first[] = { sizeof(u64), 10 };
	struct predjit_options options = {
		.flags = PREDJIT_COMPILE_GLOBALS,
		.globals = first,
		.globals_size = sizeof(first),
		.pointers = &pointer,
		.pointer_count = 1,
	};
	struct predjit_prog *prog = predjit_compile_raw(insns, ARRAY_SIZE(insns), &options);
	atomic64_t *globals;
	u8 bytes[4];
	u64 result;

	if (!EXPECT(!IS_ERR(prog)))
		return;
	globals = predjit_globals(prog);
	atomic64_add(100, &globals[1]);
	for (int i = 0; i < 4; i++)
		EXPECT(predjit_run(prog, bytes + i, 0, &result) == 0);
	EXPECT(atomic64_read(&globals[1]) == 114);
	predjit_free(prog);

	/* Without the flag, those fields may be whatever follows an older caller's options. */
	options.flags = 0;
	options.pointer_count = U32_MAX;
	prog = predjit_compile_raw(second_word, 2, &options);
	if (EXPECT(!IS_ERR(prog))) {
		EXPECT(!predjit_globals(prog));
		predjit_free(prog);
	}
}

static void check_classic(void)
{
	static const struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 1),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};
	struct predjit_prog *prog = predjit_compile_classic(filter, ARRAY_SIZE(filter), NULL);
	struct sk_buff *skb;
	u64 result;

	if (!EXPECT(!IS_ERR(prog)))
		return;
	skb = alloc_skb(4, GFP_KERNEL);
	if (EXPECT(skb)) {
		EXPECT(predjit_run_skb(prog, skb) == 0);
		skb_put_data(skb, "\1\2\3", 3);
		EXPECT(predjit_run_skb(prog, skb) == 0x0203);
		EXPECT(predjit_classic_entry(prog)(skb) == 0x0203);
		EXPECT(predjit_run(prog, skb->data, skb->len, &result) == -EINVAL);
	}
	consume_skb(skb);
	predjit_free(prog);
}

static void check_refusal(void)
{
	static const struct bpf_insn insns[] = { { .code = 0xff }, BPF_EXIT_INSN() };
	char log[PREDJIT_LOG_SIZE] = "";
	struct predjit_options options = { .log = log, .log_size = sizeof(log) };

	EXPECT(predjit_compile_raw(insns, 2, &options) == ERR_PTR(-EINVAL));
	EXPECT(options.refused_insn == 0 && log[0]);
	EXPECT(predjit_compile_raw(insns, 2, NULL) == ERR_PTR(-EINVAL));
	predjit_free(NULL);
}

#if defined(CONFIG_MIPS) && defined(CONFIG_32BIT)
/* MIPS32 retries a store to read-only vmalloc memory for ever, so ask the page table. */
static bool is_writable(u32 *word)
{
	unsigned long address = (unsigned long)word;
	pmd_t *pmd;

	/* KSEG0, where OpenWrt puts modules, has no page table. */
	if (virt_addr_valid(word))
		return true;
	/* A read brings the process's copy of the kernel's table up to date. */
	READ_ONCE(*word);
	pmd = pmd_off(current->active_mm, address);
	return pte_val(*pte_offset_kernel(pmd, address)) & __WRITEABLE;
}
#else
static bool is_writable(u32 *word)
{
	u32 value = *word;
	bool written = false;

	pagefault_disable();
	__put_kernel_nofault(word, &value, u32, refused);
	written = true;
refused:
	pagefault_enable();
	return written;
}
#endif

static int check_read_only(void)
{
	struct predjit_prog *prog;
	static u32 data;

	/* With ARMv5's domains, the kernel ignores the permissions of its own pages. */
	if (IS_ENABLED(CONFIG_CPU_USE_DOMAINS) ||
	    (IS_ENABLED(CONFIG_PPC) && !IS_ENABLED(CONFIG_STRICT_MODULE_RWX)))
		return -EOPNOTSUPP;
	prog = predjit_compile_raw(second_word, 2, NULL);
	if (IS_ERR(prog))
		return PTR_ERR(prog);
	EXPECT(is_writable(&data));
	EXPECT(!is_writable((u32 *)predjit_raw_entry(prog, &data)));
	predjit_free(prog);
	return failures ? -EINVAL : 0;
}

static unsigned int drop_all(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	return NF_DROP;
}

/* Stands for a firewall chain, at nearly the most urgent priority. */
static struct nf_hook_ops rival = {
	.hook = drop_all,
	.pf = NFPROTO_NETDEV,
	.hooknum = NF_NETDEV_INGRESS,
	.priority = INT_MIN + 1,
};

static int add_rival(void)
{
	int error;

	rival.dev = dev_get_by_name(current->nsproxy->net_ns, "far");
	if (!rival.dev)
		return -ENODEV;
	error = nf_register_net_hook(dev_net(rival.dev), &rival);
	if (error)
		dev_put(rival.dev);
	return error;
}

static int __init predjit_test_init(void)
{
	if (!strcmp(check, "rival"))
		return add_rival();
	if (!strcmp(check, "read_only"))
		return check_read_only();
	check_raw();
	check_usual_only();
	check_globals();
	check_classic();
	check_refusal();
	return failures ? -EINVAL : 0;
}

static void __exit predjit_test_exit(void)
{
	if (!rival.dev)
		return;
	nf_unregister_net_hook(dev_net(rival.dev), &rival);
	synchronize_net();
	dev_put(rival.dev);
}

module_init(predjit_test_init);
module_exit(predjit_test_exit);

MODULE_DESCRIPTION("Tests of predjit's exported API");
MODULE_LICENSE("GPL");
