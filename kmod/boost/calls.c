// SPDX-License-Identifier: GPL-2.0
/*
 * Where the jumps and calls of a verified program go. The verifier rewrites a
 * subprogram call in one of four ways:
 *
 *				off			imm
 *	compiled		distance		function's number
 *	compiled, swapped	function's number	distance
 *	interpreted		distance		interpreter's address
 *	interpreted, swapped	interpreter's number	distance
 *
 * The swap is a fix that stable kernels may take, so no version tells which form
 * is in use. Instead, each reading of a call is checked against the program's
 * functions, and exactly one function must fit.
 *
 * This file also builds on the host, for its tests.
 */
#include "calls.h"

/* There is one interpreter for each 32 bytes of stack, up to 512. */
#define INTERPRETERS	16

static s64 jump_target(const struct bpf_insn *insns, u32 index)
{
	const struct bpf_insn *insn = &insns[index];
	u8 class = BPF_CLASS(insn->code), operation = BPF_OP(insn->code);

	if ((class != BPF_JMP && class != BPF_JMP32) || operation == BPF_CALL ||
	    operation == BPF_EXIT || insn->code == PJ_INTERPRETED_CALL)
		return PJ_NO_JUMP;
	return (s64)index + 1 + (insn->code == (BPF_JMP32 | BPF_JA) ? insn->imm : insn->off);
}

static bool falls_through(const struct bpf_insn *insn)
{
	return insn->code != (BPF_JMP | BPF_EXIT) && insn->code != (BPF_JMP | BPF_JA) &&
	       insn->code != (BPF_JMP32 | BPF_JA);
}

/*
 * The kernel keeps a table of functions only if it compiles them. But the
 * verifier removes unreachable code and lets no jump leave its function. So a
 * function starts exactly where no earlier instruction leads to or past.
 */
void pj_find_functions(struct pj_functions *functions, const struct bpf_insn *insns, u32 length)
{
	s64 farthest = -1;
	u32 i;

	functions->insns = insns;
	functions->count = 0;
	for (i = 0; i < length; i++) {
		if (i > farthest && functions->count < PJ_MAX_BPF_FUNCTIONS)
			functions->starts[functions->count++] = i;
		farthest = max(farthest, jump_target(insns, i));
		if (falls_through(&insns[i]))
			farthest = max_t(s64, farthest, i + 1);
	}
}

/* Whether some reading of @call names the function of this @number, at this @distance. */
static bool fits(const struct bpf_insn *call, int number, s64 distance)
{
	if (call->code == PJ_INTERPRETED_CALL)
		return call->off == distance ||
		       (call->imm == distance && call->off >= 0 && call->off < INTERPRETERS);
	return (call->off == distance && call->imm == number) ||
	       (call->imm == distance && call->off == number);
}

static s64 call_target(const struct pj_functions *functions, u32 index)
{
	const struct bpf_insn *call = &functions->insns[index];
	s64 target = PJ_NO_JUMP;
	u32 i;

	for (i = 1; i < functions->count; i++) {
		s64 distance = (s64)functions->starts[i] - index - 1;

		if (fits(call, i, distance)) {
			if (target != PJ_NO_JUMP)
				return PJ_NO_JUMP;
			target = functions->starts[i];
		} else if (distance != call->off && (s16)distance == call->off) {
			/* Without the swap, a longer distance is cut to 16 bits. */
			return PJ_NO_JUMP;
		}
	}
	return target;
}

s64 pj_verified_target(const struct pj_functions *functions, u32 index)
{
	if (pj_is_subprogram_call(&functions->insns[index]))
		return call_target(functions, index);
	return jump_target(functions->insns, index);
}
