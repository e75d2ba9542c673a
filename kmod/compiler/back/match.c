// SPDX-License-Identifier: GPL-2.0
/* The patterns in the IR that several families look for, and the expansions that they share. */
#include "select.h"

#define MAX_DEPTH	3
#define MAX_LOOKBACK	6

struct pj_test pj_test_of(struct pj_compiler *c, struct pj_node *condition)
{
	struct pj_node **arg = condition->arg;

	if (!pj_is_compare(condition))
		return (struct pj_test){ PJ_NE, condition, pj_const(c, 32, 0) };
	return (struct pj_test){ condition->cond, arg[0], arg[1], arg[2], arg[3] };
}

void pj_swap_test(struct pj_test *test)
{
	test->cond = pj_swap_cond(test->cond);
	swap(test->a, test->b);
	swap(test->a_high, test->b_high);
}

/* Restates the test with its constant moved by one, if it has one that can be. */
bool pj_adjust_test(struct pj_compiler *c, struct pj_test *test)
{
	u64 value;

	if (test->a_high || !pj_is_const(test->b))
		return false;
	value = test->b->imm;
	if (!pj_adjust_constant(&test->cond, test->b->bits, &value))
		return false;
	test->b = pj_const(c, test->b->bits, value);
	return true;
}

/* "x < 257" is also "x <= 256". Takes the other form if only that one @fits. */
void pj_adjust_to_fit(struct pj_compiler *c, struct pj_test *test,
		      bool (*fits)(const struct pj_test *test))
{
	struct pj_test other = *test;

	if (!fits(test) && pj_adjust_test(c, &other) && fits(&other))
		*test = other;
}

/* The @low half of a constant can go in the offset, and nearby accesses share the high half. */
static bool can_split_offset(const struct pj_compiler *c, s16 low, s32 most)
{
	return c->cpu.adds_16_bits && most && low && low <= most && low % 4 == 0;
}

static bool pays_to_split(const struct pj_selector *s, const struct pj_node *address, s64 offset)
{
	/* A shared 64-bit constant would be loaded twice: whole, and without its low half. */
	if (s->node->block->loop || (address->uses > 1 && !pj_fits_word(offset)))
		return false;
	/* A table that is used often is better kept in a register, and indexed. */
	return !s->c->cpu.indexed_addresses || pj_is_rarely_used(s, address->arg[1]);
}

/* Matches an addressing mode, for an instruction that takes offsets from @least to @most. */
struct pj_address pj_address_of(struct pj_selector *s, struct pj_node *address, s32 least, s32 most)
{
	struct pj_compiler *c = s->c;
	struct pj_node *base;
	s64 offset;
	s16 low;

	base = pj_split_offset(address, &offset);
	if (offset && offset >= least && offset <= most)
		return (struct pj_address){ .base = base, .offset = offset };

	low = pj_is_const(address) ? address->imm : (u64)offset;
	if (pj_is_const(address) && can_split_offset(c, low, most)) {
		base = pj_const(c, address->bits, address->imm - low);
		return (struct pj_address){ .base = base, .offset = low };
	}
	if (can_split_offset(c, low, most) && pays_to_split(s, address, offset)) {
		base = pj_plain_imm(c, PJ_ADD, base, (u64)offset - low);
		return (struct pj_address){ .base = base, .offset = low };
	}

	if (!c->cpu.indexed_addresses || !pj_is_foldable(address, PJ_ADD) ||
	    address->block->loop != s->node->block->loop)
		return (struct pj_address){ .base = address };
	/* Only an index can be shifted for free. */
	if (pj_is_shift(address->arg[0]->op))
		return (struct pj_address){ address->arg[1], address->arg[0] };
	return (struct pj_address){ address->arg[0], address->arg[1] };
}

static u64 rotate(const struct pj_bitfield *f, u64 value)
{
	return pj_evaluate(PJ_ROR, f->bits, value, f->rotation);
}

/* Is @mask equivalent to f->mask? The two may differ in bits that are known to be zero. */
bool pj_same_mask(const struct pj_bitfield *f, u64 mask)
{
	return !((mask ^ f->mask) & rotate(f, f->source->known.may));
}

/* Is @f some bits of the source, moved down to bit 0? They end at f->low + f->width. */
bool pj_is_extract(const struct pj_bitfield *f)
{
	return f->width && f->rotation + f->low + f->width <= f->bits &&
	       pj_same_mask(f, pj_mask(f->low + f->width));
}

