// SPDX-License-Identifier: GPL-2.0
/* Raw programs that keep state: the ioctls, what shares the state, and several CPUs at once. */
#include <bpf/btf.h>
#include <time.h>

#include "harness.h"
#include "net_support.h"
#include "progs/globals.h"

#define UNMAPPED	8
#define LITTER		0xa5
#define RUNS		100000
#define DATAGRAMS	5
#define DATAGRAM_SIZE	200

/* The first half of a wide load. The second has the offset. */
#define GLOBALS(dst) \
	INSN(BPF_LD | BPF_IMM | BPF_DW, dst, BPF_PSEUDO_MAP_IDX_VALUE, 0, PREDJIT_DATA_GLOBALS)
#define STORE_REG(size, dst, offset, src) INSN(BPF_STX | BPF_MEM | (size), dst, src, offset, 0)

/* The counters of examples/rate_limit.c. */
struct bucket {
	u64 passed, limited;
};

/* It has no atomic operation, so on MIPS and ARMv5 its second image is compiled late. */
static const struct bpf_insn counter[] = {
	GLOBALS(3), {}, LOAD(BPF_DW, 0, 3, 0), MOV(4, 1), ADD(0, 4), STORE_REG(BPF_DW, 3, 0, 0),
	EXIT,
};

static char refusal[PREDJIT_LOG_SIZE];

/* The arguments after the program set further fields. */
#define LOAD_WITH(program, ...) request(PREDJIT_IOC_LOAD, &(struct predjit_load){	\
	.insns = pju_pointer(program), .insn_count = ARRAY_SIZE(program),		\
	.log = pju_pointer(refusal), .log_size = sizeof(refusal), __VA_ARGS__		\
})
#define LOAD_COUNTER(...)	LOAD_WITH(counter, .globals_size = sizeof(u64), __VA_ARGS__)
#define GLOBALS_WITH(...) \
	request(PREDJIT_IOC_GLOBALS, &(struct predjit_globals){ __VA_ARGS__ })

static void read_globals(int prog, void *to, u32 size)
{
	MUST(GLOBALS_WITH(.prog_fd = prog, .globals = pju_pointer(to), .globals_size = size));
}

static u64 count_of(int prog)
{
	u64 count;

	read_globals(prog, &count, sizeof(count));
	return count;
}

/* clang chooses where each variable lies, so this asks the description. */
static u64 variable(int prog, const char *name)
{
	static u64 words[8], description[2048];
	struct predjit_globals globals = {
		.prog_fd = prog,
		.globals = pju_pointer(words),
		.description = pju_pointer(description),
		.globals_size = sizeof(words),
		.description_size = sizeof(description),
	};
	const struct btf_type *all;
	struct btf *btf;

	MUST(request(PREDJIT_IOC_GLOBALS, &globals));
	btf = btf__new(description, globals.description_size);
	all = btf ? btf__type_by_id(btf, btf__type_cnt(btf) - 1) : NULL;
	for (int i = 0; all && i < btf_vlen(all); i++)
		if (!strcmp(btf__name_by_offset(btf, btf_members(all)[i].name_off), name))
			return words[btf_member_bit_offset(all, i) / 64];
	errx(1, "the description lacks %s", name);
}

static struct bucket read_bucket(int prog)
{
	return (struct bucket){ variable(prog, "passed"), variable(prog, "limited") };
}

static int load_object(const char *path)
{
	struct pju_program program;
	int prog = pju_read_object(path, NULL, &program) ?:
		   pju_load(device(), &program, &(struct predjit_load){});

	if (prog < 0)
		errx(1, "%s", pju_error());
	pju_program_free(&program);
	return prog;
}

