/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of boost share. */
#ifndef BPF_SUPPORT_H
#define BPF_SUPPORT_H

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "support.h"

/* The kernel's own, which reaches user space from bpf(). */
#define ENOTSUPP 524

bool have_bpf_syscall(void);
/* Switches the kernel's JIT on or off. Returns NULL, or why the test must be skipped. */
const char *choose_kernel_jit(bool jit, int *old_jit);

/* Loads an object that lies beside the tests. */
struct bpf_object *load_object(const char *file);
int program_fd(const struct bpf_object *object, const char *name);
u32 program_id(int bpf);
bool is_jited(int bpf);

/* Whether two maps of one shape have the same keys and values. */
bool maps_agree(int map, int other);

int boost(int bpf);
int unboost(int bpf);
/* How many calls of a helper, such as "skb_load_bytes", had this outcome in a boosted program. */
int count_calls(int bpf, const char *helper, enum predjit_call_outcome outcome);

/* Of chain.bpf.o: the verdict on a frame of ETH_ZLEN + @extra bytes, and the runs so far. */
u32 verdict(int bpf, u8 extra);
u32 count_runs(const struct bpf_object *chain);

#endif
