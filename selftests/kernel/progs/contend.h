/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONTEND_H
#define CONTEND_H

#include <linux/types.h>

struct contended {
	__u64 tickets, ticket_sum;
	__u32 lock, turned_away;
	__u32 admitted;			/* guarded by the lock alone */
};

#endif
