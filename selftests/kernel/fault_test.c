// SPDX-License-Identifier: GPL-2.0
/* Packets that fail a guard or cannot be judged, and the budget. */
#include <linux/if_packet.h>
#include <linux/virtio_net.h>

#include "harness.h"
#include "net_support.h"

#define TRAP		INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, PREDJIT_KFUNC_TRAP)

FIXTURE(fault) {
	struct link link;
	int ifindex;
	int near_receiver;
};

FIXTURE_VARIANT(fault) {
	enum predjit_direction direction;
	const char *place;
};

FIXTURE_VARIANT_ADD(fault, ingress) { PREDJIT_INGRESS, "far ingress" };
FIXTURE_VARIANT_ADD(fault, egress) { PREDJIT_EGRESS, "near egress" };

FIXTURE_SETUP(fault)
{
	stay_on_this_cpu();
	open_link(&self->link);
	/* The markers are sent from far, which drops them until it has its carrier. */
	ASSERT_TRUE(EVENTUALLY(is_running("far")));
	self->near_receiver = open_packet_socket(self->link.near, TEST_PROTOCOL);
	self->ifindex = variant->direction == PREDJIT_INGRESS ? self->link.far : self->link.near;
}

FIXTURE_TEARDOWN(fault)
{
}

#define ATTACH(prog, ...) \
	MUST(ADD_HANDLER(prog, self->ifindex, variant->direction, "rule", __VA_ARGS__))

/* Sends the frame, and tells whether it came through. @counted takes the handler's entry. */
static bool passes(const struct link *link, int near_receiver, const void *frame, size_t size,
		   struct predjit_hook *counted)
{
	const u8 marker[ETH_ZLEN] = { [12] = TEST_PROTOCOL >> 8, TEST_PROTOCOL & 0xff };
	u64 before = read_handler("rule").packets;

	send_bytes(link->sender, frame, size);
	if (!EVENTUALLY(read_handler("rule").packets > before))
		errx(1, "the handler did not see the frame");
	*counted = read_handler("rule");

	/* Delivery can be deferred. A marker in the other direction queues behind the frame. */
	send_bytes(link->receiver, marker, sizeof(marker));
	if (receive_last_byte(near_receiver) < 0)
		errx(1, "the marker did not arrive");
	return !nothing_waits(link->receiver);
}

#define PASSES(frame, size)	passes(&self->link, self->near_receiver, frame, size, &hook)

static int load_extended(struct sock_filter *filter, u32 count)
{
	struct predjit_load load = {
		.door = PREDJIT_DOOR_CLASSIC,
		.flags = PREDJIT_COMPILE_EXTENDED,
		.insns = pju_pointer(filter),
		.insn_count = count,
	};

	return MUST(request(PREDJIT_IOC_LOAD, &load));
}

/* Squares the first byte of the payload until it is 0: for an odd byte, for ever. */
static int load_classic_loop(void)
{
	return LOAD_LIST(load_extended, struct sock_filter,
			 BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 14),
			 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 3, 0),
			 BPF_STMT(BPF_MISC | BPF_TAX, 0), BPF_STMT(BPF_ALU | BPF_MUL | BPF_X, 0),
			 BPF_STMT(BPF_JMP | BPF_JA, -4), BPF_STMT(BPF_RET | BPF_K, 1));
}

TEST_F(fault, failed_guard_is_no_match)
{
	const struct {
		int prog;
		size_t size;
		const char *cause;
	} cases[] = {
		{ RAW(LOAD(BPF_B, 0, 1, FRAME_SIZE), EXIT), FRAME_SIZE,
		  "an access out of bounds at instruction 0" },
		{ RAW(MOV(0, 1), INSN(BPF_STX | BPF_ATOMIC | BPF_W, 1, 0, 1, BPF_ADD), EXIT),
		  ETH_ZLEN, "a misaligned atomic operation at instruction 1" },
		{ RAW(MOV(0, 1), TRAP), fragmented_size(), "a trap at instruction 1" },
	};
	int log = open_kernel_log();
	struct predjit_hook hook;
	char line[256];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		size_t size = cases[i].size;

		ATTACH(cases[i].prog, COUNT);
		EXPECT_TRUE(PASSES(make_frame(size, 1), size));
		ATTACH(cases[i].prog, DROP);
		EXPECT_TRUE(PASSES(make_frame(size, 1), size));
		ATTACH(cases[i].prog, KEEP);
		EXPECT_FALSE(PASSES(make_frame(size, 1), size));
		EXPECT_EQ(1, hook.failed_guards);
		EXPECT_EQ(1, hook.faults);
		EXPECT_EQ(0, hook.matches + hook.unjudged);

		sprintf(line, "%s: handler 'rule' dropped a packet that failed a guard: %s",
			variant->place, cases[i].cause);
		EXPECT_EQ(1, count_log_lines(log, line));
	}
}

