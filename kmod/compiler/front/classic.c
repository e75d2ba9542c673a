// SPDX-License-Identifier: GPL-2.0
/*
 * Translates a classic filter into SSA, in two versions.
 *
 * The usual version reads only the linear part of the packet. Whenever it
 * cannot, a guard starts the filter again in the general version, which loads
 * through a routine and so knows fragments and short packets. Until it draws a
 * random number a filter has no effects, so starting again is right. That frees a
 * guard to test for more than its own load needs, and one test serves a run of loads.
 */
#include "front.h"
#include "passes.h"

enum variable { A, X, SCRATCH, VARIABLES = SCRATCH + BPF_MEMWORDS };

/* The shortest common frames, ARP and empty UDP over IPv4, end here. */
#define SHORT_FRAME	42

/* How far past its own load a guard looks, from the packet's start or from X. */
#define ABSOLUTE_AHEAD	20
#define INDEXED_AHEAD	8
#define LOOKAHEAD	64		/* instructions */

/* What a load through the routine adds to the limits on memory and work, in instructions. */
#define CALL_LENGTH	4

struct filter {
	struct pj_variables vars;
	struct pj_compiler *c;
	struct pj_node *skb, *data, *linear;
};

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
	struct pj_node *a = t->vars.now[A], *x = t->vars.now[X], *value;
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

static bool loads_packet(const struct sock_filter *f)
{
	unsigned int mode = BPF_MODE(f->code);

	if (BPF_CLASS(f->code) > BPF_LDX || pj_is_ancillary(f))
		return false;
	return mode == BPF_ABS || mode == BPF_IND || mode == BPF_MSH;
}

static bool is_indexed(const struct sock_filter *f)
{
	return BPF_MODE(f->code) == BPF_IND;
}

/* How far a guard may look, for a load that ends at @end. */
static u32 horizon(const struct sock_filter *f, u32 end)
{
	if (is_indexed(f))
		return end + INDEXED_AHEAD;
	return end <= SHORT_FRAME ? SHORT_FRAME : end + ABSOLUTE_AHEAD;
}

/* Where the load at hand ends, or a later one like it that ends only a little further. */
static u32 anticipate(const struct sock_filter *f)
{
	u32 end = f->k + pj_access_size(f->code);
	u32 limit = horizon(f, end);
	u64 reachable = 1;		/* bit N: the instruction N past @next */

	for (const struct sock_filter *next = f; reachable; next++, reachable >>= 1) {
		if (!(reachable & 1) || BPF_CLASS(next->code) == BPF_RET)
			continue;
		if (loads_packet(next) && is_indexed(next) == is_indexed(f) &&
		    next->k <= limit - pj_access_size(next->code))
			end = max(end, next->k + pj_access_size(next->code));
		for (unsigned int taken = 0; taken < 2; taken++) {
			u32 step = 1 + pj_classic_skip(next, taken);

			if (next - f + step < LOOKAHEAD)
				reachable |= BIT_ULL(step);
		}
	}
	return end;
}

static struct pj_node *load_linear(struct filter *t, const struct sock_filter *f,
				   struct pj_node *index)
{
	unsigned int size = pj_access_size(f->code);
	struct pj_compiler *c = t->c;
	struct pj_node *end, *address;

	/* The sum must not wrap. */
	end = pj_resize(c, index, index->fact.umax <= S32_MAX ? 32 : 64);
	end = pj_build_imm(c, PJ_ADD, end, anticipate(f));
	pj_effect(c, PJ_GUARD, pj_compare(c, PJ_LT, pj_resize(c, t->linear, end->bits), end), NULL);
	address = pj_build(c, PJ_ADD, t->data, pj_resize(c, index, c->word_bits));
	address = pj_build_imm(c, PJ_ADD, address, f->k);
	return from_big_endian(c, pj_load(c, address, size, PJ_IMMUTABLE), size);
}

static struct pj_node *load_anywhere(struct filter *t, const struct sock_filter *f,
				     struct pj_node *index)
{
	struct pj_compiler *c = t->c;
	struct pj_node *offset = pj_build_imm(c, PJ_ADD, index, f->k);
	struct pj_node *args[] = { t->skb, offset, pj_const(c, 32, pj_access_size(f->code)) };
	struct pj_node *result;

	c->length += CALL_LENGTH;
	result = pj_call(c, c->request->routines[PJ_ROUTINE_PACKET_LOAD], args, ARRAY_SIZE(args));
	pj_effect(c, PJ_GUARD, pj_compare_imm(c, PJ_LT | PJ_SIGNED, result, 0), NULL);
	return pj_resize(c, result, 32);
}

static struct pj_node *load(struct filter *t, const struct sock_filter *f)
{
	struct pj_compiler *c = t->c;
	struct pj_node *index, *value;

	switch (BPF_MODE(f->code)) {
	case BPF_IMM:
		return pj_const(c, 32, f->k);
	case BPF_MEM:
		return t->vars.now[SCRATCH + f->k];
	case BPF_LEN:
		return skb_field(t, c->request->skb->len, 4);
	}
	if (pj_is_ancillary(f))
		return ancillary(t, f->k - SKF_AD_OFF);
	index = is_indexed(f) ? t->vars.now[X] : pj_const(c, 32, 0);
	if (c->usual && f->k <= U16_MAX)
		value = load_linear(t, f, index);
	else
		value = load_anywhere(t, f, index);
	if (BPF_MODE(f->code) == BPF_MSH)
		value = pj_build_imm(c, PJ_SHL, pj_build_imm(c, PJ_AND, value, 15), 2);
	return value;
}

