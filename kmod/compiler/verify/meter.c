// SPDX-License-Identifier: GPL-2.0
/*
 * Bounds the time of a run. It needs trip counts, and leaves guards that fail once the
 * budget is spent.
 *
 * A loop runs unchecked if its worst case fits an allowance. Every other cycle is metered:
 * it passes a charge, which subtracts from the budget the cost of the longest path to the
 * next charge. Where paths differ much, the costlier one gets its own charge. A local function
 * may be part of such a path, so the same goes for all its paths.
 */
#include "passes.h"

#define INNER_ALLOWANCE	1024		/* for the short loops in one iteration of a metered one */
#define MAX_OVERCHARGE	256

#define OVER_BUDGET	(PREDJIT_MAX_BUDGET + 1ULL)

/* The costs of the paths from some place to the next charge. */
struct paths {
	u32 least, most;
};

struct worst_case {
	u64 cost;
	u64 cost_if_empty;		/* for a buffer of no bytes */
	bool scales;			/* cost_if_empty grows with the buffer, in proportion */
};

/* Of a loop, or of the whole program. */
struct loop_cost {
	struct worst_case iteration, whole;
	struct worst_case allowance;	/* left for inner loops */
	u32 after;			/* the cost of the longest path from its exits */
	bool metered;
};

struct meter {
	struct pj_compiler *c;
	struct loop_cost program, *loops;
	struct paths *paths;		/* by block index, from its start */
	u32 *charges;			/* by block id */
	bool charges_an_edge;
};

static struct loop_cost *cost_of(struct meter *m, const struct pj_loop *loop)
{
	return loop ? &m->loops[loop->index] : &m->program;
}

static u32 extra_cost(const struct pj_node *n)
{
	switch (n->op) {
	case PJ_UDIV:
	case PJ_UMOD:
	case PJ_SDIV:
	case PJ_SMOD:
		if (pj_is_const(n->arg[1]))
			return PJ_COST_CONSTANT_DIVISION;
		return n->bits == 32 ? PJ_COST_DIVISION32 : PJ_COST_DIVISION64;
	case PJ_CALL:
		return PJ_COST_HELPER;
	case PJ_LOCAL_CALL:
		return n->function->cost;
	case PJ_ATOMIC:
		return PJ_COST_ATOMIC;
	case PJ_LOAD:
	case PJ_STORE:
		/* It may become a call; see lower/globals.c. */
		return pj_may_tear(n) ? PJ_COST_GLOBALS : 0;
	case PJ_ENTER:
		/* It may have to zero its frame. */
		return -n->frame->lowest_access / 4;
	default:
		return 0;
	}
}

static u32 block_cost(const struct pj_block *b)
{
	u32 cost = b->length;

	for (const struct pj_node *n = b->body.first; n; n = n->next)
		cost += extra_cost(n);
	return cost;
}

static void add_worst_case(struct worst_case *sum, const struct worst_case *part)
{
	sum->cost += part->cost;
	sum->cost_if_empty += part->cost_if_empty;
	sum->scales |= part->scales;
}

/* Saturates, so that nested loops cannot overflow. */
static u64 repeat(u64 cost, u64 iterations)
{
	return min(min(cost + 1, OVER_BUDGET) * iterations, OVER_BUDGET);
}

static struct worst_case whole_loop(const struct pj_block *header, const struct worst_case *once)
{
	u64 iterations = header->trips.max + 1ULL;
	struct worst_case whole = { repeat(once->cost, iterations), .scales = once->scales };

	/* A short loop keeps its constant bound, so that a loop around it can still scale. */
	if (header->trips.scales_with_buffer && !once->scales && whole.cost > INNER_ALLOWANCE) {
		iterations = min_t(u64, iterations, PJ_EXTRA_TRIPS + 1);
		whole.scales = true;
	}
	whole.cost_if_empty = repeat(once->cost_if_empty, iterations);
	return whole;
}

static void find_worst_cases(struct meter *m)
{
	pj_for_blocks_reverse(b, m->c) {
		struct loop_cost *loop = cost_of(m, b->loop);
		u32 cost = block_cost(b);

		m->paths[b->index] = (struct paths){ cost, cost };
		add_worst_case(&loop->iteration, &(struct worst_case){ cost, cost });
		if (b->irreducible) {
			loop->iteration.cost = OVER_BUDGET;
			m->program.metered = true;
		}
		if (!pj_is_header(b))
			continue;
		loop->whole = whole_loop(b, &loop->iteration);
		add_worst_case(&cost_of(m, b->loop->parent)->iteration, &loop->whole);
	}
}

