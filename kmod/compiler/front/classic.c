// SPDX-License-Identifier: GPL-2.0
/*
 * The classic front end. It translates a filter into SSA twice, as two functions.
 *
 * The fast path reads only the linear part of the packet. When it cannot, a guard
 * restarts the filter in the fallback, which loads through a routine and so handles
 * fragments and short packets. A filter has no side effects until it draws a random
 * number, so restarting is safe. A guard may therefore check for more bytes than its
 * own load needs, and one check serves several loads.
 *
 * Needs only the request. Leaves a graph in which every access is safe.
 */
#include "classic.h"

enum { SKB, FAULT, BUDGET };		/* the parameters */
enum { A = PJ_CLASSIC_A, X = PJ_CLASSIC_X, SCRATCH = PJ_CLASSIC_SCRATCH };

/* The shortest common frames, ARP and empty UDP over IPv4, end here. */
#define SHORT_FRAME	42

/*
 * Nearly every packet has the headers that a filter reads. On Ethernet, IPv6 and
 * UDP end at ABSOLUTE_HEADERS. IPv4 and TCP end at INDEXED_HEADERS plus the length
 * of the IP header.
 */
#define ABSOLUTE_HEADERS	62
#define INDEXED_HEADERS		34
#define LONGEST_IP_HEADER	60

/* How many bytes a guard may check beyond its own load, if that is absolute or indexed. */
#define ABSOLUTE_AHEAD	20
#define INDEXED_AHEAD	8
#define MAX_BLOCKS	32		/* that are searched for later loads */

/* What a load through the routine adds to the limits on memory and work, in instructions. */
#define CALL_LENGTH	4

#define MAX_CACHED	24		/* loads whose results the fallback reuses */
#define HOIST_COUNT	16		/* a load that occurs this often is done at its entry */

/* A load through the routine. It has no effect until its result is tested. */
struct cached_load {
	const struct pj_classic_value *value;
	struct pj_node *result;
	struct pj_block *made, *tested;
	u32 count;			/* of the instructions that load it */
};

/* A guard that fails for ordinary packets, such as those without a payload. */
struct payload_guard {
	struct payload_guard *next;
	struct pj_node *guard, *index;
	u32 end;			/* of its own load, from @index */
};

struct filter {
	struct pj_variables vars;
	struct pj_compiler *c;
	struct pj_classic_filter source;
	struct pj_classic_block **blocks;	/* by the id of the IR's block */
	struct pj_classic_block *block;		/* the current one */
	struct pj_node *skb, *data, *linear;
	struct payload_guard *payload_guards;
	struct cached_load cached[MAX_CACHED];
	unsigned int cached_count;
};

/* If @fails, the fast path goes on in the fallback. A function without one rejects the packet. */
static struct pj_node *add_guard(struct pj_compiler *c, struct pj_node *fails)
{
	return pj_effect(c, PJ_GUARD, fails, NULL);
}

static struct pj_node *skb_field(struct filter *t, unsigned int offset, unsigned int size)
{
	struct pj_node *address = pj_build_imm(t->c, PJ_ADD, t->skb, offset);

	return pj_load(t->c, address, size, PJ_IMMUTABLE | PJ_ALIGNED);
}

static struct pj_node *from_big_endian(struct pj_compiler *c, struct pj_node *n, unsigned int size)
{
	return c->target->big_endian ? n : pj_swap_bytes(c, n, size);
}

static struct pj_node *ancillary(struct filter *t, u32 which)
{
	const struct pj_skb_field *field = &t->c->request->skb->ancillary[which / 4];
	struct pj_node *a = t->vars.defs[A], *x = t->vars.defs[X], *value;
	struct pj_compiler *c = t->c;

	if (which == SKF_AD_ALU_XOR_X)
		return pj_build(c, PJ_XOR, a, x);
	if (!field->size) {
		struct pj_node *args[] = { t->skb, pj_const(c, 32, which), a, x };

		value = pj_call(c, c->request->routines[PJ_ROUTINE_ANCILLARY], args,
				ARRAY_SIZE(args));
		return pj_resize(c, value, 32);
	}
	value = skb_field(t, field->offset, field->size);
	if (field->big_endian)
		value = from_big_endian(c, value, field->size);
	value = pj_build_imm(c, PJ_AND, value, field->mask);
	if (field->boolean)
		return pj_compare_imm(c, PJ_NE, value, 0);
	return pj_build_imm(c, PJ_SHR, value, field->shift);
}

