// SPDX-License-Identifier: GPL-2.0
#include "insn.h"

bool pju_is_direct_jump(const struct bpf_insn *insn)
{
	return pj_has_target(insn) && !pj_is_local_call(insn) && insn->code != PJU_GOTOX;
}

bool pju_falls_through(const struct bpf_insn *insn)
{
	if (!pj_is_jump_class(insn))
		return true;
	return BPF_OP(insn->code) != BPF_JA && BPF_OP(insn->code) != BPF_EXIT && !pj_is_trap(insn);
}

u16 pju_reads(const struct bpf_insn *insn)
{
	u16 dst = BIT(insn->dst_reg), src = BIT(insn->src_reg);
	u16 operand = BPF_SRC(insn->code) == BPF_X ? src : 0;
	int op = BPF_OP(insn->code);

	switch (BPF_CLASS(insn->code)) {
	case BPF_LD:
		return 0;
	case BPF_LDX:
		return src;
	case BPF_ST:
		return dst;
	case BPF_STX:
		return dst | src | (insn->imm == BPF_CMPXCHG ? BIT(BPF_REG_0) : 0);
	case BPF_ALU:
	case BPF_ALU64:
		return op == BPF_MOV ? operand : op == BPF_END ? dst : dst | operand;
	default:
		if (op == BPF_JA)
			return insn->code == PJU_GOTOX ? dst : 0;
		return op == BPF_CALL ? 0 : op == BPF_EXIT ? BIT(BPF_REG_0) : dst | operand;
	}
}

u16 pju_writes(const struct bpf_insn *insn)
{
	if (pj_is_jump_class(insn))
		return BPF_OP(insn->code) == BPF_CALL ? BIT(BPF_REG_0) | PJU_ARGUMENTS : 0;
	/* Opcode 0 is the second half of a wide load. */
	if (!insn->code || BPF_CLASS(insn->code) == BPF_ST || BPF_CLASS(insn->code) == BPF_STX)
		return 0;
	return BIT(insn->dst_reg);
}
