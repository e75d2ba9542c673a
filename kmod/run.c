// SPDX-License-Identifier: GPL-2.0
/* Running a program on bytes from user space. */
#include <linux/filter.h>
#include <linux/if_vlan.h>
#include <linux/ktime.h>
#include <linux/netdevice.h>
#include <linux/nsproxy.h>
#include <linux/skbuff.h>
#include <linux/uaccess.h>

#include "device.h"
#include "program.h"

#define MISALIGNMENTS	8

static u64 call_raw(const struct predjit_prog *prog, pj_raw_fn entry, void *buffer, u32 size,
		    u32 *fault, u32 budget)
{
	u64 result;

	if (!prog->globals.runs_alone)
		return entry(buffer, size, fault, budget);
	local_bh_disable();
	result = entry(buffer, size, fault, budget);
	local_bh_enable();
	return result;
}

/*
 * @input is the buffer of a raw program, or the sk_buff of a classic one.
 * If there is a @baseline, it runs instead.
 */
static int repeat(const struct predjit_prog *prog, const struct bpf_prog *baseline, void *input,
		  struct predjit_run *run)
{
	const struct net_device *dev =
		prog->door == PJ_DOOR_CLASSIC ? ((struct sk_buff *)input)->dev : NULL;
	pj_classic_fn classic = pj_classic_entry(prog);
	pj_raw_fn raw = pj_raw_entry(prog, input);
	u32 budget = run->budget ?: PREDJIT_MAX_BUDGET;
	u64 start = run->repeat ? ktime_get_ns() : 0;
	u32 left = run->repeat ?: 1, fault = 0;

	for (;;) {
		if (baseline)
			run->result = baseline->bpf_func(input, baseline->insnsi);
		else if (prog->door == PJ_DOOR_RAW)
			run->result = call_raw(prog, raw, input, run->size, &fault, budget);
		else
			run->result = classic(input, &fault, budget);
		if (fault || !--left)
			break;
		if (fatal_signal_pending(current))
			return -EINTR;
		/* Deleting the device waits for us to let go of it. */
		if (dev && dev->reg_state != NETREG_REGISTERED)
			return -ENODEV;
		if (need_resched()) {
			u64 pause = ktime_get_ns();

			cond_resched();
			start += ktime_get_ns() - pause;
		}
	}

	run->elapsed_ns = run->repeat ? ktime_get_ns() - start : 0;
	run->kernel_jited = baseline && baseline->jited;
	run->fault = PJ_FAULT_KIND(fault);
	run->fault_insn = fault ? PJ_FAULT_INSN(fault) : PREDJIT_NO_INSN;
	return 0;
}

static int run_raw(const struct predjit_prog *prog, void *buffer, struct predjit_run *run)
{
	int error;

	if (run->flags || memchr_inv(&run->packet, 0, sizeof(run->packet)))
		return -EINVAL;
	if (!predjit_buffer_ok(buffer, run->size))
		return -ENOMEM;
	error = repeat(prog, NULL, buffer, run);
	if (!error && prog->image.writes_buffer &&
	    copy_to_user(u64_to_user_ptr(run->buffer), buffer, run->size))
		return -EFAULT;
	return error;
}

static struct sk_buff *make_skb(const void *bytes, const struct predjit_run *run)
{
	const struct predjit_packet *packet = &run->packet;
	u32 headroom = NET_SKB_PAD + run->misalignment;
	u32 linear = run->size - packet->fragment_size;
	struct sk_buff *skb;
	int error;

	skb = alloc_skb_with_frags(headroom + linear, packet->fragment_size, 0, &error, PJ_GFP);
	if (!skb)
		return ERR_PTR(error == -EMSGSIZE ? error : -ENOMEM);
	skb_reserve(skb, headroom);
	skb_put(skb, linear);
	skb->data_len = packet->fragment_size;
	skb->len = run->size;
	skb_store_bits(skb, 0, bytes, run->size);

	skb_reset_mac_header(skb);
	skb_set_network_header(skb, packet->network_offset);
	skb_set_queue_mapping(skb, packet->queue);
	skb->protocol = htons(packet->protocol);
	skb->pkt_type = packet->type;
	skb->mark = packet->mark;
	if (packet->vlan_protocol)
		__vlan_hwaccel_put_tag(skb, htons(packet->vlan_protocol), packet->vlan_tci);
	return skb;
}

static int repeat_as_kernel(const struct predjit_prog *prog, struct sk_buff *skb,
			    struct predjit_run *run)
{
	struct sock_fprog_kern source = { .len = prog->insn_count, .filter = prog->filter };
	struct bpf_prog *baseline;
	int error;

	if (prog->insn_count > BPF_MAXINSNS)
		return -E2BIG;
	error = bpf_prog_create(&baseline, &source);
	if (error)
		return error;
	error = repeat(prog, baseline, skb, run);
	bpf_prog_destroy(baseline);
	return error;
}

static int run_classic(const struct predjit_prog *prog, const void *bytes, struct predjit_run *run)
{
	const struct predjit_packet *packet = &run->packet;
	struct net_device *dev;
	struct sk_buff *skb;
	int error;

	if (packet->reserved || packet->fragment_size > run->size ||
	    packet->network_offset > S16_MAX || packet->type > PACKET_KERNEL)
		return -EINVAL;
	dev = dev_get_by_index(current->nsproxy->net_ns, packet->ifindex ?: LOOPBACK_IFINDEX);
	if (!dev)
		return -ENODEV;

	skb = make_skb(bytes, run);
	error = PTR_ERR_OR_ZERO(skb);
	if (!error) {
		skb->dev = dev;
		if (run->flags & PREDJIT_RUN_KERNEL)
			error = repeat_as_kernel(prog, skb, run);
		else
			error = repeat(prog, NULL, skb, run);
		consume_skb(skb);
	}
	dev_put(dev);
	return error;
}

int pj_run_for_user(struct predjit_prog *prog, struct predjit_run *run)
{
	void *memory, *buffer;
	int error;

	if (run->flags & ~PREDJIT_RUN_KERNEL || run->misalignment >= MISALIGNMENTS ||
	    run->budget > PREDJIT_MAX_BUDGET || run->reserved)
		return -EINVAL;
	if (run->size > PREDJIT_MAX_BUFFER)
		return -E2BIG;
	memory = kvmalloc(run->size + MISALIGNMENTS, PJ_GFP);
	if (!memory)
		return -ENOMEM;

	buffer = memory + run->misalignment;
	if (PJ_ALIGNMENTS > 1 && !pj_raw_entry(prog, buffer)) {
		pj_prog_compile_unaligned(prog);
		/* A program that has been loaded always runs, also with the reserve full. */
		if (!pj_raw_entry(prog, buffer))
			buffer = memory + PJ_IP_ALIGN;
	}
	if (copy_from_user(buffer, u64_to_user_ptr(run->buffer), run->size))
		error = -EFAULT;
	else if (prog->door == PJ_DOOR_RAW)
		error = run_raw(prog, buffer, run);
	else
		error = run_classic(prog, buffer, run);
	kvfree(memory);
	return error;
}
