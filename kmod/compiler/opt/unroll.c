// SPDX-License-Identifier: GPL-2.0
/*
 * Unrolls small innermost loops, to save their tests. It needs trip counts and safe
 * accesses, and leaves SSA repaired and the trip counts invalid.
 *
 * If the exit test is known to fail in one exact iteration, only the copy that runs that
 * iteration keeps it. With a copy for every iteration, the loop is gone.
 *
 * Other checks of an induction variable, such as for the packet's end, are made once for
 * all the copies. If one might fail, a remainder loop runs the last iterations: one more
 * copy, which keeps every check.
 */
#include "loop_checks.h"
#include "passes.h"

#define MAX_BLOCKS	12
#define MAX_COPIES	16
#define MAX_CHECKS	3
#define WHOLE_BUDGET	96		/* nodes, if the loop then disappears */
#define PARTIAL_BUDGET	80
#define PARTIAL_COPIES	4
#define TINY_BODY	8		/* nodes */
#define MANY_TRIPS	15		/* enough to make hoisting checks pay */
#define VERY_MANY_TRIPS	63
#define PROGRAM_BUDGET	2048		/* nodes added to one program */

struct body {
	struct pj_loop *loop;
	struct pj_node *start;		/* the header's first node, before any check was built */
	unsigned int copies;
	struct pj_block *blocks[MAX_COPIES][MAX_BLOCKS];	/* from the original's header on */
	unsigned int count, nodes;
	int counter;			/* the block with the exact exit test, or -1 */
	bool stays_if;			/* the result of that test that continues */
	struct pj_loop_check checks[MAX_CHECKS];
	unsigned int check_count;
};

static int position_of(const struct body *body, const struct pj_block *b)
{
	for (unsigned int i = 0; i < body->count; i++) {
		if (body->blocks[0][i] == b)
			return i;
	}
	return -1;
}

static void find_counter(struct body *body)
{
	struct pj_block *counter = body->loop->header->trips.exit;
	const struct pj_edge *stay = NULL;

	if (position_of(body, counter) >= 0)
		stay = pj_continue_edge(counter, body->loop);
	body->counter = stay ? position_of(body, counter) : -1;
	body->stays_if = stay && pj_is_true_edge(stay);
}

static bool collect(struct pj_compiler *c, struct pj_loop *loop, struct body *body)
{
	body->loop = loop;
	body->count = 0;
	body->check_count = 0;
	body->nodes = 0;
	pj_for_loop_blocks(b, c, loop) {
		if (b->loop != loop || b->irreducible || body->count == MAX_BLOCKS)
			return false;
		body->blocks[0][body->count++] = b;
		pj_for_body(n, b) {
			if (pj_is_call(n) || n->op == PJ_ATOMIC || n->op == PJ_ENTER)
				return false;
			if (!pj_is_free_cast(n) && n->op != PJ_JUMP)
				body->nodes++;
		}
	}
	find_counter(body);
	return !c->error;
}

static unsigned int choose_copies(const struct body *body, u32 trips)
{
	unsigned int copies = PARTIAL_COPIES;

	if (body->counter >= 0 && trips < MAX_COPIES && (trips + 1) * body->nodes <= WHOLE_BUDGET)
		return trips + 1;
	/* Where the increment and the test are most of the work, more copies pay. */
	if (body->nodes <= TINY_BODY && trips >= VERY_MANY_TRIPS)
		copies *= 2;
	while (copies > 1 && (copies * body->nodes > PARTIAL_BUDGET || 2 * copies - 1 > trips))
		copies /= 2;
	return copies;
}

/* Builds at the top of the header. What is not used later is deleted as dead code. */
static void find_checks(struct pj_compiler *c, struct body *body, unsigned int copies)
{
	pj_seek(c, body->loop->header->body.first);
	for (int i = 0; i < body->count; i++) {
		pj_for_body(n, body->blocks[0][i]) {
			if (body->check_count == MAX_CHECKS || (i == body->counter && !n->next))
				break;
			if (pj_hoist_check(c, body->loop, n, copies,
					   &body->checks[body->check_count]))
				body->check_count++;
		}
	}
}

static void copy_body(struct pj_cloner *cloner, struct body *body, unsigned int copy)
{
	for (unsigned int i = 0; i < body->count; i++)
		body->blocks[copy][i] = pj_clone_block(cloner, body->blocks[0][i]);
}

