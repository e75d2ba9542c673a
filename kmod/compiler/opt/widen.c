// SPDX-License-Identifier: GPL-2.0
/* Where neighbouring loads are shifted together into one number, loads it whole. */
#include "passes.h"

#define MAX_BYTES	8
#define MAX_LOOKBACK	48

/* Where each byte of the number comes from, the least significant first. */
struct gathering {
	struct pj_node *base;
	s64 offsets[MAX_BYTES];
	u8 filled;			/* a bit for each byte */
	unsigned int loads;
	const struct pj_node *load[MAX_BYTES];
};

struct piece {
	struct pj_node *node;
	unsigned int shift;		/* in bytes */
};

/* Is @n a swap of all the bytes of a load, and of use to nothing else? */
static bool swaps_whole_load(const struct pj_node *n)
{
	unsigned int size = n->op == PJ_SWAP16 ? 2 : n->bits / 8;

	return pj_is_byte_swap(n) && pj_has_one_use(n) && n->arg[0]->op == PJ_LOAD &&
	       n->arg[0]->access.size == size;
}

static bool add_load(struct pj_compiler *c, struct gathering *g, struct piece piece)
{
	struct pj_node *n = piece.node, *base;
	bool big_endian = c->target->big_endian;
	s64 offset;

	if (swaps_whole_load(n)) {
		big_endian = !big_endian;
		n = n->arg[0];
	}
	if (n->op != PJ_LOAD || !pj_has_one_use(n) || n->access.flags & PJ_SIGN_EXTENDS || !pj_is_private(n))
		return false;
	if (piece.shift + n->access.size > MAX_BYTES || g->filled & pj_mask(n->access.size) << piece.shift)
		return false;
	base = pj_split_offset(n->arg[0], &offset);
	if (g->loads && (base != g->base || n->access.regions != g->load[0]->access.regions))
		return false;
	g->base = base;
	g->load[g->loads++] = n;
	g->filled |= pj_mask(n->access.size) << piece.shift;
	for (unsigned int i = 0; i < n->access.size; i++)
		g->offsets[piece.shift + i] = (u64)offset + (big_endian ? n->access.size - 1 - i : i);
	return true;
}

static bool joins_bits(const struct pj_node *n)
{
	return (n->op == PJ_OR || n->op == PJ_ADD) && !(n->arg[0]->known.may & n->arg[1]->known.may);
}

static bool shifts_whole_bytes(const struct pj_node *n)
{
	return pj_with_const(n, PJ_SHL) && !(n->arg[1]->imm % 8) &&
	       fls64(n->arg[0]->known.may) + n->arg[1]->imm <= n->bits;
}

static bool gather(struct pj_compiler *c, struct pj_node *root, struct gathering *g)
{
	struct piece pending[MAX_BYTES] = { { root, 0 } };
	unsigned int count = 1;

	g->loads = 0;
	g->filled = 0;
	for (unsigned int steps = 0; count; steps++) {
		struct piece *top = &pending[count - 1];
		struct pj_node *n = top->node;

		if ((n != root && !pj_has_one_use(n)) || steps == MAX_LOOKBACK)
			return false;
		if (joins_bits(n) && count < MAX_BYTES) {
			top->node = n->arg[0];
			pending[count++] = (struct piece){ n->arg[1], top->shift };
		} else if (shifts_whole_bytes(n)) {
			*top = (struct piece){ n->arg[0], top->shift + n->arg[1]->imm / 8 };
		} else if (n->op == PJ_ZEXT) {
			top->node = n->arg[0];
		} else if (!add_load(c, g, pending[--count])) {
			return false;
		}
	}
	return true;
}

/* Is the memory at @root as it was for all the loads? */
static bool is_undisturbed(const struct pj_node *root, const struct gathering *g)
{
	const struct pj_node *n = root->prev;
	unsigned int found = 0;

	for (unsigned int i = 0; n && found < g->loads && i < MAX_LOOKBACK; i++, n = n->prev) {
		if (pj_has_effect(n) && n->op != PJ_GUARD)
			return false;
		for (unsigned int j = 0; j < g->loads; j++)
			found += n == g->load[j];
	}
	return found == g->loads;
}

static bool can_load(struct pj_compiler *c, const struct pj_node *address, unsigned int size)
{
	return !c->cpu.strict_alignment || pj_known_alignment(&address->known) >= size ||
	       (c->cpu.unaligned_words && size >= 4);
}

static void widen(struct pj_compiler *c, struct pj_node *root, struct gathering *g)
{
	unsigned int low = __ffs(g->filled), size = hweight32(g->filled);
	const s64 *offsets = g->offsets + low;
	struct pj_node *address, *value;
	bool descends, swaps;

	if (hweight32(size) != 1 || 8 * size > c->word_bits || g->filled != pj_mask(size) << low)
		return;
	descends = offsets[1] < offsets[0];
	for (unsigned int i = 1; i < size; i++) {
		if ((u64)offsets[i] - offsets[i - 1] != (descends ? U64_MAX : 1))
			return;
	}
	pj_seek(c, root);
	address = pj_build_imm(c, PJ_ADD, g->base, offsets[descends ? size - 1 : 0]);
	if (!can_load(c, address, size))
		return;
	/* On a CPU that is poor both at swaps and at odd addresses, the small loads are as good. */
	swaps = descends != c->target->big_endian;
	if (swaps && c->cpu.costly_swap && c->cpu.strict_alignment)
		return;
	value = pj_load(c, address, size, g->load[0]->access.flags & (PJ_IMMUTABLE | PJ_PRIVATE));
	if (value->op == PJ_LOAD)
		value->access.regions = g->load[0]->access.regions;
	if (swaps)
		value = pj_swap_bytes(c, value, size);
	pj_replace(c, root, pj_build_imm(c, PJ_SHL, pj_resize(c, value, root->bits), 8 * low));
}

void pj_widen_loads(struct pj_compiler *c)
{
	struct gathering g;

	/* Backwards, to meet the largest tree first. Its parts are then dead. */
	pj_for_blocks_reverse(b, c) {
		pj_for_body_reverse(n, b) {
			if (joins_bits(n) && gather(c, n, &g) && is_undisturbed(n, &g))
				widen(c, n, &g);
		}
	}
}
