// SPDX-License-Identifier: GPL-2.0
/* Constant evaluation, and the transfer functions on abstract values. */
#include "ir.h"

static u64 quotient(u64 a, u64 b)
{
	return b ? div64_u64(a, b) : 0;
}

static u64 signed_quotient(s64 a, s64 b)
{
	u64 magnitude = quotient(a < 0 ? -(u64)a : (u64)a, b < 0 ? -(u64)b : (u64)b);

	return (a < 0) != (b < 0) ? -magnitude : magnitude;
}

static u64 evaluate(enum pj_op op, unsigned int bits, u64 a, u64 b)
{
	unsigned int count = b & (bits - 1);

	switch (op) {
	case PJ_ADD:
		return a + b;
	case PJ_SUB:
		return a - b;
	case PJ_MUL:
		return a * b;
	case PJ_MULHI:
		return bits == 32 ? a * b >> 32 : mul_u64_u64_shr(a, b, 64);
	case PJ_UDIV:
	case PJ_QUOTIENT:
		return quotient(a, b);
	case PJ_UMOD:
		return a - quotient(a, b) * b;
	case PJ_SDIV:
		return signed_quotient(pj_signed(a, bits), pj_signed(b, bits));
	case PJ_SMOD:
		return a - signed_quotient(pj_signed(a, bits), pj_signed(b, bits)) * b;
	case PJ_AND:
		return a & b;
	case PJ_OR:
		return a | b;
	case PJ_XOR:
		return a ^ b;
	case PJ_SHL:
		return a << count;
	case PJ_SHR:
		return a >> count;
	case PJ_SAR:
		return pj_signed(a, bits) >> count;
	case PJ_ROR:
		return a >> count | a << (-count & (bits - 1));
	case PJ_SWAP16:
		return swab16((u16)a);
	case PJ_SWAP:
		return bits == 32 ? swab32((u32)a) : swab64(a);
	case PJ_CLZ:
		return bits - fls64(a);
	case PJ_POPCOUNT:
		return hweight64(a);
	case PJ_SEXT:
		return (s32)a;
	default:
		return a;
	}
}

/* For an operation of one or two operands, whose result has @bits bits. */
u64 pj_evaluate(unsigned int op, unsigned int bits, u64 a, u64 b)
{
	return evaluate(op, bits, a, b) & pj_ones(bits);
}

/* Restricts @k to the values from @first to @first + @span, which may wrap. */
static void restrict_to(struct pj_known *k, u64 first, u64 span)
{
	u64 mask = pj_ones(k->bits);
	s64 signed_first = pj_signed(first, k->bits);

	first &= mask;
	if (span <= mask - first) {
		k->umin = max(k->umin, first);
		k->umax = min(k->umax, first + span);
	}
	if (span <= (mask >> 1) - signed_first) {
		k->smin = max(k->smin, signed_first);
		k->smax = min_t(s64, k->smax, signed_first + span);
	}
}

/* Gives @k the base of @pointer, with @low to @high added to its offset. */
static void set_base(struct pj_known *k, const struct pj_known *pointer, s64 low, s64 high)
{
	/* Beyond this, two offsets could stand for the same value. */
	s64 limit = k->bits == 32 ? 1 << 30 : PJ_SMALL;

	/* A large negative addend is more likely the subtraction of another address. */
	if (!pointer->base || low < max_t(s64, -limit, S32_MIN) || high > limit)
		return;
	k->low = pointer->low + low;
	k->high = pointer->high + high;
	if (k->low >= -limit && k->high <= limit) {
		k->base = pointer->base;
		k->base_bits = pointer->base_bits;
	}
}

static void transfer_sum(struct pj_known *k, const struct pj_known *a, const struct pj_known *b,
			 bool subtract)
{
	/* Every carry is known where the least and the greatest sum agree on it. */
	u64 least = subtract ? a->must - b->may : a->must + b->must;
	u64 most = subtract ? a->may - b->must : a->may + b->may;
	u64 unknown = (least ^ most) | (a->may ^ a->must) | (b->may ^ b->must);
	u64 span;

	k->must = least & ~unknown & k->may;
	k->may &= least | unknown;
	if (subtract && a->base && a->base == b->base)
		restrict_to(k, a->low - b->high, a->high - a->low + b->high - b->low);
	else if (subtract && !b->base && b->smin != S64_MIN)
		set_base(k, a, -b->smax, -b->smin);
	else if (!subtract && !b->base)
		set_base(k, a, b->smin, b->smax);
	else if (!subtract && !a->base)
		set_base(k, b, a->smin, a->smax);

	/* A pointer's range follows from its offset. */
	if (pj_offset_is_exact(k))
		return;
	if (!check_add_overflow(a->umax - a->umin, b->umax - b->umin, &span))
		restrict_to(k, subtract ? a->umin - b->umax : a->umin + b->umin, span);
	if (!check_add_overflow((u64)a->smax - a->smin, (u64)b->smax - b->smin, &span))
		restrict_to(k, subtract ? (u64)a->smin - b->smax : (u64)a->smin + b->smin, span);
}

