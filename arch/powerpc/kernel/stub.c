// SPDX-License-Identifier: GPL-2.0
/*
 * The entry stub of a boosted program. The kernel's tail calls arrive by bctr, so
 * ctr tells how far in they landed. They leave r0 and r12 dead.
 *
 *	b	code
 *	nop			# as far as any of them skips
 *	li	r12, original - stub
 *	mfctr	r0
 *	add	r0, r0, r12
 *	mtctr	r0
 *	bctr
 */
#include <asm/ppc-opcode.h>

#include "compat.h"
#include "machine.h"

#define MAX_SKIPPED_WORDS	3

#define MFCTR_R0		0x7c0902a6

const char *pj_machine_stub_obstacle(const u32 *original)
{
	if (PJ_PPC_HAS_TRAMPOLINES)
		return "this kernel can attach tracers and extensions to the original code, which boosting would bypass";
	return NULL;
}

void pj_machine_make_stub(u32 stub[PJ_STUB_WORDS], unsigned long address, unsigned long original)
{
	unsigned long distance = original - address;
	int i, shift = BITS_PER_LONG - 16;

	*stub++ = PPC_RAW_BRANCH(PJ_STUB_SIZE);
	for (i = 1; i < MAX_SKIPPED_WORDS; i++)
		*stub++ = PPC_RAW_NOP();
	*stub++ = PPC_RAW_LIS(_R12, distance >> shift);
	for (shift -= 16; shift; shift -= 16) {
		*stub++ = PPC_RAW_ORI(_R12, _R12, distance >> shift);
		*stub++ = PPC_RAW_SLDI(_R12, _R12, 16);
	}
	*stub++ = PPC_RAW_ORI(_R12, _R12, distance);
	*stub++ = MFCTR_R0;
	*stub++ = PPC_RAW_ADD(_R0, _R0, _R12);
	*stub++ = PPC_RAW_MTCTR(_R0);
	*stub++ = PPC_RAW_BCTR();
}
