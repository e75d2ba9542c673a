// SPDX-License-Identifier: GPL-2.0
/*
 * Describes a program's maps. The first map of each kind has its layout found and its
 * expansions proven. A proof is kept until the module is unloaded. A failure is not, as
 * it may only mean that memory was short.
 */
#include <linux/moduleparam.h>

#include "describe.h"
#include "maps.h"
#include "probe.h"

/* Other flags concern access and placement, and not how a map is searched. */
#define SHAPE_FLAGS \
	(BPF_F_NO_PREALLOC | BPF_F_NO_COMMON_LRU | BPF_F_ZERO_SEED | BPF_F_INNER_MAP)

struct kept_proof {
	struct list_head node;
	struct pj_map_proof proof;
	unsigned int misplaced;		/* the parameter at that time */
};

static LIST_HEAD(proofs);

static unsigned int misplace_member;
module_param(misplace_member, uint, 0600);
MODULE_PARM_DESC(misplace_member, "For tests: get the Nth offset in maps wrong, so that proofs fail");

static void misplace(struct pj_boost *boost, unsigned int number)
{
	struct pj_hash_layout *hash = &boost->hash;
	struct pj_trie_layout *trie = &boost->trie;
	u16 *members[] = {
		&hash->buckets, &hash->bucket_count, &hash->seed, &hash->bucket_size, &hash->hash,
		&hash->key, &hash->referenced,
		&trie->root, &trie->children, &trie->prefix_length, &trie->flags, &trie->data,
	};

	if (number && number <= ARRAY_SIZE(members))
		*members[number - 1] += sizeof(long);
}

static bool uses(const struct pj_used_maps *used, enum pj_structure structure)
{
	for (u32 i = 0; i < used->count; i++) {
		const struct bpf_map *map = used->maps[i], *inner = map->inner_map_meta;

		if (pj_structure_of(map->map_type) == structure ||
		    (inner && pj_structure_of(inner->map_type) == structure))
			return true;
	}
	return false;
}

/* A layout that is not found stays all zero, and is looked for again next time. */
static int describe_layouts(const struct pj_used_maps *used, struct pj_boost *boost)
{
	static struct pj_hash_layout hash;
	static struct pj_trie_layout trie;
	int error = 0;

	if (!hash.key && uses(used, PJ_HASH_MAP))
		error = pj_error_if_temporary(pj_find_hash_layout(&hash));
	if (!error && !trie.intermediate && uses(used, PJ_TRIE_MAP))
		error = pj_error_if_temporary(pj_find_trie_layout(&trie));
	boost->array.max_entries = offsetof(struct bpf_array, map.max_entries);
	boost->array.entries = offsetof(struct bpf_array, value);
	boost->hash = hash;
	boost->trie = trie;
	return error;
}

static bool can_try(const struct pj_boost *boost, const struct pj_bpf_map *map)
{
	bool per_cpu = map->type == BPF_MAP_TYPE_PERCPU_ARRAY ||
		       map->type == BPF_MAP_TYPE_PERCPU_HASH ||
		       map->type == BPF_MAP_TYPE_LRU_PERCPU_HASH;

	if (per_cpu && boost->system.unproven)
		return false;
	switch (pj_structure_of(map->type)) {
	case PJ_ARRAY_MAP:
		return true;
	case PJ_HASH_MAP:
		return boost->hash.bucket_size && boost->hash.referenced &&
		       map->key_size <= PJ_MAX_EXPANDED_KEY;
	case PJ_TRIE_MAP:
		return boost->trie.intermediate && map->key_size <= PJ_MAX_EXPANDED_KEY;
	default:
		return false;
	}
}

/* A value's size matters only to an update, so other probes have small values. */
static struct pj_map_proof proof_for(const struct pj_boost *boost, const struct pj_bpf_map *map,
				     u32 flags)
{
	enum pj_structure structure = pj_structure_of(map->type);
	struct pj_map_proof proof = {
		.shape = { map->type, flags & SHAPE_FLAGS, map->key_size, sizeof(u32) },
		.as_template = !map->address,
	};

	if (structure == PJ_HASH_MAP)
		proof.find_element = pj_find_callee(boost, PJ_FUNC_find_element);
	proof.with_updates = pj_find_callee(boost, BPF_FUNC_map_update_elem).address &&
			     structure == PJ_ARRAY_MAP && !pj_is_map_of_maps(map->type) &&
			     map->plain_values && map->value_size <= PJ_MAX_EXPANDED_VALUE;
	if (proof.with_updates)
		proof.shape.value_size = map->value_size;
	return proof;
}

static bool same_kind(const struct pj_map_proof *a, const struct pj_map_proof *b)
{
	return !memcmp(&a->shape, &b->shape, sizeof(a->shape)) && a->as_template == b->as_template &&
	       a->with_updates == b->with_updates &&
	       a->find_element.address == b->find_element.address;
}

/* Completes @proof, as pj_prove_map() does. */
static int prove_once(struct pj_map_proof *proof, const struct pj_boost *boost,
		      unsigned int misplaced)
{
	struct kept_proof *kept;
	int error;

	list_for_each_entry(kept, &proofs, node) {
		if (same_kind(&kept->proof, proof) && kept->misplaced == misplaced) {
			*proof = kept->proof;
			return 0;
		}
	}
	error = pj_prove_map(proof, boost);
	if (error)
		return error;
	kept = kmalloc(sizeof(*kept), PJ_GFP);
	if (!kept)
		return -ENOMEM;
	*kept = (struct kept_proof){ .proof = *proof, .misplaced = misplaced };
	list_add(&kept->node, &proofs);
	return 0;
}

static int describe(const struct pj_boost *boost, const struct bpf_map *map, bool is_template,
		    unsigned int misplaced, struct pj_bpf_map *described)
{
	struct pj_map_proof proof;
	int error;

	pj_describe_map(map, is_template, described);
	if (pj_masks_index(map) || !can_try(boost, described))
		return 0;
	proof = proof_for(boost, described, map->map_flags);
	error = prove_once(&proof, boost, misplaced);
	described->proven = !error && pj_describe_private(map, boost, &proof, described);
	return pj_error_if_temporary(error);
}

/* @boost must describe all else already. Its list of maps is for kvfree(). */
int pj_describe_maps(const struct pj_used_maps *used, struct pj_boost *boost)
{
	/* The templates of inner maps come after the maps. */
	struct pj_bpf_map *maps = kvcalloc(used->count, 2 * sizeof(*maps), PJ_GFP);
	unsigned int misplaced = READ_ONCE(misplace_member);
	int error;

	if (!maps)
		return -ENOMEM;
	boost->maps = maps;
	boost->map_count = used->count;
	error = describe_layouts(used, boost);
	misplace(boost, misplaced);

	for (u32 i = 0; i < used->count && !error; i++) {
		const struct bpf_map *map = used->maps[i];
		struct pj_bpf_map *inner = &maps[used->count + i];

		error = describe(boost, map, false, misplaced, &maps[i]);
		if (!error && map->inner_map_meta) {
			error = describe(boost, map->inner_map_meta, true, misplaced, inner);
			maps[i].inner = inner;
		}
	}
	return error;
}

void pj_forget_maps(void)
{
	struct kept_proof *kept, *next;

	list_for_each_entry_safe(kept, next, &proofs, node)
		kfree(kept);
}
