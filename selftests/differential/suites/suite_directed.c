// SPDX-License-Identifier: GPL-2.0
/* Programs written by hand: the promises of the raw door, and faults that JITs have had. */
#include "assemble.h"
#include "suite.h"

#define LENGTH		16
#define CONSTANTS_SIZE	4
#define GLOBALS_SIZE	20

#define BOUNDS(insn)	.fault = PJ_FAULT_WORD(PJ_FAULT_BOUNDS, insn)
#define MISALIGNED(insn) .fault = PJ_FAULT_WORD(PJ_FAULT_ALIGNMENT, insn)
#define TRAPS(insn)	.fault = PJ_FAULT_WORD(PJ_FAULT_TRAP, insn)
#define ENDLESS		.fault = PJ_FAULT_BUDGET

/* Each runs on LENGTH bytes of 1, aligned, and then on random inputs against the reference. */
struct example {
	const char *name;
	struct listing listing;
	u64 result;
	u32 fault;
};

static const struct example promises[] = {
	{ "registers start as zero",
	  EBPF(OP64_REG(OR, 0, 3), OP64_REG(OR, 0, 4), OP64_REG(OR, 0, 5), OP64_REG(OR, 0, 6),
	       OP64_REG(OR, 0, 7), OP64_REG(OR, 0, 8), OP64_REG(OR, 0, 9), RETURN) },
	{ "the whole stack starts as zero",
	  EBPF(OP64_REG(MOV, 1, 10), OP64(SUB, 1, 512), LOAD(DW, 3, 1, 0), OP64_REG(OR, 0, 3),
	       OP64(ADD, 1, 8), IF64_REG(JLT, 1, 10, -4), RETURN) },
	{ "each call has a fresh frame",
	  EBPF(OP64_REG(MOV, 6, 2), FUNCTION(3), OP64_REG(MOV, 2, 6), FUNCTION(1), RETURN,
	       OP64(AND, 2, 255), OP64_REG(MOV, 1, 10), OP64_REG(SUB, 1, 2), LOAD(B, 0, 1, -1),
	       STORE(B, 1, -1, 9), OP64_REG(OR, 0, 6), RETURN) },
	{ "a frame that is first used in a cycle with two ways in is zeroed only once",
	  EBPF(LOAD(B, 3, 1, 0), OP64(AND, 3, 7), IF64(JEQ, 3, 2, 5), OP64_REG(MOV, 4, 10),
	       OP64_REG(ADD, 4, 3), LOAD(B, 0, 4, -8), OP64(ADD, 0, 1), STORE_REG(B, 10, -7, 0),
	       OP64(ADD, 5, 1), IF64(JLT, 5, 3, -7), RETURN),
	  3 },
	{ "a frame that only one block of such a cycle uses is made only once",
	  EBPF(LOAD(B, 3, 1, 0), IF64(JEQ, 3, 2, 1), OP64(ADD, 0, 1), STORE_REG(W, 10, -4, 0),
	       ATOMIC(W, BPF_ADD, 10, -4, 3), LOAD(W, 0, 10, -4), OP64(ADD, 4, 1),
	       IF64(JLT, 4, 3, -6), RETURN),
	  6 },
	{ "the same with the ways in exchanged",
	  EBPF(LOAD(B, 3, 1, 0), IF64(JNE, 3, 2, 1), SKIP(1), OP64(ADD, 0, 1),
	       STORE_REG(W, 10, -4, 0), ATOMIC(W, BPF_ADD, 10, -4, 3), LOAD(W, 0, 10, -4),
	       OP64(ADD, 4, 1), IF64(JLT, 4, 3, -6), RETURN),
	  6 },
	{ "a function returns a pointer that it was not given",
	  EBPF(FUNCTION(3), LOAD(B, 3, 0, 0), OP64(MOV, 0, 1), RETURN, CONSTANTS(0), REST(0), RETURN),
	  1 },
	{ "a helper leaves nothing in r1 to r5",
	  EBPF(HELPER(BPF_FUNC_ktime_get_ns), OP64_REG(MOV, 0, 1), OP64_REG(OR, 0, 2),
	       OP64_REG(OR, 0, 3), OP64_REG(OR, 0, 4), OP64_REG(OR, 0, 5), RETURN) },
	{ "the last byte", EBPF(OP64_REG(ADD, 1, 2), LOAD(B, 0, 1, -1), RETURN), 1 },
	{ "one past the end", EBPF(OP64_REG(ADD, 1, 2), LOAD(B, 0, 1, 0), RETURN), BOUNDS(1) },
	{ "across the end", EBPF(LOAD(DW, 0, 1, LENGTH - 7), RETURN), BOUNDS(0) },
	{ "before the start", EBPF(STORE(B, 1, -1, 0), RETURN), BOUNDS(0) },
	{ "an unused load", EBPF(LOAD(B, 3, 1, LENGTH), RETURN), BOUNDS(0) },
	{ "stores before a fault stay",
	  EBPF(STORE(B, 1, 0, 7), STORE(W, 1, LENGTH - 4, 8), STORE(B, 1, LENGTH, 9),
	       STORE(B, 1, 1, 10), RETURN),
	  BOUNDS(2) },
	{ "an offset of 2^32 does not wrap",
	  EBPF(LOAD(B, 3, 1, 0), OP64(LSH, 3, 32), OP64_REG(ADD, 1, 3), LOAD(B, 0, 1, 0), RETURN),
	  BOUNDS(3) },
	{ "an offset of 2^32 - 1 is not -1",
	  EBPF(LOAD(B, 3, 1, 0), OP32(NEG, 3, 0), OP64_REG(ADD, 1, 3), LOAD(B, 0, 1, 1), RETURN),
	  BOUNDS(3) },
	{ "far away and back",
	  EBPF(LOAD(B, 3, 1, 0), LOAD(B, 4, 1, 0), OP64(LSH, 3, 40), OP64_REG(ADD, 1, 3),
	       OP64(LSH, 4, 40), OP64_REG(SUB, 1, 4), LOAD(B, 0, 1, 0), RETURN),
	  1 },
	{ "a check that is off by one",
	  EBPF(OP64_REG(ADD, 2, 1), OP64_REG(MOV, 3, 1), OP64(ADD, 3, LENGTH),
	       IF64_REG(JGT, 3, 2, 1), LOAD(B, 0, 1, LENGTH), RETURN),
	  BOUNDS(4) },
	{ "a loop whose test of a sum never hits its limit",
	  EBPF(IF64(JLT, 2, LENGTH, 10), OP64_REG(MOV, 5, 1), OP64_REG(ADD, 5, 4), LOAD(B, 3, 5, 0),
	       OP64_REG(ADD, 0, 3), OP64_REG(MOV, 3, 4), OP64(AND, 3, 1), OP64_REG(MOV, 5, 4),
	       OP64_REG(ADD, 5, 3), OP64(ADD, 4, 1), IF64(JNE, 5, 7, -10), RETURN),
	  BOUNDS(3) },
	{ "a check that a negative offset passes",
	  EBPF(OP64_REG(ADD, 2, 1), LOAD(B, 3, 1, 0), OP64_REG(SUB, 1, 3), IF64_REG(JGE, 1, 2, 1),
	       LOAD(B, 0, 1, 0), RETURN),
	  BOUNDS(4) },
	{ "above the frame",
	  EBPF(LOAD(B, 3, 1, 0), OP64_REG(ADD, 3, 10), STORE(B, 3, -1, 0), RETURN), BOUNDS(2) },
	{ "below the frame",
	  EBPF(LOAD(B, 3, 1, 0), OP64(NEG, 3, 0), OP64_REG(ADD, 3, 10), LOAD(B, 0, 3, -512),
	       RETURN),
	  BOUNDS(3) },
	{ "from a callee's frame into its caller's",
	  EBPF(STORE(DW, 10, -512, 5), LOAD(B, 3, 1, 0), FUNCTION(1), RETURN, OP64_REG(ADD, 3, 10),
	       LOAD(B, 0, 3, 0), RETURN),
	  BOUNDS(5) },
	{ "past the constants",
	  EBPF(LOAD(B, 3, 1, 0), CONSTANTS(4), REST(CONSTANTS_SIZE - 1), OP64_REG(ADD, 4, 3),
	       LOAD(B, 0, 4, 0), RETURN),
	  BOUNDS(4) },
	{ "a store that turns out to be to the constants",
	  EBPF(IF64(JNE, 2, LENGTH, 2), CONSTANTS(1), REST(0), STORE(B, 1, 0, 0), RETURN),
	  BOUNDS(3) },
	{ "a choice of regions, of which one is shorter than the access",
	  EBPF(IF64(JNE, 2, LENGTH, 2), CONSTANTS(1), REST(0), LOAD(DW, 0, 1, 0), RETURN),
	  BOUNDS(3) },
	{ "a pointer that turns out to be null",
	  EBPF(IF64(JNE, 2, LENGTH, 1), OP64(MOV, 1, 0), LOAD(B, 0, 1, 0), RETURN), BOUNDS(2) },
	{ "a spilled pointer that is overwritten at a variable offset",
	  EBPF(STORE_REG(DW, 10, -8, 1), LOAD(B, 3, 1, 0), OP64(AND, 3, 1), OP64(LSH, 3, 3),
	       OP64_REG(ADD, 3, 10), STORE(DW, 3, -16, 0), LOAD(DW, 1, 10, -8), LOAD(B, 0, 1, 0),
	       RETURN),
	  BOUNDS(7) },
	{ "a function returns a pointer",
	  EBPF(FUNCTION(2), LOAD(B, 0, 0, 0), RETURN, OP64_REG(MOV, 0, 1), OP64(ADD, 0, 3), RETURN),
	  1 },
	{ "a function stores a pointer in its caller's frame",
	  EBPF(OP64_REG(MOV, 3, 10), FUNCTION(3), LOAD(DW, 1, 10, -8), LOAD(B, 0, 1, 0), RETURN,
	       STORE_REG(DW, 3, -8, 1), RETURN),
	  1 },
	{ "bounds come before alignment", EBPF(ATOMIC(W, BPF_ADD, 1, LENGTH - 1, 2), RETURN),
	  BOUNDS(0) },
	{ "a trap", EBPF(STORE(B, 1, 0, 7), TRAP), TRAPS(1) },
	{ "a trap that ends a function",
	  EBPF(FUNCTION(2), OP64(MOV, 0, 7), RETURN, IF64(JEQ, 2, LENGTH, 1), RETURN, TRAP),
	  TRAPS(5) },
	{ "a trap that is not reached",
	  EBPF(IF64(JGE, 2, 4, 1), TRAP, OP64(MOV, 0, 3), RETURN), 3 },
	{ "a load-acquire finds a store-release",
	  EBPF(OP64(MOV, 3, -2), RELEASE(H, 1, 2, 3), ACQUIRE(H, 0, 1, 2), RETURN), 0xfffe },
	{ "a load-acquire from the stack",
	  EBPF(STORE(DW, 10, -8, -3), ACQUIRE(DW, 0, 10, -8), RETURN), -3 },
	{ "a load-acquire from the constants",
	  EBPF(CONSTANTS(3), REST(0), OP64(MOV, 0, 9), ACQUIRE(W, 0, 3, 0), RETURN) },
	{ "a load-acquire past the end", EBPF(ACQUIRE(B, 0, 1, LENGTH), RETURN), BOUNDS(0) },
	{ "a misaligned load-acquire", EBPF(ACQUIRE(W, 0, 1, 2), RETURN), MISALIGNED(0) },
	{ "a misaligned store-release", EBPF(RELEASE(H, 1, 1, 2), RETURN), MISALIGNED(0) },
	{ "a store to the constants on a path that does not run",
	  EBPF(IF64(JNE, 2, 3, 3), CONSTANTS(3), REST(0), STORE(B, 3, 0, 0), OP64(MOV, 0, 4),
	       RETURN), 4 },
	{ "a store to the constants on a path that runs",
	  EBPF(IF64(JNE, 2, LENGTH, 3), CONSTANTS(3), REST(0), STORE(B, 3, 0, 0), RETURN),
	  BOUNDS(3) },
	{ "the last byte of the globals",
	  EBPF(GLOBALS(3), REST(GLOBALS_SIZE), STORE(B, 3, -1, 5), LOAD(B, 0, 3, -1), RETURN), 5 },
	{ "across the end of the globals",
	  EBPF(GLOBALS(3), REST(GLOBALS_SIZE - 4), STORE(DW, 3, 0, 5), RETURN), BOUNDS(2) },
	{ "before the globals",
	  EBPF(LOAD(B, 4, 1, 0), GLOBALS(3), REST(0), OP64_REG(SUB, 3, 4), STORE(B, 3, 0, 5),
	       RETURN),
	  BOUNDS(4) },
	{ "an index from the globals is not trusted",
	  EBPF(GLOBALS(3), REST(0), STORE(W, 3, 0, GLOBALS_SIZE), LOAD(W, 4, 3, 0),
	       OP64_REG(ADD, 4, 3), STORE(B, 4, 0, 1), RETURN),
	  BOUNDS(5) },
	{ "a pointer from the globals is not trusted",
	  EBPF(GLOBALS(3), REST(0), STORE_REG(DW, 3, 0, 1), ATOMIC(DW, BPF_ADD, 3, 0, 2),
	       LOAD(DW, 4, 3, 0), STORE(B, 4, 0, 1), RETURN),
	  BOUNDS(5) },
	{ "a function finds the globals through its caller's pointer",
	  EBPF(GLOBALS(3), REST(8), FUNCTION(1), RETURN, STORE(DW, 3, 0, -7), LOAD(DW, 0, 3, 0),
	       RETURN),
	  -7 },
	{ "a counter in the globals carries",
	  EBPF(GLOBALS(3), REST(8), OP32(MOV, 4, -1), STORE_REG(DW, 3, 0, 4),
	       ATOMIC(DW, BPF_ADD, 3, 0, 2), LOAD(DW, 0, 3, 0), RETURN),
	  0xffffffffULL + LENGTH },
	{ "a misaligned atomic operation on the globals",
	  EBPF(GLOBALS(3), REST(4), ATOMIC(DW, BPF_ADD, 3, 0, 2), RETURN), MISALIGNED(2) },
	{ "a pointer comes back from the buffer",
	  EBPF(STORE(W, 10, -4, 6), STORE_REG(DW, 1, 0, 10), LOAD(DW, 3, 1, 0), STORE(DW, 1, 0, 0),
	       LOAD(W, 0, 3, -4), RETURN), 6 },
	{ "unreachable code", EBPF(RETURN, LOAD(B, 0, 0, 0), SKIP(-2)) },
	{ "an empty endless loop", EBPF(SKIP(-1)), ENDLESS },
	{ "a counter that misses its end", EBPF(OP64(ADD, 0, 2), IF64(JNE, 0, 7, -2), RETURN),
	  ENDLESS },
	{ "a counter that wraps before its end",
	  EBPF(OP32(ADD, 0, 1), IF32(JLE, 0, -1, -2), RETURN), ENDLESS },
	{ "an irreducible endless loop",
	  EBPF(IF64(JEQ, 2, 3, 1), OP64(ADD, 0, 1), OP64(XOR, 0, 5), SKIP(-3)), ENDLESS },
	{ "a counter that steps over its limit and wraps",
	  EBPF(OP32(MOV, 3, -12), OP64(ADD, 0, 1), OP32(ADD, 3, 3), IF32(JLT, 3, -2, -3), RETURN),
	  ENDLESS },
	{ "an offset that steps below its limit and wraps",
	  EBPF(IF64(JLT, 2, LENGTH, 6), OP32(MOV, 3, 8), OP64_REG(MOV, 4, 1), OP64_REG(ADD, 4, 3),
	       STORE(B, 4, 0, 1), OP32(SUB, 3, 3), IF32(JGE, 3, 2, -5), RETURN),
	  BOUNDS(4) },
	{ "a second way into a counted loop that a guard rules out",
	  EBPF(STORE(B, 1, 0, 0), IF64(JEQ, 2, 0, 3), IF64(JGE, 6, 10, 2), OP64(ADD, 6, 1),
	       SKIP(-3), HELPER(BPF_FUNC_get_smp_processor_id), OP64(MOV, 6, 0), SKIP(-6)),
	  ENDLESS },
	{ "a long loop within an irreducible cycle",
	  EBPF(IF64(JEQ, 2, 0, 2), HELPER(BPF_FUNC_get_smp_processor_id), IF64(JEQ, 0, -1, -2),
	       HELPER(BPF_FUNC_get_smp_processor_id), IF64(JEQ, 0, -1, -2), OP64(MOV, 6, 0),
	       OP64(ADD, 6, 1), OP64_REG(XOR, 7, 6), IF64(JLT, 6, 10000000, -3), IF64(JEQ, 7, 5, 1),
	       SKIP(-10), RETURN),
	  ENDLESS },
	{ "short loops that multiply",
	  EBPF(OP64(MOV, 3, 0), OP64(MOV, 4, 0), OP64(MOV, 5, 0), STORE_REG(B, 1, 0, 5),
	       OP64(ADD, 5, 1), IF64(JLT, 5, 2000, -3), OP64(ADD, 4, 1), IF64(JLT, 4, 2000, -6),
	       OP64(ADD, 3, 1), IF64(JLT, 3, 2000, -9), RETURN),
	  ENDLESS },
};

