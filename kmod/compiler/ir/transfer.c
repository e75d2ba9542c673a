// SPDX-License-Identifier: GPL-2.0
/* What each operation computes: on constants exactly, and on facts. */
#include "ir.h"

static u64 multiply_high(u64 a, u64 b)
{
	u64 low = (u64)(u32)a * (u32)b;
	u64 cross = (a >> 32) * (u32)b + (low >> 32);
	u64 other = (b >> 32) * (u32)a + (u32)cross;

	return (a >> 32) * (b >> 32) + (cross >> 32) + (other >> 32);
}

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
		return bits == 32 ? a * b >> 32 : multiply_high(a, b);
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

/* The value is one of @first to @first + @span, wrapping. */
static void within(struct pj_known *f, u64 first, u64 span)
{
	u64 mask = pj_ones(f->bits);
	s64 signed_first = pj_signed(first, f->bits);

	first &= mask;
	if (span <= mask - first) {
		f->umin = max(f->umin, first);
		f->umax = min(f->umax, first + span);
	}
	if (span <= (mask >> 1) - signed_first) {
		f->smin = max(f->smin, signed_first);
		f->smax = min_t(s64, f->smax, signed_first + span);
	}
}

static void point_like(struct pj_known *f, const struct pj_known *pointer, s64 low, s64 high)
{
	/* Further apart, two offsets could stand for the same value. */
	s64 limit = f->bits == 32 ? 1 << 30 : PJ_SMALL;

	/* So far below, it is more likely that another address is being subtracted. */
	if (!pointer->base || low < max_t(s64, -limit, S32_MIN) || high > limit)
		return;
	f->low = pointer->low + low;
	f->high = pointer->high + high;
	if (f->low >= -limit && f->high <= limit) {
		f->base = pointer->base;
		f->base_bits = pointer->base_bits;
	}
}

static void sum(struct pj_known *f, const struct pj_known *a, const struct pj_known *b,
		bool subtract)
{
	/* Every carry is known where the least and the greatest sum agree on it. */
	u64 least = subtract ? a->must - b->may : a->must + b->must;
	u64 most = subtract ? a->may - b->must : a->may + b->may;
	u64 unknown = (least ^ most) | (a->may ^ a->must) | (b->may ^ b->must);
	u64 span;

	f->must = least & ~unknown & f->may;
	f->may &= least | unknown;
	if (!check_add_overflow(a->umax - a->umin, b->umax - b->umin, &span))
		within(f, subtract ? a->umin - b->umax : a->umin + b->umin, span);
	if (!check_add_overflow((u64)a->smax - a->smin, (u64)b->smax - b->smin, &span))
		within(f, subtract ? (u64)a->smin - b->smax : (u64)a->smin + b->smin, span);

	if (subtract && a->base && a->base == b->base)
		within(f, a->low - b->high, a->high - a->low + b->high - b->low);
	else if (subtract && !b->base && b->smin != S64_MIN)
		point_like(f, a, -b->smax, -b->smin);
	else if (!subtract && !b->base)
		point_like(f, a, b->smin, b->smax);
	else if (!subtract && !a->base)
		point_like(f, b, a->smin, a->smax);
}

static void product(struct pj_known *f, const struct pj_known *a, const struct pj_known *b)
{
	u64 most;

	if (!a->may || !b->may) {
		f->may = 0;
		return;
	}
	/* Trailing zeros add up. */
	f->may &= ~pj_mask(__ffs64(a->may) + __ffs64(b->may));
	if (!check_mul_overflow(a->umax, b->umax, &most)) {
		within(f, a->umin * b->umin, most - a->umin * b->umin);
	} else if (pj_fits_s32(a) && pj_fits_s32(b)) {
		/* The extremes lie at the corners. */
		s64 corners[] = { a->smin * b->smin, a->smin * b->smax,
				  a->smax * b->smin, a->smax * b->smax };
		s64 least = S64_MAX, greatest = S64_MIN;

		for (unsigned int i = 0; i < ARRAY_SIZE(corners); i++) {
			least = min(least, corners[i]);
			greatest = max(greatest, corners[i]);
		}
		within(f, least, (u64)greatest - least);
	}
}

