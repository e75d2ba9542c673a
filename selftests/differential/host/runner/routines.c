// SPDX-License-Identifier: GPL-2.0
/* What generated code calls, behaving as badly as the compiler's contract allows. */
#include "cpu.h"

#define BIG_ENDIAN_CPU (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
#define GARBAGE 0xbad0c0de00000000ULL

static void *as_pointer(u64 value)
{
	return (void *)(unsigned long)value;
}

static u64 ktime(void)
{
	return spoil(mock_sequence(helper_calls++));
}

static u64 random_u32(void)
{
	return spoil(GARBAGE | (u32)mock_sequence(helper_calls++));
}

static u64 processor(void)
{
	return spoil(GARBAGE | MOCK_CPU);
}

/* By hand, because libgcc is built for newer CPUs than some that are tested. */
static u64 quotient(u64 dividend, u64 divisor)
{
	u64 rest = 0;

	if (!divisor)
		current_run->misconduct = DIVIDED_BY_ZERO;
	for (int bit = 0; bit < 64; bit++) {
		bool carry = rest >> 63;

		rest = rest << 1 | dividend >> 63;
		dividend <<= 1;
		if (carry || rest >= divisor) {
			rest -= divisor;
			dividend++;
		}
	}
	return dividend;
}

static u64 udiv32(u64 dividend, u64 divisor)
{
	return spoil(GARBAGE | (u32)quotient((u32)dividend, (u32)divisor));
}

static u64 udiv64(u64 dividend, u64 divisor)
{
	return spoil(quotient(dividend, divisor));
}

static u64 atomic32(u64 address, u64 operand, u64 op, u64 r0)
{
	u32 *at = as_pointer(address), old = *at;

	if (address & 3)
		current_run->misconduct = MISALIGNED_ATOMIC;
	*at = mock_updated(old, operand, op, old == (u32)r0);
	return spoil(GARBAGE | old);
}

static u64 atomic64(u64 address, u64 operand, u64 op, u64 r0)
{
	u64 *at = as_pointer(address), old = *at;

	if (address & 7)
		current_run->misconduct = MISALIGNED_ATOMIC;
	*at = mock_updated(old, operand, op, old == r0);
	return spoil(old);
}

static u64 add64(u64 address, u64 operand)
{
	atomic64(address, operand, BPF_ADD, 0);
	return spoil(GARBAGE);
}

/* Where the byte lies that is @index up from the lowest. */
static u32 place_of_byte(u32 index, u32 size)
{
	return BIG_ENDIAN_CPU ? size - 1 - index : index;
}

static u64 load_once(u64 address, u64 size)
{
	const u8 *at = as_pointer(address);
	u64 value = 0;

	for (u32 i = 0; i < (u32)size; i++)
		value = value << 8 | at[place_of_byte((u32)size - 1 - i, size)];
	return spoil(value);
}

static u64 store_once(u64 address, u64 size, u64 value)
{
	u8 *at = as_pointer(address);

	for (u32 i = 0; i < (u32)size; i++, value >>= 8)
		at[place_of_byte(i, size)] = value;
	return spoil(GARBAGE);
}

static u64 load_acquire(u64 address, u64 size)
{
	const void *at = as_pointer(address);

	if ((u32)address & (size - 1))
		current_run->misconduct = MISALIGNED_ATOMIC;
	if ((u32)size < 4)
		return spoil((u32)size == 1 ? *(u8 *)at : *(u16 *)at);
	return spoil((u32)size == 4 ? *(u32 *)at : *(u64 *)at);
}

static u64 store_release(u64 address, u64 size, u64 value)
{
	void *at = as_pointer(address);

	if ((u32)address & (size - 1))
		current_run->misconduct = MISALIGNED_ATOMIC;
	if ((u32)size == 1)
		*(u8 *)at = value;
	else if ((u32)size == 2)
		*(u16 *)at = value;
	else if ((u32)size == 4)
		*(u32 *)at = value;
	else
		*(u64 *)at = value;
	return spoil(GARBAGE);
}

static void expect_skb(u64 skb)
{
	if (as_pointer(skb) != current_run->context)
		current_run->misconduct = WRONG_SKB;
}

