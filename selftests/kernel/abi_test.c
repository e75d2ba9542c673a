// SPDX-License-Identifier: GPL-2.0
/* The ioctls: what they return, what they refuse, and whom. */
#include <sched.h>
#include <sys/mman.h>

#include "bpf_support.h"
#include "harness.h"

#define NOBODY		65534
#define UNMAPPED	8
#define LITTER		0xa5
#define RESIZED(number, size) _IOC(_IOC_DIR(number), _IOC_TYPE(number), _IOC_NR(number), size)

static const unsigned long every_ioctl[] = {
	PREDJIT_IOC_TARGET, PREDJIT_IOC_LOAD, PREDJIT_IOC_RUN, PREDJIT_IOC_INFO,
	PREDJIT_IOC_ATTACH, PREDJIT_IOC_DETACH, PREDJIT_IOC_LIST_HOOKS, PREDJIT_IOC_BOOST,
	PREDJIT_IOC_UNBOOST, PREDJIT_IOC_LIST_BOOSTS, PREDJIT_IOC_LINK, PREDJIT_IOC_LIST_CALLS,
	PREDJIT_IOC_LIST_REFUSALS, PREDJIT_IOC_LIST_SYMBOLS, PREDJIT_IOC_HIDE, PREDJIT_IOC_GLOBALS,
	PREDJIT_IOC_LIST_TARGETS,
};

static struct bpf_insn answer[] = { MOV(0, 42), EXIT };

static struct predjit_load loading(const struct bpf_insn *insns, u32 count)
{
	return (struct predjit_load){ .insns = pju_pointer(insns), .insn_count = count };
}

TEST(layout_is_the_same_on_every_board)
{
	static const size_t sizes[] = {
		24, 360, 88, 368, 296, 272, 24, 48, 8, 24, 32, 32, 24, 24, 8, 296, 32,
	};

	for (size_t i = 0; i < ARRAY_SIZE(every_ioctl); i++)
		EXPECT_EQ(sizes[i], _IOC_SIZE(every_ioctl[i]));
	EXPECT_EQ(600, sizeof(struct predjit_hook));
	EXPECT_EQ(80, sizeof(struct predjit_boosted));
	EXPECT_EQ(288, sizeof(struct predjit_refusal));
	EXPECT_EQ(296, sizeof(struct predjit_symbol));
	EXPECT_EQ(128, sizeof(struct predjit_call));
}

TEST(target_describes_this_cpu)
{
	struct predjit_target target;

	ASSERT_EQ(0, request(PREDJIT_IOC_TARGET, &target));
	EXPECT_EQ(__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, target.big_endian);
	EXPECT_LE(8 * sizeof(long), target.word_bits);
	EXPECT_LE(target.reserve_free, target.reserve_size);
}

TEST(load_gives_a_descriptor_that_runs)
{
	int prog = load_raw(answer, ARRAY_SIZE(answer));

	EXPECT_EQ(FD_CLOEXEC, fcntl(prog, F_GETFD));
	close_device();
	EXPECT_EQ(42, run_on(prog, NULL, 0));
}

TEST(refusal_names_the_instruction)
{
	struct bpf_insn insns[] = { MOV(0, 0), INSN(0xff, 0, 0, 0, 0), EXIT };
	struct predjit_load load = loading(insns, ARRAY_SIZE(insns));
	char log[PREDJIT_LOG_SIZE];

	load.log = pju_pointer(log);
	load.log_size = sizeof(log);
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_LOAD, &load));
	EXPECT_EQ(1, load.refused_insn);
	EXPECT_CONTAINS(log, "instruction 1");

	memset(log, 'x', sizeof(log));
	load.log_size = 4;
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_LOAD, &load));
	EXPECT_EQ(3, strlen(log));
	EXPECT_EQ('x', log[4]);
}

#define LOAD_WITH(field, value) ({				\
	struct predjit_load __load = loading(answer, 2);	\
								\
	__load.field = (value);					\
	request(PREDJIT_IOC_LOAD, &__load);			\
})

