// SPDX-License-Identifier: GPL-2.0
/* Folds loads from read-only memory, and recognises loads of packet pointers. */
#include "ir.h"

/* The constant that @n loads from @offset in @bytes, or NULL if that is out of bounds. */
static struct pj_node *read_constant(struct pj_compiler *c, const struct pj_node *n,
				     const u8 *bytes, u64 size, u64 offset)
{
	u64 value = 0;

	if (offset >= size || offset + n->access.size > size)
		return NULL;
	for (unsigned int i = 0; i < n->access.size; i++) {
		unsigned int byte = c->target->big_endian ? i : n->access.size - 1 - i;

		value = value << 8 | bytes[offset + byte];
	}
	if (n->access.flags & PJ_SIGN_EXTENDS)
		value = sign_extend64(value, 8 * n->access.size - 1);
	return pj_const(c, n->bits, value);
}

static struct pj_node *read_frozen(struct pj_compiler *c, const struct pj_node *n)
{
	const struct pj_boost *boost = c->request->boost;
	struct pj_node *value = NULL;

	for (u32 i = 0; i < boost->map_count && !value; i++) {
		const struct pj_bpf_map *map = &boost->maps[i];

		if (map->frozen)
			value = read_constant(c, n, map->frozen,
					      (u64)map->max_entries * map->entry_size,
					      n->arg[0]->imm - map->entries);
	}
	return value;
}

/* The index of the context's packet field that the load or store @n accesses, or -1. */
int pj_packet_field(const struct pj_compiler *c, const struct pj_node *n)
{
	const struct pj_context_layout *context = &c->context;
	struct pj_node *base;
	s64 offset;

	base = pj_split_offset(n->arg[0], &offset);
	if (base->op == PJ_ZEXT)
		base = base->arg[0];
	if (8U * n->access.size != c->word_bits || base->op != PJ_PARAMETER || base->index ||
	    !pj_is_entry(c->function))
		return -1;
	for (unsigned int i = 0; i < context->packet_field_count; i++) {
		if (offset == context->packet_fields[i])
			return i;
	}
	return -1;
}

/* Returns the constant that @n loads, or NULL. A load of a packet pointer is marked here. */
struct pj_node *pj_fold_load(struct pj_compiler *c, struct pj_node *n)
{
	const struct pj_known *address = &n->arg[0]->known;

	/* As a constant, a pointer would lose its region. */
	if (address->base == PJ_CONSTANTS_REGION && address->low == address->high &&
	    !(c->request->pointer_holders & BIT(PJ_CONSTANTS_REGION)))
		return read_constant(c, n, c->request->constants, c->request->constants_size,
				     address->low);
	if (pj_is_const(n->arg[0]) && c->request->boost)
		return read_frozen(c, n);
	if (c->context.packet_field_count && !(n->access.flags & PJ_PACKET_POINTER) &&
	    pj_packet_field(c, n) >= 0) {
		n->access.flags |= PJ_PACKET_POINTER;
		pj_infer(n, &n->known);
		pj_notify_users(c, n);
	}
	return NULL;
}
