// SPDX-License-Identifier: GPL-2.0
/* Each expansion of a map helper agrees with the kernel's helper, in results and contents. */
#include "harness.h"
#include "map_support.h"

#define HASH		BPF_MAP_TYPE_HASH
#define PERCPU_HASH	BPF_MAP_TYPE_PERCPU_HASH
#define LRU_HASH	BPF_MAP_TYPE_LRU_HASH
#define LRU_PERCPU_HASH	BPF_MAP_TYPE_LRU_PERCPU_HASH
#define TRIE		BPF_MAP_TYPE_LPM_TRIE
#define ARRAY		BPF_MAP_TYPE_ARRAY
#define PERCPU_ARRAY	BPF_MAP_TYPE_PERCPU_ARRAY

#define SLOW_TEST(name)	TEST_F_TIMEOUT(maps, name, 600)
#define MISPLACE	"/sys/module/predjit/parameters/misplace_member"

FIXTURE(maps) {
	struct twins twins;
	int old_jit, cpus;
};

FIXTURE_VARIANT(maps) {
	bool jit;
};

FIXTURE_VARIANT_ADD(maps, interpreted) { false };
/* Only a 64-bit kernel rewrites the calls of map helpers for its JIT. */
#if __SIZEOF_LONG__ == 8
FIXTURE_VARIANT_ADD(maps, jited) { true };
#endif

FIXTURE_SETUP(maps)
{
	const char *obstacle = choose_kernel_jit(variant->jit, &self->old_jit);

	if (obstacle)
		SKIP(return, "%s", obstacle);
	self->cpus = sysconf(_SC_NPROCESSORS_ONLN);
	move_to_cpu(self->cpus - 1);
	srand(1);
}

FIXTURE_TEARDOWN_PARENT(maps)
{
	set_jit("enable", self->old_jit);
	write_file(MISPLACE, "0");
	request(PREDJIT_IOC_UNBOOST, &(struct predjit_unboost){ .flags = PREDJIT_UNBOOST_ALL });
}

/* Opens twins, and ends the test unless every call of the boosted one was expanded. */
static struct twins *open_expanded(struct twins *twins, struct map_spec spec)
{
	open_twins(twins, &spec);
	count_kept_calls(twins, NULL);
	return twins;
}

#define OPEN(...) open_expanded(&self->twins, (struct map_spec){ __VA_ARGS__ })

static void randomise(u8 *bytes, size_t size)
{
	while (size--)
		bytes[size] = rand();
}

static const struct map_spec hash_kinds[] = {
	{ HASH },
	{ PERCPU_HASH },
	{ LRU_HASH },
	{ HASH, BPF_F_NO_PREALLOC },
	{ LRU_PERCPU_HASH },
	{ PERCPU_HASH, BPF_F_NO_PREALLOC },
	{ HASH, BPF_F_ZERO_SEED },
	{ LRU_HASH, BPF_F_NO_COMMON_LRU },
	{ LRU_PERCPU_HASH, BPF_F_ZERO_SEED },
};

/* Each kind of map meets each remainder of the size by 4, and each size by 4 every alignment. */
SLOW_TEST(hash_keys_of_every_size)
{
	/* The JIT changes only the form of the call, so some sizes do for it. */
	for (u32 size = 1; size <= MAX_KEY_SIZE; size += variant->jit ? 5 : 1) {
		const struct map_spec *kind = &hash_kinds[size % ARRAY_SIZE(hash_kinds)];
		struct twins *twins = OPEN(kind->type, kind->flags, size, 8 * self->cpus,
					   .misalignment = size / 4 % 2 ? size / 8 : 0);
		u8 keys[3][MAX_KEY_SIZE];

		for (int i = 0; i < ARRAY_SIZE(keys); i++) {
			randomise(keys[i], size);
			keys[i][0] = 2 * i;
			ASSERT_EQ(0, put(twins, keys[i], i + 1));
		}
		for (int i = 0; i < ARRAY_SIZE(keys); i++) {
			ASSERT_EQ(i + 1, look_up(twins, keys[i])) TH_LOG("size %u", size);
			keys[i][i * (size - 1) / 2] ^= 1;
			ASSERT_EQ(0, look_up_from(twins, i, keys[i])) TH_LOG("size %u", size);
		}
		close_twins(twins);
	}
}

