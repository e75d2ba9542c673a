/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The intermediate representation: SSA over a control-flow graph. Passes include only this
 * header. Read its parts in the order below; docs/compiler.md states the invariants.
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
