// SPDX-License-Identifier: GPL-2.0
/* How boost reads the subprogram calls that the verifier has rewritten. */
#include "calls.h"
#include "harness.h"

#define COMPILED(off, imm)	INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, off, imm)
#define INTERPRETED(off, imm)	INSN(PJ_INTERPRETED_CALL, 0, BPF_PSEUDO_CALL, off, imm)
#define JUMP(off)		INSN(BPF_JMP | BPF_JA, 0, 0, off, 0)
#define JUMP_IF_ZERO(off)	INSN(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, off, 0)
#define LONG_JUMP(imm)		INSN(BPF_JMP32 | BPF_JA, 0, 0, 0, imm)

/* An interpreter's address, as an offset from __bpf_call_base. */
#define ADDRESS	0x1a40

static s64 target_of(struct bpf_insn call, struct bpf_insn *insns, u32 length, u32 index)
{
	struct pj_functions functions;

	insns[index] = call;
	pj_find_functions(&functions, insns, length);
	return pj_verified_target(&functions, index);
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
	EXPECT_TARGET(PJ_NO_JUMP, 0, COMPILED(0, 2));
	EXPECT_TARGET(PJ_NO_JUMP, 0, COMPILED(0, 3));
	EXPECT_TARGET(PJ_NO_JUMP, 0, COMPILED(3, ADDRESS));
	EXPECT_TARGET(PJ_NO_JUMP, 0, COMPILED(8, 2));
	EXPECT_TARGET(PJ_NO_JUMP, 9, COMPILED(-10, 0));
	EXPECT_TARGET(PJ_NO_JUMP, 0, INTERPRETED(5, ADDRESS));
	EXPECT_TARGET(PJ_NO_JUMP, 0, INTERPRETED(7, ADDRESS));
	EXPECT_TARGET(PJ_NO_JUMP, 0, INTERPRETED(16, 3));
	/* Each reading names a function. */
	EXPECT_TARGET(PJ_NO_JUMP, 0, INTERPRETED(1, 8));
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
	EXPECT_EQ(PJ_NO_JUMP, target_of((struct bpf_insn)COMPILED(1, 1), insns, length, 0));
}

TEST_HARNESS_MAIN
