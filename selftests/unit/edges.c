// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: edges RUNNERS OBJECT TARGET FUNCTION...
 *
 * Runs each function under emulation and in the reference interpreter, with its
 * operands and the buffer's length at every edge: those of the types and of the
 * immediate fields, and the function's own constants. Prints one result of TAP.
 */
#include <err.h>

#include "emulated.h"

/* Where the prelude in shapes.py looks. */
#define OPERANDS	4
#define WIDE_OPERANDS	2
#define NARROW_OPERANDS	34
#define LENGTH		512

#define MAX_EDGES	512

static u64 edges[MAX_EDGES];
static u32 edge_count;

static void add_edge(u64 middle)
{
	for (u64 value = middle - 1; value != middle + 2; value++) {
		u32 i = 0;

		while (i < edge_count && edges[i] != value)
			i++;
		if (i == MAX_EDGES)
			errx(2, "a case has too many constants");
		edges[i] = value;
		edge_count += i == edge_count;
	}
}

static void find_edges(const struct program *program)
{
	static const s64 limits[] = {
		0, 0x100, 0x8000, -0x8000, 0x10000, 1LL << 31, S32_MIN, 1LL << 32, S64_MIN,
	};

	edge_count = 0;
	for (u32 i = 0; i < ARRAY_SIZE(limits); i++)
		add_edge(limits[i]);
	for (const struct bpf_insn *insn = program->insns; insn < program->insns + program->count;
	     insn++)
		add_edge(insn->code == WIDE_LOAD ? (u64)insn[1].imm << 32 | (u32)insn->imm :
						   insn->imm);
}

enum partner { BELOW, EQUAL, ABOVE, SAME_LOW_HALF, UNRELATED, AS_LENGTH, PARTNER_COUNT };

static void add_case(struct rng *rng, const struct tester *tester, struct trial *trial, u64 edge,
		     enum partner partner)
{
	u64 values[OPERANDS];
	u8 bytes[LENGTH] = {};

	for (u32 i = 0; i < OPERANDS; i++)
		values[i] = edges[below(rng, edge_count)];
	if (partner != AS_LENGTH)
		values[0] = edge;
	if (partner <= ABOVE)
		values[1] = edge + partner - EQUAL;
	else if (partner == SAME_LOW_HALF)
		values[1] = values[1] << 32 | (u32)edge;
	for (u32 i = 0; i < OPERANDS; i++) {
		store_bytes(bytes + WIDE_OPERANDS + 8 * i, 8, tester->machine.big_endian,
			    values[i]);
		store_bytes(bytes + NARROW_OPERANDS + 4 * i, 4, tester->machine.big_endian,
			    values[i]);
	}
	add_input(trial, bytes, partner == AS_LENGTH && edge < LENGTH ? edge : LENGTH,
		  one_in(rng, 8) ? below(rng, 8) : PJ_IP_ALIGN);
}

static void try_function(struct tester *tester, const char *object, const char *function)
{
	u64 compared = tester->compared_runs;
	struct pju_program read;
	struct trial trial = {};
	struct rng rng = { 1 };

	if (pju_read_object(object, function, &read))
		errx(2, "%s", pju_error());
	program_adopt(&trial.program, &read);
	find_edges(&trial.program);
	for (u32 left = edge_count * PARTNER_COUNT; left--;) {
		add_case(&rng, tester, &trial, edges[left / PARTNER_COUNT], left % PARTNER_COUNT);
		if (left && trial.input_count < MAX_INPUTS)
			continue;
		if (!check(tester, &trial, function))
			break;
		trial.input_count = 0;
	}
	if (tester->compared_runs == compared)
		fail(tester, "%s: no run had a result to compare", function);
	program_free(&trial.program);
}

int main(int argc, char **argv)
{
	struct emulated emulated = { .target = argc > 4 ? pju_find_target(argv[3]) : NULL };
	struct tester *tester = &emulated.tester;

	if (!emulated.target)
		errx(2, "usage: edges RUNNERS OBJECT TARGET FUNCTION...");
	emulated.runners = argv[1];
	emulated.in_process = true;
	emulated_open(&emulated);
	for (int i = 4; i < argc; i++)
		try_function(tester, argv[2], argv[i]);
	printf("%s - %s: %d cases agree with the interpreter at the edges, in %llu runs\n",
	       tester->failures ? "not ok" : "ok", tester->name, argc - 4, tester->compared_runs);
	emulated_close(&emulated);
	return !!tester->failures;
}
