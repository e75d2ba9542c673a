// SPDX-License-Identifier: GPL-2.0
/*
 * Loop idiom recognition: replaces loops that count bits by CLZ and POPCOUNT. It needs
 * word-sized values and a clean graph.
 *
 * Such a loop is one block without side effects that removes bits from a value until it is
 * zero. Its phis get the values of the last iteration, and the block then runs once.
 */
#include "passes.h"

struct bit_loop {
	struct pj_edge *entry, *back;
	struct pj_node *phi, *next;	/* the value, before and after an iteration */
	bool shifts;			/* else it clears the lowest set bit */
};

static bool continues_while_nonzero(const struct bit_loop *loop)
{
	const struct pj_node *test = loop->back->from->body.last->arg[0];
	unsigned int cond;

	if (test->op != PJ_CMP)
		return false;
	cond = pj_cond_if(test->cond, pj_is_true_edge(loop->back));
	if (test->arg[0] == loop->next)
		return cond == PJ_NE && pj_is(test->arg[1], 0);
	return loop->shifts && test->arg[0] == loop->phi && cond == PJ_GE && pj_is(test->arg[1], 2);
}

/* Is @next "@phi & (@phi - 1)", and does nothing else use @phi? */
static bool only_clears_a_bit(const struct pj_node *phi, const struct pj_node *next)
{
	const struct pj_node *less = pj_clears_lowest_bit(next, phi);

	return less && pj_has_one_use(less) && phi->uses == 2;
}

static bool match_bit_loop(struct pj_compiler *c, struct bit_loop *loop, struct pj_node *phi)
{
	struct pj_node *next = pj_incoming(loop->back, phi);

	loop->phi = phi;
	loop->next = next;
	loop->shifts = next->op == PJ_SHR && next->arg[0] == phi && pj_is(next->arg[1], 1);
	if (!loop->shifts && !(c->cpu.counts_bits && only_clears_a_bit(phi, next)))
		return false;
	return continues_while_nonzero(loop);
}

/* What each iteration adds to @phi, or NULL. */
static struct pj_node *addend(const struct bit_loop *loop, const struct pj_node *phi)
{
	return pj_combined_with(pj_incoming(loop->back, phi), PJ_ADD, phi);
}

static bool is_lowest_bit(struct pj_compiler *c, const struct bit_loop *loop,
			  const struct pj_node *n)
{
	if (!loop->shifts || !c->cpu.counts_bits)
		return false;
	if (n->op == PJ_ZEXT)
		n = n->arg[0];
	if (n->op != PJ_AND || !pj_is(n->arg[1], 1))
		return false;
	n = n->arg[0];
	return n == loop->phi || (n->op == PJ_TRUNC && n->arg[0] == loop->phi);
}

static bool only_counts(struct pj_compiler *c, const struct bit_loop *loop)
{
	struct pj_block *b = loop->back->to;

	pj_for_body(n, b) {
		if (n->next && !pj_is_pure(n))
			return false;
	}
	pj_for_phis(n, b) {
		struct pj_node *step = addend(loop, n);

		if (n == loop->phi)
			continue;
		if (!step || !(pj_is_const(step) || is_lowest_bit(c, loop, step)))
			return false;
	}
	return true;
}

static void skip_to_last_iteration(struct pj_compiler *c, const struct bit_loop *loop)
{
	struct pj_node *first = pj_incoming(loop->entry, loop->phi), *trips, *last, *gain;
	struct pj_block *b = loop->back->to;

	pj_seek(c, b->body.first);
	if (loop->shifts) {
		trips = pj_build(c, PJ_CLZ, pj_build_imm(c, PJ_SHR, first, 1), NULL);
		trips = pj_build(c, PJ_SUB, pj_const(c, first->bits, first->bits), trips);
		last = pj_resize(c, pj_compare_imm(c, PJ_NE, first, 0), first->bits);
	} else {
		trips = pj_build(c, PJ_AND, first, pj_build_imm(c, PJ_ADD, first, -1));
		trips = pj_build(c, PJ_POPCOUNT, trips, NULL);
		/* The value of the last iteration is not built: only the next one uses it. */
		last = pj_const(c, first->bits, 0);
		pj_replace(c, loop->next, last);
	}
	pj_for_phis(phi, b) {
		struct pj_node *step = addend(loop, phi);

		if (phi == loop->phi)
			continue;
		if (pj_is_const(step))
			gain = pj_build(c, PJ_MUL, pj_resize(c, trips, phi->bits), step);
		else
			gain = pj_build(c, PJ_SUB, pj_build(c, PJ_POPCOUNT, first, NULL), last);
		gain = pj_resize(c, gain, phi->bits);
		pj_replace(c, phi, pj_build(c, PJ_ADD, pj_incoming(loop->entry, phi), gain));
	}
	pj_replace(c, loop->phi, last);
	pj_end_with_jump(c, b, pj_other_edge(loop->back));
}

void pj_find_idioms(struct pj_compiler *c)
{
	if (!c->graph.loop_count)
		return;
	pj_for_blocks(b, c) {
		struct bit_loop loop = { .back = &b->out[b->out[0].to != b] };

		if (b->in_count != 2 || !pj_has_branch(b) || loop.back->to != b)
			continue;
		loop.entry = b->in == loop.back ? b->in->next : b->in;
		pj_for_phis(phi, b) {
			if (match_bit_loop(c, &loop, phi) && only_counts(c, &loop)) {
				skip_to_last_iteration(c, &loop);
				break;
			}
		}
	}
}
