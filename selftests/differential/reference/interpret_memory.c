// SPDX-License-Identifier: GPL-2.0
/* The reference's loads, stores and atomic operations. Any memory can hold an address. */
#include <err.h>

#include "interpreter.h"

/* A byte's tag: it is a plain number, was never set, or is one of a stored value's bytes. */
#define PLAIN			0
#define UNSET			1
#define PIECE(index)		(2 + (index))	/* 0 for its lowest */

struct place {
	struct memory *memory;
	u32 offset, size;
	bool is_spill;
};

static void add_tags(struct memory *memory)
{
	if (memory->tags)
		return;
	memory->tags = calloc(memory->size, 1);
	memory->values = malloc(memory->size * sizeof(*memory->values));
	if (!memory->tags || !memory->values)
		err(2, "storing an address");
}

static bool is_plain(const struct place *place)
{
	for (u32 i = 0; place->memory->tags && i < place->size; i++)
		if (place->memory->tags[place->offset + i] != PLAIN)
			return false;
	return true;
}

void clear_frame(struct state *s, struct memory *frame)
{
	if (s->machine->boost)
		add_tags(frame);
	if (frame->tags)
		memset(frame->tags, s->machine->boost ? UNSET : PLAIN, frame->size);
	memset(frame->bytes, 0, frame->size);
	frame->lowest = frame->size;
}

/* Tells the outcome which bytes of the buffer and the globals hold addresses. */
void release_memory(struct state *s)
{
	const struct memory *buffer = &s->memories[BUFFER], *globals = &s->memories[GLOBALS];
	struct outcome *outcome = s->outcome;

	for (u32 at = 0; buffer->tags && at < buffer->size; at++) {
		if (buffer->tags[at] == PLAIN)
			continue;
		if (!outcome->ignored_end)
			outcome->ignored_start = at;
		outcome->ignored_end = at + 1;
		outcome->excuse = outcome->excuse ?: EXCUSE_STORED_ADDRESS;
	}
	/* The context is compared whole, so a spilled pointer must have gone. */
	if (!is_plain(&(struct place){ &s->memories[CONTEXT], 0, s->memories[CONTEXT].size })) {
		s->done = false;
		excuse(s, EXCUSE_UNVERIFIABLE);
	}
	for (u32 at = 0; globals->tags && at < globals->size; at++)
		outcome->holds_address[at] = globals->tags[at] != PLAIN;
	if (heap_of(s)) {
		outcome->ignored_start = offsetof(struct heap, calls);
		outcome->ignored_end = buffer->size;
	}
	for (u32 i = 0; i < MEMORIES; i++) {
		free(s->memories[i].tags);
		free(s->memories[i].values);
	}
}

static bool is_frame(const struct memory *memory)
{
	return memory->region >= FIRST_FRAME;
}

static bool can_be_address(const struct state *s, u64 number)
{
	return number >= PJ_LOW_GAP && (s->machine->word_bits == 64 || number <= U32_MAX);
}

/* A guard accepts every frame that the compiler cannot rule out. */
static bool may_hit_other_frame(const struct state *s, const struct memory *memory, u64 offset)
{
	return is_frame(memory) && s->depth > 1 && !s->machine->traceable &&
	       offset + PJ_MAX_NATIVE_FRAME < 2 * PJ_MAX_NATIVE_FRAME + PJ_FRAME_SIZE;
}

/* A real kernel may allocate the globals right beside the buffer or the constants. */
static bool may_hit_other_block(const struct state *s, const struct memory *memory, u64 offset)
{
	return !is_frame(memory) && s->machine->real_kernel && s->program->globals_size &&
	       !s->machine->traceable && offset >= memory->size;
}

static bool locate(struct state *s, struct value base, s16 off, u64 size, bool writes,
		   struct place *place)
{
	const struct heap *heap = heap_of(s);
	u64 offset = base.number + off;
	struct memory *memory;

