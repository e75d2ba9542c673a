// SPDX-License-Identifier: GPL-2.0
/*
 * Newer JITs start each function with a nop, which becomes a branch while a tracer or an extension
 * is attached. Nothing announces that, so each run reads those words first, and is left to the
 * kernel's code if one has changed. A tail call skips the main function's, as in the kernel.
 *
 *	stub:		b	main
 *			...				# where tail calls land
 *	resume:		the kernel's prologue, keeping the count of tail calls
 *			jump to the rest of the kernel's code
 *	leave:		jump to the kernel's code
 *	main:		lwz	r0, its first word
 *			andis.	r0, r0, ~nop
 *			bne	leave
 *	check:		the same for each subprogram, but to resume
 *	our code
 */
#include <linux/filter.h>
#include <asm/ppc-opcode.h>

#include "boost/describe.h"
#include "boost/entry.h"
#include "boost/probe.h"
#include "boost/trampolines.h"
#include "reserve.h"
#include "stub.h"

#define WIDE		IS_ENABLED(CONFIG_PPC64)
#define CLEAR_COUNT	PPC_RAW_LI(WIDE ? _R9 : _R4, 0)
#define KEEP_COUNT	PPC_RAW_MR(WIDE ? _R9 : _R4, _R4)
#define BNE(words)	(0x40820000 | (u16)((words) * sizeof(u32)))
/* A branch has one of these bits set. */
#define NOT_NOP		((u16)~(PPC_RAW_NOP() >> 16))

/* In words, from the stub's start. Tail calls land before the first. */
#define RESUME		6
#define LEAVE		(RESUME + 11)
#define MAX_TEST_WORDS	7

static_assert(LEAVE + 3 + MAX_TEST_WORDS < PJ_STUB_WORDS);

struct writer {
	u32 *at;
	unsigned long r12;		/* what it holds, or 0 */
};

static bool is_patched(const u32 *image)
{
	return READ_ONCE(*image) >> 26 == PPC_RAW_BRANCH(0) >> 26;
}

/* Tracers name a function by its BTF. An older PPC32 JIT may have one nop, for the count. */
static bool can_be_patched(const struct bpf_prog *bpf, const u32 *image)
{
	if (!bpf->jited || !bpf->aux->func_info_cnt)
		return false;
	/* Both tests must see the same word, or a detachment between them would hide it. */
	switch (READ_ONCE(image[0]) >> 26) {
	case PPC_RAW_BRANCH(0) >> 26:
	case PPC_RAW_NOP() >> 26:
		return WIDE || image[1] == PPC_RAW_NOP() || image[1] == CLEAR_COUNT;
	default:
		return false;
	}
}

static const u32 *image_of(const struct bpf_prog *bpf, u32 function)
{
	return (const u32 *)pj_image_of(bpf, function)->bpf_func;
}

bool pj_has_trampoline(const struct bpf_prog *bpf, const void *original)
{
	for (u32 i = 0; i < pj_count_images(bpf) && can_be_patched(bpf, original); i++) {
		if (is_patched(i ? image_of(bpf, i) : original))
			return true;
	}
	return false;
}

/* Brings r12 within a 16-bit displacement of @address. */
static void approach(struct writer *w, const u32 *address)
{
	unsigned long base = (unsigned long)address - (s16)(unsigned long)address;
	long distance = base - w->r12;

	if (distance != (s32)distance) {
		*w->at++ = PPC_RAW_LIS(_R12, upper_32_bits(base) >> 16);
		if ((u16)upper_32_bits(base))
			*w->at++ = PPC_RAW_ORI(_R12, _R12, upper_32_bits(base));
		*w->at++ = PPC_RAW_SLDI(_R12, _R12, 32);
		*w->at++ = PPC_RAW_ORIS(_R12, _R12, base >> 16);
	} else if (distance) {
		*w->at++ = PPC_RAW_ADDIS(_R12, w->r12 ? _R12 : 0, distance >> 16);
	}
	w->r12 = base;
}

