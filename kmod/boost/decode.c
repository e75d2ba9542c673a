// SPDX-License-Identifier: GPL-2.0
/*
 * Needs a program as the verifier left it. Leaves one that the compiler's boost door
 * takes, with each instruction in its old place, or refuses the first form that it
 * cannot bring there. The compiler refuses any other opcode that it does not know.
 */
#include "decode.h"

/* Why the instruction cannot be decoded, or NULL. */
static const char *find_obstacle(const struct bpf_insn *insn)
{
	u8 mode = BPF_MODE(insn->code);

	switch (insn->code) {
	case PJ_VERIFIED_TAIL_CALL:
		return "it makes a tail call, and the kernel's limit on the chain could not be kept";
	case BPF_JMP | BPF_CALL:
		return insn->src_reg ? "it calls a kernel function (kfunc)" : NULL;
	case BPF_LD | BPF_IMM | BPF_DW:
		if (insn->src_reg == BPF_PSEUDO_FUNC)
			return "it passes a callback to a helper";
		return insn->src_reg ? "it has a wide load of an unknown form" : NULL;
	case PJ_VERIFIED_BARRIER:
		return PJ_MITIGATED;
	case BPF_ALU | BPF_MOV | BPF_K:
		/* The verifier begins to mask a pointer's offset this way. */
		return insn->dst_reg > BPF_REG_10 ? PJ_MITIGATED : NULL;
	case BPF_ALU64 | BPF_MOV | BPF_X:
		if (insn->off && insn->off != 8 && insn->off != 16 && insn->off != 32)
			return "it uses a per-CPU address or an arena";
		return NULL;
	}

	switch (BPF_CLASS(insn->code)) {
	case BPF_LDX:
		if (mode != BPF_MEM && mode != BPF_MEMSX)
			return "it has a load that may fault, from a kernel structure or an arena";
		return NULL;
	case BPF_ST:
	case BPF_STX:
		return mode == BPF_MEM || mode == BPF_ATOMIC ? NULL : "it stores to an arena";
	default:
		return NULL;
	}
}

/* The compiler takes the distance in imm, and the size of the callee's frame in off. */
static const char *decode_call(const struct pj_verified *program, u32 pc, struct bpf_insn *decoded)
{
	u32 function = pj_called_function(program, pc);

	*decoded = (struct bpf_insn){
		.code = BPF_JMP | BPF_CALL,
		.src_reg = BPF_PSEUDO_CALL,
		.off = pj_stack_depth(program, &program->insns[pc], function),
		.imm = program->starts[function] - pc - 1,
	};
	return function ? NULL : "it calls a subprogram in an unknown or ambiguous form";
}

static const char *decode_insn(const struct pj_verified *program, u32 pc, struct bpf_insn *decoded)
{
	const struct bpf_insn *insn = &program->insns[pc];

	if (pj_is_subprogram_call(insn))
		return decode_call(program, pc, decoded);
	if (pj_has_target(insn) && (u64)pj_target_of(insn, pc) >= program->count)
		return "it has a jump of an unknown form";
	*decoded = *insn;
	/* The verifier marks its own zero extensions with an imm of 1. */
	if (insn->code == (BPF_ALU | BPF_MOV | BPF_X))
		decoded->imm = 0;
	return find_obstacle(insn);
}

/* Fills @decoded and returns NULL, or returns why the instruction at @refused cannot be taken. */
const char *pj_decode(struct pj_verified *program, struct bpf_insn *decoded, u32 *refused)
{
	pj_find_functions(program);
	for (u32 pc = 0; pc < program->count; pc++) {
		const char *obstacle = decode_insn(program, pc, &decoded[pc]);

		if (obstacle) {
			*refused = pc;
			return obstacle;
		}
		cond_resched();
	}
	return NULL;
}
