// SPDX-License-Identifier: GPL-2.0
/*
 * Value numbering for a classic filter. libpcap's unoptimised code passes every
 * operand through scratch memory, and computes each address anew. This finds
 * what each load really reads and what each branch really tests, so that
 * "ip[9] = 6" and "tcp" turn out to be one test.
 *
 * Where paths disagree on a register, and at a loop's header, the register holds
 * a value that equals no other.
 *
 * Needs the blocks. Leaves filter->values, and each block's test and has_effect.
 */
#include "classic.h"

#define HASH_SIZE 1024

struct registers {
	struct registers *next_spare;
	u32 known;			/* a bit for each sum that is valid */
	struct pj_classic_sum sums[PJ_CLASSIC_REGISTERS];
};

struct numbering {
	struct pj_classic_filter *filter;
	struct pj_classic_value **table;
	struct registers *now, *spare;
};

static struct pj_classic_sum constant(u32 k)
{
	return (struct pj_classic_sum){ .offset = k };
}

static struct pj_classic_sum as_sum(struct pj_classic_value *value)
{
	return (struct pj_classic_sum){ .base = value };
}

static bool equal(struct pj_classic_sum a, struct pj_classic_sum b)
{
	return a.base == b.base && a.offset == b.offset;
}

/* The bits that a number up to @limit can have. */
static u32 bits_up_to(u64 limit)
{
	return pj_mask(fls64(limit));
}

static u32 bits_of(struct pj_classic_sum sum)
{
	if (!sum.base)
		return sum.offset;
	return sum.offset ? bits_up_to((u64)sum.base->may + sum.offset) : sum.base->may;
}

static u32 id_of(struct pj_classic_sum sum)
{
	return sum.base ? sum.base->id : 0;
}

static struct pj_classic_value *unique_value(struct numbering *n)
{
	struct pj_classic_value *value = pj_scratch(n->filter->c, struct pj_classic_value);

	value->id = ++n->filter->value_count;
	value->may = U32_MAX;
	return value;
}

static struct pj_classic_value *value_of(struct numbering *n, u16 code, struct pj_classic_sum a,
					 struct pj_classic_sum b, u32 may)
{
	u32 hash = pj_mix(pj_mix(pj_mix(pj_mix(code, id_of(a)), a.offset), id_of(b)), b.offset);
	struct pj_classic_value **bucket = &n->table[hash % HASH_SIZE], *value;

	for (value = *bucket; value && pj_work(n->filter->c, 1); value = value->next_in_bucket) {
		if (value->code == code && equal(value->a, a) && equal(value->b, b))
			return value;
	}
	value = unique_value(n);
	value->code = code;
	value->a = a;
	value->b = b;
	value->may = may;
	value->invariant = (!a.base || a.base->invariant) && (!b.base || b.base->invariant);
	value->next_in_bucket = *bucket;
	*bucket = value;
	return value;
}

static struct pj_classic_sum get(struct numbering *n, unsigned int reg)
{
	if (!(n->now->known & BIT(reg)))
		n->now->sums[reg] = as_sum(unique_value(n));
	n->now->known |= BIT(reg);
	return n->now->sums[reg];
}

static void set(struct numbering *n, unsigned int reg, struct pj_classic_sum sum)
{
	n->now->sums[reg] = sum;
	n->now->known |= BIT(reg);
}

/* The bits that "a op b" can have. If both are constants, that is the result. */
static u32 result_bits(u16 op, struct pj_classic_sum a, struct pj_classic_sum b)
{
	u32 left = bits_of(a), right = bits_of(b);
	bool exact = !a.base && !b.base;

	switch (op) {
	case BPF_AND:
		return left & right;
	case BPF_OR:
		return left | right;
	case BPF_XOR:
		return exact ? left ^ right : left | right;
	case BPF_MUL:
		return exact ? left * right : bits_up_to((u64)left * right);
	case BPF_DIV:
		return exact ? left / right : bits_up_to(left);
	case BPF_MOD:
		return exact ? left % right : bits_up_to(min(left, right - !b.base));
	case BPF_LSH:
		return b.base ? (left ? U32_MAX : 0) : left << (right & 31);
	default:
		return b.base ? bits_up_to(left) : left >> (right & 31);
	}
}

