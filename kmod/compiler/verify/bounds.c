// SPDX-License-Identifier: GPL-2.0
/*
 * Prove or guard: after this pass no access can leave the buffer, the frames
 * and the constants.
 *
 * Safety rests only on the proofs and on guards that test the real address.
 * Where a pointer came from merely chooses which regions a guard accepts.
 */
#include "analysis/flow.h"
#include "passes.h"

struct verifier {
	struct pj_flow flow;
	struct pj_node *buffer;
	struct pj_block *last_certain;	/* it and its dominators lie on the way to every exit */
	bool buffer_changes;		/* a load-acquire may find that another CPU has changed it */
};

/* A region as the guards see it: from @start, @size bytes. */
struct window {
	struct pj_node *start, *size;
	s64 below;			/* how far it starts below the region's base */
};

/* The base of @region, where a frame is the one of that depth which is live at @access. */
static u32 base_of(const struct pj_node *access, enum pj_region region)
{
	const struct pj_frame *frame;

	pj_for_live_frames(frame, access->frame) {
		if (pj_frame_region(frame) == BIT(region))
			return pj_frame_base(frame);
	}
	return region;
}

static s64 lowest_offset(const struct pj_compiler *c, u32 base)
{
	return base >= PJ_FRAME_REGION ? c->frames[base - PJ_FRAME_REGION]->window : 0;
}

static struct window window_of(struct verifier *v, u32 base)
{
	struct pj_compiler *c = v->flow.c;
	struct window w = {};

	if (base == PJ_BUFFER) {
		w.start = v->buffer;
		w.size = pj_resize(c, v->flow.length, 64);
	} else if (base == PJ_CONSTANTS_REGION) {
		w.start = pj_floating(c, PJ_CONSTANTS, c->word_bits, 0);
		w.size = pj_const(c, 64, c->request->constants_size);
	} else {
		w.start = pj_frame_pointer(c, c->frames[base - PJ_FRAME_REGION]);
		w.below = -lowest_offset(c, base);
		w.size = pj_const(c, 64, w.below);
	}
	return w;
}

static struct pj_node *offset_in(struct pj_compiler *c, const struct window *w,
				 struct pj_node *address)
{
	struct pj_node *from_base = pj_build(c, PJ_SUB, address, pj_resize(c, w->start, 64));

	return pj_build_imm(c, PJ_ADD, from_base, w->below);
}

static void add_guard(struct verifier *v, struct pj_node *fails, enum pj_fault kind)
{
	struct pj_compiler *c = v->flow.c;

	if (pj_is(fails, 0))
		return;
	pj_guard(c, fails, kind);
	pj_assume_test(&v->flow, fails, false);
}

static struct pj_node *too_short(struct pj_compiler *c, const struct window *w, unsigned int size)
{
	return pj_compare_imm(c, PJ_LT, w->size, size);
}

/* Meaningful only if the window is not too short. */
static struct pj_node *outside(struct pj_compiler *c, const struct window *w,
			       const struct pj_node *access)
{
	struct pj_node *offset = offset_in(c, w, access->arg[0]);

	return pj_compare(c, PJ_GT, offset, pj_build_imm(c, PJ_SUB, w->size, access->size));
}

static void guard_several(struct verifier *v, struct pj_node *access)
{
	struct pj_compiler *c = v->flow.c;
	struct pj_node *fails = pj_const(c, 32, 1), *misses;

	for (unsigned int region = 0; region < PJ_REGION_COUNT; region++) {
		struct window w;

		if (!(access->regions & BIT(region)))
			continue;
		w = window_of(v, base_of(access, region));
		misses = too_short(c, &w, access->size);
		misses = pj_build(c, PJ_OR, misses, outside(c, &w, access));
		fails = pj_build(c, PJ_AND, fails, misses);
	}
	add_guard(v, fails, PJ_FAULT_BOUNDS);
}

