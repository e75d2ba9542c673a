// SPDX-License-Identifier: GPL-2.0
/*
 * Expands the checksum helpers. Their sums are in ones' complement, where all zeros and all
 * ones are the same number. Each expansion gives the very one that the kernel gives: a sum
 * is all zeros only if all its terms are.
 */
#include "packet.h"

enum { OFFSET = 1, FROM, TO, FLAGS };	/* the arguments of those that replace */

/* clang merges calls that differ in the size of the field. */
#define EITHER_SIZE	(2 | 4)

static struct pj_node *invert(struct pj_compiler *c, struct pj_node *sum)
{
	return pj_build_imm(c, PJ_XOR, sum, U32_MAX);
}

static struct pj_node *low_half(struct pj_compiler *c, struct pj_node *word)
{
	return pj_build_imm(c, PJ_AND, word, U16_MAX);
}

/* Adds two words, and the carry. */
static struct pj_node *add(struct pj_compiler *c, struct pj_node *a, struct pj_node *b)
{
	struct pj_node *sum = pj_build(c, PJ_ADD, a, b);

	return pj_build(c, PJ_ADD, sum, pj_compare(c, PJ_LT, sum, b));
}

/* Subtracts @b, and the borrow. */
static struct pj_node *subtract(struct pj_compiler *c, struct pj_node *a, struct pj_node *b)
{
	struct pj_node *rest = pj_build(c, PJ_SUB, a, b), *borrow = pj_compare(c, PJ_LT, a, b);

	if (c->cpu.predicates)
		return pj_build_select(c, borrow, pj_build_imm(c, PJ_SUB, rest, 1), rest);
	return pj_build(c, PJ_SUB, rest, borrow);
}

/* Adds the halves of a word, and the carry. With a @bias of 1, all ones become zeros. */
static struct pj_node *fold(struct pj_compiler *c, struct pj_node *sum, unsigned int bias)
{
	sum = pj_build(c, PJ_ADD, sum, pj_build_imm(c, PJ_ROR, sum, 16));
	return pj_build_imm(c, PJ_SHR, pj_build_imm(c, PJ_ADD, sum, bias), 16);
}

/* Goes to @label if the packet has a complete or a partial sum. Returns the byte that says so. */
static struct pj_node *goto_if_summed(struct pj_expansion *x, const struct pj_label *label)
{
	struct pj_bit_field field = pj_packet_layout(x->c)->skb.ip_summed;
	struct pj_node *state = pj_load_field(x->c, pj_context(x), field.offset, 1);

	label->block->cold = true;
	pj_goto_if(x, pj_has_any(x->c, state, pj_bits_for(field, PJ_SUM_COMPLETE)), label);
	return state;
}

/* At that label: is the sum partial? */
static struct pj_node *is_partial(struct pj_compiler *c, struct pj_node *state)
{
	return pj_has_any(c, state, pj_bits_for(pj_packet_layout(c)->skb.ip_summed,
						PJ_SUM_PARTIAL ^ PJ_SUM_COMPLETE));
}

/*
 * Calls the helper if taking bytes out of the packet's sum has any effect: if that is complete,
 * as its exact bits then differ between CPUs, or if it is partial and starts before data.
 */
void pj_check_offload(struct pj_expansion *x)
{
	const struct pj_skb_offsets *offsets = &pj_packet_layout(x->c)->skb;
	struct pj_label summed = pj_new_label(x, 0, 0), unaffected = pj_new_label(x, 0, 0);
	struct pj_node *values[PJ_PACKET_VALUES] = {}, *start;
	struct pj_node *skb = pj_context(x), *state = goto_if_summed(x, &summed);
	struct pj_compiler *c = x->c;

	pj_goto(x, &unaffected);
	pj_resume_at(x, &summed);
	pj_call_helper_if(x, pj_compare_imm(c, PJ_EQ, is_partial(c, state), 0));
	pj_find_packet(x, values, PJ_DATA);
	start = pj_resize(c, pj_load_field(c, skb, offsets->csum_start, 2), c->word_bits);
	start = pj_build(c, PJ_ADD, pj_load_pointer(c, skb, offsets->head), start);
	pj_call_helper_if(x, pj_compare(c, PJ_LT, start, values[PJ_DATA]));
	pj_goto(x, &unaffected);
	pj_resume_at(x, &unaffected);
}