static u64 packet_load(u64 skb, u64 offset, u64 size)
{
	expect_skb(skb);
	return spoil(mock_packet_load(current_run->packet, current_run->length, offset, size));
}

static u64 ancillary(u64 skb, u64 which, u64 a, u64 x)
{
	expect_skb(skb);
	if ((u32)which == SKF_AD_RANDOM)
		return random_u32();
	return spoil(GARBAGE | mock_ancillary(which, a, x));
}

static u64 mix_all(u64 a, u64 b, u64 c, u64 d, u64 e)
{
	return spoil(mock_mix_all(a, b, c, d, e));
}

static u64 mix_some(u64 a, u64 unread, u64 c, u64 d)
{
	return spoil(mock_mix_some(a, c, d));
}

static u64 write_value(u64 map, u64 unread, u64 bytes)
{
	return spoil(mock_scribble(as_pointer(bytes), mock_map_at((unsigned long)map)->value_size));
}

static u64 stir(u64 unread, u64 bytes, u64 size)
{
	return spoil(mock_stir(as_pointer(bytes), size));
}

static u64 lookup(u64 key)
{
	return spoil(mock_lookup(as_pointer(MOCK_MAP_ADDRESS), key));
}

static u64 heap_number(struct heap_call *call, u32 index)
{
	return ((const u64 *)call->owner)[index];
}

static u8 *heap_bytes(struct heap_call *call, u32 index, u32 size, bool writes)
{
	return as_pointer(heap_number(call, index));
}

static u64 call_on_heap(enum mock_callee callee, u64 *args)
{
	static struct heap_call call = { .number = heap_number, .bytes = heap_bytes };

	call.heap = heap;
	call.owner = args;
	return spoil(heap_call(&call, callee));
}

