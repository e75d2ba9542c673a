// SPDX-License-Identifier: GPL-2.0
/*
 * Pointer analysis: which regions each access can touch, and how deep into a stack frame.
 * As a pass, it needs the frames still to be symbolic, and leaves the regions in each
 * access and the lowest accessed offset in each frame.
 *
 * A pointer keeps its region through sums, casts and phis. If it is stored, or goes into
 * any other arithmetic, its region is exposed: a value that comes out of memory or of such
 * arithmetic may then point into it. This is C's model of provenance, so it holds for all
 * that C defines. A raw program's guards enforce the result, so its safety does not depend
 * on it. Nothing here depends on the order of accesses, so it also holds for a pointer that
 * another run has left in the globals.
 *
 * A pointer into a frame usually has a base, and so a known offset. It escapes where it
 * loses that base. From then on only its least change of offset is tracked.
 */
#include "stack.h"
#include "passes.h"

/* Beside the regions, a value can be these. */
#define NUMBER		BIT(PJ_NO_REGION)		/* in boost, also the address of a map */
#define ANY_EXPOSED	BIT(PJ_REGION_COUNT)
#define PARTS		BIT(PJ_REGION_COUNT + 1)	/* a NUMBER made from parts of pointers */
#define NO_POINTER	(NUMBER | PARTS)

_Static_assert(PARTS <= U16_MAX, "an origin's regions must fit in 16 bits");

#define UNBOUNDED	(-2 * PJ_DEEPEST_FRAME)
#define FRAME_SLACK	128

/* The provenance of a node's value. */
struct origin {
	u16 regions;
	s16 delta;			/* a lower bound on what was added since it escaped */
	/* For a sum: what is known of its operands at the sum. */
	s16 min_addend[2];		/* from UNBOUNDED to 0 */
	bool near_zero[2];
};

/* A node that may touch memory. */
struct use {
	struct use *next;
	struct pj_node *node;
	struct pj_location location;	/* with no frame if its value does not show one */
};

struct escape {
	bool happens;
	s16 low;			/* the lowest offset that escapes */
};

struct analysis {
	struct pj_flow flow;
	struct origin *origins;		/* by node */
	struct escape *escapes;		/* by frame */
	struct use *uses, **last_use;
	unsigned int exposed;		/* regions */
	unsigned int holds_pointers;	/* regions that may contain pointers or their parts */
	s16 stored_delta;
	bool changed;			/* a value that was already used has changed */
	pj_footprint_fn report;
	void *owner;
};

static s16 clamp_offset(s64 offset)
{
	return max_t(s64, min_t(s64, offset, 0), UNBOUNDED);
}

static struct pj_frame *base_frame(const struct pj_compiler *c, const struct pj_known *k)
{
	return k->base >= PJ_FRAME_REGION ? c->graph.frames[k->base - PJ_FRAME_REGION] : NULL;
}

static unsigned int base_region(const struct pj_compiler *c, const struct pj_known *k)
{
	return base_frame(c, k) ? pj_frame_region(base_frame(c, k)) : BIT(k->base);
}

static struct origin origin_of(const struct analysis *a, const struct pj_node *n)
{
	if (n->block)
		return a->origins[n->id];
	return (struct origin){ base_region(a->flow.c, &n->known) };
}

/* Records what holds only under the path constraints at @n. */
static void visit(struct pj_flow *flow, struct pj_node *n)
{
	struct analysis *a = container_of(flow, struct analysis, flow);
	struct origin *origin = &a->origins[n->id];

	for (unsigned int i = 0; i < 2 && (n->op == PJ_ADD || n->op == PJ_SUB); i++) {
		const struct pj_known *k = &n->arg[i]->known;
		bool negated = i && n->op == PJ_SUB;

		origin->min_addend[i] = clamp_offset(negated ? -max(k->smax, 0LL) : k->smin);
		origin->near_zero[i] = pj_is_near_zero(k);
	}
	if (pj_touches_memory(n)) {
		struct use *use = pj_scratch(flow->c, struct use);

		use->node = n;
		if (a->escapes)
			pj_locate(flow, n, &use->location);
		*a->last_use = use;
		a->last_use = &use->next;
	}
}

