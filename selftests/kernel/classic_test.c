// SPDX-License-Identifier: GPL-2.0
/* Classic filters read an sk_buff as the kernel's socket filters do. */
#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include "harness.h"

#define ABSOLUTE(size, offset)	BPF_STMT(BPF_LD | BPF_ABS | (size), offset)
#define INDEXED(size, offset)	BPF_STMT(BPF_LD | BPF_IND | (size), offset)
#define ANCILLARY(name)		ABSOLUTE(BPF_W, SKF_AD_OFF + SKF_AD_##name)
#define RETURN_A		BPF_STMT(BPF_RET | BPF_A, 0)

#define INDEX		20
#define VLAN_TCI	0x6064
/* A socket filter's result shows only as a length, so values are folded below FRAME_SIZE. */
#define MODULUS		251

static const struct sock_filter loads[] = {
	BPF_STMT(BPF_LD | BPF_LEN, 0),
	ABSOLUTE(BPF_B, 0), ABSOLUTE(BPF_H, 12), ABSOLUTE(BPF_W, 11), ABSOLUTE(BPF_W, 27),
	ABSOLUTE(BPF_W, FRAME_SIZE - 4), ABSOLUTE(BPF_W, FRAME_SIZE - 3), ABSOLUTE(BPF_B, 1 << 20),
	INDEXED(BPF_H, 15), INDEXED(BPF_W, FRAME_SIZE - INDEX), INDEXED(BPF_H, SKF_NET_OFF),
	ABSOLUTE(BPF_H, SKF_LL_OFF + 12), ABSOLUTE(BPF_W, SKF_NET_OFF + 5),
	ABSOLUTE(BPF_B, SKF_LL_OFF - 1),
	ANCILLARY(PROTOCOL), ANCILLARY(PKTTYPE), ANCILLARY(IFINDEX), ANCILLARY(HATYPE),
	ANCILLARY(MARK), ANCILLARY(QUEUE), ANCILLARY(ALU_XOR_X), ANCILLARY(NLATTR),
	ANCILLARY(VLAN_TAG_PRESENT), ANCILLARY(VLAN_TAG), ANCILLARY(VLAN_TPID),
};

FIXTURE(live) {
	struct link link;
	int ifindex, tap;
	u8 *frame;
	size_t size;
};

FIXTURE_VARIANT(live) {
	enum predjit_direction direction;
	bool tagged, fragmented;
};

FIXTURE_VARIANT_ADD(live, ingress) { PREDJIT_INGRESS };
FIXTURE_VARIANT_ADD(live, stripped_tag) { PREDJIT_INGRESS, .tagged = true };
FIXTURE_VARIANT_ADD(live, fragments) { PREDJIT_INGRESS, .fragmented = true };
FIXTURE_VARIANT_ADD(live, egress) { PREDJIT_EGRESS };

FIXTURE_SETUP(live)
{
	const u16 tag[] = { htons(ETH_P_8021Q), htons(VLAN_TCI), htons(TEST_PROTOCOL) };

	open_link(&self->link);
	self->ifindex = variant->direction == PREDJIT_INGRESS ? self->link.far : self->link.near;
	self->tap = open_packet_socket(self->ifindex, ETH_P_ALL);
	MUST(setsockopt(self->link.sender, SOL_SOCKET, SO_MARK, &(int){ 77 }, sizeof(int)));
	self->size = variant->fragmented ? fragmented_size() : FRAME_SIZE;
	self->frame = make_frame(self->size, 1);
	if (variant->tagged)
		memcpy(self->frame + 2 * ETH_ALEN, tag, sizeof(tag));
}

FIXTURE_TEARDOWN(live)
{
}

/* Sends the frame past a handler and the tap. Returns whether the handler matched. */
static bool matches(const FIXTURE_DATA(live) * const self, enum predjit_direction direction,
		    int prog)
{
	MUST(attach(prog, self->ifindex, direction, PREDJIT_ACTION_COUNT, PREDJIT_ATTACH_REPLACE));
	close(prog);
	send_bytes(self->link.sender, self->frame, self->size);
	if (receive_last_byte(self->link.receiver) < 0)
		errx(1, "the frame was lost");
	return read_hook(self->ifindex, direction).matches;
}

TEST_F(live, agrees_with_a_socket_filter)
{
	int failed_loads = 0;

	for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
		struct sock_filter filter[] = {
			BPF_STMT(BPF_LD | BPF_IMM, 3), BPF_STMT(BPF_LDX | BPF_IMM, INDEX), loads[i],
			BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, MODULUS),
			BPF_STMT(BPF_ALU | BPF_ADD | BPF_K, 1),
			BPF_STMT(BPF_ALU | BPF_XOR | BPF_K, 0), RETURN_A,
		};
		struct sock_fprog source = { ARRAY_SIZE(filter), filter };
		bool loaded;
		u8 bytes[FRAME_SIZE];
		int result;

		ASSERT_EQ(0, setsockopt(self->tap, SOL_SOCKET, SO_ATTACH_FILTER, &source,
					sizeof(source)));
		loaded = matches(self, variant->direction,
				 load_classic(filter, ARRAY_SIZE(filter)));
		result = recv(self->tap, bytes, sizeof(bytes), MSG_DONTWAIT);
		EXPECT_EQ(result > 0, loaded) TH_LOG("load %zu", i);
		if (result < 0) {
			failed_loads++;
			continue;
		}

		/* Only the kernel's own result cancels out. */
		filter[ARRAY_SIZE(filter) - 2].k = result;
		EXPECT_FALSE(
			matches(self, variant->direction, load_classic(filter, ARRAY_SIZE(filter))))
		TH_LOG("load %zu", i);
		ASSERT_EQ(result, recv(self->tap, bytes, sizeof(bytes), MSG_DONTWAIT));
	}
	EXPECT_GE(failed_loads, 2);
	EXPECT_LE(failed_loads, 5);
}

