// SPDX-License-Identifier: GPL-2.0
/*
 * Boosted programs with maps and helpers. Each must agree with the reference for every
 * small key, and must be left with just the calls, loads and stores that it needs.
 */
#include "assemble.h"
#include "emulated.h"
#include "ir/ir.h"

#define KEYS		8
#define ONE_CPU_LAYOUT	(LAYOUT_KERNEL_STEP * MOCK_HAS_ONE_CPU)

#define MAP(reg, name)		WIDE(reg, MOCK_HANDLE(MOCK_##name)), REST(0)
#define STACK(reg, offset)	OP64_REG(MOV, reg, 10), OP64(ADD, reg, offset)
/* Each program starts with its key in r6. */
#define LOOK_UP			STORE_REG(W, 10, -4, 6), STACK(2, -4), HELPER(MOCK_MAP_LOOKUP)
#define RETURN_VALUE		IF64(JEQ, 0, 0, 1), LOAD(W, 0, 0, 4), RETURN
/* This local lies right above the bytes that a helper is given. */
#define SET_LOCAL		STORE_REG(DW, 10, -8, 6)
#define RETURN_WITH_LOCAL	LOAD(DW, 1, 10, -8), OP64_REG(ADD, 0, 1), RETURN

/* The load of the key from the packet, and that of the packet's address, are not counted. */
struct counts {
	u32 calls, loads, stores;
};

static const struct example {
	const char *name;
	struct listing listing;
	struct counts left;
	u32 layout;
	u64 disabled_passes;
} examples[] = {
	{ "an array", EBPF(MAP(1, ARRAY), LOOK_UP, RETURN_VALUE), { 0, 1, 0 } },
	{ "an array with the pass off", EBPF(MAP(1, ARRAY), LOOK_UP, RETURN_VALUE), { 1, 1, 1 },
	  .disabled_passes = BIT_ULL(PJ_PASS_HELPERS) },
	{ "values of 20 bytes", EBPF(MAP(1, ODD_ARRAY), LOOK_UP, RETURN_VALUE), { 0, 1, 0 } },
	{ "a per-CPU array", EBPF(MAP(1, PER_CPU), LOOK_UP, RETURN_VALUE), { 0, 2, 0 } },
	{ "a per-CPU array on one CPU", EBPF(MAP(1, PER_CPU), LOOK_UP, RETURN_VALUE), { 0, 2, 0 },
	  ONE_CPU_LAYOUT },
	{ "a constant key in a per-CPU array",
	  EBPF(OP64(MOV, 6, 2), MAP(1, PER_CPU), LOOK_UP, RETURN_VALUE), { 0, 1, 0 }, ONE_CPU_LAYOUT },
	{ "a constant key in a frozen array",
	  EBPF(OP64(MOV, 6, 3), MAP(1, FROZEN), LOOK_UP, RETURN_VALUE), { 0, 0, 0 } },
	{ "any key in a frozen array", EBPF(MAP(1, FROZEN), LOOK_UP, RETURN_VALUE), { 0, 1, 0 } },
	{ "a constant key past the end",
	  EBPF(OP64(MOV, 6, 7), MAP(1, ARRAY), LOOK_UP, RETURN_VALUE), { 0, 0, 0 } },
	{ "an unused result", EBPF(MAP(1, PER_CPU), LOOK_UP, OP64(MOV, 0, 1), RETURN), { 0, 0, 0 } },
	{ "a map from before a branch",
	  EBPF(MAP(1, ARRAY), IF64(JNE, 6, 3, 1), OP64(MOV, 6, 9), LOOK_UP, RETURN_VALUE),
	  { 0, 1, 0 } },
	{ "a map from before a loop",
	  EBPF(MAP(7, ARRAY), OP64_REG(MOV, 1, 7), LOOK_UP, OP64(ADD, 6, 1), IF64(JNE, 0, 0, -7),
	       OP64_REG(MOV, 0, 6), RETURN), { 0, 0, 0 } },
	{ "a map from a caller",
	  EBPF(MAP(1, ARRAY), OP64_REG(MOV, 2, 6), FUNCTION(1), RETURN,
	       OP64_REG(MOV, 6, 2), LOOK_UP, RETURN_VALUE), { 0, 1, 0 } },
	{ "one of two maps",
	  EBPF(MAP(1, ARRAY), IF64(JSET, 6, 1, 2), MAP(1, FROZEN), LOOK_UP, RETURN_VALUE),
	  { 0, 1, 0 } },

	{ "the last frozen bytes",
	  EBPF(WIDE(1, MOCK_FROZEN_ADDRESS), REST(0), LOAD(W, 0, 1, MOCK_FROZEN_VALUES - 4), RETURN),
	  { 0, 0, 0 } },
	{ "a frozen byte with its sign",
	  EBPF(WIDE(1, MOCK_FROZEN_ADDRESS), REST(0), INSN(BPF_LDX | BPF_MEMSX | BPF_B, 0, 1, 0, 0),
	       RETURN), { 0, 0, 0 } },
	{ "the byte before the frozen ones",
	  EBPF(WIDE(1, MOCK_FROZEN_ADDRESS), REST(0), LOAD(B, 0, 1, -1), RETURN), { 0, 1, 0 } },

	{ "a local above a hash map's key",
	  EBPF(SET_LOCAL, STORE(W, 10, -20, 0), STORE_REG(W, 10, -16, 6), STORE(W, 10, -12, 1),
	       MAP(1, HASH), STACK(2, -20), OP64(AND, 6, 1), OP64_REG(ADD, 2, 6),
	       HELPER(MOCK_MAP_LOOKUP), OP64(AND, 0, 63), RETURN_WITH_LOCAL), { 1, 0, 3 } },
	{ "a local above a value",
	  EBPF(SET_LOCAL, STORE(W, 10, -16, 0), STORE(W, 10, -12, 1), MAP(1, ARRAY), STACK(3, -16),
	       HELPER(MOCK_WRITE_VALUE), RETURN_WITH_LOCAL), { 1, 0, 0 } },
	{ "a local above a constant size",
	  EBPF(SET_LOCAL, STORE(W, 10, -12, 1), STACK(2, -12), OP64(MOV, 3, 4), HELPER(MOCK_STIR),
	       RETURN_WITH_LOCAL), { 1, 0, 1 } },
	{ "a local above a bounded size",
	  EBPF(SET_LOCAL, STORE(W, 10, -12, 1), STACK(2, -11), OP64_REG(MOV, 3, 6), OP64(AND, 3, 3),
	       HELPER(MOCK_STIR), RETURN_WITH_LOCAL), { 1, 0, 1 } },
	{ "a local one byte within a bounded size",
	  EBPF(SET_LOCAL, STORE(W, 10, -12, 1), STACK(2, -10), OP64_REG(MOV, 3, 6), OP64(AND, 3, 3),
	       HELPER(MOCK_STIR), RETURN_WITH_LOCAL), { 1, 1, 2 } },
	{ "r10 itself as the last argument",
	  EBPF(OP64_REG(MOV, 5, 10), HELPER(MOCK_UNKNOWN), RETURN), { 1, 0, 0 } },
	{ "a local behind a stored pointer",
	  EBPF(STORE_REG(DW, 10, -16, 6), STACK(1, -16), STORE_REG(DW, 10, -8, 1), STACK(1, -8),
	       HELPER(MOCK_FOLLOW), RETURN), { 1, 0, 2 } },
};

