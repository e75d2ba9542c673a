// SPDX-License-Identifier: GPL-2.0
/*
 * Proves the expansions for one kind of map. It fills a probe map of that kind, checks that the
 * layout leads only to memory that exists, and then compares compiled lookups and updates with
 * the kernel's own.
 */
#include <linux/jhash.h>
#include <linux/list_nulls.h>

#include "maps.h"
#include "proof.h"
#include "runtime.h"
#include "signatures.h"

/* The keys are numbered. The first PJ_PROBE_ENTRIES fill the map, so some share a bucket. */
enum { SHORTEST = PJ_PROBE_ENTRIES, TOO_LONG, LARGEST, CASES = 4 * PJ_PROBE_ENTRIES };
#define FEW_ENTRIES	3

struct trial {
	struct pj_map_proof *findings;
	const struct pj_boost *boost;
	struct pj_probe_map probe;
	struct pj_bpf_map map;
	struct pj_proof proof;

	unsigned long elements[PJ_PROBE_ENTRIES];	/* of a hash map */
	int element_count;
	u64 results[CASES];
	union {
		u32 number;				/* an index, or a prefix's length */
		u8 bytes[PJ_MAX_EXPANDED_KEY];
	} key __aligned(8);
	u8 value[PJ_MAX_EXPANDED_VALUE] __aligned(8);
};

