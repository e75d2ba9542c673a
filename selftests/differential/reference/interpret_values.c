// SPDX-License-Identifier: GPL-2.0
/*
 * The reference's arithmetic and conditions on addresses. They have a result if it is
 * the same wherever the regions lie, given that no two live ones overlap.
 */
#include "interpreter.h"

/* The kernel's verifier keeps every pointer this close to its region. */
#define MAX_VERIFIED_OFFSET	(1 << 29)
#define MAX_WEIGHT		64
#define KNOWN_BITS		7

/* Adds @factor times @b's terms to @sum. Returns false if they do not fit. */
static bool add_terms(struct value *sum, const struct value *b, s64 factor)
{
	struct term *terms = sum->terms;

	if (b->terms[0].weight && (factor < -MAX_WEIGHT || factor > MAX_WEIGHT))
		return false;
	for (u32 i = 0; i < MAX_TERMS && b->terms[i].weight; i++) {
		u32 at = 0;
		s32 weight;

		while (at < MAX_TERMS && terms[at].weight && terms[at].region != b->terms[i].region)
			at++;
		if (at == MAX_TERMS)
			return false;
		weight = terms[at].weight + factor * b->terms[i].weight;
		if (abs(weight) > MAX_WEIGHT)
			return false;
		terms[at] = (struct term){ b->terms[i].region, weight };
		if (weight)
			continue;
		memmove(terms + at, terms + at + 1, (MAX_TERMS - at - 1) * sizeof(*terms));
		terms[MAX_TERMS - 1] = (struct term){};
	}
	return true;
}

static u64 low_bits(const struct state *s, struct value v)
{
	for (u32 i = 0; i < MAX_TERMS; i++)
		v.number += v.terms[i].weight * misalignment(s, v.terms[i].region);
	return v.number & KNOWN_BITS;
}

static bool is_inside(struct state *s, struct value v)
{
	const struct memory *memory = is_pointer(v) ? memory_of(s, v.terms[0].region) : NULL;

	return memory && memory->size && v.number <= memory->size;
}

/* Whether two pointers lie in different regions. If so, each shows that an object is there. */
static bool are_apart(struct state *s, struct value a, struct value b)
{
	struct value both[] = { a, b };

	if (!is_inside(s, a) || !is_inside(s, b) || a.terms[0].region == b.terms[0].region)
		return false;
	for (u32 i = 0; i < ARRAY_SIZE(both); i++) {
		struct memory *memory = memory_of(s, both[i].terms[0].region);

		memory->lowest = min_t(u32, memory->lowest, both[i].number);
	}
	return true;
}

/* Tests of alignment, rounding, and the "or" that clang writes for a sum without a carry. */
static struct value mask_address(const struct state *s, u8 op, struct value a, u64 mask, u64 ones)
{
	struct bpf_insn insn = { .code = BPF_ALU64 | op };
	u64 low = low_bits(s, a);

	mask &= ones;
	if (op == BPF_AND && mask <= KNOWN_BITS)
		return number(low & mask);
	if (op == BPF_AND ? (mask | KNOWN_BITS) != ones : mask > KNOWN_BITS)
		return unknown(EXCUSE_ADDRESS_BITS);
	a.number += evaluate_alu(&insn, low, mask, false) - low;
	return a;
}

/* For an operation with an address among its operands. */
static struct value combine(struct state *s, const struct bpf_insn *insn, struct value a,
			    struct value b, u64 ones)
{
	struct value sum = { evaluate_alu(insn, a.number, b.number, false) };
	bool by_number = is_number(b);
	u8 op = BPF_OP(insn->code);
	bool bitwise = op == BPF_AND || op == BPF_OR || op == BPF_XOR;
	s64 of_a = 1, of_b = 0;

	if (op == BPF_ADD || op == BPF_MOV) {
		of_b = 1;
	} else if (op == BPF_SUB) {
		are_apart(s, a, b);
		of_b = -1;
	} else if (op == BPF_NEG || (op == BPF_XOR && by_number && !(~b.number & ones))) {
		of_a = -1;
	} else if ((op == BPF_MUL || op == BPF_LSH) && by_number) {
		of_a = evaluate_alu(insn, 1, b.number, false);
	} else if (bitwise && by_number) {
		return mask_address(s, op, a, b.number, ones);
	} else if (bitwise && is_number(a)) {
		return mask_address(s, op, b, a.number, ones);
	} else {
		return unknown(EXCUSE_ADDRESS_BITS);
	}
	if (!add_terms(&sum, &a, of_a) || !add_terms(&sum, &b, of_b))
		return unknown(EXCUSE_ADDRESS_BITS);
	return sum;
}

