// SPDX-License-Identifier: GPL-2.0
/* Statements that branch and call. */
#include "generator.h"

static u8 any_order(struct generator *g)
{
	return pick(g->rng, BPF_JGT, BPF_JGE, BPF_JLT, BPF_JLE, BPF_JSGT, BPF_JSGE, BPF_JSLT,
		    BPF_JSLE);
}

u8 jump_class(u8 alu_class)
{
	return alu_class == BPF_ALU ? BPF_JMP32 : BPF_JMP;
}

u8 any_condition(struct generator *g)
{
	if (below(g->rng, 5) < 3)
		return any_order(g);
	return pick(g->rng, BPF_JEQ, BPF_JEQ, BPF_JNE, BPF_JNE, BPF_JSET);
}

void jump_always(struct generator *g, struct label *label)
{
	jump_to(g, label, one_in(g->rng, 8) ? LONG_GOTO : GOTO, 0, 0, 0);
}

/* Often the last compare again, or nearly, so that one implies or can serve the other. */
static struct bpf_insn any_compare(struct generator *g)
{
	struct bpf_insn compare = g->last_compare;
	u32 reads = BIT(compare.dst_reg) | BIT(compare.src_reg);

	if (compare.code && !(reads & ~g->function.numbers) && one_in(g->rng, 2)) {
		if (one_in(g->rng, 4))
			return compare;
		compare.code = (compare.code & 0xf) | any_condition(g);
		if (one_in(g->rng, 8))
			compare.code ^= BPF_JMP ^ BPF_JMP32;
		if (BPF_SRC(compare.code) == BPF_K)
			compare.imm = (u32)compare.imm + pick(g->rng, 0, 0, -1, 1, 2);
		else if (one_in(g->rng, 2))
			compare =
				(struct bpf_insn){ compare.code, compare.src_reg, compare.dst_reg };
		return compare;
	}
	compare = (struct bpf_insn){ jump_class(any_alu_class(g)) | any_condition(g) };
	compare.dst_reg = any_number(g);
	if (one_in(g->rng, 3)) {
		compare.code |= BPF_X;
		compare.src_reg = any_number(g);
	} else {
		compare.imm = one_in(g->rng, 5) ? 0 : any_constant(g);
	}
	return compare;
}

static void jump_on_compare(struct generator *g, struct label *label)
{
	struct bpf_insn compare = any_compare(g);

	jump_to(g, label, compare.code, compare.dst_reg, compare.src_reg, compare.imm);
	g->last_compare = compare;
}

static void jump_on_range(struct generator *g, struct label *label)
{
	u8 class = jump_class(any_alu_class(g)), reg = any_number(g);
	bool is_signed = one_in(g->rng, 2);
	u32 low = any_constant(g), high = low + pick(g->rng, 0, 1, 9, 255, any_constant(g));
	struct label outside = {};

	jump_to(g, one_in(g->rng, 2) ? label : &outside, class | (is_signed ? BPF_JSLT : BPF_JLT),
		reg, 0, low);
	is_signed ^= one_in(g->rng, 8);
	if (outside.used)
		jump_to(g, label, class | (is_signed ? BPF_JSLE : BPF_JLE), reg, 0, high);
	else
		jump_to(g, label, class | (is_signed ? BPF_JSGT : BPF_JGT), reg, 0, high);
	bind(g, &outside);
}

static void jump_on_set(struct generator *g, struct label *label)
{
	u8 class = jump_class(any_alu_class(g)), reg = any_number(g);
	u32 first = pick(g->rng, 0, any_constant(g)), spread = pick(g->rng, 4, 31, 32, 33, 64, 65);

	for (u32 left = between(g->rng, 2, 7); left; left--)
		jump_to(g, label, class | BPF_JEQ, reg, 0,
			first + pick(g->rng, 0, spread - 1, below(g->rng, spread),
				     below(g->rng, spread)));
}

void jump_sometimes(struct generator *g, struct label *label)
{
	struct label skip = {};

	switch (below(g->rng, 14)) {
	case 0 ... 1:
		jump_sometimes(g, label);
		jump_sometimes(g, label);
		break;
	case 2 ... 3:
		jump_sometimes(g, &skip);
		if (one_in(g->rng, 4))
			gen_arithmetic(g);
		jump_sometimes(g, label);
		bind(g, &skip);
		break;
	case 4:
		jump_on_range(g, label);
		break;
	case 5:
		jump_on_set(g, label);
		break;
	case 6:
		/* A compare with zero that the operation's own flags might answer. */
		gen_arithmetic(g);
		jump_to(g, label, jump_class(any_alu_class(g)) | any_condition(g),
			g->program->insns[g->program->count - 1].dst_reg, 0, 0);
		break;
	default:
		jump_on_compare(g, label);
	}
}

