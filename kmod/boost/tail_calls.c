// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's side of tail calls: their targets, how an engine counts them, and the bridge to
 * the interpreter.
 *
 * The last two each take a small program that makes tail calls to itself. It goes straight to an
 * engine, without the verifier. So it runs on the engine that is asked for, whatever bpf_jit_enable
 * says now, and its array needs to be neither a real map nor compatible with the target.
 */
#include <linux/filter.h>

#include "decode.h"
#include "entry.h"
#include "stub.h"

enum slot { SELF, OTHER, SLOTS };

/* The context of these programs. An engine reads only the size and the slots of the array. */
struct chain {
	void *context;
	u32 count, key;
	struct bpf_array array;
};

union chain_with_slots {
	struct chain chain;
	u8 bytes[offsetof(struct chain, array.ptrs) + SLOTS * sizeof(void *)];
};

#define AT(member)	offsetof(struct chain, member)
#define POINTER		(IS_ENABLED(CONFIG_64BIT) ? BPF_DW : BPF_W)
#define TAIL_CALL	BPF_RAW_INSN(PJ_VERIFIED_TAIL_CALL, 0, 0, 0, 0)

/* Counts its runs. In each, a tail call with the chain's key fails before the one to itself. */
static const struct bpf_insn probe_insns[] = {
	BPF_MOV64_REG(BPF_REG_6, BPF_REG_1),
	BPF_LDX_MEM(BPF_W, BPF_REG_3, BPF_REG_1, AT(count)),
	BPF_ALU64_IMM(BPF_ADD, BPF_REG_3, 1),
	BPF_STX_MEM(BPF_W, BPF_REG_1, BPF_REG_3, AT(count)),
	BPF_MOV64_REG(BPF_REG_2, BPF_REG_1),
	BPF_ALU64_IMM(BPF_ADD, BPF_REG_2, AT(array)),
	BPF_LDX_MEM(BPF_W, BPF_REG_3, BPF_REG_1, AT(key)),
	TAIL_CALL,
	BPF_MOV64_REG(BPF_REG_1, BPF_REG_6),
	BPF_MOV64_REG(BPF_REG_2, BPF_REG_6),
	BPF_ALU64_IMM(BPF_ADD, BPF_REG_2, AT(array)),
	BPF_MOV64_IMM(BPF_REG_3, SELF),
	TAIL_CALL,
	BPF_MOV64_IMM(BPF_REG_0, 0),
	BPF_EXIT_INSN(),
};

/* The interpreter's count is a local, so this makes that many tail calls, the last to OTHER. */
static const struct bpf_insn bridge_insns[] = {
	BPF_MOV64_REG(BPF_REG_2, BPF_REG_1),
	BPF_ALU64_IMM(BPF_ADD, BPF_REG_2, AT(array)),
	BPF_MOV64_IMM(BPF_REG_3, SELF),
	BPF_LDX_MEM(BPF_W, BPF_REG_4, BPF_REG_1, AT(count)),
	BPF_ALU64_IMM(BPF_SUB, BPF_REG_4, 1),
	BPF_STX_MEM(BPF_W, BPF_REG_1, BPF_REG_4, AT(count)),
	BPF_JMP_IMM(BPF_JNE, BPF_REG_4, 0, 2),
	BPF_LDX_MEM(POINTER, BPF_REG_1, BPF_REG_1, AT(context)),
	BPF_MOV64_IMM(BPF_REG_3, OTHER),
	TAIL_CALL,
	BPF_MOV64_IMM(BPF_REG_0, 0),
	BPF_EXIT_INSN(),
};

static struct bpf_prog *bridge;

bool pj_makes_tail_calls(const struct bpf_prog *bpf)
{
	for (u32 pc = 0; pc < bpf->len; pc++) {
		if (pj_is_tail_call(&bpf->insnsi[pc]))
			return true;
	}
	return false;
}

