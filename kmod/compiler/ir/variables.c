// SPDX-License-Identifier: GPL-2.0
/*
 * SSA construction. The caller visits the blocks in order, and reads and writes
 * vars->defs[] between entering and leaving each. A block gets a phi where its
 * predecessors disagree, and for every live variable if it has a back edge. Phis that turn
 * out to be trivial are deleted after the pass.
 */
#include "ir.h"

/* The values at the end of a block. They are kept until every successor has read them. */
struct pj_variable_state {
	struct pj_variable_state *next_free;
	unsigned int readers;
	struct pj_node *value[];
};

struct pj_block_variables {
	struct pj_variable_state *at_end;
	struct pj_node **loop_phis;	/* by variable; they wait for the back edges */
};

void pj_variables_start(struct pj_variables *vars)
{
	vars->blocks = pj_scratch_table(vars->c, struct pj_block_variables,
					vars->c->graph.block_count);
}

static struct pj_variable_state *state_after(const struct pj_variables *vars,
					     const struct pj_edge *e)
{
	return vars->blocks[e->from->index].at_end;
}

static void set_operand(struct pj_compiler *c, struct pj_edge *e, struct pj_node *phi,
			struct pj_node *value)
{
	if (value->bits != phi->bits) {
		pj_seek_end(c, e->from);
		value = pj_resize(c, value, phi->bits);
	}
	pj_set_incoming(c, e, phi, value);
}

static struct pj_node *add_phi(struct pj_variables *vars, struct pj_block *b, unsigned int variable,
			       bool has_back_edge)
{
	unsigned int bits = has_back_edge && vars->bits ? vars->bits : vars->defs[variable]->bits;
	struct pj_node *phi;

	pj_for_in(e, b) {
		if (!pj_is_back_edge(e))
			bits = max_t(u8, bits, state_after(vars, e)->value[variable]->bits);
	}
	phi = pj_new_phi(vars->c, b, bits);
	phi->insn = b->body.last->insn;
	return phi;
}

static void fill_phi(struct pj_variables *vars, unsigned int variable, bool has_back_edge)
{
	struct pj_node *phi = vars->defs[variable];

	pj_for_in(e, phi->block) {
		if (!pj_is_back_edge(e))
			set_operand(vars->c, e, phi, state_after(vars, e)->value[variable]);
	}
	if (!has_back_edge)
		pj_infer(phi, &phi->known);
}

/* vars->defs[] has the values from the edge @first. Adds a phi where another edge may differ. */
static void merge(struct pj_variables *vars, struct pj_block *b, const struct pj_edge *first)
{
	struct pj_node **defs = vars->defs, **loop_phis = NULL;
	struct pj_compiler *c = vars->c;
	bool differs[PJ_MAX_VARIABLES];
	unsigned int count = vars->count;

	memset(differs, false, count);
	pj_for_in(e, b) {
		struct pj_node **values;

		if (pj_is_back_edge(e) && !loop_phis)
			loop_phis = pj_alloc(c, &c->resources.scratch, count * sizeof(*loop_phis));
		if (pj_is_back_edge(e) || e == first)
			continue;
		values = state_after(vars, e)->value;
		for (unsigned int i = 0; i < count; i++) {
			if (values[i] == defs[i])
				continue;
			differs[i] = true;
			if (!values[i])
				defs[i] = NULL;
		}
		c->resources.work += count / 8;
	}
	vars->blocks[b->index].loop_phis = loop_phis;
	for (unsigned int i = 0; i < count; i++) {
		if (vars->live && !(vars->live[b->index] & BIT(i)))
			defs[i] = NULL;
		/* Once compiling has failed, any value will do. */
		differs[i] = (differs[i] || loop_phis) && defs[i] && pj_work(c, 1);
		if (differs[i])
			defs[i] = add_phi(vars, b, i, loop_phis);
	}
	/* With all the phis made, each edge gets the room for its operands at once. */
	for (unsigned int i = 0; i < count; i++) {
		if (differs[i])
			fill_phi(vars, i, loop_phis);
		if (differs[i] && loop_phis)
			loop_phis[i] = defs[i];
	}
}

static void release(struct pj_variables *vars, struct pj_variable_state *state)
{
	if (--state->readers)
		return;
	state->next_free = vars->free_states;
	vars->free_states = state;
}

/* This and pj_variables_leave() may move the cursor. */
void pj_variables_enter(struct pj_variables *vars, struct pj_block *b)
{
	size_t size = vars->count * sizeof(*vars->defs);
	struct pj_compiler *c = vars->c;
	struct pj_edge *first = b->in;

	vars->state = vars->free_states ?:
		      pj_alloc(c, &c->resources.scratch, sizeof(*vars->state) + size);
	vars->free_states = vars->state->next_free;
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
	struct pj_node **phis = vars->blocks[back->to->index].loop_phis;

	for (unsigned int i = 0; i < vars->count; i++) {
		if (phis[i])
			set_operand(vars->c, back, phis[i], vars->defs[i] ?: phis[i]);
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
