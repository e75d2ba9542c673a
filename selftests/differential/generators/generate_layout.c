// SPDX-License-Identifier: GPL-2.0
/* A random layout of the heap: where each field lies, and which maps there are. */
#include "generate.h"

#define WORD		0xff
#define FIRST_INNER	(HEAP_MAPS - 2)

/* Each structure's fields get distinct 8-byte slots among those in the mask. */
static const struct {
	u8 first, last;
	u32 slots;
} structures[] = {
	{ CONTEXT_DATA, CONTEXT_SW_HASH, GENMASK(23, 0) },
	{ SHARED_USERS, SHARED_USERS, GENMASK(HEAP_TAILROOM / 8 - 1, 0) },
	{ MAP_MAX_ENTRIES, MAP_ROOT, GENMASK(7, 0) },
	{ ELEMENT_HASH, ELEMENT_REFERENCED, GENMASK(4, 1) },
	{ NODE_PREFIX, NODE_INTERMEDIATE, GENMASK(4, 3) },
	{ TASK_CPU, TASK_REDIRECT, GENMASK(5, 0) },
	{ REDIRECT_INDEX, REDIRECT_MAP_TYPE, GENMASK(5, 0) },
	{ REDIRECT_READY, REDIRECT_READY, BIT(7) },
};

/* Any other field has four bytes. */
static const struct heap_place forms[HEAP_FIELDS] = {
	[CONTEXT_DATA ... CONTEXT_HEAD] = { .size = WORD },
	[CONTEXT_HDR_LEN ... CONTEXT_CSUM_START] = { .size = 2 },
	[CONTEXT_SUMMED] = { .size = 1, .bits = 2 },
	[CONTEXT_CLONED ... CONTEXT_SW_HASH] = { .size = 1, .bits = 1 },
	[MAP_BUCKETS] = { .size = WORD },
	[MAP_ROOT] = { .size = WORD },
	[ELEMENT_REFERENCED] = { .size = 1 },
	[NODE_INTERMEDIATE] = { .bits = 1 },
	[TASK_CPU_OFFSET ... TASK_REDIRECT] = { .size = WORD },
	[REDIRECT_TARGET ... REDIRECT_MAP] = { .size = WORD },
	[REDIRECT_READY] = { .bits = 1 },
};

static void place_fields(struct rng *rng, struct heap_layout *layout, u32 first, u32 last, u32 free)
{
	for (u32 field = first; field <= last; field++) {
		struct heap_place *place = &layout->fields[field];
		u32 slot = random_member(rng, free);

		*place = forms[field];
		place->size = place->size == WORD ? layout->word_size : place->size ?: 4;
		place->offset = 8 * slot + ALIGN_DOWN(below(rng, 8), place->size);
		place->shift = place->bits ? below(rng, 9 - place->bits) : 0;
		free &= ~BIT(slot);
	}
}

static void choose_keys(struct rng *rng, const struct heap_layout *layout, struct heap_shape *map)
{
	u32 start = is_trie(map) ? 4 : 0;

	if (is_array(map)) {
		map->varied_at[0] = layout->big_endian ? 3 : 0;
		map->varied_at[1] = pick(rng, 1, 2, 3 - map->varied_at[0]);
		map->varied_bits[0] = pick(rng, 3, 7);
		map->varied_bits[1] = pick(rng, 0, 0, 0, 0x80);
		return;
	}
	for (u32 i = start; i < map->key_size; i++)
		map->key[i] = pick(rng, 0, 0xff, random_bits(rng), random_bits(rng));
	for (u32 i = 0; i < 2; i++) {
		map->varied_at[i] = pick(rng, map->key_size - 1, between(rng, start, map->key_size - 1));
		map->varied_bits[i] = i ? pick(rng, 0x01, 0x10) : pick(rng, 0x80, 0x82, 0x06);
	}
	if (is_trie(map)) {
		u32 bits = 8 * (map->key_size - start);

		store_bytes(map->key, 4, layout->big_endian, pick(rng, bits, bits, below(rng, bits + 2)));
	}
}

