// SPDX-License-Identifier: GPL-2.0
/*
 * The allocation checker passes what the allocator makes, and refuses it once
 * it is damaged. The linker routes pj_allocate() through this file, which
 * plants one fault at a random node. Each kind is wrong wherever it is planted.
 */
#include "back/allocate.h"
#include "corpus.h"
#include "passes.h"
#include "tap.h"

#define PLANTS		20		/* of each kind */
#define MAX_TRIES	2000		/* programs for each plant */

struct fault {
	const char *name;
	bool (*suits)(const struct pj_compiler *c, const struct pj_node *n);
	void (*plant)(struct pj_compiler *c, struct pj_node *n);
};

static bool has_operand(const struct pj_node *n, unsigned int index)
{
	return n->op == PJ_MACHINE && n->arg[index] && n->arg[index]->block &&
	       !pj_is_const(n->arg[index]);
}

static bool reads_two(const struct pj_compiler *c, const struct pj_node *n)
{
	return has_operand(n, 0) && has_operand(n, 1) && n->arg[0] != n->arg[1];
}

static void exchange_operands(struct pj_compiler *c, struct pj_node *n)
{
	swap(n->arg_reg[0], n->arg_reg[1]);
}

static bool is_tied(const struct pj_compiler *c, const struct pj_node *n)
{
	return n->bits && has_operand(n, PJ_TIED_ARG);
}

static bool is_early(const struct pj_compiler *c, const struct pj_node *n)
{
	return n->bits && has_operand(n, 0) && c->backend->forms[n->form].early;
}

static struct pj_node *add(struct pj_compiler *c, struct pj_node *before, enum pj_op op,
			   unsigned int reg, u64 imm)
{
	struct pj_node *n = pj_new_node(c, op, c->word_bits);

	n->reg = reg;
	n->imm = imm;
	c->used_regs |= BIT(reg);
	pj_link_node(before->block, before, n);
	return n;
}

/* The result still reaches its register, so only the constraint is broken. */
static void untie(struct pj_compiler *c, struct pj_node *n)
{
	add(c, n->next, PJ_MOVE, n->reg, c->cpu.scratch);
	n->reg = c->cpu.scratch;
}

static void share_with_operand(struct pj_compiler *c, struct pj_node *n)
{
	add(c, n->next, PJ_MOVE, n->reg, n->arg_reg[0]);
	n->reg = n->arg_reg[0];
}

static void clobber(struct pj_compiler *c, struct pj_node *before, unsigned int reg)
{
	add(c, before, PJ_CONST, reg, 0x5ca1ab1e);
}

static bool is_incoming(const struct pj_compiler *c, const struct pj_node *n)
{
	return n->op == PJ_INCOMING;
}

static void clobber_incoming(struct pj_compiler *c, struct pj_node *n)
{
	clobber(c, n, n->reg);
}

static bool is_return(const struct pj_compiler *c, const struct pj_node *n)
{
	return n->op == PJ_RETURN && n->arg[0];
}

static void clobber_result(struct pj_compiler *c, struct pj_node *n)
{
	clobber(c, n, c->cpu.first_result);
}

static bool is_call(const struct pj_compiler *c, const struct pj_node *n)
{
	return n->op == PJ_CALL && n->argc && n->arg[0];
}

static void clobber_argument(struct pj_compiler *c, struct pj_node *n)
{
	clobber(c, n, c->cpu.first_argument);
}

static bool stacks_argument(const struct pj_compiler *c, const struct pj_node *n)
{
	return n->op == PJ_CALL && n->argc > c->cpu.argument_registers &&
	       n->arg[c->cpu.argument_registers];
}

static void clobber_stacked(struct pj_compiler *c, struct pj_node *n)
{
	clobber(c, n, c->cpu.scratch);
	add(c, n, PJ_SPILL, c->cpu.scratch, c->cpu.linkage_bytes);
}

static bool reads_volatile(const struct pj_compiler *c, const struct pj_node *n)
{
	return has_operand(n, 0) && !(c->cpu.callee_saved & BIT(n->arg_reg[0]));
}

static void call_before(struct pj_compiler *c, struct pj_node *n)
{
	c->makes_calls = true;
	add(c, n, PJ_CALL, 0, 0);
}

static bool feeds_next(const struct pj_node *n)
{
	return n->next && n->next->op == PJ_MACHINE && n->next->arg[0] &&
	       n->next->arg_reg[0] == n->reg;
}

static bool is_used_reload(const struct pj_compiler *c, const struct pj_node *n)
{
	return n->op == PJ_RELOAD && feeds_next(n);
}

static void drop_spills(struct pj_compiler *c, struct pj_node *reload)
{
	struct pj_block *b;
	struct pj_node *n;

	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			if (n->op == PJ_SPILL && n->imm == reload->imm)
				pj_unlink_node(n);
		}
	}
}

static void reuse_slot(struct pj_compiler *c, struct pj_node *n)
{
	clobber(c, n, n->reg);
	add(c, n, PJ_SPILL, n->reg, n->imm);
}

static bool is_used_constant(const struct pj_compiler *c, const struct pj_node *n)
{
	return pj_is_const(n) && feeds_next(n);
}