/*
 * Gives 1 unless the low half of r3 is @value, once the instructions have made
 * r3 from the input. A product hides that half until 64-bit values are split.
 */
#define LOW_HALF_IS_NOT(value, ...) \
	EBPF(LOAD(W, 3, 1, 0), LOAD(W, 4, 1, 4), __VA_ARGS__, OP64(LSH, 4, 32), OP64(OR, 4, 1), \
	     OP64_REG(MUL, 3, 4), STORE_REG(DW, 1, 8, 3), IF32(JEQ, 3, value, 1), OP64(MOV, 0, 1), \
	     RETURN)

/* Adds r4 to a 64-bit counter that starts at the unsigned 32-bit @start, and returns it. */
#define COUNT(start, set_r4) \
	EBPF(OP32(MOV, 3, start), STORE_REG(DW, 1, 8, 3), set_r4, ATOMIC(DW, BPF_ADD, 1, 8, 4), \
	     LOAD(DW, 0, 1, 8), RETURN)

static const struct example miscompiled_programs[] = {
	{ "a call reaches its function",
	  EBPF(FUNCTION(3), RETURN, OP64(MOV, 0, 1), RETURN, OP64_REG(MOV, 0, 2), RETURN), LENGTH },
	{ "a pointer arrives whole as the first argument",
	  EBPF(OP64(ADD, 1, 4), FUNCTION(1), RETURN, LOAD(W, 0, 1, 0), RETURN), 0x01010101 },
	{ "a counter's low word fills up", COUNT(-2, OP64(MOV, 4, 1)), 0xffffffff },
	{ "a counter's low word carries", COUNT(-1, OP64(MOV, 4, 1)), 0x100000000 },
	{ "a counter's low word carries by a variable", COUNT(-5, OP64_REG(MOV, 4, 2)),
	  0x100000000 + LENGTH - 5 },
	{ "a counter grows by more than a word", COUNT(1, LOAD(DW, 4, 1, 0)), 0x0101010101010102 },
	{ "a misaligned 64-bit atomic", EBPF(ATOMIC(DW, BPF_ADD, 1, 4, 2), RETURN), MISALIGNED(0) },
	{ "a misaligned 32-bit atomic at an unknown offset",
	  EBPF(LOAD(B, 3, 1, 0), OP64_REG(ADD, 1, 3), ATOMIC(W, BPF_XCHG, 1, 0, 2), RETURN),
	  MISALIGNED(2) },
	{ "a 32-bit move and then a zero extension",
	  EBPF(LOAD(DW, 3, 1, 0), OP64(MOV, 0, -1), OP32_REG(MOV, 0, 3), OP32_REG(MOV, 0, 0),
	       RETURN), 0x01010101 },
	{ "a 64-bit move and then an operation that is a jump target",
	  EBPF(OP64(MOV, 0, 5), IF64(JEQ, 2, LENGTH, 1), OP64_REG(MOV, 0, 2), OP64(ADD, 0, 1),
	       RETURN), 6 },
	{ "a 32-bit move and then an operation that is a jump target",
	  EBPF(OP32(MOV, 0, 5), IF32(JEQ, 2, LENGTH, 1), OP32_REG(MOV, 0, 2), OP32_REG(ADD, 0, 2),
	       RETURN), 5 + LENGTH },
	{ "three length checks with a value made between them",
	  EBPF(OP64(MOV, 0, 9), IF64(JEQ, 2, 77, 10), STORE(B, 1, 0, 5), OP64(MOV, 0, 1),
	       IF64(JLT, 2, 4, 7), LOAD(B, 3, 1, 0), OP64(MOV, 0, 2), IF64(JLT, 2, 8, 4),
	       OP64_REG(MOV, 0, 3), IF64(JLT, 2, 12, 2), LOAD(B, 0, 1, 11), STORE(B, 1, 1, 0),
	       OP64_REG(MUL, 0, 0), OP64_REG(MUL, 0, 0), OP64_REG(ADD, 0, 2), OP64_REG(MUL, 0, 0),
	       RETURN), 17 * 17 },
	{ "a shift by a choice of constants that includes 0",
	  EBPF(IF64(JLT, 2, 4, 4), LOAD(B, 4, 1, 0), IF64(JEQ, 4, 1, 2), STORE(B, 1, 0, 1),
	       OP64(MOV, 3, 4), OP32_REG(MOV, 0, 2), OP32_REG(RSH, 0, 3), RETURN), LENGTH },
	{ "a shift whose count becomes 0 just before its loop is unrolled",
	  EBPF(IF64(JLT, 2, LENGTH, 9), IF64(JGE, 2, 4, 1), OP64(MOV, 3, 4), STORE(B, 1, 0, 1),
	       LOAD(W, 5, 1, 0), OP32_REG(RSH, 5, 3), OP64_REG(ADD, 0, 5), OP64(ADD, 4, 1),
	       IF64(JLT, 4, 4, -5), OP64(ADD, 0, 1), RETURN), 0x04040405 },
	{ "a load of which only known bits are used",
	  EBPF(LOAD(B, 4, 1, 9), OP32(LSH, 4, 16), OP64_REG(SUB, 2, 4), OP64_REG(MOV, 0, 2),
	       OP64(AND, 0, 31), RETURN), LENGTH },
	{ "a load that only its branch shows to be aligned",
	  EBPF(IF64(JLT, 2, LENGTH, 5), OP64_REG(MOV, 3, 1), OP64(ADD, 3, 1), OP64(AND, 3, 7),
	       IF64(JNE, 3, 0, 1), LOAD(DW, 0, 1, 1), RETURN) },
	{ "the same at the buffer's start",
	  EBPF(IF64(JLT, 2, 8, 4), OP64_REG(MOV, 3, 1), OP64(AND, 3, 7), IF64(JNE, 3, 0, 1),
	       LOAD(DW, 0, 1, 0), RETURN), 0x0101010101010101 },
	{ "neighbouring constants on both sides of the sign bit",
	  EBPF(LOAD(W, 3, 1, 0), OP32(AND, 3, 0x80000015), STORE_REG(W, 1, 0, 3),
	       OP32_REG(SUB, 0, 2), OP32(AND, 0, 0x7ffffff5), RETURN), 0x7ffffff0 },
	{ "the most negative 32-bit value divided by 2",
	  EBPF(OP32(MOV, 0, S32_MIN), INSN(BPF_ALU | BPF_DIV, 0, 0, 1, 2), RETURN), 0xc0000000 },
	{ "a 16-bit swap against a longer constant",
	  LOW_HALF_IS_NOT(0x10101, OP64(END, 3, 16)), 1 },
	{ "a masked 16-bit swap against a longer constant",
	  LOW_HALF_IS_NOT(0x10100, OP64(END, 3, 16), OP32(AND, 3, 0xff00)), 1 },
	{ "a shifted swap against a longer constant",
	  LOW_HALF_IS_NOT(0x01010101, OP64(END, 3, 32), OP32(RSH, 3, 8)), 1 },
	{ "a prefix against a constant with bits beyond it",
	  LOW_HALF_IS_NOT(0x01010101, OP32(AND, 3, 0xffffff00)), 1 },
	{ "a 32-bit counter that wraps to below a 64-bit limit",
	  EBPF(LOAD(DW, 4, 1, 0), OP64(RSH, 4, 31), LOAD(B, 3, 1, 0), OP32(SUB, 3, 3),
	       IF64_REG(JLT, 3, 4, 3), OP32(ADD, 3, 1), OP64(ADD, 0, 1), IF64(JLT, 0, 40, -4),
	       RETURN), 2 },
	{ "a carry against 2",
	  LOW_HALF_IS_NOT(2, OP64_REG(ADD, 3, 4), OP64(RSH, 3, 32)), 1 },
};

