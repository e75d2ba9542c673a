// SPDX-License-Identifier: GPL-2.0
/* Calls within and between sections, and constants in several. It is built without inlining. */

static const unsigned int squares[8] = { 0, 1, 4, 9, 16, 25, 36, 49 };
const unsigned long long large[2] = { 0x100000000, 0x300000000 };
const unsigned short thousands[4] = { 1000, 2000, 3000, 4000 };

#pragma clang section rodata = ".rodata.odd"
const unsigned char odd[3] = { 7, 11, 13 };

static unsigned int square(unsigned int n)
{
	return squares[n & 7];
}

static unsigned int sum(unsigned int n)
{
	return square(n) + thousands[n & 3] + odd[n & 2];
}

#pragma clang section text = "handlers"

unsigned long long tables(const unsigned char *data, unsigned long length)
{
	return sum(length) + large[length & 1] + "abcdefgh"[length & 7];
}

unsigned int second(const unsigned char *data, unsigned long length)
{
	return square(length) + 1;
}
