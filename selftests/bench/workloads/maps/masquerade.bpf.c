// SPDX-License-Identifier: GPL-2.0
/* Source NAT in tc, in both directions. It reads and writes the packet only through helpers. */
#include "maps.h"
#include "net.h"

#define PUBLIC_ADDRESS	IPV4(203, 0, 113, 1)
#define FIRST_PORT	20000

struct tuple {
	__be32 source, dest;
	struct ports ports;
	__u8 protocol;
	__u8 inbound;
};

struct binding {
	__be32 address;
	__be16 port;
	__u16 closing;
	struct traffic traffic;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 2048);
	__type(key, struct tuple);
	__type(value, struct binding);
} bindings SEC(".maps");

__u16 ports_taken;

static __always_inline void bind(const struct tuple *out)
{
	struct binding public = { PUBLIC_ADDRESS, bpf_htons(FIRST_PORT + ports_taken) };
	struct binding private = { out->source, out->ports.source };
	struct tuple back;

	ports_taken++;
	__builtin_memset(&back, 0, sizeof(back));
	back.source = out->dest;
	back.dest = public.address;
	back.ports = (struct ports) { out->ports.dest, public.port };
	back.protocol = out->protocol;
	back.inbound = true;
	if (!bpf_map_update_elem(&bindings, &back, &private, BPF_NOEXIST))
		bpf_map_update_elem(&bindings, out, &public, BPF_ANY);
}

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	struct tuple tuple;

	__builtin_memset(&tuple, 0, sizeof(tuple));
	tuple.source = lan_host(row % 16);
	tuple.dest = internet_host(row);
	tuple.ports = (struct ports) { bpf_htons(50000 + row), bpf_htons(443) };
	tuple.protocol = row % 4 ? IPPROTO_TCP : IPPROTO_UDP;
	bind(&tuple);
	return next_row(150);
}

static __always_inline int translate(struct __sk_buff *skb, __u32 l4, const struct tuple *tuple,
				     const struct binding *to)
{
	__u32 address_at = ETH_HLEN + offsetof(struct iphdr, saddr), port_at = l4;
	__u32 check_at = l4 + offsetof(struct tcphdr, check), flags = 0;
	__be32 old_address = tuple->source, address = to->address;
	__be16 old_port = tuple->ports.source, port = to->port;

	if (tuple->inbound) {
		address_at = ETH_HLEN + offsetof(struct iphdr, daddr);
		port_at = l4 + offsetof(struct ports, dest);
		old_address = tuple->dest;
		old_port = tuple->ports.dest;
	}
	if (tuple->protocol == IPPROTO_UDP) {
		check_at = l4 + offsetof(struct udphdr, check);
		flags = BPF_F_MARK_MANGLED_0;
	}
	if (bpf_skb_store_bytes(skb, address_at, &address, sizeof(address), 0) ||
	    bpf_l3_csum_replace(skb, ETH_HLEN + offsetof(struct iphdr, check), old_address, address,
				sizeof(address)) ||
	    bpf_l4_csum_replace(skb, check_at, old_address, address,
				flags | BPF_F_PSEUDO_HDR | sizeof(address)))
		return TC_ACT_SHOT;
	if (port != old_port &&
	    (bpf_skb_store_bytes(skb, port_at, &port, sizeof(port), 0) ||
	     bpf_l4_csum_replace(skb, check_at, old_port, port, flags | sizeof(port))))
		return TC_ACT_SHOT;
	return TC_ACT_OK;
}

SEC("tc")
int entry(struct __sk_buff *skb)
{
	struct binding *binding;
	struct tuple tuple;
	struct tcphdr tcp;
	struct iphdr ip;
	bool closes = false;
	__u32 l4;

	if (skb->protocol != bpf_htons(ETH_P_IP))
		return TC_ACT_UNSPEC;
	if (bpf_skb_load_bytes(skb, ETH_HLEN, &ip, sizeof(ip)) || ip.ihl < 5)
		return TC_ACT_SHOT;
	if (ip.frag_off & bpf_htons(IP_FRAGMENT_BITS))
		return TC_ACT_UNSPEC;
	l4 = ETH_HLEN + ip.ihl * 4;

	__builtin_memset(&tuple, 0, sizeof(tuple));
	tuple.source = ip.saddr;
	tuple.dest = ip.daddr;
	tuple.protocol = ip.protocol;
	tuple.inbound = ip.daddr == PUBLIC_ADDRESS;
	switch (ip.protocol) {
	case IPPROTO_TCP:
		if (bpf_skb_load_bytes(skb, l4, &tcp, sizeof(tcp)))
			return TC_ACT_SHOT;
		tuple.ports = (struct ports) { tcp.source, tcp.dest };
		closes = tcp.fin || tcp.rst;
		break;
	case IPPROTO_UDP:
		if (bpf_skb_load_bytes(skb, l4, &tuple.ports, sizeof(tuple.ports)))
			return TC_ACT_SHOT;
		break;
	default:
		return TC_ACT_UNSPEC;
	}

	binding = bpf_map_lookup_elem(&bindings, &tuple);
	if (!binding && !tuple.inbound) {
		bind(&tuple);
		binding = bpf_map_lookup_elem(&bindings, &tuple);
	}
	if (!binding)
		return TC_ACT_SHOT;
	if (closes)
		binding->closing = true;
	binding->traffic.packets++;
	binding->traffic.bytes += skb->len;
	return translate(skb, l4, &tuple, binding);
}
