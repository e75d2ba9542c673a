// SPDX-License-Identifier: GPL-2.0
/* Random tcpdump expressions, and packets for them. */
#include <arpa/inet.h>

#include "generate_expression.h"

#define pick_text(rng, ...) ({							\
	static const char *const __texts[] = { __VA_ARGS__ };			\
	__texts[below(rng, ARRAY_SIZE(__texts))];				\
})

static u32 any_port(struct rng *rng)
{
	if (one_in(rng, 3))
		return below(rng, 100);
	return pick(rng, 0, 21, 22, 23, 25, 53, 80, 255, 256, 443, 1023, 1024, 32768, 65535);
}

static u32 any_address(struct rng *rng)
{
	return pick(rng, 0x0a000000, 0xc0000200, 0xcb007100, 0xe0000000) +
	       below(rng, pick(rng, 3, 3, 32)) * pick(rng, 1, 1, 1, 128);
}

static void any_ip6_address(struct rng *rng, u8 *address)
{
	store_bytes(address, 4, true, pick(rng, 0x20010db8, 0x20010db8, 0xfe800000));
	store_bytes(address + 4, 4, true, one_in(rng, 4));
	store_bytes(address + 8, 8, true, below(rng, 12));
}

/* A host if @length is that of the address, and otherwise a network. */
static void print_address(FILE *out, int family, u8 *address, u32 length)
{
	u32 bits = family == AF_INET ? 32 : 128;
	char text[INET6_ADDRSTRLEN];

	for (u32 bit = length; bit < bits; bit++)
		address[bit / 8] &= ~(0x80 >> bit % 8);
	fprintf(out, length < bits ? "%s/%u" : "%s", inet_ntop(family, address, text, sizeof(text)),
		length);
}

enum kind { HOST, NET, IP6_HOST, IP6_NET, ETHER_HOST, PORT, PORT_RANGE, KINDS };

static void print_qualifiers(FILE *out, enum kind kind, const char *direction)
{
	static const char *const names[KINDS] = {
		"host", "net", "host", "net", "host", "port", "portrange"
	};

	fprintf(out, "%s%s%s ", kind == ETHER_HOST ? "ether " : "", direction, names[kind]);
}

static void print_member(struct rng *rng, FILE *out, enum kind kind)
{
	u32 port = any_port(rng);
	u8 address[16];

	switch (kind) {
	case HOST:
	case NET:
		store_bytes(address, 4, true, any_address(rng));
		print_address(out, AF_INET, address, kind == HOST ? 32 : pick(rng, 24, 25, 30, 31));
		break;
	case IP6_HOST:
	case IP6_NET:
		any_ip6_address(rng, address);
		print_address(out, AF_INET6, address,
			      kind == IP6_HOST ? 128 : pick(rng, 126, 127, 127, 127, 127, 64));
		break;
	case ETHER_HOST:
		fprintf(out, "2:2:2:2:%x:%x", between(rng, 1, 2), below(rng, 32));
		break;
	case PORT:
		fprintf(out, "%u", port);
		break;
	default:
		fprintf(out, "%u-%u", port, min(port + below(rng, 4), 65535U));
	}
}

static void print_field(struct rng *rng, FILE *out)
{
	fprintf(out, "%s[%u:%d]", pick_text(rng, "ether", "ip", "ip", "ip6", "tcp", "udp"),
		below(rng, 24), 1 << below(rng, 3));
	if (one_in(rng, 2))
		fprintf(out, " %s %d",
			pick_text(rng, "&", "&", "+", "-", "*", "/", "%", "|", "^", "<<", ">>"),
			between(rng, 1, 31));
}

static void print_primitive(struct rng *rng, FILE *out)
{
	const char *direction = pick_text(rng, "", "", "src ", "dst ");
	u32 address = any_address(rng), port = any_port(rng);
	enum kind kind = below(rng, KINDS);

	switch (below(rng, 10)) {
	case 0:
		fputs(pick_text(rng, "ip", "ip6", "arp", "tcp", "udp", "icmp", "icmp6", "vlan",
				"vlan 100", "ether broadcast", "ip multicast", "less 60",
				"greater 64", "ip6 net 2001:db8::/32",
				"tcp[tcpflags] & tcp-syn != 0", "ether src 2:2:2:2:2:2",
				"ip[ip[0] & 15] > 1"),
		      out);
		break;
	case 1 ... 3:
		fprintf(out, "%s%sport %u", pick_text(rng, "", "tcp ", "udp "), direction, port);
		break;
	case 4:
		fprintf(out, "%sportrange %u-%u", direction, port, any_port(rng));
		break;
	case 5:
		fprintf(out, "%s%s %u.%u.%u", direction, one_in(rng, 2) ? "net" : "ip net",
			address >> 24, address >> 16 & 255, address >> 8 & 255);
		if (one_in(rng, 2))
			fprintf(out, ".%u", address & 255);
		break;
	case 6:
		print_qualifiers(out, kind, direction);
		print_member(rng, out, kind);
		break;
	case 7:
		fprintf(out, "%s %s %u",
			pick_text(rng, "ip[9]", "tcp[13] & 2", "tcp[13] & 18", "udp[0:2]", "len",
				  "60 - len", "tcp[(tcp[12] & 0xf0) >> 2]"),
			pick_text(rng, "==", "!=", "<", ">"), (u32)pick(rng, 0, 2, 6, 17, 18, 53));
		break;
	default:
		print_field(rng, out);
		fprintf(out, " %s ", pick_text(rng, "==", "!=", "<", "<=", ">", ">="));
		if (one_in(rng, 4))
			print_field(rng, out);
		else
			fprintf(out, "%u", (u32)pick(rng, 0, 6, port, edge_number(rng)));
	}
}

