// SPDX-License-Identifier: GPL-2.0
/* The IR interpreter's address space, and the checks on each access to it. */
#include "ir_machine.h"

/* Areas keep this far apart, so that a near miss of one lands in no other. */
#define CLEARANCE	(1 << 16)
#define STACK_DIRT	0xd7

enum extreme { LOWEST, HIGHEST, ACROSS_BIT_31, ACROSS_BIT_32, ACROSS_BIT_63, EXTREMES };

/* No round number leads from one of these to another, or to an extreme. */
static u64 ordinary_address(const struct pj_target *target, enum ir_area_name name)
{
	static const u32 addresses[IR_AREAS] = {
		[IR_BUFFER] = 0x5b3c9a50, [IR_STACK] = 0x9d71c6b0, [IR_CONSTANTS] = 0x37a95c30,
		[IR_CONTEXT] = 0x4c2d7190, [IR_FAULT] = 0x4c6b23d0, [IR_GLOBALS] = 0x7ae1d350,
	};

	return addresses[name] + (target->word_bits == 64 ? 0xffff9ac500000000 : 0);
}

/* A multiple of 16. The byte at about @pivot is the first past a boundary. */
static u64 extreme_address(const struct pj_target *target, u32 choice, u64 highest, u32 pivot)
{
	static const u8 bits[] = { [ACROSS_BIT_31] = 31, 32, 63 };
	enum extreme extreme = choice % (target->word_bits == 64 ? EXTREMES : ACROSS_BIT_32);

	if (extreme == LOWEST)
		return PJ_LOW_GAP;
	if (extreme == HIGHEST)
		return ALIGN_DOWN(highest & pj_ones(target->word_bits), 16);
	return BIT_ULL(bits[extreme]) - ALIGN(pivot, 16);
}

/* The compiler is told this address, so the trial's layout chooses it, and not the input. */
u64 ir_constants_address(const struct pj_target *target, u32 layout, u32 size)
{
	if (!size || layout / 4 % 4 != 1)
		return ordinary_address(target, IR_CONSTANTS);
	return extreme_address(target, layout / 16, -(u64)PJ_LOW_GAP - size, size / 4);
}

u64 ir_globals_address(const struct pj_target *target)
{
	return ordinary_address(target, IR_GLOBALS);
}

static bool is_near_extreme(const struct pj_target *target, u64 address)
{
	for (u32 choice = 0; choice < EXTREMES; choice++)
		if (address - extreme_address(target, choice, 0, 0) + CLEARANCE < 2 * CLEARANCE)
			return true;
	return pj_ones(target->word_bits) - address < CLEARANCE;
}

/*
 * A guard tests only the address, and a round offset could lead from one extreme
 * to another. So at most one area of a run lies at an extreme.
 */
static void place_buffer_and_stack(struct ir_machine *m)
{
	const struct pj_target *target = &m->request->target;
	struct ir_area *buffer = &m->areas[IR_BUFFER], *stack = &m->areas[IR_STACK];
	u32 misalignment = m->input->place % 8;
	struct rng rng = { m->input->place / 8 };
	u32 choice = below(&rng, 15), pivot = below(&rng, 64);
	u64 highest_buffer = -(u64)PJ_HIGH_GAP - misalignment;

	/* A boosted program's data_end is a packet pointer too. */
	if (m->request->door == PJ_DOOR_BOOST)
		highest_buffer -= buffer->size;
	buffer->address = ordinary_address(target, IR_BUFFER);
	stack->address = ordinary_address(target, IR_STACK);
	if (is_near_extreme(target, m->areas[IR_CONSTANTS].address))
		choice = U32_MAX;
	else if (stack->size && one_in(&rng, 3))
		stack->address = extreme_address(target, choice, -(u64)PJ_LOW_GAP - stack->size,
						 stack->size - min(pivot, stack->size));
	else
		buffer->address = extreme_address(target, choice, highest_buffer, pivot);
	buffer->address += misalignment;
}

static void fill_context(struct ir_machine *m)
{
	const struct pj_target *target = &m->request->target;
	const struct ir_area *buffer = &m->areas[IR_BUFFER];

	if (m->request->door == PJ_DOOR_CLASSIC)
		mock_skb_fill(m->kernel, target, m->context, buffer->address, m->input->length,
			      m->input->fragment);
	else
		mock_context_fill(target, m->context, m->run->context, buffer->address,
				  buffer->size);
}

