// SPDX-License-Identifier: GPL-2.0
#include <err.h>

#include "pcap_peer.h"
#include "trial.h"

#define MAX_STEPS 200000

u8 *input_bytes(const struct input *input)
{
	u8 *bytes = calloc(1, input->length + 1);

	if (!bytes)
		err(2, "making an input");
	for (u32 at = 0; input->pattern_size && at < input->length; at += input->pattern_size)
		memcpy(bytes + at, input->pattern, min(input->pattern_size, input->length - at));
	return bytes;
}

struct input *add_input(struct trial *trial, const u8 *bytes, u32 length, u32 place)
{
	struct input *input = &trial->inputs[trial->input_count++];

	if (length > MAX_PATTERN)
		errx(2, "an input of %u bytes is too long for the tests", length);
	input->length = length;
	input->pattern_size = length;
	input->place = place;
	input->fragment = 0;
	if (length)
		memcpy(input->pattern, bytes, length);
	return input;
}

void add_random_inputs(struct rng *rng, const struct machine *machine, struct trial *trial,
		       u32 usual)
{
	while (trial->input_count < MAX_INPUTS) {
		u32 length = pick(rng, usual, usual + 6, usual + 16, usual + below(rng, 80));
		u8 data[251];
		struct input *input;

		if (one_in(rng, 8))
			length = pick(rng, 0, usual - 1, below(rng, usual), below(rng, usual));
		generate_data(rng, &trial->program, machine->big_endian, data, sizeof(data));
		input = add_input(trial, data, min_t(u32, length, sizeof(data)),
				  below(rng, 1024) * 8);
		input->length = length;
		input->place += pick(rng, 0, 0, 2, 6, -length % 8, below(rng, 8));
	}
}

static void reference_within(u32 steps, const struct machine *machine, const struct trial *trial,
			     u32 index, u8 *buffer, struct outcome *outcome)
{
	const struct input *input = &trial->inputs[index];
	struct machine with_door = *machine;

	with_door.boost = trial->boost;
	with_door.traceable = trial->traceable;
	with_door.max_steps = max(steps, 2 * trial->program.count);
	if (trial->program.classic)
		interpret_classic(&trial->program, buffer, input->length, outcome);
	else
		interpret(&with_door, &trial->program, buffer, input->length, input->place % 8,
			  outcome);
}

void reference(const struct machine *machine, const struct trial *trial, u32 index, u8 *buffer,
	       struct outcome *outcome)
{
	reference_within(MAX_STEPS, machine, trial, index, buffer, outcome);
}

__printf(3, 4) static void find(struct verdict *verdict, enum finding finding,
				const char *format, ...)
{
	va_list arguments;

	if (verdict->finding)
		return;
	verdict->finding = finding;
	va_start(arguments, format);
	vsnprintf(verdict->message, sizeof(verdict->message), format, arguments);
	va_end(arguments);
}

static void compare_memory(struct verdict *verdict, const char *what, const u8 *got,
			   const u8 *expected, u32 size)
{
	u32 at = 0;

	if (!memcmp(got, expected, size))
		return;
	while (got[at] == expected[at])
		at++;
	find(verdict, FOUND_DIFFERENCE, "byte %u of the %s is %#x, not %#x", at, what, got[at],
	     expected[at]);
}

static const char *describe_fault(u32 fault, char *text)
{
	static const char *const kinds[] = { "nameless", "bounds", "alignment", "budget" };

	sprintf(text, "%s fault at %u", kinds[PJ_FAULT_KIND(fault)], PJ_FAULT_INSN(fault));
	return fault ? text : "no fault";
}

static void compare(const struct trial *trial, const struct run *run, const u8 *expected_buffer,
		    struct verdict *verdict)
{
	const struct outcome *expected = &verdict->expected;
	u32 length = trial->inputs[verdict->input].length;
	char texts[2][40];

	verdict->runs++;
	verdict->fault = run->fault;
	if (run->misconduct[0])
		find(verdict, FOUND_MISCONDUCT, "%s", run->misconduct);
	if (expected->ending == ENDING_UNSPECIFIED || expected->ending == ENDING_TOO_LONG ||
	    (expected->may_exhaust_budget && PJ_FAULT_KIND(run->fault) == PJ_FAULT_BUDGET))
		return;