TEST(load_refuses_bad_arguments)
{
	struct predjit_load load = loading(answer, ARRAY_SIZE(answer));

	EXPECT_EQ(-EINVAL, LOAD_WITH(flags, 1U << 31));
	EXPECT_EQ(-EINVAL, LOAD_WITH(door, PREDJIT_DOOR_BOOST));
	EXPECT_EQ(-EINVAL, LOAD_WITH(flags, PREDJIT_COMPILE_EXTENDED));
	EXPECT_EQ(-EINVAL, LOAD_WITH(budget, PREDJIT_MAX_BUDGET + 1));
	EXPECT_EQ(-EINVAL, LOAD_WITH(reserved, 1));
	EXPECT_EQ(-EINVAL, LOAD_WITH(insn_count, 0));
	EXPECT_EQ(-E2BIG, LOAD_WITH(insn_count, PREDJIT_MAX_INSNS + 1));
	EXPECT_EQ(-E2BIG, LOAD_WITH(constants_size, PREDJIT_MAX_CONSTANTS + 1));
	EXPECT_EQ(-EFAULT, LOAD_WITH(insns, UNMAPPED));
	EXPECT_EQ(-EFAULT, LOAD_WITH(constants_size, 8));
	EXPECT_EQ(-EFAULT, LOAD_WITH(log_size, 8));

	memset(load.name, 'x', sizeof(load.name));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_LOAD, &load));
}

TEST(load_leaves_no_descriptor_if_it_cannot_answer)
{
	struct predjit_load *load = mmap(NULL, sizeof(*load), PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int next = dup(device());

	close(next);
	*load = loading(answer, ARRAY_SIZE(answer));
	ASSERT_EQ(0, mprotect(load, sizeof(*load), PROT_READ));
	EXPECT_EQ(-EFAULT, request(PREDJIT_IOC_LOAD, load));
	EXPECT_EQ(-1, fcntl(next, F_GETFD));
}

TEST(constants_are_copied)
{
	struct bpf_insn insns[] = {
		INSN(BPF_LD | BPF_IMM | BPF_DW, 3, BPF_PSEUDO_MAP_IDX_VALUE, 0, 0), {},
		LOAD(BPF_B, 0, 1, 0), ADD(3, 0), LOAD(BPF_B, 0, 3, 0), EXIT,
	};
	struct predjit_load load = loading(insns, ARRAY_SIZE(insns));
	u8 table[] = { 10, 20, 30, 40 }, index = 2;
	int prog;

	load.constants = pju_pointer(table);
	load.constants_size = sizeof(table);
	prog = request(PREDJIT_IOC_LOAD, &load);
	ASSERT_GE(prog, 0);
	memset(table, 0, sizeof(table));
	EXPECT_EQ(30, run_on(prog, &index, 1));
}

TEST(result_can_be_narrowed)
{
	/* r0 is -2, from a callee whose own result must stay whole. */
	struct bpf_insn insns[] = {
		INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 2),
		INSN(BPF_ALU64 | BPF_ARSH | BPF_K, 0, 0, 0, 1), EXIT,
		MOV(0, -4), ADD(0, 2), EXIT,
	};
	struct sock_filter accept = BPF_STMT(BPF_RET | BPF_K, 1);
	struct pju_program classic = { PJ_DOOR_CLASSIC, { .filter = &accept }, 1 };
	struct predjit_load load = loading(insns, ARRAY_SIZE(insns));
	static const u8 widths[] = { 0, 1, 8, 31, 32, 33, 63 };

	for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
		u64 mask = widths[i] ? BIT_ULL(widths[i]) - 1 : ~0ULL;

		load.flags = PREDJIT_COMPILE_CHECK | PREDJIT_COMPILE_RESULT_BITS(widths[i]);
		EXPECT_EQ(-2 & mask, run_on(MUST(request(PREDJIT_IOC_LOAD, &load)), NULL, 0));
	}
	EXPECT_EQ(-EINVAL, LOAD_WITH(flags, PREDJIT_COMPILE_RESULT_BITS(64)));
	EXPECT_EQ(-EINVAL, pju_load(device(), &classic, &load));
	EXPECT_CONTAINS(pju_error(), "only a raw program");
}

