// SPDX-License-Identifier: GPL-2.0
/*
 * Finds which helper is at an address. The verifier replaces each helper's id by its
 * address, and the kernel exports no way back. So we have it load a tiny program that
 * calls a helper, and read the address from that. Helpers are tried in turn, each at most
 * once for a type, until the address is found. One that is not found is still called, only
 * with every argument.
 */
#include <linux/fdtable.h>
#include <linux/filter.h>

#include "describe.h"
#include "probe.h"
#include "signatures.h"
#include "types.h"

/* One helper may be a different function for each type of program, but most are shared. */
static struct function {
	s32 imm;				/* of a call */
	u8 row;
} functions[2 * PJ_MAX_HELPERS];
static u32 function_count;
static u8 tried_rows[PJ_PROGRAM_TYPES];

/* The verifier's inline lookup in a hash map calls this. */
static const struct pj_signature find_element = {
	PJ_FUNC_find_element, PJ_POINTER, { PJ_MAP, PJ_KEY }
};

static unsigned long call_address(const struct bpf_insn *call)
{
	return (unsigned long)__bpf_call_base + call->imm;
}

static const struct pj_signature *signature_at(s32 imm)
{
	for (u32 i = 0; i < function_count; i++) {
		if (functions[i].imm == imm)
			return &pj_helpers[functions[i].row].signature;
	}
	return NULL;
}

static int learn_function(const struct pj_helper_probe *probe, u8 row)
{
	struct bpf_prog *bpf = pj_load_helper_probe(probe);
	int call;

	if (IS_ERR(bpf))
		return PTR_ERR(bpf);
	call = pj_find_probed_call(bpf->insnsi, bpf->len);
	if (call >= 0 && !bpf->blinded && !signature_at(bpf->insnsi[call].imm) &&
	    function_count < ARRAY_SIZE(functions))
		functions[function_count++] = (struct function){ bpf->insnsi[call].imm, row };
	bpf_prog_put(bpf);
	return 0;
}

static int learn_row(enum bpf_prog_type type, u8 row)
{
	struct pj_helper_probe *probe = kmalloc(sizeof(*probe), PJ_GFP);
	int error;

	if (!probe)
		return -ENOMEM;
	error = pj_write_helper_probe(probe, &pj_helpers[row], type) ?: learn_function(probe, row);
	while (probe->fd_count)
		close_fd(probe->fds[--probe->fd_count]);
	kfree(probe);

	/* A lasting error means that this type lacks the helper. */
	return pj_error_if_temporary(error);
}

static int learn_next(enum bpf_prog_type type)
{
	u8 row = tried_rows[type];
	int error = pj_takes_callback(&pj_helpers[row].signature) ? 0 : learn_row(type, row);

	if (!error)
		tried_rows[type]++;
	return error;
}

static bool is_learnt(u8 row)
{
	for (u32 i = 0; i < function_count; i++) {
		if (functions[i].row == row)
			return true;
	}
	return false;
}

/* They are the same for all types. Their probes fail while the JIT is off, so none is final. */
static int learn_callback_takers(void)
{
	int error = 0;

	for (u8 row = 0; pj_helpers[row].name && !error; row++) {
		if (pj_takes_callback(&pj_helpers[row].signature) && !is_learnt(row))
			error = learn_row(BPF_PROG_TYPE_SOCKET_FILTER, row);
	}
	return error;
}

/* Returns NULL if no helper is there, or an error. */
static const struct pj_signature *find_helper(enum bpf_prog_type type, unsigned long address)
{
	s32 imm = address - (unsigned long)__bpf_call_base;

	while (!signature_at(imm) && pj_helpers[tried_rows[type]].name) {
		int error = learn_next(type);

		if (error)
			return ERR_PTR(error);
	}
	return signature_at(imm);
}

