// SPDX-License-Identifier: GPL-2.0
/* Connection tracker: fills a key on the stack, puts its two ends in order and hashes it. */
#include "workload.h"

struct side { u32 address[4]; u16 port; };
struct key { struct side from, to; u16 vlan; u8 family, protocol; };

OUTLINE int dissect(u8 *data, u8 *end, struct key *key)
{
	u8 *p = data + 14;
	u32 type;
	int i;

	if (p + 4 > end)
		return 0;
	type = ld16(data + 12);
	if (type == 0x8100) {
		key->vlan = ld16(p) & 0xfff;
		type = ld16(p + 2);
		p += 4;
	}
	if (type == 0x0800 && p + 20 <= end) {
		key->family = 4;
		key->protocol = p[9];
		key->from.address[3] = ld32(p + 12);
		key->to.address[3] = ld32(p + 16);
		p += (p[0] & 15) * 4;
	} else if (type == 0x86dd && p + 40 <= end) {
		key->family = 6;
		key->protocol = p[6];
		for (i = 0; i < 4; i++) {
			key->from.address[i] = ld32(p + 8 + 4 * i);
			key->to.address[i] = ld32(p + 24 + 4 * i);
		}
		p += 40;
	} else {
		return 0;
	}
	if ((key->protocol == 6 || key->protocol == 17) && p + 4 <= end) {
		key->from.port = ld16(p);
		key->to.port = ld16(p + 2);
	}
	return 1;
}

INLINE int after(const struct side *a, const struct side *b)
{
	int i;

	for (i = 0; i < 4; i++)
		if (a->address[i] != b->address[i])
			return a->address[i] > b->address[i];
	return a->port > b->port;
}

OUTLINE u32 hash_side(u32 hash, const struct side *side)
{
	int i;

	for (i = 0; i < 4; i++) {
		hash += side->address[i];
		hash += hash << 10;
		hash ^= hash >> 6;
	}
	return (hash ^ side->port) * 0x9e3779b1;
}

INLINE u32 body(u8 *data, u8 *end)
{
	struct key key = {};
	u32 hash;

	if (!dissect(data, end, &key))
		return 0;
	if (after(&key.from, &key.to)) {
		struct side held = key.from;

		key.from = key.to;
		key.to = held;
	}
	hash = key.vlan << 16 | key.family << 8 | key.protocol;
	return hash_side(hash_side(hash, &key.from), &key.to);
}