void print_expression(struct rng *rng, FILE *out, u32 primitives)
{
	u32 left = between(rng, 1, primitives - (primitives > 1));

	fputs(one_in(rng, 5) ? "not (" : "(", out);
	if (primitives == 1) {
		print_primitive(rng, out);
	} else {
		print_expression(rng, out, left);
		fputs(pick_text(rng, " and ", " or ", " or "), out);
		print_expression(rng, out, primitives - left);
	}
	fputc(')', out);
}

void print_list(struct rng *rng, FILE *out, u32 terms)
{
	const char *direction = pick_text(rng, "", "", "src ", "dst ", "src or dst ");
	const char *joint = pick_text(rng, " or ", " or ", " ||\n", " and not ");
	bool is_bare = one_in(rng, 3), is_mixed = one_in(rng, 3), has_tail = one_in(rng, 3);
	enum kind kind = below(rng, KINDS);

	if (one_in(rng, 3)) {
		print_expression(rng, out, between(rng, 1, 2));
		fputs(pick_text(rng, " and ", " or "), out);
	}
	fputs(pick_text(rng, "(", "(", "not ("), out);
	for (u32 i = 0; i < terms; i++) {
		bool is_first = !i;

		fputs(i ? joint : "", out);
		if (is_mixed && one_in(rng, 8)) {
			print_expression(rng, out, between(rng, 1, 2));
			fputs(one_in(rng, 8) ? " and " : joint, out);
			kind = below(rng, KINDS);
			is_first = true;
		}
		if (is_first || !is_bare)
			print_qualifiers(out, kind, direction);
		print_member(rng, out, kind);
	}
	fputs(has_tail ? pick_text(rng, ") and ", ") or ") : ")", out);
	if (has_tail)
		print_expression(rng, out, between(rng, 1, 2));
}

void generate_expression(struct rng *rng, struct program *program)
{
	char text[8192];

	/* libpcap's optimiser refuses expressions that it finds can never match. */
	do {
		FILE *out = fmemopen(text, sizeof(text), "w");
		bool is_list = one_in(rng, 4);

		if (is_list)
			print_list(rng, out, between(rng, 4, 40));
		else
			print_expression(rng, out, between(rng, 1, 7));
		fclose(out);
		if (!libpcap_compile(text, !is_list && one_in(rng, 3), program))
			program->count = 0;
	} while (!program->count || program->count > BPF_MAXINSNS);
}

u32 generate_packet(struct rng *rng, u8 *packet)
{
	u32 type = pick(rng, 0x0800, 0x0800, 0x0800, 0x86dd, 0x0806), at = 12, header;
	u8 protocol = pick(rng, 6, 6, 17, 17, 1, 58, 132, 44);

	for (u32 i = 0; i < 128; i++)
		packet[i] = edge_number(rng);
	memset(packet, pick(rng, 2, 0xff, 4), 12);
	if (one_in(rng, 2))
		packet[pick(rng, 5, 11)] = below(rng, 32);
	if (one_in(rng, 8)) {
		store_bytes(packet + at, 4, true, 0x81000000 + pick(rng, 100, 101, 0xe064));
		at += 4;
	}
	store_bytes(packet + at, 2, true, type);
	at += 2;
	if (type == 0x86dd) {
		header = 40;
		packet[at + 6] = protocol;
		any_ip6_address(rng, packet + at + 8);
		any_ip6_address(rng, packet + at + 24);
	} else if (type == 0x0806) {
		header = 28;
		store_bytes(packet + at + 14, 4, true, any_address(rng));
		store_bytes(packet + at + 24, 4, true, any_address(rng));
	} else {
		header = pick(rng, 20, 20, 20, 24, 60, 0);
		packet[at] = 0x40 | header / 4;
		store_bytes(packet + at + 6, 2, true, pick(rng, 0, 0, 0x4000, 0x2000, 1));
		packet[at + 9] = protocol;
		store_bytes(packet + at + 12, 4, true, any_address(rng));
		store_bytes(packet + at + 16, 4, true, any_address(rng));
	}
	store_bytes(packet + at + header, 2, true, any_port(rng));
	store_bytes(packet + at + header + 2, 2, true, any_port(rng));
	return pick(rng, 128, at + header + 20, at + header + below(rng, 6), below(rng, 64));
}
