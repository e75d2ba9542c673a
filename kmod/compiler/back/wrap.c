// SPDX-License-Identifier: GPL-2.0
/*
 * Shrink-wrapping: finds how far the prologue can be put off, so that a packet
 * that leaves early does not pay for the registers and stack of the rest.
 */
#include "backend.h"

static bool uses_frame(const struct pj_compiler *c, const struct pj_block *b)
{
	/* On ARM the scratch register holds the return address until that is saved. */
	u32 reserved = c->cpu.callee_saved | BIT(c->cpu.stack_pointer) | BIT(c->cpu.scratch);
	const struct pj_word *w;

	pj_for_words(w, b) {
		if (w->traits & PJ_CALLS || (w->reads | w->writes) & reserved)
			return true;
	}
	return false;
}

static bool is_entered_from_below(const struct pj_block *b, const struct pj_block *top)
{
	const struct pj_edge *e;

	pj_for_in(e, b) {
		if (pj_dominates(top, e->from))
			return true;
	}
	return false;
}

/*
 * The block that the prologue must start, or NULL if none is needed. It runs at
 * most once, and dominates all that uses the frame and all that can follow it.
 */
struct pj_block *pj_prologue_block(struct pj_compiler *c)
{
	struct pj_block *top = NULL, *b;

	pj_for_blocks(b, c) {
		if (top == c->entry)
			break;
		if (top && pj_dominates(top, b))
			continue;
		if (!uses_frame(c, b) && !(top && is_entered_from_below(b, top)))
			continue;
		top = pj_common_dominator(c, top, b);
		while (top->loop)
			top = top->loop->header->idom;
	}
	return top && c->has_tangles ? c->entry : top;
}
