// SPDX-License-Identifier: GPL-2.0
/* Calls each engine's code on a packet, inside spans that QEMU's plugin counts. */
#include <linux/bpf.h>
#include <linux/etherdevice.h>
#include <linux/filter.h>
#include <linux/interrupt.h>
#include <linux/jhash.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/netfilter.h>
#include <linux/predjit.h>
#include <net/xdp.h>

#include "probe.h"
#include "span.h"

/* Generated: natives[], the functions that gcc built from the workloads. */
#include "natives.h"

struct subject {
	enum probe_subject kind;
	bool loaded;
	struct predjit_prog *ours;
	struct bpf_prog *kernels;
	const void *native;

	struct net_device *sender, *exit;
	struct packet_type tap;
	struct nf_hook_ops hook;
	u32 arrivals;
};

static bool is_classic(enum probe_subject kind)
{
	return kind == PROBE_CLASSIC || kind == PROBE_CLASSIC_CALL;
}

static bool is_sent(enum probe_subject kind)
{
	return kind == PROBE_SEND || kind == PROBE_SEND_TO_DROP || kind == PROBE_FORWARD;
}

/* NULL on failure. */
static void *copy_in(const void *bytes, size_t size)
{
	void *copy = vmemdup_user((const void __user *)bytes, size);

	return IS_ERR(copy) ? NULL : copy;
}

static int compile_ours(struct subject *subject, struct probe_load *load, const void *insns)
{
	struct predjit_options options = {
		.constants_size = load->constants_size,
		.globals_size = load->globals_size,
		.pointer_count = load->pointer_count,
		.flags = load->flags,
		.disabled_passes = load->disabled_passes,
		.log = load->log,
		.log_size = sizeof(load->log),
	};
	struct predjit_info info = {};
	struct predjit_prog *prog;

	options.constants = copy_in(load->constants, load->constants_size);
	options.globals = copy_in(load->globals, load->globals_size);
	options.pointers = copy_in(load->pointers,
				   array_size(load->pointer_count, sizeof(*options.pointers)));
	if (!is_classic(load->subject))
		options.flags |= PREDJIT_COMPILE_GLOBALS;
	/* That is what the load ioctl compiles, and all that aligned packets run. */
	if (load->subject == PROBE_RAW || load->subject == PROBE_RAW_CALL)
		options.flags |= PREDJIT_COMPILE_USUAL_ONLY;
	if (!options.constants || !options.globals || !options.pointers)
		prog = ERR_PTR(-EFAULT);
	else if (is_classic(load->subject))
		prog = predjit_compile_classic(insns, load->count, &options);
	else
		prog = predjit_compile_raw(insns, load->count, &options);
	kvfree(options.constants);
	kvfree(options.globals);
	kvfree(options.pointers);
	if (IS_ERR(prog))
		return PTR_ERR(prog);

	subject->ours = prog;
	predjit_describe(prog, &info);
	load->code_size = info.code_size + predjit_unaligned_size(prog);
	load->compile_memory = info.compile_memory;
	return 0;
}

static int compile(struct subject *subject, struct probe_load *load)
{
	struct sock_fprog_kern filter = { .len = load->count };
	int error;

	/* Classic and extended instructions are of one size. */
	filter.filter = vmemdup_user((const void __user *)load->insns,
				     array_size(load->count, sizeof(*filter.filter)));
	if (IS_ERR(filter.filter))
		return PTR_ERR(filter.filter);
	if (load->subject == PROBE_KERNEL_CLASSIC)
		error = bpf_prog_create(&subject->kernels, &filter);
	else
		error = compile_ours(subject, load, filter.filter);
	kvfree(filter.filter);
	return error;
}

static int hold_program(struct subject *subject, int fd, enum bpf_prog_type type)
{
	struct bpf_prog *prog = bpf_prog_get_type(fd, type);

	if (IS_ERR(prog))
		return PTR_ERR(prog);
	subject->kernels = prog;
	return 0;
}