/*
 * The cost of a loop that scales rises by less for each byte than a packet's budget does.
 * So it always fits if it fits for an empty packet.
 */
static struct worst_case program_allowance(const struct meter *m)
{
	const struct pj_request *request = m->c->request;
	u32 budget = request->budget ?: PREDJIT_MAX_BUDGET;

	BUILD_BUG_ON(PREDJIT_BUDGET_BASE / (PJ_EXTRA_TRIPS + 1) > PREDJIT_BUDGET_PER_BYTE);
	/* A local function cannot know how often it is called. */
	if (m->c->function->is_local)
		budget = 0;
	if (m->program.metered)
		budget = min_t(u32, budget, INNER_ALLOWANCE);
	if (request->takes_budget && !request->budget)
		return (struct worst_case){ budget, PREDJIT_BUDGET_BASE };
	return (struct worst_case){ budget, budget };
}

static bool take_allowance(struct worst_case *allowance, const struct worst_case *needed)
{
	if (needed->cost > allowance->cost || needed->cost_if_empty > allowance->cost_if_empty)
		return false;
	allowance->cost -= needed->cost;
	allowance->cost_if_empty -= needed->cost_if_empty;
	return true;
}

static bool starts_metered_cycle(struct meter *m, const struct pj_block *b)
{
	return b->irreducible || (pj_is_header(b) && cost_of(m, b->loop)->metered);
}

static unsigned int choose_metered(struct meter *m)
{
	const struct worst_case inner = { INNER_ALLOWANCE, INNER_ALLOWANCE };
	unsigned int count = 0;

	m->program.allowance = program_allowance(m);
	pj_for_blocks(b, m->c) {
		if (pj_is_header(b)) {
			struct loop_cost *loop = cost_of(m, b->loop);
			struct loop_cost *outer = cost_of(m, b->loop->parent);

			loop->metered = !take_allowance(&outer->allowance, &loop->whole);
			loop->allowance = loop->metered ? inner : loop->iteration;
		}
		count += starts_metered_cycle(m, b);
	}
	return count;
}

/* What the charge before @b must cover. For a loop, that includes the paths from its exits. */
static struct paths paths_into(struct meter *m, const struct pj_block *b)
{
	const struct loop_cost *loop = cost_of(m, b->loop);

	if (b->irreducible)
		return (struct paths){};
	if (!pj_is_header(b))
		return m->paths[b->index];
	return (struct paths){ 0, loop->after + (loop->metered ? 0 : loop->whole.cost) };
}

/* The path after a loop exit is covered by the charge before the outermost loop that it leaves. */
static struct paths paths_along(struct meter *m, const struct pj_edge *e)
{
	struct pj_loop *left = NULL, *loop = e->from->loop;
	u32 *after;

	if (pj_is_back_edge(e))
		return (struct paths){};
	for (; loop && !pj_in_loop(e->to, loop) && pj_work(m->c, 1); loop = loop->parent)
		left = loop;
	if (!left)
		return paths_into(m, e->to);
	after = &cost_of(m, left)->after;
	*after = max(*after, paths_into(m, e->to).most);
	return (struct paths){};
}

static struct paths paths_from_end(struct meter *m, struct pj_block *b)
{
	bool is_charged = !b->loop || cost_of(m, b->loop)->metered;
	struct paths next[2] = {};
	unsigned int costlier;

	for (unsigned int i = 0; i < 2 && b->out[i].to; i++)
		next[i] = paths_along(m, &b->out[i]);
	if (!pj_has_branch(b))
		return next[0];
	costlier = next[1].most > next[0].most;
	if (is_charged &&
	    next[costlier].most - min(next[0].least, next[1].least) > MAX_OVERCHARGE) {
		m->charges[pj_split_edge(m->c, &b->out[costlier])->id] = next[costlier].most;
		m->charges_an_edge = true;
		next[costlier] = (struct paths){};
	}
	return (struct paths){ min(next[0].least, next[1].least), max(next[0].most, next[1].most) };
}

