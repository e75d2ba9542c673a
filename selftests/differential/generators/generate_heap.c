// SPDX-License-Identifier: GPL-2.0
/* Random contents for a heap of a given layout. Whatever has no meaning is noise. */
#include "generate.h"

#define MAX_BUCKETS	4

struct filler {
	struct rng *rng;
	struct heap *heap;
	u32 map;
	const struct heap_shape *shape;
	u32 elements;			/* that this map has taken */
};

static u32 rotate(u32 word, u32 count)
{
	return ror32(word, 32 - count);
}

/* Bob Jenkins's lookup3, as Linux has it: only jhash2() reads the last block in the CPU's order. */
static u32 hash_key(const struct filler *f, const u8 *key)
{
	static const u8 mixing[] = { 4, 6, 8, 16, 19, 4 }, final[] = { 14, 11, 25, 16, 4, 14, 24 };
	u32 size = f->shape->key_size;
	u32 start = 0xdeadbeef + size + heap_get(f->heap, f->heap->maps[f->map].header, MAP_SEED);
	u32 v[3] = { start, start, start };

	for (u32 block = 0; block < size; block += 12) {
		bool last = block + 12 >= size;
		bool big_endian = f->heap->layout.big_endian && (!last || f->shape->hashes_words);

		for (u32 i = 0; i < 12 && block + i < size; i++)
			v[i / 4] += (u32)key[block + i] << 8 * (big_endian ? 3 - i % 4 : i % 4);
		for (u32 i = 0; i < ARRAY_SIZE(mixing) && !last; i++) {
			v[i % 3] = (v[i % 3] - v[(i + 2) % 3]) ^ rotate(v[(i + 2) % 3], mixing[i]);
			v[(i + 2) % 3] += v[(i + 1) % 3];
		}
	}
	for (u32 i = 0; i < ARRAY_SIZE(final); i++)
		v[(i + 2) % 3] = (v[(i + 2) % 3] ^ v[(i + 1) % 3]) - rotate(v[(i + 1) % 3], final[i]);
	return v[2];
}

static void write_word(const struct filler *f, u8 *at, u64 value)
{
	heap_write(f->heap, at, f->heap->layout.word_size, value);
}

static struct heap_element *new_element(struct filler *f, const u8 *key, u32 size)
{
	struct heap_element *element = &f->heap->elements[f->map * HEAP_MAX_ENTRIES + f->elements++];

	element->owner = f->map + 1;
	memcpy(element->bytes + f->shape->key_offset, key, size);
	return element;
}

static u64 per_cpu_pointer(const struct filler *f, const struct heap_element *element)
{
	return heap_address(f->heap, element->per_cpu) - (f->heap->layout.smp ? MOCK_CPU_OFFSET : 0);
}

static u64 any_inner_map(const struct filler *f)
{
	return heap_address(f->heap, &f->heap->maps[between(f->rng, f->shape->inner, HEAP_MAPS - 1)]);
}

static void fill_array(struct filler *f, u32 count)
{
	u8 *entry = f->heap->maps[f->map].table, key[4];

	for (u32 i = 0; i < count; i++, entry += entry_size(&f->heap->layout, f->shape)) {
		heap_write(f->heap, key, sizeof(key), i);
		if (is_per_cpu(f->shape))
			write_word(f, entry, per_cpu_pointer(f, new_element(f, key, sizeof(key))));
		else if (f->shape->inner)
			write_word(f, entry, one_in(f->rng, 4) ? 0 : any_inner_map(f));
	}
}

static void insert(struct filler *f, const u8 *key, u32 hash, u32 buckets, bool is_decoy)
{
	struct heap *heap = f->heap;
	struct heap_element *element = new_element(f, key, f->shape->key_size);
	u8 *head = heap->maps[f->map].table + hash % buckets * heap->layout.bucket_size;

	heap_set(heap, element->bytes, ELEMENT_NEXT, heap_read(heap, head, heap->layout.word_size));
	heap_set(heap, element->bytes, ELEMENT_HASH, hash);
	heap_set(heap, element->bytes, ELEMENT_REFERENCED, one_in(f->rng, 2));
	write_word(f, head, heap_address(heap, element));
	if (is_per_cpu(f->shape))
		write_word(f, element->bytes + f->shape->value_offset, per_cpu_pointer(f, element));
	if (f->shape->inner)
		write_word(f, element->bytes + f->shape->value_offset, any_inner_map(f));
	if (is_decoy)
		element->owner = 0;
}

/* A decoy has the hash of a key that is in use, and differs from that key in one bit. */
static void insert_decoy(struct filler *f, u8 *key, u32 hash, u32 buckets)
{
	key[below(f->rng, f->shape->key_size)] ^= BIT(below(f->rng, 8));
	if (hash_key(f, key) % buckets != hash % buckets)
		insert(f, key, hash, buckets, true);
}

