// SPDX-License-Identifier: GPL-2.0
/*
 * Finds which helper is at an address. The verifier replaces each helper's id by its
 * address, and the kernel exports no way back. So we have it load, once, a tiny
 * program that calls each common helper, and read the address from that. A helper
 * that is not found is still called, only with every argument.
 */
#include <linux/fdtable.h>
#include <linux/filter.h>

#include "describe.h"
#include "probe.h"

struct helper {
	struct pj_signature signature;
	u8 map_type;			/* that it accepts, if it takes a map */
};

#define HELPER(name, returns, map, ...) \
	{ { BPF_FUNC_##name, returns, { __VA_ARGS__ } }, BPF_MAP_TYPE_##map }
#define PLAIN(name, returns, ...) HELPER(name, returns, UNSPEC, __VA_ARGS__)

/* The first rows also serve a map's own operations, which 64-bit kernels call directly. */
enum { LOOKUP, UPDATE, DELETE, REDIRECT };
#define CALLEES_PER_MAP	5

/* The verifier's inline lookup in a hash map calls this. It gives the element, not its value. */
static const struct pj_signature get_entry = {
	PJ_FUNC_find_element, PJ_POINTER, { PJ_MAP, PJ_KEY }
};

/* Widths are those of each helper's BPF_CALL_n(). A negative error takes all 64 bits. */
static const struct helper helpers[] = {
	[LOOKUP] = HELPER(map_lookup_elem, PJ_POINTER, HASH, PJ_MAP, PJ_KEY),
	[UPDATE] = HELPER(map_update_elem, PJ_INT64, HASH, PJ_MAP, PJ_KEY, PJ_VALUE, PJ_INT64),
	[DELETE] = HELPER(map_delete_elem, PJ_INT64, HASH, PJ_MAP, PJ_KEY),
	[REDIRECT] = HELPER(redirect_map, PJ_INT64, DEVMAP, PJ_MAP, PJ_INT64, PJ_INT64),
	HELPER(perf_event_output, PJ_INT64, PERF_EVENT_ARRAY,
	       PJ_CONTEXT, PJ_MAP, PJ_INT64, PJ_BYTES, PJ_SIZE64),
	HELPER(ringbuf_output, PJ_INT64, RINGBUF, PJ_MAP, PJ_BYTES, PJ_SIZE64, PJ_INT64),

	PLAIN(ktime_get_ns, PJ_INT64),
	PLAIN(ktime_get_boot_ns, PJ_INT64),
	PLAIN(ktime_get_coarse_ns, PJ_INT64),
	PLAIN(jiffies64, PJ_INT64),
	PLAIN(get_prandom_u32, PJ_INT32),
	PLAIN(get_smp_processor_id, PJ_INT32),
	PLAIN(redirect, PJ_INT64, PJ_INT32, PJ_INT64),
	PLAIN(csum_diff, PJ_INT64, PJ_BYTES, PJ_SIZE32, PJ_BYTES, PJ_SIZE32, PJ_INT32),
	PLAIN(fib_lookup, PJ_INT64, PJ_CONTEXT, PJ_BYTES, PJ_SIZE32, PJ_INT32),

	PLAIN(xdp_adjust_head, PJ_INT64, PJ_CONTEXT, PJ_INT32),
	PLAIN(xdp_adjust_meta, PJ_INT64, PJ_CONTEXT, PJ_INT32),
	PLAIN(xdp_adjust_tail, PJ_INT64, PJ_CONTEXT, PJ_INT32),
	PLAIN(xdp_load_bytes, PJ_INT64, PJ_CONTEXT, PJ_INT32, PJ_BYTES, PJ_SIZE32),
	PLAIN(xdp_store_bytes, PJ_INT64, PJ_CONTEXT, PJ_INT32, PJ_BYTES, PJ_SIZE32),

	PLAIN(skb_load_bytes, PJ_INT64, PJ_CONTEXT, PJ_INT32, PJ_BYTES, PJ_SIZE32),
	PLAIN(skb_store_bytes, PJ_INT64, PJ_CONTEXT, PJ_INT32, PJ_BYTES, PJ_SIZE32, PJ_INT64),
	PLAIN(skb_pull_data, PJ_INT64, PJ_CONTEXT, PJ_INT32),
	PLAIN(skb_adjust_room, PJ_INT64, PJ_CONTEXT, PJ_INT32, PJ_INT32, PJ_INT64),
	PLAIN(skb_change_head, PJ_INT64, PJ_CONTEXT, PJ_INT32, PJ_INT64),
	PLAIN(skb_change_tail, PJ_INT64, PJ_CONTEXT, PJ_INT32, PJ_INT64),
	PLAIN(skb_vlan_push, PJ_INT64, PJ_CONTEXT, PJ_INT32, PJ_INT32),
	PLAIN(skb_vlan_pop, PJ_INT64, PJ_CONTEXT),
	PLAIN(l3_csum_replace, PJ_INT64, PJ_CONTEXT, PJ_INT32, PJ_INT64, PJ_INT64, PJ_INT64),
	PLAIN(l4_csum_replace, PJ_INT64, PJ_CONTEXT, PJ_INT32, PJ_INT64, PJ_INT64, PJ_INT64),
	PLAIN(clone_redirect, PJ_INT64, PJ_CONTEXT, PJ_INT32, PJ_INT64),
	PLAIN(get_hash_recalc, PJ_INT32, PJ_CONTEXT),
};

/* One helper may be a different function for each type of program. */
static unsigned long addresses[BPF_PROG_TYPE_XDP + 1][ARRAY_SIZE(helpers)];
static u8 learnt_types;

#define PROBE_BYTES	8
#define PROBE_INSNS	32

static unsigned long call_address(const struct bpf_insn *call)
{
	return (unsigned long)__bpf_call_base + call->imm;
}

static struct bpf_insn *load_map(struct bpf_insn *insn, int reg, int fd)
{
	const struct bpf_insn load[] = { BPF_LD_MAP_FD(reg, fd) };

	memcpy(insn, load, sizeof(load));
	return insn + ARRAY_SIZE(load);
}

/* Returns the length of a program whose last act is to call the helper. */
static int write_probe(struct bpf_insn *insns, const struct pj_signature *signature,
		       const int maps[2])
{
	struct bpf_insn *insn = insns;
	int i;

	*insn++ = PJ_PROBE_PROLOGUE;
	*insn++ = BPF_MOV64_REG(BPF_REG_6, BPF_REG_1);
	*insn++ = BPF_ST_MEM(BPF_DW, BPF_REG_FP, -PROBE_BYTES, 0);
	*insn++ = BPF_RAW_INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_prandom_u32);
	for (i = 0; i < MAX_BPF_FUNC_REG_ARGS; i++) {
		int reg = BPF_REG_1 + i;

		switch (signature->arguments[i]) {
		case PJ_CONTEXT:
			*insn++ = BPF_MOV64_REG(reg, BPF_REG_6);
			break;
		case PJ_MAP:
			/* Given a choice of maps, the verifier cannot call one's operation. */
			insn = load_map(insn, reg, maps[0]);
			*insn++ = BPF_JMP_IMM(BPF_JEQ, BPF_REG_0, 0, 2);
			insn = load_map(insn, reg, maps[1]);
			break;
		case PJ_KEY:
		case PJ_VALUE:
		case PJ_BYTES:
			*insn++ = BPF_MOV64_REG(reg, BPF_REG_FP);
			*insn++ = BPF_ALU64_IMM(BPF_ADD, reg, -PROBE_BYTES);
			break;
		case PJ_SIZE32:
		case PJ_SIZE64:
			*insn++ = BPF_MOV64_IMM(reg, PROBE_BYTES);
			break;
		default:
			*insn++ = BPF_MOV64_IMM(reg, 0);
		}
	}
	*insn++ = BPF_RAW_INSN(BPF_JMP | BPF_CALL, 0, 0, 0, signature->helper);
	*insn++ = BPF_MOV64_IMM(BPF_REG_0, 0);
	*insn++ = BPF_EXIT_INSN();
	return insn - insns;
}

static int find_address(enum bpf_prog_type type, const struct pj_signature *signature,
			const int maps[2], unsigned long *address)
{
	struct bpf_insn insns[PROBE_INSNS];
	const struct bpf_insn *call;
	struct bpf_prog *bpf;

	bpf = pj_load_probe(type, insns, write_probe(insns, signature, maps));
	if (IS_ERR(bpf))
		return PTR_ERR(bpf);

	/* If the verifier has inlined the helper, there is no address to learn. */
	call = &bpf->insnsi[bpf->len - 3];
	if (call->code == (BPF_JMP | BPF_CALL) && !call->src_reg && !bpf->blinded)
		*address = call_address(call);
	bpf_prog_put(bpf);
	return 0;
}

static int probe(enum bpf_prog_type type, const struct helper *helper, unsigned long *address)
{
	int maps[2] = {}, count = 0, error = 0;

	while (helper->map_type && count < ARRAY_SIZE(maps) && !error) {
		maps[count] = pj_create_map(helper->map_type);
		if (maps[count] < 0)
			error = maps[count];
		else
			count++;
	}
	if (!error)
		error = find_address(type, &helper->signature, maps, address);
	while (count)
		close_fd(maps[--count]);
	return error;
}

/* Finds the addresses of the common helpers of one type of program. */
int pj_learn_helpers(enum bpf_prog_type type)
{
	int i, error;

	if (learnt_types & BIT(type))
		return 0;

	for (i = 0; i < ARRAY_SIZE(helpers); i++) {
		error = probe(type, &helpers[i], &addresses[type][i]);
		if (fatal_signal_pending(current))
			return -EINTR;
		/* These may pass. Any other error means that this type lacks the helper. */
		if (error == -ENOMEM || error == -EMFILE || error == -EAGAIN)
			return error;
	}
	learnt_types |= BIT(type);
	return 0;
}

/* It has no names if the kernel would not show them. */
const struct pj_interpreters *pj_learn_interpreters(void)
{
	static struct pj_interpreters learnt;
	struct bpf_insn insns[PJ_DEPTH_PROBE_INSNS];
	struct bpf_prog *bpf;

	if (learnt.count)
		return &learnt;
	pj_write_depth_probe(insns);
	bpf = pj_load_probe(BPF_PROG_TYPE_SOCKET_FILTER, insns, ARRAY_SIZE(insns));
	if (!IS_ERR(bpf)) {
		pj_read_depth_probe(&learnt, bpf->insnsi, bpf->len);
		bpf_prog_put(bpf);
	}
	return &learnt;
}

/* The function that the verifier's inline lookup in @map calls, if there is one. */
static unsigned long inline_lookup_callee(struct bpf_map *map)
{
	struct bpf_insn insns[32];
	int count;

	if (map->map_type != BPF_MAP_TYPE_HASH && map->map_type != BPF_MAP_TYPE_LRU_HASH)
		return 0;
	count = map->ops->map_gen_lookup(map, insns);
	return count > 0 && insns[0].code == (BPF_JMP | BPF_CALL) ? call_address(insns) : 0;
}

#define CALLEE(address, row) ((struct pj_callee){ (unsigned long)(address), &helpers[row].signature })

/* Lists the helpers of @bpf's type and the operations of its maps. The list is for kvfree(). */
int pj_describe_callees(const struct bpf_prog *bpf, struct pj_boost *boost)
{
	u32 maps = BITS_PER_LONG == 64 ? bpf->aux->used_map_cnt : 0;
	struct pj_callee *callee;

	boost->call_base = (unsigned long)__bpf_call_base;
	boost->callee_count = ARRAY_SIZE(helpers) + CALLEES_PER_MAP * maps;
	callee = kvcalloc(boost->callee_count, sizeof(*callee), PJ_GFP);
	if (!callee)
		return -ENOMEM;
	boost->callees = callee;

	for (u32 i = 0; i < ARRAY_SIZE(helpers); i++)
		*callee++ = CALLEE(addresses[bpf->type][i], i);
	for (u32 i = 0; i < maps; i++) {
		struct bpf_map *map = bpf->aux->used_maps[i];

		*callee++ = CALLEE(map->ops->map_lookup_elem, LOOKUP);
		*callee++ = CALLEE(map->ops->map_update_elem, UPDATE);
		*callee++ = CALLEE(map->ops->map_delete_elem, DELETE);
		*callee++ = CALLEE(map->ops->map_redirect, REDIRECT);
		*callee++ = (struct pj_callee){ inline_lookup_callee(map), &get_entry };
	}
	return 0;
}
