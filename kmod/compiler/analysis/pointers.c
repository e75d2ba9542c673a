// SPDX-License-Identifier: GPL-2.0
/*
 * Pointer analysis: which regions each access can touch, and how deep into a
 * stack frame.
 *
 * A pointer keeps its region through sums, casts and merges. If it is stored, or
 * goes into any other arithmetic, its region is exposed: a value that comes out
 * of memory or of such arithmetic may then point into it. This is C's model of
 * provenance, so it holds for all that C defines. The guards of a raw program
 * enforce the result, and nothing here is trusted for its safety.
 *
 * A pointer into a frame usually has a base, and its fact gives its offset. It
 * escapes where it loses that base. From then on the analysis follows only how
 * far it can drift downwards.
 */
#include "stack.h"
#include "passes.h"

/* Beside the regions, a value can be these. */
#define NUMBER		BIT(PJ_NO_REGION)		/* in boost, also the address of a map */
#define ANY_EXPOSED	BIT(PJ_REGION_COUNT)
#define PIECES		BIT(PJ_REGION_COUNT + 1)	/* a NUMBER made from parts of pointers */
#define NO_POINTER	(NUMBER | PIECES)

#define UNBOUNDED	(-2 * PJ_DEEPEST_FRAME)
#define FRAME_SLACK	128

/* Of a node. */
struct origin {
	u16 regions;
	s16 drift;			/* not positive */
	/* For a sum, what its operands were where it stands. */
	s16 least[2];			/* that each adds, from UNBOUNDED to 0 */
	bool near_zero[2];
};

/* A node that may touch memory. */
struct use {
	struct use *next;
	struct pj_node *node;
	struct pj_location place;		/* with no frame if its value does not show one */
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
	unsigned int holders;		/* regions that pointers, or pieces of them, are stored in */
	s16 stored_drift;
	bool again;			/* a value that was already used has changed */
	void (*note)(void *owner, const struct pj_footprint *reach);
	void *owner;
};

static s16 clamp_offset(s64 offset)
{
	return max_t(s64, min_t(s64, offset, 0), UNBOUNDED);
}

static struct pj_frame *base_frame(const struct pj_compiler *c, const struct pj_known *f)
{
	return f->base >= PJ_FRAME_REGION ? c->graph.frames[f->base - PJ_FRAME_REGION] : NULL;
}

static unsigned int base_region(const struct pj_compiler *c, const struct pj_known *f)
{
	return base_frame(c, f) ? pj_frame_region(base_frame(c, f)) : BIT(f->base);
}

static struct origin origin_of(const struct analysis *a, const struct pj_node *n)
{
	if (n->block)
		return a->origins[n->id];
	return (struct origin){ base_region(a->flow.c, &n->known) };
}

/* Records what holds only at the place of @n. */
static void visit(struct pj_flow *flow, struct pj_node *n)
{
	struct analysis *a = container_of(flow, struct analysis, flow);
	struct origin *origin = &a->origins[n->id];

	for (unsigned int i = 0; i < 2 && (n->op == PJ_ADD || n->op == PJ_SUB); i++) {
		const struct pj_known *f = &n->arg[i]->known;

		origin->least[i] = clamp_offset(i &&
						n->op == PJ_SUB ? -max(f->smax, 0LL) : f->smin);
		origin->near_zero[i] = pj_is_near_zero(f);
	}
	if (pj_touches_memory(n)) {
		struct use *use = pj_scratch(flow->c, struct use);

		use->node = n;
		if (a->escapes)
			pj_locate(flow, n, &use->place);
		*a->last_use = use;
		a->last_use = &use->next;
	}
}

/* @value goes into something whose base is @base. */
static void pass_on(struct analysis *a, const struct pj_node *value, u32 base)
{
	struct pj_frame *frame = base_frame(a->flow.c, &value->known);
	struct escape *escape;

	if (!frame || value->known.base == base || !a->escapes)
		return;
	escape = &a->escapes[frame->index];
	escape->happens = true;
	escape->low = min(escape->low, clamp_offset(value->known.low));
	frame->observed |= !a->note;
}

static void merge(struct origin *into, struct origin other)
{
	into->regions |= other.regions;
	into->drift = min(into->drift, other.drift);
}

