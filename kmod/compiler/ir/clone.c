// SPDX-License-Identifier: GPL-2.0
/*
 * Cloning blocks. A cloned value has several definitions, but its users outside the block
 * still name the original. pj_repair_ssa() gives each of them the definition that reaches
 * it, and adds phis where several do. It finds them through the use lists, so the pass may
 * add users in the meantime.
 */
#include "ir.h"

struct copy {
	struct copy *next;
	struct pj_node *node;
};

struct pj_original {
	struct pj_original *next;
	struct pj_node *node;
	struct copy *copies;		/* the newest first */
};

static struct pj_node *copy_of(const struct pj_cloner *cloner, struct pj_node *n,
			       const struct pj_block *b)
{
	const struct pj_original *original = pj_map_get(&cloner->originals, n->id);

	return n->block == b ? original->copies->node : n;
}

static void record_copy(struct pj_cloner *cloner, struct pj_node *n, struct pj_node *copied)
{
	struct pj_original *original = pj_map_get(&cloner->originals, n->id);
	struct copy *copy = pj_scratch(cloner->c, struct copy);

	if (!original) {
		original = pj_scratch(cloner->c, struct pj_original);
		*original = (struct pj_original){ cloner->all, n };
		cloner->all = original;
		pj_map_set(cloner->c, &cloner->originals, n->id, original);
	}
	*copy = (struct copy){ original->copies, copied };
	original->copies = copy;
}

static void clone_list(struct pj_cloner *cloner, const struct pj_list *list, struct pj_block *to)
{
	struct pj_compiler *c = cloner->c;

	for (struct pj_node *n = list->first; n; n = n->next) {
		struct pj_node *copy = pj_copy_node(c, n);

		for (unsigned int i = 0; i < n->argc; i++)
			pj_set_arg(c, copy, i, copy_of(cloner, n->arg[i], n->block));
		pj_insert_node(c, to, NULL, copy);
		if (n->bits)
			record_copy(cloner, n, copy);
	}
}

/* The clone has the successors of @b. pj_connect_to_copy() gives it a predecessor. */
struct pj_block *pj_clone_block(struct pj_cloner *cloner, struct pj_block *b)
{
	struct pj_compiler *c = cloner->c;
	struct pj_block *copy = pj_new_block(c);

	copy->length = b->length;
	copy->cold = b->cold;
	copy->seldom_repeats = b->seldom_repeats;
	clone_list(cloner, &b->phis, copy);
	clone_list(cloner, &b->body, copy);
	for (unsigned int i = 0; i < 2 && b->out[i].to; i++) {
		pj_connect(c, &copy->out[i], b->out[i].to);
		pj_for_phis(phi, b->out[i].to)
			pj_set_incoming(c, &copy->out[i], phi,
					copy_of(cloner, pj_incoming(&b->out[i], phi), b));
	}
	return copy;
}

/* The definition that reaches the end of a block, if @original is the one under repair. */
struct reaching {
	const struct pj_node *original;
	struct pj_node *value;
};

struct repair {
	struct pj_compiler *c;
	struct pj_node *original;
	u32 last_definition;		/* the highest index of a block with a definition */
	struct reaching *reaching;	/* by block index */
	struct pj_block **pending;
	struct pj_node **incomplete_phis;	/* their operands are still to be found */
	u32 incomplete_count;
};

static struct pj_node *reaching_value(const struct repair *r, const struct pj_block *b)
{
	const struct reaching *reaching = &r->reaching[b->index];

	return reaching->original == r->original ? reaching->value : NULL;
}

static void define(struct repair *r, const struct pj_block *b, struct pj_node *value)
{
	r->reaching[b->index] = (struct reaching){ r->original, value };
}

/* What is known of the original holds for every copy, and so for the phi. */
static struct pj_node *add_incomplete_phi(struct repair *r, struct pj_block *b)
{
	struct pj_node *phi = pj_new_phi(r->c, b, r->original->bits);

	phi->known = r->original->known;
	r->incomplete_phis[r->incomplete_count++] = phi;
	return phi;
}

/*
 * Returns the definition that reaches the start of @b. If other blocks must be resolved
 * first, pushes them on the @count pending ones and returns NULL.
 */
static struct pj_node *try_merge(struct repair *r, struct pj_block *b, u32 *count)
{
	struct pj_node *unique = NULL;
	u32 before = *count;
	bool differs = false;

	if (b->irreducible || (pj_is_header(b) && r->last_definition > b->index))
		return add_incomplete_phi(r, b);
	/* No definition lies between the immediate dominator and @b. */
	if (r->last_definition <= b->idom->index) {
		if (!reaching_value(r, b->idom))
			r->pending[(*count)++] = b->idom;
		return reaching_value(r, b->idom);
	}
	pj_for_in(e, b) {
		r->c->resources.work++;
		if (pj_is_back_edge(e))
			continue;
		if (!reaching_value(r, e->from))
			r->pending[(*count)++] = e->from;
		differs |= unique && unique != reaching_value(r, e->from);
		unique = reaching_value(r, e->from);
	}
	if (*count > before)
		return NULL;
	return differs ? add_incomplete_phi(r, b) : unique;
}

/* The original dominated its uses, so the search backwards always ends at a definition. */
static struct pj_node *reaching_end_of(struct repair *r, struct pj_block *b)
{
	u32 count = 1;

	r->pending[0] = b;
	while (count && pj_work(r->c, 1)) {
		struct pj_block *top = r->pending[count - 1];
		struct pj_node *value = reaching_value(r, top) ?: try_merge(r, top, &count);

		if (value) {
			define(r, top, value);
			count--;
		}
	}
	return reaching_value(r, b) ?: r->original;
}

static void add_definition(struct repair *r, struct pj_node *n)
{
	if (!n->block)
		return;
	define(r, n->block, n);
	r->last_definition = max(r->last_definition, n->block->index);
}

static void repair(struct repair *r, const struct pj_original *original)
{
	r->original = original->node;
	r->last_definition = 0;
	add_definition(r, original->node);
	for (const struct copy *copy = original->copies; copy; copy = copy->next)
		add_definition(r, copy->node);
	pj_for_uses(use, original->node)
		pj_set_use(r->c, use, reaching_end_of(r, pj_use_position(use)->block));
	while (r->incomplete_count) {
		struct pj_node *phi = r->incomplete_phis[--r->incomplete_count];

		pj_for_in(e, phi->block)
			pj_set_incoming(r->c, e, phi, reaching_end_of(r, e->from));
	}
}

void pj_repair_ssa(struct pj_cloner *cloner)
{
	struct pj_compiler *c = cloner->c;
	struct repair r = { .c = c };

	if (!cloner->all)
		return;
	pj_order(c);
	r.reaching = pj_scratch_table(c, struct reaching, c->graph.block_count);
	r.pending = pj_scratch_table(c, struct pj_block *, 2 * c->graph.block_count);
	r.incomplete_phis = pj_scratch_table(c, struct pj_node *, c->graph.block_count);
	for (const struct pj_original *o = cloner->all; o && pj_work(c, 1); o = o->next)
		repair(&r, o);
}
