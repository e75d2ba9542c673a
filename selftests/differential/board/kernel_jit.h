/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KERNEL_JIT_H
#define KERNEL_JIT_H

/* Sets net.core.bpf_jit_<name>. Returns its old value, or -1 if the kernel does not allow it. */
int set_jit(const char *name, int value);

#endif
