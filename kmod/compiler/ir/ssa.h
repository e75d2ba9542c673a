/* SPDX-License-Identifier: GPL-2.0 */
/* SSA construction for variables, and SSA repair after blocks are cloned. */
#ifndef PJ_SSA_H
#define PJ_SSA_H

#include "graph.h"

/* variables.c */
#define PJ_MAX_VARIABLES 160

struct pj_variables {
	struct pj_compiler *c;
	unsigned int count;
	/* If set, the width of every variable. A narrower value stands for its zero extension. */
	unsigned int bits;
	const u32 *live;		/* optional: the live-in variables, by block index */
	struct pj_node **defs;		/* each variable's current value, or NULL */

	struct pj_variable_state *state, *free_states;
	struct pj_block_variables *blocks;	/* by index */
};

void pj_variables_start(struct pj_variables *vars);
void pj_variables_enter(struct pj_variables *vars, struct pj_block *b);
void pj_variables_leave(struct pj_variables *vars, struct pj_block *b);

/* clone.c */
struct pj_cloner {
	struct pj_compiler *c;
	struct pj_map originals;	/* by node id */
	struct pj_original *all;
};

struct pj_block *pj_clone_block(struct pj_cloner *cloner, struct pj_block *b);
void pj_repair_ssa(struct pj_cloner *cloner);

#endif
