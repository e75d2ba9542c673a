// SPDX-License-Identifier: GPL-2.0
/*
 * The walk. Outside loops each block is seen once. On reaching an outermost
 * loop, the walk first goes round it in private, assuming the best of its
 * phis and widening until the back edges bear the assumption out. The client
 * sees only the last round, in which every fact is true.
 */
#include "flow.h"

#define WIDENING_ROUNDS	8		/* then what still moves is given up */
#define MAX_ROUNDS	11		/* then everything is */
#define MAX_ROOM	4096

struct state {
	const struct pj_undo *undo;	/* the newest lessons at the block's end */
	const struct pj_relation *relations;
	bool entered;			/* a forward edge has come since the last visit */
	bool visited;
	bool returned;			/* header: a back edge has come */
	bool assuming;			/* header: its phis have assumptions */
};

static struct state *state_of(const struct pj_block *b)
{
	return b->data;
}

static bool is_settled_header(const struct pj_block *b)
{
	return pj_is_header(b) && !b->irreducible;
}

void pj_flow_derive(struct pj_flow *flow, const struct pj_node *n, struct pj_fact *f)
{
	int verdict;

	pj_derive(n, f);
	if (!pj_is_simple_compare(n) || pj_fact_is_const(f))
		return;
	verdict = pj_decide(flow, n->cond, n->arg[0], n->arg[1]);
	if (verdict >= 0)
		pj_fact_const(f, 32, verdict);
}

/* A value from before a test may gain from what the test taught about its operand. */
void pj_refresh(struct pj_flow *flow, struct pj_node *n)
{
	struct pj_fact __uninitialized f;

	if (!pj_is_cast(n) && n->op != PJ_CMP && !pj_with_const(n, PJ_ADD))
		return;
	pj_flow_derive(flow, n, &f);
	pj_learn(flow, n, &f);
}

static void fold(struct pj_flow *flow, struct pj_node *n)
{
	struct pj_node *test = n->arg[0], *same;

	if ((n->op == PJ_BRANCH || n->op == PJ_GUARD) && pj_fact_is_const(&test->fact)) {
		n->arg[0] = pj_const(flow->c, 32, test->fact.umin);
		flow->c->changed = true;
		flow->c->reshaped |= n->op == PJ_BRANCH;
		if (n->op == PJ_GUARD && !test->fact.umin)
			pj_remove(flow->c, n);
		return;
	}
	same = pj_refold(flow->c, n);
	if (same != n)
		pj_learn(flow, same, &n->fact);
}

static void walk_node(struct pj_flow *flow, struct pj_node *n)
{
	struct pj_node **arg;

	pj_for_args(arg, n) {
		*arg = pj_resolve(*arg);
		if ((*arg)->block != n->block)
			pj_refresh(flow, *arg);
	}
	if (n->bits)
		pj_flow_derive(flow, n, &n->fact);
	n->stale = false;
	if (!flow->settling) {
		pj_seek(flow->c, n);
		if (flow->visit)
			flow->visit(flow, n);
		if (flow->folds && n->block)
			fold(flow, n);
	}
	if (n->op == PJ_GUARD && n->block)
		pj_assume_test(flow, n->arg[0], false);
}

/*
 * A bounds check that each way into a phi has passed dominates nothing after
 * it. So a pointer or an index carries what its check showed: the room after it.
 */
static s32 measure_room(struct pj_flow *flow, struct pj_node *pointer, s32 enough)
{
	struct pj_linear sum;
	s64 room;

	if (enough == PJ_NO_ROOM || !pj_room_after(flow, pointer, &sum))
		return PJ_NO_ROOM;
	room = pj_lower_bound(flow, &sum, enough);
	return room < -MAX_ROOM ? PJ_NO_ROOM : min_t(s64, room, MAX_ROOM);
}

