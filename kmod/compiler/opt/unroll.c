// SPDX-License-Identifier: GPL-2.0
/*
 * Unrolls small innermost loops, to save their tests.
 *
 * If a counting test is known to fail on one exact turn, only the copy that runs
 * that turn keeps it, and with a copy for every turn the loop is gone. The
 * counts are those that the last flow analysis left; pj_prune() forgets them.
 *
 * Other checks of a stepping value, such as for the packet's end, are made once
 * for all the copies. If one might fail, a careful loop does the last turns: one
 * more copy, which keeps every check.
 */
#include "foresee.h"
#include "passes.h"

#define MAX_BLOCKS	12
#define MAX_COPIES	16
#define MAX_CHECKS	3
#define WHOLE_BUDGET	96		/* nodes, if the loop then disappears */
#define PARTIAL_BUDGET	80
#define PARTIAL_COPIES	4
#define TINY_BODY	8		/* nodes */
#define MANY_TURNS	15		/* that make it worth checking ahead */
#define VERY_MANY_TURNS	63
#define PROGRAM_BUDGET	2048		/* nodes added to one program */

struct body {
	struct body *next;
	struct pj_loop *loop;
	struct pj_node *start;		/* the header's first node, before any check was built */
	unsigned int copies;
	struct pj_block *blocks[MAX_COPIES][MAX_BLOCKS];	/* from the original's header on */
	unsigned int count, nodes;
	int counter;			/* the block with the counting test, or -1 */
	bool stays_if;			/* the outcome of that test that goes on */
	struct pj_loop_check checks[MAX_CHECKS];
	unsigned int check_count;
};

static int place_of(const struct body *body, const struct pj_block *b)
{
	for (unsigned int i = 0; i < body->count; i++) {
		if (body->blocks[0][i] == b)
			return i;
	}
	return -1;
}

static void find_counter(struct body *body)
{
	struct pj_block *counter = body->loop->header->counter;
	const struct pj_edge *stay = NULL;

	if (place_of(body, counter) >= 0)
		stay = pj_staying_edge(counter, body->loop);
	body->counter = stay ? place_of(body, counter) : -1;
	body->stays_if = stay && pj_is_true_edge(stay);
}

static bool collect(struct pj_compiler *c, struct pj_loop *loop, struct body *body)
{
	struct pj_node *n;

	body->loop = loop;
	body->count = 0;
	body->check_count = 0;
	body->nodes = 0;
	for (u32 i = loop->header->index; i <= loop->last && pj_work(c, 1); i++) {
		struct pj_block *b = c->blocks[i];

		if (!pj_in_loop(b, loop))
			continue;
		if (b->loop != loop || b->irreducible || body->count == MAX_BLOCKS)
			return false;
		body->blocks[0][body->count++] = b;
		pj_for_body(n, b) {
			if (n->op == PJ_CALL || n->op == PJ_ATOMIC || n->op == PJ_ENTER)
				return false;
			if (!pj_is_free_cast(n) && n->op != PJ_JUMP)
				body->nodes++;
		}
	}
	find_counter(body);
	return true;
}

static unsigned int choose_copies(const struct body *body, u32 turns)
{
	unsigned int copies = PARTIAL_COPIES;

	if (body->counter >= 0 && turns < MAX_COPIES && (turns + 1) * body->nodes <= WHOLE_BUDGET)
		return turns + 1;
	/* Where stepping and testing are most of the work, they are worth sharing further. */
	if (body->nodes <= TINY_BODY && turns >= VERY_MANY_TURNS)
		copies *= 2;
	while (copies > 1 && (copies * body->nodes > PARTIAL_BUDGET || 2 * copies - 1 > turns))
		copies /= 2;
	return copies;
}

/* What it builds stands at the top of the header, and is dead unless a check is made there. */
static void find_checks(struct pj_compiler *c, struct body *body, unsigned int copies)
{
	struct pj_node *n;

	pj_seek(c, body->loop->header->body.first);
	for (int i = 0; i < body->count; i++) {
		pj_for_body(n, body->blocks[0][i]) {
			if (body->check_count == MAX_CHECKS || (i == body->counter && !n->next))
				break;
			if (pj_foresee(c, body->loop, n, copies, &body->checks[body->check_count]))
				body->check_count++;
		}
	}
}

static void copy_body(struct pj_compiler *c, struct body *body, unsigned int copy)
{
	for (unsigned int i = 0; i < body->count; i++)
		body->blocks[copy][i] = pj_clone_block(c, body->blocks[0][i]);
}

