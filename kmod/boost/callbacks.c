// SPDX-License-Identifier: GPL-2.0
/* What the compiler must know of the kernel to compile a program with callbacks. */
#include <linux/filter.h>

#include "describe.h"

static_assert(PJ_MAX_LOOPS == BPF_MAX_LOOPS);

static bool loads_address(const struct bpf_insn *insn, const void *address)
{
	return insn->code == (BPF_LD | BPF_IMM | BPF_DW) &&
	       (unsigned long)((u64)insn[1].imm << 32 | (u32)insn->imm) == (unsigned long)address;
}

/*
 * Whatever keeps a callback must hold a reference to its program. For that the verifier adds
 * the program's aux as an argument, as it does for timers, work queues and task work.
 */
void pj_describe_callbacks(const struct bpf_prog *bpf, u64 functions[PJ_MAX_BPF_FUNCTIONS],
			   struct pj_boost *boost)
{
	boost->none_keeps_callbacks = true;
	for (u32 pc = 0; pc < bpf->len; pc++) {
		if (pj_loads_callback(&bpf->insnsi[pc]))
			boost->functions = functions;
		if (loads_address(&bpf->insnsi[pc], bpf->aux))
			boost->none_keeps_callbacks = false;
	}
	for (u32 i = 0; i < bpf->aux->func_cnt && i < PJ_MAX_BPF_FUNCTIONS; i++)
		functions[i] = (long)bpf->aux->func[i]->bpf_func;
}

static u64 stop_at(u64 index, u64 last, u64 r3, u64 r4, u64 r5)
{
	return index == last;
}

static s64 run_loop(const struct pj_callee *callee, u64 count, u32 last, u64 flags)
{
	bpf_callback_t loop = (bpf_callback_t)(unsigned long)callee->address;

	return loop(count, (unsigned long)stop_at, last, flags, 0);
}

/* Checks that bpf_loop() does what the compiler's loop does. Gives -EOPNOTSUPP if not. */
int pj_prove_loop(const struct pj_callee *callee, const struct pj_boost *boost)
{
	bool same = run_loop(callee, 0, 0, 0) == 0 && run_loop(callee, BIT_ULL(32) + 3, 5, 0) == 3 &&
		    run_loop(callee, PJ_MAX_LOOPS, 5, 0) == 6 &&
		    run_loop(callee, PJ_MAX_LOOPS + 1, 5, 0) == -E2BIG;

	for (unsigned int bit = 0; bit < 64; bit++)
		same &= run_loop(callee, PJ_MAX_LOOPS + 1, 0, BIT_ULL(bit)) == -EINVAL;
	return same ? 0 : -EOPNOTSUPP;
}
