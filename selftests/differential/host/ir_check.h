/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs the IR after every pass, up to instruction selection, on a trial's inputs.
 * That happens within the compiling worker, so all of this lies in shared memory.
 */
#ifndef IR_CHECK_H
#define IR_CHECK_H

#include "ir_snapshot.h"
#include "mock_kernel.h"
#include "trial.h"

struct ir_case {
	bool ended;			/* on some pass, with the last such outcome in the run */
	struct input input;
	struct run run;
	struct outcome expected;
	u8 expected_buffer[PREDJIT_MAX_BUFFER], buffer[PREDJIT_MAX_BUFFER];
};

struct ir_check {
	const struct pj_request *request;
	const struct mock_kernel *kernel;
	const u8 *globals;		/* as a run finds them */
	bool failed;
	u64 runs;			/* so far, of all trials */
	u32 case_count;
	struct ir_case cases[MAX_INPUTS];

	/* The worker's own */
	struct ir_stage stage;
	struct ir_snapshot last;
};

/* The tester calls these two, before and after compiling. */
void ir_check_post(struct ir_check *check, const struct trial *trial, const struct run *runs);
/* A wrong run gets its misconduct. With @outcomes the others get theirs, or are not wanted. */
void ir_check_collect(const struct ir_check *check, struct run *runs, bool outcomes);

/* The worker has the compiler call the first, and then calls the second. */
void ir_check_pass(void *check, const struct pj_compiler *c, const char *pass);
void ir_check_finish(struct ir_check *check);

/* For code that never runs, the constants can lie at an extreme address too. */
u64 ir_constants_address(const struct pj_target *target, u32 layout, u32 size);
u64 ir_globals_address(const struct pj_target *target);

#endif
