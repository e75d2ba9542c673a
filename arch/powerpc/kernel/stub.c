// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's PowerPC JITs pass the count in r4 on PPC32, as we do, and in the red zone on
 * PPC64. A tail call takes its own frame down, and skips the words up to those that clear the
 * count. They may begin with a nop for trampolines, and a load of the kernel's TOC pointer.
 *
 *	stub:	b	start			bridge:	ld	r2, kernel_toc(r13)
 *		...					std	r4, count(r1)
 *		ld	r4, count(r1)			ld	r12, bpf_func(r5)
 *		b	code				addi	r12, r12, skipped
 *							mtctr	r12
 *							bctr
 */
#include <linux/filter.h>
#include <asm/ppc-opcode.h>

#include "stub.h"

#define WIDE			IS_ENABLED(CONFIG_PPC64)
#define MAX_SKIPPED_WORDS	4
#define ENTRY			offsetof(struct bpf_prog, bpf_func)
#define DISPLACEMENT		0xffff
/* Where a JIT that takes tail calls from subprograms keeps the count, or its address. */
#define SHARED_COUNT		(-8)

const u32 pj_machine_clear_count = PPC_RAW_LI(_R4, 0);

static bool loads_toc(u32 word)
{
	return WIDE && (word & ~DISPLACEMENT) == PPC_RAW_LD(_R2, _R13, 0);
}

/* Returns the word after those that clear the count, or NULL if there are none. */
static const u32 *find_landing(const u32 *at)
{
	u32 first = READ_ONCE(*at);

	/* A tracer can make a branch of the nop at any time. */
	at += first == PPC_RAW_NOP() || first >> 26 == PPC_RAW_BRANCH(0) >> 26;
	at += loads_toc(*at);
	if (*at++ != PPC_RAW_LI(WIDE ? _R9 : _R4, 0))
		return NULL;
	if (WIDE && (*at++ & ~DISPLACEMENT) != PPC_RAW_STD(_R9, _R1, 0))
		return NULL;
	return at;
}

static s16 count_offset(const u32 *landing)
{
	return landing[-1] & DISPLACEMENT;
}

/* A program without tail calls may have only nops there. Its stub takes any landing. */
unsigned int pj_machine_skipped_words(const u32 *original, bool counts)
{
	const u32 *landing = find_landing(original);

	if (landing)
		return landing - original;
	return counts ? 0 : MAX_SKIPPED_WORDS;
}

bool pj_machine_shares_count(const u32 *original)
{
	const u32 *landing = find_landing(original);

	return WIDE && landing && count_offset(landing) == SHARED_COUNT;
}

void pj_machine_make_stub(u32 stub[PJ_STUB_WORDS], const u32 *original, bool counts)
{
	unsigned int i, skipped = pj_machine_skipped_words(original, counts);

	stub[0] = PPC_RAW_BRANCH((PJ_STUB_WORDS - counts) * sizeof(u32));
	for (i = 1; i <= skipped + 1; i++)
		stub[i] = PPC_RAW_BRANCH((PJ_STUB_WORDS - i) * sizeof(u32));
	if (WIDE && counts)
		stub[skipped] = PPC_RAW_LD(_R4, _R1, count_offset(original + skipped));
}

void pj_machine_make_bridge(u32 bridge[PJ_BRIDGE_WORDS], const u32 *original)
{
	const u32 *landing = find_landing(original);

	for (const u32 *at = original; at < landing; at++) {
		if (loads_toc(*at))
			*bridge++ = *at;
	}
	if (WIDE)
		*bridge++ = PPC_RAW_STD(_R4, _R1, count_offset(landing));
	*bridge++ = WIDE ? PPC_RAW_LD(_R12, _R5, ENTRY) : PPC_RAW_LWZ(_R12, _R5, ENTRY);
	*bridge++ = PPC_RAW_ADDI(_R12, _R12, (landing - original) * sizeof(u32));
	*bridge++ = PPC_RAW_MTCTR(_R12);
	*bridge = PPC_RAW_BCTR();
}
