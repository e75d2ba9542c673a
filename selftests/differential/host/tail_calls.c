// SPDX-License-Identifier: GPL-2.0
/*
 * Random boosted programs, with tail calls put in before their exits and in place of some
 * helpers. The mock targets return a hash of the context, the count and the way that they were
 * reached. Only the machine code is run, as the IR's interpreter knows no other programs.
 */
#include <err.h>

#include "assemble.h"
#include "emulated.h"
#include "mock_chain.h"

/* r1 is set. If @varies, r3 holds a number from which the key and the array may come. */
static void add_tail_call(struct rng *rng, struct program *program, bool varies)
{
	append(program, OP64(MOV, 2, MOCK_ARRAY_AT(below(rng, MOCK_ARRAYS))));
	if (varies && one_in(rng, 3))
		append(program, IF64(JSET, 3, 8, 1), OP64(MOV, 2, MOCK_ARRAY_AT(0)));
	/* Only the low half of r3 is the key. */
	if (varies && !one_in(rng, 3))
		append(program, OP64(AND, 3, pick(rng, 3, 7, 7, S32_MIN | 3)));
	else
		append(program, OP64(MOV, 3, pick(rng, 0, 1, MOCK_EMPTY_SLOT, 3, 4, -1)));
	append(program, HELPER(MOCK_TAIL_CALL));
}

static void rewrite(struct rng *rng, struct program *program, const struct bpf_insn *insn,
		    bool in_main)
{
	if (insn->code == EXIT) {
		append(program, OP64_REG(MOV, 6, 0));
		for (u32 left = below(rng, 4); left; left--) {
			if (in_main)
				append(program, OP64_REG(MOV, 1, 6), OP64_REG(MOV, 3, 6));
			else
				append(program, OP64(MOV, 1, left));
			add_tail_call(rng, program, in_main);
		}
		append(program, OP64_REG(MOV, 0, 6), RETURN);
	} else {
		add_tail_call(rng, program, true);
		append(program, OP64(MOV, 0, below(rng, 256)));
	}
}

static bool takes_numbers(const struct bpf_insn *insn)
{
	return insn->code == CALL && !insn->src_reg &&
	       (insn->imm == MOCK_MIX_ALL || insn->imm == MOCK_MIX_SOME);
}

static void add_tail_calls(struct rng *rng, struct program *program, bool in_subprograms)
{
	struct program old = *program;
	u32 *places = calloc(old.count, sizeof(*places)), main_end = old.count;

	if (!places)
		err(2, "adding tail calls");
	for (u32 at = 0; at < old.count; at++) {
		if (old.insns[at].code == CALL && insn_has_target(&old.insns[at]))
			main_end = min_t(u32, main_end, insn_target(&old, at));
	}
	*program = (struct program){};
	for (u32 at = 0; at < old.count; at++) {
		const struct bpf_insn *insn = &old.insns[at];

		places[at] = program->count;
		if ((insn->code == EXIT || takes_numbers(insn)) && (at < main_end || in_subprograms))
			rewrite(rng, program, insn, at < main_end);
		else
			append(program, *insn);
	}
	for (u32 at = 0; at < old.count; at++) {
		if (insn_has_target(&old.insns[at]))
			insn_set_target(program, places[at], places[insn_target(&old, at)]);
	}
	free(places);
	program_free(&old);
}

static void make_trial(struct rng *rng, const struct machine *machine, u32 statements,
		       struct trial *trial)
{
	make_boosted_trial(rng, machine, statements, trial);
	trial->engine = MOCK_TAKES_TAIL_CALLS;
	if (machine->word_bits == 64 && one_in(rng, 2))
		trial->engine |= MOCK_SHARES_COUNT;
	else
		trial->engine |= below(rng, 4) * MOCK_COUNTS_BAD_KEY;
	add_tail_calls(rng, &trial->program, trial->engine & MOCK_SHARES_COUNT);
}

static void check_subprogram_is_refused(struct tester *tester)
{
	struct trial trial = { .boost = true, .engine = MOCK_TAKES_TAIL_CALLS };

	append(&trial.program, FUNCTION(1), RETURN, OP64(MOV, 2, MOCK_ARRAY_AT(0)), OP64(MOV, 3, 0),
	       HELPER(MOCK_TAIL_CALL), OP64(MOV, 0, 0), RETURN);
	check_refused(tester, &trial, "an engine that takes none from subprograms", EOPNOTSUPP,
		      "instruction 4: ", "from a subprogram");
	program_free(&trial.program);
}

const char *random_tail_calls(struct tester *tester, const struct plan *plan)
{
	if (tester->runs_no_code)
		return "it needs the machine code to be run";
	check_subprogram_is_refused(tester);
	return run_random(tester, plan, make_trial);
}
