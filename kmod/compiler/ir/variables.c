// SPDX-License-Identifier: GPL-2.0
/*
 * SSA construction. The caller visits the blocks in order and reads and writes
 * vars->now[] between entering and leaving each. A block gets a phi where its
 * predecessors disagree, and for every variable if one of them is still to
 * come; "simplify" removes those that turn out needless. It takes block->data.
 */
#include "ir.h"

struct pj_variable_state {
	struct pj_variable_state *next_spare;
	unsigned int readers;
	struct pj_node *value[];
};

static struct pj_variable_state *state_after(const struct pj_edge *e)
{
	return e->from->data;
}

static struct pj_node *value_after(const struct pj_edge *e, unsigned int variable)
{
	return state_after(e)->value[variable];
}

/* Could a back edge into @b bring another value than the ways in? */
static bool may_change(const struct pj_variables *vars, const struct pj_block *b,
		       unsigned int variable)
{
	return b->irreducible || !vars->last_assigned || vars->last_assigned[variable] >= b->index;
}

static struct pj_node *add_phi(struct pj_variables *vars, struct pj_block *b,
			       unsigned int variable, bool open)
{
	struct pj_node *first = vars->now[variable], *phi;
	struct pj_compiler *c = vars->c;
	struct pj_edge *e;

	phi = pj_new_phi(c, b, first->bits);
	phi->variable = variable + 1;
	if (!open)
		phi->fact = first->fact;
	pj_for_in(e, b) {
		if (pj_is_back_edge(e))
			continue;
		pj_set_value(c, e, phi, value_after(e, variable));
		pj_fact_join(&phi->fact, &value_after(e, variable)->fact);
	}
	/* Marks the phi as one whose back edges pj_variables_leave() must fill. */
	phi->partner = phi;
	return phi;
}

/* Starts from the values on the @first way into @b, and changes those that another disputes. */
static void merge(struct pj_variables *vars, struct pj_block *b, const struct pj_edge *first)
{
	struct pj_node **now = vars->now;
	bool differs[PJ_MAX_VARIABLES], disputed = false, has_back_edge = false;
	unsigned int count = vars->count;
	struct pj_edge *e;

	memset(differs, false, count);
	pj_for_in(e, b) {
		struct pj_node **values;

		if (pj_is_back_edge(e)) {
			has_back_edge = true;
			continue;
		}
		if (e == first)
			continue;
		values = state_after(e)->value;
		for (unsigned int i = 0; i < count; i++) {
			if (values[i] == now[i])
				continue;
			differs[i] = true;
			disputed = true;
			if (!values[i])
				now[i] = NULL;
		}
		vars->c->work += count / 8;
	}
	if (!disputed && !has_back_edge)
		return;
	for (unsigned int i = 0; i < count; i++) {
		bool open = has_back_edge && may_change(vars, b, i);

		/* After a failure any value will do. */
		if ((differs[i] || open) && now[i] && pj_work(vars->c, 1))
			now[i] = add_phi(vars, b, i, open);
	}
}

static void release(struct pj_variables *vars, struct pj_variable_state *state)
{
	if (--state->readers)
		return;
	state->next_spare = vars->spare;
	vars->spare = state;
}

void pj_variables_enter(struct pj_variables *vars, struct pj_block *b)
{
	size_t size = vars->count * sizeof(*vars->now);
	struct pj_compiler *c = vars->c;
	struct pj_edge *e;

	vars->state = vars->spare ?: pj_alloc(c, &c->scratch, sizeof(*vars->state) + size);
	vars->spare = vars->state->next_spare;
	vars->state->readers = 1;
	vars->now = vars->state->value;

	for (e = b->in; e && pj_is_back_edge(e);)
		e = e->next;
	if (e)
		memcpy(vars->now, state_after(e)->value, size);
	if (b->in_count > 1)
		merge(vars, b, e);
	pj_for_in(e, b) {
		if (!pj_is_back_edge(e))
			release(vars, state_after(e));
	}
}

void pj_variables_leave(struct pj_variables *vars, struct pj_block *b)
{
	struct pj_compiler *c = vars->c;
	struct pj_node *phi, *value;
	struct pj_edge *e;

	b->data = vars->state;
	pj_for_out(e, b) {
		if (!pj_is_back_edge(e)) {
			vars->state->readers++;
			continue;
		}
		pj_for_phis(phi, e->to) {
			if (!phi->variable || !pj_is_variable_phi(phi))
				continue;
			value = vars->now[phi->variable - 1] ?: pj_const(c, phi->bits, 0);
			pj_set_value(c, e, phi, value);
		}
	}
	release(vars, vars->state);
}
