/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_LOOP_CHECKS_H
#define PJ_LOOP_CHECKS_H

#include "ir/ir.h"

/* A guard, or a branch out of a loop, that compares invariants or induction variables. */
struct pj_loop_check {
	struct pj_node *node;
	struct pj_edge *stay;		/* of a branch */
	struct pj_node *may_fail;	/* 0 only if it passes in all the coming iterations */
};

bool pj_hoist_check(struct pj_compiler *c, const struct pj_loop *loop, struct pj_node *n,
		    unsigned int trips, struct pj_loop_check *check);

#endif