/* For an operation that only moves bits about. */
static void permute(struct pj_known *f, enum pj_op op, const struct pj_known *a, u64 count)
{
	f->may = pj_evaluate(op, f->bits, a->may, count);
	f->must = pj_evaluate(op, f->bits, a->must, count);
}

static void shift(struct pj_known *f, enum pj_op op, const struct pj_known *a,
		  const struct pj_known *count)
{
	unsigned int least = count->umin, most = count->umax;

	/* Only speculation brings such a count, and nothing uses the result. */
	if (count->umax >= f->bits)
		return;
	if (least == most)
		permute(f, op, a, least);
	if (op == PJ_SHR) {
		f->umin = a->umin >> most;
		f->umax = a->umax >> least;
	} else if (op == PJ_SAR) {
		f->smin = a->smin >> (a->smin < 0 ? least : most);
		f->smax = a->smax >> (a->smax < 0 ? most : least);
	} else if (op == PJ_SHL) {
		u64 span = (u64)a->smax - a->smin;

		/* "x | -x" has every bit from the lowest of x upwards. */
		f->may &= (a->may | -a->may) << least;
		if (a->umax <= pj_ones(f->bits) >> most)
			within(f, a->umin << least, (a->umax << most) - (a->umin << least));
		else if (least == most && span <= U64_MAX >> most)
			within(f, (u64)a->smin << most, span << most);
	}
}

/* The commonest operation in bytecode. Its result is as tight as its operand. */
static void zero_extend(struct pj_known *f, const struct pj_known *a)
{
	*f = *a;
	f->bits = 64;
	f->smin = a->umin;
	f->smax = a->umax;
	if (!pj_offset_is_exact(a))
		f->base = PJ_NO_REGION;
}

static void resize(struct pj_known *f, enum pj_op op, const struct pj_known *a)
{
	permute(f, op, a, 0);
	within(f, a->smin, (u64)a->smax - a->smin);
	if (op == PJ_TRUNC) {
		within(f, a->umin, a->umax - a->umin);
		point_like(f, a, 0, 0);
	}
}

static void logic(struct pj_known *f, enum pj_op op, const struct pj_known *a,
		  const struct pj_known *b)
{
	if (op == PJ_AND) {
		f->may = a->may & b->may;
		f->must = a->must & b->must;
		f->umax = min(a->umax, b->umax);
	} else if (op == PJ_OR) {
		f->may = a->may | b->may;
		f->must = a->must | b->must;
		f->umin = max(a->umin, b->umin);
		if (a->umax < f->umax - b->umax)
			f->umax = a->umax + b->umax;
	} else {
		f->may = (a->may | b->may) & ~(a->must & b->must);
		f->must = (a->must & ~b->may) | (b->must & ~a->may);
	}
}

void pj_known_apply(struct pj_known *f, unsigned int op, unsigned int bits,
		    const struct pj_known *a, const struct pj_known *b)
{
	if (pj_known_is_const(a) && (!b || pj_known_is_const(b))) {
		pj_known_const(f, bits, pj_evaluate(op, bits, a->umin, b ? b->umin : 0));
		return;
	}
	if (op == PJ_ZEXT) {
		zero_extend(f, a);
		return;
	}
	pj_known_any(f, bits);
	switch (op) {
	case PJ_ADD:
	case PJ_SUB:
		sum(f, a, b, op == PJ_SUB);
		break;
	case PJ_MUL:
		product(f, a, b);
		break;
	case PJ_MULHI:
		f->umax = pj_evaluate(op, bits, a->umax, b->umax);
		break;
	case PJ_UDIV:
		f->umax = quotient(a->umax, b->umin ?: 1);
		break;
	case PJ_QUOTIENT:
		if (b->umin)
			f->umax = quotient(a->umax, b->umin);
		break;
	case PJ_UMOD:
		f->umax = b->umin ? min(a->umax, b->umax - 1) : a->umax;
		break;
	case PJ_AND:
	case PJ_OR:
	case PJ_XOR:
		logic(f, op, a, b);
		break;
	case PJ_SHL:
	case PJ_SHR:
	case PJ_SAR:
	case PJ_ROR:
		shift(f, op, a, b);
		break;
	case PJ_SWAP16:
	case PJ_SWAP:
		permute(f, op, a, 0);
		break;
	case PJ_CLZ:
	case PJ_POPCOUNT:
		f->umax = bits;
		break;
	case PJ_SEXT:
	case PJ_TRUNC:
		resize(f, op, a);
		break;
	}
	/* Only code that never runs has no values, and any fact will do there. */
	if (!pj_known_normalize(f))
		pj_known_any(f, bits);
}

