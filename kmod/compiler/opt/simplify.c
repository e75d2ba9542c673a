// SPDX-License-Identifier: GPL-2.0
/*
 * The clean-up between larger passes. Each part needs nothing, and runs only for a pass
 * that needs its result, if something has changed.
 */
#include "passes.h"

#define MAX_NEIGHBOURS	12

/* Does @e give the two phis the same value, or add the same step to each? */
static bool same_on(const struct pj_edge *e, const struct pj_node *a, const struct pj_node *b)
{
	struct pj_node *x = pj_incoming(e, a), *y = pj_incoming(e, b);

	return x == y || (x->op == PJ_ADD && y->op == PJ_ADD && x->arg[1] == y->arg[1] &&
			  x->arg[0] == a && y->arg[0] == b);
}

/* Replaces @phi by a neighbour that always has its value. */
static void share_phi(struct pj_compiler *c, struct pj_node *phi)
{
	struct pj_node *other = phi->prev;

	for (unsigned int i = 0; other && i < MAX_NEIGHBOURS; i++, other = other->prev) {
		const struct pj_edge *e = phi->block->in;

		while (e && same_on(e, phi, other) && pj_work(c, 1))
			e = e->next;
		if (!e) {
			pj_replace(c, phi, other);
			return;
		}
	}
}

/* Establishes PJ_HAS_FOLDED_NODES: folds the marked nodes again, and shares equal ones. */
void pj_fold_nodes(struct pj_compiler *c)
{
	c->builder.numbering = true;
	pj_for_blocks(b, c) {
		pj_for_phis(n, b)
			share_phi(c, n);
		pj_for_body(n, b) {
			if (n->op == PJ_GUARD && pj_is(n->arg[0], 0))
				pj_remove(c, n);
			else if (n->bits && pj_work(c, 1))
				pj_refold(c, n);
		}
	}
}

/*
 * The last passes arrange nodes in ways that full folding would undo. But selection has no
 * instruction for an identity, such as a shift by 0, so those must still be removed.
 */
void pj_remove_identities(struct pj_compiler *c)
{
	bool changed = true;

	/* The code's meaning depends on this, so it does not rely on the marks of earlier passes. */
	for (bool all = true; changed; all = false) {
		changed = false;
		pj_for_nodes(n, c) {
			struct pj_node *same;

			if (!(all || n->needs_fold) || !pj_is_pure(n))
				continue;
			pj_update_known(c, n);
			same = pj_identity(c, n);
			n->needs_fold = false;
			if (same)
				pj_replace(c, n, same);
			changed |= !!same;
		}
		pj_clean_up(c);
	}
}

static void bypass_if_empty(struct pj_compiler *c, struct pj_block *b)
{
	const struct pj_block *next = b->out[0].to;

	if (b->phis.first || !pj_only_jumps(b) || next == b || pj_enters_loop(b->out))
		return;
	while (b->in && pj_work(c, 1))
		pj_connect_like(c, b->in, b->out);
	if (b != c->graph.entry)
		pj_connect(c, b->out, NULL);
}

static void add_preheader(struct pj_compiler *c, const struct pj_loop *loop)
{
	struct pj_edge *entry = pj_loop_entry(loop);

	if (entry && pj_has_branch(entry->from))
		pj_split_edge(c, entry);
}

static bool can_join_next(const struct pj_block *b)
{
	const struct pj_block *next = b->out[0].to;

	return next && next != b && !pj_has_branch(b) && next->in_count == 1;
}

/* Establishes PJ_HAS_CLEAN_GRAPH. */
void pj_clean_graph(struct pj_compiler *c)
{
	pj_for_blocks_reverse(b, c) {
		if (pj_is_header(b))
			add_preheader(c, b->loop);
		pj_for_phis(phi, b)
			share_phi(c, phi);
		if (pj_has_branch(b) && pj_same_destination(&b->out[0], &b->out[1]))
			pj_end_with_jump(c, b, b->out);
		bypass_if_empty(c, b);
	}
	pj_for_blocks(b, c) {
		while (can_join_next(b))
			pj_join_blocks(c, b);
	}
}
