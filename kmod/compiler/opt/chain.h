/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the parts of the "merge" pass share. A chain is what && or || compiles to: a run of
 * blocks without side effects, its links. Each goes on to the next or takes an exit.
 */
#ifndef PJ_CHAIN_H
#define PJ_CHAIN_H

#include "ir/ir.h"

#define PJ_MAX_LINKS		32
#define PJ_MAX_LINK_NODES	16

/* An operand of the compare that decides whether @exit is taken. */
static inline struct pj_node *pj_exit_operand(const struct pj_edge *exit, unsigned int i)
{
	return exit->from->body.last->arg[0]->arg[i];
}

static inline void pj_remove_exit(struct pj_compiler *c, const struct pj_edge *exit)
{
	pj_end_with_jump(c, exit->from, pj_other_edge(exit));
}

/* chain.c */
unsigned int pj_exit_cond(const struct pj_edge *exit);
struct pj_block *pj_next_link(const struct pj_edge *exit);
struct pj_edge *pj_next_exit(const struct pj_edge *exit);
void pj_set_exit_test(struct pj_compiler *c, struct pj_edge *exit, unsigned int cond,
		      struct pj_node *a, struct pj_node *b);

/* merge_sets.c */
struct pj_chain *pj_new_chain(struct pj_compiler *c);
bool pj_merge_set(struct pj_chain *chain, struct pj_edge *exit);

/* merge_bounds.c */
bool pj_merge_bounds(struct pj_compiler *c, struct pj_edge *first);

#endif
