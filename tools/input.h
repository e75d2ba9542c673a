/* SPDX-License-Identifier: GPL-2.0 */
/* The INPUT of a command line, one buffer at a time, and the program that runs on it. */
#ifndef INPUT_H
#define INPUT_H

#include "source.h"

struct input {
	const char *path;
	pcap_t *capture;		/* NULL for --mem, or no input at all */
	int link_type;
	u8 *memory;

	/* The current buffer. */
	u64 number;			/* from 1 */
	const u8 *bytes;
	size_t size;
	u32 wire_size;			/* larger, if the capture cut the packet short */
};

struct job {
	struct input input;
	struct source source;
	int device, program;		/* descriptors */
};

/* Opens the input, loads the program, and gives both to @work. */
int with_job(const struct arguments *args,
	     int (*work)(const struct arguments *args, struct job *job));

/* Returns 1 for another buffer, 0 at the end, or an error. */
int next_input(struct input *input);

/*
 * Runs the program on a copy of the current buffer. @run brings prog_fd, flags,
 * repeat and packet.mark. Returns 0, an error, or FAILED after it has reported a
 * failed guard or an exhausted budget.
 */
int run_input(const struct job *job, struct predjit_run *run);

#endif
