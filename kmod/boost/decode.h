/* SPDX-License-Identifier: GPL-2.0 */
/* Decoding a verified program. It needs only plain data, so it also builds on the host. */
#ifndef PJ_DECODE_H
#define PJ_DECODE_H

#include "front/jumps.h"
#include "front/private.h"

/* The verifier's private opcodes, which only the kernel's own headers name. */
#define PJ_VERIFIED_BARRIER	(BPF_ST | 0xc0)
#define PJ_INTERPRETED_CALL	(BPF_JMP | 0xe0)

/* The verifier's limit, and the function that it may add itself. */
#define PJ_MAX_BPF_FUNCTIONS	(256 + 1)

/* The kernel has one interpreter for each 32 bytes of stack, up to 512. */
#define PJ_INTERPRETERS		16
#define PJ_DEPTH_PROBE_INSNS	(2 + 4 * (PJ_INTERPRETERS - 1))

/* The PPC32 JIT overruns its buffer if a call comes before the first use of r5. */
#define PJ_PROBE_PROLOGUE	((struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_5 })

#define PJ_MITIGATED \
	"it has the Spectre defences of a program loaded without CAP_PERFMON, which optimising would undo"

/* How an interpreted call names the interpreter that runs its callee. */
struct pj_interpreters {
	u8 count;			/* of the names that are known */
	bool in_off;			/* else in imm */
	s32 names[PJ_INTERPRETERS];
};

/* A program as the verifier left it. Its functions are numbered from 0, in order. */
struct pj_verified {
	const struct bpf_insn *insns;
	u32 count;
	u8 extra_register;		/* BPF_REG_AX */
	bool probes_fail;		/* every load that may fault gives 0 */
	u16 stack_depths[PJ_MAX_BPF_FUNCTIONS];	/* if the kernel compiled it */
	struct pj_interpreters interpreters;	/* if it did not */

	/* From pj_find_functions() */
	u32 function_count;
	u32 starts[PJ_MAX_BPF_FUNCTIONS];
};

static inline bool pj_is_subprogram_call(const struct bpf_insn *insn)
{
	return insn->code == PJ_INTERPRETED_CALL || pj_is_local_call(insn);
}

static inline bool pj_is_helper_call(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL) && !insn->src_reg;
}

/* decode.c */
const char *pj_decode(struct pj_verified *program, struct bpf_insn *decoded, u32 *refused);

/* calls.c */
void pj_find_functions(struct pj_verified *program);
u32 pj_called_function(const struct pj_verified *program, u32 pc);
const char *pj_decode_callback(const struct pj_verified *program, u32 pc, struct bpf_insn *decoded);

/* depth.c */
void pj_write_depth_probe(struct bpf_insn insns[PJ_DEPTH_PROBE_INSNS]);
void pj_read_depth_probe(struct pj_interpreters *found, const struct bpf_insn *insns, u32 count);
u16 pj_stack_depth(const struct pj_verified *program, const struct bpf_insn *call, u32 function);

#endif
