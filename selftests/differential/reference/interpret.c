// SPDX-License-Identifier: GPL-2.0
/* The reference interpreter for eBPF: instructions, calls and the run as a whole. */
#include "interpreter.h"
#include "mock_chain.h"

const char *const excuse_names[EXCUSES] = {
	[EXCUSE_RETURNED_ADDRESS] = "only the result, an address",
	[EXCUSE_STORED_ADDRESS] = "only the bytes of a stored address",
	[EXCUSE_ADDRESS_BITS] = "an address's own bits",
	[EXCUSE_ORDER] = "the order of two objects",
	[EXCUSE_NO_POINTER] = "an access through no pointer",
	[EXCUSE_DEAD_FRAME] = "a dead frame",
	[EXCUSE_OTHER_FRAME] = "an overrun towards another frame or block",
	[EXCUSE_LIMITED_FRAMES] = "frames that were cut down to fit",
	[EXCUSE_HELPER] = "a real helper's result",
	[EXCUSE_UNVERIFIABLE] = "what Linux would not verify",
	[EXCUSE_TOO_LONG] = "too many steps",
	[EXCUSE_BUDGET] = "a budget that may run out",
};

static bool end(struct state *s, enum ending how, enum excuse why)
{
	if (!s->done) {
		s->outcome->ending = how;
		s->outcome->excuse = why;
	}
	s->done = true;
	return false;
}

bool excuse(struct state *s, enum excuse why)
{
	return end(s, ENDING_UNSPECIFIED, why);
}

bool fault(struct state *s, enum pj_fault kind)
{
	if (s->machine->boost)
		return excuse(s, EXCUSE_UNVERIFIABLE);
	s->outcome->fault = PJ_FAULT_WORD(kind, s->pc);
	return end(s, ENDING_FAULTED, EXCUSE_NONE);
}

static bool malformed(struct state *s)
{
	return end(s, ENDING_MALFORMED, EXCUSE_NONE);
}

static struct value unset(const struct state *s)
{
	return s->machine->boost ? unknown(EXCUSE_UNVERIFIABLE) : number(0);
}

static struct value operand(const struct state *s, const struct bpf_insn *insn)
{
	return BPF_SRC(insn->code) == BPF_X ? s->regs[insn->src_reg] : number(insn->imm);
}

static u64 number_in(struct state *s, u8 reg)
{
	if (!is_number(s->regs[reg]))
		excuse(s, EXCUSE_UNVERIFIABLE);
	return s->regs[reg].number;
}

static u64 change(struct state *s, struct value address, u32 size, u64 (*how)(u8 *bytes, u32 size))
{
	u8 *bytes = plain_bytes(s, address, size, true);

	return bytes ? how(bytes, size) : 0;
}

static u64 follow(struct state *s, struct value address)
{
	const u8 *bytes = plain_bytes(s, read_pointer(s, address), MOCK_FOLLOWED_SIZE, false);

	return bytes ? mock_digest(bytes) : 0;
}

/* After a bad handle the run is over, and any map will do. */
static const struct mock_map_shape *map_in(struct state *s, u8 reg)
{
	const struct mock_map_shape *map = mock_map_at(number_in(s, reg));

	if (!map)
		excuse(s, EXCUSE_UNVERIFIABLE);
	return map ?: mock_maps;
}

static u64 map_lookup(struct state *s, const struct mock_map_shape *map, struct value key)
{
	const u8 *bytes = plain_bytes(s, key, map->key_size, false);

	return bytes ? mock_map_lookup(map, bytes, s->machine->big_endian) : 0;
}

static u64 heap_number(struct heap_call *call, u32 index)
{
	return number_in(call->owner, BPF_REG_1 + index);
}

static u8 *heap_bytes(struct heap_call *call, u32 index, u32 size, bool writes)
{
	struct state *s = call->owner;
	struct value address = s->regs[BPF_REG_1 + index];

	return writes ? output_bytes(s, address, size) : plain_bytes(s, address, size, false);
}

static u64 call_on_heap(struct state *s, enum mock_callee callee)
{
	struct heap_call call = { heap_of(s), s, heap_number, heap_bytes };
	u64 result = heap_call(&call, callee);

	return call.invalid ? excuse(s, EXCUSE_UNVERIFIABLE) : result;
}

