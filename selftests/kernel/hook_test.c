// SPDX-License-Identifier: GPL-2.0
/* Handlers on a live veth pair. Most match a frame whose last byte is not zero. */
#include <sched.h>
#include <signal.h>
#include <linux/if_packet.h>
#include <linux/virtio_net.h>
#include <sys/socket.h>

#include "harness.h"
#include "net_support.h"

FIXTURE(hook) {
	struct link link;
	int ifindex;
};

FIXTURE_VARIANT(hook) {
	enum predjit_direction direction;
};

FIXTURE_VARIANT_ADD(hook, ingress) { PREDJIT_INGRESS };
FIXTURE_VARIANT_ADD(hook, egress) { PREDJIT_EGRESS };

FIXTURE_SETUP(hook)
{
	open_link(&self->link);
	self->ifindex = variant->direction == PREDJIT_INGRESS ? self->link.far : self->link.near;
}

FIXTURE_TEARDOWN(hook)
{
}

#define REPLACE(prog, action) \
	attach(prog, self->ifindex, variant->direction, action, PREDJIT_ATTACH_REPLACE)
#define HOOK()		read_hook(self->ifindex, variant->direction)
#define SEEN(count)	EVENTUALLY(HOOK().packets == (count))

TEST_F(hook, each_action_on_whole_and_fragmented_frames)
{
	const size_t sizes[] = { ETH_ZLEN, ETH_ZLEN + 1, fragmented_size() };

	for (int door = PREDJIT_DOOR_RAW; door <= PREDJIT_DOOR_CLASSIC; door++) {
		int prog = load_last_byte(door);

		for (int action = PREDJIT_ACTION_COUNT; action <= PREDJIT_ACTION_KEEP; action++) {
			ASSERT_EQ(0, REPLACE(prog, action));
			for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
				send_frame(&self->link, sizes[i], 0);
				send_frame(&self->link, sizes[i], 5);
				ASSERT_TRUE(SEEN(2 * i + 2));
				if (action != PREDJIT_ACTION_KEEP)
					ASSERT_EQ(0, receive_last_byte(self->link.receiver));
				if (action != PREDJIT_ACTION_DROP)
					ASSERT_EQ(5, receive_last_byte(self->link.receiver));
				ASSERT_TRUE(nothing_waits(self->link.receiver));
			}
			EXPECT_EQ(ARRAY_SIZE(sizes), HOOK().matches);
			EXPECT_EQ(0, HOOK().faults);
			EXPECT_EQ(action, HOOK().action);
			EXPECT_EQ(door, HOOK().door);
		}
	}
}

TEST_F(hook, buffer_starts_at_the_link_header_and_any_bit_matches)
{
	int prog = RAW(LOAD(BPF_B, 3, 1, 12), MOV(0, 0),
		       INSN(BPF_JMP | BPF_JNE | BPF_K, 3, 0, 2, TEST_PROTOCOL >> 8),
		       MOV(0, 1), INSN(BPF_ALU64 | BPF_LSH | BPF_K, 0, 0, 0, 40), EXIT);

	ASSERT_EQ(0, REPLACE(prog, PREDJIT_ACTION_COUNT));
	send_frame(&self->link, FRAME_SIZE, 0);
	send_frame(&self->link, fragmented_size(), 0);
	ASSERT_EQ(0, setsockopt(self->link.sender, SOL_PACKET, PACKET_QDISC_BYPASS, &(int){ 1 },
				sizeof(int)));
	send_frame(&self->link, FRAME_SIZE, 0);
	ASSERT_TRUE(SEEN(3));
	EXPECT_EQ(3, HOOK().matches);
}

TEST_F(hook, writes_reach_the_packet_but_no_clone)
{
	const size_t sizes[] = { FRAME_SIZE, fragmented_size() };
	int prog = RAW(ADD(1, 2), STORE(BPF_B, 1, -1, 9), MOV(0, 0), EXIT), tap;

	ASSERT_EQ(0, REPLACE(prog, PREDJIT_ACTION_DROP));
	send_frame(&self->link, FRAME_SIZE, 1);
	EXPECT_EQ(9, receive_last_byte(self->link.receiver));

	/* A tap queues a clone: before the ingress hook, but after the egress hook. */
	tap = open_packet_socket(self->ifindex, ETH_P_ALL);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		send_frame(&self->link, sizes[i], 1);
		EXPECT_EQ(9, receive_last_byte(self->link.receiver));
		EXPECT_EQ(variant->direction == PREDJIT_INGRESS ? 1 : 9, receive_last_byte(tap));
	}
}

