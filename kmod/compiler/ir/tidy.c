// SPDX-License-Identifier: GPL-2.0
/*
 * Runs after every pass, so that passes can be careless: orders the blocks
 * again, resolves replaced nodes, removes dead ones and counts uses.
 *
 * One sweep, backwards, meets each node after its users, and dooms it if none of
 * them lives. Only a back edge can bring a later use, and that revives it.
 */
#include "ir.h"

struct sweep {
	u16 live, doomed;		/* this sweep's two values of node->mark */
	struct pj_node *all_doomed;	/* by chain, the revived among them */
	struct pj_node *revived;	/* by partner; their operands are still to count */
};

static __always_inline void use(struct sweep *s, struct pj_node *user, struct pj_node **slot)
{
	struct pj_node *n = pj_resolve_arg(user, slot);

	if (n->mark == s->live) {
		n->uses++;
		return;
	}
	if (n->mark == s->doomed) {
		n->partner = s->revived;
		s->revived = n;
	}
	n->mark = s->live;
	n->uses = 1;
}

static void forget(struct pj_node *n)
{
	n->data = NULL;
	n->variable = 0;
}

static __always_inline void keep(struct sweep *s, struct pj_node *n)
{
	struct pj_node **arg;
	struct pj_edge *e;

	forget(n);
	if (n->op == PJ_PHI) {
		pj_for_in(e, n->block)
			use(s, n, &e->values[n->imm]);
	} else {
		pj_for_args(arg, n)
			use(s, n, arg);
	}
}

static __always_inline void sweep_list(struct sweep *s, const struct pj_list *list)
{
	for (struct pj_node *n = list->last; n; n = n->prev) {
		if (n->mark == s->live) {
			keep(s, n);
		} else if (pj_has_effect(n)) {
			n->mark = s->live;
			n->uses = 0;
			keep(s, n);
		} else {
			n->mark = s->doomed;
			n->chain = s->all_doomed;
			s->all_doomed = n;
		}
	}
}

static bool is_dropped(const struct pj_compiler *c, const struct pj_block *b)
{
	return b->visit != c->visit;
}

static void recycle_dropped_blocks(struct pj_compiler *c)
{
	struct pj_block **link = &c->all_blocks, *b;
	struct pj_node *n;

	while ((b = *link)) {
		if (!is_dropped(c, b)) {
			if (b->counter && is_dropped(c, b->counter))
				b->counter = NULL;
			link = &b->chain;
			continue;
		}
		pj_for_phis(n, b)
			pj_recycle(c, n);
		pj_for_body(n, b)
			pj_recycle(c, n);
		*link = b->chain;
		b->chain = c->spare_blocks;
		c->spare_blocks = b;
	}
}

static void remove_dead_nodes(struct pj_compiler *c)
{
	u16 stamp = 2 * ++c->sweeps;
	struct sweep s = { .live = stamp, .doomed = stamp + 1 };
	struct pj_node *n, *next;
	struct pj_block *b;

	pj_for_blocks_reverse(b, c) {
		sweep_list(&s, &b->body);
		sweep_list(&s, &b->phis);
	}
	while (s.revived) {
		n = s.revived;
		s.revived = n->partner;
		keep(&s, n);
	}
	if (c->error)
		return;
	for (n = s.all_doomed; n; n = next) {
		next = n->chain;
		if (n->mark == s.doomed)
			pj_remove(c, n);
	}
	for (n = c->retired; n; n = next) {
		next = n->chain;
		pj_recycle(c, n);
	}
	c->retired = NULL;
	if (c->visit != c->visit_when_swept)
		recycle_dropped_blocks(c);
	c->visit_when_swept = c->visit;
}

/* Closes the gaps that removed phis have left among the edges' values. */
static void renumber_phis(struct pj_block *b)
{
	struct pj_node *phi;
	struct pj_edge *e;

	b->phi_slots = 0;
	pj_for_phis(phi, b) {
		if (phi->imm != b->phi_slots) {
			pj_for_in(e, b)
				e->values[b->phi_slots] = e->values[phi->imm];
		}
		phi->imm = b->phi_slots++;
	}
}

void pj_tidy(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_node *n;
	bool sweeps;

	/* Even pj_for_blocks() counts as work, so such a pass returned at once. */
	if (c->work == c->work_when_tidy && !c->changed && !c->reshaped)
		return;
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
		if (sweeps) {
			renumber_phis(b);
			continue;
		}
		pj_for_phis(n, b)
			forget(n);
		pj_for_body(n, b)
			forget(n);
	}
	c->work_when_tidy = c->work;
}
