/* SPDX-License-Identifier: GPL-2.0 */
/* The suites of trials. Each runs unchanged on the host and inside a kernel. */
#ifndef DIFFERENTIAL_SUITE_H
#define DIFFERENTIAL_SUITE_H

#include "trial.h"

struct plan {
	u64 seed;		/* of the first random program; the next has seed + 1 */
	u32 count;		/* of programs in each random suite */
	u32 statements;		/* in each of them; 0 for a mixture */
	const char *vectors;	/* the folder of public vectors, or NULL */
	const char *objects;	/* a folder of clang's objects, or NULL */
	const char *cases, *csmith;	/* folders with an expected.tsv, or NULL */
	bool thorough;		/* the largest shapes, and every form of every operation */
};

struct suite {
	const char *name;
	/* Reports through fail(). Returns NULL, or why it could not run. */
	const char *(*run)(struct tester *tester, const struct plan *plan);
};

/* Ends with a NULL name. */
extern const struct suite suites[];

/* Prints one TAP result with @number. Returns whether the suite passed or was skipped. */
bool run_suite(const struct suite *suite, struct tester *tester, const struct plan *plan,
	       u32 number);

/* Fails unless it is refused with @error, and a log that starts with @start and has @words. */
bool check_refused(struct tester *tester, const struct trial *trial, const char *name, int error,
		   const char *start, const char *words);

/* Like check(), but the reference must end so on the first input: the trial cannot be vacuous. */
bool check_expecting(struct tester *tester, struct trial *trial, const char *name,
		     enum ending ending);

/* Tries an operation or a condition, given with no operands, on the edge values. */
void sweep(struct tester *tester, const char *name, struct bpf_insn op, bool thorough);

typedef void trial_maker(struct rng *rng, const struct machine *machine, u32 statements,
			 struct trial *trial);

trial_maker make_boosted_trial;

/* Checks what @make makes of each of the plan's seeds. */
const char *run_random(struct tester *tester, const struct plan *plan, trial_maker *make);

const char *ebpf_vectors(struct tester *tester, const struct plan *plan);
const char *invalid_vectors(struct tester *tester, const struct plan *plan);
const char *classic_vectors(struct tester *tester, const struct plan *plan);
const char *refusal_messages(struct tester *tester, const struct plan *plan);
const char *raw_promises(struct tester *tester, const struct plan *plan);
const char *known_miscompiles(struct tester *tester, const struct plan *plan);
const char *budget_promises(struct tester *tester, const struct plan *plan);
const char *every_operation(struct tester *tester, const struct plan *plan);
const char *large_shapes(struct tester *tester, const struct plan *plan);
const char *known_cases(struct tester *tester, const struct plan *plan);
const char *csmith_programs(struct tester *tester, const struct plan *plan);
const char *clang_objects(struct tester *tester, const struct plan *plan);
const char *random_raw(struct tester *tester, const struct plan *plan);
const char *random_boost(struct tester *tester, const struct plan *plan);
const char *random_mutants(struct tester *tester, const struct plan *plan);
const char *random_frames(struct tester *tester, const struct plan *plan);
const char *random_classic(struct tester *tester, const struct plan *plan);
const char *random_expressions(struct tester *tester, const struct plan *plan);

#endif
