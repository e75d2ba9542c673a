// SPDX-License-Identifier: GPL-2.0
/*
 * Orders the blocks so that the busiest edges fall through, by linking them
 * into chains, then adds the branches and jumps that are still needed.
 */
#include "backend.h"
#include "passes.h"

struct candidate {
	struct pj_edge *edge;
	u32 weight;
	u32 order;			/* settles ties, so that any sort gives one result */
};

/* By block: each end of a chain knows the other end. */
struct ends {
	struct pj_block *other;
	bool has_leader;		/* another block falls into this one */
};

static int heaviest_first(const void *a, const void *b)
{
	const struct candidate *left = a, *right = b;

	if (left->weight != right->weight)
		return left->weight > right->weight ? -1 : 1;
	return left->order < right->order ? -1 : 1;
}

static bool may_fall_through(const struct pj_compiler *c, const struct pj_edge *e)
{
	if (e->to == c->general_start || pj_turns_cold(e))
		return false;
	return !e->from->branch || !pj_is_back_edge(e);
}

static u32 weight_of(const struct pj_edge *e)
{
	u32 weight = pj_edge_frequency(e);

	if (!e->from->branch)
		return weight;
	/* Falling through saves a jump whole, but only shortens a branch. */
	weight /= 2;
	/* No other block could lead that one. */
	if (e->to->in_count == 1)
		weight += weight / 2;
	return weight;
}

static u32 collect(struct pj_compiler *c, struct candidate *candidates)
{
	struct pj_block *b;
	struct pj_edge *e;
	u32 count = 0;

	pj_for_blocks(b, c) {
		pj_for_out(e, b) {
			u32 order = 2 * b->index + pj_is_true_edge(e);

			if (may_fall_through(c, e))
				candidates[count++] = (struct candidate){ e, weight_of(e), order };
		}
	}
	sort(candidates, count, sizeof(*candidates), heaviest_first, NULL);
	return count;
}

/* Lets @tail fall into @head, if they end and start two different chains. */
static void link_chains(struct ends *ends, struct pj_block *tail, struct pj_block *head)
{
	struct pj_block *first = ends[tail->index].other, *last = ends[head->index].other;

	if (tail->follower || ends[head->index].has_leader || first == head)
		return;
	tail->follower = head;
	ends[head->index].has_leader = true;
	ends[first->index].other = last;
	ends[last->index].other = first;
}

/* Appends the chains that are cold, or those that are not, to the entry's. */
static void append_chains(struct pj_compiler *c, struct ends *ends, bool cold)
{
	struct pj_block *b;

	pj_for_blocks(b, c) {
		if (b->cold == cold && b != c->general_start)
			link_chains(ends, ends[0].other, b);
	}
}

/* Branches along the edge that cannot fall into @next, or else the likelier. Returns the other. */
static struct pj_edge *put_branch(struct pj_compiler *c, struct pj_block *b,
				  const struct pj_block *next)
{
	struct pj_edge *taken = &b->out[0];
	u32 bits = b->branch->bits;

	if (b->out[0].to == next || (b->out[1].to != next && b->chance < PJ_CERTAIN / 2)) {
		taken = &b->out[1];
		bits = c->backend->invert(bits);
	}
	pj_put_transfer(c, bits, 0, b->branch->reads, PJ_CONDITIONAL)->target = taken->to;
	return pj_other_edge(taken);
}

static void end_block(struct pj_compiler *c, struct pj_block *b)
{
	const struct pj_block *next = b->follower == c->general_start ? NULL : b->follower;
	const struct pj_word *last = b->branch ?: b->last_word;
	const struct pj_edge *onward;

	c->block = b;
	c->insn = last ? last->insn : PJ_NO_INSN;
	onward = b->branch ? put_branch(c, b, next) : &b->out[0];
	if (onward->to && onward->to != next)
		pj_put_transfer(c, c->backend->jump, 0, 0, 0)->target = onward->to;
}

void pj_lay_out(struct pj_compiler *c)
{
	struct candidate *candidates = pj_scratch_table(c, struct candidate, 2 * c->block_count);
	struct ends *ends = pj_scratch_table(c, struct ends, c->block_count);
	struct pj_block *b;
	u32 count;

	if (c->error)
		return;
	pj_for_blocks(b, c)
		ends[b->index].other = b;
	count = collect(c, candidates);
	for (u32 i = 0; i < count && pj_work(c, 1); i++)
		link_chains(ends, candidates[i].edge->from, candidates[i].edge->to);

	/* The entry's chain, the other chains, the cold ones, and the general version's start. */
	append_chains(c, ends, false);
	append_chains(c, ends, true);
	if (c->general_start)
		ends[0].other->follower = c->general_start;
	pj_for_layout(b, c)
		end_block(c, b);
}
