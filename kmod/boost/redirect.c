// SPDX-License-Identifier: GPL-2.0
/*
 * Describes where a redirect is noted, and proves that its expansions leave there, byte for
 * byte, what the helpers do. The structure is public, but a map of devices is not.
 */
#include <linux/filter.h>
#include <net/flow.h>

#include "describe.h"
#include "probe_map.h"
#include "proof.h"
#include "runtime.h"

#define IN_INFO(member)	offsetof(struct bpf_redirect_info, member)
#define DEVICES		4
#define PRESENT_KEY	2

#ifdef BPF_RI_F_RI_INIT

/* The kernel lends the structure to the task while that handles packets. */
struct loan {
	struct bpf_net_context context, *lent;
};

static void locate(struct pj_redirect_layout *layout)
{
	static_assert(!offsetof(struct bpf_net_context, ri));
	layout->in_task = offsetof(struct task_struct, bpf_net_context);
	layout->state = IN_INFO(kern_flags);
	layout->ready = BPF_RI_F_RI_INIT;
	layout->cleared_size = IN_INFO(nh);
}

static struct bpf_redirect_info *borrow(struct loan *loan)
{
	loan->lent = bpf_net_ctx_set(&loan->context);
	return &bpf_net_ctx_get()->ri;
}

static void give_back(struct loan *loan)
{
	bpf_net_ctx_clear(loan->lent);
}

#else

/* Each CPU has one. */
struct loan {
	struct bpf_redirect_info saved;
};

static void locate(struct pj_redirect_layout *layout)
{
	layout->per_cpu = (unsigned long __force)&bpf_redirect_info;
}

static struct bpf_redirect_info *borrow(struct loan *loan)
{
	loan->saved = *this_cpu_ptr(&bpf_redirect_info);
	return this_cpu_ptr(&bpf_redirect_info);
}

static void give_back(struct loan *loan)
{
	*this_cpu_ptr(&bpf_redirect_info) = loan->saved;
}

#endif

void pj_describe_redirect(enum bpf_prog_type type, struct pj_redirect_layout *layout)
{
	*layout = (struct pj_redirect_layout){
		.is_xdp = type == BPF_PROG_TYPE_XDP,
		.index = IN_INFO(tgt_index),
		.index_size = sizeof_field(struct bpf_redirect_info, tgt_index),
		.target = IN_INFO(tgt_value),
		.map = IN_INFO(map),
		.flags = IN_INFO(flags),
		.map_id = IN_INFO(map_id),
		.map_type = IN_INFO(map_type),
		.id = offsetof(struct bpf_map, id),
		/* A guess, for the proof to check. */
		.devices = sizeof(struct bpf_map),
	};
	locate(layout);
}

/* Each bit of the structure starts both set and clear, among other bits that are set. */
static bool agree(struct pj_proof *proof, u64 *destination, u64 value, u64 flags)
{
	static const u8 litter[] = { 0x55, 0xaa };
	struct bpf_redirect_info *info, wanted;
	struct loan loan;
	bool same = true;

	destination[0] = value;
	destination[1] = flags;
	local_bh_disable();
	info = borrow(&loan);
	for (u32 i = 0; i < ARRAY_SIZE(litter); i++) {
		u64 result;

		memset(info, litter[i], sizeof(*info));
		result = pj_run_helper(proof);
		memcpy(&wanted, info, sizeof(wanted));
		memset(info, litter[i], sizeof(*info));
		same &= pj_run_expansion(proof) == result && !memcmp(&wanted, info, sizeof(wanted));
	}
	give_back(&loan);
	local_bh_enable();
	return same;
}

/* The destination is argument @first, and the flags follow it. */
static int prove(struct pj_proof *proof, const struct pj_boost *boost, unsigned int first)
{
	static const u64 destinations[] = { 0, PRESENT_KEY, DEVICES, BIT_ULL(32) + PRESENT_KEY, -1 };
	int error = pj_compile_proof(proof, boost);

	for (u32 i = 0; i < ARRAY_SIZE(destinations) && !error; i++) {
		for (u64 flags = 0; flags <= XDP_REDIRECT; flags++) {
			if (!agree(proof, &proof->args[first], destinations[i], flags))
				error = -EOPNOTSUPP;
		}
	}
	pj_free_proof(proof);
	return error;
}

int pj_prove_redirect(const struct pj_callee *callee, const struct pj_boost *boost)
{
	return prove(&(struct pj_proof){ .callee = *callee }, boost, 0);
}

/* The program may call the helper, or the operation of some other type of map. */
static u64 redirect_by_map(u64 address, u64 key, u64 flags, u64 r4, u64 r5)
{
	struct bpf_map *map = pj_word_to_pointer(address);

	return map->ops->map_redirect(map, key, flags);
}

static int add_loopback(struct bpf_map *map)
{
	u32 key = PRESENT_KEY, ifindex = LOOPBACK_IFINDEX;
	int error;

	rcu_read_lock();
	error = map->ops->map_update_elem(map, &key, &ifindex, BPF_ANY);
	rcu_read_unlock();
	return error;
}

int pj_prove_redirect_map(const struct pj_callee *callee, const struct pj_boost *boost)
{
	static const struct pj_map_shape shape = { BPF_MAP_TYPE_DEVMAP, 0, sizeof(u32), sizeof(u32) };
	struct pj_bpf_map map = { .type = shape.type, .max_entries = DEVICES };
	struct pj_proof proof = { { (unsigned long)redirect_by_map, callee->signature }, &map };
	struct pj_probe_map probe;
	int error = pj_open_probe_map(&probe, &shape, DEVICES) ?: add_loopback(probe.map);

	map.address = (unsigned long)probe.map;
	proof.args[0] = map.address;
	if (!error && !pj_is_readable(pj_peek_word(map.address + boost->redirect.devices),
				      DEVICES * sizeof(void *)))
		error = -EOPNOTSUPP;
	error = error ?: prove(&proof, boost, 1);
	pj_close_probe_map(&probe);
	return error;
}
