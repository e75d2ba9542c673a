// SPDX-License-Identifier: GPL-2.0
/*
 * Finds where each kfunc call goes, and how its arguments are passed. The instruction holds only
 * a BTF id, and the kernel frees its table of addresses after the load. So the calls are read
 * from the code that its JIT made. That also shows the variant that the verifier chose, such as
 * a driver's own function.
 */
#include <linux/filter.h>

#include "describe.h"
#include "machine.h"

/* No other JIT takes kfuncs. */
int __weak pj_machine_read_calls(const u32 *code, u32 words, struct pj_kfunc_call *calls, u32 room)
{
	return -EOPNOTSUPP;
}

/*
 * The JIT made @count calls, in the order of @function's instructions. Each helper must be where
 * it is expected, so that no kfunc can be taken for another. Returns the end of @kfuncs, or NULL.
 */
static struct pj_kfunc_call *pick_kfuncs(const struct bpf_prog *function,
					 const struct pj_kfunc_call *call, u32 count,
					 struct pj_kfunc_call *kfuncs)
{
	const struct pj_kfunc_call *end = call + count;

	for (u32 pc = 0; pc < function->len; pc++) {
		const struct bpf_insn *insn = &function->insnsi[pc];
		unsigned long helper = (unsigned long)__bpf_call_base + insn->imm;

		if (insn->code != (BPF_JMP | BPF_CALL) || pj_may_be_inlined_call(insn))
			continue;
		if (call == end || (pj_is_helper_call(insn) && call->address != helper))
			return NULL;
		if (pj_is_kfunc_call(insn)) {
			if (!call->address)
				return NULL;
			*kfuncs++ = *call;
		}
		call++;
	}
	return call == end ? kfuncs : NULL;
}

static int read_kfuncs(const struct bpf_prog *bpf, struct pj_kfunc_call *kfuncs, u32 call_count)
{
	struct pj_kfunc_call *calls = kvcalloc(call_count, sizeof(*calls), PJ_GFP);
	int count = calls ? 0 : -ENOMEM;

	for (u32 i = 0; i < pj_count_images(bpf) && count >= 0; i++) {
		const struct bpf_prog *function = pj_image_of(bpf, i);

		count = pj_machine_read_calls((const u32 *)function->bpf_func,
					      function->jited_len / sizeof(u32), calls, call_count);
		kfuncs = count < 0 ? NULL : pick_kfuncs(function, calls, count, kfuncs);
		if (count >= 0 && !kfuncs)
			count = -EOPNOTSUPP;
	}
	kvfree(calls);
	return min(count, 0);
}

/* The list is for kvfree(). */
int pj_describe_kfuncs(const struct bpf_prog *bpf, struct pj_boost *boost,
		       struct predjit_options *options)
{
	struct pj_kfunc_call *kfuncs;
	u32 call_count = 0;
	int error;

	for (u32 pc = 0; pc < bpf->len; pc++) {
		call_count += bpf->insnsi[pc].code == (BPF_JMP | BPF_CALL);
		boost->kfunc_call_count += pj_is_kfunc_call(&bpf->insnsi[pc]);
	}
	if (!boost->kfunc_call_count)
		return 0;
	kfuncs = kvcalloc(boost->kfunc_call_count, sizeof(*kfuncs), PJ_GFP);
	boost->kfunc_calls = kfuncs;
	error = kfuncs ? read_kfuncs(bpf, kfuncs, call_count) : -ENOMEM;
	if (error != -EOPNOTSUPP)
		return error;
	return pj_refuse_load(options, error, "the kernel's JIT calls kfuncs in an unknown way");
}
