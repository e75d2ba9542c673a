// SPDX-License-Identifier: GPL-2.0
/* Usage: properties [EFFORT [WORD]]. Checks each property whose name contains WORD. */
#include "tap.h"

#define FAILURES_SHOWN 3

u64 cases, failures;

bool first_failures(void)
{
	return failures++ < FAILURES_SHOWN;
}

int main(int argc, char **argv)
{
	static const struct property *const tables[] = {
		condition_properties, known_properties, division_properties, allocation_properties,
		expression_properties,
	};
	u32 effort = argc > 1 ? atoi(argv[1]) : 1, count = 0;
	bool passed = true;

	setlinebuf(stdout);
	for (u32 i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct property *p = tables[i]; p->name; p++) {
			struct rng rng = { 1 };
			bool holds;

			if (argc > 2 && !strstr(p->name, argv[2]))
				continue;
			cases = 0;
			failures = 0;
			p->check(&rng, effort);
			holds = cases && !failures;
			printf("%s %u %s: %llu cases, %llu wrong\n", holds ? "ok" : "not ok",
			       ++count, p->name, cases, failures);
			passed &= holds;
		}
	}
	printf("1..%u\n", count);
	return !passed || !count;
}
