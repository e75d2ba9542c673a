// SPDX-License-Identifier: GPL-2.0
/* Which values are live where, and how far each is from its next use. */
#include "allocate.h"

#define SIDE_EXIT_NODES 16

/*
 * A short side exit may come much later in the order than its branch. It counts
 * as lying at that branch, or all that it uses would seem live in between.
 */
static u32 position_in(const struct pj_block *b, u32 distance)
{
	const struct pj_block_state *state = pj_state_of(b);

	if (b->in_count == 1 && b->last_dominated == b->index &&
	    state->end - state->start <= SIDE_EXIT_NODES)
		return pj_state_of(b->idom)->end;
	return state->start + distance;
}

/* Notes that @v is live at @position. Its definitions and last uses are enough. */
static void cover(struct pj_value *v, u32 position)
{
	v->first = min(v->first, position);
	v->last = max(v->last, position);
}

static void add(struct pj_allocator *ra, struct pj_value *v, u32 distance)
{
	if (pj_next_use(ra, v) == PJ_NEVER) {
		v->scan = ra->scan;
		v->next_use = distance;
		v->index = ra->set_size++;
		ra->set[v->index] = v;
	}
	v->next_use = min(v->next_use, distance);
}

static void drop(struct pj_allocator *ra, struct pj_value *v)
{
	if (pj_next_use(ra, v) == PJ_NEVER)
		return;
	ra->set[v->index] = ra->set[--ra->set_size];
	ra->set[v->index]->index = v->index;
	v->next_use = PJ_NEVER;
}

static void scan_edge(struct pj_allocator *ra, const struct pj_edge *e, u32 distance, u32 end)
{
	const struct pj_block_state *next = pj_state_of(e->to);
	struct pj_node *phi;

	if (pj_turns_cold(e) || pj_leaves_loop(e))
		distance += PJ_FAR;
	for (u32 i = 0; i < next->live_count; i++) {
		const struct pj_live *live = &next->live[i];

		add(ra, live->value, min_t(u32, distance + live->distance, S32_MAX));
	}
	pj_for_phis(phi, e->to) {
		struct pj_value *v = pj_value_of(pj_value(e, phi));

		if (v)
			add(ra, v, distance);
		/* The edge's moves write the phi at the end of this block. */
		cover(phi->data, end);
	}
	ra->c->work += next->live_count / 4;
}

static void scan_node(struct pj_allocator *ra, const struct pj_node *n, u32 distance)
{
	struct pj_block_state *state = pj_state_of(n->block);
	u32 position = position_in(n->block, distance);
	struct pj_value *v = n->data;

	if (v) {
		ra->trace[ra->trace_size++] = pj_next_use(ra, v);
		cover(v, position);
		drop(ra, v);
	}
	if (n->op == PJ_CALL) {
		state->calls = true;
		for (u32 i = 0; i < ra->set_size; i++)
			ra->set[i]->crosses_call = true;
		ra->c->work += ra->set_size / 4;
	}
	for (unsigned int i = n->argc; i--;) {
		v = pj_value_of(n->arg[i]);
		if (!v)
			continue;
		ra->trace[ra->trace_size++] = pj_next_use(ra, v);
		cover(v, position);
		add(ra, v, distance);
	}
	state->pressure = max(state->pressure, ra->set_size);
}

/*
 * Leaves in ra->set what is live after @b's phis. ra->trace then holds, from
 * its top down, the next use after each operand and result in the block.
 */
void pj_scan_block(struct pj_allocator *ra, struct pj_block *b)
{
	struct pj_block_state *state = pj_state_of(b);
	u32 distance = state->end - state->start, end = position_in(b, distance);
	struct pj_edge *e;
	struct pj_node *n;

	ra->scan++;
	ra->set_size = 0;
	ra->trace_size = 0;
	pj_for_out(e, b)
		scan_edge(ra, e, distance, end);
	for (u32 i = 0; i < ra->set_size; i++)
		cover(ra->set[i], end);
	pj_for_body_reverse(n, b)
		scan_node(ra, n, --distance);
	ra->c->work += state->end - state->start;
}

/* Returns true if that leaves a block behind that has to be scanned again. */
static bool update(struct pj_allocator *ra, struct pj_block *b)
{
	struct pj_block_state *state = pj_state_of(b);
	bool again = false;
	struct pj_node *phi;
	struct pj_edge *e;

	state->scanned = true;
	pj_scan_block(ra, b);
	pj_for_phis(phi, b) {
		cover(phi->data, position_in(b, 0));
		drop(ra, phi->data);
	}
	if (ra->set_size > state->live_count) {
		state->live = pj_scratch_table(ra->c, struct pj_live, ra->set_size);
		pj_for_in(e, b) {
			pj_state_of(e->from)->scanned = false;
			again |= pj_is_back_edge(e);
		}
	}
	state->live_count = state->live ? ra->set_size : 0;
	for (u32 i = 0; i < state->live_count; i++)
		state->live[i] = (struct pj_live){ ra->set[i], ra->set[i]->next_use };
	return again;
}

static void add_value(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_value *v = pj_scratch(c, struct pj_value);

	v->node = n;
	v->first = PJ_NEVER;
	v->reg = PJ_NO_REG;
	v->hint = PJ_NO_REG;
	n->data = v;
}

/* Gives out the positions, and sizes the tables that scans and moves work in. */
static void number(struct pj_allocator *ra)
{
	struct pj_compiler *c = ra->c;
	u32 position = 0, values = 0, longest_trace = 0, most_phis = 0;
	struct pj_block *b;
	struct pj_node *n;

	pj_for_blocks(b, c) {
		struct pj_block_state *state = pj_scratch(c, struct pj_block_state);
		u32 trace = 0;

		b->data = state;
		state->start = position++;
		pj_for_phis(n, b)
			add_value(c, n);
		pj_for_body(n, b) {
			if (n->bits && pj_work(c, 1))
				add_value(c, n);
			trace += n->argc + 1;
			position++;
		}
		state->end = position++;
		values += b->phi_slots + state->end - state->start;
		longest_trace = max(longest_trace, trace);
		most_phis = max(most_phis, b->phi_slots);
	}
	ra->spilled = pj_scratch_table(c, struct pj_value *, values + 1);
	ra->set = pj_scratch_table(c, struct pj_value *, values);
	ra->trace = pj_scratch_table(c, u32, longest_trace);
	ra->moves = pj_scratch_table(c, struct pj_move, most_phis + PJ_REGISTERS + PJ_CALL_ARGS);
}

/* Makes the header of the loop around @b answer for @b too. */
static void report_to_header(const struct pj_block *b)
{
	const struct pj_loop *loop = pj_is_header(b) ? b->loop->parent : b->loop;
	struct pj_block_state *header;

	if (!loop)
		return;
	header = pj_state_of(loop->header);
	header->pressure = max(header->pressure, pj_state_of(b)->pressure);
	header->calls |= pj_state_of(b)->calls;
}

void pj_find_liveness(struct pj_allocator *ra)
{
	struct pj_compiler *c = ra->c;
	struct pj_block *b;
	bool again;

	number(ra);
	do {
		again = false;
		pj_for_blocks_reverse(b, c) {
			if (!pj_state_of(b)->scanned)
				again |= update(ra, b);
		}
	} while (again && !c->error);

	pj_for_blocks_reverse(b, c)
		report_to_header(b);
}
