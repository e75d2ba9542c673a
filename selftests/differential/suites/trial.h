/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trial is a program and some inputs. A tester compiles and runs it, on the
 * host or in a kernel, and the outcome is judged against the reference.
 */
#ifndef DIFFERENTIAL_TRIAL_H
#define DIFFERENTIAL_TRIAL_H

#include "generate.h"

#define MAX_INPUTS	8
#define MAX_PATTERN	sizeof(struct heap)
#define MESSAGE_SIZE	300
/* A longer program that fails is named, but neither shrunk nor listed. */
#define MAX_SHRUNK_INSNS 4000

struct input {
	u32 length;
	/* The address modulo 8. The tester may give the higher bits a meaning. */
	u32 place;
	u32 fragment;			/* classic: final bytes outside the linear part */
	u32 budget;			/* if the trial takes one; 0 for the most */
	u32 pattern_size;
	u8 pattern[MAX_PATTERN] __heap_aligned;	/* repeats to fill the length */
};

struct trial {
	struct program program;
	bool boost, has_heap, traceable;	/* as in struct machine */
	u8 engine;			/* likewise */
	const struct listing *verified;	/* the same in private forms, for the compiler; or NULL */
	bool takes_budget;
	u32 short_budget;		/* the request's budget */
	bool may_refuse;
	const char *may_exceed;		/* words of a limit that it may be refused for, or NULL */
	bool endless;			/* it is meant to be, and must be run all the same */
	bool hasty;			/* no self-checks; less patience with endless loops */
	u32 max_steps;			/* for the reference; 0 for the usual */
	u32 layout;			/* seeds where the tester puts the code */
	u8 dirt;			/* varies what it leaves in registers, stack and margins */
	u64 disabled_passes;
	u32 input_count;
	struct input inputs[MAX_INPUTS];
};

struct run {
	bool wanted;
	bool endless;			/* or at least long; the tester may decline it */
	u32 budget;
	/* For a tester that looks at more than the end of the run. They may be NULL. */
	const struct outcome *expected;
	const u8 *expected_buffer;
	u8 *buffer;			/* in and out */
	u64 result;
	u32 fault;
	bool frames_limited;		/* as in the image, where the tester can see that */
	u8 context[MOCK_CONTEXT_SIZE], map[MOCK_MAP_SIZE];	/* boost: in and out */
	u8 globals[MAX_TEST_GLOBALS];	/* out */
	char misconduct[MESSAGE_SIZE];	/* a crash, a hang or a broken ABI */
};

/* As an execution's error: Linux refused the program, so the compiler never saw it. */
#define EUNVERIFIED ENOEXEC

struct execution {
	int error;			/* of the compiler; -EFAULT also if it crashed */
	char log[MESSAGE_SIZE];
	u32 refused_insn;
	struct run runs[MAX_INPUTS];
};

struct tester {
	const char *name;
	struct machine machine;
	u64 optional_passes;
	bool lacks_boost;
	bool runs_no_code;		/* only the IR */
	bool always_budgets;		/* it compiles every program as for a device */
	void (*execute)(struct tester *tester, const struct trial *trial, struct execution *out);
	/* May be NULL. Prints whatever else helps with a failure. */
	void (*explain)(struct tester *tester, const struct trial *trial);

	bool each_pass;			/* switch off every pass in turn, not one at random */
	u32 sample;			/* if set, see check() */
	bool keep_whole;		/* do not shrink */
	u32 max_failures;		/* a suite stops after this many */
	u32 failures;
	u64 programs, refusals, with_passes_off, runs, compared_runs, faulting_runs;
	u64 excused[EXCUSES];		/* the runs that were not wholly compared */
};

enum finding {
	FOUND_NOTHING,
	FOUND_REFUSAL,			/* of a valid program */
	FOUND_COMPILER_FAULT,
	FOUND_ACCEPTANCE,		/* of a malformed program */
	FOUND_MISCONDUCT,
	FOUND_DIFFERENCE,
};

struct verdict {
	enum finding finding;
	int error;
	u32 input, refused_insn;
	u32 runs, compared_runs, faulting_runs;
	u8 excused[EXCUSES];
	struct outcome expected;	/* of the last input that was looked at */
	u64 result;			/* these two are what its run gave */
	u32 fault;
	char message[MESSAGE_SIZE];
};

/* Returns the input's bytes, which the caller frees. */
u8 *input_bytes(const struct input *input);
struct input *add_input(struct trial *trial, const u8 *bytes, u32 length, u32 place);
/* Fills the trial up with inputs of about @length bytes. */
void add_random_inputs(struct rng *rng, const struct machine *machine, struct trial *trial,
		       u32 length);

/* Adds a heap as an input. It depends only on @place and the trial's layout. */
void add_heap(const struct machine *machine, struct trial *trial, u32 place);

static inline const struct heap *first_heap(const struct trial *trial)
{
	return trial->has_heap ? (const struct heap *)trial->inputs[0].pattern : NULL;
}

/* budget.c. What a well-formed program costs if each instruction runs once, calls inlined. */
u64 program_cost(const struct program *program);
u32 device_budget(u32 length);
void bound_budget(const struct trial *trial, u64 cost, u32 length, u32 budget,
		  struct outcome *outcome);

/* compare.c. Writes to @message if @run differs from what it expects. Returns what it excused. */
enum excuse compare_run(const struct run *run, u32 length, bool boost, char *message);

void prepare_run(struct run *run, const struct input *input);
void reference(const struct machine *machine, const struct trial *trial, u32 input, u8 *buffer,
	       struct outcome *outcome);
void judge(struct tester *tester, const struct trial *trial, struct verdict *verdict);
void shrink(struct tester *tester, struct trial *trial, struct verdict *verdict);

/* Prints a TAP comment, unless all the counts are 0. */
void print_excuses(const u64 excused[EXCUSES]);

/* Counts a failure and prints it as a TAP comment. Returns false. */
__printf(2, 3) bool fail(struct tester *tester, const char *format, ...);

/* Judges the trial as it stands; shrinks and prints a failure under @name. */
bool check_with_verdict(struct tester *tester, const struct trial *trial, const char *name,
			struct verdict *verdict);
bool check_once(struct tester *tester, const struct trial *trial, const char *name);
/*
 * The same with all passes on, and then with passes off. Of every tester->sample
 * programs, only one gets the latter and the compiler's self-checks.
 */
bool check(struct tester *tester, struct trial *trial, const char *name);

static inline bool gave_up(const struct tester *tester)
{
	return tester->failures >= tester->max_failures;
}

#endif
