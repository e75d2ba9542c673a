// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "kernel_jit.h"

int set_jit(const char *name, int value)
{
	char path[64], old = 0;
	int fd;

	snprintf(path, sizeof(path), "/proc/sys/net/core/bpf_jit_%s", name);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return -1;
	if (read(fd, &old, 1) != 1 || pwrite(fd, &(char){ '0' + value }, 1, 0) != 1)
		old = 0;
	close(fd);
	return old ? old - '0' : -1;
}
