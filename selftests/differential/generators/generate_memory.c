// SPDX-License-Identifier: GPL-2.0
/* Statements that make pointers, check them more or less well, and use them. */
#include "generator.h"

static u32 any_size(struct generator *g, const struct window *w)
{
	return min_t(u32, 1 << below(g->rng, 4), 1 << (fls64(w->size) - 1));
}

static s16 any_offset(struct generator *g, const struct window *w, u32 size)
{
	u32 last = w->size - size;
	u32 at = pick(g->rng, last, below(g->rng, last + 1), below(g->rng, last + 1),
		      below(g->rng, min(last, 16U) + 1));
	bool strict = g->machine->strict_alignment || w->reg == BPF_REG_10;
	bool may_misalign = !(g->machine->boost && strict);

	return w->start + (may_misalign && one_in(g->rng, 4) ? at : ALIGN_DOWN(at, size));
}

static void load_from(struct generator *g, const struct window *w, u8 reg)
{
	u32 size = any_size(g, w);
	u8 mode = size < 8 && one_in(g->rng, 5) ? BPF_MEMSX : BPF_MEM;

	emit(g->program, BPF_LDX | mode | size_code(size), reg, w->reg, any_offset(g, w, size), 0);
	if (size > 1 && one_in(g->rng, 5))
		op_imm(g, BPF_ALU | BPF_END | pick(g->rng, BPF_TO_BE, BPF_TO_LE), reg, 8 * size);
}

static void store_to(struct generator *g, const struct window *w)
{
	u32 size = any_size(g, w);
	u8 code = BPF_MEM | size_code(size), reg = any_number(g);

	if (size > 1 && one_in(g->rng, 6))
		op_imm(g, BPF_ALU64 | BPF_END, reg, 8 * size);
	if (one_in(g->rng, 4))
		emit(g->program, BPF_ST | code, w->reg, 0, any_offset(g, w, size), any_constant(g));
	else
		emit(g->program, BPF_STX | code, w->reg, reg, any_offset(g, w, size), 0);
}

static void atomic_on(struct generator *g, const struct window *w)
{
	u32 size = w->size < 8 ? 4 : pick(g->rng, 4, 8);
	s32 op = pick(g->rng, BPF_ADD, BPF_ADD, BPF_OR, BPF_AND, BPF_XOR, BPF_XCHG, BPF_CMPXCHG);
	s16 off = w->start + ALIGN_DOWN(below(g->rng, w->size - size + 1), size);

	if (op == BPF_CMPXCHG && one_in(g->rng, 2))
		emit(g->program, BPF_LDX | BPF_MEM | size_code(size), BPF_REG_0, w->reg, off, 0);
	emit(g->program, BPF_STX | BPF_ATOMIC | size_code(size), w->reg, any_number(g), off,
	     op | pick(g->rng, 0, BPF_FETCH));
}

static void ordered_access(struct generator *g, const struct window *w)
{
	u32 size = any_size(g, w);
	s16 off = w->start + ALIGN_DOWN(below(g->rng, w->size - size + 1), size);
	u8 code = BPF_STX | BPF_ATOMIC | size_code(size);

	if (w->read_only || one_in(g->rng, 2))
		emit(g->program, code, any_number(g), w->reg, off, BPF_LOAD_ACQ);
	else
		emit(g->program, code, w->reg, any_number(g), off, BPF_STORE_REL);
}

