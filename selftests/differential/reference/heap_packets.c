// SPDX-License-Identifier: GPL-2.0
/*
 * The helpers for the heap's packet, with the results that Linux gives. A packet that is
 * pulled or copied always moves, and its old place is poisoned.
 */
#include "heap.h"

#define ETH_HLEN	14
#define ENOTSUPP	524

static u32 get(const struct heap *heap, enum heap_field field)
{
	return heap_get(heap, heap->context, field);
}

static void set(struct heap *heap, enum heap_field field, u64 value)
{
	heap_set(heap, heap->context, field, value);
}

static void advance(struct heap *heap, enum heap_field field, s32 distance)
{
	set(heap, field, heap_get(heap, heap->context, field) + distance);
}

static u32 linear_length(const struct heap *heap)
{
	return get(heap, CONTEXT_END) - get(heap, CONTEXT_DATA);
}

static u32 whole_length(const struct heap *heap)
{
	return linear_length(heap) + get(heap, CONTEXT_DATA_LEN);
}

static u32 headroom(const struct heap *heap)
{
	return get(heap, CONTEXT_DATA) - get(heap, CONTEXT_HEAD);
}

static u8 *byte_at(struct heap *heap, u32 offset)
{
	u32 linear = linear_length(heap);

	return offset < linear ? heap_packet(heap, CONTEXT_DATA) + offset :
				 heap->fragment + (offset - linear);
}

static void move_packet(struct heap *heap)
{
	u8 *old = heap_packet(heap, CONTEXT_HEAD), *new = heap->heads[old == heap->heads[0]];

	heap_move(new, old, sizeof(heap->heads[0]));
	heap_fill(old, HEAP_FREED, sizeof(heap->heads[0]));
	for (enum heap_field field = CONTEXT_DATA; field <= CONTEXT_HEAD; field++)
		advance(heap, field, new - old);
	if (heap->layout.word_size == 4)
		advance(heap, CONTEXT_SHARED, new - old);
	set(heap, CONTEXT_CLONED, 0);
	set(heap, CONTEXT_HDR_LEN, 0);
	heap_set(heap, new + HEAP_END, SHARED_USERS, 1);
}

/* Whether another clone can see the first @length bytes. */
static bool is_shared(const struct heap *heap, u32 length)
{
	u32 users = heap_get(heap, heap_packet(heap, CONTEXT_HEAD) + HEAP_END, SHARED_USERS);
	u32 all = users & (BIT(heap->layout.users_shift) - 1);
	u32 of_header = all - (users >> heap->layout.users_shift);

	return get(heap, CONTEXT_CLONED) && all > 1 &&
	       (of_header > 1 || headroom(heap) + length > get(heap, CONTEXT_HDR_LEN));
}

/* Makes the first @length bytes linear and private, if there are so many. */
static bool make_writable(struct heap *heap, u32 length)
{
	u32 pulled = length - min(length, linear_length(heap));

	if (length > whole_length(heap))
		return false;
	if (pulled || is_shared(heap, length))
		move_packet(heap);
	if (!pulled)
		return true;
	heap_move(heap_packet(heap, CONTEXT_END), heap->fragment, pulled);
	advance(heap, CONTEXT_END, pulled);
	advance(heap, CONTEXT_DATA_LEN, -pulled);
	heap_move(heap->fragment, heap->fragment + pulled, get(heap, CONTEXT_DATA_LEN));
	return true;
}

/* The sum in ones' complement, which is 0 only if both are. */
static u32 add(u32 a, u32 b)
{
	return a + b + (a + b < a);
}

static u16 fold(u32 sum)
{
	while (sum > U16_MAX)
		sum = (sum >> 16) + (u16)sum;
	return sum;
}

static u32 sum_of_packet(struct heap *heap, u32 offset, u32 size)
{
	u32 sum = 0;

	for (; size--; offset++)
		sum = add(sum, *byte_at(heap, offset) << 8 * (offset % 2 != heap->layout.big_endian));
	return sum;
}