/* @value flows into a value with @base. A frame pointer escapes unless that is its own. */
static void check_escape(struct analysis *a, const struct pj_node *value, u32 base)
{
	struct pj_frame *frame = base_frame(a->flow.c, &value->known);
	struct escape *escape;

	if (!frame || value->known.base == base || !a->escapes)
		return;
	escape = &a->escapes[frame->index];
	escape->happens = true;
	escape->low = min(escape->low, clamp_offset(value->known.low));
	frame->observed |= !a->report;
}

static void merge(struct origin *into, struct origin other)
{
	into->regions |= other.regions;
	into->delta = min(into->delta, other.delta);
}

static bool have_same_base(const struct pj_node *n)
{
	return n->arg[0]->known.base && n->arg[0]->known.base == n->arg[1]->known.base;
}

/* Exposes the regions of @n's operands. Returns the origin of arbitrary arithmetic on them. */
static struct origin expose_operands(struct analysis *a, const struct pj_node *n)
{
	struct origin all = { NUMBER };

	pj_for_args(arg, n) {
		merge(&all, origin_of(a, arg));
		check_escape(a, arg, PJ_NO_REGION);
	}
	a->exposed |= all.regions & ~PARTS;
	if (all.regions & ~NO_POINTER)
		return (struct origin){ (all.regions & NO_POINTER) | ANY_EXPOSED, UNBOUNDED };
	return all;
}

/* For a value that is too small to be a pointer. */
static struct origin as_number(struct origin origin)
{
	return (struct origin){ origin.regions & ~NUMBER ? NO_POINTER : NUMBER, origin.delta };
}

static struct origin origin_of_sum(struct analysis *a, const struct pj_node *n)
{
	const struct origin *known = &a->origins[n->id];
	struct origin parts[2], result = {};
	unsigned int regions[2];

	if (n->op == PJ_SUB && have_same_base(n))
		return (struct origin){ NUMBER };
	for (unsigned int i = 0; i < 2; i++) {
		parts[i] = origin_of(a, n->arg[i]);
		if (known->near_zero[i])
			parts[i] = as_number(parts[i]);
		regions[i] = parts[i].regions & ~(NO_POINTER | ANY_EXPOSED);
		check_escape(a, n->arg[i], n->known.base);
	}
	/* Two pointers into the one buffer, packet or table differ by a number. */
	if (n->op == PJ_SUB && parts[0].regions == parts[1].regions &&
	    hweight32(parts[0].regions) == 1 && parts[0].regions < BIT(PJ_FRAME_REGION))
		return (struct origin){ NUMBER };
	if (regions[1] && (regions[0] || n->op == PJ_SUB))
		return expose_operands(a, n);

	for (unsigned int i = 0; i < 2; i++) {
		s16 delta = clamp_offset(parts[i].delta + known->min_addend[!i]);

		if (i && n->op == PJ_SUB)
			delta = UNBOUNDED;
		if (parts[i].regions & ~NO_POINTER)
			merge(&result, (struct origin){ parts[i].regions & ~NO_POINTER, delta });
	}
	/* A large number that is subtracted may be the address of a map. */
	if (parts[0].regions & parts[1].regions & NUMBER || result.regions & ANY_EXPOSED ||
	    (n->op == PJ_SUB && !known->near_zero[1]))
		result.regions |= NUMBER | ((parts[0].regions | parts[1].regions) & PARTS);
	return result;
}

/* Linux's verifier does not let a boosted program rebuild a pointer from parts. */
static bool may_rebuild_pointers(const struct analysis *a)
{
	return a->flow.c->front->traits & PJ_UNSAFE_ACCESSES;
}

