// SPDX-License-Identifier: GPL-2.0
/*
 * Finds which bits of each value are ever looked at. An operation whose high
 * half is not gets 32 bits, and masks and extensions that nobody sees go.
 * That changes values, so every fact is derived afresh.
 */
#include "passes.h"

#define MAX_SWEEPS 8

struct demand {
	u64 bits;
	struct pj_node *next_pending;
	bool pending;
	bool wide;			/* phi: its high half may not be zero */
};

static struct demand *demand_of(const struct pj_node *n)
{
	return n->data;
}

/* The bits of operand @i that matter for the bits @wanted of @n. */
static u64 needed(const struct pj_node *n, unsigned int i, u64 wanted)
{
	const struct pj_node *b = n->arg[1];
	bool fixed = !i && b && pj_is_const(b);	/* the other operand is a constant */
	u64 sign = BIT_ULL(n->arg[0] ? n->arg[0]->bits - 1 : 0);

	switch (n->op) {
	case PJ_ADD:
	case PJ_SUB:
	case PJ_MUL:
		/* Carries only go upwards. */
		return pj_mask(fls64(wanted));
	case PJ_AND:
		return fixed ? wanted & b->imm : wanted;
	case PJ_OR:
		return fixed ? wanted & ~b->imm : wanted;
	case PJ_XOR:
	case PJ_ZEXT:
	case PJ_TRUNC:
		return wanted;
	case PJ_SEXT:
		return wanted | (wanted > U32_MAX ? sign : 0);
	case PJ_SHL:
		if (fixed)
			return wanted >> (b->imm & 63);
		return i ? U64_MAX : pj_mask(fls64(wanted));
	case PJ_SHR:
		return fixed ? wanted << (b->imm & 63) : U64_MAX;
	case PJ_SAR:
		if (!fixed)
			return U64_MAX;
		return wanted << (b->imm & 63) | (fls64(wanted) + b->imm > n->bits ? sign : 0);
	case PJ_ROR:
		return fixed ? pj_evaluate(PJ_ROR, n->bits, wanted, -b->imm) : U64_MAX;
	case PJ_SWAP16:
	case PJ_SWAP:
		return pj_evaluate(n->op, n->bits, wanted, 0);
	case PJ_SELECT:
		return i ? wanted : U64_MAX;
	case PJ_STORE:
		return i ? pj_mask(8 * n->size) : U64_MAX;
	default:
		return U64_MAX;
	}
}

static void want(struct pj_node *n, u64 bits, struct pj_node **pending)
{
	struct demand *demand = demand_of(n);

	if (!n->block || !(bits & pj_ones(n->bits) & ~demand->bits))
		return;
	demand->bits |= bits & pj_ones(n->bits);
	if (!demand->pending) {
		demand->pending = true;
		demand->next_pending = *pending;
		*pending = n;
	}
}

static void spread(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *pending = NULL;
	struct pj_edge *e;

	while (pj_work(c, 1)) {
		u64 wanted = demand_of(n)->bits;

		for (unsigned int i = 0; i < n->argc; i++) {
			if (n->arg[i])
				want(n->arg[i], needed(n, i, wanted), &pending);
		}
		if (n->op == PJ_PHI) {
			pj_for_in(e, n->block)
				want(pj_value(e, n), wanted, &pending);
			c->work += n->block->in_count;
		}
		if (!pending)
			return;
		n = pending;
		pending = demand_of(n)->next_pending;
		demand_of(n)->pending = false;
	}
}

static void find_demands(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_node *n;

	pj_for_blocks(b, c) {
		pj_for_phis(n, b)
			n->data = pj_scratch(c, struct demand);
		pj_for_body(n, b)
			n->data = pj_scratch(c, struct demand);
	}
	pj_for_blocks_reverse(b, c) {
		pj_for_body_reverse(n, b) {
			if (pj_has_effect(n))
				spread(c, n);
		}
	}
}

static bool may_be_wide(const struct pj_node *n)
{
	/* A phi whose high half is not wanted is about to lose it, so its value is unknown. */
	if (n->op == PJ_PHI)
		return demand_of(n)->wide || demand_of(n)->bits <= U32_MAX;
	return !pj_is_zero_extended(n);
}

static bool merges_wide_value(const struct pj_node *phi)
{
	struct pj_edge *e;

	pj_for_in(e, phi->block) {
		if (may_be_wide(pj_value(e, phi)))
			return true;
	}
	return false;
}

/* Returns false if it has not settled which phis merge only zero-extended values. */
static bool find_wide_phis(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_node *phi;

	for (unsigned int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
		bool moved = false;

		pj_for_blocks(b, c) {
			pj_for_phis(phi, b) {
				if (demand_of(phi)->wide || !merges_wide_value(phi))
					continue;
				demand_of(phi)->wide = true;
				moved = true;
			}
		}
		if (!moved || !c->has_loops)
			return true;
	}
	return false;
}

/* The walk that follows folds it, when its operand's fact can be trusted again. */
static struct pj_node *unfolded_cast(struct pj_compiler *c, struct pj_node *before,
				     struct pj_node *value)
{
	struct pj_node *cast;

