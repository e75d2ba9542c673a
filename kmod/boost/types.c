// SPDX-License-Identifier: GPL-2.0
/*
 * The types of program. The kernel runs each one that boost takes through its bpf_func, without
 * letting it sleep, reads 32 bits of its result, and frees it with its last reference.
 */
#include <linux/filter.h>
#include <net/xdp.h>

#include "types.h"

#define IN_SKB(field)	offsetof(struct sk_buff, field)
#define IN_CB(field)	(IN_SKB(cb) + offsetof(struct bpf_skb_data_end, field))
#define IN_XDP(field)	offsetof(struct xdp_buff, field)
#define IN_FLOW(field)	offsetof(struct bpf_flow_dissector, field)

/* A context names data_end only if that is always where the linear part ends. */
#define XDP_BUFF	{ { IN_XDP(data), IN_XDP(data_end), IN_XDP(data_meta) }, 3 }
#define SKB_WITH_META	{ { IN_SKB(data), IN_CB(data_end), IN_CB(data_meta) }, 3 }
#define SKB_WITH_END	{ { IN_SKB(data), IN_CB(data_end) }, 2 }
#define SKB		{ { IN_SKB(data) }, 1 }
#define SPILLING_SKB	{ { IN_SKB(data) }, 1, .holds_spills = true }
#define DISSECTOR	{ { IN_FLOW(data), IN_FLOW(data_end) }, 2 }
#define SPILLING	{ .holds_spills = true }
#define PLAIN		{}

#define PACKETS_OF(name)	.packets = BPF_PROG_TYPE_##name

#define TRACES		"it traces the kernel, and may run in an NMI or inside the scheduler"
#define TRAMPOLINE	"a trampoline calls it at its original address"
#define UNKNOWN		"its type is newer than those that boost knows"
#define EXTENDS		"the program that it extends jumps to its original address"
#define SLEEPS		"it may sleep, so no grace period shows that it has left our code"
#define INFRARED	"it decodes infrared signals, and boost is for networking"

static const struct pj_program_type types[] = {
	[BPF_PROG_TYPE_XDP]			= { XDP_BUFF, PACKETS_OF(XDP) },
	[BPF_PROG_TYPE_SCHED_CLS]		= { SKB_WITH_META, PACKETS_OF(SCHED_CLS) },
	[BPF_PROG_TYPE_SCHED_ACT]		= { SKB_WITH_META, PACKETS_OF(SCHED_CLS) },
	[BPF_PROG_TYPE_LWT_IN]			= { SKB_WITH_END, PACKETS_OF(SCHED_CLS) },
	[BPF_PROG_TYPE_LWT_OUT]			= { SKB_WITH_END, PACKETS_OF(SCHED_CLS) },
	[BPF_PROG_TYPE_LWT_XMIT]		= { SKB_WITH_END, PACKETS_OF(SCHED_CLS) },
	[BPF_PROG_TYPE_SOCKET_FILTER]		= { SKB, PACKETS_OF(SOCKET_FILTER) },
	[BPF_PROG_TYPE_SK_SKB]			= { SPILLING_SKB, PACKETS_OF(SCHED_CLS) },
	/* In some kernels, a test run of these two leaves data_end unset. */
	[BPF_PROG_TYPE_CGROUP_SKB]		= { SKB, PACKETS_OF(SOCKET_FILTER) },
	[BPF_PROG_TYPE_LWT_SEG6LOCAL]		= { SKB, PACKETS_OF(SCHED_CLS) },

	[BPF_PROG_TYPE_CGROUP_SOCK]		= { PLAIN, BPF_CGROUP_INET_SOCK_CREATE },
	[BPF_PROG_TYPE_CGROUP_SOCK_ADDR]	= { SPILLING, BPF_CGROUP_INET4_CONNECT },
	[BPF_PROG_TYPE_CGROUP_SOCKOPT]		= { SPILLING, BPF_CGROUP_SETSOCKOPT },
	[BPF_PROG_TYPE_CGROUP_SYSCTL]		= { SPILLING, BPF_CGROUP_SYSCTL },
	[BPF_PROG_TYPE_CGROUP_DEVICE]		= { PLAIN, BPF_CGROUP_DEVICE },
	[BPF_PROG_TYPE_SOCK_OPS]		= { SPILLING, BPF_CGROUP_SOCK_OPS },
	[BPF_PROG_TYPE_SK_MSG]			= { PLAIN, BPF_SK_MSG_VERDICT },
	[BPF_PROG_TYPE_SK_REUSEPORT]		= { PLAIN, BPF_SK_REUSEPORT_SELECT },
	[BPF_PROG_TYPE_SK_LOOKUP]		= { PLAIN, BPF_SK_LOOKUP },
	[BPF_PROG_TYPE_FLOW_DISSECTOR]		= { DISSECTOR, BPF_FLOW_DISSECTOR },
#ifdef CONFIG_NETFILTER_BPF_LINK
	[BPF_PROG_TYPE_NETFILTER]		= { PLAIN, BPF_NETFILTER },
#endif

	[BPF_PROG_TYPE_UNSPEC]			= { .obstacle = UNKNOWN },
	[BPF_PROG_TYPE_KPROBE]			= { .obstacle = TRACES },
	[BPF_PROG_TYPE_TRACEPOINT]		= { .obstacle = TRACES },
	[BPF_PROG_TYPE_RAW_TRACEPOINT]		= { .obstacle = TRACES },
	[BPF_PROG_TYPE_RAW_TRACEPOINT_WRITABLE]	= { .obstacle = TRACES },
	[BPF_PROG_TYPE_PERF_EVENT]		= { .obstacle = TRACES },
	[BPF_PROG_TYPE_TRACING]			= { .obstacle = TRACES },
	[BPF_PROG_TYPE_LSM]			= { .obstacle = TRAMPOLINE },
	[BPF_PROG_TYPE_STRUCT_OPS]		= { .obstacle = TRAMPOLINE },
	[BPF_PROG_TYPE_EXT]			= { .obstacle = EXTENDS },
	[BPF_PROG_TYPE_SYSCALL]			= { .obstacle = SLEEPS },
	[BPF_PROG_TYPE_LIRC_MODE2]		= { .obstacle = INFRARED },
};

static_assert(ARRAY_SIZE(types) <= PJ_PROGRAM_TYPES);

const struct pj_program_type *pj_program_type(enum bpf_prog_type type)
{
	return &types[type < ARRAY_SIZE(types) ? type : BPF_PROG_TYPE_UNSPEC];
}