static void find_charges(struct meter *m)
{
	u32 cycle_start = U32_MAX;

	pj_for_blocks_reverse(b, m->c) {
		struct paths *paths = &m->paths[b->index], rest;

		/* An irreducible loop lies between the two ends of its back edges. */
		pj_for_out(e, b) {
			if (pj_is_back_edge(e) && !pj_dominates(e->to, b))
				cycle_start = min(cycle_start, e->to->index);
		}
		if (!b->loop && b->index < cycle_start && !m->c->function->may_repeat) {
			*paths = (struct paths){};
			continue;
		}
		rest = paths_from_end(m, b);
		paths->least += rest.least;
		paths->most += rest.most;
		/* No charge before such a loop covers the paths from its exits. */
		if (b->irreducible && pj_is_header(b))
			paths->most += cost_of(m, b->loop)->after;
		if (starts_metered_cycle(m, b))
			m->charges[b->id] = max(paths->most, 1U);
		if (!b->index)
			m->c->function->cost = paths->most;
	}
}

static struct pj_node *initial_budget(struct pj_compiler *c)
{
	if (c->function->is_local)
		return pj_parameter(c, PJ_BUDGET_PARAMETER, 32);
	if (!c->request->takes_budget)
		return pj_const(c, 32, PREDJIT_MAX_BUDGET);
	pj_seek_start(c);
	return pj_resize(c, pj_parameter(c, c->front->fault_parameter + 1, c->word_bits), 32);
}

/* Takes @amount from @budget at the start of @b. Returns what is left. */
static struct pj_node *charge(struct pj_compiler *c, struct pj_block *b, struct pj_node *budget,
			      u32 amount)
{
	pj_seek(c, b->body.first);
	budget = pj_build_imm(c, PJ_SUB, budget, amount);
	pj_guard(c, pj_compare_imm(c, PJ_LT | PJ_SIGNED, budget, 0), PJ_FAULT_BUDGET);
	return budget;
}

/* A local function with metered loops is passed the budget, and returns what is left. */
static struct pj_node *pass_through_calls(struct pj_compiler *c, struct pj_block *b,
					  struct pj_node *budget)
{
	pj_for_body(n, b) {
		if (n->op == PJ_RETURN && c->function->is_local)
			pj_set_arg(c, n, 1, budget);
		if (n->op != PJ_LOCAL_CALL || !(n->function->parameters & BIT(PJ_BUDGET_PARAMETER)))
			continue;
		pj_seek(c, n);
		pj_argument(c, PJ_BUDGET_PARAMETER, budget);
		pj_seek(c, n->next);
		budget = pj_result(c, 1, 32);
	}
	return budget;
}

static void add_charges(struct meter *m)
{
	struct pj_variables budget = { .c = m->c, .count = 1 };
	struct pj_compiler *c = m->c;

	pj_clean_up(c);
	pj_variables_start(&budget);
	c->builder.may_gain_uses = true;
	pj_for_blocks(b, c) {
		pj_variables_enter(&budget, b);
		if (b == c->graph.entry)
			*budget.defs = initial_budget(c);
		if (m->charges[b->id])
			*budget.defs = charge(c, b, *budget.defs, m->charges[b->id]);
		*budget.defs = pass_through_calls(c, b, *budget.defs);
		pj_variables_leave(&budget, b);
	}
}

void pj_meter(struct pj_compiler *c)
{
	u32 *total = &c->image->metered_loops, count;
	struct meter m = { .c = c };

	/* Even without loops, a local function needs its cost, and a caller passes the budget. */
	if (!pj_has_loops(c) && !c->function->may_repeat && !*total)
		return;
	m.loops = pj_scratch_table(c, struct loop_cost, c->graph.loop_count);
	m.paths = pj_scratch_table(c, struct paths, c->graph.block_count);
	/* Each block may get a new one on an edge. */
	m.charges = pj_scratch_table(c, u32, c->graph.block_ids + c->graph.block_count);
	find_worst_cases(&m);
	count = choose_metered(&m);
	find_charges(&m);
	/* Any charge makes the code need a budget. */
	count = count ?: m.charges_an_edge;
	/* A fallback repeats the loops of the main function. */
	*total = c->function == c->main->fallback ? max(*total, count) : *total + count;
	if (*total)
		add_charges(&m);
}
