// SPDX-License-Identifier: GPL-2.0
/* What the command makes of tcpdump expressions, and what the "tests" pass makes of that. */
#include <netinet/in.h>

#include "../../tools/filter/expression.h"
#include "front/classic.h"
#include "generate_expression.h"
#include "tap.h"

#define FRAME_SIZE 512

/* As asprintf(), for any calls that print to "out". */
#define text_of(...) ({						\
	char *__text;						\
	FILE *out = open_memstream(&__text, &(size_t){ 0 });	\
								\
	__VA_ARGS__;						\
	fclose(out);						\
	__text;							\
})

static int compile(const char *text, struct program *program)
{
	struct expression_target target = {
		pcap_open_dead(DLT_EN10MB, U16_MAX), PCAP_NETMASK_UNKNOWN, .has_sk_buff = true
	};
	struct pju_program compiled;
	int err = compile_expression(text, &target, &compiled);

	pcap_close(target.handle);
	program_free(program);
	if (!err)
		program_adopt(program, &compiled);
	return err;
}

static bool is_refused(const char *text, const char *reason)
{
	struct program program = {};
	bool refused = compile(text, &program) && strstr(pju_error(), reason);

	program_free(&program);
	return refused;
}

static bool matches(const struct program *program, const u8 *frame, u32 length)
{
	struct outcome outcome;

	if (!program->count)
		return false;
	interpret_classic(program, frame, length, &outcome);
	return outcome.result;
}

static void compare_with_whole(struct rng *rng, const char *text)
{
	struct program ours = {}, whole = {};
	bool is_valid = libpcap_compile(text, false, &whole);
	int err = compile(text, &ours);
	u8 frame[FRAME_SIZE];

	expect(is_valid == (!err || strstr(pju_error(), "never match")), "%s: %s", text,
	       err ? pju_error() : "accepted");
	for (u32 i = 0; i < 200 && is_valid; i++) {
		u32 length = generate_packet(rng, frame);

		expect(matches(&ours, frame, length) == !!libpcap_filter(&whole, frame, length),
		       "%s, on packet %u", text, i);
	}
	program_free(&ours);
	program_free(&whole);
}

static void print_ports(FILE *out, const char *format, u32 count)
{
	for (u32 port = 0; port < count; port++)
		fprintf(out, format, port);
}

static void pieces(struct rng *rng, u32 effort)
{
	/* Between the first two strings stand forty numbers, each printed with the third. */
	static const char *const forms[][3] = {
		{ "udp dst port (", "53)", "%u or " },
		{ "not tcp port not (", "53) or 80 and not (443 or 1024)", "%u or " },
		{ "udp port 1 or (tcp or arp) and ", "53", "%u or " },
		{ "udp port 1 or (", "arp) or 53", "tcp src port %u or " },
		{ "src and dst port 22 or ", "domain or icmp", "%u||" },
		{ "arp or vlan and (", "icmp)", "udp port %u or " },
		{ "udp port 53 or (vlan 100 and tcp) or ", "ip6", "udp port %u or " },
		{ "(((", "ip))) and !(len>100)", "!(ip[9]+1)*2=%u&&" },
		{ "ether proto \\arp or ", "\\ip6", "%u or " },
		{ "tcp port 1 or udp or ", "53", "%u or " },
		{ "tcp port 1 or and ", "53", "%u or " },
		{ "tcp port 1 or ", "", "%u or " },
		{ "(tcp port 1 or ", "53", "%u or " },
		{ "tcp port 1 or () or ", "53", "%u or " },
	};
	char *text;

	for (u32 i = 0; i < ARRAY_SIZE(forms); i++) {
		text = text_of(fputs(forms[i][0], out), print_ports(out, forms[i][2], 40),
			       fputs(forms[i][1], out));
		compare_with_whole(rng, text);
		free(text);
	}
	for (u32 i = 0; i < 100 * effort; i++) {
		text = text_of(i % 2 ? print_list(rng, out, between(rng, 30, 50)) :
				       print_expression(rng, out, between(rng, 25, 50)));
		compare_with_whole(rng, text);
		free(text);
	}
}

