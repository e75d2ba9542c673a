// SPDX-License-Identifier: GPL-2.0
/* Statements that subtract pointers, compare them, and keep them in memory. */
#include "generator.h"

#define MAX_TABLE	4

static void add(struct generator *g, u8 dst, u8 src)
{
	op_reg(g, BPF_ALU64 | BPF_ADD, dst, src);
}

/* Moves the pointer @reg on by @least, and perhaps by up to 7 more. */
static void advance(struct generator *g, u8 reg, s32 least)
{
	if (!one_in(g->rng, 4)) {
		u8 index = any_number(g);

		bound_number(g, index, 8);
		add(g, reg, index);
	}
	op_imm(g, BPF_ALU64 | BPF_ADD, reg, least);
}

/* The compiler then knows less of where @reg points. */
static void pass_through_memory(struct generator *g, u8 reg)
{
	s16 slot = g->function.next_slot;
	u8 address = any_number(g);

	store_slot(g, reg, slot);
	store_slot(g, reg, slot - 8);
	op_imm(g, BPF_ALU64 | BPF_AND, address, 8);
	copy_reg(g, reg, BPF_REG_10);
	add(g, reg, address);
	emit(g->program, BPF_LDX | BPF_MEM | BPF_DW, reg, reg, slot - 8, 0);
}

/* Adds "@end - @start" to @reg, in one of clang's orders. It spoils the other two. */
static void add_difference(struct generator *g, u8 reg, u8 end, u8 start)
{
	switch (g->machine->boost ? 0 : below(g->rng, 6)) {
	case 0:
		op_reg(g, (g->machine->boost ? BPF_ALU64 : any_alu_class(g)) | BPF_SUB, end, start);
		if (boosts_on_linux(g->machine))
			op_imm(g, BPF_ALU64 | BPF_AND, end, 15);
		add(g, reg, end);
		break;
	case 1 ... 2:
		op_imm(g, BPF_ALU64 | BPF_XOR, start, -1);
		add(g, start, end);
		add(g, reg, start);
		break;
	case 3:
		op_imm(g, BPF_ALU64 | BPF_NEG, start, 0);
		add(g, end, start);
		add(g, reg, end);
		break;
	case 4:
		add(g, reg, end);
		op_reg(g, BPF_ALU64 | BPF_SUB, reg, start);
		break;
	default:
		op_reg(g, BPF_ALU64 | BPF_SUB, reg, start);
		add(g, reg, end);
	}
}

/* The distance between two pointers into one region is an index into another. */
void gen_pointer_difference(struct generator *g)
{
	struct window w, from = {};
	u8 end;

	if (hweight32(g->function.numbers) < 5)
		return gen_cursor(g);
	w = (struct window){ take(g), 0, USUAL_LENGTH / 2 };
	from.reg = take(g);
	end = take(g);
	choose_region(g, &w);
	if (one_in(g->rng, 3))
		point_anywhere(g, &from);
	else
		copy_reg(g, from.reg, g->function.base);
	copy_reg(g, end, from.reg);
	advance(g, end, 9);
	if (one_in(g->rng, 2))
		advance(g, from.reg, 0);
	if (one_in(g->rng, 3) && !g->machine->boost)
		pass_through_memory(g, pick(g->rng, from.reg, end, w.reg));
	add_difference(g, w.reg, end, from.reg);
	set_constant(g, end);
	set_constant(g, from.reg);
	give_back(g, end);
	give_back(g, from.reg);
	finish_window(g, &w);
}

/* The same with the buffer's own length, as in "map value + (data_end - data)". */
void gen_length_as_index(struct generator *g)
{
	const struct function *f = &g->function;
	struct label too_long = {};
	struct window w;
	u8 length;

	if (f->limit == NO_REG || boosts_on_linux(g->machine))
		return gen_any_region(g);
	w = (struct window){ take(g), -USUAL_LENGTH, USUAL_LENGTH / 2 };
	length = take(g);
	copy_reg(g, length, f->limit);
	if (f->limit_is_end)
		op_reg(g, BPF_ALU64 | BPF_SUB, length, f->base);
	op_imm(g, BPF_ALU64 | BPF_MOV, w.reg, 0);
	jump_to(g, &too_long, BPF_JMP | BPF_JGT, length, 0, USUAL_LENGTH * 3 / 2);
	choose_region(g, &w);
	add(g, w.reg, length);
	give_back(g, length);
	finish_window(g, &w);
	bind(g, &too_long);
}

