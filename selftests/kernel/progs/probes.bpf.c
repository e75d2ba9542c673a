// SPDX-License-Identifier: GPL-2.0
/* A netfilter program that follows the kernel's own pointers, with loads that may fault. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct net_device {
	char name[16];
	unsigned int mtu;
	unsigned short type;
	unsigned long state;
};

struct sk_buff {
	struct sk_buff *next;
	struct net_device *dev;
	unsigned int len;
};

struct nf_hook_state {
	struct net_device *out;
};

struct bpf_nf_ctx {
	struct nf_hook_state *state;
	struct sk_buff *skb;
};
#pragma clang attribute pop

/* The first letter of the device's name, its type, MTU and state, and two reads through NULL. */
__u64 found[6];

SEC("?tc")
int follow(struct bpf_nf_ctx *context)
{
	struct net_device *device = context->state->out;
	struct sk_buff *skb = context->skb;

	found[0] = device->name[0];
	found[1] = device->type;
	found[2] = device->mtu;
	found[3] = device->state;
	found[4] = skb->next->len;
	found[5] = skb->next->next->dev->state;
	return 1;
}

char _license[] SEC("license") = "GPL";
