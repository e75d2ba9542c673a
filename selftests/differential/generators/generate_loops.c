// SPDX-License-Identifier: GPL-2.0
/* Statements that loop. Most end soon; a few end in a failed guard, or never. */
#include "generator.h"

#define MAX_STATES	5

/* The counter goes from @start by @step, and the loop repeats while @condition holds. */
struct count {
	u8 class, counter, condition;
	u8 bound;		/* a register, or NO_REG for end */
	s32 start, step, end;
};

static struct count start_count(struct generator *g)
{
	struct count c = { .class = any_alu_class(g), .counter = take(g), .bound = NO_REG };
	s32 turns = pick(g->rng, 1, 2, 3, 4, 5, 8, below(g->rng, 20) + 1);

	c.step = pick(g->rng, 1, 1, 1, -1, -1, 2, 4, -3);
	c.start = pick(g->rng, 0, 0, -turns * c.step, below(g->rng, 100), any_constant(g));
	/* Linux's verifier walks every turn, up to a million, of a loop that it cannot count. */
	if (boosts_on_linux(g->machine))
		c.start = between(g->rng, 64, 100);
	c.end = (u32)c.start + turns * c.step;
	if (c.step > 0)
		c.condition = pick(g->rng, BPF_JLT, BPF_JSLT, BPF_JLE, BPF_JSLE);
	else
		c.condition = pick(g->rng, BPF_JGT, BPF_JSGT, BPF_JGT, BPF_JSGE);
	if (one_in(g->rng, 3) && !boosts_on_linux(g->machine)) {
		c.bound = take(g);
		op_reg(g, BPF_ALU64 | BPF_MOV, c.bound, any_number(g));
		bound_number(g, c.bound, 8);
		op_imm(g, c.class | BPF_MUL, c.bound, c.step);
		op_imm(g, c.class | BPF_ADD, c.bound, (u32)c.start + c.step);
	}
	if (one_in(g->rng, 3))
		c.condition = BPF_JNE;
	op_imm(g, c.class | BPF_MOV, c.counter, c.start);
	return c;
}

static u32 test_count(struct generator *g, const struct count *c)
{
	u8 code = jump_class(c->class) | c->condition;

	if (c->bound != NO_REG)
		return emit(g->program, code | BPF_X, c->counter, c->bound, 0, 0);
	return emit(g->program, code | BPF_K, c->counter, 0, 0, c->end);
}

void gen_counted_loop(struct generator *g)
{
	struct label *outer = g->function.escape, test = {}, middle = {}, next = {}, out = {};
	struct count c = start_count(g);
	u32 top;

	/* A second way in makes the loop irreducible. */
	if (one_in(g->rng, 5))
		jump_sometimes(g, &middle);
	if (one_in(g->rng, 3))
		jump_always(g, &test);
	top = g->program->count;
	g->function.escape = one_in(g->rng, 4) ? outer : one_in(g->rng, 2) ? &next : &out;
	statements(g, 2);
	bind(g, &middle);
	if (!one_in(g->rng, 4))
		fold(g, any_number(g), c.counter);
	if (one_in(g->rng, 2))
		statements(g, 2);
	bind(g, &next);
	op_imm(g, c.class | BPF_ADD, c.counter, c.step);
	bind(g, &test);
	insn_set_target(g->program, test_count(g, &c), top);
	bind(g, &out);
	g->function.escape = outer;
	give_back(g, c.counter);
	if (c.bound != NO_REG)
		give_back(g, c.bound);
}

