// SPDX-License-Identifier: GPL-2.0
/*
 * The pass "helpers". It needs each call's signature, with the arguments as the front end
 * left them. It leaves the calls that have an expansion as plain nodes, which the later passes
 * fold like any others. On each call that stays, it bounds the memory that the helper can
 * touch through each pointer.
 */
#include "packet.h"
#include "passes.h"

/* How far an inner map is traced back to the lookup that gave it. */
#define MAX_TRACE	16

/* In instructions: the size of a short expansion, and the most that all may add to a program. */
#define LEAST_GROWTH	16
#define MAX_GROWTH	(1 << 16)

static const struct expander {
	u8 helper;
	enum pj_outcome (*expand)(struct pj_expansion *x);
} expanders[] = {
	{ BPF_FUNC_map_lookup_elem,	pj_expand_lookup },
	{ PJ_FUNC_find_element,		pj_expand_lookup },
	{ BPF_FUNC_map_update_elem,	pj_expand_update },

	{ BPF_FUNC_skb_load_bytes,	pj_expand_load_bytes },
	{ BPF_FUNC_xdp_load_bytes,	pj_expand_load_bytes },
	{ BPF_FUNC_skb_load_bytes_relative, pj_expand_load_relative },
	{ PJ_FUNC_load_byte,		pj_expand_load_number },
	{ PJ_FUNC_load_half,		pj_expand_load_number },
	{ PJ_FUNC_load_word,		pj_expand_load_number },
	{ BPF_FUNC_skb_store_bytes,	pj_expand_skb_store },
	{ BPF_FUNC_xdp_store_bytes,	pj_expand_xdp_store },
	{ BPF_FUNC_skb_pull_data,	pj_expand_pull },
	{ BPF_FUNC_l3_csum_replace,	pj_expand_l3_replace },
	{ BPF_FUNC_l4_csum_replace,	pj_expand_l4_replace },
	{ BPF_FUNC_csum_diff,		pj_expand_csum_diff },
	{ BPF_FUNC_csum_update,		pj_expand_csum_update },
	{ BPF_FUNC_get_hash_recalc,	pj_expand_get_hash },
	{ BPF_FUNC_set_hash,		pj_expand_set_hash },
	{ BPF_FUNC_set_hash_invalid,	pj_expand_clear_hash },
	{ BPF_FUNC_xdp_adjust_head,	pj_expand_adjust_head },
	{ BPF_FUNC_xdp_adjust_meta,	pj_expand_adjust_meta },
	{ BPF_FUNC_xdp_adjust_tail,	pj_expand_adjust_tail },
	{ BPF_FUNC_xdp_get_buff_len,	pj_expand_buffer_length },

	{ BPF_FUNC_redirect,		pj_expand_redirect },
	{ BPF_FUNC_redirect_map,	pj_expand_redirect_map },
	{ BPF_FUNC_get_smp_processor_id, pj_expand_cpu_number },
	{ BPF_FUNC_get_current_task,	pj_expand_current_task },
	{ BPF_FUNC_this_cpu_ptr,	pj_expand_this_cpu_ptr },
	{ BPF_FUNC_jiffies64,		pj_expand_jiffies },
};

struct call {
	struct call *next;
	struct pj_expansion x;
};

/* A value as it was before the front end truncated it. */
static struct pj_node *untruncated(struct pj_node *value)
{
	return value->op == PJ_TRUNC ? value->arg[0] : value;
}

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
	return map_at(boost, untruncated(arg->arg[0]));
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
 * The map of maps that @value came out of, or NULL. The verifier allows no arithmetic on
 * a map's address, so any load or sum on the way is part of a lookup that it inlined.
 */
static const struct pj_bpf_map *outer_map_of(const struct pj_boost *boost, struct pj_node *value)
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

static const struct pj_bpf_map *find_map(const struct pj_boost *boost, struct pj_node *value)
{
	const struct pj_bpf_map *outer;

	if (pj_is_const(value))
		return map_at(boost, value);
	outer = outer_map_of(boost, value);
	return outer ? outer->inner : NULL;
}

static u64 max_bytes(const struct pj_expansion *x, unsigned int index)
{
	switch (x->call->signature->arguments[index]) {
	case PJ_KEY:
		return x->map ? x->map->key_size : U64_MAX;
	case PJ_VALUE:
	case PJ_VALUE_OUT:
		return x->map ? x->map->value_size : U64_MAX;
	case PJ_BYTES:
	case PJ_BYTES_IN:
	case PJ_BYTES_OUT:
		return untruncated(x->args[index + 1])->known.umax;
	case PJ_STRUCT:
		return x->call->signature->struct_size ?: U64_MAX;
	default:
		return U64_MAX;
	}
}