/*
 * Each is swept at both widths. Far branches and full literal pools are among
 * the shapes; frames across tail calls and the order of atomics need a kernel.
 */
static const struct {
	const char *name;
	struct bpf_insn op;
} miscompiled_operations[] = {
	{ "a left shift by 0", OP64(LSH, 0, 0) },
	{ "a right shift by 0", OP64(RSH, 0, 0) },
	{ "an arithmetic shift clears or keeps the high word", OP64(ARSH, 0, 0) },
	{ "division keeps other registers, and is unsigned", OP64(DIV, 0, 0) },
	{ "modulo by 1", OP64(MOD, 0, 0) },
	{ "signed division", INSN(BPF_ALU64 | BPF_DIV, 0, 0, 1, 0) },
	{ "signed modulo", INSN(BPF_ALU64 | BPF_MOD, 0, 0, 1, 0) },
	{ "a sign-extending move keeps its source", INSN(BPF_ALU64 | BPF_MOV, 0, 0, 8, 0) },
	{ "a 64-bit swap or conversion keeps the high word", OP64(END, 0, 64) },
	{ "a bit test ignores stale upper halves", IF64(JSET, 0, 0, 0) },
};

static void check_stopped(struct tester *tester, const struct trial *trial, const char *name)
{
	struct verdict verdict;

	judge(tester, trial, &verdict);
	if (verdict.finding)
		fail(tester, "%s: %s", name, verdict.message);
	else if (verdict.runs && PJ_FAULT_KIND(verdict.fault) != PJ_FAULT_BUDGET)
		fail(tester, "%s: the budget did not stop it", name);
}

