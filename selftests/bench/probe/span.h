/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_SPAN_H
#define BENCH_SPAN_H

#include <linux/types.h>

/* A function of up to four words, such as any BPF engine's entry. */
struct call {
	const void *function;
	bool wide;			/* it returns 64 bits */
	void *args[4];
};

/* The number that the next span will have. */
extern u32 next_span;

void span_begin(void);
void span_end(void);

/* Takes two spans, the first around an empty function. Returns the result's low 32 bits. */
u32 span_call(const struct call *call);

#endif
