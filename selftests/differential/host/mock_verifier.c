// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for Linux's verifier. It needs a program whose helper calls name a mock
 * callee, and leaves it in the kernel's private forms. It checks only the program's
 * structure; one that fails goes to the decoder as it is. The reference interpreter
 * judges the rest, run by run.
 */
#include <err.h>

#include "assemble.h"
#include "interpret.h"
#include "mock_chain.h"
#include "mock_kernel.h"

#define INTERPRETER_STEP	32
#define FIRST_INTERPRETER	0x1a4000	/* from the base of calls */
#define SOME_BTF_ID		54321

struct verifier {
	struct program program;
	unsigned int variant;
	bool takes_tail_calls;
	u32 function_count;
	u32 starts[PJ_MAX_BPF_FUNCTIONS + 1];	/* and then the program's end */
	u16 depths[PJ_MAX_BPF_FUNCTIONS];
};

static bool is_local_call(const struct bpf_insn *insn)
{
	return insn->code == CALL && insn_has_target(insn);
}

static bool is_tail_call(const struct verifier *v, const struct bpf_insn *insn)
{
	return v->takes_tail_calls && insn->code == CALL && !insn->src_reg &&
	       insn->imm == MOCK_TAIL_CALL;
}

static bool falls_through(const struct bpf_insn *insn)
{
	return insn->code != EXIT && insn->code != GOTO && insn->code != LONG_GOTO;
}

static void *table_for(const struct program *program, size_t size)
{
	void *table = calloc(program->count + 1, size);

	if (!table)
		err(2, "verifying a program");
	return table;
}

static void remove_unreachable(struct program *program)
{
	bool *reached = table_for(program, sizeof(*reached));
	u32 *pending = table_for(program, sizeof(*pending)), count = 1;

	while (count) {
		for (u32 at = pending[--count]; at < program->count && !reached[at]; at++) {
			reached[at] = true;
			if (insn_has_target(&program->insns[at]))
				pending[count++] = insn_target(program, at);
			if (!falls_through(&program->insns[at]))
				break;
		}
	}
	for (u32 at = program->count, dead = 0; at--;) {
		if (reached[at] && dead)
			program_delete(program, at + 1, dead);
		dead = reached[at] ? 0 : dead + 1;
	}
	free(reached);
	free(pending);
}

/* A function starts at each instruction that is called, or is a callback. */
static bool find_functions(struct verifier *v)
{
	const struct program *program = &v->program;
	bool *called = table_for(program, sizeof(*called)), valid;
	u32 at;

	for (at = 0; at < program->count; at++)
		if (is_local_call(&program->insns[at]) || loads_callback(&program->insns[at]))
			called[insn_target(program, at)] = true;
	for (at = 0; at < program->count && v->function_count < PJ_MAX_BPF_FUNCTIONS; at++)
		if (!at || called[at])
			v->starts[v->function_count++] = at;
	v->starts[v->function_count] = program->count;
	valid = !called[0] && at == program->count;
	free(called);
	return valid;
}

/* Whether it keeps to itself, and has none of the forms that only a raw program may have. */
static bool is_valid_function(const struct verifier *v, u32 start, u32 end)
{
	const struct program *program = &v->program;

	for (u32 at = start; at < end; at++) {
		const struct bpf_insn *insn = &program->insns[at];

		if (is_local_call(insn) || loads_callback(insn) || is_tail_call(v, insn))
			continue;
		if (insn_has_target(insn) && (u64)insn_target(program, at) - start >= end - start)
			return false;
		if (insn->code == CALL && (u32)insn->imm >= MOCK_HELPER_COUNT)
			return false;
		if (insn->code == WIDE_LOAD && insn->src_reg)
			return false;
	}
	return !falls_through(&program->insns[end - 1]);
}

/* The lowest offset that the function names, or that a run reaches. */
static u16 stack_depth(const struct bpf_insn *insns, u32 start, u32 end, u32 reached)
{
	s32 lowest = -max(reached, 8U);

	for (u32 at = start; at < end; at++) {
		u8 class = BPF_CLASS(insns[at].code);
		s32 offset = class >= BPF_LDX && class <= BPF_STX ? insns[at].off : 0;

		if (insns[at].code == (BPF_ALU64 | BPF_ADD | BPF_K))
			offset = insns[at].imm;
		if (offset >= -PJ_FRAME_SIZE)
			lowest = min(lowest, offset);
	}
	return ALIGN(-lowest, 8);
}