/* A full map has as many keys as buckets, so many share one. */
SLOW_TEST(full_hash_maps)
{
	static const struct map_spec kinds[] = {
		{ HASH, 0, sizeof(u32), 1 },
		{ HASH, BPF_F_NO_PREALLOC, sizeof(u32), 32 },
		{ PERCPU_HASH, 0, sizeof(u32), 64, .value_size = 20 },
	};

	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct twins *twins = open_expanded(&self->twins, kinds[i]);
		u32 entries = kinds[i].entries, key;

		ASSERT_EQ(0, look_up(twins, &entries));
		for (key = 0; key < entries; key++)
			ASSERT_EQ(0, put(twins, &key, key + 1));
		ASSERT_EQ(-E2BIG, put(twins, &key, 1));
		for (key = 0; key < 2 * entries; key++)
			ASSERT_EQ(key < entries ? key + 1 : 0, look_up_from(twins, key % PLACES, &key));
		for (key = 0; key < entries; key += 2)
			drop(twins, &key);
		for (key = 0; key < entries; key++)
			ASSERT_EQ(key % 2 ? key + 1 : 0, look_up_from(twins, key % PLACES, &key));
		close_twins(twins);
	}
}

/* With a zero seed each pair has one 32-bit hash, in either byte order. It differs in one word. */
static const char collisions[][2][12] = {
	{ "aa6z.......", "agbC......." },
	{ "....aliN...", "....ax9k..." },
	{ "........bQY", "........dQM" },
};

SLOW_TEST(keys_with_equal_hashes)
{
	struct twins *twins = OPEN(HASH, BPF_F_ZERO_SEED, 11, 1024);
	u8 key[MAX_KEY_SIZE];

	for (int i = 0; i < 100; i++) {
		randomise(key, 11);
		ASSERT_EQ(0, put(twins, key, 3));
	}
	for (int i = 0; i < ARRAY_SIZE(collisions); i++) {
		const char *first = collisions[i][0], *second = collisions[i][1];

		ASSERT_EQ(0, put(twins, first, 1));
		EXPECT_EQ(0, look_up(twins, second));
		ASSERT_EQ(0, put(twins, second, 2));
		EXPECT_EQ(1, look_up(twins, first));
		EXPECT_EQ(2, look_up(twins, second));
		/* The kernel lists keys by bucket, so this shows that they do collide. */
		ASSERT_EQ(0, bpf_map_get_next_key(twins->boosted.map, second, key));
		EXPECT_EQ(0, memcmp(key, first, 11));
	}
	close_twins(twins);
}

/* The oldest keys are evicted first, unless a lookup has marked them. */
SLOW_TEST(lookups_keep_keys_from_eviction)
{
	static const enum bpf_map_type types[] = { LRU_HASH, LRU_PERCPU_HASH };
	const u32 entries = 32;

	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		/* With a list for each CPU, the kernel evicts only a few keys at a time. */
		struct twins *twins = OPEN(types[i], BPF_F_NO_COMMON_LRU, sizeof(u32),
					   entries * self->cpus);
		u32 key;

		for (key = 0; key < 3 * entries; key++) {
			ASSERT_EQ(0, put(twins, &key, key + 1));
			for (u32 used = 0; used < PLACES && used <= key; used++)
				ASSERT_EQ(used + 1, look_up_from(twins, used, &used));
		}
		EXPECT_EQ(0, look_up(twins, &(u32){ PLACES }));
		close_twins(twins);

		twins = OPEN(types[i], 0, sizeof(u32), entries);
		for (int step = 0; step < 150; step++) {
			key = rand() % (2 * entries);
			if (!look_up_from(twins, step % PLACES, &key))
				ASSERT_EQ(0, put(twins, &key, key + 1));
		}
		close_twins(twins);
	}
}