TEST(structures_can_shrink_and_grow)
{
	struct {
		struct predjit_load load;
		u64 future;
	} longer = { loading(answer, ARRAY_SIZE(answer)) };
	u32 words[16];

	EXPECT_LE(0, request(RESIZED(PREDJIT_IOC_LOAD, offsetof(struct predjit_load, constants)),
			     &longer));
	EXPECT_LE(0, request(RESIZED(PREDJIT_IOC_LOAD, sizeof(longer)), &longer));
	longer.future = 1;
	EXPECT_EQ(-E2BIG, request(RESIZED(PREDJIT_IOC_LOAD, sizeof(longer)), &longer));

	memset(words, 0xff, sizeof(words));
	EXPECT_EQ(0, request(RESIZED(PREDJIT_IOC_TARGET, 4), words));
	EXPECT_EQ(~0U, words[1]);
	EXPECT_EQ(0, request(RESIZED(PREDJIT_IOC_TARGET, sizeof(words)), words));
	EXPECT_EQ(0, words[15]);

	EXPECT_EQ(-ENOTTY, request(_IOR(PREDJIT_IOC_MAGIC, 200, u32), words));
	EXPECT_EQ(-ENOTTY, request(_IOW(PREDJIT_IOC_MAGIC, 0, struct predjit_target), words));
}

TEST(run_serves_every_alignment_and_copies_back)
{
	int prog = RAW(LOAD(BPF_DW, 0, 1, 1), STORE(BPF_W, 1, 9, -1), EXIT);

	for (u32 misalignment = 0; misalignment < 8; misalignment++) {
		u8 bytes[14] = { 0, 1, 2, 3, 4, 5, 6, 7, 8 };
		struct predjit_run run = {
			.prog_fd = prog,
			.buffer = pju_pointer(bytes),
			.size = sizeof(bytes),
			.misalignment = misalignment,
		};

		ASSERT_EQ(0, request(PREDJIT_IOC_RUN, &run));
		EXPECT_EQ(0, memcmp(&run.result, bytes + 1, 8));
		EXPECT_EQ(0, memcmp(bytes + 8, "\x08\xff\xff\xff\xff", 6));
	}
}

TEST(run_takes_the_largest_buffer)
{
	static u8 bytes[PREDJIT_MAX_BUFFER];

	bytes[sizeof(bytes) - 1] = 9;
	EXPECT_EQ(9, run_on(load_last_byte(PREDJIT_DOOR_RAW), bytes, sizeof(bytes)));
}

TEST(run_reports_a_fault)
{
	u64 bytes[2] = {};
	struct predjit_run run = {
		.prog_fd = RAW(MOV(0, 1), LOAD(BPF_B, 3, 1, 8),
			       INSN(BPF_STX | BPF_ATOMIC | BPF_W, 1, 3, 0, BPF_ADD), EXIT),
		.buffer = pju_pointer(bytes),
		.size = 8,
	};

	ASSERT_EQ(0, request(PREDJIT_IOC_RUN, &run));
	EXPECT_EQ(PREDJIT_FAULT_BOUNDS, run.fault);
	EXPECT_EQ(1, run.fault_insn);
	EXPECT_EQ(0, run.result);

	run.size = 9;
	run.misalignment = 1;
	ASSERT_EQ(0, request(PREDJIT_IOC_RUN, &run));
	EXPECT_EQ(PREDJIT_FAULT_ALIGNMENT, run.fault);
	EXPECT_EQ(2, run.fault_insn);

	run.misalignment = 0;
	ASSERT_EQ(0, request(PREDJIT_IOC_RUN, &run));
	EXPECT_EQ(PREDJIT_FAULT_NONE, run.fault);
	EXPECT_EQ(PREDJIT_NO_INSN, run.fault_insn);
	EXPECT_EQ(1, run.result);
}

TEST(run_repeats)
{
	u32 counter = 0;
	struct predjit_run run = {
		.prog_fd = RAW(MOV(0, 1), INSN(BPF_STX | BPF_ATOMIC | BPF_W, 1, 0, 0, BPF_ADD),
			       EXIT),
		.buffer = pju_pointer(&counter),
		.size = sizeof(counter),
		.repeat = 1000,
	};

	ASSERT_EQ(0, request(PREDJIT_IOC_RUN, &run));
	EXPECT_EQ(1000, counter);
	EXPECT_NE(0, run.elapsed_ns);
}

