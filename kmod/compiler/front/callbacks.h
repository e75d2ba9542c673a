/* SPDX-License-Identifier: GPL-2.0 */
/* Callbacks: the functions of a boosted program that it passes to the kernel. */
#ifndef PJ_CALLBACKS_H
#define PJ_CALLBACKS_H

#include "ebpf.h"

/* A callback that a call may be given. */
struct pj_callback_use {
	struct pj_callback_use *next;	/* by the same call */
	u32 load;			/* an instruction that loads its address */
	u8 reg;				/* the argument */
};

struct pj_callback_uses {
	struct pj_callback_use **at;	/* by the call's instruction */
	bool incomplete;		/* some address went where it could not be followed */
};

static inline u64 pj_call_address(const struct pj_compiler *c, s32 imm)
{
	return (c->request->boost->call_base + imm) & pj_ones(c->word_bits);
}

/* callback_uses.c */
void pj_find_callback_uses(struct pj_compiler *c, struct pj_callback_uses *uses);

/* callbacks.c */
void pj_resolve_callbacks(struct pj_compiler *c);
void pj_restore_origins(struct pj_compiler *c);

#endif