static u64 call_mock(struct state *s, s32 callee)
{
	if (heap_of(s) && heap_takes(heap_of(s), callee, s->regs[1].number))
		return call_on_heap(s, callee);
	switch (callee) {
	case MOCK_MIX_ALL:
		return mock_mix_all(number_in(s, 1), number_in(s, 2), number_in(s, 3),
				    number_in(s, 4), number_in(s, 5));
	case MOCK_MIX_SOME:
		return mock_mix_some(number_in(s, 1), number_in(s, 3), number_in(s, 4));
	case MOCK_WRITE_VALUE:
		return change(s, s->regs[3], map_in(s, 1)->value_size, mock_scribble);
	case MOCK_STIR:
		return change(s, s->regs[2], number_in(s, 3), mock_stir);
	case MOCK_LOOKUP:
		return mock_lookup(s->outcome->map, number_in(s, 1));
	case MOCK_MAP_LOOKUP:
		return map_lookup(s, map_in(s, 1), s->regs[2]);
	case MOCK_FOLLOW:
		return follow(s, s->regs[1]);
	case MOCK_KEEP:
	case MOCK_UNKNOWN_KEEP:
		return keep_callback(s);
	case MOCK_UNKNOWN:
		return mock_sequence(s->helper_calls++);
	default:
		return excuse(s, EXCUSE_UNVERIFIABLE);
	}
}

static struct value call_helper(struct state *s, s32 helper)
{
	u64 result = 0;

	if (boosts_on_mock(s->machine))
		result = call_mock(s, helper);
	else if (helper == BPF_FUNC_ktime_get_ns || helper == BPF_FUNC_ktime_get_coarse_ns)
		result = mock_sequence(s->helper_calls++);
	else if (helper == BPF_FUNC_get_prandom_u32)
		result = (u32)mock_sequence(s->helper_calls++);
	else if (helper == BPF_FUNC_get_smp_processor_id)
		result = MOCK_CPU;
	else
		malformed(s);
	return s->machine->real_kernel ? unknown(EXCUSE_HELPER) : number(result);
}

static void clear_arguments(struct state *s)
{
	for (int reg = BPF_REG_1; reg <= BPF_REG_5; reg++)
		s->regs[reg] = unset(s);
}

static void push_frame(struct state *s)
{
	struct memory *memory = &s->memories[FIRST_FRAME + s->depth];
	struct frame *frame = &s->frames[s->depth];

	memory->region = FIRST_FRAME + s->depth++ + CALL_STRIDE * s->calls++;
	memory->bytes = frame->bytes;
	memory->size = PJ_FRAME_SIZE;
	clear_frame(s, memory);
	memcpy(frame->saved, s->regs, sizeof(s->regs));
	frame->return_to = s->pc + 1;
	frame->iteration.helper = 0;
	s->regs[0] = unset(s);
	for (int reg = BPF_REG_6; reg <= BPF_REG_9; reg++)
		s->regs[reg] = unset(s);
	s->regs[BPF_REG_10] = pointer(memory->region, PJ_FRAME_SIZE);
}

static void finish(struct state *s, struct value result)
{
	if (is_number(result))
		s->outcome->result = s->machine->boost ? (u32)result.number : result.number;
	else if (s->machine->boost)
		excuse(s, result.unknown ?: EXCUSE_UNVERIFIABLE);
	end(s, ENDING_RETURNED, is_number(result) ? EXCUSE_NONE : EXCUSE_RETURNED_ADDRESS);
}

/* Returns the instruction to run next. */
static u32 iterate(struct state *s, struct iteration it)
{
	clear_arguments(s);
	if (s->done || !next_iteration(s, &it))
		return it.call + 1;
	if (s->depth == PJ_MAX_CALL_DEPTH)
		return malformed(s);
	push_frame(s);
	s->frames[s->depth - 1].iteration = it;
	return it.callback;
}

static u32 pop_frame(struct state *s)
{
	struct frame *frame = &s->frames[--s->depth];

	s->memories[FIRST_FRAME + s->depth].region = 0;
	for (int reg = BPF_REG_6; reg <= BPF_REG_10; reg++)
		s->regs[reg] = frame->saved[reg];
	clear_arguments(s);
	if (!s->depth)
		finish(s, s->regs[0]);
	if (!frame->iteration.helper)
		return frame->return_to;
	if (number_in(s, BPF_REG_0))
		frame->iteration.count = frame->iteration.index;
	return iterate(s, frame->iteration);
}

/* A tail call that is taken returns the target's result from the function that makes it. */
static s64 tail_call(struct state *s)
{
	u32 context = number_in(s, 1), key = number_in(s, 3), engine = s->machine->engine;
	u32 slots = MOCK_SLOTS(number_in(s, 2) == MOCK_ARRAY_AT(1));

	clear_arguments(s);
	s->regs[0] = unset(s);
	if (s->tail_calls == MOCK_TAIL_CALL_LIMIT)
		return s->pc + 1;
	if (key >= slots || key == MOCK_EMPTY_SLOT) {
		if (engine & (key >= slots ? MOCK_COUNTS_BAD_KEY : MOCK_COUNTS_EMPTY_SLOT))
			s->tail_calls++;
		return s->pc + 1;
	}
	s->tail_calls++;
	s->regs[0] = number(mock_target(context, key, key % 2, &s->tail_calls));
	return pop_frame(s);
}