/* A change to the bytes that a checksum covers. */
struct change {
	unsigned int size;		/* of the field, or 0 if the program gives a difference */
	struct pj_node *from, *to;
	struct pj_node *loss;		/* from - to, as an inverted sum */
	struct pj_node *short_loss;	/* the same number in at most 17 bits */
};

/* The bits of from and to that count. It calls the helper unless the flags have that @size. */
static struct pj_node *counted_bits(struct pj_expansion *x, unsigned int size, u64 other_flags)
{
	struct pj_node *flags = x->args[FLAGS];
	struct pj_compiler *c = x->c;

	pj_call_helper_if_any(x, flags, ~(other_flags | size));
	if (!size)
		pj_call_helper_if_any(x, x->args[FROM], U64_MAX);
	if (size != EITHER_SIZE)
		return pj_const(c, 32, size == 2 ? U16_MAX : U32_MAX);
	/* Adding 2 sets this bit for the sizes 2 and 4, but not for 0 and 6. */
	pj_call_helper_if(x, pj_has_none(c, pj_build_imm(c, PJ_ADD, flags, 2), 4));
	return pj_build_select(c, pj_has_any(c, flags, 2), pj_const(c, 32, U16_MAX),
			       pj_const(c, 32, U32_MAX));
}

/*
 * Returns false if the flags are sure to be invalid. It builds the change before the tests
 * of the packet, so that the calls for the two checksums of a packet can share it.
 */
static bool read_change(struct pj_expansion *x, u64 other_flags, struct change *change)
{
	const struct pj_known *flags = &x->args[FLAGS]->known;
	unsigned int size = flags->must & EITHER_SIZE;
	struct pj_node *mask, *from, *to, *loss, *short_loss;
	struct pj_compiler *c = x->c;

	if (size == EITHER_SIZE || flags->must & ~(other_flags | size))
		return false;
	if (!size && (flags->may & BPF_F_HDR_FIELD_MASK) == EITHER_SIZE)
		size = EITHER_SIZE;
	mask = counted_bits(x, size, other_flags);
	from = pj_build(c, PJ_AND, pj_resize(c, x->args[FROM], 32), mask);
	to = pj_build(c, PJ_AND, pj_resize(c, x->args[TO], 32), mask);
	loss = size ? subtract(c, from, to) : invert(c, to);
	short_loss = size == 2 ? pj_build(c, PJ_ADD, from, pj_build_imm(c, PJ_XOR, to, U16_MAX)) :
				 fold(c, loss, 0);
	*change = (struct change){ size, from, to, loss, short_loss };
	return true;
}

static struct pj_node *reach_checksum(struct pj_expansion *x)
{
	pj_call_helper_if_any(x, x->args[OFFSET], 1);
	return pj_reach_packet(x, PJ_WRITABLE, x->args[OFFSET], pj_const(x->c, 32, sizeof(u16)));
}

/* A checksum is an inverted sum, so it gains what the bytes lose. It is never all ones. */
static struct pj_node *adjust(struct pj_compiler *c, struct pj_node *checksum,
			      const struct change *change)
{
	return fold(c, pj_build(c, PJ_ADD, checksum, change->short_loss), 1);
}

/* For two bytes of an IP header the kernel sums in 16 bits, and so all ones can come out. */
static struct pj_node *adjust_in_halves(struct pj_compiler *c, struct pj_node *checksum,
					const struct change *change)
{
	struct pj_node *sum = pj_build(c, PJ_SUB, change->to, change->from);

	sum = pj_build_imm(c, PJ_ADD, pj_build(c, PJ_SUB, sum, checksum), 2 * U16_MAX);
	return invert(c, fold(c, sum, 0));
}

enum pj_outcome pj_expand_l3_replace(struct pj_expansion *x)
{
	struct pj_node *address, *checksum;
	struct pj_compiler *c = x->c;
	struct change change;

	if (!read_change(x, 0, &change))
		return PJ_OTHER_FLAGS;
	address = reach_checksum(x);
	checksum = pj_load_field(c, address, 0, sizeof(u16));
	/* Only such a checksum can make the two ways differ. */
	if (change.size == EITHER_SIZE)
		pj_call_helper_if(x, pj_compare_imm(c, PJ_EQ, checksum, U16_MAX));
	checksum = change.size == 2 ? adjust_in_halves(c, checksum, &change) :
				      adjust(c, checksum, &change);
	pj_store_field(c, address, 0, sizeof(u16), checksum);
	return pj_succeed(x);
}

