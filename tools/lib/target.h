/* SPDX-License-Identifier: GPL-2.0 */
/* The CPUs that can be named on the host: the seven boards, then other levels. */
#ifndef PJU_TARGET_H
#define PJU_TARGET_H

#include <linux/predjit.h>

#include "compiler.h"
#include "error.h"

struct pju_target {
	const char *name;
	const char *board;		/* whose ABI it shares; for a board, its own name */
	const char *description;
	struct pj_target cpu;
};

/* Ends with a NULL name. */
extern const struct pju_target pju_targets[];

/* What the module would report on such a CPU. */
struct predjit_target pju_describe_target(const struct pj_target *cpu);

/* Returns NULL if there is none. */
const struct pju_target *pju_find_target(const char *name);

#endif