static void contradictions(struct rng *rng, u32 effort)
{
	static const char *const never[] = {
		"tcp and udp", "ip and ip6", "port 1 and not port 1", "ip and vlan",
		"vlan 5 and ether proto 0x800 and arp", "port 1 and port 2 and port 3",
		"len < 10 and len > 20", "less 20 and tcp", "1 = 2", "ip[0] & 0 != 0", "ip[0] > 255",
		"ip[9] = 6 and udp", "ip[0] / (1 - 1) = 0", "inbound and outbound",
		"ifindex 1 and ifindex 2", "src host 10.0.0.1 and not net 10.0.0.0/8",
		"tcp[13] = 2 and tcp[13] & 2 = 0", "ip6 protochain 6 and arp",
	};
	struct program program = {};
	char *text;

	for (u32 i = 0; i < ARRAY_SIZE(never); i++)
		expect(is_refused(never[i], "never match"), "%s", never[i]);
	text = text_of(fputs("tcp", out),
		       print_ports(out, " and (ip[%1$u + 20] = 1 or ip[%1$u + 80] = 1)", 60),
		       fputs(" and udp", out));
	expect(is_refused(text, "never match"), "a contradiction across 2^60 paths");
	free(text);

	for (u32 i = 0; i < 2000 * effort; i++) {
		text = text_of(print_expression(rng, out, between(rng, 1, 3)), fputs(" and ", out),
			       print_expression(rng, out, between(rng, 1, 3)));
		if (libpcap_compile(text, false, &program) &&
		    !libpcap_compile(text, true, &program))
			expect(is_refused(text, "never match"), "%s", text);
		free(text);
	}
	program_free(&program);
}

/* Each term is turned so that one packet matches it. */
static void print_satisfied(struct rng *rng, FILE *out)
{
	struct program program = {};
	u8 frame[FRAME_SIZE];
	u32 length = generate_packet(rng, frame);

	fputs("len >= 0", out);
	for (u32 i = 0; i < 40; i++) {
		char *term = text_of(fputs(i % 2 ? "not " : "", out),
				     print_expression(rng, out, between(rng, 1, 2)));

		if (!strstr(term, "vlan") && libpcap_compile(term, false, &program) &&
		    libpcap_filter(&program, frame, length))
			fprintf(out, " and %s", term);
		free(term);
	}
	program_free(&program);
}

static void possibilities(struct rng *rng, u32 effort)
{
	static const char *const possible[] = {
		"vlan and not vlan", "port 1 and port 2", "udp[8:4] & 0xffffffff != 0",
		"ip protochain 51 and ip protochain 6", "ip6 protochain 6 and not tcp",
		"less 14 and ip", "geneve and tcp",
	};
	struct program program = {};

	for (u32 i = 0; i < ARRAY_SIZE(possible); i++)
		expect(!compile(possible[i], &program), "%s: %s", possible[i], pju_error());
	for (u32 i = 0; i < 500 * effort; i++) {
		char *text = text_of(print_satisfied(rng, out));

		expect(!compile(text, &program), "%s: %s", text, pju_error());
		free(text);
	}
	program_free(&program);
}

static void optimiser_fault(struct rng *rng, u32 effort)
{
	u8 frame[46] = { [12] = 8, [14] = 0x45, [23] = IPPROTO_UDP };
	static const u8 payloads[] = { 0, 1, 0, 9 };
	struct program program = {};

	compile("udp[8:4] & 0xffffffff != 0", &program);
	for (u32 i = 0; i < ARRAY_SIZE(payloads); i++) {
		frame[45] = payloads[i];
		expect(matches(&program, frame, sizeof(frame)) == !!payloads[i], "payload %u",
		       payloads[i]);
	}
	program_free(&program);
}

