// SPDX-License-Identifier: GPL-2.0
/*
 * Statements of a program that has a heap: calls of the helpers that may be expanded, and
 * direct accesses to the context and the packet. While a call is prepared, r0 is scratch, and
 * each of r1 to r5 holds a number until it becomes an argument.
 */
#include "assemble.h"
#include "generator.h"

static void set_number(struct generator *g, u8 reg, s64 value)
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
static void access_field(struct generator *g, u8 class, u8 reg, enum heap_field field)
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
static void check_packet(struct generator *g, struct label *too_short, u8 reg, u32 size,
			 enum heap_field end)
{
	access_field(g, BPF_LDX, BPF_REG_0, end);
	op_imm(g, BPF_ALU64 | BPF_ADD, reg, size);
	jump_to(g, too_short, BPF_JMP | BPF_JGT | BPF_X, reg, BPF_REG_0, 0);
	op_imm(g, BPF_ALU64 | BPF_ADD, reg, -size);
}

void gen_packet_access(struct generator *g)
{
	/* Most packets start 2 bytes past a multiple of 8. */
	struct window w = { NO_REG, 8 * pick(g->rng, 0, 1, below(g->rng, 7)) + 6, between(g->rng, 1, 20) };
	bool meta = one_in(g->rng, 10), held = g->holds_packet;
	struct label too_short = {}, done = {};

	if (g->heap->hook == ON_SOCKET)
		return gen_packet_helpers(g);
	if (meta)
		w = (struct window){ .size = 1 };
	w.reg = take(g);
	fold(g, other_number(g, BPF_REG_0), BPF_REG_0);
	access_field(g, BPF_LDX, w.reg, meta ? CONTEXT_META : CONTEXT_DATA);
	if (!meta && one_in(g->rng, 4)) {
		op_imm(g, BPF_ALU64 | BPF_AND, BPF_REG_0, 24);
		op_reg(g, BPF_ALU64 | BPF_ADD, w.reg, BPF_REG_0);
	}
	check_packet(g, &too_short, w.reg, w.start + w.size, meta ? CONTEXT_DATA : CONTEXT_END);
	copy_reg(g, BPF_REG_0, other_number(g, BPF_REG_0));
	g->holds_packet = true;
	finish_window(g, &w);
	g->holds_packet = held;
	jump_always(g, &done);
	bind(g, &too_short);
	op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_0, 1);
	op_imm(g, BPF_ALU64 | BPF_MOV, w.reg, 2);
	bind(g, &done);
}

void gen_context_access(struct generator *g)
{
	u8 reg = take(g);

	fold(g, other_number(g, BPF_REG_0), BPF_REG_0);
	if (one_in(g->rng, 4)) {
		access_field(g, BPF_STX, reg, CONTEXT_MARK);
		copy_reg(g, BPF_REG_0, reg);
	} else if (one_in(g->rng, 3) && g->heap->hook != ON_SOCKET) {
		access_field(g, BPF_LDX, reg, CONTEXT_DATA);
		access_field(g, BPF_LDX, BPF_REG_0, CONTEXT_END);
		op_reg(g, BPF_ALU64 | BPF_SUB, BPF_REG_0, reg);
		copy_reg(g, reg, BPF_REG_0);
	} else {
		access_field(g, BPF_LDX, reg, pick(g->rng, CONTEXT_LEN, CONTEXT_HASH, CONTEXT_MARK));
	}
	give_back(g, reg);
}

