// SPDX-License-Identifier: GPL-2.0
/*
 * The pass "helpers". It needs each call's signature, with the arguments as the front end
 * left them. It leaves the calls that have an expansion as plain nodes, which the later passes
 * fold like any others. On each call that stays, it bounds the memory that the helper can
 * touch through each pointer.
 */
#include "packet.h"
#include "passes.h"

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
	{ BPF_FUNC_skb_vlan_push,		pj_expand_vlan_push },
	{ BPF_FUNC_skb_vlan_pop,		pj_expand_vlan_pop },
	{ BPF_FUNC_xdp_adjust_head,	pj_expand_adjust_head },
	{ BPF_FUNC_xdp_adjust_meta,	pj_expand_adjust_meta },
	{ BPF_FUNC_xdp_adjust_tail,	pj_expand_adjust_tail },
	{ BPF_FUNC_xdp_get_buff_len,	pj_expand_buffer_length },

	{ BPF_FUNC_redirect,		pj_expand_redirect },
	{ BPF_FUNC_redirect_map,	pj_expand_redirect_map },
	{ BPF_FUNC_get_smp_processor_id, pj_expand_cpu_number },
	{ BPF_FUNC_get_current_task,	pj_expand_current_task },
	{ BPF_FUNC_get_current_task_btf, pj_expand_current_task },
	{ BPF_FUNC_this_cpu_ptr,	pj_expand_this_cpu_ptr },
	{ BPF_FUNC_jiffies64,		pj_expand_jiffies },
};

struct call {
	struct call *next;
	struct pj_expansion x;
};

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
		return pj_untruncated(x->args[index + 1])->known.umax;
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
		whole = pj_untruncated(x->args[i]);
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
			x->map = pj_find_map(x->boost, x->args[i]);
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
		if (n->signature->helper == BPF_FUNC_map_update_elem && call->x.map)
			pj_mark_insertion_cold(c, n->block, call->x.map);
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
