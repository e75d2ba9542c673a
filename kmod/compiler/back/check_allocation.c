// SPDX-License-Identifier: GPL-2.0
/*
 * Checks the allocator's result by symbolic execution: each register and spill
 * slot holds the definition whose value is there on every path, or NULL. A
 * block's entry state only shrinks on the way to the fixed point, so an operand
 * that is missing in any round is an error.
 *
 * A stale copy from an earlier iteration of a loop is never accepted, because
 * the path that reaches the definition for the first time has no such copy.
 *
 * Needs the function as pj_allocate() left it, and nothing else of the
 * allocator's. Changes nothing.
 */
#include "backend.h"
#include "passes.h"

#define IN_MEMORY	PJ_REGISTERS	/* plus an offset, as a location */

struct checker {
	struct pj_mfunction *f;
	const struct pj_cpu *cpu;
	const struct pj_minsn **now, **next;	/* by place: the registers, then the slots in use */
	const struct pj_minsn ***start;		/* by block */
	u32 places, writable;
	u16 place_of_slot[PJ_MAX_NATIVE_FRAME / 4];
	bool changed;
};

/* What a caller or a callee left in a register, and what the fixed registers hold. */
static const struct pj_minsn incoming = { .opcode = PJ_M_INCOMING };
static const struct pj_minsn stack_pointer = { .opcode = PJ_M_INCOMING };
static const struct pj_minsn zero = { .opcode = PJ_M_CONST };

static void require(struct checker *k, bool holds, const struct pj_minsn *insn, const char *fault)
{
	if (!holds)
		pj_refuse(k->f->c, -EFAULT, insn->origin, "internal error after allocate: b%u %s",
			  insn->block->id, fault);
}

/* Equal constants are one value, whichever instructions define them. */
static bool same(const struct pj_minsn *a, const struct pj_minsn *b)
{
	return a == b || (a && b && a->opcode == PJ_M_CONST && pj_same_operation(a, b));
}

/* The index into now[] of a location that @insn uses. */
static u32 place(struct checker *k, const struct pj_minsn *insn, u32 location)
{
	u32 offset = location - IN_MEMORY, word = k->cpu->word_bytes;
	u32 limit = min_t(u32, k->f->frame_bytes, PJ_MAX_NATIVE_FRAME);

	if (location < IN_MEMORY)
		return location;
	require(k, offset < limit && !(offset % word), insn, "uses no slot of the frame");
	if (k->f->c->error)
		return 0;
	if (!k->now && !k->place_of_slot[offset / 4])
		k->place_of_slot[offset / 4] = k->places++;
	require(k, k->place_of_slot[offset / 4], insn, "reads a slot that nothing writes");
	return k->place_of_slot[offset / 4];
}

static void expect(struct checker *k, const struct pj_minsn *insn, u32 location, u32 vreg)
{
	const struct pj_minsn *fixed = vreg == PJ_ZERO_VREG ? &zero : &stack_pointer;

	require(k, same(k->now[place(k, insn, location)], k->f->defs[vreg] ?: fixed), insn,
		"does not find an operand");
}

static void write_result(struct checker *k, const struct pj_minsn *insn,
			 const struct pj_minsn *value)
{
	require(k, insn->result_reg < PJ_REGISTERS && k->writable & BIT(insn->result_reg), insn,
		"writes a register that is reserved or not saved");
	if (!k->f->c->error)
		k->now[insn->result_reg] = value;
}

static void run_instruction(struct checker *k, const struct pj_minsn *insn)
{
	require(k, !(insn->writes & PJ_SCRATCH) || k->writable & BIT(k->cpu->scratch), insn,
		"writes a register that is reserved or not saved");
	if (insn->opcode != PJ_M_CONST)
		k->now[k->cpu->scratch] = NULL;
	for (unsigned int i = 0; i < insn->argc; i++) {
		if (!insn->arg[i])
			continue;
		require(k, insn->reg[i] < PJ_REGISTERS, insn, "has an operand without a register");
		expect(k, insn, insn->reg[i], insn->arg[i]);
		if (i == PJ_TIED_ARG)
			require(k, insn->result_reg == insn->reg[i], insn, "unties an operand");
		else if (insn->traits & PJ_EARLY_CLOBBER)
			require(k, insn->result_reg != insn->reg[i], insn,
				"overwrites an operand too early");
	}
	if (insn->result || insn->opcode == PJ_M_CONST)
		write_result(k, insn, insn);
}