static bool have_same_base(const struct pj_node *n)
{
	return n->arg[0]->known.base && n->arg[0]->known.base == n->arg[1]->known.base;
}

/* Lets the regions of @n's operands be exposed. */
static struct origin scramble(struct analysis *a, const struct pj_node *n)
{
	struct origin all = { NUMBER };

	pj_for_args(arg, n) {
		merge(&all, origin_of(a, arg));
		pass_on(a, arg, PJ_NO_REGION);
	}
	a->exposed |= all.regions & ~PIECES;
	if (all.regions & ~NO_POINTER)
		return (struct origin){ (all.regions & NO_POINTER) | ANY_EXPOSED, UNBOUNDED };
	return all;
}

/* For a value that is too small to be a pointer. */
static struct origin as_number(struct origin origin)
{
	return (struct origin){ origin.regions & ~NUMBER ? NO_POINTER : NUMBER, origin.drift };
}

static struct origin sum(struct analysis *a, const struct pj_node *n)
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
		pass_on(a, n->arg[i], n->known.base);
	}
	/* Two pointers into the one buffer, packet or table differ by a number. */
	if (n->op == PJ_SUB && parts[0].regions == parts[1].regions &&
	    hweight32(parts[0].regions) == 1 && parts[0].regions < BIT(PJ_FRAME_REGION))
		return (struct origin){ NUMBER };
	if (regions[1] && (regions[0] || n->op == PJ_SUB))
		return scramble(a, n);

	for (unsigned int i = 0; i < 2; i++) {
		s16 drift = clamp_offset(parts[i].drift + known->least[!i]);

		if (i && n->op == PJ_SUB)
			drift = UNBOUNDED;
		if (parts[i].regions & ~NO_POINTER)
			merge(&result, (struct origin){ parts[i].regions & ~NO_POINTER, drift });
	}
	/* A large number that is subtracted may be the address of a map. */
	if (parts[0].regions & parts[1].regions & NUMBER || result.regions & ANY_EXPOSED ||
	    (n->op == PJ_SUB && !known->near_zero[1]))
		result.regions |= NUMBER | ((parts[0].regions | parts[1].regions) & PIECES);
	return result;
}

/* Linux's verifier lets no boosted program put a pointer together from pieces. */
static bool may_rebuild_pointers(const struct analysis *a)
{
	return a->flow.c->front->traits & PJ_UNSAFE_ACCESSES;
}

/* A raw program has no other memory, so a large number can only be a rebuilt pointer. */
static struct origin origin_of_address(const struct analysis *a, const struct pj_node *address)
{
	struct origin origin = origin_of(a, address);

	if ((origin.regions & PIECES || origin.regions == NUMBER) &&
	    !pj_is_near_zero(&address->known) && may_rebuild_pointers(a))
		merge(&origin, (struct origin){ ANY_EXPOSED, UNBOUNDED });
	origin.regions &= ~PIECES;
	return origin;
}

/* The regions that @access may touch, of those that can hold pointers. */
static unsigned int writable_regions(const struct analysis *a, const struct pj_node *access)
{
	unsigned int regions = origin_of_address(a, access->arg[0]).regions;

	return (regions & ANY_EXPOSED ? ~0 : regions) &
	       ~(NUMBER | BIT(PJ_CONSTANTS_REGION) | BIT(PJ_PACKET));
}

static struct origin load(struct analysis *a, const struct pj_node *n)
{
	unsigned int regions = writable_regions(a, n);

	if (n->access.size == 8 && regions)
		return (struct origin){ NUMBER | ANY_EXPOSED, a->stored_drift };
	return (struct origin){ NUMBER | (regions & a->holders ? PIECES : 0) };
}

static void store(struct analysis *a, const struct pj_node *n)
{
	bool adds = n->op == PJ_ATOMIC && (n->access.operation & ~BPF_FETCH) == BPF_ADD;
	unsigned int regions = writable_regions(a, n);
	const struct pj_node *value = n->arg[1];
	struct origin origin = origin_of(a, value);

	a->exposed |= origin.regions & ~PIECES;
	pass_on(a, value, PJ_NO_REGION);
	if (!regions || (n->access.size < 8 && !may_rebuild_pointers(a)))
		return;
	if (origin.regions & ~NUMBER && regions & ~a->holders && may_rebuild_pointers(a)) {
		a->holders |= regions;
		a->again = true;
	}
	/* What is stored can be loaded, moved down and stored again without end. */
	if (!a->stored_drift && (origin.drift || (adds && value->known.smin < 0))) {
		a->stored_drift = UNBOUNDED;
		a->again = true;
	}
}