static void change_constant(struct pj_compiler *c, struct pj_node *n)
{
	add(c, n->next, PJ_CONST, n->reg, n->imm ^ 1)->bits = n->bits;
}

static struct pj_node *first_phi(const struct pj_node *n)
{
	return n->op == PJ_JUMP ? n->block->out[0].to->phis.first : NULL;
}

static bool fills_phi(const struct pj_compiler *c, const struct pj_node *n)
{
	return first_phi(n) && first_phi(n)->reg != PJ_NO_REG;
}

static void clobber_phi(struct pj_compiler *c, struct pj_node *n)
{
	clobber(c, n, first_phi(n)->reg);
}

/* An operand from before the loop, which the header reads where it entered. */
static bool reads_invariant(const struct pj_compiler *c, const struct pj_node *n)
{
	if (!has_operand(n, 0) || !pj_is_header(n->block) || n->arg[0]->block == n->block)
		return false;
	for (const struct pj_node *earlier = n->prev; earlier; earlier = earlier->prev)
		if (earlier->reg == n->arg_reg[0])
			return false;
	return true;
}

static void clobber_on_back_edge(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_edge *e;

	pj_for_in(e, n->block) {
		if (pj_is_back_edge(e))
			clobber(c, e->from->body.last, n->arg_reg[0]);
	}
}

static bool writes_saved(const struct pj_compiler *c, const struct pj_node *n)
{
	return n->op == PJ_MACHINE && n->bits && c->cpu.callee_saved & BIT(n->reg);
}

static void forget_to_save(struct pj_compiler *c, struct pj_node *n)
{
	c->used_regs &= ~BIT(n->reg);
}

static void shrink_frame(struct pj_compiler *c, struct pj_node *n)
{
	c->frame_bytes = n->imm;
}

static const struct fault faults[] = {
	{ "exchanged operands", reads_two, exchange_operands },
	{ "a result apart from its tied operand", is_tied, untie },
	{ "an early result on its operand", is_early, share_with_operand },
	{ "a lost incoming value", is_incoming, clobber_incoming },
	{ "a wrong result register", is_return, clobber_result },
	{ "a wrong argument register", is_call, clobber_argument },
	{ "a wrong argument on the stack", stacks_argument, clobber_stacked },
	{ "a value that a call destroys", reads_volatile, call_before },
	{ "a missing spill", is_used_reload, drop_spills },
	{ "a slot that two values share", is_used_reload, reuse_slot },
	{ "a slot outside the frame", is_used_reload, shrink_frame },
	{ "a wrong constant", is_used_constant, change_constant },
	{ "a wrong move for a phi", fills_phi, clobber_phi },
	{ "a value lost on a back edge", reads_invariant, clobber_on_back_edge },
	{ "a register that is not saved", writes_saved, forget_to_save },
};

/* NULL once it is planted. */
static const struct fault *to_plant;
static struct rng *chooser;

typeof(pj_allocate) __real_pj_allocate;

void __wrap_pj_allocate(struct pj_compiler *c)
{
	struct pj_node *n, *chosen = NULL;
	struct pj_block *b;
	u32 seen = 0;

	__real_pj_allocate(c);
	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			if (to_plant && to_plant->suits(c, n) && one_in(chooser, ++seen))
				chosen = n;
		}
	}
	if (chosen) {
		to_plant->plant(c, chosen);
		to_plant = NULL;
	}
}

/* Returns whether the checker objected. */
static bool objects_to(u64 seed, char log[LOG_SIZE])
{
	const struct pju_target *target = pju_targets;
	struct pj_image image;

	for (u32 skipped = seed / 3 % 64; skipped; skipped--)
		target = target[1].name ? target + 1 : pju_targets;
	if (!compile_random(&target->cpu, seed, &image, log))
		pj_image_free(&image);
	return strstr(log, "after allocate");
}

static void check_intact(struct rng *rng, u32 effort)
{
	char log[LOG_SIZE];

	for (u64 seed = 0; seed < 400 * effort; seed++) {
		bool objected = objects_to(seed, log);

		/* A program past a limit never reaches the checker. */
		if (objected || !*log)
			expect(!objected, "program %llu passes: %s", seed, log);
	}
}

static void check_damaged(struct rng *rng, u32 effort)
{
	char log[LOG_SIZE];
	u64 seed = 0;

	chooser = rng;
	for (u32 i = 0; i < ARRAY_SIZE(faults) * PLANTS * effort; i++) {
		const struct fault *fault = &faults[i % ARRAY_SIZE(faults)];
		bool caught = false;

		to_plant = fault;
		for (u32 tries = 0; to_plant && tries < MAX_TRIES; tries++)
			caught = objects_to(++seed, log);
		expect(caught && !to_plant, "%s is %s, by program %llu", fault->name,
		       to_plant ? "planted" : "caught", seed);
	}
	to_plant = NULL;
}

const struct property allocation_properties[] = {
	{ "allocation of random programs passes its checker", check_intact },
	{ "allocation with a planted fault does not", check_damaged },
	{}
};
