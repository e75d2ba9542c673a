// SPDX-License-Identifier: GPL-2.0
/*
 * A handler that matches IPv4 packets whose source is on a list, by a binary
 * search in a sorted table. The constants of a program hold 131,072 ranges.
 *
 *	./block_list.sh addresses.txt >block_list.h
 *	clang -O2 -g -target bpf -I. -c block_list.c
 *	predjit attach eth0 block_list.o --drop
 *
 * On a machine of the other byte order than the board's, say bpfel or bpfeb.
 */
#define TYPE		12
#define TYPE_IP		0x0800
#define SOURCE		26

static const struct range {
	unsigned int first, last;
} ranges[] = {
#include <block_list.h>
};

static unsigned int read16(const unsigned char *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static int is_listed(unsigned int address)
{
	unsigned long low = 0, count = sizeof(ranges) / sizeof(struct range);

	/* Finds the last range that starts at or below the address, or else the first. */
	while (count > 1) {
		unsigned long half = count / 2;

		if (ranges[low + half].first <= address)
			low += half;
		count -= half;
	}
	return ranges[low].first <= address && address <= ranges[low].last;
}

int block_list(const unsigned char *frame, unsigned long length)
{
	if (length < SOURCE + 4 || read16(frame + TYPE) != TYPE_IP)
		return 0;
	return is_listed(read16(frame + SOURCE) << 16 | read16(frame + SOURCE + 2));
}
