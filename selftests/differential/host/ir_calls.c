// SPDX-License-Identifier: GPL-2.0
/* The routines and mock callees, for the IR interpreter. Undefined bits hold garbage. */
#include "ir_machine.h"

#define MAX_ARGUMENTS 5

static u64 with_garbage(u32 value)
{
	return IR_GARBAGE >> 32 << 32 | value;
}

u64 ir_atomic(struct ir_machine *m, const struct ir_node *n, u64 address, u32 size, u64 operand,
	      u32 op, u64 expected)
{
	u8 *bytes = ir_access(m, n, address, size, op != BPF_STORE_REL, op != BPF_LOAD_ACQ);
	u64 old;

	if (!bytes)
		return 0;
	if (address % size)
		ir_wrong(m, n, "a misaligned atomic operation", "at %#llx", address);
	old = pju_read_integer(bytes, size, ir_big_endian(m));
	if (op == BPF_LOAD_ACQ)
		return old;
	if (op == PJ_TRY_ADD) {
		if (old + operand <= U32_MAX)
			store_bytes(bytes, size, ir_big_endian(m), old + operand);
		return old + operand <= U32_MAX;
	}
	if (op != BPF_STORE_REL)
		operand = mock_updated(old, operand, op, old == (expected & pj_ones(8 * size)));
	store_bytes(bytes, size, ir_big_endian(m), operand);
	return op == BPF_STORE_REL ? 0 : old;
}

static u64 store_once(struct ir_machine *m, const struct ir_node *n, u64 address, u32 size,
		      u64 value)
{
	u8 *bytes = ir_access(m, n, address, size, false, true);

	if (bytes)
		store_bytes(bytes, size, ir_big_endian(m), value);
	return IR_GARBAGE;
}

static u64 quotient(struct ir_machine *m, const struct ir_node *n, u64 dividend, u64 divisor)
{
	if (divisor)
		return dividend / divisor;
	ir_wrong(m, n, "a division by zero", "a routine was asked for it");
	return 0;
}

static u64 read_skb(struct ir_machine *m, const struct ir_node *n, enum pj_routine routine,
		    const u64 *args)
{
	if (ir_word(m, args[0]) != m->areas[IR_CONTEXT].address)
		ir_wrong(m, n, "the wrong sk_buff", "%#llx", args[0]);
	if (routine == PJ_ROUTINE_PACKET_LOAD)
		return mock_packet_load(m->packet, m->input->length, args[1], args[2]);
	if ((u32)args[1] == SKF_AD_RANDOM)
		return with_garbage(mock_sequence(m->helper_calls++));
	return with_garbage(mock_ancillary(args[1], args[2], args[3]));
}

static u64 load(struct ir_machine *m, const struct ir_node *n, u64 address, u32 size)
{
	const u8 *bytes = ir_access(m, n, address, size, true, false);

	return bytes ? pju_read_integer(bytes, size, ir_big_endian(m)) : 0;
}

