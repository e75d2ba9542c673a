/* SPDX-License-Identifier: GPL-2.0 */
/* The packet that steers the programs of tail_calls.bpf.c, and in which they leave their trace. */
#ifndef TAIL_CALLS_H
#define TAIL_CALLS_H

#define STAGES		3		/* each is in the slot of its number */
#define EMPTY_KEY	STAGES
#define SLOTS		(STAGES + 1)
#define BAD_KEY		SLOTS
#define ATTEMPTS	3		/* a stage then returns its number plus FIRST_RESULT */
#define FIRST_RESULT	100

#define SCRIPT_KEYS	128
#define MAX_VISITS	64

struct script {
	__u8 keys[SCRIPT_KEYS];		/* one for each tail call */
	__u8 keys_used, visit_count;
	__u8 results;			/* the sum of what subprograms returned */
	struct visit {
		__u8 stage;
		/* How far its stack lies below the context, which is on the kernel's stack. */
		__u8 depth_low, depth_high;
	} visits[MAX_VISITS];
};

#endif
