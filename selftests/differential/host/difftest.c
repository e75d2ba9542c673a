// SPDX-License-Identifier: GPL-2.0
/* The differential tester's command line. It prints TAP. */
#include <err.h>
#include <getopt.h>
#include <libgen.h>
#include <malloc.h>

#include "emulated.h"

#define KEPT_HEAP (32 << 20)

static const char usage[] =
"usage: difftest [--target T,...|boards|all] [--suite S,...|all] [OPTION...]\n"
"       difftest --target T --hex H|--classic C|--object FILE [OPTION...]\n"
"Compiles programs, runs the IR after each pass and the code under qemu-user, compares\n"
"both with the reference interpreter, and shrinks what differs. The default suite is raw.\n"
"\n"
"  --seed N --count N     the first seed (1) and how many programs (1000)\n"
"  --statements N         the size of those programs\n"
"  --vectors DIR          the public vectors; alone, it chooses their suites\n"
"  --objects DIR          clang's objects, for the suite of that name\n"
"  --cases DIR --csmith DIR   the folders of those two suites\n"
"  --thorough             the largest shapes, and every form of every operation\n"
"  --each-pass            switch off each optional pass in turn, not one at random\n"
"  --all-on               never switch a pass off\n"
"  --sample N             switch passes off, run the IR and let the compiler check\n"
"                         itself, for only one program in N (1)\n"
"  --ir-only              do not run the code, which needs no emulator\n"
"  --no-ir                do not run the IR\n"
"  --failures N           stop a suite after N failures (1)\n"
"  --whole                do not shrink\n"
"  --dump PASS,...|all    with the code, show the IR after these passes\n"
"  --in-process           compile in this process, for a debugger\n"
"For one program, which gets random inputs unless one is given:\n"
"  --mem HEX --length N   the input; the bytes repeat to fill the length\n"
"  --place N --layout N   where the input and the code lie; a raw program is\n"
"                         compiled for aligned buffers if its layout % 3 is 1\n"
"  --budget N --short N   the run's budget, and the one that short loops must fit\n"
"  --fragment N --constants HEX --boost --disable MASK|PASS,...\n"
"  --globals HEX --pointers HEX   the latter as struct predjit_pointer on this host\n"
"  --heap                 the input is the mock kernel's heap for that layout and place\n"
"  --list                 show the code even if it is right\n"
"Suites:";

enum {
	TARGET, SUITE, SEED, COUNT, STATEMENTS, VECTORS, EACH_PASS, ALL_ON, FAILURES, WHOLE, DUMP,
	IN_PROCESS, HEX, CLASSIC, OBJECT, MEM, LENGTH, PLACE, LAYOUT, FRAGMENT, CONSTANTS, BOOST,
	DISABLE, LIST, OBJECTS, THOROUGH, SAMPLE, CASES, CSMITH, IR_ONLY, NO_IR, BUDGET, SHORT,
	HEAP, GLOBALS, POINTERS, OPTION_COUNT
};

static const struct option options[OPTION_COUNT + 1] = {
	[TARGET] = { "target", required_argument },
	[SUITE] = { "suite", required_argument },
	[SEED] = { "seed", required_argument },
	[COUNT] = { "count", required_argument },
	[STATEMENTS] = { "statements", required_argument },
	[VECTORS] = { "vectors", required_argument },
	[EACH_PASS] = { "each-pass" },
	[ALL_ON] = { "all-on" },
	[FAILURES] = { "failures", required_argument },
	[WHOLE] = { "whole" },
	[DUMP] = { "dump", required_argument },
	[IN_PROCESS] = { "in-process" },
	[HEX] = { "hex", required_argument },
	[CLASSIC] = { "classic", required_argument },
	[OBJECT] = { "object", required_argument },
	[MEM] = { "mem", required_argument },
	[LENGTH] = { "length", required_argument },
	[PLACE] = { "place", required_argument },
	[LAYOUT] = { "layout", required_argument },
	[FRAGMENT] = { "fragment", required_argument },
	[CONSTANTS] = { "constants", required_argument },
	[GLOBALS] = { "globals", required_argument },
	[POINTERS] = { "pointers", required_argument },
	[BOOST] = { "boost" },
	[HEAP] = { "heap" },
	[DISABLE] = { "disable", required_argument },
	[OBJECTS] = { "objects", required_argument },
	[THOROUGH] = { "thorough" },
	[SAMPLE] = { "sample", required_argument },
	[LIST] = { "list" },
	[CASES] = { "cases", required_argument },
	[CSMITH] = { "csmith", required_argument },
	[IR_ONLY] = { "ir-only" },
	[NO_IR] = { "no-ir" },
	[BUDGET] = { "budget", required_argument },
	[SHORT] = { "short", required_argument },
};

