// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the layout of the kernel's hash maps, from two probe maps that differ in type and size
 * and hold one key each. A member is found if exactly one offset behaves like it in both.
 */
#include <linux/jhash.h>
#include <linux/list_nulls.h>
#include <linux/percpu.h>

#include "maps.h"

/* Every kernel hashes a key of this size with jhash(), as it is not whole words. */
#define KEY		"thirteen long"
#define KEY_SIZE	(sizeof(KEY) - 1)

enum { PLAIN, LRU, SAMPLES };

struct sample {
	struct pj_probe_map probe;
	u32 bucket_count;
	unsigned long map, element;
};

struct search {
	struct pj_hash_layout layout;
	struct sample samples[SAMPLES];
	u8 key[KEY_SIZE];
	u8 unreferenced[PJ_MAX_HEADER_BYTES];	/* the LRU element before its first lookup */
};

#define for_samples(sample, search) \
	for (struct sample *sample = (search)->samples; sample < (search)->samples + SAMPLES; sample++)

/* Appends a bucket's elements to the @count so far. Returns the new count, or -1. */
static int list_bucket(unsigned long bucket, u32 index, unsigned long *elements, int count)
{
	for (unsigned long link = pj_peek_word(bucket); link != NULLS_MARKER(index);
	     link = pj_peek_word(link)) {
		if (!link || count == PJ_PROBE_ENTRIES)
			return -1;
		elements[count++] = link;
	}
	return count;
}

static int list_buckets(unsigned long map, const struct pj_hash_layout *layout, u32 bucket_count,
			unsigned long elements[PJ_PROBE_ENTRIES])
{
	unsigned long buckets = pj_peek_word(map + layout->buckets);
	int count = 0;

	for (u32 i = 0; i < bucket_count && count >= 0; i++)
		count = list_bucket(buckets + i * layout->bucket_size, i, elements, count);
	return count;
}

/*
 * Walks every bucket as an expansion would, but safely. Returns the number of elements, or -1
 * if an expansion could fault or loop.
 */
int pj_list_elements(const struct pj_probe_map *probe, const struct pj_hash_layout *layout,
		     unsigned long elements[PJ_PROBE_ENTRIES])
{
	unsigned long map = (unsigned long)probe->map;
	u32 bucket_count = pj_peek32(map + layout->bucket_count);
	u32 size = max3(layout->hash, layout->referenced, layout->key) + probe->map->key_size;
	int count;

	if (bucket_count != roundup_pow_of_two(probe->map->max_entries) ||
	    !pj_is_readable(map + layout->seed, sizeof(u32)))
		return -1;
	count = list_buckets(map, layout, bucket_count, elements);
	for (int i = 0; i < count; i++) {
		if (!pj_is_readable(elements[i], size))
			return -1;
	}
	return count;
}

/* Also notes each sample's element. */
static bool bucket_size_fits(void *data)
{
	unsigned long elements[PJ_PROBE_ENTRIES];
	struct search *s = data;

	for_samples(sample, s) {
		if (list_buckets(sample->map, &s->layout, sample->bucket_count, elements) != 1)
			return false;
		sample->element = elements[0];
	}
	return true;
}

static bool buckets_fit(void *data)
{
	unsigned long elements[PJ_PROBE_ENTRIES];
	struct search *s = data;

	/* The first bucket does not depend on the size, and rules out most offsets at once. */
	return list_buckets(s->samples[PLAIN].map, &s->layout, 1, elements) >= 0 &&
	       pj_find_offset(&s->layout.bucket_size, PJ_MAX_HEADER_BYTES, sizeof(long),
			      bucket_size_fits, s) && bucket_size_fits(s);
}

static bool bucket_count_fits(void *data)
{
	struct search *s = data;

	for_samples(sample, s) {
		if (pj_peek32(sample->map + s->layout.bucket_count) != sample->bucket_count)
			return false;
	}
	return true;
}

static bool key_fits(void *data)
{
	struct search *s = data;

	for_samples(sample, s) {
		if (!pj_holds_bytes(sample->element + s->layout.key, s->key, KEY_SIZE))
			return false;
	}
	return true;
}

static bool hash_fits(void *data)
{
	struct search *s = data;

	for_samples(sample, s) {
		u32 hash = jhash(s->key, KEY_SIZE, pj_peek32(sample->map + s->layout.seed));

		if (pj_peek32(sample->element + s->layout.hash) != hash)
			return false;
	}
	return true;
}

static bool seed_fits(void *data)
{
	struct search *s = data;

	return pj_find_offset(&s->layout.hash, s->layout.key, sizeof(u32), hash_fits, s);
}

