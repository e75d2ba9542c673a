// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps stack slots in registers. A slot is an offset and size that some load
 * names directly; each is a variable that the direct stores over it assign.
 *
 * Other accesses may hit a slot too, and where they point may itself depend on
 * a slot, as with a spilled pointer. So loads are first replaced on trial. The
 * pointer analysis runs on the result, and the trials of slots that an indirect
 * write could hit are undone, until the rest stand. If no frame's address goes
 * anywhere but into direct accesses, no trial is needed.
 */
#include "analysis/stack.h"
#include "passes.h"

#define SIZES		4		/* 1, 2, 4 and 8 bytes */
#define MAX_ATTEMPTS	3		/* then every trial is undone */

struct frame {
	u8 slot[PJ_DEEPEST_FRAME][SIZES];	/* variable + 1 */
	bool read[PJ_DEEPEST_FRAME];		/* from memory */
	bool clobbered[PJ_DEEPEST_FRAME];		/* by a write that is not direct */
};

struct place {
	u8 depth, size;
	s16 at;				/* from PJ_DEEPEST_FRAME below r10 */
};

/* The users of @load use @copy instead. Both are pinned meanwhile. */
struct trial {
	struct trial *next;
	struct pj_node *load, *copy;	/* no copy once it is undone */
	struct place place;
	bool was_pinned;
};

struct promoter {
	struct pj_compiler *c;
	struct pj_variables vars;
	struct frame *frames;		/* by depth */
	struct place slots[PJ_MAX_VARIABLES];
	struct trial *trials;
	struct pj_map on_trial;		/* by the load's id */
	bool needs_analysis;		/* an address escapes, or a load has no slot */
};

/* If @n is a frame's address plus a constant, returns that frame and sets @offset; else NULL. */
static const struct pj_frame *frame_of(struct pj_node *n, s64 *offset)
{
	n = pj_split_offset(n, offset);
	if (n->op == PJ_ZEXT)
		n = n->arg[0];
	return n->op == PJ_FRAME ? n->frame : NULL;
}

/* Is @n a load or a store at a fixed place in a live frame? If so, sets @p. */
static bool is_direct(const struct pj_node *n, struct place *p)
{
	const struct pj_frame *frame;
	s64 offset;

	if (n->op != PJ_LOAD && n->op != PJ_STORE)
		return false;
	frame = frame_of(n->arg[0], &offset);
	if (!frame || offset < frame->bottom || offset > -n->access.size)
		return false;
	*p = (struct place){ frame->depth, n->access.size, PJ_DEEPEST_FRAME + offset };
	pj_for_live_frames(live, n->access.frame) {
		if (live == frame)
			return true;
	}
	return false;
}

static u8 *slot_at(struct promoter *p, const struct place *place)
{
	return &p->frames[place->depth].slot[place->at][__ffs(place->size)];
}

static bool is_read(const struct promoter *p, const struct place *place)
{
	return memchr(p->frames[place->depth].read + place->at, true, place->size);
}

static bool is_clobbered(const struct promoter *p, const struct place *place)
{
	return memchr(p->frames[place->depth].clobbered + place->at, true, place->size);
}

static void add_slot(struct promoter *p, const struct place *place)
{
	if (*slot_at(p, place))
		return;
	if (p->vars.count == PJ_MAX_VARIABLES) {
		p->needs_analysis = true;
		return;
	}
	p->slots[p->vars.count++] = *place;
	*slot_at(p, place) = p->vars.count;
}

/* @address is a frame's plus a constant. It escapes unless it is only accessed or added to. */
static void find_slots_at(struct promoter *p, struct pj_node *address)
{
	struct place place;
	s64 offset;

	pj_for_uses(use, address) {
		struct pj_node *user = use->user;

		if (use == user->use && is_direct(user, &place)) {
			if (user->op == PJ_LOAD)
				add_slot(p, &place);
		} else if (!frame_of(user, &offset)) {
			p->needs_analysis = true;
		}
	}
}

static void find_slots(struct promoter *p)
{
	struct pj_compiler *c = p->c;
	s64 offset;

	for (u32 i = 0; i < c->graph.frame_count; i++)
		find_slots_at(p, pj_frame_pointer(c, c->graph.frames[i]));
	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			if (frame_of(n, &offset))
				find_slots_at(p, n);
		}
	}
}

/* What @slot holds once @value is stored over all or part of its @old value. */
static struct pj_node *overwrite(struct pj_compiler *c, struct pj_node *old,
				 const struct place *slot, struct pj_node *value,
				 const struct place *stored)
{
	int at = max(slot->at, stored->at);
	int size = min(slot->at + slot->size, stored->at + stored->size) - at;
	unsigned int shift = pj_bits_below(c, slot->size, at - slot->at, size);
	unsigned int skipped = pj_bits_below(c, stored->size, at - stored->at, size);

	value = pj_build_imm(c, PJ_SHR, value, skipped);
	value = pj_build_imm(c, PJ_AND, pj_resize(c, value, old->bits), pj_mask(8 * size));
	if (size == slot->size)
		return value;
	old = pj_build_imm(c, PJ_AND, old, ~(pj_mask(8 * size) << shift));
	return pj_build(c, PJ_OR, old, pj_build_imm(c, PJ_SHL, value, shift));
}