/* Leaves a number in @a that says how the @size bytes at @a and at @b lie. It spoils @b. */
void compare_objects(struct generator *g, u8 a, u8 b, u8 spare, s32 size)
{
	struct label apart = {}, ordered = {}, done = {};

	switch (below(g->rng, 4)) {
	case 0:
		jump_to(g, &apart, BPF_JMP | BPF_JNE | BPF_X, a, b, 0);
		break;
	case 1:
		/* As memmove() asks it. */
		op_reg(g, BPF_ALU64 | BPF_SUB, a, b);
		jump_to(g, &apart, BPF_JMP | BPF_JGE, a, 0, size);
		break;
	case 2:
		jump_to(g, &ordered, BPF_JMP | BPF_JGE | BPF_X, a, b, 0);
		copy_reg(g, spare, a);
		copy_reg(g, a, b);
		copy_reg(g, b, spare);
		bind(g, &ordered);
		op_reg(g, BPF_ALU64 | BPF_SUB, a, b);
		jump_to(g, &apart, BPF_JMP | BPF_JGE, a, 0, size);
		break;
	default:
		copy_reg(g, spare, b);
		op_imm(g, BPF_ALU64 | BPF_ADD, spare, size);
		jump_to(g, &apart, BPF_JMP | BPF_JGE | BPF_X, a, spare, 0);
		op_imm(g, BPF_ALU64 | BPF_ADD, a, size);
		jump_to(g, &apart, BPF_JMP | BPF_JGE | BPF_X, b, a, 0);
	}
	op_imm(g, BPF_ALU64 | BPF_MOV, a, 0x1111);
	jump_to(g, &done, GOTO, 0, 0, 0);
	bind(g, &apart);
	op_imm(g, BPF_ALU64 | BPF_MOV, a, 0x70);
	bind(g, &done);
}

/* In a function that was given its caller's stack, the two may lie in different frames. */
void gen_pointer_compare(struct generator *g)
{
	struct window a = { take(g) }, b = { take(g) };
	u8 spare = any_number(g);

	/* The mock map is only a number, and so no object. */
	point_at_object(g, &a);
	point_at_object(g, &b);
	op_imm(g, BPF_ALU64 | BPF_ADD, a.reg, pick(g->rng, 0, 0, 8, 48));
	if (one_in(g->rng, 2))
		advance(g, b.reg, pick(g->rng, 0, 4, 40));
	if (one_in(g->rng, 4) && !g->machine->boost)
		pass_through_memory(g, a.reg);
	fold(g, other_number(g, spare), spare);
	compare_objects(g, a.reg, b.reg, spare, pick(g->rng, 1, 8, 16));
	set_constant(g, b.reg);
	load_input(g, spare);
	fold(g, any_number(g), a.reg);
	give_back(g, a.reg);
	give_back(g, b.reg);
}

/* Points @reg at one of @count slots from @first up. Linux must see a constant on each path. */
void choose_slot(struct generator *g, u8 reg, u8 chooser, s16 first, u32 count)
{
	u32 mask = (count - 1) * 8;

	if (g->machine->boost || one_in(g->rng, 3)) {
		op_imm(g, BPF_ALU64 | BPF_ADD, reg, first);
		emit(g->program, BPF_JMP | BPF_JSET, chooser, 0, 1, BIT(below(g->rng, 8)));
		op_imm(g, BPF_ALU64 | BPF_ADD, reg, mask);
	} else {
		op_imm(g, BPF_ALU64 | BPF_AND, chooser, mask);
		add(g, reg, chooser);
		op_imm(g, BPF_ALU64 | BPF_ADD, reg, first);
	}
}

