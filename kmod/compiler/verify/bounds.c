// SPDX-License-Identifier: GPL-2.0
/*
 * Proves each access to be in bounds, or puts a guard before it. It needs each access's
 * regions. Afterwards no access can leave the buffer, the frames, the constants or the
 * globals, and every atomic is aligned. It also does the work of "ranges".
 *
 * Safety rests only on the proofs and on guards that test the real address. The pointer
 * analysis merely chooses which regions a guard accepts. Other CPUs may change the globals
 * at any time. Proofs are of values and never of memory, so they hold as long as no pass
 * repeats a load from there, and none does that to a load that is not immutable.
 */
#include "analysis/flow.h"
#include "passes.h"

/* What a guard's test of one region grows to, in bytecode instructions. */
#define TEST_LENGTH 4

struct verifier {
	struct pj_flow flow;
	unsigned int immutable;		/* the regions that nothing writes */
	struct pj_block *exit_dominator;	/* the last block on every path to an exit */
	bool *in_address;		/* by node id: an address is computed from it */
	struct pj_node **pending;	/* those whose operands are still to mark */
	u32 pending_count;
};

/* A region's bounds at run time: @size bytes from @start - @below. */
struct bounds {
	struct pj_node *start, *size;
	s64 below;
};

/* The base of @region, where a frame is the one of that depth which is live at @access. */
static u32 base_of(const struct pj_node *access, enum pj_region region)
{
	pj_for_live_frames(frame, access->access.frame) {
		if (pj_frame_region(frame) == BIT(region))
			return pj_frame_base(frame);
	}
	return region;
}

static s64 lowest_offset(const struct pj_compiler *c, u32 base)
{
	return base >= PJ_FRAME_REGION ? c->graph.frames[base - PJ_FRAME_REGION]->lowest_access : 0;
}

static struct bounds bounds_of(struct verifier *v, u32 base)
{
	struct pj_compiler *c = v->flow.c;
	struct bounds r = {};

	if (base == PJ_BUFFER) {
		r.start = c->graph.buffer;
		r.size = pj_resize(c, v->flow.length, 64);
	} else if (pj_data_size(c->request, base)) {
		r.start = pj_data_pointer(c, base);
		r.size = pj_const(c, 64, pj_data_size(c->request, base));
	} else if (base == PJ_CALLERS_FRAMES) {
		r.start = pj_parameter(c, PJ_STACK_BOTTOM, c->word_bits);
		r.size = pj_build(c, PJ_SUB, pj_parameter(c, PJ_STACK_TOP, c->word_bits), r.start);
		r.size = pj_resize(c, r.size, 64);
	} else {
		r.start = pj_frame_pointer(c, c->graph.frames[base - PJ_FRAME_REGION]);
		r.below = -lowest_offset(c, base);
		r.size = pj_const(c, 64, r.below);
	}
	return r;
}

static struct pj_node *offset_in(struct pj_compiler *c, const struct bounds *r,
				 struct pj_node *address)
{
	struct pj_node *from_base = pj_build(c, PJ_SUB, address, pj_resize(c, r->start, 64));

	return pj_build_imm(c, PJ_ADD, from_base, r->below);
}

static void add_guard(struct verifier *v, struct pj_node *fails, enum pj_fault kind)
{
	struct pj_compiler *c = v->flow.c;

	if (pj_is(fails, 0))
		return;
	pj_note_readable(pj_guard(c, fails, kind), v->flow.length);
	pj_assume_test(&v->flow, fails, false);
}

static struct pj_node *too_short(struct pj_compiler *c, const struct bounds *r, unsigned int size)
{
	return pj_compare_imm(c, PJ_LT, r->size, size);
}

/* Meaningful only if the region is not too short. */
static struct pj_node *outside(struct pj_compiler *c, const struct bounds *r,
			       const struct pj_node *access)
{
	struct pj_node *offset = offset_in(c, r, access->arg[0]);

	return pj_compare(c, PJ_GT, offset, pj_build_imm(c, PJ_SUB, r->size, access->access.size));
}