/* A raw program has no other memory, so a large number can only be a rebuilt pointer. */
static struct origin origin_of_address(const struct analysis *a, const struct pj_node *address)
{
	struct origin origin = origin_of(a, address);

	if ((origin.regions & PARTS || origin.regions == NUMBER) &&
	    !pj_is_near_zero(&address->known) && may_rebuild_pointers(a))
		merge(&origin, (struct origin){ ANY_EXPOSED, UNBOUNDED });
	origin.regions &= ~PARTS;
	return origin;
}

/* The regions that @access may touch, of those that can hold pointers. */
static unsigned int holding_regions(const struct analysis *a, const struct pj_node *access)
{
	unsigned int regions = origin_of_address(a, access->arg[0]).regions;
	/* A boosted program's context counts as a number. */
	unsigned int plain = a->flow.c->context.holds_spills ? 0 : NUMBER;

	plain |= BIT(PJ_PACKET) | (BIT(PJ_CONSTANTS_REGION) & ~a->flow.c->request->pointer_holders);
	return (regions & ANY_EXPOSED ? ~0 : regions) & ~plain;
}

static struct origin origin_of_load(struct analysis *a, const struct pj_node *n)
{
	unsigned int regions = holding_regions(a, n);

	if (n->access.size == 8 && regions)
		return (struct origin){ NUMBER | ANY_EXPOSED, a->stored_delta };
	return (struct origin){ NUMBER | (regions & a->holds_pointers ? PARTS : 0) };
}

static void note_store(struct analysis *a, const struct pj_node *n)
{
	bool adds = n->op == PJ_ATOMIC && (n->access.operation & ~BPF_FETCH) == BPF_ADD;
	unsigned int regions = holding_regions(a, n);
	const struct pj_node *value = n->arg[1];
	struct origin origin = origin_of(a, value);

	a->exposed |= origin.regions & ~PARTS;
	check_escape(a, value, PJ_NO_REGION);
	if (!regions || (n->access.size < 8 && !may_rebuild_pointers(a)))
		return;
	if (origin.regions & ~NUMBER && regions & ~a->holds_pointers && may_rebuild_pointers(a)) {
		a->holds_pointers |= regions;
		a->changed = true;
	}
	/* A stored pointer can be loaded, decremented and stored again, without bound. */
	if (!a->stored_delta && (origin.delta || (adds && value->known.smin < 0))) {
		a->stored_delta = UNBOUNDED;
		a->changed = true;
	}
}

/* A function of the program may store or return any pointer that it is given, or can form. */
static void note_call(struct analysis *a, const struct pj_node *n)
{
	for (const struct pj_node *arg = n->prev; arg && arg->op == PJ_ARGUMENT; arg = arg->prev) {
		if (arg->access.index <= BPF_REG_5)
			expose_operands(a, arg);
	}
	if (n->op == PJ_LOCAL_CALL)
		a->exposed |= n->function->argument_regions & ~BIT(PJ_CALLERS_FRAMES);
	a->changed |= !a->stored_delta || ~a->holds_pointers;
	a->stored_delta = UNBOUNDED;
	a->holds_pointers = ~0;
}

static bool returns_pointers(const struct pj_node *call)
{
	return call->op == PJ_CALL && call->signature && call->signature->returns_pointers;
}

/* It is as if the callee stored its arguments and the packet's address, and loaded its result. */
static void note_kept_arguments(struct analysis *a, const struct pj_node *n)
{
	for (const struct pj_node *arg = n->prev; arg && arg->op == PJ_ARGUMENT; arg = arg->prev) {
		expose_operands(a, arg);
		if (arg->argc && !a->stored_delta && origin_of(a, arg->arg[0]).delta) {
			a->stored_delta = UNBOUNDED;
			a->changed = true;
		}
	}
	a->exposed |= BIT(PJ_PACKET);
}

