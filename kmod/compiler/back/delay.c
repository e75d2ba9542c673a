// SPDX-License-Identifier: GPL-2.0
/*
 * The pass "slots": fills delay slots. The best filler is an instruction from
 * before the branch, as it had to run anyway. Failing that, the first
 * instruction of either successor will do if it is harmless on the other path.
 *
 * Needs the blocks laid out. Leaves PJ_SLOT_FILLED on each transfer that its
 * filler follows; emission puts a nop after the others.
 */
#include "backend.h"
#include "passes.h"

#define MAX_LOOKBACK	8
#define MAX_LOOKAHEAD	4

/* By block. */
struct state {
	u32 live;			/* the registers that are live on entry */
	u32 written;			/* and those that it writes */
	bool pinned;			/* its first instruction has a copy in a delay slot */
};

/* The path on which a filler runs speculatively. */
struct other_path {
	u32 live;
	unsigned int packet_length;
};

/*
 * The registers that a callee with this many @arguments may read, or with none the result.
 * If the function @leaves, its caller may also read those that it must keep.
 */
static u32 read_outside(const struct pj_cpu *cpu, unsigned int arguments, bool leaves)
{
	u32 passed = (BIT(arguments) - 1) << cpu->first_argument;
	u32 result = BIT(cpu->first_result) | BIT(cpu->first_result + 1);
	u32 kept = leaves ? cpu->callee_saved | BIT(cpu->link_register) : 0;

	return BIT(cpu->stack_pointer) | (passed ?: result) | kept;
}

/* Finds what @b writes, and what it reads before writing it. */
static void summarise(const struct pj_mfunction *f, const struct pj_mblock *b, struct state *state)
{
	if (b->callee)
		state->live = read_outside(f->cpu, PJ_TAIL_CALL_WORDS, true);
	pj_for_minsns(insn, b) {
		struct pj_effects effects = pj_effects_of(f->cpu, insn);

		if (insn->class == PJ_CLASS_CALL)
			effects.regs_read |= read_outside(f->cpu, f->cpu->argument_registers, false);
		else if (insn->opcode == f->backend->indirect_jump)
			effects.regs_read |= read_outside(f->cpu, PJ_TAIL_CALL_WORDS, true);
		else if (insn->class == PJ_CLASS_RETURN)
			effects.regs_read |= read_outside(f->cpu, 0, true);
		state->live |= effects.regs_read & ~state->written;
		state->written |= effects.regs_written;
	}
}

static void find_liveness(const struct pj_mfunction *f, struct state *states)
{
	u32 grown;

	pj_for_mblocks(b, f)
		summarise(f, b, &states[b->id]);
	do {
		grown = 0;
		pj_for_mblocks_reverse(b, f) {
			struct state *state = &states[b->id];
			u32 before = state->live;

			pj_for_out(e, b)
				state->live |= states[e->to->id].live & ~state->written;
			grown |= state->live ^ before;
		}
	} while (grown && pj_work(f->c, f->block_count));
}

/* Can an instruction with the effects @a change places with others that have the effects @b? */
static bool are_independent(const struct pj_effects *a, const struct pj_effects *b)
{
	if (a->regs_written & (b->regs_read | b->regs_written) || a->regs_read & b->regs_written)
		return false;
	return !(a->writes & (b->reads | b->writes)) && !(a->reads & b->writes);
}

static void add_effects(struct pj_effects *sum, const struct pj_effects *more)
{
	sum->regs_read |= more->regs_read;
	sum->regs_written |= more->regs_written;
	sum->reads |= more->reads;
	sum->writes |= more->writes;
}

static void fill(struct pj_minsn *transfer, struct pj_minsn *filler)
{
	transfer->traits |= PJ_SLOT_FILLED;
	pj_insert_minsn(transfer->block, transfer->next, filler);
}

/* Is @insn a transfer, or in the delay slot of one? */
static bool is_fixed(const struct pj_minsn *insn)
{
	return pj_is_transfer(insn) || (insn->prev && insn->prev->traits & PJ_SLOT_FILLED);
}

