// SPDX-License-Identifier: GPL-2.0
/* Web filter: runs a table-driven automaton over a request line, looking for "/../". */
#include "workload.h"

enum { TEXT, SPACE, SLASH, DOT, PERCENT, LINE_END, CLASSES = 8 };
enum { METHOD, PATH, SEGMENT, ONE_DOT, TWO_DOTS, ESCAPED, DONE, BAD, STATES };

static const u8 class_of[256] = {
	[' '] = SPACE, ['/'] = SLASH, ['\\'] = SLASH, ['.'] = DOT, ['%'] = PERCENT,
	['\r'] = LINE_END, ['\n'] = LINE_END, [0] = LINE_END,
};

static const u8 next_state[STATES][CLASSES] = {
	[METHOD]   = { METHOD, PATH, BAD, BAD, BAD, BAD },
	[PATH]     = { PATH, DONE, SEGMENT, PATH, ESCAPED, BAD },
	[SEGMENT]  = { PATH, DONE, SEGMENT, ONE_DOT, ESCAPED, BAD },
	[ONE_DOT]  = { PATH, DONE, SEGMENT, TWO_DOTS, ESCAPED, BAD },
	[TWO_DOTS] = { PATH, BAD, BAD, PATH, ESCAPED, BAD },
	[ESCAPED]  = { PATH, BAD, BAD, BAD, BAD, BAD },
};

INLINE u32 body(u8 *data, u8 *end)
{
	u8 *ip = data + 14, *tcp = ip + 20, *p;
	u32 state = METHOD, depth = 0, i;

	if (tcp + 20 > end || ld16(data + 12) != 0x0800 || ip[9] != 6 || ld16(tcp + 2) != 80)
		return 0;
	p = tcp + (tcp[12] >> 4) * 4;
	for (i = 0; i < 96; i++, p++) {
		keep(p);
		if (p + 1 > end)
			break;
		state = next_state[state & 7][class_of[*p] & 7];
		if (state >= DONE)
			break;
		depth += state;
	}
	return depth << 16 | i << 8 | state;
}
