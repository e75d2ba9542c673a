// SPDX-License-Identifier: GPL-2.0
/*
 * Gathers what only the kernel knows about a loaded program into plain descriptors of
 * its functions, context and maps. The decoder and the compiler need nothing else.
 */
#include <linux/filter.h>

#include "compat.h"
#include "describe.h"
#include "entry.h"
#include "maps.h"
#include "packets.h"
#include "types.h"

static_assert(PJ_VERIFIED_BARRIER == (BPF_ST | BPF_NOSPEC));
static_assert(PJ_PROBE_MEM == BPF_PROBE_MEM);
static_assert(PJ_INTERPRETED_CALL == (BPF_JMP | BPF_CALL_ARGS));
static_assert(PJ_VERIFIED_TAIL_CALL == (BPF_JMP | BPF_TAIL_CALL));

/* tc programs nest through bpf_clone_redirect(), on a stack sized for the kernel's frames. */
#define MAX_FRAME	(THREAD_SIZE / 8)
/* A subprogram's tail call keeps the frame, so a chain can hold 33 of these. */
#define MAX_KEPT_FRAME	(THREAD_SIZE / 64)

struct description {
	struct pj_verified verified;	/* for the decoder */
	struct pj_boost boost;		/* for the compiler */
	u64 functions[PJ_MAX_BPF_FUNCTIONS];
	struct bpf_insn decoded[];
};

static void describe_functions(const struct bpf_prog *bpf, struct pj_verified *verified)
{
	verified->insns = bpf->insnsi;
	verified->count = bpf->len;
	verified->extra_register = BPF_REG_AX;
	/* The interpreter reads through a function that only tracing brings. */
	verified->probes_fail = !bpf->jited && !IS_ENABLED(CONFIG_BPF_EVENTS);
	for (u32 i = 0; i < bpf->aux->func_cnt && i < PJ_MAX_BPF_FUNCTIONS; i++)
		verified->stack_depths[i] = max(bpf->aux->func[i]->aux->stack_depth, 1U);
	if (!bpf->jited)
		verified->interpreters = *pj_learn_interpreters();
}

/*
 * BPF_PROG_BIND_MAP can replace the list at any time, but it drops no map. Loading a probe
 * takes a lock of the same class, so this one is not held any longer.
 */
static struct pj_used_maps copy_used_maps(struct bpf_prog_aux *aux)
{
	struct pj_used_maps used;

	mutex_lock(&aux->used_maps_mutex);
	used.count = aux->used_map_cnt;
	used.maps = pj_duplicate(aux->used_maps, used.count * sizeof(*used.maps));
	mutex_unlock(&aux->used_maps_mutex);
	return used;
}

static int check_maps(const struct pj_used_maps *used, struct predjit_options *options)
{
	for (u32 i = 0; i < used->count; i++) {
		if (pj_masks_index(used->maps[i]))
			return pj_refuse_load(options, -EOPNOTSUPP, PJ_MITIGATED);
		if (PJ_IS_ARENA(used->maps[i]))
			return pj_refuse_load(options, -EOPNOTSUPP,
					      "it uses an arena, whose faults only the kernel's code survives");
	}
	return 0;
}

static int decode(struct description *description, struct predjit_options *options)
{
	const char *obstacle;

	obstacle = pj_decode(&description->verified, description->decoded, &options->refused_insn);
	if (!obstacle)
		return 0;
	return pj_refuse_load(options, -EOPNOTSUPP, "instruction %u: %s", options->refused_insn,
			      obstacle);
}

/* The refusals come first, so that a refused program costs no proof. */
static int describe(struct bpf_prog *bpf, struct description *description,
		    struct predjit_options *options)
{
	struct pj_boost *boost = &description->boost;
	struct pj_used_maps used;
	int error;

	boost->context = pj_program_type(bpf->type)->context;
	boost->stack_depth = max(bpf->aux->stack_depth, 1U);
	if (PJ_THROWS(bpf))
		return pj_refuse_load(options, -EOPNOTSUPP,
				      "it calls bpf_throw(), which can unwind only the kernel's own code");
	pj_describe_callbacks(bpf, description->functions, boost);

