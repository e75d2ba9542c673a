// SPDX-License-Identifier: GPL-2.0
#include <err.h>

#include "assemble.h"

_Static_assert(sizeof(struct bpf_insn) == sizeof(struct sock_filter), "they share storage");

static void reserve(struct program *program, u32 count)
{
	if (count <= program->capacity)
		return;
	program->capacity = 2 * count;
	program->insns = reallocarray(program->insns, program->capacity, sizeof(*program->insns));
	if (!program->insns)
		err(2, "growing a program");
}

void program_free(struct program *program)
{
	free(program->insns);
	*program = (struct program){};
}

void program_copy(struct program *to, const struct program *from)
{
	reserve(to, from->count + 1);
	memcpy(to->insns, from->insns, from->count * sizeof(*from->insns));
	to->count = from->count;
	to->classic = from->classic;
	to->extended = from->extended;
	to->constants_size = from->constants_size;
	memcpy(to->constants, from->constants, from->constants_size);
	to->globals_size = from->globals_size;
	memcpy(to->globals, from->globals, from->globals_size);
	to->pointer_count = from->pointer_count;
	memcpy(to->pointers, from->pointers, sizeof(to->pointers));
}

void program_adopt(struct program *to, struct pju_program *from)
{
	if (from->constants_size > MAX_TEST_CONSTANTS)
		errx(2, "%u bytes of constants are too many for the tests", from->constants_size);
	if (from->globals_size > MAX_TEST_GLOBALS || from->pointer_count > MAX_TEST_POINTERS)
		errx(2, "the globals or the pointers are too many for the tests");
	reserve(to, from->count + 1);
	memcpy(to->insns, from->insns, from->count * sizeof(*from->insns));
	to->count = from->count;
	to->classic = from->door == PJ_DOOR_CLASSIC;
	to->constants_size = from->constants_size;
	if (from->constants_size)
		memcpy(to->constants, from->constants, from->constants_size);
	to->globals_size = from->globals_size;
	if (from->globals_size)
		memcpy(to->globals, from->globals, from->globals_size);
	for (to->pointer_count = 0; to->pointer_count < from->pointer_count; to->pointer_count++)
		to->pointers[to->pointer_count] = from->pointers[to->pointer_count];
	pju_program_free(from);
}

u32 emit(struct program *program, u8 code, u8 dst, u8 src, s16 off, s32 imm)
{
	reserve(program, program->count + 1);
	program->insns[program->count] = (struct bpf_insn){ code, dst, src, off, imm };
	return program->count++;
}

u32 emit_wide(struct program *program, u8 dst, u64 value)
{
	emit(program, WIDE_LOAD, dst, 0, 0, value);
	return emit(program, 0, 0, 0, 0, value >> 32) - 1;
}

u32 emit_constants_pointer(struct program *program, u8 dst, u32 offset)
{
	emit(program, WIDE_LOAD, dst, BPF_PSEUDO_MAP_IDX_VALUE, 0, 0);
	return emit(program, 0, 0, 0, 0, offset) - 1;
}

u32 emit_globals_pointer(struct program *program, u8 dst, u32 offset)
{
	u32 at = emit_constants_pointer(program, dst, offset);

	program->insns[at].imm = PREDJIT_DATA_GLOBALS;
	return at;
}

u32 emit_classic(struct program *program, u16 code, u8 jt, u8 jf, u32 k)
{
	reserve(program, program->count + 1);
	program->classic = true;
	program->filter[program->count] = (struct sock_filter){ code, jt, jf, k };
	return program->count++;
}

void append_listing(struct program *program, const struct listing *listing)
{
	reserve(program, program->count + listing->count);
	memcpy(program->insns + program->count, listing->insns,
	       listing->count * sizeof(*program->insns));
	program->count += listing->count;
	program->classic = listing->classic;
}

bool insn_has_target(const struct bpf_insn *insn)
{
	if (loads_callback(insn))
		return true;
	if (insn->code == CALL)
		return insn->src_reg == BPF_PSEUDO_CALL;
	return (BPF_CLASS(insn->code) == BPF_JMP || BPF_CLASS(insn->code) == BPF_JMP32) &&
	       insn->code != EXIT;
}

static bool target_in_imm(const struct bpf_insn *insn)
{
	return insn->code == CALL || insn->code == LONG_GOTO || loads_callback(insn);
}

s64 insn_target(const struct program *program, u32 at)
{
	const struct bpf_insn *insn = &program->insns[at];

	return (s64)at + 1 + (target_in_imm(insn) ? insn->imm : insn->off);
}

void insn_set_target(struct program *program, u32 at, u32 target)
{
	struct bpf_insn *insn = &program->insns[at];

	if (target_in_imm(insn))
		insn->imm = target - at - 1;
	else
		insn->off = target - at - 1;
}

u32 access_bytes(u8 code)
{
	static const u8 bytes[] = { 4, 2, 1, 8 };

	return bytes[BPF_SIZE(code) >> 3];
}

u8 size_code(u32 bytes)
{
	return bytes == 1 ? BPF_B : bytes == 2 ? BPF_H : bytes == 4 ? BPF_W : BPF_DW;
}

/* The distance of a jump once @count instructions from @first have gone. */
static s64 shortened(u32 at, s64 distance, u32 first, u32 count)
{
	s64 target = at + 1 + distance;

	if (target > first)
		target -= min_t(s64, count, target - first);
	return target - (at < first ? at : at - count) - 1;
}

void program_delete(struct program *program, u32 first, u32 count)
{
	for (u32 at = 0; at < program->count; at++) {
		struct sock_filter *step = &program->filter[at];
		struct bpf_insn *insn = &program->insns[at];

		if (at - first < count)
			continue;
		if (program->classic && step->code == GOTO) {
			step->k = shortened(at, (s32)step->k, first, count);
		} else if (program->classic && BPF_CLASS(step->code) == BPF_JMP) {
			step->jt = shortened(at, step->jt, first, count);
			step->jf = shortened(at, step->jf, first, count);
		} else if (!program->classic && insn_has_target(insn)) {
			if (target_in_imm(insn))
				insn->imm = shortened(at, insn->imm, first, count);
			else
				insn->off = shortened(at, insn->off, first, count);
		}
	}
	program->count -= count;
	memmove(program->insns + first, program->insns + first + count,
		(program->count - first) * sizeof(*program->insns));
}

void store_bytes(u8 *at, u32 size, bool big_endian, u64 value)
{
	for (u32 i = 0; i < size; i++, value >>= 8)
		at[big_endian ? size - 1 - i : i] = value;
}
