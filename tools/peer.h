/* SPDX-License-Identifier: GPL-2.0 */
/* A raw program, loaded into the kernel's own BPF machinery to be timed there. */
#ifndef PEER_H
#define PEER_H

#include "program.h"

struct peer {
	int program, buffer, constants;		/* descriptors, or negative */
	bool jited;
};

/* Fails, with the verifier's reason, for a program that the kernel does not accept. */
int peer_open(struct peer *peer, const struct pju_program *program);

/* Gives the mean of @repeat runs on one copy of the bytes. */
int peer_time(const struct peer *peer, const u8 *bytes, size_t size, u32 repeat, double *ns);

void peer_close(struct peer *peer);

#endif
