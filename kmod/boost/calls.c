// SPDX-License-Identifier: GPL-2.0
/*
 * Finds which function a subprogram call enters. It needs a program without
 * unreachable code, as the verifier leaves it. The call has one of four forms:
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
 */
#include "decode.h"

/*
 * The kernel keeps a table of functions only if it compiles them. But no jump leaves
 * its function, so one starts exactly where no earlier instruction leads to or past.
 */
void pj_find_functions(struct pj_verified *program)
{
	s64 farthest = -1;

	program->function_count = 0;
	for (u32 pc = 0; pc < program->count; pc++) {
		const struct bpf_insn *insn = &program->insns[pc];

		if (pc > farthest && program->function_count < PJ_MAX_BPF_FUNCTIONS)
			program->starts[program->function_count++] = pc;
		if (pj_has_target(insn) && !pj_is_subprogram_call(insn))
			farthest = max(farthest, pj_target_of(insn, pc));
		if (pj_falls_through(insn))
			farthest = max_t(s64, farthest, pc + 1);
	}
}

/* Whether some reading of @call names the function of this @number, at this @distance. */
static bool fits(const struct bpf_insn *call, int number, s32 distance)
{
	if (call->code == PJ_INTERPRETED_CALL)
		return call->off == distance ||
		       (call->imm == distance && call->off >= 0 && call->off < PJ_INTERPRETERS);
	return (call->off == distance && call->imm == number) ||
	       (call->imm == distance && call->off == number);
}

/* Returns the number of the function that the call at @pc enters, or 0 if that is not certain. */
u32 pj_called_function(const struct pj_verified *program, u32 pc)
{
	const struct bpf_insn *call = &program->insns[pc];
	u32 found = 0;

	for (u32 i = 1; i < program->function_count; i++) {
		s32 distance = program->starts[i] - pc - 1;

		if (fits(call, i, distance)) {
			if (found)
				return 0;
			found = i;
		} else if (distance != call->off && (s16)distance == call->off) {
			/* Without the swap, a longer distance is cut to 16 bits. */
			return 0;
		}
	}
	return found;
}

/*
 * The load of a callback's address has the distance in its first imm, and the function's number
 * in the second. The compiler also takes the size of its frame, in off.
 */
const char *pj_decode_callback(const struct pj_verified *program, u32 pc, struct bpf_insn *decoded)
{
	const struct bpf_insn *load = &program->insns[pc];
	u32 number = pc + 1 < program->count ? load[1].imm : 0;

	if (!number || number >= program->function_count || !program->stack_depths[number] ||
	    program->starts[number] != pj_target_of(load, pc))
		return "it names a callback in an unknown form";
	*decoded = *load;
	decoded->off = program->stack_depths[number];
	return NULL;
}