/* Counts what is left before accesses are merged or split, in which targets differ. */
static void count_nodes(void *owner, const struct pj_compiler *c, const char *pass)
{
	struct counts *counts = owner;
	const struct pj_node *n;

	if (strcmp(pass, pj_pass_name(PJ_PASS_FRAMES)))
		return;
	for (u32 i = 0; i < c->graph.block_count; i++) {
		for (n = c->graph.blocks[i]->body.first; n; n = n->next) {
			counts->calls += n->op == PJ_CALL;
			counts->loads += n->op == PJ_LOAD && n->insn >= 2;
			counts->stores += n->op == PJ_STORE;
		}
	}
}

static void check_counts(struct emulated *emulated, const struct example *example)
{
	struct pj_request request = emulated->job->request;
	struct counts counts = {};
	struct pj_image image;

	request.inspect = count_nodes;
	request.inspect_owner = &counts;
	if (mock_kernel_compile(&emulated->job->kernel, &request, &image)) {
		fail(&emulated->tester, "%s: %s", example->name, request.log);
		return;
	}
	pj_image_free(&image);
	if (memcmp(&counts, &example->left, sizeof(counts)))
		fail(&emulated->tester, "%s: %u calls, %u loads and %u stores are left", example->name,
		     counts.calls, counts.loads, counts.stores);
}

static void check_example(struct tester *tester, const struct example *example)
{
	struct trial trial = {
		.boost = true,
		.layout = example->layout,
		.disabled_passes = example->disabled_passes,
	};
	u8 load_word = BPF_LDX | BPF_MEM | size_code(tester->machine.word_bits / 8);
	struct verdict verdict;

	append(&trial.program, INSN(load_word, 6, 1, MOCK_CONTEXT_DATA, 0), LOAD(B, 6, 6, 0));
	append_listing(&trial.program, &example->listing);
	for (u8 key = 0; key < KEYS; key++)
		add_input(&trial, &key, 1, 0);
	tester->programs++;
	if (check_with_verdict(tester, &trial, example->name, &verdict)) {
		if (verdict.compared_runs != KEYS)
			fail(tester, "%s: only %u runs were compared", example->name,
			     verdict.compared_runs);
		check_counts((struct emulated *)tester, example);
	}
	program_free(&trial.program);
}

/* Expanding must not take a program of nothing but lookups past a limit. */
static void check_many_lookups(struct tester *tester, u32 length)
{
	struct trial trial = { .boost = true, .hasty = true };

	append(&trial.program, LOAD(B, 6, 1, MOCK_CONTEXT_PLAIN), OP64(MOV, 7, 0));
	while (trial.program.count < length - 16)
		append(&trial.program, OP64(AND, 6, 3), MAP(1, PER_CPU), LOOK_UP, IF64(JEQ, 0, 0, 2),
		       LOAD(W, 6, 0, 0), OP64_REG(ADD, 7, 6), OP64(ADD, 6, 1));
	append(&trial.program, OP64_REG(MOV, 0, 7), RETURN);
	add_input(&trial, (u8[]){ 0 }, 1, 0);
	tester->programs++;
	check_once(tester, &trial, "many lookups");
	program_free(&trial.program);
}

const char *helper_examples(struct tester *tester, const struct plan *plan)
{
	for (u32 i = 0; i < ARRAY_SIZE(examples) && !gave_up(tester); i++)
		check_example(tester, &examples[i]);
	check_many_lookups(tester, plan->thorough ? PREDJIT_MAX_INSNS : 8192);
	return NULL;
}