static bool referenced_fits(void *data)
{
	struct search *s = data;
	u16 offset = s->layout.referenced;

	return !pj_holds_bytes(s->samples[LRU].element + offset, &s->unreferenced[offset], 1);
}

/* The flag is the one byte of an element that a lookup changes. */
static bool find_referenced(struct search *s)
{
	struct sample *lru = &s->samples[LRU];

	return pj_peek(s->unreferenced, lru->element, s->layout.key) &&
	       pj_probe_lookup(&lru->probe, s->key) &&
	       pj_find_offset(&s->layout.referenced, s->layout.key, 1, referenced_fits, s);
}

/* The key lies just before the value. Further on, a stale copy could fit too. */
static bool find_key(struct search *s)
{
	struct sample *plain = &s->samples[PLAIN];
	unsigned long value_offset = pj_probe_lookup(&plain->probe, s->key) - plain->element;

	return value_offset < PJ_MAX_HEADER_BYTES &&
	       pj_find_offset(&s->layout.key, value_offset, sizeof(long), key_fits, s);
}

static bool find_members(struct search *s)
{
	struct pj_hash_layout *layout = &s->layout;
	u32 size = pj_probe_size(&s->samples[PLAIN].probe);

	/* Where one search runs another, it is repeated to bring back what that one found. */
	return pj_find_offset(&layout->buckets, size, sizeof(long), buckets_fit, s) &&
	       buckets_fit(s) &&
	       pj_find_offset(&layout->bucket_count, size, sizeof(u32), bucket_count_fits, s) &&
	       find_key(s) &&
	       pj_find_offset(&layout->seed, size, sizeof(u32), seed_fits, s) && seed_fits(s) &&
	       find_referenced(s);
}

static int open_sample(struct sample *sample, u32 type, u32 bucket_count, const void *key)
{
	struct pj_map_shape shape = { type, 0, KEY_SIZE, sizeof(u64) };
	/* With fewer entries than buckets, max_entries cannot be taken for their count. */
	int error = pj_open_probe_map(&sample->probe, &shape, bucket_count - 1);

	sample->bucket_count = bucket_count;
	sample->map = (unsigned long)sample->probe.map;
	return error ?: pj_probe_insert(&sample->probe, key);
}

int pj_find_hash_layout(struct pj_hash_layout *layout)
{
	struct search s = {};
	int error;

	memcpy(s.key, KEY, KEY_SIZE);
	error = open_sample(&s.samples[PLAIN], BPF_MAP_TYPE_HASH, 8, s.key) ?:
		open_sample(&s.samples[LRU], BPF_MAP_TYPE_LRU_HASH, 16, s.key);
	if (!error && !find_members(&s))
		error = -EOPNOTSUPP;
	if (!error)
		*layout = s.layout;
	for_samples(sample, &s)
		pj_close_probe_map(&sample->probe);
	return error;
}

struct value_search {
	u32 type;
	unsigned long key_end, value;
	u16 offset;
};

static bool value_fits(void *data)
{
	struct value_search *s = data;
	unsigned long entry = s->key_end + s->offset;
	u8 __percpu *pointer;

	switch (s->type) {
	case BPF_MAP_TYPE_PERCPU_HASH:
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
		return pj_peek(&pointer, entry, sizeof(pointer)) &&
		       (unsigned long)raw_cpu_ptr(pointer) == s->value;
	case BPF_MAP_TYPE_HASH_OF_MAPS:
		return pj_peek_word(entry) == s->value;
	default:
		return entry == s->value;
	}
}

/*
 * Finds what depends on the type and key size: where @element has its value, and which function
 * hashed its key. Some kernels put a per-CPU pointer right after the key, even if it is then
 * misaligned. This looks the element up, and so marks it if it is LRU.
 */
bool pj_find_element_layout(const struct pj_probe_map *probe, const struct pj_hash_layout *layout,
			    unsigned long element, struct pj_map_proof *proof)
{
	u32 seed = pj_peek32((unsigned long)probe->map + layout->seed);
	u32 key[PJ_MAX_EXPANDED_KEY / sizeof(u32)], size = probe->map->key_size;
	struct value_search s = { probe->map->map_type };
	bool found;

	if (!pj_peek(key, element + layout->key, size))
		return false;
	proof->hashes_words = size % sizeof(u32) == 0 &&
			      pj_peek32(element + layout->hash) == jhash2(key, size / sizeof(u32), seed);

	s.key_end = element + layout->key + size;
	/* The lookup and the search must be on one CPU. */
	local_bh_disable();
	s.value = pj_probe_lookup(probe, key);
	found = s.value && pj_find_offset(&s.offset, sizeof(u64), 1, value_fits, &s);
	local_bh_enable();
	proof->value_offset = layout->key + size + s.offset;
	return found;
}