static u64 nanoseconds(clockid_t clock)
{
	struct timespec time;

	MUST(clock_gettime(clock, &time));
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

TEST(each_load_starts_afresh_and_its_runs_share)
{
	u64 first = U32_MAX - 1;
	int prog = MUST(LOAD_COUNTER(.globals = pju_pointer(&first))), zeroed = MUST(LOAD_COUNTER());

	first = 0;
	for (u32 misalignment = 0; misalignment < 8; misalignment++) {
		struct predjit_run run = { prog, .misalignment = misalignment, .repeat = 2 };

		ASSERT_EQ(0, request(PREDJIT_IOC_RUN, &run));
		EXPECT_EQ(U32_MAX + 1ULL + 2 * misalignment, run.result);
	}
	EXPECT_EQ(U32_MAX + 15ULL, count_of(prog));
	EXPECT_EQ(1, run_on(zeroed, NULL, 0));
}

TEST(limits)
{
	const struct bpf_insn last[] = {
		GLOBALS(3), { .imm = PREDJIT_MAX_GLOBALS }, LOAD(BPF_B, 0, 3, -1),
		STORE(BPF_B, 3, -1, 9), EXIT,
	};
	int prog = MUST(LOAD_WITH(last, .globals_size = PREDJIT_MAX_GLOBALS));
	struct predjit_info info = { .prog = prog };
	struct predjit_run run = {};

	EXPECT_EQ(0, run_on(prog, NULL, 0));
	EXPECT_EQ(9, run_on(prog, NULL, 0));
	ASSERT_EQ(0, request(PREDJIT_IOC_INFO, &info));
	EXPECT_EQ(0, info.guards);
	EXPECT_EQ(0, info.writes_buffer);

	run.prog_fd = MUST(LOAD_WITH(last, .globals_size = PREDJIT_MAX_GLOBALS - 1));
	ASSERT_EQ(0, request(PREDJIT_IOC_RUN, &run));
	EXPECT_EQ(PREDJIT_FAULT_BOUNDS, run.fault);

	EXPECT_EQ(-E2BIG, LOAD_WITH(last, .globals_size = PREDJIT_MAX_GLOBALS + 1));
	EXPECT_CONTAINS(refusal, "bytes of globals; the limit is 1048576");
	EXPECT_EQ(-E2BIG, LOAD_COUNTER(.pointer_count = PREDJIT_MAX_POINTERS + 1));
	EXPECT_EQ(-E2BIG, LOAD_COUNTER(.description_size = PREDJIT_MAX_DESCRIPTION + 1));
}

TEST(load_refuses_bad_arguments)
{
	static const struct predjit_pointer bad_pointers[] = {
		{ 1, PREDJIT_DATA_GLOBALS, PREDJIT_DATA_GLOBALS },
		{ U32_MAX - 3, PREDJIT_DATA_GLOBALS, PREDJIT_DATA_GLOBALS },
		{ 0, PREDJIT_DATA_CONSTANTS, PREDJIT_DATA_GLOBALS },
		{ 0, PREDJIT_DATA_GLOBALS, PREDJIT_DATA_CONSTANTS },
		{ 0, 2, PREDJIT_DATA_GLOBALS },
		{ 0, PREDJIT_DATA_GLOBALS, 2 },
	};
	const struct sock_filter accept[] = { BPF_STMT(BPF_RET | BPF_K, 1) };

	EXPECT_EQ(-EOPNOTSUPP, LOAD_WITH(counter));
	EXPECT_EQ(-EFAULT, LOAD_COUNTER(.globals = UNMAPPED));
	EXPECT_EQ(-EFAULT, LOAD_COUNTER(.pointer_count = 1));
	EXPECT_EQ(-EFAULT, LOAD_COUNTER(.description_size = 1));
	EXPECT_EQ(-EINVAL, LOAD_COUNTER(.reserved2 = 1));
	EXPECT_EQ(-EINVAL, LOAD_WITH(accept, .door = PREDJIT_DOOR_CLASSIC, .globals_size = 8));
	EXPECT_CONTAINS(refusal, "only a raw program");
	for (size_t i = 0; i < ARRAY_SIZE(bad_pointers); i++) {
		EXPECT_EQ(-EINVAL, LOAD_COUNTER(.pointers = pju_pointer(&bad_pointers[i]),
						.pointer_count = 1));
		EXPECT_CONTAINS(refusal, "pointer 0");
	}
}

TEST(pointer_from_an_earlier_run_is_guarded)
{
	/* The first run keeps the address of its buffer, and the second reads through it. */
	const struct bpf_insn keeper[] = {
		GLOBALS(3), {}, INSN(BPF_JMP | BPF_JEQ | BPF_K, 2, 0, 1, 0),
		STORE_REG(BPF_DW, 3, 0, 1), LOAD(BPF_DW, 3, 3, 0), LOAD(BPF_B, 0, 3, 0), EXIT,
	};
	struct predjit_run run = { MUST(LOAD_WITH(keeper, .globals_size = sizeof(u64))) };

	EXPECT_EQ(7, run_on(run.prog_fd, "\7", 1));
	ASSERT_EQ(0, request(PREDJIT_IOC_RUN, &run));
	EXPECT_EQ(PREDJIT_FAULT_BOUNDS, run.fault);
}

TEST(reading_fills_only_the_room)
{
	int prog = MUST(LOAD_WITH(counter, .globals = pju_pointer("0123456789"), .globals_size = 11,
				  .description = pju_pointer("words"), .description_size = 5));
	char bytes[16], words[8];
	struct predjit_globals globals = {
		.prog_fd = prog,
		.globals = pju_pointer(memset(bytes, LITTER, sizeof(bytes))),
		.description = pju_pointer(memset(words, LITTER, sizeof(words))),
		.globals_size = 9,
		.description_size = 2,
	};

	ASSERT_EQ(0, request(PREDJIT_IOC_GLOBALS, &globals));
	EXPECT_EQ(0, memcmp(bytes, "012345678\xa5", 10));
	EXPECT_EQ(0, memcmp(words, "wo\xa5", 3));
	EXPECT_EQ(11, globals.globals_size);
	EXPECT_EQ(5, globals.description_size);

	globals.globals_size = sizeof(bytes);
	globals.description_size = sizeof(words);
	ASSERT_EQ(0, request(PREDJIT_IOC_GLOBALS, &globals));
	EXPECT_EQ(0, memcmp(bytes, "0123456789\0\xa5", 12));
	EXPECT_EQ(0, memcmp(words, "words\xa5", 6));
}

TEST(reading_refuses_bad_arguments)
{
	struct predjit_globals endless = { .flags = PREDJIT_GLOBALS_OF_HANDLER, .ifindex = 1 };
	int prog = MUST(LOAD_COUNTER());

	EXPECT_EQ(-EBADF, GLOBALS_WITH(device()));
	EXPECT_EQ(-EFAULT, GLOBALS_WITH(prog, .globals = UNMAPPED, .globals_size = 8));
	EXPECT_EQ(-EINVAL, GLOBALS_WITH(prog, .flags = 2));
	EXPECT_EQ(-EINVAL, GLOBALS_WITH(prog, .ifindex = 1));
	EXPECT_EQ(-EINVAL, GLOBALS_WITH(prog, PREDJIT_GLOBALS_OF_HANDLER, 1));
	EXPECT_EQ(-EINVAL, GLOBALS_WITH(0, PREDJIT_GLOBALS_OF_HANDLER, 1, PREDJIT_EGRESS + 1));
	EXPECT_EQ(-ENODEV, GLOBALS_WITH(0, PREDJIT_GLOBALS_OF_HANDLER, S32_MAX));
	EXPECT_EQ(-ENOENT, GLOBALS_WITH(0, PREDJIT_GLOBALS_OF_HANDLER, 1, .name = "none"));
	memset(endless.name, 'x', sizeof(endless.name));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_GLOBALS, &endless));
}

