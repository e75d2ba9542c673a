// SPDX-License-Identifier: GPL-2.0
/* The algebra of conditions: on every number of up to 6 bits, and on edges of 32 and 64. */
#include "meaning.h"
#include "tap.h"

#define SMALL_BITS	6
#define UNION_BITS	4

typedef void law(unsigned int cond, unsigned int bits, u64 x, u64 k);

static void try_everywhere(struct rng *rng, u32 effort, law *try)
{
	for (u32 i = 0; i < CONDITION_COUNT; i++) {
		for (unsigned int bits = 1; bits <= SMALL_BITS; bits++)
			for (u64 pair = 0; pair < BIT(2 * bits); pair++)
				try(conditions[i], bits, pair >> bits, pair & pj_mask(bits));
		for (u32 left = 20000 * effort; left; left--) {
			unsigned int bits = pick(rng, 32, 64);
			u64 k = edge_number(rng);
			u64 x = one_in(rng, 2) ? k + between(rng, -1, 1) : edge_number(rng);

			try(conditions[i], bits, x & pj_mask(bits), k & pj_mask(bits));
		}
	}
}

#define expect_law(holds) \
	expect(holds, "%s, for %#llx and %#llx of %u bits, condition %u", #holds, x, k, bits, cond)

static void basic_laws(unsigned int cond, unsigned int bits, u64 x, u64 k)
{
	bool truth = is_true(cond, bits, x, k);
	unsigned int outcome = x == k ? PJ_EQ :
			       is_true((cond & PJ_SIGNED) | PJ_LT, bits, x, k) ? PJ_LT : PJ_GT;

	expect_law(pj_holds(cond, bits, x, k) == truth);
	expect_law(is_true(pj_invert(cond), bits, x, k) != truth);
	expect_law(is_true(pj_swap_cond(cond), bits, k, x) == truth);
	expect_law(!pj_is_equality(cond) || is_true(cond ^ PJ_SIGNED, bits, x, k) == truth);
	expect_law(pj_decide(cond, outcome) == truth);
	for (unsigned int others = 1; others <= PJ_OUTCOMES; others++)
		expect_law(pj_decide(cond, outcome | others) != !truth);
}

static void adjustment_law(unsigned int cond, unsigned int bits, u64 x, u64 k)
{
	u8 new_cond = cond;
	u64 new_k = k;
	bool moved = pj_adjust_constant(&new_cond, bits, &new_k);

	expect_law(moved == (new_k != k) && moved == (new_cond != cond) && new_k <= pj_mask(bits));
	expect_law(is_true(new_cond, bits, x, new_k) == is_true(cond, bits, x, k));
}

static bool is_inside(const struct pj_interval *set, unsigned int bits, u64 x)
{
	return ((x - set->first) & pj_mask(bits)) <= set->span;
}

static void interval_law(unsigned int cond, unsigned int bits, u64 x, u64 k)
{
	struct pj_interval set;
	bool any = pj_interval_of(cond, bits, k, &set);

	expect_law((any && is_inside(&set, bits, x)) == is_true(cond, bits, x, k));
}

static void check_basics(struct rng *rng, u32 effort)
{
	try_everywhere(rng, effort, basic_laws);
}

static void check_adjustment(struct rng *rng, u32 effort)
{
	try_everywhere(rng, effort, adjustment_law);
}

static void check_interval(struct rng *rng, u32 effort)
{
	try_everywhere(rng, effort, interval_law);
}

/* Membership changes only at the ends of an interval, so probing those probes every number. */
static void try_union(unsigned int bits, struct pj_interval a, struct pj_interval b)
{
	struct pj_interval both = a;
	bool united = pj_interval_union(&both, &b, bits);
	const struct pj_interval *sets[] = { &a, &b, &both };
	u32 gaps = 0;

	for (u32 i = 0; i < 4 * ARRAY_SIZE(sets); i++) {
		const struct pj_interval *set = sets[i / 4];
		u64 x = i & 2 ? set->first + set->span + (i & 1) : set->first - (i & 1);
		bool in_either = is_inside(&a, bits, x) || is_inside(&b, bits, x);

		expect(is_inside(&both, bits, x) == (united ? in_either : is_inside(&a, bits, x)),
		       "the union of %#llx+%#llx and %#llx+%#llx is right at %#llx, in %u bits",
		       a.first, a.span, b.first, b.span, x, bits);
		gaps += i % 4 == 3 && set != &both && !in_either;
	}
	expect(united || gaps == 2, "%#llx+%#llx and %#llx+%#llx lie apart, in %u bits", a.first,
	       a.span, b.first, b.span, bits);
}

static void check_union(struct rng *rng, u32 effort)
{
	u64 mask = pj_mask(UNION_BITS);

	for (u64 i = 0; i < BIT(4 * UNION_BITS); i++)
		try_union(UNION_BITS, (struct pj_interval){ i & mask, i >> UNION_BITS & mask },
			  (struct pj_interval){ i >> 2 * UNION_BITS & mask, i >> 3 * UNION_BITS });
	for (u32 left = 100000 * effort; left; left--) {
		unsigned int bits = pick(rng, 32, 64);
		struct pj_interval a, b;

		mask = pj_mask(bits);
		a.first = edge_number(rng) & mask;
		a.span = edge_number(rng) & mask;
		b.first = pick(rng, edge_number(rng), a.first + a.span + below(rng, 3)) & mask;
		b.span = pick(rng, edge_number(rng), a.first - b.first - below(rng, 3)) & mask;
		try_union(bits, a, b);
	}
}

const struct property condition_properties[] = {
	{ "conditions hold, invert, mirror and decide", check_basics },
	{ "conditions keep their meaning with an adjusted constant", check_adjustment },
	{ "conditions become exact intervals", check_interval },
	{ "conditions' intervals unite exactly", check_union },
	{}
};
