// SPDX-License-Identifier: GPL-2.0
/*
 * The reference interpreter for eBPF. It never sees an address: a value is a
 * number plus a multiple of where some region starts. So it knows which region
 * each access belongs to, and it notices when a program's behaviour would
 * depend on an address, which lets the tests run any program at all.
 */
#include "interpret.h"

/* The kernel's verifier keeps every pointer this close to its region. */
#define MAX_VERIFIED_OFFSET (1 << 29)

/* Each call's frame gets a new number from FIRST_FRAME up. */
enum { BUFFER = 1, CONSTANTS, CONTEXT, MAP, FIRST_FRAME };

struct value {
	u64 number;
	u32 region;
	s8 weight;		/* of the region's address; 1 in a pointer */
	bool truncated;		/* the sum is cut to 32 bits */
	bool unknown;
};

static const struct value unknown = { .unknown = true };

struct frame {
	u32 region, return_to;
	struct value saved[BPF_REG_10 + 1];
	u8 bytes[PJ_FRAME_SIZE];
	bool hidden[PJ_FRAME_SIZE];		/* the byte is not a plain number */
	struct value spills[PJ_FRAME_SIZE / 8];	/* weight 0 where there is none */
};

struct state {
	const struct machine *machine;
	const struct program *program;
	struct outcome *outcome;
	u8 *buffer;
	u32 length, misalignment;
	u32 pc, depth, next_region, helper_calls;
	bool done;
	u32 checked[64];	/* one past some instructions known to be well formed */
	struct value regs[BPF_REG_10 + 1];
	struct frame frames[PJ_MAX_CALL_DEPTH];
};

struct place {
	u8 *bytes;
	u32 offset;
	u8 misalignment;
	struct frame *frame;
};

static struct value number(u64 n)
{
	return (struct value){ .number = n };
}

static struct value pointer(u32 region, u64 offset)
{
	return (struct value){ .number = offset, .region = region, .weight = 1 };
}

static bool is_number(struct value v)
{
	return !v.unknown && !v.weight;
}

static bool is_pointer(struct value v)
{
	return !v.unknown && v.weight == 1 && !v.truncated;
}

static struct value unset(const struct state *s)
{
	return s->machine->boost ? unknown : number(0);
}

static bool end(struct state *s, enum ending ending)
{
	if (!s->done)
		s->outcome->ending = ending;
	s->done = true;
	return false;
}

static bool fault(struct state *s, enum pj_fault kind)
{
	if (s->machine->boost)
		return end(s, ENDING_UNSPECIFIED);
	s->outcome->fault = PJ_FAULT_WORD(kind, s->pc);
	return end(s, ENDING_FAULTED);
}

/* The one thing that a program may learn of an address. */
static u32 misalignment(const struct state *s, u32 region)
{
	return region == BUFFER ? s->misalignment : 0;
}

static struct value operand(const struct state *s, const struct bpf_insn *insn)
{
	return BPF_SRC(insn->code) == BPF_X ? s->regs[insn->src_reg] : number(insn->imm);
}

static struct value alu(struct state *s, const struct bpf_insn *insn)
{
	struct value a = s->regs[insn->dst_reg], b = operand(s, insn), result = {};
	bool wide = BPF_CLASS(insn->code) == BPF_ALU64;
	u8 op = BPF_OP(insn->code);

	if (op == BPF_MOV)
		a = number(0);
	if (op == BPF_END)
		b = number(0);
	result.number = evaluate_alu(insn, a.number, b.number, s->machine->big_endian);
	if (is_number(a) && is_number(b))
		return result;
	if (op == BPF_MOV && wide && !insn->off)
		return b;
	if (op == BPF_AND && is_pointer(a) && is_number(b) && b.number < 8 && !s->machine->boost)
		return number((a.number + misalignment(s, a.region)) & b.number);
	if (a.unknown || b.unknown || insn->off || (wide && (a.truncated || b.truncated)) ||
	    (a.weight && b.weight && a.region != b.region))
		return unknown;

	if (op == BPF_ADD || op == BPF_MOV)
		result.weight = a.weight + b.weight;
	else if (op == BPF_SUB)
		result.weight = a.weight - b.weight;
	else if (op == BPF_NEG || (op == BPF_XOR && !b.weight && b.number == U64_MAX))
		result.weight = -a.weight;
	else
		return unknown;
	if (!result.weight)
		return result;
	result.region = a.weight ? a.region : b.region;
	result.truncated = !wide;
	if (s->machine->boost &&
	    (!is_pointer(result) || result.number + MAX_VERIFIED_OFFSET > 2 * MAX_VERIFIED_OFFSET))
		end(s, ENDING_UNSPECIFIED);
	return abs(result.weight) > 2 ? unknown : result;
}

