// SPDX-License-Identifier: GPL-2.0
#include <err.h>

#include "pcap_filter.h"
#include "trial.h"

#define MAX_STEPS	200000
/* For a run that would otherwise take long to exhaust its budget. */
#define SMALL_BUDGET	5000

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
	input->budget = 0;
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

void add_heap(const struct machine *machine, struct trial *trial, u32 place)
{
	struct heap_layout layout;
	struct rng rng = { place / 8 };
	struct heap heap;

	generate_layout(trial->layout, machine, &layout);
	generate_heap(&rng, &layout, &heap);
	add_input(trial, (u8 *)&heap, sizeof(heap), ALIGN_DOWN(place, 8));
	trial->boost = trial->has_heap = true;
}

static bool agree(const struct outcome *a, const struct outcome *b)
{
	return a->ending == b->ending && a->excuse == b->excuse && a->result == b->result &&
	       a->fault == b->fault && a->ignored_start == b->ignored_start &&
	       a->ignored_end == b->ignored_end &&
	       !memcmp(a->context, b->context, sizeof(a->context)) &&
	       !memcmp(a->globals, b->globals, sizeof(a->globals)) &&
	       !memcmp(a->map, b->map, sizeof(a->map));
}

/* A program may ask which of two objects lies lower, as long as every answer ends alike. */
static void try_other_orders(struct machine *machine, const struct program *program,
			     const struct input *input, const u8 *buffer, struct outcome *outcome)
{
	while (++machine->orders < BIT(outcome->orders_asked) && has_ended(outcome)) {
		u8 *other_buffer = input_bytes(input);
		struct outcome other;

		interpret(machine, program, other_buffer, input->length, input->place % 8, &other);
		outcome->orders_asked = max(outcome->orders_asked, other.orders_asked);
		outcome->steps = min(outcome->steps, other.steps);
		outcome->trips = max(outcome->trips, other.trips);
		if (!agree(outcome, &other) || memcmp(buffer, other_buffer, input->length)) {
			outcome->ending = ENDING_UNSPECIFIED;
			outcome->excuse = EXCUSE_ORDER;
		}
		free(other_buffer);
	}
	/* Another order may end sooner. */
	if (outcome->orders_asked && !has_ended(outcome))
		outcome->steps = 0;
}

