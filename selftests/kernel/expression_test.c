// SPDX-License-Identifier: GPL-2.0
/*
 * tcpdump expressions as handlers on a veth pair, compiled as the command does it.
 * One that names vlan must match what libpcap matches in a capture of the same
 * frames. Any other sees a frame without its tag.
 * PREDJIT_COUNT and PREDJIT_SEED choose the random ones.
 */
#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <linux/virtio_net.h>
#include <sys/socket.h>

#include "../../tools/filter/expression.h"
#include "harness.h"

/* bytecode.h gives this name to the opcode alone. */
#undef EXIT
#include "generate_expression.h"

#define FRAMES		16	/* for each random expression */
#define ADDRESSES	(2 * ETH_ALEN)
#define TAG_SIZE	4
/* The kernel drops a shorter tagged frame before any filter sees it. */
#define MIN_TAGGED	(ETH_HLEN + TAG_SIZE + 2)

struct frame {
	struct virtio_net_hdr layout;
	u8 bytes[1 << 16];
};

FIXTURE(expressions) {
	struct link link;
	enum predjit_direction direction;
	int ifindex;
	bool wire_vlan;
	struct predjit_hook counts;
};

FIXTURE_VARIANT(expressions) {
	enum predjit_direction direction;
	bool fragmented;
};

/* A VLAN tag is in the frame at egress, and stripped at ingress. */
FIXTURE_VARIANT_ADD(expressions, ingress) { PREDJIT_INGRESS };
FIXTURE_VARIANT_ADD(expressions, egress) { PREDJIT_EGRESS };
FIXTURE_VARIANT_ADD(expressions, ingress_fragments) { PREDJIT_INGRESS, .fragmented = true };
FIXTURE_VARIANT_ADD(expressions, egress_fragments) { PREDJIT_EGRESS, .fragmented = true };

FIXTURE_SETUP(expressions)
{
	stay_on_this_cpu();
	open_link(&self->link);
	self->direction = variant->direction;
	self->ifindex = variant->direction == PREDJIT_INGRESS ? self->link.far : self->link.near;
	MUST(setsockopt(self->link.sender, SOL_PACKET, PACKET_VNET_HDR, &(int){ 1 }, sizeof(int)));
}

FIXTURE_TEARDOWN(expressions)
{
}

/* Returns false if the expression is refused. */
static bool count_matches(FIXTURE_DATA(expressions) * self, const char *text)
{
	struct expression_target target = {
		pcap_open_dead(DLT_EN10MB, U16_MAX), PCAP_NETMASK_UNKNOWN, .has_sk_buff = true
	};
	struct predjit_load load = { .flags = PREDJIT_COMPILE_EXTENDED };
	struct pju_program program;
	int prog, error = compile_expression(text, &target, &program);

	pcap_close(target.handle);
	if (error)
		return false;
	prog = pju_load(device(), &program, &load);
	if (prog < 0)
		errx(1, "%s: %s", text, pju_error());
	self->wire_vlan = program.wire_vlan;
	self->counts = (struct predjit_hook){};
	MUST(attach(prog, self->ifindex, self->direction, PREDJIT_ACTION_COUNT,
		    PREDJIT_ATTACH_REPLACE | (program.wire_vlan ? PREDJIT_ATTACH_WIRE_VLAN : 0)));
	close(prog);
	pju_program_free(&program);
	return true;
}

static bool is_match(FIXTURE_DATA(expressions) * self, const struct frame *frame, u32 length)
{
	struct predjit_hook before = self->counts;
	bool is_seen;

	send_bytes(self->link.sender, frame, sizeof(frame->layout) + length);
	is_seen = EVENTUALLY((self->counts = read_hook(self->ifindex, self->direction)).packets >
			     before.packets);
	if (!is_seen || self->counts.faults)
		errx(1, "the handler did not judge the frame");
	return self->counts.matches > before.matches;
}

static bool is_tagged(const struct frame *frame)
{
	return ((const struct ethhdr *)frame->bytes)->h_proto == htons(ETH_P_8021Q);
}