/* Is "a op k" just a? */
static bool is_identity(u16 op, struct pj_classic_sum a, u32 k)
{
	if (op == BPF_AND)
		return !(bits_of(a) & ~k);
	if (op == BPF_MOD)
		return bits_of(a) < k;
	return k == (op == BPF_MUL || op == BPF_DIV);
}

/* Returns "a op b". A divisor must not be the constant 0. */
static struct pj_classic_sum compute(struct numbering *n, u16 op, struct pj_classic_sum a,
				     struct pj_classic_sum b)
{
	bool commutes = op == BPF_ADD || op == BPF_MUL || op == BPF_AND || op == BPF_OR ||
			op == BPF_XOR;
	u32 may;

	if (commutes && id_of(a) < id_of(b))
		swap(a, b);
	if (op == BPF_ADD || op == BPF_SUB) {
		u32 offset = op == BPF_ADD ? a.offset + b.offset : a.offset - b.offset;

		if (op == BPF_SUB && a.base == b.base)
			return constant(offset);
		if (b.base) {
			may = op == BPF_ADD ? bits_up_to((u64)a.base->may + b.base->may) : U32_MAX;
			a.base = value_of(n, BPF_ALU | op, as_sum(a.base), as_sum(b.base), may);
		}
		return (struct pj_classic_sum){ a.base, offset };
	}
	may = result_bits(op, a, b);
	if (!may || (!a.base && !b.base))
		return constant(may);
	if (!b.base && is_identity(op, a, b.offset))
		return a;
	return as_sum(value_of(n, BPF_ALU | op, a, b, may));
}

static struct pj_classic_sum load(struct numbering *n, const struct sock_filter *f, u32 pc)
{
	struct pj_classic_sum address = constant(f->k), none = {}, loaded;

	switch (BPF_MODE(f->code)) {
	case BPF_IMM:
		return constant(f->k);
	case BPF_MEM:
		return get(n, PJ_CLASSIC_SCRATCH + f->k);
	case BPF_LEN:
		return as_sum(value_of(n, BPF_LD | BPF_LEN, none, none, U32_MAX));
	case BPF_IND:
		address = compute(n, BPF_ADD, get(n, PJ_CLASSIC_X), address);
	}
	if (pj_is_ancillary(f)) {
		if (pj_draws_random(f) || pj_ancillary_takes_registers(f) ||
		    f->k - SKF_AD_OFF == SKF_AD_CPU)
			return as_sum(unique_value(n));
		return as_sum(value_of(n, BPF_LD | BPF_ABS, address, none, U32_MAX));
	}
	loaded = as_sum(value_of(n, BPF_LD | BPF_IND | BPF_SIZE(f->code), address, none,
				 pj_mask(8 * pj_access_size(f->code))));
	n->filter->values[pc] = loaded.base;
	if (BPF_MODE(f->code) != BPF_MSH)
		return loaded;
	return compute(n, BPF_LSH, compute(n, BPF_AND, loaded, constant(15)), constant(2));
}

static struct pj_classic_sum operand(struct numbering *n, u16 code, u32 k)
{
	return BPF_SRC(code) == BPF_X ? get(n, PJ_CLASSIC_X) : constant(k);
}

/* Returns false if the instruction divides by zero. */
static bool step(struct numbering *n, struct pj_classic_block *b, u32 pc)
{
	const struct sock_filter *f = &n->filter->insns[pc];
	struct pj_classic_sum result, right;

	switch (BPF_CLASS(f->code)) {
	case BPF_LDX:
		set(n, PJ_CLASSIC_X, load(n, f, pc));
		return true;
	case BPF_ST:
	case BPF_STX:
		set(n, PJ_CLASSIC_SCRATCH + f->k,
		    get(n, f->code == BPF_ST ? PJ_CLASSIC_A : PJ_CLASSIC_X));
		return true;
	case BPF_MISC:
		if (BPF_MISCOP(f->code) == BPF_TAX)
			set(n, PJ_CLASSIC_X, get(n, PJ_CLASSIC_A));
		else
			set(n, PJ_CLASSIC_A, get(n, PJ_CLASSIC_X));
		return true;
	case BPF_LD:
		b->has_effect |= pj_draws_random(f);
		result = load(n, f, pc);
		break;
	default:
		right = operand(n, f->code, f->k);
		if (pj_divides_by_x(f) && !bits_of(right))
			return false;
		b->has_effect |= pj_divides_by_x(f) && right.base;
		if (BPF_OP(f->code) == BPF_NEG)
			result = compute(n, BPF_SUB, constant(0), get(n, PJ_CLASSIC_A));
		else
			result = compute(n, BPF_OP(f->code), get(n, PJ_CLASSIC_A), right);
	}
	set(n, PJ_CLASSIC_A, result);
	if (!result.offset)
		n->filter->values[pc] = result.base;
	return true;
}