/* Population counts, bit lengths and their near relations. */
void gen_bit_loop(struct generator *g)
{
	u8 class = any_alu_class(g), bits = take(g), spare = take(g), total = any_number(g);
	u8 jump = jump_class(class), again = BPF_JNE;
	struct label done = {};
	u32 top;

	op_reg(g, class | BPF_MOV, bits, any_number(g));
	if (one_in(g->rng, 2))
		op_imm(g, class | BPF_MOV, total, pick(g->rng, 0, 32));
	if (!one_in(g->rng, 4))
		jump_to(g, &done, jump | BPF_JEQ, bits, 0, 0);
	top = g->program->count;
	op_reg(g, class | BPF_MOV, spare, bits);
	switch (below(g->rng, 4)) {
	case 0:
		op_imm(g, class | BPF_ADD, spare, -1);
		op_reg(g, class | BPF_AND, bits, spare);
		break;
	case 1:
		op_imm(g, class | BPF_LSH, bits, 1);
		again = pick(g->rng, BPF_JNE, BPF_JSGT);
		break;
	default:
		op_imm(g, class | BPF_RSH, bits, pick(g->rng, 1, 1, 1, 4));
	}
	if (one_in(g->rng, 3)) {
		op_imm(g, class | BPF_AND, spare, 1);
		op_reg(g, class | BPF_ADD, total, spare);
	} else {
		op_imm(g, class | BPF_ADD, total, pick(g->rng, 1, 1, -1, 2));
	}
	insn_set_target(g->program, emit(g->program, jump | again, bits, 0, 0, 0), top);
	bind(g, &done);
	if (!one_in(g->rng, 4))
		op_imm(g, class | BPF_MOV, spare, 0);
	give_back(g, bits);
	give_back(g, spare);
}

/* The counter is an offset and nothing checks it, so a wrong trip count loses a guard. */
void gen_indexed_loop(struct generator *g)
{
	u8 class = any_alu_class(g), counter = take(g), address = take(g);
	s32 step = pick(g->rng, 1, 1, 2, 3, 4, 8) * pick(g->rng, 1, -1);
	s32 first = step > 0 ? below(g->rng, 8) : between(g->rng, 4, USUAL_LENGTH - 1);
	s32 last = step > 0 ? USUAL_LENGTH - pick(g->rng, below(g->rng, 9), 48) : below(g->rng, 5);
	/* Puts the first or the last turn beside a place where the counter wraps. */
	s32 bias = pick(g->rng, 0, 0, 0, -USUAL_LENGTH, S32_MAX - USUAL_LENGTH + 1, S32_MIN + 1);
	u8 condition = step > 0 ? pick(g->rng, BPF_JLT, BPF_JLE, BPF_JSLT, BPF_JSLE, BPF_JNE) :
				  pick(g->rng, BPF_JGT, BPF_JGE, BPF_JSGT, BPF_JSGE, BPF_JNE);
	bool on_stack = one_in(g->rng, 3), steps_first = one_in(g->rng, 4);
	u8 code = BPF_MEM | size_code(pick(g->rng, 1, 1, 2, 4));
	s16 off = on_stack ? g->function.stack_data : 0;
	u8 origin = one_in(g->rng, 3) ? any_number(g) : NO_REG, tested = counter;
	u32 top;

	/* The test may be of a sum, whose other part is small or else about to wrap. */
	if (origin != NO_REG) {
		bound_number(g, origin, 8);
		op_imm(g, class | BPF_ADD, origin, pick(g->rng, 0, 0, -4, -8, S32_MAX - 7));
	}
	op_imm(g, class | BPF_MOV, counter, bias + first);
	top = g->program->count;
	if (steps_first)
		op_imm(g, class | BPF_ADD, counter, step);
	op_reg(g, BPF_ALU64 | BPF_MOV, address, counter);
	if (bias)
		op_imm(g, class | BPF_SUB, address, bias);
	op_reg(g, BPF_ALU64 | BPF_ADD, address, on_stack ? BPF_REG_10 : g->function.base);
	if (one_in(g->rng, 2))
		emit(g->program, BPF_STX | code, address, any_number(g), off, 0);
	emit(g->program, BPF_LDX | code, address, address, off, 0);
	fold(g, origin == NO_REG ? any_number(g) : other_number(g, origin), address);
	if (!steps_first)
		op_imm(g, class | BPF_ADD, counter, step);
	if (origin != NO_REG) {
		tested = address;
		op_reg(g, BPF_ALU64 | BPF_MOV, tested, counter);
		op_reg(g, class | BPF_ADD, tested, origin);
	}
	if (one_in(g->rng, 8))
		class = any_alu_class(g);
	emit(g->program, jump_class(class) | condition, tested, 0, 0, (u32)bias + last);
	insn_set_target(g->program, g->program->count - 1, top);
	give_back(g, address);
	give_back(g, counter);
}

