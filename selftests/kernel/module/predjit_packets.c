// SPDX-License-Identifier: GPL-2.0
/*
 * Runs two programs on packets that BPF_PROG_TEST_RUN cannot make: fragmented, cloned, at
 * odd addresses, and in each checksum state. Writing "TYPE FD FD COUNT" to the parameter
 * "compare" succeeds only if both give the same results and leave the same packets.
 */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/filter.h>
#include <linux/module.h>

#include "boost/probe_packet.c"

/* Not those that the proofs have tried. */
#define FIRST_SEED	1000

struct run {
	struct bpf_prog *prog;
	u32 result;
	struct pj_probe_packet packet;
	struct pj_packet_state state;
};

static int run_once(struct run *run, u32 seed)
{
	struct rnd_state random;
	void *context;

	prandom_seed_state(&random, seed);
	context = pj_make_probe_packet(&run->packet, &random, run->prog->type);
	if (!context)
		return -ENOMEM;
	/* Only tc has its packet pointers there. */
	if (run->prog->type == BPF_PROG_TYPE_SOCKET_FILTER)
		memset(run->packet.skb->cb, 0, sizeof(run->packet.skb->cb));
	local_bh_disable();
	rcu_read_lock();
	run->result = bpf_prog_run(run->prog, context);
	rcu_read_unlock();
	local_bh_enable();
	if (run->prog->type == BPF_PROG_TYPE_SOCKET_FILTER)
		bpf_compute_data_pointers(run->packet.skb);
	pj_finish_probe_packet(&run->packet, &run->state);
	return 0;
}

static void show(const struct run *run)
{
	pr_err("result %08x\n", run->result);
	print_hex_dump(KERN_ERR, "", DUMP_PREFIX_OFFSET, 32, 1, &run->state, sizeof(run->state),
		       false);
}

static int compare_runs(struct run runs[2], u32 count)
{
	for (u32 seed = FIRST_SEED; seed < FIRST_SEED + count; seed++) {
		int error = run_once(&runs[0], seed) ?: run_once(&runs[1], seed);

		if (error)
			return error;
		if (runs[0].result != runs[1].result ||
		    memcmp(&runs[0].state, &runs[1].state, sizeof(runs[0].state))) {
			pr_err("the programs differ on packet %u\n", seed);
			show(&runs[0]);
			show(&runs[1]);
			return -EILSEQ;
		}
		cond_resched();
	}
	return 0;
}

static int compare(const char *text, const struct kernel_param *parameter)
{
	static struct run runs[2];	/* writers of parameters exclude one another */
	u32 type, fds[2], count;
	int error;

	if (sscanf(text, "%u %u %u %u", &type, &fds[0], &fds[1], &count) != 4)
		return -EINVAL;
	for (int i = 0; i < ARRAY_SIZE(runs); i++)
		runs[i].prog = bpf_prog_get_type(fds[i], type);
	error = PTR_ERR_OR_ZERO(runs[0].prog) ?: PTR_ERR_OR_ZERO(runs[1].prog);
	error = error ?: compare_runs(runs, count);
	for (int i = 0; i < ARRAY_SIZE(runs); i++) {
		if (!IS_ERR(runs[i].prog))
			bpf_prog_put(runs[i].prog);
	}
	return error;
}

static const struct kernel_param_ops compare_ops = { .set = compare };
module_param_cb(compare, &compare_ops, NULL, 0200);

MODULE_DESCRIPTION("Compares two BPF programs on packets of every shape");
MODULE_LICENSE("GPL");
