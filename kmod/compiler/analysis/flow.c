// SPDX-License-Identifier: GPL-2.0
/*
 * The walk. Outside loops each block is seen once. On reaching an outermost loop,
 * the walk first iterates it to a fixed point: it assumes the best of its phis, and
 * widens until the back edges bear the assumption out. The client sees only the
 * round after that, in which all that is known is true.
 */
#include "flow.h"
#include "passes.h"

#define WIDENING_ROUNDS	8		/* then what still moves is given up */
#define MAX_ROUNDS	11		/* then everything is */
#define MAX_ROOM	4096

struct pj_flow_block {
	const struct pj_undo *undo;	/* the newest constraints at the block's end */
	const struct pj_relation *relations;
	bool entered;			/* a forward edge has come since the last visit */
	bool visited;
	bool returned;			/* header: a back edge has come */
	bool assuming;			/* header: its phis have assumptions */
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

static bool has_room(const struct pj_flow *flow, const struct pj_node *phi)
{
	return flow->in_address && flow->in_address[phi->id];
}

/*
 * A bounds check that each way into a phi has passed dominates nothing after
 * it. So a pointer or an index carries what its check showed: the room after it.
 */
static s32 measure_room(struct pj_flow *flow, struct pj_node *pointer, s32 enough)
{
	struct pj_linear sum;
	s64 room;

	if (enough == PJ_NO_ROOM || !pj_bytes_after(flow, pointer, &sum))
		return PJ_NO_ROOM;
	room = pj_lower_bound(flow, &sum, enough);
	return room < -MAX_ROOM ? PJ_NO_ROOM : min_t(s64, room, MAX_ROOM);
}

static void assume_room(struct pj_flow *flow, struct pj_node *phi)
{
	struct pj_linear sum;
	s64 least;

	if (!has_room(flow, phi) || flow->rooms[phi->id] == PJ_NO_ROOM ||
	    !pj_bytes_after(flow, phi, &sum))
		return;
	sum.constant -= flow->rooms[phi->id];
	if (!pj_linear_least(flow, &sum, &least) || least < 0)
		pj_assume_sum(flow, &sum);
}

static void merge(struct pj_flow *flow, struct pj_known *known, s32 *room, struct pj_node *value,
		  bool first)
{
	/* The room after a pointer and that after an index are measured from different places. */
	if (room && first)
		*room = measure_room(flow, value, MAX_ROOM);
	else if (room && known->base == value->known.base)
		*room = min(*room, measure_room(flow, value, *room));
	else if (room)
		*room = PJ_NO_ROOM;
	if (first)
		*known = value->known;
	else
		pj_known_join(known, &value->known);
}

/* Adds what @e brings to each phi. A header keeps its two kinds of edge apart. */
static void gather(struct pj_flow *flow, const struct pj_edge *e, bool first)
{
	pj_for_phis(phi, e->to) {
		struct pj_induction *induction = pj_induction_of(flow, phi);
		struct pj_node *value = pj_incoming(e, phi);
		bool room = has_room(flow, phi);
		struct pj_merge *side;

		pj_refresh(flow, value);
		flow->c->resources.work++;
		if (!induction) {
			merge(flow, &phi->known, room ? &flow->rooms[phi->id] : NULL, value, first);
			continue;
		}
		side = pj_is_back_edge(e) ? &induction->back : &induction->entry;
		merge(flow, &side->known, room ? &side->room : NULL, value, first);
	}
}

static bool is_never_taken(const struct pj_edge *e)
{
	const struct pj_node *end = e->from->body.last;

	return end->op == PJ_BRANCH && pj_known_is_const(&end->arg[0]->known) &&
	       end->arg[0]->known.umin != pj_is_true_edge(e);
}

/* Most edges that skip ahead bring only constants, which no test can narrow. */
static bool test_may_matter(const struct pj_flow *flow, const struct pj_edge *e)
{
	pj_for_phis(phi, e->to) {
		if (pj_incoming(e, phi)->block || has_room(flow, phi))
			return true;
	}
	return false;
}

static void walk_edge(struct pj_flow *flow, struct pj_edge *e)
{
	struct pj_flow_block *from = state_of(flow, e->from), *to = state_of(flow, e->to);
	bool back = pj_is_back_edge(e), *seen = back ? &to->returned : &to->entered;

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
			gather(flow, e, !*seen);
		pj_rewind(flow, from->undo, from->relations);
	}
	*seen = true;
}

