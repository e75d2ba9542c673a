// SPDX-License-Identifier: GPL-2.0
/*
 * Promotes stack slots to SSA values. It needs a clean graph with symbolic frames. It
 * leaves no direct load from a promoted slot, and no direct store that is never read.
 *
 * A slot is an offset and size that some load names directly. Each is a variable, which
 * the direct stores that overlap it assign.
 *
 * Indirect accesses may hit a slot too, and where they point may itself depend on a slot,
 * as with a spilled pointer. So loads are first replaced speculatively. The pointer
 * analysis runs on the result, and the replacements in slots that an indirect write could
 * hit are undone, until the rest stand. If no frame's address escapes, none of that is
 * needed.
 */
#include "analysis/stack.h"
#include "passes.h"

#define SIZES		4		/* 1, 2, 4 and 8 bytes */
#define MAX_ATTEMPTS	3		/* then every speculation is undone */

struct frame {
	u8 slot[PJ_DEEPEST_FRAME][SIZES];	/* variable + 1 */
	bool read[PJ_DEEPEST_FRAME];	/* by an access that stays */
	bool clobbered[PJ_DEEPEST_FRAME];	/* by a write that is not direct */
};

struct span {
	u8 depth, size;
	s16 at;				/* from PJ_DEEPEST_FRAME below r10 */
};

/* The users of @load use @copy instead. Both are pinned meanwhile. */
struct speculation {
	struct speculation *next;
	struct pj_node *load, *copy;	/* no copy once it is undone */
	struct span span;
	bool was_pinned;
};