/* Returns its length. A fragmented one is padded, and is split somewhere in its headers. */
static u32 generate_frame(struct rng *rng, bool fragmented, struct frame *frame)
{
	u32 length = generate_packet(rng, frame->bytes);

	length = max_t(u32, length, is_tagged(frame) ? MIN_TAGGED : ETH_HLEN);
	frame->layout.hdr_len = between(rng, ETH_HLEN, length);
	return fragmented ? fragmented_size() : length;
}

static u32 remove_tag(struct frame *frame, u32 length)
{
	if (!is_tagged(frame))
		return length;
	memmove(frame->bytes + ADDRESSES, frame->bytes + ADDRESSES + TAG_SIZE,
		length - ADDRESSES - TAG_SIZE);
	return length - TAG_SIZE;
}

static void choose_expression(FIXTURE_DATA(expressions) * self, struct rng *rng,
			      struct program *reference, char *text, size_t size)
{
	do {
		FILE *out = fmemopen(text, size, "w");

		if (one_in(rng, 8))
			print_list(rng, out, between(rng, 10, 40));
		else
			print_expression(rng, out, between(rng, 1, 7));
		fputs(one_in(rng, 4) ? " or vlan and ip" : "", out);
		fclose(out);
	} while (!libpcap_compile(text, false, reference) || !count_matches(self, text));
}

TEST_F_TIMEOUT(expressions, random_ones_agree_with_libpcap, 86400)
{
	u32 count = strtoul(getenv("PREDJIT_COUNT") ?: "16", NULL, 0), frames = count * FRAMES;
	u64 seed = strtoull(getenv("PREDJIT_SEED") ?: "1", NULL, 0);
	u32 matches = 0, tagged_matches = 0;
	struct program reference = {};
	static struct frame frame;
	static char text[8192];

	/* Each variant has expressions of its own. */
	seed += (u64)(2 * variant->fragmented + variant->direction) << 32;
	for (u32 i = 0; i < count; i++) {
		struct rng rng = { seed + i };

		choose_expression(self, &rng, &reference, text, sizeof(text));
		for (u32 sent = 0; sent < FRAMES; sent++) {
			u32 length = generate_frame(&rng, variant->fragmented, &frame);
			bool matched = is_match(self, &frame, length);

			matches += matched;
			tagged_matches += matched && is_tagged(&frame);
			if (!self->wire_vlan)
				length = remove_tag(&frame, length);
			ASSERT_EQ(!!libpcap_filter(&reference, frame.bytes, length), matched)
				TH_LOG("seed %u, frame %u: %s", (u32)(seed + i), sent, text);
		}
	}
	program_free(&reference);

	/* A single expression, as when a failure is replayed, may well match all or nothing. */
	if (count >= 16) {
		EXPECT_GT(matches, frames / 20);
		EXPECT_LT(matches, frames - frames / 20);
		EXPECT_GT(tagged_matches, 0);
	}
}

#define MACS		"020202020202 020202020204 "
#define UDP_TO_19	"0001 0013 000c 0000 cafe0042"
#define IP_UDP		"45000020 00000000 40110000 c0000201 c0000202 " UDP_TO_19
#define PPPOE		"8864 1100 0001 0022 0021 "
#define MPLS		"8847 00064140 "
/* Hop-by-hop options, an AH and destination options come before the UDP header. */
#define IP6_CHAIN	"60000000 002c0040 20010db8000000000000000000000001 "		\
			"20010db8000000000000000000000002 3300010400000000 "		\
			"3c020000000000010000000100000000 1100010400000000 " UDP_TO_19

static const char *const frames[] = {
	MACS "0800 " IP_UDP,
	MACS "8100 0007 0800 " IP_UDP,
	MACS "8100 6000 0800 " IP_UDP,
	MACS "8100 0000 8100 0000 0800 " IP_UDP,
	MACS "88a8 0007 8100 0008 0800 " IP_UDP,
	MACS "9100 0007 0800 " IP_UDP,
	MACS "8100 0007 " PPPOE IP_UDP,
	MACS "88a8 0007 8100 0008 " PPPOE IP_UDP,
	MACS "8100 0007 " MPLS IP_UDP,
	MACS "8100 0007 86dd " IP6_CHAIN,
	MACS PPPOE IP_UDP,
};

