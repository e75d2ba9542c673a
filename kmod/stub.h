/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a chain of tail calls passes between the kernel's JIT and our code. The answers are in
 * arch/<family>/kernel/stub.c.
 *
 * The kernel's JITs make a tail call by jumping a few words past the target's entry, and each keeps
 * the count of tail calls in its own way. Our code takes that count as its second argument. The
 * stub converts the one to the other, and the bridge converts back. Both are learnt from the
 * prologue of @original, the kernel's code for the program. It @counts if it makes tail calls.
 */
#ifndef PJ_STUB_H
#define PJ_STUB_H

#include <linux/types.h>

#define PJ_STUB_WORDS	28
#define PJ_BRIDGE_WORDS	32

/* The instruction that sets the second argument to 0. */
extern const u32 pj_machine_clear_count;

/* The words that a tail call skips, or 0 if the prologue has an unknown form. */
unsigned int pj_machine_skipped_words(const u32 *original, bool counts);

/* Does this JIT pass the count's address after a subprogram's tail call? By default, no. */
bool pj_machine_shares_count(const u32 *original);

/*
 * Fills the words that it needs of a stub, which our code follows. If the program counts, the
 * stub's last word is pj_machine_clear_count, and its first word must go there.
 */
void pj_machine_make_stub(u32 stub[PJ_STUB_WORDS], const u32 *original, bool counts);

/* The bridge takes a context, a count and a struct bpf_prog, and jumps as the JIT would. */
void pj_machine_make_bridge(u32 bridge[PJ_BRIDGE_WORDS], const u32 *original);

#endif
