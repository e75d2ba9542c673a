// SPDX-License-Identifier: GPL-2.0
/*
 * Random tcpdump expressions on a veth pair. Each is at once a handler and the
 * filter of a packet socket, and the two must match the same random frames.
 * PREDJIT_COUNT and PREDJIT_SEED choose the expressions.
 */
#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <linux/virtio_net.h>
#include <sys/socket.h>

#include "harness.h"

/* The oracle gives this name to the opcode alone. */
#undef EXIT
#include "generate.h"

#define FRAMES		16	/* for each expression */
#define TAG_SIZE	4
/* The kernel drops a shorter tagged frame before any filter sees it. */
#define MIN_TAGGED	(ETH_HLEN + TAG_SIZE + 2)

FIXTURE(expressions) {
	struct link link;
	struct pcap *pcap;
	int ifindex, tap, old_jit;
	u32 matches, tagged_matches;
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
	/* A frame that the handler has counted has then passed the tap too. */
	stay_on_this_cpu();
	open_link(&self->link);
	self->ifindex = variant->direction == PREDJIT_INGRESS ? self->link.far : self->link.near;
	self->tap = open_packet_socket(self->ifindex, ETH_P_ALL);
	self->pcap = libpcap_open_live("far");
	MUST(setsockopt(self->link.sender, SOL_PACKET, PACKET_VNET_HDR, &(int){ 1 }, sizeof(int)));
	/* The kernel's JITs have faults of their own. */
	self->old_jit = set_jit("enable", 0);
}

FIXTURE_TEARDOWN(expressions)
{
	set_jit("enable", self->old_jit);
}

struct frame {
	struct virtio_net_hdr layout;
	u8 bytes[1 << 16];
};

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

/* Returns false if it exceeds net.core.optmem_max, which is small in Linux 6.1. */
static bool set_filter(int tap, const struct program *program)
{
	struct sock_fprog source = { program->count, program->filter };

	/* The old filter would count too. */
	setsockopt(tap, SOL_SOCKET, SO_DETACH_FILTER, &(int){ 0 }, sizeof(int));
	if (!setsockopt(tap, SOL_SOCKET, SO_ATTACH_FILTER, &source, sizeof(source)))
		return true;
	if (errno != ENOMEM)
		err(1, "attaching a socket filter");
	return false;
}

static void print_case(u64 seed, const struct program *program, const struct frame *frame,
		       u32 length)
{
	printf("# seed %llu: --classic '", seed);
	print_encoded(stdout, program);
	printf("'\n# %u bytes, split at %u: ", length, frame->layout.hdr_len);
	print_hex(stdout, frame->bytes, min_t(u32, length, 128));
	putchar('\n');
	fflush(stdout);
}

static void try_expression(struct __test_metadata *_metadata, FIXTURE_DATA(expressions) * self,
			   const FIXTURE_VARIANT(expressions) * variant, u64 seed)
{
	struct predjit_hook hook = {};
	struct program program = {};
	struct rng rng = { seed };
	static struct frame frame;
	int prog;

	do {
		generate_expression(&rng, one_in(&rng, 4) ? NULL : self->pcap, &program);
	} while (!set_filter(self->tap, &program));
	prog = load_classic(program.filter, program.count);
	MUST(attach(prog, self->ifindex, variant->direction, PREDJIT_ACTION_COUNT,
		    PREDJIT_ATTACH_REPLACE));
	close(prog);

	for (u32 sent = 1; sent <= FRAMES; sent++) {
		u32 length = generate_frame(&rng, variant->fragmented, &frame);
		u64 earlier_matches = hook.matches;
		bool captured;

		send_bytes(self->link.sender, &frame, sizeof(frame.layout) + length);
		ASSERT_TRUE(EVENTUALLY(
			(hook = read_hook(self->ifindex, variant->direction)).packets == sent));
		captured = recv(self->tap, NULL, 0, MSG_DONTWAIT | MSG_TRUNC) > 0;
		ASSERT_EQ(captured, hook.matches - earlier_matches)
			print_case(seed, &program, &frame, length);
		self->matches += captured;
		self->tagged_matches += captured && is_tagged(&frame);
	}
	program_free(&program);
}

TEST_F_TIMEOUT(expressions, agree_with_a_socket_filter, 86400)
{
	u32 count = strtoul(getenv("PREDJIT_COUNT") ?: "16", NULL, 0), frames = count * FRAMES;
	u64 seed = strtoull(getenv("PREDJIT_SEED") ?: "1", NULL, 0);

	/* Each variant has expressions of its own. */
	seed += (u64)(2 * variant->fragmented + variant->direction) << 32;
	for (u32 i = 0; i < count; i++)
		try_expression(_metadata, self, variant, seed + i);
	TH_LOG("%u expressions, %u frames; %u matched, %u of them tagged", count, frames,
	       self->matches, self->tagged_matches);

	/* A single expression, as when a failure is replayed, may well match all or nothing. */
	if (count >= 16) {
		EXPECT_GT(self->matches, frames / 10);
		EXPECT_LT(self->matches, frames - frames / 10);
		EXPECT_GT(self->tagged_matches, 0);
	}
}

TEST_HARNESS_MAIN
