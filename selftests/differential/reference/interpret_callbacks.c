// SPDX-License-Identifier: GPL-2.0
/* The mock helpers that call a function of the program, for the reference interpreter. */
#include "interpreter.h"

static bool is_callback(struct value v)
{
	return is_pointer(v) && v.terms[0].region == CODE;
}

/* A callback's address may be copied and stored, but nothing else. */
void check_operands(struct state *s, const struct bpf_insn *insn)
{
	bool copies = insn->code == (BPF_ALU64 | BPF_MOV | BPF_X) && !insn->off;
	bool reads_dst = BPF_CLASS(insn->code) == BPF_JMP || BPF_CLASS(insn->code) == BPF_JMP32 ||
			 BPF_OP(insn->code) != BPF_MOV;

	if ((reads_dst && is_callback(s->regs[insn->dst_reg])) ||
	    (BPF_SRC(insn->code) == BPF_X && !copies && is_callback(s->regs[insn->src_reg])))
		excuse(s, EXCUSE_UNVERIFIABLE);
}

/* It gets the kernel's own code, whose address the mock helper recognises. */
u64 keep_callback(struct state *s)
{
	return is_callback(s->regs[BPF_REG_2]) || excuse(s, EXCUSE_UNVERIFIABLE);
}

struct iteration start_iteration(struct state *s, enum mock_callee helper)
{
	struct iteration it = { helper, s->pc, s->regs[BPF_REG_2].number, s->regs[BPF_REG_3] };
	struct value count = s->regs[BPF_REG_1], flags = s->regs[BPF_REG_4];

	if (!is_number(count) || !is_callback(s->regs[BPF_REG_2]) || !is_number(flags))
		excuse(s, EXCUSE_UNVERIFIABLE);
	it.error = mock_iteration_error(count.number, flags.number);
	it.count = it.error ? 0 : count.number;
	return it;
}

/* Sets the callback's arguments and returns true, or sets the helper's result. */
bool next_iteration(struct state *s, struct iteration *it)
{
	if (it->index == it->count) {
		s->regs[BPF_REG_0] = number(it->error ?: it->index);
		return false;
	}
	if (it->helper == MOCK_LOOP) {
		s->regs[BPF_REG_1] = number(it->index);
		s->regs[BPF_REG_2] = it->context;
	} else {
		for (int reg = BPF_REG_1; reg <= BPF_REG_3; reg++)
			s->regs[reg] = number(mock_element(it->index, reg));
		s->regs[BPF_REG_4] = it->context;
	}
	it->index++;
	return true;
}
