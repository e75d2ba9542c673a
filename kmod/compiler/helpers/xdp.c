// SPDX-License-Identifier: GPL-2.0
/* Expands the helpers that move the ends of an XDP packet. Every error is left to the kernel. */
#include "packet.h"

#define META		2		/* data_meta, among the context's packet fields */
#define SHORTEST	14		/* a packet keeps its Ethernet header */
#define USUAL_METADATA	32		/* some kernels allow more */

/* The distance to move by, as a word. It is too small to make an address wrap. */
static struct pj_node *read_distance(struct pj_expansion *x)
{
	struct pj_node *distance = x->args[1];
	struct pj_compiler *c = x->c;

	pj_call_helper_if(x, pj_compare_imm(c, PJ_GE, pj_build_imm(c, PJ_ADD, distance, PJ_LOW_GAP),
					    2 * PJ_LOW_GAP));
	return c->word_bits == 64 ? pj_build(c, PJ_SEXT, distance, NULL) : distance;
}

static struct pj_node *load_frame(struct pj_expansion *x)
{
	return pj_load_pointer(x->c, pj_context(x), pj_packet_layout(x->c)->xdp.data_hard_start);
}

static struct pj_node *load_meta(struct pj_expansion *x)
{
	return pj_load_pointer(x->c, pj_context(x), x->c->context.packet_fields[META]);
}

static void store_pointer(struct pj_expansion *x, unsigned int field, struct pj_node *pointer)
{
	struct pj_compiler *c = x->c;

	pj_store_field(c, pj_context(x), c->context.packet_fields[field], c->word_bits / 8, pointer);
}

static void check_headroom(struct pj_expansion *x, struct pj_node *start)
{
	struct pj_compiler *c = x->c;
	struct pj_node *lowest;

	lowest = pj_build_imm(c, PJ_ADD, load_frame(x), pj_packet_layout(c)->xdp_headroom);
	pj_call_helper_if(x, pj_compare(c, PJ_LT, start, lowest));
}

/* Calls the helper unless the packet may lose @loss bytes, which can be negative. */
static void check_length(struct pj_expansion *x, struct pj_node *length, struct pj_node *loss)
{
	loss = pj_build_imm(x->c, PJ_ADD, loss, SHORTEST);
	pj_call_helper_if(x, pj_compare(x->c, PJ_LT | PJ_SIGNED, length, loss));
}

static void check_unfragmented(struct pj_expansion *x)
{
	struct pj_bit_field flag = pj_packet_layout(x->c)->xdp.has_frags;

	pj_call_helper_if_any(x, pj_load_field(x->c, pj_context(x), flag.offset, 1), flag.mask);
}

/* Without metadata, data_meta is data, or one more if the driver supports none. */
enum pj_outcome pj_expand_adjust_head(struct pj_expansion *x)
{
	struct pj_node *values[PJ_PACKET_VALUES] = {}, *distance, *meta, *data;
	struct pj_compiler *c = x->c;

	pj_find_packet(x, values, PJ_LINEAR);
	distance = read_distance(x);
	meta = load_meta(x);
	pj_call_helper_if(x, pj_compare(c, PJ_LT, meta, values[PJ_DATA]));
	check_length(x, values[PJ_LINEAR], distance);
	data = pj_build(c, PJ_ADD, values[PJ_DATA], distance);
	check_headroom(x, data);
	store_pointer(x, META, pj_build(c, PJ_ADD, meta, distance));
	store_pointer(x, PJ_DATA, data);
	return pj_succeed(x);
}

enum pj_outcome pj_expand_adjust_meta(struct pj_expansion *x)
{
	struct pj_node *values[PJ_PACKET_VALUES] = {}, *distance, *meta, *size;
	struct pj_compiler *c = x->c;

	pj_find_packet(x, values, PJ_DATA);
	distance = read_distance(x);
	meta = load_meta(x);
	pj_call_helper_if(x, pj_compare(c, PJ_GT, meta, values[PJ_DATA]));
	meta = pj_build(c, PJ_ADD, meta, distance);
	check_headroom(x, meta);
	size = pj_build(c, PJ_SUB, values[PJ_DATA], meta);
	pj_call_helper_if(x, pj_compare_imm(c, PJ_GT, size, USUAL_METADATA));
	pj_call_helper_if_any(x, size, sizeof(u32) - 1);
	store_pointer(x, META, meta);
	return pj_succeed(x);
}

/* Only shrinking is expanded, as the bytes that a packet gains must be cleared. */
enum pj_outcome pj_expand_adjust_tail(struct pj_expansion *x)
{
	const struct pj_packet_layout *layout = pj_packet_layout(x->c);
	struct pj_node *values[PJ_PACKET_VALUES] = {}, *distance, *end, *highest;
	struct pj_compiler *c = x->c;

	if (x->args[1]->known.smin > 0)
		return PJ_OTHER_ARGUMENTS;
	pj_find_packet(x, values, PJ_LINEAR);
	distance = read_distance(x);
	pj_call_helper_if(x, pj_compare_imm(c, PJ_GT | PJ_SIGNED, distance, 0));
	check_unfragmented(x);
	check_length(x, values[PJ_LINEAR],
		     pj_build(c, PJ_SUB, pj_const(c, c->word_bits, 0), distance));

	end = pj_build(c, PJ_ADD, values[PJ_END], distance);
	highest = pj_load_field(c, pj_context(x), layout->xdp.frame_sz, 4);
	highest = pj_build(c, PJ_ADD, load_frame(x), pj_resize(c, highest, c->word_bits));
	highest = pj_build_imm(c, PJ_SUB, highest, layout->xdp_tailroom);
	pj_call_helper_if(x, pj_compare(c, PJ_GT, end, highest));
	store_pointer(x, PJ_END, end);
	return pj_succeed(x);
}

enum pj_outcome pj_expand_buffer_length(struct pj_expansion *x)
{
	struct pj_node *values[PJ_PACKET_VALUES] = {};

	pj_find_packet(x, values, PJ_LINEAR);
	check_unfragmented(x);
	pj_give(x, values[PJ_LINEAR]);
	return PJ_EXPANDED;
}
