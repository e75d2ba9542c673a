/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_HELPERS_H
#define PJ_HELPERS_H

#include <linux/bpf.h>

/* What a helper does with an argument, or what it returns. */
enum pj_value {
	PJ_UNUSED,
	PJ_INT32,
	PJ_INT64,
	PJ_POINTER,			/* never into the stack */
	PJ_CONTEXT,
	PJ_MAP,
	PJ_KEY,				/* of the map in the first argument */
	PJ_VALUE,
	PJ_BYTES,			/* as many as the next argument says */
	PJ_SIZE32,
	PJ_SIZE64,
};

struct pj_signature {
	u8 helper;			/* enum bpf_func_id */
	u8 result;			/* enum pj_value, as are the arguments */
	u8 arguments[MAX_BPF_FUNC_REG_ARGS];
	u8 map_type;			/* that the helper accepts, if it takes a map */
	u8 types;			/* bit N: programs of type N may call it */
};

/* Exported for the kernel's preloaded programs, and declared in no header. */
int kern_sys_bpf(int cmd, union bpf_attr *attr, unsigned int size);

/* The PPC32 JIT overruns its buffer if a call comes before the first use of r5. */
#define PJ_PROBE_PROLOGUE	BPF_MOV64_IMM(BPF_REG_5, 0)

/* Has the kernel load a program, only to see what the verifier makes of it. */
struct bpf_prog *pj_load_probe(enum bpf_prog_type type, const struct bpf_insn *insns, u32 count);

/* Callers of these two exclude one another. */

/* Finds the addresses of the common helpers of one type of program. */
int pj_learn_helpers(enum bpf_prog_type type);
/* The helper or the operation of one of @bpf's maps at @address, or NULL. */
const struct pj_signature *pj_identify_callee(const struct bpf_prog *bpf, unsigned long address);

unsigned long pj_call_address(const struct bpf_insn *call);

#endif
