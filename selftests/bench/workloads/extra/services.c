// SPDX-License-Identifier: GPL-2.0
/* Accounting: names the application behind a port with one large switch. */
#include "workload.h"

enum { OTHER, WEB, MAIL, LOGIN, FILES, NAMES, TIME, VOICE, VPN, DATABASE, ROUTING, ADMIN, CHAT };

INLINE u32 application(u32 port, u32 udp)
{
	switch (port) {
	case 80: case 3128: case 8000: case 8008: case 8080: case 8443:
		return WEB;
	case 443:
		return udp ? WEB + 16 : WEB;
	case 25: case 110: case 143: case 465: case 587: case 993: case 995:
		return MAIL;
	case 22: case 23: case 512: case 513: case 3389: case 5900 ... 5909:
		return LOGIN;
	case 514:
		return udp ? ADMIN : LOGIN;
	case 20: case 21: case 69: case 111: case 139: case 445: case 548: case 873: case 2049:
	case 6881 ... 6889:
		return FILES;
	case 53: case 137: case 138: case 853: case 5353: case 5355:
		return NAMES;
	case 37: case 123: case 319: case 320:
		return TIME;
	case 554: case 1719: case 1720: case 3478: case 5004: case 5005: case 5060: case 5061:
		return VOICE;
	case 500: case 1194: case 1701: case 1723: case 4500: case 51820:
		return VPN;
	case 1433: case 1521: case 3306: case 5432: case 6379: case 11211: case 27017:
		return DATABASE;
	case 179: case 520: case 521: case 646: case 3784: case 6696:
		return ROUTING;
	case 49: case 67: case 68: case 161: case 162: case 546: case 547: case 830: case 1812:
	case 1813:
		return ADMIN;
	case 194: case 1883: case 5222: case 5269: case 6660 ... 6669: case 6697:
		return CHAT;
	}
	return OTHER;
}

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14, *l4 = ip + 20;
	u32 udp, to;

	if (l4 + 4 > end || ld16(data + 12) != 0x0800 || ip[0] != 0x45)
		return 0;
	udp = ip[9] == 17;
	if (!udp && ip[9] != 6)
		return 1;
	to = application(ld16(l4 + 2), udp);
	return to ? 0x100 | to : 0x200 | application(ld16(l4), udp);
}