	if (is_number(base) && heap && offset - heap_address(heap, heap) < sizeof(*heap)) {
		base = pointer(BUFFER, 0);
		offset -= heap_address(heap, heap);
		if (!heap_is_open(heap, offset, size, writes))
			return fault(s, PJ_FAULT_BOUNDS);
	} else if (is_number(base) && boosts_on_mock(s->machine)) {
		base = pointer(offset < MOCK_FROZEN_ADDRESS ? MAP : FROZEN, 0);
		offset -= offset < MOCK_FROZEN_ADDRESS ? MOCK_MAP_ADDRESS : MOCK_FROZEN_ADDRESS;
	}
	if (is_number(base) && !can_be_address(s, offset))
		return fault(s, PJ_FAULT_BOUNDS);
	if (!is_pointer(base))
		return excuse(s, base.unknown ?: EXCUSE_NO_POINTER);
	memory = memory_of(s, base.terms[0].region);
	if (!memory)
		return excuse(s, EXCUSE_DEAD_FRAME);
	if (offset > memory->size || size > memory->size - offset)
		return may_hit_other_frame(s, memory, offset) ||
		       may_hit_other_block(s, memory, offset) ? excuse(s, EXCUSE_OTHER_FRAME) :
								fault(s, PJ_FAULT_BOUNDS);
	if ((writes && (memory->region == CONSTANTS || memory->region == FROZEN)) ||
	    (memory->region == CONTEXT && offset < MOCK_CONTEXT_PLAIN))
		return fault(s, PJ_FAULT_BOUNDS);
	memory->lowest = min_t(u32, memory->lowest, offset);
	if (is_frame(memory))
		s->outcome->deepest = max_t(u32, s->outcome->deepest, memory->size - offset);
	*place = (struct place){ memory, offset, size };
	return true;
}

static bool is_aligned(const struct state *s, const struct place *place)
{
	return (place->offset + misalignment(s, place->memory->region)) % place->size == 0;
}

/* Where the byte lies that is @index up from the lowest. */
static u32 byte_at(const struct state *s, const struct place *place, u32 index)
{
	return place->offset + (s->machine->big_endian ? place->size - 1 - index : index);
}

/* Neighbouring bytes of one value, perhaps all of them. */
static struct value read_stored(const struct state *s, const struct place *place)
{
	const struct value *values = place->memory->values;
	const u8 *tags = place->memory->tags;
	u32 lowest = byte_at(s, place, 0);

	if (memchr(tags + place->offset, UNSET, place->size))
		return unknown(EXCUSE_UNVERIFIABLE);
	for (u32 i = 0; i < place->size; i++) {
		u32 at = byte_at(s, place, i);

		if (tags[at] == PLAIN || tags[at] != tags[lowest] + i ||
		    !is_same_sum(&values[at], &values[lowest]))
			return unknown(EXCUSE_ADDRESS_BITS);
	}
	if (place->size == 8 || values[lowest].unknown)
		return values[lowest];
	return piece_of(values[lowest], tags[lowest] - PIECE(0), BIT(place->size) - 1);
}

static struct value read_place(struct state *s, const struct place *place)
{
	if (!is_plain(place))
		return read_stored(s, place);
	return number(pju_read_integer(place->memory->bytes + place->offset, place->size,
				       s->machine->big_endian));
}

static void write_place(struct state *s, const struct place *place, struct value v)
{
	struct memory *memory = place->memory;
	s32 start = v.shift;

	store_bytes(memory->bytes + place->offset, place->size, s->machine->big_endian, v.number);
	if (is_number(v)) {
		if (memory->tags)
			memset(memory->tags + place->offset, PLAIN, place->size);
		return;
	}
	if (s->machine->boost && !is_frame(memory) && !place->is_spill)
		excuse(s, v.unknown ?: EXCUSE_UNVERIFIABLE);
	if (v.mask && ~v.mask & (BIT(place->size) - 1)) {
		v = unknown(v.unknown);
		start = 0;
	} else if (v.mask) {
		v = whole_of(v);
	}
	add_tags(memory);
	for (u32 i = 0; i < place->size; i++) {
		memory->tags[byte_at(s, place, i)] = PIECE(start + i);
		memory->values[place->offset + i] = v;
	}
}

/* Each is its offset already, so the bytes of the constants stay as they are. */
void store_first_pointers(struct state *s)
{
	for (u32 i = 0; i < s->program->pointer_count; i++) {
		const struct predjit_pointer *first = &s->program->pointers[i];
		struct place place = { &s->memories[data_region(first->holder)], first->offset, 8 };

		write_place(s, &place,
			    pointer(data_region(first->target), read_place(s, &place).number));
	}
}

