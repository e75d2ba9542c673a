// SPDX-License-Identifier: GPL-2.0
/*
 * Load combining: replaces adjacent loads that are shifted together into one number by a
 * single load. It needs safe accesses with their regions, and makes no load that the CPU
 * would have to split again.
 */
#include "passes.h"

#define MAX_BYTES	8
#define MAX_LOOKBACK	48

/* Where each byte of the number comes from, the least significant first. */
struct byte_map {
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

/* Is @n a byte swap of a whole load, with a single user? */
static bool swaps_whole_load(const struct pj_node *n)
{
	unsigned int size = n->op == PJ_SWAP16 ? 2 : n->bits / 8;

	return pj_is_byte_swap(n) && pj_has_one_use(n) && n->arg[0]->op == PJ_LOAD &&
	       n->arg[0]->access.size == size;
}

static bool add_load(struct pj_compiler *c, struct byte_map *map, struct piece piece)
{
	struct pj_node *n = piece.node, *base;
	bool big_endian = c->target->big_endian;
	s64 offset;

	if (swaps_whole_load(n)) {
		big_endian = !big_endian;
		n = n->arg[0];
	}
	if (n->op != PJ_LOAD || !pj_has_one_use(n) || n->access.flags & PJ_SIGN_EXTENDS ||
	    !pj_is_private(n))
		return false;
	if (piece.shift + n->access.size > MAX_BYTES ||
	    map->filled & pj_mask(n->access.size) << piece.shift)
		return false;
	base = pj_split_offset(n->arg[0], &offset);
	if (map->loads && (base != map->base || n->access.regions != map->load[0]->access.regions))
		return false;
	map->base = base;
	map->load[map->loads++] = n;
	map->filled |= pj_mask(n->access.size) << piece.shift;
	for (unsigned int i = 0, last = n->access.size - 1; i <= last; i++)
		map->offsets[piece.shift + i] = (u64)offset + (big_endian ? last - i : i);
	return true;
}

static bool joins_bits(const struct pj_node *n)
{
	return (n->op == PJ_OR || n->op == PJ_ADD) &&
	       !(n->arg[0]->known.may & n->arg[1]->known.may);
}

static bool shifts_whole_bytes(const struct pj_node *n)
{
	return pj_with_const(n, PJ_SHL) && !(n->arg[1]->imm % 8) &&
	       fls64(n->arg[0]->known.may) + n->arg[1]->imm <= n->bits;
}

static bool match_tree(struct pj_compiler *c, struct pj_node *root, struct byte_map *map)
{
	struct piece pending[MAX_BYTES] = { { root, 0 } };
	unsigned int count = 1;

	map->loads = 0;
	map->filled = 0;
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
		} else if (!add_load(c, map, pending[--count])) {
			return false;
		}
	}
	return true;
}

/* Is the memory at @root as it was for all the loads? */
static bool is_unclobbered(const struct pj_node *root, const struct byte_map *map)
{
	const struct pj_node *n = root->prev;
	unsigned int found = 0;

	for (unsigned int i = 0; n && found < map->loads && i < MAX_LOOKBACK; i++, n = n->prev) {
		if (pj_has_effect(n) && n->op != PJ_GUARD)
			return false;
		for (unsigned int j = 0; j < map->loads; j++)
			found += n == map->load[j];
	}
	return found == map->loads;
}

static bool can_load(struct pj_compiler *c, const struct pj_node *address, unsigned int size)
{
	return !c->cpu.strict_alignment || pj_known_alignment(&address->known) >= size ||
	       (c->cpu.unaligned_words && size >= 4);
}

static void widen(struct pj_compiler *c, struct pj_node *root, struct byte_map *map)
{
	unsigned int low = __ffs(map->filled), size = hweight32(map->filled);
	const s64 *offsets = map->offsets + low;
	struct pj_node *address, *value;
	bool descends, swaps;

	if (hweight32(size) != 1 || 8 * size > c->word_bits || map->filled != pj_mask(size) << low)
		return;
	descends = offsets[1] < offsets[0];
	for (unsigned int i = 1; i < size; i++) {
		if ((u64)offsets[i] - offsets[i - 1] != (descends ? U64_MAX : 1))
			return;
	}
	pj_seek(c, root);
	address = pj_build_imm(c, PJ_ADD, map->base, offsets[descends ? size - 1 : 0]);
	if (!can_load(c, address, size))
		return;
	/* If both byte swaps and unaligned loads are costly, the small loads are as good. */
	swaps = descends != c->target->big_endian;
	if (swaps && c->cpu.costly_swap && c->cpu.strict_alignment)
		return;
	value = pj_load(c, address, size, map->load[0]->access.flags & (PJ_IMMUTABLE | PJ_PRIVATE));
	if (value->op == PJ_LOAD)
		value->access.regions = map->load[0]->access.regions;
	if (swaps)
		value = pj_swap_bytes(c, value, size);
	pj_replace(c, root, pj_build_imm(c, PJ_SHL, pj_resize(c, value, root->bits), 8 * low));
}

void pj_widen_loads(struct pj_compiler *c)
{
	struct byte_map map;

	/* Backwards, to meet the largest tree first. Its parts are then dead. */
	pj_for_nodes_reverse(n, c) {
		if (joins_bits(n) && match_tree(c, n, &map) && is_unclobbered(n, &map))
			widen(c, n, &map);
	}
}
