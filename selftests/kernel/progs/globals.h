/* SPDX-License-Identifier: GPL-2.0 */
/* What globals.bpf.c and its test agree on. */
#ifndef GLOBALS_H
#define GLOBALS_H

/* Adding this changes both halves of a counter, and often carries. */
#define STRIDE		0x160000001ULL

struct shared {
	unsigned long long runs, strides, exchanges;
	unsigned long long pattern;	/* all its bytes are always alike */
	unsigned int small_runs, small_pattern;
	unsigned int torn;
	unsigned int index;		/* into table, and every other time out of bounds */
	unsigned long long pointer;	/* to small_pattern */
	unsigned char table[8];
};

#endif
