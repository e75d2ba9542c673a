// SPDX-License-Identifier: GPL-2.0
/* The loads, stores and copies that expansions share. */
#include "expansion.h"

/* A naturally aligned member of a kernel structure. */
struct pj_node *pj_load_field(struct pj_compiler *c, struct pj_node *object, int offset,
			      unsigned int size)
{
	return pj_load(c, pj_build_imm(c, PJ_ADD, object, offset), size, PJ_ALIGNED);
}

void pj_store_field(struct pj_compiler *c, struct pj_node *object, int offset, unsigned int size,
		    struct pj_node *value)
{
	pj_store(c, pj_build_imm(c, PJ_ADD, object, offset), size, value)->access.flags = PJ_ALIGNED;
}

/* A number of one to four bytes, in the CPU's order. */
struct pj_node *pj_load_bytes(struct pj_compiler *c, struct pj_node *address, int offset,
			      unsigned int size, unsigned int flags)
{
	struct pj_node *half, *last;

	if (size != 3)
		return pj_load(c, pj_build_imm(c, PJ_ADD, address, offset), size, flags);
	half = pj_load(c, pj_build_imm(c, PJ_ADD, address, offset), 2, flags);
	last = pj_load(c, pj_build_imm(c, PJ_ADD, address, offset + 2), 1, flags);
	half = pj_build_imm(c, PJ_SHL, half, pj_bits_below(c, 3, 0, 2));
	return pj_build(c, PJ_OR, half, pj_build_imm(c, PJ_SHL, last, pj_bits_below(c, 3, 2, 1)));
}

/* States that @address is a kernel object's, so that the program's test for NULL folds. */
struct pj_node *pj_object(struct pj_compiler *c, struct pj_node *address)
{
	return pj_assume(c, address, (struct pj_assumption){ .is_object = true });
}

static unsigned int flags_for(struct pj_span span, unsigned int piece)
{
	return span.flags | (span.alignment >= piece ? PJ_ALIGNED : 0);
}

/* Like memcpy(), in words and then smaller pieces. The two sides may also be the same. */
void pj_copy(struct pj_compiler *c, struct pj_span to, struct pj_span from, unsigned int size)
{
	unsigned int piece = c->word_bits / 8;
	struct pj_node *value, *store;

	for (unsigned int at = 0; at < size; at += piece) {
		while (piece > size - at)
			piece /= 2;
		value = pj_load(c, pj_build_imm(c, PJ_ADD, from.address, at), piece,
				flags_for(from, piece) | PJ_DIVISIBLE);
		store = pj_store(c, pj_build_imm(c, PJ_ADD, to.address, at), piece, value);
		store->access.flags = flags_for(to, piece);
		pj_grow(c, 2);
	}
}
