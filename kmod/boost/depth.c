// SPDX-License-Identifier: GPL-2.0
/*
 * How much stack the verifier found that a subprogram uses. The kernel records
 * that only for the functions that it compiles. An interpreted call names one of
 * several interpreters, each with 32 bytes more than the last, by an address or
 * a number. So we have the kernel load, once, a program that calls each of them.
 */
#include <linux/filter.h>

#include "calls.h"
#include "depth.h"
#include "helpers.h"

#define STEP		32
/* The caller's frame counts as one step, so the probe cannot call the last interpreter. */
#define CALLS		(MAX_BPF_STACK / STEP - 1)
#define MAIN_INSNS	(1 + CALLS + 1)
#define CALLEE_INSNS	3
#define PROBE_INSNS	(MAIN_INSNS + CALLS * CALLEE_INSNS)

static bool learnt, swapped;
static s32 interpreters[CALLS];

static s32 interpreter_of(const struct bpf_insn *call)
{
	return swapped ? call->off : call->imm;
}

/* From the probe's call of function @i, which is instruction 1 + @i, to that function. */
static int distance(int i)
{
	return MAIN_INSNS + i * CALLEE_INSNS - (1 + i) - 1;
}

static void write_probe(struct bpf_insn *insn)
{
	int i;

	*insn++ = PJ_PROBE_PROLOGUE;
	for (i = 0; i < CALLS; i++)
		*insn++ = BPF_CALL_REL(distance(i));
	*insn++ = BPF_EXIT_INSN();
	for (i = 0; i < CALLS; i++) {
		*insn++ = BPF_ST_MEM(BPF_DW, BPF_REG_FP, -STEP * (i + 1), 0);
		*insn++ = BPF_MOV64_IMM(BPF_REG_0, 0);
		*insn++ = BPF_EXIT_INSN();
	}
}

/* Fails if the kernel has compiled the probe, or rewritten it in an unknown way. */
static bool read_probe(const struct bpf_prog *bpf)
{
	const struct bpf_insn *calls = &bpf->insnsi[1];
	int i;

	if (bpf->len != PROBE_INSNS)
		return false;
	swapped = calls[0].off != distance(0);
	for (i = 0; i < CALLS; i++) {
		if (calls[i].code != PJ_INTERPRETED_CALL ||
		    (swapped ? calls[i].imm : calls[i].off) != distance(i))
			return false;
		interpreters[i] = interpreter_of(&calls[i]);
	}
	return true;
}

void pj_learn_interpreters(void)
{
	struct bpf_insn insns[PROBE_INSNS];
	struct bpf_prog *bpf;

	if (learnt)
		return;
	write_probe(insns);
	bpf = pj_load_probe(BPF_PROG_TYPE_SOCKET_FILTER, insns, PROBE_INSNS);
	if (IS_ERR(bpf))
		return;
	learnt = read_probe(bpf);
	bpf_prog_put(bpf);
}

u16 pj_callee_stack_depth(const struct bpf_prog *bpf, const struct bpf_insn *call, u32 target)
{
	const struct bpf_prog_aux *aux = bpf->aux;
	u32 i, start = 0;

	if (call->code == PJ_INTERPRETED_CALL) {
		for (i = CALLS; learnt && i > 0; i--)
			if (interpreters[i - 1] == interpreter_of(call))
				return STEP * i;
		return 0;
	}
	for (i = 0; i < aux->func_cnt; start += aux->func[i++]->len)
		if (start == target)
			return max(aux->func[i]->aux->stack_depth, 1U);
	return 0;
}
