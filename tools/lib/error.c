// SPDX-License-Identifier: GPL-2.0
#include "error.h"

static char reason[1024];

const char *pju_error(void)
{
	return reason;
}

void pju_set_error(const char *format, ...)
{
	char text[sizeof(reason)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	memcpy(reason, text, strlen(text) + 1);
}