/* Does every access at @offset from the region's base end within the region? */
static bool ends_inside(struct verifier *v, u32 base, const struct pj_linear *offset,
			unsigned int size)
{
	struct pj_linear room = {};

	if (base == PJ_CONSTANTS_REGION)
		room.constant = v->flow.c->request->constants_size;
	if (base == PJ_BUFFER &&
	    !pj_exact(&v->flow, v->flow.length, 0, v->flow.length->bits, false, &room))
		return false;
	return pj_linear_add(&room, offset, -1) && pj_prove(&v->flow, &room, size);
}

/* For an offset that is neither negative nor near wrapping, one compare will do. */
static struct pj_node *ends_outside(struct pj_compiler *c, const struct window *w,
				    const struct pj_node *access)
{
	struct pj_node *address = access->arg[0], *end, *limit = w->size;

	end = pj_build_imm(c, PJ_ADD, offset_in(c, w, address), access->size);
	/* If the offset would take a subtraction, compare the addresses instead. */
	if (end->op == PJ_ADD && end->arg[0]->op == PJ_SUB && pj_offset_is_exact(&address->fact) &&
	    address->fact.high <= PJ_HIGH_GAP / 2 + PJ_MAX_BUFFER) {
		end = pj_build_imm(c, PJ_ADD, address, access->size);
		limit = pj_build(c, PJ_ADD, pj_resize(c, w->start, 64), limit);
	}
	return pj_compare(c, PJ_GT, end, limit);
}

static void prove_or_guard(struct verifier *v, struct pj_node *access, u32 base)
{
	s64 lowest = lowest_offset(v->flow.c, base), most;
	struct pj_node *address = access->arg[0];
	struct pj_linear offset, furthest = {};
	struct pj_compiler *c = v->flow.c;
	bool starts_inside = false;
	struct window w;

	/* The address's own range is tried first, and then what tests relate it to. */
	if (address->fact.base == base) {
		starts_inside = address->fact.low >= lowest;
		furthest.constant = address->fact.high;
		if (starts_inside && ends_inside(v, base, &furthest, access->size))
			return;
	}
	if (pj_offset_in(&v->flow, address, base, &offset) &&
	    pj_linear_most(&v->flow, &offset, &most) && pj_prove(&v->flow, &offset, lowest)) {
		starts_inside = true;
		if (ends_inside(v, base, &offset, access->size))
			return;
	}

	w = window_of(v, base);
	if (starts_inside && base == PJ_BUFFER) {
		add_guard(v, ends_outside(c, &w, access), PJ_FAULT_BOUNDS);
	} else {
		add_guard(v, too_short(c, &w, access->size), PJ_FAULT_BOUNDS);
		add_guard(v, outside(c, &w, access), PJ_FAULT_BOUNDS);
	}
}

/* The regions that @access is allowed to touch. Its address may show more by now. */
static unsigned int regions_for(struct pj_compiler *c, const struct pj_node *access)
{
	const struct pj_fact *address = &access->arg[0]->fact;
	unsigned int regions = access->regions & BIT(PJ_BUFFER);
	const struct pj_frame *frame;

	if (c->request->constants_size && pj_only_reads(access))
		regions |= access->regions & BIT(PJ_CONSTANTS_REGION);
	if (pj_is_near_base(address) && address->base < PJ_FRAME_REGION)
		return regions & BIT(address->base);
	pj_for_live_frames(frame, access->frame) {
		if (pj_is_near_base(address) && address->base == pj_frame_base(frame))
			return access->regions & pj_frame_region(frame);
		regions |= access->regions & pj_frame_region(frame);
	}
	return regions;
}

