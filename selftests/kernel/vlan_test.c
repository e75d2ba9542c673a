// SPDX-License-Identifier: GPL-2.0
/* Which VLAN tags a handler sees, by default and with PREDJIT_ATTACH_WIRE_VLAN. */
#include <net/if.h>

#include "harness.h"
#include "net_support.h"

#define ADDRESSES	(2 * ETH_ALEN)
#define TAG_SIZE	4
#define PAYLOAD		50
#define COMPARED	32
#define MAX_TAGS	4
#define DEEP		2000

/* A tag as a number: its protocol, a priority, and its VLAN. */
#define Q(id)		(ETH_P_8021Q << 16 | 0x6000 | (id))
#define AD(id)		((u32)ETH_P_8021AD << 16 | 0xa000 | (id))
#define BARE_Q0		((u32)ETH_P_8021Q << 16)

static const struct {
	u32 sent[MAX_TAGS + 1], left[MAX_TAGS + 1];
} stacks[] = {
	{ {} },
	{ { Q(7) } },
	{ { AD(7) } },
	{ { BARE_Q0 } },
	{ { Q(0), Q(0) } },
	{ { AD(0), Q(0), AD(0), BARE_Q0 } },
	{ { Q(0), AD(7) } },
	{ { Q(7), Q(0), AD(0) } },
	{ { AD(7), Q(8) }, { Q(8) } },
	{ { Q(0), AD(7), Q(0), Q(8) }, { Q(8) } },
	{ { AD(7), Q(8), Q(0) }, { Q(8), Q(0) } },
};

struct frame {
	size_t size;
	u8 bytes[ETH_HLEN + DEEP * TAG_SIZE + PAYLOAD];
};

/* @tags ends with 0. */
static void build(struct frame *frame, const u32 *tags)
{
	const u8 *plain = make_frame(ETH_HLEN + PAYLOAD, 1);
	u8 *end = mempcpy(frame->bytes, plain, ADDRESSES);

	for (; *tags; tags++)
		end = mempcpy(end, &(u32){ htonl(*tags) }, TAG_SIZE);
	end = mempcpy(end, plain + ADDRESSES, ETH_TLEN + PAYLOAD);
	frame->size = end - frame->bytes;
}

/* A program that matches only what has this frame's size and first bytes. */
static int load_recogniser(enum predjit_door door, const u32 *tags)
{
	struct bpf_insn insns[2 * COMPARED + 4] = { MOV(0, 0) }, *insn = insns + 1;
	struct sock_filter filter[COMPARED / 2 + 4], *step = filter;
	static struct frame frame;

	build(&frame, tags);
	*insn++ = (struct bpf_insn)INSN(BPF_JMP | BPF_JNE | BPF_K, 2, 0, 2 * COMPARED + 1,
					frame.size);
	for (int i = 0; i < COMPARED; i++) {
		*insn++ = (struct bpf_insn)LOAD(BPF_B, 3, 1, i);
		*insn++ = (struct bpf_insn)INSN(BPF_JMP | BPF_JNE | BPF_K, 3, 0,
						2 * (COMPARED - i) - 1, frame.bytes[i]);
	}
	*insn++ = (struct bpf_insn)MOV(0, 1);
	*insn++ = (struct bpf_insn)EXIT;
	if (door == PREDJIT_DOOR_RAW)
		return load_raw(insns, ARRAY_SIZE(insns));

	for (int i = 0; i <= COMPARED; i += 4) {
		bool last = i == COMPARED;
		u32 value = last ? frame.size : pju_read_integer(frame.bytes + i, 4, true);

		*step++ = (struct sock_filter)BPF_STMT(BPF_LD | (last ? BPF_LEN : BPF_ABS), i);
		*step++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0,
						       (COMPARED - i) / 2 + 1);
	}
	*step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 1);
	*step++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0);
	return load_classic(filter, ARRAY_SIZE(filter));
}

FIXTURE(vlan) {
	struct link link;
	int ifindex;
	struct frame frame;
};

