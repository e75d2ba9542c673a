// SPDX-License-Identifier: GPL-2.0
/*
 * The cases of Linux's lib/test_bpf.c. The Makefile cuts their table, and the
 * macros that it uses, out of an installed source tree.
 */
#include <asm/byteorder.h>
#include <linux/if_ether.h>

#include "assemble.h"
#include "emulated.h"

/* The table has its own use for this name. */
#undef CLASSIC
/* The kernel defines only the order that it has. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#undef __BIG_ENDIAN
#else
#undef __LITTLE_ENDIAN
#endif

#define GFP_KERNEL			0
#define kmalloc_array(count, size, gfp)	calloc(count, size)
#define kfree				free
#define BUG_ON(condition)		((condition) ? abort() : (void)0)
#define abs(x)				({ typeof(x) __v = (x); __v < 0 ? -__v : __v; })
#define cpu_to_be16			__constant_cpu_to_be16
#define cpu_to_be32			__constant_cpu_to_be32
#define cpu_to_be64			__constant_cpu_to_be64
#define cpu_to_le16			__constant_cpu_to_le16
#define cpu_to_le32			__constant_cpu_to_le32
#define cpu_to_le64			__constant_cpu_to_le64

#define rnd_state			rng
#define prandom_seed_state(rng, seed)	((rng)->state = (seed))
#define prandom_u32_state(rng)		((u32)random_bits(rng))

static inline u64 div64_u64_rem(u64 dividend, u64 divisor, u64 *remainder)
{
	*remainder = dividend % divisor;
	return dividend / divisor;
}

#include "test_bpf_table.h"

enum fate { APPLIES, TOO_LONG, LEFT_OUT, NEEDS_LINUX, FATES };

static void read_program(struct bpf_test *test, struct program *program)
{
	struct listing listing = { test->u.insns, MAX_INSNS, test->aux & CLASSIC };

	if (test->fill_helper) {
		BUG_ON(test->fill_helper(test));
		listing.insns = test->u.ptr.insns;
		listing.count = test->u.ptr.len;
	}
	while (!test->fill_helper && listing.count && !test->u.insns[listing.count - 1].code &&
	       !test->u.insns[listing.count - 1].k)
		listing.count--;
	if (listing.count)
		append_listing(program, &listing);
	program->classic = listing.classic;
	if (test->fill_helper)
		free(test->u.ptr.insns);
}

static void add_inputs(const struct bpf_test *test, struct trial *trial)
{
	u32 fragment = test->aux & FLAG_SKB_FRAG ? MAX_DATA : 0;
	u8 bytes[2 * MAX_DATA];

	for (u32 i = 0; i < MAX_SUBTESTS && (!i || test->test[i].data_size || test->test[i].result);
	     i++) {
		u32 size = min(test->test[i].data_size, MAX_DATA);
		struct input *input;

		memcpy(bytes, test->data, size);
		memcpy(bytes + size, test->frag_data, fragment);
		input = add_input(trial, bytes, size + fragment, 0);
		input->fragment = fragment;
		if (test->aux & FLAG_LARGE_MEM)
			input->length = test->test[i].data_size;
	}
}

/* Whether it reads its sk_buff in a way that only Linux's own test fills in. */
static bool needs_linux(const struct program *program)
{
	for (u32 at = 0; at < program->count; at++) {
		const struct bpf_insn *insn = &program->insns[at];
		bool loads_packet =
			BPF_CLASS(insn->code) == BPF_LD &&
			(BPF_MODE(insn->code) == BPF_ABS || BPF_MODE(insn->code) == BPF_IND);

		if (loads_packet && (!program->classic || insn->imm <= SKF_AD_OFF + SKF_AD_MAX))
			return true;
	}
	return false;
}

static enum fate check_case(struct tester *tester, const struct bpf_test *test,
			      struct trial *trial)
{
	struct machine machine = tester->machine;

	if (test->aux & FLAG_EXPECTED_FAIL && trial->program.classic) {
		if (well_formed_program(&trial->program))
			return NEEDS_LINUX;
		check_once(tester, trial, test->descr);
		return APPLIES;
	}
	/* One case's result is a sum of the kernel's own random numbers. */
	if (needs_linux(&trial->program) || !well_formed_program(&trial->program) ||
	    test->fill_helper == bpf_fill_maxinsns3)
		return NEEDS_LINUX;

	/* The table's results were computed for this machine. */
	machine.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
	add_inputs(test, trial);
	for (u32 i = 0; i < trial->input_count; i++) {
		u8 *buffer = input_bytes(&trial->inputs[i]);
		struct outcome outcome;

		reference(&machine, trial, i, buffer, &outcome);
		free(buffer);
		if (outcome.ending == ENDING_TOO_LONG)
			return TOO_LONG;
		if (outcome.ending != ENDING_RETURNED)
			return NEEDS_LINUX;
		if ((u32)outcome.result != test->test[i].result)
			fail(tester, "%s: the reference gives %#llx, not %#x", test->descr,
			     outcome.result, test->test[i].result);
	}
	check_once(tester, trial, test->descr);
	return APPLIES;
}

const char *linux_cases(struct tester *tester, const struct plan *plan)
{
	u32 counts[FATES] = {};

	for (u32 i = 0; i < ARRAY_SIZE(tests) && !gave_up(tester); i++) {
		struct trial trial = {};

		if (tests[i].fill_helper && !plan->thorough) {
			counts[LEFT_OUT]++;
			continue;
		}
		read_program(&tests[i], &trial.program);
		counts[trial.program.count > PREDJIT_MAX_INSNS ? TOO_LONG :
		       check_case(tester, &tests[i], &trial)]++;
		program_free(&trial.program);
	}
	tester->programs = counts[APPLIES];
	printf("# of %zu cases, %u are too long, %u need Linux itself, %u are left to --thorough\n",
	       ARRAY_SIZE(tests), counts[TOO_LONG], counts[NEEDS_LINUX], counts[LEFT_OUT]);
	return NULL;
}
