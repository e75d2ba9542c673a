// SPDX-License-Identifier: GPL-2.0
/*
 * If-conversion: a triangle or diamond of cheap, pure nodes becomes straight-line code,
 * and its phis become selects. No load is ever speculated. It needs word-sized values and
 * a clean graph, and leaves the selects folded.
 */
#include "passes.h"

#define MAX_ARM_NODES	4
#define MAX_JOIN_NODES	(2 * MAX_ARM_NODES)

struct arm {
	struct pj_block *block;		/* NULL if the edge goes straight to the join */
	struct pj_edge *edge;		/* into the join */
	unsigned int nodes;
	int latency;
};

static unsigned int instructions_for(const struct pj_node *n)
{
	switch (n->op) {
	case PJ_SELECT:
		return 2;
	case PJ_CMP:			/* costs nothing until something uses it */
	case PJ_CMP_PAIR:
	case PJ_TRUNC:
		return 0;
	default:
		return 1;
	}
}

static struct arm find_arm(const struct pj_compiler *c, struct pj_edge *e)
{
	struct arm direct = { .edge = e }, arm = { e->to, e->to->out };

	if (e->to->in_count != 1 || e->to->phis.first || e->to->body.last->op != PJ_JUMP)
		return direct;
	for (struct pj_node *n = e->to->body.first; n->next; n = n->next) {
		bool multiplies = n->op == PJ_MUL || n->op == PJ_MULHI;

		arm.latency += pj_latency(&c->cpu, multiplies ? PJ_CLASS_MULTIPLY : PJ_CLASS_ALU);
		arm.nodes += instructions_for(n);
		if (!pj_is_cheap(n) || arm.nodes > MAX_ARM_NODES)
			return direct;
	}
	return arm;
}

/* The cost of making a phi a select, given that both arms run anyway. */
static int select_cost(struct pj_compiler *c, const struct arm arms[2], const struct pj_node *yes,
		       const struct pj_node *no)
{
	bool computed = (yes->block && yes->block == arms[0].block) ||
			(no->block && no->block == arms[1].block);
	int constants = pj_is_const(yes) + pj_is_const(no);
	int simple = pj_cost(&c->cpu, PJ_CLASS_ALU), select = pj_cost(&c->cpu, PJ_CLASS_SELECT);

	if (yes == no)
		return 0;
	/* A choice between 0 and 1 is the compare's own value. */
	if (constants == 2 && (yes->imm ^ no->imm) == 1 && (yes->imm | no->imm) == 1)
		return c->cpu.flag_registers ? simple : -simple;
	/* With predication the select is the arm's own last instruction. */
	if (c->cpu.predicates)
		return (constants ?: !computed) * simple / 2;
	/* Between two values that exist already, one way would have needed a move. */
	if (!computed && !constants)
		return select - simple / 2;
	return select + constants * simple / 2;
}

/* Would @arm need code of its own, if only to set a constant? */
static bool needs_code(const struct arm *arm, const struct arm *other)
{
	/* An exit gets a copy for each arm, with no jump to it. */
	if (arm->block || !arm->edge->to->out[0].to)
		return arm->block;
	pj_for_phis(phi, arm->edge->to) {
		struct pj_node *value = pj_incoming(arm->edge, phi);

		if (pj_is_const(value) && value != pj_incoming(other->edge, phi))
			return true;
	}
	return false;
}

/* Each arm runs about half the time, so what is in one counts half. */
static bool is_profitable(struct pj_compiler *c, const struct arm arms[2])
{
	/* The branch goes, and so does a diamond's jump over the second arm. */
	bool diamond = needs_code(&arms[0], &arms[1]) && needs_code(&arms[1], &arms[0]);
	int jump = diamond ? pj_cost(&c->cpu, PJ_CLASS_JUMP) / 2 : 0;
	int saved = pj_cost(&c->cpu, PJ_CLASS_BRANCH) + jump;
	int added = (arms[0].nodes + arms[1].nodes) * pj_cost(&c->cpu, PJ_CLASS_ALU) / 2;

	/* A select waits for the slower arm, which must cost less than a misprediction. */
	if (abs(arms[0].latency - arms[1].latency) > pj_latency(&c->cpu, PJ_CLASS_BRANCH))
		return false;
	pj_for_phis(phi, arms[0].edge->to)
		added += select_cost(c, arms, pj_incoming(arms[0].edge, phi),
				     pj_incoming(arms[1].edge, phi));
	return added <= saved;
}

static void convert(struct pj_compiler *c, struct pj_block *b, const struct arm arms[2])
{
	struct pj_node *test = b->body.last->arg[0];
	struct pj_block *join = arms[0].edge->to;

	for (unsigned int i = 0; i < 2; i++) {
		while (arms[i].block && arms[i].block->body.first->next)
			pj_speculate(c, b, arms[i].block->body.first);
	}
	pj_seek_end(c, b);
	pj_for_phis(n, join) {
		struct pj_node *yes = pj_incoming(arms[0].edge, n);
		struct pj_node *no = pj_incoming(arms[1].edge, n);

		pj_set_incoming(c, arms[0].edge, n, pj_build_select(c, test, yes, no));
	}
	pj_end_with_jump(c, b, arms[0].edge);
	for (unsigned int i = 0; i < 2; i++) {
		if (arms[i].block)
			pj_connect(c, arms[i].edge, NULL);
	}
}

static bool is_short(const struct pj_block *b)
{
	unsigned int count = 0;

	for (const struct pj_node *n = b->body.first; n; n = n->next) {
		if (++count > MAX_JOIN_NODES)
			return false;
	}
	return true;
}

void pj_if_convert(struct pj_compiler *c)
{
	pj_for_blocks_reverse(b, c) {
		struct pj_block *join;
		struct arm arms[2];

		if (!pj_has_branch(b) || b->cold)
			continue;
		arms[0] = find_arm(c, &b->out[0]);
		arms[1] = find_arm(c, &b->out[1]);
		join = arms[0].edge->to;
		if (join != arms[1].edge->to || !is_profitable(c, arms))
			continue;
		convert(c, b, arms);
		/* Merged with a short successor, it may become an arm of an outer diamond. */
		if (join->in_count == 1 && join != b && is_short(join))
			pj_join_blocks(c, b);
	}
}