/* The buffer is argument 2 and its size argument 3. The packet may be its source. */
static void copy_bytes(struct heap_call *call, u32 offset, u32 size, bool stores)
{
	u8 *buffer = heap_argument(call, 2, size, !stores), copy[HEAP_MAX_BYTES];

	for (u32 i = 0; i < size; i++)
		copy[i] = stores ? buffer[i] : *byte_at(call->heap, offset + i);
	for (u32 i = 0; i < size; i++)
		*(stores ? byte_at(call->heap, offset + i) : buffer + i) = copy[i];
}

static u32 buffer_size(struct heap_call *call)
{
	u32 size = call->number(call, 3);

	call->invalid |= !size || size > HEAP_MAX_BYTES;
	return call->invalid ? 0 : size;
}

static s64 skb_load_bytes(struct heap_call *call, u32 offset)
{
	u32 size = buffer_size(call);

	if ((u64)offset + size > whole_length(call->heap)) {
		heap_fill(heap_argument(call, 2, size, true), 0, size);
		return -EFAULT;
	}
	copy_bytes(call, offset, size, false);
	return 0;
}

/* From the head, or -1 if it was never set. No packet here starts at its head. */
static s32 header_start(const struct heap *heap, bool link)
{
	u32 start = get(heap, link ? CONTEXT_MAC_HEADER : CONTEXT_NETWORK_HEADER);

	return start == (link ? U16_MAX : 0) ? -1 : start;
}

static s64 skb_load_bytes_relative(struct heap_call *call, u32 offset)
{
	u32 size = buffer_size(call), header = call->number(call, 4);
	u8 *buffer = heap_argument(call, 2, size, true);
	const struct heap *heap = call->heap;
	s32 start = header_start(heap, header == BPF_HDR_START_MAC);

	if (header > BPF_HDR_START_NET || start < 0 ||
	    (u64)start + offset + size > headroom(heap) + linear_length(heap)) {
		heap_fill(buffer, 0, size);
		return -EFAULT;
	}
	heap_move(buffer, heap_packet(heap, CONTEXT_HEAD) + start + offset, size);
	return 0;
}

/* What BPF_LD_ABS calls. */
static s64 load_number(struct heap *heap, s32 offset, u32 size)
{
	s32 start = header_start(heap, offset < SKF_NET_OFF);
	u32 value = 0;

	if (offset < SKF_LL_OFF || (offset < 0 && start < 0))
		return -EFAULT;
	if (offset < 0)
		offset += start - headroom(heap) - (offset < SKF_NET_OFF ? SKF_LL_OFF : SKF_NET_OFF);
	if ((s64)offset + size > whole_length(heap))
		return -EFAULT;
	for (; size--; offset++)
		value = value << 8 |
			*(offset < 0 ? heap_packet(heap, CONTEXT_DATA) + offset : byte_at(heap, offset));
	return value;
}

static s64 set_hash(struct heap *heap, u32 hash, bool valid)
{
	set(heap, CONTEXT_HASH, hash);
	set(heap, CONTEXT_L4_HASH, valid);
	set(heap, CONTEXT_SW_HASH, valid);
	return 0;
}

static s64 skb_store_bytes(struct heap_call *call, u32 offset)
{
	u32 size = buffer_size(call), before;
	u64 flags = call->number(call, 4);
	struct heap *heap = call->heap;

	if (flags & ~(BPF_F_RECOMPUTE_CSUM | BPF_F_INVALIDATE_HASH))
		return -EINVAL;
	if (offset > S32_MAX || !make_writable(heap, offset + size))
		return -EFAULT;
	before = sum_of_packet(heap, offset, size);
	copy_bytes(call, offset, size, true);
	if (flags & BPF_F_RECOMPUTE_CSUM && get(heap, CONTEXT_SUMMED) == PJ_SUM_COMPLETE)
		set(heap, CONTEXT_CSUM,
		    add(add(get(heap, CONTEXT_CSUM), ~before), sum_of_packet(heap, offset, size)));
	if (flags & BPF_F_RECOMPUTE_CSUM && get(heap, CONTEXT_SUMMED) == PJ_SUM_PARTIAL &&
	    get(heap, CONTEXT_CSUM_START) < headroom(heap))
		set(heap, CONTEXT_SUMMED, PJ_SUM_NONE);
	return flags & BPF_F_INVALIDATE_HASH ? set_hash(heap, 0, false) : 0;
}

