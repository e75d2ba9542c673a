// SPDX-License-Identifier: GPL-2.0
/*
 * A token bucket: a handler that matches the packets beyond RATE a second, after a burst
 * of at most BURST. All CPUs share the one bucket.
 *
 *	clang -O2 -g -target bpf -DRATE=1000 -DBURST=50 -c rate_limit.c
 *	predjit attach eth0 rate_limit.o --drop
 *	predjit list
 *
 * On a machine of the other byte order than the board's, say bpfel or bpfeb.
 */
#ifndef RATE
#define RATE	1000
#endif
#ifndef BURST
#define BURST	50
#endif

#define SECOND	1000000000ULL
/* The nanoseconds in which a token comes back. It is rounded up, to keep within the rate. */
#define PERIOD	((SECOND + (RATE) - 1) / (RATE))
#define TRIES	32

_Static_assert(RATE > 0 && BURST > 0, "RATE and BURST must be at least 1");

static unsigned long long (*const bpf_ktime_get_ns)(void) = (void *)5;

/*
 * The time at which the bucket will be full again. That one number stands for both the
 * tokens and the time of the last refill, so one atomic operation can take a token.
 */
volatile unsigned long long full_at;
unsigned long long passed, limited;

static int take_token(void)
{
	unsigned long long seen = full_at, now = bpf_ktime_get_ns();

	/* A try fails only because another CPU has taken a token. */
	for (int i = 0; i < TRIES; i++) {
		unsigned long long start = seen > now ? seen : now, found;

		if (start - now > ((BURST) - 1) * PERIOD)
			return 0;
		found = __sync_val_compare_and_swap(&full_at, seen, start + PERIOD);
		if (found == seen)
			return 1;
		seen = found;
	}
	return 0;
}

/* To limit only some packets, return 0 for the others first. */
int rate_limit(const unsigned char *frame, unsigned long length)
{
	if (take_token()) {
		__atomic_fetch_add(&passed, 1, __ATOMIC_RELAXED);
		return 0;
	}
	__atomic_fetch_add(&limited, 1, __ATOMIC_RELAXED);
	return 1;
}