/* A local function may store or return any pointer that it is given, or that it can form. */
static void call(struct analysis *a, const struct pj_node *n)
{
	for (const struct pj_node *arg = n->prev; arg && arg->op == PJ_ARGUMENT; arg = arg->prev) {
		if (arg->access.index <= BPF_REG_5)
			scramble(a, arg);
	}
	a->exposed |= n->function->argument_regions & ~BIT(PJ_CALLERS_FRAMES);
	a->again |= !a->stored_drift || ~a->holders;
	a->stored_drift = UNBOUNDED;
	a->holders = ~0;
}

static void compare(struct analysis *a, const struct pj_node *n)
{
	for (unsigned int i = 0; i < 2 && !have_same_base(n); i++) {
		struct pj_frame *frame = base_frame(a->flow.c, &n->arg[i]->known);

		if (frame && !pj_is_const(n->arg[!i]))
			frame->observed |= !a->note;
	}
}

static struct origin copy(struct analysis *a, const struct pj_node *n, const struct pj_node *value)
{
	pass_on(a, value, n->known.base);
	return origin_of(a, value);
}

static struct origin derive(struct analysis *a, const struct pj_node *n)
{
	struct origin result;

	switch (n->op) {
	case PJ_ADD:
	case PJ_SUB:
		return sum(a, n);
	case PJ_COPY:
	case PJ_ZEXT:
	case PJ_SEXT:
	case PJ_TRUNC:
		return copy(a, n, n->arg[0]);
	case PJ_SELECT:
		result = copy(a, n, n->arg[1]);
		merge(&result, copy(a, n, n->arg[2]));
		return result;
	case PJ_CMP:
		compare(a, n);
		break;
	case PJ_LOAD:
		if (n->access.flags & PJ_PACKET_POINTER)
			return (struct origin){ BIT(PJ_PACKET) };
		return load(a, n);
	case PJ_LOCAL_CALL:
		call(a, n);
		break;
	case PJ_PARAMETER:
		if (a->flow.c->function->is_local && n->index >= BPF_REG_1 && n->index <= BPF_REG_5)
			return (struct origin){ NUMBER | ANY_EXPOSED };
		break;
	case PJ_RESULT:
		if (pj_call_of(n)->op == PJ_LOCAL_CALL && !n->index)
			return (struct origin){ NUMBER | ANY_EXPOSED, UNBOUNDED };
		break;
	case PJ_STORE:
	case PJ_ATOMIC:
		if (n->arg[1])
			store(a, n);
		return load(a, n);
	default:
		if (pj_is_pure(n))
			return scramble(a, n);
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
	/* Where a rebuilt pointer lies in its frame is not followed. */
	if (origin.regions & PIECES && !pj_fits_u32(&n->known))
		origin.drift = UNBOUNDED;
	return origin;
}

static void follow_edge(struct analysis *a, const struct pj_edge *e)
{
	pj_for_phis(phi, e->to) {
		struct origin value = refine(a, phi, copy(a, phi, pj_incoming(e, phi)));
		struct origin *origin = &a->origins[phi->id];

		if (pj_is_back_edge(e) && value.drift < origin->drift)
			value.drift = UNBOUNDED;
		if (pj_is_back_edge(e))
			a->again |= value.regions & ~origin->regions || value.drift < origin->drift;
		merge(origin, value);
		a->flow.c->resources.work++;
	}
}

static void solve(struct analysis *a)
{
	struct pj_compiler *c = a->flow.c;

	do {
		a->again = false;
		pj_for_blocks(b, c) {
			pj_for_body(n, b) {
				merge(&a->origins[n->id], refine(a, n, derive(a, n)));
				c->resources.work++;
			}
			pj_for_out(e, b)
				follow_edge(a, e);
		}
	} while (a->again && !c->error);
}

/*
 * An address with no known lower bound may reach the bottom of its frame. If
 * whole frames would not fit the kernel's stack, a raw program's guards allow
 * only a margin below the lowest address that the function itself forms.
 */
static void touch(struct analysis *a, const struct use *use, struct pj_location place)
{
	struct pj_frame *frame = place.frame;
	struct pj_footprint reach;

	if (place.low < frame->bottom && a->flow.c->stack_saving == PJ_LIMIT_FRAMES)
		place.low = frame->lowest_named - FRAME_SLACK;
	place.low = max_t(s32, place.low, frame->bottom);
	if (!a->note) {
		use->node->access.regions |= pj_frame_region(frame);
		frame->lowest_access = min_t(s32, frame->lowest_access, place.low);
	} else if (pj_footprint_of(use->node, &place, &reach)) {
		a->note(a->owner, &reach);
	}
}

static struct origin origin_of_use(const struct analysis *a, const struct use *use)
{
	const struct pj_node *pointer = use->node->arg[0], *callee = pj_call_of(use->node);

