/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_HOOK_H
#define PJ_HOOK_H

#include <linux/predjit.h>

int pj_hooks_init(void);
void pj_hooks_exit(void);

/* These act in the caller's network namespace. A refusal may set @reason. */
int pj_hook_describe_link(struct predjit_link *link, const char **reason);
int pj_hook_attach(struct predjit_prog *prog, const struct predjit_attach *attach,
		   const char **reason);
int pj_hook_detach(const struct predjit_detach *detach);
void pj_hook_detach_all(void);
/* A reference to the program of the handler with that @name, or an ERR_PTR(). */
struct predjit_prog *pj_hook_get_program(u32 ifindex, enum predjit_direction direction,
					 const char *name);
/* An array of struct predjit_hook for kvfree(), or NULL. */
void *pj_hook_snapshot(u32 *count);

#endif
