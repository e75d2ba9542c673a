// SPDX-License-Identifier: GPL-2.0
/*
 * A shaper's classifier in tc. It chooses a class by host, or else by port, demotes flows that
 * have sent much, and writes the class's DSCP into the packet.
 */
#include "maps.h"
#include "net.h"

#define CLASS_BULK	1
#define CLASS_VIDEO	2
#define CLASS_VOICE	3
#define ECN_MASK	3

struct class {
	__u32 priority;
	__u8 dscp;
	__u8 may_demote;
	__u16 reserved;
};

struct flow_key {
	__u32 addresses;
	struct ports ports;
};

struct flow {
	__u64 last_seen __clocked;
	__u32 bytes;
	__u32 mean_size;
};

const volatile __u32 bulk_bytes = 1 << 20;
const volatile __u64 idle_time = 600 * NSEC_PER_SEC;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, struct in6_addr);
	__type(value, __u8);
} host_classes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1024);
	__type(key, __u32);
	__type(value, __u8);
} port_classes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 4);
	__type(key, __u32);
	__type(value, struct class);
} classes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, struct flow_key);
	__type(value, struct flow);
} flows SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 4);
	__type(key, __u32);
	__type(value, struct traffic);
} class_traffic SEC(".maps");

static __always_inline void map_ipv4(struct in6_addr *mapped, __be32 address)
{
	*mapped = (struct in6_addr) { .s6_addr32 = { 0, 0, bpf_htonl(0xffff), address } };
}

static __always_inline void add_class(__u32 number, __u8 dscp, bool may_demote)
{
	struct class class = { 0x10010 + number, dscp, may_demote };

	bpf_map_update_elem(&classes, &number, &class, BPF_ANY);
}

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	__u8 video = CLASS_VIDEO, voice = CLASS_VOICE;
	struct flow flow = {};
	struct in6_addr host;
	__u32 port = 53;
	struct flow_key key = { scatter(row), { bpf_htons(50000 + row), bpf_htons(443) } };

	add_class(0, 0, true);
	add_class(CLASS_BULK, 8, false);
	add_class(CLASS_VIDEO, 34, true);
	add_class(CLASS_VOICE, 46, false);
	bpf_map_update_elem(&port_classes, &port, &voice, BPF_ANY);
	map_ipv4(&host, internet_host(row));
	bpf_map_update_elem(&host_classes, &host, &video, BPF_ANY);
	ipv6_host(&host, row);
	bpf_map_update_elem(&host_classes, &host, &video, BPF_ANY);
	bpf_map_update_elem(&flows, &key, &flow, BPF_ANY);
	return next_row(100);
}

static __always_inline bool is_bulk(const struct flow_key *key, __u32 size)
{
	struct flow *flow = bpf_map_lookup_elem(&flows, key);
	__u64 now = bpf_ktime_get_ns();

	if (!flow) {
		struct flow first = { now, size, size };

		bpf_map_update_elem(&flows, key, &first, BPF_NOEXIST);
		return false;
	}
	if (now - flow->last_seen > idle_time)
		flow->bytes = 0;
	flow->last_seen = now;
	flow->bytes += size;
	flow->mean_size += (size >> 3) - (flow->mean_size >> 3);
	return flow->bytes > bulk_bytes && flow->mean_size > 1000;
}

static __always_inline void set_dscp(struct __sk_buff *skb, __u8 dscp)
{
	struct ipv6hdr *ip6 = packet_start(skb) + ETH_HLEN;
	struct iphdr *ip = (void *)ip6;

	if ((void *)(ip + 1) > packet_end(skb))
		return;
	if (skb->protocol == bpf_htons(ETH_P_IP)) {
		__u8 old = ip->tos, new = dscp << 2 | (old & ECN_MASK);

		if (old == new)
			return;
		ip->tos = new;
		bpf_l3_csum_replace(skb, ETH_HLEN + offsetof(struct iphdr, check), bpf_htons(old),
				    bpf_htons(new), 2);
	} else {
		ip6->priority = dscp >> 2;
		ip6->flow_lbl[0] = dscp << 6 | (ip6->flow_lbl[0] & 0x3f);
	}
}

SEC("tc")
int entry(struct __sk_buff *skb)
{
	__u32 number = 0, offset = ETH_HLEN, port;
	struct flow_key key = {};
	struct in6_addr remote;
	struct class *class;
	__u8 protocol, *rule;

	if (bpf_skb_pull_data(skb, ETH_HLEN + sizeof(struct ipv6hdr)))
		return TC_ACT_UNSPEC;
	if (skb->protocol == bpf_htons(ETH_P_IP)) {
		struct iphdr *ip = packet_start(skb) + offset;

		if ((void *)(ip + 1) > packet_end(skb))
			return TC_ACT_UNSPEC;
		map_ipv4(&remote, ip->daddr);
		key.addresses = ip->saddr ^ ip->daddr;
		protocol = ip->protocol;
		offset += ip->ihl * 4;
	} else if (skb->protocol == bpf_htons(ETH_P_IPV6)) {
		struct ipv6hdr *ip6 = packet_start(skb) + offset;

		if ((void *)(ip6 + 1) > packet_end(skb))
			return TC_ACT_UNSPEC;
		remote = ip6->daddr;
		key.addresses = ip6->saddr.s6_addr32[3] ^ ip6->daddr.s6_addr32[3];
		protocol = ip6->nexthdr;
		offset += sizeof(*ip6);
	} else {
		return TC_ACT_UNSPEC;
	}
	if ((protocol == IPPROTO_TCP || protocol == IPPROTO_UDP) &&
	    bpf_skb_load_bytes(skb, offset, &key.ports, sizeof(key.ports)))
		return TC_ACT_UNSPEC;

	port = bpf_ntohs(key.ports.dest);
	rule = bpf_map_lookup_elem(&host_classes, &remote);
	if (!rule)
		rule = bpf_map_lookup_elem(&port_classes, &port);
	if (rule)
		number = *rule;
	class = bpf_map_lookup_elem(&classes, &number);
	if (class && class->may_demote && is_bulk(&key, skb->len)) {
		number = CLASS_BULK;
		class = bpf_map_lookup_elem(&classes, &number);
	}
	if (!class)
		return TC_ACT_UNSPEC;
	count_traffic(&class_traffic, number, skb->len);
	skb->priority = class->priority;
	set_dscp(skb, class->dscp);
	return TC_ACT_OK;
}
