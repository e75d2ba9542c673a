// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a boosted program's packet pointers and lengths in SSA values. It needs the context
 * pointer to have been promoted. It leaves each value computed at its first need, and again
 * only where a call may have changed it.
 *
 * After a call in a cold block, that block computes the values again. So the fast paths of
 * neighbouring helpers share them, and the program's own loads of data and data_end go.
 */
#include "helpers/packet.h"
#include "passes.h"

/* The start and the length of the packet that some value of data_end belongs to. */
struct extent {
	struct pj_node *data, *length;
};

struct tracker {
	struct pj_compiler *c;
	struct pj_variables vars;	/* by enum pj_packet_value */
	struct pj_map extents;		/* by the id of the end */
	enum pj_packet_value last;	/* no later one has been needed so far */
};

static bool keeps_packet_in_place(unsigned int helper)
{
	switch (helper) {
	case BPF_FUNC_skb_load_bytes:
	case BPF_FUNC_skb_load_bytes_relative:
	case BPF_FUNC_xdp_load_bytes:
	case BPF_FUNC_xdp_store_bytes:
	case BPF_FUNC_xdp_get_buff_len:
	case BPF_FUNC_get_hash_recalc:
	case BPF_FUNC_fib_lookup:
	case BPF_FUNC_perf_event_output:
	case PJ_FUNC_load_byte ... PJ_FUNC_load_word:
		return true;
	default:
		return false;
	}
}

/* May @call move, resize or clone the packet? */
static bool changes_packet(const struct pj_node *call)
{
	const struct pj_signature *signature = call->signature;

	if (pj_runs_bytecode(call))
		return true;
	if (!signature || keeps_packet_in_place(signature->helper))
		return false;
	/* A dynptr can stand for the packet. */
	return signature->follows_pointers || signature->helper == BPF_FUNC_dynptr_write ||
	       pj_takes(signature, PJ_CONTEXT) || pj_takes(signature, PJ_UNTYPED);
}

static void forget(struct tracker *t, enum pj_packet_value first)
{
	for (unsigned int i = first; i < PJ_PACKET_VALUES; i++)
		t->vars.defs[i] = NULL;
}

/* Computes the missing values up to @last. Those that stay unused are deleted after the pass. */
static void fill_in(struct tracker *t, enum pj_packet_value last)
{
	pj_read_packet(t->c, pj_parameter(t->c, 0, t->c->word_bits), t->vars.defs, last);
}

static void pass_call(struct tracker *t, struct pj_node *call)
{
	struct pj_node *after = call->next;

	forget(t, PJ_DATA);
	if (!call->block->cold)
		return;
	while (after->op == PJ_RESULT)
		after = after->next;
	pj_seek(t->c, after);
	fill_in(t, t->last);
}

static void pass_load(struct tracker *t, struct pj_node *load, enum pj_packet_value value)
{
	struct pj_node **defs = t->vars.defs;
	struct extent *extent = pj_scratch(t->c, struct extent);

	pj_seek(t->c, load);
	fill_in(t, PJ_LINEAR);
	pj_replace(t->c, load, defs[value]);
	*extent = (struct extent){ defs[PJ_DATA], defs[PJ_LINEAR] };
	if (defs[PJ_END])
		pj_map_set(t->c, &t->extents, defs[PJ_END]->id, extent);
}

static void pass_compare(struct tracker *t, struct pj_node *n)
{
	for (unsigned int side = 0; side < 2; side++) {
		const struct extent *extent = pj_map_get(&t->extents, n->arg[side]->id);

		if (extent && pj_dominates(extent->length->block, n->block))
			pj_compare_with_length(t->c, n, extent->data, n->arg[side], extent->length);
	}
}

static void visit(struct tracker *t, struct pj_node *n)
{
	enum pj_packet_value value = pj_packet_value_of(t->c, n);
	struct pj_node **defs = t->vars.defs;

	if (pj_is_call(n) && changes_packet(n)) {
		pass_call(t, n);
	} else if (n->op == PJ_CMP) {
		pass_compare(t, n);
	} else if (value == PJ_PACKET_VALUES || defs[value] == n) {
		return;
	} else if (n->op == PJ_LOAD) {
		pass_load(t, n, value);
	} else if (n->op == PJ_STORE) {
		defs[value] = n->arg[1];
		forget(t, PJ_LINEAR);
	} else if (defs[value]) {
		pj_replace(t->c, n, defs[value]);
	} else {
		defs[value] = n;
		t->last = max(t->last, value);
	}
}

static bool has_back_edge(struct pj_block *b)
{
	pj_for_out(e, b) {
		if (pj_is_back_edge(e))
			return true;
	}
	return false;
}

void pj_track_packet(struct pj_compiler *c)
{
	struct tracker t = { c, { c, PJ_PACKET_VALUES }, .last = PJ_LINEAR };

	if (!c->context.packet_field_count || !pj_is_entry(c->function))
		return;
	c->builder.may_gain_uses = true;
	pj_variables_start(&t.vars);
	pj_for_blocks(b, c) {
		pj_variables_enter(&t.vars, b);
		pj_for_body(n, b)
			visit(&t, n);
		/* A loop's header counts on every value that was known before the loop. */
		if (has_back_edge(b)) {
			pj_seek_end(c, b);
			fill_in(&t, t.last);
		}
		pj_variables_leave(&t.vars, b);
	}
}
