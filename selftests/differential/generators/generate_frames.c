// SPDX-License-Identifier: GPL-2.0
/*
 * A chain of calls whose frames together take no more than Linux allows. Each
 * function has a table of two pointers and some data, and is given another such
 * table and other data. Pointers to locals go from frame to frame through the
 * tables, and are used at varying offsets and compared.
 */
#include "generator.h"

#define TABLE_SIZE	16
#define OBJECT_SIZE	16		/* what any pointer to data may touch */
#define GRANULE		32		/* that Linux rounds a frame up to */

/* The registers that outlast a call, and the scratch ones. */
enum { GIVEN_TABLE = 6, GIVEN_DATA, SUM, DISPLACED };
enum { FIRST = 1, SECOND, SPARE };

struct layout {
	s16 table, data;		/* offsets from r10 */
	u32 data_size;
	u32 calls_left;
};

static void point_at_own_data(struct generator *g, const struct layout *frame, u8 reg)
{
	u32 room = frame->data_size - OBJECT_SIZE;

	copy_reg(g, reg, BPF_REG_10);
	if (room >= 8 && one_in(g->rng, 3)) {
		copy_reg(g, SPARE, SUM);
		op_imm(g, BPF_ALU64 | BPF_AND, SPARE, 8);
		op_reg(g, BPF_ALU64 | BPF_ADD, reg, SPARE);
		room -= 8;
	}
	op_imm(g, BPF_ALU64 | BPF_ADD, reg, frame->data + 8 * below(g->rng, room / 8 + 1));
}

static void point_at_table(struct generator *g, const struct layout *frame, u8 reg, bool own)
{
	copy_reg(g, reg, own ? BPF_REG_10 : GIVEN_TABLE);
	if (own)
		op_imm(g, BPF_ALU64 | BPF_ADD, reg, frame->table);
}

static void point_at_data(struct generator *g, const struct layout *frame, u8 reg, bool has_table)
{
	u32 choice = below(g->rng, has_table ? 6 : 3);

	if (choice < 2) {
		point_at_own_data(g, frame, reg);
	} else if (choice == 2) {
		copy_reg(g, reg, GIVEN_DATA);
	} else {
		point_at_table(g, frame, reg, choice == 3);
		copy_reg(g, SPARE, SUM);
		if (one_in(g->rng, 2))
			choose_slot(g, reg, SPARE, 0, 2);
		emit(g->program, BPF_LDX | BPF_MEM | BPF_DW, reg, reg, 0, 0);
	}
}

static void mix(struct generator *g, u8 reg)
{
	op_imm(g, BPF_ALU64 | BPF_MUL, SUM, 33);
	fold(g, SUM, reg);
}

/* Leaves FIRST as it was, after a copy in the table has come down to it from the object's end. */
static void walk_down(struct generator *g, const struct layout *frame)
{
	op_imm(g, BPF_ALU64 | BPF_ADD, FIRST, OBJECT_SIZE);
	store_slot(g, FIRST, frame->table);
	store_slot(g, FIRST, frame->table + 8);
	point_at_table(g, frame, SECOND, true);
	copy_reg(g, SPARE, SUM);
	choose_slot(g, SECOND, SPARE, 0, 2);
	for (u32 left = OBJECT_SIZE; left; left -= 8) {
		emit(g->program, BPF_LDX | BPF_MEM | BPF_DW, FIRST, SECOND, 0, 0);
		op_imm(g, BPF_ALU64 | BPF_ADD, FIRST, -8);
		emit(g->program, BPF_STX | BPF_MEM | BPF_DW, SECOND, FIRST, 0, 0);
	}
	store_slot(g, FIRST, frame->table);
	store_slot(g, FIRST, frame->table + 8);
}

static void use_data(struct generator *g, const struct layout *frame)
{
	u32 size = 1 << below(g->rng, 4);
	s16 off = size * below(g->rng, OBJECT_SIZE / size);

	point_at_data(g, frame, FIRST, true);
	if (g->walks_down && one_in(g->rng, 2))
		walk_down(g, frame);
	if (one_in(g->rng, 2)) {
		emit(g->program, BPF_STX | BPF_MEM | size_code(size), FIRST, SUM, off, 0);
	} else {
		emit(g->program, BPF_LDX | BPF_MEM | size_code(size), FIRST, FIRST, off, 0);
		mix(g, FIRST);
	}
}

static void call_helper(struct generator *g, const struct layout *frame)
{
	s32 helper = BPF_FUNC_get_smp_processor_id;

	if (boosts_on_mock(g->machine)) {
		helper = pick(g->rng, MOCK_STIR, MOCK_FOLLOW, MOCK_UNKNOWN);
		if (helper == MOCK_FOLLOW)
			point_at_table(g, frame, FIRST, one_in(g->rng, 2));
		else if (helper == MOCK_STIR || one_in(g->rng, 2))
			point_at_data(g, frame, SECOND, true);
		op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_3, 8);
	}
	emit(g->program, CALL, 0, 0, 0, helper);
	if (!g->machine->real_kernel)
		mix(g, BPF_REG_0);
}

