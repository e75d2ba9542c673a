// SPDX-License-Identifier: GPL-2.0
/*
 * The walk of the flow analysis. Outside loops it visits each block once. It first
 * iterates each outermost loop to a fixed point: it starts from the phis' entry values,
 * and widens them until they include what the back edges bring. The client sees only the
 * round after that, in which all that is known is true.
 */
#include "flow.h"
#include "passes.h"

#define WIDENING_ROUNDS	8		/* then a phi that still changes becomes unknown */
#define MAX_ROUNDS	11		/* then all phis do */
#define MAX_REMAINING	4096

struct pj_flow_block {
	const struct pj_undo *undo;	/* the newest constraints at the block's end */
	const struct pj_relation *relations;
	bool entered;			/* a forward edge was walked since the last visit */
	bool visited;
	bool looped;		/* header: a back edge was walked */
	bool has_assumptions;		/* header: its phis have assumed values */
};

static struct pj_flow_block *state_of(const struct pj_flow *flow, const struct pj_block *b)
{
	return &flow->blocks[b->index];
}

static bool is_natural_header(const struct pj_block *b)
{
	return pj_is_header(b) && !b->irreducible;
}

static void fold(struct pj_flow *flow, struct pj_node *n)
{
	struct pj_node *test = n->arg[0], *same;

	if (n->bits) {
		n->needs_fold = true;
		n->needs_infer = false;
		same = pj_refold(flow->c, n);
		if (same != n)
			pj_refine(flow, same, &n->known);
	} else if ((n->op == PJ_BRANCH || n->op == PJ_GUARD) && pj_known_is_const(&test->known)) {
		pj_set_arg(flow->c, n, 0, pj_const(flow->c, 32, test->known.umin));
		if (n->op == PJ_GUARD && !test->known.umin)
			pj_remove(flow->c, n);
	}
}

static void walk_node(struct pj_flow *flow, struct pj_node *n)
{
	pj_for_args(arg, n) {
		if (arg->block && arg->block != n->block)
			pj_refresh(flow, arg);
	}
	if (n->bits)
		pj_flow_infer(flow, n, &n->known);
	if (!flow->solving) {
		pj_seek(flow->c, n);
		if (flow->visit)
			flow->visit(flow, n);
		if (flow->folds && n->block)
			fold(flow, n);
	}
	if (n->op == PJ_GUARD && n->block)
		pj_assume_test(flow, n->arg[0], false);
}

static bool tracks_remaining(const struct pj_flow *flow, const struct pj_node *phi)
{
	return flow->in_address && flow->in_address[phi->id];
}

/*
 * A bounds check on each path into a phi dominates nothing after the phi. So a pointer or
 * an index carries the check's result with it: the bytes that remain in the buffer.
 */
static s32 bytes_remaining(struct pj_flow *flow, struct pj_node *pointer, s32 enough)
{
	struct pj_linear sum;
	s64 remaining;

	if (enough == PJ_NO_BOUND || !pj_bytes_after(flow, pointer, &sum))
		return PJ_NO_BOUND;
	remaining = pj_lower_bound(flow, &sum, enough);
	return remaining < -MAX_REMAINING ? PJ_NO_BOUND : min_t(s64, remaining, MAX_REMAINING);
}

static void assume_remaining(struct pj_flow *flow, struct pj_node *phi)
{
	struct pj_linear sum;

	if (!tracks_remaining(flow, phi) || flow->remaining[phi->id] == PJ_NO_BOUND ||
	    !pj_bytes_after(flow, phi, &sum))
		return;
	sum.constant -= flow->remaining[phi->id];
	if (pj_linear_min(flow, &sum) < 0)
		pj_assume_sum(flow, &sum);
}

static void merge(struct pj_flow *flow, struct pj_known *known, s32 *remaining,
		  struct pj_node *value, bool first)
{
	/* The remaining bytes of a pointer and of an index cannot be merged. */
	if (remaining && first)
		*remaining = bytes_remaining(flow, value, MAX_REMAINING);
	else if (remaining && known->base == value->known.base)
		*remaining = min(*remaining, bytes_remaining(flow, value, *remaining));
	else if (remaining)
		*remaining = PJ_NO_BOUND;
	if (first)
		*known = value->known;
	else
		pj_known_join(known, &value->known);
}