SLOW_TEST(each_cpu_has_its_own_value)
{
	static const enum bpf_map_type types[] = { PERCPU_HASH, LRU_PERCPU_HASH, PERCPU_ARRAY };

	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		struct twins *twins = OPEN(types[i], 0, sizeof(u32), 8);
		u32 key = 5;

		for (int owner = 0; owner < self->cpus; owner++) {
			move_to_cpu(owner);
			ASSERT_EQ(0, put(twins, &key, 7));
			for (int cpu = 0; cpu < self->cpus; cpu++) {
				move_to_cpu(cpu);
				EXPECT_EQ(cpu == owner ? 7 : 0, look_up(twins, &key));
			}
		}
		close_twins(twins);
	}
}

struct long_prefix {
	u32 length;
	u8 bytes[MAX_KEY_SIZE - sizeof(u32)];
};

static void flip(struct long_prefix *key, u32 bit)
{
	key->bytes[bit / 8] ^= 0x80 >> bit % 8;
}

/* The trie holds one address with every length, so a key's result is where it first differs. */
SLOW_TEST(prefixes_of_every_length)
{
	static const u32 sizes[] = { 4, 6, 16 };

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		u32 bits = 8 * sizes[i];
		struct twins *twins = OPEN(TRIE, BPF_F_NO_PREALLOC, sizeof(u32) + sizes[i], 256);
		struct long_prefix key = { bits };

		randomise(key.bytes, sizes[i]);
		ASSERT_EQ(0, look_up(twins, &key));
		for (key.length = 0; key.length <= bits; key.length++)
			ASSERT_EQ(0, put(twins, &key, key.length + 1));
		for (key.length = 0; key.length <= bits; key.length++)
			ASSERT_EQ(key.length + 1, look_up_from(twins, key.length % PLACES, &key));
		key.length = bits;
		for (u32 bit = 0; bit < bits; bit++) {
			flip(&key, bit);
			ASSERT_EQ(bit + 1, look_up_from(twins, bit % PLACES, &key));
			flip(&key, bit);
		}
		/* Kernels differ on lengths past the maximum, so only the twins are compared. */
		for (key.length = bits + 1; key.length; key.length <<= 1)
			look_up_from(twins, rand() % PLACES, &key);
		key.length = ~0U;
		look_up(twins, &key);
		close_twins(twins);
	}
}

/* Prefixes that part at random bits give a trie intermediate nodes, which have no value. */
SLOW_TEST(sparse_tries)
{
	static const u32 sizes[] = { 1, 2, 3, 4, 5, 7, 8, 9, 12, 16, 18, 32, 60 };
	int hits = 0, misses = 0;

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		u32 bits = 8 * sizes[i];
		struct twins *twins = OPEN(TRIE, BPF_F_NO_PREALLOC, sizeof(u32) + sizes[i], 256,
					   .misalignment = i % 2 ? i / 2 : 0);
		struct long_prefix keys[8];

		randomise(keys[0].bytes, sizes[i]);
		for (int n = 0; n < ARRAY_SIZE(keys); n++) {
			u32 bit = rand() % bits;

			keys[n] = keys[n ? rand() % n : 0];
			flip(&keys[n], bit);
			keys[n].length = bit + 1 + rand() % (bits - bit);
			ASSERT_EQ(0, put(twins, &keys[n], n + 1));
		}
		for (int n = 0; n < 3 * ARRAY_SIZE(keys); n++) {
			struct long_prefix key = keys[n / 3];

			if (n % 3 == 1)
				flip(&key, rand() % bits);
			key.length = n % 3 == 2 ? rand() % bits : bits;
			++*(look_up_from(twins, rand() % PLACES, &key) ? &hits : &misses);
		}
		close_twins(twins);
	}
	EXPECT_GT(hits, 100);
	EXPECT_GT(misses, 20);
}