TEST_F(fault, allow_list_holds_against_ip_options)
{
	u8 *frame = make_frame(14 + 60 + 8, 0);
	struct predjit_hook hook;

	/* UDP to port 443, behind 40 bytes of options and with no payload. */
	frame[14] = 0x4f;
	frame[23] = IPPROTO_UDP;
	memcpy(frame + 14 + 60, "\0\1\1\xbb", 4);
	ATTACH(load_handler("allow_https"), KEEP);
	EXPECT_FALSE(PASSES(frame, 14 + 60 + 8));
	EXPECT_EQ(1, hook.failed_guards);

	/* The fault must not cling to the next packet. */
	frame[23] = IPPROTO_TCP;
	frame[14 + 60 + 13] = 2;
	EXPECT_TRUE(PASSES(frame, 14 + 60 + 20));
	frame[14 + 60 + 3]++;
	EXPECT_FALSE(PASSES(frame, 14 + 60 + 20));
	EXPECT_EQ(1, hook.failed_guards);
}

TEST_F(fault, endless_loop_is_dropped_unless_counting)
{
	const int progs[] = { load_handler("has_md5"), load_classic_loop() };
	u8 *frame = make_frame(58, 0);
	int log = open_kernel_log();
	struct predjit_hook hook;

	/* An option of length 0, and an odd number to square. */
	frame[14] = 0x45;
	frame[23] = IPPROTO_TCP;
	memcpy(frame + 54, "\2\0\0\0", 4);
	for (size_t i = 0; i < ARRAY_SIZE(progs); i++) {
		ATTACH(progs[i], COUNT);
		EXPECT_TRUE(PASSES(frame, 58));
		ATTACH(progs[i], KEEP);
		EXPECT_FALSE(PASSES(frame, 58));
		ATTACH(progs[i], DROP);
		EXPECT_FALSE(PASSES(frame, 58));
		EXPECT_EQ(1, hook.unjudged);
		EXPECT_EQ(1, hook.faults);
		EXPECT_EQ(0, hook.matches + hook.failed_guards);
		EXPECT_EQ(2, count_log_lines(log, "dropped a packet that it could not judge: the loop budget"));
	}
}

static u8 *make_spinner(size_t size, u32 iterations)
{
	u8 *frame = make_frame(size, 0);

	iterations = htonl(iterations);
	memcpy(frame + size - 4, &iterations, 4);
	return frame;
}

static u32 run_fault(int prog, void *bytes, u32 size, u32 budget)
{
	struct predjit_run run = {
		.prog_fd = prog, .buffer = pju_pointer(bytes), .size = size, .budget = budget,
	};

	MUST(request(PREDJIT_IOC_RUN, &run));
	return run.fault;
}

/* The most iterations that a run with this budget completes. */
static u32 most_iterations(int prog, u32 budget)
{
	u32 low = 0, high = budget;

	while (low + 1 < high) {
		u32 middle = (low + high) / 2;

		if (run_fault(prog, make_spinner(ETH_ZLEN, middle), ETH_ZLEN, budget))
			high = middle;
		else
			low = middle;
	}
	return low;
}

TEST_F(fault, budget_follows_the_size_unless_it_is_given)
{
	const struct { u32 size, given, budget; } cases[] = {
		{ 60, 0, 16384 + 2048 * 60 },
		{ 200, 0, 16384 + 2048 * 200 },
		{ 200, 5000, 5000 },
		{ 60, 300000, 300000 },
	};
	int prog = load_handler("spin");
	struct predjit_hook hook;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		u32 size = cases[i].size, most = most_iterations(prog, cases[i].budget);

		ASSERT_GT(most, cases[i].budget / 32);
		ATTACH(prog, DROP, .budget = cases[i].given);
		EXPECT_TRUE(PASSES(make_spinner(size, most), size));
		EXPECT_FALSE(PASSES(make_spinner(size, most + 1), size));
		EXPECT_EQ(cases[i].given, hook.budget);
	}
}