static u64 call_routine(struct ir_machine *m, const struct ir_node *n, enum pj_routine routine,
			const u64 *args)
{
	switch (routine) {
	case PJ_ROUTINE_KTIME:
	case PJ_ROUTINE_KTIME_COARSE:
		return mock_sequence(m->helper_calls++);
	case PJ_ROUTINE_RANDOM:
		return with_garbage(mock_sequence(m->helper_calls++));
	case PJ_ROUTINE_CPU:
		return with_garbage(MOCK_CPU);
	case PJ_ROUTINE_UDIV32:
		return with_garbage(quotient(m, n, (u32)args[0], (u32)args[1]));
	case PJ_ROUTINE_UDIV64:
		return quotient(m, n, args[0], args[1]);
	case PJ_ROUTINE_ATOMIC32:
		return with_garbage(ir_atomic(m, n, args[0], 4, args[1], args[2], args[3]));
	case PJ_ROUTINE_ATOMIC64:
		return ir_atomic(m, n, args[0], 8, args[1], args[2], args[3]);
	case PJ_ROUTINE_ADD64:
		ir_atomic(m, n, args[0], 8, args[1], BPF_ADD, 0);
		return IR_GARBAGE;
	case PJ_ROUTINE_LOAD_ACQUIRE:
		return ir_atomic(m, n, args[0], args[1], 0, BPF_LOAD_ACQ, 0);
	case PJ_ROUTINE_STORE_RELEASE:
		ir_atomic(m, n, args[0], args[1], args[2], BPF_STORE_REL, 0);
		return IR_GARBAGE;
	case PJ_ROUTINE_PROBE_LOAD:
		return ir_word(m, args[0]) < MOCK_UNMAPPED ? 0 : load(m, n, args[0], args[1]);
	case PJ_ROUTINE_LOAD_ONCE:
		return load(m, n, args[0], args[1]);
	case PJ_ROUTINE_STORE_ONCE:
		return store_once(m, n, args[0], args[1], args[2]);
	case PJ_ROUTINE_PACKET_LOAD:
	case PJ_ROUTINE_ANCILLARY:
		return read_skb(m, n, routine, args);
	default:
		ir_wrong(m, n, "an unknown routine", "number %u", routine);
		return 0;
	}
}

static u64 change(struct ir_machine *m, const struct ir_node *n, u64 address, u32 size,
		  u64 (*how)(u8 *bytes, u32 size))
{
	u8 *bytes = size ? ir_access(m, n, address, size, true, true) : NULL;

	return bytes ? how(bytes, size) : 0;
}

static u64 follow(struct ir_machine *m, const struct ir_node *n, u64 slot)
{
	const u8 *bytes = ir_access(m, n, slot, sizeof(u64), true, false);

	if (bytes)
		bytes = ir_access(m, n, pju_read_integer(bytes, sizeof(u64), ir_big_endian(m)),
				  MOCK_FOLLOWED_SIZE, true, false);
	return bytes ? mock_digest(bytes) : 0;
}

/* After a bad handle the run is over, and any map will do. */
static const struct mock_map_shape *map_at(struct ir_machine *m, const struct ir_node *n, u64 handle)
{
	const struct mock_map_shape *map = mock_map_at(ir_word(m, handle));

	if (!map)
		ir_wrong(m, n, "an unknown map", "%#llx", handle);
	return map ?: mock_maps;
}

static u64 map_lookup(struct ir_machine *m, const struct ir_node *n, u64 handle, u64 key)
{
	const struct mock_map_shape *map = map_at(m, n, handle);
	const u8 *bytes = ir_access(m, n, key, map->key_size, true, false);

	return bytes ? mock_map_lookup(map, bytes, ir_big_endian(m)) : 0;
}

struct call_site {
	struct ir_machine *m;
	const struct ir_node *n;
	const u64 *args;
};

static u64 heap_number(struct heap_call *call, u32 index)
{
	return ((struct call_site *)call->owner)->args[index];
}

static u8 *heap_bytes(struct heap_call *call, u32 index, u32 size, bool writes)
{
	const struct call_site *site = call->owner;

	return ir_access(site->m, site->n, site->args[index], size, !writes, writes);
}

static u64 call_on_heap(struct call_site *site, enum mock_callee callee)
{
	struct heap_call call = { ir_heap(site->m), site, heap_number, heap_bytes };
	u64 result = heap_call(&call, callee);

	if (call.invalid)
		ir_wrong(site->m, site->n, "an invalid call", "of helper %u", callee);
	return result;
}