/* What this skips runs seldom, but the compiler cannot tell. */
void jump_mostly(struct generator *g, struct label *label)
{
	jump_to(g, label, BPF_JMP | BPF_JSET, any_number(g), 0, 7 << below(g->rng, 4));
	jump_sometimes(g, label);
}

void gen_if(struct generator *g)
{
	struct label otherwise = {}, join = {};

	jump_sometimes(g, &otherwise);
	statements(g, 3);
	if (one_in(g->rng, 2)) {
		jump_always(g, &join);
		bind(g, &otherwise);
		statements(g, 3);
	}
	bind(g, &otherwise);
	bind(g, &join);
}

static void assign(struct generator *g, u8 reg, s32 usual)
{
	if (one_in(g->rng, 2))
		op_imm(g, any_alu_class(g) | BPF_MOV, reg, usual);
	else if (one_in(g->rng, 2))
		op_reg(g, any_alu_class(g) | BPF_MOV, reg, any_number(g));
	else
		set_constant(g, reg);
}

/* A choice of two values, and perhaps a branch on it that can be threaded. */
void gen_select(struct generator *g)
{
	struct label keep = {};
	bool first = one_in(g->rng, 2);
	u8 reg = take(g);

	assign(g, reg, first);
	jump_sometimes(g, &keep);
	if (one_in(g->rng, 4))
		gen_buffer_access(g);
	assign(g, reg, first ? 0 : pick(g->rng, 1, 1, -1, 4, 32));
	bind(g, &keep);
	/* Late passes may turn such an operand into a constant that nothing folds any more. */
	if (one_in(g->rng, 3))
		op_reg(g, any_alu_class(g) | pick(g->rng, BPF_LSH, BPF_RSH, BPF_ARSH, BPF_DIV,
						  BPF_MOD, BPF_MUL), any_number(g), reg);
	give_back(g, reg);
	if (one_in(g->rng, 3)) {
		jump_to(g, &keep, jump_class(any_alu_class(g)) | any_condition(g), reg, 0, first);
		gen_arithmetic(g);
		bind(g, &keep);
	}
}

void gen_min_max(struct generator *g)
{
	u8 class = any_alu_class(g), reg = any_number(g), other = other_number(g, reg);
	u8 jump = jump_class(one_in(g->rng, 8) ? any_alu_class(g) : class) | any_order(g);
	u32 bound = any_constant(g);

	switch (below(g->rng, 3)) {
	case 0:
		emit(g->program, jump | BPF_X, reg, other, 1, 0);
		op_reg(g, class | pick(g->rng, BPF_MOV, BPF_MOV, BPF_SUB), reg, other);
		break;
	case 1:
		emit(g->program, jump | BPF_K, reg, 0, 1, bound);
		op_imm(g, class | BPF_MOV, reg, bound + pick(g->rng, 0, 0, -1, 1));
		break;
	default:
		emit(g->program, jump | BPF_K, reg, 0, 1, between(g->rng, -1, 1));
		op_imm(g, class | BPF_NEG, reg, 0);
	}
}

void gen_switch(struct generator *g)
{
	u8 class = jump_class(any_alu_class(g)), reg = any_number(g);
	u32 count = between(g->rng, 2, 6), key = pick(g->rng, 0, any_constant(g));
	struct label cases[6] = {}, join = {};

	if (one_in(g->rng, 2))
		bound_number(g, reg, 8);
	for (u32 i = 0; i < count + 2; i++) {
		u8 condition = one_in(g->rng, 6) ? any_order(g) : BPF_JEQ;

		jump_to(g, &cases[below(g->rng, count)], class | condition, reg, 0, key);
		key += pick(g->rng, 1, 1, 1, 2, 100);
	}
	for (u32 i = 0; i < count; i++) {
		if (!one_in(g->rng, 4))
			jump_always(g, &join);
		bind(g, &cases[i]);
		statements(g, 1);
	}
	bind(g, &join);
}

