/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The host's tester. One worker runs the compiler natively, and another runs
 * its code under qemu-user, so that either may crash without ending the test.
 */
#ifndef EMULATED_H
#define EMULATED_H

#include "ir_check.h"
#include "runner/mailbox.h"
#include "suite.h"
#include "target.h"
#include "worker.h"

#define MAX_JOB_INSNS (2 * PREDJIT_MAX_INSNS)
/* Each such step in a trial's layout gives the next variant of the mock kernel. */
#define LAYOUT_KERNEL_STEP 4

/* Shared with the compiling worker. */
struct job {
	struct pj_request request;
	struct mock_kernel kernel;
	bool checks_ir;
	struct ir_check ir;
	bool list;			/* print the code */
	bool quiet;			/* crash without a sanitizer's report */
	u32 failing_allocation;		/* counted from 1; 0 for none */
	u32 allocations;
	int error;
	struct pj_image image;		/* without its pointers */
	char log[MESSAGE_SIZE];
	u8 globals[MAX_TEST_GLOBALS];	/* with their pointers linked */
	struct bpf_insn insns[MAX_JOB_INSNS];
	u8 outcomes[MAX_JOB_INSNS];
};

/* Of the calls that programs with a heap made to one helper, or on one type of map. */
struct paths {
	u64 fast;			/* no helper ran */
	u64 slow;			/* an expansion left it to the helper */
};

struct emulated {
	struct tester tester;
	const struct pju_target *target;
	const char *runners;		/* the folder that has them */
	u64 dump_passes;
	bool in_process;		/* compile without a worker, for a debugger */
	bool checks_ir;			/* whenever the compiler checks itself */
	bool ir_only;			/* the code is not run, so there is no runner */

	u32 deepest;			/* as in the outcomes of the latest trial */
	struct paths paths[HEAP_COUNTERS];
	u64 outcomes[PJ_OUTCOME_COUNT];	/* of calls, in the runs of programs with callbacks */
	struct worker compiler, runner;
	struct job *job;
	struct mailbox *mailbox;
	int mailbox_fd;
};

/* The caller sets the fields from target to ir_only, and the tester's options. */
void emulated_open(struct emulated *emulated);
/* Returns false if the compiler leaked. */
bool emulated_close(struct emulated *emulated);

/* compile.c. Leaves linked code in the mailbox, and the rest in the job. */
void compile_trial(struct emulated *emulated, const struct trial *trial, struct execution *out);

/* The job that this process is in the middle of, or NULL. */
extern struct job *running_job;

/* The suites that cannot run in a kernel, each in the file of its name. */
const char *linux_cases(struct tester *tester, const struct plan *plan);
const char *kernel_forms(struct tester *tester, const struct plan *plan);
const char *helper_examples(struct tester *tester, const struct plan *plan);
const char *random_expansions(struct tester *tester, const struct plan *plan);
const char *random_callbacks(struct tester *tester, const struct plan *plan);
const char *random_tail_calls(struct tester *tester, const struct plan *plan);
const char *many_calls(struct tester *tester, const struct plan *plan);
const char *out_of_memory(struct tester *tester, const struct plan *plan);

/* private_forms.c */
void check_private_forms(struct tester *tester);

/* expansions.c */
trial_maker make_heap_trial;
/* Adds a trial's runs to the paths. */
void count_paths(struct emulated *emulated, const struct trial *trial, const struct run *runs);

/* callbacks.c. Adds a trial's runs to the outcomes. */
void count_outcomes(struct emulated *emulated, const struct trial *trial, const struct run *runs);

/* Where in the runner's window the globals start, so that they end as late as they can. */
static inline u32 globals_offset(const struct trial *trial)
{
	return ALIGN_DOWN(MAX_TEST_GLOBALS - trial->program.globals_size, 8);
}

static inline bool is_raw(const struct trial *trial)
{
	return !trial->boost && !trial->program.classic;
}

/* Converts a mailbox's number to or from the host's byte order. */
static inline u64 guest(const struct emulated *emulated, u64 number)
{
	return emulated->target->cpu.big_endian ? htobe64(number) : htole64(number);
}

#endif