/* Where an address has only 32 bits, cutting a pointer to them changes nothing. */
static struct value cut_to_32_bits(struct state *s, struct value v)
{
	v.number = (u32)v.number;
	v.truncated = v.terms[0].weight && !(s->machine->word_bits == 32 && is_inside(s, v));
	return v;
}

/* Linux takes the difference of any two pointers for a number, and allows little else. */
static bool is_verifiable(const struct bpf_insn *insn, struct value a, struct value b,
			  struct value result)
{
	if (BPF_OP(insn->code) == BPF_SUB && is_pointer(a) && is_pointer(b))
		return true;
	return BPF_OP(insn->code) <= BPF_SUB && is_pointer(result) &&
	       (is_number(a) || is_number(b)) &&
	       result.number + MAX_VERIFIED_OFFSET <= 2 * MAX_VERIFIED_OFFSET;
}

/* The low half of an address is as good as the whole for a 32-bit operation. */
static struct value for_width(struct value v, bool wide)
{
	return !wide && (v.mask & 0xf) == 0xf && !v.shift ? whole_of(v) : v;
}

static bool join_pieces(struct value a, struct value b, u8 width, struct value *result)
{
	if (is_number(a))
		swap(a, b);
	if (!a.mask || (is_number(b) ? b.number :
			!b.mask || a.mask & b.mask || a.shift != b.shift || !is_same_sum(&a, &b)))
		return false;
	a.mask |= b.mask;
	*result = piece_of(a, 0, width);
	return true;
}

/* Where a pointer may not be aligned in memory, clang takes it apart and puts it together. */
static bool moves_bytes(const struct state *s, const struct bpf_insn *insn, struct value a,
			struct value b, struct value *result)
{
	bool wide = BPF_CLASS(insn->code) == BPF_ALU64;
	u8 op = BPF_OP(insn->code), width = wide ? 0xff : 0xf;
	s32 shift = b.number / 8;

	if (op == BPF_OR)
		return join_pieces(a, b, width, result);
	if (op == BPF_MOV && !insn->off) {
		/* A 32-bit address is all there still. */
		*result = piece_of(b, 0, width);
		return b.mask || (!b.unknown && s->machine->word_bits == 64);
	}
	if ((op != BPF_RSH && op != BPF_LSH) || !is_number(b) || b.number % 8 ||
	    b.number >= (wide ? 64 : 32) || (a.unknown && !a.mask))
		return false;
	*result = op == BPF_RSH ? piece_of(a, shift, width >> shift) : piece_of(a, -shift, width);
	return true;
}

struct value compute(struct state *s, const struct bpf_insn *insn, struct value a, struct value b)
{
	bool wide = BPF_CLASS(insn->code) == BPF_ALU64;
	u8 op = BPF_OP(insn->code);
	struct value result;

	if (op == BPF_MOV)
		a = number(0);
	if (op == BPF_END)
		b = number(0);
	if (is_number(a) && is_number(b))
		return number(evaluate_alu(insn, a.number, b.number, s->machine->big_endian));
	if (op == BPF_MOV && !insn->off && wide)
		return b;
	if (!s->machine->boost && moves_bytes(s, insn, a, b, &result))
		return result;
	a = for_width(a, wide);
	b = for_width(b, wide);
	if (a.unknown || b.unknown)
		return unknown(a.unknown ?: b.unknown);
	if (insn->off || (wide && (a.truncated || b.truncated)))
		return unknown(EXCUSE_ADDRESS_BITS);

	result = combine(s, insn, a, b, wide ? U64_MAX : U32_MAX);
	if (!wide)
		result = cut_to_32_bits(s, result);
	if (s->machine->boost && !is_verifiable(insn, a, b, result))
		excuse(s, EXCUSE_UNVERIFIABLE);
	return is_number(result) ? number(result.number) : result;
}

/* The values from low to high, wrapping. */
struct range {
	u64 low, high;
};

static struct range range_of_pointer(struct state *s, struct value v)
{
	u32 region = v.terms[0].region;
	u32 size = region == CONSTANTS || region == GLOBALS ? s->memories[region].size :
							      PJ_FRAME_SIZE;
	u64 top = U64_MAX >> (64 - s->machine->word_bits);

	if (region == BUFFER)
		return (struct range){ v.number + PJ_LOW_GAP, v.number + top - PJ_HIGH_GAP + 1 };
	return (struct range){ v.number + 1, v.number + top - size };
}