	verdict->compared_runs++;
	verdict->faulting_runs += !!expected->fault;
	if (run->fault != expected->fault)
		find(verdict, FOUND_DIFFERENCE, "%s, expected %s",
		     describe_fault(run->fault, texts[0]),
		     describe_fault(expected->fault, texts[1]));
	if (run->result != expected->result)
		find(verdict, FOUND_DIFFERENCE, "result %#llx, expected %#llx", run->result,
		     expected->result);
	compare_memory(verdict, "buffer", run->buffer, expected_buffer, length);
	if (trial->boost) {
		compare_memory(verdict, "context", run->context, expected->context,
			       MOCK_CONTEXT_SIZE);
		compare_memory(verdict, "map", run->map, expected->map, MOCK_MAP_SIZE);
	}
	if (trial->program.classic && !expected->linux_only &&
	    libpcap_filter(&trial->program, expected_buffer, length) != run->result)
		find(verdict, FOUND_DIFFERENCE, "libpcap disagrees with result %#llx", run->result);
}

static bool should_run(const struct trial *trial, enum ending ending)
{
	/* Nothing guards a boosted program, so it gets only inputs that it is safe on. */
	if (trial->boost)
		return ending == ENDING_RETURNED;
	return ending != ENDING_TOO_LONG || trial->endless;
}

/* A run that the reference gave up on must still end. A kernel could not stop it. */
static bool can_try_endless(const struct tester *tester, const struct trial *trial)
{
	/* The runner divides slowly enough to look hung. */
	for (u32 at = 0; at < trial->program.count; at++)
		if (BPF_OP(trial->program.insns[at].code) == BPF_DIV ||
		    BPF_OP(trial->program.insns[at].code) == BPF_MOD)
			return false;
	return !tester->machine.real_kernel && !trial->boost;
}

static void prepare_run(struct run *run, const struct input *input, bool wanted)
{
	run->buffer = input_bytes(input);
	run->wanted = wanted;
	mock_fill(run->context, run->map);
}

/* An unspecified outcome may depend on addresses, but never on data that is not the program's. */
static void look_for_leak(struct tester *tester, const struct trial *trial, const struct run *first,
			  struct verdict *verdict)
{
	const struct input *input = &trial->inputs[verdict->input];
	struct execution execution = {};
	struct run *second = &execution.runs[verdict->input];
	struct trial dirtier = *trial;

	dirtier.dirt++;
	prepare_run(second, input, true);
	tester->execute(tester, &dirtier, &execution);
	if (second->result != first->result || second->fault != first->fault ||
	    memcmp(second->buffer, first->buffer, input->length))
		find(verdict, FOUND_MISCONDUCT, "the outcome depends on what was left lying about");
	free(second->buffer);
}

static void judge_compiler(const struct trial *trial, const struct execution *execution,
			   bool malformed, struct verdict *verdict)
{
	int error = execution->error;
	bool excused = trial->may_refuse || malformed || error == -EUNVERIFIED ||
		       (error == -E2BIG && trial->may_exceed &&
			strstr(execution->log, trial->may_exceed));

	*verdict = (struct verdict){ .error = error, .refused_insn = execution->refused_insn };
	if (error == -EFAULT || (error && !execution->log[0]))
		find(verdict, FOUND_COMPILER_FAULT, "compiler fault: %s", execution->log);
	else if (error && !excused)
		find(verdict, FOUND_REFUSAL, "refused: %s", execution->log);
	else if (!error && malformed)
		find(verdict, FOUND_ACCEPTANCE, "a malformed program was accepted");
}