#define RUN_WITH(prog, ...) \
	request(PREDJIT_IOC_RUN, &(struct predjit_run){ .prog_fd = (prog), __VA_ARGS__ })

TEST(run_refuses_bad_arguments)
{
	int raw = load_raw(answer, ARRAY_SIZE(answer)),
	    classic = load_last_byte(PREDJIT_DOOR_CLASSIC);

	EXPECT_EQ(-EBADF, RUN_WITH(device()));
	EXPECT_EQ(-EBADF, RUN_WITH(-1));
	EXPECT_EQ(-EINVAL, RUN_WITH(raw, .flags = 1U << 31));
	EXPECT_EQ(-EINVAL, RUN_WITH(raw, .flags = PREDJIT_RUN_KERNEL));
	EXPECT_EQ(-EINVAL, RUN_WITH(raw, .misalignment = 8));
	EXPECT_EQ(-EINVAL, RUN_WITH(raw, .packet.mark = 1));
	EXPECT_EQ(-EINVAL, RUN_WITH(raw, .budget = PREDJIT_MAX_BUDGET + 1));
	EXPECT_EQ(-EINVAL, RUN_WITH(raw, .reserved = 1));
	EXPECT_EQ(-E2BIG, RUN_WITH(raw, .size = PREDJIT_MAX_BUFFER + 1));
	EXPECT_EQ(-EFAULT, RUN_WITH(raw, .buffer = UNMAPPED, .size = 1));
	EXPECT_EQ(-EINVAL, RUN_WITH(classic, .packet.fragment_size = 1));
	EXPECT_EQ(-ENODEV, RUN_WITH(classic, .packet.ifindex = 1U << 30));
}

TEST(info_gives_the_code)
{
	struct predjit_info info = { .prog = load_last_byte(PREDJIT_DOOR_RAW) };
	u32 *origins;
	u8 *code, start[8];

	ASSERT_EQ(0, pju_read_code(device(), &info, &code, &origins));
	EXPECT_STREQ("selftest", info.name);
	EXPECT_EQ(PREDJIT_DOOR_RAW, info.door);
	EXPECT_EQ(3, info.insn_count);
	EXPECT_EQ(0, info.writes_buffer);
	EXPECT_EQ(8, info.result_width);
	EXPECT_LT(info.entry, info.code_size);
	EXPECT_LT(info.usual_entry, info.code_size);
	for (u32 i = 0; i < info.code_size / 4; i++)
		EXPECT_TRUE(origins[i] < 3 || origins[i] == PREDJIT_NO_INSN);

	memset(start, 0xaa, sizeof(start));
	info = (struct predjit_info){
		.prog = info.prog,
		.code = pju_pointer(start),
		.code_capacity = 4,
	};
	ASSERT_EQ(0, request(PREDJIT_IOC_INFO, &info));
	EXPECT_EQ(0, memcmp(start, code, 4));
	EXPECT_EQ(0xaa, start[4]);
}

static bool only_zeros_follow(const char *text, size_t size)
{
	for (size_t i = strlen(text); i < size; i++)
		if (text[i])
			return false;
	return true;
}

/* The structures have no holes, which leaves their strings as the only room for stale bytes. */
TEST(strings_are_padded_with_zeros)
{
	struct predjit_info info = { .prog = load_raw(answer, ARRAY_SIZE(answer)) };
	struct predjit_hook hook;

	memset(info.name, 0xaa, sizeof(info.name));
	ASSERT_EQ(0, request(PREDJIT_IOC_INFO, &info));
	EXPECT_TRUE(only_zeros_follow(info.name, sizeof(info.name)));

	enter_namespace();
	ASSERT_EQ(0, attach(info.prog, 1, PREDJIT_INGRESS, PREDJIT_ACTION_COUNT, 0));
	hook = read_hook(1, PREDJIT_INGRESS);
	EXPECT_STREQ("lo", hook.device);
	EXPECT_TRUE(only_zeros_follow(hook.device, sizeof(hook.device)));
	EXPECT_TRUE(only_zeros_follow(hook.name, sizeof(hook.name)));
	EXPECT_TRUE(only_zeros_follow(hook.handler_name, sizeof(hook.handler_name)));
}