static void note_compare(struct analysis *a, const struct pj_node *n)
{
	for (unsigned int i = 0; i < 2 && !have_same_base(n); i++) {
		struct pj_frame *frame = base_frame(a->flow.c, &n->arg[i]->known);

		if (frame && !pj_is_const(n->arg[!i]))
			frame->observed |= !a->report;
	}
}

static struct origin origin_of_copy(struct analysis *a, const struct pj_node *n,
				    const struct pj_node *value)
{
	check_escape(a, value, n->known.base);
	return origin_of(a, value);
}

static struct origin derive(struct analysis *a, const struct pj_node *n)
{
	struct origin result;

	switch (n->op) {
	case PJ_ADD:
	case PJ_SUB:
		return origin_of_sum(a, n);
	case PJ_COPY:
	case PJ_ZEXT:
	case PJ_SEXT:
	case PJ_TRUNC:
		return origin_of_copy(a, n, n->arg[0]);
	case PJ_SELECT:
		result = origin_of_copy(a, n, n->arg[1]);
		merge(&result, origin_of_copy(a, n, n->arg[2]));
		return result;
	case PJ_CMP:
		note_compare(a, n);
		break;
	case PJ_LOAD:
		if (n->access.flags & PJ_PACKET_POINTER)
			return (struct origin){ BIT(PJ_PACKET) };
		return origin_of_load(a, n);
	case PJ_CALL:
	case PJ_LOCAL_CALL:
		if (pj_runs_bytecode(n))
			note_call(a, n);
		if (returns_pointers(n))
			note_kept_arguments(a, n);
		break;
	case PJ_PARAMETER:
		if (a->flow.c->function->is_local && n->index >= BPF_REG_1 && n->index <= BPF_REG_5)
			return (struct origin){ NUMBER | ANY_EXPOSED };
		break;
	case PJ_RESULT:
		if (pj_call_of(n)->op == PJ_LOCAL_CALL && !n->index)
			return (struct origin){ NUMBER | ANY_EXPOSED, UNBOUNDED };
		if (returns_pointers(pj_call_of(n)))
			return (struct origin){ NUMBER | ANY_EXPOSED, a->stored_delta };
		break;
	case PJ_STORE:
	case PJ_ATOMIC:
		if (n->arg[1])
			note_store(a, n);
		return origin_of_load(a, n);
	default:
		if (pj_is_pure(n))
			return expose_operands(a, n);
	}
	return (struct origin){ NUMBER };
}

/* The value's own range overrules how it was computed. */
static struct origin refine(struct analysis *a, const struct pj_node *n, struct origin origin)
{
	if (pj_is_near_base(&n->known))
		return (struct origin){ base_region(a->flow.c, &n->known) };
	if (pj_is_near_zero(&n->known))
		return as_number(origin);
	/* The offset of a rebuilt pointer is not tracked. */
	if (origin.regions & PARTS && !pj_fits_u32(&n->known))
		origin.delta = UNBOUNDED;
	return origin;
}

static void follow_edge(struct analysis *a, const struct pj_edge *e)
{
	pj_for_phis(phi, e->to) {
		struct origin value = refine(a, phi, origin_of_copy(a, phi, pj_incoming(e, phi)));
		struct origin *origin = &a->origins[phi->id];

		if (pj_is_back_edge(e) && value.delta < origin->delta)
			value.delta = UNBOUNDED;
		if (pj_is_back_edge(e))
			a->changed |= value.regions & ~origin->regions ||
				      value.delta < origin->delta;
		merge(origin, value);
		a->flow.c->resources.work++;
	}
}

static void solve(struct analysis *a)
{
	struct pj_compiler *c = a->flow.c;

	do {
		a->changed = false;
		pj_for_blocks(b, c) {
			pj_for_body(n, b) {
				merge(&a->origins[n->id], refine(a, n, derive(a, n)));
				c->resources.work++;
			}
			pj_for_out(e, b)
				follow_edge(a, e);
		}
	} while (a->changed && !c->error);
}