void gen_escape(struct generator *g)
{
	struct label stay = {};

	if (g->function.escape && one_in(g->rng, 2)) {
		jump_sometimes(g, g->function.escape);
		return;
	}
	jump_sometimes(g, &stay);
	assign(g, BPF_REG_0, 0);
	emit(g->program, EXIT, 0, 0, 0, 0);
	bind(g, &stay);
}

void gen_trap(struct generator *g)
{
	struct label skip = {};

	if (g->machine->boost)
		return gen_escape(g);
	jump_mostly(g, &skip);
	emit(g->program, CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, PREDJIT_KFUNC_TRAP);
	bind(g, &skip);
}

u32 save_registers(struct generator *g)
{
	struct function *f = &g->function;
	u32 numbers = g->machine->boost || one_in(g->rng, 2) ? U32_MAX : random_bits(g->rng);
	u32 saved = ((f->taken | (f->numbers & numbers)) & 0x3e) | BIT(BPF_REG_0);

	for (u8 reg = 0; reg <= BPF_REG_5; reg++)
		if (saved & BIT(reg))
			store_slot(g, reg, saved_slot(g, reg));
	return saved;
}

void restore_registers(struct generator *g, u32 saved)
{
	if (!one_in(g->rng, 4)) {
		load_slot(g, BPF_REG_1, g->function.next_slot);
		fold(g, BPF_REG_0, BPF_REG_1);
	}
	for (u8 reg = BPF_REG_1; reg <= BPF_REG_5; reg++)
		if (saved & BIT(reg))
			load_slot(g, reg, saved_slot(g, reg));
}

void pass_numbers(struct generator *g, u8 first)
{
	for (u8 reg = first; reg <= BPF_REG_5; reg++)
		op_reg(g, BPF_ALU64 | BPF_MOV, reg,
		       random_member(g->rng, g->function.numbers & ~(BIT(first) - 2)));
}

void point_at_stack(struct generator *g, u8 reg, u32 offset)
{
	op_reg(g, BPF_ALU64 | BPF_MOV, reg, BPF_REG_10);
	op_imm(g, BPF_ALU64 | BPF_ADD, reg, g->function.stack_data + offset);
}

/* r0 is NULL, or points to a value of @size bytes. */
static void use_map_value(struct generator *g, u32 size, bool frozen)
{
	u32 width = pick(g->rng, 4, 8), missing = emit(g->program, BPF_JMP | BPF_JEQ, 0, 0, 0, 0);

	op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_1, any_constant(g));
	if (!frozen)
		emit(g->program, BPF_STX | BPF_ATOMIC | size_code(width), BPF_REG_0, BPF_REG_1,
		     width * below(g->rng, size / width), BPF_ADD);
	emit(g->program, BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_0,
	     8 * below(g->rng, size / 8), 0);
	land(g->program, missing);
}

/* Puts a map in r1. Returns a bit for each map that it may be. */
static u32 choose_map(struct generator *g)
{
	u32 map = below(g->rng, MOCK_MAP_COUNT), other = map;
	struct label chosen = {};

	emit_wide(g->program, BPF_REG_1, MOCK_HANDLE(map));
	if (one_in(g->rng, 4)) {
		other = pick(g->rng, map, below(g->rng, MOCK_MAP_COUNT));
		jump_to(g, &chosen, BPF_JMP | BPF_JSET, BPF_REG_4, 0, 1);
		emit_wide(g->program, BPF_REG_1, MOCK_HANDLE(other));
		bind(g, &chosen);
	}
	return BIT(map) | BIT(other);
}

/* Points r2 at a key on the stack or in a map. It is seldom aligned, and mostly small. */
static void choose_key(struct generator *g)
{
	u32 at = below(g->rng, STACK_DATA_SIZE - mock_maps[MOCK_HASH].key_size + 1);
	bool in_map = one_in(g->rng, 6);

	if (one_in(g->rng, 2))
		at = ALIGN_DOWN(at, 4);
	if (in_map)
		emit_wide(g->program, BPF_REG_2, MOCK_MAP_ADDRESS + at);
	else
		point_at_stack(g, BPF_REG_2, at);
	if (one_in(g->rng, 8))
		return;
	if (one_in(g->rng, 3))
		op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_3, between(g->rng, -1, 8));
	else
		bound_number(g, BPF_REG_3, 8);
	if (at % 4 == 0) {
		emit(g->program, BPF_STX | BPF_MEM | BPF_W, BPF_REG_2, BPF_REG_3, 0, 0);
		return;
	}
	for (u32 byte = 0; byte < 4; byte++)
		emit(g->program, BPF_ST | BPF_MEM | BPF_B, BPF_REG_2, 0, byte, 0);
	emit(g->program, BPF_STX | BPF_MEM | BPF_B, BPF_REG_2, BPF_REG_3,
	     g->machine->big_endian ? 3 : 0, 0);
}

