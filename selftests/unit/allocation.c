// SPDX-License-Identifier: GPL-2.0
/*
 * The allocation checker passes what the allocator makes, and refuses it once
 * it is damaged. The linker routes pj_allocate() through this file, which
 * plants one fault at a random instruction. Each kind is wrong wherever it is planted.
 */
#include "back/backend.h"
#include "corpus.h"
#include "passes.h"
#include "tap.h"

#define PLANTS		20		/* of each kind */
#define MAX_TRIES	2000		/* programs for each plant */

struct fault {
	const char *name;
	bool (*suits)(const struct pj_mfunction *f, const struct pj_minsn *insn);
	void (*plant)(struct pj_mfunction *f, struct pj_minsn *insn);
};

/* Is that operand in a register, and neither a constant nor a fixed one? */
static bool has_operand(const struct pj_mfunction *f, const struct pj_minsn *insn,
			unsigned int index)
{
	const struct pj_minsn *def = f->defs[pj_arg(insn, index)];

	return !pj_is_call_or_exit(insn) && def && def->opcode != PJ_M_CONST;
}

static bool reads_two(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return has_operand(f, insn, 0) && has_operand(f, insn, 1) && insn->arg[0] != insn->arg[1];
}

static void exchange_operands(struct pj_mfunction *f, struct pj_minsn *insn)
{
	swap(insn->reg[0], insn->reg[1]);
}

static bool is_tied(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return has_operand(f, insn, PJ_TIED_ARG);
}

static bool is_early(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return has_operand(f, insn, 0) && insn->traits & PJ_EARLY_CLOBBER;
}

/* The result still reaches its register, so only the constraint is broken. */
static void compute_in(struct pj_mfunction *f, struct pj_minsn *insn, unsigned int reg)
{
	pj_set_cursor(f, insn->block, insn->next);
	pj_put(f, PJ_M_COPY, insn->result_reg, reg, 0);
	insn->result_reg = reg;
	f->used_regs |= BIT(reg);
}

static void untie(struct pj_mfunction *f, struct pj_minsn *insn)
{
	compute_in(f, insn, f->cpu->scratch);
}

static void share_with_operand(struct pj_mfunction *f, struct pj_minsn *insn)
{
	compute_in(f, insn, insn->reg[0]);
}

/* At the cursor, which starts before the chosen instruction. */
static void clobber(struct pj_mfunction *f, unsigned int reg)
{
	pj_put(f, PJ_M_CONST, reg, PJ_NO_REG, 0x5ca1ab1e);
	f->used_regs |= BIT(reg);
}

static bool is_incoming(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return insn->opcode == PJ_M_INCOMING;
}

static void clobber_incoming(struct pj_mfunction *f, struct pj_minsn *insn)
{
	clobber(f, insn->result_reg);
}

static bool is_return(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return insn->opcode == PJ_M_RETURN && pj_arg(insn, 0);
}

static void clobber_result(struct pj_mfunction *f, struct pj_minsn *insn)
{
	clobber(f, f->cpu->first_result);
}

static bool is_call(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return insn->opcode == f->backend->call && pj_arg(insn, 0);
}

static bool is_tail_call(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return insn->opcode == PJ_M_TAIL_CALL;
}

static void clobber_argument(struct pj_mfunction *f, struct pj_minsn *insn)
{
	clobber(f, f->cpu->first_argument);
}

static bool is_indirect_call(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return insn->opcode == f->backend->indirect_call;
}

static void clobber_callee(struct pj_mfunction *f, struct pj_minsn *insn)
{
	clobber(f, f->cpu->call_register);
}

static bool stacks_argument(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return insn->opcode == f->backend->call && pj_arg(insn, f->cpu->argument_registers);
}

static void overwrite_slot(struct pj_mfunction *f, unsigned int reg, u32 offset)
{
	clobber(f, reg);
	pj_put(f, PJ_M_SPILL, PJ_NO_REG, reg, offset);
}

static void clobber_stacked(struct pj_mfunction *f, struct pj_minsn *insn)
{
	overwrite_slot(f, f->cpu->scratch, f->cpu->linkage_bytes);
}

static bool reads_volatile(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return has_operand(f, insn, 0) && !(f->cpu->callee_saved & BIT(insn->reg[0]));
}