/* Room is never assumed: each way in must show it by its own check. */
static s32 room_at_header(const struct pj_flow *flow, const struct pj_induction *induction,
			  bool returned)
{
	const struct pj_merge *entry = &induction->entry, *back = &induction->back;

	if (flow->solving || (returned && entry->known.base != back->known.base))
		return PJ_NO_ROOM;
	return returned ? min(entry->room, back->room) : entry->room;
}

static void start_iteration(struct pj_flow *flow, struct pj_block *header)
{
	struct pj_flow_block *state = state_of(flow, header);

	pj_count_trips(flow, header->loop);
	pj_for_phis(phi, header) {
		struct pj_induction *induction = pj_induction_of(flow, phi);

		if (state->assuming && flow->solving)
			pj_known_join(&induction->assumed, &induction->entry.known);
		else
			induction->assumed = induction->entry.known;
		/* At the fixed point, the back edges bound the phi better than what was assumed. */
		if (!flow->solving && state->returned)
			pj_known_join(&induction->assumed, &induction->back.known);
		if (!induction->iteration)
			phi->known = induction->assumed;
		else if (!flow->solving)
			pj_known_try_intersect(&phi->known, &induction->assumed);
		/*
		 * Folding may have removed the evidence for what was known. A walk that does
		 * not fold may be on trial, and then an earlier trial's result cannot be trusted.
		 */
		if (flow->folds && !pj_known_contains(&induction->before, &phi->known))
			pj_known_try_intersect(&phi->known, &induction->before);
		if (has_room(flow, phi))
			flow->rooms[phi->id] = room_at_header(flow, induction, state->returned);
	}
	state->assuming = true;
	state->returned = false;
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
			assume_room(flow, n);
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

/* Returns true if some phi's assumption proved too bold. */
static bool widen(struct pj_flow *flow, struct pj_block *header, unsigned int round)
{
	bool moved = false;

	pj_for_phis(phi, header) {
		struct pj_induction *induction = pj_induction_of(flow, phi);
		struct pj_known *assumed = &induction->assumed;

		if (round >= MAX_ROUNDS) {
			struct pj_known any;

			pj_known_any(&any, phi->bits);
			moved |= !pj_known_contains(assumed, &any);
			*assumed = any;
		}
		if (!state_of(flow, header)->returned || induction->iteration ||
		    pj_known_contains(assumed, &induction->back.known))
			continue;
		moved = true;
		if (!round && !induction->step)
			pj_known_join(assumed, &induction->back.known);
		else if (round < WIDENING_ROUNDS)
			pj_known_widen(assumed, &induction->back.known);
		else
			pj_known_any(assumed, phi->bits);
	}
	return moved;
}

static void find_fixed_point(struct pj_flow *flow, struct pj_loop *loop)
{
	struct pj_block **blocks = flow->c->graph.blocks;
	const struct pj_relation *relations = flow->relations;
	const struct pj_undo *undo = flow->undo;
	bool moved = true;

	flow->solving = loop;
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
				state_of(flow, b)->entered = false;
		}
		pj_rewind(flow, undo, relations);
		moved = false;
		for (u32 i = loop->header->index; i <= loop->last; i++) {
			if (is_natural_header(blocks[i]) && pj_in_loop(blocks[i], loop) &&
			    state_of(flow, blocks[i])->visited)
				moved |= widen(flow, blocks[i], round);
		}
		flow->c->resources.work += loop->last - loop->header->index;
	}
	flow->solving = NULL;
}

/* Leaves with each node what is known where it stands, and gives the graph its trip counts. */
void pj_run_flow(struct pj_flow *flow)
{
	struct pj_compiler *c = flow->c;

	flow->blocks = pj_scratch_table(c, struct pj_flow_block, c->graph.block_count);
	flow->iterations = pj_scratch_table(c, struct pj_node *, c->graph.loop_count);
	if (flow->in_address)
		flow->rooms = pj_scratch_table(c, s32, c->graph.node_ids);
	if (c->error)
		return;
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
