// SPDX-License-Identifier: GPL-2.0
/*
 * The allocator's last step. Needs the reloads in place. Stores each value that
 * is reloaded, once, at a point that dominates all its reloads. Then places the
 * spill slots in the frame; those with disjoint live ranges share an offset.
 */
#include "allocate.h"

#define MAX_PLACES		(PJ_MAX_NATIVE_FRAME / 4)
#define SIDE_EXIT_LENGTH	16

/* By virtual register. */
struct slot {
	u32 first, last;		/* the positions between which its value is ever live */
	u32 offset;
	bool used;
};

/* Stores @v where that runs least often: after its definition, or on the way to its reloads. */
static void place_store(struct pj_allocator *ra, const struct pj_vreg *v)
{
	struct pj_move move = { .to = PJ_IN_SLOT + v->def->result, .from = v->def->result_reg };
	struct pj_mblock *home = v->def->block;
	struct pj_mfunction *f = ra->f;

	f->origin = v->def->origin;
	pj_set_cursor(f, home, v->def->opcode == PJ_M_PHI ? home->first : v->def->next);
	for (struct pj_mblock *b = v->reloads; b != home && pj_work(f->c, 1); b = b->idom) {
		unsigned int reg;

		if (b->frequency >= f->block->frequency)
			continue;
		reg = pj_register_in(ra->blocks[b->id].entry, v);
		if (reg != PJ_NO_REG) {
			pj_set_cursor(f, b, b->first);
			move.from = reg;
		}
	}
	pj_make_move(f, &move, PJ_NO_REG);
}

static void cover(struct slot *slot, u32 position)
{
	slot->first = min(slot->first ?: position, position);
	slot->last = max(slot->last, position);
}

/* Extends to @end the ranges of all that is live on @e, and of the phis that its moves write. */
static void cover_edge(const struct pj_allocator *ra, struct slot *slots, const struct pj_medge *e,
		       u32 end)
{
	const struct pj_block_state *next;

	if (e->to->id >= ra->block_count)
		e = e->to->out;
	next = &ra->blocks[e->to->id];
	for (u32 i = 0; i < next->live_count; i++)
		cover(&slots[next->live[i].vreg->def->result], end);
	pj_for_mphis(phi, e->to) {
		cover(&slots[e->args[phi->k.imm]], end);
		cover(&slots[phi->result], end);
	}
}

/*
 * A short side exit may come much later in the order than its branch. It counts
 * as lying at that branch. Otherwise its operands would seem live in between.
 */
static bool is_side_exit(const struct pj_allocator *ra, const struct pj_mblock *b)
{
	return b->in_count == 1 && b->last_dominated < b->order + PJ_ORDER_STEP &&
	       ra->blocks[b->id].end - ra->blocks[b->id].start <= SIDE_EXIT_LENGTH;
}

static void cover_block(const struct pj_allocator *ra, struct slot *slots,
			const struct pj_mblock *b)
{
	bool side_exit = is_side_exit(ra, b);
	u32 end = ra->blocks[side_exit ? b->idom->id : b->id].end;
	u32 position = side_exit ? end : ra->blocks[b->id].start;

	pj_for_mphis(insn, b)
		cover(&slots[insn->result], position);
	pj_for_minsns(insn, b) {
		/* Moves have no virtual operands, and no position. */
		if (!insn->result && !insn->argc)
			continue;
		position = min(position + 1, end);
		cover(&slots[insn->result], position);
		for (unsigned int i = 0; i < insn->argc; i++)
			cover(&slots[insn->arg[i]], position);
	}
	pj_for_out(e, b)
		cover_edge(ra, slots, e, end);
}

static int earliest_first(const void *a, const void *b)
{
	const struct slot *left = *(struct slot *const *)a, *right = *(struct slot *const *)b;

	if (left->first != right->first)
		return left->first < right->first ? -1 : 1;
	return left < right ? -1 : 1;
}

static void assign_offsets(struct pj_mfunction *f, struct slot *slots)
{
	struct slot **used = pj_scratch_table(f->c, struct slot *, f->vreg_count);
	u32 *busy_until = pj_scratch_table(f->c, u32, MAX_PLACES);
	u32 word = f->cpu->word_bytes, count = 0, places = 0;

	if (f->c->error)
		return;
	for (u32 i = 0; i < f->vreg_count; i++) {
		if (slots[i].used)
			used[count++] = &slots[i];
	}
	sort(used, count, sizeof(*used), earliest_first, NULL);
	/* One place too many takes the table's spare element, and the frame is then refused. */
	for (u32 i = 0; i < count && pj_work(f->c, 1 + places / 4); i++) {
		u32 place = 0;

		while (place < places && busy_until[place] >= used[i]->first)
			place++;
		places = max(places, place + 1);
		busy_until[place] = used[i]->last;
		used[i]->offset = f->frame_bytes + place * word;
		pj_check_frame_size(f->c, f->frame_bytes + places * word);
	}
	f->frame_bytes += places * word;
}

/* The slot that @insn loads or stores, or NULL. */
static struct slot *slot_of(struct slot *slots, const struct pj_minsn *insn)
{
	u32 location = PJ_IN_MEMORY + (u32)insn->k.imm;

	if (insn->opcode != PJ_M_SPILL && insn->opcode != PJ_M_RELOAD)
		return NULL;
	return location >= PJ_IN_SLOT ? &slots[location - PJ_IN_SLOT] : NULL;
}

static void place_slots(struct pj_allocator *ra, struct slot *slots)
{
	pj_for_mblocks(b, ra->f) {
		if (b->id < ra->block_count)
			cover_block(ra, slots, b);
		pj_for_minsns(insn, b) {
			if (slot_of(slots, insn))
				slot_of(slots, insn)->used = true;
		}
	}
	slots[PJ_CYCLE_SLOT - PJ_IN_SLOT].first = 0;
	slots[PJ_CYCLE_SLOT - PJ_IN_SLOT].last = PJ_NEVER;
	assign_offsets(ra->f, slots);
	pj_for_mblocks(b, ra->f) {
		pj_for_mphis(insn, b)
			insn->spill_offset = slots[insn->result].offset;
		pj_for_minsns(insn, b) {
			if (slot_of(slots, insn))
				insn->k.imm = slot_of(slots, insn)->offset;
		}
	}
}

void pj_place_spills(struct pj_allocator *ra)
{
	struct pj_mfunction *f = ra->f;
	struct slot *slots;

	if (!ra->uses_slots)
		return;
	for (u32 i = PJ_FIRST_VREG; i < f->vreg_count && !f->c->error; i++) {
		/* A phi without a register is stored by its edges. */
		if (ra->vregs[i].reloads && ra->vregs[i].def->result_reg != PJ_NO_REG)
			place_store(ra, &ra->vregs[i]);
	}
	slots = pj_scratch_table(f->c, struct slot, f->vreg_count);
	if (slots)
		place_slots(ra, slots);
}
