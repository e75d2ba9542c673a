/* SPDX-License-Identifier: GPL-2.0 */
/* A table of properties, each checked on many cases and reported as one line of TAP. */
#ifndef COMPILER_TAP_H
#define COMPILER_TAP_H

#include "random.h"

struct property {
	const char *name;
	/* @effort scales the random part; 1 suits CI. */
	void (*check)(struct rng *rng, u32 effort);
};

/* Of the running property. It fails if it has no cases. */
extern u64 cases, failures;

/* Counts a failure. Returns true for the first few, which are worth describing. */
bool first_failures(void);

#define expect(holds, format, ...) do {						\
	cases++;								\
	if (!(holds) && first_failures())					\
		printf("# not so: " format "\n", ##__VA_ARGS__);		\
} while (0)

/* Each ends with a NULL name. */
extern const struct property condition_properties[], known_properties[], division_properties[],
	allocation_properties[], expression_properties[];

#endif
