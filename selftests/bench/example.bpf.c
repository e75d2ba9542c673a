// SPDX-License-Identifier: GPL-2.0
unsigned int entry(const unsigned char *ip, unsigned long long size)
{
	unsigned int ttl, cost;

	if (size < 20)
		return 0;
	ttl = ip[8];
	cost = ip[3];
	if (ttl == 64)
		return ip[9];
	if (ttl < 65 && cost > 9)
		cost -= ttl;
	return cost < ttl ? ttl : cost;
}
