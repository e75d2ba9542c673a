/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYSCTL_H
#define SYSCTL_H

#include "env.h"

/* A setting of one digit. It is 0 on a kernel that lacks it. */
static inline int read_sysctl(const char *path)
{
	FILE *file = fopen(path, "re");
	char digit;
	bool found;

	if (!file)
		return 0;
	found = fread(&digit, 1, 1, file);
	fclose(file);
	return found ? digit - '0' : 0;
}

#endif
