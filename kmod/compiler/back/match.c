// SPDX-License-Identifier: GPL-2.0
/* The patterns that more than one back end looks for. */
#include "backend.h"

#define MAX_FIELD_DEPTH	3
#define MAX_LOOKBACK	6

struct pj_test pj_test_of(struct pj_compiler *c, struct pj_node *condition)
{
	struct pj_node **arg = condition->arg;

	if (condition->op != PJ_CMP)
		return (struct pj_test){ PJ_NE, condition, pj_const(c, 32, 0) };
	return (struct pj_test){ condition->cond, arg[0], arg[1], arg[2], arg[3] };
}

void pj_mirror_test(struct pj_test *test)
{
	test->cond = pj_mirror(test->cond);
	swap(test->a, test->b);
	swap(test->a_high, test->b_high);
}

/* Restates the test with its constant moved by one, if it has one that can be. */
bool pj_nudge_test(struct pj_compiler *c, struct pj_test *test)
{
	u64 value = test->b->imm;

	if (test->a_high || !pj_is_const(test->b) || !pj_nudge(&test->cond, test->b->bits, &value))
		return false;
	test->b = pj_const(c, test->b->bits, value);
	return true;
}

/* "x < 257" is also "x <= 256". Takes the other form if only that one @fits. */
void pj_nudge_to_fit(struct pj_compiler *c, struct pj_test *test,
		     bool (*fits)(const struct pj_test *test))
{
	struct pj_test other = *test;

	if (!fits(test) && pj_nudge_test(c, &other) && fits(&other))
		*test = other;
}

/* Half of a large constant is free in a 16-bit offset, and neighbours share the rest. */
static bool can_split_offset(const struct pj_compiler *c, s16 low, s32 most)
{
	return c->cpu.adds_16_bits && most && low && low <= most && low % 4 == 0;
}

static bool pays_to_split(const struct pj_compiler *c, const struct pj_node *address, s64 offset)
{
	/* Most of a very long constant would remain, beside the whole that others need. */
	if (c->block->loop || (address->uses > 1 && !pj_fits_word(offset)))
		return false;
	/* A table that is used often is better kept in a register, and indexed. */
	return !c->cpu.indexed_addresses || pj_is_occasional(c, address->arg[1]);
}

/* The instruction takes offsets from @least to @most. */
struct pj_address pj_address_of(struct pj_compiler *c, struct pj_node *address, s32 least, s32 most)
{
	struct pj_node *base;
	s64 offset;
	s16 low;

	base = pj_peel(address, &offset);
	if (offset && offset >= least && offset <= most)
		return (struct pj_address){ .base = base, .offset = offset };

	low = pj_is_const(address) ? address->imm : (u64)offset;
	if (pj_is_const(address) && can_split_offset(c, low, most)) {
		base = pj_const(c, address->bits, address->imm - low);
		return (struct pj_address){ .base = base, .offset = low };
	}
	if (can_split_offset(c, low, most) && pays_to_split(c, address, offset)) {
		base = pj_plain_imm(c, PJ_ADD, base, (u64)offset - low);
		return (struct pj_address){ .base = base, .offset = low };
	}

	if (!c->cpu.indexed_addresses || !pj_is_sole(address, PJ_ADD) ||
	    address->block->loop != c->block->loop)
		return (struct pj_address){ .base = address };
	/* Only an index can be shifted for free. */
	if (pj_is_shift(address->arg[0]->op))
		return (struct pj_address){ address->arg[1], address->arg[0] };
	return (struct pj_address){ address->arg[0], address->arg[1] };
}

static u64 rotate(const struct pj_field *f, u64 value)
{
	return pj_evaluate(PJ_ROR, f->bits, value, f->rotation);
}

/* Would @mask do as well? The two may differ in bits that are zero anyway. */
bool pj_field_allows(const struct pj_field *f, u64 mask)
{
	return !((mask ^ f->mask) & rotate(f, f->source->fact.may));
}

/* Is @f some bits of the source, moved down to bit 0? They end at f->low + f->width. */
bool pj_is_extract(const struct pj_field *f)
{
	return f->width && f->rotation + f->low + f->width <= f->bits &&
	       pj_field_allows(f, pj_mask(f->low + f->width));
}