static bool reads_header(const struct pj_classic_value *load)
{
	if (!load->a.base)
		return pj_load_end(load) <= ABSOLUTE_HEADERS;
	return load->a.base->may <= LONGEST_IP_HEADER && pj_load_end(load) <= INDEXED_HEADERS;
}

/* How many bytes past the end of @load its guard may check for. */
static u32 max_lookahead(const struct pj_classic_value *load)
{
	u32 end = pj_load_end(load);

	if (!load->a.base)
		return end <= SHORT_FRAME ? SHORT_FRAME - end : ABSOLUTE_AHEAD;
	return reads_header(load) ? min_t(u32, INDEXED_HEADERS - end, INDEXED_AHEAD) : INDEXED_AHEAD;
}

/* How far past the current load the later loads from its base end, up to max_lookahead(). */
static u32 lookahead(struct filter *t)
{
	const struct pj_classic_value *load = t->source.values[t->c->builder.insn];
	const struct pj_classic_block *queue[MAX_BLOCKS] = { t->block };
	u32 limit = max_lookahead(load), furthest = 0, count = 1;

	for (u32 i = 0; i < count && pj_work(t->c, 1 + min(queue[i]->count, 64U)); i++) {
		const struct pj_classic_block *b = queue[i];
		u32 first = i ? b->first : t->c->builder.insn;

		for (u32 pc = first; pc < min(b->first + b->count, first + 64); pc++) {
			const struct pj_classic_value *later = t->source.values[pc];

			if (pj_loads_packet(&t->source.insns[pc]) && later->a.base == load->a.base &&
			    pj_load_end(later) - pj_load_end(load) <= limit)
				furthest = max(furthest, pj_load_end(later) - pj_load_end(load));
		}
		for (unsigned int e = 0; e < 2 && b->next[e] && count < MAX_BLOCKS; e++) {
			u32 seen = 0;

			while (seen < count && queue[seen] != b->next[e])
				seen++;
			if (seen == count)
				queue[count++] = b->next[e];
		}
	}
	return furthest;
}

/* Is @length less than "index + end"? */
static struct pj_node *is_too_short(struct pj_compiler *c, struct pj_node *length,
				    struct pj_node *index, u32 end)
{
	/* The sum must not wrap. */
	struct pj_node *sum = pj_resize(c, index, index->known.umax <= S32_MAX ? 32 : 64);

	sum = pj_build_imm(c, PJ_ADD, sum, end);
	return pj_compare(c, PJ_LT, pj_resize(c, length, sum->bits), sum);
}

static struct pj_node *load_linear(struct filter *t, const struct sock_filter *f,
				   struct pj_node *index)
{
	unsigned int size = pj_access_size(f->code);
	struct pj_compiler *c = t->c;
	struct pj_node *address, *guard = NULL;

	if (!t->block->loads_succeed)
		guard = add_guard(c, is_too_short(c, t->linear, index, f->k + size + lookahead(t)));
	if (guard && pj_is_small_load(&t->source, c->builder.insn) &&
	    !reads_header(t->source.values[c->builder.insn])) {
		struct payload_guard *payload = pj_scratch(c, struct payload_guard);

		*payload = (struct payload_guard){ t->payload_guards, guard, index, f->k + size };
		t->payload_guards = payload;
	}
	address = pj_build(c, PJ_ADD, t->data, pj_resize(c, index, c->word_bits));
	address = pj_build_imm(c, PJ_ADD, address, f->k);
	return from_big_endian(c, pj_load(c, address, size, PJ_IMMUTABLE), size);
}

