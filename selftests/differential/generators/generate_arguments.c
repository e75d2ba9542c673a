// SPDX-License-Identifier: GPL-2.0
/*
 * The arguments of the helpers that need a heap. While a call is prepared, r0 is scratch, and
 * each of r1 to r5 holds a number until it becomes an argument.
 */
#include "generator.h"

void set_number(struct generator *g, u8 reg, s64 value)
{
	if (value == (s32)value)
		op_imm(g, BPF_ALU64 | BPF_MOV, reg, value);
	else
		emit_wide(g->program, reg, value);
}

void load_context(struct generator *g, u8 reg)
{
	if (g->function.context == NO_REG)
		load_slot(g, reg, g->function.context_slot);
	else
		copy_reg(g, reg, g->function.context);
}

/* A load goes to @reg. A store comes from it, and may spoil r0. */
void access_field(struct generator *g, u8 class, u8 reg, enum heap_field field)
{
	const struct heap_place *place = &g->heap->fields[field];
	u8 code = class | BPF_MEM | size_code(place->size), context = g->function.context;

	if (context == NO_REG) {
		context = class == BPF_LDX ? reg : BPF_REG_0;
		load_context(g, context);
	}
	if (class == BPF_LDX)
		emit(g->program, code, reg, context, place->offset, 0);
	else
		emit(g->program, code, context, reg, place->offset, 0);
}

/* Jumps unless the packet has @size bytes from @reg on. It spoils r0, and leaves @reg a pointer. */
void check_packet(struct generator *g, struct label *too_short, u8 reg, u32 size,
		  enum heap_field end)
{
	access_field(g, BPF_LDX, BPF_REG_0, end);
	op_imm(g, BPF_ALU64 | BPF_ADD, reg, size);
	jump_to(g, too_short, BPF_JMP | BPF_JGT | BPF_X, reg, BPF_REG_0, 0);
	op_imm(g, BPF_ALU64 | BPF_ADD, reg, -size);
}

/* Uses @w, perhaps first as a helper's key or buffer, and gives its register back. */
void lend_window(struct generator *g, const struct window *w, bool is_packet)
{
	struct label *escape = g->function.escape;

	g->function.escape = NULL;
	g->lent = w;
	/* Few helpers may be given the packet. */
	if (one_in(g->rng, 3))
		call_packet_helper(g, is_packet ? MOCK_CSUM_DIFF : any_packet_helper(g));
	else if (one_in(g->rng, 4))
		gen_map_update(g);
	g->lent = NULL;
	g->function.escape = escape;
	finish_window(g, w);
}

/* Points @reg at @size bytes, mostly of the stack. Returns their alignment. */
static u32 point_at_bytes(struct generator *g, u8 reg, u32 size)
{
	struct window buffer = { g->function.base, 0, STACK_DATA_SIZE };
	const struct window *w = g->lent && size <= g->lent->size ? g->lent : &buffer;
	u32 room = w->size - size, step = pick(g->rng, 1, 2, 4, 4, 8, 8);
	u32 at = pick(g->rng, 0, below(g->rng, min(room, 16U) + 1), below(g->rng, room + 1));
	bool varies = one_in(g->rng, 10) && at + step <= room;

	at = ALIGN_DOWN(at, step);
	if (varies) {
		copy_reg(g, BPF_REG_0, reg);
		op_imm(g, BPF_ALU64 | BPF_AND, BPF_REG_0, step);
	}
	if (!one_in(g->rng, 5) && (w == &buffer || one_in(g->rng, 2))) {
		point_at_stack(g, reg, at);
	} else {
		if (w->reg <= BPF_REG_5)
			load_slot(g, reg, saved_slot(g, w->reg));
		else
			copy_reg(g, reg, w->reg);
		op_imm(g, BPF_ALU64 | BPF_ADD, reg, w->start + at);
	}
	if (varies)
		op_reg(g, BPF_ALU64 | BPF_ADD, reg, BPF_REG_0);
	return step;
}

/* The pointer may also be one of two, or come back from a slot. */
u32 choose_bytes(struct generator *g, u8 reg, u32 size)
{
	struct label other = {}, chosen = {};
	u32 alignment = 8;

	if (one_in(g->rng, 10)) {
		jump_to(g, &other, BPF_JMP | BPF_JSET, reg, 0, 1);
		alignment = point_at_bytes(g, reg, size);
		jump_always(g, &chosen);
		bind(g, &other);
	}
	alignment = min(alignment, point_at_bytes(g, reg, size));
	bind(g, &chosen);
	if (one_in(g->rng, 10)) {
		store_slot(g, reg, saved_slot(g, BPF_REG_6));
		load_slot(g, reg, saved_slot(g, BPF_REG_6));
	}
	return alignment;
}

/* Mostly the constant @usual, else a number below @limit, and seldom any number. */
void pass_number(struct generator *g, u8 reg, s64 usual, u32 limit)
{
	if (!one_in(g->rng, 4))
		set_number(g, reg, one_in(g->rng, 24) ? any_constant(g) : usual);
	else if (!one_in(g->rng, 8))
		bound_number(g, reg, limit);
}

void pass_flags(struct generator *g, u8 reg, u32 usual, u32 optional)
{
	if (one_in(g->rng, 8)) {
		op_imm(g, BPF_ALU64 | BPF_AND, reg, optional);
		op_imm(g, BPF_ALU64 | BPF_OR, reg, usual);
	} else if (one_in(g->rng, 16)) {
		set_number(g, reg, usual ^ BIT_ULL(pick(g->rng, 0, 1, 2, 3, 8, 31, 32, 63)));
	} else {
		set_number(g, reg, usual | (random_bits(g->rng) & optional));
	}
}