static void fill_from_before(const struct pj_mfunction *f, struct pj_minsn *transfer)
{
	struct pj_effects crossed = pj_effects_of(f->cpu, transfer);
	struct pj_minsn *insn = transfer->prev;

	/* The slot runs before the callee, so only the transfer's registers matter. */
	crossed.reads = 0;
	crossed.writes = 0;
	for (unsigned int i = 0; insn && !is_fixed(insn) && i < MAX_LOOKBACK; i++) {
		struct pj_effects effects = pj_effects_of(f->cpu, insn);

		if (insn->words == 1 && are_independent(&effects, &crossed)) {
			pj_unlink_minsn(insn);
			fill(transfer, insn);
			return;
		}
		add_effects(&crossed, &effects);
		/* Other CPUs may change maps and globals, so loads then keep their order. */
		if (f->c->front->traits & PJ_TRUSTED_ACCESSES || f->c->request->globals_size)
			crossed.writes |= effects.reads & PJ_MEMORY;
		insn = insn->prev;
	}
}

/* Is @insn safe on the @other path? HI and LO are never live into a block. */
static bool is_harmless(const struct pj_minsn *insn, const struct pj_effects *effects,
			struct other_path other)
{
	if (insn->reads & PJ_MEMORY &&
	    (!insn->safe_length || insn->safe_length > other.packet_length))
		return false;
	return !(insn->writes & PJ_MEMORY) && !(effects->regs_written & other.live);
}

/* Removes and returns an early instruction of @from, if only this branch leads there. */
static struct pj_minsn *move_from(const struct pj_mfunction *f, struct state *states,
				  struct pj_mblock *from, struct other_path other)
{
	struct pj_minsn *insn = from->first;
	struct pj_effects crossed = {};

	if (from->in_count != 1 || states[from->id].pinned)
		return NULL;
	for (unsigned int i = 0; insn && !pj_is_transfer(insn) && i < MAX_LOOKAHEAD; i++) {
		struct pj_effects effects = pj_effects_of(f->cpu, insn);

		if (is_harmless(insn, &effects, other) && are_independent(&effects, &crossed)) {
			pj_unlink_minsn(insn);
			states[from->id].live |= effects.regs_written;
			return insn;
		}
		add_effects(&crossed, &effects);
		insn = insn->next;
	}
	return NULL;
}

/* Copies the target's first instruction, and makes @transfer land just after that. */
static struct pj_minsn *copy_from_target(struct pj_mfunction *f, struct state *states,
					 struct pj_minsn *transfer, struct other_path other)
{
	const struct pj_minsn *insn = transfer->target->first;
	struct pj_effects effects;

	if (!insn || pj_is_transfer(insn) || insn->words > 1)
		return NULL;
	effects = pj_effects_of(f->cpu, insn);
	if (transfer->cond && !is_harmless(insn, &effects, other))
		return NULL;
	states[transfer->target->id].pinned = true;
	transfer->k.imm = sizeof(u32);
	return pj_copy_minsn(f, insn);
}

static void fill_from_after(struct pj_mfunction *f, struct state *states, struct pj_minsn *transfer)
{
	struct pj_mblock *b = transfer->block, *not_taken = NULL;
	struct pj_medge *taken = b->out[0].to == transfer->target ? &b->out[0] : &b->out[1];
	struct other_path if_taken = { states[taken->to->id].live, b->packet_length };
	struct other_path if_not = { 0, b->packet_length };
	struct pj_minsn *filler = NULL;

	if (transfer->cond) {
		not_taken = pj_sibling_edge(taken)->to;
		if_not.live = states[not_taken->id].live;
	}
	/* A filler from the likelier successor is wasted less often. */
	if (not_taken && pj_edge_probability(taken) <= PJ_CERTAIN / 2)
		filler = move_from(f, states, not_taken, if_taken);
	filler = filler ?: move_from(f, states, taken->to, if_not);
	filler = filler ?: copy_from_target(f, states, transfer, if_not);
	if (not_taken && !filler)
		filler = move_from(f, states, not_taken, if_taken);
	if (filler)
		fill(transfer, filler);
}

void pj_fill_delay_slots(struct pj_mfunction *f)
{
	struct state *states;

	states = f->cpu->delay_slots ? pj_scratch_table(f->c, struct state, f->block_count) : NULL;
	if (!states)
		return;
	find_liveness(f, states);
	pj_for_mblocks(b, f) {
		pj_for_minsns(insn, b) {
			if (pj_is_transfer(insn))
				fill_from_before(f, insn);
		}
	}
	for (struct pj_mblock *b = f->entry; b && pj_work(f->c, 1); b = b->next) {
		pj_for_minsns(insn, b) {
			if (pj_targets_block(insn) && !(insn->traits & PJ_SLOT_FILLED))
				fill_from_after(f, states, insn);
		}
	}
}
