// SPDX-License-Identifier: GPL-2.0
/*
 * Demanded-bits analysis. An operation whose high half is not demanded gets 32 bits, and
 * masks and extensions that change no demanded bit are removed. It needs a clean graph. It
 * changes the bits that are not demanded, so it infers the known of those values again.
 */
#include "passes.h"

#define MAX_SWEEPS 8

struct demand {
	u64 bits;
	struct pj_node *next_pending;
	bool reached;			/* from a side effect; else it is dead or new */
	bool pending;
	bool wide;			/* phi: its high half may not be zero */
};

struct narrower {
	struct pj_compiler *c;
	struct demand *demands;		/* by node id */
	u32 count;
	struct pj_node *pending;
};

static struct demand *demand_of(const struct narrower *w, const struct pj_node *n)
{
	return &w->demands[n->id];
}

/* All bits of a node that this pass has built are demanded. */
static u64 demanded_bits(const struct narrower *w, const struct pj_node *n)
{
	return n->id < w->count && demand_of(w, n)->reached ? demand_of(w, n)->bits : U64_MAX;
}

/* The bits of operand @i that matter for the bits @demanded of @n. */
static u64 operand_demand(const struct pj_node *n, unsigned int i, u64 demanded)
{
	const struct pj_node *b = n->arg[1];
	bool has_const = !i && b && pj_is_const(b);	/* the other operand is a constant */
	u64 sign = BIT_ULL(n->arg[0] ? n->arg[0]->bits - 1 : 0);

	switch (n->op) {
	case PJ_ADD:
	case PJ_SUB:
	case PJ_MUL:
		/* Carries only go upwards. */
		return pj_mask(fls64(demanded));
	case PJ_AND:
		return has_const ? demanded & b->imm : demanded;
	case PJ_OR:
		return has_const ? demanded & ~b->imm : demanded;
	case PJ_XOR:
	case PJ_ZEXT:
	case PJ_TRUNC:
		return demanded;
	case PJ_SEXT:
		return demanded | (demanded > U32_MAX ? sign : 0);
	case PJ_SHL:
		if (has_const)
			return demanded >> (b->imm & 63);
		return i ? U64_MAX : pj_mask(fls64(demanded));
	case PJ_SHR:
		return has_const ? demanded << (b->imm & 63) : U64_MAX;
	case PJ_SAR:
		if (!has_const)
			return U64_MAX;
		return demanded << (b->imm & 63) | (fls64(demanded) + b->imm > n->bits ? sign : 0);
	case PJ_ROR:
		return has_const ? pj_evaluate(PJ_ROR, n->bits, demanded, -b->imm) : U64_MAX;
	case PJ_SWAP16:
	case PJ_SWAP:
		return pj_evaluate(n->op, n->bits, demanded, 0);
	case PJ_SELECT:
		return i ? demanded : U64_MAX;
	case PJ_STORE:
		return i ? pj_mask(8 * n->access.size) : U64_MAX;
	default:
		return U64_MAX;
	}
}

static void add_demand(struct narrower *w, struct pj_node *n, u64 bits)
{
	struct demand *demand = demand_of(w, n);

	if (!n->block)
		return;
	demand->reached = true;
	if (!(bits & pj_ones(n->bits) & ~demand->bits))
		return;
	demand->bits |= bits & pj_ones(n->bits);
	if (!demand->pending) {
		demand->pending = true;
		demand->next_pending = w->pending;
		w->pending = n;
	}
}

static void demand_operands(struct narrower *w, const struct pj_node *n)
{
	u64 demanded = demand_of(w, n)->bits;

	for (unsigned int i = 0; i < n->argc; i++)
		add_demand(w, n->arg[i], operand_demand(n, i, demanded));
	if (n->op != PJ_PHI)
		return;
	pj_for_in(e, n->block)
		add_demand(w, pj_incoming(e, n), demanded);
	w->c->resources.work += n->block->in_count;
}

static void find_demands(struct narrower *w)
{
	pj_for_blocks_reverse(b, w->c) {
		pj_for_body_reverse(n, b) {
			if (pj_has_effect(n))
				demand_operands(w, n);
		}
	}
	while (w->pending && pj_work(w->c, 1)) {
		const struct pj_node *n = w->pending;

		w->pending = demand_of(w, n)->next_pending;
		demand_of(w, n)->pending = false;
		demand_operands(w, n);
	}
}

static bool may_be_wide(const struct narrower *w, const struct pj_node *n)
{
	/* A phi whose high half is not demanded is about to lose it, so that half is unknown. */
	if (n->op == PJ_PHI)
		return demand_of(w, n)->wide || demand_of(w, n)->bits <= U32_MAX;
	return !pj_is_zero_extended(n);
}

static bool merges_wide_value(const struct narrower *w, const struct pj_node *phi)
{
	pj_for_in(e, phi->block) {
		if (may_be_wide(w, pj_incoming(e, phi)))
			return true;
	}
	return false;
}

