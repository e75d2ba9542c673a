// SPDX-License-Identifier: GPL-2.0
/*
 * Gives each constant that an instruction needs in a register a place where it
 * is made: before a loop that uses it, or else just before its use, from where
 * nearby uses share it. The allocator makes it again rather than spill it.
 */
#include "backend.h"
#include "passes.h"

#define MAX_PER_LOOP	6
#define ANCHORS		4
#define REACH_PER_WORD	24		/* nodes over which one instruction is worth a register */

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

static bool can_share(const struct placer *p, const struct pj_node *made, const struct pj_node *user,
		      bool overwritten)
{
	unsigned int cost;

	if (!made || !pj_dominates(made->block, user->block))
		return false;
	cost = pj_constant_cost(p->c, made->imm, made->bits) - overwritten;
	if (user->block->loop && made->block == pj_preheader(user->block->loop))
		return cost;
	if (loop_to_leave(user->block))
		return false;
	return made->position > p->last_call && p->position - made->position < cost * REACH_PER_WORD;
}

/* Makes @constant from a nearby one in one instruction, or returns NULL. */
static struct pj_node *derive(struct placer *p, struct pj_node *constant, struct pj_node *user)
{
	struct pj_compiler *c = p->c;

	for (unsigned int i = 0; i < ANCHORS && c->cpu.adds_16_bits; i++) {
		struct pj_node *anchor = p->anchors[i], *sum;

		if (!anchor || anchor->bits != constant->bits || !can_share(p, anchor, user, false) ||
		    !pj_fits_s16(pj_signed(constant->imm - anchor->imm, anchor->bits)))
			continue;
		anchor->position = p->position;
		pj_seek(c, user);
		sum = pj_new_node(c, PJ_ADD, anchor->bits);
		pj_set_args(sum, anchor, pj_const(c, anchor->bits, constant->imm - anchor->imm), NULL);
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

static struct pj_node *place(struct placer *p, struct pj_node *constant, struct pj_node *user,
			     bool overwritten)
{
	struct pj_loop *loop = overwritten ? NULL : loop_to_leave(user->block);
	struct pj_node *made = constant->twin;

	if (!can_share(p, made, user, overwritten)) {
		struct pj_node *before = loop ? pj_preheader(loop)->body.last : user;
		bool is_long = !loop && pj_constant_cost(p->c, constant->imm, constant->bits) > 1;

		made = is_long ? derive(p, constant, user) : NULL;
		if (made)
			return made;
		made = pj_copy_node(p->c, constant);
		made->insn = user->insn;
		pj_link_node(before->block, before, made);
		if (loop)
			loop->hoisted++;
		if (!overwritten)
			constant->twin = made;
		if (!overwritten && is_long)
			add_anchor(p, made);
	}
	made->position = p->position;
	return made;
}

void pj_place_constants(struct pj_compiler *c)
{
	struct placer p = { .c = c };
	struct pj_node *n, **arg;
	struct pj_block *b;

	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			p.position++;
			if (n->op == PJ_CALL)
				p.last_call = p.position;
			if (n->op != PJ_MACHINE)
				continue;
			pj_for_args(arg, n) {
				bool tied = arg == &n->arg[PJ_TIED_ARG] && n->bits;

				if (pj_is_const(*arg) && (tied || (*arg)->imm || !c->cpu.has_zero_register))
					*arg = place(&p, *arg, n, tied);
			}
		}
	}
}
