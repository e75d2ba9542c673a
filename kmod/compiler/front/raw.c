// SPDX-License-Identifier: GPL-2.0
/*
 * The front end for raw programs: unverified eBPF over a buffer. It leaves the buffer and
 * its length in the graph, and every load pinned, for the "verify" pass.
 */
#include "ebpf.h"

enum { BUFFER, LENGTH, FAULT };

/* Returns an enum pj_routine, or -1. */
static int routine_of(s32 helper)
{
	switch (helper) {
	case BPF_FUNC_ktime_get_ns:
		return PJ_ROUTINE_KTIME;
	case BPF_FUNC_ktime_get_coarse_ns:
		return PJ_ROUTINE_KTIME_COARSE;
	case BPF_FUNC_get_prandom_u32:
		return PJ_ROUTINE_RANDOM;
	case BPF_FUNC_get_smp_processor_id:
		return PJ_ROUTINE_CPU;
	default:
		return -1;
	}
}

static bool has_helper(s32 helper)
{
	return routine_of(helper) >= 0;
}

static struct pj_node *call_helper(struct pj_compiler *c, s32 helper, struct pj_node **args)
{
	enum pj_routine routine = routine_of(helper);
	bool is_time = routine == PJ_ROUTINE_KTIME || routine == PJ_ROUTINE_KTIME_COARSE;

	return pj_resize(c, pj_call(c, c->request->routines[routine], NULL, 0), is_time ? 64 : 32);
}

static struct pj_node *assume_parameter(struct pj_compiler *c, unsigned int index,
					struct pj_assumption assumption)
{
	struct pj_node *n = pj_assume(c, pj_parameter(c, index, c->word_bits), assumption);

	/* Guards will need it, whether or not the program does. */
	n->pinned = true;
	return n;
}

static void start(struct pj_compiler *c, struct pj_node **regs)
{
	bool local = c->function->is_local;

	c->graph.buffer = assume_parameter(c, local ? PJ_BUFFER_PARAMETER : BUFFER,
					   pj_start_of(PJ_BUFFER, 1, 0));
	c->graph.length = assume_parameter(c, local ? PJ_LENGTH_PARAMETER : LENGTH,
					   pj_length_up_to(PREDJIT_MAX_BUFFER));
	if (!local) {
		regs[BPF_REG_1] = c->graph.buffer;
		regs[BPF_REG_2] = c->graph.length;
	}
}

static void prepare(struct pj_compiler *c)
{
	if (c->request->constants_size > PREDJIT_MAX_CONSTANTS)
		pj_refuse(c, -E2BIG, PJ_NO_INSN, "%u bytes of constants; the limit is %d",
			  c->request->constants_size, PREDJIT_MAX_CONSTANTS);
	if (c->request->globals_size > PREDJIT_MAX_GLOBALS)
		pj_refuse(c, -E2BIG, PJ_NO_INSN, "%u bytes of globals; the limit is %d",
			  c->request->globals_size, PREDJIT_MAX_GLOBALS);
	pj_prepare_ebpf(c, 0);
}

static const struct pj_ebpf_front raw = {
	.front = {
		.prepare = prepare,
		.read = pj_read_ebpf,
		.traits = PJ_UNSAFE_ACCESSES | PJ_UNBOUNDED_LOOPS | PJ_STACK_AND_CALLS,
		.result_bits = 64,
		.fault_parameter = FAULT,
	},
	.last_register = BPF_REG_10,
	.frame_size = PJ_FRAME_SIZE,
	.has_traps = true,
	.has_helper = has_helper,
	.call_helper = call_helper,
	.start = start,
};

const struct pj_front_end *const pj_raw_front = &raw.front;
