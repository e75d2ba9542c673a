// SPDX-License-Identifier: GPL-2.0
/*
 * Copying blocks. A value that is used outside its block becomes a variable,
 * which the original and each copy assign; pj_repair_ssa() then gives every
 * use the assignment that reaches it.
 */
#include "ir.h"

#define LOCAL	0
#define ESCAPES	U32_MAX

static void note_use(struct pj_node *value, const struct pj_block *where)
{
	if (value->block && value->block != where)
		value->scope = ESCAPES;
}

/*
 * Must come before pj_prepare_clone(). From then until the repair, no value may
 * be given a use outside its block.
 */
void pj_find_escaping(struct pj_compiler *c)
{
	struct pj_node *n, **arg;
	struct pj_block *b;
	struct pj_edge *e;

	pj_for_blocks(b, c) {
		pj_for_phis(n, b)
			n->scope = LOCAL;
		pj_for_body(n, b) {
			n->scope = LOCAL;
			pj_for_args(arg, n)
				note_use(*arg, b);
		}
		pj_for_out(e, b) {
			pj_for_phis(n, e->to)
				note_use(pj_value(e, n), b);
		}
	}
}

static bool name_escaping(struct pj_cloner *cloner, struct pj_node *first)
{
	for (struct pj_node *n = first; n; n = n->next) {
		if (n->scope != ESCAPES || n->variable)
			continue;
		if (cloner->variables == PJ_MAX_VARIABLES)
			return false;
		n->variable = ++cloner->variables;
	}
	return true;
}

/* Returns false if @b cannot be copied before the next repair. */
bool pj_prepare_clone(struct pj_cloner *cloner, struct pj_block *b)
{
	return name_escaping(cloner, b->phis.first) && name_escaping(cloner, b->body.first);
}

static struct pj_node *copy_of(struct pj_node *n, const struct pj_block *original)
{
	return n->block == original ? n->partner : n;
}

/* The copy leads where @b does, and nothing leads to it yet. */
struct pj_block *pj_clone_block(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_block *copy = pj_new_block(c);
	struct pj_node *n, **arg;

	copy->length = b->length;
	copy->cold = b->cold;
	copy->phi_slots = b->phi_slots;
	pj_for_phis(n, b) {
		n->partner = pj_copy_node(c, n);
		pj_link_node(copy, NULL, n->partner);
	}
	pj_for_body(n, b) {
		n->partner = pj_copy_node(c, n);
		pj_for_args(arg, n->partner)
			*arg = copy_of(*arg, b);
		pj_link_node(copy, NULL, n->partner);
	}
	for (unsigned int i = 0; i < 2 && b->out[i].to; i++) {
		pj_connect(c, &copy->out[i], b->out[i].to);
		pj_for_phis(n, b->out[i].to)
			pj_set_value(c, &copy->out[i], n, copy_of(pj_value(&b->out[i], n), b));
	}
	return copy;
}

/* Gives @e a copy of its destination for itself. */
struct pj_block *pj_clone_for_edge(struct pj_compiler *c, struct pj_edge *e)
{
	pj_connect(c, e, pj_clone_block(c, e->to));
	return e->to;
}

/* Where no assignment reaches, the value is never looked at, and zero will do. */
static struct pj_node *reaching(struct pj_variables *vars, struct pj_node *value)
{
	if (!value->variable)
		return value;
	return vars->now[value->variable - 1] ?: pj_const(vars->c, value->bits, 0);
}

static void assign(struct pj_variables *vars, struct pj_node *n)
{
	if (n->variable)
		vars->now[n->variable - 1] = n;
}

/* Without this, every later loop in the program would get a phi for each variable. */
static u32 *find_last_assignments(struct pj_compiler *c, unsigned int variables)
{
	u32 *last = pj_scratch_table(c, u32, variables);
	struct pj_block *b;
	struct pj_node *n;

	pj_for_blocks(b, c) {
		pj_for_phis(n, b) {
			if (n->variable)
				last[n->variable - 1] = b->index;
		}
		pj_for_body(n, b) {
			if (n->variable)
				last[n->variable - 1] = b->index;
		}
	}
	return last;
}

void pj_repair_ssa(struct pj_cloner *cloner)
{
	struct pj_variables vars = { .c = cloner->c, .count = cloner->variables };
	struct pj_compiler *c = cloner->c;
	struct pj_node *n, **arg;
	struct pj_block *b;
	struct pj_edge *e;

	if (!vars.count || !c->reshaped)
		return;
	pj_order(c);
	vars.last_assigned = find_last_assignments(c, vars.count);
	pj_for_blocks(b, c) {
		struct pj_node *last_old = b->phis.last;

		pj_variables_enter(&vars, b);
		for (n = last_old; n; n = n->prev)
			assign(&vars, n);
		pj_for_body(n, b) {
			pj_for_args(arg, n) {
				n->stale |= !!(*arg)->variable;
				*arg = reaching(&vars, *arg);
			}
			assign(&vars, n);
		}
		pj_for_out(e, b) {
			pj_for_phis(n, e->to) {
				if (!pj_is_variable_phi(n))
					pj_set_value(c, e, n, reaching(&vars, pj_value(e, n)));
			}
		}
		pj_variables_leave(&vars, b);
	}
}
