// SPDX-License-Identifier: GPL-2.0
/*
 * Writes what comes before a boosted program's code:
 *
 *	bridge			if the kernel compiled it, and it makes tail calls
 *	header			by which our tail calls know a boosted target
 *	stub	<- bpf_func	if the kernel compiled it
 *	clear the count		if it makes tail calls; this is the last word of a stub
 *	check			of its subprograms, if tracers can be attached to them
 *	code
 *
 * The interpreter's tail calls ignore bpf_func, and none goes from one engine to the other.
 */
#include <linux/filter.h>

#include "entry.h"
#include "machine.h"
#include "reserve.h"
#include "stub.h"
#include "trampolines.h"

/* Before the kernel's own code there lie traps or instructions, and never that code's address. */
struct header {
	void *code;
	void *entry;
} __aligned(8);

/* With the header in it, the stub's part of a block is whole cache lines. */
#define HEADER_ROOM	16
#define BRIDGE_ROOM	(PJ_BRIDGE_WORDS * sizeof(u32))

bool __weak pj_machine_shares_count(const u32 *original)
{
	return false;
}

const char *pj_entry_obstacle(const struct bpf_prog *bpf)
{
	if (bpf->jited && !pj_machine_skipped_words((u32 *)bpf->bpf_func, pj_makes_tail_calls(bpf)))
		return "the kernel's JIT gave it a prologue of an unknown form";
	return NULL;
}

static u32 entry_offset(const struct bpf_prog *bpf, bool counts)
{
	return (bpf->jited && counts ? BRIDGE_ROOM : 0) + HEADER_ROOM;
}

void pj_leave_room_for_entry(const struct bpf_prog *bpf, struct pj_source *source)
{
	bool counts = pj_makes_tail_calls(bpf);
	u32 entry = entry_offset(bpf, counts);

	source->headroom = entry + (bpf->jited ? PJ_STUB_WORDS : counts) * sizeof(u32);
	source->headroom += pj_trampoline_check_size(bpf);
	/* A dump of the program copies this much from its entry, whatever that is. */
	source->min_block_size = entry + bpf->jited_len;
}

/* Returns where the kernel is to enter @prog, and sets where its tail calls leave our code. */
void *pj_make_entry(const struct bpf_prog *bpf, const struct predjit_prog *prog, void **bridge)
{
	u32 words[(BRIDGE_ROOM + HEADER_ROOM) / sizeof(u32) + PJ_STUB_WORDS] __aligned(8), trap;
	bool counts = pj_makes_tail_calls(bpf);
	void *start = prog->code - pj_trampoline_check_size(bpf);
	u32 offset = entry_offset(bpf, counts), size = start - prog->block;
	const u32 *original = (u32 *)bpf->bpf_func;
	u32 *stub = words + offset / sizeof(u32);

	pj_trap(&pj_machine, (u8 *)&trap);
	memset32(words, trap, ARRAY_SIZE(words));
	((struct header *)stub)[-1] = (struct header){ start, prog->block + offset };
	if (bpf->jited)
		pj_machine_make_stub(stub, original, counts);
	pj_check_for_trampolines(bpf, stub, start);
	if (bpf->jited && counts)
		pj_machine_make_bridge(words, original);
	if (counts)
		words[size / sizeof(u32) - 1] = pj_machine_clear_count;
	*bridge = bpf->jited ? prog->block : pj_interpreter_bridge;
	pj_reserve_write(prog->block, words, size);
	return prog->block + offset;
}