/* Points @reg at @size bytes of the stack or of the function's buffer. Returns their alignment. */
static u32 point_at_bytes(struct generator *g, u8 reg, u32 size)
{
	const struct function *f = &g->function;
	u32 room = STACK_DATA_SIZE - size, step = pick(g->rng, 1, 2, 4, 4, 8, 8);
	u32 at = pick(g->rng, 0, below(g->rng, min(room, 16U) + 1), below(g->rng, room + 1));
	bool varies = one_in(g->rng, 10) && at + step <= room;

	at = ALIGN_DOWN(at, step);
	if (varies) {
		copy_reg(g, BPF_REG_0, reg);
		op_imm(g, BPF_ALU64 | BPF_AND, BPF_REG_0, step);
	}
	if (!one_in(g->rng, 5)) {
		point_at_stack(g, reg, at);
	} else {
		if (f->base <= BPF_REG_5)
			load_slot(g, reg, saved_slot(g, f->base));
		else
			copy_reg(g, reg, f->base);
		op_imm(g, BPF_ALU64 | BPF_ADD, reg, at);
	}
	if (varies)
		op_reg(g, BPF_ALU64 | BPF_ADD, reg, BPF_REG_0);
	return step;
}

/* The pointer may also be one of two, or come back from a slot. */
static u32 choose_bytes(struct generator *g, u8 reg, u32 size)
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

/* Stores @size bytes of a key that is in use through r2. r5 picks the key. */
static void store_key_part(struct generator *g, const struct heap_shape *map, u32 at, u32 size)
{
	bool big_endian = g->machine->big_endian;

	set_number(g, BPF_REG_0, pju_read_integer(map->key + at, size, big_endian));
	for (u32 i = 0; i < 2; i++) {
		u32 byte = map->varied_at[i] - at;

		if (byte >= size)
			continue;
		copy_reg(g, BPF_REG_1, BPF_REG_5);
		op_imm(g, BPF_ALU64 | BPF_AND, BPF_REG_1, map->varied_bits[i]);
		op_imm(g, BPF_ALU64 | BPF_LSH, BPF_REG_1, 8 * (big_endian ? size - 1 - byte : byte));
		op_reg(g, BPF_ALU64 | BPF_XOR, BPF_REG_0, BPF_REG_1);
	}
	emit(g->program, BPF_STX | BPF_MEM | size_code(size), BPF_REG_2, BPF_REG_0, at, 0);
}

/* Points r2 at @room bytes, which mostly start with a key of @map. It spoils r1. */
static void pass_key(struct generator *g, const struct heap_shape *map, u32 room)
{
	u32 alignment = choose_bytes(g, BPF_REG_2, room), size;

	if (one_in(g->rng, 12))
		return;
	if (one_in(g->rng, 8))
		set_number(g, BPF_REG_5, below(g->rng, 256));
	for (u32 at = 0; at < map->key_size; at += size) {
		size = one_in(g->rng, 6) ? min(alignment, 1U << below(g->rng, 3)) : alignment;
		while (at % size || at + size > map->key_size)
			size /= 2;
		store_key_part(g, map, at, size);
	}
	/* A byte is written twice, a prefix gets any length, or a byte is wrong. */
	if (one_in(g->rng, 4))
		store_key_part(g, map, below(g->rng, map->key_size), 1);
	if (is_trie(map) && one_in(g->rng, 3))
		emit(g->program, BPF_STX | BPF_MEM | BPF_B, BPF_REG_2, BPF_REG_5,
		     g->machine->big_endian ? 3 : 0, 0);
	else if (one_in(g->rng, 12))
		emit(g->program, BPF_STX | BPF_MEM | BPF_B, BPF_REG_2, BPF_REG_5,
		     below(g->rng, map->key_size), 0);
}

static const struct heap_shape *any_map(struct generator *g, bool of_maps)
{
	const struct heap_shape *map = &g->heap->maps[below(g->rng, HEAP_MAPS)];

	/* The first holds no maps. */
	return map->is_inner || (map->inner && !of_maps) ? g->heap->maps : map;
}

static void pass_map(struct generator *g, const struct heap_shape *map)
{
	emit_wide(g->program, BPF_REG_1,
		  HEAP_ADDRESS_OF(g->heap, maps) + (map - g->heap->maps) * sizeof(struct heap_map));
}