/* Is @f the lowest bits of the source, moved up to its run? */
bool pj_is_deposit(const struct pj_bitfield *f)
{
	return f->width && !((f->rotation + f->low) % f->bits) && f->low + f->width <= 32;
}

static void find_run(struct pj_bitfield *f)
{
	u64 needed = f->mask & rotate(f, f->source->known.may);

	f->low = needed ? __ffs64(needed) : 0;
	f->width = fls64(needed) - f->low;
	if (!pj_same_mask(f, pj_mask(f->width) << f->low))
		f->width = 0;
}

/* If the source of @f is a shift or a mask by a constant, folds that into @f. */
static bool look_through(struct pj_bitfield *f)
{
	struct pj_node *n = f->source;
	u64 all = pj_ones(f->bits), operand;

	if ((n->op != PJ_AND && !pj_is_shift(n->op)) || !pj_is_const(n->arg[1]))
		return false;
	operand = n->arg[1]->imm;
	switch (n->op) {
	case PJ_AND:
		f->mask &= rotate(f, operand);
		break;
	case PJ_SHL:
		f->mask &= rotate(f, (all << operand) & all);
		f->rotation -= operand;
		break;
	case PJ_SAR:
		/* It is a logical shift if no copy of the sign is kept. */
		if (f->mask & rotate(f, all & ~(all >> operand)))
			return false;
		fallthrough;
	case PJ_SHR:
		f->mask &= rotate(f, all >> operand);
		fallthrough;
	case PJ_ROR:
		f->rotation += operand;
	}
	f->rotation &= f->bits - 1;
	f->source = n->arg[0];
	f->depth++;
	return true;
}

static bool match_bitfield(struct pj_node *n, unsigned int least_depth,
			   bool (*fits)(const struct pj_bitfield *f), struct pj_bitfield *best)
{
	struct pj_bitfield f = { .source = n, .bits = n->bits, .mask = pj_ones(n->bits) };
	bool found = false;

	do {
		find_run(&f);
		if (f.depth >= least_depth && fits(&f)) {
			*best = f;
			found = true;
		}
		/* Folding in a node that others use too would save nothing. */
		if (f.depth >= least_depth && f.source->uses != 1)
			break;
	} while (f.depth < MAX_DEPTH && look_through(&f));
	return found;
}

/* Finds the most shifts and masks, from @n down, that make one bit field that @fits. */
bool pj_match_bitfield(struct pj_node *n, bool (*fits)(const struct pj_bitfield *f),
		       struct pj_bitfield *f)
{
	return match_bitfield(n, 1, fits, f);
}

/*
 * If @n is a bit field put into a gap in another value, and that saves an
 * instruction, returns the other value.
 */
struct pj_node *pj_match_insert(struct pj_node *n, bool (*fits)(const struct pj_bitfield *f),
				struct pj_bitfield *f)
{
	if (n->arg[0]->known.may & n->arg[1]->known.may)
		return NULL;
	for (unsigned int side = 2; side--;) {
		struct pj_node *into = n->arg[!side];
		u64 run;

		if (pj_is_const(into) || !match_bitfield(n->arg[side], 0, fits, f) || !f->width)
			continue;
		run = pj_mask(f->width) << f->low;
		if (into->known.may & run || into->uses > 1)
			continue;
		/* The insertion makes a mask redundant that only clears the gap. */
		if (pj_with_const(into, PJ_AND) &&
		    !(into->arg[0]->known.may & ~into->arg[1]->imm & ~run))
			return into->arg[0];
		if (f->depth)
			return into;
	}
	return NULL;
}

static bool computes(const struct pj_node *n, enum pj_op op, const struct pj_node *high)
{
	const struct pj_node *a = high->arg[0], *b = high->arg[1];

	if (n->op != op)
		return false;
	if (n->arg[0] == a && n->arg[1] == b)
		return true;
	return op == PJ_ADD && n->arg[0] == b && n->arg[1] == a;
}

static bool is_needed_before(const struct pj_node *value, const struct pj_node *end)
{
	for (const struct pj_node *n = value->next; n != end; n = n->next) {
		if (pj_uses(n, value))
			return true;
	}
	return false;
}

/*
 * The node for the sum or difference that @high takes its carry from, if one
 * is near enough to be made together with it. Else PJ_TEMPORARY.
 */