/* The sum that a checksum is the complement of, after a field of @size bytes has changed. */
static u32 replace(u32 sum, u32 from, u32 to, u32 size)
{
	u32 mask = size == 2 ? U16_MAX : U32_MAX;

	return add(size ? add(sum, ~(from & mask)) : sum, to & mask);
}

static u16 replace_in_transport(struct heap *heap, u16 check, u32 from, u32 to, u64 flags)
{
	u32 size = flags & BPF_F_HDR_FIELD_MASK, csum = get(heap, CONTEXT_CSUM);
	bool pseudo = flags & BPF_F_PSEUDO_HDR;

	if (get(heap, CONTEXT_SUMMED) == PJ_SUM_PARTIAL)
		return pseudo ? fold(replace(check, from, to, size)) : check;
	if (get(heap, CONTEXT_SUMMED) == PJ_SUM_COMPLETE && pseudo && (size || !(flags & PJ_F_IPV6)))
		set(heap, CONTEXT_CSUM, ~replace(~csum, from, to, size));
	return ~fold(replace(~(u32)check, from, to, size));
}

static s64 replace_checksum(struct heap_call *call, u32 offset, bool transport)
{
	u64 from = call->number(call, 2), to = call->number(call, 3), flags = call->number(call, 4);
	u32 allowed = transport ? BPF_F_PSEUDO_HDR | BPF_F_MARK_MANGLED_0 | BPF_F_MARK_ENFORCE : 0;
	u32 size = flags & BPF_F_HDR_FIELD_MASK;
	struct heap *heap = call->heap;
	u16 check;

	if (transport && heap->layout.has_ipv6_flag)
		allowed |= PJ_F_IPV6;
	if (flags & ~(u64)(allowed | BPF_F_HDR_FIELD_MASK))
		return -EINVAL;
	if (offset > U16_MAX || offset % 2 || !make_writable(heap, offset + 2))
		return -EFAULT;
	check = heap_read(heap, byte_at(heap, offset), 2);
	if (!check && flags & BPF_F_MARK_MANGLED_0 && !(flags & BPF_F_MARK_ENFORCE))
		return 0;
	if (size ? size != 2 && size != 4 : from)
		return -EINVAL;

	if (transport)
		check = replace_in_transport(heap, check, from, to, flags);
	else if (size == 2)
		check = ~fold((u16)~check + (u16)~from + (u16)to);
	else
		check = ~fold(replace(~(u32)check, from, to, size));
	if (!check && flags & BPF_F_MARK_MANGLED_0)
		check = U16_MAX;
	heap_write(heap, byte_at(heap, offset), 2, check);
	return 0;
}

/* The word at @at of @size bytes, padded with zeroes. */
static u32 word_at(const struct heap *heap, const u8 *bytes, u32 size, u32 at)
{
	u8 word[4] = {};

	heap_move(word, bytes + at, min(size - at, 4U));
	return heap_read(heap, word, 4);
}

static u32 add_words(const struct heap *heap, u32 sum, const u8 *bytes, u32 size)
{
	for (u32 at = 0; at < size; at += 4)
		sum = add(sum, word_at(heap, bytes, size, at));
	return sum;
}