/*
 * An address with no known lower bound may reach the bottom of its frame. If
 * whole frames would not fit the kernel's stack, a raw program's guards allow
 * only a margin below the lowest address that the function itself forms.
 */
static void add_access(struct analysis *a, const struct use *use, struct pj_location location)
{
	struct pj_frame *frame = location.frame;
	struct pj_footprint footprint;

	if (location.low < frame->bottom && a->flow.c->stack_saving == PJ_LIMIT_FRAMES)
		location.low = frame->lowest_named - FRAME_SLACK;
	location.low = max_t(s32, location.low, frame->bottom);
	if (!a->report) {
		use->node->access.regions |= pj_frame_region(frame);
		frame->lowest_access = min_t(s32, frame->lowest_access, location.low);
	} else if (pj_footprint_of(use->node, &location, &footprint)) {
		a->report(a->owner, &footprint);
	}
}

static struct origin origin_of_use(const struct analysis *a, const struct use *use)
{
	const struct pj_node *pointer = use->node->arg[0];

	if (!pointer)
		return (struct origin){ ANY_EXPOSED, a->stored_delta };
	return origin_of_address(a, pointer);
}

static void resolve(struct analysis *a, const struct use *use)
{
	struct origin origin = origin_of_use(a, use);
	struct pj_node *n = use->node;

	if (use->location.frame) {
		add_access(a, use, use->location);
		origin.regions = 0;
	}
	if (origin.regions & ANY_EXPOSED)
		origin.regions = (origin.regions | a->exposed) & ~ANY_EXPOSED;
	pj_for_live_frames(frame, a->escapes ? n->access.frame : NULL) {
		const struct escape *escape = &a->escapes[frame->index];
		const struct pj_node *pointer = n->arg[0];
		s32 low = escape->low + origin.delta;

		if (!(origin.regions & pj_frame_region(frame)))
			continue;
		origin.regions &= ~pj_frame_region(frame);
		if (pointer && pointer->known.base == pj_frame_base(frame))
			low = clamp_offset(pointer->known.low);
		else if (!escape->happens)
			continue;
		add_access(a, use, (struct pj_location){ frame, low, 0 });
	}
	if (a->report)
		return;
	n->access.regions |= origin.regions;
	/* Other CPUs may write a raw program's globals, and a boosted one's maps. */
	if (n->op == PJ_LOAD && !(origin.regions & (NUMBER | BIT(PJ_GLOBALS_REGION))))
		n->access.flags |= PJ_PRIVATE;
}

/*
 * Calls @report for every part of a frame that an access or a call can touch. Without
 * @report, it records the result in the accesses and the frames instead.
 */
void pj_analyse_pointers(struct pj_compiler *c, pj_footprint_fn report, void *owner)
{
	struct analysis a = { { .c = c, .visit = visit }, .report = report, .owner = owner };

	a.last_use = &a.uses;
	a.exposed = c->function->argument_regions | c->request->pointer_targets;
	a.holds_pointers = c->function->argument_regions | c->request->pointer_holders;
	a.origins = pj_scratch_table(c, struct origin, c->graph.node_ids);
	/* Only offsets within frames need the flow analysis. */
	if (pj_uses_stack(c) || c->function->argument_regions & BIT(PJ_CALLERS_FRAMES)) {
		a.escapes = pj_scratch_table(c, struct escape, c->graph.frame_count);
		pj_run_flow(&a.flow);
	} else {
		pj_for_nodes(n, c)
			visit(&a.flow, n);
	}
	solve(&a);
	for (const struct use *use = a.uses; use && pj_work(c, 1); use = use->next)
		resolve(&a, use);
}

void pj_find_regions(struct pj_compiler *c)
{
	pj_analyse_pointers(c, NULL, NULL);
}
