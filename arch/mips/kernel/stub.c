// SPDX-License-Identifier: GPL-2.0
/*
 * The entry stub of a boosted program. The kernel's tail calls skip one to three
 * words; on MIPS64 they land in the first word's delay slot. They leave t9 dead.
 *
 *	b	code
 *	nop
 *	nop
 *	li	t9, original + TAIL_CALL_SKIP
 *	jr	t9
 *	nop
 */
#include "machine.h"

#define TAIL_CALL_SKIP	(IS_ENABLED(CONFIG_64BIT) ? 4 : IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? 12 : 8)

#define NOP		0
#define B(offset)	(0x10000000 | ((offset) / 4 - 1))
#define LUI_T9(value)	(0x3c190000 | (u16)(value))
#define ORI_T9(value)	(0x37390000 | (u16)(value))
#define DSLL_T9_16	0x0019cc38
#define JR_T9		0x03200008

/* "ori any, zero, any", with which the known prologues set the tail call count. */
#define LOAD_COUNT_MASK	0xffe00000
#define LOAD_COUNT	0x34000000

const char *pj_machine_stub_obstacle(const u32 *original)
{
	if ((original[0] & LOAD_COUNT_MASK) != LOAD_COUNT)
		return "the kernel's JIT gave it a prologue of an unknown form";
	return NULL;
}

void pj_machine_make_stub(u32 stub[PJ_STUB_WORDS], unsigned long address, unsigned long original)
{
	unsigned long target = original + TAIL_CALL_SKIP;
	int shift = BITS_PER_LONG - 16;

	*stub++ = B(PJ_STUB_SIZE);
	*stub++ = NOP;
	*stub++ = NOP;
	*stub++ = LUI_T9(target >> shift);
	for (shift -= 16; shift; shift -= 16) {
		*stub++ = ORI_T9(target >> shift);
		*stub++ = DSLL_T9_16;
	}
	*stub++ = ORI_T9(target);
	*stub++ = JR_T9;
	*stub++ = NOP;
}
