// SPDX-License-Identifier: GPL-2.0
/*
 * Algebraic simplification of single nodes. In the canonical form a constant is the second
 * operand and is applied last, and an operation that needs only 32 bits has 32.
 */
#include "ir.h"

/* Changes @n in place to "a op b", which must have the same value. Returns true. */
bool pj_morph(struct pj_compiler *c, struct pj_node *n, enum pj_op op, struct pj_node *a,
	      struct pj_node *b)
{
	n->op = op;
	pj_set_args(c, n, a, b);
	return true;
}

static bool morph_imm(struct pj_compiler *c, struct pj_node *n, enum pj_op op, struct pj_node *a,
		      u64 value)
{
	return pj_morph(c, n, op, a, pj_operand(c, op, a, value));
}

/* Identities of SUB and XOR: "(x @inverse y) op y", "x op x" and "x op 0". */
static struct pj_node *cancel(struct pj_compiler *c, struct pj_node *n, enum pj_op inverse)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	struct pj_node *rest = pj_combined_with(a, inverse, b);

	if (rest)
		return rest;
	if (a == b)
		return pj_const(c, n->bits, 0);
	return pj_is(b, 0) ? a : NULL;
}

/* If one operand's bits are a subset of the other's, AND gives it and OR gives the other. */
static struct pj_node *subset_identity(struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (a == b || !(a->known.may & ~b->known.must))
		return n->op == PJ_AND ? a : b;
	if (!(b->known.may & ~a->known.must))
		return n->op == PJ_AND ? b : a;
	return NULL;
}

static struct pj_node *shift_identity(struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *count = n->arg[1];
	const struct pj_known *before;
	s64 limit;

	/* Too large a count comes only from speculation, whose result is not used. */
	if (pj_is(count, 0) || count->known.umin >= n->bits)
		return a;
	if (n->op != PJ_SAR || !pj_with_const(a, PJ_SHL) || a->arg[1] != count)
		return NULL;
	/* A sign extension of a value that fits already. */
	before = &a->arg[0]->known;
	limit = pj_ones(n->bits) >> 1 >> (count->imm & 63);
	return before->smax <= limit && before->smin >= ~limit ? a->arg[0] : NULL;
}

/* Returns a node that exists already, or a constant, with @n's value; or NULL. */
struct pj_node *pj_identity(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (!pj_is_pure(n))
		return n->op == PJ_LOAD ? pj_fold_load(c, n) : NULL;
	if (pj_known_is_const(&n->known))
		return pj_const(c, n->bits, n->known.umin);
	if (pj_ops[n->op].traits & PJ_COMMUTES && pj_is_const(a)) {
		swap(a, b);
		pj_set_args(c, n, a, b);
	}

	switch (n->op) {
	case PJ_ADD:
		if (b->op == PJ_SUB && b->arg[1] == a)
			return b->arg[0];
		if (a->op == PJ_SUB && a->arg[1] == b)
			return a->arg[0];
		return pj_is(b, 0) ? a : NULL;
	case PJ_SUB:
		return cancel(c, n, PJ_ADD);
	case PJ_XOR:
		return cancel(c, n, PJ_XOR);
	case PJ_MUL:
	case PJ_UDIV:
	case PJ_SDIV:
		if (pj_is(b, 1))
			return a;
		return pj_is(b, 0) ? b : NULL;
	case PJ_UMOD:
		return a->known.umax < b->known.umin ? a : NULL;
	case PJ_AND:
	case PJ_OR:
		return subset_identity(n);
	case PJ_SHL:
	case PJ_SHR:
	case PJ_SAR:
	case PJ_ROR:
		return shift_identity(n);
	case PJ_SWAP:
		return a->op == PJ_SWAP ? a->arg[0] : NULL;
	case PJ_ZEXT:
		return a->op == PJ_TRUNC && pj_fits_u32(&a->arg[0]->known) ? a->arg[0] : NULL;
	case PJ_SEXT:
		return a->op == PJ_TRUNC && pj_fits_s32(&a->arg[0]->known) ? a->arg[0] : NULL;
	case PJ_TRUNC:
		return pj_is_extension(a) ? a->arg[0] : NULL;
	case PJ_CMP:
		if (n->cond == PJ_NE && pj_is(b, 0) && pj_is_compare(a))
			return a;
		return NULL;
	case PJ_SELECT:
		if (pj_known_is_const(&a->known))
			return pj_select_arm(n, a->known.umin);
		if (n->bits == 32 && pj_is(b, 1) && pj_is(n->arg[2], 0))
			return a;
		return b == n->arg[2] ? b : NULL;
	default:
		return NULL;
	}
}