/*
 * Decides a 64-bit compare of two pointers into one region, or of a pointer and
 * a number, if it comes out the same wherever the region may lie.
 */
static bool compare_pointers(const struct state *s, u8 code, struct value a, struct value b,
			     bool *holds)
{
	u32 region = a.weight ? a.region : b.region;
	u32 size = region == CONSTANTS ? s->program->constants_size : PJ_FRAME_SIZE;
	u64 top = U64_MAX >> (64 - s->machine->word_bits);
	u64 lowest = region == BUFFER ? PJ_LOW_GAP : 1;
	u64 highest = top - (region == BUFFER ? PJ_HIGH_GAP : size);
	u64 a_low = a.number + a.weight * lowest, a_high = a.number + a.weight * highest;
	u64 b_low = b.number + b.weight * lowest, b_high = b.number + b.weight * highest;
	u8 op = BPF_OP(code);
	bool is_signed = op == BPF_JSGT || op == BPF_JSGE || op == BPF_JSLT || op == BPF_JSLE;
	u8 below = BPF_JMP | (is_signed ? BPF_JSLT : BPF_JLT);

	if (evaluate_condition(below, a_high, a_low) || evaluate_condition(below, b_high, b_low))
		return false;
	*holds = evaluate_condition(code, a_low, b_low);
	return (a.weight && b.weight) || evaluate_condition(below, a_high, b_low) ||
	       evaluate_condition(below, b_high, a_low);
}

static bool condition(struct state *s, const struct bpf_insn *insn)
{
	struct value a = s->regs[insn->dst_reg], b = operand(s, insn);
	bool holds = evaluate_condition(insn->code, a.number, b.number);
	u8 op = BPF_OP(insn->code);

	if (op == BPF_JA || (is_number(a) && is_number(b)))
		return holds;
	if (op == BPF_JSET || !(is_number(a) || is_pointer(a)) ||
	    !(is_number(b) || is_pointer(b)) || (a.weight && b.weight && a.region != b.region))
		return end(s, ENDING_UNSPECIFIED);
	if (a.weight && b.weight && (op == BPF_JEQ || op == BPF_JNE))
		return holds;
	if (BPF_CLASS(insn->code) == BPF_JMP32 || !compare_pointers(s, insn->code, a, b, &holds))
		return end(s, ENDING_UNSPECIFIED);
	return holds;
}

static bool locate(struct state *s, struct value base, s16 off, u32 size, bool writes,
		   struct place *place)
{
	u64 offset = base.number + off;
	u32 limit = 0;

	if (is_number(base) && boosts_on_mock(s->machine)) {
		base = pointer(MAP, 0);
		offset -= MOCK_MAP_ADDRESS;
	}
	if (is_number(base) && offset < PJ_LOW_GAP)
		return fault(s, PJ_FAULT_BOUNDS);
	if (!is_pointer(base))
		return end(s, ENDING_UNSPECIFIED);

	*place = (struct place){ .offset = offset };
	if (base.region == BUFFER) {
		place->bytes = s->buffer;
		limit = s->length;
	} else if (base.region == CONSTANTS) {
		place->bytes = (u8 *)s->program->constants;
		limit = writes ? 0 : s->program->constants_size;
	} else if (base.region == CONTEXT) {
		place->bytes = s->outcome->context;
		limit = offset < MOCK_CONTEXT_PLAIN ? 0 : MOCK_CONTEXT_SIZE;
	} else if (base.region == MAP) {
		place->bytes = s->outcome->map;
		limit = MOCK_MAP_SIZE;
	} else {
		for (u32 i = 0; i < s->depth; i++)
			if (s->frames[i].region == base.region)
				place->frame = &s->frames[i];
		if (!place->frame)
			return end(s, ENDING_UNSPECIFIED);
		place->bytes = place->frame->bytes;
		limit = PJ_FRAME_SIZE;
	}
	if (offset > limit || size > limit - offset) {
		/* A guard accepts every frame that the compiler cannot rule out. */
		if (place->frame && s->depth > 1 && !s->machine->traceable &&
		    offset + PJ_MAX_NATIVE_FRAME < 2 * PJ_MAX_NATIVE_FRAME + PJ_FRAME_SIZE)
			return end(s, ENDING_UNSPECIFIED);
		return fault(s, PJ_FAULT_BOUNDS);
	}
	place->misalignment = offset + misalignment(s, base.region);
	place->bytes += offset;
	return true;
}

static bool locate_access(struct state *s, const struct bpf_insn *insn, struct place *place)
{
	bool writes = BPF_CLASS(insn->code) != BPF_LDX;
	struct value base = s->regs[writes ? insn->dst_reg : insn->src_reg];
	u32 size = access_bytes(insn->code);

	if (!locate(s, base, insn->off, size, writes, place))
		return false;
	if (s->machine->boost && s->machine->strict_alignment && place->misalignment % size)
		return end(s, ENDING_UNSPECIFIED);
	return true;
}