/* A wider value moved a byte at a time, in either order, sometimes with a flaw. */
static void byte_by_byte(struct generator *g, const struct window *w, bool stores)
{
	u8 whole = any_number(g), byte = other_number(g, whole), class = any_alu_class(g);
	u32 size = any_size(g, w), flaw = below(g->rng, 6 * size);
	s16 off = any_offset(g, w, size);
	bool big_endian = one_in(g->rng, 2);

	if (size == 8)
		class = BPF_ALU64;
	if (!stores)
		op_imm(g, class | BPF_MOV, whole, 0);
	for (u32 i = 0; i < size; i++) {
		u32 shift = 8 * (big_endian ? size - 1 - i : i);

		if (i == flaw && !w->read_only && one_in(g->rng, 2))
			store_to(g, w);
		else if (i == flaw)
			shift ^= pick(g->rng, 1, 8);
		if (stores) {
			op_reg(g, class | BPF_MOV, byte, whole);
			op_imm(g, class | BPF_RSH, byte, shift);
			emit(g->program, BPF_STX | BPF_MEM | BPF_B, w->reg, byte, off + i, 0);
		} else {
			emit(g->program, BPF_LDX | BPF_MEM | BPF_B, byte, w->reg, off + i, 0);
			op_imm(g, class | BPF_LSH, byte, shift);
			op_reg(g, class | BPF_OR, whole, byte);
		}
	}
}

static void access_window(struct generator *g, const struct window *w)
{
	u32 choice = below(g->rng, w->read_only ? 8 : 16);
	u8 reg = any_number(g);

	/* The kernels that the tests boot do not know these yet. */
	if (one_in(g->rng, 24) && !boosts_on_linux(g->machine)) {
		ordered_access(g, w);
	} else if (choice == 0 || choice == 8) {
		byte_by_byte(g, w, choice);
	} else if (choice < 8) {
		if (one_in(g->rng, 2))
			fold(g, other_number(g, reg), reg);
		load_from(g, w, reg);
	} else if (choice == 9 && w->size >= 4) {
		atomic_on(g, w);
	} else {
		store_to(g, w);
	}
}

static struct window buffer_window(struct generator *g)
{
	return (struct window){ g->function.base, 0, USUAL_LENGTH };
}

void load_input(struct generator *g, u8 reg)
{
	struct window w = buffer_window(g);

	if (one_in(g->rng, 2))
		emit(g->program, BPF_LDX | BPF_MEM | BPF_DW, reg, w.reg, 8 * below(g->rng, 8), 0);
	else
		load_from(g, &w, reg);
}

/*
 * Jumps unless @bytes from @start lie before the buffer's end, in one of the
 * ways that clang writes it. It uses r0, and leaves a number there.
 */
void check_length(struct generator *g, struct label *too_short, u8 start, s32 bytes)
{
	const struct function *f = &g->function;
	struct label enough = {}, failed = {};

	if (!f->limit_is_end || one_in(g->rng, 4)) {
		op_reg(g, BPF_ALU64 | BPF_MOV, BPF_REG_0, f->limit);
		if (!f->limit_is_end && start != f->base)
			op_reg(g, BPF_ALU64 | BPF_ADD, BPF_REG_0, f->base);
		if (f->limit_is_end || start != f->base)
			op_reg(g, BPF_ALU64 | BPF_SUB, BPF_REG_0, start);
		/* The unsigned forms are wrong once start is past the end. */
		jump_to(g, too_short, pick(g->rng, BPF_JMP, BPF_JMP, BPF_JMP32) |
			pick(g->rng, BPF_JSLT, BPF_JSLT, BPF_JLT), BPF_REG_0, 0, bytes);
		return;
	}
	op_reg(g, BPF_ALU64 | BPF_MOV, BPF_REG_0, start);
	switch (below(g->rng, 4)) {
	case 0:
		op_imm(g, BPF_ALU64 | BPF_ADD, BPF_REG_0, bytes - 1);
		jump_to(g, &enough, BPF_JMP | BPF_JLT | BPF_X, BPF_REG_0, f->limit, 0);
		break;
	case 1:
		op_imm(g, BPF_ALU64 | BPF_ADD, BPF_REG_0, bytes);
		jump_to(g, &enough, BPF_JMP | BPF_JGE | BPF_X, f->limit, BPF_REG_0, 0);
		break;
	default:
		op_imm(g, BPF_ALU64 | BPF_ADD, BPF_REG_0, bytes);
		jump_to(g, &failed, BPF_JMP | BPF_JGT | BPF_X, BPF_REG_0, f->limit, 0);
		jump_to(g, &enough, GOTO, 0, 0, 0);
	}
	bind(g, &failed);
	op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_0, 1);
	jump_to(g, too_short, GOTO, 0, 0, 0);
	bind(g, &enough);
	op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_0, 2);
}

