// SPDX-License-Identifier: GPL-2.0
/*
 * On MIPS and ARMv5, a raw program gets a second image, for unaligned buffers, when
 * it is attached or first run on one. Packets on a tun device all need it.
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

FIXTURE(alignment) {
	int tunnel, ifindex, receiver;
};

static bool needs_alignment(void)
{
	struct predjit_target target;

	MUST(request(PREDJIT_IOC_TARGET, &target));
	return target.family == PREDJIT_FAMILY_MIPS ||
	       (target.family == PREDJIT_FAMILY_ARM && !(target.features & PREDJIT_ARM_V6));
}

FIXTURE_SETUP(alignment)
{
	if (!needs_alignment())
		SKIP(return, "this CPU loads from any address");
	reload_predjit(RESERVE);
	enter_namespace();
	self->tunnel = open_tunnel(&self->ifindex);
	self->receiver = open_packet_socket(self->ifindex, ETH_P_IP);
}

/* By now the test's descriptors, and so its tunnel and its handler, have gone. */
FIXTURE_TEARDOWN_PARENT(alignment)
{
	if (needs_alignment()) {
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

static void fill_reserve(void)
{
	while (reserve_free())
		RAW(MOV(0, 0), EXIT);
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

TEST_F(alignment, run_compiles_once_and_only_at_need)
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

TEST_F(alignment, run_needs_no_room)
{
	int prog = RAW(LOAD_KEY, POINT_AT_END, MARK_LAST_BYTE, EXIT);

	fill_reserve();
	for (u32 misalignment = 0; misalignment < 8; misalignment++) {
		u8 bytes[11] = { [6] = 7, 7, 7, 7 };

		EXPECT_EQ(0x07070707, run_at(prog, misalignment, bytes, sizeof(bytes)).result);
		EXPECT_EQ(MARK, bytes[10]);
	}
}

TEST_F(alignment, atomics_see_the_true_address)
{
	int prog = RAW(MOV(0, 1), INSN(BPF_STX | BPF_ATOMIC | BPF_W, 1, 0, 0, BPF_ADD), EXIT);

	fill_reserve();
	DROP_MATCHES(prog);
	inject(self->tunnel, PACKET_SIZE, 0, 0);
	ASSERT_TRUE(EVENTUALLY(HOOK().packets == 1));
	EXPECT_EQ(1, HOOK().matches);
}

/* It matches by the key, and leaves its buffer's position in the last byte. */
#define POSITION_REPORTER() RAW(LOAD_KEY, COPY(3, 1), ALU(BPF_AND, 3, 3), POINT_AT_END, \
				INSN(BPF_STX | BPF_MEM | BPF_B, 1, 3, -1, 0), EXIT)

TEST_F(alignment, attach_compiles_once_and_packets_need_no_copy)
{
	int prog = POSITION_REPORTER();
	struct predjit_info info = { .prog = prog };
	u32 room = reserve_free();

	DROP_MATCHES(prog);
	EXPECT_LT(reserve_free(), room);
	MUST(request(PREDJIT_IOC_INFO, &info));
	EXPECT_GT(info.unaligned_size, 0);
	EXPECT_LE(info.unaligned_size, room - reserve_free());
	room = reserve_free();
	DROP_MATCHES(prog);
	EXPECT_EQ(room, reserve_free());
	EXPECT_EQ(0, INJECT_PAIR(PACKET_SIZE));
}

TEST_F(alignment, reader_gets_an_aligned_copy_without_room)
{
	int prog = RAW(COPY(0, 1), ALU(BPF_AND, 0, 2), EXIT);

	fill_reserve();
	DROP_MATCHES(prog);
	inject(self->tunnel, PACKET_SIZE, 0, 0);
	ASSERT_TRUE(EVENTUALLY(HOOK().packets == 1));
	EXPECT_EQ(1, HOOK().matches);
}

TEST_F(alignment, copies_serve_while_the_reserve_is_full)
{
	int prog = RAW(LOAD_KEY, POINT_AT_END, MARK_LAST_BYTE, EXIT);

	fill_reserve();
	DROP_MATCHES(prog);
	EXPECT_EQ(MARK, INJECT_PAIR(PACKET_SIZE));
	EXPECT_EQ(MARK, INJECT_PAIR(HUGE_SIZE));
	/* Too short for the key. */
	inject(self->tunnel, 8, 0, 3);
	EXPECT_EQ(3, receive_last_byte(self->receiver));
	EXPECT_EQ(5, HOOK().packets);
	EXPECT_EQ(2, HOOK().matches);
	EXPECT_EQ(1, HOOK().faults);
}

TEST_F(alignment, write_to_an_unaligned_buffer_alone_reaches_no_clone)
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

TEST(bad_access_for_an_unaligned_buffer_alone_is_guarded)
{
	int prog = RAW(COPY(3, 1), ALU(BPF_AND, 3, 3), INSN(BPF_JMP | BPF_JEQ | BPF_K, 3, 0, 1, 2),
		       LOAD(BPF_B, 0, 6, 0), EXIT);

	EXPECT_EQ(PREDJIT_FAULT_NONE, run_at(prog, 2, NULL, 0).fault);
	EXPECT_EQ(PREDJIT_FAULT_BOUNDS, run_at(prog, 0, NULL, 0).fault);
}

TEST(load_refuses_the_flag_for_drivers)
{
	struct bpf_insn insns[] = { MOV(0, 0), EXIT };
	struct pju_program program = { .insns = insns, .count = ARRAY_SIZE(insns) };

	EXPECT_EQ(-EINVAL, pju_load(device(), &program, &(struct predjit_load){ .flags = 2 }));
	EXPECT_CONTAINS(pju_error(), "unknown flags");
}

TEST_HARNESS_MAIN
