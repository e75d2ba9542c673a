/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory that the tester shares with a runner. A byte on the runner's
 * standard input starts the runs; a byte back says that they are over. Numbers
 * are u64 in the runner's byte order, so that the layout is the same for all.
 */
#ifndef MAILBOX_H
#define MAILBOX_H

#include "mock.h"

#define MAILBOX_FD	3
#define MAILBOX_RUNS	8
#define GUEST_PAGE	4096
#define MAX_CODE_SIZE	(32 << 20)
#define CODE_AREAS	2		/* within a direct call of the routines, and not */
#define BUFFER_AREAS	4
#define BUFFER_AREA_SIZE (PREDJIT_MAX_BUFFER + 2 * GUEST_PAGE)
#define MARGIN		32		/* at least this much is watched on each side of a buffer */

enum misconduct {
	BEHAVED,
	CHANGED_REGISTER,		/* detail: its number */
	WROTE_CALLER_STACK,		/* detail: the offset from the stack pointer */
	DIVIDED_BY_ZERO,
	MISALIGNED_ATOMIC,
	WRONG_SKB,
	NEEDED_KERNEL_CODE,		/* for a callback. That is no fault, but there is none. */
	CRASHED,			/* detail: the signal */
};

struct mailbox_run {
	u64 entry;
	/* The window is the buffer and its margins, in u64s, copied to its address and back. */
	u64 window_address, window_size;
	u64 buffer, length;
	u64 budget;			/* 0 if the code takes none */
	u64 engine;			/* enum mock_engine */
	u64 misconduct, detail, crash_pc, crash_address;
	u64 result;
	u32 fault, unused;
	u8 context[MOCK_SKB_SIZE];
	u8 map[MOCK_MAP_SIZE];
	u8 globals[MAX_TEST_GLOBALS];	/* copied to globals_window and back */
	u8 window[PREDJIT_MAX_BUFFER + 2 * (MARGIN + 8)];
	u8 packet[PREDJIT_MAX_BUFFER];	/* classic: all of it, fragments included */
};

struct mailbox {
	/* The runner sees this page read-only, between two that it cannot touch. */
	u8 constants[GUEST_PAGE];

	/* The runner fills these in before its first byte. */
	u64 routines[PJ_ROUTINE_COUNT], callees[MOCK_CALLEE_COUNT];
	u64 code_areas[CODE_AREAS], buffer_areas[BUFFER_AREAS], constants_page;
	u64 globals_window;		/* it ends where a page does */

	u64 door, has_heap, code_address, code_size, run_count, dirt;
	u64 runs_done;
	struct mailbox_run runs[MAILBOX_RUNS];
	u8 code[MAX_CODE_SIZE];
};

#endif