static void transfer_product(struct pj_known *k, const struct pj_known *a, const struct pj_known *b)
{
	u64 most;

	if (!a->may || !b->may) {
		k->may = 0;
		return;
	}
	/* Trailing zeros add up. */
	k->may &= ~pj_mask(__ffs64(a->may) + __ffs64(b->may));
	if (!check_mul_overflow(a->umax, b->umax, &most)) {
		restrict_to(k, a->umin * b->umin, most - a->umin * b->umin);
	} else if (pj_fits_s32(a) && pj_fits_s32(b)) {
		/* The extremes lie at the corners. */
		s64 corners[] = { a->smin * b->smin, a->smin * b->smax,
				  a->smax * b->smin, a->smax * b->smax };
		s64 least = S64_MAX, greatest = S64_MIN;

		for (unsigned int i = 0; i < ARRAY_SIZE(corners); i++) {
			least = min(least, corners[i]);
			greatest = max(greatest, corners[i]);
		}
		restrict_to(k, least, (u64)greatest - least);
	}
}

/* For an operation that only moves bits about. */
static void transfer_bits(struct pj_known *k, enum pj_op op, const struct pj_known *a, u64 count)
{
	k->may = pj_evaluate(op, k->bits, a->may, count);
	k->must = pj_evaluate(op, k->bits, a->must, count);
}

static void transfer_shift(struct pj_known *k, enum pj_op op, const struct pj_known *a,
			   const struct pj_known *count)
{
	unsigned int least = count->umin, most = count->umax;

	/* Such a count arises only in speculated code, whose result is then unused. */
	if (count->umax >= k->bits)
		return;
	if (least == most)
		transfer_bits(k, op, a, least);
	if (op == PJ_SHR) {
		k->umin = a->umin >> most;
		k->umax = a->umax >> least;
	} else if (op == PJ_SAR) {
		k->smin = a->smin >> (a->smin < 0 ? least : most);
		k->smax = a->smax >> (a->smax < 0 ? most : least);
	} else if (op == PJ_SHL) {
		u64 span = (u64)a->smax - a->smin;

		/* "x | -x" has every bit from the lowest of x upwards. */
		k->may &= (a->may | -a->may) << least;
		if (a->umax <= pj_ones(k->bits) >> most)
			restrict_to(k, a->umin << least, (a->umax << most) - (a->umin << least));
		else if (least == most && span <= U64_MAX >> most)
			restrict_to(k, (u64)a->smin << most, span << most);
	}
}

/* The commonest operation in bytecode. Its result needs no normalising. */
static void transfer_zext(struct pj_known *k, const struct pj_known *a)
{
	*k = *a;
	k->bits = 64;
	k->smin = a->umin;
	k->smax = a->umax;
	if (!pj_offset_is_exact(a))
		k->base = PJ_NO_REGION;
}

static void transfer_cast(struct pj_known *k, enum pj_op op, const struct pj_known *a)
{
	transfer_bits(k, op, a, 0);
	restrict_to(k, a->smin, (u64)a->smax - a->smin);
	if (op == PJ_TRUNC) {
		restrict_to(k, a->umin, a->umax - a->umin);
		set_base(k, a, 0, 0);
	}
}

static void transfer_logic(struct pj_known *k, enum pj_op op, const struct pj_known *a,
			   const struct pj_known *b)
{
	if (op == PJ_AND) {
		k->may = a->may & b->may;
		k->must = a->must & b->must;
		k->umax = min(a->umax, b->umax);
	} else if (op == PJ_OR) {
		k->may = a->may | b->may;
		k->must = a->must | b->must;
		k->umin = max(a->umin, b->umin);
		if (a->umax < k->umax - b->umax)
			k->umax = a->umax + b->umax;
	} else {
		k->may = (a->may | b->may) & ~(a->must & b->must);
		k->must = (a->must & ~b->may) | (b->must & ~a->may);
	}
}

void pj_known_apply(struct pj_known *k, unsigned int op, unsigned int bits,
		    const struct pj_known *a, const struct pj_known *b)
{
	if (pj_known_is_const(a) && (!b || pj_known_is_const(b))) {
		pj_known_const(k, bits, pj_evaluate(op, bits, a->umin, b ? b->umin : 0));
		return;
	}
	if (op == PJ_ZEXT) {
		transfer_zext(k, a);
		return;
	}
	pj_known_any(k, bits);
	switch (op) {
	case PJ_ADD:
	case PJ_SUB:
		transfer_sum(k, a, b, op == PJ_SUB);
		break;
	case PJ_MUL:
		transfer_product(k, a, b);
		break;
	case PJ_MULHI:
		k->umax = pj_evaluate(op, bits, a->umax, b->umax);
		break;
	case PJ_UDIV:
		k->umax = quotient(a->umax, b->umin ?: 1);
		break;
	case PJ_QUOTIENT:
		if (b->umin)
			k->umax = quotient(a->umax, b->umin);
		break;
	case PJ_UMOD:
		k->umax = b->umin ? min(a->umax, b->umax - 1) : a->umax;
		break;
	case PJ_AND:
	case PJ_OR:
	case PJ_XOR:
		transfer_logic(k, op, a, b);
		break;
	case PJ_SHL:
	case PJ_SHR:
	case PJ_SAR:
	case PJ_ROR:
		transfer_shift(k, op, a, b);
		break;
	case PJ_SWAP16:
	case PJ_SWAP:
		transfer_bits(k, op, a, 0);
		break;
	case PJ_CLZ:
	case PJ_POPCOUNT:
		k->umax = bits;
		break;
	case PJ_SEXT:
	case PJ_TRUNC:
		transfer_cast(k, op, a);
		break;
	}
	/* An empty set means unreachable code, where any value will do. */
	if (!pj_known_normalize(k))
		pj_known_any(k, bits);
}