static struct pj_node *low_half(struct pj_compiler *c, struct pj_node *n)
{
	return n->bits == 32 ? n : pj_plain(c, PJ_TRUNC, n, NULL);
}

/* Makes @n the @extension of a 32-bit operation, which must give the same value. */
static bool narrow(struct pj_compiler *c, struct pj_node *n, enum pj_op extension)
{
	struct pj_node *a = low_half(c, n->arg[0]), *b = low_half(c, n->arg[1]);

	return pj_morph(c, n, extension, pj_plain(c, n->op, a, b), NULL);
}

/* If @n is @x shifted left by a constant, that count; else -1. */
static int left_shift_of(const struct pj_node *n, const struct pj_node *x)
{
	int count;

	if (pj_with_const(n, PJ_SHL) && n->arg[0] == x)
		return n->arg[1]->imm;
	/* clang folds the shift of a product into its constant. */
	if (!pj_with_const(n, PJ_MUL) || !pj_with_const(x, PJ_MUL) || n->arg[0] != x->arg[0] ||
	    !n->arg[1]->imm || !x->arg[1]->imm)
		return -1;
	count = __ffs64(n->arg[1]->imm) - __ffs64(x->arg[1]->imm);
	return count > 0 && pj_is(n->arg[1], x->arg[1]->imm << count) ? count : -1;
}

static bool rewrite_rotation(struct pj_compiler *c, struct pj_node *n)
{
	for (unsigned int side = 0; side < 2; side++) {
		struct pj_node *right = n->arg[side], *left = n->arg[!side];

		if (pj_with_const(right, PJ_SHR) &&
		    left_shift_of(left, right->arg[0]) == n->bits - (int)right->arg[1]->imm)
			return pj_morph(c, n, PJ_ROR, right->arg[0], right->arg[1]);
	}
	return false;
}

/* A heuristic. A packet pointer has no base, but its range excludes the first page. */
static bool looks_like_pointer(const struct pj_known *k)
{
	return k->base || (k->umin >= PJ_LOW_GAP / 2 && k->umax > S32_MAX);
}

/* Should the constant of the operand @n be added after @sum? It is often free in an address. */
static bool should_reassociate(const struct pj_node *n, const struct pj_node *sum)
{
	return pj_with_const(n, PJ_ADD) &&
	       (pj_has_one_use(n) || looks_like_pointer(&n->known) ||
		looks_like_pointer(&sum->known));
}

static bool rewrite_sum(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	bool subtract = n->op == PJ_SUB;

	if (pj_is_const(b)) {
		if (subtract)
			return morph_imm(c, n, PJ_ADD, a, -b->imm);
		if (a->op == PJ_SUB && pj_is_const(a->arg[0]))
			return pj_morph(c, n, PJ_SUB, pj_const(c, n->bits, a->arg[0]->imm + b->imm),
					a->arg[1]);
		return false;
	}
	if (pj_is_negation(b))
		return pj_morph(c, n, subtract ? PJ_ADD : PJ_SUB, a, b->arg[1]);
	if (!subtract && pj_is_negation(a))
		return pj_morph(c, n, PJ_SUB, b, a->arg[1]);
	if (should_reassociate(a, n))
		return pj_morph(c, n, PJ_ADD, pj_plain(c, n->op, a->arg[0], b), a->arg[1]);
	if (should_reassociate(b, n))
		return morph_imm(c, n, PJ_ADD, pj_plain(c, n->op, a, b->arg[0]),
				 subtract ? -b->arg[1]->imm : b->arg[1]->imm);
	return !subtract && rewrite_rotation(c, n);
}