/* Replaces @reg by the pointer that it points to, and perhaps moves that on by @step in place. */
static void take_pointer(struct generator *g, u8 reg, u8 spare, s32 step)
{
	struct program *p = g->program;

	switch (below(g->rng, g->machine->boost ? 2 : 5)) {
	case 0:
		emit(p, BPF_LDX | BPF_MEM | BPF_DW, spare, reg, 0, 0);
		op_imm(g, BPF_ALU64 | BPF_ADD, spare, step);
		emit(p, BPF_STX | BPF_MEM | BPF_DW, reg, spare, 0, 0);
		fallthrough;
	case 1:
		emit(p, BPF_LDX | BPF_MEM | BPF_DW, reg, reg, 0, 0);
		break;
	case 2:
		emit(p, BPF_STX | BPF_ATOMIC | BPF_DW, reg, reg, 0, BPF_LOAD_ACQ);
		break;
	default:
		op_imm(g, BPF_ALU64 | BPF_MOV, spare, step);
		emit(p, BPF_STX | BPF_ATOMIC | BPF_DW, reg, spare, 0,
		     pick(g->rng, BPF_ADD | BPF_FETCH, BPF_XCHG));
		copy_reg(g, reg, spare);
	}
}

/* An array of cursors, as a nested parser keeps. */
void gen_pointer_table(struct generator *g)
{
	struct function *f = &g->function;
	u32 count = pick(g->rng, 2, 2, MAX_TABLE);
	s16 top = f->next_slot, first = top - 8 * (count - 1);
	struct label *escape = f->escape;
	struct window w;
	u8 spare;

	if (first < LOWEST_SLOT)
		return gen_any_region(g);
	/* The cursors may point past what they touch, and move either way. */
	w = (struct window){ take(g), pick(g->rng, 0, 0, -8, -32), USUAL_LENGTH / 2 };
	for (u32 i = 0; i < count; i++) {
		point_anywhere(g, &w);
		op_imm(g, BPF_ALU64 | BPF_ADD, w.reg, 8 * between(g->rng, 1, 2) - w.start);
		store_slot(g, w.reg, first + 8 * i);
	}
	f->next_slot = first - 8;
	f->escape = NULL;
	if (one_in(g->rng, 2))
		statements(g, 2);
	f->escape = escape;
	spare = any_number(g);
	copy_reg(g, w.reg, BPF_REG_10);
	choose_slot(g, w.reg, spare, first, count);
	take_pointer(g, w.reg, spare, pick(g->rng, 8, -8));
	load_input(g, spare);
	finish_window(g, &w);
	f->next_slot = top;
}

/* Eight bytes at an offset from @holder move through @piece, @size at a time. */
struct pieces {
	u8 holder, piece;
	u32 size;
};

static s16 place_of_piece(struct generator *g, const struct pieces *in, u32 shift)
{
	return g->machine->big_endian ? 8 - in->size - shift : shift;
}

static void access_piece(struct generator *g, const struct pieces *in, u8 class, s16 off)
{
	bool loads = class == BPF_LDX;

	emit(g->program, class | BPF_MEM | size_code(in->size), loads ? in->piece : in->holder,
	     loads ? in->holder : in->piece, off, 0);
}

static void store_by_shifts(struct generator *g, const struct pieces *in, u8 reg, s16 to)
{
	for (u32 shift = 0; shift < 8; shift += in->size) {
		copy_reg(g, in->piece, reg);
		op_imm(g, BPF_ALU64 | BPF_RSH, in->piece, 8 * shift);
		access_piece(g, in, BPF_STX, to + place_of_piece(g, in, shift));
	}
}

static void load_by_shifts(struct generator *g, const struct pieces *in, u8 reg, s16 from)
{
	op_imm(g, BPF_ALU64 | BPF_MOV, reg, 0);
	for (u32 shift = 0; shift < 8; shift += in->size) {
		access_piece(g, in, BPF_LDX, from + place_of_piece(g, in, shift));
		op_imm(g, BPF_ALU64 | BPF_LSH, in->piece, 8 * shift);
		op_reg(g, BPF_ALU64 | BPF_OR, reg, in->piece);
	}
}

