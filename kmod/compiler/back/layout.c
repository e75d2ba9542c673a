// SPDX-License-Identifier: GPL-2.0
/*
 * Orders the blocks so that the busiest edges fall through, by linking them
 * into chains, then adds the branches and jumps that are still needed.
 */
#include "backend.h"
#include "passes.h"

struct candidate {
	struct pj_edge *edge;
	u32 weight, order;
};

/* By block: each end of a chain knows the other end. */
struct ends {
	struct pj_block *other;
	bool has_leader;
};

static int heaviest_first(const void *a, const void *b)
{
	const struct candidate *left = a, *right = b;

	if (left->weight != right->weight)
		return left->weight > right->weight ? -1 : 1;
	return left->order < right->order ? -1 : 1;
}

static u32 collect(struct pj_compiler *c, struct candidate *candidates)
{
	struct pj_block *b;
	struct pj_edge *e;
	u32 count = 0;

	pj_for_blocks(b, c) {
		pj_for_out(e, b) {
			/* Falling through saves a jump whole, but only shortens a branch. */
			u32 weight = pj_edge_frequency(e) / (b->branch ? 2 : 1);

			if (e->to == c->twin || e->to->cold > b->cold ||
			    (b->branch && pj_is_back_edge(e)))
				continue;
			/* This is the only block that could lead that one. */
			if (b->branch && e->to->in_count == 1)
				weight += weight / 2;
			candidates[count++] = (struct candidate){ e, weight,
								  2 * b->index + (e == b->out) };
		}
	}
	sort(candidates, count, sizeof(*candidates), heaviest_first, NULL);
	return count;
}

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

static void put_jump(struct pj_compiler *c, u32 bits, u32 reads, unsigned int traits,
		     struct pj_block *target)
{
	pj_put_transfer(c, bits, 0, reads, traits)->target = target;
}

static void end_block(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_block *next = b->follower == c->twin ? NULL : b->follower, *last = b->out[0].to;
	const struct pj_word *branch = b->branch;

	c->block = b;
	c->insn = branch ? branch->insn : b->last_word ? b->last_word->insn : PJ_NO_INSN;
	if (branch) {
		bool invert = b->out[0].to == next ||
			      (b->out[1].to != next && b->chance < PJ_CERTAIN / 2);

		put_jump(c, invert ? c->backend->invert(branch->bits) : branch->bits, branch->reads,
			 PJ_CONDITIONAL, b->out[invert].to);
		last = b->out[!invert].to;
	}
	if (last && last != next)
		put_jump(c, c->backend->jump, 0, 0, last);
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

	/* The entry's chain, the other chains, the cold ones, and where the twin will be. */
	for (unsigned int cold = 0; cold < 2; cold++) {
		pj_for_blocks(b, c) {
			if (b->cold == cold && b != c->twin)
				link_chains(ends, ends[0].other, b);
		}
	}
	if (c->twin)
		ends[0].other->follower = c->twin;
	pj_for_layout(b, c)
		end_block(c, b);
}
