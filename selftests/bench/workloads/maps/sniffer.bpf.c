// SPDX-License-Identifier: GPL-2.0
/* A monitor's socket filter: counts by protocol, and keeps what goes to or from a watched port. */
#include "maps.h"
#include "net.h"

#define SNAP_LENGTH	128

/* clang's names for the instructions that load from the packet. */
unsigned long long load_byte(void *skb, unsigned long long offset) asm("llvm.bpf.load.byte");
unsigned long long load_half(void *skb, unsigned long long offset) asm("llvm.bpf.load.half");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 64);
	__type(key, __u16);
	__type(value, __u32);
} watched SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 256);
	__type(key, __u32);
	__type(value, struct traffic);
} protocols SEC(".maps");

static __always_inline void watch(__u16 port, __u32 length)
{
	bpf_map_update_elem(&watched, &port, &length, BPF_ANY);
}

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	watch(53, 1500);
	watch(67, 1500);
	watch(80, SNAP_LENGTH);
	watch(123, SNAP_LENGTH);
	watch(5060, 1500);
	watch(5353, 1500);
	return 0;
}

SEC("socket")
int entry(struct __sk_buff *skb)
{
	__u32 protocol, l4, *length;
	struct ports ports;
	__u16 port;

	switch (load_half(skb, offsetof(struct ethhdr, h_proto))) {
	case ETH_P_IP:
		if (load_half(skb, ETH_HLEN + offsetof(struct iphdr, frag_off)) & IP_FRAGMENT_BITS)
			return 0;
		protocol = load_byte(skb, ETH_HLEN + offsetof(struct iphdr, protocol));
		l4 = ETH_HLEN + (load_byte(skb, ETH_HLEN) & 0xf) * 4;
		break;
	case ETH_P_IPV6:
		protocol = load_byte(skb, ETH_HLEN + offsetof(struct ipv6hdr, nexthdr));
		l4 = ETH_HLEN + sizeof(struct ipv6hdr);
		break;
	default:
		return 0;
	}
	count_traffic(&protocols, protocol, skb->len);
	if ((protocol != IPPROTO_TCP && protocol != IPPROTO_UDP) ||
	    bpf_skb_load_bytes(skb, l4, &ports, sizeof(ports)))
		return 0;

	port = bpf_ntohs(ports.dest);
	length = bpf_map_lookup_elem(&watched, &port);
	if (!length) {
		port = bpf_ntohs(ports.source);
		length = bpf_map_lookup_elem(&watched, &port);
	}
	return length ? *length : 0;
}