/* An access that cannot succeed may yet lie on a path that never runs. */
static void forbid(struct verifier *v, const struct pj_node *access)
{
	const char *what = pj_only_reads(access) ? "a load" : "a store";
	const char *why =
		"through a value that is not a pointer to the buffer, the stack or the constants";
	struct pj_compiler *c = v->flow.c;

	if (!pj_dominates(access->block, v->last_certain)) {
		pj_guard(c, pj_const(c, 32, 1), PJ_FAULT_BOUNDS);
		return;
	}
	if (access->regions & BIT(PJ_CONSTANTS_REGION))
		why = "to read-only constants";
	else if (access->regions >= BIT(PJ_FRAME_REGION) ||
		 access->arg[0]->fact.base >= PJ_FRAME_REGION)
		why = "through a pointer to the stack of a function that has returned";
	pj_refuse(c, -EINVAL, access->insn, "%s %s", what, why);
}

static void verify_access(struct pj_flow *flow, struct pj_node *n)
{
	struct verifier *v = container_of(flow, struct verifier, flow);
	struct pj_compiler *c = flow->c;
	struct pj_node *low_bits;
	unsigned int regions;

	pj_compare_offsets(flow, n);
	if (!pj_is_access(n))
		return;
	n->flags &= ~PJ_UNVERIFIED;
	c->changed = true;
	regions = regions_for(c, n);
	if (!regions)
		forbid(v, n);
	n->regions = regions;
	if (hweight32(regions) == 1)
		prove_or_guard(v, n, base_of(n, __ffs(regions)));
	else if (regions)
		guard_several(v, n);

	if (n->op != PJ_LOAD && n->regions & BIT(PJ_BUFFER)) {
		v->buffer_changes = true;
		c->image->writes_buffer |= !pj_only_reads(n);
	}
	if (n->op == PJ_ATOMIC) {
		low_bits = pj_build_imm(c, PJ_AND, n->arg[0], n->size - 1);
		add_guard(v, pj_compare_imm(c, PJ_NE, low_bits, 0), PJ_FAULT_ALIGNMENT);
	}
}

static void add_part(struct pj_node *n, struct pj_node **pending)
{
	if (!n->block || n->in_address)
		return;
	n->in_address = true;
	n->chain = *pending;
	*pending = n;
}

/* Only the phis that addresses are computed from need to know their room. */
static void mark_address_parts(struct pj_compiler *c)
{
	struct pj_node *pending = NULL, *n, **arg;
	struct pj_block *b;
	struct pj_edge *e;

	pj_for_blocks(b, c) {
		pj_for_phis(n, b)
			n->in_address = false;
		pj_for_body(n, b) {
			n->in_address = false;
			if (pj_is_access(n))
				add_part(n->arg[0], &pending);
		}
	}
	while (pending) {
		n = pending;
		pending = n->chain;
		pj_for_args(arg, n)
			add_part(*arg, &pending);
		if (n->op != PJ_PHI)
			continue;
		n->flags |= PJ_ADDRESSES;
		pj_for_in(e, n->block)
			add_part(pj_value(e, n), &pending);
	}
}

static void mark_immutable(struct pj_compiler *c, bool buffer_changes)
{
	unsigned int immutable = BIT(PJ_CONSTANTS_REGION);
	struct pj_block *b;
	struct pj_node *n;

	if (!buffer_changes)
		immutable |= BIT(PJ_BUFFER);
	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			if (n->op == PJ_LOAD && !(n->regions & ~immutable))
				n->flags |= PJ_IMMUTABLE;
		}
	}
}

static struct pj_block *dominator_of_exits(struct pj_compiler *c)
{
	struct pj_block *b, *dominator = NULL;

	pj_for_blocks(b, c) {
		if (!b->out[0].to)
			dominator = pj_common_dominator(c, dominator, b);
	}
	return dominator ?: c->entry;
}

void pj_verify(struct pj_compiler *c)
{
	struct verifier v = {
		.flow = { .c = c, .folds = true, .visit = verify_access },
		.buffer = pj_raw_argument(c, 0),
		.last_certain = dominator_of_exits(c),
	};

	v.flow.length = pj_raw_argument(c, 1);
	mark_address_parts(c);
	pj_run_flow(&v.flow);
	mark_immutable(c, v.buffer_changes);
}