/* If the whole packet is too short for the load, it is rejected without the fallback. */
static void reject_early(struct filter *t, const struct payload_guard *payload)
{
	struct pj_compiler *c = t->c;
	struct pj_block *cold = pj_new_block(c);
	struct pj_node *length, *is_short;

	cold->cold = true;
	pj_seek_end(c, cold);
	c->builder.insn = payload->guard->insn;
	/* As an immutable load it would be kept in a register from the start. */
	length = pj_load(c, pj_build_imm(c, PJ_ADD, t->skb, c->request->skb->len), 4, PJ_ALIGNED);
	is_short = is_too_short(c, length, payload->index, payload->end);
	add_guard(c, pj_compare_imm(c, PJ_EQ, is_short, 0));
	pj_effect(c, PJ_RETURN, pj_const(c, 32, 0), NULL);
	pj_branch_at(c, payload->guard, cold);
}

static struct pj_node *call_loader(struct filter *t, struct pj_node *offset, unsigned int size)
{
	struct pj_compiler *c = t->c;
	struct pj_node *args[] = { t->skb, offset, pj_const(c, 32, size) };

	c->resources.program_size += CALL_LENGTH;
	return pj_call(c, c->request->routines[PJ_ROUTINE_PACKET_LOAD], args, ARRAY_SIZE(args));
}

/* Finds or adds the entry for @value. Returns NULL if it cannot be cached. */
static struct cached_load *find_cached(struct filter *t, const struct pj_classic_value *value)
{
	for (unsigned int i = 0; i < t->cached_count; i++) {
		if (t->cached[i].value == value)
			return &t->cached[i];
	}
	if (!value->invariant || t->cached_count == MAX_CACHED)
		return NULL;
	t->cached[t->cached_count].value = value;
	return &t->cached[t->cached_count++];
}

/* A list of IPv6 addresses would otherwise have a call for each word of each. */
static void hoist_common_loads(struct filter *t)
{
	struct pj_compiler *c = t->c;

	pj_for_classic_blocks(b, &t->source) {
		pj_for_classic_insns(pc, b) {
			const struct pj_classic_value *load = t->source.values[pc];
			struct cached_load *cached;

			if (!pj_loads_packet(&t->source.insns[pc]))
				continue;
			cached = find_cached(t, load);
			if (!cached || ++cached->count != HOIST_COUNT || load->a.base)
				continue;
			cached->result = call_loader(t, pj_const(c, 32, load->a.offset),
						     pj_access_size(load->code));
			cached->made = c->builder.block;
		}
	}
}

static struct pj_node *load_by_call(struct filter *t, const struct sock_filter *f,
				    struct pj_node *index)
{
	struct pj_compiler *c = t->c;
	const struct pj_classic_value *value = t->source.values[c->builder.insn];
	struct cached_load uncached = {}, *cached = find_cached(t, value) ?: &uncached;

	if (!cached->made || !pj_dominates(cached->made, c->builder.block)) {
		cached->result = call_loader(t, pj_build_imm(c, PJ_ADD, index, f->k),
					     pj_access_size(f->code));
		cached->made = c->builder.block;
	}
	if (!t->block->loads_succeed &&
	    !(cached->tested && pj_dominates(cached->tested, c->builder.block))) {
		add_guard(c, pj_compare_imm(c, PJ_LT | PJ_SIGNED, cached->result, 0));
		cached->tested = c->builder.block;
	}
	return pj_resize(c, cached->result, 32);
}

static struct pj_node *load(struct filter *t, const struct sock_filter *f)
{
	struct pj_compiler *c = t->c;
	struct pj_node *index, *value;

	switch (BPF_MODE(f->code)) {
	case BPF_IMM:
		return pj_const(c, 32, f->k);
	case BPF_MEM:
		return t->vars.defs[SCRATCH + f->k];
	case BPF_LEN:
		return skb_field(t, c->request->skb->len, 4);
	}
	if (pj_is_ancillary(f))
		return ancillary(t, f->k - SKF_AD_OFF);
	index = BPF_MODE(f->code) == BPF_IND ? t->vars.defs[X] : pj_const(c, 32, 0);
	if (c->function->fallback && f->k <= U16_MAX)
		value = load_linear(t, f, index);
	else
		value = load_by_call(t, f, index);
	if (BPF_MODE(f->code) == BPF_MSH)
		value = pj_build_imm(c, PJ_SHL, pj_build_imm(c, PJ_AND, value, 15), 2);
	return value;
}