void ir_lay_out_memory(struct ir_machine *m)
{
	const struct pj_request *request = m->request;
	bool classic = request->door == PJ_DOOR_CLASSIC, boost = request->door == PJ_DOOR_BOOST;
	u32 stack_size = m->ir->stage.stack_size;

	m->areas[IR_BUFFER] = (struct ir_area){
		0, m->input->length - m->input->fragment, classic, m->run->buffer
	};
	m->areas[IR_STACK] = (struct ir_area){ 0, stack_size, false, m->stack };
	m->areas[IR_CONSTANTS] = (struct ir_area){
		request->constants_address, request->constants_size, true, (u8 *)request->constants
	};
	m->areas[IR_GLOBALS] = (struct ir_area){
		request->globals_address, request->globals_size, false, m->run->globals
	};
	m->areas[IR_CONTEXT] = (struct ir_area){
		ordinary_address(&request->target, IR_CONTEXT),
		classic ? MOCK_SKB_SIZE : boost ? MOCK_CONTEXT_SIZE : 0, classic, m->context
	};
	m->areas[IR_MAP] = (struct ir_area){
		MOCK_MAP_ADDRESS, boost ? MOCK_MAP_SIZE : 0, false, m->run->map
	};
	m->areas[IR_FROZEN] = (struct ir_area){
		MOCK_FROZEN_ADDRESS, boost ? MOCK_FROZEN_SIZE : 0, true, (u8 *)m->kernel->frozen
	};
	m->areas[IR_FAULT] = (struct ir_area){
		ordinary_address(&request->target, IR_FAULT), boost ? 0 : sizeof(m->fault), false,
		m->fault
	};
	place_buffer_and_stack(m);
	if (ir_heap(m)) {
		m->areas[IR_BUFFER].address = heap_address(ir_heap(m), ir_heap(m));
		m->areas[IR_CONTEXT] = (struct ir_area){ heap_address(ir_heap(m), ir_heap(m)->context) };
	}
	memset(m->stack, STACK_DIRT, stack_size);
	memset(m->written, false, stack_size);
	memset(m->fault, 0, sizeof(m->fault));
	fill_context(m);
}

void ir_enter_frame(struct ir_machine *m, u32 depth)
{
	u32 bottom = m->areas[IR_STACK].size - (depth + 1) * IR_FRAME_STRIDE;
	bool raw = m->request->door == PJ_DOOR_RAW;

	memset(m->stack + bottom, raw ? 0 : STACK_DIRT, IR_FRAME_STRIDE);
	memset(m->written + bottom, raw, IR_FRAME_STRIDE);
}

struct place {
	enum ir_area_name name;
	u32 offset;
	enum pj_region region;		/* PJ_NO_REGION if the compiler has no name for it */
};

/* Until the compiler has placed the frames, an access must keep within one. */
static bool find_frame(const struct ir_machine *m, u32 size, struct place *place)
{
	u32 limit = m->request->door == PJ_DOOR_RAW ? PJ_FRAME_SIZE : IR_FRAME_STRIDE;
	u32 above = m->areas[IR_STACK].size - place->offset;
	u32 depth = (above - 1) / IR_FRAME_STRIDE;

	above -= depth * IR_FRAME_STRIDE;
	place->region = PJ_FRAME_REGION + depth;
	return size <= above && above <= limit;
}

static bool find(const struct ir_machine *m, u64 address, u32 size, struct place *place)
{
	for (enum ir_area_name name = 0; name < IR_AREAS; name++) {
		const struct ir_area *area = &m->areas[name];
		u64 offset = address - area->address;

		if (offset >= area->size || size > area->size - offset)
			continue;
		*place = (struct place){ name, offset };
		if (name == IR_BUFFER && m->request->door == PJ_DOOR_RAW)
			place->region = PJ_BUFFER;
		else if (name == IR_CONSTANTS)
			place->region = PJ_CONSTANTS_REGION;
		else if (name == IR_GLOBALS)
			place->region = PJ_GLOBALS_REGION;
		return name != IR_STACK || m->ir->stage.native_frame || find_frame(m, size, place);
	}
	return false;
}

/* Before it has guards, the IR faults where the bytecode does. */
static bool passes_unguarded(struct ir_machine *m, const struct ir_node *n, u64 address, u32 size,
			     bool writes)
{
	struct place place;

	if (!find(m, address, size, &place) || !place.region ||
	    place.region > PJ_FRAME_REGION + n->depth || (writes && m->areas[place.name].read_only))
		ir_fault(m, PJ_FAULT_WORD(PJ_FAULT_BOUNDS, n->insn));
	else if (n->op == PJ_ATOMIC && address % size)
		ir_fault(m, PJ_FAULT_WORD(PJ_FAULT_ALIGNMENT, n->insn));
	return !m->ending;
}

