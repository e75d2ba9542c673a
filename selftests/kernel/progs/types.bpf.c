// SPDX-License-Identifier: GPL-2.0
/* A program of each type, with an effect that types_test.c can see. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "types.h"

#define IP_HEADER	20
#define UDP_HEADER	8
#define PAYLOAD		(IP_HEADER + UDP_HEADER)
/* After an IPv6 header, and a routing header with two segments */
#define SEGMENT_TAG	(40 + 6)
#define SEGMENTED_PAYLOAD (40 + 40 + UDP_HEADER)

/* These differ between CPUs, so the test sets them. */
int socket_level, priority_option;
unsigned int runs, seen;

struct {
	__uint(type, BPF_MAP_TYPE_SOCKMAP);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, __u64);
} sockets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_STORAGE);
	__type(key, __u64);
	__type(value, __u32);
} storage SEC(".maps");

/*
 * Adds 1 to @number through r9, which the verifier's rewrite of @access borrows in between.
 * The pointer comes back out of the context, and the compiler must see that @number changes.
 */
#define INCREMENT_ACROSS(number, access, type, field, operand) ({		\
	asm volatile ("r9 = %[slot]; r7 = %[context];" access ";"		\
		      "r8 = *(u32 *)(r9 + 0); r8 += 1; *(u32 *)(r9 + 0) = r8"	\
		      : : [slot] "r" (&(number)), [context] "r" (context),	\
			  [offset] "i" (__builtin_offsetof(struct type, field)),	\
			  [value] "r" ((long)(operand))				\
		      : "r7", "r8", "r9", "memory");				\
})
#define STORE	"*(u32 *)(r7 + %[offset]) = %[value]"
#define LOAD	"r7 = *(u32 *)(r7 + %[offset])"

/* Reads the byte in both ways. It is UNWANTED if they differ. */
static __always_inline __u8 read_byte(struct __sk_buff *skb, int offset)
{
	__u8 *data = (void *)(long)skb->data, byte;

	if (data + offset + 1 > (__u8 *)(long)skb->data_end ||
	    bpf_skb_load_bytes(skb, offset, &byte, 1) || byte != data[offset])
		return UNWANTED;
	return byte;
}

SEC("cgroup_skb/ingress")
int on_cgroup_skb(struct __sk_buff *skb)
{
	__u32 *count = bpf_get_local_storage(&storage, 0);
	__u8 byte;

	++*count;
	if (bpf_skb_load_bytes_relative(skb, PAYLOAD, &byte, 1, BPF_HDR_START_NET))
		return 0;
	return byte == read_byte(skb, PAYLOAD) && byte != UNWANTED;
}

SEC("cgroup/sock_create")
int on_cgroup_sock(struct bpf_sock *sk)
{
	sk->priority = sk->family + 3;
	return 1;
}

SEC("cgroup/connect4")
int on_cgroup_sock_addr(struct bpf_sock_addr *context)
{
	int port = SERVICE_PORT - 1;

	INCREMENT_ACROSS(port, STORE, bpf_sock_addr, user_ip4, bpf_htonl(0x7f000002));
	context->user_port = bpf_htons(port);
	return 1;
}

SEC("cgroup/getsockopt")
int on_cgroup_sockopt(struct bpf_sockopt *context)
{
	int answer = context->optname;
	__u8 *value;

	if (context->level != OWN_LEVEL)
		return 1;
	INCREMENT_ACROSS(answer, STORE, bpf_sockopt, retval, 0);
	value = context->optval;
	if (value + 1 > (__u8 *)context->optval_end)
		return 0;
	*value = answer;
	context->optlen = 1;
	return 1;
}

/* It lets only the end of kernel/ostype be read. */
SEC("cgroup/sysctl")
int on_cgroup_sysctl(struct bpf_sysctl *context)
{
	char name[16] = {};
	int position = 1;

	if (bpf_sysctl_get_name(context, name, sizeof(name), BPF_F_SYSCTL_BASE_NAME) != 6 ||
	    name[2] != 't')
		return 0;
	INCREMENT_ACROSS(position, STORE, bpf_sysctl, file_pos, 0);
	context->file_pos = position;
	return 1;
}

/* It forbids /dev/zero. */
SEC("cgroup/dev")
int on_cgroup_device(struct bpf_cgroup_dev_ctx *context)
{
	return context->major != 1 || context->minor != 5;
}