u8 *plain_bytes(struct state *s, struct value address, u64 size, bool writes)
{
	struct place place;

	if (!locate(s, address, 0, size, writes, &place))
		return NULL;
	if (is_plain(&place))
		return place.memory->bytes + place.offset;
	excuse(s, EXCUSE_UNVERIFIABLE);
	return NULL;
}

u8 *output_bytes(struct state *s, struct value address, u64 size)
{
	struct place place;

	if (!locate(s, address, 0, size, true, &place))
		return NULL;
	if (place.memory->tags)
		memset(place.memory->tags + place.offset, PLAIN, size);
	return place.memory->bytes + place.offset;
}

struct value read_pointer(struct state *s, struct value address)
{
	struct place place;

	return locate(s, address, 0, 8, false, &place) ? read_place(s, &place) :
							 unknown(EXCUSE_UNVERIFIABLE);
}

/* An aligned access is never repeated or divided. An atomic one may be tried a second way. */
static u32 most_accesses(const struct state *s, const struct bpf_insn *insn,
			 const struct place *place)
{
	if (BPF_MODE(insn->code) == BPF_ATOMIC)
		return 2;
	return is_aligned(s, place) ? 1 : place->size;
}

static bool locate_access(struct state *s, const struct bpf_insn *insn, bool writes,
			  struct place *place)
{
	struct value base = s->regs[writes ? insn->dst_reg : insn->src_reg];

	if (!locate(s, base, insn->off, access_bytes(insn->code), writes, place))
		return false;
	place->is_spill = place->memory->region == CONTEXT && mock_is_spill(insn);
	if (place->memory->region == GLOBALS)
		s->outcome->globals_accesses += most_accesses(s, insn, place);
	if (is_aligned(s, place))
		return true;
	if (BPF_MODE(insn->code) == BPF_ATOMIC)
		return fault(s, PJ_FAULT_ALIGNMENT);
	return !(s->machine->boost && s->machine->strict_alignment) ||
	       excuse(s, EXCUSE_UNVERIFIABLE);
}

static struct value load(struct state *s, const struct bpf_insn *insn)
{
	struct value base = s->regs[insn->src_reg], v;
	u64 offset = base.number + insn->off;
	u32 bits = 8 * access_bytes(insn->code);
	struct place place;

	if (is_pointer(base) && base.terms[0].region == CONTEXT && bits == s->machine->word_bits &&
	    (offset == MOCK_CONTEXT_DATA || offset == MOCK_CONTEXT_END))
		return pointer(BUFFER, offset == MOCK_CONTEXT_END ? s->memories[BUFFER].size : 0);
	if (!locate_access(s, insn, false, &place))
		return number(0);
	v = read_place(s, &place);
	if (BPF_MODE(insn->code) != BPF_MEMSX)
		return v;
	return is_number(v) ? number(sign_extend64(v.number, bits - 1)) :
			      unknown(v.unknown ?: EXCUSE_ADDRESS_BITS);
}

static void update(struct state *s, const struct bpf_insn *insn, const struct place *place)
{
	struct bpf_insn op = { (place->size == 8 ? BPF_ALU64 : BPF_ALU) | BPF_OP(insn->imm) };
	struct value old = read_place(s, place), new = s->regs[insn->src_reg];
	u8 equals = (place->size == 8 ? BPF_JMP : BPF_JMP32) | BPF_JEQ;
	bool compares = insn->imm == BPF_CMPXCHG;

	if (!compares && insn->imm != BPF_XCHG)
		new = compute(s, &op, old, new);
	if (!compares || decide(s, equals, old, s->regs[0]))
		write_place(s, place, new);
	if (insn->imm & BPF_FETCH)
		s->regs[compares ? 0 : insn->src_reg] = old;
}

void access_memory(struct state *s, const struct bpf_insn *insn)
{
	struct place place;

	if (BPF_CLASS(insn->code) == BPF_LDX || is_load_acquire(insn))
		s->regs[insn->dst_reg] = load(s, insn);
	else if (!locate_access(s, insn, true, &place))
		return;
	else if (BPF_CLASS(insn->code) == BPF_ST)
		write_place(s, &place, number(insn->imm));
	else if (BPF_MODE(insn->code) == BPF_ATOMIC && insn->imm != BPF_STORE_REL)
		update(s, insn, &place);
	else
		write_place(s, &place, s->regs[insn->src_reg]);
}