static void jump(struct writer *w, const u32 *address)
{
	approach(w, address);
	*w->at++ = PPC_RAW_ADDI(_R12, _R12, (unsigned long)address);
	*w->at++ = PPC_RAW_MTCTR(_R12);
	*w->at++ = PPC_RAW_BCTR();
}

/* Returns the number of @words. The last is left for the branch. */
static u32 write_test(struct writer *w, u32 words[MAX_TEST_WORDS], const u32 *image)
{
	w->at = words;
	approach(w, image);
	*w->at++ = PPC_RAW_LWZ(_R0, _R12, (unsigned long)image);
	*w->at++ = PPC_RAW_ANDIS(_R0, _R0, NOT_NOP);
	return w->at + 1 - words;
}

/* Only measures the check unless it has a place, @check. */
static u32 check_subprograms(const struct bpf_prog *bpf, u32 *check)
{
	u32 words[MAX_TEST_WORDS], length = 0;
	struct writer w = {};

	for (u32 i = 1; i < pj_count_images(bpf); i++) {
		u32 count = write_test(&w, words, image_of(bpf, i));

		length += count;
		words[count - 1] = BNE(RESUME - PJ_STUB_WORDS - (length - 1));
		if (check)
			pj_reserve_write(check + length - count, words, count * sizeof(u32));
	}
	return length * sizeof(u32);
}

u32 pj_trampoline_check_size(const struct bpf_prog *bpf)
{
	return can_be_patched(bpf, image_of(bpf, 0)) ? check_subprograms(bpf, NULL) : 0;
}

/* Our code has the count in r4, if it @counts at all. */
static void write_resumption(u32 *at, const u32 *original, bool counts)
{
	u32 skipped = counts ? pj_machine_skipped_words(original, counts) : 1;
	struct writer w = { at };

	for (u32 i = 1; i < skipped; i++)
		*w.at++ = original[i] == CLEAR_COUNT ? KEEP_COUNT : original[i];
	jump(&w, original + skipped);
}

void pj_check_for_trampolines(const struct bpf_prog *bpf, u32 *stub, void *check)
{
	const u32 *original = image_of(bpf, 0);
	bool counts = pj_makes_tail_calls(bpf);
	u32 words[MAX_TEST_WORDS], count, end = PJ_STUB_WORDS - counts;
	struct writer w = {};

	if (!can_be_patched(bpf, original))
		return;
	count = write_test(&w, words, original);
	words[count - 1] = BNE(LEAVE - (end - 1));
	memcpy(stub + end - count, words, count * sizeof(u32));
	stub[0] = PPC_RAW_BRANCH((end - count) * sizeof(u32));
	w.at = stub + LEAVE;
	jump(&w, original);

	write_resumption(stub + RESUME, original, counts);
	check_subprograms(bpf, check);
}

/*
 * The main function's trampoline takes its address from bpf_func when the first tracer or
 * extension for it is loaded, and the kernel refuses to patch our stub. So we load the first
 * tracer, while bpf_func is still the kernel's, and never attach it.
 */
struct bpf_prog *pj_anchor_trampoline(const struct bpf_prog *bpf, int fd)
{
	const struct bpf_insn insns[] = { BPF_MOV64_IMM(BPF_REG_0, 0), BPF_EXIT_INSN() };
	struct bpf_prog *anchor;
	union bpf_attr attr;

	if (!can_be_patched(bpf, image_of(bpf, 0)))
		return NULL;
	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_TRACING;
	attr.expected_attach_type = BPF_TRACE_FENTRY;
	attr.attach_prog_fd = fd;
	attr.attach_btf_id = bpf->aux->func_info[0].type_id;
	anchor = pj_load_hidden(&attr, insns, ARRAY_SIZE(insns));
	/* A lasting error means that this kernel has no tracers. */
	if (IS_ERR(anchor))
		return ERR_PTR(pj_error_if_temporary(PTR_ERR(anchor)));
	if (anchor->aux->dst_prog == bpf)
		return anchor;
	/* Another thread has replaced the descriptor. */
	bpf_prog_put(anchor);
	return ERR_PTR(-EBADF);
}
