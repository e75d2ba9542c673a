// SPDX-License-Identifier: GPL-2.0
/*
 * Which virtual registers are live where, and how far each is from its next use.
 * Needs the blocks' positions. Leaves each block's live set, next uses and
 * pressure and whether it calls, and marks what lives across a call. Cold calls do
 * not count: they save what they must themselves.
 */
#include "allocate.h"

static __always_inline void add(struct pj_allocator *ra, struct pj_vreg *v, u32 distance)
{
	if (pj_next_use(ra, v) == PJ_NEVER) {
		pj_set_next_use(ra, v, distance);
		v->index = ra->set_size++;
		ra->set[v->index] = v;
	} else if (distance < v->next_use) {
		v->next_use = distance;
	}
}

/* Returns the first use of @v, whose definition the scan has reached. */
static __always_inline u32 drop(struct pj_allocator *ra, struct pj_vreg *v)
{
	u32 first_use = pj_next_use(ra, v);

	if (first_use == PJ_NEVER)
		return first_use;
	ra->set[v->index] = ra->set[--ra->set_size];
	ra->set[v->index]->index = v->index;
	v->next_use = PJ_NEVER;
	return first_use;
}

static void scan_edge(struct pj_allocator *ra, const struct pj_medge *e, u32 distance)
{
	const struct pj_block_state *next = &ra->blocks[e->to->id];

	if (e->leaves_loop || pj_goes_cold(e))
		distance += PJ_FAR;
	for (u32 i = 0; i < next->live_count; i++)
		add(ra, next->live[i].vreg, min_t(u32, distance + next->live[i].distance, S32_MAX));
	pj_for_mphis(phi, e->to) {
		struct pj_vreg *v = pj_phi_arg(ra, e, phi);

		if (v->allocated)
			add(ra, v, distance);
	}
}

static void note_call(struct pj_allocator *ra, struct pj_block_state *state)
{
	state->calls = true;
	for (u32 i = 0; i < ra->set_size; i++)
		ra->set[i]->crosses_call = true;
	pj_work(ra->f->c, ra->set_size / 4);
}

/* Walks @b backwards. Leaves in ra->set what is live on entry. */
static void scan_block(struct pj_allocator *ra, const struct pj_mblock *b)
{
	struct pj_block_state *state = &ra->blocks[b->id];
	u32 distance = state->end - state->start, *uses = &ra->use_table[state->uses_end];

	ra->visit++;
	ra->set_size = 0;
	pj_for_out(e, b)
		scan_edge(ra, e, distance);
	state->pressure = max(state->pressure, ra->set_size);
	pj_work(ra->f->c, distance + ra->set_size / 4);
	pj_for_minsns_reverse(insn, b) {
		distance--;
		if (insn->result)
			*--uses = drop(ra, &ra->vregs[insn->result]);
		else if (insn->class == PJ_CLASS_CALL && !b->cold)
			note_call(ra, state);
		for (unsigned int i = insn->argc; i--;) {
			struct pj_vreg *v = &ra->vregs[insn->arg[i]];

			if (v->allocated) {
				*--uses = pj_next_use(ra, v);
				add(ra, v, distance);
			}
		}
		if (ra->set_size > state->pressure)
			state->pressure = ra->set_size;
	}
	pj_for_mphis(insn, b)
		ra->vregs[insn->result].first_use = drop(ra, &ra->vregs[insn->result]);
	state->next_uses = uses;
}

/* Returns true if a block that the walk has passed must be scanned again. */
static bool update(struct pj_allocator *ra, const struct pj_mblock *b)
{
	struct pj_block_state *state = &ra->blocks[b->id];
	bool grew;

	state->scanned = true;
	scan_block(ra, b);
	grew = ra->set_size > state->live_count;
	if (grew) {
		state->live = pj_scratch_table(ra->f->c, struct pj_live, ra->set_size);
		pj_for_in(e, b)
			ra->blocks[e->from->id].scanned = false;
	}
	state->live_count = state->live ? ra->set_size : 0;
	for (u32 i = 0; i < state->live_count; i++)
		state->live[i] = (struct pj_live){ ra->set[i], ra->set[i]->next_use };
	return grew && b->has_back_edge;
}

/* Merges the pressure and the calls of @b into those of its loop's header. */
static void report_to_header(struct pj_allocator *ra, const struct pj_mblock *b)
{
	const struct pj_mblock *loop = b->loop == b ? b->outer_loop : b->loop;
	struct pj_block_state *header;

	if (!loop)
		return;
	header = &ra->blocks[loop->id];
	header->pressure = max(header->pressure, ra->blocks[b->id].pressure);
	header->calls |= ra->blocks[b->id].calls;
}

void pj_find_liveness(struct pj_allocator *ra)
{
	struct pj_mfunction *f = ra->f;
	bool again;

	do {
		again = false;
		pj_for_mblocks_reverse(b, f) {
			if (!ra->blocks[b->id].scanned && !f->c->error)
				again |= update(ra, b);
		}
	} while (again);

	pj_for_mblocks_reverse(b, f)
		report_to_header(ra, b);
}
