// SPDX-License-Identifier: GPL-2.0
#include "ir_machine.h"

/* No bytecode instruction grows to more nodes, not even a call that clears a frame. */
#define NODES_PER_STEP	512
/* How long to follow a run whose end the reference does not know. */
#define IDLE_STEPS	20000

void ir_check_post(struct ir_check *check, const struct trial *trial, const struct run *runs)
{
	/* A worker that crashed has taken its last snapshot with it. */
	check->last = (struct ir_snapshot){};
	check->failed = false;
	check->case_count = trial->input_count;
	for (u32 i = 0; i < trial->input_count; i++) {
		struct ir_case *one = &check->cases[i];

		one->ended = false;
		one->run = runs[i];
		one->run.wanted &= !!runs[i].expected;
		if (!one->run.wanted)
			continue;
		one->input = trial->inputs[i];
		one->expected = *runs[i].expected;
		memcpy(one->expected_buffer, runs[i].expected_buffer, one->input.length);
		one->run.expected = &one->expected;
		one->run.expected_buffer = one->expected_buffer;
		one->run.buffer = one->buffer;
	}
}

static void copy_outcome(struct run *to, const struct run *from, u32 length)
{
	to->result = from->result;
	to->fault = from->fault;
	to->frames_limited = from->frames_limited;
	memcpy(to->buffer, from->buffer, length);
	memcpy(to->context, from->context, sizeof(to->context));
	memcpy(to->map, from->map, sizeof(to->map));
	memcpy(to->globals, from->globals, sizeof(to->globals));
}

void ir_check_collect(const struct ir_check *check, struct run *runs, bool outcomes)
{
	for (u32 i = 0; i < check->case_count; i++) {
		const struct ir_case *one = &check->cases[i];

		if (one->run.misconduct[0])
			memcpy(runs[i].misconduct, one->run.misconduct, MESSAGE_SIZE);
		else if (check->failed || (outcomes && !one->ended))
			runs[i].wanted = false;
		else if (outcomes)
			copy_outcome(&runs[i], &one->run, one->input.length);
	}
}

static bool applies(const struct ir_check *check, const struct ir_case *one)
{
	if (!one->run.wanted || (one->expected.ending == ENDING_TOO_LONG && !check->stage.metered))
		return false;
	return check->request->door != PJ_DOOR_RAW || !check->stage.fast_version ||
	       one->input.place % 4 == PJ_IP_ALIGN;
}

/* Within how many bytecode instructions the run must end; 0 if that is unknown. */
static u64 deadline(const struct outcome *expected)
{
	if (expected->most_steps && expected->steps > expected->most_steps)
		return expected->most_steps;
	return has_ended(expected) ? expected->steps + 1 : 0;
}

static void run_case(struct ir_check *check, struct ir_case *one, const char *pass)
{
	struct outcome expected = one->expected;
	u8 *packet = input_bytes(&one->input);
	struct run run = {
		.budget = one->run.budget,
		.frames_limited = check->stage.frames_limited,
		.expected = &expected,
		.expected_buffer = one->expected_buffer,
	};
	struct ir_machine m;
	u64 steps;

	if (!check->stage.metered) {
		expected.may_exhaust_budget = false;
		expected.most_steps = 0;
	}
	steps = deadline(&expected);
	prepare_run(&run, &one->input);
	memcpy(run.globals, check->globals, check->request->globals_size);
	m.ir = &check->last;
	m.request = check->request;
	m.kernel = check->kernel;
	m.input = &one->input;
	m.packet = packet;
	m.run = &run;
	m.steps_left = (steps ? steps * NODES_PER_STEP : IDLE_STEPS) + 4 * m.ir->node_count;
	m.in_bounds = has_ended(&expected);
	ir_run(&m);

	if (m.ending == IR_ENDED) {
		compare_run(&run, one->input.length, check->request->door == PJ_DOOR_BOOST,
			    run.misconduct);
		if (m.in_bounds && !check->request->runs_alone && !run.misconduct[0] &&
		    run.fault == expected.fault && m.globals_accesses > expected.globals_accesses)
			sprintf(run.misconduct, "an access to the globals is repeated or divided");
		copy_outcome(&one->run, &run, one->input.length);
		one->ended = true;
	} else if (m.ending == IR_OUT_OF_STEPS && steps) {
		sprintf(run.misconduct, "the run does not end");
	}
	if (run.misconduct[0]) {
		snprintf(one->run.misconduct, MESSAGE_SIZE, "after %.20s: %.250s", pass,
			 run.misconduct);
		check->failed = true;
	}
	check->runs++;
	free(run.buffer);
	free(packet);
}

void ir_check_pass(void *owner, const struct pj_compiler *c, const char *pass)
{
	struct ir_check *check = owner;
	struct ir_snapshot ir;
	bool unchanged;

	if (check->failed || !ir_advance(&check->stage, c, pass))
		return;
	ir_snapshot_take(&ir, &check->stage, c, pass);
	unchanged = ir_snapshot_equal(&ir, &check->last);
	ir_snapshot_free(&check->last);
	check->last = ir;
	for (u32 i = 0; i < check->case_count && !unchanged && !check->failed; i++)
		if (applies(check, &check->cases[i]))
			run_case(check, &check->cases[i], pass);
}

void ir_check_finish(struct ir_check *check)
{
	ir_snapshot_free(&check->last);
}
