// SPDX-License-Identifier: GPL-2.0
/* The pipeline, and the driver that takes each function of a program through it. */
#include "back/backend.h"
#include "front/front.h"
#include "passes.h"

static const struct {
	const char *name;
	bool optional;
} passes[PJ_PASS_COUNT] = {
	[PJ_PASS_READ]		= { "read" },
	[PJ_PASS_SIMPLIFY]	= { "simplify" },
	[PJ_PASS_PROMOTE]	= { "promote", true },
	[PJ_PASS_NARROW]	= { "narrow", true },
	[PJ_PASS_HOIST]		= { "hoist", true },
	[PJ_PASS_RANGES]	= { "ranges", true },
	[PJ_PASS_VERIFY]	= { "verify" },
	[PJ_PASS_METER]		= { "meter" },
	[PJ_PASS_UNROLL]	= { "unroll", true },
	[PJ_PASS_FRAMES]	= { "frames" },
	[PJ_PASS_WIDEN]		= { "widen", true },
	[PJ_PASS_DIVIDE]	= { "divide" },
	[PJ_PASS_GUARDS]	= { "guards" },
	[PJ_PASS_GLOBALS]	= { "globals" },
	[PJ_PASS_ATOMICS]	= { "atomics" },
	[PJ_PASS_ABI]		= { "abi" },
	[PJ_PASS_SPLIT]		= { "split" },
	[PJ_PASS_UNALIGNED]	= { "unaligned" },
	[PJ_PASS_IDIOMS]	= { "idioms", true },
	[PJ_PASS_MERGE]		= { "merge", true },
	[PJ_PASS_IFCONVERT]	= { "ifconvert", true },
	[PJ_PASS_THREAD]	= { "thread", true },
	[PJ_PASS_BOOLEANS]	= { "booleans", true },
	[PJ_PASS_RETURNS]	= { "returns", true },
	[PJ_PASS_ESTIMATE]	= { "estimate" },
	[PJ_PASS_SINK]		= { "sink", true },
	[PJ_PASS_UNIFY]		= { "unify", true },
	[PJ_PASS_SELECT]	= { "select" },
	[PJ_PASS_REUSE]		= { "reuse", true },
	[PJ_PASS_CONSTANTS]	= { "constants" },
	[PJ_PASS_ALLOCATE]	= { "allocate" },
	[PJ_PASS_ENCODE]	= { "encode" },
	[PJ_PASS_EXITS]		= { "exits", true },
	[PJ_PASS_PREDICATE]	= { "predicate", true },
	[PJ_PASS_LAYOUT]	= { "layout" },
	[PJ_PASS_SLOTS]		= { "slots", true },
	[PJ_PASS_EMIT]		= { "emit" },
	[PJ_PASS_HELPERS]	= { "helpers", true },
	[PJ_PASS_PACKET]	= { "packet", true },
	[PJ_PASS_TAIL_CALLS]	= { "tailcalls" },
	/* These two are part of "read". */
	[PJ_PASS_TESTS]		= { "tests", true },
	[PJ_PASS_INLINE]	= { "inline", true },
};

/* One run of a pass. */
struct step {
	u8 pass;			/* enum pj_pass */
	void (*run)(struct pj_compiler *c);
	u8 only_with;			/* the front end's traits that call for it */
	/* Sets of enum pj_property. A step is skipped if the graph has all that it gives. */
	u16 needs, gives;
	u16 keeps;			/* of ANALYSES */
};

/* Nothing notices when a change outdates these, so they last only through steps that keep them. */
#define ANALYSES	PJ_HAS_TRIP_COUNTS
#define RESTORABLE	(PJ_HAS_CLEAN_GRAPH | PJ_HAS_FOLDED_NODES | PJ_HAS_NARROW_VALUES | ANALYSES)

#define EBPF		PJ_STACK_AND_CALLS
#define CLEAN		PJ_HAS_CLEAN_GRAPH
#define FOLDED		PJ_HAS_FOLDED_NODES
#define NARROW		PJ_HAS_NARROW_VALUES
#define TRIPS		PJ_HAS_TRIP_COUNTS
#define SAFE		PJ_HAS_SAFE_ACCESSES
#define WORDS		PJ_HAS_ONLY_WORDS

static void read_function(struct pj_compiler *c)
{
	c->front->read(c);
}