static bool must_be_aligned(const struct ir_stage *stage, const struct ir_node *n)
{
	return stage->strict_alignment && !n->may_misalign && (stage->aligned || n->aligned);
}

/* An expansion must not pass the packet's end, even where it would drop the bytes that it read. */
static bool strays_from_packet(const struct heap *heap, u32 offset, u32 size)
{
	const u8 *at = (const u8 *)heap + offset, *head = heap_packet(heap, CONTEXT_HEAD);

	return heap_contains(heap->heads, sizeof(heap->heads), at, 1) &&
	       !heap_contains(head, heap_packet(heap, CONTEXT_END) - head, at, size) &&
	       !heap_contains(head + HEAP_END, HEAP_TAILROOM, at, size);
}

static bool is_shared(const struct ir_machine *m, const struct place *place)
{
	return place->name == IR_MAP || place->name == IR_GLOBALS ||
	       (place->name == IR_BUFFER && ir_heap(m) && place->offset >= offsetof(struct heap, data));
}

static void check_claims(struct ir_machine *m, const struct ir_node *n, const struct place *place)
{
	const struct ir_area *area = &m->areas[place->name];
	const struct ir_stage *stage = &m->ir->stage;

	if (m->in_bounds && place->region && stage->has_regions && !stage->native_frame &&
	    n->regions && !(n->regions & BIT(place->region)))
		ir_wrong(m, n, "a false region", "it touches region %u, which is not among %#x",
			 place->region, n->regions);
	if (is_shared(m, place) && n->private)
		ir_wrong(m, n, "shared memory taken for private", "it touches a map or the globals");
	if (place->name == IR_BUFFER && n->immutable &&
	    memcmp(area->bytes + place->offset, m->packet + place->offset, n->size))
		ir_wrong(m, n, "changed memory taken for immutable", "at byte %u", place->offset);
	if (n->size && must_be_aligned(stage, n) &&
	    (area->address + place->offset) % n->size)
		ir_wrong(m, n, "a misaligned access", "at %#llx", area->address + place->offset);
}

u8 *ir_access(struct ir_machine *m, const struct ir_node *n, u64 address, u32 size, bool reads,
	      bool writes)
{
	struct place place;

	if (!m->ir->stage.guarded && !passes_unguarded(m, n, address, size, writes))
		return NULL;
	address = ir_word(m, address);
	if (!find(m, address, size, &place) || (writes && m->areas[place.name].read_only)) {
		ir_wrong(m, n, writes ? "a store out of bounds" : "a load out of bounds",
			 "%u bytes at %#llx; the buffer is at %#llx, the stack at %#llx", size,
			 address, m->areas[IR_BUFFER].address, m->areas[IR_STACK].address);
		return NULL;
	}
	if (place.name == IR_BUFFER && ir_heap(m) && strays_from_packet(ir_heap(m), place.offset, size))
		ir_wrong(m, n, "an access outside the packet", "%u bytes at %#llx", size, address);
	check_claims(m, n, &place);
	m->globals_accesses += place.name == IR_GLOBALS;
	if (place.name == IR_STACK) {
		if (reads && m->request->door == PJ_DOOR_RAW &&
		    memchr(m->written + place.offset, false, size))
			ir_wrong(m, n, "a load of what the kernel left", "at stack byte %u",
				 place.offset);
		if (writes)
			memset(m->written + place.offset, true, size);
	}
	return m->ending ? NULL : m->areas[place.name].bytes + place.offset;
}

/* Every other walk of a bucket ends in another one, as if its element had just moved there. */
u64 ir_disturb(struct ir_machine *m, const u8 *bytes, u64 value)
{
	const struct heap *heap = ir_heap(m);

	for (u32 map = 0; heap && map < HEAP_MAPS; map++) {
		const u8 *table = heap->maps[map].table;

		if (!is_hash(&heap->layout.maps[map]) ||
		    !heap_contains(table, sizeof(heap->maps->table), bytes, 1) ||
		    heap_get(heap, heap->maps[map].header, MAP_BUCKET_COUNT) == 1)
			continue;
		m->strayed = !m->strayed;
		if (m->strayed)
			return HEAP_NULLS((bytes - table) / heap->layout.bucket_size ^ 1);
	}
	return value;
}