/* Is @f the lowest bits of the source, moved up to its run? */
bool pj_is_deposit(const struct pj_field *f)
{
	return f->width && !((f->rotation + f->low) % f->bits) && f->low + f->width <= 32;
}

static void find_run(struct pj_field *f)
{
	u64 needed = f->mask & rotate(f, f->source->fact.may);

	f->low = needed ? __ffs64(needed) : 0;
	f->width = fls64(needed) - f->low;
	if (!pj_field_allows(f, pj_mask(f->width) << f->low))
		f->width = 0;
}

/* Makes a source that is a shift or mask by a constant part of the field. */
static bool look_through(struct pj_field *f)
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

static bool match_field(struct pj_node *n, unsigned int least_depth,
			bool (*fits)(const struct pj_field *field), struct pj_field *field)
{
	struct pj_field f = { .source = n, .bits = n->bits, .mask = pj_ones(n->bits) };
	bool found = false;

	do {
		find_run(&f);
		if (f.depth >= least_depth && fits(&f)) {
			*field = f;
			found = true;
		}
		/* Folding in a node that others use too would save nothing. */
		if (f.depth >= least_depth && f.source->uses != 1)
			break;
	} while (f.depth < MAX_FIELD_DEPTH && look_through(&f));
	return found;
}

/* Finds the most shifts and masks, from @n down, that make one field that @fits. */
bool pj_match_field(struct pj_node *n, bool (*fits)(const struct pj_field *field),
		    struct pj_field *field)
{
	return match_field(n, 1, fits, field);
}

/*
 * If @n is a field put into a gap in another value, and that saves an
 * instruction, returns the other value.
 */
struct pj_node *pj_match_insert(struct pj_node *n, bool (*fits)(const struct pj_field *field),
				struct pj_field *field)
{
	if (n->arg[0]->fact.may & n->arg[1]->fact.may)
		return NULL;
	for (unsigned int side = 2; side--;) {
		struct pj_node *into = n->arg[!side];
		u64 run;

		if (pj_is_const(into) || !match_field(n->arg[side], 0, fits, field) ||
		    !field->width)
			continue;
		run = pj_mask(field->width) << field->low;
		if (into->fact.may & run || into->uses > 1)
			continue;
		/* A mask that only makes the gap is not needed. */
		if (pj_with_const(into, PJ_AND) &&
		    !(into->arg[0]->fact.may & ~into->arg[1]->imm & ~run))
			return into->arg[0];
		if (field->depth)
			return into;
	}
	return NULL;
}

static bool computes(const struct pj_node *n, enum pj_op op, const struct pj_node *a,
		     const struct pj_node *b)
{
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
 * Returns the sum or difference of the low halves that @high takes its carry
 * from, placed just before it. The caller selects a form that sets the carry.
 */
struct pj_node *pj_low_sum(struct pj_compiler *c, struct pj_node *high)
{
	enum pj_op op = high->op == PJ_ADD_HIGH ? PJ_ADD : PJ_SUB;
	struct pj_node *a = high->arg[0], *b = high->arg[1], *n = high->prev;

	for (unsigned int i = 0; n && i < MAX_LOOKBACK; i++, n = n->prev) {
		if (computes(n, op, a, b) && !is_needed_before(n, high)) {
			pj_move_node(high->block, high, n);
			return n;
		}
	}
	if (op == PJ_ADD && pj_is_const(a))
		swap(a, b);
	n = pj_new_node(c, op, 32);
	pj_set_args(n, a, b, NULL);
	a->uses++;
	b->uses++;
	pj_link_node(high->block, high, n);
	return n;
}

/* Lets the load of @size bytes that only @n uses do @n's work, by taking @flag, or @n's width. */
bool pj_absorb_in_load(struct pj_compiler *c, struct pj_node *n, struct pj_node *load,
		       unsigned int size, unsigned int flag)
{
	if (!pj_is_sole(load, PJ_LOAD) || load->size != size ||
	    load->flags & (PJ_SIGN_EXTENDS | PJ_REVERSED | PJ_UNALIGNED))
		return false;
	load->flags |= flag;
	load->bits = n->bits;
	load->fact = n->fact;
	pj_replace(c, n, load);
	return true;
}