static bool is_hidden(const struct place *place, u32 size)
{
	return place->frame && memchr(place->frame->hidden + place->offset, true, size);
}

static struct value read_place(const struct state *s, const struct place *place, u32 size)
{
	if (!is_hidden(place, size))
		return number(pju_read_integer(place->bytes, size, s->machine->big_endian));
	if (size == 8 && place->offset % 8 == 0 && place->frame->spills[place->offset / 8].weight)
		return place->frame->spills[place->offset / 8];
	return unknown;
}

static void write_place(struct state *s, const struct place *place, u32 size, struct value v)
{
	bool fills_slot = size == 8 && place->offset % 8 == 0;
	struct frame *frame = place->frame;

	store_bytes(place->bytes, size, s->machine->big_endian, v.number);
	if (frame) {
		memset(frame->hidden + place->offset, !is_number(v), size);
		frame->spills[(place->offset + size - 1) / 8] = unknown;
		frame->spills[place->offset / 8] = fills_slot ? v : unknown;
	} else if (!is_number(v)) {
		end(s, ENDING_UNSPECIFIED);
	}
}

static struct value load(struct state *s, const struct bpf_insn *insn)
{
	struct value base = s->regs[insn->src_reg], v;
	u64 offset = base.number + insn->off;
	u32 size = access_bytes(insn->code);
	struct place place;

	if (is_pointer(base) && base.region == CONTEXT && size * 8 == s->machine->word_bits &&
	    (offset == MOCK_CONTEXT_DATA || offset == MOCK_CONTEXT_END))
		return pointer(BUFFER, offset == MOCK_CONTEXT_END ? s->length : 0);
	if (!locate_access(s, insn, &place))
		return unknown;
	v = read_place(s, &place, size);
	if (BPF_MODE(insn->code) == BPF_MEMSX)
		v.number = sign_extend64(v.number, 8 * size - 1);
	return v;
}

static void atomic(struct state *s, const struct bpf_insn *insn, const struct place *place)
{
	struct bpf_insn op = { .code = BPF_ALU64 | BPF_OP(insn->imm) };
	u32 size = access_bytes(insn->code);
	struct value old = read_place(s, place, size), new = s->regs[insn->src_reg];
	bool compares = insn->imm == BPF_CMPXCHG;

	if (place->misalignment % size) {
		fault(s, PJ_FAULT_ALIGNMENT);
		return;
	}
	if (!is_number(old) || !is_number(new) || (compares && !is_number(s->regs[0]))) {
		end(s, ENDING_UNSPECIFIED);
		return;
	}
	if (compares && old.number != (s->regs[0].number & (size == 8 ? U64_MAX : U32_MAX)))
		new = old;
	else if (!compares && insn->imm != BPF_XCHG)
		new.number = evaluate_alu(&op, old.number, new.number, false);
	write_place(s, place, size, new);
	if (insn->imm & BPF_FETCH)
		s->regs[compares ? 0 : insn->src_reg] = old;
}

static void store(struct state *s, const struct bpf_insn *insn)
{
	u32 size = access_bytes(insn->code);
	struct place place;

	if (!locate_access(s, insn, &place))
		return;
	if (BPF_MODE(insn->code) == BPF_ATOMIC)
		atomic(s, insn, &place);
	else
		write_place(s, &place, size, BPF_CLASS(insn->code) == BPF_ST ?
			    number(insn->imm) : s->regs[insn->src_reg]);
}

static struct value stir(struct state *s, struct value at, struct value size)
{
	struct place place;

	if (is_number(size) && locate(s, at, 0, size.number, true, &place) &&
	    !is_hidden(&place, size.number))
		return number(mock_stir(place.bytes, size.number));
	return unknown;
}

static struct value call_mock(struct state *s, s32 callee)
{
	const struct value *r = s->regs;
	bool some = is_number(r[1]) && is_number(r[3]) && is_number(r[4]);
	struct value result = unknown;

	if (callee == MOCK_MIX_ALL && some && is_number(r[2]) && is_number(r[5]))
		result = number(mock_mix_all(r[1].number, r[2].number, r[3].number, r[4].number,
					     r[5].number));
	else if (callee == MOCK_MIX_SOME && some)
		result = number(mock_mix_some(r[1].number, r[3].number, r[4].number));
	else if (callee == MOCK_STIR_8)
		result = stir(s, r[1], number(8));
	else if (callee == MOCK_STIR)
		result = stir(s, r[2], r[3]);
	else if (callee == MOCK_LOOKUP && is_number(r[1]))
		result = number(mock_lookup(s->outcome->map, r[1].number));
	if (result.unknown)
		end(s, ENDING_UNSPECIFIED);
	return result;
}

static struct value call_helper(struct state *s, s32 helper)
{
	u64 result = 0;