static void assign(struct promoter *p, const struct place *stored, struct pj_node *value)
{
	struct place slot = { .depth = stored->depth };

	for (slot.size = 1; slot.size <= 8; slot.size *= 2) {
		for (slot.at = max(stored->at - slot.size + 1, 0);
		     slot.at < stored->at + stored->size; slot.at++) {
			unsigned int variable = *slot_at(p, &slot);
			struct pj_node **now;

			if (!variable)
				continue;
			now = &p->vars.defs[variable - 1];
			*now = overwrite(p->c, *now, &slot, value, stored);
		}
	}
}

static void zero_slots(struct promoter *p, unsigned int from_depth)
{
	for (unsigned int i = 0; i < p->vars.count; i++) {
		if (p->slots[i].depth >= from_depth)
			p->vars.defs[i] = pj_const(p->c, pj_bits_for_size(p->slots[i].size), 0);
	}
}

static void start_trial(struct promoter *p, struct pj_node *load, const struct place *place,
			struct pj_node *value)
{
	struct pj_compiler *c = p->c;
	struct pj_node *copy = pj_new_node(c, PJ_COPY, load->bits);
	struct trial *trial = pj_scratch(c, struct trial);

	*trial = (struct trial){ p->trials, load, copy, *place, load->pinned };
	p->trials = trial;
	pj_map_set(c, &p->on_trial, load->id, trial);
	/* Nothing may be folded on the strength of the value yet. */
	copy->known = load->known;
	copy->pinned = true;
	load->pinned = true;
	pj_set_arg(c, copy, 0, value);
	pj_insert_node(c, load->block, load, copy);
	pj_replace_uses(c, load, copy);
}

static void forward_slot(struct promoter *p, struct pj_node *n)
{
	struct pj_compiler *c = p->c;
	struct pj_node *value;
	struct place place;

	if (n->op == PJ_ENTER)
		zero_slots(p, n->frame->depth);
	if (!is_direct(n, &place) || !pj_work(c, 1))
		return;
	pj_seek(c, n);
	if (n->op == PJ_STORE) {
		assign(p, &place, n->arg[1]);
		return;
	}
	if (!*slot_at(p, &place))
		return;
	value = p->vars.defs[*slot_at(p, &place) - 1];
	if (n->access.flags & PJ_SIGN_EXTENDS)
		value = pj_sign_extend(c, value, 8 * n->access.size);
	if (p->needs_analysis)
		start_trial(p, n, &place, value);
	else
		pj_replace(c, n, value);
}

static void forward_slots(struct promoter *p)
{
	struct pj_compiler *c = p->c;

	c->builder.may_gain_uses = true;
	pj_for_blocks(b, c) {
		pj_variables_enter(&p->vars, b);
		if (b == c->graph.entry)
			zero_slots(p, 0);
		pj_for_body(n, b)
			forward_slot(p, n);
		pj_variables_leave(&p->vars, b);
	}
}

static void note(void *promoter, const struct pj_footprint *reach)
{
	struct promoter *p = promoter;
	struct frame *frame = &p->frames[reach->frame->depth];
	const struct pj_node *n = reach->node;
	struct place place;

	/* The variables account for direct stores, and for the loads on trial. */
	if (n->op == PJ_STORE ? is_direct(n, &place) : !!pj_map_get(&p->on_trial, n->id))
		return;
	if (reach->reads)
		memset(frame->read + reach->start, true, reach->end - reach->start);
	if (reach->writes)
		memset(frame->clobbered + reach->start, true, reach->end - reach->start);
}

/* Returns true if it undid any trial. */
static bool undo_trials(struct promoter *p, bool all)
{
	bool undone = false;

	for (struct trial *trial = p->trials; trial; trial = trial->next) {
		if (!trial->copy || (!all && !is_clobbered(p, &trial->place)))
			continue;
		pj_replace(p->c, trial->copy, trial->load);
		pj_map_set(p->c, &p->on_trial, trial->load->id, NULL);
		if (!trial->was_pinned)
			pj_unpin(p->c, trial->load);
		trial->copy = NULL;
		undone = true;
	}
	return undone;
}

static void commit(struct promoter *p)
{
	struct pj_compiler *c = p->c;
	struct place place;

	for (struct trial *trial = p->trials; trial && pj_work(c, 1); trial = trial->next) {
		if (trial->copy) {
			pj_replace(c, trial->copy, trial->copy->arg[0]);
			pj_remove(c, trial->load);
		}
	}
	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			if (n->op == PJ_STORE && is_direct(n, &place) && !is_read(p, &place))
				pj_remove(c, n);
		}
	}
}

void pj_promote(struct pj_compiler *c)
{
	struct promoter *p;

	if (!pj_uses_stack(c))
		return;
	p = pj_scratch(c, struct promoter);
	p->c = c;
	p->vars.c = c;
	p->frames = pj_scratch_table(c, struct frame, c->graph.call_depth);
	if (!pj_variables_start(&p->vars))
		return;
	find_slots(p);
	forward_slots(p);
	for (unsigned int attempt = 1; p->needs_analysis && !c->error; attempt++) {
		pj_clean_up(c);
		pj_analyse_pointers(c, note, p);
		if (!undo_trials(p, false))
			break;
		if (attempt == MAX_ATTEMPTS)
			undo_trials(p, true);
	}
	commit(p);
	c->graph.properties &= ~PJ_HAS_NARROW_VALUES;
}
