// SPDX-License-Identifier: GPL-2.0
/* Programs at the limits, and shapes that could make a compiler slow or a branch too short. */
#include "assemble.h"
#include "suite.h"

static void load_numbers(struct program *p)
{
	for (u8 reg = 3; reg <= 9; reg++)
		append(p, LOAD(DW, reg, 1, 8 * (reg - 3)));
}

static void return_numbers(struct program *p)
{
	for (u8 reg = 3; reg <= 9; reg++)
		append(p, OP64_REG(ADD, 0, reg));
	append(p, RETURN);
}

/* Work that cannot be folded, about two machine instructions each. */
static void churn(struct program *p, u32 count)
{
	for (u32 i = 0; i < count; i++)
		emit(p, BPF_ALU64 | BPF_X | (i % 3 ? BPF_ADD : BPF_XOR), 3 + i % 7, 3 + (i + 3) % 7,
		     0, 0);
}

static void straight_line(struct program *p, u32 size)
{
	load_numbers(p);
	churn(p, size - 15);
	return_numbers(p);
}

/* Forwards and backwards, with a guard at each end. */
static void far_branches(struct program *p, u32 size)
{
	u32 top, forward, backward;

	load_numbers(p);
	top = p->count;
	append(p, LOAD(B, 0, 1, 60));
	forward = emit(p, BPF_JMP | BPF_JSET, 2, 0, 0, 2);
	for (u32 i = 0; i < size / 2; i++)
		append(p, OP64_REG(MUL, 3 + i % 7, 3 + (i + 3) % 7),
		       OP64(XOR, 3 + i % 7, 0x12345677 + i));
	land(p, forward);
	append(p, LOAD(B, 0, 1, 70), OP64(ADD, 2, 1));
	backward = emit(p, BPF_JMP | BPF_JSET, 2, 0, 0, 3);
	insn_set_target(p, backward, top);
	return_numbers(p);
}

static void wide_constants(struct program *p, u32 size)
{
	load_numbers(p);
	for (u32 i = 0; i < size; i++) {
		emit_wide(p, 4, mock_sequence(i));
		append(p, OP64_REG(XOR, 3, 4), OP64_REG(ADD, 0, 3));
	}
	return_numbers(p);
}

static void diamonds(struct program *p, u32 size)
{
	load_numbers(p);
	for (u32 i = 0; i < size; i++)
		append(p, IF64(JSET, 3 + i % 7, 1 << i % 31, 3), STORE_REG(B, 1, i % 60, 4),
		       OP64_REG(ADD, 3 + (i + 1) % 7, 3 + i % 7), SKIP(1),
		       OP64(XOR, 3 + (i + 2) % 7, i));
	return_numbers(p);
}

static void guards(struct program *p, u32 size)
{
	for (u32 i = 0; i < size; i++)
		append(p, OP64(ADD, 0, i), OP64(AND, 0, 63), OP64_REG(ADD, 0, 1), LOAD(B, 0, 0, 0));
	append(p, RETURN);
}

/* Each compare stays true for all that follow. */
static void dominating_compares(struct program *p, u32 size)
{
	load_numbers(p);
	for (u32 i = 0; i < size; i++)
		append(p, OP64(ADD, 3 + i % 7, i),
		       IF64_REG(JEQ, 3 + i % 7, 3 + (i + 2) % 7, 2 * (size - i - 1)));
	return_numbers(p);
}

static void huge_phis(struct program *p, u32 size)
{
	load_numbers(p);
	append(p, LOAD(B, 0, 1, 0));
	for (u32 i = 0; i < size; i++)
		append(p, OP64(ADD, 3 + i % 7, i), STORE_REG(DW, 10, -8 - 8 * (i % 40), 3 + i % 7),
		       IF32(JEQ, 0, (i * 37 + 11) % size, 3 * (size - i - 1)));
	for (u32 slot = 1; slot <= 40; slot++)
		append(p, LOAD(DW, 2, 10, -8 * slot), OP64_REG(XOR, 0, 2));
	return_numbers(p);
}

/* Every loop shares one counter, so that the whole nest ends soon. */
static void loop_nest(struct program *p, u32 size)
{
	u32 first;

	load_numbers(p);
	first = p->count;
	churn(p, size);
	for (u32 depth = size; depth--;) {
		append(p, OP64(SUB, 2, 1));
		insn_set_target(p, emit(p, BPF_JMP | BPF_JSGT, 2, 0, 0, depth % 50), first + depth);
	}
	return_numbers(p);
}

static void loops_in_a_row(struct program *p, u32 size)
{
	load_numbers(p);
	for (u32 i = 0; i < size; i++)
		append(p, OP64(MOV, 2, 0), OP64_REG(MUL, 3 + i % 7, 3 + (i + 1) % 7),
		       OP64(ADD, 2, 1), IF64(JLT, 2, 2 + i % 15, -3));
	return_numbers(p);
}

