// SPDX-License-Identifier: GPL-2.0
/*
 * On MIPS and ARMv5, the general version of a raw program is compiled at first
 * need. Packets on a tun device start on a word, so they all need it.
 */
#include "harness.h"

#define RESERVE		"reserve_kb=2"
#define RESERVE_SIZE	2048
#define SMALLEST_BLOCK	128
#define PACKET_SIZE	40
/* More than a handler's scratch area. */
#define HUGE_SIZE	(72 << 10)
#define MARK		0x55

#define ALU(op, dst, value)	INSN(BPF_ALU64 | (op) | BPF_K, dst, 0, 0, value)
#define COPY(dst, src)		INSN(BPF_ALU64 | BPF_MOV | BPF_X, dst, src, 0, 0)
/* For a well-placed buffer this is an aligned load, and for one on a tunnel it is not. */
#define LOAD_KEY		LOAD(BPF_W, 0, 1, 6)
#define POINT_AT_END		ADD(1, 2)
#define MARK_LAST_BYTE		STORE(BPF_B, 1, -1, MARK)

FIXTURE(versions) {
	int tunnel, ifindex, receiver;
};

static bool has_two_versions(void)
{
	struct predjit_target target;

	MUST(request(PREDJIT_IOC_TARGET, &target));
	return target.family == PREDJIT_FAMILY_MIPS ||
	       (target.family == PREDJIT_FAMILY_ARM && !(target.features & PREDJIT_ARM_V6));
}

FIXTURE_SETUP(versions)
{
	if (!has_two_versions())
		SKIP(return, "this CPU needs only one version");
	reload_predjit(RESERVE);
	enter_namespace();
	self->tunnel = open_tunnel(&self->ifindex);
	self->receiver = open_packet_socket(self->ifindex, ETH_P_IP);
}

/* By now the test's descriptors, and so its tunnel and its handler, have gone. */
FIXTURE_TEARDOWN_PARENT(versions)
{
	if (has_two_versions()) {
		EXPECT_TRUE(EVENTUALLY(reserve_free() == RESERVE_SIZE));
		reload_predjit("");
	}
	close_device();
}

#define DROP_MATCHES(prog) \
	MUST(attach(prog, self->ifindex, PREDJIT_INGRESS, PREDJIT_ACTION_DROP, \
		    PREDJIT_ATTACH_REPLACE))
#define HOOK()	read_hook(self->ifindex, PREDJIT_INGRESS)

static void inject(int tunnel, size_t size, u8 key, u8 last)
{
	static u8 packet[HUGE_SIZE] = { 0x45 };

	packet[9] = key;
	packet[size - 1] = last;
	MUST(write(tunnel, packet, size));
	packet[size - 1] = 0;
}

/* Injects a match and a miss. Returns the last byte of what comes through first. */
static int inject_pair(int tunnel, int receiver, size_t size)
{
	inject(tunnel, size, 1, 1);
	inject(tunnel, size, 0, 2);
	return receive_last_byte(receiver);
}

#define INJECT_PAIR(size)	inject_pair(self->tunnel, self->receiver, size)

/* Returns the descriptor of a program that takes the last block. */
static int fill_reserve(void)
{
	int prog = -1;

	while (reserve_free())
		prog = RAW(MOV(0, 0), EXIT);
	return prog;
}

static struct predjit_run run_at(int prog, u32 misalignment, u8 *bytes, u32 size)
{
	struct predjit_run run = {
		.prog_fd = prog,
		.buffer = pju_pointer(bytes),
		.size = size,
		.misalignment = misalignment,
	};

	MUST(request(PREDJIT_IOC_RUN, &run));
	return run;
}

TEST_F(versions, run_compiles_once_and_only_at_need)
{
	int prog = RAW(COPY(0, 1), ALU(BPF_AND, 0, 3), EXIT);

	EXPECT_EQ(2, run_at(prog, 2, NULL, 0).result);
	EXPECT_EQ(2, run_at(prog, 6, NULL, 0).result);
	EXPECT_EQ(RESERVE_SIZE - SMALLEST_BLOCK, reserve_free());
	for (u32 misalignment = 0; misalignment < 8; misalignment++) {
		EXPECT_EQ(misalignment % 4, run_at(prog, misalignment, NULL, 0).result);
		EXPECT_EQ(RESERVE_SIZE - 2 * SMALLEST_BLOCK, reserve_free());
	}
}

TEST_F(versions, run_needs_no_room)
{
	int prog = RAW(LOAD_KEY, POINT_AT_END, MARK_LAST_BYTE, EXIT);

	fill_reserve();
	for (u32 misalignment = 0; misalignment < 8; misalignment++) {
		u8 bytes[11] = { [6] = 7, 7, 7, 7 };

		EXPECT_EQ(0x07070707, run_at(prog, misalignment, bytes, sizeof(bytes)).result);
		EXPECT_EQ(MARK, bytes[10]);
	}
}

TEST_F(versions, atomics_see_the_true_address)
{
	int prog = RAW(MOV(0, 1), INSN(BPF_STX | BPF_ATOMIC | BPF_W, 1, 0, 0, BPF_ADD), EXIT);

	DROP_MATCHES(prog);
	fill_reserve();
	inject(self->tunnel, PACKET_SIZE, 0, 0);
	ASSERT_TRUE(EVENTUALLY(HOOK().packets == 1));
	EXPECT_EQ(1, HOOK().matches);
}