FIXTURE_VARIANT(vlan) {
	enum predjit_direction direction;
	enum predjit_door door;
};

FIXTURE_VARIANT_ADD(vlan, raw_ingress) { PREDJIT_INGRESS, PREDJIT_DOOR_RAW };
FIXTURE_VARIANT_ADD(vlan, classic_ingress) { PREDJIT_INGRESS, PREDJIT_DOOR_CLASSIC };
FIXTURE_VARIANT_ADD(vlan, raw_egress) { PREDJIT_EGRESS, PREDJIT_DOOR_RAW };
FIXTURE_VARIANT_ADD(vlan, classic_egress) { PREDJIT_EGRESS, PREDJIT_DOOR_CLASSIC };

FIXTURE_SETUP(vlan)
{
	stay_on_this_cpu();
	open_link(&self->link);
	self->ifindex = variant->direction == PREDJIT_INGRESS ? self->link.far : self->link.near;
}

FIXTURE_TEARDOWN(vlan)
{
}

#define ATTACH(prog, ...) \
	MUST(ADD_HANDLER(prog, self->ifindex, variant->direction, __VA_ARGS__))
#define WIRE			.flags = PREDJIT_ATTACH_WIRE_VLAN
#define MATCHES(name, count)	(EVENTUALLY(read_handler(name).packets == (count)) &&	\
				 read_handler(name).matches == (count))

/* Each view follows the other, so each also shows that the other has been undone. */
TEST_F(vlan, both_views_of_each_stack_of_tags)
{
	int outer_senders[2];

	/* A frame sent through these has its outer tag set aside, as a received one has. */
	ip("link add q7 link near up type vlan id 7\n"
	   "link add ad7 link near up type vlan protocol 802.1ad id 7");
	outer_senders[0] = open_packet_socket(if_nametoindex("q7"), 0);
	outer_senders[1] = open_packet_socket(if_nametoindex("ad7"), 0);

	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		u32 sent[MAX_TAGS + 1];
		int delivered, captured, tap, frames = 2;
		u8 copy[128];

		/* Those devices give their tags no priority. */
		memcpy(sent, stacks[i].sent, sizeof(sent));
		if ((sent[0] & 0xfff) == 7)
			sent[0] &= ~0xf000;
		delivered = load_recogniser(variant->door, stacks[i].left);
		captured = load_recogniser(variant->door, sent);
		ATTACH(delivered, "first", COUNT);
		ATTACH(captured, "second", COUNT, WIRE);
		ATTACH(delivered, "third", COUNT);

		build(&self->frame, sent);
		send_bytes(self->link.sender, self->frame.bytes, self->frame.size);
		/* Now a tap holds a clone, which must stay as it was. */
		tap = open_packet_socket(self->link.far, ETH_P_ALL);
		send_bytes(self->link.sender, self->frame.bytes, self->frame.size);
		build(&self->frame, sent + !!sent[0]);
		ASSERT_EQ(self->frame.size, receive(tap, copy, sizeof(copy)));
		EXPECT_EQ(0, memcmp(copy, self->frame.bytes, self->frame.size));
		close(tap);
		if ((sent[0] & 0xfff) == 7) {
			send_bytes(outer_senders[sent[0] >> 16 == ETH_P_8021AD], self->frame.bytes,
				   self->frame.size);
			frames++;
		}
		EXPECT_TRUE(MATCHES("first", frames)) TH_LOG("stack %zu", i);
		EXPECT_TRUE(MATCHES("second", frames)) TH_LOG("stack %zu", i);
		EXPECT_TRUE(MATCHES("third", frames)) TH_LOG("stack %zu", i);
	}
}

