// SPDX-License-Identifier: GPL-2.0
/* Raw programs for the tests of handlers. */
#include "handlers.h"

typedef unsigned char u8;

#define ETHERNET	14
#define TCP		6
#define UDP		17

/* An allow list that checks the length, but forgets that IP has options. */
int allow_https(const u8 *frame, unsigned long size)
{
	const u8 *tcp = frame + ETHERNET + (frame[ETHERNET] & 15) * 4;

	if (size < 54)
		return 0;
	return tcp[2] == 1 && tcp[3] == 187 && tcp[13] != 0 && frame[23] == TCP;
}

/* A walk over TCP options that forgets that a length can be 0. */
int has_md5(const u8 *frame, unsigned long size)
{
	if (size < 54 || frame[23] != TCP)
		return 0;
	for (unsigned long i = 54; i + 1 < size; i += frame[i + 1])
		if (frame[i] == 19)
			return 1;
	return 0;
}

/* Loops as often as the frame's last 4 bytes say. */
int spin(const u8 *frame, unsigned long size)
{
	const u8 *last = frame + size - 4;
	unsigned int left = last[0] << 24 | last[1] << 16 | last[2] << 8 | last[3], state = 1;

	while (left--)
		state = state * state + left;
	return state == 0x12345678;
}

int ends_in_poison(const u8 *frame, unsigned long size)
{
	return frame[size - 1] == POISON;
}

static int is_probe(const u8 *ip, unsigned long size)
{
	return size == 20 + 8 + PROBE_SIZE && ip[0] == 0x45 && ip[9] == UDP && ip[23] == BAD_PORT;
}

int bad_port_in_ip(const u8 *packet, unsigned long size)
{
	return is_probe(packet, size);
}

int bad_port_in_ethernet(const u8 *frame, unsigned long size)
{
	return is_probe(frame + ETHERNET, size - ETHERNET);
}

/* Sets the byte at an offset of the summed data, and mends the checksum as RFC 1624 says. */
static void rewrite(u8 *data, unsigned long offset, u8 value, u8 *checksum)
{
	unsigned int shift = offset % 2 ? 0 : 8, sum = (checksum[0] << 8 | checksum[1]) ^ 0xffff;

	sum += (data[offset] << shift ^ 0xffff) + (value << shift);
	sum = (sum & 0xffff) + (sum >> 16);
	sum = ~(sum + (sum >> 16));
	checksum[0] = sum >> 8;
	checksum[1] = sum;
	data[offset] = value;
}

/* Sets the TTL of TCP and UDP packets, and the last byte of any payload. */
int stamp(u8 *frame, unsigned long size)
{
	u8 *ip = frame + ETHERNET;
	int ipv6 = ip[0] >> 4 == 6, protocol = ip[ipv6 ? 6 : 9];
	u8 *transport = ip + (ipv6 ? 40 : 20);
	unsigned long length = frame + size - transport;

	if ((frame[12] << 8 | frame[13]) != (ipv6 ? 0x86dd : 0x0800) ||
	    (protocol != TCP && protocol != UDP))
		return 0;
	if (ipv6)
		ip[7] = STAMPED_TTL;
	else
		rewrite(ip, 8, STAMPED_TTL, ip + 10);
	if (length > (protocol == TCP ? transport[12] / 16 * 4 : 8))
		rewrite(transport, length - 1, STAMP, transport + (protocol == TCP ? 16 : 6));
	return 1;
}
