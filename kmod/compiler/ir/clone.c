// SPDX-License-Identifier: GPL-2.0
/*
 * Copying blocks. A copied value has several definitions, while its users outside
 * the block still name the original. pj_repair_ssa() gives each of those the
 * definition that reaches it, with phis where several do. It finds them through
 * the use lists, so the pass may build whatever it likes meanwhile.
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

static void note_copy(struct pj_cloner *cloner, struct pj_node *n, struct pj_node *made)
{
	struct pj_original *original = pj_map_get(&cloner->originals, n->id);
	struct copy *copy = pj_scratch(cloner->c, struct copy);

	if (!original) {
		original = pj_scratch(cloner->c, struct pj_original);
		*original = (struct pj_original){ cloner->all, n };
		cloner->all = original;
		pj_map_set(cloner->c, &cloner->originals, n->id, original);
	}
	*copy = (struct copy){ original->copies, made };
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
			note_copy(cloner, n, copy);
	}
}

/* The copy leads where @b does. pj_connect_to_copy() makes an edge lead to it. */
struct pj_block *pj_clone_block(struct pj_cloner *cloner, struct pj_block *b)
{
	struct pj_compiler *c = cloner->c;
	struct pj_block *copy = pj_new_block(c);

	copy->length = b->length;
	copy->cold = b->cold;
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
	u32 last_definition;		/* the highest index of a block that has one */
	struct reaching *reaching;	/* by block index */
	struct pj_block **pending;
	struct pj_node **open_phis;	/* whose incoming values are still to find */
	u32 open_count;
};

static struct pj_node *found(const struct repair *r, const struct pj_block *b)
{
	const struct reaching *reaching = &r->reaching[b->index];

	return reaching->original == r->original ? reaching->value : NULL;
}

static void define(struct repair *r, const struct pj_block *b, struct pj_node *value)
{
	r->reaching[b->index] = (struct reaching){ r->original, value };
}

/* Every copy started with what was known of the original. */
static struct pj_node *open_phi(struct repair *r, struct pj_block *b)
{
	struct pj_node *phi = pj_new_phi(r->c, b, r->original->bits);

	phi->known = r->original->known;
	r->open_phis[r->open_count++] = phi;
	return phi;
}

/* What enters @b, or NULL after adding to the @count pending blocks those that must come first. */
static struct pj_node *try_merge(struct repair *r, struct pj_block *b, u32 *count)
{
	struct pj_node *sole = NULL;
	u32 before = *count;
	bool differs = false;

	if (b->irreducible || (pj_is_header(b) && r->last_definition > b->index))
		return open_phi(r, b);
	/* No definition lies between its dominator and it. */
	if (r->last_definition <= b->idom->index) {
		if (!found(r, b->idom))
			r->pending[(*count)++] = b->idom;
		return found(r, b->idom);
	}
	pj_for_in(e, b) {
		r->c->resources.work++;
		if (pj_is_back_edge(e))
			continue;
		if (!found(r, e->from))
			r->pending[(*count)++] = e->from;
		differs |= sole && sole != found(r, e->from);
		sole = found(r, e->from);
	}
	if (*count > before)
		return NULL;
	return differs ? open_phi(r, b) : sole;
}

/* The original dominated its uses, so the search backwards always ends at a definition. */
static struct pj_node *reaching_end_of(struct repair *r, struct pj_block *b)
{
	u32 count = 1;

	r->pending[0] = b;
	while (count && pj_work(r->c, 1)) {
		struct pj_block *top = r->pending[count - 1];
		struct pj_node *value = found(r, top) ?: try_merge(r, top, &count);

		if (value) {
			define(r, top, value);
			count--;
		}
	}
	return found(r, b) ?: r->original;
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
	while (r->open_count) {
		struct pj_node *phi = r->open_phis[--r->open_count];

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
	r.open_phis = pj_scratch_table(c, struct pj_node *, c->graph.block_count);
	for (const struct pj_original *o = cloner->all; o && pj_work(c, 1); o = o->next)
		repair(&r, o);
}
