// SPDX-License-Identifier: GPL-2.0
/* Raw programs with globals. Each gets the number of its CPU as the length of its buffer. */
#include "globals.h"

#define EVERY_BYTE 0x0101010101010101ULL

volatile struct shared shared = { .pointer = (unsigned long long)&shared.small_pattern };

int contend(const unsigned char *buffer, unsigned long cpu)
{
	volatile unsigned int *small = (unsigned int *)shared.pointer;
	unsigned long long pattern = shared.pattern, seen = shared.exchanges, found;
	unsigned int small_pattern = *small, index = shared.index;

	if (pattern != (pattern & 0xff) * EVERY_BYTE ||
	    small_pattern != (small_pattern & 0xff) * (unsigned int)EVERY_BYTE)
		__sync_fetch_and_add(&shared.torn, 1);
	shared.pattern = ((seen + cpu) & 0xff) * EVERY_BYTE;
	*small = ((seen + cpu) & 0xff) * (unsigned int)EVERY_BYTE;

	shared.index = index ^ 0x7ffffff0;
	if (index < sizeof(shared.table))
		shared.table[index] = 1;

	__sync_fetch_and_add(&shared.runs, 1);
	__sync_fetch_and_add(&shared.strides, STRIDE);
	__sync_fetch_and_add(&shared.small_runs, 1);
	while ((found = __sync_val_compare_and_swap(&shared.exchanges, seen, seen + 1)) != seen)
		seen = found;
	return 0;
}