static struct pj_node *operand(struct filter *t, const struct sock_filter *f)
{
	return BPF_SRC(f->code) == BPF_X ? t->vars.defs[X] : pj_const(t->c, 32, f->k);
}

static struct pj_node *arithmetic(struct filter *t, const struct sock_filter *f)
{
	struct pj_compiler *c = t->c;

	if (BPF_OP(f->code) == BPF_NEG)
		return pj_build(c, PJ_SUB, pj_const(c, 32, 0), t->vars.defs[A]);
	if (pj_divides_by_x(f))
		add_guard(c, pj_compare_imm(c, PJ_EQ, operand(t, f), 0));
	return pj_arithmetic(c, pj_alu_op(f->code), t->vars.defs[A], operand(t, f));
}

static void translate(struct filter *t, const struct sock_filter *f)
{
	struct pj_node **now = t->vars.defs;
	struct pj_compiler *c = t->c;

	switch (BPF_CLASS(f->code)) {
	case BPF_LD:
	case BPF_LDX:
		now[BPF_CLASS(f->code) == BPF_LD ? A : X] = load(t, f);
		break;
	case BPF_ST:
	case BPF_STX:
		now[SCRATCH + f->k] = now[f->code == BPF_ST ? A : X];
		break;
	case BPF_ALU:
		now[A] = arithmetic(t, f);
		break;
	case BPF_JMP:
		if (BPF_OP(f->code) != BPF_JA)
			pj_end_with(c, c->builder.block, PJ_BRANCH,
				    pj_jump_test(c, f->code, now[A], operand(t, f)));
		break;
	case BPF_RET:
		if (BPF_RVAL(f->code) != BPF_A)
			now[A] = pj_const(c, 32, f->k);
		break;
	default:
		if (BPF_MISCOP(f->code) == BPF_TAX)
			now[X] = now[A];
		else
			now[A] = now[X];
	}
}

/* The alignment that is worth a test at the start, on a CPU that needs one. */
static unsigned int useful_alignment(struct pj_compiler *c)
{
	unsigned int alignment = 1;

	for (u32 pc = 0; pc < c->request->count && c->cpu.strict_alignment; pc++) {
		if (pj_loads_packet(&c->request->filter[pc]))
			alignment = max(alignment, pj_access_size(c->request->filter[pc].code));
	}
	return alignment;
}

/* The fallback would then draw a second number, and a sampler would pass too few packets. */
static bool may_fail_after_random(const struct pj_classic_filter *source)
{
	bool drawn = false;

	for (u32 pc = 0; pc < source->c->request->count; pc++) {
		const struct sock_filter *f = &source->insns[pc];

		if (drawn && (pj_loads_packet(f) || pj_divides_by_x(f)))
			return true;
		drawn |= pj_draws_random(f);
	}
	return drawn && source->has_loops;
}

static void start(struct filter *t)
{
	const struct pj_skb_layout *layout = t->c->request->skb;
	unsigned int alignment = useful_alignment(t->c);
	unsigned int remainder = PJ_IP_ALIGN % alignment;
	struct pj_compiler *c = t->c;
	struct pj_node *length, *low_bits;

	c->builder.insn = PJ_NO_INSN;
	t->vars.defs[A] = pj_const(c, 32, 0);
	for (unsigned int i = X; i < PJ_CLASSIC_REGISTERS; i++)
		t->vars.defs[i] = t->vars.defs[A];
	t->skb = pj_parameter(c, SKB, c->word_bits);
	if (!c->function->fallback) {
		hoist_common_loads(t);
		return;
	}

	length = skb_field(t, layout->len, 4);
	length = pj_build(c, PJ_SUB, length, skb_field(t, layout->data_len, 4));
	t->linear = pj_assume(c, length, pj_length_up_to(U32_MAX));
	t->data = skb_field(t, layout->data, c->word_bits / 8);
	if (alignment > 1) {
		/* Shifted to the top, these bits can share a branch with the test of the length. */
		low_bits = pj_build_imm(c, PJ_XOR, pj_resize(c, t->data, 32), remainder);
		low_bits = pj_build_imm(c, PJ_SHL, low_bits, 32 - __ffs(alignment));
		add_guard(c, pj_compare_imm(c, PJ_NE, low_bits, 0));
	}
	t->data = pj_assume(c, t->data, pj_start_of(PJ_PACKET, alignment, remainder));
}

