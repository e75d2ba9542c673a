/* SPDX-License-Identifier: GPL-2.0 */
/* A raw program, loaded into the kernel's own BPF machinery to be timed there. */
#ifndef BASELINE_H
#define BASELINE_H

#include "program.h"

struct baseline {
	int program, buffer, constants, globals;	/* descriptors, or negative */
	bool jited;
};

/* Fails, with the verifier's reason, for a program that the kernel does not accept. */
int baseline_open(struct baseline *baseline, int device, const struct pju_program *program);

/* Gives the mean of @repeat runs on one copy of the bytes. */
int baseline_time(const struct baseline *baseline, const u8 *bytes, size_t size, u32 repeat, double *ns);

void baseline_close(struct baseline *baseline);

#endif