static void guard_regions(struct verifier *v, struct pj_node *access)
{
	struct pj_compiler *c = v->flow.c;
	struct pj_node *fails = pj_const(c, 32, 1), *misses;

	for (unsigned int region = 0; region < PJ_REGION_COUNT; region++) {
		struct bounds r;

		if (!(access->access.regions & BIT(region)))
			continue;
		r = bounds_of(v, base_of(access, region));
		misses = too_short(c, &r, access->access.size);
		misses = pj_build(c, PJ_OR, misses, outside(c, &r, access));
		fails = pj_build(c, PJ_AND, fails, misses);
		c->resources.program_size += TEST_LENGTH;
	}
	add_guard(v, fails, PJ_FAULT_BOUNDS);
}

/* Does every access at @offset from the region's base end within the region? */
static bool ends_inside(struct verifier *v, u32 base, const struct pj_linear *offset,
			unsigned int size)
{
	struct pj_linear remaining = { .constant = pj_data_size(v->flow.c->request, base) };

	if (base == PJ_BUFFER)
		pj_linearize_length(&v->flow, &remaining);
	return pj_linear_add(&remaining, offset, -1) && pj_prove(&v->flow, &remaining, size);
}

/* For an offset that is neither negative nor near wrapping, one compare will do. */
static struct pj_node *ends_outside(struct pj_compiler *c, const struct bounds *r,
				    const struct pj_node *access)
{
	struct pj_node *address = access->arg[0], *end, *limit = r->size;

	end = pj_build_imm(c, PJ_ADD, offset_in(c, r, address), access->access.size);
	/* If the offset would take a subtraction, compare the addresses instead. */
	if (end->op == PJ_ADD && end->arg[0]->op == PJ_SUB && pj_offset_is_exact(&address->known) &&
	    address->known.high <= PJ_HIGH_GAP / 2 + PREDJIT_MAX_BUFFER) {
		end = pj_build_imm(c, PJ_ADD, address, access->access.size);
		limit = pj_build(c, PJ_ADD, pj_resize(c, r->start, 64), limit);
	}
	return pj_compare(c, PJ_GT, end, limit);
}

static void prove_or_guard(struct verifier *v, struct pj_node *access, u32 base)
{
	s64 lowest = lowest_offset(v->flow.c, base);
	struct pj_node *address = access->arg[0];
	struct pj_linear offset, furthest = {};
	struct pj_compiler *c = v->flow.c;
	bool starts_inside = false;
	struct bounds r;

	/* Try the address's own range first, and then its relations to other values. */
	if (address->known.base == base) {
		starts_inside = address->known.low >= lowest;
		furthest.constant = address->known.high;
		if (starts_inside && ends_inside(v, base, &furthest, access->access.size))
			return;
	}
	if (pj_offset_in(&v->flow, address, base, &offset) &&
	    pj_linear_max(&v->flow, &offset) != S64_MAX && pj_prove(&v->flow, &offset, lowest)) {
		starts_inside = true;
		if (ends_inside(v, base, &offset, access->access.size))
			return;
	}

	r = bounds_of(v, base);
	if (starts_inside && base == PJ_BUFFER) {
		add_guard(v, ends_outside(c, &r, access), PJ_FAULT_BOUNDS);
	} else {
		add_guard(v, too_short(c, &r, access->access.size), PJ_FAULT_BOUNDS);
		add_guard(v, outside(c, &r, access), PJ_FAULT_BOUNDS);
	}
}

/* The regions that @access may touch. More may be known of its address than the analysis saw. */
static unsigned int regions_for(struct pj_compiler *c, const struct pj_node *access)
{
	const struct pj_known *address = &access->arg[0]->known;
	unsigned int regions = access->access.regions & (BIT(PJ_BUFFER) | BIT(PJ_CALLERS_FRAMES));

	if (c->request->constants_size && pj_only_reads(access))
		regions |= access->access.regions & BIT(PJ_CONSTANTS_REGION);
	if (c->request->globals_size)
		regions |= access->access.regions & BIT(PJ_GLOBALS_REGION);
	if (pj_is_near_base(address) && address->base < PJ_FRAME_REGION)
		return regions & BIT(address->base);
	pj_for_live_frames(frame, access->access.frame) {
		if (pj_is_near_base(address) && address->base == pj_frame_base(frame))
			return access->access.regions & pj_frame_region(frame);
		regions |= access->access.regions & pj_frame_region(frame);
	}
	return regions;
}