static bool verify(struct verifier *v, u32 reached)
{
	if (!well_formed_program(&v->program))
		return false;
	remove_unreachable(&v->program);
	if (!find_functions(v))
		return false;
	for (u32 i = 0; i < v->function_count; i++) {
		if (!is_valid_function(v, v->starts[i], v->starts[i + 1]))
			return false;
		v->depths[i] = stack_depth(v->program.insns, v->starts[i], v->starts[i + 1], reached);
	}
	return true;
}

/* The decoder rightly refuses a call that is cut short or ambiguous, so avoid those forms. */
static void choose_decodable_calls(struct verifier *v)
{
	for (u32 i = 1; i < v->function_count && v->variant & MOCK_INTERPRETS; i++)
		for (u32 back = 1; back <= min_t(u32, PJ_INTERPRETERS, v->starts[i]); back++)
			if (is_local_call(&v->program.insns[v->starts[i] - back]))
				v->variant &= ~MOCK_SWAPS_CALLS;
	if (v->program.count > S16_MAX)
		v->variant = (v->variant & ~MOCK_INTERPRETS) | MOCK_SWAPS_CALLS;
}

static s32 function_named_at(const struct verifier *v, u32 at)
{
	s32 number = 0;

	while (v->starts[number] != insn_target(&v->program, at))
		number++;
	return number;
}

static void rewrite_local_call(const struct verifier *v, u32 at)
{
	struct bpf_insn *call = &v->program.insns[at];
	bool swapped = v->variant & MOCK_SWAPS_CALLS;
	s32 distance = call->imm, number = function_named_at(v, at);

	if (v->variant & MOCK_INTERPRETS) {
		call->code = PJ_INTERPRETED_CALL;
		number = (v->depths[number] - 1) / INTERPRETER_STEP;
		number = swapped ? number : FIRST_INTERPRETER + 0x48 * number;
	}
	call->off = swapped ? number : distance;
	call->imm = swapped ? distance : number;
}

/* The kernels that swap their calls are the newer ones. */
static u8 extra_register(unsigned int variant)
{
	return variant & MOCK_SWAPS_CALLS ? 12 : 11;
}

/* r5 can become @reg unless it is an argument, or that would look like a Spectre defence. */
static void use_extra_register(struct program *program, u8 reg)
{
	struct bpf_insn *insns = program->insns;

	for (u32 at = 0; at < program->count; at++)
		if (insns[at].code == CALL ||
		    (insns[at].code == (BPF_ALU | BPF_MOV) && insns[at].dst_reg == BPF_REG_5))
			return;
	for (u32 at = 0; at < program->count; at++) {
		insns[at].dst_reg = insns[at].dst_reg == BPF_REG_5 ? reg : insns[at].dst_reg;
		insns[at].src_reg = insns[at].src_reg == BPF_REG_5 ? reg : insns[at].src_reg;
	}
}

static void call_as_kfunc(struct mock_kernel *kernel, struct bpf_insn *call)
{
	struct pj_kfunc_call *kfunc = &kernel->kfunc_calls[kernel->boost.kfunc_call_count++];

	*kfunc = (struct pj_kfunc_call){ kernel->addresses[call->imm] };
	kfunc->extensions[call->dst_reg] = call->off;
	*call = (struct bpf_insn){ CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, SOME_BTF_ID };
}

/* A wider load may be of a pointer, which Linux would not let a program use after such a load. */
static void use_btf(struct mock_kernel *kernel, struct bpf_insn *insn)
{
	u8 mode = BPF_MODE(insn->code) == BPF_MEM ? PJ_PROBE_MEM : PJ_PROBE_MEMSX;
	u8 size = BPF_SIZE(insn->code);

	if (BPF_CLASS(insn->code) == BPF_LDX && (size == BPF_B || size == BPF_H))
		insn->code = BPF_LDX | mode | size;
	else if (pj_is_helper_call(insn) && kernel->boost.kfunc_call_count < MOCK_KFUNC_CALLS)
		call_as_kfunc(kernel, insn);
}

static void rewrite(struct mock_kernel *kernel, struct verifier *v)
{
	if (v->variant & MOCK_USES_EXTRA_REGISTER)
		use_extra_register(&v->program, extra_register(v->variant));
	for (u32 at = 0; at < v->program.count; at++) {
		struct bpf_insn *insn = &v->program.insns[at];

		if (v->variant & MOCK_HAS_BTF && at % 2 && !is_tail_call(v, insn))
			use_btf(kernel, insn);
		if (is_local_call(insn))
			rewrite_local_call(v, at);
		else if (loads_callback(insn))
			insn[1].imm = function_named_at(v, at);
		else if (is_tail_call(v, insn))	/* Linux leaves the number of a patch site in imm. */
			*insn = (struct bpf_insn){ PJ_VERIFIED_TAIL_CALL, .imm = at % 3 };
		else if (pj_is_helper_call(insn))
			insn->imm = kernel->addresses[insn->imm] - kernel->boost.call_base;
		else if (insn->code == (BPF_ALU | BPF_MOV | BPF_X) && !insn->off)
			insn->imm = insn->dst_reg == insn->src_reg;
	}
}

