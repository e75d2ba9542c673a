// SPDX-License-Identifier: GPL-2.0
/*
 * Abstract values are sound: whatever rule makes one, it holds of the true value.
 *
 * The rules know only 32 and 64 bits, so a small width is stood in for by
 * windows of eight numbers at each point where something wraps. Every one
 * about a window meets every other, with all their values. A random walk then
 * feeds the rules their own results, wide ranges and pointers among them.
 */
#include "meaning.h"
#include "tap.h"

#define WINDOW		8
#define MAX_SAMPLES	2048
#define WALK_VALUES	12
#define WALK_STEPS	60

/* An abstract value, and numbers that it holds of. */
struct sample {
	struct pj_known known;
	u32 count;
	u64 values[WINDOW];
};

typedef void rule(const struct sample *a, const struct sample *b);

/* Where each region lies during this walk. */
static u64 bases[PJ_REGION_COUNT];

static bool holds(const struct pj_known *f, u64 x)
{
	s64 as_signed = f->bits == 32 ? (s32)x : (s64)x;

	if (f->base && (f->low > f->high || ((x - bases[f->base] - f->low) & pj_mask(f->bits)) >
						    (u64)(f->high - f->low)))
		return false;
	return !(x & ~f->may) && !(f->must & ~x) && f->umin <= x && x <= f->umax &&
	       f->smin <= as_signed && as_signed <= f->smax && !(x % pj_known_alignment(f));
}

static void show(const char *label, const struct pj_known *f, u64 x)
{
	printf("#   %s %#llx: %u bits, may %#llx, must %#llx, [%#llx, %#llx], [%lld, %lld]", label,
	       x, f->bits, f->may, f->must, f->umin, f->umax, f->smin, f->smax);
	if (f->base)
		printf(", region %u of %u bits at %#llx + [%lld, %lld]", f->base, f->base_bits,
		       bases[f->base], f->low, f->high);
	putchar('\n');
}

/* The operands of the case at hand. */
static struct {
	const struct pj_known *a, *b;
	u64 x, y;
} at;

#define for_each_pair(left, right)                                                                 \
	for (u32 i = 0;                                                                            \
	     i < (left)->count * (right)->count &&                                                 \
	     (at = (typeof(at)){ &(left)->known, &(right)->known, (left)->values[i % (left)->count], \
				 (right)->values[i / (left)->count] },                             \
	     true);                                                                                \
	     i++)

static bool claim(bool right, const char *what, unsigned int detail, const struct pj_known *f, u64 x)
{
	cases++;
	if (!right && first_failures()) {
		printf("# %s (%u) is unsound\n", what, detail);
		show("a", at.a, at.x);
		show("b", at.b, at.y);
		show("result", f, x);
	}
	return right;
}

/* The walk goes on from sound results. */
static struct sample walk[WALK_VALUES];
static struct rng *walker;

static void derived(const char *what, unsigned int detail, const struct pj_known *f, u64 x)
{
	if (claim(holds(f, x), what, detail, f, x) && walker && one_in(walker, f->base ? 4 : 40))
		walk[below(walker, WALK_VALUES)] = (struct sample){ *f, 1, { x } };
}

static void transfer(const struct sample *a, const struct sample *b)
{
	for_each_operation(op) {
		for_each_width(bits) {
			unsigned int second = operand_bits(op, bits, 1);
			struct pj_known f;

			/* One operand need not meet every partner. */
			if (operand_bits(op, bits, 0) != a->known.bits ||
			    (second ? second != b->known.bits : a != b && !walker))
				continue;
			pj_known_apply(&f, op, bits, &a->known, second ? &b->known : NULL);
			for_each_pair(a, b)
				if (is_defined(op, bits, at.y))
					derived(pj_ops[op].name, bits, &f,
						result_of(op, bits, at.x, at.y));
		}
	}
}

static void lattice(const struct sample *a, const struct sample *b)
{
	struct pj_known joined = a->known, widened = a->known, met = a->known, tight;
	bool covers, compatible, left;

	if (a->known.bits != b->known.bits)
		return;
	pj_known_join(&joined, &b->known);
	pj_known_widen(&widened, &b->known);
	tight = joined;
	left = pj_known_normalize(&tight);
	compatible = pj_known_try_intersect(&met, &b->known);
	covers = pj_known_contains(&a->known, &b->known);
	for_each_pair(a, b) {
		for (u32 side = 0; side < 2; side++) {
			u64 x = side ? at.y : at.x;

			derived("join", 0, &joined, x);
			derived("widen", 0, &widened, x);
			claim(left, "tighten", 0, &tight, x);
			derived("tighten", 0, &tight, x);
		}
		claim(!covers || holds(at.a, at.y), "covers", 0, at.a, at.y);
		if (holds(at.b, at.x) && claim(compatible, "meet", 0, &met, at.x))
			derived("meet", 0, &met, at.x);
	}
}

