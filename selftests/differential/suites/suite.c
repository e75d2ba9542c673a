// SPDX-License-Identifier: GPL-2.0
#include "suite.h"

const struct suite suites[] = {
	{ "vectors", ebpf_vectors },
	{ "invalid-vectors", invalid_vectors },
	{ "classic-vectors", classic_vectors },
	{ "refusals", refusal_messages },
	{ "promises", raw_promises },
	{ "miscompiles", known_miscompiles },
	{ "cases", known_cases },
	{ "budget", budget_promises },
	{ "operations", every_operation },
	{ "shapes", large_shapes },
	{ "objects", clang_objects },
	{ "csmith", csmith_programs },
	{ "raw", random_raw },
	{ "boost", random_boost },
	{ "mutants", random_mutants },
	{ "frames", random_frames },
	{ "classic", random_classic },
	{ "expressions", random_expressions },
	{}
};

bool check_refused(struct tester *tester, const struct trial *trial, const char *name, int error,
		   const char *start, const char *words)
{
	struct execution execution = {};
	struct trial unrun = *trial;

	unrun.input_count = 0;
	tester->programs++;
	tester->execute(tester, &unrun, &execution);
	if (!execution.error)
		return fail(tester, "%s: accepted", name);
	tester->refusals++;
	if (execution.error != -error || !execution.log[0] ||
	    strncmp(execution.log, start, strlen(start)) || !strstr(execution.log, words))
		return fail(tester, "%s: refused with %s \"%s\", expected %s \"%s...%s\"", name,
			    strerrorname_np(-execution.error), execution.log,
			    strerrorname_np(error), start, words);
	return true;
}

bool check_expecting(struct tester *tester, struct trial *trial, const char *name,
		     enum ending ending)
{
	u8 *buffer = input_bytes(&trial->inputs[0]);
	struct outcome outcome;

	reference(&tester->machine, trial, 0, buffer, &outcome);
	free(buffer);
	if (outcome.ending != ending)
		return fail(tester, "%s: the reference ends as %d, not %d", name, outcome.ending,
			    ending);
	return check(tester, trial, name);
}

bool run_suite(const struct suite *suite, struct tester *tester, const struct plan *plan,
	       u32 number)
{
	const char *skipped;

	tester->failures = 0;
	tester->programs = tester->refusals = tester->with_passes_off = 0;
	tester->runs = tester->compared_runs = tester->faulting_runs = 0;
	memset(tester->excused, 0, sizeof(tester->excused));
	skipped = suite->run(tester, plan);
	if (skipped) {
		printf("ok %u %s %s # SKIP %s\n", number, tester->name, suite->name, skipped);
		return true;
	}
	if (!tester->programs)
		fail(tester, "%s tried nothing", suite->name);
	printf("%s %u %s %s: %llu programs, %llu refused; ",
	       tester->failures ? "not ok" : "ok", number, tester->name, suite->name,
	       tester->programs, tester->refusals);
	printf("%llu runs, %llu compared, %llu to a fault\n", tester->runs, tester->compared_runs,
	       tester->faulting_runs);
	print_excuses(tester->excused);
	return !tester->failures;
}