/* Keeps a copy's edges within it, and sends its back edges to copy @next. */
static void wire(struct pj_compiler *c, struct body *body, unsigned int copy, unsigned int next)
{
	struct pj_edge *e;

	for (unsigned int i = 0; i < body->count; i++) {
		pj_for_out(e, body->blocks[copy][i]) {
			int to = place_of(body, e->to);

			if (to >= 0)
				pj_connect(c, e, body->blocks[to ? copy : next][to]);
		}
	}
}

/* Returns the careful loop's header. Its row of body->blocks is free again afterwards. */
static struct pj_block *set_checks_aside(struct pj_compiler *c, struct body *body)
{
	copy_body(c, body, 1);
	wire(c, body, 1, 1);
	for (unsigned int i = 0; i < body->check_count; i++) {
		const struct pj_loop_check *check = &body->checks[i];

		if (check->stay)
			pj_end_with_jump(c, check->node->block, check->stay);
		else
			check->node->arg[0] = pj_const(c, 32, 0);
	}
	return body->blocks[1][0];
}

/* Leaves for @careful if any check might fail. */
static void check_ahead(struct pj_compiler *c, const struct body *body, struct pj_block *careful)
{
	struct pj_node *guard, *phi;
	struct pj_edge *e;

	for (unsigned int i = 0; i < body->check_count; i++) {
		pj_seek(c, body->start);
		guard = pj_effect(c, PJ_GUARD, body->checks[i].may_fail, NULL);
		e = pj_branch_at(c, guard, careful);
		/* A phi's copy has the same place among an edge's values. */
		pj_for_phis(phi, body->loop->header)
			pj_set_value(c, e, phi, phi);
	}
}

static void keep_one_count(struct pj_compiler *c, struct body *body, unsigned int copies, u32 turns)
{
	for (unsigned int copy = 0; copy < copies; copy++) {
		struct pj_block *counter = body->blocks[copy][body->counter];

		if (copy != turns % copies)
			pj_end_with_jump(c, counter, pj_edge_if(counter, body->stays_if));
		else if (copy == turns)
			pj_end_with_jump(c, counter, pj_edge_if(counter, !body->stays_if));
	}
}

/* Returns false if unrolling the loop would save no test. */
static bool plan(struct pj_compiler *c, struct body *body)
{
	u32 turns = body->loop->header->max_turns;

	body->start = body->loop->header->body.first;
	body->copies = choose_copies(body, turns);
	if (body->copies > 1 && body->copies <= turns && turns >= MANY_TURNS)
		find_checks(c, body, body->copies);
	if (body->counter < 0 && !body->check_count)
		return false;
	c->length += body->nodes * (body->copies - !body->check_count);
	return true;
}

static void unroll(struct pj_cloner *cloner, struct body *body)
{
	unsigned int copies = body->copies;
	struct pj_compiler *c = cloner->c;
	struct pj_block *careful = NULL;

	for (unsigned int i = 0; i < body->count && copies > 1; i++) {
		if (!pj_prepare_clone(cloner, body->blocks[0][i]))
			return;
	}
	if (body->check_count)
		careful = set_checks_aside(c, body);
	for (unsigned int copy = 1; copy < copies; copy++)
		copy_body(c, body, copy);
	for (unsigned int copy = 0; copy < copies; copy++)
		wire(c, body, copy, (copy + 1) % copies);
	if (body->counter >= 0)
		keep_one_count(c, body, copies, body->loop->header->max_turns);
	check_ahead(c, body, careful);
}

void pj_unroll(struct pj_compiler *c)
{
	struct body *bodies = NULL, **link = &bodies, *body = NULL;
	struct pj_cloner cloner = { .c = c };
	u32 most = c->length + PROGRAM_BUDGET;
	struct pj_block *b;

	if (!c->has_loops)
		return;
	pj_for_blocks(b, c) {
		if (!pj_is_header(b) || c->length >= most)
			continue;
		body = body ?: pj_scratch(c, struct body);
		if (!collect(c, b->loop, body) || !plan(c, body))
			continue;
		*link = body;
		link = &body->next;
		body = NULL;
	}
	/* A check can use values of an earlier loop, so all are built before any block is copied. */
	pj_find_escaping(c);
	for (body = bodies; body && pj_work(c, 1); body = body->next)
		unroll(&cloner, body);
	pj_repair_ssa(&cloner);
}