/* Leaves LITTER on this task's kernel stack, and in freed memory of every size. */
static void litter_the_kernel(int prog)
{
	static u8 litter[1 << 15];

	memset(litter, LITTER, sizeof(litter));
	for (u32 size = 8; size < sizeof(litter); size += size / 4)
		run_on(prog, litter, size);
	request(PREDJIT_IOC_INFO, litter);
}

static bool holds_litter(const void *bytes, size_t size)
{
	const u8 word[] = { LITTER, LITTER, LITTER, LITTER };

	return memmem(bytes, size, word, sizeof(word));
}

/* Asks, in a littered kernel, with room to spare in the argument and behind its pointers. */
#define EXPECT_CLEAN(error, number, type, ...) do {					\
	type __argument = { __VA_ARGS__ };						\
	int __result;									\
											\
	memset(&room, 0, sizeof(room));							\
	memcpy(room.argument, &__argument, sizeof(__argument));				\
	litter_the_kernel(prog);							\
	__result = request(RESIZED(number, sizeof(room.argument)), room.argument);	\
	EXPECT_EQ(error, __result < 0 ? __result : 0);					\
	EXPECT_FALSE(holds_litter(&room, sizeof(room)));				\
} while (0)

TEST(answers_hold_no_stale_memory)
{
	static struct {
		u64 argument[64];
		u8 first[4096], second[4096];
	} room;
	const u64 first = pju_pointer(room.first), second = pju_pointer(room.second);
	const struct bpf_insn invalid[] = { INSN(0xff, 0, 0, 0, 0), EXIT };
	int prog = RAW(STORE(BPF_B, 1, 0, 1), EXIT), fresh, bpf;

	stay_on_this_cpu();
	enter_namespace();
	EXPECT_CLEAN(0, PREDJIT_IOC_TARGET, struct predjit_target);
	EXPECT_CLEAN(-EINVAL, PREDJIT_IOC_LOAD, struct predjit_load,
		     .insns = pju_pointer(invalid), .insn_count = 2, .log = first,
		     .log_size = 4096);
	EXPECT_CLEAN(0, PREDJIT_IOC_LOAD, struct predjit_load, .insns = pju_pointer(answer),
		     .insn_count = 2, .log = first, .log_size = 4096);
	EXPECT_CLEAN(0, PREDJIT_IOC_RUN, struct predjit_run, .prog_fd = prog, .buffer = first,
		     .size = 99, .misalignment = 5);

	litter_the_kernel(prog);
	fresh = load_last_byte(PREDJIT_DOOR_CLASSIC);
	EXPECT_CLEAN(0, PREDJIT_IOC_INFO, struct predjit_info, .prog = fresh, .code = first,
		     .origins = second, .code_capacity = 4096);
	ASSERT_EQ(0, attach(fresh, 1, PREDJIT_INGRESS, PREDJIT_ACTION_COUNT, 0));
	EXPECT_CLEAN(0, PREDJIT_IOC_LIST_HOOKS, struct predjit_list, .entries = first,
		     .entry_size = 1024, .capacity = 4);
	if (!have_bpf_syscall())
		return;

	bpf = MUST(bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, "a", "GPL", answer, 2, NULL));
	EXPECT_CLEAN(0, PREDJIT_IOC_BOOST, struct predjit_boost, .bpf_fd = bpf, .log = first,
		     .log_size = 4096);
	EXPECT_CLEAN(-EEXIST, PREDJIT_IOC_BOOST, struct predjit_boost, .bpf_fd = bpf,
		     .log = first, .log_size = 4096);
	EXPECT_CLEAN(0, PREDJIT_IOC_INFO, struct predjit_info, .prog = program_id(bpf),
		     .flags = PREDJIT_INFO_BOOSTED, .code = first, .origins = second,
		     .code_capacity = 4096);
	EXPECT_CLEAN(0, PREDJIT_IOC_LIST_BOOSTS, struct predjit_list, .entries = first,
		     .entry_size = 1024, .capacity = 4);
	EXPECT_EQ(0, unboost(bpf));
}

