// SPDX-License-Identifier: GPL-2.0
/* The front end for boosted programs: eBPF that the kernel has verified, over a context. */
#include "ebpf.h"

static bool has_helper(const struct pj_compiler *c, s32 helper)
{
	return (u32)helper < c->request->boost->callee_count;
}

static struct pj_node *call_helper(struct pj_compiler *c, s32 helper, struct pj_node **args)
{
	const struct pj_boost *boost = c->request->boost;
	const struct pj_callee *callee = &boost->callees[helper];
	struct pj_node *values[ARRAY_SIZE(callee->arg_bits)];

	for (unsigned int i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = callee->arg_bits[i] ? pj_resize(c, args[i], callee->arg_bits[i]) : NULL;
	for (unsigned int i = 0; i < ARRAY_SIZE(values); i++) {
		if (values[i])
			pj_argument(c, i, values[i])->access.size = callee->arg_bytes[i];
	}
	if (boost->follows_pointers)
		pj_pass_stored_pointers(c, PJ_READ_ONLY);
	pj_effect(c, PJ_CALL, pj_const(c, c->word_bits, callee->address), NULL)->callee = callee;
	return pj_resize(c, pj_result(c, 0, 64), callee->result_bits == 32 ? 32 : 64);
}

static void start(struct pj_compiler *c, struct pj_node **regs)
{
	if (!c->function->is_local)
		regs[BPF_REG_1] = pj_parameter(c, 0, c->word_bits);
}

static void prepare(struct pj_compiler *c)
{
	const struct pj_boost *boost = c->request->boost;

	memcpy(c->context.packet_fields, boost->packet_fields, sizeof(boost->packet_fields));
	c->context.packet_field_count = boost->packet_field_count;
	pj_prepare_ebpf(c, boost->stack_depth);
}

static const struct pj_ebpf_front boost = {
	.front = {
		.prepare = prepare,
		.read = pj_read_ebpf,
		.traits = PJ_TRUSTED_ACCESSES | PJ_STACK_AND_CALLS,
		.result_bits = 32,
	},
	.last_register = PJ_EXTRA_REG,
	.frame_size = PJ_DEEPEST_FRAME,
	/* Where the CPU needs it, the kernel's verifier has checked each access's alignment. */
	.access_flags = PJ_ALIGNED,
	.has_stack_depths = true,
	.has_helper = has_helper,
	.call_helper = call_helper,
	.start = start,
};

const struct pj_front_end *const pj_boost_front = &boost.front;