/* The mock packet is of type 5, which is not outgoing, on device 0xf0000008. */
static void direction_and_device(struct rng *rng, u32 effort)
{
	static const struct {
		const char *text;
		bool matches;
	} rows[] = {
		{ "inbound", true }, { "outbound", false }, { "not outbound", true },
		{ "ifindex 0xf0000008", true }, { "ifindex 2", false },
		{ "pppoes or(inbound)", true }, { "inbound and 2147483648 > 6", true },
		{ "ifindex 0x80000001 or 0x80000002 < 6 or outbound", false },
	};
	struct program program = {};
	u8 frame[60] = {};

	for (u32 i = 0; i < ARRAY_SIZE(rows); i++)
		expect(!compile(rows[i].text, &program) &&
		       matches(&program, frame, sizeof(frame)) == rows[i].matches, "%s",
		       rows[i].text);
	program_free(&program);
}

/* Appends headers at @at, of which @next holds the first's type. Marks the types that show. */
static u32 add_headers(struct rng *rng, u8 *frame, u32 at, u8 *next, bool is_ip6, bool *shows)
{
	bool is_hidden = !is_ip6 && (next[-3] & 0x1f || next[-2]);

	*next = pick(rng, IPPROTO_TCP, IPPROTO_ICMPV6, IPPROTO_NONE);
	shows[*next] = true;
	for (u32 left = below(rng, 5), type = *next; left; left--) {
		u32 units = below(rng, 4), size = 8 * (units + 1);
		u8 *header = frame + at;

		/* The final type moves on to the new header. */
		*next = is_ip6 ? pick(rng, IPPROTO_HOPOPTS, IPPROTO_ROUTING, IPPROTO_DSTOPTS,
				      IPPROTO_FRAGMENT, IPPROTO_AH) : IPPROTO_AH;
		shows[type] = !is_hidden;
		shows[*next] = true;
		header[0] = type;
		header[1] = units;
		if (is_hidden)
			return at + size;
		if (*next == IPPROTO_AH)
			size = 4 * (units + 2);
		if (*next == IPPROTO_FRAGMENT) {
			size = 8;
			is_hidden = one_in(rng, 3);
			store_bytes(header + 2, 2, true, is_hidden ? 8 << below(rng, 13) : 1);
		}
		next = header;
		at += size;
	}
	return at;
}

static void header_chains(struct rng *rng, u32 effort)
{
	static const char *const families[] = { "ip", "ip6", "" };
	struct program program = {};

	for (u32 i = 0; i < 3000 * effort; i++) {
		u8 frame[FRAME_SIZE], wanted = pick(rng, 6, 6, 58, 58, 59, 0, 43, 44, 51, 60);
		bool is_ip6 = !one_in(rng, 3), is_tagged = one_in(rng, 3), shows[256] = {};
		u32 family = below(rng, 3), ip = is_tagged ? 18 : 14, words = between(rng, 5, 8);
		char text[100];
		u32 length;

		for (u32 at = 0; at < sizeof(frame); at++)
			frame[at] = pick(rng, 0, 1, 6, 51, 58, 60);
		store_bytes(frame + 12, 2, true, 0x8100);
		store_bytes(frame + ip - 2, 2, true, is_ip6 ? 0x86dd : 0x0800);
		frame[ip] = is_ip6 ? 0x60 : 0x40 | words;
		store_bytes(frame + ip + 6, 2, true, pick(rng, 0, 0x2000, 0x4000, 0x2001));
		length = add_headers(rng, frame, ip + (is_ip6 ? 40 : 4 * words),
				     frame + ip + (is_ip6 ? 6 : 9), is_ip6, shows);
		sprintf(text, "%s%s protochain %u and len > 20", is_tagged ? "vlan and " : "",
			families[family], wanted);
		expect(!compile(text, &program) && matches(&program, frame, length) ==
		       (shows[wanted] && family != !is_ip6), "%s, case %u", text, i);
	}
	program_free(&program);
}

