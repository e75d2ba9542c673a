// SPDX-License-Identifier: GPL-2.0
/* Calls within and between sections, and constants in several of them. */
#define OUTLINE __attribute__((__noinline__))
#define SECTION(name) __attribute__((__section__(name)))

static const unsigned char odd[3] SECTION(".rodata.odd") = { 7, 11, 13 };
static const unsigned int squares[8] = { 0, 1, 4, 9, 16, 25, 36, 49 };
const unsigned long long large[2] = { 0x100000000, 0x300000000 };
const unsigned short thousands[4] = { 1000, 2000, 3000, 4000 };

static OUTLINE unsigned int square(unsigned int n)
{
	return squares[n & 7];
}

static OUTLINE unsigned int sum(unsigned int n)
{
	return square(n) + thousands[n & 3] + odd[n & 2];
}

SECTION("handlers") unsigned long long tables(const unsigned char *data, unsigned long length)
{
	return sum(length) + large[length & 1] + "abcdefgh"[length & 7];
}

SECTION("handlers") unsigned int second(const unsigned char *data, unsigned long length)
{
	return square(length) + 1;
}
