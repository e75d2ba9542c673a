// SPDX-License-Identifier: GPL-2.0
/* Programs of nothing but the calls that have the largest expansions. None may be refused. */
#include "assemble.h"
#include "emulated.h"

/* Calls of @callee, with r6 as the first argument and the deepest stack bytes as a key or buffer. */
static void repeat_call(struct program *program, enum mock_callee callee, u32 count)
{
	u8 buffer = callee == MOCK_MAP_LOOKUP ? 2 : 3;

	for (s16 at = -HEAP_MAX_BYTES; at; at += 8)
		append(program, STORE(DW, 10, at, 0));
	append(program, OP64(MOV, 7, 0));
	for (u32 i = 0; i < count; i++) {
		append(program, STORE_REG(B, 10, i % 4 - HEAP_MAX_BYTES, 7), OP64_REG(MOV, 1, 6),
		       OP64(MOV, 2, 2 * (i % 16)));
		if (callee == MOCK_L4_CSUM_REPLACE)
			append(program, OP64_REG(MOV, 3, 7), OP64(MOV, 4, i), OP64(MOV, 5, 0x34));
		else
			append(program, OP64_REG(MOV, buffer, 10), OP64(ADD, buffer, -HEAP_MAX_BYTES),
			       OP64(MOV, 4, HEAP_MAX_BYTES), OP64(MOV, 5, BPF_F_RECOMPUTE_CSUM));
		append(program, HELPER(callee), OP64_REG(ADD, 7, 0));
	}
	append(program, OP64_REG(MOV, 0, 7), RETURN);
}

/* Finds a tc program's layout whose first map has that @type and long keys. */
static u32 layout_with(const struct machine *machine, u8 type)
{
	struct heap_layout layout;

	for (u32 seed = 0;; seed++) {
		generate_layout(seed, machine, &layout);
		if (layout.hook == ON_TC && layout.maps->type == type && layout.maps->proven &&
		    layout.maps->key_size >= 20)
			return seed;
	}
}

static void check_many_calls(struct tester *tester, enum mock_callee callee, u8 type, u32 count)
{
	struct trial trial = { .layout = layout_with(&tester->machine, type), .hasty = true };
	char name[32];

	add_heap(&tester->machine, &trial, 0);
	if (callee == MOCK_MAP_LOOKUP)
		emit_wide(&trial.program, 6, HEAP_ADDRESS_OF(&first_heap(&trial)->layout, maps));
	else
		append(&trial.program, OP64_REG(MOV, 6, 1));
	repeat_call(&trial.program, callee, count);
	sprintf(name, "%u calls of helper %u", count, callee);
	tester->programs++;
	check_once(tester, &trial, name);
	program_free(&trial.program);
}

const char *many_calls(struct tester *tester, const struct plan *plan)
{
	u32 count = plan->thorough ? 2000 : 200;

	check_many_calls(tester, MOCK_MAP_LOOKUP, BPF_MAP_TYPE_LRU_HASH, count);
	check_many_calls(tester, MOCK_MAP_LOOKUP, BPF_MAP_TYPE_LPM_TRIE, count);
	check_many_calls(tester, MOCK_SKB_LOAD_BYTES, BPF_MAP_TYPE_HASH, count);
	check_many_calls(tester, MOCK_SKB_STORE_BYTES, BPF_MAP_TYPE_HASH, count);
	check_many_calls(tester, MOCK_L4_CSUM_REPLACE, BPF_MAP_TYPE_HASH, count);
	return NULL;
}
