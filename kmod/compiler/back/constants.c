// SPDX-License-Identifier: GPL-2.0
/*
 * Decides where each constant that is needed in a register is materialised:
 * before a loop that uses it, above a branch whose successors use it, or else
 * just before a use. Nearby uses share one copy.
 *
 * Needs SSA whose constants lie in no block. Leaves such constants only as
 * operands of phis, calls and returns, where the allocator loads them in place.
 */
#include "backend.h"
#include "passes.h"

#define MAX_PER_LOOP	6
#define RARE_RATIO	8		/* a rare block runs less than once in 8 iterations */
#define ANCHORS		4
#define SHORT_REACH	24		/* how far a copy is kept live to save one instruction */
#define LONG_REACH	160		/* and to save several; both are in instructions */

struct constant {
	const struct pj_minsn *def;
	u32 cost;			/* of materialising it */
	struct pj_minsn *copy;		/* the latest copy that can be shared */
	u32 last_use;			/* of that copy, as a position */

	/* Its first uses: those within LONG_REACH, and before any call */
	u32 first_use;
	struct pj_mblock *dominator, *last_block;
	u64 frequency;			/* of their blocks together */
};

/* An operand that is a constant. Positions count instructions through all blocks. */
struct use {
	struct use *next;
	struct constant *constant;
	struct pj_minsn *user;
	u32 position, last_call;
	u8 index;
};

struct placer {
	struct pj_mfunction *f;
	struct constant **constants;	/* by virtual register */
	u8 *hoisted;			/* by loop header: the constants hoisted so far */
	struct use *uses, **last_link;
	u32 position, last_call;
	struct constant *anchors[ANCHORS];	/* long constants to derive others from */
};

static u32 cost_of(const struct pj_mfunction *f, s64 value)
{
	u32 instruction = pj_cost(f->cpu, PJ_CLASS_ALU);

	if (f->backend->is_short_constant(f->c->target, value))
		return instruction;
	return (pj_fits_word(value) ? 2 : 4) * instruction;
}

static bool is_tied(const struct use *use)
{
	return use->index == PJ_TIED_ARG;
}

/* The block before the loop of @b, unless that lies in another loop. */
static struct pj_mblock *preheader(const struct pj_mblock *b)
{
	return b->loop && b->loop->idom->loop == b->loop->outer_loop ? b->loop->idom : NULL;
}

/* Should the constants that @b uses be hoisted out of its loop? */
static bool should_hoist(const struct placer *p, const struct pj_mblock *b)
{
	return preheader(b) && p->hoisted[b->loop->id] < MAX_PER_LOOP && !b->cold &&
	       b->frequency >= b->loop->frequency / RARE_RATIO;
}

/* Is it worth keeping the latest copy of @constant in a register until @use? */
static bool can_share(const struct placer *p, const struct constant *constant,
		      const struct use *use, bool overwritten)
{
	const struct pj_mblock *b = use->user->block;
	/* A user that overwrites it needs a copy instead. */
	u32 saving = constant->cost - (overwritten ? pj_cost(p->f->cpu, PJ_CLASS_ALU) : 0);

	if (!constant->copy || !saving || !pj_mdominates(constant->copy->block, b))
		return false;
	if (constant->copy->block == preheader(b))
		return true;
	if (should_hoist(p, b) || constant->last_use <= use->last_call)
		return false;
	return use->position - constant->last_use < (saving > PJ_CYCLE ? LONG_REACH : SHORT_REACH);
}

/* An addition that derives the constant from an anchor of nearby value, or NULL. */
static struct pj_minsn *derive(struct placer *p, const struct use *use)
{
	struct pj_mfunction *f = p->f;

	for (unsigned int i = 0; i < ANCHORS && p->anchors[i]; i++) {
		struct constant *anchor = p->anchors[i];
		s64 step = (u64)use->constant->def->k.value - anchor->def->k.value;
		struct pj_minsn *sum;

		if (!pj_fits_s16(step) || !can_share(p, anchor, use, false))
			continue;
		anchor->last_use = use->position;
		sum = pj_new_minsn(f, f->backend->add_immediate[f->cpu->word_bytes == 8], 1);
		sum->arg[0] = anchor->copy->result;
		sum->k.imm = step;
		return sum;
	}
	return NULL;
}

