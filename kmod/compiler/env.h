/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that the compiler asks of its surroundings. The kernel has it already;
 * host builds take the same names from env_user.h.
 */
#ifndef PJ_ENV_H
#define PJ_ENV_H

#ifdef __KERNEL__
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/overflow.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/string.h>
#include <linux/swab.h>
#include <linux/types.h>
#include <uapi/linux/bpf.h>
#include <uapi/linux/filter.h>
#include <uapi/linux/predjit.h>
#else
#include "env_user.h"
#endif

/* It spares a local the zeroing that a kernel may ask for. Early 6.1 kernels lack it. */
#ifndef __uninitialized
#define __uninitialized
#endif

/* RFC 9669's sign-extending load mode, which Linux names from 6.6 on. */
#ifndef BPF_MEMSX
#define BPF_MEMSX 0x80
#endif

/* Two atomic operations that Linux names from 6.15 on. */
#ifndef BPF_LOAD_ACQ
#define BPF_LOAD_ACQ	0x100
#define BPF_STORE_REL	0x110
#endif

#endif
