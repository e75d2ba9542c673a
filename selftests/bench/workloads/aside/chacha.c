// SPDX-License-Identifier: GPL-2.0
/* Address anonymiser: a ChaCha20 block of the flow, unrolled, with 16 words live throughout. */
#include "workload.h"

INLINE u32 rol(u32 x, int n)
{
	return x << n | x >> (32 - n);
}

INLINE void quarter(u32 *x, int a, int b, int c, int d)
{
	x[a] += x[b];
	x[d] = rol(x[d] ^ x[a], 16);
	x[c] += x[d];
	x[b] = rol(x[b] ^ x[c], 12);
	x[a] += x[b];
	x[d] = rol(x[d] ^ x[a], 8);
	x[c] += x[d];
	x[b] = rol(x[b] ^ x[c], 7);
}

INLINE void two_rounds(u32 *x)
{
	quarter(x, 0, 4, 8, 12);
	quarter(x, 1, 5, 9, 13);
	quarter(x, 2, 6, 10, 14);
	quarter(x, 3, 7, 11, 15);
	quarter(x, 0, 5, 10, 15);
	quarter(x, 1, 6, 11, 12);
	quarter(x, 2, 7, 8, 13);
	quarter(x, 3, 4, 9, 14);
}

INLINE void ten_rounds(u32 *x)
{
	two_rounds(x);
	two_rounds(x);
	two_rounds(x);
	two_rounds(x);
	two_rounds(x);
}

INLINE u32 body(u8 *data, u8 *end)
{
	u32 x[16] = {
		0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, 0x243f6a88, 0x85a308d3,
		0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0, 0x082efa98, 0xec4e6c89,
	};
	u8 *ip = data + 14;

	if (ip + 24 > end || ld16(data + 12) != 0x0800)
		return 0;
	x[12] = ip[9];
	x[13] = ld32(ip + 12);
	x[14] = ld32(ip + 16);
	x[15] = ld32(ip + 20);
	ten_rounds(x);
	ten_rounds(x);
	st32(ip + 12, x[0] ^ x[4] ^ x[8] ^ x[12]);
	st32(ip + 16, x[1] ^ x[5] ^ x[9] ^ x[13]);
	return x[2] ^ x[6] ^ x[10] ^ x[14] ^ x[3] ^ x[7] ^ x[11] ^ x[15];
}
