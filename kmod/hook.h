/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_HOOK_H
#define PJ_HOOK_H

#include <linux/predjit.h>

int pj_hooks_init(void);
void pj_hooks_exit(void);

/* These act in the caller's network namespace. */
int pj_hook_attach(struct predjit_prog *prog, const struct predjit_attach *attach);
int pj_hook_detach(u32 ifindex, enum predjit_direction direction);
/* An array of struct predjit_hook for kvfree(), or NULL. */
void *pj_hook_snapshot(u32 *count);

#endif