/* Of all suites on one target. */
struct tally {
	u64 programs, refusals, with_passes_off, runs, compared_runs, failures;
	u64 excused[EXCUSES];
};

static const struct suite host_suites[] = {
	{ "linux", linux_cases },
	{ "kernel-forms", kernel_forms },
	{ "helpers", helper_examples },
	{ "expansions", random_expansions },
	{ "callbacks", random_callbacks },
	{ "tail-calls", random_tail_calls },
	{ "many-calls", many_calls },
	{ "out-of-memory", out_of_memory },
	{}
};

static const char *given[OPTION_COUNT];

static u64 number_of(int option, u64 usual, u64 most)
{
	char *end;
	u64 value;

	if (!given[option])
		return usual;
	value = strtoull(given[option], &end, 0);
	if (*end || end == given[option] || value > most)
		errx(2, "--%s takes a number up to %llu", options[option].name, most);
	return value;
}

static bool listed(const char *list, const char *name)
{
	for (; list; list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL)
		if (!strcmp(list, "all") ||
		    (strcspn(list, ",") == strlen(name) && !strncmp(list, name, strlen(name))))
			return true;
	return false;
}

static u64 passes(int option)
{
	u64 mask = 0;

	for (u32 pass = 0; pj_pass_name(pass); pass++)
		mask |= (u64)listed(given[option], pj_pass_name(pass)) << pass;
	return mask ?: number_of(option, 0, U64_MAX);
}

static u32 bytes_of(int option, u8 *to, u32 capacity)
{
	size_t size;
	u8 *parsed;

	if (!given[option])
		return 0;
	if (pju_parse_hex(given[option], &parsed, &size))
		errx(2, "--%s: %s", options[option].name, pju_error());
	if (size > capacity)
		errx(2, "--%s takes at most %u bytes", options[option].name, capacity);
	memcpy(to, parsed, size);
	free(parsed);
	return size;
}

static void read_trial(const struct machine *machine, struct trial *trial)
{
	struct input *input = &trial->inputs[0];
	struct pju_program parsed;

	if (given[HEX] ? pju_parse_ebpf(given[HEX], &parsed) :
	    given[CLASSIC] ? pju_parse_classic(given[CLASSIC], &parsed) :
			     pju_read_object(given[OBJECT], NULL, &parsed))
		errx(2, "%s", pju_error());
	program_adopt(&trial->program, &parsed);
	if (given[CONSTANTS])
		trial->program.constants_size = bytes_of(CONSTANTS, trial->program.constants,
						      MAX_TEST_CONSTANTS);
	if (given[GLOBALS])
		trial->program.globals_size = bytes_of(GLOBALS, trial->program.globals,
						       MAX_TEST_GLOBALS);
	if (given[POINTERS])
		trial->program.pointer_count =
			bytes_of(POINTERS, (u8 *)trial->program.pointers,
				 sizeof(trial->program.pointers)) / sizeof(struct predjit_pointer);
	trial->boost = given[BOOST];
	trial->layout = number_of(LAYOUT, 0, U32_MAX);
	trial->disabled_passes = passes(DISABLE);
	trial->takes_budget = given[BUDGET];
	trial->program.extended = trial->program.classic && trial->takes_budget;
	trial->short_budget = number_of(SHORT, 0, PREDJIT_MAX_BUDGET);
	input->budget = number_of(BUDGET, 0, PREDJIT_MAX_BUDGET);
	trial->input_count = given[MEM] || given[LENGTH];
	input->pattern_size = bytes_of(MEM, input->pattern, MAX_PATTERN);
	input->length = number_of(LENGTH, input->pattern_size, PREDJIT_MAX_BUFFER);
	input->place = number_of(PLACE, 0, U32_MAX);
	input->fragment = number_of(FRAGMENT, 0, trial->program.classic ? input->length : 0);
	if (given[HEAP]) {
		trial->input_count = 0;
		add_heap(machine, trial, input->place);
	}
}

static const char *one_program(struct tester *tester, const struct plan *plan)
{
	struct rng rng = { plan->seed };
	struct trial trial = {};
	bool right;

	read_trial(&tester->machine, &trial);
	if (!trial.input_count)
		add_random_inputs(&rng, &tester->machine, &trial, USUAL_LENGTH);
	right = given[EACH_PASS] ? check(tester, &trial, "the program") :
				   check_once(tester, &trial, "the program");
	tester->programs = 1;
	if (right && (given[LIST] || given[DUMP])) {
		print_listing(stdout, &trial.program);
		tester->explain(tester, &trial);
	}
	program_free(&trial.program);
	return NULL;
}

static bool has_program(void)
{
	return given[HEX] || given[CLASSIC] || given[OBJECT];
}