static void choose_shape(struct rng *rng, const struct heap_layout *layout, struct heap_shape *map)
{
	map->type = pick(rng, BPF_MAP_TYPE_HASH, BPF_MAP_TYPE_HASH, BPF_MAP_TYPE_PERCPU_HASH,
			 BPF_MAP_TYPE_LRU_HASH, BPF_MAP_TYPE_LRU_PERCPU_HASH, BPF_MAP_TYPE_LPM_TRIE,
			 BPF_MAP_TYPE_LPM_TRIE, BPF_MAP_TYPE_ARRAY, BPF_MAP_TYPE_PERCPU_ARRAY);
	if (map != layout->maps && !map->is_inner && one_in(rng, 5)) {
		map->type = pick(rng, BPF_MAP_TYPE_ARRAY_OF_MAPS, BPF_MAP_TYPE_HASH_OF_MAPS);
		map->inner = FIRST_INNER;
	}
	map->key_size = pick(rng, 4, 4 * between(rng, 1, 10), between(rng, 1, 16),
			     between(rng, 1, HEAP_MAX_KEY));
	map->value_size = map->inner ? 4 : pick(rng, 4, 8, 16, between(rng, 1, HEAP_MAX_VALUE));
	map->max_entries = between(rng, 1, HEAP_MAX_ENTRIES);
	if (is_array(map))
		map->key_size = 4;
	if (is_trie(map))
		map->key_size = 4 + pick(rng, 4, 4, 16, between(rng, 1, 24));
	map->hashes_words = map->key_size % 4 == 0 && one_in(rng, 2);
	map->proven = !one_in(rng, 12);
	map->key_offset = is_trie(map) ? layout->node_data : layout->element_key;
	map->value_offset = map->key_offset + ALIGN(map->key_size, 8);
	if (is_per_cpu(map) && is_hash(map) && one_in(rng, 2))
		map->value_offset = map->key_offset + map->key_size;
	if (is_trie(map))
		map->value_offset = map->key_offset + map->key_size - 4;
	choose_keys(rng, layout, map);
}

void generate_layout(u32 seed, const struct machine *machine, struct heap_layout *layout)
{
	u32 word = machine->word_bits / 8;
	struct rng rng = { seed };

	memset(layout, 0, sizeof(*layout));
	layout->word_size = word;
	layout->big_endian = machine->big_endian;
	layout->smp = !one_in(&rng, 4);
	layout->hook = pick(&rng, ON_TC, ON_TC, ON_TC, ON_TC, ON_XDP, ON_XDP, ON_XDP, ON_SOCKET);
	layout->diff_style = below(&rng, PJ_DIFF_STYLES);
	layout->users_shift = pick(&rng, 16, 30);
	layout->has_thread_register = !one_in(&rng, 4);
	layout->lists_cpu_offsets = one_in(&rng, 2);
	layout->redirects_per_cpu = one_in(&rng, 2);
	layout->has_vlan_flag = seed & 1;
	layout->resets_mac_len = seed & 2;
	layout->has_ipv6_flag = one_in(&rng, 2);
	layout->bucket_size = word * between(&rng, 1, 5);
	for (u32 i = 0; i < ARRAY_SIZE(structures); i++)
		place_fields(&rng, layout, structures[i].first, structures[i].last, structures[i].slots);
	if (one_in(&rng, 2)) {
		layout->fields[CONTEXT_SW_HASH] = layout->fields[CONTEXT_L4_HASH];
		layout->fields[CONTEXT_SW_HASH].shift ^= between(&rng, 1, 7);
	}
	if (one_in(&rng, 2)) {
		layout->fields[REDIRECT_INDEX].offset &= ~7;
		layout->fields[REDIRECT_INDEX].size = 8;
	}
	layout->fields[ELEMENT_NEXT].size = word;
	layout->fields[NODE_LEFT] = (struct heap_place){ word * below(&rng, 2), word };
	layout->fields[NODE_RIGHT] = (struct heap_place){ layout->fields[NODE_LEFT].offset + word, word };
	layout->element_key = pick(&rng, 40, 48);
	layout->node_data = pick(&rng, 40, 44, 44, 48);
	layout->maps[FIRST_INNER].is_inner = true;
	for (u32 i = 0; i < HEAP_MAPS; i++) {
		if (i <= FIRST_INNER)
			choose_shape(&rng, layout, &layout->maps[i]);
		else
			layout->maps[i] = layout->maps[FIRST_INNER];
	}
}