TEST_F(fault, writer_gives_up_on_too_many_segments)
{
	struct {
		struct virtio_net_hdr offload;
		u8 frame[5000];
	} packet = { {
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM, .gso_type = VIRTIO_NET_HDR_GSO_TCPV4,
		.hdr_len = 54, .gso_size = 8, .csum_start = 34, .csum_offset = 16,
	}, {
		[12] = 0x08, [14] = 0x45, [16] = 4986 >> 8, 4986 & 0xff, [23] = IPPROTO_TCP,
		[46] = 0x50,
	} };
	int log = open_kernel_log(), prog = load_handler("stamp");
	struct predjit_hook hook;

	/* On ingress, the device must hand on a GSO packet that it has not checked. */
	if (variant->direction == PREDJIT_INGRESS) {
		close(self->link.sender);
		self->link.sender = open_tap(&self->ifindex);
	} else {
		MUST(setsockopt(self->link.sender, SOL_PACKET, PACKET_VNET_HDR, &(int){ 1 },
				sizeof(int)));
	}
	ATTACH(prog, KEEP);
	PASSES(&packet, sizeof(packet));
	EXPECT_EQ(1, hook.unjudged);
	EXPECT_EQ(1, count_log_lines(log, "dropped a packet that it could not judge: its size"));
}

TEST_F(fault, log_is_limited_and_names_stay_text)
{
	int log = open_kernel_log();

	MUST(ADD_HANDLER(RAW(TRAP), self->ifindex, variant->direction, "a\n\033[2J%s", KEEP));
	for (int i = 0; i < 100; i++)
		send_frame(&self->link, FRAME_SIZE, 0);
	ASSERT_TRUE(EVENTUALLY(read_hook(self->ifindex, variant->direction).faults == 100));
	/* The log's reader gets each backslash escaped once more. */
	EXPECT_EQ(5, count_log_lines(log, "handler 'a\\x5cx0a\\x5cx1b[2J%s' dropped"));
}

TEST(run_reports_the_budget_of_a_classic_loop)
{
	int prog = load_classic_loop();
	u8 bytes[16] = { [14] = 2 };

	EXPECT_EQ(PREDJIT_FAULT_NONE, run_fault(prog, bytes, sizeof(bytes), 1000));
	EXPECT_EQ(PREDJIT_FAULT_BUDGET, run_fault(prog, bytes, sizeof(bytes), 4));
	bytes[14] = 3;
	EXPECT_EQ(PREDJIT_FAULT_BUDGET, run_fault(prog, bytes, sizeof(bytes), 1000));
}

TEST(run_has_the_largest_budget_by_default)
{
	int prog = load_handler("spin");

	EXPECT_EQ(PREDJIT_FAULT_NONE, run_fault(prog, make_spinner(60, 1 << 20), 60, 0));
	EXPECT_EQ(PREDJIT_FAULT_BUDGET, run_fault(prog, make_spinner(60, 1 << 26), 60, 0));
}

TEST(attach_refuses_less_budget_than_the_load_promised)
{
	struct bpf_insn insns[] = { MOV(0, 0), EXIT };
	struct predjit_load load = {
		.insns = pju_pointer(insns), .insn_count = 2, .budget = 99999,
	};
	int prog = MUST(request(PREDJIT_IOC_LOAD, &load));
	char log[PREDJIT_LOG_SIZE];

	enter_namespace();
	EXPECT_EQ(-EINVAL, ADD_HANDLER(prog, 1, PREDJIT_INGRESS, "", COUNT, .log = pju_pointer(log),
				       .log_size = sizeof(log)));
	EXPECT_CONTAINS(log, "larger budget");
	EXPECT_EQ(-EINVAL, ADD_HANDLER(prog, 1, PREDJIT_INGRESS, "", COUNT,
				       .budget = PREDJIT_MAX_BUDGET + 1));
	EXPECT_EQ(0, ADD_HANDLER(prog, 1, PREDJIT_INGRESS, "", COUNT, .budget = 99999));
}

TEST_HARNESS_MAIN
