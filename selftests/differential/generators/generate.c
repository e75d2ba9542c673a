// SPDX-License-Identifier: GPL-2.0
/* The eBPF generator's frame: functions, registers and the choice of statements. */
#include "generator.h"

#define MAX_DEPTH 4

static const struct statement_kind {
	void (*generate)(struct generator *g);
	u8 weight;
	bool nests;
	bool unverifiable;	/* Linux's verifier would take long to refuse it */
	bool needs_heap;
	bool needs_callbacks;
} kinds[] = {
	{ gen_arithmetic, 12 },
	{ gen_constant, 2 },
	{ gen_extension, 4 },
	{ gen_division, 2 },
	{ gen_rotate, 2 },
	{ gen_bit_field, 3 },
	{ gen_shifted_operand, 3 },
	{ gen_wide_product, 1 },
	{ gen_if, 8, true },
	{ gen_select, 4 },
	{ gen_min_max, 2 },
	{ gen_switch, 2, true },
	{ gen_escape, 2 },
	{ gen_counted_loop, 3, true },
	{ gen_bit_loop, 1, false, true },
	{ gen_indexed_loop, 2, false, true },
	{ gen_stepping_loop, 2, false, true },
	{ gen_conveyor, 1, true },
	{ gen_irreducible_loop, 2, true, true },
	{ gen_state_machine, 1, true, true },
	{ gen_repeated_test, 3, true },
	{ gen_trap, 1 },
	{ gen_check_chain, 2 },
	{ gen_alignment_test, 1 },
	{ gen_helper_call, 2 },
	{ gen_function_call, 4 },
	{ gen_buffer_access, 5 },
	{ gen_stack_access, 4 },
	{ gen_variable, 5 },
	{ gen_cursor, 4, true },
	{ gen_any_region, 3, true },
	{ gen_buffer_loop, 2, true, true },
	{ gen_wild_access, 1 },
	{ gen_pointer_difference, 3, true },
	{ gen_length_as_index, 1, true },
	{ gen_pointer_compare, 2 },
	{ gen_pointer_table, 2, true },
	{ gen_disguised_pointer, 2, true },
	{ gen_constants_store, 1 },
	{ gen_globals_access, 4, true },
	{ gen_context_access, 3, .needs_heap = true },
	{ gen_packet_access, 10, true, .needs_heap = true },
	{ gen_map_lookup, 16, true, .needs_heap = true },
	{ gen_map_update, 6, .needs_heap = true },
	{ gen_packet_helpers, 16, .needs_heap = true },
	{ gen_callback_call, 30, .needs_callbacks = true },
};

u8 any_number(struct generator *g)
{
	return random_member(g->rng, g->function.numbers);
}

u8 other_number(struct generator *g, u8 reg)
{
	return random_member(g->rng, g->function.numbers & ~BIT(reg));
}

u8 take(struct generator *g)
{
	u8 reg = other_number(g, BPF_REG_0);

	g->function.numbers &= ~BIT(reg);
	g->function.taken |= BIT(reg);
	if (!one_in(g->rng, 4))
		fold(g, any_number(g), reg);
	return reg;
}

void give_back(struct generator *g, u8 reg)
{
	g->function.numbers |= BIT(reg);
	g->function.taken &= ~BIT(reg);
}

u8 any_alu_class(struct generator *g)
{
	return below(g->rng, 100) < g->narrow_percent ? BPF_ALU : BPF_ALU64;
}

u64 any_constant(struct generator *g)
{
	if (one_in(g->rng, 2))
		return edge_number(g->rng);
	return g->favourites[below(g->rng, ARRAY_SIZE(g->favourites))] +
	       pick(g->rng, 0, 0, 0, -1, 1, between(g->rng, -40, 40));
}

void op_imm(struct generator *g, u8 code, u8 dst, s32 imm)
{
	emit(g->program, code | BPF_K, dst, 0, 0, imm);
}

void op_reg(struct generator *g, u8 code, u8 dst, u8 src)
{
	emit(g->program, code | BPF_X, dst, src, 0, 0);
}