static struct pj_node *operand(struct filter *t, const struct sock_filter *f)
{
	return BPF_SRC(f->code) == BPF_X ? t->vars.now[X] : pj_const(t->c, 32, f->k);
}

static bool may_divide_by_zero(const struct sock_filter *f)
{
	return f->code == (BPF_ALU | BPF_DIV | BPF_X) || f->code == (BPF_ALU | BPF_MOD | BPF_X);
}

static struct pj_node *arithmetic(struct filter *t, const struct sock_filter *f)
{
	struct pj_compiler *c = t->c;

	if (BPF_OP(f->code) == BPF_NEG)
		return pj_build(c, PJ_SUB, pj_const(c, 32, 0), t->vars.now[A]);
	if (may_divide_by_zero(f))
		pj_effect(c, PJ_GUARD, pj_compare_imm(c, PJ_EQ, operand(t, f), 0), NULL);
	return pj_arithmetic(c, pj_alu_op(f->code), t->vars.now[A], operand(t, f));
}

static void translate(struct filter *t, const struct sock_filter *f, struct pj_block *b)
{
	struct pj_node **now = t->vars.now;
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
			pj_end_with(b, PJ_BRANCH, pj_jump_test(c, f->code, now[A], operand(t, f)));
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
		if (loads_packet(&c->request->filter[pc]))
			alignment = max(alignment, pj_access_size(c->request->filter[pc].code));
	}
	return alignment;
}

/* To start again would then be to draw again, and a sampler would pass too few packets. */
static bool guards_after_draw(const struct pj_request *request)
{
	bool drawn = false;

	for (u32 pc = 0; pc < request->count; pc++) {
		const struct sock_filter *f = &request->filter[pc];

		if (drawn && (loads_packet(f) || may_divide_by_zero(f)))
			return true;
		drawn |= pj_is_ancillary(f) && f->k - SKF_AD_OFF == SKF_AD_RANDOM;
	}
	return false;
}

static void start(struct filter *t)
{
	const struct pj_skb_layout *layout = t->c->request->skb;
	unsigned int alignment = useful_alignment(t->c);
	unsigned int remainder = PJ_USUAL_MISALIGNMENT % alignment;
	struct pj_compiler *c = t->c;
	struct pj_node *length, *low_bits;

	c->insn = PJ_NO_INSN;
	t->vars.now[A] = pj_const(c, 32, 0);
	for (unsigned int i = X; i < VARIABLES; i++)
		t->vars.now[i] = t->vars.now[A];
	t->skb = pj_argument(c, 0);
	c->usual = c->usual && !guards_after_draw(c->request);
	if (!c->usual)
		return;

	length = skb_field(t, layout->len, 4);
	length = pj_build(c, PJ_SUB, length, skb_field(t, layout->data_len, 4));
	t->linear = pj_assume(c, length, PJ_ANY_LENGTH);
	t->data = skb_field(t, layout->data, c->word_bits / 8);
	if (alignment > 1) {
		/* Shifted to the top, these bits can share a branch with the test of the length. */
		low_bits = pj_build_imm(c, PJ_XOR, pj_resize(c, t->data, 32), remainder);
		low_bits = pj_build_imm(c, PJ_SHL, low_bits, 32 - __ffs(alignment));
		pj_effect(c, PJ_GUARD, pj_compare_imm(c, PJ_NE, low_bits, 0), NULL);
	}
	t->data = pj_assume(c, t->data, PJ_PROMISE(PJ_PACKET, alignment, remainder));
}

/* One block an instruction, which "simplify" joins, and one exit, so that results can merge. */
static void build_graph(struct pj_compiler *c)
{
	struct pj_block **blocks = pj_scratch_table(c, struct pj_block *, c->request->count);
	struct pj_block *exit = pj_bytecode_block(c, c->request->count - 1, NULL);

	for (u32 pc = c->request->count; pc-- && pj_work(c, 1);) {
		const struct sock_filter *f = &c->request->filter[pc];

		blocks[pc] = pj_bytecode_block(c, pc, NULL);
		if (BPF_CLASS(f->code) == BPF_RET) {
			pj_connect(c, &blocks[pc]->out[0], exit);
			continue;
		}
		pj_connect(c, &blocks[pc]->out[0], blocks[pc + 1 + pj_classic_skip(f, true)]);
		if (BPF_CLASS(f->code) == BPF_JMP && BPF_OP(f->code) != BPF_JA)
			pj_connect(c, &blocks[pc]->out[1], blocks[pc + 1 + f->jf]);
	}
	if (c->error)
		return;
	c->entry = pj_bytecode_block(c, 0, NULL);
	pj_connect(c, c->entry->out, blocks[0]);
}

static void translate_block(struct pj_variables *vars, struct pj_block *b)
{
	struct filter *t = container_of(vars, struct filter, vars);
	struct pj_compiler *c = t->c;

	if (b == c->entry)
		start(t);
	else if (!b->out[0].to)
		pj_end_with(b, PJ_RETURN, vars->now[A]);
	else
		translate(t, &c->request->filter[c->insn], b);
}

void pj_read_classic(struct pj_compiler *c)
{
	struct filter t = { .c = c, .vars = { .c = c, .count = VARIABLES } };

	pj_validate_classic(c);
	build_graph(c);
	pj_translate_blocks(&t.vars, translate_block);
}