static void assume_room(struct pj_flow *flow, struct pj_node *phi)
{
	struct pj_linear sum;
	s64 least;

	if (phi->fact.room == PJ_NO_ROOM || !pj_room_after(flow, phi, &sum))
		return;
	sum.constant -= phi->fact.room;
	if (!pj_linear_least(flow, &sum, &least) || least < 0)
		pj_relate(flow, &sum);
}

/* The fact that gathers what @e brings to @phi. A header keeps its two kinds of edge apart. */
static struct pj_fact *gathered(struct pj_node *phi, const struct pj_edge *e)
{
	struct pj_induction *induction = pj_induction_of(phi);

	if (!induction)
		return &phi->fact;
	return pj_is_back_edge(e) ? &induction->back : &induction->entry;
}

static void gather(struct pj_flow *flow, const struct pj_edge *e, bool first)
{
	struct pj_node *phi;

	pj_for_phis(phi, e->to) {
		struct pj_node *value = pj_value(e, phi);
		struct pj_fact *into = gathered(phi, e);
		s32 room = PJ_NO_ROOM;

		pj_refresh(flow, value);
		if (phi->flags & PJ_ADDRESSES)
			room = measure_room(flow, value, first ? MAX_ROOM : into->room);
		if (first) {
			*into = value->fact;
		} else {
			room = into->base == value->fact.base ? min(room, into->room) : PJ_NO_ROOM;
			pj_fact_join(into, &value->fact);
		}
		into->room = room;
		flow->c->work++;
	}
}

static bool is_never_taken(const struct pj_edge *e)
{
	const struct pj_node *end = e->from->body.last;

	return end->op == PJ_BRANCH && pj_fact_is_const(&end->arg[0]->fact) &&
	       end->arg[0]->fact.umin != pj_is_true_edge(e);
}

static void walk_edge(struct pj_flow *flow, struct pj_edge *e)
{
	struct state *from = state_of(e->from), *to = state_of(e->to);
	bool back = pj_is_back_edge(e), *seen = back ? &to->returned : &to->entered;

	if (is_never_taken(e))
		return;
	if (flow->settling && !pj_in_loop(e->to, flow->settling))
		return;
	if (!e->to->irreducible && e->to->phis.first) {
		pj_assume_edge(flow, e);
		if (back && !flow->settling)
			pj_note_progress(flow, e);
		else
			gather(flow, e, !*seen);
		pj_rewind(flow, from->undo, from->relations);
	}
	*seen = true;
}

static void start_turn(struct pj_flow *flow, struct pj_block *header)
{
	struct state *state = state_of(header);
	struct pj_node *phi;

	pj_count_turns(flow, header->loop);
	pj_for_phis(phi, header) {
		struct pj_induction *induction = pj_induction_of(phi);

		if (state->assuming && flow->settling)
			pj_fact_join(&induction->assumed, &induction->entry);
		else
			induction->assumed = induction->entry;
		/* The settled back edges bound the phi better than what was assumed. */
		if (!flow->settling && state->returned)
			pj_fact_join(&induction->assumed, &induction->back);
		if (!induction->turn)
			phi->fact = induction->assumed;
		else if (!flow->settling)
			pj_fact_meet(&phi->fact, &induction->assumed);
		/*
		 * Folding may have removed the evidence for what was known. The walks
		 * of "promote", which do not fold, may have known it by a wrong guess.
		 */
		if (flow->folds && !pj_fact_covers(&induction->known, &phi->fact))
			pj_fact_meet(&phi->fact, &induction->known);
		/* Room is never assumed: each way in must show it by its own check. */
		phi->fact.room = flow->settling ? PJ_NO_ROOM : induction->assumed.room;
	}
	state->assuming = true;
	state->returned = false;
}

/* Returns false if @b is never reached. */
static bool enter(struct pj_flow *flow, struct pj_block *b)
{
	struct state *state = state_of(b), *above = b->idom ? state_of(b->idom) : NULL;

	state->visited = !above || (above->visited && (state->entered || b->irreducible));
	if (above && state->visited)
		pj_rewind(flow, above->undo, above->relations);
	return state->visited;
}