/* Of the flags in @mask, are any but just the @wanted ones set? */
static struct pj_node *flags_differ(struct pj_expansion *x, u32 mask, u32 wanted)
{
	struct pj_node *flags = pj_resize(x->c, x->args[FLAGS], 32);

	return pj_compare_imm(x->c, PJ_NE, pj_build_imm(x->c, PJ_AND, flags, mask), wanted);
}

/*
 * Returns the new checksum. A partial one, which the device will finish, is a plain sum of
 * the pseudo-header alone. A complete sum of the packet follows a change to that header.
 */
static struct pj_node *adjust_transport(struct pj_expansion *x, struct pj_node *old,
					const struct change *change)
{
	struct pj_label summed = pj_new_label(x, 0, 0), partial = pj_new_label(x, 0, 0);
	struct pj_label whole = pj_new_label(x, 0, 0), done = pj_new_label(x, 32, 0);
	const struct pj_skb_offsets *offsets = &pj_packet_layout(x->c)->skb;
	u32 keeps_sum = change->size ? 0 : PJ_F_IPV6;
	struct pj_node *skb = pj_context(x), *state, *sum;
	struct pj_compiler *c = x->c;

	partial.block->cold = true;
	state = goto_if_summed(x, &summed);
	pj_goto(x, &whole);

	pj_resume_at(x, &summed);
	pj_goto_if(x, is_partial(c, state), &partial);
	pj_goto_if(x, flags_differ(x, BPF_F_PSEUDO_HDR | keeps_sum, BPF_F_PSEUDO_HDR), &whole);
	sum = invert(c, pj_load_field(c, skb, offsets->csum, 4));
	pj_store_field(c, skb, offsets->csum, 4, invert(c, add(c, sum, invert(c, change->loss))));
	pj_goto(x, &whole);

	pj_resume_at(x, &partial);
	pj_goto_if(x, pj_has_none(c, x->args[FLAGS], BPF_F_PSEUDO_HDR), &done, old);
	pj_goto(x, &done, fold(c, add(c, invert(c, change->loss), old), 0));

	pj_resume_at(x, &whole);
	pj_goto(x, &done, adjust(c, old, change));
	pj_resume_at(x, &done);
	return done.values[0];
}

/*
 * Starts a cold path for a @checksum of zero, which the caller must end. It is taken if, of the
 * flags in @mask, just BPF_F_MARK_MANGLED_0 is set. All else goes to @otherwise with the checksum.
 */
static void if_mangled(struct pj_expansion *x, struct pj_node *checksum, u32 mask,
		       const struct pj_label *otherwise)
{
	struct pj_label zero = pj_new_label(x, 0, 0);

	zero.block->cold = true;
	if (x->args[FLAGS]->known.may & BPF_F_MARK_MANGLED_0)
		pj_goto_if(x, pj_compare_imm(x->c, PJ_EQ, checksum, 0), &zero);
	pj_goto(x, otherwise, checksum);
	pj_resume_at(x, &zero);
	pj_goto_if(x, flags_differ(x, mask, BPF_F_MARK_MANGLED_0), otherwise, checksum);
}

/* To UDP, zero means that there is no checksum. So it stays, and no other may become zero. */
enum pj_outcome pj_expand_l4_replace(struct pj_expansion *x)
{
	const u32 marks = BPF_F_MARK_MANGLED_0 | BPF_F_MARK_ENFORCE;
	u32 ipv6 = pj_packet_layout(x->c)->has_ipv6_flag ? PJ_F_IPV6 : 0;
	struct pj_label present, adjusted;
	struct pj_compiler *c = x->c;
	struct pj_node *address;
	struct change change;

	if (!read_change(x, BPF_F_PSEUDO_HDR | marks | ipv6, &change))
		return PJ_OTHER_FLAGS;
	address = reach_checksum(x);
	present = pj_new_label(x, 32, 0);
	if_mangled(x, pj_load_field(c, address, 0, sizeof(u16)), marks, &present);
	pj_succeed(x);

