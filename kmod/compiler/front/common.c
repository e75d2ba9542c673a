// SPDX-License-Identifier: GPL-2.0
/* What the translations of classic and extended bytecode have in common. */
#include "front.h"

enum pj_op pj_alu_op(unsigned int code)
{
	static const u8 ops[16] = {
		[BPF_ADD >> 4] = PJ_ADD, [BPF_SUB >> 4] = PJ_SUB, [BPF_MUL >> 4] = PJ_MUL,
		[BPF_DIV >> 4] = PJ_UDIV, [BPF_MOD >> 4] = PJ_UMOD, [BPF_OR >> 4] = PJ_OR,
		[BPF_AND >> 4] = PJ_AND, [BPF_XOR >> 4] = PJ_XOR, [BPF_LSH >> 4] = PJ_SHL,
		[BPF_RSH >> 4] = PJ_SHR, [BPF_ARSH >> 4] = PJ_SAR,
	};

	return ops[BPF_OP(code) >> 4];
}

struct pj_node *pj_arithmetic(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			      struct pj_node *b)
{
	if (pj_is_shift(op))
		b = pj_build_imm(c, PJ_AND, pj_resize(c, b, 32), a->bits - 1);
	return pj_build(c, op, a, b);
}

struct pj_node *pj_jump_test(struct pj_compiler *c, unsigned int code, struct pj_node *a,
			     struct pj_node *b)
{
	static const u8 conds[16] = {
		[BPF_JEQ >> 4] = PJ_EQ, [BPF_JNE >> 4] = PJ_NE,
		[BPF_JGT >> 4] = PJ_GT, [BPF_JSGT >> 4] = PJ_GT | PJ_SIGNED,
		[BPF_JGE >> 4] = PJ_GE, [BPF_JSGE >> 4] = PJ_GE | PJ_SIGNED,
		[BPF_JLT >> 4] = PJ_LT, [BPF_JSLT >> 4] = PJ_LT | PJ_SIGNED,
		[BPF_JLE >> 4] = PJ_LE, [BPF_JSLE >> 4] = PJ_LE | PJ_SIGNED,
	};

	if (BPF_OP(code) == BPF_JSET)
		return pj_compare_imm(c, PJ_NE, pj_build(c, PJ_AND, a, b), 0);
	return pj_compare(c, conds[BPF_OP(code) >> 4], a, b);
}

void pj_check_length(struct pj_compiler *c, u32 limit)
{
	u32 count = c->request->count;

	if (!count)
		pj_refuse(c, -EINVAL, PJ_NO_INSN, "the program is empty");
	else if (count > limit)
		pj_refuse(c, -E2BIG, PJ_NO_INSN, "%u instructions; the limit is %u", count, limit);
}

/*
 * Calls @translate for each block in order, with the cursor and @vars set for its start.
 * The graph must be ordered, with only a jump in each block. @length is in instructions.
 */
void pj_translate_blocks(struct pj_variables *vars, u32 length,
			 void (*translate)(struct pj_variables *vars, struct pj_block *b))
{
	struct pj_compiler *c = vars->c;

	pj_start_builder(c, length);
	pj_variables_start(vars);
	c->builder.numbering = true;
	c->builder.may_gain_uses = true;
	pj_for_blocks(b, c) {
		pj_variables_enter(vars, b);
		pj_seek_end(c, b);
		translate(vars, b);
		pj_variables_leave(vars, b);
	}
	pj_stop_numbering(c);
}
