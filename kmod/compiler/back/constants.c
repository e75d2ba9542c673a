// SPDX-License-Identifier: GPL-2.0
/*
 * Gives each constant that an instruction needs in a register a place where it
 * is made: before a loop that uses it, above branches that all do, or else just
 * before its use, from where nearby uses share it. The allocator makes it
 * again rather than spill it.
 */
#include "backend.h"
#include "passes.h"

#define MAX_PER_LOOP	6
#define ANCHORS		4
#define SHORT_REACH	24		/* nodes over which one instruction is worth a register */
#define COMMON_REACH	160		/* and several are */

/* A constant's node->data. */
struct demand {
	struct pj_node *made;		/* the latest copy */
	struct pj_block *dominator;	/* of its first uses */
	struct pj_block *last_block;
	u64 frequency;			/* of their blocks together */
	u32 first_position;
};

struct placer {
	struct pj_compiler *c;
	u32 position, last_call;
	struct pj_node *anchors[ANCHORS];	/* long constants that others may lie near */
};

/* The loop to make constants before, for a use in @b; or NULL. */
static struct pj_loop *loop_to_leave(const struct pj_block *b)
{
	struct pj_loop *loop = b->loop;

	if (!loop || b->cold || !pj_preheader(loop) ||
	    b->frequency < loop->header->frequency / 8 || loop->hoisted >= MAX_PER_LOOP)
		return NULL;
	return loop;
}

static bool can_share(const struct placer *p, const struct pj_node *made,
		      const struct pj_node *user, bool overwritten)
{
	unsigned int cost;

	if (!made || !pj_dominates(made->block, user->block))
		return false;
	cost = pj_constant_cost(p->c, made->imm, made->bits) - overwritten;
	if (user->block->loop && made->block == pj_preheader(user->block->loop))
		return cost;
	if (loop_to_leave(user->block))
		return false;
	return made->position > p->last_call && p->position - made->position <
	       (cost > 1 ? COMMON_REACH : cost * SHORT_REACH);
}

/*
 * Makes @constant from a nearby one in one instruction, or returns NULL. The
 * whole register must come out as usual, so a word's sum may not change sign.
 */
static struct pj_node *derive(struct placer *p, struct pj_node *constant, struct pj_node *user)
{
	struct pj_compiler *c = p->c;

	for (unsigned int i = 0; i < ANCHORS && c->cpu.adds_16_bits; i++) {
		struct pj_node *anchor = p->anchors[i], *sum;

		if (!anchor || anchor->bits != constant->bits ||
		    !can_share(p, anchor, user, false) ||
		    !pj_fits_s16((u64)pj_signed_imm(constant) - pj_signed_imm(anchor)))
			continue;
		anchor->position = p->position;
		pj_seek(c, user);
		sum = pj_new_node(c, PJ_ADD, anchor->bits);
		pj_set_args(sum, anchor, pj_const(c, anchor->bits, constant->imm - anchor->imm),
			    NULL);
		pj_link_node(user->block, user, sum);
		c->backend->select(c, sum);
		return sum;
	}
	return NULL;
}

static void add_anchor(struct placer *p, struct pj_node *made)
{
	struct pj_node **stalest = p->anchors;

	for (unsigned int i = 1; i < ANCHORS && *stalest; i++) {
		if (!p->anchors[i] || p->anchors[i]->position < (*stalest)->position)
			stalest = &p->anchors[i];
	}
	*stalest = made;
}

static bool is_tied(const struct pj_node *n, struct pj_node *const *arg)
{
	return arg == &n->arg[PJ_TIED_ARG] && n->bits;
}

/* The block above @user's at whose end the constant is best made, or NULL. */
static struct pj_block *better_block(struct demand *demand, const struct pj_node *user,
				     bool is_long)
{
	struct pj_loop *loop = loop_to_leave(user->block);
	struct pj_block *b = demand->dominator;

	if (loop) {
		loop->hoisted++;
		return pj_preheader(loop);
	}
	if (!is_long || demand->made || !b || b == user->block || !pj_dominates(b, user->block))
		return NULL;
	return demand->frequency > b->frequency + b->frequency / 4 ? b : NULL;
}

static struct pj_node *make(struct placer *p, struct pj_node *constant, struct pj_node *user,
			    bool tied)
{
	bool is_long = pj_constant_cost(p->c, constant->imm, constant->bits) > 1;
	struct demand *demand = constant->data;
	struct pj_block *above = tied ? NULL : better_block(demand, user, is_long);
	struct pj_node *made = is_long && !above ? derive(p, constant, user) : NULL;

	if (made)
		return made;
	made = pj_copy_node(p->c, constant);
	made->insn = user->insn;
	pj_link_node(above ?: user->block, above ? above->body.last : user, made);
	if (!tied)
		demand->made = made;
	if (!tied && is_long)
		add_anchor(p, made);
	return made;
}

static void place(struct placer *p, struct pj_node *user, struct pj_node **arg)
{
	struct pj_node *made = ((struct demand *)(*arg)->data)->made;
	bool tied = is_tied(user, arg);

	*arg = can_share(p, made, user, tied) ? made : make(p, *arg, user, tied);
	(*arg)->position = p->position;
}

static bool needs_register(const struct pj_compiler *c, const struct pj_node *n,
			   struct pj_node *const *arg)
{
	return n->op == PJ_MACHINE && pj_is_const(*arg) &&
	       (is_tied(n, arg) || (*arg)->imm || !c->cpu.has_zero_register);
}

static void note_use(struct placer *p, struct pj_node *user, struct pj_node **arg)
{
	struct demand *demand = (*arg)->data ?: pj_scratch(p->c, struct demand);
	struct pj_block *b = user->block;

	(*arg)->data = demand;
	demand->first_position = demand->first_position ?: p->position;
	if (b == demand->last_block || b->cold || p->last_call > demand->first_position ||
	    p->position - demand->first_position > COMMON_REACH)
		return;
	demand->last_block = b;
	demand->frequency += b->frequency;
	demand->dominator = pj_common_dominator(p->c, demand->dominator, b);
}

static void for_each_use(struct placer *p, void (*visit)(struct placer *p, struct pj_node *user,
							 struct pj_node **arg))
{
	struct pj_node *n, **arg;
	struct pj_block *b;

	p->position = 0;
	p->last_call = 0;
	pj_for_blocks(b, p->c) {
		pj_for_body(n, b) {
			p->position++;
			if (n->op == PJ_CALL)
				p->last_call = p->position;
			pj_for_args(arg, n) {
				if (needs_register(p->c, n, arg))
					visit(p, n, arg);
			}
		}
	}
}

void pj_place_constants(struct pj_compiler *c)
{
	struct placer p = { .c = c };

	for_each_use(&p, note_use);
	for_each_use(&p, place);
}
