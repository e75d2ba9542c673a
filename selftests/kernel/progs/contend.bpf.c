// SPDX-License-Identifier: GPL-2.0
/* Takes a ticket, and tries a lock, with atomics of both widths. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "contend.h"

struct contended shared;

SEC("xdp")
int contend(struct xdp_md *context)
{
	__u64 ticket = __sync_fetch_and_add(&shared.tickets, 1);
	__u32 seen;

	__sync_fetch_and_add(&shared.ticket_sum, ticket);
	/* An addition that fetches is the kernel's, and one that does not is inline. */
	__sync_fetch_and_add(&shared.volume, STEP);
	if (__sync_fetch_and_add(&shared.volume, STEP) % STEP)
		__sync_fetch_and_add(&shared.torn, 1);
	if (__sync_val_compare_and_swap(&shared.lock, 0, 1)) {
		__sync_fetch_and_add(&shared.turned_away, 1);
		return XDP_DROP;
	}
	/* The call widens the gap in which a second holder would lose an update. */
	seen = shared.admitted;
	bpf_ktime_get_ns();
	shared.admitted = seen + 1;
	__sync_lock_test_and_set(&shared.lock, 0);
	return XDP_PASS;
}

char _license[] SEC("license") = "GPL";
