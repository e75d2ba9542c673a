/* SPDX-License-Identifier: GPL-2.0 */
/* How expansions reach a boosted program's packet, and the members of its context. */
#ifndef PJ_PACKET_H
#define PJ_PACKET_H

#include "expansion.h"

#define PJ_NO_MAC_HEADER	U16_MAX

/*
 * What is known of the packet. Each is a word, and follows from those before it. A length
 * is a PJ_ASSUME that names it, so that opt/packet.c can share it among the calls.
 */
enum pj_packet_value {
	PJ_DATA,
	PJ_END,				/* a socket filter has none */
	PJ_LINEAR,			/* the bytes that lie together at data */
	PJ_EVEN_LINEAR,			/* the same, but 0 if data is odd */
	PJ_WRITABLE,			/* of the linear bytes, those that no clone can see */
	PJ_EVEN_WRITABLE,
	PJ_PACKET_VALUES,
	PJ_EVEN_DATA			/* an assumption that holds only where it stands */
};

static inline const struct pj_packet_layout *pj_packet_layout(const struct pj_compiler *c)
{
	return &c->request->boost->packet;
}

/* What pj_load_bits() gives if @field holds @value. */
static inline unsigned int pj_bits_for(struct pj_bit_field field, unsigned int value)
{
	return value << __ffs(field.mask);
}

/* packet_values.c */
enum pj_packet_value pj_packet_value_of(struct pj_compiler *c, const struct pj_node *n);
void pj_read_packet(struct pj_compiler *c, struct pj_node *context, struct pj_node **values,
		    enum pj_packet_value last);
struct pj_node *pj_packet_length(struct pj_compiler *c, struct pj_node *length,
				 enum pj_packet_value which);
void pj_compare_with_length(struct pj_compiler *c, struct pj_node *n, const struct pj_node *data,
			    const struct pj_node *end, struct pj_node *length);
struct pj_node *pj_load_bits(struct pj_compiler *c, struct pj_node *object,
			     struct pj_bit_field field);
void pj_store_bits(struct pj_compiler *c, struct pj_node *object, struct pj_bit_field field,
		   bool set);

/* packet.c */
struct pj_node *pj_context(struct pj_expansion *x);
void pj_find_packet(struct pj_expansion *x, struct pj_node **values, enum pj_packet_value last);
struct pj_node *pj_reach_packet(struct pj_expansion *x, enum pj_packet_value limit,
				struct pj_node *offset, struct pj_node *size);
enum pj_outcome pj_check_size_of(const struct pj_compiler *c, const struct pj_node *size);

/* Leaves the fast path if any bit of @mask is set in @value. */
static inline void pj_call_helper_if_any(struct pj_expansion *x, struct pj_node *value, u64 mask)
{
	pj_call_helper_if(x, pj_has_any(x->c, value, mask));
}

static inline enum pj_outcome pj_succeed(struct pj_expansion *x)
{
	pj_give(x, pj_const(x->c, 64, 0));
	return PJ_EXPANDED;
}

/* bytes.c */
enum pj_outcome pj_expand_load_bytes(struct pj_expansion *x);
enum pj_outcome pj_expand_load_relative(struct pj_expansion *x);
enum pj_outcome pj_expand_load_number(struct pj_expansion *x);
enum pj_outcome pj_expand_skb_store(struct pj_expansion *x);
enum pj_outcome pj_expand_xdp_store(struct pj_expansion *x);
enum pj_outcome pj_expand_pull(struct pj_expansion *x);

/* checksum.c */
void pj_check_offload(struct pj_expansion *x);
enum pj_outcome pj_expand_l3_replace(struct pj_expansion *x);
enum pj_outcome pj_expand_l4_replace(struct pj_expansion *x);
enum pj_outcome pj_expand_csum_diff(struct pj_expansion *x);
enum pj_outcome pj_expand_csum_update(struct pj_expansion *x);

/* flow_hash.c */
void pj_clear_hash(struct pj_expansion *x);
enum pj_outcome pj_expand_get_hash(struct pj_expansion *x);
enum pj_outcome pj_expand_set_hash(struct pj_expansion *x);
enum pj_outcome pj_expand_clear_hash(struct pj_expansion *x);

/* vlan.c */
enum pj_outcome pj_expand_vlan_push(struct pj_expansion *x);
enum pj_outcome pj_expand_vlan_pop(struct pj_expansion *x);

/* xdp.c */
enum pj_outcome pj_expand_adjust_head(struct pj_expansion *x);
enum pj_outcome pj_expand_adjust_meta(struct pj_expansion *x);
enum pj_outcome pj_expand_adjust_tail(struct pj_expansion *x);
enum pj_outcome pj_expand_buffer_length(struct pj_expansion *x);

#endif
