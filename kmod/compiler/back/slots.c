// SPDX-License-Identifier: GPL-2.0
/*
 * Fills delay slots. The best filler is an instruction from before the branch,
 * as it had to run anyway. Failing that, the first instruction of either
 * successor will do if it is harmless on the other path.
 */
#include "backend.h"
#include "passes.h"

#define MAX_LOOKBACK	8
#define MAX_LOOKAHEAD	4

struct state {
	u32 live;			/* registers, on entry */
	bool pinned;			/* a slot elsewhere stands for its first word */
};

static struct state *state_of(const struct pj_block *b)
{
	return b->data;
}

/* What the calling convention may read when control leaves the program's own code. */
static u32 read_outside(const struct pj_cpu *cpu, bool call)
{
	u32 arguments = pj_mask(cpu->argument_registers) << cpu->first_argument;
	u32 result = BIT(cpu->first_result) | BIT(cpu->first_result + 1);

	return BIT(cpu->stack_pointer) | (call ? arguments : result | cpu->callee_saved);
}

/* Every slot is still empty, so each transfer acts at its own place. */
static u32 live_before(struct pj_compiler *c, const struct pj_block *b)
{
	u32 live = b->follower ? state_of(b->follower)->live : 0;

	/* The other version starts as a function of one argument does. */
	if (b == c->general_start)
		live = BIT(c->cpu.first_argument) | BIT(c->cpu.stack_pointer) | c->cpu.callee_saved;
	for (const struct pj_word *w = b->last_word; w; w = w->prev, c->work++) {
		if (pj_ends_flow(w))
			live = 0;
		if (w->target)
			live |= state_of(w->target)->live;
		live = (live & ~w->writes) | w->reads;
		if (w->traits & PJ_TRANSFERS && !w->target)
			live |= read_outside(&c->cpu, w->traits & PJ_CALLS);
	}
	return live;
}

static void find_liveness(struct pj_compiler *c)
{
	struct pj_block *b;
	bool grew;

	do {
		grew = false;
		pj_for_blocks_reverse(b, c) {
			u32 live = live_before(c, b);

			grew |= live != state_of(b)->live;
			state_of(b)->live = live;
		}
	} while (grew && !c->error);
}

static bool in_slot(const struct pj_word *w)
{
	return w->prev && w->prev->traits & PJ_TRANSFERS;
}

/* Could @w change places with instructions that together are like @passed? */
static bool can_pass(const struct pj_word *w, const struct pj_word *passed)
{
	if ((w->traits | passed->traits) & PJ_RETRIES)
		return false;
	if (w->writes & (passed->reads | passed->writes) || w->reads & passed->writes)
		return false;
	if (w->traits & PJ_STORES)
		return !(passed->traits & (PJ_LOADS | PJ_STORES));
	return !(w->traits & PJ_LOADS && passed->traits & PJ_STORES);
}

static void pass(struct pj_word *passed, const struct pj_word *w)
{
	passed->reads |= w->reads;
	passed->writes |= w->writes;
	passed->traits |= w->traits;
}

static void fill(struct pj_block *b, struct pj_word *transfer, struct pj_word *filler)
{
	pj_unlink_word(b, transfer->next);
	pj_link_word(b, transfer, filler);
}

static void fill_from_before(struct pj_block *b, struct pj_word *transfer)
{
	struct pj_word passed = *transfer, *w = transfer->prev;

	for (unsigned int i = 0; w && !in_slot(w) && i < MAX_LOOKBACK; i++, w = w->prev) {
		/* Half of a pair may pass nothing but the transfer itself. */
		bool movable = !(w->traits & PJ_ORDERED) || w == transfer->prev;

		if (movable && can_pass(w, &passed)) {
			pj_unlink_word(b, w);
			fill(b, transfer, w);
			return;
		}
		pass(&passed, w);
	}
}

/* The way that a branch does not take, for an instruction that runs in its slot all the same. */
struct elsewhere {
	u32 live;
	unsigned int readable;		/* bytes of the packet */
};

static bool is_harmless(const struct pj_word *w, struct elsewhere there)
{
	if (w->traits & PJ_LOADS && (!w->readable || w->readable > there.readable))
		return false;
	return !(w->traits & (PJ_STORES | PJ_ORDERED)) && !(w->writes & there.live);
}

/* Takes an early word out of @from, which only this branch leads to. */
static struct pj_word *steal(struct pj_block *from, struct elsewhere there)
{
	struct pj_word passed = {}, *w = from->first_word;

	if (from->in_count != 1 || state_of(from)->pinned)
		return NULL;
	for (unsigned int i = 0; w && !(w->traits & PJ_TRANSFERS) && i < MAX_LOOKAHEAD; i++) {
		if (is_harmless(w, there) && can_pass(w, &passed)) {
			pj_unlink_word(from, w);
			state_of(from)->live |= w->writes;
			return w;
		}
		pass(&passed, w);
		w = w->next;
	}
	return NULL;
}

/* Copies the target's first word, and makes @transfer land just after that. */
static struct pj_word *borrow(struct pj_compiler *c, struct pj_word *transfer,
			      struct elsewhere there)
{
	struct pj_word *w = transfer->target->first_word;

	if (!w || w->traits & (PJ_TRANSFERS | PJ_ORDERED))
		return NULL;
	if (transfer->traits & PJ_CONDITIONAL && !is_harmless(w, there))
		return NULL;
	state_of(transfer->target)->pinned = true;
	transfer->address = sizeof(u32);
	return pj_copy_word(c, w);
}

static void fill_from_after(struct pj_compiler *c, struct pj_block *b, struct pj_word *transfer)
{
	struct pj_edge *taken = b->out[0].to == transfer->target ? &b->out[0] : &b->out[1];
	unsigned int readable = b->branch ? b->branch->readable : 0;
	struct elsewhere if_taken = { state_of(taken->to)->live, readable };
	struct elsewhere if_not = { 0, readable };
	struct pj_block *other = NULL;
	struct pj_word *filler = NULL;

	if (transfer->traits & PJ_CONDITIONAL) {
		other = pj_other_edge(taken)->to;
		if_not.live = state_of(other)->live;
	}
	/* A filler from the likelier way is wasted less often. */
	if (other && 2 * pj_edge_frequency(taken) <= b->frequency)
		filler = steal(other, if_taken);
	filler = filler ?: steal(taken->to, if_not);
	filler = filler ?: borrow(c, transfer, if_not);
	if (other && !filler)
		filler = steal(other, if_taken);
	if (filler)
		fill(b, transfer, filler);
}

static bool has_empty_slot(const struct pj_word *w)
{
	return w->traits & PJ_TRANSFERS && w->next->traits & PJ_EMPTY_SLOT;
}

void pj_fill_delay_slots(struct pj_compiler *c)
{
	struct state *states;
	struct pj_block *b;
	struct pj_word *w;

	if (!c->cpu.delay_slots)
		return;
	states = pj_scratch_table(c, struct state, c->block_count);
	pj_for_blocks(b, c)
		b->data = &states[b->index];
	find_liveness(c);
	pj_for_layout(b, c) {
		pj_for_words(w, b) {
			if (has_empty_slot(w))
				fill_from_before(b, w);
		}
	}
	pj_for_layout(b, c) {
		pj_for_words(w, b) {
			if (has_empty_slot(w) && w->target)
				fill_from_after(c, b, w);
		}
	}
}
