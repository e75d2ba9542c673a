// SPDX-License-Identifier: GPL-2.0
/*
 * Checks the allocator's result by running it on names instead of numbers:
 * each register and stack slot holds the node whose value is there on every
 * path, or NULL. What a block starts with only shrinks from round to round, so
 * an operand that is missing in any round is missing for good.
 *
 * No copy can outlive its value's turn of a loop, because the path on which the
 * value is first made brings none. Of the allocator's own state, only the slots
 * of phis are read, as claims to be checked.
 */
#include "allocate.h"
#include "passes.h"

struct checker {
	struct pj_compiler *c;
	const struct pj_node **now, **next;	/* by place: the registers, then the slots in use */
	const struct pj_node ***start;		/* by block */
	u32 places, writable;
	u16 place_of_slot[PJ_MAX_NATIVE_FRAME / 4];
	bool changed;
};

/* What a caller or a callee left in a register. */
static const struct pj_node delivered = { .op = PJ_INCOMING };

static void require(struct checker *k, bool holds, const struct pj_node *n, const char *fault)
{
	if (!holds)
		pj_refuse(k->c, -EFAULT, n->insn, "internal error after allocate: %s v%u %s",
			  pj_ops[n->op].name, n->id, fault);
}

/* A constant is the same value wherever it was made. */
static bool same(const struct pj_node *a, const struct pj_node *b)
{
	return a == b || (a && b && a->op == b->op && a->op <= PJ_STACK && a->imm == b->imm &&
			  (a->bits == b->bits || !a->imm));
}

/* The index into now[] of a location that @n uses. */
static u32 place(struct checker *k, const struct pj_node *n, u32 location)
{
	u32 offset = location - PJ_IN_MEMORY, word = k->c->word_bits / 8;

	if (location < PJ_IN_MEMORY)
		return location;
	require(k, offset < min_t(u32, k->c->frame_bytes, PJ_MAX_NATIVE_FRAME) && !(offset % word),
		n, "uses no slot of the frame");
	if (k->c->error)
		return 0;
	if (!k->now && !k->place_of_slot[offset / 4])
		k->place_of_slot[offset / 4] = k->places++;
	require(k, k->place_of_slot[offset / 4], n, "reads a slot that nothing writes");
	return k->place_of_slot[offset / 4];
}

static void expect(struct checker *k, const struct pj_node *n, u32 location,
		   const struct pj_node *value)
{
	require(k, same(k->now[place(k, n, location)], value), n, "does not find its operand");
}

static void write_register(struct checker *k, const struct pj_node *n, const struct pj_node *value)
{
	require(k, n->reg < PJ_REGISTERS && k->writable & BIT(n->reg), n,
		"writes a register that is reserved or not saved");
	if (!k->c->error)
		k->now[n->reg] = value;
}

static void run_instruction(struct checker *k, const struct pj_node *n)
{
	bool early = k->c->backend->forms[n->form].early;

	k->now[k->c->cpu.scratch] = NULL;
	require(k, !(n->traits & PJ_USES_SCRATCH) || k->writable & BIT(k->c->cpu.scratch), n,
		"writes a register that is reserved or not saved");
	for (unsigned int i = 0; i < PJ_MAX_ARGS; i++) {
		if (!n->arg[i])
			continue;
		require(k, n->arg_reg[i] < PJ_REGISTERS, n, "has an operand without a register");
		expect(k, n, n->arg_reg[i], n->arg[i]);
		if (n->bits && i == PJ_TIED_ARG)
			require(k, n->reg == n->arg_reg[i], n, "is not tied to its operand");
		else if (n->bits && early)
			require(k, n->reg != n->arg_reg[i], n, "overwrites an operand too early");
	}
	if (n->bits)
		write_register(k, n, n);
}

/* A callee may change its arguments on the stack too. */
static void run_transfer(struct checker *k, const struct pj_node *n)
{
	const struct pj_cpu *cpu = &k->c->cpu;
	u32 first = n->op == PJ_RETURN ? cpu->first_result : cpu->first_argument;
	u32 slot = PJ_IN_MEMORY + cpu->linkage_bytes, word = k->c->word_bits / 8;

	require(k, n->op != PJ_CALL || k->c->makes_calls, n, "is made from a leaf's frame");
	for (unsigned int i = 0; i < n->argc; i++) {
		bool stacked = i >= cpu->argument_registers;

		if (n->arg[i])
			expect(k, n, stacked ? slot : first + i, n->arg[i]);
		if (n->arg[i] && stacked)
			k->now[place(k, n, slot)] = NULL;
		slot += stacked ? word : 0;
	}
	for (unsigned int reg = cpu->has_zero_register ? 1 : 0; reg < PJ_REGISTERS; reg++) {
		if (!(cpu->callee_saved & BIT(reg)) && reg != cpu->stack_pointer)
			k->now[reg] = reg - cpu->first_result < 8 / word ? &delivered : NULL;
	}
}