static void fill_hash(struct filler *f)
{
	struct heap_map *map = &f->heap->maps[f->map];
	const struct heap_shape *shape = f->shape;
	u32 buckets = heap_get(f->heap, map->header, MAP_BUCKET_COUNT);

	heap_set(f->heap, map->header, MAP_BUCKETS, heap_address(f->heap, map->table));
	for (u32 i = 0; i < buckets; i++)
		write_word(f, map->table + i * f->heap->layout.bucket_size, HEAP_NULLS(i));
	for (u32 bits = 0; bits <= 0xff && f->elements < HEAP_MAX_ENTRIES; bits++) {
		u8 key[HEAP_MAX_KEY];
		u32 hash;

		if (bits & ~(shape->varied_bits[0] | shape->varied_bits[1]))
			continue;
		memcpy(key, shape->key, sizeof(key));
		for (u32 i = 0; i < 2; i++)
			key[shape->varied_at[i]] ^= bits & shape->varied_bits[i];
		hash = hash_key(f, key);
		if (!one_in(f->rng, 3))
			insert(f, key, hash, buckets, false);
		if (one_in(f->rng, 2) && f->elements < HEAP_MAX_ENTRIES)
			insert_decoy(f, key, hash, buckets);
	}
}

static void flip_bit(u8 *bytes, u32 bit)
{
	bytes[bit / 8] ^= 0x80 >> bit % 8;
}

/* Prefixes mostly end near the bits in which keys differ, or at the end of a word. */
static u32 any_prefix(struct filler *f, u32 shortest, u32 longest)
{
	u32 which = below(f->rng, 2), bits = f->shape->varied_bits[which];
	u32 varied = 8 * (f->shape->varied_at[which] - 4) + 7 - random_member(f->rng, bits);
	u32 length = pick(f->rng, varied, varied, varied + 1, shortest, longest, ALIGN(shortest, 32),
			  between(f->rng, shortest, longest));

	return length < shortest || length > longest ? between(f->rng, shortest, longest) : length;
}

/* Returns a subtree whose prefixes begin with the first @shortest bits of @start, or NULL. */
static u64 grow_trie(struct filler *f, const u8 *start, u32 shortest)
{
	u32 size = f->shape->key_size - 4, prefix, first = below(f->rng, 2), children = 0;
	struct heap_element *node;
	u8 data[HEAP_MAX_KEY];

	if (shortest > 8 * size || f->elements == HEAP_MAX_ENTRIES || one_in(f->rng, 6))
		return 0;
	prefix = any_prefix(f, shortest, 8 * size);
	memcpy(data, start, size);
	if (prefix > shortest && one_in(f->rng, 6))
		flip_bit(data, pick(f->rng, prefix - 1, between(f->rng, shortest, prefix - 1)));
	node = new_element(f, data, size);
	/* Linux keeps whatever bits follow the prefix. */
	for (u32 bit = prefix; bit < 8 * size; bit += between(f->rng, 1, 16))
		flip_bit(node->bytes + f->shape->key_offset, bit);
	for (u32 i = 0; i < 2; i++) {
		u64 child;

		if (prefix < 8 * size && bit_at(data, prefix) != (i ^ first))
			flip_bit(data, prefix);
		child = grow_trie(f, data, prefix + 1);
		heap_set(f->heap, node->bytes, NODE_LEFT + (i ^ first), child);
		children += !!child;
	}
	heap_set(f->heap, node->bytes, NODE_PREFIX, prefix);
	heap_set(f->heap, node->bytes, NODE_INTERMEDIATE, children == 2 && one_in(f->rng, 2));
	return heap_address(f->heap, node);
}

/* The compiler is told the seed and the sizes of a map that programs name, so those are fixed. */
static void fill_map(struct rng *rng, struct heap *heap, u32 map)
{
	struct filler f = { rng, heap, map, &heap->layout.maps[map] };
	struct rng fixed = { mock_digest(f.shape->key + f.shape->key_size / 2) + map };
	struct rng *sizes = f.shape->is_inner ? rng : &fixed;
	u32 count = f.shape->max_entries;
	u8 *header = heap->maps[map].header;

	if (f.shape->is_inner && f.shape->type != BPF_MAP_TYPE_ARRAY)
		count = between(rng, 1, HEAP_MAX_ENTRIES);
	heap_set(heap, header, MAP_MAX_ENTRIES, count);
	heap_set(heap, header, MAP_SEED, edge_number(sizes));
	heap_set(heap, header, MAP_BUCKET_COUNT, MAX_BUCKETS >> below(sizes, 3));
	if (is_array(f.shape))
		fill_array(&f, count);
	else if (is_trie(f.shape))
		heap_set(heap, header, MAP_ROOT, grow_trie(&f, f.shape->key + 4, 0));
	else
		fill_hash(&f);
}

/* A clone's users may all be gone, or may have left its first hdr_len bytes to it. */
static void share_packet(struct rng *rng, struct heap *heap, u32 headroom, bool cloned)
{
	u8 *shared = heap_packet(heap, CONTEXT_HEAD) + HEAP_END;
	u32 of_payload = BIT(heap->layout.users_shift);

	heap_set(heap, heap->context, CONTEXT_SHARED,
		 heap->layout.word_size == 8 ? HEAP_END : heap_address(heap, shared));
	heap_set(heap, heap->context, CONTEXT_CLONED, cloned);
	heap_set(heap, heap->context, CONTEXT_HDR_LEN, pick(rng, 0, headroom + below(rng, 80)));
	heap_set(heap, shared, SHARED_USERS,
		 cloned ? pick(rng, 1, 2, 2, of_payload + 2, of_payload + 2, of_payload + 3) : 1);
}