TEST_F(hook, writer_finds_the_checksum_finished)
{
	struct {
		struct virtio_net_hdr offload;
		u8 frame[ETH_ZLEN];
	} packet = { {
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
		.csum_start = ETH_ZLEN - 4,
	} };

	/* The sum is to go in the first two of these bytes. The program copies it to the last. */
	memcpy(packet.frame, make_frame(ETH_ZLEN, 0), ETH_ZLEN);
	memcpy(packet.frame + ETH_ZLEN - 4, "\0\0\x12\0", 4);
	ASSERT_EQ(0, REPLACE(RAW(ADD(1, 2), LOAD(BPF_B, 0, 1, -4),
				 INSN(BPF_STX | BPF_MEM | BPF_B, 1, 0, -1, 0), EXIT),
			     PREDJIT_ACTION_COUNT));
	ASSERT_EQ(0, setsockopt(self->link.sender, SOL_PACKET, PACKET_VNET_HDR, &(int){ 1 },
				sizeof(int)));
	send_bytes(self->link.sender, &packet, sizeof(packet));
	EXPECT_EQ(0xed, receive_last_byte(self->link.receiver));
}

TEST_F(hook, replace_misjudges_no_packet)
{
	int progs[] = { load_last_byte(PREDJIT_DOOR_RAW), load_last_byte(PREDJIT_DOOR_CLASSIC) };
	pid_t replacer;

	ASSERT_EQ(0, REPLACE(progs[0], PREDJIT_ACTION_DROP));
	replacer = MUST(fork());
	if (!replacer) {
		for (int i = 0; i < 200; i++, sched_yield())
			MUST(REPLACE(progs[i % 2], PREDJIT_ACTION_DROP));
		_exit(0);
	}
	for (int i = 0; i < 200; i++, sched_yield()) {
		send_frame(&self->link, FRAME_SIZE, 1);
		send_frame(&self->link, FRAME_SIZE, 0);
		ASSERT_EQ(0, receive_last_byte(self->link.receiver));
	}
	EXPECT_TRUE(child_succeeded(replacer));
}

TEST_F(hook, outlives_its_process_until_detached)
{
	pid_t child = MUST(fork());

	if (!child)
		_exit(REPLACE(load_last_byte(PREDJIT_DOOR_RAW), PREDJIT_ACTION_DROP) < 0);
	ASSERT_TRUE(child_succeeded(child));
	EXPECT_EQ(-EEXIST, attach(RAW(MOV(0, 0), EXIT), self->ifindex, variant->direction,
				  PREDJIT_ACTION_COUNT, 0));
	send_frame(&self->link, FRAME_SIZE, 1);
	ASSERT_TRUE(SEEN(1));

	EXPECT_EQ(-ENOENT, detach(self->ifindex, !variant->direction));
	EXPECT_EQ(0, detach(self->ifindex, variant->direction));
	EXPECT_EQ(-ENOENT, detach(self->ifindex, variant->direction));
	send_frame(&self->link, FRAME_SIZE, 2);
	EXPECT_EQ(2, receive_last_byte(self->link.receiver));
}

TEST(hooks_belong_to_a_namespace_and_go_with_their_device)
{
	int prog = load_last_byte(PREDJIT_DOOR_RAW), outer, inner;
	struct link link;

	enter_namespace();
	outer = MUST(open("/proc/self/ns/net", O_RDONLY));
	open_link(&link);
	inner = MUST(open("/proc/self/ns/net", O_RDONLY));
	ASSERT_EQ(0, attach(prog, link.near, PREDJIT_INGRESS, PREDJIT_ACTION_DROP, 0));
	ASSERT_EQ(0, attach(prog, link.near, PREDJIT_EGRESS, PREDJIT_ACTION_DROP, 0));
	ASSERT_EQ(0, attach(prog, link.far, PREDJIT_INGRESS, PREDJIT_ACTION_DROP, 0));
	EXPECT_EQ(3, count_hooks());

	ip("link set far netns /proc/%d/fd/%d", getpid(), outer);
	EXPECT_EQ(2, count_hooks());
	ASSERT_EQ(0, setns(outer, CLONE_NEWNET));
	EXPECT_EQ(0, count_hooks());
	EXPECT_EQ(-ENODEV, detach(link.near, PREDJIT_INGRESS));

	ASSERT_EQ(0, setns(inner, CLONE_NEWNET));
	ip("link del near");
	EXPECT_EQ(0, count_hooks());
	EXPECT_EQ(-ENODEV, attach(prog, link.near, PREDJIT_INGRESS, PREDJIT_ACTION_DROP, 0));
}

TEST(device_without_a_link_header)
{
	const u8 packet[20] = { 0x45 };
	int fd, ifindex;

	enter_namespace();
	fd = open_tunnel(&ifindex);
	ASSERT_EQ(0, attach(RAW(LOAD(BPF_B, 0, 1, 0), EXIT), ifindex, PREDJIT_INGRESS,
			    PREDJIT_ACTION_DROP, 0));
	ASSERT_EQ(sizeof(packet), write(fd, packet, sizeof(packet)));
	EXPECT_TRUE(EVENTUALLY(read_hook(ifindex, PREDJIT_INGRESS).matches == 1));
}

TEST_HARNESS_MAIN
