// SPDX-License-Identifier: GPL-2.0
/* In-band telemetry sink: 64-bit sums, extremes and an average over each hop's record. */
#include "workload.h"

INLINE u64 ld64(const u8 *p)
{
	return (u64)ld32(p) << 32 | ld32(p + 4);
}

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14, *udp = ip + 20, *hop = udp + 12;
	u64 total = 0, worst = 0, bytes = 0, last = 0;
	s64 average = 0;
	u32 hops, late = 0, i;

	if (hop > end || ld16(data + 12) != 0x0800 || ip[9] != 17 || ld16(udp + 2) != 9555)
		return 0;
	hops = udp[9];
	for (i = 0; i < 8 && i < hops; i++, hop += 24) {
		u64 in, out, delay;

		if (hop + 24 > end)
			return 1;
		in = ld64(hop);
		out = ld64(hop + 8);
		if (out < in || in < last)
			return 2;
		delay = out - in;
		total += delay;
		if (delay > worst)
			worst = delay;
		late += delay > 5000000000ull;
		average += ((s64)delay - average) >> 3;
		bytes += ld64(hop + 16);
		last = out;
	}
	total = total * 1000 + (worst << 7) + average + (bytes >> 10);
	return (total ^ total >> 32) << 4 | late;
}