static void check_window(struct generator *g, struct label *too_short, const struct window *w)
{
	s32 error = g->machine->boost ? 0 : pick(g->rng, 0, 0, 0, 0, -1, 1);

	fold(g, other_number(g, BPF_REG_0), BPF_REG_0);
	check_length(g, too_short, w->reg, w->start + w->size + error);
}

void gen_buffer_access(struct generator *g)
{
	struct window w = buffer_window(g);
	struct label too_short = {};

	if (g->length == LONG_LENGTH && !g->function.index) {
		w.start = pick(g->rng, 256, 1024, 4096, 32768 - 8) - 8;
		w.size = 16;
	} else if (one_in(g->rng, 3)) {
		w.size += below(g->rng, 16);
	}
	if (w.size != USUAL_LENGTH && g->function.limit != NO_REG)
		check_window(g, &too_short, &w);
	for (u32 left = between(g->rng, 1, 3); left; left--)
		access_window(g, &w);
	bind(g, &too_short);
}

/* Neighbouring checks, which can merge, with values made between them for the ways out. */
void gen_check_chain(struct generator *g)
{
	struct window w = { g->function.base, 0, pick(g->rng, 1, USUAL_LENGTH, USUAL_LENGTH) };
	const struct function *f = &g->function;
	struct label exits[2] = {};

	if (f->limit == NO_REG)
		return gen_arithmetic(g);
	for (u32 left = between(g->rng, 2, 5); left; left--) {
		struct label *out = &exits[one_in(g->rng, 4)];

		w.start += w.size;
		w.size = between(g->rng, 1, 6);
		if (f->limit_is_end)
			check_window(g, out, &w);
		else
			jump_to(g, out, BPF_JMP | BPF_JLT, f->limit, 0, w.start + w.size);
		if (one_in(g->rng, 2))
			load_from(g, &w, any_number(g));
		if (one_in(g->rng, 2))
			set_constant(g, any_number(g));
	}
	access_window(g, &w);
	bind(g, &exits[1]);
	gen_arithmetic(g);
	bind(g, &exits[0]);
}

/* What this teaches about the buffer holds on one side of the branch only. */
void gen_alignment_test(struct generator *g)
{
	struct window w = { g->function.base, 0, 16 };
	u32 mask = pick(g->rng, 1, 3, 7);
	struct label misaligned = {};
	u8 low_bits;

	if (g->machine->boost)
		return gen_arithmetic(g);
	low_bits = take(g);
	op_reg(g, BPF_ALU64 | BPF_MOV, low_bits, w.reg);
	op_imm(g, BPF_ALU64 | BPF_AND, low_bits, mask);
	give_back(g, low_bits);
	jump_to(g, &misaligned, BPF_JMP | BPF_JNE, low_bits, 0, pick(g->rng, 0, 0, 2) & mask);
	access_window(g, &w);
	bind(g, &misaligned);
}

void gen_stack_access(struct generator *g)
{
	/* Keeping to the first bytes makes accesses of different sizes overlap. */
	struct window w = { BPF_REG_10, g->function.stack_data,
			    pick(g->rng, 8, 16, STACK_DATA_SIZE) };

	for (u32 left = between(g->rng, 1, 3); left; left--)
		access_window(g, &w);
}

void gen_globals_access(struct generator *g)
{
	struct window w = { NO_REG, 0, pick(g->rng, 8, 16, USUAL_LENGTH) };

	if (!g->program->globals_size)
		return gen_stack_access(g);
	w.reg = take(g);
	emit_globals_pointer(g->program, w.reg, 0);
	if (one_in(g->rng, 2))
		atomic_on(g, &w);
	finish_window(g, &w);
}

