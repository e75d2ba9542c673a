// SPDX-License-Identifier: GPL-2.0
/*
 * Specialises helper calls to their maps and sizes. It needs each call's signature,
 * with the arguments as the front end left them.
 *
 * It leaves a lookup in a known array as plain nodes, which read the key with an
 * ordinary load, so that "promote" can keep the key in a register. On each call that
 * stays, it bounds the memory that the helper can touch through each pointer.
 */
#include "passes.h"

struct call {
	struct pj_node *node;
	struct pj_node *arguments[5];	/* the PJ_ARGUMENT nodes, by index */
	const struct pj_bpf_map *map;	/* the first argument, if it is a known map */
};

/* An argument as it was before the front end truncated it. */
static struct pj_node *untruncated(const struct call *call, unsigned int index)
{
	struct pj_node *value = call->arguments[index]->arg[0];

	return value->op == PJ_TRUNC ? value->arg[0] : value;
}

static const struct pj_bpf_map *find_map(const struct pj_boost *boost, const struct pj_node *value)
{
	for (u32 i = 0; i < boost->map_count && pj_is_const(value); i++) {
		if (boost->maps[i].address == value->imm)
			return &boost->maps[i];
	}
	return NULL;
}

static u64 max_bytes(const struct call *call, unsigned int index)
{
	switch (call->node->signature->arguments[index]) {
	case PJ_KEY:
		return call->map ? call->map->key_size : U64_MAX;
	case PJ_VALUE:
		return call->map ? call->map->value_size : U64_MAX;
	case PJ_BYTES:
		return untruncated(call, index + 1)->known.umax;
	default:
		return U64_MAX;
	}
}

static struct pj_node *array_value(struct pj_compiler *c, const struct pj_bpf_map *map,
				   struct pj_node *index)
{
	u64 routine = c->request->boost->this_cpu_routine;
	struct pj_node *entry = pj_resize(c, index, c->word_bits), *pointer;

	entry = pj_build_imm(c, PJ_MUL, entry, map->entry_size);
	entry = pj_build_imm(c, PJ_ADD, entry, map->entries);
	if (map->type == BPF_MAP_TYPE_ARRAY)
		return entry;
	pointer = pj_load(c, entry, c->word_bits / 8, PJ_ALIGNED);
	return routine ? pj_resize(c, pj_call(c, routine, &pointer, 1), c->word_bits) : pointer;
}

/* Replaces @result by "*key >= max_entries ? NULL : that entry's value". */
static void expand_array_lookup(struct pj_compiler *c, const struct call *call,
				struct pj_node *result)
{
	struct pj_node *index, *missing, *phi;
	struct pj_block *found, *join;
	struct pj_edge *miss;

	pj_seek(c, result);
	c->builder.frame = call->arguments[1]->access.frame;
	/* The verifier does not check that a key is aligned. */
	index = pj_load(c, untruncated(call, 1), sizeof(u32), 0);
	missing = pj_compare_imm(c, PJ_GE, index, call->map->max_entries);
	miss = pj_branch_at(c, pj_effect(c, PJ_GUARD, missing, NULL), NULL);
	join = result->block;
	found = pj_split_edge(c, pj_other_edge(miss));
	pj_connect(c, miss, join);

	phi = pj_new_phi(c, join, c->word_bits);
	pj_set_incoming(c, miss, phi, pj_const(c, c->word_bits, 0));
	pj_seek_end(c, found);
	pj_set_incoming(c, found->out, phi, array_value(c, call->map, index));
	pj_seek(c, result);
	pj_replace(c, result, pj_resize(c, phi, result->bits));
}

static bool is_array_lookup(const struct call *call)
{
	return call->node->signature->helper == BPF_FUNC_map_lookup_elem && call->map &&
	       call->map->entries;
}

static void specialise(struct pj_compiler *c, struct pj_node *n)
{
	struct call call = { n };

	for (struct pj_node *arg = n->prev; arg && arg->op == PJ_ARGUMENT; arg = arg->prev) {
		if (arg->argc)
			call.arguments[arg->access.index] = arg;
	}
	if (n->signature->arguments[0] == PJ_MAP)
		call.map = find_map(c->request->boost, untruncated(&call, 0));

	if (is_array_lookup(&call)) {
		if (n->next->op == PJ_RESULT)
			expand_array_lookup(c, &call, n->next);
		while (n->prev && n->prev->op == PJ_ARGUMENT)
			pj_remove(c, n->prev);
		pj_remove(c, n);
		return;
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(call.arguments); i++) {
		if (max_bytes(&call, i) <= S16_MAX)
			call.arguments[i]->access.size = max_bytes(&call, i);
	}
}

void pj_expand_helpers(struct pj_compiler *c)
{
	if (!c->graph.calls_helpers)
		return;
	c->builder.may_gain_uses = true;
	/* Going backwards, no node moves to a new block twice. */
	pj_for_nodes_reverse(n, c) {
		if (n->op == PJ_CALL && n->signature && pj_work(c, 1))
			specialise(c, n);
	}
}
