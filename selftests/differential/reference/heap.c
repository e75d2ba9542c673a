// SPDX-License-Identifier: GPL-2.0
/* Reading and writing the heap, and calling its helpers. The runner has this too. */
#include "heap.h"

#define DESCRIBE(name, ...) { __VA_ARGS__ },

const struct heap_helper heap_helpers[] = { [MOCK_FIRST_ON_HEAP] = MOCK_HEAP_HELPERS(DESCRIBE) };

u64 heap_read(const struct heap *heap, const u8 *at, u32 size)
{
	u64 value = 0;

	for (u32 i = 0; i < size; i++)
		value = value << 8 | at[heap->layout.big_endian ? i : size - 1 - i];
	return value;
}

void heap_write(const struct heap *heap, u8 *at, u32 size, u64 value)
{
	for (u32 i = 0; i < size; i++, value >>= 8)
		at[heap->layout.big_endian ? size - 1 - i : i] = value;
}

u64 heap_get(const struct heap *heap, const u8 *object, enum heap_field field)
{
	const struct heap_place *place = &heap->layout.fields[field];
	u64 whole = heap_read(heap, object + place->offset, place->size);

	return place->bits ? ((u32)whole & mask_of(place)) >> place->shift : whole;
}

void heap_set(const struct heap *heap, u8 *object, enum heap_field field, u64 value)
{
	const struct heap_place *place = &heap->layout.fields[field];

	if (place->bits)
		value = (heap_read(heap, object + place->offset, place->size) & ~mask_of(place)) |
			(u32)value << place->shift;
	heap_write(heap, object + place->offset, place->size, value);
}

void heap_move(u8 *to, const u8 *from, u32 size)
{
	for (u32 i = 0; i < size; i++) {
		u32 at = to < from ? i : size - 1 - i;

		to[at] = from[at];
	}
}

void heap_fill(u8 *to, u8 byte, u32 size)
{
	while (size--)
		to[size] = byte;
}

static bool is_open_field(const struct heap *heap, u32 offset, u32 size, bool writes)
{
	static const u8 readable[] = {
		CONTEXT_DATA, CONTEXT_END, CONTEXT_META, CONTEXT_LEN, CONTEXT_HASH, CONTEXT_MARK
	};

	for (u32 i = 0; i < ARRAY_SIZE(readable); i++) {
		const struct heap_place *place = &heap->layout.fields[readable[i]];

		if (offset == place->offset && size == place->size)
			return !writes || readable[i] == CONTEXT_MARK;
	}
	return false;
}

bool heap_is_open(const struct heap *heap, u32 offset, u32 size, bool writes)
{
	const u8 *at = (const u8 *)heap + offset, *start;

	start = min(heap_packet(heap, CONTEXT_META), heap_packet(heap, CONTEXT_DATA));
	return heap_contains(heap->data, sizeof(heap->data), at, size) ||
	       heap_contains(start, heap_packet(heap, CONTEXT_END) - start, at, size) ||
	       is_open_field(heap, at - heap->context, size, writes) ||
	       heap_is_in_map(heap, at, size, writes);
}

u8 *heap_argument(struct heap_call *call, u32 index, u32 size, bool writes)
{
	call->invalid |= size > HEAP_MAX_BYTES;
	if (!size || call->invalid)
		return call->nowhere;
	return call->bytes(call, index, size, writes) ?: call->nowhere;
}

/* HEAP_MAPS if there is none. */
static u32 map_at(const struct heap *heap, u64 address)
{
	u32 map = 0;

	if (heap->layout.word_size == 4)
		address = (u32)address;
	while (map < HEAP_MAPS && address != heap_address(heap, &heap->maps[map]))
		map++;
	return map;
}

bool heap_takes(const struct heap *heap, enum mock_callee callee, u64 first)
{
	if (callee == MOCK_MAP_LOOKUP)
		return map_at(heap, first) < HEAP_MAPS;
	return callee < MOCK_HELPER_COUNT && heap_helpers[callee].hooks & heap->layout.hook;
}

static void count(struct heap *heap, u32 counter)
{
	heap_write(heap, heap->calls[counter], 2, heap_read(heap, heap->calls[counter], 2) + 1);
}

u64 heap_call(struct heap_call *call, enum mock_callee callee)
{
	struct heap *heap = call->heap;
	const struct heap_shape *shape;
	u32 map;

	call->invalid = false;
	if (callee >= MOCK_CSUM_DIFF) {
		count(heap, callee);
		return callee < MOCK_GET_SMP_PROCESSOR_ID ? heap_packet_helper(call, callee) :
							    heap_system_helper(call, callee);
	}
	map = map_at(heap, call->number(call, 0));
	call->invalid = map == HEAP_MAPS;
	if (call->invalid)
		return 0;
	shape = &heap->layout.maps[map];
	if (callee == MOCK_FIND_ELEMENT) {
		count(heap, callee);
		return heap_find_element(call, map);
	}
	if (callee == MOCK_MAP_LOOKUP) {
		count(heap, shape->is_inner ? HEAP_INNER_LOOKUP : HEAP_LOOKUP(shape->type));
		return heap_lookup(call, map);
	}
	count(heap, HEAP_UPDATE(shape->type));
	return heap_update(call, map);
}