TEST_F(vlan, drop_holds_behind_any_number_of_priority_tags)
{
	int prog = load_recogniser(variant->door, (u32[]){ 0 });
	static const int depths[] = { 1, 2, 3, 7, 9, DEEP };
	static u32 tags[DEEP + 1];

	for (size_t i = 0; i < ARRAY_SIZE(depths); i++) {
		for (int depth = 0; depth < depths[i]; depth++)
			tags[depth] = depth % 3 ? Q(0) : AD(0);
		build(&self->frame, tags);

		/* Recent kernels themselves drop a frame with more than 8. */
		if (depths[i] <= 8) {
			ATTACH(prog, "rule", KEEP);
			send_bytes(self->link.sender, self->frame.bytes, self->frame.size);
			EXPECT_EQ(1, receive_last_byte(self->link.receiver));
		}
		ATTACH(prog, "rule", DROP);
		send_bytes(self->link.sender, self->frame.bytes, self->frame.size);
		EXPECT_TRUE(MATCHES("rule", 1)) TH_LOG("%d tags", depths[i]);
		EXPECT_TRUE(nothing_waits(self->link.receiver));
	}
}

TEST(ancillary_loads_give_the_tag_that_counts)
{
	static struct frame frame;
	struct link link;

	open_link(&link);
	MUST(ADD_HANDLER(CLASSIC(BPF_STMT(BPF_LD | BPF_ABS, SKF_AD_OFF + SKF_AD_VLAN_TAG),
				 BPF_STMT(BPF_MISC | BPF_TAX, 0),
				 BPF_STMT(BPF_LD | BPF_ABS, SKF_AD_OFF + SKF_AD_PROTOCOL),
				 BPF_STMT(BPF_ALU | BPF_ADD | BPF_X, 0),
				 BPF_STMT(BPF_ALU | BPF_XOR | BPF_K, (u16)AD(7) + TEST_PROTOCOL),
				 BPF_STMT(BPF_RET | BPF_A, 0)),
			 link.far, PREDJIT_INGRESS, "differs", COUNT));
	build(&frame, (u32[]){ Q(0), AD(7), Q(0), 0 });
	send_bytes(link.sender, frame.bytes, frame.size);
	build(&frame, (u32[]){ Q(0), AD(8), Q(0), 0 });
	send_bytes(link.sender, frame.bytes, frame.size);
	ASSERT_TRUE(EVENTUALLY(read_handler("differs").packets == 2));
	EXPECT_EQ(1, read_handler("differs").matches);
}

TEST(writes_to_addresses_and_tags_are_kept)
{
	static struct frame frame;
	struct link link;
	u8 copy[128];
	int receiver;

	open_link(&link);
	ip("link add q9 link far up type vlan id 9");
	receiver = open_packet_socket(if_nametoindex("q9"), TEST_PROTOCOL);
	MUST(ADD_HANDLER(RAW(STORE(BPF_B, 1, 10, 0x11), STORE(BPF_B, 1, 14, 0x33), MOV(0, 0), EXIT),
			 link.far, PREDJIT_INGRESS, "delivered", COUNT));
	MUST(ADD_HANDLER(RAW(STORE(BPF_B, 1, 11, 0x22), STORE(BPF_B, 1, 15, 9), MOV(0, 0), EXIT),
			 link.far, PREDJIT_INGRESS, "captured", COUNT, WIRE));
	build(&frame, (u32[]){ Q(7), Q(0), 0 });
	send_bytes(link.sender, frame.bytes, frame.size);
	ASSERT_EQ(ETH_HLEN + PAYLOAD, receive(receiver, copy, sizeof(copy)));
	EXPECT_EQ(0, memcmp(copy + 10, "\x11\x22\x88\xb5\x33", 5));
}

TEST(device_that_keeps_its_tag_in_the_frame)
{
	static struct frame frame;
	struct link link;
	int prog;

	open_link(&link);
	ip("link add q7 link far up type vlan id 7 reorder_hdr off");
	prog = load_recogniser(PREDJIT_DOOR_CLASSIC, (u32[]){ 0 });
	MUST(ADD_HANDLER(prog, if_nametoindex("q7"), PREDJIT_INGRESS, "rule", DROP));
	build(&frame, (u32[]){ Q(7), 0 });
	send_bytes(link.sender, frame.bytes, frame.size);
	EXPECT_TRUE(MATCHES("rule", 1));
}

TEST_HARNESS_MAIN
