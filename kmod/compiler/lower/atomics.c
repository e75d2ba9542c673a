// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the atomic operations that the CPU has no short loop for into calls. Barriers are
 * left to the kernel, as is an update wider than a word, which may need the kernel's lock.
 * It needs no guards to be left.
 *
 * The commonest such update adds a small number to a 64-bit counter, and nearly always
 * changes only its low word. So that word is tried first, with the CPU's load-linked and
 * store-conditional. Those exclude the kernel's own 64-bit operations if it uses the same
 * means. If it takes a lock, they do so only on one CPU: the lock's holder cannot be
 * interrupted, and an interrupt makes our store fail.
 */
#include "passes.h"

static struct pj_node *call_routine(struct pj_compiler *c, const struct pj_node *n)
{
	unsigned int operation = n->access.operation;
	struct pj_node *address = pj_resize(c, n->arg[0], c->word_bits);
	struct pj_node *update[] = { address, n->arg[1], pj_const(c, 32, operation), n->arg[2] };
	struct pj_node *ordered[] = { address, pj_const(c, 32, n->access.size), n->arg[1] };
	const u64 *routines = c->request->routines;

	if (operation == BPF_LOAD_ACQ)
		return pj_call(c, routines[PJ_ROUTINE_LOAD_ACQUIRE], ordered, 2);
	if (operation == BPF_STORE_REL)
		return pj_call(c, routines[PJ_ROUTINE_STORE_RELEASE], ordered, 3);
	if (n->access.size == 4)
		return pj_call(c, routines[PJ_ROUTINE_ATOMIC32], update, 4);
	if (operation == BPF_ADD)
		return pj_call(c, routines[PJ_ROUTINE_ADD64], update, 2);
	return pj_call(c, routines[PJ_ROUTINE_ATOMIC64], update, 4);
}

static bool is_plain_update(unsigned int operation)
{
	return operation == BPF_ADD || operation == BPF_AND || operation == BPF_OR ||
	       operation == BPF_XOR;
}

static bool may_change_only_low_word(const struct pj_compiler *c, const struct pj_node *n)
{
	return n->access.operation == BPF_ADD && n->arg[1]->known.umin <= U32_MAX &&
	       (!c->request->atomic64_takes_lock || c->request->one_cpu);
}

/* Returns whether it failed. */
static struct pj_node *try_low_word(struct pj_compiler *c, const struct pj_node *add)
{
	struct pj_node *address = pj_resize(c, add->arg[0], 32), *n;

	address = pj_build_imm(c, PJ_ADD, address, 4 * pj_word_of_half(c, false));
	n = pj_new_node(c, PJ_ATOMIC, 32);
	pj_set_args(c, n, address, pj_resize(c, add->arg[1], 32));
	n->access = add->access;
	n->access.size = 4;
	n->access.operation = PJ_TRY_ADD;
	return pj_compare_imm(c, PJ_EQ, pj_finish(c, n), 0);
}

static void add_to_counter(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_block *slow = pj_new_jump_block(c, n->insn);

	slow->cold = true;
	pj_seek_end(c, slow);
	call_routine(c, n);

	pj_seek(c, n);
	pj_branch_at(c, pj_effect(c, PJ_GUARD, pj_compare_imm(c, PJ_GT, n->arg[1], U32_MAX), NULL),
		     slow);
	pj_seek(c, n);
	pj_branch_at(c, pj_effect(c, PJ_GUARD, try_low_word(c, n), NULL), slow);
	pj_connect(c, slow->out, n->block);
	pj_remove(c, n);
}

static void lower(struct pj_compiler *c, struct pj_node *n)
{
	bool has_loop = c->cpu.updates_atomically && is_plain_update(n->access.operation);

	if (has_loop && n->bits <= c->word_bits)
		return;
	pj_seek(c, n);
	if (has_loop && may_change_only_low_word(c, n))
		add_to_counter(c, n);
	else
		pj_replace(c, n, pj_resize(c, call_routine(c, n), n->bits));
}

void pj_lower_atomics(struct pj_compiler *c)
{
	c->builder.may_gain_uses = true;
	/* Going backwards, no node moves to a new block twice. */
	pj_for_nodes_reverse(n, c) {
		if (n->op == PJ_ATOMIC && pj_work(c, 1))
			lower(c, n);
	}
}
