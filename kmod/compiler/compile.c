// SPDX-License-Identifier: GPL-2.0
/* The pipeline, and the versions of a program that go through it. */
#include "back/backend.h"
#include "passes.h"

enum {
	RAW		= BIT(PJ_DOOR_RAW),
	CLASSIC		= BIT(PJ_DOOR_CLASSIC),
	BOOST		= BIT(PJ_DOOR_BOOST),
	EBPF		= RAW | BOOST,
	ALL		= RAW | CLASSIC | BOOST,
	OPTIONAL	= BIT(7),
};

struct pass {
	const char *name;
	void (*run)(struct pj_compiler *c);
	u8 when;
};

/* Rows with one name are one pass to the user, and are switched off together. */
static const struct pass pipeline[] = {
	{ "read",	pj_read_ebpf,		EBPF },
	{ "read",	pj_read_classic,	CLASSIC },
	{ "simplify",	pj_simplify,		ALL },
	{ "promote",	pj_promote,		EBPF | OPTIONAL },
	{ "simplify",	pj_prune,		EBPF },
	{ "narrow",	pj_narrow,		EBPF | OPTIONAL },
	{ "hoist",	pj_hoist,		EBPF | OPTIONAL },
	{ "ranges",	pj_use_ranges,		CLASSIC | BOOST | OPTIONAL },

	{ "verify",	pj_find_regions,	EBPF },
	{ "verify",	pj_verify,		RAW },
	{ "meter",	pj_meter,		RAW | CLASSIC },
	{ "meter",	pj_assume_usual_alignment, RAW },
	{ "unroll",	pj_unroll,		EBPF | OPTIONAL },
	{ "simplify",	pj_simplify,		ALL },
	{ "promote",	pj_promote,		EBPF | OPTIONAL },
	{ "frames",	pj_clear_frames,	EBPF },

	{ "widen",	pj_widen_loads,		ALL | OPTIONAL },
	{ "divide",	pj_lower_division,	ALL },
	{ "guards",	pj_lower_guards,	RAW | CLASSIC },
	{ "abi",	pj_lower_abi,		ALL },
	{ "split",	pj_split,		ALL },

	{ "simplify",	pj_prune,		ALL },
	{ "narrow",	pj_narrow,		ALL | OPTIONAL },
	{ "ranges",	pj_use_ranges,		ALL | OPTIONAL },
	{ "unaligned",	pj_lower_unaligned,	ALL },
	{ "simplify",	pj_prune,		ALL },
	{ "idioms",	pj_find_idioms,		EBPF | OPTIONAL },
	{ "merge",	pj_merge_branches,	ALL | OPTIONAL },
	{ "simplify",	pj_prune,		ALL },
	{ "ifconvert",	pj_if_convert,		ALL | OPTIONAL },
	{ "simplify",	pj_prune,		ALL },
	{ "thread",	pj_thread_jumps,	ALL | OPTIONAL },
	{ "simplify",	pj_prune,		ALL },
	{ "booleans",	pj_branch_on_booleans,	EBPF | OPTIONAL },
	{ "simplify",	pj_simplify,		ALL },
	{ "hoist",	pj_hoist,		EBPF | OPTIONAL },
	{ "returns",	pj_copy_returns,	ALL | OPTIONAL },
	{ "estimate",	pj_estimate,		ALL },
	{ "sink",	pj_sink,		ALL | OPTIONAL },
	{ "unify",	pj_unify_compares,	ALL | OPTIONAL },

	{ "select",	pj_select,		ALL },
	{ "reuse",	pj_reuse,		ALL | OPTIONAL },
	{ "constants",	pj_place_constants,	ALL },
	{ "allocate",	pj_allocate,		ALL },
	{ "encode",	pj_encode,		ALL },
	{ "exits",	pj_share_exits,		ALL | OPTIONAL },
	{ "predicate",	pj_predicate,		ALL | OPTIONAL },
	{ "layout",	pj_lay_out,		ALL },
	{ "slots",	pj_fill_delay_slots,	ALL | OPTIONAL },
	{ "emit",	pj_emit,		ALL },

	/* This runs within "read", before there is any IR. Its row only gives it a number. */
	{ "tests",	NULL,			OPTIONAL },
};

static bool same_pass(unsigned int row, unsigned int other)
{
	const char *a = pipeline[row].name, *b = pipeline[other].name;

	/* Every compilation numbers the passes, and the first letter saves most of the calls. */
	return a[0] == b[0] && !strcmp(a, b);
}

/* Sets each row's pass number. Passes are numbered as they first appear. */
static void number_passes(u8 *numbers)
{
	unsigned int count = 0;

	for (unsigned int row = 0; row < ARRAY_SIZE(pipeline); row++) {
		unsigned int first = 0;

		while (!same_pass(first, row))
			first++;
		numbers[row] = first == row ? count++ : numbers[first];
	}
}

static const struct pass *find_pass(unsigned int pass)
{
	u8 numbers[ARRAY_SIZE(pipeline)];

	number_passes(numbers);
	for (unsigned int row = 0; row < ARRAY_SIZE(pipeline); row++) {
		if (numbers[row] == pass)
			return &pipeline[row];
	}
	return NULL;
}

