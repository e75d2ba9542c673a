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

static struct pj_node *merge(struct pj_variables *vars, struct pj_block *b, unsigned int variable)
{
	struct pj_compiler *c = vars->c;
	struct pj_node *first = NULL, *phi;
	bool differ = false, open = false;
	struct pj_edge *e;

	pj_for_in(e, b) {
		if (pj_is_back_edge(e)) {
			open = may_change(vars, b, variable);
			continue;
		}
		if (!value_after(e, variable))
			return NULL;
		first = first ?: value_after(e, variable);
		differ |= first != value_after(e, variable);
	}
	if (!differ && !open)
		return first;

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
	phi->twin = phi;
	return phi;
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

	if (b->in_count == 1) {
		memcpy(vars->now, state_after(b->in)->value, size);
	} else {
		for (unsigned int i = 0; i < vars->count; i++) {
			/* After a failure any value will do, as long as there is one. */
			if (pj_work(c, b->in_count / 8))
				vars->now[i] = merge(vars, b, i);
			else
				vars->now[i] = pj_const(c, 64, 0);
		}
	}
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