	pj_resume_at(x, &present);
	adjusted = pj_new_label(x, 32, 0);
	if_mangled(x, adjust_transport(x, present.values[0], &change), BPF_F_MARK_MANGLED_0,
		   &adjusted);
	pj_goto(x, &adjusted, pj_const(c, 32, U16_MAX));

	pj_resume_at(x, &adjusted);
	pj_store_field(c, address, 0, sizeof(u16), adjusted.values[0]);
	return pj_succeed(x);
}

/*
 * Adds the words of the buffer in argument @index to the 64-bit @total, each inverted if it
 * is the first buffer. With @halves_first, the first word counts as its two halves.
 */
static struct pj_node *add_buffer(struct pj_expansion *x, struct pj_node *total, unsigned int index,
				  bool halves_first)
{
	struct pj_compiler *c = x->c;

	for (unsigned int at = 0; at < x->args[index + 1]->imm; at += sizeof(u32)) {
		struct pj_node *word = pj_load_bytes(c, x->args[index], at, sizeof(u32), 0);

		if (!index)
			word = invert(c, word);
		if (!at && halves_first)
			word = pj_build(c, PJ_ADD, low_half(c, word),
					pj_build_imm(c, PJ_SHR, word, 16));
		total = pj_build(c, PJ_ADD, total, pj_resize(c, word, 64));
		pj_grow(c, 2);
	}
	return total;
}

/*
 * The kernels that fold the result subtract the sum of the first buffer. Whether that leaves
 * all zeros or all ones can depend on the buffer's address, so such cases go to the helper.
 */
enum pj_outcome pj_expand_csum_diff(struct pj_expansion *x)
{
	enum pj_diff_style style = pj_packet_layout(x->c)->diff_style;
	struct pj_compiler *c = x->c;
	struct pj_node *total, *sum;
	u32 removed, added;
	bool halves;

	if (!pj_is_const(x->args[1]) || !pj_is_const(x->args[3]))
		return PJ_VARIABLE_SIZE;
	if (pj_check_size_of(c, x->args[1]) != PJ_EXPANDED ||
	    pj_check_size_of(c, x->args[3]) != PJ_EXPANDED)
		return PJ_TOO_LARGE;
	removed = x->args[1]->imm;
	added = x->args[3]->imm;
	if ((removed | added) % sizeof(u32))
		return PJ_OTHER_ARGUMENTS;
	halves = style == (removed + added == sizeof(u32) ? PJ_DIFF_HALVES_ONLY_WORD :
							    PJ_DIFF_HALVES_FIRST_WORD);
	total = add_buffer(x, pj_resize(c, x->args[4], 64), 2, halves && !removed);
	if (style == PJ_DIFF_FOLDED && removed && added)
		pj_call_helper_if(x, pj_compare_imm(c, PJ_EQ, total, 0));
	total = add_buffer(x, total, 0, halves);
	sum = add(c, pj_resize(c, total, 32), pj_resize(c, pj_build_imm(c, PJ_SHR, total, 32), 32));
	if (style == PJ_DIFF_FOLDED && removed && !added)
		pj_call_helper_if(x, pj_compare_imm(c, PJ_GE, pj_build_imm(c, PJ_SUB,
									   fold(c, sum, 0), 1),
						    U16_MAX - 1));
	pj_give(x, style == PJ_DIFF_FOLDED ? fold(c, sum, 0) : sum);
	return PJ_EXPANDED;
}

/* The kernel's own ENOTSUPP, which no header for user space has. */
#define NOT_SUPPORTED	524

enum pj_outcome pj_expand_csum_update(struct pj_expansion *x)
{
	const struct pj_skb_offsets *offsets = &pj_packet_layout(x->c)->skb;
	struct pj_node *skb = pj_context(x), *state, *sum;
	struct pj_compiler *c = x->c;

	state = pj_load_bits(c, skb, offsets->ip_summed);
	pj_give_if(x, pj_compare_imm(c, PJ_NE, state, pj_bits_for(offsets->ip_summed,
								  PJ_SUM_COMPLETE)),
		   pj_const(c, 64, -NOT_SUPPORTED));
	sum = add(c, pj_load_field(c, skb, offsets->csum, 4), x->args[1]);
	pj_store_field(c, skb, offsets->csum, 4, sum);
	pj_give(x, sum);
	return PJ_EXPANDED;
}
