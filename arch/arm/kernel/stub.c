// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's ARM JIT keeps one frame for a whole chain, with the count in it. A tail call
 * skips the prologue, and has the context in r2. So the stub takes that frame down, and the
 * bridge builds one.
 *
 *	stub:	b	start			bridge:	(the prologue's push)
 *		...					ldr	r4, [r2, #bpf_func]
 *		mov	r0, r2				(the rest of it, with r1 as the count)
 *		ldr	r1, [fp, #count]		add	pc, r4, #prologue
 *		sub	sp, fp, #SAVED
 *		pop	{r4-r9, fp, lr}
 *		b	code
 */
#include <linux/filter.h>

#include "stub.h"

enum { R0, R1, R2, R3, R4, FP = 11, IP, SP, LR, PC };

#define PC_AHEAD		2
#define B(words)		(0xea000000 | ((words) - PC_AHEAD))
#define MOV(rd, rm)		(0xe1a00000 | (rd) << 12 | (rm))
#define CLEAR(rd)		(0xe3a00000 | (rd) << 12)
#define ADD(rd, rn, imm)	(0xe2800000 | (rn) << 16 | (rd) << 12 | (imm))
#define SUB(rd, rn, imm)	(0xe2400000 | (rn) << 16 | (rd) << 12 | (imm))
#define LDR(rt, rn, offset)	(0xe5900000 | (rn) << 16 | (rt) << 12 | (offset))
#define LDR_BELOW_FP(rt, by)	(0xe5100000 | FP << 16 | (rt) << 12 | (by))
#define STR_BELOW_FP(rt, by)	(0xe5000000 | FP << 16 | (rt) << 12 | (by))
#define STRD_BELOW_FP(rt, by)	(0xe14000f0 | FP << 16 | (rt) << 12 | (by) / 16 << 8 | (by) % 16)
#define PUSH(list)		(0xe92d0000 | (list))
#define POP(list)		(0xe8bd0000 | (list))
#define IMMEDIATE		0xfff

/* With frame pointers, the frame is an APCS one. */
#define APCS		IS_ENABLED(CONFIG_FRAME_POINTER)
#define SAVED_REGS	(GENMASK(9, 4) | BIT(FP) | BIT(LR) | (APCS ? BIT(IP) : 0))
#define PUSH_WORDS	(APCS ? 3 : 2)
/* Distances below fp: of the saved registers, and of what lies in the scratch area under them. */
#define SAVED		(APCS ? 36 : 0)
#define BPF_FP		(SAVED + 64)
#define COUNT		(SAVED + 72)
#define SCRATCH_SIZE	80
/* 640 as an immediate. That holds the scratch area and any program's stack. */
#define LARGEST_FRAME	0xd0a

#define MAX_PROLOGUE	12

const u32 pj_machine_clear_count = CLEAR(R1);

static u32 *put_push(u32 *at)
{
	if (APCS)
		*at++ = MOV(IP, SP);
	*at++ = PUSH(SAVED_REGS | (APCS ? BIT(PC) : 0));
	*at++ = APCS ? SUB(FP, IP, 4) : MOV(FP, SP);
	return at;
}

/* Stores r2 and r3. The JIT has strd only from ARMv5TE on. */
static u32 *put_pair(u32 *at, const u32 *original, u32 below)
{
	if (original[PUSH_WORDS + 3] == STRD_BELOW_FP(R2, BPF_FP)) {
		*at++ = STRD_BELOW_FP(R2, below);
	} else {
		*at++ = STR_BELOW_FP(R2, below);
		*at++ = STR_BELOW_FP(R3, below - 4);
	}
	return at;
}

static u32 *put_frame(u32 *at, const u32 *original, u32 size, u32 set_count)
{
	*at++ = CLEAR(R3);
	*at++ = SUB(R2, SP, SCRATCH_SIZE);
	*at++ = SUB(SP, SP, size);
	at = put_pair(at, original, BPF_FP);
	*at++ = set_count;
	at = put_pair(at, original, COUNT);
	*at++ = MOV(R2, R0);
	return at;
}

unsigned int pj_machine_skipped_words(const u32 *original, bool counts)
{
	u32 known[MAX_PROLOGUE], size = original[PUSH_WORDS + 2] & IMMEDIATE;
	unsigned int length = put_frame(put_push(known), original, size, CLEAR(R2)) - known;

	return memcmp(known, original, length * sizeof(u32)) ? 0 : length;
}

void pj_machine_make_stub(u32 stub[PJ_STUB_WORDS], const u32 *original, bool counts)
{
	u32 *at = stub + pj_machine_skipped_words(original, counts);

	stub[0] = B(PJ_STUB_WORDS - counts);
	*at++ = MOV(R0, R2);
	if (counts)
		*at++ = LDR_BELOW_FP(R1, COUNT);
	*at++ = SUB(SP, FP, SAVED);
	*at++ = POP(SAVED_REGS);
	if (APCS)
		*at++ = MOV(SP, IP);
	*at = B(stub + PJ_STUB_WORDS - at);
}

void pj_machine_make_bridge(u32 bridge[PJ_BRIDGE_WORDS], const u32 *original)
{
	u32 *at = put_push(bridge);

	*at++ = LDR(R4, R2, offsetof(struct bpf_prog, bpf_func));
	at = put_frame(at, original, LARGEST_FRAME, MOV(R2, R1));
	*at = ADD(PC, R4, pj_machine_skipped_words(original, true) * sizeof(u32));
}
