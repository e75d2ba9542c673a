/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The intermediate form: SSA over a graph of blocks. The same nodes carry
 * machine instructions after selection. Passes include only this header; its
 * parts are listed in the order that they are best read in.
 */
#ifndef PJ_IR_H
#define PJ_IR_H

#include "node.h"
#include "state.h"
#include "graph.h"
#include "build.h"
#include "ssa.h"

/* tidy.c */
void pj_tidy(struct pj_compiler *c);

/* print.c, check.c */
void pj_print(struct pj_compiler *c, const char *pass);
void pj_check(struct pj_compiler *c, const char *pass);

#endif
