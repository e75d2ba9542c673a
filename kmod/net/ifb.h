/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_IFB_H
#define PJ_IFB_H

#include <linux/netdevice.h>

/*
 * Between these two calls, handlers also judge the traffic that tc takes through
 * @dev. They ignore any device but an ifb, may be repeated, and need the RTNL lock.
 */
#if IS_ENABLED(CONFIG_IFB) && IS_ENABLED(CONFIG_NET_CLS_ACT)
int pj_ifb_watch(struct net_device *dev);
void pj_ifb_unwatch(struct net_device *dev);
#else
static inline int pj_ifb_watch(struct net_device *dev) { return 0; }
static inline void pj_ifb_unwatch(struct net_device *dev) {}
#endif

#endif