static const struct step pipeline[] = {
	{ PJ_PASS_READ,		read_function },
	{ PJ_PASS_HELPERS,	pj_expand_helpers,	EBPF | PJ_TRUSTED_ACCESSES },
	{ PJ_PASS_TAIL_CALLS,	pj_lower_tail_calls,	EBPF | PJ_TRUSTED_ACCESSES },
	{ PJ_PASS_PROMOTE,	pj_promote,		EBPF, .needs = CLEAN },
	{ PJ_PASS_THREAD,	pj_thread_jumps,	EBPF | PJ_TRUSTED_ACCESSES, .needs = CLEAN },
	{ PJ_PASS_NARROW,	pj_narrow,		EBPF, .needs = CLEAN, .gives = NARROW },
	{ PJ_PASS_PACKET,	pj_track_packet,	EBPF | PJ_TRUSTED_ACCESSES },
	{ PJ_PASS_HOIST,	pj_hoist,		EBPF, .needs = CLEAN },
	{ PJ_PASS_RANGES,	pj_use_ranges,		PJ_TRUSTED_ACCESSES,
	  .needs = CLEAN, .keeps = TRIPS },

	{ PJ_PASS_VERIFY,	pj_find_regions,	EBPF,
	  .gives = PJ_HAS_REGIONS, .keeps = TRIPS },
	{ PJ_PASS_VERIFY,	pj_verify,		PJ_UNSAFE_ACCESSES,
	  .needs = PJ_HAS_REGIONS, .gives = SAFE, .keeps = TRIPS },
	{ PJ_PASS_METER,	pj_meter,		PJ_UNBOUNDED_LOOPS,
	  .needs = TRIPS, .keeps = TRIPS },
	{ PJ_PASS_UNROLL,	pj_unroll,		EBPF, .needs = SAFE | TRIPS },
	{ PJ_PASS_PROMOTE,	pj_promote,		EBPF, .needs = CLEAN | FOLDED },
	{ PJ_PASS_FRAMES,	pj_clear_frames,	EBPF,
	  .needs = SAFE, .gives = PJ_HAS_SIZED_FRAMES },

	{ PJ_PASS_WIDEN,	pj_widen_loads,		.needs = SAFE | CLEAN },
	{ PJ_PASS_DIVIDE,	pj_lower_division,	.gives = PJ_HAS_NO_DIVISION },
	{ PJ_PASS_GUARDS,	pj_lower_guards,	.needs = SAFE, .gives = PJ_HAS_NO_GUARDS },
	{ PJ_PASS_GLOBALS,	pj_lower_globals,	PJ_UNSAFE_ACCESSES, .needs = SAFE },
	{ PJ_PASS_ATOMICS,	pj_lower_atomics,	EBPF, .needs = PJ_HAS_NO_GUARDS },
	{ PJ_PASS_ABI,		pj_lower_abi,
	  .needs = PJ_HAS_SIZED_FRAMES | PJ_HAS_NO_DIVISION | PJ_HAS_NO_GUARDS,
	  .gives = PJ_HAS_NATIVE_ABI },
	{ PJ_PASS_SPLIT,	pj_split,		.needs = PJ_HAS_NATIVE_ABI, .gives = WORDS },

	{ PJ_PASS_NARROW,	pj_narrow,		.needs = CLEAN, .gives = NARROW },
	{ PJ_PASS_RANGES,	pj_use_ranges,		PJ_TRUSTED_ACCESSES, .needs = WORDS },
	{ PJ_PASS_UNALIGNED,	pj_lower_unaligned,
	  .needs = WORDS, .gives = PJ_HAS_LEGAL_ALIGNMENT },
	{ PJ_PASS_IDIOMS,	pj_find_idioms,		EBPF, .needs = WORDS | CLEAN },
	{ PJ_PASS_MERGE,	pj_merge_branches,	.needs = WORDS | CLEAN },
	{ PJ_PASS_IFCONVERT,	pj_if_convert,		.needs = WORDS | CLEAN },
	{ PJ_PASS_THREAD,	pj_thread_jumps },
	{ PJ_PASS_BOOLEANS,	pj_branch_on_booleans,	EBPF, .needs = WORDS },
	{ PJ_PASS_SIMPLIFY,	pj_fold_nodes },
	{ PJ_PASS_HOIST,	pj_hoist,		EBPF, .needs = WORDS | CLEAN },
	{ PJ_PASS_RETURNS,	pj_copy_returns,	.needs = PJ_HAS_NATIVE_ABI },
	{ PJ_PASS_SIMPLIFY,	pj_remove_identities },
	{ PJ_PASS_ESTIMATE,	pj_estimate,		.gives = PJ_HAS_FREQUENCIES },
	{ PJ_PASS_SINK,		pj_sink,		.needs = PJ_HAS_FREQUENCIES },
	{ PJ_PASS_UNIFY,	pj_unify_compares,	.needs = WORDS },
};

/* These follow pj_select(), and each needs what the one before it leaves. */
static const struct machine_step {
	u8 pass;
	void (*run)(struct pj_mfunction *f);
} machine_pipeline[] = {
	{ PJ_PASS_REUSE,	pj_reuse },
	{ PJ_PASS_CONSTANTS,	pj_place_constants },
	{ PJ_PASS_ALLOCATE,	pj_allocate },
	{ PJ_PASS_ENCODE,	pj_expand },
	{ PJ_PASS_EXITS,	pj_share_exits },
	{ PJ_PASS_PREDICATE,	pj_predicate },
	{ PJ_PASS_LAYOUT,	pj_lay_out },
	{ PJ_PASS_SLOTS,	pj_fill_delay_slots },
	{ PJ_PASS_EMIT,		pj_finish_function },
};

/* These run, in this order, before a step that needs what they give. */
static const struct step restorers[] = {
	{ PJ_PASS_SIMPLIFY,	pj_fold_nodes,		.gives = FOLDED },
	{ PJ_PASS_SIMPLIFY,	pj_clean_graph,		.gives = CLEAN },
	{ PJ_PASS_SIMPLIFY,	pj_find_trip_counts,	.gives = TRIPS },
};