static void comparison(const struct sample *a, const struct sample *b)
{
	for (u32 k = 0; k < CONDITION_COUNT && a->known.bits == b->known.bits; k++) {
		struct pj_known left = a->known, right = b->known;
		unsigned int cond = conditions[k];
		unsigned int outcomes = pj_known_outcomes(&left, &right, cond & PJ_SIGNED);
		bool possible = pj_known_constrain(cond, &left, &right);

		for_each_pair(a, b) {
			if (!is_true(cond, left.bits, at.x, at.y) ||
			    !claim(outcomes & cond, "outcomes", cond, at.a, at.x) ||
			    !claim(possible, "assume", cond, &left, at.x))
				continue;
			derived("assume, of a", cond, &left, at.x);
			derived("assume, of b", cond, &right, at.y);
		}
	}
}

/* "a cond b", and the choice between a and b that it makes, either way round. */
static void selection(const struct sample *a, const struct sample *b)
{
	struct pj_node x = { .known = a->known }, y = { .known = b->known };
	struct pj_node *operands[] = { &x, &y };
	struct pj_node test = { .op = PJ_CMP, .bits = 32, .argc = 2, .arg = { &x, &y } };
	struct pj_node choice = { .op = PJ_SELECT, .bits = x.known.bits, .argc = 3, .arg = { &test } };

	for (u32 k = 0; k < 2 * CONDITION_COUNT && a->known.bits == b->known.bits; k++) {
		choice.arg[1] = operands[k & 1];
		choice.arg[2] = operands[~k & 1];
		test.cond = conditions[k / 2];
		pj_infer(&test, &test.known);
		pj_infer(&choice, &choice.known);
		for_each_pair(a, b) {
			bool truth = is_true(test.cond, choice.bits, at.x, at.y);

			claim(holds(&test.known, truth), "cmp", test.cond, &test.known, truth);
			derived("select", test.cond, &choice.known,
				truth != (k & 1) ? at.x : at.y);
		}
	}
}

/* The tightest abstract value of some numbers, worked out without the rules. */
static struct pj_known describe(unsigned int bits, const u64 *values, u32 chosen)
{
	struct pj_known f = {
		.must = U64_MAX, .umin = U64_MAX, .smin = S64_MAX, .smax = S64_MIN, .bits = bits,
	};

	for (; chosen; chosen &= chosen - 1) {
		u64 x = values[__ffs(chosen)];

		f.may |= x;
		f.must &= x;
		f.umin = min(f.umin, x);
		f.umax = max(f.umax, x);
		f.smin = min(f.smin, sign_extend64(x, bits - 1));
		f.smax = max(f.smax, sign_extend64(x, bits - 1));
	}
	return f;
}

static struct sample samples[MAX_SAMPLES];
static u32 sample_count;

static void add_window(unsigned int bits, u64 middle, u64 step)
{
	u32 first = sample_count;
	u64 values[WINDOW];

	for (u32 i = 0; i < WINDOW; i++)
		values[i] = (middle + i * step - WINDOW / 2 * step) & pj_mask(bits);
	for (u32 chosen = 1; chosen < BIT(WINDOW); chosen++) {
		struct sample s = { describe(bits, values, chosen) };
		u32 known = first;

		while (known < sample_count &&
		       memcmp(&samples[known].known, &s.known, offsetof(struct pj_known, low)))
			known++;
		for (u32 i = 0; i < WINDOW; i++)
			if (holds(&s.known, values[i]))
				s.values[s.count++] = values[i];
		if (known == sample_count)
			samples[sample_count++] = s;
	}
}

static void on_windows(rule *try)
{
	sample_count = 0;
	for_each_width(bits) {
		add_window(bits, 0, 1);
		add_window(bits, BIT_ULL(bits - 1), 1);
		/* The top three bits alone behave as a number of that width. */
		add_window(bits, 0, BIT_ULL(bits - 3));
		/* Shift counts end here. */
		add_window(32, bits, 1);
	}
	add_window(64, BIT_ULL(31), 1);
	add_window(64, BIT_ULL(32), 1);
	for (u32 i = 0; i < sample_count; i++)
		for (u32 j = 0; j < sample_count; j++)
			try(&samples[i], &samples[j]);
}

static void check_transfer(struct rng *rng, u32 effort)
{
	on_windows(transfer);
}