	if (!pointer && callee->op == PJ_LOCAL_CALL && callee->function->reaches_down)
		return (struct origin){ ANY_EXPOSED, UNBOUNDED };
	if (!pointer)
		return (struct origin){ ANY_EXPOSED, a->stored_drift };
	return origin_of_address(a, pointer);
}

static void resolve(struct analysis *a, const struct use *use)
{
	struct origin origin = origin_of_use(a, use);
	struct pj_node *n = use->node;

	if (use->place.frame) {
		touch(a, use, use->place);
		origin.regions = 0;
	}
	if (origin.regions & ANY_EXPOSED)
		origin.regions = (origin.regions | a->exposed) & ~ANY_EXPOSED;
	pj_for_live_frames(frame, a->escapes ? n->access.frame : NULL) {
		const struct escape *escape = &a->escapes[frame->index];
		const struct pj_node *pointer = n->arg[0];

		if (!(origin.regions & pj_frame_region(frame)))
			continue;
		origin.regions &= ~pj_frame_region(frame);
		if (pointer && pointer->known.base == pj_frame_base(frame))
			touch(a, use,
			      (struct pj_location){ frame, clamp_offset(pointer->known.low), 0 });
		else if (escape->happens)
			touch(a, use, (struct pj_location){ frame, escape->low + origin.drift, 0 });
	}
	if (a->note)
		return;
	n->access.regions |= origin.regions;
	/* Only a boosted program's stack and packet are its own. Other CPUs may write the rest. */
	if (n->op == PJ_LOAD && !(origin.regions & NUMBER))
		n->access.flags |= PJ_PRIVATE;
	if (origin.regions & BIT(PJ_CALLERS_FRAMES) && origin.drift)
		a->flow.c->function->reaches_down = true;
}

/*
 * Shows @note every part of a frame that an access or a call can touch. Without
 * @note, records the result in their regions and in the frames instead.
 */
void pj_analyse_pointers(struct pj_compiler *c,
			 void (*note)(void *owner, const struct pj_footprint *reach), void *owner)
{
	struct analysis a = { .flow = { .c = c, .visit = visit }, .note = note, .owner = owner };

	a.last_use = &a.uses;
	a.exposed = c->function->argument_regions;
	a.holders = c->function->argument_regions;
	a.origins = pj_scratch_table(c, struct origin, c->graph.node_ids);
	if (!a.origins)
		return;
	/* Only offsets within frames need the flow analysis. */
	if (pj_uses_stack(c) || c->function->argument_regions & BIT(PJ_CALLERS_FRAMES)) {
		a.escapes = pj_scratch_table(c, struct escape, c->graph.frame_count);
		pj_run_flow(&a.flow);
	} else {
		pj_for_blocks(b, c) {
			pj_for_body(n, b)
				visit(&a.flow, n);
		}
	}
	solve(&a);
	for (const struct use *use = a.uses; use && pj_work(c, 1); use = use->next)
		resolve(&a, use);
}

void pj_find_regions(struct pj_compiler *c)
{
	pj_analyse_pointers(c, NULL, NULL);
}
