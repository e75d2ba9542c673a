// SPDX-License-Identifier: GPL-2.0
/* Given one byte, the first four return 0, and clang's v1 code leaves other bits in r0. */

typedef unsigned int u32;
enum answer { NO, YES };

u32 word(const unsigned char *data, unsigned long length)
{
	return (length + 1) << 31;
}

enum answer choice(const unsigned char *data, unsigned long length)
{
	return (length + 1) << 31;
}

short half(const unsigned char *data, unsigned long length)
{
	return (length + 1) << 15;
}

unsigned char byte(const unsigned char *data, unsigned long length)
{
	return (length + 1) << 7;
}

_Bool truth(const unsigned char *data, unsigned long length)
{
	return length & 1;
}

unsigned long wide(const unsigned char *data, unsigned long length)
{
	return (length + 1) << 31;
}