static bool wanted(const struct suite *suite)
{
	if (given[SUITE])
		return listed(given[SUITE], suite->name);
	return given[VECTORS] ? !!strstr(suite->name, "vectors") : suite->run == random_raw;
}

static void run_suites(const struct suite *list, struct tester *tester, const struct plan *plan,
		       u32 *tests, struct tally *tally)
{
	for (const struct suite *suite = list; suite->name; suite++) {
		if (!has_program() && !wanted(suite))
			continue;
		run_suite(suite, tester, plan, ++*tests);
		tally->programs += tester->programs;
		tally->refusals += tester->refusals;
		tally->with_passes_off += tester->with_passes_off;
		tally->runs += tester->runs;
		tally->compared_runs += tester->compared_runs;
		tally->failures += tester->failures;
		for (enum excuse why = 0; why < EXCUSES; why++)
			tally->excused[why] += tester->excused[why];
	}
}

static void print_tally(const struct pju_target *target, const struct tally *tally, u64 ir_runs)
{
	printf("# %s: %llu programs, %llu accepted, %llu also with passes off; ", target->name,
	       tally->programs, tally->programs - tally->refusals, tally->with_passes_off);
	printf("%llu runs, %llu compared; %llu runs of the IR; %llu failures\n", tally->runs,
	       tally->compared_runs, ir_runs, tally->failures);
	print_excuses(tally->excused);
}

static bool test_target(const struct pju_target *target, const char *runners, u32 *tests)
{
	static const struct suite replay[] = { { "program", one_program }, {} };
	struct tally tally = {};
	struct plan plan = {
		.seed = number_of(SEED, 1, U64_MAX),
		.count = number_of(COUNT, 1000, U32_MAX),
		.statements = number_of(STATEMENTS, 0, 1000),
		.vectors = given[VECTORS],
		.objects = given[OBJECTS],
		.cases = given[CASES],
		.csmith = given[CSMITH],
		.thorough = given[THOROUGH],
	};
	struct emulated emulated = {
		.tester.each_pass = given[EACH_PASS],
		.tester.sample = number_of(SAMPLE, 1, U32_MAX),
		.tester.keep_whole = given[WHOLE],
		.tester.max_failures = number_of(FAILURES, 1, U32_MAX),
		.target = target,
		.runners = runners,
		.dump_passes = passes(DUMP),
		.in_process = given[IN_PROCESS],
		.checks_ir = !given[NO_IR],
		.ir_only = given[IR_ONLY],
	};

	emulated_open(&emulated);
	if (given[ALL_ON])
		emulated.tester.optional_passes = 0;
	if (has_program()) {
		run_suites(replay, &emulated.tester, &plan, tests, &tally);
	} else {
		run_suites(suites, &emulated.tester, &plan, tests, &tally);
		run_suites(host_suites, &emulated.tester, &plan, tests, &tally);
		print_tally(target, &tally, emulated.job->ir.runs);
	}
	if (emulated_close(&emulated))
		return !tally.failures;
	printf("not ok %u %s: the compiler leaks\n", ++*tests, target->name);
	return false;
}

static void misuse(void)
{
	fputs(usage, stderr);
	for (const struct suite *suite = suites; suite->name; suite++)
		fprintf(stderr, " %s", suite->name);
	for (const struct suite *suite = host_suites; suite->name; suite++)
		fprintf(stderr, " %s", suite->name);
	fputs("\nTargets:", stderr);
	for (const struct pju_target *target = pju_targets; target->name; target++)
		fprintf(stderr, " %s", target->name);
	fputc('\n', stderr);
	exit(2);
}

int main(int argc, char **argv)
{
	char *self = realpath("/proc/self/exe", NULL);
	const char *runners = dirname(dirname(self));
	bool passed = true;
	int option, status;
	u32 tests = 0;

	/* Or each compilation gives its pages back, and the next faults them in again. */
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP);
	mallopt(M_MMAP_THRESHOLD, KEPT_HEAP);
	setlinebuf(stdout);
	given[TARGET] = "boards";
	while (!(status = getopt_long(argc, argv, "", options, &option)))
		given[option] = optarg ?: "";
	if (status != -1 || optind < argc)
		misuse();
	if (given[IR_ONLY] && (given[NO_IR] || given[SAMPLE]))
		errx(2, "--ir-only goes with neither --no-ir nor --sample");
	for (const struct pju_target *target = pju_targets; target->name; target++)
		if (listed(given[TARGET], target->name) ||
		    (listed(given[TARGET], "boards") && !strcmp(target->name, target->board)))
			passed &= test_target(target, runners, &tests);
	if (!tests)
		misuse();
	printf("1..%u\n", tests);
	free(self);
	return !passed;
}
