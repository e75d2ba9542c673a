// SPDX-License-Identifier: GPL-2.0
/*
 * Gives each constant that an instruction needs in a register a place where it
 * is made: before a loop that uses it, or else just before its use, from where
 * nearby uses share it. The allocator makes it again rather than spill it.
 */
#include "backend.h"
#include "passes.h"

#define MAX_PER_LOOP	6
#define REACH_PER_WORD	24		/* nodes over which one instruction is worth a register */

struct placer {
	struct pj_compiler *c;
	u32 position, last_call;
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

static struct pj_node *place(struct placer *p, struct pj_node *constant, struct pj_node *user,
			     bool overwritten)
{
	struct pj_loop *loop = overwritten ? NULL : loop_to_leave(user->block);
	struct pj_node *made = constant->twin;

	if (!can_share(p, made, user, overwritten)) {
		struct pj_node *before = loop ? pj_preheader(loop)->body.last : user;

		made = pj_copy_node(p->c, constant);
		made->insn = user->insn;
		pj_link_node(before->block, before, made);
		if (loop)
			loop->hoisted++;
		if (!overwritten)
			constant->twin = made;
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