TEST(handlers_of_one_program_share)
{
	int prog = MUST(LOAD_COUNTER());
	struct link link;
	u64 count;

	open_link(&link);
	MUST(ADD_HANDLER(prog, link.near, PREDJIT_EGRESS, "out", COUNT));
	MUST(ADD_HANDLER(prog, link.far, PREDJIT_INGRESS, "in", COUNT));
	/* The second frame is run on a copy. */
	send_frame(&link, FRAME_SIZE, 1);
	send_frame(&link, fragmented_size(), 2);
	ASSERT_EQ(1, receive_last_byte(link.receiver));
	ASSERT_EQ(2, receive_last_byte(link.receiver));
	EXPECT_EQ(4, count_of(prog));

	/* The state is the program's, so it outlasts a handler and the descriptor. */
	MUST(ADD_HANDLER(prog, link.far, PREDJIT_INGRESS, "in", COUNT));
	close(prog);
	ASSERT_EQ(0, GLOBALS_WITH(0, PREDJIT_GLOBALS_OF_HANDLER, link.far, PREDJIT_INGRESS, "in",
				  .globals = pju_pointer(&count), .globals_size = sizeof(count)));
	EXPECT_EQ(4, count);

	enter_namespace();
	EXPECT_EQ(-ENODEV, GLOBALS_WITH(0, PREDJIT_GLOBALS_OF_HANDLER, link.far, .name = "in"));
}

TEST(each_datagram_runs_once)
{
	static const char *const devices[] = { "near", "far", "out", "back" };
	u8 bytes[DATAGRAMS * DATAGRAM_SIZE] = {};
	int progs[ARRAY_SIZE(devices)], receiver;

	open_hosts();
	receiver = listen_on(RECEIVER, SOCK_DGRAM, GOOD_PORT);
	/* One at a time, as a handler on an egress passes the datagrams on singly. */
	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		int sender = open_gso_sender(RECEIVER_IPV4, DATAGRAM_SIZE);
		int ifindex = enter_device(devices[i]);

		progs[i] = MUST(LOAD_COUNTER());
		MUST(ADD_HANDLER(progs[i], ifindex, i % 2 ? PREDJIT_INGRESS : PREDJIT_EGRESS, "",
				 COUNT));
		send_bytes(sender, bytes, sizeof(bytes));
		for (int j = 0; j < DATAGRAMS; j++)
			ASSERT_EQ(DATAGRAM_SIZE, receive(receiver, bytes, sizeof(bytes)));
		EXPECT_EQ(DATAGRAMS, count_of(progs[i]));
		detach_all();
	}
}