/* Half of the packets are plain, and the rest are short, fragmented or cloned. */
static void fill_context(struct rng *rng, struct heap *heap)
{
	u32 length = between(rng, USUAL_LENGTH, HEAP_MAX_PACKET), linear = length;
	u32 headroom = HEAP_HEADROOM - pick(rng, 6, 6, 6, 14, 46, below(rng, 32));
	u64 head = heap_address(heap, heap->heads[below(rng, 2)]), data = head + headroom;
	bool plain = one_in(rng, 2), lacks_meta = heap->layout.hook == ON_XDP && one_in(rng, 4);
	u8 *context = heap->context;

	/* Programs often cut 8 bytes off, and 14 must be left. */
	if (!plain && one_in(rng, 2))
		linear = length = pick(rng, 14, 21, 21, 22, below(rng, USUAL_LENGTH),
				       below(rng, USUAL_LENGTH));
	if (!plain && one_in(rng, 2))
		linear = below(rng, min(length, (u32)USUAL_LENGTH) + 1);
	heap_set(heap, context, CONTEXT_HEAD, head);
	heap_set(heap, context, CONTEXT_META, lacks_meta ? data + 1 : data - pick(rng, 0, 0, 0, 4, 8));
	heap_set(heap, context, CONTEXT_DATA, data);
	heap_set(heap, context, CONTEXT_END, data + linear);
	heap_set(heap, context, CONTEXT_LEN, length);
	heap_set(heap, context, CONTEXT_DATA_LEN, length - linear);
	heap_set(heap, context, CONTEXT_HAS_FRAGS, length > linear);
	heap_set(heap, context, CONTEXT_FRAME_SIZE,
		 HEAP_TAILROOM + min(headroom + linear + below(rng, 64), (u32)HEAP_END));
	heap_set(heap, context, CONTEXT_MAC_HEADER, pick(rng, headroom, headroom - 14, U16_MAX));
	heap_set(heap, context, CONTEXT_NETWORK_HEADER,
		 pick(rng, headroom, headroom + 14, headroom + 14, 0));
	heap_set(heap, context, CONTEXT_CSUM_START, headroom + pick(rng, 34, 34, 0, -1));
	if (one_in(rng, 2))
		heap_set(heap, context, CONTEXT_CSUM, edge_number(rng));
	heap_set(heap, context, CONTEXT_PROTOCOL,
		 heap_swap(heap, pick(rng, 0x0800, 0x0800, HEAP_8021Q, HEAP_8021AD)));
	if (one_in(rng, 2))
		heap_set(heap, context, CONTEXT_VLAN, 0);
	share_packet(rng, heap, headroom, !plain && one_in(rng, 2));
}

static void fill_system(struct rng *rng, struct heap *heap)
{
	u32 cpu = heap->layout.smp ? below(rng, HEAP_CPUS) : 0, word = heap->layout.word_size;

	heap_set(heap, heap->task, TASK_CPU, cpu);
	heap_set(heap, heap->task, TASK_CPU_OFFSET, MOCK_CPU_OFFSET);
	heap_set(heap, heap->task, TASK_SELF, heap_address(heap, heap->task));
	heap_set(heap, heap->task, TASK_REDIRECT, one_in(rng, 8) ? 0 : heap_address(heap, heap->redirect));
	heap_write(heap, heap->cpu_offsets + cpu * word, word, MOCK_CPU_OFFSET);
	heap_set(heap, heap->devices.header, MAP_BUCKETS, heap_address(heap, heap->devices.table));
	heap_write(heap, heap->devices.table + below(rng, HEAP_DEVICES) * word, word, 0);
}

void generate_heap(struct rng *rng, const struct heap_layout *layout, struct heap *heap)
{
	for (u32 at = 0; at < sizeof(*heap); at += 8)
		memcpy((u8 *)heap + at, &(u64){ random_bits(rng) }, 8);
	/* Checksums go wrong at 0 and at all ones. */
	for (u32 at = 0; at < sizeof(heap->heads); at += 2)
		if (one_in(rng, 4))
			memset((u8 *)heap->heads + at, pick(rng, 0, 0xff), 2);
	for (u32 at = 0; at < sizeof(heap->data); at += 8)
		if (one_in(rng, 3))
			store_bytes(heap->data + at, 8, layout->big_endian, edge_number(rng));
	heap->layout = *layout;
	memset(heap->calls, 0, sizeof(heap->calls));
	for (u32 i = 0; i < HEAP_ELEMENTS; i++)
		heap->elements[i].owner = 0;
	for (u32 map = 0; map < HEAP_MAPS; map++)
		fill_map(rng, heap, map);
	fill_context(rng, heap);
	fill_system(rng, heap);
}
