// SPDX-License-Identifier: GPL-2.0
/*
 * Expands lookups in maps, and updates of arrays. None has a slow path, so the key need
 * never be in memory.
 *
 * An update of a hash map stays a call. The kernel replaces the whole element, or writes it
 * under its bucket's lock, so that no CPU reads half a value or writes to a reused element.
 */
#include "expansion.h"

enum structure { OTHER, ARRAY, HASH, TRIE };
enum entry { VALUE, PER_CPU_POINTER, INNER_MAP };

struct map_kind {
	u8 structure, entry;
	bool lru;
};

static const struct map_kind kinds[] = {
	[BPF_MAP_TYPE_ARRAY]		= { ARRAY, VALUE },
	[BPF_MAP_TYPE_PERCPU_ARRAY]	= { ARRAY, PER_CPU_POINTER },
	[BPF_MAP_TYPE_ARRAY_OF_MAPS]	= { ARRAY, INNER_MAP },
	[BPF_MAP_TYPE_HASH]		= { HASH, VALUE },
	[BPF_MAP_TYPE_PERCPU_HASH]	= { HASH, PER_CPU_POINTER },
	[BPF_MAP_TYPE_HASH_OF_MAPS]	= { HASH, INNER_MAP },
	[BPF_MAP_TYPE_LRU_HASH]		= { HASH, VALUE, true },
	[BPF_MAP_TYPE_LRU_PERCPU_HASH]	= { HASH, PER_CPU_POINTER, true },
	[BPF_MAP_TYPE_LPM_TRIE]		= { TRIE, VALUE },
};

static enum pj_outcome check_map(const struct pj_bpf_map *map)
{
	if (!map)
		return PJ_VARIABLE_MAP;
	if (map->type >= ARRAY_SIZE(kinds) || kinds[map->type].structure == OTHER)
		return PJ_OTHER_MAP_TYPE;
	if (map->key_size > PJ_MAX_EXPANDED_KEY)
		return PJ_TOO_LARGE;
	return map->proven ? PJ_EXPANDED : PJ_UNPROVEN;
}

/* Gives @missing for an index past the end. */
static struct pj_node *find_array_entry(struct pj_expansion *x, struct pj_node *missing)
{
	const struct pj_array_layout *layout = &x->boost->array;
	const struct pj_bpf_map *map = x->map;
	struct pj_node *index, *count, *entries;
	struct pj_compiler *c = x->c;

	if (map->address) {
		count = pj_const(c, 32, map->max_entries);
		entries = pj_const(c, c->word_bits, map->entries);
	} else {
		count = pj_load_field(c, x->args[0], layout->max_entries, sizeof(u32));
		entries = pj_build_imm(c, PJ_ADD, x->args[0], layout->entries);
	}
	/* The verifier does not check that a key is aligned. */
	index = pj_load(c, x->args[1], sizeof(u32), 0);
	pj_give_if(x, pj_compare(c, PJ_GE, index, count), missing);
	index = pj_build_imm(c, PJ_MUL, pj_resize(c, index, c->word_bits), map->entry_size);
	index = pj_build(c, PJ_ADD, index, entries);
	return map->address ? index : pj_object(c, index);
}

/* As in the kernel, the test keeps the cache line shared. */
static void mark_referenced(struct pj_expansion *x, struct pj_node *element)
{
	struct pj_label mark = pj_new_label(x, 0, 0), marked = pj_new_label(x, 0, 0);
	u16 flag = x->boost->hash.referenced;
	struct pj_compiler *c = x->c;

	mark.block->cold = true;
	pj_goto_if(x, pj_compare_imm(c, PJ_EQ, pj_load_field(c, element, flag, 1), 0), &mark);
	pj_goto(x, &marked);
	pj_resume_at(x, &mark);
	pj_store_field(c, element, flag, 1, pj_const(c, 32, 1));
	pj_goto(x, &marked);
	pj_resume_at(x, &marked);
}

static struct pj_node *find_hash_entry(struct pj_expansion *x)
{
	struct pj_node *element = pj_find_hash_element(x);

	if (kinds[x->map->type].lru)
		mark_referenced(x, element);
	return pj_build_imm(x->c, PJ_ADD, element, x->map->value_offset);
}

static struct pj_node *value_of(struct pj_expansion *x, struct pj_node *entry)
{
	struct pj_compiler *c = x->c;
	unsigned int word = c->word_bits / 8;

	switch (kinds[x->map->type].entry) {
	case PER_CPU_POINTER:
		/* Some kernels put it right after a hash map's key, of whatever size. */
		entry = pj_load(c, entry, word, x->map->value_offset % word ? 0 : PJ_ALIGNED);
		return pj_object(c, pj_this_cpu_pointer(x, entry));
	case INNER_MAP:
		return pj_load_pointer(c, entry, 0);
	default:
		return entry;
	}
}

static void look_up(struct pj_expansion *x)
{
	if (x->call->signature->helper == PJ_FUNC_find_element)
		pj_give(x, pj_find_hash_element(x));
	else if (kinds[x->map->type].structure == HASH)
		pj_give(x, value_of(x, find_hash_entry(x)));
	else if (kinds[x->map->type].structure == ARRAY)
		pj_give(x, value_of(x, find_array_entry(x, pj_null(x->c))));
	else
		pj_give(x, pj_find_trie_value(x));
}

/* clang merges lookups in different maps into one call, so each map gets its own again. */
enum pj_outcome pj_expand_lookup(struct pj_expansion *x)
{
	const struct pj_bpf_map *maps[PJ_MAP_CHOICES] = { x->map };
	unsigned int count = x->map ? 1 : pj_find_map_choices(x->boost, x->args[0], maps);

	if (!count)
		return PJ_VARIABLE_MAP;
	for (unsigned int i = 0; i < count; i++) {
		if (check_map(maps[i]) != PJ_EXPANDED)
			return check_map(maps[i]);
	}
	while (--count) {
		struct pj_label other = pj_new_label(x, 0, 0);

		x->map = maps[count];
		pj_goto_if(x, pj_compare_imm(x->c, PJ_NE, x->args[0], x->map->address), &other);
		look_up(x);
		pj_resume_at(x, &other);
	}
	x->map = maps[0];
	look_up(x);
	return PJ_EXPANDED;
}

/* The kernel, too, copies over an array's value without a lock. */
enum pj_outcome pj_expand_update(struct pj_expansion *x)
{
	enum pj_outcome outcome = check_map(x->map);
	struct pj_node *flags = x->args[3], *value;
	struct pj_compiler *c = x->c;

	if (outcome != PJ_EXPANDED)
		return outcome;
	if (kinds[x->map->type].structure != ARRAY || !x->map->plain_values)
		return PJ_NEEDS_LOCK;
	if (x->map->value_size > PJ_MAX_EXPANDED_VALUE)
		return PJ_TOO_LARGE;
	if (!pj_is(flags, BPF_ANY) && !pj_is(flags, BPF_EXIST))
		return PJ_OTHER_FLAGS;
	value = value_of(x, find_array_entry(x, pj_const(c, 64, -E2BIG)));
	pj_copy(c, (struct pj_span){ value, 8 }, (struct pj_span){ x->args[2] }, x->map->value_size);
	pj_give(x, pj_const(c, 64, 0));
	return PJ_EXPANDED;
}
