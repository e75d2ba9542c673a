// SPDX-License-Identifier: GPL-2.0
/* What is attached to the programs of traced.bpf.c. Each counts its runs. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

__u32 runs;

SEC("?fentry")
int on_entry(void *context)
{
	__sync_fetch_and_add(&runs, 1);
	return 0;
}

SEC("?fexit")
int on_exit(void *context)
{
	__sync_fetch_and_add(&runs, 1);
	return 0;
}

SEC("?freplace")
int extension(struct xdp_md *context)
{
	__sync_fetch_and_add(&runs, 1);
	return XDP_DROP;
}

char _license[] SEC("license") = "GPL";
