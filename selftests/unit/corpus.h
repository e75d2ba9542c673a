/* SPDX-License-Identifier: GPL-2.0 */
/* The generators' random programs, compiled but not run. */
#ifndef COMPILER_CORPUS_H
#define COMPILER_CORPUS_H

#include "target.h"

#define LOG_SIZE 200

/* Each door takes its turn as @seed counts up. Returns as pj_compile() does, with linked code. */
int compile_random(const struct pj_target *target, u64 seed, struct pj_image *image,
		   char log[LOG_SIZE]);

#endif
