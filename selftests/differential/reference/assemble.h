/* SPDX-License-Identifier: GPL-2.0 */
/* Instructions for programs that are written by hand. Registers are plain numbers. */
#ifndef DIFFERENTIAL_ASSEMBLE_H
#define DIFFERENTIAL_ASSEMBLE_H

#include "bytecode.h"

#define INSN(code, dst, src, off, imm)	{ code, dst, src, off, imm }

#define OP64(op, dst, imm)		INSN(BPF_ALU64 | BPF_##op, dst, 0, 0, imm)
#define OP32(op, dst, imm)		INSN(BPF_ALU | BPF_##op, dst, 0, 0, imm)
#define OP64_REG(op, dst, src)		INSN(BPF_ALU64 | BPF_##op | BPF_X, dst, src, 0, 0)
#define OP32_REG(op, dst, src)		INSN(BPF_ALU | BPF_##op | BPF_X, dst, src, 0, 0)
#define IF64(op, dst, imm, skip)	INSN(BPF_JMP | BPF_##op, dst, 0, skip, imm)
#define IF32(op, dst, imm, skip)	INSN(BPF_JMP32 | BPF_##op, dst, 0, skip, imm)
#define IF64_REG(op, dst, src, skip)	INSN(BPF_JMP | BPF_##op | BPF_X, dst, src, skip, 0)
#define SKIP(count)			INSN(GOTO, 0, 0, count, 0)
#define LOAD(size, dst, src, off)	INSN(BPF_LDX | BPF_MEM | BPF_##size, dst, src, off, 0)
#define STORE(size, dst, off, imm)	INSN(BPF_ST | BPF_MEM | BPF_##size, dst, 0, off, imm)
#define STORE_REG(size, dst, off, src)	INSN(BPF_STX | BPF_MEM | BPF_##size, dst, src, off, 0)
#define ATOMIC(size, op, dst, off, src)	INSN(BPF_STX | BPF_ATOMIC | BPF_##size, dst, src, off, op)
#define ACQUIRE(size, dst, src, off)	ATOMIC(size, BPF_LOAD_ACQ, dst, off, src)
#define RELEASE(size, dst, off, src)	ATOMIC(size, BPF_STORE_REL, dst, off, src)
#define HELPER(number)			INSN(CALL, 0, 0, 0, number)
#define FUNCTION(skip)			INSN(CALL, 0, BPF_PSEUDO_CALL, 0, skip)
#define TRAP				INSN(CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, PREDJIT_KFUNC_TRAP)
#define RETURN				INSN(EXIT, 0, 0, 0, 0)
/* A wide load is WIDE(), CONSTANTS() or GLOBALS(), and then REST(). */
#define WIDE(dst, low)			INSN(WIDE_LOAD, dst, 0, 0, low)
#define CONSTANTS(dst)			INSN(WIDE_LOAD, dst, BPF_PSEUDO_MAP_IDX_VALUE, 0, 0)
#define GLOBALS(dst)			INSN(WIDE_LOAD, dst, BPF_PSEUDO_MAP_IDX_VALUE, 0, 1)
#define REST(imm)			INSN(0, 0, 0, 0, imm)

/* Instructions of either kind, as a value that can stand in a table. */
struct listing {
	const void *insns;
	u32 count;
	bool classic;
};

#define LISTING(type, classic, ...) \
	{ (const type[]) { __VA_ARGS__ }, sizeof((const type[]) { __VA_ARGS__ }) / 8, classic }
#define EBPF(...)	LISTING(struct bpf_insn, false, __VA_ARGS__)
#define CLASSIC(...)	LISTING(struct sock_filter, true, __VA_ARGS__)

void append_listing(struct program *program, const struct listing *listing);

#define append(program, ...) append_listing(program, &(struct listing)EBPF(__VA_ARGS__))

#endif
