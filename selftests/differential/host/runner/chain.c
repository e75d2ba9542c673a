// SPDX-License-Identifier: GPL-2.0
/* Lays out the prog arrays of mock_chain.h, and stands in for the targets of tail calls. */
#include "cpu.h"
#include "mock_chain.h"

#define AT(address) (*(unsigned long *)(unsigned long)(address))

static u64 run_target(u32 context, unsigned long count, u32 program, bool boosted)
{
	bool shared = count > MOCK_TAIL_CALL_LIMIT;
	u64 made = shared ? AT(count) : count;
	u64 result = mock_target(context, (program - MOCK_PROGRAM_AT(0)) / 64, boosted, &made);

	if (shared)
		AT(count) = made;
	return spoil(result);
}

static unsigned long extended(u64 result)
{
	if (current_run->engine & MOCK_SHARES_COUNT)
		return result;
#ifdef __mips__
	return (s32)result;
#else
	return (u32)result;
#endif
}

static unsigned long boosted_code(unsigned long context, unsigned long count, unsigned long program)
{
	return extended(run_target(context, count, program, true));
}

static unsigned long bridge(unsigned long context, unsigned long count, unsigned long program)
{
	return extended(run_target(context, count, program, false));
}

/* Returns the second argument of the run. */
unsigned long lay_out_chain(const struct mailbox_run *run)
{
	for (u32 array = 0; array < MOCK_ARRAYS; array++) {
		*(u32 *)(unsigned long)(MOCK_ARRAY_AT(array) + MOCK_MAX_ENTRIES) = MOCK_SLOTS(array);
		/* A slot past the end must never be read, so it looks usable. */
		for (u32 key = 0; key <= MOCK_SLOTS(array); key++)
			AT(MOCK_ARRAY_AT(array) + MOCK_FIRST_SLOT + key * WORD) =
				key == MOCK_EMPTY_SLOT ? 0 : MOCK_PROGRAM_AT(key % MOCK_PROGRAMS);
	}
	for (u32 number = 0; number < MOCK_PROGRAMS; number++) {
		unsigned long entry = MOCK_PROGRAM_AT(number) + MOCK_ENTRY;

		/* The kernel's own code is only 4-aligned. */
		AT(MOCK_PROGRAM_AT(number) + MOCK_BPF_FUNC) = number % 2 ? entry : entry + 4;
		AT(entry - WORD) = entry;
		AT(entry - 2 * WORD) = (unsigned long)boosted_code;
	}
	AT(MOCK_BRIDGE) = (unsigned long)bridge;
	AT(MOCK_COUNT) = mock_first_count(run->length);
	return mock_gets_address(run->engine, run->length) ? MOCK_COUNT : AT(MOCK_COUNT);
}
