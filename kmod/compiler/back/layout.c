// SPDX-License-Identifier: GPL-2.0
/*
 * Orders the blocks so that frequent edges fall through, by linking them into
 * chains. Needs real instructions and the frequencies. Leaves the blocks in their
 * final order, each branch with its target, and the jumps that are still needed.
 */
#include "backend.h"
#include "passes.h"

struct candidate {
	struct pj_medge *edge;
	u32 weight;
	u32 order;			/* breaks ties, so that any sort gives one result */
};

/* By block. */
struct link {
	struct pj_mblock *falls_into;	/* the next block of its chain */
	struct pj_mblock *other_end;	/* of its chain, if it starts or ends one */
	bool is_linked_to;		/* another block falls into it */
};

static int heaviest_first(const void *a, const void *b)
{
	const struct candidate *left = a, *right = b;

	if (left->weight != right->weight)
		return left->weight > right->weight ? -1 : 1;
	return left->order < right->order ? -1 : 1;
}

static bool may_fall_through(const struct pj_medge *e)
{
	if (e->to->callee || pj_goes_cold(e))
		return false;
	return !pj_branch_of(e->from) || !pj_goes_back(e);
}

static u32 weight_of(const struct pj_medge *e)
{
	u32 weight = pj_edge_frequency(e);

	if (!pj_branch_of(e->from))
		return weight;
	/* Falling through removes a jump, but only makes a branch cheaper. */
	weight /= 2;
	/* No other block could fall into its target. */
	if (e->to->in_count == 1)
		weight += weight / 2;
	return weight;
}

/* Lets @tail fall into @head, if they end and start two different chains. */
static void link_chains(struct link *links, struct pj_mblock *tail, struct pj_mblock *head)
{
	struct pj_mblock *first = links[tail->id].other_end, *last = links[head->id].other_end;

	if (links[tail->id].falls_into || links[head->id].is_linked_to || first == head)
		return;
	links[tail->id].falls_into = head;
	links[head->id].is_linked_to = true;
	links[first->id].other_end = last;
	links[last->id].other_end = first;
}

/*
 * Lists the candidates, heaviest first, and returns their number. Outside loops, a block's
 * heavier edge always wins if its target has no other predecessor, so it is linked unsorted.
 */
static u32 collect(const struct pj_mfunction *f, struct link *links, struct candidate *candidates)
{
	u32 count = 0;

	pj_for_mblocks(b, f) {
		struct candidate *first = &candidates[count], *next = first, *heavier = first;

		pj_for_out(e, b) {
			if (may_fall_through(e))
				*next++ = (struct candidate){ e, weight_of(e),
							      2 * b->order + pj_is_taken_edge(e) };
		}
		if (next - first == 2 && heaviest_first(first, first + 1) > 0)
			heavier++;
		if (next > first && !b->loop && heavier->edge->to->in_count == 1)
			link_chains(links, b, heavier->edge->to);
		else
			count += next - first;
	}
	sort(candidates, count, sizeof(*candidates), heaviest_first, NULL);
	return count;
}

/* Appends the chains that are cold, or those that are not, to the entry's. */
static void append_chains(const struct pj_mfunction *f, struct link *links, bool cold)
{
	pj_for_mblocks(b, f) {
		if (b->cold == cold && !links[b->id].is_linked_to)
			link_chains(links, links[f->entry->id].other_end, b);
	}
}

/* Branches to the successor that is not @next, or else the likelier. Returns the other edge. */
static struct pj_medge *direct_branch(struct pj_mblock *b, const struct pj_mblock *next)
{
	struct pj_medge *taken = &b->out[0];

	if (b->out[0].to == next || (b->out[1].to != next && b->probability < PJ_CERTAIN / 2)) {
		taken = &b->out[1];
		b->last->cond = pj_invert(b->last->cond);
	}
	b->last->target = taken->to;
	return pj_sibling_edge(taken);
}

static void end_block(struct pj_mfunction *f, struct pj_mblock *b)
{
	const struct pj_mblock *next = b->next && !b->next->callee ? b->next : NULL;
	const struct pj_medge *onward = pj_branch_of(b) ? direct_branch(b, next) : b->out;

	if (!onward->to || onward->to == next)
		return;
	pj_set_cursor(f, b, NULL);
	f->origin = b->last ? b->last->origin : PJ_NO_INSN;
	pj_put(f, f->backend->jump, PJ_NO_REG, PJ_NO_REG, 0)->target = onward->to;
}

void pj_lay_out(struct pj_mfunction *f)
{
	struct candidate *candidates = pj_scratch_table(f->c, struct candidate, 2 * f->block_count);
	struct link *links = pj_scratch_table(f->c, struct link, f->block_count);
	u32 count;

	if (f->c->error)
		return;
	pj_for_mblocks(b, f)
		links[b->id].other_end = b;
	count = collect(f, links, candidates);
	for (u32 i = 0; i < count; i++)
		link_chains(links, candidates[i].edge->from, candidates[i].edge->to);
	append_chains(f, links, false);
	append_chains(f, links, true);

	f->last = NULL;
	for (struct pj_mblock *b = f->entry; b && pj_work(f->c, 1); b = b->next) {
		b->prev = f->last;
		b->next = links[b->id].falls_into;
		f->last = b;
		end_block(f, b);
	}
}