	if (helper == BPF_FUNC_ktime_get_ns)
		result = mock_sequence(s->helper_calls++);
	else if (helper == BPF_FUNC_get_prandom_u32)
		result = (u32)mock_sequence(s->helper_calls++);
	else if (helper == BPF_FUNC_get_smp_processor_id)
		result = MOCK_CPU;
	else
		end(s, ENDING_MALFORMED);
	return s->machine->real_kernel ? unknown : number(result);
}

static void clear_arguments(struct state *s)
{
	for (int reg = BPF_REG_1; reg <= BPF_REG_5; reg++)
		s->regs[reg] = unset(s);
}

static void push_frame(struct state *s)
{
	struct frame *frame = &s->frames[s->depth++];

	memset(frame, 0, sizeof(*frame));
	memset(frame->hidden, s->machine->boost, sizeof(frame->hidden));
	memcpy(frame->saved, s->regs, sizeof(s->regs));
	frame->region = s->next_region++;
	frame->return_to = s->pc + 1;
	s->regs[0] = unset(s);
	for (int reg = BPF_REG_6; reg <= BPF_REG_9; reg++)
		s->regs[reg] = unset(s);
	s->regs[BPF_REG_10] = pointer(frame->region, PJ_FRAME_SIZE);
}

static u32 pop_frame(struct state *s)
{
	const struct frame *frame = &s->frames[--s->depth];

	for (int reg = BPF_REG_6; reg <= BPF_REG_10; reg++)
		s->regs[reg] = frame->saved[reg];
	clear_arguments(s);
	if (!s->depth) {
		s->outcome->result = s->machine->boost ? (u32)s->regs[0].number : s->regs[0].number;
		end(s, is_number(s->regs[0]) ? ENDING_RETURNED : ENDING_UNSPECIFIED);
	}
	return frame->return_to;
}

/* This and step() return the instruction to run next. */
static s64 transfer(struct state *s, const struct bpf_insn *insn)
{
	if (insn->code == EXIT)
		return pop_frame(s);
	if (insn->code != CALL)
		return condition(s, insn) ? insn_target(s->program, s->pc) : s->pc + 1;
	if (insn->src_reg != BPF_PSEUDO_CALL) {
		s->regs[0] = (boosts_on_mock(s->machine) ? call_mock : call_helper)(s, insn->imm);
		clear_arguments(s);
		return s->pc + 1;
	}
	if (s->depth == PJ_MAX_CALL_DEPTH)
		return end(s, ENDING_MALFORMED);
	push_frame(s);
	return insn_target(s->program, s->pc);
}

static s64 step(struct state *s)
{
	const struct bpf_insn *insn = &s->program->insns[s->pc];

	switch (BPF_CLASS(insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		s->regs[insn->dst_reg] = alu(s, insn);
		break;
	case BPF_LD:
		s->regs[insn->dst_reg] = insn->src_reg ? pointer(CONSTANTS, (u32)insn[1].imm) :
					 number((u64)insn[1].imm << 32 | (u32)insn->imm);
		return s->pc + 2;
	case BPF_LDX:
		s->regs[insn->dst_reg] = load(s, insn);
		break;
	case BPF_ST:
	case BPF_STX:
		store(s, insn);
		break;
	default:
		return transfer(s, insn);
	}
	return s->pc + 1;
}

/* No less than the program's length once every call is inlined. */
static u64 inlined_length_bound(const struct program *program)
{
	u64 calls = 0;

	for (u32 at = 0; at < program->count; at++)
		calls += program->insns[at].code == CALL && program->insns[at].src_reg;
	return min_t(u64, (u64)program->count << min_t(u64, calls, 20), PJ_MAX_INSNS);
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
	struct state s = {
		.machine = machine,
		.program = program,
		.outcome = outcome,
		.buffer = buffer,
		.length = length,
		.misalignment = misalignment,
		.next_region = FIRST_FRAME,
	};
	u32 steps = 0;

	*outcome = (struct outcome){};
	mock_fill(outcome->context, outcome->map);
	push_frame(&s);
	clear_arguments(&s);
	s.regs[1] = pointer(boosts_on_mock(machine) ? CONTEXT : BUFFER, 0);
	s.regs[2] = boosts_on_mock(machine) ? unknown : number(length);

	for (s64 next = 0; !s.done; steps++) {
		s.pc = next;
		if (next < 0 || next >= program->count || !may_run(&s))
			end(&s, ENDING_MALFORMED);
		else if (steps == machine->max_steps)
			end(&s, ENDING_TOO_LONG);
		else
			next = step(&s);
		outcome->completed_watched |= s.pc == machine->watched_insn && !s.done;
	}
	outcome->may_exhaust_budget = steps * inlined_length_bound(program) >= PJ_LOOP_BUDGET;
}
