// SPDX-License-Identifier: GPL-2.0
/*
 * The signature of each helper that a boosted program may call.
 *
 * An argument has the greatest width that its BPF_CALL_n() has had in any kernel. A result
 * is PJ_INT64 unless the helper's source shows that less will do.
 *
 * Some have no row. A tail call becomes an instruction, and get_branch_snapshot may become a
 * call with other arguments. A probe of kptr_xchg, per_cpu_ptr or this_cpu_ptr would need a
 * kfunc's or a variable's number in the kernel's BTF, which a module cannot look up.
 */
#include "signatures.h"

/* Linux 6.1 lacks the names. */
#define BPF_FUNC_cgrp_storage_get	210
#define BPF_FUNC_cgrp_storage_delete	211

#define CTX		PJ_CONTEXT
#define MAP		PJ_MAP
#define PTR		PJ_POINTER
#define I32		PJ_INT32
#define I64		PJ_INT64
#define INT		PJ_SIGNED32
#define IN		PJ_BYTES_IN
#define OUT		PJ_BYTES_OUT
#define N32		PJ_SIZE32
#define N64		PJ_SIZE64

/* The rest of a row can start with more of the signature. */
#define ROW(id, name, returns, takes, ...) \
	{ name, .signature.helper = id, .signature.result = returns, \
	  .signature.arguments = { LIST takes }, __VA_ARGS__ }
#define LIST(...)		__VA_ARGS__
#define HELPER(name, ...)	ROW(BPF_FUNC_##name, #name, __VA_ARGS__)
#define LOAD(name, returns)	ROW(PJ_FUNC_##name, #name, returns, (CTX, I32))

#define STRUCT_OF(size)	.signature.struct_size = (size)
#define FOLLOWS		.signature.follows_pointers = true
#define DYNPTR		STRUCT_OF(sizeof(struct bpf_dynptr))

#define GIVES_SOCKET	.after = BPF_FUNC_sk_release
#define LOOKS_UP_IN(name) .type = BPF_PROG_TYPE_##name, .before = { BPF_FUNC_sk_lookup_tcp }
#define TAKES_SOCKET	LOOKS_UP_IN(SCHED_CLS), GIVES_SOCKET
#define SOCKET_OF(name, context) .type = BPF_PROG_TYPE_##name, \
	.socket_end = offsetof(struct context, sk) + sizeof(u64)
#define SOCKET_ARRAY	.map = PJ_PROBE_SOCKET_ARRAY
#define SOCKET_HASH	.map = PJ_PROBE_SOCKET_HASH
#define TAKES_TASK	.before = { BPF_FUNC_get_current_task_btf }
#define IN_VALUE(kind)	.map = (kind), .before = { BPF_FUNC_map_lookup_elem }
#define TAKES_RECORD	.map = PJ_PROBE_RING, .before = { BPF_FUNC_ringbuf_reserve }
#define TAKES_DYNPTR	DYNPTR, .map = PJ_PROBE_RING, .before = { BPF_FUNC_ringbuf_reserve_dynptr }
#define GIVES_DYNPTR	.after = BPF_FUNC_ringbuf_discard_dynptr

