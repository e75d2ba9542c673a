/* SPDX-License-Identifier: GPL-2.0 */
/* The mock kernel, as a request describes it to the compiler. */
#ifndef MOCK_KERNEL_H
#define MOCK_KERNEL_H

#include "bytecode.h"
#include "mock.h"

struct mock_kernel {
	struct pj_skb_layout skb;
	struct pj_callee callees[MOCK_CALLEE_COUNT];
	struct pj_boost boost;
};

void mock_kernel_init(struct mock_kernel *kernel, const u64 callee_addresses[MOCK_CALLEE_COUNT]);

/*
 * Adds to @kernel, and to @insns, a copy of @program's, what the module would tell
 * the compiler. The runs have @reached so many bytes into a frame.
 */
void mock_kernel_verify(struct mock_kernel *kernel, const struct program *program,
			u32 reached, struct bpf_insn *insns);

/* Makes a boosted program's context from one without pointers, and the other way round. */
void mock_context_fill(const struct pj_target *target, u8 *context, const u8 *plain, u64 data,
		       u32 length);
void mock_context_collect(u8 *plain, const u8 *context);

/* Writes an sk_buff of that layout for @target. */
void mock_skb_fill(const struct mock_kernel *kernel, const struct pj_target *target, u8 *skb,
		   u64 data, u32 length, u32 fragment);

#endif
