/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions beyond RFC 9669 that the decoder leaves in a boosted program. */
#ifndef PJ_PRIVATE_H
#define PJ_PRIVATE_H

#include "compiler.h"

#define PJ_EXTRA_REG		11	/* the kernel's own, for its rewrites */

/* Modes of BPF_LDX. The first two give 0 where the load would fault. */
#define PJ_PROBE_MEM		0x20
#define PJ_PROBE_MEMSX		0x40
/* Gives a timed may_goto more iterations, or none. Its count and its start time lie there. */
#define PJ_TIME_SLICE		0xe0

/* As the off of a 64-bit move, it makes that this_cpu_ptr(). */
#define PJ_PER_CPU_MOVE		-1

/* A call of a kfunc. Once it is decoded, its imm counts the program's earlier ones. */
static inline bool pj_is_kfunc_call(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_KFUNC_CALL;
}

/* Where the kernel's JIT inlines a helper, its calls keep the helper's id. They preserve r1-r5. */
static inline bool pj_may_be_inlined_call(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL) && !insn->src_reg && insn->imm > 0 &&
	       insn->imm < PJ_FUNC_find_element;
}

static inline bool pj_is_probe(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_LDX &&
	       (BPF_MODE(insn->code) == PJ_PROBE_MEM || BPF_MODE(insn->code) == PJ_PROBE_MEMSX);
}

static inline bool pj_is_per_cpu_move(const struct bpf_insn *insn)
{
	return insn->code == (BPF_ALU64 | BPF_MOV | BPF_X) && insn->off == PJ_PER_CPU_MOVE;
}

static inline bool pj_is_private_load(const struct bpf_insn *insn)
{
	return pj_is_probe(insn) || insn->code == (BPF_LDX | PJ_TIME_SLICE | BPF_DW);
}

#endif