/* Joins the operands on @e into each phi. A header keeps entry and back edges apart. */
static void merge_edge(struct pj_flow *flow, const struct pj_edge *e, bool first)
{
	pj_for_phis(phi, e->to) {
		struct pj_induction *induction = pj_induction_of(flow, phi);
		struct pj_node *value = pj_incoming(e, phi);
		bool tracks = tracks_remaining(flow, phi);
		struct pj_merge *side;

		pj_refresh(flow, value);
		flow->c->resources.work++;
		if (induction) {
			side = pj_is_back_edge(e) ? &induction->back : &induction->entry;
			merge(flow, &side->known, tracks ? &side->remaining : NULL, value, first);
		} else {
			merge(flow, &phi->known, tracks ? &flow->remaining[phi->id] : NULL, value,
			      first);
		}
	}
}

static bool is_never_taken(const struct pj_edge *e)
{
	const struct pj_node *end = e->from->body.last;

	return end->op == PJ_BRANCH && pj_known_is_const(&end->arg[0]->known) &&
	       end->arg[0]->known.umin != pj_is_true_edge(e);
}

/* Most such edges bring only constants, which no test can refine. */
static bool test_may_matter(const struct pj_flow *flow, const struct pj_edge *e)
{
	pj_for_phis(phi, e->to) {
		if (pj_incoming(e, phi)->block || tracks_remaining(flow, phi))
			return true;
	}
	return false;
}

static void walk_edge(struct pj_flow *flow, struct pj_edge *e)
{
	struct pj_flow_block *from = state_of(flow, e->from), *to = state_of(flow, e->to);
	bool back = pj_is_back_edge(e), *seen = back ? &to->looped : &to->entered;

	if (is_never_taken(e))
		return;
	if (flow->solving && !pj_in_loop(e->to, flow->solving))
		return;
	if (!e->to->irreducible && e->to->phis.first) {
		if (test_may_matter(flow, e))
			pj_assume_edge(flow, e);
		if (back && !flow->solving)
			pj_note_progress(flow, e);
		else
			merge_edge(flow, e, !*seen);
		pj_rewind(flow, from->undo, from->relations);
	}
	*seen = true;
}

/* Remaining bytes are not assumed by induction: each edge must prove them by its own check. */
static s32 remaining_at_top(const struct pj_flow *flow, const struct pj_induction *induction,
			    bool looped)
{
	const struct pj_merge *entry = &induction->entry, *back = &induction->back;

	if (flow->solving || (looped && entry->known.base != back->known.base))
		return PJ_NO_BOUND;
	return looped ? min(entry->remaining, back->remaining) : entry->remaining;
}

static void start_iteration(struct pj_flow *flow, struct pj_block *header)
{
	struct pj_flow_block *state = state_of(flow, header);

	pj_count_trips(flow, header->loop);
	pj_for_phis(phi, header) {
		struct pj_induction *induction = pj_induction_of(flow, phi);

		if (state->has_assumptions && flow->solving)
			pj_known_join(&induction->assumed, &induction->entry.known);
		else
			induction->assumed = induction->entry.known;
		/* At the fixed point, the back edges bound the phi better than what was assumed. */
		if (!flow->solving && state->looped)
			pj_known_join(&induction->assumed, &induction->back.known);
		if (!induction->iteration)
			phi->known = induction->assumed;
		else if (!flow->solving)
			pj_known_try_intersect(&phi->known, &induction->assumed);
		/*
		 * Keep what was known before, as folding may have removed the evidence for it. A
		 * walk that does not fold may be speculative (see opt/promote.c), and then must
		 * not trust the previous one.
		 */
		if (flow->folds && !pj_known_contains(&induction->before, &phi->known))
			pj_known_try_intersect(&phi->known, &induction->before);
		if (tracks_remaining(flow, phi))
			flow->remaining[phi->id] = remaining_at_top(flow, induction, state->looped);
	}
	state->has_assumptions = true;
	state->looped = false;
}

/* Returns false if @b is never reached. */
static bool enter(struct pj_flow *flow, struct pj_block *b)
{
	struct pj_flow_block *state = state_of(flow, b);
	const struct pj_flow_block *above = b->idom ? state_of(flow, b->idom) : NULL;

	state->visited = !above || (above->visited && (state->entered || b->irreducible));
	if (above && state->visited)
		pj_rewind(flow, above->undo, above->relations);
	return state->visited;
}