static bool rewrite_logic(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (n->op == PJ_XOR && a->op == PJ_CMP && pj_is(b, 1)) {
		n->cond = pj_invert(a->cond);
		return pj_morph(c, n, PJ_CMP, a->arg[0], a->arg[1]);
	}
	/* clang adds a small offset to an aligned pointer with an OR. */
	if (n->op == PJ_OR && (a->known.base || b->known.base) && !(a->known.may & b->known.may))
		return pj_morph(c, n, PJ_ADD, a, b);
	if (n->op != PJ_AND && rewrite_rotation(c, n))
		return true;
	if (n->bits == 32)
		return false;
	if (pj_is_zero_extended(a) && pj_is_zero_extended(b))
		return narrow(c, n, PJ_ZEXT);
	if (n->op == PJ_AND && (pj_is_zero_extended(a) || pj_is_zero_extended(b)))
		return narrow(c, n, PJ_ZEXT);
	return false;
}

/* Can the shift @n be done before the extension that it shifts? */
static bool commutes_with_extension(const struct pj_node *n)
{
	enum pj_op extension = n->arg[0]->op;

	if (n->arg[1]->known.umax >= 32)
		return false;
	switch (n->op) {
	case PJ_SHL:
		return extension == PJ_ZEXT && n->known.umax <= S32_MAX;
	case PJ_SHR:
		return extension == PJ_ZEXT;
	case PJ_SAR:
		return extension == PJ_SEXT;
	default:
		return false;
	}
}

/* Two shifts in a row, both by constants. */
static bool rewrite_shift_pair(struct pj_compiler *c, struct pj_node *n)
{
	unsigned int first_count = n->arg[0]->arg[1]->imm, count = n->arg[1]->imm;
	unsigned int total = first_count + count, top = n->bits - 1;
	enum pj_op first = n->arg[0]->op, second = n->op;
	struct pj_node *x = n->arg[0]->arg[0];

	if (first == second && second == PJ_ROR)
		return morph_imm(c, n, PJ_ROR, x, total % n->bits);
	if (first == second && (total <= top || second == PJ_SAR))
		return morph_imm(c, n, second, x, min(total, top));

	/* Bytecode extends a low half by shifting left by 32, and then right. */
	if (first == PJ_SHL && first_count == 32 && count >= 32 &&
	    (second == PJ_SHR || second == PJ_SAR)) {
		x = pj_plain_imm(c, second, low_half(c, x), count - 32);
		return pj_morph(c, n, second == PJ_SHR ? PJ_ZEXT : PJ_SEXT, x, NULL);
	}

	/* Opposite shifts by the same count only clear bits. */
	if (first == PJ_SHL && second == PJ_SHR && first_count == count)
		return morph_imm(c, n, PJ_AND, x, pj_ones(n->bits) >> count);
	if ((first == PJ_SHR || first == PJ_SAR) && second == PJ_SHL && first_count == count)
		return morph_imm(c, n, PJ_AND, x, U64_MAX << count);

	/* An arithmetic shift keeps the sign bit. */
	if (first == PJ_SAR && second == PJ_SHR && count == top)
		return morph_imm(c, n, PJ_SHR, x, count);
	return false;
}

static bool rewrite_shift(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *count = n->arg[1];

	if (n->op == PJ_SAR && a->known.smin >= 0)
		return pj_morph(c, n, PJ_SHR, a, count);
	if (commutes_with_extension(n))
		return narrow(c, n, a->op);
	if (pj_is_const(count) && pj_is_shift(a->op) && pj_is_const(a->arg[1]))
		return rewrite_shift_pair(c, n);
	return false;
}

static bool is_power_of_two(const struct pj_node *n)
{
	return pj_is_const(n) && hweight64(n->imm) == 1;
}

static bool rewrite_division(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (n->op == PJ_SDIV || n->op == PJ_SMOD)
		return a->known.smin >= 0 && b->known.smin >= 0 &&
		       pj_morph(c, n, n->op == PJ_SDIV ? PJ_UDIV : PJ_UMOD, a, b);
	if (is_power_of_two(b) && n->op == PJ_UDIV)
		return morph_imm(c, n, PJ_SHR, a, __ffs64(b->imm));
	if (is_power_of_two(b))
		return morph_imm(c, n, PJ_AND, a, b->imm - 1);
	return n->bits == 64 && pj_fits_u32(&a->known) && pj_fits_u32(&b->known) &&
	       narrow(c, n, PJ_ZEXT);
}