static void walk_block(struct pj_flow *flow, struct pj_block *b)
{
	struct state *state = state_of(b);
	struct pj_edge *e;
	struct pj_node *n;

	if (b->in_count == 1)
		pj_assume_edge(flow, b->in);
	if (b->irreducible) {
		pj_for_phis(n, b)
			pj_fact_any(&n->fact, n->bits);
	} else if (pj_is_header(b)) {
		start_turn(flow, b);
	}
	pj_for_phis(n, b)
		assume_room(flow, n);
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

/* Returns true if some phi's assumption proved too bold. */
static bool widen(struct pj_block *header, unsigned int round)
{
	struct pj_node *phi;
	bool moved = false;

	pj_for_phis(phi, header) {
		struct pj_induction *induction = pj_induction_of(phi);
		struct pj_fact *assumed = &induction->assumed;

		if (round >= MAX_ROUNDS) {
			struct pj_fact any;

			pj_fact_any(&any, phi->bits);
			moved |= !pj_fact_covers(assumed, &any);
			*assumed = any;
		}
		if (!state_of(header)->returned || induction->turn ||
		    pj_fact_covers(assumed, &induction->back))
			continue;
		moved = true;
		if (!round && !induction->step)
			pj_fact_join(assumed, &induction->back);
		else if (round < WIDENING_ROUNDS)
			pj_fact_widen(assumed, &induction->back);
		else
			pj_fact_any(assumed, phi->bits);
	}
	return moved;
}

static void settle(struct pj_flow *flow, struct pj_loop *loop)
{
	struct pj_block **blocks = flow->c->blocks;
	const struct pj_relation *relations = flow->relations;
	const struct pj_undo *undo = flow->undo;
	bool moved = true;

	flow->settling = loop;
	for (unsigned int round = 0; moved && pj_work(flow->c, 1); round++) {
		for (u32 i = loop->header->index; i <= loop->last && pj_work(flow->c, 1); i++) {
			struct pj_block *b = blocks[i];

			if (!b->loop || !pj_in_loop(b, loop)) {
				i = b->last_dominated;
				continue;
			}
			if (enter(flow, b))
				walk_block(flow, b);
			/* The header's way in is not walked again; all others must be. */
			if (b != loop->header)
				state_of(b)->entered = false;
		}
		pj_rewind(flow, undo, relations);
		moved = false;
		for (u32 i = loop->header->index; i <= loop->last; i++) {
			if (is_settled_header(blocks[i]) && pj_in_loop(blocks[i], loop) &&
			    state_of(blocks[i])->visited)
				moved |= widen(blocks[i], round);
		}
		flow->c->work += loop->last - loop->header->index;
	}
	flow->settling = NULL;
}

/* Leaves each node's fact as it is where the node stands, and each header's max_turns. */
void pj_run_flow(struct pj_flow *flow)
{
	struct pj_compiler *c = flow->c;
	struct state *states = pj_scratch_table(c, struct state, c->block_count);
	struct pj_block *b;

	pj_for_blocks(b, c) {
		b->data = &states[b->index];
		b->max_turns = PJ_UNBOUNDED;
		b->counter = NULL;
		b->scales_with_buffer = false;
		if (is_settled_header(b))
			pj_find_steps(flow, b->loop);
	}
	c->numbering = flow->folds;
	pj_for_blocks(b, c) {
		if (!enter(flow, b))
			continue;
		if (pj_is_header(b) && !b->loop->parent)
			settle(flow, b->loop);
		walk_block(flow, b);
	}
	pj_rewind(flow, NULL, NULL);
	pj_for_blocks(b, c) {
		if (is_settled_header(b) && state_of(b)->visited)
			pj_bound_by_progress(b->loop);
	}
}
