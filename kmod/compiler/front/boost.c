// SPDX-License-Identifier: GPL-2.0
/*
 * The front end for boosted programs. It needs eBPF that the kernel has verified. It
 * leaves each helper call with a signature, and with only the arguments that are read.
 */
#include "ebpf.h"

static const struct pj_signature unknown_signature = {
	.result = PJ_INT64,
	.arguments = { PJ_UNTYPED, PJ_UNTYPED, PJ_UNTYPED, PJ_UNTYPED, PJ_UNTYPED },
	.follows_pointers = true,
};

static struct pj_node *as_type(struct pj_compiler *c, struct pj_node *value, enum pj_type type)
{
	if (type == PJ_UNUSED)
		return NULL;
	if (type == PJ_INT32 || type == PJ_SIZE32)
		return pj_resize(c, value, 32);
	/* That saves work only where 64 bits take two registers. */
	if (type == PJ_SIGNED32 && c->word_bits == 32)
		return pj_build(c, PJ_SEXT, pj_resize(c, value, 32), NULL);
	if (type == PJ_INT64 || type == PJ_SIZE64 || type == PJ_UNTYPED)
		return pj_resize(c, value, 64);
	return pj_resize(c, value, c->word_bits);
}

static void pass(struct pj_compiler *c, unsigned int index, struct pj_node *value, enum pj_type type)
{
	struct pj_access *access = &pj_argument(c, index, value)->access;

	if (pj_points_to_memory(type))
		access->size = PJ_UNKNOWN_SIZE;
	if (type == PJ_KEY || type == PJ_VALUE || type == PJ_BYTES_IN)
		access->flags = PJ_READ_ONLY;
	if (type == PJ_VALUE_OUT || type == PJ_BYTES_OUT)
		access->flags = PJ_WRITE_ONLY;
}

struct pj_node *pj_call_kernel(struct pj_compiler *c, u64 address,
			       const struct pj_signature *signature, struct pj_node **args)
{
	struct pj_node *values[ARRAY_SIZE(signature->arguments)];

	for (unsigned int i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = as_type(c, args[i], signature->arguments[i]);
	for (unsigned int i = 0; i < ARRAY_SIZE(values); i++) {
		if (values[i])
			pass(c, i, values[i], signature->arguments[i]);
	}
	if (signature->follows_pointers)
		pj_pass_stored_pointers(c, PJ_READ_ONLY);
	pj_effect(c, PJ_CALL, pj_const(c, c->word_bits, address), NULL)->signature = signature;
	c->graph.calls_helpers = true;
	return as_type(c, pj_result(c, 0, 64), signature->result);
}

static struct pj_node *call_helper(struct pj_compiler *c, s32 imm, struct pj_node **args)
{
	u64 address = (c->request->boost->call_base + imm) & pj_ones(c->word_bits);
	const struct pj_callee *callee = pj_callee_of(c->request->boost, address);

	if (!callee)
		return pj_call_kernel(c, address, &unknown_signature, args);
	return pj_call_kernel(c, callee->address, callee->signature, args);
}

static void start(struct pj_compiler *c, struct pj_node **regs)
{
	if (!c->function->is_local)
		regs[BPF_REG_1] = pj_parameter(c, 0, c->word_bits);
}

static void prepare(struct pj_compiler *c)
{
	c->context = c->request->boost->context;
	pj_prepare_ebpf(c, c->request->boost->stack_depth);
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
	.has_private_forms = true,
	.has_stack_depths = true,
	.call_helper = call_helper,
	.start = start,
};

const struct pj_front_end *const pj_boost_front = &boost.front;
