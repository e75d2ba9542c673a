// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps stack slots in registers. A slot is an offset and size that some load
 * names directly; each is a variable that the direct stores over it assign.
 *
 * Other accesses may hit a slot too, and where they point may itself depend on
 * a slot, as with a spilled pointer. So each load first only gets a guess, its
 * slot's value. The analysis runs on the guesses, and those that an indirect
 * write could spoil are withdrawn until the rest stand. If no frame's address
 * goes anywhere but into direct accesses, all of them stand at once.
 */
#include "analysis/stack.h"
#include "passes.h"

#define SIZES		4		/* 1, 2, 4 and 8 bytes */
#define MAX_ATTEMPTS	3		/* then every guess is withdrawn */

struct frame {
	u8 slot[PJ_DEEPEST_FRAME][SIZES];	/* variable + 1 */
	bool read[PJ_DEEPEST_FRAME];		/* from memory */
	bool spoilt[PJ_DEEPEST_FRAME];		/* by a write that is not direct */
};

struct place {
	u8 depth, size;
	s16 at;				/* from PJ_DEEPEST_FRAME below r10 */
};

struct promoter {
	struct pj_compiler *c;
	struct pj_variables vars;
	struct frame *frames;		/* by depth */
	struct place slots[PJ_MAX_VARIABLES];
	bool needs_analysis;		/* an address escapes, or a load has no slot */
};

/* If @n is a frame's address plus a constant, returns that frame and sets @offset; else NULL. */
static const struct pj_frame *frame_of(struct pj_node *n, s64 *offset)
{
	n = pj_peel(n, offset);
	if (n->op == PJ_ZEXT)
		n = n->arg[0];
	return n->op == PJ_FRAME ? n->frame : NULL;
}

/* Is @n a load or a store at a fixed place in a live frame? If so, sets @p. */
static bool is_direct(const struct pj_node *n, struct place *p)
{
	const struct pj_frame *frame, *live;
	s64 offset;

	if (n->op != PJ_LOAD && n->op != PJ_STORE)
		return false;
	frame = frame_of(n->arg[0], &offset);
	if (!frame || offset < frame->bottom || offset > -n->size)
		return false;
	*p = (struct place){ frame->depth, n->size, PJ_DEEPEST_FRAME + offset };
	pj_for_live_frames(live, n->frame) {
		if (live == frame)
			return true;
	}
	return false;
}

static u8 *slot_at(struct promoter *p, const struct place *place)
{
	return &p->frames[place->depth].slot[place->at][__ffs(place->size)];
}

/* Does a direct access still go to memory for its value? */
static bool reads_memory(const struct pj_node *n)
{
	return n->op == PJ_LOAD && !pj_guess_of(n);
}

static bool is_read(const struct promoter *p, const struct place *place)
{
	return memchr(p->frames[place->depth].read + place->at, true, place->size);
}

static bool is_spoilt(const struct promoter *p, const struct place *place)
{
	return memchr(p->frames[place->depth].spoilt + place->at, true, place->size);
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

/* A use of @value other than as a direct address. */
static void note_use(struct promoter *p, struct pj_node *value)
{
	s64 offset;

	if (frame_of(value, &offset))
		p->needs_analysis = true;
}

static void find_slots(struct promoter *p)
{
	struct pj_compiler *c = p->c;
	struct pj_node *n, **arg;
	struct place place;
	struct pj_block *b;
	struct pj_edge *e;
	s64 offset;

	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			bool direct = is_direct(n, &place);

			if (direct && n->op == PJ_LOAD)
				add_slot(p, &place);
			if (frame_of(n, &offset))
				continue;
			pj_for_args(arg, n) {
				if (!direct || arg != n->arg)
					note_use(p, *arg);
			}
		}
		pj_for_out(e, b) {
			pj_for_phis(n, e->to)
				note_use(p, pj_value(e, n));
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
			now = &p->vars.now[variable - 1];
			*now = overwrite(p->c, *now, &slot, value, stored);
		}
	}
}

static void zero_slots(struct promoter *p, unsigned int from_depth)
{
	for (unsigned int i = 0; i < p->vars.count; i++) {
		if (p->slots[i].depth >= from_depth)
			p->vars.now[i] = pj_const(p->c, pj_bits_for_size(p->slots[i].size), 0);
	}
}

static void guess_at(struct promoter *p, struct pj_node *n)
{
	struct pj_compiler *c = p->c;
	struct pj_node *value;
	struct place place;

	pj_seek(c, n);
	if (n->op == PJ_ENTER)
		zero_slots(p, n->frame->depth);
	if (!is_direct(n, &place))
		return;
	if (n->op == PJ_STORE) {
		assign(p, &place, n->arg[1]);
	} else if (*slot_at(p, &place)) {
		value = p->vars.now[*slot_at(p, &place) - 1];
		if (n->flags & PJ_SIGN_EXTENDS)
			value = pj_sign_extend(c, value, 8 * n->size);
		pj_set_args(n, n->arg[0], value, NULL);
	}
}

static void guess(struct promoter *p)
{
	struct pj_compiler *c = p->c;
	struct pj_block *b;
	struct pj_node *n;

	c->changed = true;
	c->uncounted = true;
	pj_for_blocks(b, c) {
		pj_variables_enter(&p->vars, b);
		if (b == c->entry)
			zero_slots(p, 0);
		pj_for_body(n, b) {
			if (pj_work(c, 1))
				guess_at(p, n);
		}
		pj_variables_leave(&p->vars, b);
	}
}

static void note(void *promoter, const struct pj_reach *reach)
{
	struct frame *frame = &((struct promoter *)promoter)->frames[reach->frame->depth];
	struct place place;

	/* Direct stores, and loads with a guess, are accounted for. */
	if (is_direct(reach->node, &place) && !reads_memory(reach->node))
		return;
	if (reach->reads)
		memset(frame->read + reach->start, true, reach->end - reach->start);
	if (reach->writes)
		memset(frame->spoilt + reach->start, true, reach->end - reach->start);
}

/* Returns true if it withdrew any guess. */
static bool withdraw(struct promoter *p, bool all)
{
	struct pj_compiler *c = p->c;
	bool withdrew = false;
	struct place place;
	struct pj_block *b;
	struct pj_node *n;

	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			if (n->op != PJ_LOAD || reads_memory(n) || !is_direct(n, &place))
				continue;
			if (!all && !is_spoilt(p, &place))
				continue;
			pj_set_args(n, n->arg[0], NULL, NULL);
			c->changed = true;
			withdrew = true;
		}
	}
	return withdrew;
}

static void commit(struct promoter *p)
{
	struct pj_compiler *c = p->c;
	struct place place;
	struct pj_block *b;
	struct pj_node *n;

	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			if (!is_direct(n, &place) || reads_memory(n))
				continue;
			if (n->op == PJ_LOAD)
				pj_replace(c, n, pj_guess_of(n));
			else if (!is_read(p, &place))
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
	p->vars.c = c;
	p->c = c;
	p->frames = pj_scratch_table(c, struct frame, c->call_depth);
	find_slots(p);
	guess(p);
	for (unsigned int attempt = 1; p->needs_analysis; attempt++) {
		pj_tidy(c);
		pj_analyse_pointers(c, note, p);
		if (!withdraw(p, false))
			break;
		if (attempt == MAX_ATTEMPTS)
			withdraw(p, true);
	}
	commit(p);
}