/* An earlier expansion may have replaced a value, so this is done again before each. */
static void read_arguments(struct pj_expansion *x)
{
	for (struct pj_node *arg = x->call->prev; arg && arg->op == PJ_ARGUMENT; arg = arg->prev) {
		unsigned int i = arg->access.index;
		struct pj_node *whole;

		if (!arg->argc)
			continue;
		x->arguments[i] = arg;
		x->args[i] = arg->arg[0];
		whole = untruncated(x->args[i]);
		/* A constant from before a loop was still a phi when it was truncated. */
		if (pj_points_to_memory(x->call->signature->arguments[i]))
			x->args[i] = whole;
		else if (pj_is_const(whole))
			x->args[i] = pj_const(x->c, x->args[i]->bits, whole->imm);
	}
}

static void describe_call(struct pj_expansion *x)
{
	read_arguments(x);
	for (unsigned int i = 0; i < PJ_HELPER_ARGS; i++) {
		if (x->call->signature->arguments[i] == PJ_MAP)
			x->map = find_map(x->boost, x->args[i]);
		if (max_bytes(x, i) <= S16_MAX)
			x->arguments[i]->access.size = max_bytes(x, i);
	}
}

static enum pj_outcome expand(struct pj_expansion *x)
{
	const struct pj_callee *callee = pj_callee_of(x->boost, x->call->arg[0]->imm);
	const struct expander *expander = expanders;
	enum pj_outcome outcome;

	if (!callee)
		return PJ_UNKNOWN_HELPER;
	while (expander->helper != callee->signature->helper) {
		if (++expander == expanders + ARRAY_SIZE(expanders))
			return PJ_NO_EXPANSION;
	}
	if (!callee->proven && callee->signature->arguments[0] != PJ_MAP)
		return PJ_UNPROVEN;
	if (x->boost->keeps_calls || x->c->growth >= MAX_GROWTH)
		return PJ_NO_ROOM;
	read_arguments(x);
	pj_begin_expansion(x);
	outcome = expander->expand(x);
	pj_end_expansion(x, outcome == PJ_EXPANDED);
	if (outcome == PJ_EXPANDED)
		pj_grow(x->c, LEAST_GROWTH);
	return outcome;
}

/* Returns PJ_TAKES_SHORTCUT if there is one. */
static u8 take_shortcut(struct pj_expansion *x)
{
	for (u32 i = 0; i < x->boost->shortcut_count; i++) {
		const struct pj_shortcut *shortcut = &x->boost->shortcuts[i];

		if (shortcut->signature->helper != x->call->signature->helper ||
		    shortcut->map_type != (x->map ? x->map->type : BPF_MAP_TYPE_UNSPEC) ||
		    shortcut->address == x->call->arg[0]->imm)
			continue;
		pj_set_arg(x->c, x->call, 0, pj_const(x->c, x->c->word_bits, shortcut->address));
		x->call->signature = shortcut->signature;
		return PJ_TAKES_SHORTCUT;
	}
	return 0;
}

/* Maps are traced before any lookup is expanded. Each block's last call comes first. */
static struct call *find_calls(struct pj_compiler *c)
{
	struct call *calls = NULL, *call;

	pj_for_nodes(n, c) {
		if (n->op != PJ_CALL || !n->signature || !pj_work(c, 1))
			continue;
		call = pj_scratch(c, struct call);
		*call = (struct call){ calls, { c, c->request->boost, n } };
		calls = call;
		describe_call(&call->x);
	}
	return calls;
}

void pj_expand_helpers(struct pj_compiler *c)
{
	u8 *outcomes = c->request->boost->outcomes;

	if (!c->graph.calls_helpers)
		return;
	c->builder.may_gain_uses = true;
	/* In this order, no node moves to a new block more than once. */
	for (struct call *call = find_calls(c); call && pj_work(c, 1); call = call->next) {
		u32 insn = call->x.call->insn;
		u8 outcome = expand(&call->x);

		if (outcome != PJ_EXPANDED)
			outcome |= take_shortcut(&call->x);
		if (outcomes)
			outcomes[insn] = max(outcomes[insn], outcome);
	}
}
