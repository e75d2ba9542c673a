// SPDX-License-Identifier: GPL-2.0
/*
 * Making, placing and removing nodes, and keeping their use lists.
 *
 * A node's operands count as uses only while it is in a block. A node that is new, has
 * lost its last use or has been removed goes on a queue. It stays valid until
 * pj_delete_unused() runs after the pass, so no pass has to delete dead code.
 */
#include "graph.h"

/* The caller sets the payload, the operands and what is known of the result. */
struct pj_node *pj_new_node(struct pj_compiler *c, enum pj_op op, unsigned int bits)
{
	bool many_args = pj_ops[op].traits & PJ_MANY_ARGS;
	struct pj_node *n = c->graph.free_nodes[many_args];
	u32 id = n ? n->id : c->graph.node_ids++, slots = many_args ? PJ_MAX_ARGS : 2;

	if (n) {
		c->graph.free_nodes[many_args] = n->next_queued;
		memset(n, 0, offsetof(struct pj_node, known));
	} else {
		n = pj_alloc(c, &c->graph.arena, sizeof(*n) + slots * sizeof(*n->use));
	}
	n->id = id;
	n->op = op;
	n->bits = bits;
	n->many_args = many_args;
	n->insn = c->builder.insn;
	c->resources.work++;
	return n;
}

/* The copy is in no block yet. */
struct pj_node *pj_copy_node(struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_node *copy = pj_new_node(c, n->op, n->bits);

	copy->argc = n->argc;
	copy->pinned = n->pinned;
	copy->needs_fold = n->needs_fold;
	copy->needs_infer = n->needs_infer;
	copy->insn = n->insn;
	copy->payload = n->payload;
	memcpy(copy->arg, n->arg, sizeof(n->arg));
	copy->known = n->known;
	return copy;
}

/* Frees a node that is in no block and that nothing refers to. */
void pj_free_node(struct pj_compiler *c, struct pj_node *n)
{
	n->next_queued = c->graph.free_nodes[n->many_args];
	c->graph.free_nodes[n->many_args] = n;
}

static void enqueue(struct pj_compiler *c, struct pj_node *n)
{
	if (n->queued)
		return;
	n->queued = true;
	n->next_queued = c->graph.queue;
	c->graph.queue = n;
}

void pj_mark_for_folding(struct pj_compiler *c, struct pj_node *n)
{
	n->needs_fold = true;
	c->graph.properties &= ~PJ_HAS_FOLDED_NODES;
}

static void mark_for_inference(struct pj_compiler *c, struct pj_node *n)
{
	n->needs_infer = true;
	pj_mark_for_folding(c, n);
}

/* Call this when @n has changed its form, or more is known of it. */
void pj_notify_users(struct pj_compiler *c, const struct pj_node *n)
{
	pj_for_uses(use, n)
		mark_for_inference(c, use->user);
}

static void link_use(struct pj_use *use, struct pj_node *value)
{
	use->next = value->first_use;
	use->link = &value->first_use;
	if (use->next)
		use->next->link = &use->next;
	value->first_use = use;
	value->uses++;
}

static void unlink_use(struct pj_compiler *c, struct pj_use *use, struct pj_node *value)
{
	*use->link = use->next;
	if (use->next)
		use->next->link = use->link;
	value->uses--;
	if (!value->block)
		return;
	/* Some folding rules apply only to a value's sole user. */
	if (value->uses == 1)
		pj_mark_for_folding(c, value->first_use->user);
	else if (!value->uses)
		enqueue(c, value);
}

static struct pj_node **operand_of(struct pj_use *use)
{
	if (use->user->op == PJ_PHI)
		return &container_of(use, struct pj_incoming, use)->value;
	return &use->user->arg[use - use->user->use];
}

/* Either the old or the new value may be NULL. */
void pj_set_use(struct pj_compiler *c, struct pj_use *use, struct pj_node *value)
{
	struct pj_node **operand = operand_of(use), *user = use->user;

	if (*operand == value)
		return;
	if (*operand)
		unlink_use(c, use, *operand);
	*operand = value;
	if (value)
		link_use(use, value);
	mark_for_inference(c, user);
	if (user->op == PJ_PHI)
		enqueue(c, user);
	else if (user->op == PJ_BRANCH && value && pj_is_const(value))
		c->graph.properties &= ~(PJ_HAS_ORDER | PJ_HAS_CLEAN_GRAPH);
}

/* Operands are added and dropped at the end, so that none before argc is NULL. */
void pj_set_arg(struct pj_compiler *c, struct pj_node *n, unsigned int i, struct pj_node *value)
{
	if (n->block) {
		n->use[i].user = n;
		pj_set_use(c, &n->use[i], value);
	}
	n->arg[i] = value;
	n->argc = value ? max_t(u8, n->argc, i + 1) : min_t(u8, n->argc, i);
}

/* Sets the first two operands, and drops any others. */
void pj_set_args(struct pj_compiler *c, struct pj_node *n, struct pj_node *a, struct pj_node *b)
{
	while (n->argc > 2)
		pj_set_arg(c, n, n->argc - 1, NULL);
	pj_set_arg(c, n, 0, a);
	pj_set_arg(c, n, 1, b);
}

static void grow_incoming(struct pj_compiler *c, struct pj_edge *e)
{
	u32 capacity = max(e->to->phis.last->index + 1, 2 * e->capacity);
	struct pj_incoming *grown = pj_alloc(c, &c->graph.arena, capacity * sizeof(*grown));

	for (u32 i = 0; i < e->capacity; i++) {
		grown[i] = e->incoming[i];
		if (!grown[i].value)
			continue;
		link_use(&grown[i].use, grown[i].value);
		unlink_use(c, &e->incoming[i].use, grown[i].value);
	}
	e->incoming = grown;
	e->capacity = capacity;
}

