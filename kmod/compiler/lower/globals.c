// SPDX-License-Identifier: GPL-2.0
/*
 * Gives the accesses to a raw program's globals the meaning that they have on a 64-bit CPU.
 * It needs each access's regions.
 *
 * The bytecode does not tell a volatile access, or a relaxed atomic one, from a plain one.
 * So none that is aligned may be made in pieces, and those that would be become calls.
 * If the program runs alone, there is no need for that, nor for atomic instructions.
 */
#include "front/front.h"
#include "passes.h"

static bool is_aligned(const struct pj_node *n)
{
	return pj_known_alignment(&n->arg[0]->known) >= n->access.size;
}

static bool is_misaligned(const struct pj_node *n)
{
	return n->arg[0]->known.must & (n->access.size - 1);
}

static void call_routine(struct pj_compiler *c, struct pj_node *n)
{
	unsigned int size = n->access.size;
	struct pj_node *address = pj_resize(c, n->arg[0], c->word_bits);
	struct pj_node *args[] = { address, pj_const(c, 32, size), n->arg[1] }, *value;

	if (n->op == PJ_STORE) {
		pj_call(c, c->request->routines[PJ_ROUTINE_STORE_ONCE], args, 3);
		pj_remove(c, n);
		return;
	}
	value = pj_call(c, c->request->routines[PJ_ROUTINE_LOAD_ONCE], args, 2);
	value = pj_resize(c, value, n->bits);
	if (n->access.flags & PJ_SIGN_EXTENDS)
		value = pj_sign_extend(c, value, 8 * size);
	else
		value = pj_build_imm(c, PJ_AND, value, pj_mask(8 * size));
	pj_replace(c, n, value);
}

static void keep_whole(struct pj_compiler *c, struct pj_node *n)
{
	if (!pj_may_tear(n) || is_misaligned(n))
		return;
	if (n->access.size > c->cpu.word_bytes || (c->cpu.strict_alignment && !is_aligned(n)))
		call_routine(c, n);
	else if (is_aligned(n))
		n->access.flags |= PJ_ALIGNED;	/* later passes may know less */
}

/* What the atomic operation @n leaves in memory that held @old. */
static struct pj_node *new_value(struct pj_compiler *c, const struct pj_node *n,
				 struct pj_node *old)
{
	switch (n->access.operation) {
	case BPF_STORE_REL:
	case BPF_XCHG:
		return n->arg[1];
	case BPF_CMPXCHG:
		return pj_build_select(c, pj_compare(c, PJ_EQ, old, n->arg[2]), n->arg[1], old);
	default:
		return pj_build(c, pj_alu_op(n->access.operation), old, n->arg[1]);
	}
}

static void make_plain(struct pj_compiler *c, struct pj_node *n)
{
	unsigned int size = n->access.size;
	struct pj_node *old;

	if (n->access.regions != BIT(PJ_GLOBALS_REGION))
		return;
	old = pj_load(c, n->arg[0], size, PJ_ALIGNED);
	if (!pj_only_reads(n))
		pj_store(c, n->arg[0], size, new_value(c, n, old))->access.flags = PJ_ALIGNED;
	pj_replace(c, n, old);
}

void pj_lower_globals(struct pj_compiler *c)
{
	if (!c->request->globals_size)
		return;
	c->builder.may_gain_uses = true;
	if (c->request->runs_alone)
		pj_visit_ops(c, PJ_ATOMIC, PJ_ATOMIC, make_plain);
	else
		pj_visit_ops(c, PJ_LOAD, PJ_STORE, keep_whole);
}