/* Swapping, combining with a constant and swapping back needs no swap. */
static bool rewrite_swap(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *unswapped;
	u64 mask = n->op == PJ_SWAP16 ? U16_MAX : U64_MAX;

	if (a->op == PJ_SWAP16 && n->op == PJ_SWAP16)
		return morph_imm(c, n, PJ_AND, a->arg[0], mask);
	/* clang swaps 64 bits to get at 32. */
	if (n->op == PJ_SWAP && a->op == PJ_ZEXT) {
		a = pj_plain(c, PJ_ZEXT, pj_plain(c, PJ_SWAP, a->arg[0], NULL), NULL);
		return morph_imm(c, n, PJ_SHL, a, 32);
	}
	if (!pj_is_bitwise(a->op) || !pj_is_const(a->arg[1]) || a->arg[0]->op != n->op)
		return false;
	unswapped = pj_plain_imm(c, PJ_AND, a->arg[0]->arg[0], mask);
	return morph_imm(c, n, a->op, unswapped, pj_evaluate(n->op, n->bits, a->arg[1]->imm, 0));
}

static bool is_associative(enum pj_op op)
{
	return op == PJ_ADD || op == PJ_MUL || pj_is_bitwise(op);
}

/* Is @n "(x + table) + field"? Merged, each field would need its own 64-bit constant. */
static bool is_field_of_entry(const struct pj_compiler *c, const struct pj_node *n)
{
	return n->op == PJ_ADD && c->word_bits == 64 && n->arg[1]->imm <= S16_MAX &&
	       !pj_fits_s32(&n->arg[0]->arg[1]->known);
}

/* Does any rule for @n ask whether an operand has other uses? */
bool pj_has_sole_user_rules(const struct pj_node *n)
{
	return n->op == PJ_CMP || ((n->op == PJ_ADD || n->op == PJ_SUB) && !pj_is_const(n->arg[1]));
}

/* Returns true if it changed @n in place. */
bool pj_rewrite(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];

	if (is_associative(n->op) && pj_is_const(b) && pj_with_const(a, n->op) &&
	    !is_field_of_entry(c, n))
		return morph_imm(c, n, n->op, a->arg[0],
				 pj_evaluate(n->op, n->bits, a->arg[1]->imm, b->imm));

	switch (n->op) {
	case PJ_ADD:
	case PJ_SUB:
		return rewrite_sum(c, n);
	case PJ_MUL:
		if (pj_is(b, -1))
			return pj_morph(c, n, PJ_SUB, pj_const(c, n->bits, 0), a);
		return is_power_of_two(b) && morph_imm(c, n, PJ_SHL, a, __ffs64(b->imm));
	case PJ_UDIV:
	case PJ_UMOD:
	case PJ_SDIV:
	case PJ_SMOD:
		return rewrite_division(c, n);
	case PJ_AND:
	case PJ_OR:
	case PJ_XOR:
		return rewrite_logic(c, n);
	case PJ_SHL:
	case PJ_SHR:
	case PJ_SAR:
	case PJ_ROR:
		return rewrite_shift(c, n);
	case PJ_SWAP16:
	case PJ_SWAP:
		return rewrite_swap(c, n);
	case PJ_SEXT:
		return a->known.smin >= 0 && pj_morph(c, n, PJ_ZEXT, a, NULL);
	case PJ_ADD_HIGH:
		/* Without a carry or a borrow, only the high halves matter. */
		return a->known.umax + b->known.umax <= U32_MAX &&
		       pj_morph(c, n, PJ_ADD, n->arg[2], n->arg[3]);
	case PJ_SUB_HIGH:
		return a->known.umin >= b->known.umax &&
		       pj_morph(c, n, PJ_SUB, n->arg[2], n->arg[3]);
	case PJ_CMP:
	case PJ_CMP_PAIR:
		return pj_rewrite_compare(c, n);
	case PJ_SELECT:
		return pj_rewrite_select(c, n);
	default:
		return false;
	}
}