	used = copy_used_maps(bpf->aux);
	if (!used.maps)
		return -ENOMEM;
	error = check_maps(&used, options) ?: decode(description, options) ?:
		pj_describe_kfuncs(bpf, boost, options) ?:
		pj_describe_tail_calls(bpf, &boost->tail_calls, options) ?:
		pj_describe_system(bpf->type, boost) ?: pj_describe_callees(bpf, &used, boost) ?:
		pj_check_inlined_helpers(bpf, boost, options) ?:
		pj_describe_maps(&used, boost) ?: pj_describe_shortcuts(&used, boost);
	kvfree(used.maps);
	return error ?: pj_prove_packet_helpers(bpf->type, boost);
}

static struct predjit_prog *compile(struct pj_source *source)
{
	struct predjit_prog *prog = pj_prog_compile(source);
	u32 frame_size = IS_ERR(prog) ? 0 : prog->image.frame_size;
	u32 limit = !IS_ERR(prog) && prog->image.calls_programs ? MAX_KEPT_FRAME : MAX_FRAME;

	if (frame_size <= limit)
		return prog;
	predjit_free(prog);
	return ERR_PTR(pj_refuse_load(source->options, -E2BIG,
				      "needs %u bytes of kernel stack; the limit is %u",
				      frame_size, limit));
}

static bool is_too_large(const struct predjit_prog *prog)
{
	return prog == ERR_PTR(-E2BIG) || prog == ERR_PTR(-ENOMEM) || prog == ERR_PTR(-ENOSPC);
}

static struct predjit_prog *compile_again(struct pj_boost *boost, struct pj_source *source)
{
	memset(boost->outcomes, PJ_NO_CALL, source->request.count);
	return compile(source);
}

/* Expansions and our own callbacks take more code, stack and memory than the kernel's do. */
static struct predjit_prog *compile_to_fit(struct pj_boost *boost, struct pj_source *source)
{
	struct predjit_prog *prog = compile(source);

	if (is_too_large(prog) &&
	    (boost->functions || memchr(boost->outcomes, PJ_EXPANDED, source->request.count))) {
		boost->keeps_calls = true;
		prog = compile_again(boost, source);
	}
	/* A function that passes on any callback, and is called by one, seems to be recursive. */
	if (boost->functions && (is_too_large(prog) || prog == ERR_PTR(-EINVAL))) {
		boost->leaves_callbacks = true;
		prog = compile_again(boost, source);
	}
	return prog;
}

static struct predjit_prog *compile_described(struct description *description,
					      struct pj_source *source)
{
	source->request.door = PJ_DOOR_BOOST;
	source->request.insns = description->decoded;
	source->request.count = description->verified.count;
	source->request.boost = &description->boost;
	return compile_to_fit(&description->boost, source);
}

/*
 * Like pj_prog_compile(), but it fills the request itself. The code reads *@bridge as it runs.
 * The report is for kvfree().
 */
struct predjit_prog *pj_compile_loaded(struct bpf_prog *bpf, struct pj_source *source,
				       void *const *bridge, struct pj_report **report)
{
	int error = pj_check_size(bpf->len, source->options);
	struct description *description;
	struct predjit_prog *prog;

	if (error)
		return ERR_PTR(error);
	/* A byte for each instruction's outcome follows the instructions. */
	description = kvzalloc(struct_size(description, decoded, bpf->len) + bpf->len, PJ_GFP);
	if (!description)
		return ERR_PTR(-ENOMEM);
	description->boost.outcomes = (u8 *)(description->decoded + bpf->len);
	description->boost.tail_calls.bridge = (unsigned long)bridge;
	describe_functions(bpf, &description->verified);
	error = describe(bpf, description, source->options);
	prog = error ? ERR_PTR(error) : compile_described(description, source);
	*report = IS_ERR(prog) ? NULL : pj_make_report(bpf, &source->request);
	kvfree(description->boost.shortcuts);
	kvfree(description->boost.callees);
	kvfree(description->boost.kfunc_calls);
	kvfree(description->boost.maps);
	kvfree(description);
	return prog;
}