void judge(struct tester *tester, const struct trial *trial, struct verdict *verdict)
{
	bool malformed = !well_formed_program(&trial->program);
	bool try_endless = !trial->endless && can_try_endless(tester, trial);
	bool look_for_leaks = !tester->machine.real_kernel;
	struct outcome expected[MAX_INPUTS];
	struct execution execution = {};
	u8 *buffers[MAX_INPUTS];
	u32 steps = MAX_STEPS;

	for (u32 i = 0; i < trial->input_count; i++) {
		buffers[i] = input_bytes(&trial->inputs[i]);
		reference_within(steps, &tester->machine, trial, i, buffers[i], &expected[i]);
		/* What is endless on one input mostly is on the rest. */
		if (expected[i].ending == ENDING_TOO_LONG && trial->hasty)
			steps = MAX_STEPS / 20;
		malformed |= expected[i].ending == ENDING_MALFORMED;
		prepare_run(&execution.runs[i], &trial->inputs[i],
			    !malformed && should_run(trial, expected[i].ending));
		if (try_endless && expected[i].ending == ENDING_TOO_LONG) {
			execution.runs[i].wanted = execution.runs[i].endless = true;
			try_endless = false;
		}
	}
	tester->execute(tester, trial, &execution);
	judge_compiler(trial, &execution, malformed, verdict);

	for (u32 i = 0; i < trial->input_count; i++) {
		const struct run *run = &execution.runs[i];

		if (run->wanted && !verdict->finding && !verdict->error) {
			verdict->input = i;
			verdict->expected = expected[i];
			compare(trial, run, buffers[i], verdict);
			if (look_for_leaks && expected[i].ending == ENDING_UNSPECIFIED) {
				look_for_leak(tester, trial, run, verdict);
				look_for_leaks = false;
			}
		}
		free(run->buffer);
		free(buffers[i]);
	}
}

bool fail(struct tester *tester, const char *format, ...)
{
	va_list arguments;

	printf("# FAILED on %s: ", tester->name);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	tester->failures++;
	return false;
}

static void print_replay(const struct tester *tester, const struct trial *trial, u32 index)
{
	const struct input *input = &trial->inputs[index];

	printf("# difftest --target %s%s --layout %u --place %u --length %u", tester->name,
	       trial->boost ? " --boost" : "", trial->layout, input->place, input->length);
	if (trial->disabled_passes)
		printf(" --disable %#llx", trial->disabled_passes);
	if (input->fragment)
		printf(" --fragment %u", input->fragment);
	if (input->pattern_size)
		fputs(" --mem ", stdout);
	print_hex(stdout, input->pattern, input->pattern_size);
	if (trial->program.constants_size)
		fputs(" --constants ", stdout);
	print_hex(stdout, trial->program.constants, trial->program.constants_size);
	fputs(trial->program.classic ? " --classic '" : " --hex '", stdout);
	print_encoded(stdout, &trial->program);
	puts("'");
}

static void report(struct tester *tester, const struct trial *original, struct verdict *verdict,
		   const char *name)
{
	struct trial trial = *original;

	if (trial.program.count > MAX_SHRUNK_INSNS) {
		fail(tester, "%s (passes off: %#llx): %s", name, trial.disabled_passes,
		     verdict->message);
		return;
	}
	trial.program = (struct program){};
	program_copy(&trial.program, &original->program);
	if (!tester->keep_whole)
		shrink(tester, &trial, verdict);
	fail(tester, "%s: %s", name, verdict->message);
	print_listing(stdout, &trial.program);
	if (tester->explain)
		tester->explain(tester, &trial);
	print_replay(tester, &trial, verdict->input);
	program_free(&trial.program);
}

bool check_once(struct tester *tester, const struct trial *trial, const char *name)
{
	struct verdict verdict;

	judge(tester, trial, &verdict);
	tester->runs += verdict.runs;
	tester->compared_runs += verdict.compared_runs;
	tester->faulting_runs += verdict.faulting_runs;
	tester->refusals += verdict.error && !trial->disabled_passes;
	if (verdict.finding)
		report(tester, trial, &verdict, name);
	return !verdict.finding;
}

bool check(struct tester *tester, struct trial *trial, const char *name)
{
	u64 number = tester->programs++, optional = tester->optional_passes, left = optional;
	struct rng rng = { number };
	bool right;

	trial->disabled_passes = 0;
	trial->hasty = tester->sample && number % tester->sample;
	right = check_once(tester, trial, name);
	if (trial->hasty)
		return right;
	tester->with_passes_off += right && optional;
	for (u32 skipped = tester->each_pass ? 0 : below(&rng, hweight64(left) + 2); skipped;
	     skipped--)
		left &= left - 1;

	/* Each pass alone, and last a mixture or all of them. */
	while (right && optional) {
		trial->disabled_passes = left ? left & -left :
						optional & pick(&rng, -1, random_bits(&rng));
		right = check_once(tester, trial, name);
		if (!left || !tester->each_pass)
			break;
		left &= left - 1;
	}
	return right;
}