const char *pj_pass_name(unsigned int pass)
{
	return pass < PJ_PASS_COUNT ? passes[pass].name : NULL;
}

bool pj_pass_optional(unsigned int pass)
{
	return pass < PJ_PASS_COUNT && passes[pass].optional;
}

static void dump(const struct pj_compiler *c, enum pj_pass pass)
{
	if (c->request->dump && !c->error)
		c->request->dump(c->request->dump_owner, c, pass);
}

static void show(struct pj_compiler *c, enum pj_pass pass)
{
	const struct pj_request *request = c->request;

	dump(c, pass);
	if (request->check && !c->error)
		pj_check(c, passes[pass].name);
	if (request->inspect && !c->error)
		request->inspect(request->inspect_owner, c, passes[pass].name);
}

static void run_step(struct pj_compiler *c, const struct step *step)
{
	if (step->needs & ~RESTORABLE & ~c->graph.properties)
		pj_refuse(c, -EFAULT, PJ_NO_INSN, "internal error: %s runs too early",
			  passes[step->pass].name);
	if (c->error)
		return;
	step->run(c);
	pj_stop_numbering(c);
	c->builder.may_gain_uses = false;
	pj_clean_up(c);
	c->graph.properties &= step->keeps | ~ANALYSES;
	c->graph.properties |= step->gives;
	show(c, step->pass);
	pj_reset_arena(c, &c->resources.scratch);
}

static void end_machine_pass(struct pj_mfunction *f, enum pj_pass pass)
{
	struct pj_compiler *c = f->c;

	pj_reset_arena(c, &c->resources.scratch);
	dump(c, pass);
	if (c->request->check && pass == PJ_PASS_ALLOCATE && !c->error)
		pj_check_allocation(f);
}

static void generate_code(struct pj_compiler *c)
{
	struct pj_mfunction *f = pj_select(c);

	pj_free_graph(c);
	end_machine_pass(f, PJ_PASS_SELECT);
	for (unsigned int i = 0; i < ARRAY_SIZE(machine_pipeline) && !c->error; i++) {
		const struct machine_step *step = &machine_pipeline[i];

		if (passes[step->pass].optional && !pj_is_enabled(c, step->pass))
			continue;
		step->run(f);
		end_machine_pass(f, step->pass);
	}
}

static void compile_function(struct pj_compiler *c)
{
	for (const struct step *step = pipeline; step < pipeline + ARRAY_SIZE(pipeline); step++) {
		if (step->only_with & ~c->front->traits) {
			c->graph.properties |= step->gives & ~RESTORABLE;
			continue;
		}
		if (passes[step->pass].optional && !pj_is_enabled(c, step->pass))
			continue;
		if (step->gives && !(step->gives & ~c->graph.properties))
			continue;
		for (unsigned int i = 0; i < ARRAY_SIZE(restorers); i++) {
			if (step->needs & restorers[i].gives & ~c->graph.properties)
				run_step(c, &restorers[i]);
		}
		run_step(c, step);
	}
	generate_code(c);
}

static void compile_unit(struct pj_compiler *c, const struct pj_request *request,
			 struct pj_image *image, enum pj_stack_saving saving)
{
	const struct pj_front_end *fronts[] = {
		[PJ_DOOR_RAW] = pj_raw_front,
		[PJ_DOOR_CLASSIC] = pj_classic_front,
		[PJ_DOOR_BOOST] = pj_boost_front,
	};

	*image = (struct pj_image){
		.refused_insn = PJ_NO_INSN,
		.frames_limited = saving == PJ_LIMIT_FRAMES,
	};
	*c = (struct pj_compiler){
		.request = request,
		.front = fronts[request->door],
		.target = &request->target,
		.backend = request->target.backend,
		.word_bits = request->target.word_bits,
		.image = image,
		.stack_saving = saving,
		.resources.program_size = request->count,
	};
	if (request->log_size)
		request->log[0] = '\0';
	c->backend->describe(c->target, &c->cpu);
	c->main = pj_alloc(c, &c->resources.unit, sizeof(*c->main));
	c->front->prepare(c);
	pj_reset_arena(c, &c->resources.scratch);
	for (; c->function && !c->error; c->function = c->function->next)
		compile_function(c);
	if (!c->error)
		pj_make_image(c->main->machine);
	pj_free_arena(c, &c->resources.scratch);
	pj_free_arena(c, &c->resources.unit);
	if (c->error)
		pj_image_free(image);
}

int pj_compile(const struct pj_request *request, struct pj_image *image)
{
	struct pj_compiler c;

	compile_unit(&c, request, image, PJ_SAVE_NOTHING);
	if (c.resources.stack_exceeded && c.has_local_functions)
		compile_unit(&c, request, image, PJ_INLINE_ALL);
	if (c.resources.stack_exceeded && c.front->traits & PJ_UNSAFE_ACCESSES)
		compile_unit(&c, request, image, PJ_LIMIT_FRAMES);
	return c.error;
}
