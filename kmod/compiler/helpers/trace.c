// SPDX-License-Identifier: GPL-2.0
/* Traces a value back to the map that it is, or came out of. It needs unexpanded lookups. */
#include "expansion.h"

#define MAX_TRACE	16		/* nodes, or dominators */

static const struct pj_bpf_map *map_at(const struct pj_boost *boost, const struct pj_node *value)
{
	for (u32 i = 0; i < boost->map_count && pj_is_const(value); i++) {
		if (boost->maps[i].address == value->imm)
			return &boost->maps[i];
	}
	return NULL;
}

/* The array of maps that the verifier's own inline lookup adds @value for. */
static const struct pj_bpf_map *array_at(const struct pj_boost *boost, const struct pj_node *value)
{
	for (u32 i = 0; i < boost->map_count; i++) {
		const struct pj_bpf_map *map = &boost->maps[i];

		if (map->inner && map->entries &&
		    value->imm - map->entries < (u64)map->max_entries * map->entry_size)
			return map;
	}
	return NULL;
}

static const struct pj_bpf_map *map_searched_by(const struct pj_boost *boost,
						const struct pj_node *call)
{
	const struct pj_node *arg = call->prev;

	if (call->op != PJ_CALL || !call->signature ||
	    (call->signature->helper != BPF_FUNC_map_lookup_elem &&
	     call->signature->helper != PJ_FUNC_find_element))
		return NULL;
	while (arg->access.index)
		arg = arg->prev;
	return map_at(boost, pj_untruncated(arg->arg[0]));
}

static bool is_lookup_step(const struct pj_node *n)
{
	return pj_is_cast(n) || n->op == PJ_LOAD || pj_with_const(n, PJ_ADD);
}

/* The verifier's inline lookups add to a result, or load through it, only if it is not NULL. */
static bool continues_lookup(const struct pj_node *value, const struct pj_node *result)
{
	for (unsigned int i = 0; i < MAX_TRACE && value != result && is_lookup_step(value); i++)
		value = value->arg[0];
	return value == result && result->op == PJ_RESULT;
}

/* The one value of @phi other than NULL, which the verifier lets no helper have as its map. */
static struct pj_node *non_null_incoming(const struct pj_node *phi)
{
	struct pj_node *only = NULL;

	pj_for_in(e, phi->block) {
		struct pj_node *value = pj_incoming(e, phi);

		if (pj_is(value, 0) || value == only)
			continue;
		if (only && !continues_lookup(value, only) && !continues_lookup(only, value))
			return NULL;
		only = value;
	}
	return only;
}

/*
 * The map that @value came out of, or NULL. The verifier allows no arithmetic on
 * a map's address, so any load or sum on the way is part of a lookup that it inlined.
 */
static const struct pj_bpf_map *source_map(const struct pj_boost *boost, struct pj_node *value)
{
	for (unsigned int i = 0; value && i < MAX_TRACE; i++) {
		if (value->op == PJ_RESULT)
			return map_searched_by(boost, pj_call_of(value));
		if (pj_is_const(value))
			return array_at(boost, value);
		if (pj_with_const(value, PJ_ADD) && array_at(boost, value->arg[1]))
			return array_at(boost, value->arg[1]);
		if (value->op == PJ_PHI)
			value = non_null_incoming(value);
		else if (is_lookup_step(value))
			value = value->arg[0];
		else
			break;
	}
	return NULL;
}

/* The map that @value is, or the template of an inner map; else NULL. */
const struct pj_bpf_map *pj_find_map(const struct pj_boost *boost, struct pj_node *value)
{
	const struct pj_bpf_map *outer;

	if (pj_is_const(value))
		return map_at(boost, value);
	outer = source_map(boost, value);
	return outer ? outer->inner : NULL;
}

/* If a branch chooses @value from a few known maps, lists those. Returns their number, or 0. */
unsigned int pj_find_map_choices(const struct pj_boost *boost, struct pj_node *value,
				 const struct pj_bpf_map *choices[PJ_MAP_CHOICES])
{
	const struct pj_node *phi = pj_is_cast(value) ? value->arg[0] : value;
	unsigned int count = 0;

	if (phi->op != PJ_PHI)
		return 0;
	pj_for_in(e, phi->block) {
		const struct pj_bpf_map *map = map_at(boost, pj_incoming(e, phi));
		unsigned int i = 0;

		while (i < count && choices[i] != map)
			i++;
		if (!map || i == PJ_MAP_CHOICES)
			return 0;
		choices[i] = map;
		count = max(count, i + 1);
	}
	return count;
}

static bool is_miss(const struct pj_boost *boost, const struct pj_edge *e,
		    const struct pj_bpf_map *map)
{
	const struct pj_node *test = e->from->body.last->arg[0];

	return pj_has_branch(e->from) && test->op == PJ_CMP && pj_is(test->arg[1], 0) &&
	       pj_cond_if(test->cond, pj_is_true_edge(e)) == PJ_EQ &&
	       source_map(boost, test->arg[0]) == map;
}

/*
 * @b updates @map. If it does so because a lookup there missed, then the next packet of that
 * kind will hit, so the code for the miss is marked cold.
 */
void pj_mark_insertion_cold(struct pj_compiler *c, struct pj_block *b, const struct pj_bpf_map *map)
{
	for (unsigned int i = 0; b && !b->cold && i < MAX_TRACE; i++, b = b->idom) {
		if (b->in_count != 1 || !is_miss(c->request->boost, b->in, map))
			continue;
		for (u32 index = b->index; index <= b->last_dominated && pj_work(c, 1); index++)
			c->graph.blocks[index]->cold = true;
		return;
	}
}