/* What the verifier puts in the place of a lookup, if it compiles for a 64-bit CPU. */
static void inline_lookup(struct generator *g, const struct heap_shape *map)
{
	s16 referenced = g->heap->fields[ELEMENT_REFERENCED].offset;
	struct label missing = {}, done = {};

	if (map->type == BPF_MAP_TYPE_ARRAY_OF_MAPS) {
		op_imm(g, BPF_ALU64 | BPF_ADD, BPF_REG_1, offsetof(struct heap_map, table));
		append(g->program, LOAD(W, 0, 2, 0));
		jump_to(g, &missing, BPF_JMP | BPF_JGE, BPF_REG_0, 0, map->max_entries);
		append(g->program, OP64(LSH, 0, 3), OP64_REG(ADD, 0, 1), LOAD(DW, 0, 0, 0));
		jump_to(g, &done, BPF_JMP | BPF_JNE, BPF_REG_0, 0, 0);
		bind(g, &missing);
		append(g->program, OP64(MOV, 0, 0));
	} else {
		append(g->program, HELPER(MOCK_FIND_ELEMENT));
		jump_to(g, &done, BPF_JMP | BPF_JEQ, BPF_REG_0, 0, 0);
		if (is_lru(map))
			append(g->program, LOAD(B, 1, 0, referenced), IF64(JNE, 1, 0, 1),
			       STORE(B, 0, referenced, 1));
		append(g->program, OP64(ADD, 0, map->value_offset));
		if (map->inner)
			append(g->program, LOAD(DW, 0, 0, 0));
	}
	bind(g, &done);
}

/* The @map in r1 is NULL if it could be either of two. */
static void call_lookup(struct generator *g, const struct heap_shape *map)
{
	bool can_inline = map && (map->inner || (is_hash(map) && !is_per_cpu(map)));

	/* Only the loads of inner maps need 64 bits. */
	if (can_inline && (g->heap->word_size == 8 || !map->inner) && one_in(g->rng, 3))
		inline_lookup(g, map);
	else
		append(g->program, HELPER(MOCK_MAP_LOOKUP));
}

/* Leaves NULL or a value in r0, and returns the bytes that it has. */
static u32 look_up(struct generator *g, const struct heap_shape *map, struct label *failed)
{
	const struct heap_shape *other = map;
	struct label chosen = {};

	if (!map->inner && one_in(g->rng, 8))
		other = any_map(g, false);
	if (one_in(g->rng, 12) && g->heap->hook != ON_SOCKET) {
		access_field(g, BPF_LDX, BPF_REG_2, CONTEXT_DATA);
		op_imm(g, BPF_ALU64 | BPF_ADD, BPF_REG_2, below(g->rng, 32));
		check_packet(g, failed, BPF_REG_2, max(map->key_size, other->key_size), CONTEXT_END);
	} else {
		pass_key(g, map, max(map->key_size, other->key_size));
	}
	pass_map(g, map);
	if (other != map || one_in(g->rng, 16)) {
		jump_to(g, &chosen, BPF_JMP | BPF_JSET, BPF_REG_4, 0, 1);
		pass_map(g, other);
		bind(g, &chosen);
	}
	call_lookup(g, other == map ? map : NULL);
	return min(map->value_size, other->value_size);
}

/* r0 is NULL or a map like @inner. Leaves it in r1, with a key in r2. */
static void enter_inner_map(struct generator *g, const struct heap_shape *inner, struct label *failed)
{
	s16 slot = saved_slot(g, BPF_REG_7);

	jump_to(g, failed, BPF_JMP | BPF_JEQ, BPF_REG_0, 0, 0);
	store_slot(g, BPF_REG_0, slot);
	for (u8 reg = BPF_REG_2; reg <= BPF_REG_5; reg++)
		load_slot(g, reg, saved_slot(g, BPF_REG_0));
	pass_key(g, inner, inner->key_size);
	load_slot(g, BPF_REG_1, slot);
}