/* @reg goes through the buffer or the stack, whole or in pieces, as in a packed structure. */
static void copy_pointer(struct generator *g, u8 reg, u8 piece)
{
	bool on_stack = one_in(g->rng, 2);
	u8 holder = on_stack ? BPF_REG_10 : g->function.base;
	struct pieces in = { holder, piece, pick(g->rng, 8, 4, 1) };
	s16 from = on_stack ? g->function.stack_data : 0, to = from + 8 * between(g->rng, 1, 3);

	if (one_in(g->rng, 2)) {
		store_by_shifts(g, &in, reg, to);
	} else {
		emit(g->program, BPF_STX | BPF_MEM | BPF_DW, in.holder, reg, from, 0);
		for (u32 at = 0; at < 8; at += in.size) {
			access_piece(g, &in, BPF_LDX, from + at);
			access_piece(g, &in, BPF_STX, to + at);
		}
	}
	if (one_in(g->rng, 2))
		load_by_shifts(g, &in, reg, to);
	else
		emit(g->program, BPF_LDX | BPF_MEM | BPF_DW, reg, in.holder, to, 0);
	set_constant(g, piece);
	emit(g->program, BPF_STX | BPF_MEM | BPF_DW, in.holder, any_number(g), from, 0);
	emit(g->program, BPF_STX | BPF_MEM | BPF_DW, in.holder, piece, to, 0);
}

static void pass_through_globals(struct generator *g, u8 reg, u8 holder)
{
	emit_globals_pointer(g->program, holder, 8 * below(g->rng, 4));
	emit(g->program, BPF_STX | BPF_MEM | BPF_DW, holder, reg, 0, 0);
	set_constant(g, reg);
	emit(g->program, BPF_STX | BPF_ATOMIC | BPF_DW, holder, reg, 0, BPF_XCHG);
	set_constant(g, holder);
}

/* One more thing that hides where @w points. */
static void disguise(struct generator *g, struct window *w, u8 spare)
{
	s32 distance = pick(g->rng, 8, -8, -USUAL_LENGTH, USUAL_LENGTH);
	s16 slot = g->function.next_slot;
	struct label chosen = {};

	switch (below(g->rng, 6)) {
	case 0:
		op_imm(g, BPF_ALU64 | BPF_ADD, w->reg, distance);
		w->start -= distance;
		break;
	case 1:
		jump_sometimes(g, &chosen);
		point_anywhere(g, w);
		op_imm(g, BPF_ALU64 | BPF_SUB, w->reg, w->start);
		bind(g, &chosen);
		break;
	case 2:
		/* It is loaded through another pointer, which has been copied. */
		store_slot(g, w->reg, slot);
		copy_reg(g, w->reg, BPF_REG_10);
		op_imm(g, BPF_ALU64 | BPF_ADD, w->reg, slot);
		copy_pointer(g, w->reg, spare);
		emit(g->program, BPF_LDX | BPF_MEM | BPF_DW, w->reg, w->reg, 0, 0);
		break;
	case 3:
		/* Its low bits make way for a tag, and come back. */
		copy_reg(g, spare, w->reg);
		op_imm(g, BPF_ALU64 | BPF_AND, spare, 7);
		op_imm(g, BPF_ALU64 | BPF_OR, w->reg, 5);
		if (one_in(g->rng, 2))
			pass_through_memory(g, w->reg);
		op_imm(g, BPF_ALU64 | BPF_AND, w->reg, -8);
		add(g, w->reg, spare);
		break;
	default:
		if (g->program->globals_size && one_in(g->rng, 2))
			pass_through_globals(g, w->reg, spare);
		else
			copy_pointer(g, w->reg, spare);
	}
}

void gen_disguised_pointer(struct generator *g)
{
	struct window w;
	u8 spare;

	if (g->machine->boost)
		return gen_pointer_table(g);
	w = (struct window){ take(g), pick(g->rng, 0, -USUAL_LENGTH), USUAL_LENGTH };
	spare = take(g);
	choose_region(g, &w);
	op_imm(g, BPF_ALU64 | BPF_SUB, w.reg, w.start);
	for (u32 left = between(g->rng, 1, 4); left; left--)
		disguise(g, &w, spare);
	give_back(g, spare);
	finish_window(g, &w);
}

/* As in a function that can work in place, and is inlined where its source is constant. */
void gen_constants_store(struct generator *g)
{
	struct label skip = {};
	u8 reg;

	if (!g->program->constants_size)
		return gen_arithmetic(g);
	reg = take(g);
	jump_mostly(g, &skip);
	emit_constants_pointer(g->program, reg, below(g->rng, USUAL_LENGTH / 2));
	if (one_in(g->rng, 2))
		advance(g, reg, 0);
	emit(g->program, BPF_STX | BPF_MEM | BPF_B, reg, any_number(g), 0, 0);
	op_imm(g, BPF_ALU64 | BPF_MOV, reg, 0);
	bind(g, &skip);
	give_back(g, reg);
}
