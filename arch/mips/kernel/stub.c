// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's MIPS JITs count the tail calls that are left: at 0(sp) on MIPS32, and in a5 on
 * MIPS64. A tail call takes its own frame down, and skips the words that set that count. On
 * big-endian MIPS32 it also skips a move of the context to a1. On MIPS64 it lands in the delay
 * slot of the stub's first word.
 *
 *	stub:	b	start			bridge:	lw	t9, bpf_func(a2)
 *		nop					li	t8, 33
 *		lw	t9, 0(sp)			subu	t8, t8, a1
 *		li	a1, 33				sw	t8, 0(sp)
 *		b	code				addiu	t9, t9, 8
 *		subu	a1, a1, t9			jr	t9
 *							nop
 */
#include <linux/filter.h>

#include "stub.h"

enum { ZERO, A0 = 4, A1, A2, A5 = 9, T8 = 24, T9, SP = 29 };

#define WIDE		IS_ENABLED(CONFIG_64BIT)
#define MOVES_CONTEXT	(!WIDE && IS_ENABLED(CONFIG_CPU_BIG_ENDIAN))
#define SKIPPED_WORDS	(WIDE ? 1 : 2 + MOVES_CONTEXT)
#define LEFT		(WIDE ? A5 : T9)

#define I_TYPE(op, rt, rs, imm)	((op) << 26 | (rs) << 21 | (rt) << 16 | (imm))
#define R_TYPE(op, rd, rs, rt)	((rs) << 21 | (rt) << 16 | (rd) << 11 | (op))
#define NOP			0
#define B(words)		I_TYPE(0x04u, ZERO, ZERO, (words) - 1)
#define LI(rt, imm)		I_TYPE(0x0du, rt, ZERO, imm)
#define SW(rt, base)		I_TYPE(0x2bu, rt, base, 0)
#define LOAD(rt, offset, base)	I_TYPE(WIDE ? 0x37u : 0x23u, rt, base, offset)
#define ADD(rt, imm)		I_TYPE(WIDE ? 0x19u : 0x09u, rt, rt, imm)
#define SUBU(rd, rs, rt)	R_TYPE(0x23, rd, rs, rt)
#define MOVE(rd, rs)		R_TYPE(0x25, rd, rs, ZERO)
#define JR(rs)			R_TYPE(0x08, ZERO, rs, ZERO)

const u32 pj_machine_clear_count = LI(A1, 0);

unsigned int pj_machine_skipped_words(const u32 *original, bool counts)
{
	if (original[0] != LI(LEFT, MAX_TAIL_CALL_CNT) || (!WIDE && original[1] != SW(LEFT, SP)))
		return 0;
	return SKIPPED_WORDS;
}

void pj_machine_make_stub(u32 stub[PJ_STUB_WORDS], const u32 *original, bool counts)
{
	u32 *at = stub + max(SKIPPED_WORDS, 2);

	stub[0] = B(PJ_STUB_WORDS - counts);
	stub[1] = NOP;
	if (MOVES_CONTEXT)
		*at++ = MOVE(A0, A1);
	if (counts && !WIDE)
		*at++ = LOAD(LEFT, 0, SP);
	if (counts)
		*at++ = LI(A1, MAX_TAIL_CALL_CNT);
	at[0] = B(stub + PJ_STUB_WORDS - at);
	at[1] = counts ? SUBU(A1, A1, LEFT) : NOP;
}

void pj_machine_make_bridge(u32 bridge[PJ_BRIDGE_WORDS], const u32 *original)
{
	*bridge++ = LOAD(T9, offsetof(struct bpf_prog, bpf_func), A2);
	*bridge++ = LI(T8, MAX_TAIL_CALL_CNT);
	*bridge++ = SUBU(WIDE ? A5 : T8, T8, A1);
	if (!WIDE)
		*bridge++ = SW(T8, SP);
	*bridge++ = ADD(T9, SKIPPED_WORDS * sizeof(u32));
	*bridge++ = JR(T9);
	*bridge = MOVES_CONTEXT ? MOVE(A1, A0) : NOP;
}
