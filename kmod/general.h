/* SPDX-License-Identifier: GPL-2.0 */
/* The general version of a raw program, left for later. Only if PJ_ALIGNMENTS is above 1. */
#ifndef PJ_GENERAL_H
#define PJ_GENERAL_H

#include "program.h"

/* Whether the usual version, on a well-placed copy of a buffer, can stand in for it. */
bool pj_can_run_on_a_copy(const struct pj_request *request);

/* Sets prog->general, which keeps what it needs of @request. */
int pj_general_postpone(struct predjit_prog *prog, const struct pj_request *request);
void pj_general_free(struct pj_general *general);

/*
 * These fill in the program's missing entries if they can: the first at once,
 * the second, which does not sleep, in the background. The caller holds the program.
 */
void pj_general_compile(struct pj_general *general);
void pj_general_request(struct pj_general *general);

#endif
