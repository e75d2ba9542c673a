// SPDX-License-Identifier: GPL-2.0
/*
 * Parallel moves, which get values to where the allocator wants them: for an
 * instruction, for a call, or along an edge.
 *
 * A value that is in no register is reloaded from its spill slot, and spill.c
 * adds the store later. So an edge only has to fill registers, and the slots of
 * the phis that got none. Moves are first planned, and then ordered and added.
 */
#include "allocate.h"

/* The register that has @v, or PJ_NO_REG. */
unsigned int pj_register_in(const struct pj_assignment *assignment, const struct pj_vreg *v)
{
	if (!v->allocated)
		return v->reg;
	pj_for_registers(reg, assignment->occupied) {
		if (assignment->in[reg] == v)
			return reg;
	}
	return PJ_NO_REG;
}

static u32 slot_of(struct pj_allocator *ra, const struct pj_minsn *def)
{
	ra->uses_slots = true;
	return PJ_IN_SLOT + def->result;
}

/* A cold block that evicts a value stores it itself, so that no hot path has to. */
static bool store_in_cold_block(struct pj_allocator *ra, const struct pj_vreg *v)
{
	struct pj_mfunction *f = ra->f;
	struct pj_mblock *b = f->block;
	struct pj_minsn *cursor = f->before;
	struct pj_move move = { .to = PJ_IN_SLOT + v->def->result };

	move.from = b->cold && b->in ? pj_register_in(ra->blocks[b->id].entry, v) : PJ_NO_REG;
	if (move.from == PJ_NO_REG)
		return false;
	pj_set_cursor(f, b, b->first);
	pj_make_move(f, &move, PJ_NO_REG);
	pj_set_cursor(f, b, cursor);
	return true;
}

/* Plans to put @v in the location @to. It is in @reg now, unless that is PJ_NO_REG. */
void pj_plan_move(struct pj_allocator *ra, u32 to, struct pj_vreg *v, unsigned int reg)
{
	struct pj_move *move = &ra->moves[ra->move_count++];

	*move = (struct pj_move){ .to = to, .from = reg };
	if (reg != PJ_NO_REG)
		return;
	if (pj_is_constant_vreg(v)) {
		move->constant = v->def;
	} else {
		move->from = slot_of(ra, v->def);
		if (!store_in_cold_block(ra, v))
			v->reloads = pj_common_mdominator(ra->f, v->reloads, ra->f->block);
	}
}

/* Returns the register that holds the source of @move afterwards. It may be @reg. */
static unsigned int fetch(struct pj_mfunction *f, const struct pj_move *move, unsigned int reg)
{
	if (move->to >= PJ_IN_MEMORY) {
		if (!move->constant && move->from < PJ_IN_MEMORY)
			return move->from;
		if (move->constant && !move->constant->k.value &&
		    f->cpu->zero_register != PJ_NO_REG)
			return f->cpu->zero_register;
	}
	if (move->constant)
		pj_put(f, PJ_M_CONST, reg, PJ_NO_REG, 0)->k = move->constant->k;
	else if (move->from >= PJ_IN_MEMORY)
		pj_put(f, PJ_M_RELOAD, reg, PJ_NO_REG, move->from - PJ_IN_MEMORY);
	else
		pj_put(f, PJ_M_COPY, reg, move->from, 0);
	f->used_regs |= BIT(reg);
	return reg;
}

/* Adds the move at the cursor. It may use the @spare register on the way to memory. */
void pj_make_move(struct pj_mfunction *f, const struct pj_move *move, unsigned int spare)
{
	if (move->to < PJ_IN_MEMORY)
		fetch(f, move, move->to);
	else
		pj_put(f, PJ_M_SPILL, PJ_NO_REG, fetch(f, move, spare), move->to - PJ_IN_MEMORY);
}

static bool is_still_read(const struct pj_allocator *ra, u32 location)
{
	for (u32 i = 0; i < ra->move_count; i++) {
		if (!ra->moves[i].constant && ra->moves[i].from == location)
			return true;
	}
	return false;
}

/* Returns false if it could make no move. */
static bool make_ready_moves(struct pj_allocator *ra, unsigned int spare)
{
	u32 before = ra->move_count;

	for (u32 i = ra->move_count; i--;) {
		struct pj_move *move = &ra->moves[i];
		bool in_place = !move->constant && move->from == move->to;

		if (!in_place) {
			if (is_still_read(ra, move->to))
				continue;
			pj_make_move(ra->f, move, spare);
		}
		*move = ra->moves[--ra->move_count];
	}
	return ra->move_count < before;
}

