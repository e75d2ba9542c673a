// SPDX-License-Identifier: GPL-2.0
/*
 * On a CPU that traps or misreads when an address is not aligned, takes apart
 * each access that is not proven to be, here or by the kernel's verifier.
 */
#include "passes.h"

static void load_in_pieces(struct pj_compiler *c, struct pj_node *n, unsigned int piece)
{
	struct pj_node *whole = pj_const(c, n->bits, 0), *part;

	for (unsigned int offset = 0; offset < n->size; offset += piece) {
		unsigned int shift = pj_bits_below(c, n->size, offset, piece);
		bool has_sign = shift == 8 * (n->size - piece);
		unsigned int flags = has_sign ? n->flags : n->flags & ~PJ_SIGN_EXTENDS;

		part = pj_load(c, pj_build_imm(c, PJ_ADD, n->arg[0], offset), piece, flags);
		part = pj_build_imm(c, PJ_SHL, pj_resize(c, part, n->bits), shift);
		whole = pj_build(c, PJ_OR, whole, part);
	}
	pj_replace(c, n, whole);
}

static void store_in_pieces(struct pj_compiler *c, struct pj_node *n, unsigned int piece)
{
	for (unsigned int offset = 0; offset < n->size; offset += piece) {
		unsigned int shift = pj_bits_below(c, n->size, offset, piece);
		struct pj_node *part = pj_build_imm(c, PJ_SHR, n->arg[1], shift);

		pj_store(c, pj_build_imm(c, PJ_ADD, n->arg[0], offset), piece, part);
	}
	pj_remove(c, n);
}

static void lower(struct pj_compiler *c, struct pj_node *n)
{
	unsigned int piece = pj_fact_alignment(&n->arg[0]->fact);

	if (piece >= n->size || n->flags & PJ_ALIGNED)
		return;
	/* A second version can assume the alignment that packets usually have. */
	if (c->request->door == PJ_DOOR_RAW)
		c->needs_both = true;
	c->length += n->size;
	if (n->size >= 4 && c->cpu.unaligned_words)
		n->flags |= PJ_UNALIGNED;
	else if (n->op == PJ_LOAD)
		load_in_pieces(c, n, piece);
	else
		store_in_pieces(c, n, piece);
}

void pj_lower_unaligned(struct pj_compiler *c)
{
	if (c->cpu.strict_alignment)
		pj_visit_ops(c, PJ_LOAD, PJ_STORE, lower);
}

/* Only after verifying, so that both versions are accepted alike and write alike. */
void pj_assume_usual_alignment(struct pj_compiler *c)
{
	struct pj_node *buffer;

	if (!c->usual)
		return;
	buffer = pj_raw_argument(c, 0);
	buffer->imm = PJ_PROMISE(PJ_BUFFER, 4, PJ_USUAL_MISALIGNMENT);
	buffer->stale = true;
}
