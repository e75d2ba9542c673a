// SPDX-License-Identifier: GPL-2.0
/* Numbers on the command line. */
#include <ctype.h>

#include "command.h"

int parse_number(const char *text, const char *what, u32 limit, u32 *number)
{
	char *end;
	u64 value = strtoull(text, &end, 10);

	if (!isdigit((u8)*text) || *end || !value || value > limit)
		return misuse("%s must be a number from 1 to %u, not '%s'", what, limit, text);
	*number = value;
	return DONE;
}