/* Returns how many slots of the program's prog arrays are filled, and gives the first @ids. */
u32 pj_find_targets(struct bpf_prog_aux *aux, u32 *ids, u32 room)
{
	u32 count = 0;

	mutex_lock(&aux->used_maps_mutex);
	for (u32 i = 0; i < aux->used_map_cnt; i++) {
		struct bpf_array *array = container_of(aux->used_maps[i], struct bpf_array, map);

		if (array->map.map_type != BPF_MAP_TYPE_PROG_ARRAY)
			continue;
		for (u32 key = 0; key < array->map.max_entries; key++) {
			const struct bpf_prog *target;

			rcu_read_lock();
			target = READ_ONCE(array->ptrs[key]);
			if (target && count < room)
				ids[count] = target->aux->id;
			rcu_read_unlock();
			count += !!target;
			cond_resched();
		}
	}
	mutex_unlock(&aux->used_maps_mutex);
	return count;
}

static struct bpf_prog *prepare(const struct bpf_insn *insns, u32 count, bool jited)
{
	struct bpf_prog *prog = bpf_prog_alloc(bpf_prog_size(count), 0);
	int error = 0;

	if (!prog)
		return ERR_PTR(-ENOMEM);
	memcpy(prog->insnsi, insns, count * sizeof(*insns));
	prog->len = count;
	prog->jit_requested = jited;
	/* The rest of an interpreted chain runs on this program's stack. */
	prog->aux->stack_depth = MAX_BPF_STACK;
	prog = bpf_prog_select_runtime(prog, &error);
	if (!error && prog->jited == jited)
		return prog;
	bpf_prog_free(prog);
	/* The engine took the program that is being boosted, so it lacks only memory. */
	return ERR_PTR(-ENOMEM);
}

static unsigned int run(struct bpf_prog *prog, struct chain *chain, struct bpf_prog *other)
{
	chain->array.map.max_entries = SLOTS;
	chain->array.ptrs[SELF] = prog;
	chain->array.ptrs[OTHER] = other;
	return prog->bpf_func(chain, prog->insnsi);
}

/* @count includes this tail call. */
unsigned int pj_interpreter_bridge(void *context, unsigned long count, struct bpf_prog *target)
{
	union chain_with_slots own __uninitialized;

	own.chain.context = context;
	own.chain.count = count;
	return run(bridge, &own.chain, target);
}

/* Sets whether a tail call with @key, which fails, @counts. Returns false if that is unclear. */
static bool try_key(struct bpf_prog *probe, u32 key, bool *counts)
{
	union chain_with_slots own = { .chain.key = key };

	run(probe, &own.chain, NULL);
	*counts = own.chain.count == MAX_TAIL_CALL_CNT / 2 + 1;
	return *counts || own.chain.count == MAX_TAIL_CALL_CNT + 1;
}

static int learn_rules(bool jited, struct pj_tail_call_rules *rules)
{
	struct bpf_prog *probe = prepare(probe_insns, ARRAY_SIZE(probe_insns), jited);
	bool known;

	if (IS_ERR(probe))
		return PTR_ERR(probe);
	known = try_key(probe, OTHER, &rules->counts_empty_slot) &&
		try_key(probe, SLOTS, &rules->counts_bad_key);
	bpf_prog_free(probe);
	if (rules->shares_count && (rules->counts_empty_slot || rules->counts_bad_key))
		known = false;
	return known ? 0 : -EOPNOTSUPP;
}

/* Sets all @rules but the bridge. Callers exclude one another. */
int pj_describe_tail_calls(const struct bpf_prog *bpf, struct pj_tail_call_rules *rules,
			   struct predjit_options *options)
{
	int error;

	rules->entry = offsetof(struct bpf_prog, bpf_func);
	rules->limit = MAX_TAIL_CALL_CNT;
	rules->shares_count = bpf->jited && pj_machine_shares_count((u32 *)bpf->bpf_func);
	if (!pj_makes_tail_calls(bpf))
		return 0;
	if (!bpf->jited && !bridge) {
		struct bpf_prog *prog = prepare(bridge_insns, ARRAY_SIZE(bridge_insns), false);

		if (IS_ERR(prog))
			return PTR_ERR(prog);
		bridge = prog;
	}
	error = learn_rules(bpf->jited, rules);
	if (error == -EOPNOTSUPP)
		pj_refuse_load(options, error, "this kernel counts tail calls in an unknown way");
	return error;
}

/* No CPU may be in a boosted program any more. */
void pj_tail_calls_exit(void)
{
	if (bridge)
		bpf_prog_free(bridge);
}
