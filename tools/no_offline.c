// SPDX-License-Identifier: GPL-2.0
/* Stands in for offline.c in a small build. */
#include "offline.h"

static int missing(const char *what)
{
	return pju_fail(EOPNOTSUPP, "%s needs a predjit that was built without TARGETS=0", what);
}

int parse_passes(const char *names, bool only_optional, u64 *passes)
{
	*passes = 0;
	return names ? missing("--disable") : 0;
}

int compile_offline(const struct arguments *args, struct source *source, struct native *native)
{
	return missing("--target");
}

int do_passes(const struct arguments *args)
{
	return missing("passes");
}

int do_targets(const struct arguments *args)
{
	return missing("targets");
}