#define DEFINE(name, ...)						\
static u64 call_##name(u64 a, u64 b, u64 c, u64 d, u64 e)		\
{									\
	return call_on_heap(MOCK_##name, (u64[]){ a, b, c, d, e });	\
}
MOCK_HEAP_HELPERS(DEFINE)

#define NAME(name, ...) call_##name,
static const void *const heap_entries[] = { MOCK_HEAP_HELPERS(NAME) };

static u64 map_lookup(u64 map, u64 key)
{
	if (heap && heap_takes(heap, MOCK_MAP_LOOKUP, map))
		return call_on_heap(MOCK_MAP_LOOKUP, (u64[]){ map, key });
	return spoil(mock_map_lookup(mock_map_at((unsigned long)map), as_pointer(key),
				     __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__));
}

static void *native_lookup(void *map, void *key)
{
	return as_pointer(map_lookup((unsigned long)map, (unsigned long)key));
}

static long native_update(void *map, void *key, void *value, u64 flags)
{
	return call_MAP_UPDATE((unsigned long)map, (unsigned long)key, (unsigned long)value, flags, 0);
}

static u64 follow(u64 slot)
{
	return spoil(mock_digest(as_pointer(*(u64 *)as_pointer(slot))));
}

static u64 probe_load(u64 address, u64 size)
{
	return (unsigned long)address >= MOCK_UNMAPPED ? load_once(address, size) : spoil(0);
}

static u64 slice(u64 pointer, u64 indirect)
{
	return spoil(indirect ? *(unsigned long *)as_pointer(pointer) : pointer);
}

static u64 iterate(u32 count, u64 callback, u64 context, u64 flags, bool is_loop)
{
	u64 (*call)(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5) = as_pointer(callback);
	u64 stop = 0;
	u32 i;

	if (mock_iteration_error(count, flags))
		return spoil(mock_iteration_error(count, flags));
	/* With a made-up result, the program would go where the reference has not found it safe. */
	if (count && mock_is_kernel_function(callback)) {
		current_run->misconduct = NEEDED_KERNEL_CODE;
		abandon();
	}
	for (i = 0; i < count && !stop; i++) {
		if (is_loop)
			stop = call(i, context, GARBAGE, GARBAGE, GARBAGE);
		else
			stop = call(mock_element(i, 1), mock_element(i, 2), mock_element(i, 3),
				    context, GARBAGE);
	}
	return spoil(i);
}

static u64 loop(u64 count, u64 callback, u64 context, u64 flags)
{
	return iterate(count, callback, context, flags, true);
}

static u64 each(u64 count, u64 callback, u64 context, u64 flags)
{
	return iterate(count, callback, context, flags, false);
}

/* The compiler tells callees apart by their addresses. */
static u64 unknown_each(u64 count, u64 callback, u64 context, u64 flags)
{
	return each(count, callback, context, flags);
}

static u64 keep(u64 unread, u64 callback)
{
	return spoil(mock_is_kernel_function(callback));
}

static u64 unknown_keep(u64 unread, u64 callback)
{
	return keep(unread, callback);
}

void publish_routines(struct mailbox *mailbox)
{
	mailbox->routines[PJ_ROUTINE_KTIME] = (unsigned long)ktime;
	mailbox->routines[PJ_ROUTINE_RANDOM] = (unsigned long)random_u32;
	mailbox->routines[PJ_ROUTINE_CPU] = (unsigned long)processor;
	mailbox->routines[PJ_ROUTINE_UDIV32] = (unsigned long)udiv32;
	mailbox->routines[PJ_ROUTINE_UDIV64] = (unsigned long)udiv64;
	mailbox->routines[PJ_ROUTINE_ATOMIC32] = (unsigned long)atomic32;
	mailbox->routines[PJ_ROUTINE_ATOMIC64] = (unsigned long)atomic64;
	mailbox->routines[PJ_ROUTINE_ADD64] = (unsigned long)add64;
	mailbox->routines[PJ_ROUTINE_LOAD_ACQUIRE] = (unsigned long)load_acquire;
	mailbox->routines[PJ_ROUTINE_STORE_RELEASE] = (unsigned long)store_release;
	mailbox->routines[PJ_ROUTINE_PROBE_LOAD] = (unsigned long)probe_load;
	mailbox->routines[PJ_ROUTINE_KTIME_COARSE] = (unsigned long)ktime;
	mailbox->routines[PJ_ROUTINE_LOAD_ONCE] = (unsigned long)load_once;
	mailbox->routines[PJ_ROUTINE_STORE_ONCE] = (unsigned long)store_once;
	mailbox->routines[PJ_ROUTINE_PACKET_LOAD] = (unsigned long)packet_load;
	mailbox->routines[PJ_ROUTINE_ANCILLARY] = (unsigned long)ancillary;
	mailbox->callees[MOCK_MIX_ALL] = (unsigned long)mix_all;
	mailbox->callees[MOCK_MIX_SOME] = (unsigned long)mix_some;
	mailbox->callees[MOCK_WRITE_VALUE] = (unsigned long)write_value;
	mailbox->callees[MOCK_STIR] = (unsigned long)stir;
	mailbox->callees[MOCK_LOOKUP] = (unsigned long)lookup;
	mailbox->callees[MOCK_MAP_LOOKUP] = (unsigned long)map_lookup;
	mailbox->callees[MOCK_NATIVE_LOOKUP] = (unsigned long)native_lookup;
	mailbox->callees[MOCK_NATIVE_UPDATE] = (unsigned long)native_update;
	mailbox->callees[MOCK_SLICE] = (unsigned long)slice;
	mailbox->callees[MOCK_FOLLOW] = (unsigned long)follow;
	mailbox->callees[MOCK_LOOP] = (unsigned long)loop;
	mailbox->callees[MOCK_EACH] = (unsigned long)each;
	mailbox->callees[MOCK_KEEP] = (unsigned long)keep;
	mailbox->callees[MOCK_UNKNOWN_EACH] = (unsigned long)unknown_each;
	mailbox->callees[MOCK_UNKNOWN_KEEP] = (unsigned long)unknown_keep;
	mailbox->callees[MOCK_UNKNOWN] = (unsigned long)ktime;
	for (u32 i = 0; i < ARRAY_SIZE(heap_entries); i++)
		mailbox->callees[MOCK_FIRST_ON_HEAP + i] = (unsigned long)heap_entries[i];
}
