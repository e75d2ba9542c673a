/* SPDX-License-Identifier: GPL-2.0 */
/* Where an eBPF instruction leads. */
#ifndef PJ_JUMPS_H
#define PJ_JUMPS_H

#include "compiler.h"

/*
 * The verifier's private opcode for a tail call. The decoder marks one in a subprogram by its
 * src_reg, and points its offset at an exit, to which it branches after the target has run.
 */
#define PJ_VERIFIED_TAIL_CALL	(BPF_JMP | 0xf0)
#define PJ_IN_SUBPROGRAM	1

static inline bool pj_is_tail_call(const struct bpf_insn *insn)
{
	return insn->code == PJ_VERIFIED_TAIL_CALL;
}

static inline bool pj_is_jump_class(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_JMP || BPF_CLASS(insn->code) == BPF_JMP32;
}

static inline bool pj_is_local_call(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_CALL;
}

static inline bool pj_loads_callback(const struct bpf_insn *insn)
{
	return insn->code == (BPF_LD | BPF_IMM | BPF_DW) && insn->src_reg == BPF_PSEUDO_FUNC;
}

static inline bool pj_is_trap(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_KFUNC_CALL &&
	       insn->imm == PREDJIT_KFUNC_TRAP;
}

/* A jump, a branch or a local call. */
static inline bool pj_has_target(const struct bpf_insn *insn)
{
	if (!pj_is_jump_class(insn) || BPF_OP(insn->code) == BPF_EXIT)
		return false;
	if (pj_is_tail_call(insn))
		return insn->src_reg;
	return BPF_OP(insn->code) != BPF_CALL || pj_is_local_call(insn);
}

/* Also where the callback starts that @insn loads. */
static inline s64 pj_target_of(const struct bpf_insn *insn, u32 pc)
{
	bool in_imm = pj_is_local_call(insn) || pj_loads_callback(insn) ||
		      insn->code == (BPF_JMP32 | BPF_JA);

	return (s64)pc + 1 + (in_imm ? insn->imm : insn->off);
}

/* Can the next instruction run after this one? */
static inline bool pj_falls_through(const struct bpf_insn *insn)
{
	if (!pj_is_jump_class(insn))
		return true;
	return BPF_OP(insn->code) != BPF_JA && BPF_OP(insn->code) != BPF_EXIT && !pj_is_trap(insn);
}

#endif
