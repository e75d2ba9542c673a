// SPDX-License-Identifier: GPL-2.0
/*
 * The cleanup between larger passes. Pruning removes needless phis and blocks.
 * Simplifying also folds every node again, for where no pass is about to.
 */
#include "passes.h"

#define MAX_SWEEPS	16
#define MAX_NEIGHBOURS	12

/* The one value that @phi merges, given each other phi's partner; else @phi itself. */
static struct pj_node *sole_value(struct pj_compiler *c, struct pj_node *phi)
{
	struct pj_node *sole = NULL;
	struct pj_edge *e;

	pj_for_in(e, phi->block) {
		struct pj_node *value = pj_value(e, phi);

		c->work++;
		if (value == phi)
			continue;
		if (value->op == PJ_PHI)
			value = value->partner;
		if (value && sole && value != sole)
			return phi;
		sole = value ?: sole;
	}
	return sole;
}

/* Assumes that a phi merges nothing until shown otherwise, which sees through loop nests. */
static bool find_sole_values(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_node *phi;

	for (unsigned int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
		bool moved = false;

		pj_for_blocks(b, c) {
			pj_for_phis(phi, b) {
				struct pj_node *sole = sole_value(c, phi);

				moved |= sole != phi->partner;
				phi->partner = sole;
			}
		}
		if (!moved || !c->has_loops)
			return true;
	}
	return false;
}

static void remove_needless_phis(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_node *phi;

	if (!find_sole_values(c))
		return;
	pj_for_blocks(b, c) {
		pj_for_phis(phi, b) {
			if (phi->partner != phi)
				pj_replace(c, phi, phi->partner);
		}
	}
}

/* Does @e give the two phis one value, or step them alike? */
static bool same_on(const struct pj_edge *e, const struct pj_node *a, const struct pj_node *b)
{
	struct pj_node *x = pj_value(e, a), *y = pj_value(e, b);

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

static void refold(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_node *n;

	c->numbering = true;
	pj_for_blocks(b, c) {
		pj_for_phis(n, b)
			share_phi(c, n);
		pj_for_body(n, b) {
			if (!pj_work(c, 1))
				return;
			pj_resolve_args(n);
			if (n->op == PJ_GUARD && pj_is(n->arg[0], 0)) {
				pj_remove(c, n);
			} else if (n->op == PJ_BRANCH) {
				c->reshaped |= pj_is_const(n->arg[0]);
			} else if (n->bits) {
				n->stale = pj_is_stale(n) && pj_update_fact(n);
				pj_refold(c, n);
			}
		}
	}
}

static void bypass_if_empty(struct pj_compiler *c, struct pj_block *b)
{
	const struct pj_block *next = b->out[0].to;

	if (b->phis.first || !pj_only_jumps(b) || next == b)
		return;
	/* A loop is easier to count and to hoist from with one way in. */
	if (b->in_count > 1 && pj_enters_loop(b->out))
		return;
	while (b->in && pj_work(c, 1))
		pj_connect_like(c, b->in, b->out);
	if (b != c->entry)
		pj_connect(c, b->out, NULL);
}

static bool can_join_next(const struct pj_block *b)
{
	const struct pj_block *next = b->out[0].to;

	return next && next != b && !pj_forks(b) && next->in_count == 1;
}

static void clean_graph(struct pj_compiler *c)
{
	struct pj_block *b;

	pj_for_blocks_reverse(b, c) {
		/* The block that it names may be about to go. */
		b->counter = NULL;
		if (pj_forks(b) && pj_same_destination(&b->out[0], &b->out[1]))
			pj_end_with_jump(c, b, b->out);
		bypass_if_empty(c, b);
	}
	pj_for_blocks(b, c) {
		while (can_join_next(b))
			pj_join_blocks(c, b);
	}
}

void pj_prune(struct pj_compiler *c)
{
	if (c->pruned)
		return;
	remove_needless_phis(c);
	pj_tidy(c);
	clean_graph(c);
	pj_tidy(c);
	c->pruned = true;
}

void pj_simplify(struct pj_compiler *c)
{
	if (!c->pruned)
		remove_needless_phis(c);
	refold(c);
	pj_tidy(c);
	pj_prune(c);
}
