/* SPDX-License-Identifier: GPL-2.0 */
/* What the programs with callbacks share with their tests. */
#ifndef CALLBACKS_H
#define CALLBACKS_H

#define ELEMENTS	8

/* The only global variable of a program. */
struct exchange {
	__u64 flags;
	__u32 count, last;		/* the iterations to ask for, and the one to stop at */

	__s64 result;			/* of the helper */
	__u32 sum;			/* from the callback */
	__u32 runs, errors;
};

#ifdef __bpf__
/* The PPC32 JIT overruns its buffer if a function's first call precedes its first use of r5. */
#define USE_R5()	asm volatile("r5 = 0" : : : "r5")

struct exchange io;

char _license[] SEC("license") = "GPL";
#endif

#endif
