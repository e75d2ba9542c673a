// SPDX-License-Identifier: GPL-2.0
/*
 * Runs after every pass, so that passes can be careless: orders the blocks
 * again, resolves replaced nodes, removes dead ones and counts uses.
 */
#include "ir.h"

static void keep(struct pj_node *n, struct pj_node **pending)
{
	if (n->flags & PJ_LIVE)
		return;
	n->flags |= PJ_LIVE;
	n->uses = 0;
	n->chain = *pending;
	*pending = n;
}

static inline void use(struct pj_compiler *c, struct pj_node **slot, struct pj_node **pending)
{
	struct pj_node *n = pj_resolve(*slot);

	*slot = n;
	if (n->block) {
		keep(n, pending);
	} else if (n->position != c->visit) {
		/* No sweep clears the mark of a floating node, so it gets a fresh stamp. */
		n->position = c->visit;
		n->uses = 0;
	}
	n->uses++;
}

static void mark(struct pj_compiler *c, struct pj_node *root)
{
	struct pj_node *pending = NULL, **arg;
	struct pj_edge *e;

	keep(root, &pending);
	while (pending) {
		struct pj_node *n = pending;

		pending = n->chain;
		pj_for_args(arg, n)
			use(c, arg, &pending);
		if (n->op != PJ_PHI)
			continue;
		pj_for_in(e, n->block)
			use(c, &e->values[n->imm], &pending);
	}
}

static void forget(struct pj_node *n)
{
	n->data = NULL;
	n->variable = 0;
}

static bool survives(struct pj_compiler *c, struct pj_node *n)
{
	if (!(n->flags & PJ_LIVE)) {
		pj_unlink_node(n);
		pj_recycle(c, n);
		return false;
	}
	n->flags &= ~PJ_LIVE;
	forget(n);
	return true;
}

static void sweep(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_node *n;
	struct pj_edge *e;

	b->phi_slots = 0;
	pj_for_phis(n, b) {
		if (!survives(c, n))
			continue;
		if (n->imm != b->phi_slots) {
			pj_for_in(e, b)
				e->values[b->phi_slots] = e->values[n->imm];
		}
		n->imm = b->phi_slots++;
	}
	pj_for_body(n, b)
		survives(c, n);
}

static void remove_dead_nodes(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_node *n;

	c->visit++;
	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			if (pj_has_effect(n))
				mark(c, n);
		}
	}
	pj_for_blocks(b, c)
		sweep(c, b);
	while (c->retired) {
		n = c->retired;
		c->retired = n->chain;
		pj_recycle(c, n);
	}
}

void pj_tidy(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_node *n;
	bool sweeps;

	if (c->reshaped && !c->error)
		pj_order(c);
	sweeps = c->changed && !c->allocated && !c->error;
	if (sweeps)
		remove_dead_nodes(c);
	c->pruned &= !c->changed;
	c->changed = false;
	pj_stop_numbering(c);
	c->uncounted = false;

	pj_for_blocks(b, c) {
		b->data = NULL;
		if (pj_is_header(b)) {
			b->loop->data = NULL;
			b->loop->hoisted = 0;
		}
		if (sweeps)
			continue;
		pj_for_phis(n, b)
			forget(n);
		pj_for_body(n, b)
			forget(n);
	}
}
