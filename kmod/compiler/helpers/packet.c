// SPDX-License-Identifier: GPL-2.0
/* The tests that let an expansion read or write some bytes of the packet in place. */
#include "packet.h"

#define MAX_SPLIT_BYTES	63

/* A program has one context. Its parameter is visible even where the argument was spilled. */
struct pj_node *pj_context(struct pj_expansion *x)
{
	return pj_is_entry(x->c->function) ? pj_parameter(x->c, 0, x->c->word_bits) : x->args[0];
}

/*
 * A clone may write all of the packet once its siblings are gone. It may write the headers
 * if they use only the payload, as is usual for what TCP sends.
 */
static struct pj_node *writable_in_clone(struct pj_compiler *c, struct pj_node *skb,
					 struct pj_node **values)
{
	const struct pj_skb_offsets *offsets = &pj_packet_layout(c)->skb;
	struct pj_node *linear = pj_resize(c, values[PJ_LINEAR], 32), *none = pj_const(c, 32, 0);
	struct pj_node *head = pj_load_pointer(c, skb, offsets->head);
	struct pj_node *shared, *counts, *users, *header_users, *header;

	shared = pj_resize(c, pj_load_field(c, skb, offsets->end, 4), c->word_bits);
	if (c->word_bits == 64)
		shared = pj_build(c, PJ_ADD, head, shared);
	counts = pj_load_field(c, shared, offsets->dataref, 4);
	users = pj_build_imm(c, PJ_AND, counts, pj_mask(offsets->dataref_shift));
	header_users = pj_build(c, PJ_SUB, users,
				pj_build_imm(c, PJ_SAR, counts, offsets->dataref_shift));

	header = pj_resize(c, pj_build(c, PJ_SUB, head, values[PJ_DATA]), 32);
	header = pj_build(c, PJ_ADD, header, pj_load_field(c, skb, offsets->hdr_len, 2));
	header = pj_build_select(c, pj_compare_imm(c, PJ_LT | PJ_SIGNED, header, 0), none, header);
	header = pj_build_select(c, pj_compare(c, PJ_LT, header, linear), header, linear);
	header = pj_build_select(c, pj_compare_imm(c, PJ_EQ, header_users, 1), header, none);
	return pj_build_select(c, pj_compare_imm(c, PJ_EQ, users, 1), linear, header);
}

static struct pj_node *writable_length(struct pj_expansion *x, struct pj_node **values)
{
	struct pj_label cloned = pj_new_label(x, 0, 0), known = pj_new_label(x, x->c->word_bits, 0);
	struct pj_node *skb = pj_context(x), *flag;
	struct pj_compiler *c = x->c;

	cloned.block->cold = true;
	flag = pj_load_bits(c, skb, pj_packet_layout(c)->skb.cloned);
	pj_goto_if(x, pj_compare_imm(c, PJ_NE, flag, 0), &cloned);
	pj_goto(x, &known, values[PJ_LINEAR]);
	pj_resume_at(x, &cloned);
	pj_goto(x, &known, writable_in_clone(c, skb, values));
	pj_resume_at(x, &known);
	return pj_packet_length(c, known.values[0], PJ_WRITABLE);
}

/* Sets @values, which must be NULL, up to @last. Those that stay unused cost nothing. */
void pj_find_packet(struct pj_expansion *x, struct pj_node **values, enum pj_packet_value last)
{
	pj_read_packet(x->c, pj_context(x), values, PJ_LINEAR);
	if (last >= PJ_WRITABLE)
		values[PJ_WRITABLE] = writable_length(x, values);
	pj_read_packet(x->c, pj_context(x), values, last);
}

/*
 * Returns the address of the @size bytes at @offset. It calls the helper unless they lie
 * within @limit, which is PJ_LINEAR or PJ_WRITABLE.
 *
 * Hardly any packet starts at an odd address. A CPU with strict alignment leaves those to
 * the helper too, and can then take two bytes at a time.
 */
struct pj_node *pj_reach_packet(struct pj_expansion *x, enum pj_packet_value limit,
				struct pj_node *offset, struct pj_node *size)
{
	struct pj_assumption even = pj_start_of(PJ_PACKET, 2, 0);
	struct pj_node *values[PJ_PACKET_VALUES] = {}, *end;
	struct pj_compiler *c = x->c;

	if (c->cpu.strict_alignment)
		limit = limit == PJ_LINEAR ? PJ_EVEN_LINEAR : PJ_EVEN_WRITABLE;
	pj_find_packet(x, values, limit);
	pj_call_helper_if(x, pj_compare_imm(c, PJ_GT, offset, U16_MAX));
	offset = pj_resize(c, offset, c->word_bits);
	end = pj_build(c, PJ_ADD, offset, pj_resize(c, size, c->word_bits));
	pj_call_helper_if(x, pj_compare(c, PJ_GT, end, values[limit]));

	even.packet_value = PJ_EVEN_DATA;
	if (c->cpu.strict_alignment)
		values[PJ_DATA] = pj_assume(c, values[PJ_DATA], even);
	return pj_build(c, PJ_ADD, values[PJ_DATA], offset);
}

/* Is code for each word faster than the kernel's loop, for any @size that there can be? */
enum pj_outcome pj_check_size_of(const struct pj_compiler *c, const struct pj_node *size)
{
	bool splits_words = c->cpu.strict_alignment && !c->cpu.unaligned_words;

	if (size->known.umax <= (splits_words ? MAX_SPLIT_BYTES : PJ_MAX_EXPANDED_VALUE))
		return PJ_EXPANDED;
	return pj_is_const(size) ? PJ_TOO_LARGE : PJ_VARIABLE_SIZE;
}
