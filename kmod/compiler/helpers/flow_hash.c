// SPDX-License-Identifier: GPL-2.0
/* Expands the helpers that read and set an sk_buff's hash. Either of two flags makes it valid. */
#include "packet.h"

/* Returns how many bytes hold the flags. */
static unsigned int find_flags(const struct pj_compiler *c, struct pj_bit_field flags[2])
{
	flags[0] = pj_packet_layout(c)->skb.l4_hash;
	flags[1] = pj_packet_layout(c)->skb.sw_hash;
	if (flags[0].offset != flags[1].offset)
		return 2;
	flags[0].mask |= flags[1].mask;
	return 1;
}

static void store_hash(struct pj_expansion *x, struct pj_node *hash, bool valid)
{
	struct pj_node *skb = pj_context(x);
	struct pj_compiler *c = x->c;
	struct pj_bit_field flags[2];

	pj_store_field(c, skb, pj_packet_layout(c)->skb.hash, 4, hash);
	for (unsigned int i = 0, count = find_flags(c, flags); i < count; i++)
		pj_store_bits(c, skb, flags[i], valid);
}

void pj_clear_hash(struct pj_expansion *x)
{
	store_hash(x, pj_const(x->c, 32, 0), false);
}

enum pj_outcome pj_expand_get_hash(struct pj_expansion *x)
{
	struct pj_node *skb = pj_context(x), *valid = pj_const(x->c, 32, 0);
	struct pj_compiler *c = x->c;
	struct pj_bit_field flags[2];

	for (unsigned int i = 0, count = find_flags(c, flags); i < count; i++)
		valid = pj_build(c, PJ_OR, valid, pj_load_bits(c, skb, flags[i]));
	pj_call_helper_if(x, pj_compare_imm(c, PJ_EQ, valid, 0));
	pj_give(x, pj_load_field(c, skb, pj_packet_layout(c)->skb.hash, 4));
	return PJ_EXPANDED;
}

enum pj_outcome pj_expand_set_hash(struct pj_expansion *x)
{
	store_hash(x, x->args[1], true);
	return pj_succeed(x);
}

enum pj_outcome pj_expand_clear_hash(struct pj_expansion *x)
{
	pj_clear_hash(x);
	return pj_succeed(x);
}
