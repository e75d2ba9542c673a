/* SPDX-License-Identifier: GPL-2.0 */
/* What needs the compiler inside the command: offline.c has it, no_offline.c does without. */
#ifndef OFFLINE_H
#define OFFLINE_H

#include "command.h"
#include "listing.h"

struct source;

/* Turns names between commas, or "all", into a mask. @names may be NULL. */
int parse_passes(const char *names, bool only_optional, u64 *passes);

/* Reads the program and compiles it for --target, printing the IR that --ir asks for. */
int compile_offline(const struct arguments *args, struct source *source, struct native *native);

#endif
