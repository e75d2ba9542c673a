// SPDX-License-Identifier: GPL-2.0
/* Random classic filters, random tcpdump expressions, and packets for them. */
#include "generate.h"

#define SCRATCH_USED 3

static u32 any_offset(struct rng *rng)
{
	switch (below(rng, 24)) {
	case 0:
		return pick(rng, SKF_NET_OFF, SKF_LL_OFF) + between(rng, -2, 50);
	case 1:
		return pick(rng, 255, 4095, 32767, 65535, S32_MAX, S32_MIN) + between(rng, -3, 1);
	case 2 ... 3:
		return below(rng, 100);
	default:
		return below(rng, 40);
	}
}

static u32 any_ancillary(struct rng *rng, const struct machine *machine)
{
	if (!machine->real_kernel)
		return one_in(rng, 4) ? SKF_AD_RANDOM : 4 * below(rng, SKF_AD_MAX / 4);
	/* A real sk_buff can be given the mock's values for these. */
	return pick(rng, SKF_AD_PROTOCOL, SKF_AD_PKTTYPE, SKF_AD_MARK, SKF_AD_VLAN_TAG,
		    SKF_AD_VLAN_TAG_PRESENT, SKF_AD_ALU_XOR_X);
}

static void any_load(struct rng *rng, const struct machine *machine, struct program *program)
{
	u16 load = BPF_LD | pick(rng, BPF_B, BPF_H, BPF_W);

	switch (below(rng, 12)) {
	case 0 ... 4:
		emit_classic(program, load | BPF_ABS, 0, 0, any_offset(rng));
		break;
	case 5:
		emit_classic(program, BPF_LDX | BPF_B | BPF_MSH, 0, 0, any_offset(rng));
		fallthrough;
	case 6:
		emit_classic(program, load | BPF_IND, 0, 0,
			     one_in(rng, 8) ? between(rng, -8, 0) : any_offset(rng));
		break;
	case 7:
		emit_classic(program, load | BPF_ABS, 0, 0,
			     SKF_AD_OFF + any_ancillary(rng, machine));
		break;
	case 8:
		emit_classic(program, pick(rng, BPF_LD, BPF_LDX) | BPF_LEN, 0, 0, 0);
		break;
	case 9:
		emit_classic(program, pick(rng, BPF_LD, BPF_LDX) | BPF_IMM, 0, 0, edge_number(rng));
		break;
	case 10:
		/* The offset may lie just below 0, so that its end wraps. */
		emit_classic(program, BPF_LD | BPF_B | BPF_ABS, 0, 0, below(rng, 20));
		emit_classic(program, BPF_ALU | BPF_SUB, 0, 0, between(rng, 12, 18));
		emit_classic(program, BPF_MISC | BPF_TAX, 0, 0, 0);
		emit_classic(program, load | BPF_IND, 0, 0, 14);
		break;
	default:
		emit_classic(program, pick(rng, BPF_LD, BPF_LDX) | BPF_MEM, 0, 0,
			     below(rng, SCRATCH_USED) * 7);
	}
}

static void any_arithmetic(struct rng *rng, struct program *program)
{
	u16 op = pick(rng, BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_MOD, BPF_AND, BPF_AND, BPF_OR,
		      BPF_XOR, BPF_LSH, BPF_RSH, BPF_NEG);
	u32 k = edge_number(rng);

	if (op == BPF_LSH || op == BPF_RSH)
		k %= 32;
	if (op == BPF_DIV || op == BPF_MOD)
		k = k ?: 3;
	emit_classic(program, BPF_ALU | op | (op != BPF_NEG && one_in(rng, 3) ? BPF_X : BPF_K), 0,
		     0, k);
}

static void any_step(struct rng *rng, const struct machine *machine, struct program *program,
		     u32 favourite)
{
	switch (below(rng, 16)) {
	case 0 ... 4:
		any_load(rng, machine, program);
		break;
	case 5 ... 7:
		any_arithmetic(rng, program);
		break;
	case 8 ... 11:
		emit_classic(program,
			     BPF_JMP | pick(rng, BPF_JEQ, BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET) |
				     (one_in(rng, 5) ? BPF_X : BPF_K),
			     pick(rng, 0, below(rng, 8)), pick(rng, 0, below(rng, 8)),
			     one_in(rng, 2) ? favourite + below(rng, 4) : edge_number(rng));
		break;
	case 12:
		emit_classic(program, pick(rng, BPF_ST, BPF_STX), 0, 0,
			     below(rng, SCRATCH_USED) * 7);
		break;
	case 13 ... 14:
		emit_classic(program, BPF_MISC | pick(rng, BPF_TAX, BPF_TAX, BPF_TXA), 0, 0, 0);
		break;
	default:
		emit_classic(program, pick(rng, GOTO, GOTO, BPF_RET | BPF_K, BPF_RET | BPF_A), 0, 0,
			     below(rng, 4));
	}
}