static void run_node(struct checker *k, const struct pj_node *n)
{
	switch (n->op) {
	case PJ_MACHINE:
		run_instruction(k, n);
		break;
	case PJ_INCOMING:
		require(k, n->reg == n->imm && k->now[n->reg] == &delivered, n,
			"is not where it arrived");
		write_register(k, n, n);
		break;
	case PJ_CONST:
		write_register(k, n, n);
		break;
	case PJ_MOVE:
		write_register(k, n, k->now[place(k, n, n->imm)]);
		break;
	case PJ_RELOAD:
		write_register(k, n, k->now[place(k, n, PJ_IN_MEMORY + n->imm)]);
		break;
	case PJ_SPILL:
		k->now[place(k, n, PJ_IN_MEMORY + n->imm)] = k->now[place(k, n, n->reg)];
		break;
	case PJ_CALL:
	case PJ_RETURN:
	case PJ_RETRY:
		run_transfer(k, n);
		break;
	}
}

static void follow(struct checker *k, const struct pj_edge *e)
{
	const struct pj_node **start = k->start[e->to->index];
	struct pj_node *phi;

	memcpy(k->next, k->now, k->places * sizeof(*k->now));
	pj_for_phis(phi, e->to) {
		u32 home = phi->reg != PJ_NO_REG ? phi->reg : pj_value_of(phi)->slot;

		expect(k, phi, home, pj_value(e, phi));
		k->next[place(k, phi, home)] = phi;
	}
	if (!start) {
		k->start[e->to->index] = k->next;
		k->next = pj_scratch_table(k->c, const struct pj_node *, k->places);
		return;
	}
	for (u32 i = 0; i < k->places; i++) {
		if (start[i] && !same(start[i], k->next[i])) {
			start[i] = NULL;
			k->changed |= pj_is_back_edge(e);
		}
	}
}

static void run_block(struct checker *k, struct pj_block *b)
{
	struct pj_edge *e;
	struct pj_node *n;

	memcpy(k->now, k->start[b->index], k->places * sizeof(*k->now));
	pj_for_body(n, b)
		run_node(k, n);
	pj_for_out(e, b) {
		if (!k->c->error)
			follow(k, e);
	}
}

static void count_places(struct checker *k)
{
	struct pj_block *b;
	struct pj_node *n;

	k->places = PJ_REGISTERS;
	pj_for_blocks(b, k->c) {
		pj_for_body(n, b) {
			if (n->op == PJ_SPILL)
				place(k, n, PJ_IN_MEMORY + n->imm);
		}
	}
}

/* Must follow pj_allocate() at once, while its notes on the nodes last. */
void pj_check_allocation(struct pj_compiler *c)
{
	struct checker *k = pj_scratch(c, struct checker);
	const struct pj_node **entry;
	struct pj_block *b;

	k->c = c;
	k->writable = BIT(c->cpu.scratch);
	for (unsigned int i = 0; i < c->cpu.register_count; i++)
		k->writable |= BIT(c->cpu.registers[i]);
	k->writable &= c->used_regs;
	count_places(k);
	k->start = pj_scratch_table(c, const struct pj_node **, c->block_count);
	k->now = pj_scratch_table(c, const struct pj_node *, k->places);
	k->next = pj_scratch_table(c, const struct pj_node *, k->places);
	entry = pj_scratch_table(c, const struct pj_node *, k->places);
	if (c->error)
		return;

	for (unsigned int i = 0; i < c->cpu.argument_registers; i++)
		entry[c->cpu.first_argument + i] = &delivered;
	entry[c->cpu.stack_pointer] = pj_floating(c, PJ_STACK, c->word_bits, 0);
	if (c->cpu.has_zero_register)
		entry[0] = pj_const(c, 32, 0);
	k->start[c->entry->index] = entry;
	do {
		k->changed = false;
		pj_for_blocks(b, c)
			run_block(k, b);
	} while (k->changed);
}
