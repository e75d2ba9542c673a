// SPDX-License-Identifier: GPL-2.0
/*
 * The helpers for the heap's maps. Unlike the expansions, they follow no links and compute
 * no hash: they look at every element that the map owns.
 */
#include "heap.h"

static bool has_prefix(const u8 *key, const u8 *prefix, u32 bits)
{
	u32 bit = 0;

	while (bit + 8 <= bits && key[bit / 8] == prefix[bit / 8])
		bit += 8;
	while (bit < bits && bit_at(key, bit) == bit_at(prefix, bit))
		bit++;
	return bit == bits;
}

/* The number of the key's bits that @element matches, or -1 if it is no match. */
static s32 match(const struct heap *heap, const struct heap_shape *shape, const u8 *element,
		 const u8 *key)
{
	u32 bits = 8 * shape->key_size;

	if (is_trie(shape)) {
		u32 most = heap_read(heap, key, 4);

		key += 4;
		bits = heap_get(heap, element, NODE_PREFIX);
		if (heap_get(heap, element, NODE_INTERMEDIATE) || bits > most ||
		    most > 8 * (shape->key_size - 4))
			return -1;
	}
	return has_prefix(key, element + shape->key_offset, bits) ? bits : -1;
}

static struct heap_element *find(struct heap *heap, u32 map, const u8 *key)
{
	struct heap_element *best = NULL;
	s32 longest = -1;

	for (struct heap_element *e = heap->elements; e < heap->elements + HEAP_ELEMENTS; e++) {
		s32 bits = e->owner == map + 1 ? match(heap, &heap->layout.maps[map], e->bytes, key) : -1;

		if (bits > longest) {
			best = e;
			longest = bits;
		}
	}
	return best;
}

static u8 *value_of(const struct heap_shape *shape, const struct heap_element *element)
{
	return (u8 *)(is_per_cpu(shape) ? element->per_cpu : element->bytes + shape->value_offset);
}

static u8 *find_value(struct heap *heap, u32 map, const u8 *key)
{
	const struct heap_shape *shape = &heap->layout.maps[map];
	struct heap_element *element;

	if (is_array(shape) && !is_per_cpu(shape)) {
		u32 index = heap_read(heap, key, 4);

		if (index >= heap_get(heap, heap->maps[map].header, MAP_MAX_ENTRIES))
			return NULL;
		return heap->maps[map].table + index * entry_size(&heap->layout, shape);
	}
	element = find(heap, map, key);
	if (element && is_lru(shape))
		heap_set(heap, element->bytes, ELEMENT_REFERENCED, 1);
	return element ? value_of(shape, element) : NULL;
}

u64 heap_find_element(struct heap_call *call, u32 map)
{
	const struct heap_shape *shape = &call->heap->layout.maps[map];
	const void *element = find(call->heap, map, heap_argument(call, 1, shape->key_size, false));

	call->invalid |= !is_hash(shape);
	return element ? heap_address(call->heap, element) : 0;
}

u64 heap_lookup(struct heap_call *call, u32 map)
{
	struct heap *heap = call->heap;
	const struct heap_shape *shape = &heap->layout.maps[map];
	const u8 *value = find_value(heap, map, heap_argument(call, 1, shape->key_size, false));

	if (!value)
		return 0;
	return shape->inner ? heap_read(heap, value, heap->layout.word_size) :
			      heap_address(heap, value);
}

/* Every map is full, so only a value that exists can change. */
s64 heap_update(struct heap_call *call, u32 map)
{
	const struct heap_shape *shape = &call->heap->layout.maps[map];
	const u8 *key = heap_argument(call, 1, shape->key_size, false);
	const u8 *from = heap_argument(call, 2, shape->value_size, false);
	u64 flags = call->number(call, 3);
	u8 *value;

	call->invalid |= !!shape->inner;
	if (call->invalid || flags > BPF_EXIST)
		return -EINVAL;
	value = find_value(call->heap, map, key);
	if (!value)
		return -E2BIG;
	if (flags == BPF_NOEXIST)
		return -EEXIST;
	heap_move(value, from, shape->value_size);
	return 0;
}

/* Where the verifier has inlined a lookup, a program also reads inner maps and marks elements. */
bool heap_is_in_map(const struct heap *heap, const u8 *at, u32 size, bool writes)
{
	for (u32 map = 0; map < HEAP_MAPS; map++) {
		const struct heap_shape *shape = &heap->layout.maps[map];

		if (is_array(shape) && !is_per_cpu(shape) &&
		    heap_contains(heap->maps[map].table, sizeof(heap->maps->table), at, size))
			return !shape->inner || !writes;
	}
	for (const struct heap_element *e = heap->elements; e < heap->elements + HEAP_ELEMENTS; e++) {
		const struct heap_shape *shape;

		if (!e->owner || !heap_contains(e, sizeof(*e), at, size))
			continue;
		shape = &heap->layout.maps[e->owner - 1];
		if (is_lru(shape) && at == e->bytes + heap->layout.fields[ELEMENT_REFERENCED].offset)
			return size == 1;
		if (shape->inner)
			return at == value_of(shape, e) && !writes;
		return heap_contains(value_of(shape, e), shape->value_size, at, size);
	}
	return false;
}
