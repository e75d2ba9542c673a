// SPDX-License-Identifier: GPL-2.0
/*
 * Calls of the helpers that take a callback. Each callback finds a buffer in its context, which
 * lies on the caller's stack, and passes that to one of the program's ordinary functions.
 */
#include "generator.h"

/* The slots of a context, downward from the one of r6. */
enum member { BUFFER, LENGTH, HOOK_CONTEXT, SUM, MEMBERS };

/* A callback's number is its function's times FORMS, plus a set of these. */
enum form {
	FOR_LOOP	= BIT(0),	/* else it takes three numbers before the context */
	FROM_TOP	= BIT(1),	/* it is given the highest slot, and not the lowest */
	STOPS		= BIT(2),	/* now and then */
	FORMS		= BIT(3)
};

_Static_assert(MAX_FUNCTIONS * FORMS <= MAX_CALLBACKS, "each function has each form");

static s16 slot_of(const struct generator *g, enum member member)
{
	return saved_slot(g, BPF_REG_6 + member);
}

static enum member given_member(u32 form)
{
	return form & FROM_TOP ? BUFFER : SUM;
}

static void load_callback(struct generator *g, u8 reg, u32 form)
{
	u32 function = between(g->rng, g->function.index + 1, g->function_count - 1);
	u32 number = function * FORMS + form + pick(g->rng, 0, STOPS);

	g->callbacks |= BIT(number);
	emit(g->program, WIDE_LOAD, reg, BPF_PSEUDO_FUNC, 0, MAX_FUNCTIONS + number);
	emit(g->program, 0, 0, 0, 0, 0);
}

/* The address may be one of two, and may come through r0 or a slot. */
static void pass_callback(struct generator *g, u32 form)
{
	u8 reg = pick(g->rng, BPF_REG_2, BPF_REG_2, BPF_REG_0);
	struct label chosen = {};

	load_callback(g, reg, form);
	if (one_in(g->rng, 4)) {
		jump_to(g, &chosen, BPF_JMP | BPF_JSET, BPF_REG_5, 0, 2);
		load_callback(g, reg, form);
		bind(g, &chosen);
	}
	if (one_in(g->rng, 8)) {
		store_slot(g, reg, slot_of(g, MEMBERS));
		load_slot(g, BPF_REG_2, slot_of(g, MEMBERS));
	} else if (reg != BPF_REG_2) {
		copy_reg(g, BPF_REG_2, reg);
	}
}

static void pass_count(struct generator *g)
{
	if (one_in(g->rng, 2)) {
		set_number(g, BPF_REG_1, pick(g->rng, 0, 1, 2, 2, 3, 3, PJ_MAX_LOOPS + 1, -1));
		return;
	}
	/* The high half does not count. */
	set_number(g, BPF_REG_1, pick(g->rng, 3, 3, ~0ULL << 32 | 3, 2 * PJ_MAX_LOOPS | 3));
	op_reg(g, BPF_ALU64 | BPF_AND, BPF_REG_1, BPF_REG_4);
}

static enum mock_callee choose_helper(struct generator *g)
{
	if (one_in(g->rng, 8))
		return pick(g->rng, MOCK_KEEP, MOCK_UNKNOWN_KEEP);
	if (g->machine->calls_back && one_in(g->rng, 2))
		return pick(g->rng, MOCK_EACH, MOCK_UNKNOWN_EACH);
	return MOCK_LOOP;
}

void gen_callback_call(struct generator *g)
{
	enum mock_callee helper = choose_helper(g);
	u32 form = (helper == MOCK_LOOP ? FOR_LOOP : 0) | pick(g->rng, 0, FROM_TOP), saved;

	if (!may_call(g))
		return gen_arithmetic(g);
	g->function.calls++;
	saved = save_registers(g);
	pass_function_buffer(g);
	pass_numbers(g, BPF_REG_3);
	store_slot(g, BPF_REG_1, slot_of(g, BUFFER));
	store_slot(g, BPF_REG_2, slot_of(g, LENGTH));
	store_slot(g, BPF_REG_3, slot_of(g, SUM));
	if (g->heap)
		load_context(g, BPF_REG_3);
	store_slot(g, BPF_REG_3, slot_of(g, HOOK_CONTEXT));

	pass_count(g);
	pass_callback(g, form);
	copy_reg(g, BPF_REG_3, BPF_REG_10);
	op_imm(g, BPF_ALU64 | BPF_ADD, BPF_REG_3, slot_of(g, given_member(form)));
	set_number(g, BPF_REG_4, one_in(g->rng, 6) ? BIT_ULL(pick(g->rng, 0, 31, 32, 63)) : 0);
	op_reg(g, BPF_ALU64 | BPF_AND, BPF_REG_4, BPF_REG_5);
	emit(g->program, CALL, 0, 0, 0, helper);

	load_slot(g, BPF_REG_1, slot_of(g, SUM));
	fold(g, BPF_REG_0, BPF_REG_1);
	restore_registers(g, saved);
}

/* r6 holds the context. */
static void access_member(struct generator *g, u32 form, u8 class, u8 reg, enum member member)
{
	s16 offset = 8 * (given_member(form) - member);

	if (class == BPF_LDX)
		emit(g->program, BPF_LDX | BPF_MEM | BPF_DW, reg, BPF_REG_6, offset, 0);
	else
		emit(g->program, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_6, reg, offset, 0);
}

static void callback(struct generator *g, u32 function, u32 form)
{
	copy_reg(g, BPF_REG_6, form & FOR_LOOP ? BPF_REG_2 : BPF_REG_4);
	if (form & FOR_LOOP) {
		copy_reg(g, BPF_REG_3, BPF_REG_1);
	} else {
		fold(g, BPF_REG_3, BPF_REG_1);
		fold(g, BPF_REG_3, BPF_REG_2);
	}
	copy_reg(g, BPF_REG_7, BPF_REG_3);
	access_member(g, form, BPF_LDX, BPF_REG_1, BUFFER);
	access_member(g, form, BPF_LDX, BPF_REG_2, LENGTH);
	access_member(g, form, BPF_LDX, BPF_REG_4, SUM);
	access_member(g, form, BPF_LDX, BPF_REG_5, HOOK_CONTEXT);
	emit(g->program, CALL, 0, BPF_PSEUDO_CALL, 0, function);

	access_member(g, form, BPF_LDX, BPF_REG_1, SUM);
	op_imm(g, BPF_ALU64 | BPF_MUL, BPF_REG_1, 33);
	fold(g, BPF_REG_1, BPF_REG_7);
	fold(g, BPF_REG_1, BPF_REG_0);
	access_member(g, form, BPF_STX, BPF_REG_1, SUM);
	/* Any bit of the result stops the iteration. */
	set_number(g, BPF_REG_0, form & STOPS ? BIT_ULL(pick(g->rng, 0, 0, 32)) : 0);
	op_reg(g, BPF_ALU64 | BPF_AND, BPF_REG_0, BPF_REG_1);
	emit(g->program, EXIT, 0, 0, 0, 0);
}

/* Appends the callbacks that the program loads, and notes where they start. */
void append_callbacks(struct generator *g, u32 starts[MAX_CALLBACKS])
{
	for (u32 number = 0; number < MAX_CALLBACKS; number++) {
		starts[number] = g->program->count;
		if (g->callbacks & BIT(number))
			callback(g, number / FORMS, number % FORMS);
	}
}
