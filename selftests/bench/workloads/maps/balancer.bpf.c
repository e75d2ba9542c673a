// SPDX-License-Identifier: GPL-2.0
/* A layer 4 load balancer in XDP: it keeps a connection on its server, and sends it there in IPIP. */
#include "maps.h"
#include "net.h"

#define SERVICES	16
#define SERVERS		32
#define RING_SIZE	13
#define OWN_ADDRESS	IPV4(10, 0, 0, 1)

struct service_key {
	__be32 address;
	__be16 port;
	__u16 protocol;
};

struct connection {
	__be32 client, service;
	struct ports ports;
	__u32 protocol;
};

struct server {
	__be32 address;
	__u8 mac[ETH_ALEN];
	__u16 reserved;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 64);
	__type(key, struct service_key);
	__type(value, __u32);
} services SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, struct connection);
	__type(value, __u32);
} connections SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SERVICES * RING_SIZE);
	__type(key, __u32);
	__type(value, __u32);
} rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SERVERS);
	__type(key, __u32);
	__type(value, struct server);
} servers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SERVICES);
	__type(key, __u32);
	__type(value, struct traffic);
} service_traffic SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SERVERS);
	__type(key, __u32);
	__type(value, struct traffic);
} server_traffic SEC(".maps");

SEC("xdp")
int setup(struct xdp_md *ctx)
{
	__u32 slot = row, service = row % SERVICES, number = row % SERVERS;
	struct service_key key = {
		IPV4(198, 51, 100, service), bpf_htons(443), IPPROTO_TCP
	};
	struct connection connection = {
		internet_host(row), key.address, { bpf_htons(50000 + row), key.port },
		IPPROTO_TCP
	};
	struct server server = { IPV4(10, 0, 1, number) };

	station(server.mac, number);
	bpf_map_update_elem(&services, &key, &service, BPF_NOEXIST);
	bpf_map_update_elem(&servers, &number, &server, BPF_ANY);
	bpf_map_update_elem(&rings, &slot, &number, BPF_ANY);
	bpf_map_update_elem(&connections, &connection, &number, BPF_ANY);
	return next_row(SERVICES * RING_SIZE);
}

static __always_inline __u32 *choose_server(const struct connection *connection, __u32 service)
{
	__u32 hash = scatter(bpf_ntohl(connection->client)) ^ bpf_ntohs(connection->ports.source);
	__u32 slot = service * RING_SIZE + (scatter(hash) >> 16) % RING_SIZE;
	__u32 *number = bpf_map_lookup_elem(&rings, &slot);

	if (number)
		bpf_map_update_elem(&connections, connection, number, BPF_ANY);
	return number;
}

static __always_inline int encapsulate(struct xdp_md *ctx, const struct server *server, __u16 size)
{
	struct ethhdr *eth, *old;
	struct iphdr *outer;
	__u32 sum = 0;

	if (bpf_xdp_adjust_head(ctx, -(int)sizeof(*outer)))
		return XDP_DROP;
	eth = packet_start(ctx);
	outer = (void *)(eth + 1);
	old = (void *)eth + sizeof(*outer);
	if ((void *)(outer + 1) > packet_end(ctx))
		return XDP_DROP;
	__builtin_memcpy(eth->h_source, old->h_dest, ETH_ALEN);
	__builtin_memcpy(eth->h_dest, server->mac, ETH_ALEN);
	eth->h_proto = bpf_htons(ETH_P_IP);
	*outer = (struct iphdr) {
		.version = 4,
		.ihl = sizeof(*outer) / 4,
		.tot_len = bpf_htons(size + sizeof(*outer)),
		.ttl = 64,
		.protocol = IPPROTO_IPIP,
	};
	outer->saddr = OWN_ADDRESS;
	outer->daddr = server->address;
	/* The compiler must not move the loads of other types above these stores. */
	barrier();
#pragma unroll
	for (int i = 0; i < sizeof(*outer) / 2; i++)
		sum += ((__u16 *)outer)[i];
	outer->check = fold_checksum(sum);
	return XDP_TX;
}

SEC("xdp")
int entry(struct xdp_md *ctx)
{
	struct ethhdr *eth = packet_start(ctx);
	struct iphdr *ip = (void *)(eth + 1);
	struct tcphdr *tcp = (void *)(ip + 1);
	__u32 *service, *number = NULL;
	struct connection connection;
	struct service_key key;
	struct server *server;
	__u16 size;

	if ((void *)(tcp + 1) > packet_end(ctx) || eth->h_proto != bpf_htons(ETH_P_IP))
		return XDP_PASS;
	if (ip->ihl != 5 || ip->frag_off & bpf_htons(IP_FRAGMENT_BITS))
		return XDP_DROP;
	if (ip->protocol != IPPROTO_TCP && ip->protocol != IPPROTO_UDP)
		return XDP_PASS;
	key = (struct service_key) { ip->daddr, tcp->dest, ip->protocol };
	service = bpf_map_lookup_elem(&services, &key);
	if (!service)
		return XDP_PASS;

	connection = (struct connection) {
		ip->saddr, ip->daddr, { tcp->source, tcp->dest }, ip->protocol
	};
	if (ip->protocol != IPPROTO_TCP || !tcp->syn)
		number = bpf_map_lookup_elem(&connections, &connection);
	if (!number)
		number = choose_server(&connection, *service);
	if (!number)
		return XDP_DROP;
	server = bpf_map_lookup_elem(&servers, number);
	if (!server)
		return XDP_DROP;
	size = bpf_ntohs(ip->tot_len);
	count_traffic(&service_traffic, *service, size);
	count_traffic(&server_traffic, *number, size);
	return encapsulate(ctx, server, size);
}
