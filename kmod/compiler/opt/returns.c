// SPDX-License-Identifier: GPL-2.0
/*
 * Tail duplication of returns: each edge to a short returning block gets its own copy. The
 * result is then computed in the right register, with no jump to a shared return. It needs
 * the native ABI.
 */
#include "passes.h"

#define MAX_NODES 3

static bool is_short_exit(const struct pj_block *b)
{
	unsigned int count = 0;

	if (b->body.last->op != PJ_RETURN || b->cold)
		return false;
	for (const struct pj_node *n = b->body.first; n->next; n = n->next) {
		if (!pj_is_cheap(n) || ++count > MAX_NODES)
			return false;
	}
	return true;
}

void pj_copy_returns(struct pj_compiler *c)
{
	/* Nothing follows an exit, so SSA needs no repair. */
	struct pj_cloner cloner = { .c = c };

	pj_for_blocks_reverse(b, c) {
		const struct pj_block *next = b->out[0].to;

		if (pj_only_jumps(b) && b->phis.first && next->in_count == 1 && is_short_exit(next))
			pj_join_blocks(c, b);
		if (!b->body.last || !is_short_exit(b))
			continue;
		while (b->in_count > 1 && pj_work(c, 1))
			pj_connect_to_copy(c, b->in, pj_clone_block(&cloner, b));
	}
}
