// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the calls in the code of the kernel's PPC64 JIT. Each has this form:
 *
 *	extsw	r4, r4		# for a kfunc, each argument that is narrower than a register
 *	addis	r12, r2, high	# or a 64-bit constant
 *	addi	r12, r12, low
 *	mtctr	r12
 *	bctrl
 */
#include <linux/bitmap.h>
#include <linux/sched.h>
#include <linux/uaccess.h>
#include <asm/paca.h>
#include <asm/ppc-opcode.h>

#include "machine.h"

#define OPCODE(word)	((word) >> 26)
#define RT(word)	((word) >> 21 & 31)
#define RA(word)	((word) >> 16 & 31)
#define HIGH(word)	((s64)(s16)(word) * 0x10000)

enum { ADDI = 14, ADDIS = 15, BC = 16, B = 18, ORI = 24, ORIS = 25 };

static void find_targets(const u32 *code, u32 words, unsigned long *targets)
{
	for (u32 i = 0; i < words; i++) {
		u32 opcode = OPCODE(code[i]);
		u32 target = i + (sign_extend32(code[i], opcode == B ? 25 : 15) >> 2);

		if ((opcode == B || opcode == BC) && target < words)
			__set_bit(target, targets);
	}
}

static bool starts_constant(u32 word, u32 reg)
{
	return (OPCODE(word) == ADDI || OPCODE(word) == ADDIS) &&
	       RT(word) == reg && RA(word) != reg;
}

/* What the words from @code up to @end leave in @reg, or 0 if that is not certain. */
static u64 evaluate(const u32 *code, const u32 *end, u32 reg)
{
	u64 value = RA(*code) == _R2 ? local_paca->kernel_toc : 0;

	if (RA(*code) && RA(*code) != _R2)
		return 0;
	for (const u32 *word = code; word < end; word++) {
		if (RT(*word) != reg || (word > code && RA(*word) != reg))
			return 0;
		if (OPCODE(*word) == ADDI)
			value += (s16)*word;
		else if (OPCODE(*word) == ADDIS)
			value += HIGH(*word);
		else if (OPCODE(*word) == ORI)
			value |= (u16)*word;
		else if (OPCODE(*word) == ORIS)
			value |= (u32)HIGH(*word);
		else if (*word == PPC_RAW_SLDI(reg, reg, 32))
			value <<= 32;
		else
			return 0;
	}
	return value;
}

/* The JIT skips the words that load the kernel's TOC pointer. Our code does not keep one. */
static u64 global_entry(u64 address)
{
	u32 before[2];

	if (copy_from_kernel_nofault(before, (u32 *)address - 2, sizeof(before)) ||
	    OPCODE(before[0]) != ADDIS || RT(before[0]) != _R2 ||
	    before[1] != PPC_RAW_ADDI(_R2, _R2, before[1]))
		return address;
	return address - sizeof(before);
}

/* As in struct pj_kfunc_call. It is 0 unless @word extends a register in place. */
static int extension_of(u32 word)
{
	u32 reg = RT(word);

	for (int bits = 8; bits <= 32; bits *= 2) {
		if (word == PPC_RAW_RLDICL(reg, reg, 0, 64 - bits))
			return bits;
	}
	if (word == PPC_RAW_EXTSB(reg, reg))
		return -8;
	if (word == PPC_RAW_EXTSH(reg, reg))
		return -16;
	return word == PPC_RAW_EXTSW(reg, reg) ? -32 : 0;
}

/*
 * The program's own last instructions can look the same. It does no harm to repeat one, so long
 * as it runs on every path to the call.
 */
static void read_extensions(const u32 *code, u32 at, const unsigned long *targets, s8 *extensions)
{
	for (; at && !test_bit(at, targets) && extension_of(code[at - 1]); at--) {
		u32 argument = RT(code[at - 1]) - _R3;

		if (argument <= _R7 - _R3 && !extensions[argument])
			extensions[argument] = extension_of(code[at - 1]);
	}
}

/* @at is that of the mtctr. */
static struct pj_kfunc_call read_call(const u32 *code, u32 at, const unsigned long *targets)
{
	struct pj_kfunc_call call = {};
	u32 reg = RT(code[at]), start = at;

	if (code[at] != PPC_RAW_MTCTR(reg))
		return call;
	while (start && !starts_constant(code[start], reg))
		start--;
	call.address = global_entry(evaluate(code + start, code + at, reg));
	read_extensions(code, start, targets, call.extensions);
	return call;
}

int pj_machine_read_calls(const u32 *code, u32 words, struct pj_kfunc_call *calls, u32 room)
{
	unsigned long *targets = bitmap_zalloc(words, GFP_KERNEL);
	u32 count = 0;

	if (!targets)
		return -ENOMEM;
	find_targets(code, words, targets);
	for (u32 i = 1; i < words; i++) {
		if (code[i] == PPC_RAW_BCTRL() && count++ < room)
			calls[count - 1] = read_call(code, i - 1, targets);
		cond_resched();
	}
	bitmap_free(targets);
	return count <= room ? count : -EOPNOTSUPP;
}