void gen_variable(struct generator *g)
{
	s16 slot = variable_slot(below(g->rng, g->function.variables));
	u8 reg;

	if (!g->function.variables)
		return gen_arithmetic(g);
	reg = take(g);
	load_slot(g, reg, slot);
	if (one_in(g->rng, 3)) {
		/* Exchanges in a loop make phis that form cycles. */
		store_slot(g, any_number(g), slot);
	} else {
		fold(g, reg, any_number(g));
		store_slot(g, reg, slot);
	}
	give_back(g, reg);
}

/* Nothing may leave these statements sideways while a number's register holds a pointer. */
static void use_window(struct generator *g, const struct window *w)
{
	struct function *f = &g->function;
	struct label *escape = f->escape;
	s16 slot = f->next_slot;

	f->escape = NULL;
	f->next_slot -= 8;
	for (u32 left = between(g->rng, 1, 3); left; left--) {
		bool spills = one_in(g->rng, 8);

		if (spills)
			store_slot(g, w->reg, slot);
		if (spills || one_in(g->rng, 4))
			statements(g, 2);
		if (spills)
			load_slot(g, w->reg, slot);
		access_window(g, w);
	}
	f->next_slot = slot;
	f->escape = escape;
}

static void finish_cursor(struct generator *g, u8 reg)
{
	op_reg(g, (g->machine->boost ? BPF_ALU64 : any_alu_class(g)) | BPF_SUB, reg,
	       g->function.base);
	give_back(g, reg);
}

void gen_cursor(struct generator *g)
{
	struct window w = { take(g), pick(g->rng, 0, 0, 0, 14, -2), between(g->rng, 1, 20) };
	bool checked = g->function.limit != NO_REG && (g->machine->boost || !one_in(g->rng, 4));
	struct label too_short = {};

	op_reg(g, BPF_ALU64 | BPF_MOV, w.reg, any_number(g));
	bound_number(g, w.reg, checked ? pick(g->rng, 16, 64, 64, 128, 65536) : 32);
	op_reg(g, BPF_ALU64 | BPF_ADD, w.reg, g->function.base);
	if (one_in(g->rng, 2))
		op_imm(g, BPF_ALU64 | BPF_ADD, w.reg, pick(g->rng, 2, 8, 14));
	for (u32 headers = between(g->rng, 1, 2); headers; headers--) {
		if (checked)
			check_window(g, &too_short, &w);
		use_window(g, &w);
		op_imm(g, BPF_ALU64 | BPF_ADD, w.reg, pick(g->rng, w.size, 4, -1));
	}
	bind(g, &too_short);
	finish_cursor(g, w.reg);
}

static void follow_first_pointer(struct generator *g, struct window *w)
{
	struct program *program = g->program;
	struct predjit_pointer first = program->pointers[below(g->rng, program->pointer_count)];

	if (first.holder == PREDJIT_DATA_GLOBALS)
		emit_globals_pointer(program, w->reg, first.offset);
	else
		emit_constants_pointer(program, w->reg, first.offset);
	emit(program, BPF_LDX | BPF_MEM | BPF_DW, w->reg, w->reg, 0, 0);
	w->read_only |= first.target == PREDJIT_DATA_CONSTANTS;
}

void point_at_object(struct generator *g, struct window *w)
{
	u32 choice = below(g->rng, 4);

	if (g->program->pointer_count && one_in(g->rng, 4)) {
		follow_first_pointer(g, w);
	} else if (g->program->globals_size && one_in(g->rng, 3)) {
		emit_globals_pointer(g->program, w->reg, 0);
	} else if (choice == 0 && g->program->constants_size) {
		emit_constants_pointer(g->program, w->reg, 0);
		w->read_only = true;
	} else if (choice == 1) {
		copy_reg(g, w->reg, g->function.base);
	} else {
		copy_reg(g, w->reg, BPF_REG_10);
		op_imm(g, BPF_ALU64 | BPF_ADD, w->reg, g->function.stack_data);
	}
}

