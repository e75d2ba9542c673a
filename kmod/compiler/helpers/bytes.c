// SPDX-License-Identifier: GPL-2.0
/* Expands the helpers that copy bytes from and to the packet, or make them ready for that. */
#include "packet.h"

enum { OFFSET = 1, BUFFER, SIZE, FLAGS };	/* the arguments of those that copy */

static struct pj_span span_at(struct pj_compiler *c, struct pj_node *start, struct pj_node *offset)
{
	return (struct pj_span){ pj_build(c, PJ_ADD, start, pj_resize(c, offset, start->bits)) };
}

/* Copies one piece for each bit that is set in the size, the largest first. */
static enum pj_outcome copy(struct pj_expansion *x, struct pj_node *to, struct pj_node *from)
{
	struct pj_node *size = x->args[SIZE];
	struct pj_compiler *c = x->c;

	for (unsigned int piece = PJ_MAX_EXPANDED_VALUE; piece; piece /= 2) {
		struct pj_node *done;
		struct pj_label next;

		if (!(size->known.may & piece))
			continue;
		next = pj_new_label(x, 0, 0);
		pj_goto_if(x, pj_has_none(c, size, piece), &next);
		done = pj_build_imm(c, PJ_AND, size, -2 * piece);
		pj_copy(c, span_at(c, to, done), span_at(c, from, done), piece);
		pj_goto(x, &next);
		pj_resume_at(x, &next);
	}
	return pj_succeed(x);
}

static struct pj_node *reach_bytes(struct pj_expansion *x, enum pj_packet_value limit)
{
	return pj_reach_packet(x, limit, x->args[OFFSET], x->args[SIZE]);
}

enum pj_outcome pj_expand_load_bytes(struct pj_expansion *x)
{
	enum pj_outcome outcome = pj_check_size_of(x->c, x->args[SIZE]);

	if (outcome != PJ_EXPANDED)
		return outcome;
	/* After an error, the XDP helper leaves the buffer as it was. */
	x->fills_output = x->call->signature->helper == BPF_FUNC_skb_load_bytes;
	return copy(x, x->args[BUFFER], reach_bytes(x, PJ_LINEAR));
}

/* The header may lie before data. */
enum pj_outcome pj_expand_load_relative(struct pj_expansion *x)
{
	const struct pj_skb_offsets *offsets = &pj_packet_layout(x->c)->skb;
	struct pj_node *values[PJ_PACKET_VALUES] = {}, *header, *address, *beyond, *end;
	enum pj_outcome outcome = pj_check_size_of(x->c, x->args[SIZE]);
	bool from_link = pj_is(x->args[FLAGS], BPF_HDR_START_MAC);
	struct pj_node *skb = pj_context(x);
	struct pj_compiler *c = x->c;

	if (outcome != PJ_EXPANDED)
		return outcome;
	if (!from_link && !pj_is(x->args[FLAGS], BPF_HDR_START_NET))
		return PJ_OTHER_FLAGS;
	x->fills_output = true;
	pj_find_packet(x, values, PJ_LINEAR);
	header = pj_load_field(c, skb, from_link ? offsets->mac_header : offsets->network_header, 2);
	/* These values stand for a header that was never set. */
	pj_call_helper_if(x, pj_compare_imm(c, PJ_EQ, header, from_link ? PJ_NO_MAC_HEADER : 0));
	pj_call_helper_if(x, pj_compare_imm(c, PJ_GT, x->args[OFFSET], U16_MAX));

	address = pj_resize(c, pj_build(c, PJ_ADD, header, x->args[OFFSET]), c->word_bits);
	address = pj_build(c, PJ_ADD, pj_load_pointer(c, skb, offsets->head), address);
	end = values[PJ_END] ?: pj_build(c, PJ_ADD, values[PJ_DATA], values[PJ_LINEAR]);
	beyond = pj_build(c, PJ_ADD, address, pj_resize(c, x->args[SIZE], c->word_bits));
	pj_call_helper_if(x, pj_compare(c, PJ_GT, beyond, end));
	return copy(x, x->args[BUFFER], address);
}

/* BPF_LD_ABS and BPF_LD_IND give a big-endian number. */
enum pj_outcome pj_expand_load_number(struct pj_expansion *x)
{
	unsigned int size = BIT(x->call->signature->helper - PJ_FUNC_load_byte);
	struct pj_compiler *c = x->c;
	struct pj_node *address, *number;

	/* A negative offset counts from a header. */
	if (x->args[OFFSET]->known.umin > U16_MAX)
		return PJ_OTHER_ARGUMENTS;
	address = pj_reach_packet(x, PJ_LINEAR, x->args[OFFSET], pj_const(c, 32, size));
	number = pj_load(c, address, size, 0);
	pj_give(x, c->target->big_endian ? number : pj_swap_bytes(c, number, size));
	return PJ_EXPANDED;
}

/* Does @action only if the flags have @flag. */
static void if_flag(struct pj_expansion *x, u64 flag, void (*action)(struct pj_expansion *x))
{
	struct pj_label done = pj_new_label(x, 0, 0);

	pj_goto_if(x, pj_has_none(x->c, x->args[FLAGS], flag), &done);
	action(x);
	pj_goto(x, &done);
	pj_resume_at(x, &done);
}

enum pj_outcome pj_expand_skb_store(struct pj_expansion *x)
{
	const u64 usual = BPF_F_RECOMPUTE_CSUM | BPF_F_INVALIDATE_HASH;
	enum pj_outcome outcome = pj_check_size_of(x->c, x->args[SIZE]);
	struct pj_node *flags = x->args[FLAGS], *address;

	if (outcome != PJ_EXPANDED)
		return outcome;
	if (flags->known.must & ~usual)
		return PJ_OTHER_FLAGS;
	pj_call_helper_if_any(x, flags, ~usual);
	address = reach_bytes(x, PJ_WRITABLE);
	if_flag(x, BPF_F_RECOMPUTE_CSUM, pj_check_offload);
	if_flag(x, BPF_F_INVALIDATE_HASH, pj_clear_hash);
	return copy(x, address, x->args[BUFFER]);
}

enum pj_outcome pj_expand_xdp_store(struct pj_expansion *x)
{
	enum pj_outcome outcome = pj_check_size_of(x->c, x->args[SIZE]);

	if (outcome != PJ_EXPANDED)
		return outcome;
	return copy(x, reach_bytes(x, PJ_LINEAR), x->args[BUFFER]);
}

/* A length of 0 stands for the linear part. */
enum pj_outcome pj_expand_pull(struct pj_expansion *x)
{
	struct pj_node *values[PJ_PACKET_VALUES] = {}, *length;
	struct pj_compiler *c = x->c;

	pj_find_packet(x, values, PJ_WRITABLE);
	length = pj_resize(c, x->args[1], c->word_bits);
	length = pj_build_select(c, pj_compare_imm(c, PJ_EQ, length, 0), values[PJ_LINEAR], length);
	/* If that is empty, this wraps, and the helper decides whether to end the sharing. */
	length = pj_build_imm(c, PJ_ADD, length, -1);
	pj_call_helper_if(x, pj_compare(c, PJ_GE, length, values[PJ_WRITABLE]));
	return pj_succeed(x);
}
