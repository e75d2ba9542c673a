/* SPDX-License-Identifier: GPL-2.0 */
/* All that depends on the kernel's version. */
#ifndef PJ_COMPAT_H
#define PJ_COMPAT_H

#include <linux/module.h>
#include <linux/skbuff.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "predjit needs Linux 6.1 or later"
#endif

/* Boost relies on the verifier's private instruction forms, which later kernels extend. */
#define PJ_KERNEL_FORMS_KNOWN	(LINUX_VERSION_CODE < KERNEL_VERSION(6, 19, 0))

/* From 6.13, PowerPC can patch a trampoline into a program's original image. */
#define PJ_PPC_HAS_TRAMPOLINES	(LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0))

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
#define PJ_IMPORT_NS(name)	MODULE_IMPORT_NS(#name)
#else
#define PJ_IMPORT_NS(name)	MODULE_IMPORT_NS(name)
#endif

/* A bit once said that a VLAN tag is present; now a non-zero tag or protocol does. */
#ifdef PKT_VLAN_PRESENT_BIT
#define PJ_VLAN_PRESENT_OFFSET	PKT_VLAN_PRESENT_OFFSET
#define PJ_VLAN_PRESENT_SIZE	1
#define PJ_VLAN_PRESENT_MASK	BIT(PKT_VLAN_PRESENT_BIT)
#else
#define PJ_VLAN_PRESENT_OFFSET	offsetof(struct sk_buff, vlan_all)
#define PJ_VLAN_PRESENT_SIZE	4
#define PJ_VLAN_PRESENT_MASK	U32_MAX
#endif

#endif
