// SPDX-License-Identifier: GPL-2.0
/*
 * Instruction selection. It runs backwards, so a node's operands are still
 * plain IR for the back end to match. An operand that all its users have
 * folded in is dead by the time the walk reaches it, and nodes that the back
 * end builds before the one at hand are selected next.
 */
#include "backend.h"
#include "passes.h"

static void count_uses(struct pj_node *const *args, unsigned int count, int change)
{
	for (unsigned int i = 0; i < count; i++) {
		if (args[i])
			args[i]->uses += change;
	}
}

/* Makes @n that instruction. */
void pj_use(struct pj_node *n, const struct pj_instruction *instruction)
{
	count_uses(n->arg, n->argc, -1);
	n->op = PJ_MACHINE;
	n->form = instruction->form;
	n->traits = instruction->traits;
	n->imm = instruction->word;
	n->flags = 0;
	n->cond = 0;
	n->argc = PJ_MAX_ARGS;
	memcpy(n->arg, instruction->arg, sizeof(instruction->arg));
	count_uses(n->arg, n->argc, 1);
}

/* Makes @n, an atomic that fetches nothing, a loop. The @opcodes are in the order below. */
void pj_use_update(struct pj_node *n, unsigned int form, unsigned int traits, const u32 opcodes[4])
{
	static const u8 operations[] = { BPF_ADD, BPF_AND, BPF_OR, BPF_XOR };
	unsigned int i = 0;

	while (operations[i] != n->imm)
		i++;
	traits |= PJ_LOADS | PJ_STORES | PJ_ORDERED | PJ_USES_SCRATCH | PJ_RETRIES;
	n->bits = 0;
	pj_use(n, PJ_INSN(form, traits, opcodes[i], n->arg[0], n->arg[1]));
}

/* Adds an instruction before the node at hand. @bits is 0 if it has no result. */
struct pj_node *pj_insert(struct pj_compiler *c, unsigned int bits,
			  const struct pj_instruction *instruction)
{
	struct pj_node *n = pj_new_node(c, PJ_MACHINE, bits);

	pj_use(n, instruction);
	pj_link_node(c->block, c->before, n);
	return n;
}

static struct pj_node *swap_halfword(struct pj_compiler *c, struct pj_node *x)
{
	struct pj_node *low = pj_plain_imm(c, PJ_AND, pj_plain_imm(c, PJ_SHR, x, 8), 0xff);
	struct pj_node *high = pj_plain_imm(c, PJ_SHL, pj_plain_imm(c, PJ_AND, x, 0xff), 8);

	return pj_plain(c, PJ_OR, low, high);
}

static struct pj_node *swap_word(struct pj_compiler *c, struct pj_node *x)
{
	struct pj_node *odd = pj_plain_imm(c, PJ_ROR, pj_plain_imm(c, PJ_AND, x, 0x00ff00ff), 8);
	struct pj_node *even = pj_plain_imm(c, PJ_AND, pj_plain_imm(c, PJ_ROR, x, 24), 0x00ff00ff);

	return pj_plain(c, PJ_OR, odd, even);
}

static struct pj_node *swap_low_word(struct pj_compiler *c, struct pj_node *x)
{
	return pj_plain(c, PJ_SWAP, pj_plain(c, PJ_TRUNC, x, NULL), NULL);
}

static struct pj_node *swap_doubleword(struct pj_compiler *c, struct pj_node *x)
{
	struct pj_node *low = swap_low_word(c, pj_plain_imm(c, PJ_SHR, x, 32));
	struct pj_node *high = swap_low_word(c, x);

	high = pj_plain_imm(c, PJ_SHL, pj_plain(c, PJ_ZEXT, high, NULL), 32);
	low = pj_plain(c, PJ_ZEXT, low, NULL);
	return pj_plain(c, PJ_OR, low, high);
}

/* A byte swap in terms of smaller swaps, shifts and masks. */
struct pj_node *pj_swap_by_shifts(struct pj_compiler *c, const struct pj_node *n)
{
	if (n->op == PJ_SWAP16)
		return swap_halfword(c, n->arg[0]);
	return n->bits == 32 ? swap_word(c, n->arg[0]) : swap_doubleword(c, n->arg[0]);
}