/* An access that cannot succeed is refused if every run reaches it, and otherwise faults. */
static void reject_access(struct verifier *v, const struct pj_node *access)
{
	const char *what = pj_only_reads(access) ? "a load" : "a store";
	const char *why =
		"through a value that is not a pointer to the buffer, the stack or a variable";
	struct pj_compiler *c = v->flow.c;

	if (c->function->is_local || !pj_dominates(access->block, v->exit_dominator)) {
		pj_guard(c, pj_const(c, 32, 1), PJ_FAULT_BOUNDS);
		return;
	}
	if (access->access.regions & BIT(PJ_CONSTANTS_REGION))
		why = "to read-only constants";
	else if (access->access.regions >= BIT(PJ_FRAME_REGION) ||
		 access->arg[0]->known.base >= PJ_FRAME_REGION)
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
	pj_note_readable(n, flow->length);
	if (!pj_is_access(n))
		return;
	pj_unpin(c, n);
	regions = regions_for(c, n);
	if (!regions)
		reject_access(v, n);
	n->access.regions = regions;
	if (hweight32(regions) == 1 && regions != BIT(PJ_CALLERS_FRAMES))
		prove_or_guard(v, n, base_of(n, __ffs(regions)));
	else if (regions)
		guard_regions(v, n);

	if (n->op == PJ_LOAD && !(regions & BIT(PJ_GLOBALS_REGION)))
		n->access.flags |= PJ_PRIVATE;
	if (n->op == PJ_LOAD && !(regions & ~v->immutable))
		n->access.flags |= PJ_IMMUTABLE;
	if (n->op == PJ_ATOMIC) {
		low_bits = pj_build_imm(c, PJ_AND, n->arg[0], n->access.size - 1);
		add_guard(v, pj_compare_imm(c, PJ_NE, low_bits, 0), PJ_FAULT_ALIGNMENT);
	}
}

static void mark(struct verifier *v, struct pj_node *n)
{
	if (!n->block || v->in_address[n->id])
		return;
	v->in_address[n->id] = true;
	v->pending[v->pending_count++] = n;
}

/* Only the phis that @address is computed from need their remaining bytes tracked. */
static void mark_address(struct verifier *v, struct pj_node *address)
{
	mark(v, address);
	while (v->pending_count) {
		const struct pj_node *n = v->pending[--v->pending_count];

		pj_for_args(arg, n)
			mark(v, arg);
		if (n->op != PJ_PHI)
			continue;
		pj_for_in(e, n->block)
			mark(v, pj_incoming(e, n));
	}
}

static void scan_accesses(struct verifier *v)
{
	struct pj_compiler *c = v->flow.c;

	v->in_address = pj_scratch_table(c, bool, c->graph.node_ids);
	v->pending = pj_scratch_table(c, struct pj_node *, c->graph.node_ids);
	pj_for_nodes(n, c) {
		if (!pj_is_access(n))
			continue;
		mark_address(v, n->arg[0]);
		if (n->op == PJ_LOAD || !(n->access.regions & BIT(PJ_BUFFER)))
			continue;
		/* A load-acquire may find that another CPU has changed the buffer. */
		c->buffer_may_change = true;
		c->image->writes_buffer |= !pj_only_reads(n);
	}
	v->flow.in_address = v->in_address;
	v->immutable = BIT(PJ_CONSTANTS_REGION);
	if (!c->buffer_may_change)
		v->immutable |= BIT(PJ_BUFFER);
}

static struct pj_block *dominator_of_exits(struct pj_compiler *c)
{
	struct pj_block *dominator = NULL;

	pj_for_blocks(b, c) {
		if (!b->out[0].to)
			dominator = pj_common_dominator(c, dominator, b);
	}
	return dominator ?: c->graph.entry;
}

void pj_verify(struct pj_compiler *c)
{
	struct verifier v = {
		.flow = { c, .folds = true, .visit = verify_access, .length = c->graph.length },
		.exit_dominator = dominator_of_exits(c),
	};

	scan_accesses(&v);
	/* Assume the alignment only now, so that writes_buffer does not depend on it. */
	if (c->request->ip_aligned && c->cpu.strict_alignment)
		c->graph.buffer->assumption = pj_start_of(PJ_BUFFER, 4, PJ_IP_ALIGN);
	pj_run_flow(&v.flow);
	pj_unpin(c, c->graph.buffer);
	pj_unpin(c, c->graph.length);
}
