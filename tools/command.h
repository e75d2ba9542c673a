/* SPDX-License-Identifier: GPL-2.0 */
/* The command line, and the subcommands that it selects. */
#ifndef COMMAND_H
#define COMMAND_H

#include "device.h"

enum option_id {
	OPT_FUNCTION, OPT_HEX, OPT_CLASSIC, OPT_FILTER, OPT_LINK, OPT_DISABLE,
	OPT_RESULT_BITS, OPT_BUDGET,
	OPT_PCAP, OPT_MEM, OPT_REPEAT, OPT_NO_KERNEL,
	OPT_TARGET, OPT_IR, OPT_BYTECODE, OPT_BOOSTED, OPT_ADDRESS,
	OPT_DROP, OPT_KEEP, OPT_COUNT, OPT_EGRESS, OPT_NAME, OPT_REPLACE,
	OPT_ALL, OPT_WATCH, OPT_VERBOSE, OPT_JSON, OPT_HELP,
	OPTION_TOTAL
};

struct arguments {
	const char *option[OPTION_TOTAL];	/* NULL if absent, "" for a switch */
	const char *subject;			/* DEV */
	const char *file;			/* the object */
	char *const *programs;			/* each an ID, a NAME or a PATH */
	u32 program_count;
};

/* Besides a negative error with its reason in pju_error(), a subcommand may return these. */
enum outcome {
	DONE,
	FAILED,			/* and it has said why */
	MISUSED,		/* with the reason in pju_error() */
};

#define misuse(...) ({ pju_set_error(__VA_ARGS__); MISUSED; })

/* Takes a decimal number from 1 to @limit. Returns DONE or MISUSED. */
int parse_number(const char *text, const char *what, u32 limit, u32 *number);

int do_run(const struct arguments *args);
int do_dump(const struct arguments *args);
int do_attach(const struct arguments *args);
int do_detach(const struct arguments *args);
int do_list(const struct arguments *args);
int do_symbols(const struct arguments *args);
int do_boost(const struct arguments *args);
int do_unboost(const struct arguments *args);
int do_bench(const struct arguments *args);
int do_passes(const struct arguments *args);
int do_targets(const struct arguments *args);

#endif
