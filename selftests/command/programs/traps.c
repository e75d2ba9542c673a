// SPDX-License-Identifier: GPL-2.0
/* What only clang 22 compiles, and ends in a failed guard or a refusal. */
#include "handlers.h"

HANDLER(traps)
{
	if (size == 1)
		__builtin_trap();
	return size;
}

HANDLER(leaves_its_table)
{
	static const void *const next[] = { &&one, &&two };

	goto *next[p[0]];
one:
	return p[1] + 1;
two:
	return p[2] + 2;
}

HANDLER(adds_to_label)
{
	static const int offsets[] = { &&again - &&again, &&done - &&again };
	u64 i = 0;

again:
	if (i < size)
		goto *(&&again + offsets[p[i++] & 1]);
done:
	return i;
}

static u64 (*helper)(void) = (void *)5;

u64 changes_helper(const u8 *p)
{
	if (*p)
		helper = (void *)7;
	return helper();
}