/* This and step() return the instruction to run next. */
static s64 transfer(struct state *s, const struct bpf_insn *insn)
{
	if (insn->code == EXIT)
		return pop_frame(s);
	if (insn->code != CALL) {
		bool taken = BPF_OP(insn->code) == BPF_JA ||
			     decide(s, insn->code, s->regs[insn->dst_reg], operand(s, insn));

		if (BPF_OP(insn->code) != BPF_JA)
			check_operands(s, insn);
		s->outcome->trips += insn_target(s->program, s->pc) <= s->pc;
		return taken ? insn_target(s->program, s->pc) : s->pc + 1;
	}
	if (is_trap(insn))
		return boosts_on_mock(s->machine) ? malformed(s) : fault(s, PJ_FAULT_TRAP);
	if (!insn->src_reg && boosts_on_mock(s->machine) && mock_calls_back(insn->imm))
		return iterate(s, start_iteration(s, insn->imm));
	if (!insn->src_reg && insn->imm == MOCK_TAIL_CALL && s->machine->engine)
		return tail_call(s);
	if (insn->src_reg != BPF_PSEUDO_CALL) {
		s->regs[0] = call_helper(s, insn->imm);
		clear_arguments(s);
		return s->pc + 1;
	}
	if (s->depth == PJ_MAX_CALL_DEPTH)
		return malformed(s);
	push_frame(s);
	return insn_target(s->program, s->pc);
}

static s64 step(struct state *s)
{
	const struct bpf_insn *insn = &s->program->insns[s->pc];
	struct value *dst = &s->regs[insn->dst_reg];

	switch (BPF_CLASS(insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		check_operands(s, insn);
		*dst = compute(s, insn, *dst, operand(s, insn));
		return s->pc + 1;
	case BPF_LD:
		if (loads_callback(insn)) {
			*dst = pointer(CODE, insn_target(s->program, s->pc));
			return boosts_on_mock(s->machine) ? s->pc + 2 : malformed(s);
		}
		*dst = insn->src_reg ? pointer(data_region(insn->imm), (u32)insn[1].imm) :
				       number((u64)insn[1].imm << 32 | (u32)insn->imm);
		return s->pc + 2;
	case BPF_LDX:
	case BPF_ST:
	case BPF_STX:
		access_memory(s, insn);
		return s->pc + 1;
	default:
		return transfer(s, insn);
	}
}

static bool may_run(struct state *s)
{
	u32 *checked = &s->checked[s->pc % ARRAY_SIZE(s->checked)];

	if (*checked != s->pc + 1 && !well_formed(s->program, s->pc))
		return false;
	*checked = s->pc + 1;
	return true;
}

void interpret(const struct machine *machine, const struct program *program, u8 *buffer,
	       u32 length, u32 misalignment, struct outcome *outcome)
{
	struct frame frames[PJ_MAX_CALL_DEPTH];
	u8 frozen[MOCK_FROZEN_SIZE];
	struct state s = {
		.machine = machine,
		.program = program,
		.outcome = outcome,
		.misalignment = misalignment,
		.tail_calls = mock_first_count(length),
		.frames = frames,
		.memories = {
			[BUFFER] = { BUFFER, buffer, length },
			[CONSTANTS] = { CONSTANTS, (u8 *)program->constants,
					program->constants_size },
			[GLOBALS] = { GLOBALS, outcome->globals, program->globals_size },
			[CONTEXT] = { CONTEXT, outcome->context, MOCK_CONTEXT_SIZE },
			[MAP] = { MAP, outcome->map, MOCK_MAP_SIZE },
			[FROZEN] = { FROZEN, frozen, MOCK_FROZEN_VALUES },
		},
	};

	*outcome = (struct outcome){ .globals_size = program->globals_size };
	memcpy(outcome->globals, program->globals, program->globals_size);
	store_first_pointers(&s);
	mock_fill(outcome->context, outcome->map);
	mock_fill_frozen(frozen, machine->word_bits / 8, machine->big_endian);
	push_frame(&s);
	clear_arguments(&s);
	s.regs[1] = pointer(boosts_on_mock(machine) ? CONTEXT : BUFFER, 0);
	if (heap_of(&s))
		s.regs[1] = number(heap_address(heap_of(&s), heap_of(&s)->context));
	s.regs[2] = boosts_on_mock(machine) ? unset(&s) : number(length);

	for (s64 next = 0; !s.done; outcome->steps++) {
		s.pc = next;
		if (next < 0 || next >= program->count || !may_run(&s))
			malformed(&s);
		else if (outcome->steps == machine->max_steps)
			end(&s, ENDING_TOO_LONG, EXCUSE_TOO_LONG);
		else
			next = step(&s);
		outcome->completed_watched |= s.pc == machine->watched_insn && !s.done;
	}
	release_memory(&s);
}
