// SPDX-License-Identifier: GPL-2.0
/*
 * Needs a program as the verifier left it. Leaves one that the compiler's boost door
 * takes, with each instruction in its old place, or refuses the first form that it
 * cannot bring there. The compiler refuses any other opcode that it does not know.
 */
#include "decode.h"

#define UNKNOWN_CALL	"it has a call of an unknown form"
#define UNKNOWN_ACCESS	"it accesses memory in an unknown way"

/* Why the instruction cannot be decoded, or NULL. */
static const char *find_obstacle(const struct bpf_insn *insn)
{
	u8 mode = BPF_MODE(insn->code);

	switch (insn->code) {
	case BPF_JMP | BPF_CALL:
		return insn->src_reg && !pj_is_kfunc_call(insn) ? UNKNOWN_CALL : NULL;
	case BPF_JMP | BPF_JA | BPF_X:
		return "it jumps through a table of addresses in the kernel's code";
	case BPF_LD | BPF_IMM | BPF_DW:
		return insn->src_reg ? "it has a wide load of an unknown form" : NULL;
	case PJ_VERIFIED_BARRIER:
		return PJ_MITIGATED;
	case BPF_ALU | BPF_MOV | BPF_K:
		/* The verifier begins to mask a pointer's offset this way. */
		return insn->dst_reg > BPF_REG_10 ? PJ_MITIGATED : NULL;
	case BPF_ALU64 | BPF_MOV | BPF_X:
		if (insn->off && insn->off != 8 && insn->off != 16 && insn->off != 32 &&
		    !pj_is_per_cpu_move(insn))
			return "it has a move of an unknown form";
		return NULL;
	}

	switch (BPF_CLASS(insn->code)) {
	case BPF_LDX:
		if (mode != BPF_MEM && mode != BPF_MEMSX && !pj_is_probe(insn))
			return UNKNOWN_ACCESS;
		return NULL;
	case BPF_ST:
	case BPF_STX:
		return mode == BPF_MEM || mode == BPF_ATOMIC ? NULL : UNKNOWN_ACCESS;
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

/* Kernels number their extra register differently. Those in between address the stack arguments. */
static bool decode_registers(const struct pj_verified *program, struct bpf_insn *insn)
{
	if (insn->dst_reg == program->extra_register)
		insn->dst_reg = PJ_EXTRA_REG;
	else if (insn->dst_reg > BPF_REG_10)
		return false;
	if (insn->src_reg == program->extra_register)
		insn->src_reg = PJ_EXTRA_REG;
	else if (insn->src_reg > BPF_REG_10)
		return false;
	return true;
}

static bool has_argument_in_extra_register(const struct pj_verified *program, u32 pc)
{
	const struct bpf_insn *call = &program->insns[pc];

	return pc && pj_is_helper_call(call) && BPF_CLASS(call[-1].code) == BPF_ALU64 &&
	       call[-1].dst_reg == program->extra_register;
}

/* A timed may_goto passes the offset of its count in that register, and stores the result there. */
static const char *decode_time_slice(const struct pj_verified *program, u32 pc,
				     struct bpf_insn *decoded)
{
	const struct bpf_insn *call = &program->insns[pc];
	s32 offset = call[-1].imm;
	struct bpf_insn store = {
		BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, program->extra_register, offset
	};

	*decoded = (struct bpf_insn){
		BPF_LDX | PJ_TIME_SLICE | BPF_DW, PJ_EXTRA_REG, BPF_REG_10, offset
	};
	if (call[-1].code != (BPF_ALU64 | BPF_MOV | BPF_K) || pc + 1 == program->count ||
	    memcmp(&call[1], &store, sizeof(store)))
		return UNKNOWN_CALL;
	return NULL;
}

/* A subprogram returns once its tail call has been taken, so that becomes a branch to an exit. */
static const char *decode_tail_call(const struct pj_verified *program, u32 pc,
				    struct bpf_insn *decoded)
{
	u32 function = program->function_count - 1, end = program->count;

	while (program->starts[function] > pc)
		end = program->starts[function--];
	*decoded = (struct bpf_insn){ .code = PJ_VERIFIED_TAIL_CALL };
	if (!function)
		return NULL;
	decoded->src_reg = PJ_IN_SUBPROGRAM;
	while (end-- > program->starts[function]) {
		decoded->off = end - pc - 1;
		if (program->insns[end].code == (BPF_JMP | BPF_EXIT) &&
		    pj_target_of(decoded, pc) == end)
			return NULL;
	}
	return "it makes a tail call from a subprogram that has no exit nearby";
}

static const char *decode_insn(const struct pj_verified *program, u32 pc, struct bpf_insn *decoded)
{
	const struct bpf_insn *insn = &program->insns[pc];

	if (pj_is_subprogram_call(insn))
		return decode_call(program, pc, decoded);
	if (pj_loads_callback(insn))
		return pj_decode_callback(program, pc, decoded);
	if (pj_is_tail_call(insn))
		return decode_tail_call(program, pc, decoded);
	if (pj_has_target(insn) && (u64)pj_target_of(insn, pc) >= program->count)
		return "it has a jump of an unknown form";
	if (has_argument_in_extra_register(program, pc))
		return decode_time_slice(program, pc, decoded);
	*decoded = *insn;
	if (!decode_registers(program, decoded))
		return "it passes arguments on the stack";
	if (pj_is_probe(insn) && program->probes_fail)
		*decoded = (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, decoded->dst_reg };
	/* The verifier marks its own zero extensions with an imm of 1. */
	if (insn->code == (BPF_ALU | BPF_MOV | BPF_X))
		decoded->imm = 0;
	return find_obstacle(insn);
}

/* Fills @decoded and returns NULL, or returns why the instruction at @refused cannot be taken. */
const char *pj_decode(struct pj_verified *program, struct bpf_insn *decoded, u32 *refused)
{
	u32 kfunc_calls = 0;

	pj_find_functions(program);
	for (u32 pc = 0; pc < program->count; pc++) {
		const char *obstacle = decode_insn(program, pc, &decoded[pc]);

		if (obstacle) {
			*refused = pc;
			return obstacle;
		}
		if (pj_is_kfunc_call(&decoded[pc]))
			decoded[pc].imm = kfunc_calls++;
		cond_resched();
	}
	return NULL;
}