static void infer_compare(const struct pj_node *n, struct pj_known *f)
{
	const struct pj_node *a = n->arg[0], *b = n->arg[1];
	int verdict = -1;

	if (n->op == PJ_CMP) {
		unsigned int possible = PJ_EQ;

		if (a != b)
			possible = pj_known_outcomes(&a->known, &b->known, n->cond & PJ_SIGNED);
		verdict = pj_decide(n->cond, possible);
	}
	pj_known_const(f, 32, verdict > 0);
	if (verdict < 0) {
		f->may = 1;
		f->umax = 1;
		f->smax = 1;
	}
}

/* An arm that is an operand of the test gains from it, as in min and max. */
static void infer_arm(const struct pj_node *select, bool taken, struct pj_known *f)
{
	const struct pj_node *test = select->arg[0], *arm = pj_select_arm(select, taken);
	unsigned int side = test->arg[1] == arm;
	struct pj_known other;
	unsigned int cond;

	*f = arm->known;
	if (test->op != PJ_CMP || test->arg[side] != arm)
		return;
	other = test->arg[!side]->known;
	cond = pj_cond_if(test->cond, taken);
	if (!pj_known_constrain(side ? pj_swap_cond(cond) : cond, f, &other))
		*f = arm->known;
}

static void infer_select(const struct pj_node *n, struct pj_known *f)
{
	struct pj_known other;

	infer_arm(n, true, f);
	infer_arm(n, false, &other);
	pj_known_join(f, &other);
}

static void infer_assumed(const struct pj_node *n, struct pj_known *f)
{
	const struct pj_assumption *assumed = &n->assumption;

	if (pj_assumes_length(n))
		pj_known_range(f, n->bits, 0, assumed->max_length);
	else
		pj_known_pointer(f, n->bits, assumed->region, assumed->alignment,
				 assumed->remainder);
}

static void infer_load(const struct pj_node *n, struct pj_known *f)
{
	u64 mask = pj_mask(8 * n->access.size);

	if (n->access.flags & PJ_PACKET_POINTER) {
		pj_known_pointer(f, n->bits, PJ_PACKET, 1, 0);
		return;
	}
	pj_known_any(f, n->bits);
	if (8 * n->access.size == n->bits)
		return;
	if (n->access.flags & PJ_SIGN_EXTENDS) {
		f->smax = mask >> 1;
		f->smin = ~f->smax;
	} else {
		f->may = mask;
		f->umax = mask;
		f->smin = 0;
		f->smax = mask;
	}
}

/* What is known of @n, from what is known of its operands. Not for phis and floating nodes. */
void pj_infer(const struct pj_node *n, struct pj_known *f)
{
	switch (n->op) {
	case PJ_CMP:
	case PJ_CMP_PAIR:
		infer_compare(n, f);
		break;
	case PJ_SELECT:
		infer_select(n, f);
		break;
	case PJ_LOAD:
		infer_load(n, f);
		break;
	case PJ_ASSUME:
		infer_assumed(n, f);
		break;
	case PJ_PARAMETER:
		*f = n->known;
		break;
	case PJ_COPY:
		*f = n->arg[0]->known;
		break;
	default:
		if (pj_is_pure(n) && n->argc <= 2)
			pj_known_apply(f, n->op, n->bits, &n->arg[0]->known,
				       n->arg[1] ? &n->arg[1]->known : NULL);
		else
			pj_known_any(f, n->bits);
	}
}

/* Adds what the operands now show to what is known of @n. Returns true if that is news. */
bool pj_refine_known(struct pj_node *n)
{
	struct pj_known __uninitialized f;

	if (!pj_is_pure(n))
		return false;
	pj_infer(n, &f);
	return !pj_known_contains(&f, &n->known) && pj_known_try_intersect(&n->known, &f);
}