void generate_classic(struct rng *rng, const struct machine *machine, u32 statements,
		      struct program *program)
{
	u32 favourite = edge_number(rng);

	program->count = 0;
	program->constants_size = 0;
	/* X keeps it while a load may start the filter again, which must not show. */
	if (one_in(rng, 8)) {
		emit_classic(program, BPF_LD | BPF_ABS, 0, 0,
			     SKF_AD_OFF + any_ancillary(rng, machine));
		emit_classic(program, BPF_MISC | BPF_TAX, 0, 0, 0);
	}
	for (u32 i = 0; i < SCRATCH_USED; i++) {
		if (one_in(rng, 2))
			emit_classic(program, BPF_LD | BPF_B | BPF_ABS, 0, 0, below(rng, 20));
		emit_classic(program, BPF_ST, 0, 0, i * 7);
	}
	for (u32 i = 0; i < 2 * statements; i++)
		any_step(rng, machine, program, favourite);
	emit_classic(program, BPF_ALU | BPF_ADD | BPF_X, 0, 0, 0);
	emit_classic(program, BPF_RET | BPF_A, 0, 0, 0);

	for (u32 at = 0; at < program->count; at++) {
		struct sock_filter *step = &program->filter[at];
		u32 farthest = program->count - at - 2;

		if (step->code == GOTO)
			step->k = min(step->k, farthest);
		step->jt = min_t(u32, step->jt, farthest);
		step->jf = min_t(u32, step->jf, farthest);
	}
}

#define pick_text(rng, ...) ({							\
	static const char *const __texts[] = { __VA_ARGS__ };			\
	__texts[below(rng, ARRAY_SIZE(__texts))];				\
})

static u32 any_port(struct rng *rng)
{
	return pick(rng, 0, 21, 22, 23, 25, 53, 80, 255, 256, 443, 1023, 1024, 32768, 65535);
}

static u32 any_address(struct rng *rng)
{
	return pick(rng, 0x0a000000, 0xc0000200, 0xcb007100, 0xe0000000) + below(rng, 3);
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

	switch (below(rng, 8)) {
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
	default:
		print_field(rng, out);
		fprintf(out, " %s ", pick_text(rng, "==", "!=", "<", "<=", ">", ">="));
		if (one_in(rng, 4))
			print_field(rng, out);
		else
			fprintf(out, "%u", (u32)pick(rng, 0, 6, port, edge_number(rng)));
	}
}

static void print_expression(struct rng *rng, FILE *out, u32 primitives)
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

void generate_expression(struct rng *rng, struct pcap *live, struct program *program)
{
	char text[2048];

	/* libpcap refuses expressions that it finds can never match. */
	do {
		FILE *out = fmemopen(text, sizeof(text), "w");

		print_expression(rng, out, between(rng, 1, 7));
		fclose(out);
	} while (!libpcap_compile(live, text, !one_in(rng, 4), program));
}

u32 generate_packet(struct rng *rng, u8 *packet)
{
	u32 type = pick(rng, 0x0800, 0x0800, 0x0800, 0x86dd, 0x0806), at = 12, header;
	u8 protocol = pick(rng, 6, 6, 17, 17, 1, 58, 132, 44);

	for (u32 i = 0; i < 128; i++)
		packet[i] = edge_number(rng);
	memset(packet, pick(rng, 2, 0xff, 4), 12);
	if (one_in(rng, 8)) {
		store_bytes(packet + at, 4, true, 0x81000000 + pick(rng, 100, 101, 0xe064));
		at += 4;
	}
	store_bytes(packet + at, 2, true, type);
	at += 2;
	if (type == 0x86dd) {
		header = 40;
		packet[at + 6] = protocol;
		store_bytes(packet + at + pick(rng, 8, 24), 4, true, 0x20010db8);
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