TEST_F(versions, packets_are_judged_before_and_after)
{
	u32 room, pairs = 0;

	DROP_MATCHES(RAW(LOAD_KEY, EXIT));
	room = reserve_free();
	ASSERT_EQ(2, INJECT_PAIR(PACKET_SIZE));
	ASSERT_TRUE(EVENTUALLY(reserve_free() < room));
	while (++pairs < 10)
		ASSERT_EQ(2, INJECT_PAIR(PACKET_SIZE));
	EXPECT_EQ(2 * pairs, HOOK().packets);
	EXPECT_EQ(pairs, HOOK().matches);
	EXPECT_EQ(room - SMALLEST_BLOCK, reserve_free());
}

TEST_F(versions, copies_serve_while_the_reserve_is_full)
{
	DROP_MATCHES(RAW(LOAD_KEY, POINT_AT_END, MARK_LAST_BYTE, EXIT));
	fill_reserve();
	EXPECT_EQ(MARK, INJECT_PAIR(PACKET_SIZE));
	EXPECT_EQ(MARK, INJECT_PAIR(HUGE_SIZE));
	/* Too short for the key. */
	inject(self->tunnel, 8, 0, 3);
	EXPECT_EQ(3, receive_last_byte(self->receiver));
	EXPECT_EQ(5, HOOK().packets);
	EXPECT_EQ(2, HOOK().matches);
	EXPECT_EQ(1, HOOK().faults);
}

/* The program leaves its buffer's position in the last byte, which shows whether it got a copy. */
TEST_F(versions, handler_changes_over_once_there_is_room)
{
	int filler;

	DROP_MATCHES(RAW(LOAD_KEY, COPY(3, 1), ALU(BPF_AND, 3, 3), POINT_AT_END,
			 INSN(BPF_STX | BPF_MEM | BPF_B, 1, 3, -1, 0), EXIT));
	filler = fill_reserve();
	for (int i = 0; i < 5; i++, usleep(10000))
		ASSERT_EQ(2, INJECT_PAIR(PACKET_SIZE));
	close(filler);
	EXPECT_TRUE(EVENTUALLY(INJECT_PAIR(PACKET_SIZE) == 0));
	EXPECT_EQ(0, INJECT_PAIR(PACKET_SIZE));
}

TEST_F(versions, write_in_the_general_version_alone_reaches_no_clone)
{
	int prog = RAW(MOV(0, 0), COPY(3, 1), ALU(BPF_AND, 3, 3),
		       INSN(BPF_JMP | BPF_JEQ | BPF_K, 3, 0, 2, 2), POINT_AT_END, MARK_LAST_BYTE,
		       EXIT);
	int tap = open_packet_socket(self->ifindex, ETH_P_ALL);
	u8 byte = 0;

	run_at(prog, 0, &byte, 1);
	EXPECT_EQ(MARK, byte);
	DROP_MATCHES(prog);
	inject(self->tunnel, PACKET_SIZE, 0, 1);
	EXPECT_EQ(1, receive_last_byte(tap));
}

/* With the reserve full, each program goes while its next try is still to come. */
TEST_F(versions, programs_and_the_module_go_with_work_queued)
{
	int progs[4];

	for (size_t i = 0; i < ARRAY_SIZE(progs); i++)
		progs[i] = RAW(LOAD_KEY, EXIT);
	fill_reserve();
	for (size_t i = 0; i < ARRAY_SIZE(progs); i++) {
		run_at(progs[i], 0, NULL, 0);
		DROP_MATCHES(progs[i]);
		ASSERT_EQ(2, INJECT_PAIR(PACKET_SIZE));
	}
	close_device();
	MUST(close_range(progs[0], ~0U, 0));
	MUST(remove_module("predjit"));
	/* Work that had been left behind would now jump into the missing module. */
	usleep(500000);
	MUST(insert_module("predjit.ko", RESERVE));
}

TEST(load_refuses_what_only_a_misplaced_buffer_would_reach)
{
	struct bpf_insn insns[] = {
		COPY(3, 1), ALU(BPF_AND, 3, 3), INSN(BPF_JMP | BPF_JEQ | BPF_K, 3, 0, 1, 2),
		LOAD(BPF_B, 0, 6, 0), EXIT,
	};
	struct pju_program program = { .insns = insns, .count = ARRAY_SIZE(insns) };

	EXPECT_EQ(-EINVAL, pju_load(device(), &program, &(struct predjit_load){}));
	EXPECT_CONTAINS(pju_error(), "not a pointer");
}

TEST(load_refuses_the_flag_for_drivers)
{
	struct bpf_insn insns[] = { MOV(0, 0), EXIT };
	struct pju_program program = { .insns = insns, .count = ARRAY_SIZE(insns) };

	EXPECT_EQ(-EINVAL, pju_load(device(), &program, &(struct predjit_load){ .flags = 2 }));
	EXPECT_CONTAINS(pju_error(), "unknown flags");
}

TEST_HARNESS_MAIN
