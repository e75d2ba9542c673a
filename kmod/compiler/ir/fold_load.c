// SPDX-License-Identifier: GPL-2.0
/* Loads whose result is known in whole or in part. */
#include "ir.h"

static struct pj_node *read_constant(struct pj_compiler *c, const struct pj_node *n, s64 offset)
{
	const struct pj_request *request = c->request;
	u64 value = 0;

	if (offset < 0 || offset + n->size > request->constants_size)
		return NULL;
	for (unsigned int i = 0; i < n->size; i++) {
		unsigned int byte = c->target->big_endian ? i : n->size - 1 - i;

		value = value << 8 | request->constants[offset + byte];
	}
	if (n->flags & PJ_SIGN_EXTENDS)
		value = sign_extend64(value, 8 * n->size - 1);
	return pj_const(c, n->bits, value);
}

/* A call's result can come in the same register, but is never the first node. */
static bool is_context(const struct pj_compiler *c, const struct pj_node *n)
{
	return n == c->entry->body.first && n->op == PJ_INCOMING && n->imm == c->cpu.first_argument;
}

static bool loads_packet_pointer(struct pj_compiler *c, const struct pj_node *n)
{
	const struct pj_boost *boost = c->request->boost;
	struct pj_node *base;
	s64 offset;

	base = pj_peel(n->arg[0], &offset);
	if (base->op == PJ_ZEXT)
		base = pj_resolve(base->arg[0]);
	if (8U * n->size != c->word_bits || !is_context(c, base))
		return false;
	for (unsigned int i = 0; i < boost->packet_field_count; i++) {
		if (offset == boost->packet_fields[i])
			return true;
	}
	return false;
}

/* Returns the constant that @n loads, or NULL. A packet pointer gets its promise here. */
struct pj_node *pj_fold_load(struct pj_compiler *c, struct pj_node *n)
{
	const struct pj_fact *address = &n->arg[0]->fact;

	if (address->base == PJ_CONSTANTS_REGION && address->low == address->high)
		return read_constant(c, n, address->low);
	if (c->request->door == PJ_DOOR_BOOST && !n->imm && loads_packet_pointer(c, n)) {
		n->imm = PJ_PROMISE(PJ_PACKET, 1, 0);
		pj_derive(n, &n->fact);
	}
	return NULL;
}