void gen_map_lookup(struct generator *g)
{
	const struct heap_shape *map = any_map(g, true);
	struct label failed = {}, missing = {};
	struct window w = { take(g) };
	u32 saved = save_registers(g);

	pass_numbers(g, BPF_REG_1);
	w.size = look_up(g, map, &failed);
	if (map->inner) {
		enter_inner_map(g, &g->heap->maps[map->inner], &failed);
		call_lookup(g, &g->heap->maps[map->inner]);
		w.size = g->heap->maps[map->inner].value_size;
	}
	if (failed.used) {
		emit(g->program, GOTO, 0, 0, 1, 0);
		bind(g, &failed);
		op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_0, 0);
	}
	copy_reg(g, w.reg, BPF_REG_0);
	for (u8 reg = BPF_REG_0; reg <= BPF_REG_5; reg++)
		if (saved & BIT(reg) && reg != w.reg)
			load_slot(g, reg, saved_slot(g, reg));

	/* The result is unused, only tested, or used. */
	if (!one_in(g->rng, 10))
		jump_to(g, &missing, BPF_JMP | BPF_JEQ, w.reg, 0, 0);
	if (missing.used && !one_in(g->rng, 6)) {
		finish_window(g, &w);
	} else {
		op_imm(g, BPF_ALU64 | BPF_MOV, w.reg, 1);
		give_back(g, w.reg);
	}
	bind(g, &missing);
}

/* Mostly the constant @usual, else a number below @limit, and seldom any number. */
static void pass_number(struct generator *g, u8 reg, s64 usual, u32 limit)
{
	if (!one_in(g->rng, 4))
		set_number(g, reg, one_in(g->rng, 24) ? any_constant(g) : usual);
	else if (!one_in(g->rng, 8))
		bound_number(g, reg, limit);
}

static void pass_flags(struct generator *g, u8 reg, u32 usual, u32 optional)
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

void gen_map_update(struct generator *g)
{
	const struct heap_shape *map = any_map(g, false);
	u32 saved = save_registers(g);

	/* Only those of arrays are expanded. */
	for (u32 tries = 3; tries && !is_array(map); tries--)
		map = any_map(g, false);
	pass_numbers(g, BPF_REG_1);
	pass_key(g, map, map->key_size);
	pass_map(g, map);
	choose_bytes(g, BPF_REG_3, map->value_size);
	pass_flags(g, BPF_REG_4, 0, pick(g->rng, 0, BPF_EXIST, BPF_EXIST | BPF_NOEXIST));
	emit(g->program, CALL, 0, 0, 0, MOCK_MAP_UPDATE);
	restore_registers(g, saved);
}

/* A pointer in @reg and its size in the next register, which is a multiple of @unit. */
static void pass_buffer(struct generator *g, u8 reg, u32 unit)
{
	u32 size = pick(g->rng, 1, 2, 4, 6, 8, 16, between(g->rng, 1, 24), between(g->rng, 1, 64));

	size = ALIGN(size, unit);
	if (one_in(g->rng, 8)) {
		size = 16;
		bound_number(g, reg + 1, size - unit > 8 ? size : 4);
		op_imm(g, BPF_ALU64 | BPF_AND, reg + 1, size - unit);
		op_imm(g, BPF_ALU64 | BPF_ADD, reg + 1, unit);
	} else {
		set_number(g, reg + 1, size);
	}
	choose_bytes(g, reg, size);
}

static void pass_checksummed(struct generator *g, u8 reg)
{
	if (one_in(g->rng, 4)) {
		set_number(g, reg, 0);
		set_number(g, reg + 1, 0);
	} else {
		pass_buffer(g, reg, one_in(g->rng, 12) ? 1 : 4);
	}
}

static void pass_replacement(struct generator *g, u32 optional_flags)
{
	u32 size = pick(g->rng, 0, 2, 4);

	pass_number(g, BPF_REG_2, 2 * below(g->rng, 36), 64);
	if (one_in(g->rng, size ? 4 : 16))
		set_number(g, BPF_REG_3, pick(g->rng, 0, U16_MAX, U32_MAX, BIT_ULL(32)));
	else if (!size && !one_in(g->rng, 16))
		set_number(g, BPF_REG_3, 0);
	if (one_in(g->rng, 4))
		set_number(g, BPF_REG_4, pick(g->rng, 0, U16_MAX, U32_MAX, any_constant(g)));
	pass_flags(g, BPF_REG_5, size, optional_flags);
}