SEC("sockops")
int on_sock_ops(struct bpf_sock_ops *context)
{
	int priority = 4;

	if (context->op != BPF_SOCK_OPS_ACTIVE_ESTABLISHED_CB)
		return 1;
	INCREMENT_ACROSS(priority, LOAD, bpf_sock_ops, snd_cwnd, 0);
	bpf_setsockopt(context, socket_level, priority_option, &priority, sizeof(priority));
	return 1;
}

SEC("sk_reuseport")
int on_sk_reuseport(struct sk_reuseport_md *context)
{
	__u8 *data = context->data, byte;
	__u32 key;

	if (data + UDP_HEADER + 1 > (__u8 *)context->data_end ||
	    bpf_skb_load_bytes(context, UDP_HEADER, &byte, 1) || byte != data[UDP_HEADER])
		return SK_DROP;
	key = byte == UNWANTED;
	return bpf_sk_select_reuseport(context, &sockets, &key, 0) ? SK_DROP : SK_PASS;
}

SEC("sk_lookup")
int on_sk_lookup(struct bpf_sk_lookup *context)
{
	struct bpf_sock *sk = bpf_map_lookup_elem(&sockets, &(__u32){ 0 });

	if (!sk)
		return SK_PASS;
	if (context->local_port == OTHER_PORT)
		bpf_sk_assign(context, sk, 0);
	bpf_sk_release(sk);
	return SK_PASS;
}

/* It turns each letter into the next. */
SEC("sk_skb/stream_verdict")
int on_sk_skb(struct __sk_buff *context)
{
	int letter;

	if (bpf_skb_pull_data(context, 1))
		return SK_DROP;
	letter = read_byte(context, 0);
	INCREMENT_ACROSS(letter, LOAD, __sk_buff, data_end, 0);
	return bpf_skb_store_bytes(context, 0, &(__u8){ letter }, 1, 0) ? SK_DROP : SK_PASS;
}

/* It does the same. It drops nothing, since some kernels would then drop all later messages. */
SEC("sk_msg")
int on_sk_msg(struct sk_msg_md *message)
{
	__u8 *data;

	if (bpf_msg_pull_data(message, 0, 1, 0))
		return SK_DROP;
	data = message->data;
	if (data + 1 > (__u8 *)message->data_end)
		return SK_DROP;
	++*data;
	return SK_PASS;
}

static __always_inline int filter_route(struct __sk_buff *skb)
{
	return bpf_skb_pull_data(skb, PAYLOAD + 1) || read_byte(skb, PAYLOAD) == UNWANTED ?
	       BPF_DROP : BPF_OK;
}

SEC("lwt_in")
int on_lwt_in(struct __sk_buff *skb)
{
	return filter_route(skb);
}

SEC("lwt_out")
int on_lwt_out(struct __sk_buff *skb)
{
	return filter_route(skb);
}

/* It also turns each letter into the next, and leaves the datagram without a checksum. */
SEC("lwt_xmit")
int on_lwt_xmit(struct __sk_buff *skb)
{
	__u8 bytes[3] = { 0, 0, read_byte(skb, PAYLOAD) + 1 };

	return filter_route(skb) || bpf_skb_store_bytes(skb, PAYLOAD - 2, bytes, sizeof(bytes), 0) ?
	       BPF_DROP : BPF_OK;
}

/* It adds 1 to the letter, puts that in the routing header's tag, and reads it from there. */
SEC("lwt_seg6local")
int on_lwt_seg6local(struct __sk_buff *skb)
{
	__u8 letter = read_byte(skb, SEGMENTED_PAYLOAD) + 1;

	if (!bpf_lwt_seg6_store_bytes(skb, SEGMENT_TAG, &letter, 1))
		seen = read_byte(skb, SEGMENT_TAG);
	return BPF_DROP;
}

SEC("flow_dissector")
int on_flow_dissector(struct __sk_buff *skb)
{
	seen = read_byte(skb, ETH_ZLEN - 1);
	skb->flow_keys->thoff = skb->flow_keys->nhoff;
	return BPF_OK;
}

/* It drops the second of every three packets. */
SEC("netfilter")
int on_netfilter(void *context)
{
	return runs++ % 3 != 1;
}

char _license[] SEC("license") = "GPL";