void copy_reg(struct generator *g, u8 dst, u8 src)
{
	op_reg(g, BPF_ALU64 | BPF_MOV, dst, src);
}

void fold(struct generator *g, u8 dst, u8 src)
{
	op_reg(g, BPF_ALU64 | pick(g->rng, BPF_ADD, BPF_SUB, BPF_XOR), dst, src);
}

void load_slot(struct generator *g, u8 reg, s16 slot)
{
	emit(g->program, BPF_LDX | BPF_MEM | BPF_DW, reg, BPF_REG_10, slot, 0);
}

void store_slot(struct generator *g, u8 reg, s16 slot)
{
	emit(g->program, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, reg, slot, 0);
}

void jump_to(struct generator *g, struct label *label, u8 code, u8 dst, u8 src, s32 imm)
{
	s16 link = label->used ? g->program->count - label->last : 0;

	label->last = emit(g->program, code, dst, src, link, imm);
	label->used = true;
}

void bind(struct generator *g, struct label *label)
{
	while (label->used) {
		struct bpf_insn *jump = &g->program->insns[label->last];
		s16 link = jump->off;

		jump->off = 0;
		land(g->program, label->last);
		label->last -= link;
		label->used = link;
	}
}

static void statement(struct generator *g)
{
	const struct statement_kind *chosen = kinds;
	u32 total = 0;

	/* Every other kind may take two registers and still needs two numbers. */
	for (u32 i = 0; i < ARRAY_SIZE(kinds) && hweight32(g->function.numbers) >= 4; i++) {
		if (!(g->kinds & BIT_ULL(i)) || (kinds[i].nests && g->depth == MAX_DEPTH) ||
		    (kinds[i].unverifiable && boosts_on_linux(g->machine)) ||
		    (kinds[i].needs_heap && !g->heap) ||
		    (kinds[i].needs_callbacks && !g->machine->has_callbacks))
			continue;
		total += kinds[i].weight;
		if (below(g->rng, total) < kinds[i].weight)
			chosen = &kinds[i];
	}
	g->depth++;
	chosen->generate(g);
	g->depth--;
}

/* At least one, so that no arm or loop is empty by accident. */
void statements(struct generator *g, u32 most)
{
	u32 count = between(g->rng, 1, most);

	do {
		g->statements_left -= !!g->statements_left;
		statement(g);
	} while (--count && g->statements_left);
}

static void choose_registers(struct generator *g)
{
	struct function *f = &g->function;
	u32 unused = 0x3fe, wanted = between(g->rng, 4, 9);

	/* These choices let calls and prologues move r1 first and r2 second. */
	f->base = one_in(g->rng, 2) ? BPF_REG_1 : random_member(g->rng, unused & ~BIT(BPF_REG_2));
	f->taken = BIT(f->base);
	f->limit = NO_REG;
	if (!one_in(g->rng, 4) || g->machine->boost) {
		f->limit = random_member(g->rng, unused & ~f->taken & ~BIT(BPF_REG_1));
		f->limit_is_end = !one_in(g->rng, 3);
		f->taken |= BIT(f->limit);
	}
	f->context = NO_REG;
	if (g->heap && one_in(g->rng, 2)) {
		f->context = random_member(g->rng, GENMASK(BPF_REG_9, BPF_REG_6) & ~f->taken);
		f->taken |= BIT(f->context);
	}
	f->numbers = BIT(BPF_REG_0);
	for (unused &= ~f->taken; unused && hweight32(f->numbers) < wanted; unused &= ~f->numbers)
		f->numbers |= BIT(random_member(g->rng, unused));
}

