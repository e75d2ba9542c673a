// SPDX-License-Identifier: GPL-2.0
/* Bad programs. Each refusal must name the instruction and give the reason in words. */
#include "assemble.h"
#include "suite.h"

#define ACCEPT BPF_STMT(BPF_RET | BPF_K, 1)

static const struct refusal {
	int error;
	u32 insn;
	const char *words;
	struct listing listing;
} refusals[] = {
	{ EINVAL, 1, "opcode", EBPF(OP64(MOV, 0, 0), INSN(0xff, 0, 0, 0, 0), RETURN) },
	{ EINVAL, 0, "offset", EBPF(INSN(BPF_ALU | BPF_MOV | BPF_X, 0, 2, 32, 0), RETURN) },
	{ EINVAL, 0, "byte swap", EBPF(OP32(END, 0, 8), RETURN) },
	{ EINVAL, 0, "r11", EBPF(OP64_REG(MOV, 0, 11), RETURN) },
	{ EINVAL, 0, "read-only", EBPF(OP64(ADD, 10, 8), RETURN) },
	{ EINVAL, 0, "read-only", EBPF(ATOMIC(DW, BPF_XCHG, 1, 0, 10), RETURN) },
	{ EINVAL, 0, "read-only", EBPF(ACQUIRE(DW, 10, 1, 0), RETURN) },
	{ EINVAL, 0, "atomic", EBPF(ATOMIC(W, BPF_MUL, 1, 0, 2), RETURN) },
	{ EINVAL, 0, "outside the program", EBPF(SKIP(1), RETURN) },
	{ EINVAL, 0, "outside the program", EBPF(IF32(JEQ, 2, 0, -2), RETURN) },
	{ EINVAL, 0, "outside the program", EBPF(FUNCTION(S32_MAX), RETURN) },
	{ EINVAL, 0, "middle", EBPF(SKIP(1), WIDE(0, 0), REST(0), RETURN) },
	{ EINVAL, 1, "second half", EBPF(RETURN, WIDE(0, 0)) },
	{ EINVAL, 0, "past its end", EBPF(OP64(MOV, 0, 0)) },
	{ EINVAL, 2, "recursive", EBPF(FUNCTION(1), RETURN, FUNCTION(-1), RETURN) },
	{ EINVAL, 0, "not a pointer", EBPF(LOAD(B, 0, 2, 0), RETURN) },
	{ EINVAL, 2, "not a pointer",
	  EBPF(WIDE(3, 0xc0008000), REST(0), STORE(W, 3, 0, 0), RETURN) },
	{ EINVAL, 1, "not a pointer", EBPF(LOAD(DW, 3, 1, 0), LOAD(B, 0, 3, 0), RETURN) },
	{ EINVAL, 1, "not a pointer",
	  EBPF(HELPER(BPF_FUNC_get_prandom_u32), LOAD(B, 0, 1, 0), RETURN) },
	{ EINVAL, 0, "stack frame", EBPF(LOAD(DW, 0, 10, -4), RETURN) },
	{ EINVAL, 0, "stack frame", EBPF(STORE(B, 10, -513, 0), RETURN) },
	{ EINVAL, 2, "constants", EBPF(CONSTANTS(3), REST(0), STORE(B, 3, 0, 0), RETURN) },
	{ EOPNOTSUPP, 0, "boost", EBPF(HELPER(BPF_FUNC_map_lookup_elem), RETURN) },
	{ EOPNOTSUPP, 0, "boost",
	  EBPF(INSN(WIDE_LOAD, 1, BPF_PSEUDO_MAP_FD, 0, 3), REST(0), RETURN) },
	{ EOPNOTSUPP, 0, "kernel function",
	  EBPF(INSN(CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, PREDJIT_KFUNC_TRAP + 1), RETURN) },
	{ EOPNOTSUPP, 0, "legacy", EBPF(INSN(BPF_LD | BPF_ABS | BPF_H, 0, 0, 0, 12), RETURN) },

	{ EINVAL, 0, "opcode", CLASSIC(BPF_STMT(BPF_RET | BPF_X, 0)) },
	{ EINVAL, 0, "division", CLASSIC(BPF_STMT(BPF_ALU | BPF_MOD, 0), ACCEPT) },
	{ EINVAL, 0, "shift", CLASSIC(BPF_STMT(BPF_ALU | BPF_LSH, 32), ACCEPT) },
	{ EINVAL, 0, "M[16]", CLASSIC(BPF_STMT(BPF_ST, 16), ACCEPT) },
	{ EINVAL, 2, "before it is written",
	  CLASSIC(BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 0, 1), BPF_STMT(BPF_ST, 3),
		  BPF_STMT(BPF_LD | BPF_MEM, 3), ACCEPT) },
	{ EINVAL, 0, "past the end", CLASSIC(BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 0, 1), ACCEPT) },
	{ EINVAL, 0, "past the end", CLASSIC(BPF_STMT(GOTO, U32_MAX), ACCEPT) },
	{ EINVAL, 1, "return", CLASSIC(ACCEPT, BPF_STMT(BPF_LD | BPF_LEN, 0)) },
	{ EINVAL, 0, "ancillary", CLASSIC(BPF_STMT(BPF_LD | BPF_ABS, SKF_AD_OFF + 1), ACCEPT) },
};

const char *refusal_messages(struct tester *tester, const struct plan *plan)
{
	for (u32 i = 0; i < ARRAY_SIZE(refusals) && !gave_up(tester); i++) {
		const struct refusal *refusal = &refusals[i];
		struct trial trial = { .program.constants_size = refusal->listing.classic ? 0 : 8 };
		char place[32];

		append_listing(&trial.program, &refusal->listing);
		sprintf(place, "instruction %u: ", refusal->insn);
		if (!check_refused(tester, &trial, refusal->words, refusal->error, place,
				   refusal->words))
			print_listing(stdout, &trial.program);
		program_free(&trial.program);
	}
	check_refused(tester, &(struct trial){}, "no instructions", EINVAL, "", "");
	return NULL;
}
