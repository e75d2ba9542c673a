// SPDX-License-Identifier: GPL-2.0
/* Builds the packet's pointers and lengths from the context, and recognises them again. */
#include "packet.h"

/* The bits stay where they are in their byte. */
struct pj_node *pj_load_bits(struct pj_compiler *c, struct pj_node *object,
			     struct pj_bit_field field)
{
	return pj_build_imm(c, PJ_AND, pj_load_field(c, object, field.offset, 1), field.mask);
}

/* Sets or clears all the bits of @field. */
void pj_store_bits(struct pj_compiler *c, struct pj_node *object, struct pj_bit_field field,
		   bool set)
{
	struct pj_node *byte = pj_load_field(c, object, field.offset, 1);

	byte = set ? pj_build_imm(c, PJ_OR, byte, field.mask) :
		     pj_build_imm(c, PJ_AND, byte, (u8)~field.mask);
	pj_store_field(c, object, field.offset, 1, byte);
}

struct pj_node *pj_packet_length(struct pj_compiler *c, struct pj_node *length,
				 enum pj_packet_value which)
{
	return pj_assume(c, pj_resize(c, length, c->word_bits),
			 (struct pj_assumption){ .max_length = S32_MAX, .packet_value = which });
}

/* Which value @n is, loads or stores; PJ_PACKET_VALUES if none. */
enum pj_packet_value pj_packet_value_of(struct pj_compiler *c, const struct pj_node *n)
{
	if (pj_assumes_length(n) && n->assumption.packet_value)
		return n->assumption.packet_value;
	if (n->op == PJ_LOAD || n->op == PJ_STORE) {
		int field = pj_packet_field(c, n);

		if (field == PJ_DATA || field == PJ_END)
			return field;
	}
	return PJ_PACKET_VALUES;
}

static struct pj_node *zero_if_set(struct pj_compiler *c, struct pj_node *bits,
				   struct pj_node *length)
{
	return pj_build_select(c, pj_compare_imm(c, PJ_NE, bits, 0), pj_const(c, length->bits, 0),
			       length);
}

static struct pj_node *linear_length(struct pj_compiler *c, struct pj_node *context,
				     struct pj_node **values)
{
	const struct pj_skb_offsets *skb = &pj_packet_layout(c)->skb;
	struct pj_node *whole;

	if (values[PJ_END])
		return pj_plain(c, PJ_SUB, values[PJ_END], values[PJ_DATA]);
	whole = pj_load_field(c, context, skb->len, 4);
	return pj_build(c, PJ_SUB, whole, pj_load_field(c, context, skb->data_len, 4));
}

static struct pj_node *read_value(struct pj_compiler *c, struct pj_node *context,
				  struct pj_node **values, enum pj_packet_value which)
{
	struct pj_node *length, *obstacle;

	switch (which) {
	case PJ_DATA:
	case PJ_END:
		if (which >= c->context.packet_field_count)
			return NULL;
		return pj_load_pointer(c, context, c->context.packet_fields[which]);
	case PJ_LINEAR:
		length = linear_length(c, context, values);
		break;
	case PJ_WRITABLE:
		obstacle = pj_load_bits(c, context, pj_packet_layout(c)->skb.cloned);
		length = zero_if_set(c, obstacle, values[PJ_LINEAR]);
		break;
	default:
		obstacle = pj_build_imm(c, PJ_AND, values[PJ_DATA], 1);
		length = zero_if_set(c, obstacle, values[which - 1]);
	}
	return pj_packet_length(c, length, which);
}

/*
 * Builds each of @values up to @last that is NULL. It makes no branch, and so takes nothing
 * of a cloned packet to be writable.
 */
void pj_read_packet(struct pj_compiler *c, struct pj_node *context, struct pj_node **values,
		    enum pj_packet_value last)
{
	for (unsigned int i = 0; i <= last; i++)
		values[i] = values[i] ?: read_value(c, context, values, i);
}

/* If @n is like "@data + 14 > @end", makes it "@length < 14", which also saves the addition. */
void pj_compare_with_length(struct pj_compiler *c, struct pj_node *n, const struct pj_node *data,
			    const struct pj_node *end, struct pj_node *length)
{
	unsigned int side = n->arg[1] == end;
	s64 offset;

	if (n->op != PJ_CMP || n->cond & PJ_SIGNED || n->arg[side] != end)
		return;
	if (pj_split_offset(n->arg[!side], &offset) != data || offset < 0 || offset > U16_MAX)
		return;
	pj_set_arg(c, n, side, length);
	pj_set_arg(c, n, !side, pj_const(c, length->bits, offset));
}