/* Keeps a copy's edges within it, and sends its back edges to copy @next. */
static void connect_copy(struct pj_compiler *c, struct body *body, unsigned int copy,
			 unsigned int next)
{
	for (unsigned int i = 0; i < body->count; i++) {
		pj_for_out(e, body->blocks[copy][i]) {
			int to = position_of(body, e->to);

			if (to >= 0 && e->to != body->blocks[to ? copy : next][to])
				pj_connect_to_copy(c, e, body->blocks[to ? copy : next][to]);
		}
	}
}

/* Moves the checks to a new loop, and returns its header. body->blocks[1] is then free again. */
static struct pj_block *add_remainder_loop(struct pj_cloner *cloner, struct body *body)
{
	struct pj_compiler *c = cloner->c;

	copy_body(cloner, body, 1);
	connect_copy(c, body, 1, 1);
	for (unsigned int i = 0; i < body->check_count; i++) {
		const struct pj_loop_check *check = &body->checks[i];

		if (check->stay)
			pj_end_with_jump(c, check->node->block, check->stay);
		else
			pj_remove(c, check->node);
	}
	return body->blocks[1][0];
}

/* Branches to the @remainder loop if any check might fail. */
static void add_hoisted_checks(struct pj_compiler *c, const struct body *body,
			       struct pj_block *remainder)
{
	struct pj_node *guard, *copied_phi;
	struct pj_edge *e;

	for (unsigned int i = 0; i < body->check_count; i++) {
		pj_seek(c, body->start);
		guard = pj_effect(c, PJ_GUARD, body->checks[i].may_fail, NULL);
		e = pj_branch_at(c, guard, remainder);
		copied_phi = remainder->phis.first;
		pj_for_phis(phi, body->loop->header) {
			pj_set_incoming(c, e, copied_phi, phi);
			copied_phi = copied_phi->next;
		}
	}
}

static void keep_one_exit_test(struct pj_compiler *c, struct body *body, unsigned int copies,
			       u32 trips)
{
	for (unsigned int copy = 0; copy < copies; copy++) {
		struct pj_block *counter = body->blocks[copy][body->counter];

		if (copy != trips % copies)
			pj_end_with_jump(c, counter, pj_edge_if(counter, body->stays_if));
		else if (copy == trips)
			pj_end_with_jump(c, counter, pj_edge_if(counter, !body->stays_if));
	}
}

/* Returns false if unrolling the loop would save no test. */
static bool plan(struct pj_compiler *c, struct body *body)
{
	u32 trips = body->loop->header->trips.max;

	body->start = body->loop->header->body.first;
	body->copies = choose_copies(body, trips);
	if (body->copies > 1 && body->copies <= trips && trips >= MANY_TRIPS)
		find_checks(c, body, body->copies);
	if (body->counter < 0 && !body->check_count)
		return false;
	c->resources.program_size += body->nodes * (body->copies - !body->check_count);
	return true;
}

static void unroll(struct pj_cloner *cloner, struct body *body)
{
	unsigned int copies = body->copies;
	struct pj_compiler *c = cloner->c;
	struct pj_block *remainder = NULL;

	if (body->check_count)
		remainder = add_remainder_loop(cloner, body);
	for (unsigned int copy = 1; copy < copies; copy++)
		copy_body(cloner, body, copy);
	for (unsigned int copy = 0; copy < copies; copy++)
		connect_copy(c, body, copy, (copy + 1) % copies);
	if (body->counter >= 0)
		keep_one_exit_test(c, body, copies, body->loop->header->trips.max);
	add_hoisted_checks(c, body, remainder);
}

void pj_unroll(struct pj_compiler *c)
{
	u32 most = c->resources.program_size + PROGRAM_BUDGET;
	struct pj_cloner cloner = { .c = c };
	struct body *body;

	if (!c->graph.loop_count)
		return;
	body = pj_scratch(c, struct body);
	pj_for_blocks(b, c) {
		if (pj_is_header(b) && c->resources.program_size < most &&
		    collect(c, b->loop, body) && plan(c, body))
			unroll(&cloner, body);
	}
	pj_repair_ssa(&cloner);
}
