/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_DEVICE_H
#define PJ_DEVICE_H

#include <linux/predjit.h>

int pj_device_init(void);
void pj_device_exit(void);

/* Does PREDJIT_IOC_RUN, once its program has been looked up. */
int pj_run_for_user(struct predjit_prog *prog, struct predjit_run *run);

/* Like vmemdup_user(), but it fails rather than wake the OOM killer. */
void *pj_duplicate_from_user(u64 address, size_t size);

#endif