static void call_before(struct pj_mfunction *f, struct pj_minsn *insn)
{
	f->makes_calls = true;
	pj_put(f, f->backend->call, PJ_NO_REG, PJ_NO_REG, 0);
}

static bool feeds_next(const struct pj_minsn *insn)
{
	const struct pj_minsn *next = insn->next;

	return next && !pj_is_call_or_exit(next) && pj_arg(next, 0) &&
	       next->reg[0] == insn->result_reg;
}

static bool is_used_reload(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return insn->opcode == PJ_M_RELOAD && feeds_next(insn);
}

static void drop_spills(struct pj_mfunction *f, struct pj_minsn *reload)
{
	pj_for_mblocks(b, f) {
		pj_for_minsns(insn, b) {
			if (insn->opcode == PJ_M_SPILL && insn->k.imm == reload->k.imm)
				pj_unlink_minsn(insn);
		}
	}
}

static void reuse_slot(struct pj_mfunction *f, struct pj_minsn *insn)
{
	overwrite_slot(f, insn->result_reg, insn->k.imm);
}

static bool is_used_constant(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return insn->opcode == PJ_M_CONST && feeds_next(insn);
}

static void change_constant(struct pj_mfunction *f, struct pj_minsn *insn)
{
	pj_set_cursor(f, insn->block, insn->next);
	pj_put(f, PJ_M_CONST, insn->result_reg, PJ_NO_REG, 0)->k.value = insn->k.value ^ 1;
}

static const struct pj_minsn *next_phi(const struct pj_mblock *b)
{
	return b->out[0].to && !pj_branch_of(b) ? b->out[0].to->phis : NULL;
}

static bool fills_phi(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return next_phi(insn->block) && next_phi(insn->block)->result_reg != PJ_NO_REG;
}

static void clobber_phi(struct pj_mfunction *f, struct pj_minsn *insn)
{
	pj_set_cursor(f, insn->block, NULL);
	clobber(f, next_phi(insn->block)->result_reg);
}

/* An operand from before the loop, which the header reads where it entered. */
static bool reads_invariant(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	const struct pj_mblock *b = insn->block;

	if (!has_operand(f, insn, 0) || b->loop != b || f->defs[insn->arg[0]]->block == b)
		return false;
	for (const struct pj_minsn *earlier = insn->prev; earlier; earlier = earlier->prev)
		if (earlier->result_reg == insn->reg[0])
			return false;
	return true;
}

static void clobber_on_back_edge(struct pj_mfunction *f, struct pj_minsn *insn)
{
	pj_for_in(e, insn->block) {
		if (pj_goes_back(e)) {
			pj_set_cursor(f, e->from, pj_branch_of(e->from));
			clobber(f, insn->reg[0]);
		}
	}
}

static bool writes_saved(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return insn->result && f->cpu->callee_saved & BIT(insn->result_reg);
}

static void forget_to_save(struct pj_mfunction *f, struct pj_minsn *insn)
{
	f->used_regs &= ~BIT(insn->result_reg);
}

static void shrink_frame(struct pj_mfunction *f, struct pj_minsn *insn)
{
	f->frame_bytes = insn->k.imm;
}

static const struct fault faults[] = {
	{ "exchanged operands", reads_two, exchange_operands },
	{ "a result apart from its tied operand", is_tied, untie },
	{ "an early result on its operand", is_early, share_with_operand },
	{ "a lost incoming value", is_incoming, clobber_incoming },
	{ "a wrong result register", is_return, clobber_result },
	{ "a wrong argument register", is_call, clobber_argument },
	{ "a wrong argument of a tail call", is_tail_call, clobber_argument },
	{ "a wrong address of a callee", is_indirect_call, clobber_callee },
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

void __wrap_pj_allocate(struct pj_mfunction *f)
{
	struct pj_minsn *chosen = NULL;
	u32 seen = 0;

	__real_pj_allocate(f);
	if (!to_plant || f->c->error)
		return;
	pj_for_mblocks(b, f) {
		pj_for_minsns(insn, b) {
			if (to_plant->suits(f, insn) && one_in(chooser, ++seen))
				chosen = insn;
		}
	}
	if (chosen) {
		pj_set_cursor(f, chosen->block, chosen);
		to_plant->plant(f, chosen);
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
