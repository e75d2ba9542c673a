// SPDX-License-Identifier: GPL-2.0
/*
 * Every operation and condition at both widths, on every pair of edge values,
 * with each operand constant or unknown. The values lie at the start of the
 * buffer, and each result is stored after them.
 */
#include "assemble.h"
#include "suite.h"

static const u64 edges[] = {
	0, 1, 2, 3, 31, 32, 33, 63, 64, 255, 256, 257, 0x7fff, 0x8000, 0xffff, 0x10000, S32_MAX,
	0x80000000, U32_MAX, 0x100000000, 0x100000001, 0xffffffff00000000, S64_MAX, S64_MIN,
	S32_MIN, -0x8001, -0x8000, -256, -2, -1, 0x123456789abcdef0, 0xfedcba9876543211,
};

#define EDGES		ARRAY_SIZE(edges)
#define TABLE_SIZE	sizeof(edges)

enum { BYSTANDER = 0, BUFFER, LEFT, RIGHT, RESULT, TOTAL, ROW, COLUMN, OUT, WITNESS };

/* How an unknown operand is loaded, which decides what the compiler knows of its top half. */
static const u8 shapes[] = { BPF_MEM | BPF_DW, BPF_MEM | BPF_W, BPF_MEMSX | BPF_W };

enum form { BOTH_UNKNOWN, RIGHT_CONSTANT, LEFT_CONSTANT, BOTH_CONSTANT };

static void load_operand(struct program *program, u8 reg, u8 from, u8 shape)
{
	append(program, LOAD(DW, reg, from, 0));
	if (shape == (BPF_MEM | BPF_W))
		append(program, OP32_REG(MOV, reg, reg));
	else if (shape == (BPF_MEMSX | BPF_W))
		emit(program, BPF_ALU64 | BPF_MOV | BPF_X, reg, reg, 32, 0);
}

static bool is_unary(struct bpf_insn op)
{
	return !insn_has_target(&op) && (BPF_OP(op.code) == BPF_NEG || BPF_OP(op.code) == BPF_END);
}

/* Stores "LEFT op RIGHT". A condition is asked both for a value and for a branch. */
static void apply(struct program *program, struct bpf_insn op, const u64 *constant, s16 slot)
{
	bool immediate = constant && *constant == (s32)*constant &&
			 (insn_has_target(&op) || BPF_OP(op.code) != BPF_MOV || !op.off);

	op.dst_reg = insn_has_target(&op) ? LEFT : RESULT;
	if (immediate) {
		op.imm = *constant;
	} else if (!is_unary(op)) {
		if (constant)
			emit_wide(program, RIGHT, *constant);
		op.code |= BPF_X;
		op.src_reg = RIGHT;
	}
	if (!insn_has_target(&op)) {
		append(program, OP64_REG(MOV, RESULT, LEFT), op, STORE_REG(DW, OUT, slot, RESULT));
		return;
	}
	op.off = 1;
	if (slot & 8)
		append(program, op, STORE(W, OUT, slot, 7));
	else
		append(program, OP64(MOV, RESULT, 1), op, OP64(MOV, RESULT, 0),
		       STORE_REG(W, OUT, slot, RESULT));
}

static void close_loop(struct program *program, u8 pointer, u32 top)
{
	append(program, OP64(ADD, pointer, 8), OP64_REG(MOV, RESULT, pointer),
	       OP64_REG(SUB, RESULT, BUFFER), IF64(JLT, RESULT, TABLE_SIZE, 0));
	insn_set_target(program, program->count - 1, top);
}

static void all_columns(struct program *program, struct bpf_insn op, u8 shape)
{
	u32 top;

	append(program, OP64_REG(MOV, COLUMN, BUFFER));
	top = program->count;
	load_operand(program, RIGHT, COLUMN, shape);
	apply(program, op, NULL, 0);
	append(program, OP64(ADD, OUT, 8), OP64_REG(ADD, TOTAL, RIGHT), OP64_REG(XOR, TOTAL, LEFT));
	close_loop(program, COLUMN, top);
}

