// SPDX-License-Identifier: GPL-2.0
/*
 * Finds how much stack the verifier gave a subprogram. The kernel records that only
 * for the functions that it compiles. An interpreted call names an interpreter
 * instead, by an address or a number. To learn the names, this file needs the
 * kernel to load a probe that calls each of them.
 */
#include "decode.h"

#define STEP		(PJ_FRAME_SIZE / PJ_INTERPRETERS)
/* The caller's frame counts as one step, so the probe cannot call the last interpreter. */
#define CALLS		(PJ_INTERPRETERS - 1)
#define MAIN_INSNS	(1 + CALLS + 1)
#define CALLEE_INSNS	3

/* From the probe's call of function @i, which is instruction 1 + @i, to that function. */
static int distance(int i)
{
	return MAIN_INSNS + i * CALLEE_INSNS - (1 + i) - 1;
}

void pj_write_depth_probe(struct bpf_insn insns[PJ_DEPTH_PROBE_INSNS])
{
	struct bpf_insn *insn = insns;

	*insn++ = PJ_PROBE_PROLOGUE;
	for (int i = 0; i < CALLS; i++)
		*insn++ = (struct bpf_insn){ BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, distance(i) };
	*insn++ = (struct bpf_insn){ BPF_JMP | BPF_EXIT };
	for (int i = 0; i < CALLS; i++) {
		*insn++ = (struct bpf_insn){ BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, -STEP * (i + 1) };
		*insn++ = (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 };
		*insn++ = (struct bpf_insn){ BPF_JMP | BPF_EXIT };
	}
}

/* Finds no names if the kernel has compiled the probe, or rewritten it in an unknown way. */
void pj_read_depth_probe(struct pj_interpreters *found, const struct bpf_insn *insns, u32 count)
{
	const struct bpf_insn *calls = &insns[1];

	if (count != PJ_DEPTH_PROBE_INSNS)
		return;
	found->in_off = calls[0].off != distance(0);
	for (int i = 0; i < CALLS; i++) {
		if (calls[i].code != PJ_INTERPRETED_CALL ||
		    (found->in_off ? calls[i].imm : calls[i].off) != distance(i))
			return;
		found->names[i] = found->in_off ? calls[i].off : calls[i].imm;
	}
	found->count = CALLS;
}

/* The bytes of stack that @function has when @call enters it, or 0 if that is unknown. */
u16 pj_stack_depth(const struct pj_verified *program, const struct bpf_insn *call, u32 function)
{
	const struct pj_interpreters *known = &program->interpreters;
	unsigned int steps = known->count;

	if (call->code != PJ_INTERPRETED_CALL)
		return program->stack_depths[function];
	while (steps && known->names[steps - 1] != (known->in_off ? call->off : call->imm))
		steps--;
	return STEP * steps;
}
