/* SPDX-License-Identifier: GPL-2.0 */
/* What the front ends share. eBPF is read in three stages: validate, inline, translate. */
#ifndef PJ_FRONT_H
#define PJ_FRONT_H

#include "ir/ir.h"

#define PJ_WIDE_LOAD	(BPF_LD | BPF_IMM | BPF_DW)
#define PJ_EXTRA_REG	11		/* the kernel's own, for its rewrites */

/* Classic and extended opcodes agree on this. */
static inline unsigned int pj_access_size(unsigned int code)
{
	switch (BPF_SIZE(code)) {
	case BPF_B:
		return 1;
	case BPF_H:
		return 2;
	case BPF_W:
		return 4;
	default:
		return 8;
	}
}

static inline bool pj_is_jump_class(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_JMP || BPF_CLASS(insn->code) == BPF_JMP32;
}

static inline bool pj_is_local_call(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_CALL;
}

static inline bool pj_is_load_acquire(const struct bpf_insn *insn)
{
	return BPF_MODE(insn->code) == BPF_ATOMIC && insn->imm == BPF_LOAD_ACQ;
}

static inline bool pj_is_trap(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_KFUNC_CALL &&
	       insn->imm == PJ_KFUNC_TRAP;
}

/* A jump, a branch or a local call. */
static inline bool pj_has_target(const struct bpf_insn *insn)
{
	if (!pj_is_jump_class(insn) || BPF_OP(insn->code) == BPF_EXIT)
		return false;
	return BPF_OP(insn->code) != BPF_CALL || pj_is_local_call(insn);
}

static inline s64 pj_target_of(const struct bpf_insn *insn, u32 pc)
{
	bool in_imm = pj_is_local_call(insn) || insn->code == (BPF_JMP32 | BPF_JA);

	return (s64)pc + 1 + (in_imm ? insn->imm : insn->off);
}

/* common.c */
enum pj_op pj_alu_op(unsigned int code);
struct pj_node *pj_jump_test(struct pj_compiler *c, unsigned int code, struct pj_node *a,
			     struct pj_node *b);
struct pj_node *pj_arithmetic(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			      struct pj_node *b);
struct pj_block *pj_bytecode_block(struct pj_compiler *c, u32 pc, struct pj_frame *frame);
void pj_translate_blocks(struct pj_variables *vars,
			 void (*translate)(struct pj_variables *vars, struct pj_block *b));

/* validate.c */
int pj_helper_routine(s32 helper);
void pj_validate_ebpf(struct pj_compiler *c);

/* inline.c */
void pj_inline_ebpf(struct pj_compiler *c);

#endif