static u64 call_mock(struct ir_machine *m, const struct ir_node *n, enum mock_callee callee,
		     const u64 *args)
{
	if (ir_heap(m) && heap_takes(ir_heap(m), callee, args[0]))
		return call_on_heap(&(struct call_site){ m, n, args }, callee);
	switch (callee) {
	case MOCK_MIX_ALL:
		return mock_mix_all(args[0], args[1], args[2], args[3], args[4]);
	case MOCK_MIX_SOME:
		return mock_mix_some(args[0], args[2], args[3]);
	case MOCK_WRITE_VALUE:
		return change(m, n, args[2], map_at(m, n, args[0])->value_size, mock_scribble);
	case MOCK_STIR:
		return change(m, n, args[1], args[2], mock_stir);
	case MOCK_LOOKUP:
		return mock_lookup(m->run->map, args[0]);
	case MOCK_MAP_LOOKUP:
		return map_lookup(m, n, args[0], args[1]);
	case MOCK_SLICE:
		return args[1] ? load(m, n, args[0], m->request->target.word_bits / 8) : args[0];
	case MOCK_FOLLOW:
		return follow(m, n, args[0]);
	case MOCK_KEEP:
	case MOCK_UNKNOWN_KEEP:
		return mock_is_kernel_function(args[1]);
	default:
		return mock_sequence(m->helper_calls++);
	}
}

static u64 dispatch(struct ir_machine *m, const struct ir_node *n, const u64 *args)
{
	for (u32 i = 0; i < PJ_ROUTINE_COUNT; i++)
		if (n->imm == m->request->routines[i])
			return call_routine(m, n, i, args);
	for (u32 i = 0; i < MOCK_CALLEE_COUNT; i++)
		if (n->imm == m->kernel->addresses[i])
			return call_mock(m, n, i, args);
	ir_wrong(m, n, "a call to nowhere", "%#llx", n->imm);
	return 0;
}

static u64 operand(const struct ir_machine *m, const struct ir_node *n, u32 index)
{
	u32 arg = index < n->argc ? n->arg[index] : IR_NONE;

	if (arg == IR_NONE)
		return IR_GARBAGE;
	return m->ir->nodes[arg].bits == 32 ? with_garbage(m->values[arg]) : m->values[arg];
}

static u64 pair(const struct ir_machine *m, const struct ir_node *n, u32 first)
{
	return operand(m, n, first + !ir_big_endian(m)) << 32 |
	       (u32)operand(m, n, first + ir_big_endian(m));
}

/* On a 32-bit CPU, three pointers then take a word each, and the flags an aligned pair. */
static u64 call_natively(struct ir_machine *m, const struct ir_node *n, enum mock_callee helper,
			 bool in_words)
{
	u64 args[] = { operand(m, n, 0), operand(m, n, 1), operand(m, n, 2), operand(m, n, 3) };

	if (in_words)
		args[3] = pair(m, n, 4);
	return call_mock(m, n, helper, args);
}

/* Once it meets the calling convention, a call takes words and leaves its result in registers. */
u64 ir_call(struct ir_machine *m, const struct ir_node *n)
{
	bool in_pairs = m->ir->stage.native_frame && m->request->target.word_bits == 32;
	bool updates = n->imm == m->kernel->addresses[MOCK_NATIVE_UPDATE];
	u64 args[MAX_ARGUMENTS], *results = m->registers, result;
	u32 low = ir_big_endian(m), high = !low;

	for (u32 i = 0; i < MAX_ARGUMENTS; i++)
		args[i] = in_pairs ? pair(m, n, 2 * i) : operand(m, n, i);
	if (updates || n->imm == m->kernel->addresses[MOCK_NATIVE_LOOKUP]) {
		result = call_natively(m, n, updates ? MOCK_MAP_UPDATE : MOCK_MAP_LOOKUP, in_pairs);
		in_pairs = false;
	} else {
		result = dispatch(m, n, args);
	}
	for (u32 i = 0; i < IR_REGISTERS; i++)
		m->registers[i] = IR_GARBAGE;
	results[in_pairs ? low : 0] = result;
	if (in_pairs)
		results[high] = result >> 32;
	return result;
}
