// SPDX-License-Identifier: GPL-2.0
/*
 * On a CPU with strict alignment, handles each access that is not proven to be aligned,
 * here or by the kernel's verifier. It needs word-sized values, and leaves each such
 * access split into aligned ones, or marked PJ_UNALIGNED.
 */
#include "passes.h"

static void load_in_pieces(struct pj_compiler *c, struct pj_node *n, unsigned int piece)
{
	struct pj_node *whole = pj_const(c, n->bits, 0), *part;

	for (unsigned int offset = 0; offset < n->access.size; offset += piece) {
		unsigned int shift = pj_bits_below(c, n->access.size, offset, piece);
		bool has_sign = shift == 8 * (n->access.size - piece);
		unsigned int flags = n->access.flags & (has_sign ? ~0 : ~PJ_SIGN_EXTENDS);

		part = pj_load(c, pj_build_imm(c, PJ_ADD, n->arg[0], offset), piece, flags);
		part = pj_build_imm(c, PJ_SHL, pj_resize(c, part, n->bits), shift);
		whole = pj_build(c, PJ_OR, whole, part);
	}
	pj_replace(c, n, whole);
}

static void store_in_pieces(struct pj_compiler *c, struct pj_node *n, unsigned int piece)
{
	for (unsigned int offset = 0; offset < n->access.size; offset += piece) {
		unsigned int shift = pj_bits_below(c, n->access.size, offset, piece);
		struct pj_node *part = pj_build_imm(c, PJ_SHR, n->arg[1], shift);

		pj_store(c, pj_build_imm(c, PJ_ADD, n->arg[0], offset), piece, part);
	}
	pj_remove(c, n);
}

/*
 * A program may be loaded with BPF_F_ANY_ALIGNMENT, and leave the kernel to mend such an
 * access in a trap, which costs hundreds of instructions.
 */
static bool is_usually_misaligned(const struct pj_node *n)
{
	const struct pj_known *address = &n->arg[0]->known;

	return address->base == PJ_PACKET && address->low == address->high &&
	       (PJ_IP_ALIGN + address->low) & (min_t(int, n->access.size, 4) - 1);
}

static void lower(struct pj_compiler *c, struct pj_node *n)
{
	unsigned int piece = pj_known_alignment(&n->arg[0]->known);

	if (piece >= n->access.size || (n->access.flags & PJ_ALIGNED && !is_usually_misaligned(n)))
		return;
	c->resources.program_size += n->access.size;
	if (n->access.size >= 4 && c->cpu.unaligned_words)
		n->access.flags |= PJ_UNALIGNED;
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
