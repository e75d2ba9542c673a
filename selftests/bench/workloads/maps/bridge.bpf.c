// SPDX-License-Identifier: GPL-2.0
/* A learning bridge's fast path in tc. Frames that need flooding go on to the kernel's bridge. */
#include "maps.h"
#include "net.h"

#define MAX_PORTS	16

struct fdb_key {
	__u8 mac[ETH_ALEN];
	__u16 vlan;
};

struct fdb_entry {
	__u64 updated __clocked;
	__u32 ifindex;
	__u32 is_static;
};

struct port {
	__u16 default_vlan;
	__u8 forwards;
	__u8 learns;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, struct fdb_key);
	__type(value, struct fdb_entry);
} fdb SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_PORTS);
	__type(key, __u32);
	__type(value, struct port);
} ports SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, MAX_PORTS);
	__type(key, __u32);
	__type(value, struct traffic);
} sent SEC(".maps");

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	__u32 ifindex = 1 + row % 4;
	struct fdb_entry entry = { .ifindex = ifindex };
	struct fdb_key key = { .vlan = row < 100 ? 1 : 20 };
	struct port port = { 1, true, true };

	station(key.mac, row);
	bpf_map_update_elem(&fdb, &key, &entry, BPF_ANY);
	bpf_map_update_elem(&ports, &ifindex, &port, BPF_ANY);
	return next_row(120);
}

static __always_inline void learn(const struct fdb_key *key, __u32 ifindex)
{
	struct fdb_entry *entry = bpf_map_lookup_elem(&fdb, key);
	__u64 now = bpf_jiffies64();

	if (!entry) {
		struct fdb_entry learnt = { now, ifindex };

		bpf_map_update_elem(&fdb, key, &learnt, BPF_NOEXIST);
	} else if (!entry->is_static) {
		entry->ifindex = ifindex;
		entry->updated = now;
	}
}

SEC("tc")
int entry(struct __sk_buff *skb)
{
	struct ethhdr *eth = packet_start(skb);
	struct vlan_tag *tag = (void *)(eth + 1);
	__u32 ifindex = skb->ifindex;
	struct fdb_entry *target;
	struct fdb_key key;
	struct port *port;

	if ((void *)(tag + 1) > packet_end(skb))
		return TC_ACT_SHOT;
	port = bpf_map_lookup_elem(&ports, &ifindex);
	if (!port || !port->forwards)
		return TC_ACT_OK;
	if (skb->vlan_present)
		key.vlan = skb->vlan_tci & 0xfff;
	else if (eth->h_proto == bpf_htons(ETH_P_8021Q))
		key.vlan = bpf_ntohs(tag->tci) & 0xfff;
	else
		key.vlan = port->default_vlan;

	if (eth->h_source[0] & 1)
		return TC_ACT_SHOT;
	__builtin_memcpy(key.mac, eth->h_source, ETH_ALEN);
	if (port->learns)
		learn(&key, ifindex);

	if (eth->h_dest[0] & 1)
		return TC_ACT_OK;
	__builtin_memcpy(key.mac, eth->h_dest, ETH_ALEN);
	target = bpf_map_lookup_elem(&fdb, &key);
	if (!target)
		return TC_ACT_OK;
	if (target->ifindex == ifindex)
		return TC_ACT_SHOT;
	count_traffic(&sent, target->ifindex, skb->len);
	return bpf_redirect(target->ifindex, 0);
}
