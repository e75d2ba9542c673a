// SPDX-License-Identifier: GPL-2.0
/*
 * Describes a program's maps. The first map of each kind has its layout found and its
 * expansions proven, and the verdict is kept until the module is unloaded.
 */
#include <linux/moduleparam.h>

#include "describe.h"
#include "maps.h"

/* Other flags concern access and placement, and not how a map is searched. */
#define SHAPE_FLAGS \
	(BPF_F_NO_PREALLOC | BPF_F_NO_COMMON_LRU | BPF_F_ZERO_SEED | BPF_F_INNER_MAP)

struct verdict {
	struct list_head node;
	struct pj_map_proof proof;
	unsigned int misplaced;		/* the parameter at that time */
	bool proven;
};

static LIST_HEAD(verdicts);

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

/* After any other error, the helpers are called as before. */
static int error_if_passing(int error)
{
	if (fatal_signal_pending(current))
		return -EINTR;
	return error == -ENOMEM || error == -EMFILE || error == -EAGAIN ? error : 0;
}

static bool uses(const struct bpf_prog_aux *aux, enum pj_structure structure)
{
	for (u32 i = 0; i < aux->used_map_cnt; i++) {
		const struct bpf_map *map = aux->used_maps[i], *inner = map->inner_map_meta;

		if (pj_structure_of(map->map_type) == structure ||
		    (inner && pj_structure_of(inner->map_type) == structure))
			return true;
	}
	return false;
}

/* A layout that is not found stays all zero, and is looked for again next time. */
static int describe_layouts(const struct bpf_prog_aux *aux, struct pj_boost *boost)
{
	static struct pj_hash_layout hash;
	static struct pj_trie_layout trie;
	int error = 0;

	if (!hash.key && uses(aux, PJ_HASH_MAP))
		error = error_if_passing(pj_find_hash_layout(&hash));
	if (!error && !trie.intermediate && uses(aux, PJ_TRIE_MAP))
		error = error_if_passing(pj_find_trie_layout(&trie));
	boost->array.max_entries = offsetof(struct bpf_array, map.max_entries);
	boost->array.entries = offsetof(struct bpf_array, value);
	boost->hash = hash;
	boost->trie = trie;
	return error;
}

static bool can_try(const struct pj_boost *boost, const struct pj_bpf_map *map)
{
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

static u64 address_of(const struct pj_boost *boost, u8 helper)
{
	for (u32 i = 0; i < boost->callee_count; i++) {
		if (boost->callees[i].signature->helper == helper && boost->callees[i].address)
			return boost->callees[i].address;
	}
	return 0;
}

/* A value's size matters only to an update, so other probes have small values. */
static struct pj_map_proof proof_for(const struct pj_boost *boost, const struct pj_bpf_map *map,
				     u32 flags)
{
	enum pj_structure structure = pj_structure_of(map->type);
	bool updates = structure == PJ_ARRAY_MAP && !pj_is_map_of_maps(map->type) &&
		       map->plain_values && map->value_size <= PJ_MAX_EXPANDED_VALUE;

	return (struct pj_map_proof){
		.shape = { map->type, flags & SHAPE_FLAGS, map->key_size,
			   updates ? map->value_size : sizeof(u32) },
		.as_template = !map->address,
		.with_updates = updates,
		.find_element = structure == PJ_HASH_MAP ? address_of(boost, PJ_FUNC_find_element) : 0,
	};
}

static bool same_question(const struct pj_map_proof *a, const struct pj_map_proof *b)
{
	return !memcmp(&a->shape, &b->shape, sizeof(a->shape)) && a->as_template == b->as_template &&
	       a->with_updates == b->with_updates && a->find_element == b->find_element;
}

static const struct verdict *get_verdict(const struct pj_boost *boost, struct pj_map_proof proof,
					 unsigned int misplaced)
{
	struct verdict *verdict;
	int error;

	list_for_each_entry(verdict, &verdicts, node)
		if (same_question(&verdict->proof, &proof) && verdict->misplaced == misplaced)
			return verdict;

	error = pj_prove_map(&proof, boost);
	if (error && error != -EOPNOTSUPP)
		return ERR_PTR(error);
	verdict = kmalloc(sizeof(*verdict), PJ_GFP);
	if (!verdict)
		return ERR_PTR(-ENOMEM);
	*verdict = (struct verdict){ .proof = proof, .misplaced = misplaced, .proven = !error };
	list_add(&verdict->node, &verdicts);
	return verdict;
}

static int describe(const struct pj_boost *boost, const struct bpf_map *map, bool is_template,
		    unsigned int misplaced, struct pj_bpf_map *described)
{
	const struct verdict *verdict;

	pj_describe_map(map, is_template, described);
	if (pj_masks_index(map) || !can_try(boost, described))
		return 0;
	verdict = get_verdict(boost, proof_for(boost, described, map->map_flags), misplaced);
	if (IS_ERR(verdict))
		return error_if_passing(PTR_ERR(verdict));
	described->proven = verdict->proven &&
			    pj_describe_private(map, boost, &verdict->proof, described);
	return 0;
}

/* @boost must describe all else already. Its list of maps is for kvfree(). */
int pj_describe_maps(const struct bpf_prog_aux *aux, struct pj_boost *boost)
{
	/* The templates of inner maps come after the maps. */
	struct pj_bpf_map *maps = kvcalloc(aux->used_map_cnt, 2 * sizeof(*maps), PJ_GFP);
	unsigned int misplaced = READ_ONCE(misplace_member);
	int error;

	if (!maps)
		return -ENOMEM;
	boost->maps = maps;
	boost->map_count = aux->used_map_cnt;
	error = describe_layouts(aux, boost);
	misplace(boost, misplaced);

	for (u32 i = 0; i < aux->used_map_cnt && !error; i++) {
		const struct bpf_map *map = aux->used_maps[i];
		struct pj_bpf_map *inner = &maps[aux->used_map_cnt + i];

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
	struct verdict *verdict, *next;

	list_for_each_entry_safe(verdict, next, &verdicts, node)
		kfree(verdict);
}