/* All returns lead to one exit, so that results can merge. */
static void build_graph(struct filter *t)
{
	struct pj_compiler *c = t->c;
	struct pj_block *exit = pj_new_jump_block(c, c->request->count - 1), *made;

	t->blocks = pj_scratch_table(c, struct pj_classic_block *,
				     c->graph.block_ids + t->source.block_count);
	pj_for_classic_blocks(b, &t->source) {
		made = pj_new_jump_block(c, b->last);
		made->length = b->count + 1;
		t->blocks[made->id] = b;
		b->data = made;
	}
	pj_for_classic_blocks(b, &t->source) {
		made = b->data;
		pj_connect(c, &made->out[0], b->next[0] ? b->next[0]->data : exit);
		if (b->next[1])
			pj_connect(c, &made->out[1], b->next[1]->data);
	}
	if (c->error)
		return;
	c->graph.entry = pj_new_jump_block(c, 0);
	pj_connect(c, c->graph.entry->out, t->source.entry->data);
}

static void translate_source(struct filter *t, struct pj_classic_block *b)
{
	struct pj_compiler *c = t->c;

	t->block = b;
	if (b->guard)
		add_guard(c, is_too_short(c, t->linear, pj_const(c, 32, 0), b->guard));
	for (u32 pc = b->first; pc < b->first + b->count && pj_work(c, 1); pc++) {
		c->builder.insn = pc;
		translate(t, &t->source.insns[pc]);
	}
	c->builder.insn = b->last;
	if (b->shift)
		translate(t, &(struct sock_filter){ .code = BPF_ALU | BPF_RSH, .k = b->shift });
	translate(t, &(struct sock_filter){ .code = b->code, .k = b->k });
}

static void translate_block(struct pj_variables *vars, struct pj_block *b)
{
	struct filter *t = container_of(vars, struct filter, vars);

	if (b == t->c->graph.entry)
		start(t);
	else if (!b->out[0].to)
		pj_end_with(t->c, b, PJ_RETURN, vars->defs[A]);
	else
		translate_source(t, t->blocks[b->id]);
}

static void read_filter(struct pj_compiler *c)
{
	struct filter *t = pj_scratch(c, struct filter);

	t->c = c;
	t->vars = (struct pj_variables){ .c = c, .count = PJ_CLASSIC_REGISTERS };
	t->source.c = c;
	pj_find_classic_blocks(&t->source);
	pj_number_classic_values(&t->source);
	if (c->function == c->main && !may_fail_after_random(&t->source)) {
		c->main->fallback = pj_alloc(c, &c->resources.unit, sizeof(*c->main->fallback));
		c->main->fallback->parameters = pj_mask(t->source.has_loops ? BUDGET + 1 : SKB + 1);
	}
	if (pj_is_enabled(c, PJ_PASS_TESTS)) {
		pj_thread_classic_jumps(&t->source);
		pj_share_classic_blocks(&t->source);
		pj_build_search_trees(&t->source);
	}
	build_graph(t);
	pj_order(c);
	pj_translate_blocks(&t->vars, c->request->count, translate_block);
	for (struct payload_guard *g = t->payload_guards; g && pj_work(c, 1); g = g->next)
		reject_early(t, g);
}

static void prepare(struct pj_compiler *c)
{
	pj_check_length(c, c->request->extended ? PREDJIT_MAX_INSNS : BPF_MAXINSNS);
	pj_validate_classic(c);
	c->function = c->main;
}

static const struct pj_front_end classic = {
	.prepare = prepare,
	.read = read_filter,
	.traits = PJ_TRUSTED_ACCESSES | PJ_UNBOUNDED_LOOPS,
	.result_bits = 32,
	.fault_parameter = FAULT,
};

const struct pj_front_end *const pj_classic_front = &classic;
