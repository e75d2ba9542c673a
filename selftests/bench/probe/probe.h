/* SPDX-License-Identifier: GPL-2.0 */
/* What the runner asks of the probe module. Both are built for one board, so pointers will do. */
#ifndef BENCH_PROBE_H
#define BENCH_PROBE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PROBE_NAME	"predjit-probe"

/* The first round warms the TLB, and fills the maps. */
#define PROBE_ROUNDS	4

/* The two ends of a veth pair. */
#define PROBE_SENDER	"bench0"
#define PROBE_RECEIVER	"bench1"
/* A dummy device, to which forwarded packets are routed. */
#define PROBE_EXIT	"bench2"

enum probe_subject {
	PROBE_RAW, /* predjit's code */
	PROBE_RAW_UNALIGNED, /* with both images compiled, on a packet that starts on a word */
	PROBE_CLASSIC,
	PROBE_RAW_CALL, /* the same, through the exported call */
	PROBE_CLASSIC_CALL,
	PROBE_KERNEL_CLASSIC, /* the kernel's code for a classic filter */
	PROBE_XDP, /* whatever a loaded program now runs */
	PROBE_TC,
	PROBE_SOCKET,
	PROBE_NATIVE, /* gcc's code */
	PROBE_SEND, /* the way across the veth pair; the result is 1 if it got through */
	PROBE_SEND_TO_DROP, /* the same, into a netfilter hook that only drops */
	PROBE_FORWARD, /* the same, and on by a route; the result is 1 if it left by the exit */
};

struct probe_load {
	__u32 subject;		/* enum probe_subject */
	__u32 number;		/* a program's descriptor, or the number of a native function */
	__u64 disabled_passes;
	const void *insns, *constants, *globals, *pointers;
	__u32 count, constants_size, globals_size, pointer_count;
	__u32 flags;		/* PREDJIT_COMPILE_* */

	/* Output */
	__u32 code_size;	/* 0 if the kernel interprets the program */
	__u32 compile_memory;
	char log[256];
};

/*
 * Marked spans are numbered from 0. Each round takes two: a call of a function
 * that only returns, then the same call of the subject, on a fresh packet.
 */
struct probe_run {
	const void *packet;
	__u32 size;

	/* Output */
	__u32 first_span;
	__u32 digest;		/* of the packet, its mark and priority, after the last round */
	__u32 results[PROBE_ROUNDS];
};

/* An open file takes one subject. */
#define PROBE_IOC_LOAD	_IOWR('b', 0, struct probe_load)
#define PROBE_IOC_RUN	_IOWR('b', 1, struct probe_run)
/* For spans in user space. The first returns the span's number. */
#define PROBE_IOC_BEGIN	_IO('b', 2)
#define PROBE_IOC_END	_IO('b', 3)

#endif
