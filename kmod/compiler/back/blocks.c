// SPDX-License-Identifier: GPL-2.0
/* Making, joining and removing machine blocks. Edges may change only once the phis are gone. */
#include "mir.h"

/* Adds an empty block after @after, which is NULL only for the entry. */
struct pj_mblock *pj_new_mblock(struct pj_mfunction *f, struct pj_mblock *after)
{
	struct pj_mblock *b = pj_machine_alloc(f, sizeof(*b));

	b->id = f->block_count++;
	b->out[0].from = b;
	b->out[1].from = b;
	b->prev = after;
	b->next = after ? after->next : NULL;
	*(after ? &after->next : &f->entry) = b;
	*(b->next ? &b->next->prev : &f->last) = b;
	return b;
}

/* Redirects @e to @to, which is NULL for no successor. */
void pj_point_edge(struct pj_medge *e, struct pj_mblock *to)
{
	if (e->to) {
		*e->link = e->next;
		if (e->next)
			e->next->link = e->link;
		e->to->in_count--;
	}
	e->to = to;
	if (!to)
		return;
	e->next = to->in;
	e->link = &to->in;
	if (e->next)
		e->next->link = &e->next;
	to->in = e;
	to->in_count++;
}

/* Returns an empty block that now lies on @e, an edge from a branch to a merge. */
struct pj_mblock *pj_split_medge(struct pj_mfunction *f, struct pj_medge *e)
{
	struct pj_mblock *from = e->from, *b = pj_new_mblock(f, from);

	b->frequency = pj_edge_frequency(e);
	b->cold = from->cold || e->to->cold;
	b->order = from->order + (pj_is_taken_edge(e) ? 2 : 1);
	b->last_dominated = b->order;
	b->idom = from;
	b->loop = from->loop;
	b->out[0].args = e->args;
	pj_point_edge(b->out, e->to);
	pj_point_edge(e, b);
	return b;
}

/* @b keeps its own links, so that a loop can continue from it. */
void pj_remove_if_unreachable(struct pj_mfunction *f, struct pj_mblock *b)
{
	if (b->in)
		return;
	pj_point_edge(&b->out[0], NULL);
	pj_point_edge(&b->out[1], NULL);
	b->prev->next = b->next;
	*(b->next ? &b->next->prev : &f->last) = b->prev;
}

void pj_replace_mblock(struct pj_mfunction *f, struct pj_mblock *b, struct pj_mblock *by)
{
	pj_work(f->c, b->in_count);
	while (b->in)
		pj_point_edge(b->in, by);
	pj_remove_if_unreachable(f, b);
}

/* Makes @b, which ends in a branch, always go on to @next. */
void pj_drop_branch(struct pj_mblock *b, struct pj_mblock *next)
{
	pj_unlink_minsn(b->last);
	pj_point_edge(&b->out[0], next);
	pj_point_edge(&b->out[1], NULL);
}

/* Appends to @b its only successor, if that has no other predecessor. */
bool pj_merge_successor(struct pj_mfunction *f, struct pj_mblock *b)
{
	struct pj_mblock *next = b->out[0].to;

	if (b->out[1].to || !next || next->in_count > 1 || next->callee)
		return false;
	while (next->first) {
		struct pj_minsn *insn = next->first;

		pj_unlink_minsn(insn);
		pj_insert_minsn(b, NULL, insn);
	}
	b->probability = next->probability;
	b->packet_length = next->packet_length;
	pj_point_edge(&b->out[0], next->out[0].to);
	pj_point_edge(&b->out[1], next->out[1].to);
	pj_remove_if_unreachable(f, next);
	return true;
}

/* Also drops each branch whose edges then lead to the same block. */
void pj_remove_empty_mblocks(struct pj_mfunction *f)
{
	pj_for_mblocks_reverse(b, f) {
		struct pj_mblock *next = b->out[0].to;

		if (next && next == b->out[1].to)
			pj_drop_branch(b, next);
		if (!b->first && next && next != b && b != f->entry)
			pj_replace_mblock(f, b, next);
	}
}

/* The nearest common dominator. If @a is NULL, that is @b. */
struct pj_mblock *pj_common_mdominator(struct pj_mfunction *f, struct pj_mblock *a,
				       struct pj_mblock *b)
{
	if (!a)
		return b;
	while (!pj_mdominates(a, b) && pj_work(f->c, 1))
		a = a->idom;
	return a;
}
