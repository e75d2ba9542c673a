// SPDX-License-Identifier: GPL-2.0
/* An irreducible loop over the whole buffer, which must fit a packet's budget. */
#include "case.h"

u64 entry(u8 *data, u64 length)
{
	u8 *end = data + length, c;
	u64 hash = 0, nesting = 0;

	if (length & 1)
		goto string;
value:
	if (data == end)
		return hash;
	c = *data++;
	if (c == '"' || c == 'a')
		goto string;
	if (c >= '0' && c <= '9')
		goto number;
	if (c == '[' || c == '{') {
		nesting = nesting << 1 | (c >> 5 & 1);
	} else if (c == ']' || c == '}') {
		hash += nesting;
		nesting >>= 1;
	}
	goto value;
string:
	if (data == end)
		return hash;
	c = *data++;
	if (c == '\\')
		goto escape;
	if (c == '"' || c == 'b')
		goto value;
	hash = hash * 3 + c;
	if (c == 1)
		goto number;
	goto string;
escape:
	if (data == end)
		return hash;
	c = *data++;
	hash ^= c;
	if (c == 2)
		goto value;
	goto string;
number:
	hash += c - '0';
	if (data == end)
		return hash;
	c = *data++;
	if (c >= '0' && c <= '9')
		goto number;
	if (c == '"')
		goto string;
	goto value;
}
