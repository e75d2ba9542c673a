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

#define TRACES		"it traces the kernel, and may run in an NMI or inside the scheduler"
#define TRAMPOLINE	"a trampoline calls it at its original address"

#define TYPE(name, layout, ...)	[BPF_PROG_TYPE_##name] = { layout, __VA_ARGS__ }
#define LEFT_OUT(name, why)	[BPF_PROG_TYPE_##name] = { .obstacle = why }
#define PACKETS_OF(name)	.packets = BPF_PROG_TYPE_##name

static const struct pj_program_type types[] = {
	TYPE(XDP,		XDP_BUFF,	PACKETS_OF(XDP)),
	TYPE(SCHED_CLS,		SKB_WITH_META,	PACKETS_OF(SCHED_CLS)),
	TYPE(SCHED_ACT,		SKB_WITH_META,	PACKETS_OF(SCHED_CLS)),
	TYPE(LWT_IN,		SKB_WITH_END,	PACKETS_OF(SCHED_CLS)),
	TYPE(LWT_OUT,		SKB_WITH_END,	PACKETS_OF(SCHED_CLS)),
	TYPE(LWT_XMIT,		SKB_WITH_END,	PACKETS_OF(SCHED_CLS)),
	TYPE(SOCKET_FILTER,	SKB,		PACKETS_OF(SOCKET_FILTER)),
	TYPE(SK_SKB,		SPILLING_SKB,	PACKETS_OF(SCHED_CLS)),
	/* In some kernels, a test run of these two leaves data_end unset. */
	TYPE(CGROUP_SKB,	SKB,		PACKETS_OF(SOCKET_FILTER)),
	TYPE(LWT_SEG6LOCAL,	SKB,		PACKETS_OF(SCHED_CLS)),

	TYPE(CGROUP_SOCK,	PLAIN,		.attach_type = BPF_CGROUP_INET_SOCK_CREATE),
	TYPE(CGROUP_SOCK_ADDR,	SPILLING,	.attach_type = BPF_CGROUP_INET4_CONNECT),
	TYPE(CGROUP_SOCKOPT,	SPILLING,	.attach_type = BPF_CGROUP_SETSOCKOPT),
	TYPE(CGROUP_SYSCTL,	SPILLING,	.attach_type = BPF_CGROUP_SYSCTL),
	TYPE(CGROUP_DEVICE,	PLAIN,		.attach_type = BPF_CGROUP_DEVICE),
	TYPE(SOCK_OPS,		SPILLING,	.attach_type = BPF_CGROUP_SOCK_OPS),
	TYPE(SK_MSG,		PLAIN,		.attach_type = BPF_SK_MSG_VERDICT),
	TYPE(SK_REUSEPORT,	PLAIN,		.attach_type = BPF_SK_REUSEPORT_SELECT),
	TYPE(SK_LOOKUP,		PLAIN,		.attach_type = BPF_SK_LOOKUP),
	TYPE(FLOW_DISSECTOR,	DISSECTOR,	.attach_type = BPF_FLOW_DISSECTOR),
#ifdef CONFIG_NETFILTER_BPF_LINK
	TYPE(NETFILTER,		PLAIN,		.attach_type = BPF_NETFILTER),
#endif

	LEFT_OUT(UNSPEC,	"its type is newer than those that boost knows"),
	LEFT_OUT(KPROBE,	TRACES),
	LEFT_OUT(TRACEPOINT,	TRACES),
	LEFT_OUT(RAW_TRACEPOINT, TRACES),
	LEFT_OUT(RAW_TRACEPOINT_WRITABLE, TRACES),
	LEFT_OUT(PERF_EVENT,	TRACES),
	LEFT_OUT(TRACING,	TRACES),
	LEFT_OUT(LSM,		TRAMPOLINE),
	LEFT_OUT(STRUCT_OPS,	TRAMPOLINE),
	LEFT_OUT(EXT,		"the program that it extends jumps to its original address"),
	LEFT_OUT(SYSCALL,	"it may sleep, so no grace period shows that it has left our code"),
	LEFT_OUT(LIRC_MODE2,	"it decodes infrared signals, and boost is for networking"),
};

static_assert(ARRAY_SIZE(types) <= PJ_PROGRAM_TYPES);

const struct pj_program_type *pj_program_type(enum bpf_prog_type type)
{
	return &types[type < ARRAY_SIZE(types) ? type : BPF_PROG_TYPE_UNSPEC];
}
