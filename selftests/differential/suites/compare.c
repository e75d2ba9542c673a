// SPDX-License-Identifier: GPL-2.0
/* Compares one run with the reference's, as far as the program's meaning is defined. */
#include "trial.h"

/* A frame that is cut down keeps at least so many bytes. */
#define LIMITED_FRAME 128

static bool differs(char *message, const char *what, const u8 *got, const u8 *expected, u32 from,
		    u32 to)
{
	if (!memcmp(got + from, expected + from, to - from))
		return false;
	while (got[from] == expected[from])
		from++;
	sprintf(message, "byte %u of the %s is %#x, not %#x", from, what, got[from],
		expected[from]);
	return true;
}

static bool memory_differs(const struct run *run, u32 length, bool boost, char *message)
{
	const struct outcome *expected = run->expected;
	const u8 *buffer = run->expected_buffer;

	if (differs(message, "buffer", run->buffer, buffer, 0, expected->ignored_start) ||
	    differs(message, "buffer", run->buffer, buffer, expected->ignored_end, length))
		return true;
	for (u32 at = 0; at < expected->globals_size; at++)
		if (!expected->holds_address[at] &&
		    differs(message, "globals", run->globals, expected->globals, at, at + 1))
			return true;
	if (!boost)
		return false;
	return differs(message, "context", run->context, expected->context, 0, MOCK_CONTEXT_SIZE) ||
	       differs(message, "map", run->map, expected->map, 0, MOCK_MAP_SIZE);
}

static const char *describe_fault(u32 fault, char *text)
{
	static const char *const kinds[] = { "nameless", "bounds", "alignment", "budget", "trap" };
	u32 kind = PJ_FAULT_KIND(fault);

	sprintf(text, "%s fault at %u", kinds[kind < ARRAY_SIZE(kinds) ? kind : 0],
		PJ_FAULT_INSN(fault));
	return fault ? text : "no fault";
}

enum excuse compare_run(const struct run *run, u32 length, bool boost, char *message)
{
	bool exhausted = PJ_FAULT_KIND(run->fault) == PJ_FAULT_BUDGET;
	const struct outcome *expected = run->expected;
	char texts[2][40];

	if (run->fault && run->result) {
		sprintf(message, "result %#llx after a fault", run->result);
		return EXCUSE_NONE;
	}
	if (expected->most_steps && expected->steps > expected->most_steps) {
		if (!exhausted)
			sprintf(message, "a budget of %u lasted for %u steps or more", run->budget,
				expected->steps);
		return EXCUSE_NONE;
	}
	if (expected->ending == ENDING_UNSPECIFIED || expected->ending == ENDING_TOO_LONG)
		return expected->excuse;
	if (expected->may_exhaust_budget && exhausted)
		return EXCUSE_BUDGET;
	if (run->frames_limited && expected->deepest > LIMITED_FRAME &&
	    PJ_FAULT_KIND(run->fault) == PJ_FAULT_BOUNDS && run->fault != expected->fault)
		return EXCUSE_LIMITED_FRAMES;

	if (run->fault != expected->fault)
		sprintf(message, "%s, expected %s", describe_fault(run->fault, texts[0]),
			describe_fault(expected->fault, texts[1]));
	else if (run->result != expected->result && expected->excuse != EXCUSE_RETURNED_ADDRESS)
		sprintf(message, "result %#llx, expected %#llx", run->result, expected->result);
	else
		memory_differs(run, length, boost, message);
	return expected->excuse;
}

void print_excuses(const u64 excused[EXCUSES])
{
	const char *before = "# excused: ";

	for (enum excuse why = EXCUSE_NONE + 1; why < EXCUSES; why++) {
		if (!excused[why])
			continue;
		printf("%s%llu %s", before, excused[why], excuse_names[why]);
		before = "; ";
	}
	if (before[0] == ';')
		putchar('\n');
}