/* A product with a constant as at most @budget shifts and one sum; or NULL. */
struct pj_node *pj_multiply_by_shifts(struct pj_compiler *c, const struct pj_node *n,
				      unsigned int budget)
{
	u64 factor = n->arg[1]->imm, lowest = factor & -factor, rest;
	unsigned int shifts = lowest > 1 ? 2 : 1;
	bool add = hweight64(factor) == 2;
	struct pj_node *large, *small;

	if (!pj_is_const(n->arg[1]) || shifts > budget)
		return NULL;
	/* Two bits are a sum of powers of two, and a run of bits is a difference. */
	rest = (add ? factor - lowest : factor + lowest) & pj_ones(n->bits);
	if (hweight64(rest) != 1)
		return NULL;
	large = pj_plain_imm(c, PJ_SHL, n->arg[0], __ffs64(rest));
	small = pj_plain_imm(c, PJ_SHL, n->arg[0], __ffs64(lowest));
	return pj_plain(c, add ? PJ_ADD : PJ_SUB, large, small);
}

/* A compare whose 0 or 1 is one bit of its operand, or NULL. */
static struct pj_node *as_bit(struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_node *a = n->arg[0];
	unsigned int bit;

	if (!pj_is_simple_compare(n) || !pj_is(n->arg[1], 0))
		return NULL;
	if (n->cond == (PJ_LT | PJ_SIGNED))
		bit = a->bits - 1;
	else if ((n->cond & PJ_OUTCOMES) == PJ_NE && hweight64(a->fact.may) == 1)
		bit = __ffs64(a->fact.may);
	else
		return NULL;
	a = pj_plain_imm(c, PJ_SHR, a, bit);
	return a->bits == 32 ? a : pj_plain(c, PJ_TRUNC, a, NULL);
}

static bool extend_in_load(struct pj_compiler *c, struct pj_node *n)
{
	unsigned int bits = pj_extended_bits(n);

	return n->bits == 32 && (bits == 8 || bits == 16) && n->arg[0]->uses == 1 &&
	       pj_absorb_in_load(c, n, n->arg[0]->arg[0], bits / 8, PJ_SIGN_EXTENDS);
}

/* How long the packet must be for the load @n to be safe anywhere; 0 if that is not enough. */
static unsigned int bytes_needed(const struct pj_node *n)
{
	s64 offset;
	const struct pj_node *base = pj_peel(n->arg[0], &offset);
	struct pj_fact promised;
	u64 unknown;

	if (base->op != PJ_ASSUME || pj_promises_length(base) || offset < 0 || offset > S16_MAX)
		return 0;
	/* Its alignment must not rest on a test either. */
	pj_derive(base, &promised);
	unknown = promised.may ^ promised.must;
	if ((unknown | (promised.must + offset)) & (n->size - 1))
		return 0;
	return offset + n->size;
}

static void select_operation(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *simpler = n->op == PJ_ASSUME ? n->arg[0] : as_bit(c, n);

	if (simpler)
		pj_replace(c, n, simpler);
	else if (!extend_in_load(c, n))
		c->backend->select(c, n);
	if (n->block && n->op != PJ_MACHINE)
		pj_refuse(c, -EFAULT, n->insn, "internal error: no instruction for %s",
			  pj_ops[n->op].name);
}

/* Each call makes its own addresses on the stack, as keeping one takes a saved register. */
static void renew_stack_addresses(struct pj_compiler *c, struct pj_node *call)
{
	struct pj_node **arg;

	pj_for_args(arg, call) {
		struct pj_node *address = *arg;

		if (!pj_with_const(address, PJ_ADD) || address->arg[0]->op != PJ_STACK)
			continue;
		address->uses--;
		*arg = pj_plain(c, PJ_ADD, address->arg[0], address->arg[1]);
		(*arg)->uses++;
	}
}

/* Calls, jumps and exits stay as they are, until they are encoded. */
static void select_node(struct pj_compiler *c, struct pj_node *n)
{
	pj_seek(c, n);
	if (n->op == PJ_LOAD)
		n->readable = bytes_needed(n);
	if (n->op == PJ_CALL)
		renew_stack_addresses(c, n);
	if (!n->uses && !pj_has_effect(n))
		pj_remove(c, n);
	else if (pj_is_pure(n) || pj_is_access(n) || n->op == PJ_BRANCH || n->op == PJ_ASSUME)
		select_operation(c, n);
	/* A node that has gone uses nothing. */
	if (!n->block)
		count_uses(n->arg, n->argc, -1);
}

void pj_select(struct pj_compiler *c)
{
	struct pj_block *b;

	c->selected = true;
	c->changed = true;
	pj_for_blocks_reverse(b, c) {
		for (struct pj_node *n = b->body.last; n && pj_work(c, 2); n = n->prev)
			select_node(c, n);
	}
}
