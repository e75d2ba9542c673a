/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_CALLS_H
#define PJ_CALLS_H

#include "env.h"

/* The verifier's private opcode for a call between interpreted functions. */
#define PJ_INTERPRETED_CALL	(BPF_JMP | 0xe0)
/* The verifier's limit, and the function that it may add itself. */
#define PJ_MAX_BPF_FUNCTIONS	(256 + 1)
#define PJ_NO_JUMP		S64_MIN

/* A verified program, and the first instruction of each of its functions. */
struct pj_functions {
	const struct bpf_insn *insns;
	u32 count;
	u32 starts[PJ_MAX_BPF_FUNCTIONS];
};

static inline bool pj_is_subprogram_call(const struct bpf_insn *insn)
{
	return insn->code == PJ_INTERPRETED_CALL ||
	       (insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_CALL);
}

void pj_find_functions(struct pj_functions *functions, const struct bpf_insn *insns, u32 length);

/*
 * Where the jump or subprogram call at @index goes. PJ_NO_JUMP for any other
 * instruction, and for a call whose target is not certain.
 */
s64 pj_verified_target(const struct pj_functions *functions, u32 index);

#endif
