/* SPDX-License-Identifier: GPL-2.0 */
/* Putting variables into SSA form, and copying blocks without breaking it. */
#ifndef PJ_SSA_H
#define PJ_SSA_H

#include "graph.h"

/* variables.c */
#define PJ_MAX_VARIABLES 160

struct pj_variables {
	struct pj_compiler *c;
	unsigned int count;
	struct pj_node **now;		/* by variable; NULL where it has no value */
	const u32 *last_assigned;	/* optional, by variable: the last block that assigns it */
	struct pj_variable_state *state, *spare;
};

/* Is @phi one that pj_variables_enter() made in this pass? Those are filled in there. */
static inline bool pj_is_variable_phi(const struct pj_node *phi)
{
	return phi->partner == phi;
}

void pj_variables_enter(struct pj_variables *vars, struct pj_block *b);
void pj_variables_leave(struct pj_variables *vars, struct pj_block *b);

/* clone.c */
struct pj_cloner {
	struct pj_compiler *c;
	unsigned int variables;
};

bool pj_prepare_clone(struct pj_cloner *cloner, struct pj_block *b);
struct pj_block *pj_clone_block(struct pj_compiler *c, struct pj_block *b);
struct pj_block *pj_clone_for_edge(struct pj_compiler *c, struct pj_edge *e);
void pj_find_escaping(struct pj_compiler *c);
void pj_repair_ssa(struct pj_cloner *cloner);

#endif