static const u32 indices[] = { 0, 1, 4, 5, 8, 1U << 29, 1U << 31, ~0U };

SLOW_TEST(array_lookups)
{
	for (int i = 0; i < 4; i++) {
		struct twins *twins = OPEN(i % 2 ? PERCPU_ARRAY : ARRAY, 0, sizeof(u32), 5,
					   .value_size = 2 + 9 * i, .misalignment = i / 2);

		for (u32 index = 0; index < 5; index++)
			ASSERT_EQ(0, put(twins, &index, index + 1));
		for (int n = 0; n < ARRAY_SIZE(indices); n++)
			EXPECT_EQ(indices[n] < 5 ? indices[n] + 1 : 0, look_up(twins, &indices[n]));
		close_twins(twins);
	}
}

static void update_each(struct __test_metadata *_metadata, struct twins *twins, int result)
{
	u8 value[MAX_VALUE_SIZE];

	for (int n = 0; n < ARRAY_SIZE(indices) * PLACES; n++) {
		u32 index = indices[n / PLACES];
		int got;

		randomise(value, sizeof(value));
		got = update_from(twins, n % PLACES, index, value);
		EXPECT_TRUE(index < twins->spec.entries ? got == result : got < 0)
			TH_LOG("index %u gave %d", index, got);
	}
	close_twins(twins);
}

SLOW_TEST(array_updates)
{
	static const u32 sizes[] = { 1, 4, 7, 8, 12, 32 };
	static const struct { u64 flags; int result; } others[] = {
		{ BPF_NOEXIST, -EEXIST }, { BPF_F_LOCK, -EINVAL }, { 3, -EINVAL },
	};

	for (int i = 0; i < ARRAY_SIZE(sizes); i++)
		update_each(_metadata, OPEN(i % 2 ? PERCPU_ARRAY : ARRAY, 0, sizeof(u32), 5, sizes[i],
					    .misalignment = i % 3, .updates = true,
					    .update_flags = i / 2 % 2 ? BPF_EXIST : BPF_ANY), 0);
	for (int i = 0; i < ARRAY_SIZE(others); i++) {
		open_twins(&self->twins, &(struct map_spec){ ARRAY, 0, sizeof(u32), 5, .updates = true,
							     .update_flags = others[i].flags });
		update_each(_metadata, &self->twins, others[i].result);
	}
}

SLOW_TEST(values_with_spin_locks)
{
	for (int i = 0; i < 2; i++) {
		struct twins *twins = OPEN(i ? ARRAY : HASH, 0, sizeof(u32), 5, .locked = true);

		ASSERT_EQ(0, put(twins, &(u32){ 3 }, 9));
		EXPECT_EQ(9, look_up(twins, &(u32){ 3 }));
		EXPECT_EQ(0, look_up(twins, &(u32){ 5 }));
		close_twins(twins);

		/* A plain copy would overwrite the lock. */
		open_twins(twins, &(struct map_spec){ ARRAY, 0, sizeof(u32), 5, .locked = true,
						      .updates = true,
						      .update_flags = i ? BPF_F_LOCK : BPF_ANY });
		EXPECT_EQ(PLACES, count_kept_calls(twins, ""));
		update_each(_metadata, twins, 0);
	}
}

/* An index for an array. In a trie it is one prefix of 32 bits. */
static struct prefix inner_key(const struct map_spec *spec, u32 number)
{
	return (struct prefix){ spec->type == TRIE ? 32 : number, { 10, 0, 0, number } };
}

/* The inner map is replaced after boosting, by maps with other seeds and sizes. */
/* An array must have its template's size, unless flagged. Newer kernels include per-CPU ones. */
static bool can_resize_inner(const struct map_spec *inner)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = inner->flags);
	int first = MUST(bpf_map_create(inner->type, NULL, inner->key_size, 8, 1, &options));
	int other = MUST(bpf_map_create(inner->type, NULL, inner->key_size, 8, 2, &options));
	int outer;

	options.map_flags = 0;
	options.inner_map_fd = first;
	outer = MUST(bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, NULL, 4, 4, 1, &options));
	return !bpf_map_update_elem(outer, &(u32){ 0 }, &other, BPF_ANY);
}

