// SPDX-License-Identifier: GPL-2.0
/*
 * Unrolls small innermost loops whose counting test is known to fail on one
 * exact turn. Only the copy that runs that turn keeps the test, and if there
 * is a copy for every turn the loop is gone. The counts are those that the last
 * flow analysis left, unless "simplify" has reshaped the loops since.
 */
#include "passes.h"

#define MAX_BLOCKS	12
#define MAX_COPIES	16
#define WHOLE_BUDGET	96		/* nodes, if the loop then disappears */
#define PARTIAL_BUDGET	80
#define PARTIAL_COPIES	4
#define PROGRAM_BUDGET	2048		/* nodes added to one program */

struct body {
	struct pj_block *blocks[MAX_COPIES][MAX_BLOCKS];	/* from the original's header on */
	unsigned int count, nodes;
	unsigned int counter;		/* the block with the counting test */
	unsigned int stay;		/* its edge into the loop */
};

static int place_of(const struct body *body, const struct pj_block *b)
{
	for (unsigned int i = 0; i < body->count; i++) {
		if (body->blocks[0][i] == b)
			return i;
	}
	return -1;
}

static bool collect(struct pj_compiler *c, const struct pj_loop *loop, struct body *body)
{
	const struct pj_block *counter = loop->header->counter;
	struct pj_node *n;

	body->count = 0;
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
	if (place_of(body, counter) < 0 || counter->body.last->op != PJ_BRANCH)
		return false;
	body->counter = place_of(body, counter);
	body->stay = place_of(body, counter->out[0].to) < 0;
	return place_of(body, counter->out[!body->stay].to) < 0;
}

static unsigned int choose_copies(const struct body *body, u32 turns)
{
	unsigned int copies = PARTIAL_COPIES;

	if (turns < MAX_COPIES && (turns + 1) * body->nodes <= WHOLE_BUDGET)
		return turns + 1;
	while (copies > 1 && (copies * body->nodes > PARTIAL_BUDGET || 2 * copies > turns + 1))
		copies /= 2;
	return copies;
}

/* Each copy's back edges enter the next copy, and the last one's the original. */
static void wire(struct pj_compiler *c, struct body *body, unsigned int copy, unsigned int copies)
{
	struct pj_edge *e;

	for (unsigned int i = 0; i < body->count; i++) {
		pj_for_out(e, body->blocks[copy][i]) {
			int to = place_of(body, e->to);

			if (to == 0)
				pj_connect(c, e, body->blocks[(copy + 1) % copies][0]);
			else if (to > 0)
				pj_connect(c, e, body->blocks[copy][to]);
		}
	}
}

static void unroll(struct pj_cloner *cloner, struct body *body, u32 turns)
{
	unsigned int copies = choose_copies(body, turns);
	struct pj_compiler *c = cloner->c;

	for (unsigned int i = 0; i < body->count && copies > 1; i++) {
		if (!pj_prepare_clone(cloner, body->blocks[0][i]))
			return;
	}
	c->length += (copies - 1) * body->nodes;
	for (unsigned int copy = 1; copy < copies; copy++) {
		for (unsigned int i = 0; i < body->count; i++)
			body->blocks[copy][i] = pj_clone_block(c, body->blocks[0][i]);
	}
	for (unsigned int copy = 0; copy < copies; copy++) {
		struct pj_block *counter = body->blocks[copy][body->counter];

		wire(c, body, copy, copies);
		if (copy != turns % copies)
			pj_end_with_jump(c, counter, &counter->out[body->stay]);
		else if (copy == turns)
			pj_end_with_jump(c, counter, &counter->out[!body->stay]);
	}
}

void pj_unroll(struct pj_compiler *c)
{
	struct pj_cloner cloner = { .c = c };
	u32 most = c->length + PROGRAM_BUDGET;
	struct pj_block *b;
	struct body *body;

	if (!c->has_loops)
		return;
	body = pj_scratch(c, struct body);
	pj_find_escaping(c);
	pj_for_blocks(b, c) {
		if (pj_is_header(b) && b->counter && c->length < most && collect(c, b->loop, body))
			unroll(&cloner, body, b->max_turns);
	}
	pj_repair_ssa(&cloner);
}
