// SPDX-License-Identifier: GPL-2.0
/*
 * Spill slots. During allocation each value that needs one has a location of
 * its own, beyond any real frame. Afterwards values that are live over separate
 * stretches of the program come to share a place.
 */
#include "allocate.h"

/* The offset that stands for the first value's slot. */
#define UNPLACED	(2 * PJ_MAX_NATIVE_FRAME)
#define MAX_SLOTS	(PJ_MAX_NATIVE_FRAME / 4)

u32 pj_slot_of(struct pj_allocator *ra, struct pj_value *v)
{
	if (!v->slot) {
		v->slot = PJ_IN_MEMORY + UNPLACED + ra->spilled_count;
		ra->spilled[ra->spilled_count++] = v;
	}
	return v->slot;
}

static int earliest_first(const void *a, const void *b)
{
	const struct pj_value *left = *(struct pj_value *const *)a;
	const struct pj_value *right = *(struct pj_value *const *)b;

	if (left->first != right->first)
		return left->first < right->first ? -1 : 1;
	return left->slot < right->slot ? -1 : 1;
}

/* Sets each slot's offset, by the order in which they were asked for. */
static void share_places(struct pj_allocator *ra, u32 *offsets)
{
	struct pj_compiler *c = ra->c;
	u32 *busy_until = pj_scratch_table(c, u32, MAX_SLOTS);
	u32 word = c->word_bits / 8, places = 0;

	sort(ra->spilled, ra->spilled_count, sizeof(*ra->spilled), earliest_first, NULL);
	for (u32 i = 0; i < ra->spilled_count && pj_work(c, 1 + places / 4); i++) {
		struct pj_value *v = ra->spilled[i];
		u32 *offset = &offsets[v->slot - PJ_IN_MEMORY - UNPLACED], place = 0;

		while (place < places && busy_until[place] >= v->first)
			place++;
		places = max(places, place + 1);
		busy_until[place] = v->last;
		*offset = c->frame_bytes + place * word;
		v->slot = PJ_IN_MEMORY + *offset;
		pj_check_frame_size(c, c->frame_bytes + places * word);
	}
	c->frame_bytes += places * word;
}

void pj_place_slots(struct pj_allocator *ra)
{
	struct pj_compiler *c = ra->c;
	struct pj_block *b;
	struct pj_node *n;
	u32 *offsets;

	if (!ra->spilled_count)
		return;
	offsets = pj_scratch_table(c, u32, ra->spilled_count);
	share_places(ra, offsets);
	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			if ((n->op == PJ_SPILL || n->op == PJ_RELOAD) && n->imm >= UNPLACED)
				n->imm = offsets[n->imm - UNPLACED];
		}
	}
}
