// SPDX-License-Identifier: GPL-2.0
/*
 * A check of TCP options in XDP, with bpf_loop() over IPv6 extension headers and over the
 * options. It drops malformed lists and tiny segment sizes, and counts the sets of options.
 */
#include "maps.h"
#include "net.h"

#define MAX_EXTENSIONS		8
#define MAX_OPTION_BYTES	40
#define MAX_OFFSET		4096
#define LEAST_MSS		500
#define GREATEST_SCALE		14

enum kind { END, NOP, MSS, WINDOW_SCALE, SACK_PERMITTED, SACK, TIMESTAMPS = 8 };
enum { CONTINUE, STOP };

struct parser {
	void *data, *data_end;
	__u16 kinds;			/* a bit for each that was seen */
	__u16 offset, end, mss;
	__u8 protocol, scale;
	bool malformed;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2 << TIMESTAMPS);
	__type(key, __u32);
	__type(value, struct traffic);
} by_kinds SEC(".maps");

static __always_inline void *bytes_at(const struct parser *parser, __u32 size)
{
	__u64 offset = parser->offset;
	void *bytes = parser->data + (offset & (MAX_OFFSET - 1));

	return offset < MAX_OFFSET && bytes + size <= parser->data_end ? bytes : NULL;
}

static long reject(struct parser *parser)
{
	parser->malformed = true;
	return STOP;
}

static long skip_extension(__u32 index, struct parser *parser)
{
	struct ipv6_opt_hdr *header;

	if (parser->protocol != IPPROTO_HOPOPTS && parser->protocol != IPPROTO_ROUTING &&
	    parser->protocol != IPPROTO_DSTOPTS)
		return STOP;
	header = bytes_at(parser, sizeof(*header));
	if (!header)
		return reject(parser);
	parser->protocol = header->nexthdr;
	parser->offset += 8 * (header->hdrlen + 1);
	return CONTINUE;
}

static long parse_option(__u32 index, struct parser *parser)
{
	__u8 *option = bytes_at(parser, 1), kind, size;

	if (parser->offset >= parser->end || !option || option[0] == END)
		return STOP;
	kind = option[0];
	if (kind == NOP) {
		parser->offset++;
		return CONTINUE;
	}
	if ((void *)(option + 2) > parser->data_end)
		return reject(parser);
	size = option[1];
	if (size < 2 || parser->offset + size > parser->end)
		return reject(parser);

	if (kind == MSS) {
		if (size != 4 || (void *)(option + 4) > parser->data_end)
			return reject(parser);
		parser->mss = option[2] << 8 | option[3];
	} else if (kind == WINDOW_SCALE) {
		if (size != 3 || (void *)(option + 3) > parser->data_end)
			return reject(parser);
		parser->scale = option[2];
	}
	if (kind <= TIMESTAMPS)
		parser->kinds |= 1 << kind;
	parser->offset += size;
	return CONTINUE;
}

SEC("xdp")
int entry(struct xdp_md *ctx)
{
	struct parser parser = { packet_start(ctx), packet_end(ctx), .mss = LEAST_MSS };
	struct ethhdr *ethernet = parser.data;
	struct ipv6hdr *ip6 = (void *)(ethernet + 1);
	struct iphdr *ip = (void *)(ethernet + 1);
	struct tcphdr *tcp;

	if ((void *)(ip6 + 1) > parser.data_end)
		return XDP_PASS;
	if (ethernet->h_proto == bpf_htons(ETH_P_IPV6)) {
		parser.protocol = ip6->nexthdr;
		parser.offset = ETH_HLEN + sizeof(*ip6);
		bpf_loop(MAX_EXTENSIONS, skip_extension, &parser, 0);
	} else if (ethernet->h_proto == bpf_htons(ETH_P_IP) &&
		   !(ip->frag_off & bpf_htons(IP_FRAGMENT_BITS))) {
		parser.protocol = ip->protocol;
		parser.offset = ETH_HLEN + 4 * ip->ihl;
	}
	if (parser.protocol != IPPROTO_TCP)
		return parser.malformed ? XDP_DROP : XDP_PASS;

	tcp = bytes_at(&parser, sizeof(*tcp));
	if (!tcp)
		return XDP_DROP;
	parser.end = parser.offset + 4 * tcp->doff;
	parser.offset += sizeof(*tcp);
	bpf_loop(MAX_OPTION_BYTES, parse_option, &parser, 0);
	if (parser.malformed || parser.mss < LEAST_MSS || parser.scale > GREATEST_SCALE)
		return XDP_DROP;
	count_traffic(&by_kinds, parser.kinds, parser.data_end - parser.data);
	return XDP_PASS;
}
