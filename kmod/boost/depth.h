/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_DEPTH_H
#define PJ_DEPTH_H

#include <linux/bpf.h>

/* Callers of these two exclude one another. */

/* Finds how interpreted calls name their interpreters, if the kernel will show it. */
void pj_learn_interpreters(void);
/* The bytes of stack that the kernel gives the function at @target, or 0 if that is unknown. */
u16 pj_callee_stack_depth(const struct bpf_prog *bpf, const struct bpf_insn *call, u32 target);

#endif
