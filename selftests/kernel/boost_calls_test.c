// SPDX-License-Identifier: GPL-2.0
/* How boost reads the subprogram calls that the verifier has rewritten, and sizes their frames. */
#include <sched.h>

#include "bpf_support.h"
#include "decode.h"
#include "harness.h"

#define COMPILED(off, imm)	INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, off, imm)
#define INTERPRETED(off, imm)	INSN(PJ_INTERPRETED_CALL, 0, BPF_PSEUDO_CALL, off, imm)
#define JUMP(off)		INSN(BPF_JMP | BPF_JA, 0, 0, off, 0)
#define JUMP_IF_ZERO(off)	INSN(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, off, 0)
#define LONG_JUMP(imm)		INSN(BPF_JMP32 | BPF_JA, 0, 0, 0, imm)

/* An interpreter's address, as an offset from __bpf_call_base. */
#define ADDRESS	0x1a40

#define REFUSED	(-1)

static s64 target_of(struct bpf_insn call, struct bpf_insn *insns, u32 length, u32 index)
{
	struct pj_verified program = { insns, length };
	u32 function;

	insns[index] = call;
	pj_find_functions(&program);
	function = pj_called_function(&program, index);
	return function ? (s64)program.starts[function] : REFUSED;
}

/* Functions 1, 2 and 3 start at 2, 4 and 9. The call is instruction 0 or 9. */
static s64 target(u32 index, struct bpf_insn call)
{
	struct bpf_insn insns[] = {
		MOV(0, 0), EXIT,
		MOV(0, 1), EXIT,
		JUMP_IF_ZERO(1), EXIT, LONG_JUMP(1), EXIT, JUMP(-2),
		MOV(0, 3), EXIT,
	};

	return target_of(call, insns, ARRAY_SIZE(insns), index);
}

#define EXPECT_TARGET(wanted, index, ...) \
	EXPECT_EQ(wanted, target(index, (struct bpf_insn)__VA_ARGS__))

TEST(compiled_calls_are_read_with_or_without_the_swap)
{
	EXPECT_TARGET(2, 0, COMPILED(1, 1));
	EXPECT_TARGET(9, 0, COMPILED(8, 3));
	EXPECT_TARGET(9, 0, COMPILED(3, 8));
	EXPECT_TARGET(2, 9, COMPILED(-8, 1));
	EXPECT_TARGET(2, 9, COMPILED(1, -8));
	/* The distance, 3, is also the number of another function. */
	EXPECT_TARGET(4, 0, COMPILED(3, 2));
	EXPECT_TARGET(4, 0, COMPILED(2, 3));
}

TEST(interpreted_calls_are_read_with_or_without_the_swap)
{
	EXPECT_TARGET(4, 0, INTERPRETED(3, ADDRESS));
	EXPECT_TARGET(4, 9, INTERPRETED(-6, -ADDRESS));
	EXPECT_TARGET(4, 0, INTERPRETED(0, 3));
	EXPECT_TARGET(4, 9, INTERPRETED(15, -6));
	/* The other reading leads behind an exit, but into the middle of a function. */
	EXPECT_TARGET(9, 0, INTERPRETED(5, 8));
	/* Both readings agree. */
	EXPECT_TARGET(2, 0, INTERPRETED(1, 1));
}

TEST(other_calls_are_refused)
{
	/* A number or a distance alone, or the two of different functions. */
	EXPECT_TARGET(REFUSED, 0, COMPILED(0, 2));
	EXPECT_TARGET(REFUSED, 0, COMPILED(0, 3));
	EXPECT_TARGET(REFUSED, 0, COMPILED(3, ADDRESS));
	EXPECT_TARGET(REFUSED, 0, COMPILED(8, 2));
	EXPECT_TARGET(REFUSED, 9, COMPILED(-10, 0));
	EXPECT_TARGET(REFUSED, 0, INTERPRETED(5, ADDRESS));
	EXPECT_TARGET(REFUSED, 0, INTERPRETED(7, ADDRESS));
	EXPECT_TARGET(REFUSED, 0, INTERPRETED(16, 3));
	/* Each reading names a function. */
	EXPECT_TARGET(REFUSED, 0, INTERPRETED(1, 8));
}

TEST(distance_beyond_16_bits)
{
	static struct bpf_insn insns[0x10003];
	const u32 length = ARRAY_SIZE(insns), far = length - 1;

	/* Functions start at 2 and at far, whose distances are the same in 16 bits. */
	for (u32 i = 0; i < length; i++)
		insns[i] = (struct bpf_insn)MOV(0, 0);
	insns[1] = (struct bpf_insn)EXIT;
	insns[far - 1] = (struct bpf_insn)EXIT;
	insns[far] = (struct bpf_insn)EXIT;

	EXPECT_EQ(far, target_of((struct bpf_insn)COMPILED(2, far - 1), insns, length, 0));
	/* The kernel looks the number up by the cut distance, and so finds function 1. */
	EXPECT_EQ(REFUSED, target_of((struct bpf_insn)COMPILED(1, 1), insns, length, 0));
}

FIXTURE(frames) {
	struct bpf_object *object;
	int old_jit;
};

FIXTURE_VARIANT(frames) {
	bool jit;
};

FIXTURE_VARIANT_ADD(frames, interpreted) { false };
FIXTURE_VARIANT_ADD(frames, jited) { true };

FIXTURE_SETUP(frames)
{
	const char *obstacle;

#if defined(__powerpc__) && !defined(__powerpc64__)
	if (variant->jit)
		SKIP(return, "the kernel's PPC32 JIT can overrun its buffer on these programs");
#endif
	obstacle = choose_kernel_jit(variant->jit, &self->old_jit);
	if (obstacle)
		SKIP(return, "%s", obstacle);
	self->object = load_object("calls.bpf.o");
}

FIXTURE_TEARDOWN(frames)
{
	set_jit("enable", self->old_jit);
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

/* Boosts a program, and runs it on ETH_ZLEN bytes of which the first is 7. */
static u32 run_boosted(const struct bpf_object *object, const char *name)
{
	u8 packet[ETH_ZLEN] = { 7 };
	int bpf = program_fd(object, name);

	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet, .data_size_in = sizeof(packet));

	if (boost(bpf))
		errx(1, "%s: %s", name, pju_error());
	MUST(bpf_prog_test_run_opts(bpf, &run));
	return run.retval;
}

TEST_F(frames, stay_small_around_any_helper)
{
	unsigned int node;

	stay_on_this_cpu();
	MUST(getcpu(NULL, &node));
	EXPECT_EQ(1 + 7 + node, run_boosted(self->object, "known_helper"));
	EXPECT_EQ(1 + 7 + ETH_ZLEN, run_boosted(self->object, "other_helper"));
}

TEST_F(frames, take_the_size_that_the_verifier_found)
{
	EXPECT_EQ(12 * ETH_ZLEN + 22 * (ETH_ZLEN + 1) + 6 * (ETH_ZLEN + 2) + 30 * (ETH_ZLEN + 3),
		  run_boosted(self->object, "walk_down"));
}

TEST_HARNESS_MAIN