static void run_call_or_return(struct checker *k, const struct pj_minsn *insn)
{
	const struct pj_cpu *cpu = k->cpu;
	u32 first = insn->opcode == PJ_M_RETURN ? cpu->first_result : cpu->first_argument;
	u32 slot = IN_MEMORY + cpu->linkage_bytes, count = insn->argc;

	require(k, insn->class != PJ_CLASS_CALL || k->f->makes_calls, insn, "calls from a leaf");
	if (pj_is_indirect(k->f, insn))
		expect(k, insn, cpu->call_register, insn->arg[--count]);
	for (unsigned int i = 0; i < count; i++) {
		bool stacked = i >= cpu->argument_registers;

		if (insn->arg[i])
			expect(k, insn, stacked ? slot : first + i, insn->arg[i]);
		/* A callee may change its arguments on the stack too. */
		if (insn->arg[i] && stacked)
			k->now[place(k, insn, slot)] = NULL;
		slot += stacked ? cpu->word_bytes : 0;
	}
	for (unsigned int reg = 0; reg < PJ_REGISTERS; reg++) {
		bool has_result = reg - cpu->first_result < sizeof(u64) / cpu->word_bytes;

		if (!(cpu->callee_saved & BIT(reg)) && reg != cpu->stack_pointer &&
		    reg != cpu->zero_register)
			k->now[reg] = has_result ? &incoming : NULL;
	}
}

static void run(struct checker *k, const struct pj_minsn *insn)
{
	u32 slot = IN_MEMORY + (u32)insn->k.imm;

	if (insn->opcode == PJ_M_INCOMING) {
		require(k, insn->result_reg == insn->k.imm && k->now[insn->k.imm] == &incoming,
			insn, "does not find an incoming value");
		write_result(k, insn, insn);
	} else if (insn->opcode == PJ_M_COPY && !insn->result) {
		write_result(k, insn, k->now[place(k, insn, insn->reg[0])]);
	} else if (insn->opcode == PJ_M_RELOAD) {
		write_result(k, insn, k->now[place(k, insn, slot)]);
	} else if (insn->opcode == PJ_M_SPILL) {
		k->now[place(k, insn, slot)] = k->now[place(k, insn, insn->reg[0])];
	} else if (pj_is_call_or_exit(insn)) {
		run_call_or_return(k, insn);
	} else {
		run_instruction(k, insn);
	}
}

static void follow(struct checker *k, const struct pj_medge *e)
{
	const struct pj_minsn **start = k->start[e->to->id];

	memcpy(k->next, k->now, k->places * sizeof(*k->now));
	pj_for_mphis(phi, e->to) {
		u32 home = phi->result_reg != PJ_NO_REG ? phi->result_reg :
							  IN_MEMORY + phi->spill_offset;

		expect(k, phi, home, e->args[phi->k.imm]);
		k->next[place(k, phi, home)] = phi;
	}
	if (!start) {
		k->start[e->to->id] = k->next;
		k->next = pj_scratch_table(k->f->c, const struct pj_minsn *, k->places);
		return;
	}
	for (u32 i = 0; i < k->places; i++) {
		if (start[i] && !same(start[i], k->next[i])) {
			start[i] = NULL;
			k->changed |= pj_goes_back(e);
		}
	}
}

static void run_block(struct checker *k, const struct pj_mblock *b)
{
	memcpy(k->now, k->start[b->id], k->places * sizeof(*k->now));
	pj_for_minsns(insn, b)
		run(k, insn);
	pj_for_out(e, b) {
		if (!k->f->c->error)
			follow(k, e);
	}
}

static void count_places(struct checker *k)
{
	k->places = PJ_REGISTERS;
	pj_for_mblocks(b, k->f) {
		pj_for_minsns(insn, b) {
			if (insn->opcode == PJ_M_SPILL)
				place(k, insn, IN_MEMORY + insn->k.imm);
		}
	}
}

void pj_check_allocation(struct pj_mfunction *f)
{
	struct checker *k = pj_scratch(f->c, struct checker);
	const struct pj_cpu *cpu = f->cpu;
	const struct pj_minsn **entry;

	k->f = f;
	k->cpu = cpu;
	k->writable = BIT(cpu->scratch);
	for (unsigned int i = 0; i < cpu->register_count; i++)
		k->writable |= BIT(cpu->registers[i]);
	k->writable &= f->used_regs;
	count_places(k);
	k->start = pj_scratch_table(f->c, const struct pj_minsn **, f->block_count);
	k->now = pj_scratch_table(f->c, const struct pj_minsn *, k->places);
	k->next = pj_scratch_table(f->c, const struct pj_minsn *, k->places);
	entry = pj_scratch_table(f->c, const struct pj_minsn *, k->places);
	if (f->c->error)
		return;

	for (unsigned int i = 0; i < cpu->argument_registers; i++)
		entry[cpu->first_argument + i] = &incoming;
	entry[cpu->stack_pointer] = &stack_pointer;
	if (cpu->zero_register != PJ_NO_REG)
		entry[cpu->zero_register] = &zero;
	k->start[f->entry->id] = entry;
	do {
		k->changed = false;
		for (const struct pj_mblock *b = f->entry; b && pj_work(f->c, 1); b = b->next)
			run_block(k, b);
	} while (k->changed);
}
