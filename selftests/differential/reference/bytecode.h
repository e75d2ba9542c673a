/* SPDX-License-Identifier: GPL-2.0 */
/* Programs as the tests hold, edit and print them. */
#ifndef DIFFERENTIAL_BYTECODE_H
#define DIFFERENTIAL_BYTECODE_H

#include "mock.h"
#include "program.h"

#define WIDE_LOAD	(BPF_LD | BPF_IMM | BPF_DW)
#define CALL		(BPF_JMP | BPF_CALL)
#define EXIT		(BPF_JMP | BPF_EXIT)
#define GOTO		(BPF_JMP | BPF_JA)
#define LONG_GOTO	(BPF_JMP32 | BPF_JA)

#define MAX_TEST_CONSTANTS 4096
#define MAX_TEST_POINTERS 16

/* Start from all zeroes. A classic program has a filter in place of insns. */
struct program {
	union {
		struct bpf_insn *insns;
		struct sock_filter *filter;
	};
	u32 count, capacity;
	bool classic;
	bool extended;			/* a classic one that may jump backward, under a budget */
	u32 constants_size;
	u8 constants[MAX_TEST_CONSTANTS];
	u32 globals_size, pointer_count;
	u8 globals[MAX_TEST_GLOBALS];	/* as each run finds them */
	struct predjit_pointer pointers[MAX_TEST_POINTERS];
};

void program_free(struct program *program);
void program_copy(struct program *to, const struct program *from);
/* Takes over what the command's library read. */
void program_adopt(struct program *to, struct pju_program *from);

/* Each returns the index of what it appended. */
u32 emit(struct program *program, u8 code, u8 dst, u8 src, s16 off, s32 imm);
u32 emit_wide(struct program *program, u8 dst, u64 value);
u32 emit_constants_pointer(struct program *program, u8 dst, u32 offset);
u32 emit_globals_pointer(struct program *program, u8 dst, u32 offset);
u32 emit_classic(struct program *program, u16 code, u8 jt, u8 jf, u32 k);

static inline bool is_trap(const struct bpf_insn *insn)
{
	return insn->code == CALL && insn->src_reg == BPF_PSEUDO_KFUNC_CALL &&
	       insn->imm == PREDJIT_KFUNC_TRAP;
}

static inline bool is_load_acquire(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_STX && BPF_MODE(insn->code) == BPF_ATOMIC &&
	       insn->imm == BPF_LOAD_ACQ;
}

static inline bool loads_callback(const struct bpf_insn *insn)
{
	return insn->code == WIDE_LOAD && insn->src_reg == BPF_PSEUDO_FUNC;
}

/* Whether it is a jump, a call within the program, or the load of a callback. */
bool insn_has_target(const struct bpf_insn *insn);
s64 insn_target(const struct program *program, u32 at);
void insn_set_target(struct program *program, u32 at, u32 target);
u32 access_bytes(u8 code);
u8 size_code(u32 bytes);

/* Points the jump at @at to whatever is appended next. */
static inline void land(struct program *program, u32 at)
{
	insn_set_target(program, at, program->count);
}

/* Jumps into the range go to what follows it. */
void program_delete(struct program *program, u32 first, u32 count);

void store_bytes(u8 *at, u32 size, bool big_endian, u64 value);

void print_hex(FILE *out, const u8 *bytes, u32 size);
/* As the command's --hex or --classic takes it. */
void print_encoded(FILE *out, const struct program *program);
void print_listing(FILE *out, const struct program *program);

#endif
