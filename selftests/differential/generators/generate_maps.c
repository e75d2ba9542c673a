// SPDX-License-Identifier: GPL-2.0
/* Statements that look up and update the maps of a heap. */
#include "assemble.h"
#include "generator.h"

#define MAX_OTHERS 4		/* maps that a lookup may be in */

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
	u32 offset = (map - g->heap->maps) * sizeof(struct heap_map);

	if (map->is_inner)
		copy_reg(g, BPF_REG_1, BPF_REG_3);
	else
		emit_wide(g->program, BPF_REG_1, HEAP_ADDRESS_OF(g->heap, maps) + offset);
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

/* The @map in r1 is NULL if it could be one of several. */
static void call_lookup(struct generator *g, const struct heap_shape *map)
{
	bool can_inline = map && (map->inner || (is_hash(map) && !is_per_cpu(map)));

	/* Only the loads of inner maps need 64 bits. */
	if (can_inline && (g->heap->word_size == 8 || !map->inner) && one_in(g->rng, 3))
		inline_lookup(g, map);
	else
		append(g->program, HELPER(MOCK_MAP_LOOKUP));
}

/*
 * Looks a key up in @map, or as a branch chooses in another. An inner map is in r3. Leaves NULL
 * or a value in r0, and returns the bytes that it has.
 */
static u32 look_up(struct generator *g, const struct heap_shape *map, struct label *failed)
{
	u32 count = !map->inner && one_in(g->rng, 5) ? pick(g->rng, 1, 1, 2, 3, MAX_OTHERS) : 0;
	u32 room = map->key_size, value_size = map->value_size;
	const struct heap_shape *others[MAX_OTHERS];
	struct label chosen = {};

	for (u32 i = 0; i < count; i++) {
		others[i] = any_map(g, false);
		room = max_t(u32, room, others[i]->key_size);
		value_size = min_t(u32, value_size, others[i]->value_size);
	}
	if (one_in(g->rng, 12) && g->heap->hook != ON_SOCKET) {
		access_field(g, BPF_LDX, BPF_REG_2, CONTEXT_DATA);
		op_imm(g, BPF_ALU64 | BPF_ADD, BPF_REG_2, below(g->rng, 32));
		check_packet(g, failed, BPF_REG_2, room, CONTEXT_END);
	} else {
		pass_key(g, map, room);
	}
	pass_map(g, map);
	for (u32 i = 0; i < count; i++) {
		jump_to(g, &chosen, BPF_JMP | BPF_JSET, BPF_REG_4, 0, BIT(i));
		pass_map(g, others[i]);
	}
	bind(g, &chosen);
	call_lookup(g, count ? NULL : map);
	return value_size;
}

/* r0 is NULL or a map like @inner. */
static u32 look_up_inside(struct generator *g, const struct heap_shape *inner, struct label *failed)
{
	jump_to(g, failed, BPF_JMP | BPF_JEQ, BPF_REG_0, 0, 0);
	for (u8 reg = BPF_REG_2; reg <= BPF_REG_5; reg++)
		load_slot(g, reg, saved_slot(g, BPF_REG_0));
	copy_reg(g, BPF_REG_3, BPF_REG_0);
	if (one_in(g->rng, 8)) {
		store_slot(g, BPF_REG_3, saved_slot(g, BPF_REG_7));
		load_slot(g, BPF_REG_3, saved_slot(g, BPF_REG_7));
	}
	return look_up(g, inner, failed);
}

static void update(struct generator *g, const struct heap_shape *map)
{
	u32 saved = save_registers(g);

	pass_numbers(g, BPF_REG_1);
	pass_key(g, map, map->key_size);
	pass_map(g, map);
	choose_bytes(g, BPF_REG_3, map->value_size);
	pass_flags(g, BPF_REG_4, 0, pick(g->rng, 0, BPF_EXIST, BPF_EXIST | BPF_NOEXIST));
	append(g->program, HELPER(MOCK_MAP_UPDATE));
	restore_registers(g, saved);
}

void gen_map_update(struct generator *g)
{
	const struct heap_shape *map = any_map(g, false);

	/* Only those of arrays are expanded. */
	for (u32 tries = 3; tries && !is_array(map); tries--)
		map = any_map(g, false);
	update(g, map);
}

/* The compiler takes all of this for cold. */
static void insert(struct generator *g, const struct heap_shape *map, struct label *missing)
{
	struct label done = {};

	jump_always(g, &done);
	bind(g, missing);
	if (one_in(g->rng, 2))
		statements(g, 3);
	update(g, map);
	if (one_in(g->rng, 2))
		statements(g, 3);
	bind(g, &done);
}

void gen_map_lookup(struct generator *g)
{
	const struct heap_shape *map = any_map(g, true);
	struct label failed = {}, missing = {};
	struct window w = { take(g) };
	u32 saved = save_registers(g);

	pass_numbers(g, BPF_REG_1);
	w.size = look_up(g, map, &failed);
	if (map->inner)
		w.size = look_up_inside(g, &g->heap->maps[map->inner], &failed);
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
		lend_window(g, &w, false);
	} else {
		op_imm(g, BPF_ALU64 | BPF_MOV, w.reg, 1);
		give_back(g, w.reg);
	}
	if (missing.used && !map->inner && one_in(g->rng, 3))
		insert(g, map, &missing);
	bind(g, &missing);
}