static s64 checksum_difference(struct heap_call *call)
{
	u32 from_size = call->number(call, 1), to_size = call->number(call, 3);
	const u8 *from = heap_argument(call, 0, from_size, false);
	const u8 *to = heap_argument(call, 2, to_size, false);
	u32 sum = call->number(call, 4), size = from_size + to_size;
	const struct heap *heap = call->heap;
	u8 style = heap->layout.diff_style;

	if (call->invalid)
		return 0;
	if (style == PJ_DIFF_FOLDED && from_size && !to_size)
		return fold(~add_words(heap, ~sum, from, from_size));
	if (style == PJ_DIFF_FOLDED)
		return fold(add(add_words(heap, sum, to, to_size),
				from_size ? ~add_words(heap, 0, from, from_size) : 0));
	if (from_size % 4 || to_size % 4)
		return -EINVAL;
	for (u32 at = 0; at < size; at += 4) {
		u32 word = at < from_size ? ~word_at(heap, from, from_size, at) :
					    word_at(heap, to, to_size, at - from_size);

		if (!at && style == (size == 4 ? PJ_DIFF_HALVES_ONLY_WORD : PJ_DIFF_HALVES_FIRST_WORD))
			word = (word >> 16) + (u16)word;
		sum = add(sum, word);
	}
	return sum;
}

static s64 update_checksum(struct heap *heap, u32 sum)
{
	if (get(heap, CONTEXT_SUMMED) != PJ_SUM_COMPLETE)
		return -ENOTSUPP;
	set(heap, CONTEXT_CSUM, add(get(heap, CONTEXT_CSUM), sum));
	return get(heap, CONTEXT_CSUM);
}

static u32 recalculate_hash(struct heap *heap)
{
	if (!get(heap, CONTEXT_L4_HASH) && !get(heap, CONTEXT_SW_HASH)) {
		set(heap, CONTEXT_HASH, sum_of_packet(heap, 0, whole_length(heap)) * 0x9e3779b1);
		set(heap, CONTEXT_SW_HASH, 1);
	}
	return get(heap, CONTEXT_HASH);
}

/* Tags within the packet are not modelled: where one is needed, the packet moves and that fails. */
static s64 push_tag(struct heap *heap, u16 protocol, u16 tci)
{
	u8 *tag = heap->context + heap->layout.fields[CONTEXT_VLAN].offset;
	u32 link = get(heap, CONTEXT_MAC_HEADER);

	if (get(heap, heap->layout.has_vlan_flag ? CONTEXT_HAS_VLAN : CONTEXT_VLAN)) {
		move_packet(heap);
		return -ENOMEM;
	}
	heap_write(heap, tag, 2,
		   heap_swap(heap, heap_swap(heap, protocol) == HEAP_8021AD ? HEAP_8021AD : HEAP_8021Q));
	heap_write(heap, tag + 2, 2, tci);
	if (heap->layout.has_vlan_flag)
		set(heap, CONTEXT_HAS_VLAN, 1);
	if (heap->layout.resets_mac_len)
		set(heap, CONTEXT_MAC_LEN, link == U16_MAX ? 0 : get(heap, CONTEXT_NETWORK_HEADER) - link);
	return 0;
}

static s64 pop_tag(struct heap *heap)
{
	u16 protocol = heap_swap(heap, get(heap, CONTEXT_PROTOCOL));

	set(heap, heap->layout.has_vlan_flag ? CONTEXT_HAS_VLAN : CONTEXT_VLAN, 0);
	if (protocol != HEAP_8021Q && protocol != HEAP_8021AD)
		return 0;
	move_packet(heap);
	return -ENOMEM;
}

static s64 xdp_adjust_head(struct heap *heap, s32 distance)
{
	u8 *meta = min(heap_packet(heap, CONTEXT_META), heap_packet(heap, CONTEXT_DATA));

	if (distance < heap_packet(heap, CONTEXT_HEAD) + HEAP_XDP_FRAME - meta ||
	    distance > (s32)linear_length(heap) - ETH_HLEN)
		return -EINVAL;
	heap_move(meta + distance, meta, heap_packet(heap, CONTEXT_DATA) - meta);
	advance(heap, CONTEXT_META, distance);
	advance(heap, CONTEXT_DATA, distance);
	return 0;
}

static s64 xdp_adjust_meta(struct heap *heap, s32 distance)
{
	s32 before = get(heap, CONTEXT_DATA) - get(heap, CONTEXT_META);
	s64 size = (s64)before - distance;

	if (before < 0)
		return -ENOTSUPP;
	if (size < 0 || size > headroom(heap) - HEAP_XDP_FRAME)
		return -EINVAL;
	/* Later kernels allow more. */
	if (size % 4 || size > 32)
		return -EACCES;
	advance(heap, CONTEXT_META, distance);
	return 0;
}