static void infer_compare(const struct pj_node *n, struct pj_known *k)
{
	const struct pj_node *a = n->arg[0], *b = n->arg[1];
	int verdict = -1;

	if (n->op == PJ_CMP) {
		unsigned int possible = PJ_EQ;

		if (a != b)
			possible = pj_known_outcomes(&a->known, &b->known, n->cond & PJ_SIGNED);
		verdict = pj_decide(n->cond, possible);
	}
	pj_known_const(k, 32, verdict > 0);
	if (verdict < 0) {
		k->may = 1;
		k->umax = 1;
		k->smax = 1;
	}
}

/* The condition refines an arm that is one of its operands, as in min and max. */
static void infer_arm(const struct pj_node *select, bool taken, struct pj_known *k)
{
	const struct pj_node *test = select->arg[0], *arm = pj_select_arm(select, taken);
	unsigned int side = test->arg[1] == arm;
	struct pj_known other;
	unsigned int cond;

	*k = arm->known;
	if (test->op != PJ_CMP || test->arg[side] != arm)
		return;
	other = test->arg[!side]->known;
	cond = pj_cond_if(test->cond, taken);
	if (!pj_known_constrain(side ? pj_swap_cond(cond) : cond, k, &other))
		*k = arm->known;
}

static void infer_select(const struct pj_node *n, struct pj_known *k)
{
	struct pj_known other;

	infer_arm(n, true, k);
	infer_arm(n, false, &other);
	pj_known_join(k, &other);
}

static void infer_phi(const struct pj_node *phi, struct pj_known *k)
{
	pj_for_in(e, phi->block) {
		if (pj_is_back_edge(e)) {
			pj_known_any(k, phi->bits);
			return;
		}
		if (e == phi->block->in)
			*k = pj_incoming(e, phi)->known;
		else
			pj_known_join(k, &pj_incoming(e, phi)->known);
	}
}

static void infer_assumed(const struct pj_node *n, struct pj_known *k)
{
	const struct pj_assumption *assumed = &n->assumption;

	if (pj_assumes_length(n)) {
		pj_known_range(k, n->bits, 0, assumed->max_length);
	} else if (assumed->is_object) {
		pj_known_range(k, n->bits, PJ_LOW_GAP, pj_ones(n->bits) - PJ_LOW_GAP);
		k->may &= ~3ULL;
	} else {
		pj_known_pointer(k, n->bits, assumed->region, assumed->alignment,
				 assumed->remainder);
	}
}

static void infer_load(const struct pj_node *n, struct pj_known *k)
{
	u64 mask = pj_mask(8 * n->access.size);

	if (n->access.flags & PJ_PACKET_POINTER) {
		pj_known_pointer(k, n->bits, PJ_PACKET, 1, 0);
		return;
	}
	pj_known_any(k, n->bits);
	if (8 * n->access.size == n->bits)
		return;
	if (n->access.flags & PJ_SIGN_EXTENDS) {
		k->smax = mask >> 1;
		k->smin = ~k->smax;
	} else {
		k->may = mask;
		k->umax = mask;
		k->smin = 0;
		k->smax = mask;
	}
}

/* Computes what is known of @n from its operands. @n must not be floating. */
void pj_infer(const struct pj_node *n, struct pj_known *k)
{
	switch (n->op) {
	case PJ_CMP:
	case PJ_CMP_PAIR:
		infer_compare(n, k);
		break;
	case PJ_SELECT:
		infer_select(n, k);
		break;
	case PJ_PHI:
		infer_phi(n, k);
		break;
	case PJ_LOAD:
		infer_load(n, k);
		break;
	case PJ_ASSUME:
		infer_assumed(n, k);
		break;
	case PJ_PARAMETER:
		*k = n->known;
		break;
	case PJ_COPY:
		*k = n->arg[0]->known;
		break;
	default:
		if (pj_is_pure(n) && n->argc <= 2)
			pj_known_apply(k, n->op, n->bits, &n->arg[0]->known,
				       n->arg[1] ? &n->arg[1]->known : NULL);
		else
			pj_known_any(k, n->bits);
	}
}

/* Refines n->known from the operands. Returns true if that changed it. */
bool pj_refine_known(struct pj_node *n)
{
	struct pj_known __uninitialized k;

	if (!pj_is_pure(n))
		return false;
	pj_infer(n, &k);
	return !pj_known_contains(&k, &n->known) && pj_known_try_intersect(&n->known, &k);
}