static void pass_arguments(struct generator *g, enum mock_callee callee)
{
	u32 offset = pick(g->rng, 0, 14, below(g->rng, 40), below(g->rng, 80));

	switch (callee) {
	case MOCK_CSUM_DIFF:
		pass_checksummed(g, BPF_REG_1);
		pass_checksummed(g, BPF_REG_3);
		pass_number(g, BPF_REG_5, 0, BIT(30));
		return;
	case MOCK_LOAD_BYTE ... MOCK_LOAD_WORD:
		pass_number(g, BPF_REG_2, (s32)offset + pick(g->rng, 0, 0, 0, SKF_NET_OFF, SKF_LL_OFF), 128);
		break;
	case MOCK_SKB_STORE_BYTES:
	case MOCK_SKB_LOAD_BYTES_RELATIVE:
		pass_flags(g, BPF_REG_5, 0, callee == MOCK_SKB_LOAD_BYTES_RELATIVE ? BPF_HDR_START_NET :
					    BPF_F_RECOMPUTE_CSUM | BPF_F_INVALIDATE_HASH);
		fallthrough;
	case MOCK_SKB_LOAD_BYTES:
	case MOCK_XDP_LOAD_BYTES:
	case MOCK_XDP_STORE_BYTES:
		pass_buffer(g, BPF_REG_3, 1);
		pass_number(g, BPF_REG_2, offset, 64);
		break;
	case MOCK_L3_CSUM_REPLACE:
		pass_replacement(g, 0);
		break;
	case MOCK_L4_CSUM_REPLACE:
		pass_replacement(g, BPF_F_PSEUDO_HDR | BPF_F_MARK_MANGLED_0 | BPF_F_MARK_ENFORCE |
				    pick(g->rng, 0, 0, 0, PJ_F_IPV6));
		break;
	case MOCK_CSUM_UPDATE:
	case MOCK_SET_HASH:
		break;
	case MOCK_XDP_ADJUST_HEAD ... MOCK_XDP_ADJUST_TAIL:
		pass_number(g, BPF_REG_2, pick(g->rng, 8, -8, -4, 40, -40, between(g->rng, -60, 60)), 64);
		if (one_in(g->rng, 8))
			op_imm(g, any_alu_class(g) | BPF_NEG, BPF_REG_2, 0);
		break;
	default:
		pass_number(g, BPF_REG_2, callee == MOCK_SKB_PULL_DATA ? offset : 8, 64);
	}
	load_context(g, BPF_REG_1);
}

static bool may_call(const struct generator *g, enum mock_callee callee)
{
	const struct heap_helper *helper = &heap_helpers[callee];

	return helper->hooks & g->heap->hook && !(helper->moves_packet && g->holds_packet);
}

/* Neighbouring calls may share their tests. */
void gen_packet_helpers(struct generator *g)
{
	for (u32 left = pick(g->rng, 1, 1, 2, 3); left; left--) {
		u32 saved = save_registers(g), callee;

		do
			callee = between(g->rng, MOCK_CSUM_DIFF, MOCK_HELPER_COUNT - 1);
		while (!may_call(g, callee));
		pass_numbers(g, BPF_REG_1);
		pass_arguments(g, callee);
		emit(g->program, CALL, 0, 0, 0, callee);
		if (one_in(g->rng, 4))
			load_slot(g, BPF_REG_0, saved_slot(g, BPF_REG_0));
		restore_registers(g, saved);
		if (one_in(g->rng, 8))
			gen_escape(g);
		else if (one_in(g->rng, 4))
			gen_stack_access(g);
	}
}