struct pj_node *pj_low_sum(const struct pj_node *high)
{
	enum pj_op op = high->op == PJ_ADD_HIGH ? PJ_ADD : PJ_SUB;
	struct pj_node *n = high->prev;

	for (unsigned int i = 0; n && i < MAX_LOOKBACK; i++, n = n->prev) {
		if (n->uses && computes(n, op, high) && !is_needed_before(n, high))
			return n;
	}
	return PJ_TEMPORARY;
}

/* Of the @opcodes that add, and, or and xor, the one for an @atomic that fetches nothing. */
unsigned int pj_update_opcode(const struct pj_node *atomic, const u8 opcodes[4])
{
	static const u8 operations[] = { BPF_ADD, BPF_AND, BPF_OR, BPF_XOR };
	unsigned int i = 0;

	while (operations[i] != atomic->access.operation)
		i++;
	return opcodes[i];
}

static struct pj_node *swap_halfword(struct pj_compiler *c, struct pj_node *x)
{
	struct pj_node *low = pj_plain_imm(c, PJ_AND, pj_plain_imm(c, PJ_SHR, x, 8), 0xff);
	struct pj_node *high = pj_plain_imm(c, PJ_SHL, pj_plain_imm(c, PJ_AND, x, 0xff), 8);

	return pj_plain(c, PJ_OR, low, high);
}

static struct pj_node *swap_word(struct pj_compiler *c, struct pj_node *x)
{
	struct pj_node *odd = pj_plain_imm(c, PJ_ROR, pj_plain_imm(c, PJ_AND, x, 0x00ff00ff), 8);
	struct pj_node *even = pj_plain_imm(c, PJ_AND, pj_plain_imm(c, PJ_ROR, x, 24), 0x00ff00ff);

	return pj_plain(c, PJ_OR, odd, even);
}

static struct pj_node *swap_low_word(struct pj_compiler *c, struct pj_node *x)
{
	return pj_plain(c, PJ_SWAP, pj_plain(c, PJ_TRUNC, x, NULL), NULL);
}

static struct pj_node *swap_doubleword(struct pj_compiler *c, struct pj_node *x)
{
	struct pj_node *low = swap_low_word(c, pj_plain_imm(c, PJ_SHR, x, 32));
	struct pj_node *high = swap_low_word(c, x);

	high = pj_plain_imm(c, PJ_SHL, pj_plain(c, PJ_ZEXT, high, NULL), 32);
	low = pj_plain(c, PJ_ZEXT, low, NULL);
	return pj_plain(c, PJ_OR, low, high);
}

/* A byte swap in terms of smaller swaps, shifts and masks. */
struct pj_node *pj_swap_by_shifts(struct pj_compiler *c, const struct pj_node *n)
{
	if (n->op == PJ_SWAP16)
		return swap_halfword(c, n->arg[0]);
	return n->bits == 32 ? swap_word(c, n->arg[0]) : swap_doubleword(c, n->arg[0]);
}

/*
 * A product with a constant as shifts and one sum, or NULL if multiplying costs less.
 * Multiplying takes @extra more instructions, and one to load the factor.
 */
struct pj_node *pj_multiply_by_shifts(struct pj_compiler *c, const struct pj_node *n,
				      unsigned int extra)
{
	u64 factor = pj_is_const(n->arg[1]) ? n->arg[1]->imm : 0, lowest = factor & -factor, rest;
	u32 simple = pj_cost(&c->cpu, PJ_CLASS_ALU);
	u32 by_shifts = (2 + (lowest > 1) - c->cpu.shifts_operands) * simple;
	u32 by_multiplying = pj_cost(&c->cpu, PJ_CLASS_MULTIPLY) + (extra + 1) * simple;
	bool add = hweight64(factor) == 2;
	struct pj_node *large, *small;

	/* Two bits are a sum of powers of two, and a run of bits is a difference. */
	rest = (add ? factor - lowest : factor + lowest) & pj_ones(n->bits);
	if (hweight64(rest) != 1 || by_shifts > by_multiplying)
		return NULL;
	large = pj_plain_imm(c, PJ_SHL, n->arg[0], __ffs64(rest));
	small = pj_plain_imm(c, PJ_SHL, n->arg[0], __ffs64(lowest));
	return pj_plain(c, add ? PJ_ADD : PJ_SUB, large, small);
}
