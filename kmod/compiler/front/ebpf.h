/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the eBPF front ends share. A program is validated, and its functions are found.
 * Each function that is not inlined then gets a control-flow graph, and is translated.
 */
#ifndef PJ_EBPF_H
#define PJ_EBPF_H

#include "front.h"
#include "jumps.h"
#include "private.h"

#define PJ_ARGUMENT_REGS	GENMASK(BPF_REG_5, BPF_REG_1)
#define PJ_CALLEE_SAVED_REGS	GENMASK(BPF_REG_9, BPF_REG_6)
#define PJ_TAIL_CALL_COUNT	(PJ_EXTRA_REG + 1)	/* a variable that no instruction can name */

/* What differs between the kinds of eBPF program. */
struct pj_ebpf_front {
	struct pj_front_end front;
	u8 last_register;
	u16 frame_size;
	u8 access_flags;		/* enum pj_access_flag */
	bool has_traps;
	bool has_private_forms;
	bool has_stack_depths;		/* in the off of each local call and callback's load */
	bool (*has_helper)(s32 helper);	/* NULL if it has all */
	/* Returns r0. @args holds r1 to r5. */
	struct pj_node *(*call_helper)(struct pj_compiler *c, s32 helper, struct pj_node **args);
	/* Sets the registers, @regs, that a function starts with. */
	void (*start)(struct pj_compiler *c, struct pj_node **regs);
};

static inline const struct pj_ebpf_front *pj_ebpf_front(const struct pj_compiler *c)
{
	return container_of(c->front, struct pj_ebpf_front, front);
}

/* A function of the bytecode: all that can be reached from an instruction that is called. */
struct pj_ebpf_function {
	struct pj_ebpf_program *program;
	u32 start;
	u16 stack_depth;		/* as the kernel found it, or 0 */
	u32 length;			/* with all that is inlined into it */
	struct pj_function *compiled;	/* NULL if it is inlined */
	struct pj_function *callback;	/* its copy for the kernel to call, or NULL */
};

struct pj_ebpf_program {
	bool *is_target;		/* by instruction */
	struct pj_ebpf_function **function_at;	/* by its first instruction; NULL without calls */
	struct pj_block_start *block_starts;	/* by instruction; private to inline.c */
	u32 calls_inlined;
};

static inline bool pj_is_load_acquire(const struct bpf_insn *insn)
{
	return BPF_MODE(insn->code) == BPF_ATOMIC && insn->imm == BPF_LOAD_ACQ;
}

static inline u32 pj_next_insn(const struct bpf_insn *insn, u32 pc)
{
	return pc + (insn->code == PJ_WIDE_LOAD ? 2 : 1);
}

static inline struct pj_ebpf_function *pj_callee_at(const struct pj_compiler *c, u32 pc)
{
	const struct pj_ebpf_function *function = c->function->source;

	return function->program->function_at[pj_target_of(&c->request->insns[pc], pc)];
}

/* validate.c */
bool pj_validate_ebpf(struct pj_compiler *c, bool *is_target);

/* functions.c */
void pj_prepare_ebpf(struct pj_compiler *c, unsigned int stack_depth);

/* inline.c */
void pj_build_cfg(struct pj_compiler *c, struct pj_map *frames);

/* liveness.c */
u32 *pj_live_registers(struct pj_compiler *c);

/* boost.c. It returns r0. @args holds r1 to r5. */
struct pj_node *pj_call_kernel(struct pj_compiler *c, u64 address,
			       const struct pj_signature *signature, struct pj_node **args);

/* private.c. Each returns the value of the register that its instruction writes. */
struct pj_node *pj_call_kfunc(struct pj_compiler *c, u32 index, struct pj_node **args);
struct pj_node *pj_private_load(struct pj_compiler *c, u8 code, struct pj_node *address);
struct pj_node *pj_per_cpu_move(struct pj_compiler *c, struct pj_node *pointer);

/* lower/tail_calls.c */
struct pj_node *pj_tail_call(struct pj_compiler *c, struct pj_node *const *args,
			     struct pj_node **count, struct pj_node **result);

/* translate.c */
void pj_read_ebpf(struct pj_compiler *c);

#endif
