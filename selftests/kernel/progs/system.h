/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYSTEM_H
#define SYSTEM_H

#include <linux/types.h>

#define RESULTS 16

struct exchange {
	__u64 destination, flags;	/* for a redirect */
	__u64 results[RESULTS];
};

#endif