/* Each loop's exit, and so the rest of the program, is ordered before its body. */
static void loops_that_exit_first(struct program *p, u32 size)
{
	load_numbers(p);
	for (u32 i = 0; i < size; i++)
		append(p, IF64_REG(JLT, 0, 2, 1), SKIP(2), OP64(ADD, 0, 1), SKIP(-4));
	return_numbers(p);
}

static void irreducible_loops(struct program *p, u32 size)
{
	struct rng rng = { size };
	u32 first;

	load_numbers(p);
	first = p->count;
	for (u32 i = 0; i < size; i++) {
		append(p, OP64(SUB, 2, 1), OP64_REG(ADD, 3 + i % 7, 2));
		insn_set_target(p, emit(p, BPF_JMP | BPF_JSGT, 2, 0, 0, i % 32),
				first + 3 * below(&rng, size));
	}
	return_numbers(p);
}

/* Facts creep one slot a turn, so an analysis that simply repeats is quadratic. */
static void bucket_brigade(struct program *p, u32 size)
{
	u32 top = p->count;

	for (u32 slot = size; slot > 1; slot--)
		append(p, LOAD(DW, 3, 10, 8 - 8 * slot), OP64(ADD, 3, 1),
		       STORE_REG(DW, 10, -8 * slot, 3));
	append(p, STORE_REG(DW, 10, -8, 2), OP64(SUB, 2, 1));
	insn_set_target(p, emit(p, BPF_JMP | BPF_JSGT, 2, 0, 0, 0), top);
	append(p, LOAD(DW, 0, 10, -8 * size), RETURN);
}

static void nested_calls(struct program *p, u32 depth, u32 calls)
{
	for (u32 level = 1; level < depth; level++) {
		for (u32 i = 0; i < calls; i++)
			append(p, FUNCTION(calls - i + 1));
		append(p, OP64(ADD, 0, 1), RETURN);
	}
	append(p, OP64_REG(MOV, 0, 2), RETURN);
}

static void call_chain(struct program *p, u32 size)
{
	nested_calls(p, size, 1);
}

static void call_tree(struct program *p, u32 size)
{
	nested_calls(p, PJ_MAX_CALL_DEPTH, size);
}

/* It reads the buffer, and writes to its caller's frame. */
static void large_function(struct program *p, u32 size)
{
	append(p, OP64_REG(MOV, 6, 1));
	for (u32 i = 0; i < size; i++)
		append(p, OP64_REG(MOV, 1, 6), OP64_REG(MOV, 2, 10), OP64(ADD, 2, -8),
		       FUNCTION(4 * (size - i) - 2));
	append(p, LOAD(DW, 0, 10, -8), RETURN);
	load_numbers(p);
	append(p, LOAD(DW, 0, 2, 0), OP64_REG(XOR, 3, 0));
	churn(p, 2000);
	append(p, STORE_REG(DW, 2, 0, 3));
	return_numbers(p);
}

/* A function that does little but access memory through its arguments. Its r4 is 0. */
static void copy_to_caller(struct program *p, u32 calls, u32 words)
{
	append(p, OP64_REG(MOV, 6, 1));
	for (u32 i = 0; i < calls; i++)
		append(p, OP64_REG(MOV, 1, 6), OP64_REG(MOV, 2, 10), OP64(ADD, 2, -64),
		       FUNCTION(4 * (calls - i) - 2));
	append(p, LOAD(DW, 0, 10, -64), RETURN);
	for (u32 i = 0; i < words; i++) {
		if (!(i % 60))
			append(p, OP64_REG(ADD, 1, 4), OP64_REG(ADD, 2, 4));
		append(p, LOAD(W, 3, 1, i % 60), STORE_REG(W, 2, i % 60, 3));
	}
	append(p, RETURN);
}

static void two_copies(struct program *p, u32 size)
{
	copy_to_caller(p, 2, size);
}

static void many_copies(struct program *p, u32 size)
{
	copy_to_caller(p, 70, size);
}

/* Each frame is indexed throughout, so none can live in registers. */
static void full_frames(struct program *p, u32 size)
{
	for (u32 level = 1; level <= size; level++)
		append(p, OP64_REG(MOV, 6, 10), OP64(AND, 2, 511), OP64_REG(SUB, 6, 2),
		       STORE_REG(B, 6, -1, 2), level < size ? (struct bpf_insn)FUNCTION(5) :
		       (struct bpf_insn)OP64(MOV, 0, 1), LOAD(B, 3, 6, -1), LOAD(B, 4, 10, -65),
		       OP64_REG(ADD, 3, 4), OP64_REG(ADD, 0, 3), RETURN);
}

static void calls_that_clear_frames(struct program *p, u32 size)
{
	append(p, OP64_REG(MOV, 6, 2));
	for (u32 i = 0; i < size; i++)
		append(p, OP64_REG(MOV, 1, 6), FUNCTION(3 * (size - i) - 1), OP64_REG(ADD, 6, 0));
	append(p, RETURN, OP64(AND, 1, 511), OP64_REG(ADD, 1, 10), LOAD(B, 0, 1, -512),
	       STORE(B, 1, -512, 1), RETURN);
}

