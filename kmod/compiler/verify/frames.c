// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the part of each bytecode frame that must exist in memory, and zeroes the words
 * that could be read before they are written, so that no program sees what the kernel left
 * on the stack. It needs safe accesses with their regions. It leaves each frame's low and
 * high, and no PJ_ENTER.
 */
#include "analysis/stack.h"
#include "passes.h"

/* How one frame is used. */
struct use {
	struct pj_block *first;		/* dominates all accesses */
	u8 unwritten[PJ_DEEPEST_FRAME / 8];	/* a bit for each byte to zero */
};

struct scan {
	struct pj_flow flow;
	struct use *uses;		/* by frame */
	/* By depth: the block that wrote each byte, since the frame was entered. */
	const struct pj_block *(*writers)[PJ_DEEPEST_FRAME];
};

static void extend_frame(struct pj_frame *frame, int low, int high)
{
	high = ALIGN(high, 8);
	frame->high = frame->low ? max_t(int, frame->high, high) : high;
	frame->low = min_t(int, frame->low, ALIGN_DOWN(low, 8));
}

static void note_use(struct scan *scan, struct pj_node *n, const struct pj_location *location)
{
	const struct pj_block **writers = scan->writers[location->frame->depth];
	struct use *use = &scan->uses[location->frame->index];
	struct pj_compiler *c = scan->flow.c;
	struct pj_footprint footprint;

	if (!pj_footprint_of(n, location, &footprint))
		return;
	extend_frame(location->frame, footprint.start - PJ_DEEPEST_FRAME,
		     footprint.end - PJ_DEEPEST_FRAME);
	use->first = pj_common_dominator(c, use->first, n->block);
	for (int i = footprint.start; i < footprint.end; i++) {
		if (writers[i] && pj_dominates(writers[i], n->block))
			continue;
		if (footprint.reads)
			use->unwritten[i / 8] |= BIT(i % 8);
		if (footprint.writes && footprint.certain)
			writers[i] = n->block;
	}
	c->resources.work += (footprint.end - footprint.start) / 8;
}

/* Every address is proven, or guarded, to lie at or above its frame's lowest_access. */
static void note_access(struct scan *scan, struct pj_node *n)
{
	struct pj_location location;

	if (pj_locate(&scan->flow, n, &location) &&
	    (n->access.regions & -BIT(PJ_FRAME_REGION)) == pj_frame_region(location.frame)) {
		location.low = max_t(s32, location.low, location.frame->lowest_access);
		note_use(scan, n, &location);
		return;
	}
	pj_for_live_frames(frame, n->access.frame) {
		if (n->access.regions & pj_frame_region(frame))
			note_use(scan, n, &(struct pj_location){ frame, frame->lowest_access, 0 });
	}
}

static void visit(struct pj_flow *flow, struct pj_node *n)
{
	struct scan *scan = container_of(flow, struct scan, flow);

	if (n->op == PJ_ENTER)
		memset(scan->writers[n->frame->depth], 0, sizeof(*scan->writers));
	if (pj_touches_memory(n) && n->access.regions >= BIT(PJ_FRAME_REGION))
		note_access(scan, n);
}

/* Zeroing is delayed until the first access, but must not run twice in one call. */
static struct pj_node *place_to_zero(struct pj_node *enter, const struct use *use)
{
	struct pj_block *b = use->first;

	while (b->loop && !pj_in_loop(enter->block, b->loop))
		b = b->loop->header->idom;
	return b == enter->block ? enter : b->body.first;
}

static void zero_unwritten(struct pj_compiler *c, struct pj_node *enter, const struct use *use)
{
	struct pj_node *top = pj_frame_pointer(c, enter->frame), *zero;
	int word = c->word_bits / 8;

	pj_seek(c, c->graph.has_irreducible ? enter : place_to_zero(enter, use));
	for (int i = 0; i < PJ_DEEPEST_FRAME; i += word) {
		if (!(use->unwritten[i / 8] >> i % 8 & pj_mask(word)))
			continue;
		zero = pj_const(c, c->word_bits, 0);
		pj_store(c, pj_build_imm(c, PJ_ADD, top, i - PJ_DEEPEST_FRAME), word, zero);
		c->resources.program_size++;
	}
}

/*
 * Live objects must have distinct addresses even if they are kept in registers.
 * The byte at r10 is kept too, so that a pointer past one object is not the
 * address of another frame's.
 */
static void keep_observed_frames(struct pj_compiler *c)
{
	for (u32 i = 0; i < c->graph.frame_count; i++) {
		struct pj_frame *frame = c->graph.frames[i];
		int lowest = min(frame->lowest_named, frame->lowest_access);

		if (frame->observed)
			extend_frame(frame, min(lowest, -1), 1);
	}
}

void pj_clear_frames(struct pj_compiler *c)
{
	struct scan scan = { .flow = { .c = c, .folds = true, .visit = visit } };

	if (pj_uses_stack(c)) {
		scan.uses = pj_scratch_table(c, struct use, c->graph.frame_count);
		scan.writers = pj_table(c, &c->resources.scratch, c->graph.call_depth,
					sizeof(*scan.writers));
		pj_run_flow(&scan.flow);
		keep_observed_frames(c);
	}
	pj_for_nodes(n, c) {
		if (n->op != PJ_ENTER || !pj_work(c, 1))
			continue;
		/* The kernel's verifier has its own rules for boosted programs. */
		if (c->front->traits & PJ_UNSAFE_ACCESSES && scan.uses &&
		    scan.uses[n->frame->index].first)
			zero_unwritten(c, n, &scan.uses[n->frame->index]);
		pj_remove(c, n);
	}
}
