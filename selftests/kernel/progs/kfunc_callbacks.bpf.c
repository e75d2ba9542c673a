// SPDX-License-Identifier: GPL-2.0
/* Programs that give callbacks to kfuncs, or throw. A kernel may load only some of them. */
#include <stdbool.h>
#include <linux/types.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

#include "callbacks.h"

/* The headers at hand may be too old for these. The verifier knows them by name and size. */
#define BPF_MAP_TYPE_ARRAY	2
struct bpf_spin_lock { __u32 opaque; };
struct bpf_rb_root { __u64 opaque[2]; };
struct bpf_rb_node { __u64 opaque[4]; };
struct bpf_wq { __u64 opaque[2]; };

void *bpf_obj_new_impl(__u64 type, void *meta) __weak __ksym;
void bpf_obj_drop_impl(void *object, void *meta) __weak __ksym;
int bpf_rbtree_add_impl(struct bpf_rb_root *root, struct bpf_rb_node *node,
			bool (*less)(struct bpf_rb_node *a, const struct bpf_rb_node *b),
			void *meta, __u64 offset) __weak __ksym;
struct bpf_rb_node *bpf_rbtree_first(struct bpf_rb_root *root) __weak __ksym;
struct bpf_rb_node *bpf_rbtree_remove(struct bpf_rb_root *root,
				      struct bpf_rb_node *node) __weak __ksym;
int bpf_wq_init(struct bpf_wq *work, void *map, unsigned int flags) __weak __ksym;
int bpf_wq_start(struct bpf_wq *work, unsigned int flags) __weak __ksym;
int bpf_wq_set_callback_impl(struct bpf_wq *work, int (*callback)(void *map, int *key, void *value),
			     unsigned int flags, void *program) __weak __ksym;
int bpf_wq_set_callback(struct bpf_wq *work, int (*callback)(void *map, int *key, void *value),
			unsigned int flags) __weak __ksym;
void bpf_throw(__u64 result) __weak __ksym;

struct digit {
	struct bpf_rb_node node;
	__u32 value;
};

struct tree {
	struct bpf_spin_lock lock;
	struct bpf_rb_root root __attribute__((btf_decl_tag("contains:digit:node")));
};

struct job {
	struct bpf_wq work;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, ELEMENTS);
	__type(key, __u32);
	__type(value, struct tree);
} trees SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, ELEMENTS);
	__type(key, __u32);
	__type(value, struct job);
} jobs SEC(".maps");

static bool less(struct bpf_rb_node *a, const struct bpf_rb_node *b)
{
	return ((struct digit *)a)->value < ((const struct digit *)b)->value;
}

/* The sum has the four decimal digits of the count, in rising order. */
SEC("?tc")
int sort_digits(struct __sk_buff *skb)
{
	struct tree *tree = bpf_map_lookup_elem(&trees, &(__u32){ 0 });
	struct bpf_rb_node *first;
	struct digit *digit;

#pragma unroll
	for (__u32 i = 0, rest = io.count; tree && i < 4; i++, rest /= 10) {
		digit = bpf_obj_new_impl(bpf_core_type_id_local(struct digit), 0);
		if (!digit)
			return 1;
		digit->value = rest % 10;
		bpf_spin_lock(&tree->lock);
		bpf_rbtree_add_impl(&tree->root, &digit->node, less, 0, 0);
		bpf_spin_unlock(&tree->lock);
	}
	for (int i = 0; tree && i < 4; i++) {
		bpf_spin_lock(&tree->lock);
		first = bpf_rbtree_first(&tree->root);
		digit = first ? (struct digit *)bpf_rbtree_remove(&tree->root, first) : 0;
		bpf_spin_unlock(&tree->lock);
		if (!digit)
			return 1;
		io.sum = 10 * io.sum + digit->value;
		bpf_obj_drop_impl(digit, 0);
	}
	return 0;
}

static int do_job(void *map, int *key, void *value)
{
	io.sum++;
	return 0;
}

SEC("?tc")
int queue_job(struct __sk_buff *skb)
{
	struct job *job = bpf_map_lookup_elem(&jobs, &(__u32){ 0 });

	if (!job)
		return 1;
	bpf_wq_init(&job->work, &jobs, 0);
	/* Where the kfunc has been renamed, the old name has a type that libbpf would refuse. */
#ifdef RENAMED
	return bpf_wq_set_callback(&job->work, do_job, 0) ?: bpf_wq_start(&job->work, 0);
#else
	return bpf_wq_set_callback_impl(&job->work, do_job, 0, 0) ?: bpf_wq_start(&job->work, 0);
#endif
}

/* It queues the same job with the callback that it has. */
SEC("?tc")
int queue_job_again(struct __sk_buff *skb)
{
	struct job *job = bpf_map_lookup_elem(&jobs, &(__u32){ 0 });

	return job ? bpf_wq_start(&job->work, 0) : 1;
}

SEC("?tc")
int throw_count(struct __sk_buff *skb)
{
	if (io.count)
		bpf_throw(7);
	return 0;
}