/* @value is NULL to drop the operand. */
void pj_set_incoming(struct pj_compiler *c, struct pj_edge *e, struct pj_node *phi,
		     struct pj_node *value)
{
	struct pj_incoming *incoming;

	if (phi->index >= e->capacity && !value)
		return;
	if (phi->index >= e->capacity)
		grow_incoming(c, e);
	incoming = &e->incoming[phi->index];
	incoming->edge = e;
	incoming->use.user = phi;
	pj_set_use(c, &incoming->use, value);
	c->resources.work++;
}

static struct pj_list *list_of(struct pj_block *b, const struct pj_node *n)
{
	return n->op == PJ_PHI ? &b->phis : &b->body;
}

/* Makes two nodes neighbours. NULL stands for the list's end on that side. */
static void link_neighbours(struct pj_list *list, struct pj_node *prev, struct pj_node *next)
{
	if (prev)
		prev->next = next;
	else
		list->first = next;
	if (next)
		next->prev = prev;
	else
		list->last = prev;
}

static void link_node(struct pj_block *b, struct pj_node *before, struct pj_node *n)
{
	struct pj_list *list = list_of(b, n);

	n->block = b;
	link_neighbours(list, before ? before->prev : list->last, n);
	link_neighbours(list, n, before);
}

static void unlink_node(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_block *b = n->block;

	link_neighbours(list_of(b, n), n->prev, n->next);
	n->block = NULL;
	if (b->body.first == b->body.last)
		c->graph.properties &= ~PJ_HAS_CLEAN_GRAPH;
}

/* Puts the new node @n into @b. With @before NULL, it goes last. */
void pj_insert_node(struct pj_compiler *c, struct pj_block *b, struct pj_node *before,
		    struct pj_node *n)
{
	link_node(b, before, n);
	for (unsigned int i = 0; i < n->argc; i++) {
		n->use[i].user = n;
		link_use(&n->use[i], n->arg[i]);
	}
	enqueue(c, n);
}

void pj_move_node(struct pj_compiler *c, struct pj_block *b, struct pj_node *before,
		  struct pj_node *n)
{
	unlink_node(c, n);
	link_node(b, before, n);
}

/* By the end of the pass, nothing may use @n. Until then its operands can still be read. */
void pj_remove(struct pj_compiler *c, struct pj_node *n)
{
	for (unsigned int i = 0; i < n->argc; i++)
		unlink_use(c, &n->use[i], n->arg[i]);
	if (n->op == PJ_PHI) {
		pj_for_in(e, n->block)
			pj_set_incoming(c, e, n, NULL);
	}
	unlink_node(c, n);
	enqueue(c, n);
}

void pj_replace_uses(struct pj_compiler *c, struct pj_node *n, struct pj_node *by)
{
	c->resources.work += n->uses / 4;
	while (n->first_use)
		pj_set_use(c, n->first_use, by);
}

void pj_replace(struct pj_compiler *c, struct pj_node *n, struct pj_node *by)
{
	pj_replace_uses(c, n, by);
	pj_remove(c, n);
}

void pj_unpin(struct pj_compiler *c, struct pj_node *n)
{
	n->pinned = false;
	enqueue(c, n);
}

/* The caller gives it a value on each edge. Nothing is known of it yet. */
struct pj_node *pj_new_phi(struct pj_compiler *c, struct pj_block *b, unsigned int bits)
{
	struct pj_node *phi = pj_new_node(c, PJ_PHI, bits);

	phi->index = b->phis.last ? b->phis.last->index + 1 : 0;
	phi->may_gain_uses = c->builder.may_gain_uses;
	pj_known_any(&phi->known, bits);
	pj_insert_node(c, b, NULL, phi);
	return phi;
}

/* The one value that @phi merges, other than itself; or NULL. */
static struct pj_node *unique_incoming(struct pj_compiler *c, const struct pj_node *phi)
{
	struct pj_node *unique = NULL;

	pj_for_in(e, phi->block) {
		struct pj_node *value = pj_incoming(e, phi);

		c->resources.work++;
		if (value == phi)
			continue;
		if (unique && value != unique)
			return NULL;
		unique = value;
	}
	return unique;
}

/* Dead-code elimination: deletes the queued nodes that are unused or are trivial phis. */
void pj_delete_unused(struct pj_compiler *c)
{
	struct pj_node *removed = NULL, *waiting = NULL, *n, *unique;

	while ((n = c->graph.queue ?: waiting) && pj_work(c, 1)) {
		bool has_waited = n == waiting;

		*(has_waited ? &waiting : &c->graph.queue) = n->next_queued;
		n->may_gain_uses = false;
		unique = n->block && n->op == PJ_PHI ? unique_incoming(c, n) : NULL;
		/* Take a chain of phis from its start, or all uses would move along all of it. */
		if (unique && unique->op == PJ_PHI && unique->queued && !has_waited) {
			n->next_queued = waiting;
			waiting = n;
			continue;
		}
		if (unique)
			pj_replace(c, n, unique);
		else if (n->block && !n->uses && !pj_has_effect(n))
			pj_remove(c, n);
		n->queued = !n->block;
		if (!n->block) {
			n->next_queued = removed;
			removed = n;
		}
	}
	while ((n = removed)) {
		removed = n->next_queued;
		pj_free_node(c, n);
	}
}