/* Changes a stack slot through a pointer that has been saved in the context, as Linux may do. */
static void spill_to_context(struct generator *g)
{
	const u8 load = BPF_LDX | BPF_MEM | BPF_DW, store = BPF_STX | BPF_MEM | BPF_DW;
	s16 below_pointer = pick(g->rng, 0, -8);

	emit(g->program, BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, -8 + below_pointer, 1);
	copy_reg(g, BPF_REG_2, BPF_REG_10);
	op_imm(g, BPF_ALU64 | BPF_ADD, BPF_REG_2, -8);
	emit(g->program, store, BPF_REG_1, BPF_REG_2, MOCK_CONTEXT_SPILL, 0);
	emit(g->program, load, BPF_REG_2, BPF_REG_1, MOCK_CONTEXT_SPILL, 0);
	emit(g->program, store, BPF_REG_2, BPF_REG_0, below_pointer, 0);
	emit(g->program, load, BPF_REG_2, BPF_REG_10, -8 + below_pointer, 0);
	emit(g->program, store, BPF_REG_1, BPF_REG_2, MOCK_CONTEXT_SPILL, 0);
}

void open_context(struct generator *g)
{
	u8 load_word = BPF_LDX | BPF_MEM | size_code(g->machine->word_bits / 8);

	emit(g->program, BPF_LDX | BPF_MEM | BPF_W, BPF_REG_0, BPF_REG_1, MOCK_CONTEXT_PLAIN, 0);
	if (one_in(g->rng, 2))
		emit(g->program, BPF_STX | BPF_MEM | BPF_H, BPF_REG_1, BPF_REG_0,
		     MOCK_CONTEXT_PLAIN + 2 * below(g->rng, 8), 0);
	if (one_in(g->rng, 6))
		spill_to_context(g);
	emit(g->program, load_word, BPF_REG_2, BPF_REG_1, MOCK_CONTEXT_END, 0);
	emit(g->program, load_word, BPF_REG_1, BPF_REG_1, MOCK_CONTEXT_DATA, 0);
	op_reg(g, BPF_ALU64 | BPF_SUB, BPF_REG_2, BPF_REG_1);
}

/* With a heap, the main function's buffer is the global data, and the others get the context. */
static void keep_context(struct generator *g)
{
	struct function *f = &g->function;
	u8 given = f->index ? BPF_REG_5 : BPF_REG_1;

	if (f->context == NO_REG) {
		f->context_slot = f->next_slot;
		f->next_slot -= 8;
		store_slot(g, given, f->context_slot);
	} else {
		copy_reg(g, f->context, given);
	}
	if (f->index) {
		copy_reg(g, given, BPF_REG_4);
	} else {
		emit_wide(g->program, BPF_REG_1, HEAP_ADDRESS_OF(g->heap, data));
		emit(g->program, BPF_LDX | BPF_MEM | BPF_B, BPF_REG_2, BPF_REG_1, USUAL_LENGTH, 0);
		op_imm(g, BPF_ALU64 | BPF_AND, BPF_REG_2, 31);
		op_imm(g, BPF_ALU64 | BPF_ADD, BPF_REG_2, USUAL_LENGTH);
	}
}

static void set_up_memory(struct generator *g)
{
	struct function *f = &g->function;
	bool verified = g->machine->boost;

	for (u32 i = 0; i < f->variables; i++) {
		load_input(g, BPF_REG_0);
		store_slot(g, BPF_REG_0, variable_slot(i));
	}
	for (u32 at = 0; verified && at < STACK_DATA_SIZE; at += 8)
		emit(g->program, BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, f->stack_data + at,
		     any_constant(g));
}

static void prologue(struct generator *g, struct label *too_short)
{
	struct function *f = &g->function;
	bool verified = g->machine->boost;

	if (g->heap)
		keep_context(g);
	else if (boosts_on_mock(g->machine) && !f->index)
		open_context(g);
	if (f->base != BPF_REG_1)
		op_reg(g, BPF_ALU64 | BPF_MOV, f->base, BPF_REG_1);
	if (f->limit != NO_REG) {
		op_reg(g, BPF_ALU64 | BPF_MOV, f->limit, BPF_REG_2);
		if (f->limit_is_end)
			op_reg(g, BPF_ALU64 | BPF_ADD, f->limit, f->base);
		if (verified || one_in(g->rng, 2))
			check_length(g, too_short, f->base, USUAL_LENGTH);
	}
	set_up_memory(g);
	for (u8 reg = 0; reg < BPF_REG_10; reg++) {
		bool is_argument = f->index && reg >= BPF_REG_3 && reg <= BPF_REG_5;

		if (!(f->numbers & BIT(reg)) || is_argument)
			continue;
		if (one_in(g->rng, 8))
			set_constant(g, reg);
		else if (verified || reg <= BPF_REG_1 || !one_in(g->rng, 16))
			load_input(g, reg);
	}
}

