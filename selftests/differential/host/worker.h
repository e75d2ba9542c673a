/* SPDX-License-Identifier: GPL-2.0 */
/* A child process that does a job each time it is rung, and may crash or hang doing so. */
#ifndef WORKER_H
#define WORKER_H

#include <sys/types.h>

#include "env.h"

struct worker {
	pid_t pid;		/* 0 when there is none */
	int socket;
};

enum answer { ANSWERED, DIED, HUNG };

/* The child runs @serve with the bell as descriptor @bell, and exits if that returns. */
void worker_start(struct worker *worker, void (*serve)(void *argument, int bell), void *argument);

/* Waits for a byte back. Only CPU time counts towards @seconds, so load does not matter. */
enum answer worker_wait(struct worker *worker, u32 seconds);
enum answer worker_ring(struct worker *worker, u32 seconds);

/* Lets it finish, and returns its wait status. */
int worker_stop(struct worker *worker);

#endif
