// SPDX-License-Identifier: GPL-2.0
/*
 * The private forms that the compiler translates. Each case says the same thing twice: in plain
 * eBPF for the reference, and as the verifier would leave it.
 */
#include "assemble.h"
#include "emulated.h"

#define AX			12
#define PLAIN			MOCK_CONTEXT_PLAIN
#define SLICE_NS		250000000
#define TIMED_LOOPS		0xffff

#define KFUNC(callee)		INSN(CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, callee)
#define LOAD_AS(mode, size, dst, src, off) INSN(BPF_LDX | (mode) | (size), dst, src, off, 0)
#define ADDRESS(reg, offset)	OP64_REG(MOV, reg, 10), OP64(ADD, reg, offset)
#define ARGUMENTS		LOAD(DW, 2, 1, PLAIN), LOAD(DW, 3, 1, PLAIN + 8),		\
				LOAD(DW, 4, 1, PLAIN + 16), LOAD(DW, 5, 1, PLAIN + 24),		\
				LOAD(DW, 1, 1, PLAIN + 32)
/* So that the 32 bits of the result depend on all of r0. */
#define FOLD_AND_RETURN		OP64_REG(MOV, 1, 0), OP64(RSH, 1, 32), OP64(MUL, 1, 3),		\
				OP64_REG(ADD, 0, 1), RETURN

/* r6 is the packet, with at least 8 bytes. */
#define PACKET											\
	LOAD(DW, 6, 1, MOCK_CONTEXT_DATA), LOAD(DW, 7, 1, MOCK_CONTEXT_END),			\
	OP64(MOV, 0, 0), OP64(ADD, 7, -8), IF64_REG(JLE, 6, 7, 1), RETURN
/* Reads through @direct before and after a write through r0, which points there too. */
#define READ_AROUND_WRITE(direct, offset)							\
	LOAD(B, 8, direct, offset), STORE(B, 0, 0, 0x5a), STORE(B, 0, 1, 0x6b),			\
	LOAD(B, 0, direct, (offset) + 1), OP64(LSH, 0, 8), OP64_REG(OR, 0, 8), RETURN

/* What the renewal of a timed may_goto's count at r10 - 16 does. */
#define RENEW_PLAINLY										\
	HELPER(MOCK_UNKNOWN), LOAD(DW, 1, 10, -8), IF64(JNE, 1, 0, 2),				\
	STORE_REG(DW, 10, -8, 0), OP64_REG(MOV, 1, 0), OP64_REG(SUB, 0, 1),			\
	STORE(DW, 10, -16, 0), IF64(JGE, 0, SLICE_NS, 1), STORE(DW, 10, -16, TIMED_LOOPS)
#define RENEW		OP64(MOV, AX, -16), HELPER(MOCK_FOLLOW), STORE_REG(DW, 10, -16, AX)