/* Folding in only some of the values leaves dead code and dead bits to find. */
static void epilogue(struct generator *g)
{
	struct function *f = &g->function;
	u8 spare = other_number(g, BPF_REG_0);
	bool everything = !one_in(g->rng, 4);

	for (u8 reg = BPF_REG_1; reg < BPF_REG_10; reg++) {
		if (!(f->numbers & BIT(reg)) || !(everything || one_in(g->rng, 2)))
			continue;
		if (one_in(g->rng, 4))
			op_imm(g, BPF_ALU64 | BPF_MUL, BPF_REG_0, pick(g->rng, 3, 33, 0x1000193));
		fold(g, BPF_REG_0, reg);
	}
	for (u32 i = 0; i < f->variables; i++) {
		load_slot(g, spare, variable_slot(i));
		fold(g, BPF_REG_0, spare);
	}
	for (u32 at = 0; everything && at < STACK_DATA_SIZE; at += 8 * between(g->rng, 1, 6)) {
		load_slot(g, spare, f->stack_data + at);
		fold(g, BPF_REG_0, spare);
	}
	if (g->machine->boost && one_in(g->rng, 2)) {
		op_reg(g, BPF_ALU64 | BPF_MOV, spare, BPF_REG_0);
		op_imm(g, BPF_ALU64 | BPF_RSH, spare, 32);
		fold(g, BPF_REG_0, spare);
	} else if (one_in(g->rng, 4)) {
		op_reg(g, BPF_ALU | BPF_MOV, BPF_REG_0, BPF_REG_0);
	}
	emit(g->program, EXIT, 0, 0, 0, 0);
}

static void function(struct generator *g, u32 index, u32 size)
{
	struct function *f = &g->function;
	struct label too_short = {}, finish = {};

	*f = (struct function){
		.index = index,
		.stack_data = one_in(g->rng, 8) ? -PJ_FRAME_SIZE : -STACK_DATA_SIZE,
		.variables = pick(g->rng, 0, 0, 0, 1, 2, 4, below(g->rng, 25)),
		.escape = &finish,
	};
	f->next_slot = variable_slot(f->variables);
	g->last_compare.code = 0;
	choose_registers(g);
	prologue(g, &too_short);
	for (g->statements_left = size; g->statements_left;)
		statements(g, 1);
	bind(g, &finish);
	epilogue(g);
	if (too_short.used) {
		bind(g, &too_short);
		op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_0, any_constant(g));
		emit(g->program, EXIT, 0, 0, 0, 0);
	}
}

void link_calls(struct program *program, const u32 *starts)
{
	for (u32 at = 0; at < program->count; at++)
		if ((program->insns[at].code == CALL && insn_has_target(&program->insns[at])) ||
		    loads_callback(&program->insns[at]))
			insn_set_target(program, at, starts[program->insns[at].imm]);
}

static void add_first_pointer(struct rng *rng, struct program *program, enum predjit_data holder,
			      u8 *bytes, u32 size)
{
	enum predjit_data target = below(rng, 2);

	if (size < FIRST_POINTER + sizeof(u64) ||
	    !(target == PREDJIT_DATA_GLOBALS ? program->globals_size : program->constants_size))
		return;
	memset(bytes + FIRST_POINTER, 0, sizeof(u64));
	program->pointers[program->pointer_count++] =
		(struct predjit_pointer){ FIRST_POINTER, holder, target };
}

