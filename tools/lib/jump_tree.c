// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces each gotox with a binary search. One that indexes a table searches
 * for the index, as a switch without jump tables would, and the table is never
 * read. Any other searches for the label's address. What is not found is a trap.
 *
 * clang copies a gotox to the end of each case, so jumps with the same targets
 * and the same register share one tree.
 */
#include "jump_table.h"

/* A branch can skip the instructions of this many cases. */
#define MAX_NEAR_CASES 4096

/* The values from @first on, up to the next case's, lead to @target. */
struct jump_case {
	u32 first, target;
};

struct builder {
	struct pju_jumps *jumps;
	struct pju_program *program;
	struct jump_case *cases;	/* of the tree at hand, in rising order */
	u32 gotox;			/* its position */
	u8 reg;
	const struct pju_jump_table *table;
};

/* Past the limit, instructions are only counted. */
static u32 emit(struct builder *b, struct bpf_insn insn)
{
	struct pju_program *program = b->program;

	if (program->count < PREDJIT_MAX_INSNS) {
		program->insns[program->count] = insn;
		program->origins[program->count] = b->gotox;
	}
	return program->count++;
}

static struct bpf_insn long_jump(u32 from, u32 to)
{
	return (struct bpf_insn) { BPF_JMP32 | BPF_JA, .imm = to - from - 1 };
}

static void emit_jump(struct builder *b, u32 target)
{
	emit(b, target == PJ_NO_INSN ? PJU_TRAP : long_jump(b->program->count, target));
}

/* Skips the next instruction if the register compares with @value as @op says. */
static void emit_skip_if(struct builder *b, u8 op, u32 value)
{
	emit(b, (struct bpf_insn) { BPF_JMP | op | BPF_K, b->reg, 0, 1, value });
}

static void emit_leaf(struct builder *b, u32 target)
{
	u32 address = PJU_LABEL_ADDRESS(target);

	if (!b->table) {
		emit_skip_if(b, BPF_JEQ, address);
		emit(b, PJU_TRAP);
	} else if (b->table->live & BIT(b->reg)) {
		emit(b, (struct bpf_insn) { BPF_ALU64 | BPF_MOV | BPF_K, b->reg, .imm = address });
	}
	emit_jump(b, target);
}

static void emit_search(struct builder *b, const struct jump_case *cases, u32 count)
{
	u32 half = count / 2, fork, upper;

	if (!count) {
		emit(b, PJU_TRAP);
		return;
	}
	if (count == 1) {
		emit_leaf(b, cases->target);
		return;
	}
	if (half > MAX_NEAR_CASES)
		emit_skip_if(b, BPF_JLT, cases[half].first);
	fork = emit(b, (struct bpf_insn) {
		BPF_JMP | BPF_JGE | BPF_K, b->reg, .imm = cases[half].first
	});
	emit_search(b, cases, half);
	upper = b->program->count;
	if (upper > PREDJIT_MAX_INSNS)
		return;
	if (half > MAX_NEAR_CASES)
		b->program->insns[fork] = long_jump(fork, upper);
	else
		b->program->insns[fork].off = upper - fork - 1;
	emit_search(b, cases + half, count - half);
}

static u32 cases_of_table(struct builder *b)
{
	u32 count = 0;

	for (u32 i = 0; i < b->table->length; i++) {
		u32 target = pju_table_target(b->jumps, b->table, i);

		if (!count || b->cases[count - 1].target != target)
			b->cases[count++] = (struct jump_case) { i, target };
	}
	return count;
}

static u32 cases_of_function(struct builder *b, u32 start)
{
	const struct pju_mark *marks = b->jumps->marks;
	u32 count = 0;

	for (u32 i = start; i < b->jumps->count && (i == start || !marks[i].starts_function); i++)
		if (marks[i].escapes)
			b->cases[count++] = (struct jump_case) { PJU_LABEL_ADDRESS(i), i };
	return count;
}

/* Each jump checks its own index: the compiler can often prove it, and a trap names the jump. */
static u32 lower_dispatch(struct builder *b, const struct pju_mark *gotox)
{
	u32 *tree = &gotox->table->trees[b->reg], start = b->program->count;

	b->program->insns[gotox->load] =
		(struct bpf_insn) { BPF_ALU64 | BPF_MOV | BPF_X, b->reg, gotox->index };
	emit(b, (struct bpf_insn) { BPF_ALU64 | BPF_RSH | BPF_K, b->reg, .imm = 3 });
	emit_skip_if(b, BPF_JLT, b->table->length);
	emit(b, PJU_TRAP);
	if (*tree) {
		emit_jump(b, *tree);
	} else {
		*tree = b->program->count;
		emit_search(b, b->cases, cases_of_table(b));
	}
	return start;
}

static void lower_jumps(struct builder *b)
{
	struct bpf_insn *insns = b->program->insns;
	u32 function = 0, trees[BPF_REG_10 + 1];

	for (b->gotox = 0; b->gotox < b->jumps->count; b->gotox++) {
		const struct pju_mark *mark = &b->jumps->marks[b->gotox];

		if (mark->starts_function) {
			function = b->gotox;
			memset(trees, 0, sizeof(trees));
		}
		if (insns[b->gotox].code != PJU_GOTOX || b->program->count > PREDJIT_MAX_INSNS)
			continue;
		b->reg = insns[b->gotox].dst_reg;
		b->table = mark->table;
		if (!b->table && !trees[b->reg]) {
			trees[b->reg] = b->program->count;
			emit_search(b, b->cases, cases_of_function(b, function));
		}
		insns[b->gotox] = long_jump(b->gotox,
					    b->table ? lower_dispatch(b, mark) : trees[b->reg]);
	}
}

int pju_build_jump_trees(struct pju_jumps *jumps)
{
	struct pju_program *program = jumps->program;
	struct builder b = {
		.jumps = jumps,
		.program = program,
		.cases = calloc(jumps->count + program->constants_size / sizeof(u64),
				sizeof(*b.cases)),
	};

	program->written = program->insns;
	program->insns = calloc(PREDJIT_MAX_INSNS, sizeof(*program->insns));
	program->origins = calloc(PREDJIT_MAX_INSNS, sizeof(*program->origins));
	if (!b.cases || !program->insns || !program->origins) {
		free(b.cases);
		return pju_no_memory();
	}
	for (u32 i = 0; i < jumps->count; i++) {
		program->insns[i] = program->written[i];
		program->origins[i] = i;
	}
	lower_jumps(&b);
	free(b.cases);
	if (program->count > PREDJIT_MAX_INSNS)
		return pju_fail(E2BIG, "more than %u instructions once its jump tables are compares",
				PREDJIT_MAX_INSNS);
	return 0;
}