static void divisions(struct program *p, u32 size)
{
	append(p, LOAD(DW, 0, 1, 0));
	for (u32 i = 0; i < size; i++)
		append(p, OP64_REG(MUL, 0, 0), INSN(BPF_ALU64 | BPF_DIV, 0, 0, i % 2, 7));
	append(p, RETURN);
}

static void unaligned_copies(struct program *p, u32 size)
{
	for (u32 i = 0; i < size; i++)
		append(p, LOAD(DW, 0, 1, i * 7 % 57), STORE_REG(DW, 1, i * 11 % 53, 0));
	append(p, RETURN);
}

static void address_list(struct program *p, u32 size)
{
	while (p->count + 4 <= size) {
		emit_classic(p, BPF_LD | BPF_W | BPF_ABS, 0, 0, p->count % 61);
		emit_classic(p, BPF_JMP | BPF_JEQ, 0, 1, mock_sequence(p->count));
		emit_classic(p, BPF_RET | BPF_K, 0, 0, p->count);
	}
	while (p->count < size)
		emit_classic(p, BPF_RET | BPF_A, 0, 0, 0);
}

enum demand { MUST_WORK, MAY_BE_TOO_COMPLEX, PAST_A_LIMIT };

/* A quick size of 0 leaves the shape to thorough runs. */
static const struct shape {
	const char *name;
	void (*build)(struct program *program, u32 size);
	u32 quick_size, size;
	enum demand demand;
} shapes[] = {
	{ "the longest program", straight_line, 0, PREDJIT_MAX_INSNS },
	{ "far branches", far_branches, 12000, 32000 },
	{ "many wide constants", wide_constants, 600, 16000 },
	{ "many diamonds", diamonds, 200, 13000 },
	{ "many guards", guards, 300, 16000 },
	{ "many loops", loops_in_a_row, 800, 8000 },
	{ "many loops that exit first", loops_that_exit_first, 0, 16000 },
	{ "many calls that clear a frame", calls_that_clear_frames, 100, 2000 },
	{ "many divisions", divisions, 200, 4000 },
	{ "many unaligned copies", unaligned_copies, 200, 4000 },
	{ "the deepest calls", call_chain, PJ_MAX_CALL_DEPTH, PJ_MAX_CALL_DEPTH },
	{ "a tree of calls too large to inline", call_tree, 5, 5 },
	{ "a function too large to inline", large_function, 100, 400 },
	{ "a function of accesses with two callers", two_copies, 1000, 4000 },
	{ "a function of accesses with many callers", many_copies, 1500, 4000 },
	{ "three full frames", full_frames, 3, 3 },
	{ "the longest filter", address_list, 1000, BPF_MAXINSNS },
	{ "dominating compares", dominating_compares, 300, 16000, MAY_BE_TOO_COMPLEX },
	{ "huge phis", huge_phis, 200, 10000, MAY_BE_TOO_COMPLEX },
	{ "a deep loop nest", loop_nest, 60, 5000, MAY_BE_TOO_COMPLEX },
	{ "irreducible loops", irreducible_loops, 100, 10000, MAY_BE_TOO_COMPLEX },
	{ "a bucket brigade", bucket_brigade, 64, 64, MAY_BE_TOO_COMPLEX },
	{ "too long a program", straight_line, PREDJIT_MAX_INSNS + 1, PREDJIT_MAX_INSNS + 1,
	  PAST_A_LIMIT },
	{ "too long a filter", address_list, BPF_MAXINSNS + 1, BPF_MAXINSNS + 1, PAST_A_LIMIT },
	{ "too deep calls", call_chain, PJ_MAX_CALL_DEPTH + 1, 10000, PAST_A_LIMIT },
	{ "too many calls", call_tree, 7, 1000, PAST_A_LIMIT },
	{ "too much stack", full_frames, 5, PJ_MAX_CALL_DEPTH, PAST_A_LIMIT },
};

const char *large_shapes(struct tester *tester, const struct plan *plan)
{
	for (const struct shape *shape = shapes; shape < shapes + ARRAY_SIZE(shapes); shape++) {
		struct trial trial = {};
		u32 size = plan->thorough ? shape->size : shape->quick_size;
		u64 refusals = tester->refusals;
		struct rng rng = { size };

		if (!size || gave_up(tester))
			continue;
		if (shape->demand == MAY_BE_TOO_COMPLEX)
			trial.may_exceed = "too complex";
		shape->build(&trial.program, size);
		add_random_inputs(&rng, &tester->machine, &trial, USUAL_LENGTH + 8);
		tester->programs += shape->demand != PAST_A_LIMIT;
		if (shape->demand == PAST_A_LIMIT)
			check_refused(tester, &trial, shape->name, E2BIG, "", "");
		else if (check_once(tester, &trial, shape->name) && tester->refusals > refusals)
			printf("# too complex: %s, %u instructions\n", shape->name,
			       trial.program.count);
		program_free(&trial.program);
	}
	return NULL;
}
