// SPDX-License-Identifier: GPL-2.0
/* What the decoder makes of the verifier's private forms: its refusals, and its calls. */
#include "assemble.h"
#include "emulated.h"

#define ARENA_MEM	0xa0

static const struct {
	struct bpf_insn insn;
	const char *words;
} obstacles[] = {
	{ INSN(CALL, 0, 3, 0, 64), "call of an unknown form" },
	{ INSN(BPF_JMP | BPF_JA | BPF_X, 0, 0, 0, 0), "table of addresses" },
	{ LOAD(DW, 0, 13, 8), "arguments on the stack" },
	{ STORE_REG(DW, 12, -8, 0), "arguments on the stack" },
	{ INSN(PJ_INTERPRETED_CALL, 0, BPF_PSEUDO_CALL, 0, 64), "unknown or ambiguous" },
	{ INSN(CALL, 0, BPF_PSEUDO_CALL, 1, 1), "unknown or ambiguous" },
	{ INSN(WIDE_LOAD, 2, BPF_PSEUDO_FUNC, 0, 0), "callback in an unknown form" },
	{ INSN(WIDE_LOAD, 2, BPF_PSEUDO_BTF_ID, 0, 0), "wide load of an unknown form" },
	{ INSN(PJ_VERIFIED_BARRIER, 0, 0, 0, 0), "Spectre" },
	{ OP32(MOV, 11, 63), "Spectre" },
	{ INSN(BPF_ALU64 | BPF_MOV | BPF_X, 0, 0, 1, 1), "move of an unknown form" },
	{ INSN(BPF_LDX | ARENA_MEM | BPF_W, 0, 1, 0, 0), "memory in an unknown way" },
	{ INSN(BPF_STX | ARENA_MEM | BPF_W, 1, 0, 0, 0), "memory in an unknown way" },
	{ SKIP(2), "jump of an unknown form" },
	{ SKIP(-3), "jump of an unknown form" },
};

static void check_obstacles(struct tester *tester)
{
	for (u32 i = 0; i < ARRAY_SIZE(obstacles); i++) {
		struct trial trial = { .boost = true };

		append(&trial.program, OP64(MOV, 0, 0), obstacles[i].insn, OP64(MOV, 0, 1), RETURN);
		check_refused(tester, &trial, obstacles[i].words, EOPNOTSUPP, "instruction 1: ",
			      obstacles[i].words);
		program_free(&trial.program);
	}
}

/* A call of a function with @depth bytes of stack must decode to its place and its frame. */
static void check_call(struct emulated *emulated, unsigned int variant, s16 depth)
{
	struct mock_kernel kernel = emulated->job->kernel;
	struct bpf_insn loaded[32], decoded[32];
	bool interprets = variant & MOCK_INTERPRETS;
	s16 expected = interprets ? ALIGN(depth, 32) % PJ_FRAME_SIZE : depth;
	struct program program = {};
	const char *obstacle;
	u32 refused;

	append(&program, FUNCTION(0));
	while (program.count <= PJ_INTERPRETERS)
		append(&program, OP32_REG(MOV, 0, 0));
	append(&program, RETURN);
	land(&program, 0);
	append(&program, STORE(DW, 10, -depth, 0), OP64(MOV, 0, 0), RETURN);

	mock_kernel_load(&kernel, variant, &program, 0, loaded);
	obstacle = pj_decode(&kernel.verified, decoded, &refused);
	program.insns[0].off = expected;
	emulated->tester.programs++;
	if (obstacle || memcmp(decoded, program.insns, program.count * sizeof(*decoded)))
		fail(&emulated->tester, "kernel %u, a frame of %d: %s", variant, depth,
		     obstacle ?: "it does not decode to the program that was loaded");
	program_free(&program);
}

const char *kernel_forms(struct tester *tester, const struct plan *plan)
{
	check_obstacles(tester);
	check_private_forms(tester);
	if (pj_callee_of(&((struct emulated *)tester)->job->kernel.boost, 0))
		fail(tester, "a tail call would be taken for a helper's call");
	for (unsigned int variant = 0; variant <= (MOCK_INTERPRETS | MOCK_SWAPS_CALLS); variant++)
		for (s16 depth = 8; depth <= PJ_FRAME_SIZE; depth += 8)
			check_call((struct emulated *)tester, variant, depth);
	return NULL;
}
