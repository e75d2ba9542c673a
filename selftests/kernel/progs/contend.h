/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONTEND_H
#define CONTEND_H

#include <linux/types.h>

#define STEP 0x10000001ULL

struct contended {
	__u64 tickets, ticket_sum;
	__u64 volume;			/* grows by STEP twice a run, and so often carries */
	__u32 lock, turned_away, torn;
	__u32 admitted;			/* guarded by the lock alone */
};

#endif