/* A program need not call both helpers, so these do what the helpers do: call the operation. */
#define STAND_IN(helper, function) \
	((struct pj_callee){ (unsigned long)(function), &pj_find_helper(BPF_FUNC_##helper)->signature })

static u64 kernel_lookup(u64 map, u64 key, u64 r3, u64 r4, u64 r5)
{
	struct bpf_map *probe = pj_word_to_pointer(map);

	return (unsigned long)probe->ops->map_lookup_elem(probe, pj_word_to_pointer(key));
}

static u64 kernel_update(u64 map, u64 key, u64 value, u64 flags, u64 r5)
{
	struct bpf_map *probe = pj_word_to_pointer(map);

	return probe->ops->map_update_elem(probe, pj_word_to_pointer(key), pj_word_to_pointer(value),
					   flags);
}

/* Bytes that look random, and are the same at each boot. */
static void scramble(u8 *bytes, u32 size, u32 seed)
{
	for (u32 i = 0; i < size; i++)
		bytes[i] = jhash_1word(i, seed);
}

/* Most prefixes leave one address at some bit, which gives nested and intermediate nodes. */
static void choose_prefix(struct trial *t, u32 number)
{
	u32 size = t->map.key_size - sizeof(u32), bits = 8 * size;
	u32 random = jhash_1word(number, 1), bit = random % bits;
	u8 *data = t->key.bytes + sizeof(u32);

	scramble(data, size, 0);
	if (number % 4)
		data[bit / 8] ^= 0x80 >> bit % 8;
	if (number == SHORTEST)
		t->key.number = 0;
	else if (number == TOO_LONG)
		t->key.number = bits + 1;
	else
		t->key.number = number % 2 ? bits : 1 + (random >> 16) % bits;
}

static void choose_key(struct trial *t, u32 number)
{
	enum pj_structure structure = pj_structure_of(t->map.type);

	if (structure == PJ_HASH_MAP) {
		scramble(t->key.bytes, t->map.key_size, number);
		t->key.bytes[0] = number;
	} else if (number == LARGEST) {
		t->key.number = U32_MAX;
	} else if (structure == PJ_TRIE_MAP) {
		choose_prefix(t, number);
	} else {
		t->key.number = number;
	}
}

/* Whether each insertion waits: for a grace period, or for a cache of one per-CPU value. */
static bool fills_slowly(const struct pj_map_shape *shape)
{
	return pj_is_map_of_maps(shape->type) ||
	       (shape->type == BPF_MAP_TYPE_PERCPU_HASH && shape->flags & BPF_F_NO_PREALLOC);
}

static int fill(struct trial *t)
{
	u32 count = fills_slowly(&t->findings->shape) ? FEW_ENTRIES : PJ_PROBE_ENTRIES;
	int error = 0;

	for (u32 i = 0; i < count && !error; i++) {
		choose_key(t, i);
		error = pj_probe_insert(&t->probe, &t->key);
	}
	return error;
}

static bool is_lru(const struct trial *t)
{
	return t->map.type == BPF_MAP_TYPE_LRU_HASH || t->map.type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

/* Counts the elements that have the reference flag of an LRU map. */
static int count_marks(const struct trial *t)
{
	int count = 0;

	for (int i = 0; is_lru(t) && i < t->element_count; i++)
		count += !pj_holds_bytes(t->elements[i] + t->boost->hash.referenced, "", 1);
	return count;
}

static void clear_marks(const struct trial *t)
{
	for (int i = 0; is_lru(t) && i < t->element_count; i++)
		WRITE_ONCE(*(u8 *)(t->elements[i] + t->boost->hash.referenced), 0);
}

static bool examine_hash(struct trial *t)
{
	const struct pj_hash_layout *layout = &t->boost->hash;
	bool found;

	t->element_count = pj_list_elements(&t->probe, layout, t->elements);
	/* The flag is written, so it must be a zero that lies after the link and before the key. */
	if (t->element_count <= 0 || count_marks(t) ||
	    layout->referenced < sizeof(struct hlist_nulls_node) || layout->referenced >= layout->key)
		return false;
	found = pj_find_element_layout(&t->probe, layout, t->elements[0], t->findings);
	clear_marks(t);
	return found;
}

/* Returns false if it would not be safe to run an expansion. */
static bool examine(struct trial *t)
{
	enum pj_structure structure = pj_structure_of(t->map.type);

	t->findings->ops = t->probe.map->ops;
	if ((structure == PJ_HASH_MAP && !examine_hash(t)) ||
	    (structure == PJ_TRIE_MAP && !pj_can_walk_trie(&t->probe, &t->boost->trie)))
		return false;
	return pj_describe_private(t->probe.map, t->boost, t->findings, &t->map);
}

static bool lookups_agree(struct trial *t)
{
	int hits = 0, marks;

	for (u32 i = 0; i < CASES; i++) {
		choose_key(t, i);
		t->results[i] = pj_run_expansion(&t->proof);
	}
	marks = count_marks(t);
	clear_marks(t);
	for (u32 i = 0; i < CASES; i++) {
		unsigned long result;

		choose_key(t, i);
		result = pj_run_helper(&t->proof);
		if (t->results[i] != result)
			return false;
		hits += !!result;
	}
	return hits && hits < CASES && count_marks(t) == marks &&
	       (marks || !is_lru(t) || t->proof.callee.signature->helper == PJ_FUNC_find_element);
}

/* Whether an update stores the value, if the key has an entry. */
static bool stores_value(struct trial *t, bool expanded, u64 *result)
{
	void *entry = (void *)pj_probe_lookup(&t->probe, &t->key);

	if (entry)
		memset(entry, 0, t->map.value_size);
	*result = expanded ? pj_run_expansion(&t->proof) : pj_run_helper(&t->proof);
	return !entry || !memcmp(entry, t->value, t->map.value_size);
}

static bool updates_agree(struct trial *t)
{
	for (u32 i = 0; i <= LARGEST; i++) {
		u64 ours, theirs;

		choose_key(t, i);
		scramble(t->value, t->map.value_size, i);
		/* One expansion serves both flags. */
		t->proof.args[3] = i % 2 ? BPF_EXIST : BPF_ANY;
		if (!stores_value(t, true, &ours) || !stores_value(t, false, &theirs) || ours != theirs)
			return false;
	}
	return true;
}

static int compare(struct trial *t, struct pj_callee callee, bool (*agree)(struct trial *t))
{
	int error;

	t->proof = (struct pj_proof){
		.callee = callee,
		.map = &t->map,
		.args = { (unsigned long)t->probe.map, (unsigned long)&t->key,
			  (unsigned long)t->value, BPF_ANY },
		.constants = BIT(3),
	};
	error = pj_compile_proof(&t->proof, t->boost);
	if (!error) {
		/* Per-CPU values agree only on one CPU. */
		local_bh_disable();
		error = agree(t) ? 0 : -EOPNOTSUPP;
		local_bh_enable();
	}
	pj_free_proof(&t->proof);
	return error;
}

static int try_map(struct trial *t)
{
	const struct pj_map_proof *wanted = t->findings;
	int error;

	pj_describe_map(t->probe.map, wanted->as_template, &t->map);
	t->map.proven = true;
	error = fill(t);
	if (!error && !examine(t))
		error = -EOPNOTSUPP;
	if (!error && wanted->find_element.address)
		error = compare(t, wanted->find_element, lookups_agree);
	if (!error)
		error = compare(t, STAND_IN(map_lookup_elem, kernel_lookup), lookups_agree);
	if (!error && wanted->with_updates)
		error = compare(t, STAND_IN(map_update_elem, kernel_update), updates_agree);
	return error;
}

/* Fills the rest of @proof, for the layouts in @boost. */
int pj_prove_map(struct pj_map_proof *proof, const struct pj_boost *boost)
{
	struct trial *t = kzalloc(sizeof(*t), PJ_GFP);
	int error;

	if (!t)
		return -ENOMEM;
	t->findings = proof;
	t->boost = boost;
	error = pj_open_probe_map(&t->probe, &proof->shape, PJ_PROBE_ENTRIES) ?: try_map(t);
	pj_close_probe_map(&t->probe);
	kfree(t);
	return error;
}