static void walk_block(struct pj_flow *flow, struct pj_block *b)
{
	struct pj_flow_block *state = state_of(flow, b);

	if (b->in_count == 1)
		pj_assume_edge(flow, b->in);
	if (b->irreducible) {
		pj_for_phis(n, b)
			pj_known_any(&n->known, n->bits);
	} else {
		if (pj_is_header(b))
			start_iteration(flow, b);
		pj_for_phis(n, b)
			assume_remaining(flow, n);
	}
	pj_for_body(n, b) {
		if (!pj_work(flow->c, 4))
			return;
		walk_node(flow, n);
	}
	state->undo = flow->undo;
	state->relations = flow->relations;
	pj_for_out(e, b)
		walk_edge(flow, e);
}

/* Returns true if some phi's assumed value had to grow. */
static bool widen(struct pj_flow *flow, struct pj_block *header, unsigned int round)
{
	bool changed = false;

	pj_for_phis(phi, header) {
		struct pj_induction *induction = pj_induction_of(flow, phi);
		struct pj_known *assumed = &induction->assumed;

		if (round >= MAX_ROUNDS) {
			struct pj_known any;

			pj_known_any(&any, phi->bits);
			changed |= !pj_known_contains(assumed, &any);
			*assumed = any;
		}
		if (!state_of(flow, header)->looped || induction->iteration ||
		    pj_known_contains(assumed, &induction->back.known))
			continue;
		changed = true;
		if (!round && !induction->step)
			pj_known_join(assumed, &induction->back.known);
		else if (round < WIDENING_ROUNDS)
			pj_known_widen(assumed, &induction->back.known);
		else
			pj_known_any(assumed, phi->bits);
	}
	return changed;
}

static void find_fixed_point(struct pj_flow *flow, struct pj_loop *loop)
{
	const struct pj_relation *relations = flow->relations;
	const struct pj_undo *undo = flow->undo;
	bool changed = true;

	flow->solving = loop;
	for (unsigned int round = 0; changed && pj_work(flow->c, 1); round++) {
		pj_for_loop_blocks(b, flow->c, loop) {
			if (enter(flow, b))
				walk_block(flow, b);
			/* The edge into the header is not walked again; all others must be. */
			if (b != loop->header)
				state_of(flow, b)->entered = false;
		}
		pj_rewind(flow, undo, relations);
		changed = false;
		pj_for_loop_blocks(b, flow->c, loop) {
			if (is_natural_header(b) && state_of(flow, b)->visited)
				changed |= widen(flow, b, round);
		}
	}
	flow->solving = NULL;
}

/* Leaves in each node what is known at its definition, and in each header its trip count. */
void pj_run_flow(struct pj_flow *flow)
{
	struct pj_compiler *c = flow->c;

	flow->blocks = pj_scratch_table(c, struct pj_flow_block, c->graph.block_count);
	flow->iterations = pj_scratch_table(c, struct pj_node *, c->graph.loop_count);
	if (flow->in_address)
		flow->remaining = pj_scratch_table(c, s32, c->graph.node_ids);
	pj_for_blocks(b, c) {
		b->trips = (struct pj_trip_count){ PJ_UNBOUNDED };
		if (is_natural_header(b))
			pj_find_steps(flow, b->loop);
	}
	c->builder.numbering = flow->folds;
	pj_for_blocks(b, c) {
		if (!enter(flow, b))
			continue;
		if (pj_is_header(b) && !b->loop->parent)
			find_fixed_point(flow, b->loop);
		walk_block(flow, b);
	}
	pj_rewind(flow, NULL, NULL);
	pj_stop_numbering(c);
	pj_for_blocks(b, c) {
		if (is_natural_header(b) && state_of(flow, b)->visited)
			pj_bound_by_progress(flow, b->loop);
	}
	c->graph.properties |= PJ_HAS_TRIP_COUNTS;
}

void pj_find_trip_counts(struct pj_compiler *c)
{
	if (c->graph.loop_count)
		pj_run_flow(&(struct pj_flow){ .c = c });
}
