// SPDX-License-Identifier: GPL-2.0
/* Describes one map to the compiler, be it a program's or a probe. */
#include <linux/log2.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "maps.h"

enum pj_structure pj_structure_of(u32 type)
{
	switch (type) {
	case BPF_MAP_TYPE_ARRAY:
	case BPF_MAP_TYPE_PERCPU_ARRAY:
	case BPF_MAP_TYPE_ARRAY_OF_MAPS:
		return PJ_ARRAY_MAP;
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_PERCPU_HASH:
	case BPF_MAP_TYPE_LRU_HASH:
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
	case BPF_MAP_TYPE_HASH_OF_MAPS:
		return PJ_HASH_MAP;
	case BPF_MAP_TYPE_LPM_TRIE:
		return PJ_TRIE_MAP;
	default:
		return PJ_OTHER_MAP;
	}
}

/* Whether the kernel defends this array against Spectre, which an expansion would not. */
bool pj_masks_index(const struct bpf_map *map)
{
	return !map->bypass_spec_v1 && (pj_structure_of(map->map_type) == PJ_ARRAY_MAP ||
					map->map_type == BPF_MAP_TYPE_PROG_ARRAY);
}

/* Whether neither programs nor user space can write to @map again. */
static bool is_frozen(const struct bpf_map *map)
{
	return map->map_flags & BPF_F_RDONLY_PROG && READ_ONCE(map->frozen) &&
	       !atomic64_read(&map->writecnt);
}

/* All that the kernel's headers tell. A template has only a few of the members of a map. */
void pj_describe_map(const struct bpf_map *map, bool is_template, struct pj_bpf_map *described)
{
	const struct bpf_array *array = container_of(map, struct bpf_array, map);
	bool per_cpu = map->map_type == BPF_MAP_TYPE_PERCPU_ARRAY;

	*described = (struct pj_bpf_map){
		.address = is_template ? 0 : (unsigned long)map,
		.type = map->map_type,
		.key_size = map->key_size,
		.value_size = map->value_size,
		.max_entries = map->max_entries,
		.plain_values = PJ_HAS_PLAIN_VALUES(map),
	};
	if (pj_structure_of(map->map_type) != PJ_ARRAY_MAP)
		return;
	described->entry_size = per_cpu ? sizeof(void *) : array->elem_size;
	if (is_template)
		return;
	described->entries = (unsigned long)array->value;
	if (per_cpu || (map->map_type == BPF_MAP_TYPE_ARRAY && is_frozen(map)))
		described->frozen = (const u8 *)array->value;
}

#define READ_MEMBER(value, map, offset) \
	(!copy_from_kernel_nofault(&(value), (const void *)(map) + (offset), sizeof(value)))

/* Adds what only the layouts and @proof tell. Returns false if @map is not like the probe. */
bool pj_describe_private(const struct bpf_map *map, const struct pj_boost *boost,
			 const struct pj_map_proof *proof, struct pj_bpf_map *described)
{
	unsigned long buckets;

	if (map->ops != proof->ops)
		return false;
	described->value_offset = proof->value_offset;
	described->hashes_words = proof->hashes_words;
	if (proof->as_template || pj_structure_of(map->map_type) != PJ_HASH_MAP)
		return true;
	if (!READ_MEMBER(buckets, map, boost->hash.buckets) ||
	    !READ_MEMBER(described->bucket_count, map, boost->hash.bucket_count) ||
	    !READ_MEMBER(described->seed, map, boost->hash.seed))
		return false;
	described->buckets = buckets;
	return described->bucket_count == roundup_pow_of_two(map->max_entries);
}