/* A bit for each frame that matches. */
static const struct {
	const char *text;
	u32 matches;
} rows[] = {
	{ "vlan", 0x3fe },
	{ "not vlan", 0x401 },
	{ "vlan 0", 0x00c },
	{ "udp or (vlan and udp)", 0x027 },
	{ "vlan 7 and vlan 8 and udp port 19", 0x010 },
	{ "vlan 7 and pppoes and udp port 19", 0x040 },
	{ "vlan and vlan and pppoes 1 and ip", 0x080 },
	{ "vlan and mpls 100 and udp", 0x100 },
	{ "ether[len - 4:4] = 0xcafe0042 and vlan and udp", 0x026 },
	{ "vlan and len = 50", 0x026 },
	{ "ether[14] & 0xe0 = 0x60 and ether proto 0x8100 and vlan", 0x004 },
	{ "vlan and ip6 protochain 17", 0x200 },
	{ "udp port 19", 0x00f },
	{ "pppoes and udp", 0x440 },
	{ "ip6 protochain 17 or len = 46", 0x20f },
};

/* Returns its length. A fragmented one has only its Ethernet header in the linear part. */
static u32 parse_frame(const char *hex, bool fragmented, struct frame *frame)
{
	size_t size, length;
	u8 *bytes;

	MUST(pju_parse_hex(hex, &bytes, &size));
	length = fragmented ? fragmented_size() : size;
	frame->layout.hdr_len = ETH_HLEN;
	memcpy(frame->bytes, bytes, size);
	free(bytes);
	return length;
}

static pcap_t *open_capture(void)
{
	char error[PCAP_ERRBUF_SIZE];
	pcap_t *capture = pcap_create("far", error);

	if (!capture || pcap_set_immediate_mode(capture, true) ||
	    pcap_set_buffer_size(capture, 1 << 18) || pcap_activate(capture) < 0)
		errx(1, "cannot capture: %s", capture ? pcap_geterr(capture) : error);
	return capture;
}

TEST_F(expressions, tags_and_tunnels_match_as_in_a_capture)
{
	pcap_t *capture = open_capture();
	struct program reference = {};
	static struct frame frame;

	for (size_t row = 0; row < ARRAY_SIZE(rows); row++) {
		const char *text = rows[row].text;
		u32 matches = 0, captured = 0;

		ASSERT_TRUE(count_matches(self, text));
		ASSERT_TRUE(libpcap_compile(text, false, &reference));
		for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
			u32 length = parse_frame(frames[i], variant->fragmented, &frame);
			struct pcap_pkthdr *header;
			const u8 *bytes;

			matches |= is_match(self, &frame, length) << i;
			ASSERT_EQ(1, pcap_next_ex(capture, &header, &bytes));
			captured |= !!libpcap_filter(&reference, bytes, header->caplen) << i;
		}
		/* Padding changes the length, and libpcap loses its way behind an AH. */
		if (!variant->fragmented || !strstr(text, "len"))
			EXPECT_EQ(rows[row].matches, matches)
				TH_LOG("%s", text);
		if (self->wire_vlan && !strstr(text, "protochain"))
			EXPECT_EQ(captured, matches)
				TH_LOG("%s", text);
	}
	program_free(&reference);
	pcap_close(capture);
}

TEST_F(expressions, direction_and_device)
{
	bool is_inbound = variant->direction == PREDJIT_INGRESS;
	static struct frame frame;
	u32 length = parse_frame(frames[1], variant->fragmented, &frame);
	char text[40];

	ASSERT_TRUE(count_matches(self, "inbound"));
	EXPECT_EQ(is_inbound, is_match(self, &frame, length));
	ASSERT_TRUE(count_matches(self, "vlan and outbound"));
	EXPECT_EQ(!is_inbound, is_match(self, &frame, length));
	sprintf(text, "ifindex %d and udp", self->link.far);
	ASSERT_TRUE(count_matches(self, text));
	EXPECT_EQ(is_inbound, is_match(self, &frame, length));
}

TEST_HARNESS_MAIN