static const struct pair {
	const char *name;
	struct listing plain, verified;
} pairs[] = {
	{ "a kfunc returns its argument",
	  EBPF(STORE(H, 10, -8, 0x1234), ADDRESS(0, -8), READ_AROUND_WRITE(10, -8)),
	  EBPF(STORE(H, 10, -8, 0x1234), ADDRESS(1, -8), OP64(MOV, 2, 0), KFUNC(MOCK_SLICE),
	       READ_AROUND_WRITE(10, -8)) },
	{ "a kfunc returns a pointer into the packet",
	  EBPF(PACKET, OP64_REG(MOV, 0, 6), READ_AROUND_WRITE(6, 0)),
	  EBPF(PACKET, OP64(MOV, 2, 1), KFUNC(MOCK_SLICE), READ_AROUND_WRITE(6, 0)) },
	{ "a load faults",
	  EBPF(OP64(MOV, 0, 0), RETURN),
	  EBPF(OP64(MOV, 0, 1), OP64(MOV, 1, 0), LOAD_AS(PJ_PROBE_MEM, BPF_DW, 0, 1, 24), RETURN) },
	{ "an inlined helper keeps r1 to r5",
	  EBPF(ARGUMENTS, OP64_REG(MOV, 6, 1), OP64_REG(MOV, 7, 5), HELPER(MOCK_MIX_ALL),
	       IF64(JEQ, 0, 0, 2), OP64_REG(ADD, 0, 6), OP64_REG(XOR, 0, 7), RETURN),
	  EBPF(ARGUMENTS, HELPER(MOCK_INLINED),
	       IF64(JEQ, 0, 0, 2), OP64_REG(ADD, 0, 1), OP64_REG(XOR, 0, 5), RETURN) },
	{ "a timed loop gets one renewal, and keeps r0 to r5",
	  EBPF(LOAD(DW, 6, 1, PLAIN), OP64(MOV, 7, 3), STORE(DW, 10, -8, 0),
	       RENEW_PLAINLY, LOAD(DW, 2, 10, -16), OP64_REG(ADD, 6, 2), OP64(MUL, 6, 5),
	       OP64(SUB, 7, 1), IF64(JNE, 7, 0, -14), OP64_REG(MOV, 0, 6), RETURN),
	  EBPF(LOAD(DW, 0, 1, PLAIN), OP64(MOV, 5, 3), STORE(DW, 10, -8, 0),
	       RENEW, LOAD(DW, 2, 10, -16), OP64_REG(ADD, 0, 2), OP64(MUL, 0, 5),
	       OP64(SUB, 5, 1), IF64(JNE, 5, 0, -8), RETURN) },
	{ "a per-CPU address",
	  EBPF(LOAD(H, 0, 1, PLAIN), OP64(ADD, 0, MOCK_CPU_OFFSET), RETURN),
	  EBPF(LOAD(H, 2, 1, PLAIN), INSN(BPF_ALU64 | BPF_MOV | BPF_X, 0, 2, PJ_PER_CPU_MOVE, 0),
	       RETURN) },
};

static void check_pair(struct tester *tester, const struct pair *pair)
{
	static const u8 bytes[] = "a packet";
	struct trial trial = { .boost = true, .verified = &pair->verified };

	append_listing(&trial.program, &pair->plain);
	add_input(&trial, bytes, sizeof(bytes), 0);
	check(tester, &trial, pair->name);
	program_free(&trial.program);
}

static void check_extension(struct tester *tester, u8 argument, s8 bits)
{
	u8 reg = BPF_REG_1 + argument, above = 64 - abs(bits);
	u8 shift = BPF_ALU64 | (bits < 0 ? BPF_ARSH : BPF_RSH);

	check_pair(tester, &(struct pair){ "a kfunc's narrow argument",
		EBPF(ARGUMENTS, OP64(LSH, reg, above), INSN(shift, reg, 0, 0, above),
		     HELPER(MOCK_MIX_ALL), FOLD_AND_RETURN),
		EBPF(ARGUMENTS, INSN(CALL, argument, BPF_PSEUDO_KFUNC_CALL, bits, MOCK_MIX_ALL),
		     FOLD_AND_RETURN) });
}

static void check_probe(struct tester *tester, u8 size, bool extends, s16 offset)
{
	check_pair(tester, &(struct pair){ "a load that may fault",
		EBPF(LOAD_AS(extends ? BPF_MEMSX : BPF_MEM, size, 0, 1, offset), FOLD_AND_RETURN),
		EBPF(LOAD_AS(extends ? PJ_PROBE_MEMSX : PJ_PROBE_MEM, size, 0, 1, offset),
		     FOLD_AND_RETURN) });
}

void check_private_forms(struct tester *tester)
{
	static const u8 sizes[] = { BPF_B, BPF_H, BPF_W, BPF_DW };
	bool keep_whole = tester->keep_whole;

	/* The two programs of a pair cannot shrink together. */
	tester->keep_whole = true;
	for (u32 i = 0; i < ARRAY_SIZE(pairs); i++)
		check_pair(tester, &pairs[i]);
	for (u8 argument = 0; argument < 5; argument++) {
		for (s8 bits = 8; bits <= 32; bits *= 2) {
			check_extension(tester, argument, bits);
			check_extension(tester, argument, -bits);
		}
	}
	for (s16 offset = PLAIN; offset < MOCK_CONTEXT_SIZE; offset += 8) {
		for (u32 i = 0; i < ARRAY_SIZE(sizes); i++) {
			check_probe(tester, sizes[i], false, offset);
			if (sizes[i] != BPF_DW)
				check_probe(tester, sizes[i], true, offset);
		}
	}
	tester->keep_whole = keep_whole;
}