static int count_arrival(struct sk_buff *skb, struct net_device *dev, struct packet_type *tap,
			 struct net_device *first_dev)
{
	container_of(tap, struct subject, tap)->arrivals++;
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

static unsigned int only_drop(void *data, struct sk_buff *skb, const struct nf_hook_state *state)
{
	return NF_DROP;
}

static int open_pair(struct subject *subject)
{
	struct net_device *sender = dev_get_by_name(&init_net, PROBE_SENDER);
	struct net_device *receiver = dev_get_by_name(&init_net, PROBE_RECEIVER);
	int error = sender && receiver ? 0 : -ENODEV;

	subject->hook = (struct nf_hook_ops) {
		.hook = only_drop,
		.dev = receiver,
		.pf = NFPROTO_NETDEV,
		.hooknum = NF_NETDEV_INGRESS,
	};
	if (!error && subject->kind == PROBE_SEND_TO_DROP)
		error = nf_register_net_hook(&init_net, &subject->hook);
	if (error) {
		dev_put(sender);
		dev_put(receiver);
		return error;
	}
	subject->sender = sender;
	subject->tap = (struct packet_type) {
		.type = htons(ETH_P_IP),
		.dev = receiver,
		.func = count_arrival,
	};
	dev_add_pack(&subject->tap);
	return 0;
}

static void close_pair(struct subject *subject)
{
	if (subject->kind == PROBE_SEND_TO_DROP)
		nf_unregister_net_hook(&init_net, &subject->hook);
	dev_remove_pack(&subject->tap);
	dev_put(subject->tap.dev);
}

/* A tap would make the router copy the packet, so the exit's own counter tells what arrives. */
static int open_route(struct subject *subject)
{
	subject->sender = dev_get_by_name(&init_net, PROBE_SENDER);
	subject->exit = dev_get_by_name(&init_net, PROBE_EXIT);
	return subject->sender && subject->exit ? 0 : -ENODEV;
}

static int load_subject(struct subject *subject, struct probe_load *load)
{
	subject->kind = load->subject;
	switch (subject->kind) {
	case PROBE_RAW ... PROBE_KERNEL_CLASSIC:
		return compile(subject, load);
	case PROBE_XDP:
		return hold_program(subject, load->number, BPF_PROG_TYPE_XDP);
	case PROBE_TC:
		return hold_program(subject, load->number, BPF_PROG_TYPE_SCHED_CLS);
	case PROBE_SOCKET:
		return hold_program(subject, load->number, BPF_PROG_TYPE_SOCKET_FILTER);
	case PROBE_NATIVE:
		if (load->number >= ARRAY_SIZE(natives))
			return -ENOENT;
		subject->native = natives[load->number];
		return 0;
	case PROBE_SEND:
	case PROBE_SEND_TO_DROP:
		return open_pair(subject);
	case PROBE_FORWARD:
		return open_route(subject);
	}
	return -EINVAL;
}

/* jited_len covers only the first function of a program. */
static u32 jited_size(const struct bpf_prog *prog)
{
	u32 size = 0;

	if (!prog->jited)
		return 0;
	for (u32 i = 0; i < prog->aux->func_cnt; i++)
		size += prog->aux->func[i]->jited_len;
	return size ?: prog->jited_len;
}

static int do_load(struct subject *subject, struct probe_load __user *user)
{
	struct probe_load load;
	int error;

	if (subject->loaded)
		return -EBUSY;
	if (copy_from_user(&load, user, sizeof(load)))
		return -EFAULT;
	error = load_subject(subject, &load);
	subject->loaded = !error;
	if (subject->kernels)
		load.code_size = jited_size(subject->kernels);
	return copy_to_user(user, &load, sizeof(load)) ? -EFAULT : error;
}

/* A frame as a driver leaves it: usually 2 bytes past a word, with room on both sides. */
static struct sk_buff *make_packet(const struct probe_run *run, bool ip_aligned)
{
	struct sk_buff *skb = alloc_skb(2 * XDP_PACKET_HEADROOM + run->size, GFP_KERNEL);