/* Sets @reg to @value, or to one of a few numbers from there up. */
static void set_about(struct generator *g, u8 class, u8 reg, u8 source, s32 value)
{
	bool varies = one_in(g->rng, 2);

	op_reg(g, BPF_ALU64 | BPF_MOV, reg, source);
	op_imm(g, class | BPF_AND, reg, varies ? pick(g->rng, 3, 31) : 0);
	op_imm(g, class | BPF_ADD, reg, value);
	/* An immediate reaches only the 32-bit edges. */
	if (class == BPF_ALU64 && one_in(g->rng, 3)) {
		op_imm(g, BPF_ALU64 | BPF_ADD, reg, S32_MAX);
		op_imm(g, BPF_ALU64 | BPF_ADD, reg, 1);
	}
}

/* A short loop that a stepping value may end, close to where that value or its limit wraps. */
void gen_stepping_loop(struct generator *g)
{
	u8 class = any_alu_class(g), counter = take(g), fuel = take(g);
	u8 total = any_number(g), seen = other_number(g, total), limit = other_number(g, total);
	s32 step = pick(g->rng, 1, 1, 2, 3, 8) * pick(g->rng, 1, -1);
	u32 edge = pick(g->rng, 0, 0, S32_MIN, 1000);
	u32 end = edge + step * (s32)between(g->rng, 0, 12) - 6 * step;
	bool has_limit = limit != seen && one_in(g->rng, 2);
	struct label out = {};
	u8 jump;
	u32 top;

	set_about(g, class, counter, total, end - step * below(g->rng, 16));
	if (has_limit)
		set_about(g, class, limit, limit, end);
	op_imm(g, BPF_ALU64 | BPF_MOV, fuel, 0);
	top = g->program->count;
	op_reg(g, BPF_ALU64 | BPF_MOV, seen, counter);
	op_imm(g, class | BPF_ADD, seen, pick(g->rng, 0, 0, 1, -1, 4));
	if (has_limit && one_in(g->rng, 8))
		op_reg(g, class | BPF_SUB, seen, limit);
	if (one_in(g->rng, 4)) {
		op_imm(g, BPF_ALU64 | BPF_LSH, seen, 32);
		op_imm(g, BPF_ALU64 | pick(g->rng, BPF_RSH, BPF_ARSH), seen, 32);
	}
	jump = jump_class(one_in(g->rng, 3) ? any_alu_class(g) : class);
	/* Mostly the value steps towards its limit. */
	if (one_in(g->rng, 4) ? step < 0 : step > 0)
		jump |= pick(g->rng, BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSGT, BPF_JSGE, BPF_JNE);
	else
		jump |= pick(g->rng, BPF_JEQ, BPF_JLT, BPF_JLE, BPF_JSLT, BPF_JSLE, BPF_JNE);
	if (has_limit)
		jump_to(g, &out, jump | BPF_X, seen, limit, 0);
	else
		jump_to(g, &out, jump, seen, 0, end);
	fold(g, total, counter);
	op_imm(g, class | BPF_ADD, counter, step);
	if (has_limit && one_in(g->rng, 2))
		op_imm(g, class | BPF_ADD, limit, pick(g->rng, step, -step, 2 * step, 1, -1));
	op_imm(g, BPF_ALU64 | BPF_ADD, fuel, 1);
	emit(g->program, BPF_JMP | BPF_JLT, fuel, 0, 0, between(g->rng, 16, 40));
	insn_set_target(g->program, g->program->count - 1, top);
	bind(g, &out);
	give_back(g, counter);
	give_back(g, fuel);
}