/* The starts of two regions are at least so far apart that their objects do not overlap. */
static bool range_of_difference(struct state *s, struct value v, struct range *range)
{
	u32 first = v.terms[0].weight < 0;
	const struct memory *a = memory_of(s, v.terms[first].region);
	const struct memory *b = memory_of(s, v.terms[!first].region);

	if (v.terms[first].weight != 1 || v.terms[!first].weight != -1 || v.terms[2].weight ||
	    !a || !b || a->lowest >= a->size || b->lowest >= b->size)
		return false;
	*range = (struct range){ v.number + b->size - a->lowest, v.number + b->lowest - a->size };
	return true;
}

static bool range_of(struct state *s, struct value v, struct range *range)
{
	if (is_number(v))
		*range = (struct range){ v.number, v.number };
	else if (is_pointer(v))
		*range = range_of_pointer(s, v);
	else
		return !v.truncated && range_of_difference(s, v, range);
	return true;
}

static bool is_signed(u8 code)
{
	u8 op = BPF_OP(code);

	return op == BPF_JSGT || op == BPF_JSGE || op == BPF_JSLT || op == BPF_JSLE;
}

static bool is_equality(u8 code)
{
	return BPF_OP(code) == BPF_JEQ || BPF_OP(code) == BPF_JNE;
}

/* For values that move together, or whose ranges meet at most at their ends. */
static bool decide_by_ranges(struct state *s, u8 code, struct value a, struct value b,
			     bool together)
{
	u8 below = BPF_JMP | (is_signed(code) ? BPF_JSLT : BPF_JLT);
	struct range x, y;
	bool holds;

	if (!range_of(s, a, &x) || !range_of(s, b, &y) ||
	    evaluate_condition(below, x.high, x.low) || evaluate_condition(below, y.high, y.low))
		return excuse(s, EXCUSE_ADDRESS_BITS);
	if (together)
		return evaluate_condition(code, x.low, y.low);
	holds = evaluate_condition(code, x.low, y.high);
	if (holds != evaluate_condition(code, x.high, y.low) ||
	    (evaluate_condition(below, x.low, y.high) && evaluate_condition(below, y.low, x.high)))
		return excuse(s, EXCUSE_ADDRESS_BITS);
	return holds;
}

/* The caller of interpret() tries every answer to each such question. */
static bool lies_below(struct state *s, u32 region, u32 other)
{
	u32 a = region % CALL_STRIDE, b = other % CALL_STRIDE, question = 0;
	u32 pair = BIT(a) | BIT(b), *asked = &s->outcome->orders_asked;

	while (question < *asked && s->ordered[question] != pair)
		question++;
	if (question == MAX_ORDERS)
		return excuse(s, EXCUSE_ORDER);
	s->ordered[question] = pair;
	*asked = max(*asked, question + 1);
	return (s->machine->orders >> question & 1) == (a < b);
}

static bool decide_apart(struct state *s, u8 code, struct value a, struct value b)
{
	bool below = lies_below(s, a.terms[0].region, b.terms[0].region);
	struct value lower = below ? a : b, upper = below ? b : a;
	bool holds = evaluate_condition(code, !below, below);

	/* One past the end of an object may be the start of the next. */
	if (lower.number == memory_of(s, lower.terms[0].region)->size &&
	    upper.number == memory_of(s, upper.terms[0].region)->lowest &&
	    holds != evaluate_condition(code, 0, 0))
		return excuse(s, EXCUSE_ORDER);
	return holds;
}

/* Whether the condition of the jump @code holds. */
bool decide(struct state *s, u8 code, struct value a, struct value b)
{
	bool wide = BPF_CLASS(code) == BPF_JMP, together;
	struct value difference;

	if (is_number(a) && is_number(b))
		return evaluate_condition(code, a.number, b.number);
	a = for_width(a, wide);
	b = for_width(b, wide);
	difference = a;
	if (a.unknown || b.unknown)
		return excuse(s, a.unknown ?: b.unknown);
	if (BPF_OP(code) == BPF_JSET) {
		if (is_number(b) && b.number <= KNOWN_BITS && !s->machine->boost)
			return low_bits(s, a) & b.number;
		return excuse(s, EXCUSE_ADDRESS_BITS);
	}
	together = add_terms(&difference, &b, -1) && is_number(difference);
	if (together && is_equality(code) && (!wide || a.truncated == b.truncated))
		return evaluate_condition(code, a.number, b.number);
	if (!wide)
		return excuse(s, EXCUSE_ADDRESS_BITS);
	if ((!is_signed(code) || s->machine->word_bits == 32) && are_apart(s, a, b))
		return decide_apart(s, code, a, b);
	return decide_by_ranges(s, code, a, b, together && is_pointer(a));
}
