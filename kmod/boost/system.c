// SPDX-License-Identifier: GPL-2.0
/*
 * Describes where the kernel keeps the current task, the CPU and the time, and proves the
 * expansions that rest on that. Each proof is made once, when a program first needs it.
 */
#include <linux/cpu.h>
#include <linux/jiffies.h>
#include <linux/percpu.h>

#include "describe.h"
#include "machine.h"
#include "proof.h"
#include "runtime.h"
#include "signatures.h"
#include "types.h"

/* The helper's answer may grow, as the time does, so it is asked before and after. */
static int agree_here(void *argument)
{
	struct pj_proof *proof = argument;
	u64 before = pj_run_helper(proof), ours = pj_run_expansion(proof);

	return before <= ours && ours <= pj_run_helper(proof) ? 0 : -EOPNOTSUPP;
}

static int prove_on_each_cpu(const struct pj_callee *callee, const struct pj_boost *boost)
{
	struct pj_proof proof = { .callee = *callee };
	int cpu, error = pj_compile_proof(&proof, boost);

	/* Then there is nothing to prove, and users are told the true reason. */
	if (proof.outcome == PJ_NEEDS_LOCK) {
		pj_free_proof(&proof);
		return 0;
	}
	cpus_read_lock();
	for_each_online_cpu(cpu)
		error = error ?: smp_call_on_cpu(cpu, agree_here, &proof, false);
	cpus_read_unlock();
	pj_free_proof(&proof);
	return error;
}

/* Not every kernel offers the helpers that these two stand for. */
static u64 current_task(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5)
{
	return (long)current;
}

static u64 this_cpu_pointer(u64 pointer, u64 r2, u64 r3, u64 r4, u64 r5)
{
	return (unsigned long)raw_cpu_ptr((void __percpu __force *)pj_word_to_pointer(pointer));
}

static int prove_locations(const struct pj_boost *boost)
{
	static const struct pj_signature per_cpu = { BPF_FUNC_this_cpu_ptr, PJ_POINTER, { PJ_POINTER } };
	const struct pj_signature *task = &pj_find_helper(BPF_FUNC_get_current_task)->signature;

	return prove_on_each_cpu(&(struct pj_callee){ (unsigned long)current_task, task }, boost) ?:
	       prove_on_each_cpu(&(struct pj_callee){ (unsigned long)this_cpu_pointer, &per_cpu },
				 boost);
}

int pj_describe_system(enum bpf_prog_type type, struct pj_boost *boost)
{
	struct pj_system *system = &boost->system;
	unsigned int first = cpumask_first(cpu_possible_mask);
	static u8 verdict;
	int error;

	pj_machine_describe(system);
	system->jiffies = (unsigned long)&jiffies_64;
	if (num_possible_cpus() == 1) {
		system->cpu = (struct pj_place){ .offset = first };
		system->cpu_offset = (struct pj_place){
			.offset = (unsigned long)per_cpu_ptr((void __percpu *)NULL, first)
		};
		system->cpu_offsets = 0;
	}
	pj_describe_redirect(type, &boost->redirect);

	error = verdict ? 0 : pj_keep_verdict(&verdict, prove_locations(boost));
	system->unproven = verdict != PJ_PROVEN;
	return error;
}

static const struct {
	u8 helper;
	int (*prove)(const struct pj_callee *callee, const struct pj_boost *boost);
} proofs[] = {
	{ BPF_FUNC_get_smp_processor_id,	prove_on_each_cpu },
	{ BPF_FUNC_get_current_task,		prove_on_each_cpu },
	{ BPF_FUNC_get_current_task_btf,	prove_on_each_cpu },
	{ BPF_FUNC_jiffies64,			prove_on_each_cpu },
	{ BPF_FUNC_redirect,			pj_prove_redirect },
	{ BPF_FUNC_redirect_map,		pj_prove_redirect_map },
	{ BPF_FUNC_loop,			pj_prove_loop },
};

static u64 current_cpu(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5)
{
	return raw_smp_processor_id();
}

/* A helper that the kernel's JIT inlines has no address. This is ours for it, or 0. */
static unsigned long find_stand_in(u8 helper)
{
	if (helper == BPF_FUNC_get_current_task || helper == BPF_FUNC_get_current_task_btf)
		return (unsigned long)current_task;
	return helper == BPF_FUNC_get_smp_processor_id ? (unsigned long)current_cpu : 0;
}

/* Sets callee->proven if it is one of those, in a program of @type, and its proof holds. */
int pj_prove_system_helper(enum bpf_prog_type type, const struct pj_boost *boost,
			   struct pj_callee *callee)
{
	static u8 verdicts[PJ_PROGRAM_TYPES][ARRAY_SIZE(proofs)];
	int error = 0;

	if (callee->address == boost->call_base + callee->signature->helper) {
		callee->alias = callee->address;
		callee->address = find_stand_in(callee->signature->helper);
	}
	for (u32 i = 0; i < ARRAY_SIZE(proofs) && callee->address && !boost->system.unproven; i++) {
		if (proofs[i].helper != callee->signature->helper)
			continue;
		if (!verdicts[type][i])
			error = pj_keep_verdict(&verdicts[type][i], proofs[i].prove(callee, boost));
		callee->proven = verdicts[type][i] == PJ_PROVEN;
	}
	return error;
}

/* Refuses a program in which the kernel has inlined what we cannot. */
int pj_check_inlined_helpers(const struct bpf_prog *bpf, const struct pj_boost *boost,
			     struct predjit_options *options)
{
	for (u32 pc = 0; pc < bpf->len; pc++) {
		const struct bpf_insn *insn = &bpf->insnsi[pc];
		bool known = !pj_is_per_cpu_move(insn) || !boost->system.unproven;

		if (pj_may_be_inlined_call(insn)) {
			u64 alias = boost->call_base + insn->imm;
			const struct pj_callee *callee = pj_callee_of(boost, alias);

			known = callee && callee->address;
		}
		if (!known)
			return pj_refuse_load(options, -EOPNOTSUPP,
					      "instruction %u: an unknown helper is inlined here",
					      pc);
	}
	return 0;
}