/* A value moves on by one slot a turn, and opens a branch only when an analysis has tired. */
void gen_conveyor(struct generator *g)
{
	struct function *f = &g->function;
	struct label *escape = f->escape, closed = {};
	s16 first = f->next_slot, last = first - 8 * between(g->rng, 1, 15);
	u8 counter, carried;
	u32 top;

	if (last < LOWEST_SLOT)
		return gen_arithmetic(g);
	counter = take(g);
	carried = take(g);
	for (s16 slot = first; slot >= last; slot -= 8)
		emit(g->program, BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, slot, 0);
	op_imm(g, BPF_ALU64 | BPF_MOV, counter, 1);
	top = g->program->count;
	for (s16 slot = last; slot < first; slot += 8) {
		load_slot(g, carried, slot + 8);
		store_slot(g, carried, slot);
	}
	store_slot(g, counter, first);
	load_slot(g, carried, last);
	give_back(g, carried);
	jump_to(g, &closed, BPF_JMP | BPF_JEQ, carried, 0, 0);
	f->next_slot = last - 8;
	f->escape = &closed;
	statements(g, 2);
	f->escape = escape;
	f->next_slot = first;
	bind(g, &closed);
	op_imm(g, BPF_ALU64 | BPF_ADD, counter, 1);
	emit(g->program, BPF_JMP | BPF_JLT, counter, 0, 0,
	     (first - last) / 8 + between(g->rng, 1, 4));
	insn_set_target(g->program, g->program->count - 1, top);
	give_back(g, counter);
}

/* Blocks that jump to each other at will, and burn fuel on nearly every way back. */
void gen_irreducible_loop(struct generator *g)
{
	u32 count = between(g->rng, 2, MAX_STATES), starts[MAX_STATES];
	struct label forward[MAX_STATES + 1] = {};
	u8 class = any_alu_class(g), fuel = take(g);

	op_imm(g, class | BPF_MOV, fuel, 0);
	jump_sometimes(g, &forward[between(g->rng, 1, count - 1)]);
	for (u32 i = 0; i < count; i++) {
		u32 target = below(g->rng, count + 1);
		struct label stay = {};

		bind(g, &forward[i]);
		starts[i] = g->program->count;
		statements(g, 1);
		if (target > i) {
			jump_sometimes(g, &forward[target]);
			continue;
		}
		if (one_in(g->rng, 2))
			jump_sometimes(g, &stay);
		jump_to(g, &stay, jump_class(class) | BPF_JGE, fuel, 0, between(g->rng, 1, 10));
		op_imm(g, class | (one_in(g->rng, 24) ? BPF_MOV : BPF_ADD), fuel, 1);
		insn_set_target(g->program, emit(g->program, GOTO, 0, 0, 0, 0), starts[target]);
		bind(g, &stay);
	}
	bind(g, &forward[count]);
	give_back(g, fuel);
}

/* A tokenizer: each state takes a byte of the buffer, which chooses the next state. */
void gen_state_machine(struct generator *g)
{
	u32 count = between(g->rng, 2, MAX_STATES), starts[MAX_STATES];
	struct label states[MAX_STATES] = {}, done = {};
	u8 index = take(g), byte = take(g);
	struct program *p = g->program;

	op_imm(g, BPF_ALU64 | BPF_MOV, index, below(g->rng, USUAL_LENGTH));
	jump_sometimes(g, &states[between(g->rng, 1, count - 1)]);
	for (u32 i = 0; i < count; i++) {
		bind(g, &states[i]);
		starts[i] = g->program->count;
		if (g->function.limit == NO_REG || g->function.limit_is_end || one_in(g->rng, 2))
			jump_to(g, &done, BPF_JMP | BPF_JGE, index, 0, USUAL_LENGTH);
		else
			jump_to(g, &done, BPF_JMP | BPF_JEQ | BPF_X, index, g->function.limit, 0);
		copy_reg(g, byte, g->function.base);
		op_reg(g, BPF_ALU64 | BPF_ADD, byte, index);
		emit(g->program, BPF_LDX | BPF_MEM | BPF_B, byte, byte, 0, 0);
		op_imm(g, BPF_ALU64 | BPF_ADD, index, 1);
		fold(g, any_number(g), byte);
		if (one_in(g->rng, 3))
			statements(g, 1);
		for (u32 left = between(g->rng, 1, 3); left; left--) {
			u8 code = BPF_JMP | any_condition(g);
			u32 next = below(g->rng, count);
			s32 value = (u8)any_constant(g);

			if (next > i)
				jump_to(g, &states[next], code, byte, 0, value);
			else
				insn_set_target(p, emit(p, code, byte, 0, 0, value), starts[next]);
		}
	}
	insn_set_target(g->program, emit(g->program, GOTO, 0, 0, 0, 0), starts[0]);
	bind(g, &done);
	give_back(g, index);
	give_back(g, byte);
}