static u64 run_packet(int prog, void *bytes, u32 size, struct predjit_packet packet, u32 flags)
{
	struct predjit_run run = {
		.prog_fd = prog,
		.flags = flags,
		.buffer = pju_pointer(bytes),
		.size = size,
		.misalignment = packet.fragment_size % 8,
		.packet = packet,
	};

	MUST(request(PREDJIT_IOC_RUN, &run));
	return run.result;
}

TEST(run_sets_the_packets_fields)
{
	const struct predjit_packet packet = {
		.mark = 0x12345678, .network_offset = 2, .protocol = ETH_P_IPV6, .queue = 3,
		.vlan_protocol = ETH_P_8021AD, .vlan_tci = VLAN_TCI, .type = PACKET_OTHERHOST,
	};
	const struct {
		struct sock_filter load;
		u32 value;
	} cases[] = {
		{ ANCILLARY(MARK), 0x12345678 }, { ANCILLARY(PROTOCOL), ETH_P_IPV6 },
		{ ANCILLARY(QUEUE), 3 }, { ANCILLARY(VLAN_TPID), ETH_P_8021AD },
		{ ANCILLARY(VLAN_TAG), VLAN_TCI }, { ANCILLARY(VLAN_TAG_PRESENT), 1 },
		{ ANCILLARY(PKTTYPE), PACKET_OTHERHOST }, { ANCILLARY(IFINDEX), 1 },
		{ ABSOLUTE(BPF_B, SKF_NET_OFF + 1), 'd' },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].value,
			  run_packet(CLASSIC(cases[i].load, RETURN_A), "abcd", 4, packet, 0));
	}
}

TEST(loads_span_fragments)
{
	int prog = CLASSIC(ABSOLUTE(BPF_W, 2), RETURN_A);

	for (u32 split = 0; split <= 8; split++) {
		struct predjit_packet packet = { .fragment_size = split };

		EXPECT_EQ(0x03040506, run_packet(prog, "\1\2\3\4\5\6\7", 8, packet, 0));
		EXPECT_EQ(0x03040506,
			  run_packet(prog, "\1\2\3\4\5\6\7", 8, packet, PREDJIT_RUN_KERNEL));
	}
}

TEST(netlink_attributes_are_found)
{
	struct nlattr attributes[] = { { 4, 1 }, { 12, 2 }, { 4, 3 }, { 4, 4 }, { 4, 5 } };
	const struct {
		struct sock_filter load;
		u32 start, type, found;
	} cases[] = {
		{ ANCILLARY(NLATTR), 0, 5, 16 }, { ANCILLARY(NLATTR), 0, 4, 0 },
		{ ANCILLARY(NLATTR), 17, 5, 0 }, { ANCILLARY(NLATTR_NEST), 4, 4, 12 },
		{ ANCILLARY(NLATTR_NEST), 4, 5, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int prog = CLASSIC(BPF_STMT(BPF_LD | BPF_IMM, cases[i].start),
				   BPF_STMT(BPF_LDX | BPF_IMM, cases[i].type), cases[i].load,
				   RETURN_A);

		for (u32 flags = 0; flags <= PREDJIT_RUN_KERNEL; flags++) {
			EXPECT_EQ(cases[i].found, run_packet(prog, attributes, sizeof(attributes),
							     (struct predjit_packet){}, flags));
		}
	}
}

/* A filter that started again to reach the fragment would toss twice, and pass a quarter. */
TEST(sampler_is_fair_to_fragmented_packets)
{
	int prog = CLASSIC(ANCILLARY(RANDOM), BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 1, 0, 2),
			   ABSOLUTE(BPF_B, 15), RETURN_A, BPF_STMT(BPF_RET | BPF_K, 0));
	const struct predjit_packet packet = { .fragment_size = 10 };
	u8 bytes[16] = { [15] = 1 };
	int passed = 0;

	for (int i = 0; i < 2000; i++)
		passed += run_packet(prog, bytes, sizeof(bytes), packet, 0);
	/* A fair coin strays this far less than once in 10^18 runs. */
	EXPECT_LT(abs(passed - 1000), 200);
}

TEST(unsupported_load_is_refused_by_name)
{
	struct sock_filter filter[] = { ANCILLARY(PAY_OFFSET), RETURN_A };
	struct pju_program program = { .door = PJ_DOOR_CLASSIC, .filter = filter, .count = 2 };

	EXPECT_EQ(-EOPNOTSUPP, pju_load(device(), &program, &(struct predjit_load){}));
	EXPECT_CONTAINS(pju_error(), "pay");
}

TEST_HARNESS_MAIN