void point_anywhere(struct generator *g, struct window *w)
{
	if (!boosts_on_mock(g->machine) || !one_in(g->rng, 3)) {
		point_at_object(g, w);
	} else if (one_in(g->rng, 2)) {
		emit_wide(g->program, w->reg, MOCK_MAP_ADDRESS);
	} else {
		emit_wide(g->program, w->reg, MOCK_FROZEN_ADDRESS);
		w->read_only = true;
	}
}

void choose_region(struct generator *g, struct window *w)
{
	struct label chosen = {};

	point_anywhere(g, w);
	if (one_in(g->rng, 3)) {
		jump_sometimes(g, &chosen);
		point_anywhere(g, w);
		bind(g, &chosen);
	}
}

void finish_window(struct generator *g, const struct window *w)
{
	use_window(g, w);
	load_from(g, w, w->reg);
	give_back(g, w->reg);
}

void gen_any_region(struct generator *g)
{
	struct window w = { take(g), 0, USUAL_LENGTH };

	choose_region(g, &w);
	if (!one_in(g->rng, 4)) {
		u8 index = any_number(g);

		bound_number(g, index, USUAL_LENGTH / 2);
		op_reg(g, BPF_ALU64 | BPF_ADD, w.reg, index);
		w.size = USUAL_LENGTH / 2 + (g->machine->boost ? 0 : pick(g->rng, 0, 1, 1, 2, 8));
	}
	finish_window(g, &w);
}

void gen_buffer_loop(struct generator *g)
{
	struct window w = { NO_REG, 0, pick(g->rng, 1, 2, 4, 8, 5) };
	const struct function *f = &g->function;
	struct label done = {};
	u32 top;

	if (f->limit == NO_REG || g->length == LONG_LENGTH)
		return gen_buffer_access(g);
	w.reg = take(g);
	op_reg(g, BPF_ALU64 | BPF_MOV, w.reg, f->base);
	op_imm(g, BPF_ALU64 | BPF_ADD, w.reg, pick(g->rng, 0, 14, 34, 48));
	top = g->program->count;
	check_window(g, &done, &w);
	use_window(g, &w);
	if (one_in(g->rng, 3)) {
		u8 option_length = any_number(g);

		bound_number(g, option_length, 16);
		op_reg(g, BPF_ALU64 | BPF_ADD, w.reg, option_length);
	}
	op_imm(g, BPF_ALU64 | BPF_ADD, w.reg, w.size);
	if (one_in(g->rng, 4))
		jump_sometimes(g, &done);
	insn_set_target(g->program, emit(g->program, GOTO, 0, 0, 0, 0), top);
	bind(g, &done);
	finish_cursor(g, w.reg);
}

/* An offset of any size, so that the sum may carry or wrap, behind a check that may not help. */
void gen_wild_access(struct generator *g)
{
	struct window w = { NO_REG, 0, 8 };
	struct label skip = {};
	u8 offset;

	if (g->machine->boost)
		return gen_arithmetic(g);
	w.reg = take(g);
	offset = any_number(g);
	if (one_in(g->rng, 2))
		jump_to(g, &skip, pick(g->rng, BPF_JMP32 | BPF_JGT, BPF_JMP | BPF_JSGT,
				       BPF_JMP32 | BPF_JSGT, BPF_JMP | BPF_JGT), offset, 0, 56);
	if (one_in(g->rng, 2) && g->function.limit_is_end) {
		struct label outside = {};

		op_reg(g, BPF_ALU64 | BPF_MOV, w.reg, g->function.base);
		op_reg(g, BPF_ALU64 | BPF_ADD, w.reg, offset);
		check_window(g, &outside, &w);
		access_window(g, &w);
		bind(g, &outside);
	} else {
		point_anywhere(g, &w);
		op_reg(g, BPF_ALU64 | pick(g->rng, BPF_ADD, BPF_ADD, BPF_SUB), w.reg, offset);
		access_window(g, &w);
	}
	op_imm(g, BPF_ALU64 | BPF_MOV, w.reg, 0);
	bind(g, &skip);
	give_back(g, w.reg);
}