static void check_lattice(struct rng *rng, u32 effort)
{
	on_windows(lattice);
}

static void check_comparison(struct rng *rng, u32 effort)
{
	on_windows(comparison);
}

static u64 offset_or_edge(struct rng *rng)
{
	u64 limit = pick(rng, 0, PJ_LOW_GAP / 2, PJ_LOW_GAP, 1024, PJ_HIGH_GAP / 2, PJ_HIGH_GAP,
			 1 << 30, PJ_SMALL);

	return one_in(rng, 2) ? edge_number(rng) : pick(rng, limit, -limit) + between(rng, -2, 2);
}

/* An abstract value of @x and up to two other numbers. */
static struct sample around(struct rng *rng, unsigned int bits, u64 x)
{
	u64 values[3] = { x & pj_mask(bits) };
	struct sample s = { .count = 1, .values = { values[0] } };

	for (u32 i = 1; i < ARRAY_SIZE(values); i++)
		values[i] = (pick(rng, 0, x) + offset_or_edge(rng)) & pj_mask(bits);
	s.known = describe(bits, values, pick(rng, 1, 3, 7));
	if (one_in(rng, 4))
		pj_known_range(&s.known, bits, s.known.umin, s.known.umax);
	else if (one_in(rng, 8))
		pj_known_any(&s.known, bits);
	return s;
}

static struct sample fresh(struct rng *rng, unsigned int word_bits)
{
	enum pj_region region = pick(rng, PJ_BUFFER, PJ_BUFFER, PJ_PACKET, PJ_FRAME_REGION);
	struct sample s = { .count = 1, .values = { bases[region] } };
	u32 alignment = 1 << below(rng, 4);

	if (!one_in(rng, 3))
		return around(rng, pick(rng, 32, 64), offset_or_edge(rng));
	pj_known_pointer(&s.known, word_bits, region, alignment, bases[region] % alignment);
	return s;
}

/* Regions lie as near to each end of the address space as compiler.h lets them. */
static void place_regions(struct rng *rng, unsigned int word_bits)
{
	for (enum pj_region region = PJ_BUFFER; region < PJ_REGION_COUNT; region++) {
		u64 highest = pj_mask(word_bits) - pj_max_offset(region);
		u64 base = pick(rng, 0, -1, edge_number(rng)) & pj_mask(word_bits);

		bases[region] = min(max_t(u64, base, PJ_LOW_GAP), highest);
	}
}

static void check_walks(struct rng *rng, u32 effort)
{
	static rule *const rules[] = { transfer, transfer, lattice, comparison, selection };

	walker = rng;
	for (u32 walks = 20000 * effort; walks; walks--) {
		unsigned int word_bits = pick(rng, 32, 64);

		place_regions(rng, word_bits);
		for (u32 i = 0; i < WALK_VALUES; i++)
			walk[i] = fresh(rng, word_bits);
		for (u32 step = 0; step < WALK_STEPS; step++) {
			struct sample a = walk[below(rng, WALK_VALUES)],
				      b = walk[below(rng, WALK_VALUES)];

			if (one_in(rng, 4))
				b = fresh(rng, word_bits);
			else if (one_in(rng, 4))
				b = around(rng, a.known.bits, a.values[0] + between(rng, -1, 1));
			else if (one_in(rng, 8))
				b = around(rng, 32, below(rng, a.known.bits));
			rules[below(rng, ARRAY_SIZE(rules))](&a, &b);
		}
	}
	walker = NULL;
}

static void check_evaluate(struct rng *rng, u32 effort)
{
	for (u32 left = 30000 * effort; left; left--) {
		for_each_operation(op) {
			unsigned int bits = pick(rng, 32, 64);
			u64 a = edge_number(rng) & pj_mask(operand_bits(op, bits, 0));
			u64 b = pj_is_shift(op) ? below(rng, bits) :
						  edge_number(rng) & pj_mask(bits);

			if (operand_bits(op, bits, 0) && is_defined(op, bits, b))
				expect(pj_evaluate(op, bits, a, b) == result_of(op, bits, a, b),
				       "%s of %#llx and %#llx is right in %u bits", pj_ops[op].name,
				       a, b, bits);
		}
	}
}

const struct property known_properties[] = {
	{ "constants fold as plain C computes", check_evaluate },
	{ "the transfer function of every operation, on windows", check_transfer },
	{ "join, widen, intersect, normalize and contain, on windows", check_lattice },
	{ "the outcomes and constraints of comparisons, on windows", check_comparison },
	{ "known bits, ranges and pointer offsets, on random walks", check_walks },
	{}
};
