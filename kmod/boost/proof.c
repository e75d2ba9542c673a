// SPDX-License-Identifier: GPL-2.0
/*
 * Compiles and runs a program that only calls one helper, so that a proof can compare the
 * expansion with the helper itself. The program loads its arguments from the struct pj_proof
 * and stores the result there, so one compilation serves any number of cases.
 */
#include <linux/filter.h>

#include "proof.h"

/* Two for the proof's address and for each argument, then the call, the store and the exit. */
#define PROOF_INSNS	(2 + 2 * MAX_BPF_FUNC_REG_ARGS + 4)

typedef u64 (*helper_fn)(u64, u64, u64, u64, u64);
typedef u32 (*program_fn)(const void *context, const struct bpf_insn *unused);

static struct pj_proof *running;

/* The expansion calls this in place of the helper. */
static u64 note_call(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5)
{
	running->called_helper = true;
	return ((helper_fn)(unsigned long)running->callee.address)(r1, r2, r3, r4, r5);
}

static struct bpf_insn *load_constant(struct bpf_insn *insn, int reg, u64 value)
{
	const struct bpf_insn load[] = { BPF_LD_IMM64(reg, value) };

	memcpy(insn, load, sizeof(load));
	return insn + ARRAY_SIZE(load);
}

/* Returns the number of the call instruction, which three more follow. */
static u32 write_program(struct bpf_insn *insns, const struct pj_proof *proof)
{
	struct bpf_insn *insn = load_constant(insns, BPF_REG_6, (unsigned long)proof);

	for (int i = 0; i < ARRAY_SIZE(proof->args); i++) {
		enum pj_type type = proof->callee.signature->arguments[i];

		/* The context is always the first argument, as it is the program's. */
		if (type == PJ_CONTEXT)
			continue;
		if ((type == PJ_MAP && proof->map->address) || proof->constants & BIT(i))
			insn = load_constant(insn, BPF_REG_1 + i, proof->args[i]);
		else
			*insn++ = BPF_LDX_MEM(BPF_DW, BPF_REG_1 + i, BPF_REG_6,
					      offsetof(struct pj_proof, args[i]));
	}
	insn[0] = BPF_RAW_INSN(BPF_JMP | BPF_CALL, 0, 0, 0, 0);
	insn[1] = BPF_STX_MEM(BPF_DW, BPF_REG_6, BPF_REG_0, offsetof(struct pj_proof, result));
	insn[2] = BPF_MOV64_IMM(BPF_REG_0, 0);
	insn[3] = BPF_EXIT_INSN();
	return insn - insns;
}

/* It is too large for the stack, of which the compiler needs much. */
struct compilation {
	struct bpf_insn insns[PROOF_INSNS];
	u8 outcomes[PROOF_INSNS];
	struct pj_callee callee;
	struct pj_bpf_map outer;
	struct pj_boost boost;
	struct predjit_options options;
	struct pj_source source;
};

int pj_compile_proof(struct pj_proof *proof, const struct pj_boost *boost)
{
	struct compilation *job = kzalloc(sizeof(*job), PJ_GFP);
	struct predjit_prog *prog;
	u32 call;

	proof->prog = NULL;
	if (!job)
		return -ENOMEM;
	call = write_program(job->insns, proof);
	job->callee = proof->callee;
	job->callee.address = (unsigned long)note_call;
	job->callee.proven = true;

	job->boost = *boost;
	job->boost.call_base = job->callee.address;
	job->boost.callees = &job->callee;
	job->boost.callee_count = 1;
	job->boost.maps = proof->map;
	job->boost.map_count = !!proof->map;
	if (proof->map && !proof->map->address) {
		/* The program loads such a map from @proof, which so acts as an array of maps. */
		job->outer = (struct pj_bpf_map){
			.type = BPF_MAP_TYPE_ARRAY_OF_MAPS,
			.max_entries = 1,
			.inner = proof->map,
			.entry_size = sizeof(*proof),
			.entries = (unsigned long)proof,
		};
		job->boost.maps = &job->outer;
	}
	job->boost.outcomes = job->outcomes;

	job->source.options = &job->options;
	job->source.request.door = PJ_DOOR_BOOST;
	job->source.request.insns = job->insns;
	job->source.request.count = call + 4;
	job->source.request.boost = &job->boost;
	prog = pj_prog_compile(&job->source);
	proof->outcome = job->outcomes[call];
	kfree(job);
	if (IS_ERR(prog))
		return PTR_ERR(prog);
	proof->prog = prog;
	return proof->outcome == PJ_EXPANDED ? 0 : -EOPNOTSUPP;
}

u64 pj_run_expansion(struct pj_proof *proof)
{
	program_fn program = proof->prog->entries[0];

	running = proof;
	proof->called_helper = false;
	local_bh_disable();
	rcu_read_lock();
	program((void *)(unsigned long)proof->args[0], NULL);
	rcu_read_unlock();
	local_bh_enable();
	return proof->result;
}

u64 pj_run_helper(const struct pj_proof *proof)
{
	helper_fn helper = (helper_fn)(unsigned long)proof->callee.address;
	const u64 *args = proof->args;
	u64 result;

	local_bh_disable();
	rcu_read_lock();
	result = helper(args[0], args[1], args[2], args[3], args[4]);
	rcu_read_unlock();
	local_bh_enable();
	return result;
}

void pj_free_proof(struct pj_proof *proof)
{
	predjit_free(proof->prog);
	proof->prog = NULL;
}
