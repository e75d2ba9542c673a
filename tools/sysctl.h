/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYSCTL_H
#define SYSCTL_H

#include <stdio.h>

/* A setting of one digit. It is 0 on a kernel that lacks it. */
static inline int read_sysctl(const char *path)
{
	FILE *file = fopen(path, "re");
	int digit;

	if (!file)
		return 0;
	digit = fgetc(file);
	fclose(file);
	return digit == EOF ? 0 : digit - '0';
}

#endif
