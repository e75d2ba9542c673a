// SPDX-License-Identifier: GPL-2.0
/*
 * The front end for boosted programs. It needs eBPF that the kernel has verified. It
 * leaves each helper call with a signature, and with only the arguments that are read.
 */
#include "callbacks.h"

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

static bool may_call_back(const struct pj_compiler *c, const struct pj_signature *signature)
{
	return pj_takes(signature, PJ_CALLBACK) || (!signature->helper && c->any_call_may_call_back);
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
	if (may_call_back(c, signature))
		pj_pass_stored_pointers(c, 0);
	else if (signature->follows_pointers)
		pj_pass_stored_pointers(c, PJ_READ_ONLY);
	pj_effect(c, PJ_CALL, pj_const(c, c->word_bits, address), NULL)->signature = signature;
	c->graph.calls_helpers = true;
	return as_type(c, pj_result(c, 0, 64), signature->result);
}

static struct pj_node *call_helper(struct pj_compiler *c, s32 imm, struct pj_node **args)
{
	u64 address = pj_call_address(c, imm);
	const struct pj_callee *callee = pj_callee_of(c->request->boost, address);

	if (!callee)
		return pj_call_kernel(c, address, &unknown_signature, args);
	return pj_call_kernel(c, callee->address, callee->signature, args);
}

/* The u64 with this @index among a callback's parameters. */
static struct pj_node *wide_parameter(struct pj_compiler *c, unsigned int index)
{
	struct pj_node *low, *high;

	if (c->word_bits == 64)
		return pj_parameter(c, index, 64);
	low = pj_resize(c, pj_parameter(c, 2 * index + pj_word_of_half(c, false), 32), 64);
	high = pj_resize(c, pj_parameter(c, 2 * index + pj_word_of_half(c, true), 32), 64);
	return pj_build(c, PJ_OR, low, pj_build_imm(c, PJ_SHL, high, 32));
}

static void start(struct pj_compiler *c, struct pj_node **regs)
{
	if (pj_is_entry(c->function)) {
		regs[BPF_REG_1] = pj_parameter(c, 0, c->word_bits);
		regs[PJ_TAIL_CALL_COUNT] = pj_parameter(c, 1, c->word_bits);
	}
	/* The kernel gives no callback a fifth argument. */
	for (unsigned int reg = BPF_REG_1; reg <= BPF_REG_4 && c->function->is_callback; reg++)
		regs[reg] = wide_parameter(c, reg - BPF_REG_1);
}

static void read_function(struct pj_compiler *c)
{
	pj_read_ebpf(c);
	pj_restore_origins(c);
}

static void prepare(struct pj_compiler *c)
{
	c->context = c->request->boost->context;
	pj_resolve_callbacks(c);
	pj_prepare_ebpf(c, c->request->boost->stack_depth);
}

static const struct pj_ebpf_front boost = {
	.front = {
		.prepare = prepare,
		.read = read_function,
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
