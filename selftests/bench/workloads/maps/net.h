/* SPDX-License-Identifier: GPL-2.0 */
/* What the workloads with maps share: protocol headers, and the made-up hosts of their tables. */
#ifndef NET_H
#define NET_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/pkt_cls.h>
#include <linux/tcp.h>
#include <linux/udp.h>

#include <linux/bpf.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "setup.h"

#define IP_FRAGMENT_BITS	0x3fff
#define NSEC_PER_SEC		1000000000ULL

#define IPV4(a, b, c, d)	bpf_htonl((__u32)(a) << 24 | (b) << 16 | (c) << 8 | (d))
#define packet_start(ctx)	((void *)(long)(ctx)->data)
#define packet_end(ctx)		((void *)(long)(ctx)->data_end)

/* A member of a map's value that depends on the clock. Maps are compared without these. */
#define __clocked		__attribute__((btf_decl_tag("clocked")))

struct vlan_tag {
	__be16 tci;
	__be16 protocol;
};

/* The start of a TCP or UDP header. */
struct ports {
	__be16 source;
	__be16 dest;
};

struct traffic {
	__u64 packets;
	__u64 bytes;
};

static __always_inline void count_traffic(void *map, __u32 key, __u32 bytes)
{
	struct traffic *traffic = bpf_map_lookup_elem(map, &key);

	if (traffic) {
		traffic->packets++;
		traffic->bytes += bytes;
	}
}

static __always_inline __sum16 fold_checksum(__u32 sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

/*
 * The verifier follows every iteration of a loop, which is slow on an emulated board. So each run
 * of setup() fills one row of its tables, and returns next_row().
 */
static __u32 row;

static __always_inline int next_row(__u32 rows)
{
	return ++row < rows ? SETUP_AGAIN : 0;
}

/* Spreads the entries of a table over the range of a word. */
static __always_inline __u32 scatter(__u32 number)
{
	return number * 0x9e3779b1;
}

static __always_inline __be32 lan_host(__u32 number)
{
	return IPV4(192, 168, 1, 10 + number);
}

static __always_inline __be32 internet_host(__u32 number)
{
	return bpf_htonl(scatter(number + 1));
}

/* Host 1 in a /48 of 2001:db8::/32. */
static __always_inline void ipv6_host(struct in6_addr *address, __u32 number)
{
	address->s6_addr32[0] = bpf_htonl(0x20010db8);
	address->s6_addr32[1] = bpf_htonl(scatter(number + 1) & 0xffff0000);
	address->s6_addr32[2] = 0;
	address->s6_addr32[3] = bpf_htonl(1);
}

static __always_inline void station(__u8 *mac, __u32 number)
{
	__be32 serial = bpf_htonl(scatter(number + 1));

	mac[0] = 0x02;
	mac[1] = 0;
	__builtin_memcpy(mac + 2, &serial, sizeof(serial));
}

#endif
