// SPDX-License-Identifier: GPL-2.0
/*
 * The search of a hash map, for one size of key. The hash is Bob Jenkins's lookup3, as
 * the kernel's jhash() and jhash2() compute it.
 */
#include "expansion.h"

#define KEY_WORDS	(PJ_MAX_EXPANDED_KEY / 4)
#define LANES		3
#define HASH_START	0xdeadbeef

struct hash_key {
	unsigned int size, word_count;
	struct pj_node *words[KEY_WORDS];	/* the last may be short */
};

static unsigned int word_size(const struct hash_key *key, unsigned int i)
{
	return min(key->size - 4 * i, 4U);
}

static struct pj_node *rotate_left(struct pj_compiler *c, struct pj_node *n, unsigned int count)
{
	return pj_build_imm(c, PJ_ROR, n, 32 - count);
}

/* Each round does the same to the three lanes, in another order. */
static void mix(struct pj_compiler *c, struct pj_node *lanes[LANES])
{
	static const u8 rotations[] = { 4, 6, 8, 16, 19, 4 };

	for (unsigned int i = 0; i < ARRAY_SIZE(rotations); i++) {
		struct pj_node **lane = &lanes[i % LANES], **before = &lanes[(i + 2) % LANES];

		*lane = pj_build(c, PJ_SUB, *lane, *before);
		*lane = pj_build(c, PJ_XOR, *lane, rotate_left(c, *before, rotations[i]));
		*before = pj_build(c, PJ_ADD, *before, lanes[(i + 1) % LANES]);
	}
}

static struct pj_node *finish(struct pj_compiler *c, struct pj_node *lanes[LANES])
{
	static const u8 rotations[] = { 14, 11, 25, 16, 4, 14, 24 };

	for (unsigned int i = 0; i < ARRAY_SIZE(rotations); i++) {
		struct pj_node **lane = &lanes[(i + 2) % LANES], *before = lanes[(i + 1) % LANES];

		*lane = pj_build(c, PJ_XOR, *lane, before);
		*lane = pj_build(c, PJ_SUB, *lane, rotate_left(c, before, rotations[i]));
	}
	return lanes[2];
}

static struct pj_node *as_little_endian(struct pj_compiler *c, struct pj_node *n, unsigned int size)
{
	if (!c->target->big_endian)
		return n;
	return pj_build_imm(c, PJ_SHR, pj_swap_bytes(c, n, size), size == 3 ? 8 : 0);
}

static struct pj_node *hash_of(struct pj_expansion *x, const struct hash_key *key, struct pj_node *seed)
{
	unsigned int last_block = (key->word_count - 1) / LANES * LANES;
	struct pj_compiler *c = x->c;
	struct pj_node *start = pj_build_imm(c, PJ_ADD, seed, HASH_START + key->size);
	struct pj_node *lanes[LANES] = { start, start, start };

	for (unsigned int i = 0; i < key->word_count; i++) {
		struct pj_node *word = key->words[i];

		if (i && i % LANES == 0)
			mix(c, lanes);
		/* jhash() reads its last block byte by byte. */
		if (i >= last_block && !x->map->hashes_words)
			word = as_little_endian(c, word, word_size(key, i));
		lanes[i % LANES] = pj_build(c, PJ_ADD, lanes[i % LANES], word);
	}
	return finish(c, lanes);
}

/* A member of the map that never changes. Only a template's must be loaded. */
static struct pj_node *parameter(struct pj_expansion *x, u64 value, int offset, unsigned int size)
{
	if (x->map->address)
		return pj_const(x->c, 8 * size, value);
	return pj_load_field(x->c, x->args[0], offset, size);
}

static struct pj_node *bucket_index(struct pj_expansion *x, struct pj_node *hash)
{
	struct pj_compiler *c = x->c;
	struct pj_node *count = parameter(x, x->map->bucket_count, x->boost->hash.bucket_count, 4);

	hash = pj_build(c, PJ_AND, hash, pj_build_imm(c, PJ_SUB, count, 1));
	return pj_resize(c, hash, c->word_bits);
}

static struct pj_node *bucket_at(struct pj_expansion *x, struct pj_node *index)
{
	const struct pj_hash_layout *layout = &x->boost->hash;
	struct pj_compiler *c = x->c;
	struct pj_node *buckets = parameter(x, x->map->buckets, layout->buckets, c->word_bits / 8);

	return pj_build(c, PJ_ADD, pj_build_imm(c, PJ_MUL, index, layout->bucket_size), buckets);
}

/* Goes on to the next element unless @element has @key. Each load is a test ahead of its use. */
static void compare_key(struct pj_expansion *x, struct pj_node *element, const struct hash_key *key,
			struct pj_node *hash, const struct pj_label *next)
{
	const struct pj_hash_layout *layout = &x->boost->hash;
	struct pj_compiler *c = x->c;
	struct pj_node *stored = pj_load_field(c, element, layout->hash, sizeof(u32));
	struct pj_node *differs = pj_compare(c, PJ_NE, stored, hash);

	for (unsigned int i = 0; i < key->word_count; i++) {
		stored = pj_load_bytes(c, element, layout->key + 4 * i, word_size(key, i), PJ_ALIGNED);
		pj_goto_if(x, differs, next, element);
		differs = pj_compare(c, PJ_NE, stored, key->words[i]);
	}
	pj_goto_if(x, differs, next, element);
}

/*
 * The walk takes no lock, so another CPU may move an element to another bucket meanwhile. A
 * list ends in an odd number that names its bucket, and a walk that has strayed starts again.
 */
static struct pj_node *walk_bucket(struct pj_expansion *x, const struct hash_key *key,
				   struct pj_node *hash)
{
	struct pj_compiler *c = x->c;
	struct pj_label start = pj_new_label(x, 0, 0), next = pj_new_label(x, c->word_bits, 0);
	struct pj_label end = pj_new_label(x, 0, 0), found = pj_new_label(x, 0, 0);
	struct pj_node *index = bucket_index(x, hash), *element;

	start.block->seldom_repeats = true;
	next.block->seldom_repeats = true;
	pj_goto(x, &start);
	pj_resume_at(x, &start);
	pj_goto(x, &next, bucket_at(x, index));

	pj_resume_at(x, &next);
	element = pj_load_pointer(c, next.values[0], 0);
	pj_goto_if(x, pj_has_any(c, element, 1), &end);
	compare_key(x, element, key, hash, &next);
	pj_goto(x, &found);

	pj_resume_at(x, &end);
	pj_goto_if(x, pj_compare(c, PJ_NE, pj_build_imm(c, PJ_SHR, element, 1), index), &start);
	pj_give(x, pj_null(c));

	pj_resume_at(x, &found);
	return pj_object(c, element);
}

struct pj_node *pj_find_hash_element(struct pj_expansion *x)
{
	struct hash_key key = { x->map->key_size, ALIGN(x->map->key_size, 4) / 4 };
	struct pj_node *seed = parameter(x, x->map->seed, x->boost->hash.seed, sizeof(u32));

	pj_grow(x->c, 32 + 4 * key.size);
	for (unsigned int i = 0; i < key.word_count; i++)
		key.words[i] = pj_load_bytes(x->c, x->args[1], 4 * i, word_size(&key, i), 0);
	return walk_bucket(x, &key, hash_of(x, &key, seed));
}