static void reference_within(u32 steps, const struct machine *machine, const struct trial *trial,
			     u32 index, u8 *buffer, struct outcome *outcome)
{
	const struct input *input = &trial->inputs[index];
	struct machine with_door = *machine;

	if (trial->program.classic)
		return interpret_classic(&trial->program, buffer, input->length, outcome);
	with_door.boost = trial->boost;
	with_door.has_heap = trial->has_heap;
	with_door.engine = trial->engine;
	with_door.traceable = trial->traceable;
	with_door.max_steps = max(trial->max_steps ?: steps, 2 * trial->program.count);
	interpret(&with_door, &trial->program, buffer, input->length, input->place % 8, outcome);
	try_other_orders(&with_door, &trial->program, input, buffer, outcome);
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

static void compare(const struct trial *trial, const struct run *run, struct verdict *verdict)
{
	u32 length = trial->inputs[verdict->input].length;
	char message[MESSAGE_SIZE] = "";
	enum excuse excuse = compare_run(run, length, trial->boost, message);

	verdict->runs++;
	verdict->excused[excuse]++;
	verdict->compared_runs += !excuse;
	verdict->faulting_runs += !excuse && run->fault;
	verdict->result = run->result;
	verdict->fault = run->fault;
	if (run->misconduct[0])
		find(verdict, FOUND_MISCONDUCT, "%s", run->misconduct);
	if (message[0])
		find(verdict, FOUND_DIFFERENCE, "%s", message);
	if (trial->program.classic && !excuse && !run->fault && !run->expected->linux_only &&
	    libpcap_filter(&trial->program, run->expected_buffer, length) != run->result)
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
	return !tester->machine.real_kernel && !trial->boost && !trial->endless;
}

void prepare_run(struct run *run, const struct input *input)
{
	run->buffer = input_bytes(input);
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
	prepare_run(second, input);
	second->wanted = true;
	second->budget = first->budget;
	tester->execute(tester, &dirtier, &execution);
	if (second->result != first->result || second->fault != first->fault ||
	    memcmp(second->globals, first->globals, trial->program.globals_size) ||
	    memcmp(second->buffer, first->buffer, input->length))
		find(verdict, FOUND_MISCONDUCT, "the outcome depends on what was left lying about");
	free(second->buffer);
}

/* A store to the constants is refused only if no run can get past it. */
static bool is_fair_refusal(const struct trial *trial, const struct execution *execution)
{
	if (execution->error == -E2BIG)
		return trial->may_exceed && strstr(execution->log, trial->may_exceed);
	for (u32 i = 0; i < trial->input_count; i++)
		if (execution->runs[i].expected->ending == ENDING_RETURNED)
			return false;
	return strstr(execution->log, "read-only constants");
}

static void judge_compiler(const struct trial *trial, const struct execution *execution,
			   bool malformed, struct verdict *verdict)
{
	int error = execution->error;
	bool excused = trial->may_refuse || malformed || error == -EUNVERIFIED ||
		       is_fair_refusal(trial, execution);

	*verdict = (struct verdict){ .error = error, .refused_insn = execution->refused_insn };
	if (error == -EFAULT || (error && !execution->log[0]))
		find(verdict, FOUND_COMPILER_FAULT, "compiler fault: %s", execution->log);
	else if (error && !excused)
		find(verdict, FOUND_REFUSAL, "refused: %s", execution->log);
	else if (!error && malformed)
		find(verdict, FOUND_ACCEPTANCE, "a malformed program was accepted");
}

static u32 budget_of(const struct trial *trial, const struct input *input, bool endless)
{
	if (!trial->takes_budget)
		return PREDJIT_MAX_BUDGET;
	return endless ? SMALL_BUDGET : input->budget ?: PREDJIT_MAX_BUDGET;
}

/* Fills in each run, with what the reference expects of it. Returns false if it is malformed. */
static bool prepare_runs(const struct tester *tester, const struct trial *trial, struct run *runs,
			 struct outcome *expected)
{
	bool valid = well_formed_program(&trial->program);
	bool try_endless = can_try_endless(tester, trial);
	u64 cost = valid ? program_cost(&trial->program) : 0;
	u32 steps = MAX_STEPS;

	for (u32 i = 0; i < trial->input_count; i++) {
		const struct input *input = &trial->inputs[i];
		u8 *buffer = input_bytes(input);
		struct run *run = &runs[i];

		reference_within(steps, &tester->machine, trial, i, buffer, &expected[i]);
		/* What is endless on one input mostly is on the rest. */
		if (expected[i].ending == ENDING_TOO_LONG && trial->hasty)
			steps = MAX_STEPS / 20;
		valid &= expected[i].ending != ENDING_MALFORMED;
		prepare_run(run, input);
		run->expected = &expected[i];
		run->expected_buffer = buffer;
		run->endless = try_endless && expected[i].ending == ENDING_TOO_LONG;
		run->wanted = valid && (run->endless || should_run(trial, expected[i].ending));
		run->budget = budget_of(trial, input, run->endless);
		bound_budget(trial, cost, input->length, run->budget, &expected[i]);
		try_endless &= !run->endless;
	}
	return valid;
}

void judge(struct tester *tester, const struct trial *given, struct verdict *verdict)
{
	bool look_for_leaks = !tester->machine.real_kernel && !tester->runs_no_code;
	struct outcome expected[MAX_INPUTS];
	struct execution execution = {};
	struct trial trial = *given;
	bool valid;

	if (tester->always_budgets) {
		trial.takes_budget = true;
		trial.short_budget = 0;
	}
	valid = prepare_runs(tester, &trial, execution.runs, expected);
	tester->execute(tester, &trial, &execution);
	judge_compiler(&trial, &execution, !valid, verdict);

	for (u32 i = 0; i < trial.input_count; i++) {
		const struct run *run = &execution.runs[i];

		if (run->wanted && !verdict->finding && !verdict->error) {
			verdict->input = i;
			verdict->expected = expected[i];
			compare(&trial, run, verdict);
			if (look_for_leaks && !verdict->finding && expected[i].excuse &&
			    expected[i].ending != ENDING_TOO_LONG) {
				look_for_leak(tester, &trial, run, verdict);
				look_for_leaks = false;
			}
		}
		free(run->buffer);
		free((u8 *)run->expected_buffer);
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
	if (trial->takes_budget)
		printf(" --budget %u --short %u", input->budget ?: PREDJIT_MAX_BUDGET,
		       trial->short_budget);
	if (input->fragment)
		printf(" --fragment %u", input->fragment);
	if (trial->has_heap) {
		fputs(" --heap", stdout);
	} else if (input->pattern_size) {
		fputs(" --mem ", stdout);
		print_hex(stdout, input->pattern, input->pattern_size);
	}
	if (trial->program.constants_size)
		fputs(" --constants ", stdout);
	print_hex(stdout, trial->program.constants, trial->program.constants_size);
	if (trial->program.globals_size)
		fputs(" --globals ", stdout);
	print_hex(stdout, trial->program.globals, trial->program.globals_size);
	if (trial->program.pointer_count)
		fputs(" --pointers ", stdout);
	print_hex(stdout, (const u8 *)trial->program.pointers,
		  trial->program.pointer_count * sizeof(*trial->program.pointers));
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

bool check_with_verdict(struct tester *tester, const struct trial *trial, const char *name,
			struct verdict *verdict)
{
	judge(tester, trial, verdict);
	tester->runs += verdict->runs;
	tester->compared_runs += verdict->compared_runs;
	tester->faulting_runs += verdict->faulting_runs;
	for (enum excuse why = 0; why < EXCUSES; why++)
		tester->excused[why] += verdict->excused[why];
	tester->refusals += verdict->error && !trial->disabled_passes;
	if (verdict->finding)
		report(tester, trial, verdict, name);
	return !verdict->finding;
}

bool check_once(struct tester *tester, const struct trial *trial, const char *name)
{
	struct verdict verdict;

	return check_with_verdict(tester, trial, name, &verdict);
}

static bool has_local_calls(const struct program *program)
{
	for (u32 i = 0; !program->classic && i < program->count; i++) {
		const struct bpf_insn *insn = &program->insns[i];

		if (insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_CALL)
			return true;
	}
	return false;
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
	/* Few programs are so large that a function of theirs would be called otherwise. */
	if (right && optional && has_local_calls(&trial->program)) {
		trial->disabled_passes = BIT_ULL(PJ_PASS_INLINE);
		right = check_once(tester, trial, name);
	}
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