struct promoter {
	struct pj_compiler *c;
	struct pj_variables vars;
	struct frame *frames;		/* by depth */
	struct span slots[PJ_MAX_VARIABLES];
	struct speculation *speculations;
	struct pj_map speculated;	/* by the load's id */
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

static bool is_for_call(const struct pj_node *n)
{
	return pj_touches_memory(n) && n->access.flags & PJ_FOR_CALL;
}

/* Is @n a load or a store at a fixed place in a live frame? If so, sets @p. */
static bool is_direct(const struct pj_node *n, struct span *p)
{
	const struct pj_frame *frame;
	s64 offset;

	if ((n->op != PJ_LOAD && n->op != PJ_STORE) || is_for_call(n))
		return false;
	frame = frame_of(n->arg[0], &offset);
	if (!frame || offset < frame->bottom || offset > -n->access.size)
		return false;
	*p = (struct span){ frame->depth, n->access.size, PJ_DEEPEST_FRAME + offset };
	pj_for_live_frames(live, n->access.frame) {
		if (live == frame)
			return true;
	}
	return false;
}

static u8 *slot_at(struct promoter *p, const struct span *span)
{
	return &p->frames[span->depth].slot[span->at][__ffs(span->size)];
}

static bool is_read(const struct promoter *p, const struct span *span)
{
	return memchr(p->frames[span->depth].read + span->at, true, span->size);
}

static bool is_clobbered(const struct promoter *p, const struct span *span)
{
	return memchr(p->frames[span->depth].clobbered + span->at, true, span->size);
}

static void add_slot(struct promoter *p, const struct span *span)
{
	if (*slot_at(p, span))
		return;
	if (p->vars.count == PJ_MAX_VARIABLES) {
		p->needs_analysis = true;
		return;
	}
	p->slots[p->vars.count++] = *span;
	*slot_at(p, span) = p->vars.count;
}

/* @address is a frame's plus a constant. It escapes unless it is only accessed or added to. */
static void find_slots_at(struct promoter *p, struct pj_node *address)
{
	struct span span;
	s64 offset;

	pj_for_uses(use, address) {
		struct pj_node *user = use->user;

		if (use == user->use && is_direct(user, &span)) {
			if (user->op == PJ_LOAD)
				add_slot(p, &span);
		} else if (!frame_of(user, &offset) && !is_for_call(user)) {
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
	pj_for_nodes(n, c) {
		if (frame_of(n, &offset))
			find_slots_at(p, n);
	}
}

/* Loads @size bytes at @offset in what @load reads, which is cheaper than extracting them. */
static struct pj_node *load_part(struct pj_compiler *c, struct pj_node *load, int offset, int size)
{
	unsigned int flags = load->access.flags & (offset % size ? ~PJ_ALIGNED : ~0);
	struct pj_node *cursor = c->builder.before, *part;

	pj_seek(c, load);
	c->builder.frame = load->access.frame;
	part = pj_load(c, pj_build_imm(c, PJ_ADD, load->arg[0], offset), size, flags);
	pj_seek(c, cursor);
	return part;
}

/* What @slot holds once @value is stored over all or part of its @old value. */
static struct pj_node *overwrite(struct pj_compiler *c, struct pj_node *old,
				 const struct span *slot, struct pj_node *value,
				 const struct span *stored)
{
	int at = max(slot->at, stored->at);
	int size = min(slot->at + slot->size, stored->at + stored->size) - at;
	unsigned int shift = pj_bits_below(c, slot->size, at - slot->at, size);
	unsigned int skipped = pj_bits_below(c, stored->size, at - stored->at, size);

	if (size == slot->size && size < stored->size && value->op == PJ_LOAD &&
	    value->access.flags & PJ_DIVISIBLE && value->access.size == stored->size)
		return load_part(c, value, at - stored->at, size);
	value = pj_build_imm(c, PJ_SHR, value, skipped);
	value = pj_build_imm(c, PJ_AND, pj_resize(c, value, old->bits), pj_mask(8 * size));
	if (size == slot->size)
		return value;
	old = pj_build_imm(c, PJ_AND, old, ~(pj_mask(8 * size) << shift));
	return pj_build(c, PJ_OR, old, pj_build_imm(c, PJ_SHL, value, shift));
}

static void assign(struct promoter *p, const struct span *stored, struct pj_node *value)
{
	struct span slot = { .depth = stored->depth };

	for (slot.size = 1; slot.size <= 8; slot.size *= 2) {
		for (slot.at = max(stored->at - slot.size + 1, 0);
		     slot.at < stored->at + stored->size; slot.at++) {
			unsigned int variable = *slot_at(p, &slot);
			struct pj_node **def;

			if (!variable)
				continue;
			def = &p->vars.defs[variable - 1];
			*def = overwrite(p->c, *def, &slot, value, stored);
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

static void speculate(struct promoter *p, struct pj_node *load, const struct span *span,
		      struct pj_node *value)
{
	struct pj_compiler *c = p->c;
	struct pj_node *copy = pj_new_node(c, PJ_COPY, load->bits);
	struct speculation *s = pj_scratch(c, struct speculation);

	*s = (struct speculation){ p->speculations, load, copy, *span, load->pinned };
	p->speculations = s;
	pj_map_set(c, &p->speculated, load->id, s);
	/* The copy hides the value from folding until the speculation is confirmed. */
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
	struct span span;

	if (n->op == PJ_ENTER)
		zero_slots(p, n->frame->depth);
	if (!is_direct(n, &span) || !pj_work(c, 1))
		return;
	pj_seek(c, n);
	if (n->op == PJ_STORE) {
		assign(p, &span, n->arg[1]);
		return;
	}
	if (!*slot_at(p, &span))
		return;
	value = p->vars.defs[*slot_at(p, &span) - 1];
	if (n->access.flags & PJ_SIGN_EXTENDS)
		value = pj_sign_extend(c, value, 8 * n->access.size);
	if (p->needs_analysis)
		speculate(p, n, &span, value);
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

static void note_footprint(void *promoter, const struct pj_footprint *footprint)
{
	struct promoter *p = promoter;
	struct frame *frame = &p->frames[footprint->frame->depth];
	const struct pj_node *n = footprint->node;
	struct span span;

	/* The variables account for direct stores, and for the speculated loads. */
	if (is_for_call(n) ||
	    (n->op == PJ_STORE ? is_direct(n, &span) : !!pj_map_get(&p->speculated, n->id)))
		return;
	if (footprint->reads)
		memset(frame->read + footprint->start, true, footprint->end - footprint->start);
	if (footprint->writes)
		memset(frame->clobbered + footprint->start, true,
		       footprint->end - footprint->start);
}

/* Returns true if it undid any. */
static bool undo_speculations(struct promoter *p, bool all)
{
	bool undone = false;

	for (struct speculation *s = p->speculations; s; s = s->next) {
		if (!s->copy || (!all && !is_clobbered(p, &s->span)))
			continue;
		pj_replace(p->c, s->copy, s->load);
		pj_map_set(p->c, &p->speculated, s->load->id, NULL);
		if (!s->was_pinned)
			pj_unpin(p->c, s->load);
		s->copy = NULL;
		undone = true;
	}
	return undone;
}

static void commit(struct promoter *p)
{
	struct pj_compiler *c = p->c;
	struct span span;

	for (struct speculation *s = p->speculations; s && pj_work(c, 1); s = s->next) {
		if (s->copy) {
			pj_replace(c, s->copy, s->copy->arg[0]);
			pj_remove(c, s->load);
		}
	}
	pj_for_nodes(n, c) {
		if (n->op == PJ_STORE && is_direct(n, &span) && !is_read(p, &span))
			pj_remove(c, n);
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
	pj_variables_start(&p->vars);
	if (c->error)
		return;
	find_slots(p);
	forward_slots(p);
	for (unsigned int attempt = 1; p->needs_analysis && !c->error; attempt++) {
		pj_clean_up(c);
		pj_analyse_pointers(c, note_footprint, p);
		if (!undo_speculations(p, false))
			break;
		if (attempt == MAX_ATTEMPTS)
			undo_speculations(p, true);
	}
	commit(p);
	c->graph.properties &= ~PJ_HAS_NARROW_VALUES;
}