SLOW_TEST(maps_of_maps)
{
	static const struct map_spec inners[] = {
		{ HASH, 0, sizeof(struct prefix) },
		{ PERCPU_HASH, 0, 6 },
		{ LRU_HASH, 0, sizeof(u32) },
		{ TRIE, BPF_F_NO_PREALLOC, sizeof(struct prefix) },
		{ ARRAY, BPF_F_INNER_MAP, sizeof(u32) },
		{ PERCPU_ARRAY, 0, sizeof(u32) },
		{ ARRAY, 0, sizeof(u32) },
	};
	static const u32 sizes[] = { 8, 2, 20 };

	for (int i = 0; i < ARRAY_SIZE(inners); i++) {
		bool resizable = can_resize_inner(&inners[i]);
		struct twins *twins = &self->twins;
		struct map_spec spec = inners[i];
		struct prefix key;

		spec.entries = sizes[0];
		spec.outer = i % 2 ? BPF_MAP_TYPE_HASH_OF_MAPS : BPF_MAP_TYPE_ARRAY_OF_MAPS;
		open_twins(twins, &spec);
		/* Linux 6.1 does not tell whether an inner per-CPU array has Spectre defences. */
		count_kept_calls(twins, spec.type == PERCPU_ARRAY ? "prove" : NULL);
		for (int size = 0; size < ARRAY_SIZE(sizes); size++) {
			u32 entries = sizes[resizable ? size : 0];

			if (size)
				replace_inner_maps(twins, entries);
			for (u32 n = 0; n < entries + 2; n++) {
				key = inner_key(&inners[i], n);
				if (n < entries)
					ASSERT_EQ(0, put(twins, &key, n + 1));
				ASSERT_EQ(n < entries ? n + 1 : 0, look_up_from(twins, n % PLACES, &key))
					TH_LOG("inner map %d, %u entries", i, entries);
			}
		}
		key = inner_key(&inners[i], 1);
		ASSERT_EQ(0, put(twins, &key, 1));
		for (int n = 0; n < ARRAY_SIZE(indices); n++) {
			twins->slot = indices[n];
			EXPECT_EQ(!twins->slot, look_up(twins, &key));
		}
		close_twins(twins);
	}
}

/* The module's parameter moves one member of a layout by a word. */
SLOW_TEST(wrong_layouts_keep_the_call)
{
	enum { HASH_MEMBERS = 7, TRIE_MEMBERS = 5 };
	struct prefix key = { 32, { 10, 1, 2, 3 } }, other = { 32, { 10, 1, 2, 4 } };
	struct map_spec spec = { LRU_HASH, 0, sizeof(key), 8 };
	struct twins *twins = &self->twins;

	for (int member = 1; member <= HASH_MEMBERS + TRIE_MEMBERS; member++) {
		char text[8];

		if (member > HASH_MEMBERS)
			spec = (struct map_spec){ TRIE, BPF_F_NO_PREALLOC, sizeof(key), 8 };
		snprintf(text, sizeof(text), "%d", member);
		ASSERT_TRUE(write_file(MISPLACE, text));
		open_twins(twins, &spec);
		EXPECT_EQ(PLACES, count_kept_calls(twins, "prove")) TH_LOG("member %d", member);
		ASSERT_EQ(0, put(twins, &key, 5));
		EXPECT_EQ(5, look_up(twins, &key));
		EXPECT_EQ(0, look_up(twins, &other));
		close_twins(twins);
	}
	ASSERT_TRUE(write_file(MISPLACE, "0"));
	close_twins(open_expanded(twins, spec));
}

SLOW_TEST(lookups_race_with_writers)
{
	if (self->cpus < 2)
		SKIP(return, "it takes two CPUs");
	EXPECT_EQ(0, race_lookups(10));
}

TEST_HARNESS_MAIN