	if (!skb)
		return ERR_PTR(-ENOMEM);
	/* A program that makes the frame longer may leave some of the new bytes as they are. */
	memset(skb->head, 0, skb_end_offset(skb));
	skb_reserve(skb, XDP_PACKET_HEADROOM + (ip_aligned ? 2 : 0));
	if (copy_from_user(skb_put(skb, run->size), (const void __user *)run->packet, run->size)) {
		kfree_skb(skb);
		return ERR_PTR(-EFAULT);
	}
	skb->dev = init_net.loopback_dev;
	skb_reset_mac_header(skb);
	if (run->size >= ETH_HLEN) {
		skb_set_network_header(skb, ETH_HLEN);
		skb_reset_mac_len(skb);
		skb->protocol = eth_hdr(skb)->h_proto;
	}
	return skb;
}

static u32 send(struct sk_buff *skb)
{
	return dev_queue_xmit(skb);
}

static u32 arrivals(const struct subject *subject)
{
	struct rtnl_link_stats64 stats;

	return subject->exit ? dev_get_stats(subject->exit, &stats)->tx_packets : subject->arrivals;
}

static u32 send_packet(struct subject *subject, struct sk_buff *skb)
{
	u32 before = arrivals(subject);

	skb->dev = subject->sender;
	span_call(&(struct call) { send, false, { skb } });
	return arrivals(subject) - before;
}

static u32 call_xdp(const struct bpf_prog *prog, struct sk_buff *skb)
{
	struct xdp_rxq_info queue = { .dev = skb->dev };
	struct xdp_buff xdp;
	u32 result;

	xdp_init_buff(&xdp, skb_end_offset(skb) + SKB_DATA_ALIGN(sizeof(struct skb_shared_info)),
		      &queue);
	xdp_prepare_buff(&xdp, skb->head, skb_headroom(skb), skb->len, true);
	result = span_call(&(struct call) { prog->bpf_func, false, { &xdp, (void *)prog->insnsi } });

	/* The program may have moved either end of the frame. */
	skb->data = xdp.data;
	skb->len = xdp.data_end - xdp.data;
	skb_set_tail_pointer(skb, skb->len);
	return result;
}

static u32 call_subject(const struct subject *subject, struct sk_buff *skb)
{
	struct bpf_prog *prog = subject->kernels;
	struct predjit_prog *ours = subject->ours;
	void *size = (void *)(unsigned long)skb->len;
	u8 *bounds[] = { skb->data, skb_tail_pointer(skb) };
	u32 fault = 0;
	u64 result = 0;

	switch (subject->kind) {
	case PROBE_RAW:
	case PROBE_RAW_UNALIGNED:
		return span_call(&(struct call) { predjit_raw_entry(ours, skb->data), true,
						  { skb->data, size, &fault } });
	case PROBE_CLASSIC:
		return span_call(&(struct call) { predjit_classic_entry(ours), false, { skb } });
	case PROBE_RAW_CALL:
		span_call(&(struct call) { predjit_run, false,
					   { ours, skb->data, size, &result } });
		return result;
	case PROBE_CLASSIC_CALL:
		return span_call(&(struct call) { predjit_run_skb, false, { ours, skb } });
	case PROBE_XDP:
		return call_xdp(prog, skb);
	case PROBE_TC:
		bpf_compute_data_pointers(skb);
		fallthrough;
	case PROBE_SOCKET:
	case PROBE_KERNEL_CLASSIC:
		return span_call(&(struct call) { prog->bpf_func, false, { skb, prog->insnsi } });
	default:
		return span_call(&(struct call) { subject->native, false, { bounds } });
	}
}

/*
 * With interrupts off no grace period can end. Disabling softirqs instead would
 * turn a baseline's oops into a panic.
 */
static u32 call_atomically(const struct subject *subject, struct sk_buff *skb)
{
#ifdef BPF_RI_F_RI_INIT
	/* Since Linux 6.11, the helpers that redirect leave their target here. */
	struct bpf_net_context storage, *context = bpf_net_ctx_set(&storage);
#endif
	u32 result;

	local_irq_disable();
	result = call_subject(subject, skb);
	local_irq_enable();
#ifdef BPF_RI_F_RI_INIT
	bpf_net_ctx_clear(context);
#endif
	return result;
}

static int do_run(struct subject *subject, struct probe_run __user *user)
{
	struct probe_run run;

	if (copy_from_user(&run, user, sizeof(run)))
		return -EFAULT;
	if (!subject->loaded || run.size > U16_MAX)
		return -EINVAL;

	run.first_span = next_span;
	for (int round = 0; round < PROBE_ROUNDS; round++) {
		struct sk_buff *skb = make_packet(&run, subject->kind != PROBE_RAW_UNALIGNED);

		if (IS_ERR(skb))
			return PTR_ERR(skb);
		/* Some helpers leave work to the scheduler at their first call. */
		cond_resched();
		if (is_sent(subject->kind)) {
			run.results[round] = send_packet(subject, skb);
			/* If the receiving was left to ksoftirqd, the span missed it. */
			if (local_softirq_pending() & BIT(NET_RX_SOFTIRQ))
				return -EAGAIN;
			continue;
		}
		run.results[round] = call_atomically(subject, skb);
		run.digest = jhash(skb->data, skb->len, jhash_2words(skb->mark, skb->priority, 0));
		consume_skb(skb);
	}
	return copy_to_user(user, &run, sizeof(run)) ? -EFAULT : 0;
}

static long probe_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	switch (command) {
	case PROBE_IOC_LOAD:
		return do_load(file->private_data, (void __user *)argument);
	case PROBE_IOC_RUN:
		return do_run(file->private_data, (void __user *)argument);
	case PROBE_IOC_BEGIN:
		span_begin();
		return next_span - 1;
	case PROBE_IOC_END:
		span_end();
		return 0;
	}
	return -ENOTTY;
}

static int probe_open(struct inode *inode, struct file *file)
{
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	file->private_data = kzalloc(sizeof(struct subject), GFP_KERNEL);
	return file->private_data ? 0 : -ENOMEM;
}

static int probe_release(struct inode *inode, struct file *file)
{
	struct subject *subject = file->private_data;

	predjit_free(subject->ours);
	if (subject->kernels && subject->kind == PROBE_KERNEL_CLASSIC)
		bpf_prog_destroy(subject->kernels);
	else if (subject->kernels)
		bpf_prog_put(subject->kernels);
	if (subject->tap.dev)
		close_pair(subject);
	dev_put(subject->sender);
	dev_put(subject->exit);
	kfree(subject);
	return 0;
}

static const struct file_operations probe_operations = {
	.owner = THIS_MODULE,
	.open = probe_open,
	.release = probe_release,
	.unlocked_ioctl = probe_ioctl,
};

static struct miscdevice probe_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = PROBE_NAME,
	.fops = &probe_operations,
};
module_misc_device(probe_device);

MODULE_DESCRIPTION("The kernel side of predjit's benchmark");
MODULE_LICENSE("GPL");
