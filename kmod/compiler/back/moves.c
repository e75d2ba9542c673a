// SPDX-License-Identifier: GPL-2.0
/*
 * Gets values from where they are to where the allocator wants them.
 *
 * A value is stored at most once, at a point that dominates all its reloads.
 * Evicting it is therefore free, and an edge only has to fill registers and
 * the slots of phis that live in memory.
 */
#include "allocate.h"

/* Plans to put @n's value in @to. It is in @reg now, unless that is PJ_NO_REG. */
void pj_plan_move(struct pj_allocator *ra, u32 to, const struct pj_node *n, unsigned int reg)
{
	struct pj_move *move = &ra->moves[ra->move_count++];
	struct pj_value *v = pj_value_of(n);

	*move = (struct pj_move){ .to = to, .from = reg };
	if (n->op == PJ_STACK) {
		move->from = ra->c->cpu.stack_pointer;
	} else if (reg == PJ_NO_REG && pj_is_const(n)) {
		move->constant = n;
	} else if (reg == PJ_NO_REG) {
		move->from = pj_slot_of(ra, v);
		v->reloads = pj_common_dominator(ra->c, v->reloads, ra->c->block);
	}
}

static struct pj_node *add_node(struct pj_compiler *c, enum pj_op op, unsigned int reg, u64 imm)
{
	struct pj_node *n = pj_new_node(c, op, c->word_bits);

	n->reg = reg;
	n->imm = imm;
	c->used_regs |= BIT(reg);
	pj_link_node(c->block, c->before, n);
	return n;
}

/* @spare is a register that it may use on the way to memory. */
static void make_move(struct pj_compiler *c, const struct pj_move *move, unsigned int spare)
{
	unsigned int reg = move->to < PJ_IN_MEMORY ? move->to : spare;

	if (move->constant && !move->constant->imm && c->cpu.has_zero_register && reg != move->to)
		reg = 0;
	else if (move->constant)
		add_node(c, PJ_CONST, reg, move->constant->imm)->bits = move->constant->bits;
	else if (move->from >= PJ_IN_MEMORY)
		add_node(c, PJ_RELOAD, reg, move->from - PJ_IN_MEMORY);
	else if (move->to < PJ_IN_MEMORY)
		add_node(c, PJ_MOVE, reg, move->from);
	else
		reg = move->from;
	if (move->to >= PJ_IN_MEMORY)
		add_node(c, PJ_SPILL, reg, move->to - PJ_IN_MEMORY);
}

static bool is_still_read(struct pj_allocator *ra, u32 location)
{
	ra->c->work += ra->move_count / 8;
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
			make_move(ra->c, move, spare);
		}
		*move = ra->moves[--ra->move_count];
	}
	return ra->move_count < before;
}

/* Only cycles are left. Sets one value aside, which opens its cycle. */
static void break_cycle(struct pj_allocator *ra, unsigned int spare)
{
	struct pj_move aside = { .to = spare, .from = ra->moves[0].from };

	/* A move from memory to memory will need the spare register itself. */
	for (u32 i = 0; i < ra->move_count; i++) {
		if (ra->moves[i].to >= PJ_IN_MEMORY && ra->moves[i].from >= PJ_IN_MEMORY)
			aside.to = pj_slot_of(ra, &ra->cycle_breaker);
	}
	make_move(ra->c, &aside, spare);
	ra->moves[0].from = aside.to;
}

/* A register that the planned moves may destroy. */
static unsigned int spare_register(const struct pj_allocator *ra, u32 busy)
{
	const struct pj_cpu *cpu = &ra->c->cpu;

	busy |= cpu->callee_saved;
	for (u32 i = 0; i < ra->move_count; i++) {
		if (ra->moves[i].to < PJ_IN_MEMORY)
			busy |= BIT(ra->moves[i].to);
		if (ra->moves[i].from < PJ_IN_MEMORY)
			busy |= BIT(ra->moves[i].from);
	}
	for (unsigned int i = cpu->register_count; i--;) {
		if (!(busy & BIT(cpu->registers[i])))
			return cpu->registers[i];
	}
	/* The last resort, as using it can mean saving it. */
	return cpu->scratch;
}

/* Makes the planned moves at the cursor, as if all at once. The @busy registers are kept. */
void pj_make_moves(struct pj_allocator *ra, u32 busy)
{
	unsigned int spare = ra->move_count ? spare_register(ra, busy) : PJ_NO_REG;

	while (ra->move_count && pj_work(ra->c, 1)) {
		if (!make_ready_moves(ra, spare))
			break_cycle(ra, spare);
	}
	ra->move_count = 0;
}

/* The register in which a block boundary has @n, or PJ_NO_REG. */
unsigned int pj_register_in(const struct pj_holders *holders, const struct pj_node *n)
{
	unsigned int reg, i = 0;

	pj_for_registers(reg, n->block ? holders->held : 0) {
		if (holders->values[i++] == n->data)
			return reg;
	}
	return PJ_NO_REG;
}

static void connect_edge(struct pj_allocator *ra, const struct pj_edge *e)
{
	const struct pj_holders *from = pj_state_of(e->from)->exit, *to = pj_state_of(e->to)->entry;
	unsigned int reg, source, i = 0;
	struct pj_node *phi;
	u32 in_place = 0;

	pj_seek_end(ra->c, e->from);
	pj_for_registers(reg, to->held) {
		const struct pj_node *n = to->values[i++]->node;

		if (n->block == e->to)
			continue;
		source = pj_register_in(from, n);
		if (source == reg)
			in_place |= BIT(reg);
		else
			pj_plan_move(ra, reg, n, source);
	}
	pj_for_phis(phi, e->to) {
		u32 location = phi->reg != PJ_NO_REG ? phi->reg : pj_slot_of(ra, phi->data);
		const struct pj_node *value = pj_value(e, phi);

		pj_plan_move(ra, location, value, pj_register_in(from, value));
	}
	pj_make_moves(ra, in_place);
}

/* Edges into merges were split off their branches, so each leaves a block of one exit. */
void pj_connect_blocks(struct pj_allocator *ra)
{
	struct pj_block *b;

	pj_for_blocks(b, ra->c) {
		if (b->out[0].to && b->out[0].to->in_count > 1)
			connect_edge(ra, b->out);
	}
}

/* Stores @v where that runs least often: after its definition, or on the way to its reloads. */
static void place_spill(struct pj_compiler *c, struct pj_value *v)
{
	struct pj_node *n = v->node, *before = n->op == PJ_PHI ? n->block->body.first : n->next;
	struct pj_move move = { .to = v->slot, .from = n->reg };

	for (struct pj_block *b = v->reloads; b != n->block && pj_work(c, 1); b = b->idom) {
		unsigned int reg = pj_register_in(pj_state_of(b)->entry, n);

		if (reg != PJ_NO_REG && b->frequency < before->block->frequency) {
			before = b->body.first;
			move.from = reg;
		}
	}
	pj_seek(c, before);
	make_move(c, &move, PJ_NO_REG);
}

void pj_place_spills(struct pj_allocator *ra)
{
	struct pj_compiler *c = ra->c;
	struct pj_block *b;
	struct pj_node *n;

	pj_for_blocks(b, c) {
		pj_for_phis(n, b) {
			if (pj_value_of(n)->reloads && n->reg != PJ_NO_REG)
				place_spill(c, n->data);
		}
		pj_for_body(n, b) {
			if (n->data && pj_value_of(n)->reloads)
				place_spill(c, n->data);
		}
	}
}
