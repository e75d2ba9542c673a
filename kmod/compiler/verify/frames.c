// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the part of each bytecode frame that must exist in memory, and zeroes
 * the words that could be read before they are written, so that no program
 * sees what the kernel left on the stack.
 */
#include "analysis/flow.h"
#include "passes.h"

/* One call of a function; its PJ_ENTER's node->data. */
struct call {
	const struct pj_block *block;
	struct pj_block *first_use;	/* dominates all accesses */
	struct call *earlier;		/* at the same depth */
	u8 exposed[PJ_DEEPEST_FRAME / 8];	/* a bit for each byte */
};

struct frame {
	const struct pj_block *writer[PJ_DEEPEST_FRAME];	/* of each byte, since entry */
	struct call *call;
};

struct scan {
	struct pj_flow flow;
	struct frame *frames;
};

static void note(struct pj_flow *flow, const struct pj_reach *reach)
{
	struct frame *frame = &container_of(flow, struct scan, flow)->frames[reach->depth];
	struct pj_compiler *c = flow->c;
	struct pj_extent *extent = &c->frames[reach->depth];
	s32 low = ALIGN_DOWN(reach->low, 8) - pj_frame_size(c);
	s32 high = ALIGN(reach->high, 8) - pj_frame_size(c);

	extent->high = extent->low ? max(extent->high, high) : high;
	extent->low = min(extent->low, low);
	if (!reach->reads && !reach->writes)
		return;
	/* A function is entered at one place, so the call at hand is the last that dominates. */
	while (!pj_dominates(frame->call->block, c->block))
		frame->call = frame->call->earlier;
	frame->call->first_use = pj_common_dominator(c, frame->call->first_use, c->block);
	for (int i = reach->low; i < reach->high; i++) {
		if (frame->writer[i] && pj_dominates(frame->writer[i], c->block))
			continue;
		if (reach->reads)
			frame->call->exposed[i / 8] |= BIT(i % 8);
		if (reach->writes && reach->certain)
			frame->writer[i] = c->block;
	}
	c->work += (reach->high - reach->low) / 8;
}

static void visit(struct pj_flow *flow, struct pj_node *n)
{
	struct frame *frames = container_of(flow, struct scan, flow)->frames;

	if (n->op == PJ_ENTER) {
		struct call *call = pj_scratch(flow->c, struct call);

		call->block = n->block;
		call->earlier = frames[n->imm].call;
		n->data = call;
		frames[n->imm].call = call;
		memset(frames[n->imm].writer, 0, sizeof(frames->writer));
	}
	pj_stack_reach(flow, n, note);
	pj_stack_escape(flow, n, note);
	pj_stack_identity(flow, n, note);
}

/* Zeroing waits until the frame is needed, but must not run twice in one call. */
static struct pj_node *place_to_zero(struct pj_node *enter, const struct call *call)
{
	struct pj_block *b = call->first_use ?: enter->block;

	while (b->loop && !pj_in_loop(enter->block, b->loop))
		b = b->loop->header->idom;
	return b == enter->block ? enter : b->body.first;
}

static void zero_exposed(struct pj_compiler *c, const struct call *call, unsigned int depth)
{
	struct pj_node *top = pj_floating(c, PJ_FRAME, c->word_bits, depth), *zero;
	int word = c->word_bits / 8;

	for (int i = 0; i < PJ_FRAME_SIZE; i += word) {
		if (!(call->exposed[i / 8] >> i % 8 & pj_mask(word)))
			continue;
		zero = pj_const(c, c->word_bits, 0);
		pj_store(c, pj_build_imm(c, PJ_ADD, top, i - PJ_FRAME_SIZE), word, zero);
		c->length++;
	}
}

void pj_clear_frames(struct pj_compiler *c)
{
	struct scan scan = { .flow = { .c = c, .folds = true, .visit = visit } };
	struct pj_block *b;
	struct pj_node *n;

	if (pj_uses_stack(c)) {
		scan.frames = pj_scratch_table(c, struct frame, c->frame_count);
		pj_run_flow(&scan.flow);
		pj_stop_numbering(c);
	}
	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			if (n->op != PJ_ENTER || !pj_work(c, 1))
				continue;
			/* The kernel's verifier has its own rules for boosted programs. */
			if (n->data && c->request->door == PJ_DOOR_RAW) {
				pj_seek(c, c->has_tangles ? n : place_to_zero(n, n->data));
				zero_exposed(c, n->data, n->imm);
			}
			pj_remove(c, n);
		}
	}
}