static void call_mock(struct generator *g)
{
	u32 callee = one_in(g->rng, 3) ? MOCK_MAP_LOOKUP : below(g->rng, MOCK_FIRST_ON_HEAP), maps = 0;

	pass_numbers(g, BPF_REG_1);
	if (callee == MOCK_MAP_LOOKUP) {
		maps = choose_map(g);
		choose_key(g);
	} else if (callee == MOCK_WRITE_VALUE) {
		choose_map(g);
		point_at_stack(g, BPF_REG_3, below(g->rng, STACK_DATA_SIZE / 2));
	} else if (callee == MOCK_STIR) {
		point_at_stack(g, BPF_REG_2, below(g->rng, STACK_DATA_SIZE / 2));
		if (one_in(g->rng, 2))
			op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_3, below(g->rng, STACK_DATA_SIZE / 2));
		else
			bound_number(g, BPF_REG_3, STACK_DATA_SIZE / 2);
	} else if (callee == MOCK_FOLLOW) {
		s16 slot = saved_slot(g, BPF_REG_6);

		point_at_stack(g, BPF_REG_1, below(g->rng, STACK_DATA_SIZE - 7));
		store_slot(g, BPF_REG_1, slot);
		point_at_stack(g, BPF_REG_1, slot - g->function.stack_data);
	}
	emit(g->program, CALL, 0, 0, 0, callee);
	if (callee == MOCK_LOOKUP)
		use_map_value(g, MOCK_MAP_SIZE / 2, false);
	else if (callee == MOCK_MAP_LOOKUP)
		use_map_value(g, 8, maps & BIT(MOCK_FROZEN));
}

void gen_helper_call(struct generator *g)
{
	u32 saved = save_registers(g);

	if (boosts_on_mock(g->machine))
		call_mock(g);
	else
		emit(g->program, CALL, 0, 0, 0, pick(g->rng, BPF_FUNC_ktime_get_ns,
		     BPF_FUNC_get_prandom_u32, BPF_FUNC_get_smp_processor_id,
		     g->machine->boost ? BPF_FUNC_ktime_get_ns : BPF_FUNC_ktime_get_coarse_ns));
	if (g->machine->real_kernel)
		load_slot(g, BPF_REG_0, g->function.next_slot);
	restore_registers(g, saved);
}

/* Every function takes a buffer and its length, then three numbers, or two and the context. */
bool may_call(const struct generator *g)
{
	const struct function *f = &g->function;

	return f->index + 1 < g->function_count && f->calls < MAX_CALLS && !g->holds_packet;
}

void pass_function_buffer(struct generator *g)
{
	const struct function *f = &g->function;

	if (one_in(g->rng, 2)) {
		point_at_stack(g, BPF_REG_1, 0);
		op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_2, STACK_DATA_SIZE);
	} else if (f->limit == NO_REG) {
		op_reg(g, BPF_ALU64 | BPF_MOV, BPF_REG_1, f->base);
		op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_2, USUAL_LENGTH);
	} else {
		op_reg(g, BPF_ALU64 | BPF_MOV, BPF_REG_1, f->base);
		op_reg(g, BPF_ALU64 | BPF_MOV, BPF_REG_2, f->limit);
		if (f->limit_is_end)
			op_reg(g, BPF_ALU64 | BPF_SUB, BPF_REG_2, BPF_REG_1);
	}
}

void gen_function_call(struct generator *g)
{
	struct function *f = &g->function;
	u32 saved;

	if (!may_call(g))
		return gen_arithmetic(g);
	f->calls++;
	saved = save_registers(g);
	pass_function_buffer(g);
	pass_numbers(g, BPF_REG_3);
	if (g->heap)
		load_context(g, BPF_REG_5);
	emit(g->program, CALL, 0, BPF_PSEUDO_CALL, 0,
	     between(g->rng, f->index + 1, g->function_count - 1));
	restore_registers(g, saved);
}
