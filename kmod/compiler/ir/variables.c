// SPDX-License-Identifier: GPL-2.0
/*
 * SSA construction. The caller visits the blocks in order, and reads and writes
 * vars->defs[] between entering and leaving each. A block gets a phi where its
 * predecessors disagree, and for every variable if a back edge is still to come.
 * The phis that turn out to merge nothing are deleted after the pass.
 */
#include "ir.h"

/* The values at the end of a block. They are kept until every successor has read them. */
struct pj_variable_state {
	struct pj_variable_state *next_spare;
	unsigned int readers;
	struct pj_node *value[];
};

struct pj_block_variables {
	struct pj_variable_state *at_end;
	struct pj_node **open_phis;	/* by variable; they wait for the back edges */
};

/* Returns false if compiling has failed. */
bool pj_variables_start(struct pj_variables *vars)
{
	vars->blocks = pj_scratch_table(vars->c, struct pj_block_variables,
					vars->c->graph.block_count);
	return vars->blocks;
}

static struct pj_variable_state *state_after(const struct pj_variables *vars,
					     const struct pj_edge *e)
{
	return vars->blocks[e->from->index].at_end;
}

/* Returns @value as it is given to @phi. */
static struct pj_node *pass_along(struct pj_compiler *c, struct pj_edge *e, struct pj_node *phi,
				  struct pj_node *value)
{
	if (value->bits != phi->bits) {
		pj_seek_end(c, e->from);
		value = pj_resize(c, value, phi->bits);
	}
	pj_set_incoming(c, e, phi, value);
	return value;
}

static struct pj_node *add_phi(struct pj_variables *vars, struct pj_block *b,
			       unsigned int variable, bool open)
{
	unsigned int bits = open && vars->bits ? vars->bits : vars->defs[variable]->bits;
	struct pj_node *phi, *value;
	bool first = true;

	pj_for_in(e, b) {
		if (!pj_is_back_edge(e))
			bits = max_t(u8, bits, state_after(vars, e)->value[variable]->bits);
	}
	phi = pj_new_phi(vars->c, b, bits);
	phi->insn = b->body.last->insn;
	pj_for_in(e, b) {
		if (pj_is_back_edge(e))
			continue;
		value = pass_along(vars->c, e, phi, state_after(vars, e)->value[variable]);
		if (!open && first)
			phi->known = value->known;
		else if (!open)
			pj_known_join(&phi->known, &value->known);
		first = false;
	}
	return phi;
}

/* Starts from the values on the @first way into @b, and changes those that another disputes. */
static void merge(struct pj_variables *vars, struct pj_block *b, const struct pj_edge *first)
{
	struct pj_node **now = vars->defs, **open_phis = NULL;
	struct pj_compiler *c = vars->c;
	bool differs[PJ_MAX_VARIABLES];
	unsigned int count = vars->count;

	memset(differs, false, count);
	pj_for_in(e, b) {
		struct pj_node **values;

		if (pj_is_back_edge(e) && !open_phis)
			open_phis = pj_alloc(c, &c->resources.scratch, count * sizeof(*open_phis));
		if (pj_is_back_edge(e) || e == first)
			continue;
		values = state_after(vars, e)->value;
		for (unsigned int i = 0; i < count; i++) {
			if (values[i] == now[i])
				continue;
			differs[i] = true;
			if (!values[i])
				now[i] = NULL;
		}
		c->resources.work += count / 8;
	}
	vars->blocks[b->index].open_phis = open_phis;
	for (unsigned int i = 0; i < count; i++) {
		if (vars->live && !(vars->live[b->index] & BIT(i)))
			now[i] = NULL;
		/* After a failure any value will do. */
		if ((!differs[i] && !open_phis) || !now[i] || !pj_work(c, 1))
			continue;
		now[i] = add_phi(vars, b, i, open_phis);
		if (open_phis)
			open_phis[i] = now[i];
	}
}

static void release(struct pj_variables *vars, struct pj_variable_state *state)
{
	if (--state->readers)
		return;
	state->next_spare = vars->spare;
	vars->spare = state;
}

/* This and pj_variables_leave() may move the cursor. */
void pj_variables_enter(struct pj_variables *vars, struct pj_block *b)
{
	size_t size = vars->count * sizeof(*vars->defs);
	struct pj_compiler *c = vars->c;
	struct pj_edge *first = b->in;

	vars->state = vars->spare ?: pj_alloc(c, &c->resources.scratch,
					      sizeof(*vars->state) + size);
	vars->spare = vars->state->next_spare;
	vars->state->readers = 1;
	vars->defs = vars->state->value;

	while (first && pj_is_back_edge(first))
		first = first->next;
	if (first)
		memcpy(vars->defs, state_after(vars, first)->value, size);
	if (b->in_count > 1)
		merge(vars, b, first);
	pj_for_in(e, b) {
		if (!pj_is_back_edge(e))
			release(vars, state_after(vars, e));
	}
}

static void close_phis(struct pj_variables *vars, struct pj_edge *back)
{
	struct pj_node **phis = vars->blocks[back->to->index].open_phis;

	for (unsigned int i = 0; i < vars->count; i++) {
		if (phis[i])
			pass_along(vars->c, back, phis[i], vars->defs[i] ?: phis[i]);
	}
}

void pj_variables_leave(struct pj_variables *vars, struct pj_block *b)
{
	vars->blocks[b->index].at_end = vars->state;
	pj_for_out(e, b) {
		if (pj_is_back_edge(e))
			close_phis(vars, e);
		else
			vars->state->readers++;
	}
	release(vars, vars->state);
}