const char *pj_pass_name(unsigned int pass)
{
	const struct pass *row = find_pass(pass);

	return row ? row->name : NULL;
}

bool pj_pass_optional(unsigned int pass)
{
	const struct pass *row = find_pass(pass);

	return row && row->when & OPTIONAL;
}

bool pj_pass_enabled(const struct pj_compiler *c, const char *name)
{
	u8 numbers[ARRAY_SIZE(pipeline)];
	unsigned int row = 0;

	if (!c->request->disabled_passes)
		return true;
	while (strcmp(pipeline[row].name, name))
		row++;
	number_passes(numbers);
	return !(c->request->disabled_passes & BIT_ULL(numbers[row]));
}

static void check_limits(struct pj_compiler *c)
{
	const struct pj_request *request = c->request;
	bool is_short = request->door == PJ_DOOR_CLASSIC && !request->extended;
	u32 limit = is_short ? BPF_MAXINSNS : PJ_MAX_INSNS;

	if (!request->count)
		pj_refuse(c, -EINVAL, PJ_NO_INSN, "the program is empty");
	else if (request->count > limit)
		pj_refuse(c, -E2BIG, PJ_NO_INSN, "%u instructions; the limit is %u", request->count,
			  limit);
	else if (request->constants_size > PJ_MAX_CONSTANTS)
		pj_refuse(c, -E2BIG, PJ_NO_INSN, "%u bytes of constants; the limit is %d",
			  request->constants_size, PJ_MAX_CONSTANTS);
}

static void run_pipeline(struct pj_compiler *c)
{
	const struct pj_request *request = c->request;
	u8 numbers[ARRAY_SIZE(pipeline)];

	number_passes(numbers);
	for (unsigned int row = 0; row < ARRAY_SIZE(pipeline) && !c->error; row++) {
		const struct pass *pass = &pipeline[row];
		u64 bit = BIT_ULL(numbers[row]);

		if (!(pass->when & BIT(request->door)))
			continue;
		if (pass->when & OPTIONAL && request->disabled_passes & bit)
			continue;
		pass->run(c);
		if (request->check && pass->run == pj_allocate)
			pj_check_allocation(c);
		pj_tidy(c);
		pj_empty(c, &c->scratch);
		if (PJ_CAN_PRINT && request->dump && request->dump_passes & bit && !c->error)
			pj_print(c, pass->name);
		if (request->check && !c->allocated)
			pj_check(c, pass->name);
		if (PJ_CAN_PRINT && request->inspect && !c->error)
			request->inspect(request->inspect_owner, c, pass->name);
	}
}

static void start(struct pj_compiler *c, const struct pj_request *request, struct pj_image *image,
		  bool usual)
{
	*c = (struct pj_compiler){
		.request = request,
		.target = &request->target,
		.backend = request->target.backend,
		.word_bits = request->target.word_bits,
		.image = image,
		.usual = usual,
		.length = request->count,
	};
	c->backend->describe(c->target, &c->cpu);
	image->refused_insn = PJ_NO_INSN;
	if (request->log_size)
		request->log[0] = '\0';
}

/* Appends one version to @image. Sets @again if the other is needed too. */
static int compile_version(const struct pj_request *request, struct pj_image *image, bool usual,
			   bool *again)
{
	struct pj_compiler c;

	for (;;) {
		start(&c, request, image, usual);
		check_limits(&c);
		run_pipeline(&c);
		pj_free_memory(&c);
		if (!c.frames_too_large || image->frames_limited || request->door != PJ_DOOR_RAW)
			break;
		image->frames_limited = true;
	}
	*again = c.needs_both;
	return c.error;
}

/* A classic filter starts in its usual version, which may fall back on the general one. */
static int compile_filter(const struct pj_request *request, struct pj_image *image)
{
	bool again;
	int error = compile_version(request, image, true, &again);

	return error || !again ? error : compile_version(request, image, false, &again);
}

static bool has_strict_alignment(const struct pj_target *target)
{
	struct pj_cpu cpu = {};

	target->backend->describe(target, &cpu);
	return cpu.strict_alignment;
}

/* Of the two versions of a raw program, its caller chooses. */
static int compile_ebpf(const struct pj_request *request, struct pj_image *image)
{
	bool again;
	int error;

	image->usual_only = request->door == PJ_DOOR_RAW && request->versions == PJ_USUAL_VERSION &&
			    has_strict_alignment(&request->target);
	error = compile_version(request, image, image->usual_only, &again);
	if (error || !again || request->versions != PJ_BOTH_VERSIONS)
		return error;
	image->usual_entry = image->size;
	return compile_version(request, image, true, &again);
}

int pj_compile(const struct pj_request *request, struct pj_image *image)
{
	int error;

	*image = (struct pj_image){};
	if (request->door == PJ_DOOR_CLASSIC)
		error = compile_filter(request, image);
	else
		error = compile_ebpf(request, image);
	if (error)
		pj_image_free(image);
	return error;
}
