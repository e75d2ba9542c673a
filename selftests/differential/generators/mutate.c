// SPDX-License-Identifier: GPL-2.0
/* Small changes that turn a program into the one that a careless pass confuses it with. */
#include "generate.h"

static bool is_conditional(const struct bpf_insn *insn)
{
	return insn_has_target(insn) && insn->code != CALL && BPF_OP(insn->code) != BPF_JA &&
	       !loads_callback(insn);
}

static bool is_alu(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_ALU || BPF_CLASS(insn->code) == BPF_ALU64;
}

static bool is_access(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) >= BPF_LDX && BPF_CLASS(insn->code) <= BPF_STX;
}

static void change(struct rng *rng, struct bpf_insn *insn)
{
	switch (below(rng, 8)) {
	case 0 ... 1:
		if (is_conditional(insn) || is_alu(insn))
			insn->code = (insn->code & 0xf) | below(rng, 14) << 4;
		break;
	case 2:
		*insn = (struct bpf_insn){ insn->code, insn->src_reg, insn->dst_reg, insn->off,
					   insn->imm };
		break;
	case 3 ... 4:
		insn->imm = (u32)insn->imm + pick(rng, -1, 1);
		break;
	case 5:
		insn->off += pick(rng, -1, 1);
		break;
	case 6:
		/* ALU and ALU64 differ in the same two bits as JMP and JMP32. */
		insn->code ^= is_access(insn) ? between(rng, 1, 3) << 3 : BPF_ALU ^ BPF_ALU64;
		break;
	default:
		if (one_in(rng, 2))
			insn->src_reg = below(rng, BPF_REG_10 + 1);
		else
			insn->imm = edge_number(rng);
	}
}

static void change_classic(struct rng *rng, struct sock_filter *step)
{
	if (one_in(rng, 3))
		step->code ^= 1 << below(rng, 9);
	else if (one_in(rng, 2))
		step->k = pick(rng, step->k + 1, step->k - 1, edge_number(rng));
	else
		*step = (struct sock_filter){ step->code, step->jf + below(rng, 2), step->jt,
					      step->k };
}

void mutate(struct rng *rng, struct program *program)
{
	if (program->classic)
		return change_classic(rng, &program->filter[below(rng, program->count)]);
	for (int tries = 0; tries < 100; tries++) {
		u32 at = below(rng, program->count);
		struct bpf_insn *insn = &program->insns[at], before = *insn;

		change(rng, insn);
		if (memcmp(insn, &before, sizeof(before)) && well_formed(program, at))
			return;
		*insn = before;
	}
}
