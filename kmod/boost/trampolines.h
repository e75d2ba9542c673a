/* SPDX-License-Identifier: GPL-2.0 */
/* Tracers and extensions, which the kernel patches into its own code of a program. */
#ifndef PJ_TRAMPOLINES_H
#define PJ_TRAMPOLINES_H

#include <linux/bpf.h>

/* No other JIT leaves room for them. If one did, its prologue would be of an unknown form. */
#ifdef CONFIG_PPC

/* @original is the program's own entry. The other functions need bpf_func to be that still. */
bool pj_has_trampoline(const struct bpf_prog *bpf, const void *original);

/* The bytes that the check of the subprograms takes, just before our code. */
u32 pj_trampoline_check_size(const struct bpf_prog *bpf);
/* Writes that check at @check, and adds one of the main function to the @stub that ends there. */
void pj_check_for_trampolines(const struct bpf_prog *bpf, u32 *stub, void *check);

/* Returns a program to put once the entry is restored, NULL if none is needed, or an error. */
struct bpf_prog *pj_anchor_trampoline(const struct bpf_prog *bpf, int fd);

#else

static inline bool pj_has_trampoline(const struct bpf_prog *bpf, const void *original)
{
	return false;
}

static inline u32 pj_trampoline_check_size(const struct bpf_prog *bpf)
{
	return 0;
}

static inline void pj_check_for_trampolines(const struct bpf_prog *bpf, u32 *stub, void *check)
{
}

static inline struct bpf_prog *pj_anchor_trampoline(const struct bpf_prog *bpf, int fd)
{
	return NULL;
}

#endif
#endif