/* It has no names if the kernel would not show them. */
const struct pj_interpreters *pj_learn_interpreters(void)
{
	static struct pj_interpreters learnt;
	struct bpf_insn insns[PJ_DEPTH_PROBE_INSNS];
	struct bpf_prog *bpf;

	if (learnt.count)
		return &learnt;
	pj_write_depth_probe(insns);
	bpf = pj_load_probe(BPF_PROG_TYPE_SOCKET_FILTER, insns, ARRAY_SIZE(insns));
	if (!IS_ERR(bpf)) {
		pj_read_depth_probe(&learnt, bpf->insnsi, bpf->len);
		bpf_prog_put(bpf);
	}
	return &learnt;
}

/* The function that the verifier's inline lookup in @map calls, if there is one. */
static unsigned long inline_lookup_callee(struct bpf_map *map)
{
	struct bpf_insn insns[32];
	int count;

	if (map->map_type != BPF_MAP_TYPE_HASH && map->map_type != BPF_MAP_TYPE_LRU_HASH &&
	    map->map_type != BPF_MAP_TYPE_HASH_OF_MAPS && map->map_type != BPF_MAP_TYPE_PERCPU_HASH)
		return 0;
	count = map->ops->map_gen_lookup ? map->ops->map_gen_lookup(map, insns) : 0;
	return count > 0 && pj_is_helper_call(insns) ? call_address(insns) : 0;
}

/* For a map that it knows, a 64-bit kernel's verifier calls these and not the helper. */
static const struct pj_signature *find_operation(struct bpf_map *map, unsigned long address)
{
	for (const struct pj_operation *operation = pj_operations; operation->offset; operation++) {
		if (pj_operation_of(map, operation) == address)
			return &pj_find_helper(operation->signature.helper)->signature;
	}
	if ((unsigned long)map->ops->map_for_each_callback == address)
		return &pj_find_helper(BPF_FUNC_for_each_map_elem)->signature;
	return inline_lookup_callee(map) == address ? &find_element : NULL;
}

static const struct pj_signature *find_signature(const struct bpf_prog *bpf,
						 const struct pj_used_maps *used, unsigned long address)
{
	const struct pj_signature *signature = NULL;

	for (u32 i = 0; i < used->count && !signature; i++) {
		struct bpf_map *map = used->maps[i];

		signature = find_operation(map, address);
		if (!signature && map->inner_map_meta)
			signature = find_operation(map->inner_map_meta, address);
	}
	return signature ?: find_helper(bpf->type, address);
}

/* All zero if the program does not call @helper. */
struct pj_callee pj_find_callee(const struct pj_boost *boost, u8 helper)
{
	for (u32 i = 0; i < boost->callee_count; i++) {
		if (boost->callees[i].signature->helper == helper)
			return boost->callees[i];
	}
	return (struct pj_callee){};
}

/* Lists the functions that @bpf calls. The list is for kvfree(). */
int pj_describe_callees(const struct bpf_prog *bpf, const struct pj_used_maps *used,
			struct pj_boost *boost)
{
	int error = boost->functions ? learn_callback_takers() : 0;
	struct pj_callee *callees;

	if (error)
		return error;
	callees = kvcalloc(pj_count_helper_calls(bpf), sizeof(*callees), PJ_GFP);
	if (!callees)
		return -ENOMEM;
	boost->call_base = (unsigned long)__bpf_call_base;
	boost->callees = callees;

	for (u32 pc = 0; pc < bpf->len; pc++) {
		unsigned long address = call_address(&bpf->insnsi[pc]);
		const struct pj_signature *signature;

		if (!pj_is_helper_call(&bpf->insnsi[pc]) || pj_callee_of(boost, address))
			continue;
		signature = find_signature(bpf, used, address);
		if (IS_ERR(signature))
			return PTR_ERR(signature);
		/* While the JIT is off, the kernel loads no probe of a helper that it inlines. */
		if (!signature && pj_may_be_inlined_call(&bpf->insnsi[pc]) &&
		    pj_find_helper(bpf->insnsi[pc].imm))
			signature = &pj_find_helper(bpf->insnsi[pc].imm)->signature;
		if (signature)
			callees[boost->callee_count++] = (struct pj_callee){ address, signature };
		cond_resched();
	}
	for (u32 i = 0; i < boost->callee_count && !error; i++)
		error = pj_prove_system_helper(bpf->type, boost, &callees[i]);
	return error;
}
