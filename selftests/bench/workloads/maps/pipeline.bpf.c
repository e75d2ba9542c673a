// SPDX-License-Identifier: GPL-2.0
/*
 * A gateway's ingress in tc, as five programs joined by tail calls: parse, filter, track, translate
 * and account. Each stage finds what the earlier ones learnt in a per-CPU record.
 */
#include "maps.h"
#include "net.h"

#define PUBLIC_ADDRESS	IPV4(198, 51, 100, 7)

enum stage { FILTER, TRACK, TRANSLATE_TCP, TRANSLATE_UDP, ACCOUNT, STAGES };

struct flow {
	__be32 source, dest;
	struct ports ports;
	__u32 protocol;
};

struct service {
	__be16 port;
	__u16 protocol;
};

struct server {
	__be32 address;
	__be16 port;
	__u16 class;
};

struct session {
	struct server server;
	struct traffic traffic;
};

struct state {
	struct flow flow;
	struct server server;
	__u32 transport;	/* the offset of the TCP or UDP header */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct state);
} states SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 512);
	__type(key, __be32);
	__type(value, __u8);
} banned SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32);
	__type(key, struct service);
	__type(value, struct server);
} services SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, struct flow);
	__type(value, struct session);
} sessions SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 4);
	__type(key, __u32);
	__type(value, struct traffic);
} classes SEC(".maps");

int filter(struct __sk_buff *skb);
int track(struct __sk_buff *skb);
int translate_tcp(struct __sk_buff *skb);
int translate_udp(struct __sk_buff *skb);
int account(struct __sk_buff *skb);

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, STAGES);
	__type(key, __u32);
	__array(values, int (struct __sk_buff *));
} stages SEC(".maps") = {
	.values = {
		[FILTER] = filter,
		[TRACK] = track,
		[TRANSLATE_TCP] = translate_tcp,
		[TRANSLATE_UDP] = translate_udp,
		[ACCOUNT] = account,
	},
};

static __always_inline void publish(__u16 protocol, __u16 port, __u32 host, __u16 class)
{
	struct service service = { bpf_htons(port), protocol };
	struct server server = { lan_host(host), bpf_htons(port + 8000), class };

	bpf_map_update_elem(&services, &service, &server, BPF_ANY);
}

SEC("tc")
int setup(struct __sk_buff *skb)
{
	struct flow flow = {
		internet_host(row), PUBLIC_ADDRESS, { bpf_htons(50000 + row), bpf_htons(443) },
		IPPROTO_TCP,
	};
	struct session session = { { lan_host(1), bpf_htons(8443), 1 } };
	__be32 address = internet_host(1000 + row);
	__u8 yes = true;

	publish(IPPROTO_TCP, 22, 0, 3);
	publish(IPPROTO_TCP, 443, 1, 1);
	publish(IPPROTO_UDP, 51820, 2, 2);
	bpf_map_update_elem(&banned, &address, &yes, BPF_ANY);
	bpf_map_update_elem(&sessions, &flow, &session, BPF_ANY);
	return next_row(100);
}

static __always_inline struct state *get_state(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&states, &zero);
}

static __always_inline int go_to(struct __sk_buff *skb, enum stage stage)
{
	bpf_tail_call(skb, &stages, stage);
	return TC_ACT_SHOT;
}

SEC("tc")
int entry(struct __sk_buff *skb)
{
	struct ethhdr *eth = packet_start(skb);
	struct iphdr *ip = (void *)(eth + 1);
	struct state *state = get_state();
	void *end = packet_end(skb);
	volatile __u8 stack[128];
	struct ports *ports;

	/* Linux 6.12's interpreter and ARM JIT run all stages in this frame, however small. */
	stack[0] = 0;
	(void)stack;
	if ((void *)(ip + 1) > end || eth->h_proto != bpf_htons(ETH_P_IP))
		return TC_ACT_OK;
	if (ip->frag_off & bpf_htons(IP_FRAGMENT_BITS) ||
	    (ip->protocol != IPPROTO_TCP && ip->protocol != IPPROTO_UDP))
		return TC_ACT_OK;
	ports = (void *)ip + ip->ihl * 4;
	if (!state || ip->ihl < 5 || (void *)(ports + 1) > end)
		return TC_ACT_SHOT;
	state->flow = (struct flow){ ip->saddr, ip->daddr, *ports, ip->protocol };
	state->transport = sizeof(*eth) + ip->ihl * 4;
	return go_to(skb, FILTER);
}

SEC("tc")
int filter(struct __sk_buff *skb)
{
	struct state *state = get_state();

	if (!state || state->flow.dest != PUBLIC_ADDRESS ||
	    bpf_map_lookup_elem(&banned, &state->flow.source))
		return TC_ACT_SHOT;
	return go_to(skb, TRACK);
}

SEC("tc")
int track(struct __sk_buff *skb)
{
	struct state *state = get_state();
	struct session *session;

	if (!state)
		return TC_ACT_SHOT;
	session = bpf_map_lookup_elem(&sessions, &state->flow);
	if (session) {
		session->traffic.packets++;
		session->traffic.bytes += skb->len;
		state->server = session->server;
	} else {
		struct service service = { state->flow.ports.dest, state->flow.protocol };
		struct server *server = bpf_map_lookup_elem(&services, &service);

		if (!server)
			return TC_ACT_SHOT;
		state->server = *server;
		bpf_map_update_elem(&sessions, &state->flow,
				    &(struct session){ *server, { 1, skb->len } }, BPF_NOEXIST);
	}
	return go_to(skb, state->flow.protocol == IPPROTO_TCP ? TRANSLATE_TCP : TRANSLATE_UDP);
}

static __always_inline int translate(struct __sk_buff *skb, __u32 checksum, __u64 flags)
{
	struct state *state = get_state();
	struct server to;

	if (!state)
		return TC_ACT_SHOT;
	to = state->server;
	checksum += state->transport;
	if (bpf_l4_csum_replace(skb, checksum, state->flow.dest, to.address,
				flags | BPF_F_PSEUDO_HDR | sizeof(to.address)) ||
	    bpf_l4_csum_replace(skb, checksum, state->flow.ports.dest, to.port,
				flags | sizeof(to.port)) ||
	    bpf_l3_csum_replace(skb, ETH_HLEN + offsetof(struct iphdr, check), state->flow.dest,
				to.address, sizeof(to.address)) ||
	    bpf_skb_store_bytes(skb, ETH_HLEN + offsetof(struct iphdr, daddr), &to.address,
				sizeof(to.address), 0) ||
	    bpf_skb_store_bytes(skb, state->transport + offsetof(struct ports, dest), &to.port,
				sizeof(to.port), 0))
		return TC_ACT_SHOT;
	return go_to(skb, ACCOUNT);
}

SEC("tc")
int translate_tcp(struct __sk_buff *skb)
{
	return translate(skb, offsetof(struct tcphdr, check), 0);
}

SEC("tc")
int translate_udp(struct __sk_buff *skb)
{
	return translate(skb, offsetof(struct udphdr, check), BPF_F_MARK_MANGLED_0);
}

SEC("tc")
int account(struct __sk_buff *skb)
{
	struct state *state = get_state();

	if (!state)
		return TC_ACT_SHOT;
	skb->priority = state->server.class;
	count_traffic(&classes, state->server.class, skb->len);
	return TC_ACT_OK;
}