TEST(clocks)
{
	static const struct { s32 helper; clockid_t clock; } clocks[] = {
		{ BPF_FUNC_ktime_get_ns, CLOCK_MONOTONIC },
		{ BPF_FUNC_ktime_get_coarse_ns, CLOCK_MONOTONIC_COARSE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		int prog = RAW(INSN(BPF_JMP | BPF_CALL, 0, 0, 0, clocks[i].helper), EXIT);
		u64 before = nanoseconds(clocks[i].clock), time = run_on(prog, NULL, 0);

		EXPECT_LE(before, time);
		EXPECT_LE(time, nanoseconds(clocks[i].clock));
	}
}

/* The example, built for 1 packet a second after a burst of 5. */
TEST(rate_limit_on_a_device)
{
	int prog = load_object("rate_limit_5.bpf.o");
	u64 start, seconds, passed;
	struct bucket bucket;
	struct link link;

	open_link(&link);
	MUST(ADD_HANDLER(prog, link.far, PREDJIT_INGRESS, "limit", DROP));
	start = nanoseconds(CLOCK_MONOTONIC);
	for (int i = 1; i <= 50; i++)
		send_frame(&link, FRAME_SIZE, i);
	ASSERT_TRUE(EVENTUALLY(read_handler("limit").packets == 50));
	seconds = (nanoseconds(CLOCK_MONOTONIC) - start) / 1000000000;
	bucket = read_bucket(prog);
	passed = bucket.passed;
	EXPECT_LE(5, passed);
	EXPECT_LE(passed, 5 + seconds);
	EXPECT_EQ(50 - passed, bucket.limited);
	EXPECT_EQ(bucket.limited, read_handler("limit").matches);
	for (u64 i = 1; i <= passed; i++)
		EXPECT_LE(i, receive_last_byte(link.receiver));

	sleep(1);
	EXPECT_TRUE(nothing_waits(link.receiver));
	send_frame(&link, FRAME_SIZE, 99);
	EXPECT_EQ(99, receive_last_byte(link.receiver));
}

/* Two processes run @prog RUNS times each. With one CPU they can only preempt each other. */
static bool run_twice_at_once(int prog)
{
	int cpus = sysconf(_SC_NPROCESSORS_ONLN);
	pid_t children[2];

	for (int i = 0; i < 2; i++) {
		struct predjit_run run = {
			prog, .buffer = pju_pointer(""), .size = i, .repeat = RUNS
		};

		children[i] = MUST(fork());
		if (!children[i]) {
			move_to_cpu(i % cpus);
			_exit(request(PREDJIT_IOC_RUN, &run) || run.fault);
		}
	}
	return child_succeeded(children[0]) & child_succeeded(children[1]);
}

TEST(contention)
{
	int prog = load_object("globals.bpf.o");
	struct shared shared;

	ASSERT_TRUE(run_twice_at_once(prog));
	read_globals(prog, &shared, sizeof(shared));
	EXPECT_EQ(2 * RUNS, shared.runs);
	EXPECT_EQ(2 * RUNS, shared.small_runs);
	EXPECT_EQ(2 * RUNS, shared.exchanges);
	EXPECT_EQ(2 * RUNS * STRIDE, shared.strides);
	EXPECT_EQ(0, shared.torn);
}

/* The example, built for 1 packet a second after a burst of RUNS. */
TEST(rate_limit_under_contention)
{
	int prog = load_object("rate_limit_100000.bpf.o");
	u64 start = nanoseconds(CLOCK_MONOTONIC);
	struct bucket bucket;

	ASSERT_TRUE(run_twice_at_once(prog));
	bucket = read_bucket(prog);
	EXPECT_EQ(2 * RUNS, bucket.passed + bucket.limited);
	EXPECT_LE(RUNS, bucket.passed);
	EXPECT_LE(bucket.passed, RUNS + (nanoseconds(CLOCK_MONOTONIC) - start) / 1000000000);
}

TEST_HARNESS_MAIN