TEST(other_ioctls_refuse_unknown_flags)
{
	int prog = load_raw(answer, ARRAY_SIZE(answer));

	enter_namespace();
	EXPECT_EQ(-EINVAL, attach(prog, 1, PREDJIT_INGRESS, PREDJIT_ACTION_COUNT, 8));
	EXPECT_EQ(-EINVAL, attach(prog, 1, PREDJIT_INGRESS, PREDJIT_ACTION_COUNT,
				  PREDJIT_ATTACH_ADD | PREDJIT_ATTACH_REPLACE));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_LINK, &(struct predjit_link){ 1, .flags = 1 }));
	EXPECT_EQ(-EINVAL, attach(prog, 1, 2, PREDJIT_ACTION_COUNT, 0));
	EXPECT_EQ(-EINVAL, attach(prog, 1, PREDJIT_INGRESS, 3, 0));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_DETACH, &(struct predjit_detach){ .flags = 2 }));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_INFO, &(struct predjit_info){ prog, .flags = 4 }));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_LIST_HOOKS, &(struct predjit_list){ .flags = 1 }));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = 2 }));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_LIST_CALLS,
				   &(struct predjit_list_calls){ .list.flags = 1 }));
	EXPECT_EQ(-EINVAL, request(PREDJIT_IOC_LIST_CALLS,
				   &(struct predjit_list_calls){ .reserved = 1 }));
	EXPECT_EQ(0, count_hooks());
}

/* The descriptor that was opened with privilege must be of no use without it. */
static void expect_turned_away(struct __test_metadata *_metadata)
{
	u64 zeros[64] = {};

	EXPECT_EQ(-1, open(PREDJIT_DEVICE, O_RDWR));
	for (size_t i = 0; i < ARRAY_SIZE(every_ioctl); i++)
		EXPECT_EQ(-EPERM, request(every_ioctl[i], zeros));
}

TEST(other_users_are_turned_away)
{
	device();
	ASSERT_EQ(0, setuid(NOBODY));
	expect_turned_away(_metadata);
}

TEST(user_namespaces_are_turned_away)
{
	device();
	if (unshare(CLONE_NEWUSER | CLONE_NEWNET))
		SKIP(return, "the kernel lacks user namespaces");
	expect_turned_away(_metadata);
}

/* Half of a 64-bit field. It is never an address in this process. */
static u32 random_half(const int progs[2])
{
	static const u32 edges[] = { 0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 8, 255, 4095, ~0U };

	return rand() % 8 ? edges[rand() % ARRAY_SIZE(edges)] : (u32)progs[rand() % 2];
}

TEST(random_arguments_do_no_harm)
{
	int progs[] = { load_last_byte(PREDJIT_DOOR_RAW), load_last_byte(PREDJIT_DOOR_CLASSIC) };
	int rounds = atoi(getenv("PREDJIT_RANDOM_IOCTLS") ?: "3000"), successes = 0;
	static u64 arena[1 << 14];

	enter_namespace();
	srand(1);
	for (int round = 0; round < rounds; round++) {
		unsigned long number = every_ioctl[rand() % ARRAY_SIZE(every_ioctl)];
		union {
			u64 fields[64];
			struct predjit_run run;
		} argument = {};
		int result;

		for (size_t i = 0; i < _IOC_SIZE(number) / sizeof(u64); i++)
			argument.fields[i] = rand() % 4 ? (u64)random_half(progs) << 32 |
							  random_half(progs) : pju_pointer(arena);
		if (number == PREDJIT_IOC_RUN)
			argument.run.repeat %= 4;
		if (rand() % 4 == 0)
			number = RESIZED(number, rand() % sizeof(argument));
		memcpy(arena, answer, sizeof(answer));

		result = request(number, &argument);
		successes += result >= 0;
		if (result > 0)
			close(result);
	}
	EXPECT_GT(successes, rounds / 20);
	EXPECT_EQ(7, run_on(progs[0], "\7", 1));
}

TEST_HARNESS_MAIN
