// SPDX-License-Identifier: GPL-2.0
/* Programs that call kfuncs. Each returns what it found. */
#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kfuncs.h"

/* The verifier knows an iterator by the kernel's type, so any of its size will do here. */
struct numbers {
	__u64 opaque;
};

struct lookup_options {
	__s32 namespace, error;
	__u8 protocol, direction, reserved[2];
};

struct cgroup {
	int unused;
};

struct nf_conn {
	int unused;
};

int bpf_iter_num_new(struct numbers *numbers, int start, int end) __ksym;
int *bpf_iter_num_next(struct numbers *numbers) __ksym;
void bpf_iter_num_destroy(struct numbers *numbers) __ksym;
int bpf_dynptr_from_skb(struct __sk_buff *skb, __u64 flags, struct bpf_dynptr *dynptr) __ksym;
void *bpf_dynptr_slice_rdwr(struct bpf_dynptr *dynptr, __u64 offset, void *buffer,
			    __u64 size) __ksym;
bool bpf_dynptr_is_rdonly(struct bpf_dynptr *dynptr) __ksym;
void *bpf_obj_new_impl(__u64 type, void *unused) __ksym;
void bpf_obj_drop_impl(void *object, void *unused) __ksym;
struct cgroup *bpf_cgroup_from_id(__u64 id) __ksym;
void bpf_cgroup_release(struct cgroup *cgroup) __ksym;
struct nf_conn *bpf_skb_ct_lookup(struct __sk_buff *skb, struct bpf_sock_tuple *tuple, __u32 size,
				  struct lookup_options *options, __u32 options_size) __ksym __weak;
void bpf_ct_release(struct nf_conn *connection) __ksym __weak;

static __always_inline struct input read_input(struct __sk_buff *skb)
{
	struct input input = {};

	bpf_skb_load_bytes(skb, INPUT_OFFSET, &input, sizeof(input));
	return input;
}

static __noinline int sum_range(int start, int end)
{
	struct numbers numbers;
	int sum = bpf_iter_num_new(&numbers, start, end), *number;

	while ((number = bpf_iter_num_next(&numbers)))
		sum += *number;
	bpf_iter_num_destroy(&numbers);
	return sum;
}

/* The bounds reach the kfunc zero-extended, and C wants them with their signs. */
SEC("tc")
int iterate(struct __sk_buff *skb)
{
	struct input input = read_input(skb);

	return sum_range(input.start, input.end);
}

static __always_inline int first_byte(struct __sk_buff *skb)
{
	__u8 *data = (void *)(long)skb->data;

	return data + 1 <= (__u8 *)(long)skb->data_end ? *data : -1;
}

SEC("tc")
int write_through_dynptr(struct __sk_buff *skb)
{
	int seen = first_byte(skb);
	struct bpf_dynptr packet;
	__u8 byte = 1, *slice;

	bpf_dynptr_from_skb(skb, 0, &packet);
	bpf_dynptr_write(&packet, 0, &byte, 1, 0);
	seen = seen << 8 | first_byte(skb);
	slice = bpf_dynptr_slice_rdwr(&packet, 0, &byte, 1);
	if (slice)
		*slice = 2;
	return seen << 8 | first_byte(skb);
}

/* The verifier gives a program of this type another function than the one that it names. */
SEC("socket")
int is_read_only(struct __sk_buff *skb)
{
	struct bpf_dynptr packet;

	bpf_dynptr_from_skb(skb, 0, &packet);
	return bpf_dynptr_is_rdonly(&packet);
}

/* The verifier adds arguments to these calls. */
SEC("tc")
int allocate(struct __sk_buff *skb)
{
	struct input *object = bpf_obj_new_impl(bpf_core_type_id_local(struct input), NULL);
	int result;

	if (!object)
		return -1;
	result = object->end + skb->len;
	bpf_obj_drop_impl(object, NULL);
	return result;
}

static __always_inline int release_cgroup(struct cgroup *cgroup)
{
	if (cgroup)
		bpf_cgroup_release(cgroup);
	return !!cgroup;
}

SEC("tc")
int find_cgroup(struct __sk_buff *skb)
{
	return release_cgroup(bpf_cgroup_from_id(read_input(skb).id));
}

/* Just before the call, one path extends the argument as the JIT would a narrow one. */
SEC("tc")
int find_cut_cgroup(struct __sk_buff *skb)
{
	struct input input = read_input(skb);
	struct cgroup *cgroup;

	asm volatile("r1 = %[id];"
		     "if %[narrow] == 0 goto +1;"
		     ".byte 0xbf, 0x11; .short 32; .long 0;"	/* r1 = (s32)r1 */
		     "call %[find];"
		     "%[cgroup] = r0"
		     : [cgroup] "=r" (cgroup)
		     : [id] "r" (input.id), [narrow] "r" ((long)input.start),
		       [find] "i" (bpf_cgroup_from_id)
		     : "r0", "r1", "r2", "r3", "r4", "r5");
	return release_cgroup(cgroup);
}

/* This kfunc is a module's. It reports through the stack. */
SEC("?tc")
int find_connection(struct __sk_buff *skb)
{
	struct lookup_options options = { BPF_F_CURRENT_NETNS, .protocol = read_input(skb).start };
	struct bpf_sock_tuple tuple = {};
	struct nf_conn *connection;

	connection = bpf_skb_ct_lookup(skb, &tuple, sizeof(tuple.ipv4), &options, sizeof(options));
	if (connection)
		bpf_ct_release(connection);
	return options.error;
}

char _license[] SEC("license") = "GPL";