static void choose_data(struct rng *rng, const struct machine *machine, struct program *program)
{
	program->constants_size = machine->boost ? 0 : pick(rng, 0, 0, 0, USUAL_LENGTH, 67, 72);
	for (u32 i = 0; i < program->constants_size; i++)
		program->constants[i] = edge_number(rng);
	program->globals_size = machine->boost ? 0 : pick(rng, 0, 0, 0, USUAL_LENGTH, 75);
	for (u32 i = 0; i < program->globals_size; i++)
		program->globals[i] = edge_number(rng);
	program->pointer_count = 0;
	add_first_pointer(rng, program, PREDJIT_DATA_CONSTANTS, program->constants,
			  program->constants_size);
	add_first_pointer(rng, program, PREDJIT_DATA_GLOBALS, program->globals,
			  program->globals_size);
}

static u32 generate(struct rng *rng, const struct machine *machine, u32 size,
		    const struct heap_layout *heap, struct program *program)
{
	struct generator g = { .rng = rng, .machine = machine, .heap = heap, .program = program };
	u32 starts[MAX_FUNCTIONS + MAX_CALLBACKS];

	program->count = 0;
	program->classic = false;
	choose_data(rng, machine, program);
	for (u32 i = 0; i < ARRAY_SIZE(g.favourites); i++)
		g.favourites[i] = edge_number(rng);
	g.function_count = pick(rng, 1, 1, 1, heap ? 2 : 1, 2, MAX_FUNCTIONS);
	g.narrow_percent = pick(rng, 0, 20, 50, 50, 80, 100);
	g.length = one_in(rng, 16) && !boosts_on_linux(machine) && !heap ? LONG_LENGTH : USUAL_LENGTH;
	/* A few kinds at a time meet each other far more often than all of them would. */
	g.kinds = random_bits(rng);
	g.kinds &= pick(rng, U64_MAX, random_bits(rng));
	for (u32 i = 0; i < ARRAY_SIZE(kinds) && heap; i++)
		if (kinds[i].needs_heap || kinds[i].generate == gen_function_call)
			g.kinds |= (u64)!one_in(rng, 3) << i;
	for (u32 i = 0; i < ARRAY_SIZE(kinds); i++)
		g.kinds |= (u64)kinds[i].needs_callbacks << i;
	g.function_count += machine->has_callbacks && g.function_count == 1;

	for (u32 i = 0; i < g.function_count; i++) {
		starts[i] = program->count;
		function(&g, i, i ? size / 2 + 1 : size);
	}
	append_callbacks(&g, starts + MAX_FUNCTIONS);
	link_calls(program, starts);
	return g.length;
}

u32 generate_ebpf(struct rng *rng, const struct machine *machine, u32 size,
		  struct program *program)
{
	return generate(rng, machine, size, NULL, program);
}

void generate_heap_program(struct rng *rng, const struct machine *machine, u32 size,
			   const struct heap_layout *layout, struct program *program)
{
	generate(rng, machine, size, layout, program);
}

void generate_data(struct rng *rng, const struct program *program, bool big_endian, u8 *data,
		   u32 size)
{
	u32 width = pick(rng, 1, 2, 4, 4, 8, 8, 8), noise = pick(rng, 0, 1, 1, 4);
	u64 value = 0;

	memset(data, 0, size);
	for (u32 at = 0; at + width <= size; at += width) {
		u32 insn = below(rng, program->count);

		/* Compares are what the data should steer, so look on for one. */
		while (insn + 1 < program->count && !one_in(rng, 16) &&
		       BPF_CLASS(program->insns[insn].code) != BPF_JMP &&
		       BPF_CLASS(program->insns[insn].code) != BPF_JMP32)
			insn++;
		if (below(rng, 4) < noise)
			value = random_bits(rng);
		else if (one_in(rng, 2))
			value = program->insns[insn].imm + pick(rng, 0, 0, -1, 1, BIT_ULL(32));
		else if (!one_in(rng, 4))
			value = edge_number(rng);
		store_bytes(data + at, width, big_endian, value);
	}
}