	pj_seek(c, before);
	if (value->bits == 64)
		cast = pj_new_node(c, PJ_TRUNC, 32);
	else
		cast = pj_new_node(c, PJ_ZEXT, 64);
	pj_set_args(cast, value, NULL, NULL);
	pj_link_node(before->block, before, cast);
	return cast;
}

static void narrow_phi(struct pj_compiler *c, struct pj_node *phi)
{
	struct pj_block *b = phi->block;
	struct pj_node *low = pj_new_phi(c, b, 32);
	struct pj_edge *e;

	low->uses = phi->uses;
	low->data = phi->data;
	pj_fact_apply(&low->fact, PJ_TRUNC, 32, &phi->fact, NULL);
	pj_for_in(e, b)
		pj_set_value(c, e, low, unfolded_cast(c, e->from->body.last, pj_value(e, phi)));
	pj_replace(c, phi, unfolded_cast(c, b->body.first, low));
}

static void narrow_phis(struct pj_compiler *c)
{
	bool settled = find_wide_phis(c);
	struct pj_block *b;
	struct pj_node *phi;

	pj_for_blocks(b, c) {
		pj_for_phis(phi, b) {
			if (phi->bits == 32)
				continue;
			if (demand_of(phi)->bits <= U32_MAX || (settled && !demand_of(phi)->wide))
				narrow_phi(c, phi);
		}
	}
}

/* An operand that has the same @wanted bits as @n, or NULL. */
static struct pj_node *stand_in(const struct pj_node *n, u64 wanted)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (n->op == PJ_AND && !(wanted & ~b->fact.must))
		return a;
	if ((n->op == PJ_OR || n->op == PJ_XOR) && !(wanted & b->fact.may))
		return a;
	if ((n->op == PJ_OR || n->op == PJ_XOR) && !(wanted & a->fact.may))
		return b;
	if (pj_extended_bits(n) && fls64(wanted) <= pj_extended_bits(n))
		return a->arg[0];
	return NULL;
}

/* The low half of the 64-bit @n, which is all that is @wanted, or NULL. */
static struct pj_node *low_half(struct pj_compiler *c, struct pj_node *n, u64 wanted)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	switch (n->op) {
	case PJ_SEXT:
		return a;
	case PJ_SELECT:
		b = pj_resize(c, b, 32);
		return pj_choose(c, a, b, pj_resize(c, n->arg[2], 32));
	case PJ_SHL:
		if (b->fact.umax >= 32)
			return NULL;
		break;
	case PJ_SHR:
	case PJ_SAR:
		if (fls64(wanted) + b->fact.umax > 32)
			return NULL;
		return pj_build(c, PJ_SHR, pj_resize(c, a, 32), b);
	case PJ_ADD:
	case PJ_SUB:
	case PJ_MUL:
	case PJ_AND:
	case PJ_OR:
	case PJ_XOR:
		break;
	default:
		return NULL;
	}
	a = pj_resize(c, a, 32);
	return pj_build(c, n->op, a, pj_resize(c, b, 32));
}

/* If every bit of @n is wanted, nothing that this pass does can change it. */
static bool keeps_value(const struct pj_node *n)
{
	return n->data && !(pj_ones(n->bits) & ~demand_of(n)->bits);
}

static void narrow_node(struct pj_compiler *c, struct pj_node *n)
{
	u64 wanted = n->data ? demand_of(n)->bits : U64_MAX;
	struct pj_node *other;

	pj_resolve_args(n);
	if (!n->bits)
		return;
	pj_seek(c, n);
	n->stale = pj_is_stale(n);
	if (n->stale || !keeps_value(n))
		pj_derive(n, &n->fact);
	other = !wanted && !pj_has_effect(n) ? pj_const(c, n->bits, 0) : stand_in(n, wanted);
	if (!other && n->bits == 64 && wanted <= U32_MAX) {
		other = low_half(c, n, wanted);
		other = other ? pj_resize(c, other, 64) : NULL;
	}
	if (other)
		pj_replace(c, n, other);
	else
		pj_refold(c, n);
}

static void derive_phi(struct pj_node *phi)
{
	struct pj_edge *e;

	pj_for_in(e, phi->block) {
		if (!pj_is_back_edge(e))
			continue;
		if (!keeps_value(phi))
			pj_fact_any(&phi->fact, phi->bits);
		return;
	}
	phi->fact = pj_value(phi->block->in, phi)->fact;
	for (e = phi->block->in->next; e; e = e->next)
		pj_fact_join(&phi->fact, &pj_value(e, phi)->fact);
}

void pj_narrow(struct pj_compiler *c)
{
	struct pj_block *b;
	struct pj_node *n;

	find_demands(c);
	narrow_phis(c);
	c->numbering = true;
	c->uncounted = true;
	pj_for_blocks(b, c) {
		pj_for_phis(n, b)
			derive_phi(n);
		pj_for_body(n, b) {
			if (pj_work(c, 1))
				narrow_node(c, n);
		}
	}
}