/* Finds the phis that merge more than zero-extended values. Returns false if it gave up. */
static bool find_wide_phis(struct narrower *w)
{
	for (unsigned int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
		bool changed = false;

		pj_for_blocks(b, w->c) {
			pj_for_phis(phi, b) {
				if (phi->bits == 32 || demand_of(w, phi)->wide ||
				    !merges_wide_value(w, phi))
					continue;
				demand_of(w, phi)->wide = true;
				changed = true;
			}
		}
		if (!changed || !pj_has_loops(w->c))
			return true;
	}
	return false;
}

/* The cast is folded by the sweep that follows, once its operand's known is valid again. */
static struct pj_node *unfolded_cast(struct pj_compiler *c, struct pj_node *before,
				     struct pj_node *value)
{
	pj_seek(c, before);
	return pj_unfolded(c, value->bits == 64 ? PJ_TRUNC : PJ_ZEXT, value, NULL);
}

static void narrow_phi(struct pj_compiler *c, struct pj_node *phi)
{
	const struct pj_known whole = phi->known;
	struct pj_node *wide;

	pj_for_in(e, phi->block)
		pj_set_incoming(c, e, phi,
				unfolded_cast(c, e->from->body.last, pj_incoming(e, phi)));
	wide = unfolded_cast(c, phi->block->body.first, pj_const(c, 32, 0));
	pj_known_range(&wide->known, 64, 0, U32_MAX);
	pj_replace_uses(c, phi, wide);
	pj_set_arg(c, wide, 0, phi);
	phi->bits = 32;
	pj_known_apply(&phi->known, PJ_TRUNC, 32, &whole, NULL);
}

static void narrow_phis(struct narrower *w)
{
	bool found = find_wide_phis(w);

	pj_for_blocks(b, w->c) {
		pj_for_phis(phi, b) {
			const struct demand *demand = demand_of(w, phi);

			/* This also removes dead cycles of phis. */
			if (!demand->bits)
				pj_replace(w->c, phi, pj_const(w->c, phi->bits, 0));
			else if (phi->bits == 64 &&
				 (demand->bits <= U32_MAX || (found && !demand->wide)))
				narrow_phi(w->c, phi);
		}
	}
}

/* An operand that has the same @demanded bits as @n, or NULL. */
static struct pj_node *bypass(const struct pj_node *n, u64 demanded)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (n->op == PJ_AND && !(demanded & ~b->known.must))
		return a;
	if ((n->op == PJ_OR || n->op == PJ_XOR) && !(demanded & b->known.may))
		return a;
	if ((n->op == PJ_OR || n->op == PJ_XOR) && !(demanded & a->known.may))
		return b;
	if (pj_extended_bits(n) && fls64(demanded) <= pj_extended_bits(n))
		return a->arg[0];
	return NULL;
}

/* The low half of the 64-bit @n, which is all that is @demanded, or NULL. */
static struct pj_node *low_half(struct pj_compiler *c, struct pj_node *n, u64 demanded)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	switch (n->op) {
	case PJ_SEXT:
		return a;
	case PJ_SELECT:
		b = pj_resize(c, b, 32);
		return pj_build_select(c, a, b, pj_resize(c, n->arg[2], 32));
	case PJ_SHL:
		if (b->known.umax >= 32)
			return NULL;
		break;
	case PJ_SHR:
	case PJ_SAR:
		if (fls64(demanded) + b->known.umax > 32)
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

/* If every bit of @n is demanded, this pass cannot change its value. */
static bool keeps_value(const struct narrower *w, const struct pj_node *n)
{
	return n->id < w->count && !(pj_ones(n->bits) & ~demand_of(w, n)->bits);
}

static void narrow_node(struct narrower *w, struct pj_node *n)
{
	u64 demanded = demanded_bits(w, n);
	struct pj_compiler *c = w->c;
	struct pj_node *other;

	pj_seek(c, n);
	if (!keeps_value(w, n)) {
		pj_infer(n, &n->known);
		n->needs_fold = true;
		n->needs_infer = false;
	}
	pj_update_known(c, n);
	other = !demanded && !pj_has_effect(n) ? pj_const(c, n->bits, 0) : bypass(n, demanded);
	if (!other && n->bits == 64 && demanded <= U32_MAX) {
		other = low_half(c, n, demanded);
		other = other ? pj_resize(c, other, 64) : NULL;
	}
	if (other)
		pj_replace(c, n, other);
	else
		pj_refold(c, n);
}

void pj_narrow(struct pj_compiler *c)
{
	struct narrower w = {
		.c = c,
		.demands = pj_scratch_table(c, struct demand, c->graph.node_ids),
		.count = c->graph.node_ids,
	};

	c->builder.may_gain_uses = true;
	find_demands(&w);
	narrow_phis(&w);
	c->builder.numbering = true;
	pj_for_blocks(b, c) {
		pj_for_phis(n, b) {
			if (!keeps_value(&w, n))
				pj_infer(n, &n->known);
		}
		pj_for_body(n, b) {
			if (n->bits && pj_work(c, 1))
				narrow_node(&w, n);
		}
	}
}
