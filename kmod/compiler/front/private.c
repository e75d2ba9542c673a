// SPDX-License-Identifier: GPL-2.0
/* Translates the instructions of private.h, for the front end of boosted programs. */
#include "ebpf.h"
#include "helpers/expansion.h"

/* As in the kernel: a loop may last this long, and reads the clock after so many iterations. */
#define TIME_SLICE_NS		250000000
#define UNTIMED_ITERATIONS	0xffff

static struct pj_node *extend(struct pj_compiler *c, struct pj_node *value, int bits)
{
	if (!bits)
		return value;
	value = pj_resize(c, value, 32);
	if (bits > 0)
		return pj_build_imm(c, PJ_AND, value, pj_mask(bits));
	return pj_build(c, PJ_SEXT, pj_sign_extend(c, value, -bits), NULL);
}

/* Only 64-bit kernels have kfuncs. There, a C function takes its arguments as a helper does. */
struct pj_node *pj_call_kfunc(struct pj_compiler *c, u32 index, struct pj_node **args)
{
	static const struct pj_signature signature = {
		.result = PJ_INT64,
		.arguments = { PJ_UNTYPED, PJ_UNTYPED, PJ_UNTYPED, PJ_UNTYPED, PJ_UNTYPED },
		.follows_pointers = true,
		.returns_pointers = true,
	};
	const struct pj_boost *boost = c->request->boost;
	struct pj_node *values[PJ_HELPER_ARGS];

	if (index >= boost->kfunc_call_count) {
		pj_refuse(c, -EOPNOTSUPP, c->builder.insn, "it calls an unknown kfunc");
		return args[0];
	}
	for (unsigned int i = 0; i < PJ_HELPER_ARGS; i++)
		values[i] = extend(c, args[i], boost->kfunc_calls[index].extensions[i]);
	return pj_call_kernel(c, boost->kfunc_calls[index].address, &signature, values);
}

static struct pj_node *probe(struct pj_compiler *c, u8 code, struct pj_node *address)
{
	static const struct pj_signature signature = { 0, PJ_INT64, { PJ_BYTES_IN, PJ_SIZE32 } };
	int size = pj_access_size(code), bits = size < 8 ? 8 * size : 0;
	struct pj_node *args[PJ_HELPER_ARGS] = { address, pj_const(c, 32, size) }, *value;

	value = pj_call_kernel(c, c->request->routines[PJ_ROUTINE_PROBE_LOAD], &signature, args);
	return extend(c, value, BPF_MODE(code) == PJ_PROBE_MEMSX ? -bits : bits);
}

/* The time starts when the first iterations have been used up. Until then it is 0. */
static struct pj_node *renew_iterations(struct pj_compiler *c, struct pj_node *count)
{
	struct pj_node *where = pj_build_imm(c, PJ_ADD, count, sizeof(u64)), *now, *start, *late;

	now = pj_call(c, c->request->routines[PJ_ROUTINE_KTIME], NULL, 0);
	if (now->block)
		now->block->cold = true;
	start = pj_load(c, where, sizeof(u64), PJ_ALIGNED);
	start = pj_build_select(c, pj_compare_imm(c, PJ_EQ, start, 0), now, start);
	pj_store(c, where, sizeof(u64), start)->access.flags = PJ_ALIGNED;
	late = pj_compare_imm(c, PJ_GE, pj_build(c, PJ_SUB, now, start), TIME_SLICE_NS);
	return pj_build_select(c, late, pj_const(c, 32, 0), pj_const(c, 32, UNTIMED_ITERATIONS));
}

struct pj_node *pj_private_load(struct pj_compiler *c, u8 code, struct pj_node *address)
{
	if (BPF_MODE(code) == PJ_TIME_SLICE)
		return renew_iterations(c, address);
	return probe(c, code, address);
}

struct pj_node *pj_per_cpu_move(struct pj_compiler *c, struct pj_node *pointer)
{
	struct pj_expansion x = { c, c->request->boost };

	return pj_this_cpu_pointer(&x, pj_resize(c, pointer, c->word_bits));
}
