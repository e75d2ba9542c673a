/* SPDX-License-Identifier: GPL-2.0 */
/* Thin wrappers for /dev/predjit. @device is what pju_open() returned. */
#ifndef PJU_DEVICE_H
#define PJU_DEVICE_H

#include <stdint.h>
#include <linux/predjit.h>

#include "program.h"

#define pju_pointer(p) ((u64)(uintptr_t)(p))

/* Returns a descriptor. */
int pju_open(void);

/* Any request. The reason for a failure is the errno's text. */
int pju_ioctl(int device, unsigned long request, void *argument);

/*
 * Returns the program's descriptor; a refusal's reason is the module's log.
 * @load brings name, flags and disabled_passes, and takes refused_insn.
 */
int pju_load(int device, const struct pju_program *program, struct predjit_load *load);

/* The requests of these names. A refusal's reason is the module's log. */
int pju_boost(int device, struct predjit_boost *boost);
int pju_link(int device, struct predjit_link *link);
int pju_attach(int device, struct predjit_attach *attach);

/* Completes @info, and gives its code and origins, which the caller frees. */
int pju_read_code(int device, struct predjit_info *info, u8 **code, u32 **origins);

/* PREDJIT_IOC_LIST_*: returns the number of *@entries, which the caller frees. */
int pju_list(int device, unsigned long request, size_t entry_size, void **entries);
int pju_list_calls(int device, u32 id, struct predjit_call **calls);
int pju_list_targets(int device, int bpf_fd, u32 **ids);

#endif