static void call_next(struct generator *g, struct layout *frame)
{
	frame->calls_left--;
	point_at_table(g, frame, FIRST, one_in(g->rng, 2));
	point_at_data(g, frame, SECOND, true);
	copy_reg(g, BPF_REG_3, SUM);
	emit(g->program, CALL, 0, BPF_PSEUDO_CALL, 0, g->function.index + 1);
	mix(g, BPF_REG_0);
}

static void step(struct generator *g, struct layout *frame)
{
	switch (below(g->rng, 8)) {
	case 0 ... 1:
		point_at_data(g, frame, FIRST, true);
		point_at_data(g, frame, SECOND, true);
		compare_objects(g, FIRST, SECOND, SPARE, pick(g->rng, 1, 8, OBJECT_SIZE));
		mix(g, FIRST);
		break;
	case 2:
		point_at_data(g, frame, FIRST, true);
		store_slot(g, FIRST, frame->table + 8 * below(g->rng, 2));
		break;
	case 3:
		call_helper(g, frame);
		break;
	default:
		use_data(g, frame);
	}
}

/* The first function gets the buffer as its data, and no table but its own. */
static void take_arguments(struct generator *g, const struct layout *frame)
{
	if (g->function.index) {
		copy_reg(g, GIVEN_TABLE, BPF_REG_1);
		copy_reg(g, GIVEN_DATA, BPF_REG_2);
		copy_reg(g, SUM, BPF_REG_3);
		return;
	}
	if (boosts_on_mock(g->machine))
		open_context(g);
	op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_0, 0);
	emit(g->program, BPF_JMP | BPF_JGE, BPF_REG_2, 0, 1, OBJECT_SIZE);
	emit(g->program, EXIT, 0, 0, 0, 0);
	copy_reg(g, GIVEN_DATA, BPF_REG_1);
	emit(g->program, BPF_LDX | BPF_MEM | BPF_DW, SUM, GIVEN_DATA, 0, 0);
	point_at_table(g, frame, GIVEN_TABLE, true);
}

static void function(struct generator *g, u32 size, u32 steps)
{
	bool table_on_top = one_in(g->rng, 2), last = g->function.index + 1 == g->function_count;
	/* Linux keeps a pointer to a frame out of its callers' frames. */
	bool lends_local = g->function.index && !boosts_on_linux(g->machine) && one_in(g->rng, 2);
	struct layout frame = {
		.table = table_on_top ? -TABLE_SIZE : -size,
		.data = table_on_top ? -size : TABLE_SIZE - size,
		.data_size = size - TABLE_SIZE,
		.calls_left = last ? 0 : 1 + one_in(g->rng, g->function_count),
	};

	take_arguments(g, &frame);
	for (u32 at = 0; at < frame.data_size; at += 8)
		if (g->machine->boost || !one_in(g->rng, 4))
			store_slot(g, SUM, frame.data + at);
	for (u32 at = 0; at < TABLE_SIZE; at += 8) {
		point_at_data(g, &frame, FIRST, false);
		store_slot(g, FIRST, frame.table + at);
	}
	if (lends_local) {
		emit(g->program, BPF_LDX | BPF_MEM | BPF_DW, DISPLACED, GIVEN_TABLE, 0, 0);
		point_at_own_data(g, &frame, FIRST);
		emit(g->program, BPF_STX | BPF_MEM | BPF_DW, GIVEN_TABLE, FIRST, 0, 0);
	}
	for (u32 left = between(g->rng, 1, steps); left || frame.calls_left; left -= !!left) {
		if (frame.calls_left && !below(g->rng, left + 1))
			call_next(g, &frame);
		if (left)
			step(g, &frame);
	}
	if (lends_local)
		emit(g->program, BPF_STX | BPF_MEM | BPF_DW, GIVEN_TABLE, DISPLACED, 0, 0);
	copy_reg(g, BPF_REG_0, SUM);
	emit(g->program, EXIT, 0, 0, 0, 0);
}

void generate_frames(struct rng *rng, const struct machine *machine, u32 statements,
		     struct program *program)
{
	struct generator g = { .rng = rng, .machine = machine, .program = program };
	u32 starts[PJ_MAX_CALL_DEPTH];

	program_free(program);
	g.walks_down = one_in(rng, 3);
	g.function_count = pick(rng, 2, 3, 4, 5, between(rng, 2, PJ_MAX_CALL_DEPTH));
	for (u32 i = 0; i < g.function_count; i++) {
		u32 most = PJ_FRAME_SIZE / GRANULE / g.function_count;

		g.function.index = i;
		starts[i] = program->count;
		function(&g, GRANULE * pick(rng, 1, 1, between(rng, 1, most)), min(statements, 8U));
	}
	link_calls(program, starts);
}