/* Restates a test of "0 - v" or of "v & mask" as a test of v. */
static void look_through(struct pj_classic_test *test)
{
	const struct pj_classic_value *value = test->value;
	u32 below;

	if (value && value->code == (BPF_ALU | BPF_SUB) && !value->a.base) {
		test->first = -(test->first + test->span);
		test->value = value->b.base;
		value = test->value;
	}
	if (!value || value->code != (BPF_ALU | BPF_AND) || value->b.base || value->a.offset)
		return;
	test->value = value->a.base;
	test->mask = value->b.offset;

	/* A network's prefix stands for a range of addresses. */
	below = (test->mask & -test->mask) - 1;
	if (!test->span && !(test->first & ~test->mask) &&
	    !(test->value->may & ~test->mask & ~below)) {
		test->mask = U32_MAX;
		test->span = below;
	}
}

static void describe_test(struct numbering *n, struct pj_classic_block *b)
{
	struct pj_classic_sum left = get(n, PJ_CLASSIC_A), right = operand(n, b->code, b->k);
	u32 low = 0, high = 0;
	u16 op = BPF_OP(b->code);

	if (op == BPF_JEQ) {
		left = compute(n, BPF_SUB, left, right);
	} else if (op == BPF_JSET) {
		left = compute(n, BPF_AND, left, right);
		b->if_holds = 1;
	} else if (left.base && right.base) {
		left = as_sum(value_of(n, BPF_JMP | op, left, right, 1));
		b->if_holds = 1;
	} else {
		/* "k > v" is the opposite of "v >= k", and "k >= v" of "v > k". */
		if (right.base) {
			swap(left, right);
			op = op == BPF_JGT ? BPF_JGE : BPF_JGT;
			b->if_holds = 1;
		}
		low = right.offset + (op == BPF_JGT);
		high = U32_MAX;
		/* Nothing is greater than the greatest number. */
		if (low < right.offset)
			b->if_holds ^= 1;
	}
	b->test = (struct pj_classic_test){ left.base, U32_MAX, low - left.offset, high - low };
	look_through(&b->test);
}

static struct registers *new_registers(struct numbering *n)
{
	struct registers *regs = n->spare ?: pj_scratch(n->filter->c, struct registers);

	n->spare = regs->next_spare;
	regs->known = 0;
	return regs;
}

static void pass_registers(struct numbering *n, struct pj_classic_block *to)
{
	struct registers *regs = to->data;

	if (!to->live || to->is_header)
		return;
	if (!regs) {
		regs = new_registers(n);
		*regs = *n->now;
		to->data = regs;
	}
	regs->known &= n->now->known & to->live;
	for (unsigned int reg = 0; regs->known >> reg; reg++) {
		if (!equal(regs->sums[reg], n->now->sums[reg]))
			regs->known &= ~BIT(reg);
	}
}

static void number_block(struct numbering *n, struct pj_classic_block *b)
{
	pj_for_classic_insns(pc, b) {
		if (pj_work(n->filter->c, 1) && step(n, b, pc))
			continue;
		/* A division by zero rejects the packet. */
		pj_classic_jump(b, NULL);
		b->code = BPF_RET | BPF_K;
		b->count = 0;
	}
	if (b->next[1])
		describe_test(n, b);
	for (unsigned int i = 0; i < 2 && b->next[i]; i++)
		pass_registers(n, b->next[i]);
}

void pj_number_classic_values(struct pj_classic_filter *filter)
{
	struct numbering n = { .filter = filter };
	struct pj_compiler *c = filter->c;

	n.table = pj_scratch_table(c, struct pj_classic_value *, HASH_SIZE);
	filter->values = pj_scratch_table(c, struct pj_classic_value *, c->request->count);
	pj_for_classic_blocks(b, filter) {
		n.now = b->data ?: new_registers(&n);
		number_block(&n, b);
		n.now->next_spare = n.spare;
		n.spare = n.now;
	}
	pj_prune_classic_blocks(filter);
}