const struct pj_helper pj_helpers[PJ_MAX_HELPERS] = {
	HELPER(map_lookup_elem,		PTR, (MAP, PJ_KEY), .map = PJ_PROBE_HASH),
	HELPER(map_update_elem,		INT, (MAP, PJ_KEY, PJ_VALUE, I64), .map = PJ_PROBE_HASH),
	HELPER(map_delete_elem,		INT, (MAP, PJ_KEY), .map = PJ_PROBE_HASH),
	HELPER(ktime_get_ns,		I64, ()),
	HELPER(redirect,		INT, (I32, I64)),
	HELPER(redirect_map,		INT, (MAP, I64, I64), .map = PJ_PROBE_DEVICE),
	HELPER(get_smp_processor_id,	I32, ()),
	HELPER(get_prandom_u32,		I32, ()),
	HELPER(jiffies64,		I64, ()),

	/* Packets */
	HELPER(skb_load_bytes,		INT, (CTX, I32, OUT, N32)),
	HELPER(skb_store_bytes,		INT, (CTX, I32, IN, N32, I64)),
	HELPER(skb_pull_data,		INT, (CTX, I32)),
	HELPER(l3_csum_replace,		INT, (CTX, I32, I64, I64, I64)),
	HELPER(l4_csum_replace,		INT, (CTX, I32, I64, I64, I64)),
	HELPER(csum_diff,		I64, (IN, N32, IN, N32, I32)),
	HELPER(get_hash_recalc,		I32, (CTX)),
	HELPER(xdp_adjust_head,		INT, (CTX, I32)),
	HELPER(xdp_adjust_tail,		INT, (CTX, I32)),
	HELPER(xdp_adjust_meta,		INT, (CTX, I32)),
	HELPER(xdp_load_bytes,		INT, (CTX, I32, OUT, N32)),
	HELPER(xdp_store_bytes,		INT, (CTX, I32, IN, N32)),
	HELPER(xdp_get_buff_len,	I64, (CTX)),
	HELPER(skb_load_bytes_relative,	INT, (CTX, I32, OUT, N32, I32)),
	HELPER(skb_adjust_room,		INT, (CTX, I32, I32, I64)),
	HELPER(skb_change_head,		INT, (CTX, I32, I64)),
	HELPER(skb_change_tail,		INT, (CTX, I32, I64)),
	HELPER(skb_change_proto,	I64, (CTX, I32, I64)),
	HELPER(skb_change_type,		I64, (CTX, I32)),
	HELPER(skb_vlan_push,		INT, (CTX, I32, I32)),
	HELPER(skb_vlan_pop,		INT, (CTX)),
	HELPER(skb_ecn_set_ce,		I64, (CTX)),
	HELPER(skb_set_tstamp,		I64, (CTX, I64, I32)),
	HELPER(csum_update,		I64, (CTX, I32)),
	HELPER(csum_level,		I64, (CTX, I64)),
	HELPER(set_hash,		I64, (CTX, I32)),
	HELPER(set_hash_invalid,	I64, (CTX)),
	LOAD(load_byte, INT),
	LOAD(load_half, INT),
	LOAD(load_word, I64),

	/* Forwarding */
	HELPER(fib_lookup,		INT, (CTX, PJ_BYTES, N32, I32)),
	HELPER(clone_redirect,		INT, (CTX, I32, I64)),
	HELPER(redirect_peer,		INT, (I32, I64)),
	HELPER(redirect_neigh,		INT, (I32, IN, N32, I64)),
	HELPER(check_mtu,		I64, (CTX, I32, PJ_STRUCT, I32, I64), STRUCT_OF(4)),
	HELPER(get_route_realm,		I64, (CTX)),
	HELPER(skb_get_tunnel_key,	I64, (CTX, OUT, N32, I64)),
	HELPER(skb_set_tunnel_key,	I64, (CTX, IN, N32, I64)),
	HELPER(skb_get_tunnel_opt,	I64, (CTX, OUT, N32)),
	HELPER(skb_set_tunnel_opt,	I64, (CTX, IN, N32)),
	HELPER(skb_get_xfrm_state,	I64, (CTX, I32, OUT, N32, I64)),

	/* Locks and time */
	HELPER(spin_lock,		I64, (PTR), IN_VALUE(PJ_PROBE_LOCK),
	       .after = BPF_FUNC_spin_unlock),
	HELPER(spin_unlock,		I64, (PTR), .map = PJ_PROBE_LOCK,
	       .before = { BPF_FUNC_map_lookup_elem, BPF_FUNC_spin_lock }),
	HELPER(ktime_get_boot_ns,	I64, ()),
	HELPER(ktime_get_coarse_ns,	I64, ()),
	HELPER(ktime_get_tai_ns,	I64, ()),

	/* Output */
	HELPER(perf_event_output,	I64, (CTX, MAP, I64, IN, N64), .map = PJ_PROBE_EVENT),
	HELPER(ringbuf_output,		I64, (MAP, IN, N64, I64), .map = PJ_PROBE_RING),
	HELPER(ringbuf_reserve,		PTR, (MAP, I64, I64), .map = PJ_PROBE_RING,
	       .after = BPF_FUNC_ringbuf_discard),
	HELPER(ringbuf_submit,		I64, (PTR, I64), TAKES_RECORD),
	HELPER(ringbuf_discard,		I64, (PTR, I64), TAKES_RECORD),
	HELPER(ringbuf_query,		I64, (MAP, I64), .map = PJ_PROBE_RING),

	/* Sockets. The sizes are those of the IP headers. */
	HELPER(sk_lookup_tcp,		PTR, (CTX, IN, N32, I64, I64), GIVES_SOCKET),
	HELPER(sk_lookup_udp,		PTR, (CTX, IN, N32, I64, I64), GIVES_SOCKET),
	HELPER(skc_lookup_tcp,		PTR, (CTX, IN, N32, I64, I64), GIVES_SOCKET),
	HELPER(sk_release,		I64, (PTR), LOOKS_UP_IN(SCHED_CLS)),
	HELPER(sk_assign,		I64, (CTX, PTR, I64), TAKES_SOCKET),
	HELPER(sk_fullsock,		PTR, (PTR), TAKES_SOCKET),
	HELPER(tcp_sock,		PTR, (PTR), TAKES_SOCKET),
	HELPER(get_listener_sock,	PTR, (PTR), TAKES_SOCKET),
	HELPER(get_socket_cookie,	I64, (CTX)),
	HELPER(get_socket_uid,		I64, (CTX)),
	HELPER(get_netns_cookie,	I64, (CTX)),
	HELPER(tcp_check_syncookie,	I64, (PTR, IN, N32, IN, N32), TAKES_SOCKET),
	HELPER(tcp_gen_syncookie,	I64, (PTR, IN, N32, IN, N32), TAKES_SOCKET),
	HELPER(tcp_raw_gen_syncookie_ipv4,	I64, (PJ_STRUCT, IN, N32), STRUCT_OF(20)),
	HELPER(tcp_raw_gen_syncookie_ipv6,	I64, (PJ_STRUCT, IN, N32), STRUCT_OF(40)),
	HELPER(tcp_raw_check_syncookie_ipv4,	I64, (PJ_STRUCT, PJ_STRUCT), STRUCT_OF(20)),
	HELPER(tcp_raw_check_syncookie_ipv6,	I64, (PJ_STRUCT, PJ_STRUCT), STRUCT_OF(40)),

	/* The hooks of control groups */
	HELPER(get_local_storage,	PTR, (MAP, I64), .map = PJ_PROBE_LOCAL_STORAGE),
	HELPER(get_retval,		INT, ()),
	HELPER(set_retval,		INT, (I32)),
	HELPER(bind,			I64, (CTX, IN, N32)),
	HELPER(setsockopt,		I64, (CTX, I32, I32, IN, N32)),
	HELPER(getsockopt,		I64, (CTX, I32, I32, PJ_BYTES, N32)),
	HELPER(sock_ops_cb_flags_set,	I64, (CTX, I32)),
	HELPER(load_hdr_opt,		I64, (CTX, PJ_BYTES, N32, I64)),
	HELPER(store_hdr_opt,		I64, (CTX, IN, N32, I64)),
	HELPER(reserve_hdr_opt,		I64, (CTX, I32, I64)),
	HELPER(sysctl_get_name,		I64, (CTX, OUT, N64, I64)),
	HELPER(sysctl_get_current_value, I64, (CTX, OUT, N64)),
	HELPER(sysctl_get_new_value,	I64, (CTX, OUT, N64)),
	HELPER(sysctl_set_new_value,	I64, (CTX, IN, N64)),

	/* Maps of sockets, and messages */
	HELPER(sk_select_reuseport,	I64, (CTX, MAP, PJ_KEY, I32), SOCKET_ARRAY),
	HELPER(sock_map_update,		I64, (CTX, MAP, PJ_KEY, I64), SOCKET_ARRAY),
	HELPER(sock_hash_update,	I64, (CTX, MAP, PJ_KEY, I64), SOCKET_HASH),
	HELPER(sk_redirect_map,		I64, (CTX, MAP, I32, I64), SOCKET_ARRAY),
	HELPER(sk_redirect_hash,	I64, (CTX, MAP, PJ_KEY, I64), SOCKET_HASH),
	HELPER(msg_redirect_map,	I64, (CTX, MAP, I32, I64), SOCKET_ARRAY),
	HELPER(msg_redirect_hash,	I64, (CTX, MAP, PJ_KEY, I64), SOCKET_HASH),
	HELPER(msg_apply_bytes,		I64, (CTX, I32)),
	HELPER(msg_cork_bytes,		I64, (CTX, I32)),
	HELPER(msg_pull_data,		I64, (CTX, I32, I32, I64)),
	HELPER(msg_push_data,		I64, (CTX, I32, I32, I64)),
	HELPER(msg_pop_data,		I64, (CTX, I32, I32, I64)),

	/* Lightweight tunnels */
	HELPER(lwt_push_encap,		I64, (CTX, I32, IN, N32)),
	HELPER(lwt_seg6_store_bytes,	I64, (CTX, I32, IN, N32)),
	HELPER(lwt_seg6_action,		I64, (CTX, I32, IN, N32)),
	HELPER(lwt_seg6_adjust_srh,	I64, (CTX, I32, I32)),

	/* In one type of program, these are other functions that take its socket. */
	HELPER(sk_assign,		I64, (CTX, PTR, I64), SOCKET_OF(SK_LOOKUP, bpf_sk_lookup)),
	HELPER(get_socket_cookie,	I64, (PTR), SOCKET_OF(SK_REUSEPORT, sk_reuseport_md)),
	HELPER(setsockopt,		I64, (PTR, I32, I32, IN, N32),
	       SOCKET_OF(CGROUP_SOCKOPT, bpf_sockopt)),
	HELPER(getsockopt,		I64, (PTR, I32, I32, PJ_BYTES, N32),
	       SOCKET_OF(CGROUP_SOCKOPT, bpf_sockopt)),

	/*
	 * Other maps. A peek into a Bloom filter reads the value. The number of the CPU is whole
	 * because 64-bit kernels call the map's own function, which expects it extended.
	 */
	HELPER(map_push_elem,		INT, (MAP, PJ_VALUE, I64), .map = PJ_PROBE_QUEUE),
	HELPER(map_pop_elem,		INT, (MAP, PJ_VALUE_OUT), .map = PJ_PROBE_QUEUE),
	HELPER(map_peek_elem,		INT, (MAP, PJ_STRUCT), .map = PJ_PROBE_QUEUE),
	HELPER(map_lookup_percpu_elem,	PTR, (MAP, PJ_KEY, I64), .map = PJ_PROBE_PER_CPU),

	/* Control groups */
	HELPER(get_cgroup_classid,	I64, (CTX)),
	HELPER(skb_cgroup_classid,	I64, (CTX)),
	HELPER(skb_cgroup_id,		I64, (CTX)),
	HELPER(skb_ancestor_cgroup_id,	I64, (CTX, I32)),
	HELPER(sk_cgroup_id,		I64, (PTR), LOOKS_UP_IN(CGROUP_SKB), GIVES_SOCKET),
	HELPER(sk_ancestor_cgroup_id,	I64, (PTR, I32), LOOKS_UP_IN(CGROUP_SKB), GIVES_SOCKET),
	HELPER(skb_under_cgroup,	I64, (CTX, MAP, I32), .map = PJ_PROBE_CGROUP),
	HELPER(get_current_cgroup_id,	I64, ()),
	HELPER(get_current_ancestor_cgroup_id, I64, (I32)),
	HELPER(current_task_under_cgroup, I64, (MAP, I32), .map = PJ_PROBE_CGROUP),

	/* Dynamic pointers, which never lead into the stack */
	HELPER(dynptr_from_mem,		I64, (PTR, I64, I64, PJ_STRUCT), DYNPTR,
	       IN_VALUE(PJ_PROBE_HASH)),
	HELPER(ringbuf_reserve_dynptr,	I64, (MAP, I64, I64, PJ_STRUCT), DYNPTR, GIVES_DYNPTR,
	       .map = PJ_PROBE_RING),
	HELPER(ringbuf_submit_dynptr,	I64, (PJ_STRUCT, I64), TAKES_DYNPTR),
	HELPER(ringbuf_discard_dynptr,	I64, (PJ_STRUCT, I64), TAKES_DYNPTR),
	HELPER(dynptr_read,		I64, (OUT, N64, PJ_STRUCT, I64, I64),
	       TAKES_DYNPTR, GIVES_DYNPTR),
	HELPER(dynptr_write,		I64, (PJ_STRUCT, I64, IN, N64, I64),
	       TAKES_DYNPTR, GIVES_DYNPTR),
	HELPER(dynptr_data,		PTR, (PJ_STRUCT, I64, I64), TAKES_DYNPTR, GIVES_DYNPTR),

	/* Text, and any memory. A format can make an address of any number. */
	HELPER(trace_printk,		I64, (IN, N32, PJ_UNTYPED, PJ_UNTYPED, PJ_UNTYPED), FOLLOWS),
	HELPER(trace_vprintk,		I64, (IN, N32, IN, N32), FOLLOWS),
	HELPER(snprintf,		I64, (PJ_BYTES, N32, PTR, IN, N32), FOLLOWS,
	       IN_VALUE(PJ_PROBE_STRING)),
	HELPER(snprintf_btf,		I64, (PJ_BYTES, N32, IN, N32, I64), FOLLOWS),
	HELPER(strncmp,			I64, (IN, N32, PTR), IN_VALUE(PJ_PROBE_STRING)),
	HELPER(strtol,			I64, (IN, N64, I64, PJ_STRUCT), STRUCT_OF(8)),
	HELPER(strtoul,			I64, (IN, N64, I64, PJ_STRUCT), STRUCT_OF(8)),
	HELPER(probe_read_kernel,	I64, (OUT, N32, PJ_UNTYPED)),
	HELPER(probe_read_kernel_str,	I64, (OUT, N32, PJ_UNTYPED)),
	HELPER(probe_read_user,		I64, (OUT, N32, PJ_UNTYPED)),
	HELPER(probe_read_user_str,	I64, (OUT, N32, PJ_UNTYPED)),

	/* Timers */
	HELPER(timer_init,		I64, (PTR, MAP, I64), IN_VALUE(PJ_PROBE_TIMER)),
	HELPER(timer_start,		I64, (PTR, I64, I64), IN_VALUE(PJ_PROBE_TIMER)),
	HELPER(timer_cancel,		I64, (PTR), IN_VALUE(PJ_PROBE_TIMER)),

	/* Callbacks. The verifier adds the program as the last argument of the last. */
	HELPER(loop,			I64, (I32, PJ_CALLBACK, PJ_UNTYPED, I64)),
	HELPER(for_each_map_elem,	I64, (MAP, PJ_CALLBACK, PJ_UNTYPED, I64),
	       .map = PJ_PROBE_HASH),
	HELPER(user_ringbuf_drain,	I64, (MAP, PJ_CALLBACK, PJ_UNTYPED, I64),
	       .map = PJ_PROBE_USER_RING),
	HELPER(timer_set_callback,	I64, (PTR, PJ_KEPT_CALLBACK, PTR),
	       IN_VALUE(PJ_PROBE_TIMER)),

	/* The current task and CPU */
	HELPER(get_numa_node_id,	I64, ()),
	HELPER(get_current_task,	I64, ()),
	HELPER(get_current_pid_tgid,	I64, ()),
	HELPER(get_current_uid_gid,	I64, ()),
	HELPER(get_current_comm,	I64, (OUT, N32)),
	HELPER(get_ns_current_pid_tgid,	I64, (I64, I64, OUT, N32)),
	HELPER(perf_event_read,		I64, (MAP, I64), .map = PJ_PROBE_EVENT),
	HELPER(perf_event_read_value,	I64, (MAP, I64, OUT, N32), .map = PJ_PROBE_EVENT),
	HELPER(send_signal,		I64, (I32)),
	HELPER(send_signal_thread,	I64, (I32)),

	/* Local storage. The verifier adds a fifth argument, the flags for an allocation. */
	HELPER(sk_storage_get,		PTR, (MAP, PTR, PJ_VALUE, I64, I32), TAKES_SOCKET,
	       .map = PJ_PROBE_SOCKET_STORAGE),
	HELPER(sk_storage_delete,	I64, (MAP, PTR), TAKES_SOCKET, .map = PJ_PROBE_SOCKET_STORAGE),
	HELPER(cgrp_storage_get,	PTR, (MAP, PTR, PJ_VALUE, I64, I32),
	       .map = PJ_PROBE_CGROUP_STORAGE),
	HELPER(cgrp_storage_delete,	I64, (MAP, PTR), .map = PJ_PROBE_CGROUP_STORAGE),
	HELPER(task_storage_get,	PTR, (MAP, PTR, PJ_VALUE, I64, I32), .map = PJ_PROBE_TASK_STORAGE),
	HELPER(task_storage_delete,	I64, (MAP, PTR), .map = PJ_PROBE_TASK_STORAGE),

	/* Only a kernel with BTF accepts these. */
	HELPER(get_current_task_btf,	PTR, ()),
	HELPER(task_pt_regs,		PTR, (PTR), TAKES_TASK),
	HELPER(get_task_stack,		I64, (PTR, OUT, N32, I64), TAKES_TASK),
	HELPER(skc_to_tcp_sock,		PTR, (PTR), TAKES_SOCKET),
	HELPER(skc_to_tcp6_sock,	PTR, (PTR), TAKES_SOCKET),
	HELPER(skc_to_tcp_timewait_sock, PTR, (PTR), TAKES_SOCKET),
	HELPER(skc_to_tcp_request_sock,	PTR, (PTR), TAKES_SOCKET),
	HELPER(skc_to_udp6_sock,	PTR, (PTR), TAKES_SOCKET),
	HELPER(skc_to_unix_sock,	PTR, (PTR), TAKES_SOCKET),
	HELPER(skc_to_mptcp_sock,	PTR, (PTR), TAKES_SOCKET),
};

const struct pj_helper *pj_find_helper(unsigned int id)
{
	for (const struct pj_helper *helper = pj_helpers; helper->name; helper++) {
		if (helper->signature.helper == id)
			return helper;
	}
	return NULL;
}
