/* SPDX-License-Identifier: GPL-2.0 */
/* All that depends on the kernel's version. */
#ifndef PJ_COMPAT_H
#define PJ_COMPAT_H

#include <linux/module.h>
#include <linux/skbuff.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#define PJ_LINUX_AT_LEAST(major, minor) \
	(LINUX_VERSION_MAJOR * 256 + LINUX_VERSION_PATCHLEVEL >= (major) * 256 + (minor))

#if !PJ_LINUX_AT_LEAST(6, 1)
#error "predjit needs Linux 6.1 or later"
#endif

#if PJ_LINUX_AT_LEAST(6, 13)
#define PJ_IMPORT_NS(name)	MODULE_IMPORT_NS(#name)
#else
#define PJ_IMPORT_NS(name)	MODULE_IMPORT_NS(name)
#endif

#if PJ_LINUX_AT_LEAST(6, 12)
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

/* From 6.2, one record lists the locks, timers and kernel pointers in a map's values. */
#if PJ_LINUX_AT_LEAST(6, 2)
#define PJ_HAS_PLAIN_VALUES(map) IS_ERR_OR_NULL((map)->record)
#else
#define PJ_HAS_PLAIN_VALUES(map) \
	(!map_value_has_spin_lock(map) && !map_value_has_timer(map) && !map_value_has_kptrs(map))
#endif

/* From 6.6, tc can run BPF programs on a device's ingress without a qdisc. */
#if PJ_LINUX_AT_LEAST(6, 6)
#define PJ_HAS_TCX_INGRESS(dev)	(!!rcu_access_pointer((dev)->tcx_ingress))
#else
#define PJ_HAS_TCX_INGRESS(dev)	false
#endif

#if PJ_LINUX_AT_LEAST(6, 9)
#define PJ_IS_ARENA(map)	((map)->map_type == BPF_MAP_TYPE_ARENA)
#else
#define PJ_IS_ARENA(map)	false
#endif

/* From 6.7, a program can throw an exception. */
#if PJ_LINUX_AT_LEAST(6, 7)
#define PJ_THROWS(bpf)	((bpf)->aux->exception_boundary)
#else
#define PJ_THROWS(bpf)	false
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
