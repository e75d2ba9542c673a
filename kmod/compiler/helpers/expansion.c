// SPDX-License-Identifier: GPL-2.0
/*
 * The control flow of an expansion. The call's block is split in three:
 *
 *	what came before, then the fast path  --->  slow: the call
 *			|				|
 *	join: the result's phi, then what came after  <-+
 *
 * A buffer on the stack would have to stay in memory for the sake of the cold call. So
 * the slow block stores it before the call, and reloads it after. Those stores and loads,
 * and the argument, are marked PJ_FOR_CALL. "promote" leaves them alone and sees only
 * their other halves, which are ordinary accesses.
 */
#include "expansion.h"

/* Starts a new block at @first, and returns it. The old one jumps to it. */
static struct pj_block *split_before(struct pj_compiler *c, struct pj_node *first)
{
	struct pj_block *b = first->block, *rest;

	pj_seek(c, first);
	rest = pj_other_edge(pj_branch_at(c, pj_effect(c, PJ_GUARD, NULL, NULL), NULL))->to;
	pj_end_with_jump(c, b, &b->out[1]);
	return rest;
}

static unsigned int result_bits(const struct pj_expansion *x)
{
	switch (x->call->signature->result) {
	case PJ_INT32:
		return 32;
	case PJ_POINTER:
		return x->c->word_bits;
	default:
		return 64;
	}
}

void pj_begin_expansion(struct pj_expansion *x)
{
	struct pj_node *first = x->call, *result = x->call->next;
	struct pj_compiler *c = x->c;
	struct pj_block *fast;

	if (result->op != PJ_RESULT) {
		pj_seek(c, result);
		result = pj_result(c, 0, 64);
	}
	while (first->prev && first->prev->op == PJ_ARGUMENT)
		first = first->prev;
	fast = first->block;
	x->join = split_before(c, result->next);
	x->slow = split_before(c, first);

	x->result = pj_new_phi(c, x->join, result_bits(x));
	pj_seek(c, x->join->body.first);
	pj_replace_uses(c, result, pj_resize(c, x->result, result->bits));
	pj_seek_end(c, x->slow);
	pj_set_incoming(c, x->slow->out, x->result, pj_resize(c, result, x->result->bits));

	pj_seek_end(c, fast);
	c->builder.frame = first == x->call ? NULL : first->access.frame;
}

/* Storing back to any other memory could undo another CPU's write. */
static bool is_small_stack_buffer(const struct pj_node *argument, const struct pj_node *pointer)
{
	return argument->access.size > 0 && argument->access.size <= PJ_MAX_EXPANDED_VALUE &&
	       pointer->known.base >= PJ_FRAME_REGION && pointer->known.low == pointer->known.high;
}

/* Past the end of a buffer whose size varies there may lie anything, even a spilled pointer. */
static bool has_fixed_size(const struct pj_expansion *x, unsigned int index)
{
	enum pj_type type = x->call->signature->arguments[index];

	return (type != PJ_BYTES && type != PJ_BYTES_IN && type != PJ_BYTES_OUT) ||
	       pj_is_const(x->args[index + 1]);
}

static void keep_in_registers(struct pj_expansion *x, unsigned int index)
{
	struct pj_span buffer = { x->args[index] }, memory = { x->args[index], 0, PJ_FOR_CALL };
	struct pj_access *access = &x->arguments[index]->access;

	access->flags |= PJ_FOR_CALL;
	pj_seek(x->c, x->slow->body.first);
	if (!(access->flags & PJ_WRITE_ONLY && x->fills_output))
		pj_copy(x->c, memory, buffer, access->size);
	pj_seek_end(x->c, x->slow);
	if (!(access->flags & PJ_READ_ONLY))
		pj_copy(x->c, buffer, memory, access->size);
}

void pj_end_expansion(struct pj_expansion *x, bool expanded)
{
	x->slow->cold |= expanded;
	for (unsigned int i = 0; i < PJ_HELPER_ARGS && x->slow->in; i++) {
		const struct pj_node *argument = x->arguments[i];

		/* A call that stays may be rare too, as an update after a lookup is. */
		if (argument && is_small_stack_buffer(argument, x->args[i]) &&
		    has_fixed_size(x, i) && (expanded || argument->access.flags & PJ_READ_ONLY))
			keep_in_registers(x, i);
	}
	if (!x->slow->in)
		pj_connect(x->c, x->slow->out, NULL);
	pj_infer(x->result, &x->result->known);
	pj_notify_users(x->c, x->result);
}

/* Each width is that of a value, or 0 for none. */
struct pj_label pj_new_label(struct pj_expansion *x, unsigned int bits0, unsigned int bits1)
{
	struct pj_label label = { pj_new_jump_block(x->c, x->call->insn) };

	label.block->cold = x->join->cold;
	label.values[0] = bits0 ? pj_new_phi(x->c, label.block, bits0) : NULL;
	label.values[1] = bits1 ? pj_new_phi(x->c, label.block, bits1) : NULL;
	return label;
}

/* The path before must have ended. */
void pj_resume_at(struct pj_expansion *x, const struct pj_label *label)
{
	pj_seek_end(x->c, label->block);
}

void pj_branch_to(struct pj_expansion *x, struct pj_node *test, const struct pj_label *label,
		  struct pj_goto_values given)
{
	struct pj_compiler *c = x->c;
	struct pj_block *b = c->builder.block, *next;

	if (test && pj_is(test, 0))
		return;
	pj_connect(c, b->out, label->block);
	for (unsigned int i = 0; i < PJ_LABEL_VALUES && label->values[i]; i++)
		pj_set_incoming(c, b->out, label->values[i],
				pj_resize(c, given.values[i], label->values[i]->bits));
	if (!test)
		return;
	next = pj_new_jump_block(c, x->call->insn);
	next->cold = b->cold;
	pj_end_with(c, b, PJ_BRANCH, test);
	pj_connect(c, &b->out[1], next);
	pj_seek_end(c, next);
}

/* A @result of 32 bits is zero-extended, so a negative error needs 64. */
void pj_give_if(struct pj_expansion *x, struct pj_node *test, struct pj_node *result)
{
	pj_goto_if(x, test, (&(struct pj_label){ x->join, { x->result } }), result);
}

/* The fast path must not have changed anything yet. */
void pj_call_helper_if(struct pj_expansion *x, struct pj_node *test)
{
	pj_goto_if(x, test, &(struct pj_label){ x->slow });
}