static void limits(struct rng *rng, u32 effort)
{
	static const struct {
		const char *start, *repeated, *end;
		u32 count;
		const char *reason;
	} rows[] = {
		{ "port ", "%u or ", "0", MAX_TERMS - 1, NULL },
		{ "port ", "%u or ", "0", MAX_TERMS, "block_list.c" },
		{ "port ", "%u or ", "0", 50000, "block_list.c" },
		{ "geneve and port ", "%u or ", "0", 200, "depend on each other" },
		{ "", "vlan %u or ", "vlan", 200, "depend on each other" },
		{ "len = ", "%u + ", "0", 4000, "depend on each other" },
		{ "", "port %u or ", "port 70000", 100, "in 'port 70000'" },
		{ "", "port %u or ", "(port 70000)", 100, "65535" },
	};
	struct program program = {};

	for (u32 i = 0; i < ARRAY_SIZE(rows); i++) {
		char *text = text_of(fputs(rows[i].start, out),
				     print_ports(out, rows[i].repeated, rows[i].count),
				     fputs(rows[i].end, out));

		expect(rows[i].reason ? is_refused(text, rows[i].reason) : !compile(text, &program),
		       "row %u: %s", i, pju_error());
		free(text);
	}
	program_free(&program);
}

/* The most branches on any path through the fast path, after the "tests" pass. */
static u32 longest_path(const struct program *program)
{
	struct pj_request request = { .filter = program->filter, .count = program->count };
	struct pj_function fallback = {}, fast_path = { .fallback = &fallback };
	struct pj_image image = {};
	struct pj_compiler c = {
		.request = &request, .image = &image, .function = &fast_path,
		.resources.program_size = program->count,
	};
	struct pj_classic_filter filter = { .c = &c };
	struct pj_classic_block *b;
	u32 longest;
	bool again;

	pj_find_classic_blocks(&filter);
	pj_number_classic_values(&filter);
	pj_thread_classic_jumps(&filter);
	pj_share_classic_blocks(&filter);
	pj_build_search_trees(&filter);
	do {
		again = false;
		for (b = filter.final; b; b = b->previous) {
			for (u32 i = 0; i < 2 && b->next[i]; i++) {
				char *length = (char *)b->next[i]->data + !!b->next[1];

				again |= length > (char *)b->data;
				b->data = max(length, (char *)b->data);
			}
		}
	} while (again);
	longest = c.error ? U32_MAX : (unsigned long)filter.entry->data;
	pj_free_arena(&c, &c.resources.scratch);
	return longest;
}

static void print_pairs(struct rng *rng, FILE *out, const char *format, u32 count)
{
	while (count--) {
		u32 first = between(rng, 1, 64);

		fprintf(out, format, first, below(rng, 100));
	}
}

static void search_trees(struct rng *rng, u32 effort)
{
	/* Each is printed with two random numbers. */
	static const char *const rows[][3] = {
		{ "arp", " or host 10.%u.%u.1", "" },
		{ "ip", " and not src host 10.%u.%u.1", "" },
		{ "vlan and (net 192.0.2.0/25", " or net 10.%u.%u.0/24", ") and not port 53" },
		{ "icmp", " or host 2001:db8:%x::%x", "" },
		{ "icmp", " or dst net 2001:%x%02x::/32", "" },
		{ "icmp", " or ether host 2:0:0:0:%x:%x", "" },
		{ "(port 1", " or port %u%02u", ") and not port 1000" },
		{ "icmp", " or udp portrange %1$u%2$02u0-%1$u%2$02u3", "" },
	};
	struct program program = {};

	for (u32 i = 0; i < ARRAY_SIZE(rows); i++) {
		char *text = text_of(fputs(rows[i][0], out), print_pairs(rng, out, rows[i][1], 1000),
				     fputs(rows[i][2], out));
		u32 branches = compile(text, &program) ? U32_MAX : longest_path(&program);

		expect(branches < 100, "%s: %u branches", rows[i][1], branches);
		free(text);
	}
	program_free(&program);
}

const struct property expression_properties[] = {
	{ "an expression linked from its terms matches as libpcap's whole does", pieces },
	{ "an expression that can never match is refused", contradictions },
	{ "an expression that can match is accepted", possibilities },
	{ "an expression keeps the test that libpcap's optimiser drops", optimiser_fault },
	{ "an expression reads the direction and the device", direction_and_device },
	{ "an expression with protochain finds each header that shows", header_chains },
	{ "an expression past a limit is refused", limits },
	{ "an expression that lists 1,000 things becomes search trees", search_trees },
	{}
};
