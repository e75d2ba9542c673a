// SPDX-License-Identifier: GPL-2.0
/*
 * Expands redirect() and redirect_map(). They move no packet. They only note its destination
 * in a struct bpf_redirect_info, which the kernel reads once the program has returned.
 */
#include "expansion.h"

/* The header that names it is for tc itself. */
#define TC_REDIRECT	7

/* The flags that only say what to do if the map lacks the key. */
#define FALLBACK_ACTIONS	(XDP_ABORTED | XDP_DROP | XDP_PASS | XDP_TX)

/* A list of these ends with a size of 0. */
struct member {
	u16 offset, size;
	struct pj_node *value;
};

static bool is_written(const struct member *members, unsigned int offset)
{
	for (; members->size; members++) {
		if (offset - members->offset < members->size)
			return true;
	}
	return false;
}

/* Zeroes what the kernel would, apart from the @members that are about to be written. */
static void initialise(struct pj_expansion *x, struct pj_node *info, const struct member *members)
{
	const struct pj_redirect_layout *layout = &x->boost->redirect;
	struct pj_label done = pj_new_label(x, 0, 0);
	struct pj_compiler *c = x->c;
	struct pj_node *state = pj_load_field(c, info, layout->state, sizeof(u32));
	unsigned int size;

	pj_goto_if(x, pj_has_any(c, state, layout->ready), &done);
	for (unsigned int at = 0; at < layout->cleared_size; at += size) {
		size = c->word_bits / 8;
		if (at % size || at + size > layout->cleared_size ||
		    is_written(members, at) != is_written(members, at + size - 1))
			size = sizeof(u32);
		if (!is_written(members, at))
			pj_store_field(c, info, at, size, pj_const(c, 8 * size, 0));
	}
	pj_store_field(c, info, layout->state, sizeof(u32),
		       pj_build_imm(c, PJ_OR, state, layout->ready));
	pj_goto(x, &done);
	pj_resume_at(x, &done);
}

static enum pj_outcome note_destination(struct pj_expansion *x, const struct member *members)
{
	const struct pj_redirect_layout *layout = &x->boost->redirect;
	struct pj_compiler *c = x->c;
	struct pj_node *info;

	if (layout->per_cpu) {
		info = pj_this_cpu_pointer(x, pj_const(c, c->word_bits, layout->per_cpu));
	} else {
		info = pj_load_pointer(c, pj_current_task(x), layout->in_task);
		pj_call_helper_if(x, pj_compare_imm(c, PJ_EQ, info, 0));
		initialise(x, info, members);
	}
	for (; members->size; members++)
		pj_store_field(c, info, members->offset, members->size,
			       pj_resize(c, members->value, 8 * members->size));
	pj_give(x, pj_const(c, 64, layout->is_xdp ? XDP_REDIRECT : TC_REDIRECT));
	return PJ_EXPANDED;
}

enum pj_outcome pj_expand_redirect(struct pj_expansion *x)
{
	const struct pj_redirect_layout *layout = &x->boost->redirect;
	struct pj_node *ifindex = x->args[0], *flags = x->args[1];
	u64 usual_flags = layout->is_xdp ? 0 : BPF_F_INGRESS;
	struct pj_compiler *c = x->c;

	if (flags->known.umin > usual_flags)
		return PJ_OTHER_FLAGS;
	pj_call_helper_if(x, pj_compare_imm(c, PJ_GT, flags, usual_flags));
	if (!layout->is_xdp)
		return note_destination(x, (struct member[]){
			{ layout->index, layout->index_size, ifindex },
			{ layout->flags, sizeof(u32), flags },
			{}
		});
	/* No map has this id. */
	return note_destination(x, (struct member[]){
		{ layout->index, layout->index_size, ifindex },
		{ layout->map_id, sizeof(u32), pj_const(c, 32, S32_MAX) },
		{ layout->map_type, sizeof(u32), pj_const(c, 32, BPF_MAP_TYPE_UNSPEC) },
		{}
	});
}

/* A map of devices is an array of pointers. The helper is left to report a missing one. */
enum pj_outcome pj_expand_redirect_map(struct pj_expansion *x)
{
	const struct pj_redirect_layout *layout = &x->boost->redirect;
	struct pj_node *map = x->args[0], *key = x->args[1], *flags = x->args[2], *index, *device;
	unsigned int word_bytes = x->c->word_bits / 8;
	struct pj_compiler *c = x->c;

	if (!x->map || !x->map->address)
		return PJ_VARIABLE_MAP;
	if (x->map->type != BPF_MAP_TYPE_DEVMAP)
		return PJ_OTHER_MAP_TYPE;
	if (!pj_callee_of(x->boost, x->call->arg[0]->imm)->proven)
		return PJ_UNPROVEN;
	if (flags->known.umin > FALLBACK_ACTIONS)
		return PJ_OTHER_FLAGS;

	pj_call_helper_if(x, pj_compare_imm(c, PJ_GT, flags, FALLBACK_ACTIONS));
	index = pj_resize(c, key, 32);
	pj_call_helper_if(x, pj_compare_imm(c, PJ_GE, index, x->map->max_entries));
	index = pj_build_imm(c, PJ_MUL, pj_resize(c, index, c->word_bits), word_bytes);
	device = pj_build(c, PJ_ADD, pj_load_pointer(c, map, layout->devices), index);
	device = pj_load_pointer(c, device, 0);
	pj_call_helper_if(x, pj_compare_imm(c, PJ_EQ, device, 0));
	return note_destination(x, (struct member[]){
		{ layout->index, layout->index_size, key },
		{ layout->target, word_bytes, device },
		{ layout->map, word_bytes, pj_null(c) },
		{ layout->flags, sizeof(u32), pj_const(c, 32, 0) },
		{ layout->map_id, sizeof(u32), pj_load_field(c, map, layout->id, sizeof(u32)) },
		{ layout->map_type, sizeof(u32), pj_const(c, 32, BPF_MAP_TYPE_DEVMAP) },
		{}
	});
}
