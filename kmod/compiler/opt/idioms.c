// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces loops that count bits by the CPU's own instructions. Such a loop is
 * one block without effects that sheds bits of a value until none is left. Its
 * phis are given the values that they have on the last turn, and the block
 * then runs once.
 */
#include "passes.h"

struct shedding {
	struct pj_edge *entry, *back;
	struct pj_node *phi, *next;	/* the value, before and after a turn */
	bool shifts;			/* else it clears the lowest set bit */
};

static bool goes_on_while_bits_remain(const struct shedding *s)
{
	const struct pj_node *test = s->back->from->body.last->arg[0];
	unsigned int cond;

	if (test->op != PJ_CMP)
		return false;
	cond = pj_cond_if(test->cond, pj_is_true_edge(s->back));
	if (test->arg[0] == s->next)
		return cond == PJ_NE && pj_is(test->arg[1], 0);
	return s->shifts && test->arg[0] == s->phi && cond == PJ_GE && pj_is(test->arg[1], 2);
}

/* Is @next @phi without its lowest set bit, and does nothing else see @phi? */
static bool only_clears_a_bit(const struct pj_node *phi, const struct pj_node *next)
{
	const struct pj_node *less = pj_clears_lowest_bit(next, phi);

	return less && pj_has_one_use(less) && phi->uses == 2;
}

static bool match_shedding(struct pj_compiler *c, struct shedding *s, struct pj_node *phi)
{
	struct pj_node *next = pj_incoming(s->back, phi);

	s->phi = phi;
	s->next = next;
	s->shifts = next->op == PJ_SHR && next->arg[0] == phi && pj_is(next->arg[1], 1);
	if (!s->shifts && !(c->cpu.counts_bits && only_clears_a_bit(phi, next)))
		return false;
	return goes_on_while_bits_remain(s);
}

/* What each turn adds to @phi, or NULL. */
static struct pj_node *addend(const struct shedding *s, const struct pj_node *phi)
{
	return pj_combined_with(pj_incoming(s->back, phi), PJ_ADD, phi);
}

static bool is_lowest_bit(struct pj_compiler *c, const struct shedding *s, const struct pj_node *n)
{
	if (!s->shifts || !c->cpu.counts_bits)
		return false;
	if (n->op == PJ_ZEXT)
		n = n->arg[0];
	if (n->op != PJ_AND || !pj_is(n->arg[1], 1))
		return false;
	n = n->arg[0];
	return n == s->phi || (n->op == PJ_TRUNC && n->arg[0] == s->phi);
}

static bool only_counts(struct pj_compiler *c, const struct shedding *s)
{
	struct pj_block *b = s->back->to;

	pj_for_body(n, b) {
		if (n->next && !pj_is_pure(n))
			return false;
	}
	pj_for_phis(n, b) {
		struct pj_node *step = addend(s, n);

		if (n == s->phi)
			continue;
		if (!step || !(pj_is_const(step) || is_lowest_bit(c, s, step)))
			return false;
	}
	return true;
}

static void jump_to_last_iteration(struct pj_compiler *c, const struct shedding *s)
{
	struct pj_node *first = pj_incoming(s->entry, s->phi), *trips, *last, *gain;
	struct pj_block *b = s->back->to;

	pj_seek(c, b->body.first);
	if (s->shifts) {
		trips = pj_build(c, PJ_CLZ, pj_build_imm(c, PJ_SHR, first, 1), NULL);
		trips = pj_build(c, PJ_SUB, pj_const(c, first->bits, first->bits), trips);
		last = pj_resize(c, pj_compare_imm(c, PJ_NE, first, 0), first->bits);
	} else {
		trips = pj_build(c, PJ_AND, first, pj_build_imm(c, PJ_ADD, first, -1));
		trips = pj_build(c, PJ_POPCOUNT, trips, NULL);
		/* The value of the last iteration is not built: only the next one uses it. */
		last = pj_const(c, first->bits, 0);
		pj_replace(c, s->next, last);
	}
	pj_for_phis(phi, b) {
		struct pj_node *step = addend(s, phi);

		if (phi == s->phi)
			continue;
		if (pj_is_const(step))
			gain = pj_build(c, PJ_MUL, pj_resize(c, trips, phi->bits), step);
		else
			gain = pj_build(c, PJ_SUB, pj_build(c, PJ_POPCOUNT, first, NULL), last);
		gain = pj_resize(c, gain, phi->bits);
		pj_replace(c, phi, pj_build(c, PJ_ADD, pj_incoming(s->entry, phi), gain));
	}
	pj_replace(c, s->phi, last);
	pj_end_with_jump(c, b, pj_other_edge(s->back));
}

void pj_find_idioms(struct pj_compiler *c)
{
	if (!c->graph.loop_count)
		return;
	pj_for_blocks(b, c) {
		struct shedding s = { .back = &b->out[b->out[0].to != b] };

		if (b->in_count != 2 || !pj_has_branch(b) || s.back->to != b)
			continue;
		s.entry = b->in == s.back ? b->in->next : b->in;
		pj_for_phis(phi, b) {
			if (match_shedding(c, &s, phi) && only_counts(c, &s)) {
				jump_to_last_iteration(c, &s);
				break;
			}
		}
	}
}
