/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The intermediate representation: SSA over a graph of blocks. Passes include
 * only this header. Its parts are listed in the order that they are best read in,
 * and docs/compiler.md states the invariants.
 */
#ifndef PJ_IR_H
#define PJ_IR_H

#include "node.h"
#include "unit.h"
#include "graph.h"
#include "build.h"
#include "ssa.h"

/* check.c */
void pj_check(struct pj_compiler *c, const char *pass);

#endif