/* @constant replaces the least recently used anchor. */
static void add_anchor(struct placer *p, struct constant *constant)
{
	struct constant **oldest = p->anchors;

	for (unsigned int i = 1; i < ANCHORS && *oldest && *oldest != constant; i++) {
		const struct constant *other = p->anchors[i];

		if (!other || other == constant || other->last_use < (*oldest)->last_use)
			oldest = &p->anchors[i];
	}
	*oldest = constant;
}

/* The block above @b at whose end @constant is best materialised, or NULL. */
static struct pj_mblock *hoist_target(struct placer *p, const struct constant *constant,
				      const struct pj_mblock *b)
{
	struct pj_mblock *above = constant->dominator;

	if (should_hoist(p, b)) {
		p->hoisted[b->loop->id]++;
		return preheader(b);
	}
	if (constant->copy || !above || above == b || !pj_mdominates(above, b))
		return NULL;
	/* Its uses together must run at least a quarter more often than that block. */
	return constant->frequency > above->frequency + above->frequency / 4 ? above : NULL;
}

/* Returns the instruction that has the constant for @use. */
static struct pj_minsn *place(struct placer *p, const struct use *use)
{
	struct constant *constant = use->constant;
	struct pj_mblock *b = use->user->block, *above;
	bool derives = constant->cost > PJ_CYCLE && p->f->cpu->adds_16_bits;
	struct pj_minsn *copy;

	if (can_share(p, constant, use, is_tied(use))) {
		constant->last_use = use->position;
		return constant->copy;
	}
	above = is_tied(use) ? NULL : hoist_target(p, constant, b);
	copy = derives && !above ? derive(p, use) : NULL;
	copy = copy ?: pj_copy_minsn(p->f, constant->def);
	copy->origin = use->user->origin;
	pj_set_result(p->f, copy, pj_new_vreg(p->f));
	pj_insert_minsn(above ?: b, above ? pj_branch_of(above) : use->user, copy);
	/* Nobody can share a copy that its user overwrites. */
	if (copy->opcode == PJ_M_CONST && !is_tied(use)) {
		constant->copy = copy;
		constant->last_use = use->position;
		if (derives)
			add_anchor(p, constant);
	}
	return copy;
}

static struct constant *constant_for(struct placer *p, const struct pj_minsn *def)
{
	struct constant *constant = p->constants[def->result];

	if (!constant) {
		constant = pj_scratch(p->f->c, struct constant);
		constant->def = def;
		constant->cost = cost_of(p->f, def->k.value);
		constant->first_use = p->position;
		p->constants[def->result] = constant;
	}
	return constant;
}

static void note_use(struct placer *p, struct pj_minsn *user, unsigned int index,
		     struct constant *constant)
{
	struct use *use = pj_scratch(p->f->c, struct use);
	struct pj_mblock *b = user->block;

	*use = (struct use){ NULL, constant, user, p->position, p->last_call, index };
	*p->last_link = use;
	p->last_link = &use->next;

	/* Only a long constant is worth hoisting above a branch. */
	if (constant->cost <= PJ_CYCLE || b == constant->last_block || b->cold)
		return;
	if (p->last_call > constant->first_use || p->position - constant->first_use > LONG_REACH)
		return;
	constant->last_block = b;
	constant->frequency += b->frequency;
	constant->dominator = pj_common_mdominator(p->f, constant->dominator, b);
}

static void find_uses(struct placer *p, struct pj_minsn *insn)
{
	for (unsigned int i = 0; i < insn->argc; i++) {
		const struct pj_minsn *def = p->f->defs[insn->arg[i]];

		if (!def || def->block)
			continue;
		if (!def->k.value && p->f->cpu->zero_register != PJ_NO_REG && i != PJ_TIED_ARG)
			insn->arg[i] = PJ_ZERO_VREG;
		else if (pj_work(p->f->c, 1))
			note_use(p, insn, i, constant_for(p, def));
	}
}

void pj_place_constants(struct pj_mfunction *f)
{
	struct placer p = {
		.f = f,
		.constants = pj_scratch_table(f->c, struct constant *, f->vreg_count),
		.hoisted = pj_scratch_table(f->c, u8, f->block_count),
		.last_link = &p.uses,
	};

	if (f->c->error)
		return;
	pj_for_mblocks(b, f) {
		pj_for_minsns(insn, b) {
			p.position++;
			if (insn->class == PJ_CLASS_CALL && !b->cold)
				p.last_call = p.position;
			else if (!pj_is_call_or_exit(insn))
				find_uses(&p, insn);
		}
	}
	for (const struct use *use = p.uses; use && pj_work(f->c, 1); use = use->next)
		use->user->arg[use->index] = place(&p, use)->result;
}
