/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of callbacks share. */
#ifndef CALLBACK_SUPPORT_H
#define CALLBACK_SUPPORT_H

#include "bpf_support.h"
#include "progs/callbacks.h"

/* Switches the kernel's JIT on. Returns NULL, or why the test must be skipped. */
const char *allow_callbacks(int *old_jit);
/* The global variable of a loaded object. */
struct exchange *map_exchange(const struct bpf_object *object);
/* Needs a kernel that loads callbacks. Returns NULL, or why timers and work queues cannot run. */
const char *find_timer_obstacle(void);

#endif
