/* SPDX-License-Identifier: GPL-2.0 */
/* What Linux's selftests need of the C library, whose own headers do not know eBPF. */
#define memcpy __builtin_memcpy
#define memset __builtin_memset