static s64 xdp_adjust_tail(struct heap *heap, s32 distance)
{
	s64 length = (s64)linear_length(heap) + distance;

	/* A packet with fragments keeps its length, as it does where the driver leaves no room. */
	if (get(heap, CONTEXT_HAS_FRAGS))
		return -ENOTSUPP;
	if (length < ETH_HLEN || headroom(heap) + length > get(heap, CONTEXT_FRAME_SIZE) - HEAP_TAILROOM)
		return -EINVAL;
	heap_fill(heap_packet(heap, CONTEXT_END), 0, max(distance, 0));
	advance(heap, CONTEXT_END, distance);
	return 0;
}

static s64 xdp_copy_bytes(struct heap_call *call, u32 offset, bool stores)
{
	u32 size = buffer_size(call);

	if (offset > U16_MAX)
		return -EFAULT;
	if (offset + size > whole_length(call->heap))
		return -EINVAL;
	copy_bytes(call, offset, size, stores);
	return 0;
}

/* Stands for the helpers that are never expanded, and leave every packet pointer stale. */
static s64 trim(struct heap *heap, u32 count)
{
	move_packet(heap);
	if (get(heap, CONTEXT_DATA_LEN) || count > linear_length(heap))
		return -EINVAL;
	advance(heap, CONTEXT_END, -count);
	advance(heap, CONTEXT_LEN, -count);
	return 0;
}

s64 heap_packet_helper(struct heap_call *call, enum mock_callee callee)
{
	struct heap *heap = call->heap;
	u32 second;

	if (callee == MOCK_CSUM_DIFF)
		return checksum_difference(call);
	call->invalid = heap_at(heap, call->number(call, 0)) != heap->context;
	if (call->invalid)
		return 0;
	if (callee == MOCK_GET_HASH_RECALC)
		return recalculate_hash(heap);
	if (callee == MOCK_SKB_VLAN_POP)
		return pop_tag(heap);
	if (callee == MOCK_SET_HASH_INVALID)
		return set_hash(heap, 0, false);
	if (callee == MOCK_XDP_GET_BUFF_LEN)
		return whole_length(heap);

	second = call->number(call, 1);
	switch (callee) {
	case MOCK_LOAD_BYTE ... MOCK_LOAD_WORD:
		return load_number(heap, second, 1 << (callee - MOCK_LOAD_BYTE));
	case MOCK_SKB_LOAD_BYTES:
		return skb_load_bytes(call, second);
	case MOCK_SKB_LOAD_BYTES_RELATIVE:
		return skb_load_bytes_relative(call, second);
	case MOCK_SKB_STORE_BYTES:
		return skb_store_bytes(call, second);
	case MOCK_SKB_PULL_DATA:
		return make_writable(heap, second ?: linear_length(heap)) ? 0 : -ENOMEM;
	case MOCK_L3_CSUM_REPLACE:
	case MOCK_L4_CSUM_REPLACE:
		return replace_checksum(call, second, callee == MOCK_L4_CSUM_REPLACE);
	case MOCK_SKB_VLAN_PUSH:
		return push_tag(heap, second, call->number(call, 2));
	case MOCK_CSUM_UPDATE:
		return update_checksum(heap, second);
	case MOCK_SET_HASH:
		return set_hash(heap, second, true);
	case MOCK_XDP_ADJUST_META:
		return xdp_adjust_meta(heap, second);
	case MOCK_XDP_ADJUST_TAIL:
		return xdp_adjust_tail(heap, second);
	case MOCK_XDP_ADJUST_HEAD:
		return xdp_adjust_head(heap, second);
	case MOCK_XDP_LOAD_BYTES:
	case MOCK_XDP_STORE_BYTES:
		return xdp_copy_bytes(call, second, callee == MOCK_XDP_STORE_BYTES);
	default:
		return trim(heap, second);
	}
}