static void learn_interpreters(struct mock_kernel *kernel, unsigned int variant)
{
	struct bpf_insn insns[PJ_DEPTH_PROBE_INSNS];
	struct verifier probe = { { .insns = insns, .count = ARRAY_SIZE(insns) }, variant };

	pj_write_depth_probe(insns);
	if (!verify(&probe, 0))
		errx(2, "the probe of stack depths is not valid");
	rewrite(kernel, &probe);
	pj_read_depth_probe(&kernel->verified.interpreters, insns, probe.program.count);
}

/* No kernel interprets a program with callbacks. */
static void describe_callbacks(struct mock_kernel *kernel, struct verifier *v)
{
	kernel->boost.functions = NULL;
	kernel->boost.none_keeps_callbacks = true;
	for (u32 i = 0; i < ARRAY_SIZE(kernel->functions); i++)
		kernel->functions[i] = MOCK_FUNCTION(i);
	for (u32 at = 0; at < v->program.count; at++) {
		const struct bpf_insn *insn = &v->program.insns[at];

		if (loads_callback(insn)) {
			kernel->boost.functions = kernel->functions;
			v->variant &= ~MOCK_INTERPRETS;
		}
		if (insn->code == CALL &&
		    (insn->imm == MOCK_KEEP || insn->imm == MOCK_UNKNOWN_KEEP))
			kernel->boost.none_keeps_callbacks = false;
	}
}

static void set_cpu_count(struct mock_kernel *kernel, bool smp)
{
	kernel->maps[MOCK_PER_CPU].entries = MOCK_FROZEN_ADDRESS + MOCK_POINTERS(smp);
	kernel->maps[MOCK_PER_CPU].frozen = kernel->frozen + MOCK_POINTERS(smp);
	kernel->boost.system = (struct pj_system){ .cpu_offset.offset = smp ? MOCK_CPU_OFFSET : 0 };
}

void mock_kernel_load(struct mock_kernel *kernel, unsigned int variant,
		      const struct program *program, u32 reached, struct bpf_insn *insns)
{
	struct verifier v = { {}, variant, .takes_tail_calls = kernel->boost.tail_calls.limit };

	kernel->boost.kfunc_call_count = 0;
	program_copy(&v.program, program);
	kernel->unverifiable = !verify(&v, reached);
	describe_callbacks(kernel, &v);
	if (!kernel->unverifiable) {
		choose_decodable_calls(&v);
		rewrite(kernel, &v);
		program = &v.program;
	}
	if (program->count)
		memcpy(insns, program->insns, program->count * sizeof(*insns));
	kernel->verified = (struct pj_verified){ insns, program->count, extra_register(v.variant) };
	if (v.variant & MOCK_INTERPRETS)
		learn_interpreters(kernel, v.variant);
	else
		memcpy(kernel->verified.stack_depths, v.depths, sizeof(v.depths));
	kernel->boost.stack_depth = v.depths[0];
	mock_kernel_forget_heap(kernel);
	for (u32 at = 0; at < program->count; at++)
		kernel->boost.context.holds_spills |= mock_is_spill(&insns[at]);
	set_cpu_count(kernel, !(variant & MOCK_HAS_ONE_CPU));
	program_free(&v.program);
}

void mock_kernel_replace(struct mock_kernel *kernel, const struct listing *listing,
			 struct bpf_insn *insns)
{
	memcpy(insns, listing->insns, listing->count * sizeof(*insns));
	kernel->verified = (struct pj_verified){ insns, listing->count, 12 };
	kernel->boost.kfunc_call_count = 0;
	kernel->boost.stack_depth = stack_depth(insns, 0, listing->count, 0);
	for (struct bpf_insn *insn = insns; insn < insns + listing->count; insn++) {
		if (pj_is_kfunc_call(insn))
			call_as_kfunc(kernel, insn);
		else if (pj_is_helper_call(insn) && insn->imm != MOCK_INLINED)
			insn->imm = kernel->addresses[insn->imm] - kernel->boost.call_base;
	}
}
