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
#define SELDOM		8		/* a block that runs in fewer than one of so many turns */
#define ANCHORS		4
#define SHORT_REACH	24		/* nodes over which one instruction is worth a register */
#define LONG_REACH	160		/* and over which several are */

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

	if (!loop || !pj_preheader(loop) || loop->hoisted >= MAX_PER_LOOP)
		return NULL;
	if (b->cold || b->frequency < loop->header->frequency / SELDOM)
		return NULL;
	return loop;
}

/* Is it worth keeping @made in a register until @user? */
static bool can_share(const struct placer *p, const struct pj_node *made,
		      const struct pj_node *user, bool overwritten)
{
	const struct pj_block *b = user->block;
	unsigned int saving;

	if (!made || !pj_dominates(made->block, b))
		return false;
	saving = pj_constant_cost(p->c, made->imm, made->bits);
	/* A user that overwrites it needs a copy instead. */
	if (overwritten)
		saving--;
	if (!saving)
		return false;
	if (b->loop && made->block == pj_preheader(b->loop))
		return true;
	if (loop_to_leave(b) || made->position <= p->last_call)
		return false;
	return p->position - made->position < (saving > 1 ? LONG_REACH : SHORT_REACH);
}

/* The whole register must come out as usual, so a word's sum may not change sign. */
static bool lies_near(const struct pj_node *anchor, const struct pj_node *constant)
{
	return anchor->bits == constant->bits &&
	       pj_fits_s16((u64)pj_signed_imm(constant) - pj_signed_imm(anchor));
}

/* Makes @constant from a nearby one in one instruction, or returns NULL. */
static struct pj_node *derive(struct placer *p, struct pj_node *constant, struct pj_node *user)
{
	struct pj_compiler *c = p->c;

	if (!c->cpu.adds_16_bits)
		return NULL;
	for (unsigned int i = 0; i < ANCHORS; i++) {
		struct pj_node *anchor = p->anchors[i], *sum, *step;

		if (!anchor || !lies_near(anchor, constant) || !can_share(p, anchor, user, false))
			continue;
		anchor->position = p->position;
		pj_seek(c, user);
		sum = pj_new_node(c, PJ_ADD, anchor->bits);
		step = pj_const(c, anchor->bits, constant->imm - anchor->imm);
		pj_set_args(sum, anchor, step, NULL);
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
	/* The uses below must together run clearly more often. */
	return demand->frequency > b->frequency + b->frequency / 4 ? b : NULL;
}

static struct pj_node *make(struct placer *p, struct pj_node *constant, struct pj_node *user,
			    bool tied)
{
	bool is_long = pj_constant_cost(p->c, constant->imm, constant->bits) > 1;
	struct demand *demand = constant->data;
	struct pj_block *above = tied ? NULL : better_block(demand, user, is_long);
	struct pj_node *made;

	if (is_long && !above) {
		made = derive(p, constant, user);
		if (made)
			return made;
	}
	made = pj_copy_node(p->c, constant);
	made->insn = user->insn;
	if (above)
		pj_link_node(above, above->body.last, made);
	else
		pj_link_node(user->block, user, made);
	/* Its user overwrites it, so nobody can share it. */
	if (tied)
		return made;
	demand->made = made;
	if (is_long)
		add_anchor(p, made);
	return made;
}

static void place(struct placer *p, struct pj_node *user, struct pj_node **arg)
{
	const struct demand *demand = (*arg)->data;
	bool tied = is_tied(user, arg);

	*arg = can_share(p, demand->made, user, tied) ? demand->made : make(p, *arg, user, tied);
	(*arg)->position = p->position;
}

static bool needs_register(const struct pj_compiler *c, const struct pj_node *n,
			   struct pj_node *const *arg)
{
	if (n->op != PJ_MACHINE || !pj_is_const(*arg))
		return false;
	return (*arg)->imm || !c->cpu.has_zero_register || is_tied(n, arg);
}

static void note_use(struct placer *p, struct pj_node *user, struct pj_node **arg)
{
	struct demand *demand = (*arg)->data ?: pj_scratch(p->c, struct demand);
	struct pj_block *b = user->block;

	(*arg)->data = demand;
	demand->first_position = demand->first_position ?: p->position;
	if (b == demand->last_block || b->cold)
		return;
	if (p->last_call > demand->first_position ||
	    p->position - demand->first_position > LONG_REACH)
		return;
	demand->last_block = b;
	demand->frequency += b->frequency;
	demand->dominator = pj_common_dominator(p->c, demand->dominator, b);
}

typedef void use_visitor(struct placer *p, struct pj_node *user, struct pj_node **arg);

static void visit_uses(struct placer *p, use_visitor *visit)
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

	visit_uses(&p, note_use);
	visit_uses(&p, place);
}
