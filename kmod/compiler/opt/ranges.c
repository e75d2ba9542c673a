// SPDX-License-Identifier: GPL-2.0
/*
 * Range propagation: folds the program with all that the flow analysis knows, which
 * removes the compares that earlier ones imply. It leaves trip counts.
 *
 * Once values are word-sized, it measures the packet that a boosted program starts with. That
 * serves the bounds checks that unrolling has left, and the loads that fill delay slots.
 */
#include "analysis/flow.h"
#include "helpers/packet.h"
#include "passes.h"

struct ranges {
	struct pj_flow flow;
	struct pj_node *length;
	struct pj_node *data, *end;	/* of a boosted program's packet, if it has a length */
};

/* Finds the loads of data and data_end before any call can change them. Returns the later. */
static struct pj_node *find_packet(struct ranges *r)
{
	struct pj_compiler *c = r->flow.c;
	struct pj_node *n;
	s64 field;

	for (n = c->graph.entry->body.first; n && !pj_is_call(n); n = n->next) {
		if (n->op != PJ_LOAD || !(n->access.flags & PJ_PACKET_POINTER))
			continue;
		pj_split_offset(n->arg[0], &field);
		if (field == c->context.packet_fields[0])
			r->data = n;
		else if (field == c->context.packet_fields[1])
			r->end = n;
		if (r->data && r->end)
			return n;
	}
	return NULL;
}

static void measure_packet(struct ranges *r)
{
	struct pj_node *last = find_packet(r), *start;
	struct pj_compiler *c = r->flow.c;

	if (!last)
		return;
	/* This node marks the start that the length is measured from. */
	pj_seek(c, r->data->next);
	start = pj_assume(c, pj_const(c, r->data->bits, 0), pj_start_of(PJ_PACKET, 1, 0));
	pj_replace_uses(c, r->data, start);
	pj_set_arg(c, start, 0, r->data);
	last = last == r->data ? start : last;
	r->data = start;
	pj_seek(c, last->next);
	r->length = pj_assume(c, pj_plain(c, PJ_SUB, r->end, r->data), pj_length_up_to(S32_MAX));
}

/* Is @n the length that the pass "packet" has taken of the same two pointers? */
static bool repeats_length(const struct ranges *r, const struct pj_node *n)
{
	const struct pj_node *difference = n->arg[0];

	return pj_assumes_length(n) && n != r->length && difference->op == PJ_SUB &&
	       difference->arg[0] == r->end && difference->arg[1] == r->data;
}

static void visit(struct pj_flow *flow, struct pj_node *n)
{
	struct ranges *r = container_of(flow, struct ranges, flow);

	if (r->data && r->end) {
		if (repeats_length(r, n)) {
			pj_replace(flow->c, n, r->length);
			return;
		}
		pj_compare_with_length(flow->c, n, r->data, r->end, r->length);
	} else if (pj_assumes_length(n) && !n->assumption.packet_value) {
		r->length = n;
	}
	if (r->length)
		pj_note_readable(n, r->length);
	pj_compare_offsets(flow, n);
}

void pj_use_ranges(struct pj_compiler *c)
{
	struct ranges r = { .flow = { .c = c, .folds = true, .visit = visit } };

	if (c->context.packet_field_count && pj_has_property(c, PJ_HAS_ONLY_WORDS))
		measure_packet(&r);
	pj_run_flow(&r.flow);
}