/* A test of @value, perhaps after an operation on it. Each loop has the very same one. */
struct shared_test {
	u8 value, scratch;
	u8 operation, jump;		/* the operation may be BPF_MOV, for none */
	s32 operand, bound;
	bool against_length;
};

static void emit_shared_test(struct generator *g, const struct shared_test *test,
			     struct label *label)
{
	copy_reg(g, test->scratch, test->value);
	if (BPF_OP(test->operation) != BPF_MOV)
		op_imm(g, test->operation, test->scratch, test->operand);
	if (test->against_length)
		jump_to(g, label, BPF_JMP | BPF_JGT | BPF_X, test->scratch, g->function.limit, 0);
	else
		jump_to(g, label, test->jump, test->scratch, 0, test->bound);
}

static void access_at(struct generator *g, u8 address, u8 index, u8 dst, bool stores)
{
	copy_reg(g, address, g->function.base);
	op_reg(g, BPF_ALU64 | BPF_ADD, address, index);
	if (stores)
		emit(g->program, BPF_STX | BPF_MEM | BPF_B, address, dst, 0, 0);
	emit(g->program, BPF_LDX | BPF_MEM | BPF_B, address, address, 0, 0);
	fold(g, dst, address);
}

static void loop_with_test(struct generator *g, const struct shared_test *test, u8 counter,
			   bool changes_value)
{
	u8 total = other_number(g, test->scratch);
	struct label next = {}, out = {};
	u32 top;

	op_imm(g, BPF_ALU64 | BPF_MOV, counter, 0);
	top = g->program->count;
	if (changes_value && one_in(g->rng, 4)) {
		op_imm(g, BPF_ALU64 | BPF_ADD, test->value, pick(g->rng, 1, 1, 4, -1));
	} else if (changes_value) {
		copy_reg(g, test->value, g->function.base);
		op_reg(g, BPF_ALU64 | BPF_ADD, test->value, counter);
		emit(g->program, BPF_LDX | BPF_MEM | BPF_B, test->value, test->value, 0, 0);
	} else if (one_in(g->rng, 3)) {
		access_at(g, test->scratch, counter, total, one_in(g->rng, 2));
	}
	emit_shared_test(g, test, one_in(g->rng, 4) == changes_value ? &out : &next);
	if (test->against_length && !g->machine->boost && one_in(g->rng, 2))
		access_at(g, test->scratch, test->value, total, one_in(g->rng, 2));
	else
		op_imm(g, BPF_ALU64 | BPF_ADD, total, pick(g->rng, 1, 256));
	bind(g, &next);
	op_imm(g, BPF_ALU64 | BPF_ADD, counter, 1);
	emit(g->program, BPF_JMP | BPF_JLT, counter, 0, 0,
	     pick(g->rng, 2, 4, 16, 20, 32, USUAL_LENGTH, between(g->rng, 1, USUAL_LENGTH)));
	insn_set_target(g->program, g->program->count - 1, top);
	bind(g, &out);
}

/* Later loops test what an earlier one left, so the compiler reuses nodes from within that. */
void gen_repeated_test(struct generator *g)
{
	const struct function *f = &g->function;
	u8 counter = take(g);
	struct shared_test test = { .value = take(g) };

	test.scratch = any_number(g);
	test.against_length = f->limit != NO_REG && !f->limit_is_end && one_in(g->rng, 2);
	test.operation = any_alu_class(g) | pick(g->rng, BPF_MOV, BPF_MOV, BPF_ADD, BPF_AND);
	if (test.against_length)
		test.operation = BPF_ALU64 | BPF_ADD;
	test.operand = between(g->rng, 1, 15);
	test.jump = jump_class(any_alu_class(g)) | any_condition(g);
	test.bound = pick(g->rng, 0, 10, 128, (u8)any_constant(g));
	fold(g, other_number(g, test.scratch), test.scratch);
	loop_with_test(g, &test, counter, true);
	for (u32 left = pick(g->rng, 1, 1, 2); left; left--) {
		if (one_in(g->rng, 4))
			statements(g, 1);
		loop_with_test(g, &test, counter, one_in(g->rng, 8));
	}
	give_back(g, counter);
	give_back(g, test.value);
}
