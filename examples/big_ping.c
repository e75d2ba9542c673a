// SPDX-License-Identifier: GPL-2.0
/*
 * A handler that matches IPv4 echo requests of more than 256 bytes.
 *
 *	clang -O2 -g -target bpf -c big_ping.c
 *	predjit attach eth0 big_ping.o --drop
 *
 * On a machine of the other byte order than the board's, say bpfel or bpfeb.
 */
#define ETHERNET_SIZE	14
#define IP_MIN_SIZE	20
#define TYPE_IP		0x0800
#define PROTOCOL_ICMP	1
#define FRAGMENT_OFFSET	0x1fff
#define ECHO_REQUEST	8
#define LARGEST_PING	256

static unsigned int read16(const unsigned char *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

int big_ping(const unsigned char *frame, unsigned long length)
{
	const unsigned char *ip = frame + ETHERNET_SIZE;
	unsigned long icmp;

	/* Without such tests predjit adds its own, and counts a short packet as a fault. */
	if (length < ETHERNET_SIZE + IP_MIN_SIZE)
		return 0;
	if (read16(frame + 12) != TYPE_IP || ip[9] != PROTOCOL_ICMP ||
	    read16(ip + 6) & FRAGMENT_OFFSET)
		return 0;

	icmp = ETHERNET_SIZE + (ip[0] & 0xf) * 4;
	return icmp < length && frame[icmp] == ECHO_REQUEST && read16(ip + 2) > LARGEST_PING;
}