static void build(struct program *program, struct bpf_insn op, enum form form, u8 shape)
{
	u32 top;

	/* These live across the operation, in registers that a careless call would lose. */
	append(program, LOAD(DW, BYSTANDER, BUFFER, TABLE_SIZE - 8),
	       LOAD(DW, WITNESS, BUFFER, TABLE_SIZE - 16), OP64_REG(MOV, ROW, BUFFER),
	       OP64_REG(MOV, OUT, BUFFER), OP64(ADD, OUT, TABLE_SIZE));
	top = program->count;
	load_operand(program, LEFT, ROW, shape);
	if (form == BOTH_UNKNOWN)
		all_columns(program, op, shape);
	else if (form == LEFT_CONSTANT)
		append(program, OP64_REG(MOV, RIGHT, LEFT));
	for (u32 i = 0; i < EDGES && form != BOTH_UNKNOWN; i++) {
		if (form != RIGHT_CONSTANT)
			emit_wide(program, LEFT, edges[i]);
		if (form == BOTH_CONSTANT)
			for (u32 j = 0; j < EDGES; j++)
				apply(program, op, &edges[j], 8 * (EDGES * i + j));
		else
			apply(program, op, form == RIGHT_CONSTANT ? &edges[i] : NULL, 8 * i);
	}
	if (form == RIGHT_CONSTANT || form == LEFT_CONSTANT)
		append(program, OP64(ADD, OUT, TABLE_SIZE));
	if (form != BOTH_CONSTANT)
		close_loop(program, ROW, top);
	append(program, OP64_REG(ADD, 0, TOTAL), OP64_REG(XOR, 0, WITNESS), RETURN);
}

static void sweep_form(struct tester *tester, const char *name, struct bpf_insn op, enum form form,
		       u8 shape)
{
	struct trial trial = {};
	u8 table[TABLE_SIZE];

	for (u32 i = 0; i < EDGES; i++)
		store_bytes(table + 8 * i, 8, tester->machine.big_endian, edges[i]);
	add_input(&trial, table, TABLE_SIZE, 0)->length = TABLE_SIZE * (EDGES + 1);
	build(&trial.program, op, form, shape);
	check_expecting(tester, &trial, name, ENDING_RETURNED);
	program_free(&trial.program);
}

/* Constants are folded alike for every target, so only a thorough sweep tries two of them. */
void sweep(struct tester *tester, const char *name, struct bpf_insn op, bool thorough)
{
	u32 failures = tester->failures;

	for (u32 shape = 0; shape < (thorough ? ARRAY_SIZE(shapes) : 1); shape++)
		for (enum form form = 0; form <= BOTH_CONSTANT && failures == tester->failures;
		     form++)
			if ((form < BOTH_CONSTANT || (thorough && !shape)) &&
			    (form == BOTH_UNKNOWN || form == LEFT_CONSTANT || !is_unary(op)))
				sweep_form(tester, name, op, form, shapes[shape]);
}

static void sweep_if_defined(struct tester *tester, const struct plan *plan, struct bpf_insn op)
{
	struct bpf_insn by_register = op;
	struct program program = { .insns = &by_register, .count = 1 };
	char name[40];

	if (!is_unary(op))
		by_register.code |= BPF_X;
	sprintf(name, "opcode %#x, offset %d", op.code, op.off);
	if (well_formed(&program, 0) && !gave_up(tester) && (is_unary(op) || !BPF_SRC(op.code)))
		sweep(tester, name, op, plan->thorough);
}

const char *every_operation(struct tester *tester, const struct plan *plan)
{
	for (u32 code = 0; code < 256; code++) {
		bool computes = BPF_CLASS(code) == BPF_ALU || BPF_CLASS(code) == BPF_ALU64;

		if (!computes && (code == CALL || !insn_has_target(&(struct bpf_insn){ code })))
			continue;
		for (s32 value = 0; value <= (computes ? 64 : 0); value++)
			sweep_if_defined(tester, plan, BPF_OP(code) == BPF_END && computes ?
					 (struct bpf_insn){ .code = code, .imm = value } :
					 (struct bpf_insn){ .code = code, .off = value });
	}
	return NULL;
}
