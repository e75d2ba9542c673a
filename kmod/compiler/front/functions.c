// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the functions of an eBPF program, and decides which of them are inlined. It leaves
 * the others in a list, each before its callers.
 *
 * Inlining lets the analyses follow every pointer through a call, so it is the default. A
 * function is called instead if its copies would add much to the program. One whose address
 * is loaded also gets a copy for the kernel to call, and counts as called by that load.
 */
#include "ebpf.h"

/*
 * A function is called if its copies would add this many instructions. A short one must
 * add more than a long one, as the call and its guards weigh more in it.
 */
#define MIN_GROWTH		2048
#define MIN_GROWTH_BY_LENGTH	(128 * MIN_GROWTH)

#define CALL_LENGTH		8	/* what a call that stays adds to its caller */
#define GUARD_LENGTH		32	/* and to each of its accesses through a pointer */

struct call {
	struct call *next;
	u32 pc;
};

struct function {
	struct pj_ebpf_function source;
	struct call *calls;
	struct function *next;		/* after all that it calls */
	u32 own_length, callers;
	u32 inlined_length;		/* if every call were inlined */
	u32 guards;			/* that it may need as a local function */
	u8 height;			/* the most frames that a call of it makes */
	bool makes_tail_calls;		/* so it is inlined, as only the main function can */
	bool active;			/* it is on the search's stack */
	bool is_callback;
};

struct finder {
	struct pj_compiler *c;
	struct pj_ebpf_program *program;
	struct function **seen_by;	/* by instruction, the last to reach it */
	u32 *pending;
	struct function *first, **last;
	struct pj_function **last_compiled;
	u32 length;			/* of all that is compiled */
	bool copies_r10, jumps_back;
};

static struct function *callee_of(const struct finder *f, const struct call *call)
{
	u32 start = pj_target_of(&f->c->request->insns[call->pc], call->pc);

	return (struct function *)f->program->function_at[start];
}

static bool is_callback(const struct finder *f, const struct call *call)
{
	return pj_loads_callback(&f->c->request->insns[call->pc]);
}

static bool accesses_through_pointer(const struct bpf_insn *insn)
{
	u8 class = BPF_CLASS(insn->code);

	if (class == BPF_LDX)
		return insn->src_reg != BPF_REG_10;
	return (class == BPF_ST || class == BPF_STX) && insn->dst_reg != BPF_REG_10;
}

static void note_insn(struct finder *f, struct function *function, u32 pc)
{
	const struct bpf_insn *insn = &f->c->request->insns[pc];
	struct call *call;

	function->own_length += pj_next_insn(insn, pc) - pc;
	function->inlined_length = function->own_length;
	f->copies_r10 |= insn->src_reg == BPF_REG_10 && BPF_CLASS(insn->code) != BPF_LDX;
	function->makes_tail_calls |= pj_is_tail_call(insn);
	if (f->c->front->traits & PJ_UNSAFE_ACCESSES && accesses_through_pointer(insn))
		function->guards++;
	if (!pj_is_local_call(insn) && !pj_loads_callback(insn)) {
		f->jumps_back |= pj_has_target(insn) && pj_target_of(insn, pc) <= pc;
		return;
	}
	call = pj_scratch(f->c, struct call);
	*call = (struct call){ function->calls, pc };
	function->calls = call;
}

static void scan(struct finder *f, struct function *function)
{
	const struct pj_request *request = f->c->request;
	u32 count = 1;

	f->pending[0] = function->source.start;
	while (count) {
		u32 pc = f->pending[--count];

		while (pc < request->count && f->seen_by[pc] != function && pj_work(f->c, 1)) {
			const struct bpf_insn *insn = &request->insns[pc];

			f->seen_by[pc] = function;
			note_insn(f, function, pc);
			if (pj_has_target(insn) && !pj_is_local_call(insn))
				f->pending[count++] = pj_target_of(insn, pc);
			if (!pj_falls_through(insn))
				break;
			pc = pj_next_insn(insn, pc);
		}
	}
}

static struct function *add_function(struct finder *f, u32 start, unsigned int stack_depth)
{
	struct function *function = pj_alloc(f->c, &f->c->resources.unit, sizeof(*function));

	function->source = (struct pj_ebpf_function){ f->program, start, stack_depth };
	function->height = 1;
	function->active = true;
	f->program->function_at[start] = &function->source;
	scan(f, function);
	return function;
}

/* Without this limit, calls alone could keep a CPU busy for ever. */
static void add_call_length(struct pj_compiler *c, struct function *caller,
			    const struct function *callee)
{
	caller->inlined_length += callee->inlined_length;
	if (caller->inlined_length > PJ_MAX_INSNS_WITH_CALLS)
		pj_refuse(c, -E2BIG, PJ_NO_INSN,
			  "more than %d instructions if every call is counted",
			  PJ_MAX_INSNS_WITH_CALLS);
}

/* A depth-first search of the calls, which lists each function after its callees. */
static void search(struct finder *f, struct function *main)
{
	struct { struct function *function; const struct call *call; } stack[PJ_MAX_CALL_DEPTH];
	struct pj_compiler *c = f->c;
	int depth = 0;

	stack[0].function = main;
	stack[0].call = main->calls;
	while (depth >= 0 && pj_work(c, 1)) {
		struct function *function = stack[depth].function, *callee;
		const struct call *call = stack[depth].call;
		const struct bpf_insn *insn;

		if (!call) {
			function->active = false;
			*f->last = function;
			f->last = &function->next;
			depth--;
			continue;
		}
		insn = &c->request->insns[call->pc];
		callee = callee_of(f, call);
		if (callee && callee->active) {
			pj_refuse(c, -EINVAL, call->pc, "a recursive call");
		} else if (depth + (callee ? callee->height : 1) >= PJ_MAX_CALL_DEPTH) {
			pj_refuse(c, -E2BIG, call->pc, "calls nest more than %d frames deep",
				  PJ_MAX_CALL_DEPTH);
		} else if (callee) {
			callee->is_callback |= is_callback(f, call);
			callee->callers += !is_callback(f, call);
			add_call_length(c, function, callee);
			function->height = max_t(u8, function->height, callee->height + 1);
			stack[depth].call = call->next;
		} else {
			callee = add_function(f, pj_target_of(insn, call->pc), insn->off);
			stack[++depth].function = callee;
			stack[depth].call = callee->calls;
		}
	}
}

