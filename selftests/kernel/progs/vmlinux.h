/* SPDX-License-Identifier: GPL-2.0 */
/* The little that linux_test's programs need of the header that bpftool would generate. */
#include <linux/bpf.h>

#define u32	__u32

struct bpf_map;