/* Only cycles are left. Breaks one, by moving a source to a temporary. */
static void break_cycle(struct pj_allocator *ra, unsigned int spare)
{
	struct pj_move aside = { .to = spare, .from = ra->moves[0].from };

	/* A move from memory to memory will need the spare register itself. */
	for (u32 i = 0; i < ra->move_count; i++) {
		if (ra->moves[i].to >= PJ_IN_MEMORY && ra->moves[i].from >= PJ_IN_MEMORY)
			aside.to = PJ_CYCLE_SLOT;
	}
	pj_make_move(ra->f, &aside, spare);
	ra->moves[0].from = aside.to;
}

/* A register that the planned moves may destroy. */
static unsigned int spare_register(const struct pj_allocator *ra, u32 busy)
{
	const struct pj_cpu *cpu = ra->cpu;

	busy |= cpu->callee_saved;
	for (u32 i = 0; i < ra->move_count; i++) {
		if (ra->moves[i].to < PJ_IN_MEMORY)
			busy |= BIT(ra->moves[i].to);
		if (!ra->moves[i].constant && ra->moves[i].from < PJ_IN_MEMORY)
			busy |= BIT(ra->moves[i].from);
	}
	for (unsigned int i = cpu->register_count; i--;) {
		if (!(busy & BIT(cpu->registers[i])))
			return cpu->registers[i];
	}
	/* This comes last because on ARM it is lr, which must then be saved. */
	return cpu->scratch;
}

/* Makes the planned moves at the cursor, as if all at once. The @busy registers are kept. */
void pj_make_moves(struct pj_allocator *ra, u32 busy)
{
	/* One move into a register is the common case, and needs no spare. */
	bool simple = !ra->move_count || (ra->move_count == 1 && ra->moves[0].to < PJ_IN_MEMORY);
	unsigned int spare = simple ? PJ_NO_REG : spare_register(ra, busy);

	while (ra->move_count && pj_work(ra->f->c, 1 + ra->move_count * ra->move_count / 8)) {
		if (!make_ready_moves(ra, spare))
			break_cycle(ra, spare);
	}
	ra->move_count = 0;
}

/* Plans to put @v in @reg. If it is there already, returns the bit of @reg instead. */
static u32 plan_arrival(struct pj_allocator *ra, const struct pj_assignment *from,
			struct pj_vreg *v, unsigned int reg)
{
	if (from->in[reg] == v)
		return BIT(reg);
	pj_plan_move(ra, reg, v, pj_register_in(from, v));
	return 0;
}

static void resolve_edge(struct pj_allocator *ra, struct pj_medge *e)
{
	const struct pj_assignment *from = ra->blocks[e->from->id].exit;
	const struct pj_assignment *to = ra->blocks[e->to->id].entry;
	struct pj_mfunction *f = ra->f;
	u32 in_place = 0;

	pj_set_cursor(f, e->from, NULL);
	pj_for_registers(reg, to->occupied) {
		if (to->in[reg]->def->block != e->to)
			in_place |= plan_arrival(ra, from, to->in[reg], reg);
	}
	pj_for_mphis(phi, e->to) {
		struct pj_vreg *v = pj_phi_arg(ra, e, phi);

		if (phi->result_reg != PJ_NO_REG)
			in_place |= plan_arrival(ra, from, v, phi->result_reg);
		else
			pj_plan_move(ra, slot_of(ra, phi), v, pj_register_in(from, v));
	}
	if (!ra->move_count)
		return;
	f->origin = e->from->last ? e->from->last->origin : PJ_NO_INSN;
	if (pj_branch_of(e->from))
		pj_set_cursor(f, pj_split_medge(f, e), NULL);
	pj_make_moves(ra, in_place);
}

/* Adds the moves that the edges into merges need. An edge from a branch gets a block for them. */
void pj_resolve_edges(struct pj_allocator *ra)
{
	for (struct pj_mblock *b = ra->f->entry, *next; b && pj_work(ra->f->c, 1); b = next) {
		next = b->next;
		pj_for_out(e, b) {
			if (e->to->in_count > 1)
				resolve_edge(ra, e);
		}
	}
}
