// SPDX-License-Identifier: GPL-2.0
/*
 * The entry stub of a boosted program. The kernel's tail calls skip a prologue
 * of 36 to 48 bytes, by configuration, so each word jumps to its counterpart:
 *
 *	 0:	b	code
 *	 4:	ldr	pc, [pc, #56]	@ original + 4
 *		...
 *	60:	ldr	pc, [pc, #56]	@ original + 60
 *	68:	the addresses
 */
#include "machine.h"

#define SLOTS		(PJ_STUB_WORDS / 2)
#define PC_AHEAD	8

#define B(offset)	(0xea000000 | ((offset) - PC_AHEAD) / 4)
#define LDR_PC(offset)	(0xe59ff000 | ((offset) - PC_AHEAD))

const char *pj_machine_stub_obstacle(const u32 *original)
{
	return NULL;
}

void pj_machine_make_stub(u32 stub[PJ_STUB_WORDS], unsigned long address, unsigned long original)
{
	int i;

	stub[0] = B(PJ_STUB_SIZE);
	for (i = 1; i < SLOTS; i++) {
		stub[i] = LDR_PC(SLOTS * 4);
		stub[SLOTS + i] = original + i * 4;
	}
}