/* If every call @could_inline, the code that only a local function needs counts against it. */
static bool is_worth_calling(const struct pj_compiler *c, const struct function *function,
			     bool could_inline)
{
	s64 length = function->source.length, growth = (function->callers - 1) * length;

	if (function->makes_tail_calls)
		return false;
	if (!pj_is_enabled(c, PJ_PASS_INLINE))
		return true;
	if (could_inline)
		growth -= CALL_LENGTH * function->callers + GUARD_LENGTH * function->guards;
	return growth >= MIN_GROWTH && growth * length >= MIN_GROWTH_BY_LENGTH;
}

static void measure(const struct finder *f, struct function *function)
{
	u64 length = function->own_length;

	for (const struct call *call = function->calls; call; call = call->next) {
		const struct function *callee = callee_of(f, call);

		if (is_callback(f, call))
			continue;
		length += callee->source.compiled ? CALL_LENGTH : callee->source.length;
		function->guards += callee->source.compiled ? 0 : callee->guards;
		function->makes_tail_calls |= callee->makes_tail_calls;
	}
	function->source.length = min_t(u64, length, PREDJIT_MAX_INSNS + 1);
}

/* The regions that one function can pass another pointers into. */
static unsigned int shared_regions(const struct finder *f)
{
	unsigned int regions = f->copies_r10 ? BIT(PJ_CALLERS_FRAMES) : 0;

	if (f->c->request->constants_size)
		regions |= BIT(PJ_CONSTANTS_REGION);
	if (f->c->request->globals_size)
		regions |= BIT(PJ_GLOBALS_REGION);
	return regions | BIT(PJ_BUFFER);
}

/* Has @compiled made from @function, after those that were added before. */
static struct pj_function *compile_as(struct finder *f, struct function *function,
				      struct pj_function *compiled)
{
	compiled->source = &function->source;
	*f->last_compiled = compiled;
	f->last_compiled = &compiled->next;
	f->length += function->source.length;
	if (f->length > PREDJIT_MAX_INSNS)
		pj_refuse(f->c, -E2BIG, PJ_NO_INSN,
			  "more than %d instructions once calls are inlined", PREDJIT_MAX_INSNS);
	return compiled;
}

static void add_local_function(struct finder *f, struct function *function)
{
	struct pj_function *local = pj_alloc(f->c, &f->c->resources.unit, sizeof(*local));

	local->is_local = true;
	local->argument_regions = shared_regions(f);
	local->may_repeat = f->jumps_back;
	function->source.compiled = compile_as(f, function, local);
	f->c->has_local_functions = true;
}

static void add_callback(struct finder *f, struct function *function)
{
	struct pj_function *callback = pj_alloc(f->c, &f->c->resources.unit, sizeof(*callback));

	callback->is_callback = true;
	function->source.callback = compile_as(f, function, callback);
}

static void choose_functions(struct finder *f, const struct function *main)
{
	bool could_inline = main->inlined_length <= PREDJIT_MAX_INSNS;
	bool inline_all = f->c->stack_saving && could_inline;
	struct pj_compiler *c = f->c;

	f->last_compiled = &c->function;
	for (struct function *each = f->first; each && pj_work(c, 1); each = each->next) {
		measure(f, each);
		if (each->is_callback)
			add_callback(f, each);
		if (each == main)
			each->source.compiled = compile_as(f, each, c->main);
		else if (each->callers && !inline_all && is_worth_calling(c, each, could_inline))
			add_local_function(f, each);
	}
	c->resources.program_size = max(c->resources.program_size, f->length);
}

static void find_functions(struct pj_compiler *c, struct pj_ebpf_program *program,
			   unsigned int stack_depth)
{
	struct finder f = { .c = c, .program = program, .last = &f.first };
	u32 count = c->request->count;
	struct function *main;

	program->function_at = pj_table(c, &c->resources.unit, count,
					sizeof(*program->function_at));
	f.seen_by = pj_scratch_table(c, struct function *, count);
	f.pending = pj_scratch_table(c, u32, count);
	if (c->error)
		return;
	main = add_function(&f, 0, stack_depth);
	search(&f, main);
	choose_functions(&f, main);
}

/* @stack_depth is that of the first frame, or 0 if it is unknown. */
void pj_prepare_ebpf(struct pj_compiler *c, unsigned int stack_depth)
{
	struct pj_arena *unit = &c->resources.unit;
	struct pj_ebpf_program *program = pj_alloc(c, unit, sizeof(*program));
	struct pj_ebpf_function *whole;
	u32 count = c->request->count;

	pj_check_length(c, PREDJIT_MAX_INSNS);
	program->is_target = pj_table(c, unit, count, sizeof(*program->is_target));
	if (pj_validate_ebpf(c, program->is_target)) {
		find_functions(c, program, stack_depth);
		return;
	}
	whole = pj_alloc(c, unit, sizeof(*whole));
	*whole = (struct pj_ebpf_function){ program, 0, stack_depth, count, c->main };
	c->main->source = whole;
	c->function = c->main;
}
