/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NETDEV_H
#define NETDEV_H

#include "env.h"

/* Finds a network device by its name, or by an alternative name of any length. */
int find_device(const char *name, u32 *ifindex);

#endif