/* Using up the fixed budget takes long under emulation. */
static void check_endless(struct tester *tester, struct trial *trial, const char *name,
			  bool thorough)
{
	tester->programs++;
	trial->endless = true;
	if (thorough)
		check_stopped(tester, trial, name);
	trial->takes_budget = true;
	trial->inputs[0].budget = PREDJIT_BUDGET_BASE;
	check_stopped(tester, trial, name);
}

static void check_example(struct tester *tester, const struct example *example, bool thorough)
{
	struct trial trial = { .program.constants_size = CONSTANTS_SIZE, .traceable = true };
	struct rng rng = { example->listing.count };
	struct outcome outcome;
	u8 ones[LENGTH];

	append_listing(&trial.program, &example->listing);
	for (u32 i = 0; i < trial.program.count; i++)
		if (!memcmp(&trial.program.insns[i], &(struct bpf_insn)GLOBALS(3), sizeof(u64)))
			trial.program.globals_size = GLOBALS_SIZE;
	add_input(&trial, memset(ones, 1, LENGTH), LENGTH, 0);
	reference(&tester->machine, &trial, 0, ones, &outcome);
	if (example->fault == PJ_FAULT_BUDGET) {
		check_endless(tester, &trial, example->name, thorough);
	} else if (outcome.result != example->result || outcome.fault != example->fault) {
		fail(tester, "%s: the reference gives %#llx with fault word %#x", example->name,
		     outcome.result, outcome.fault);
	} else {
		add_random_inputs(&rng, &tester->machine, &trial, LENGTH);
		check_expecting(tester, &trial, example->name,
				example->fault ? ENDING_FAULTED : ENDING_RETURNED);
	}
	program_free(&trial.program);
}

const char *raw_promises(struct tester *tester, const struct plan *plan)
{
	for (u32 i = 0; i < ARRAY_SIZE(promises) && !gave_up(tester); i++)
		check_example(tester, &promises[i], plan->thorough);
	return NULL;
}

const char *known_miscompiles(struct tester *tester, const struct plan *plan)
{
	for (u32 i = 0; i < ARRAY_SIZE(miscompiled_programs) && !gave_up(tester); i++)
		check_example(tester, &miscompiled_programs[i], plan->thorough);
	for (u32 i = 0; i < ARRAY_SIZE(miscompiled_operations) && !gave_up(tester); i++) {
		struct bpf_insn op = miscompiled_operations[i].op;

		sweep(tester, miscompiled_operations[i].name, op, plan->thorough);
		op.code ^= BPF_ALU ^ BPF_ALU64;
		sweep(tester, miscompiled_operations[i].name, op, plan->thorough);
	}
	return NULL;
}
