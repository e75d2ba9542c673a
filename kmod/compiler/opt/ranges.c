// SPDX-License-Identifier: GPL-2.0
/*
 * Folds the program again with all that the flow analysis knows, which removes
 * the compares that earlier ones imply. A boosted program's packet gets a length
 * for that: "data + 14 > end" is "length < 14", which also saves the addition.
 */
#include "analysis/flow.h"
#include "passes.h"

struct ranges {
	struct pj_flow flow;
	struct pj_node *length;
	struct pj_node *data, *end;	/* of a boosted program's packet, if it has a length */
};

/* Finds both bounds before the first call, which might move them. Returns the later one. */
static struct pj_node *find_packet(struct ranges *r)
{
	struct pj_compiler *c = r->flow.c;
	struct pj_node *n;
	s64 field;

	for (n = c->entry->body.first; n && n->op != PJ_CALL; n = n->next) {
		if (n->op != PJ_LOAD || !n->imm)
			continue;
		pj_peel(n->arg[0], &field);
		if (field == c->request->boost->packet_fields[0])
			r->data = n;
		else if (field == c->request->boost->packet_fields[1])
			r->end = n;
		if (r->data && r->end)
			return n;
	}
	return NULL;
}

static void measure_packet(struct ranges *r)
{
	struct pj_node *last = find_packet(r), *load;
	struct pj_compiler *c = r->flow.c;

	if (!last)
		return;
	/* The promise moves to a node of its own, which marks the start that the length is from. */
	load = pj_copy_node(c, r->data);
	pj_link_node(c->entry, r->data, load);
	r->data->flags = 0;
	pj_become(r->data, PJ_ASSUME, load, NULL);
	pj_seek(c, last->next);
	r->length = pj_assume(c, pj_plain(c, PJ_SUB, r->end, r->data), PJ_ANY_LENGTH);
}

static void compare_with_length(struct ranges *r, struct pj_node *n)
{
	unsigned int side = n->arg[1] == r->end;
	s64 offset;

	if (!pj_is_simple_compare(n) || n->cond & PJ_SIGNED || n->arg[side] != r->end)
		return;
	if (pj_peel(n->arg[!side], &offset) != r->data || offset < 0 || offset > U16_MAX)
		return;
	n->arg[side] = r->length;
	n->arg[!side] = pj_const(r->flow.c, r->length->bits, offset);
}

/* For "slots": a load that a branch does not protect may run before it. */
static void note_length(struct ranges *r, struct pj_node *n)
{
	if (pj_promises_length(n))
		r->length = n;
	else if (n->op == PJ_BRANCH && r->length)
		n->readable = min_t(u64, r->length->fact.umin, U16_MAX);
}

static void visit(struct pj_flow *flow, struct pj_node *n)
{
	struct ranges *r = container_of(flow, struct ranges, flow);

	if (r->data && r->end)
		compare_with_length(r, n);
	note_length(r, n);
	pj_compare_offsets(flow, n);
}

void pj_use_ranges(struct pj_compiler *c)
{
	struct ranges r = { .flow = { .c = c, .folds = true, .visit = visit } };

	if (c->request->door == PJ_DOOR_BOOST && c->split)
		measure_packet(&r);
	pj_run_flow(&r.flow);
}
