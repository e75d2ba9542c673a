// SPDX-License-Identifier: GPL-2.0
/* Lowers divisions by constants, and interprets the IR that comes out. */
#include "back/backend.h"
#include "meaning.h"
#include "passes.h"
#include "tap.h"

#define SMALL_LIMIT	255
#define MAX_NODES	512

struct division {
	enum pj_op op;
	unsigned int bits, word_bits;
	u64 limit, divisor;		/* the dividend is known not to exceed the limit */
};

static u64 value_of(const struct pj_node *n, const u64 *values)
{
	return !n ? 0 : pj_is_const(n) ? n->imm : values[n->id];
}

static u64 interpret(const struct pj_block *b, u64 dividend)
{
	u64 values[MAX_NODES];

	for (const struct pj_node *n = b->body.first; ; n = n->next) {
		u64 x = value_of(n->arg[0], values), y = value_of(n->arg[1], values);

		if (n->op == PJ_RETURN)
			return x;
		if (n->op == PJ_PARAMETER)
			values[n->id] = dividend;
		else if (n->op == PJ_CMP)
			values[n->id] = is_true(n->cond, n->arg[0]->bits, x, y);
		else if (n->op == PJ_SELECT)
			values[n->id] = x ? y : value_of(n->arg[2], values);
		else
			values[n->id] = result_of(n->op, n->bits, x, y);
	}
}

static void try_dividend(const struct pj_block *b, const struct division *d, u64 x)
{
	x &= pj_mask(d->bits);
	if (x <= d->limit)
		expect(interpret(b, x) == result_of(d->op, d->bits, x, d->divisor),
		       "%s of %#llx (at most %#llx) by %#llx is right in %u bits, with words of %u",
		       pj_ops[d->op].name, x, d->limit, d->divisor, d->bits, d->word_bits);
}

/* A reciprocal errs most just below the last multiple of the divisor. */
static void try_dividends(struct rng *rng, const struct pj_block *b, const struct division *d)
{
	u64 sign = BIT_ULL(d->bits - 1),
	    ends[] = { 0, d->limit, sign, edge_number(rng) & d->limit };
	u64 step = d->op >= PJ_SDIV && d->divisor & sign ? -d->divisor & pj_mask(d->bits) :
							   d->divisor;

	for (u64 x = 0; x <= d->limit && d->limit <= SMALL_LIMIT; x++)
		try_dividend(b, d, x);
	for (u32 i = 0; i < ARRAY_SIZE(ends); i++) {
		u64 multiple = step ? ends[i] - ends[i] % step : 0;

		for (int near = -1; near <= 1; near++) {
			try_dividend(b, d, ends[i] + near);
			try_dividend(b, d, multiple + near);
			try_dividend(b, d, multiple + step + near);
			try_dividend(b, d, -multiple + near);
		}
	}
}

static void try_division(struct rng *rng, const struct division *d)
{
	struct pj_request request = { .target = { &pj_mips_backend, d->word_bits } };
	struct pj_image image = {};
	struct pj_compiler c = {
		.request = &request, .target = &request.target, .image = &image,
		.word_bits = d->word_bits,
	};
	struct pj_node *dividend;

	request.target.backend->describe(c.target, &c.cpu);
	pj_start_builder(&c, MAX_NODES);
	c.graph.entry = pj_new_jump_block(&c, 0);
	dividend = pj_parameter(&c, 0, d->bits);
	pj_known_range(&dividend->known, d->bits, 0, d->limit);
	pj_seek_end(&c, c.graph.entry);
	pj_end_with(&c, c.graph.entry, PJ_RETURN, pj_build_imm(&c, d->op, dividend, d->divisor));
	pj_clean_up(&c);
	pj_lower_division(&c);
	pj_clean_up(&c);

	pj_for_body(n, c.graph.entry)
		expect(!(pj_ops[n->op].traits & PJ_COSTLY), "no division by %#llx is left",
		       d->divisor);
	expect(!c.error && c.graph.node_ids <= MAX_NODES, "division by %#llx is lowered",
	       d->divisor);
	if (!c.error && c.graph.node_ids <= MAX_NODES)
		try_dividends(rng, c.graph.entry, d);
	pj_free_graph(&c);
	pj_free_arena(&c, &c.resources.scratch);
}

static void try_each_kind(struct rng *rng, u64 limit, u64 divisor)
{
	for (enum pj_op op = PJ_UDIV; op <= PJ_SMOD; op++)
		for_each_width(bits)
			for_each_width(word_bits)
				try_division(rng, &(struct division){ op, bits, word_bits,
					     limit & pj_mask(bits), divisor & pj_mask(bits) });
}

static void check_small(struct rng *rng, u32 effort)
{
	for (u64 limit = 1; limit <= SMALL_LIMIT; limit = 2 * limit + 1)
		for (u64 divisor = 0; divisor <= limit + 1; divisor++)
			try_each_kind(rng, limit, divisor);
}

static void check_large(struct rng *rng, u32 effort)
{
	for (u64 i = 0; i < 1000 * effort; i++) {
		u64 limit = pick(rng, pj_mask(between(rng, 1, 64)), edge_number(rng));

		try_each_kind(rng, U64_MAX, i);
		try_each_kind(rng, U64_MAX, edge_number(rng));
		try_each_kind(rng, limit,
			      pick(rng, i, edge_number(rng), limit / 2 + below(rng, 2)));
	}
}

const struct property division_properties[] = {
	{ "division by every constant, of every dividend up to 8 bits", check_small },
	{ "division by constants, of the dividends that strain a reciprocal", check_large },
	{}
};
