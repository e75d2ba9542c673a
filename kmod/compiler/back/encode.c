// SPDX-License-Identifier: GPL-2.0
/*
 * Turns allocated nodes into words. A block's branch is kept aside, and its
 * jump left out, until the layout is known.
 */
#include "backend.h"
#include "passes.h"

/* A longer epilogue is shared by all returns but the main one. */
#define MAX_INLINE_EPILOGUE 4

static void encode_instruction(struct pj_compiler *c, const struct pj_node *n)
{
	const struct pj_form *form = &c->backend->forms[n->form];
	unsigned int traits = n->traits;
	u32 writes = 0, reads = 0;
	u64 words = n->imm;

	if (traits & PJ_RETRIES) {
		c->backend->update(c, n);
		return;
	}
	if (form->two_words)
		traits |= PJ_ORDERED;
	if (traits & PJ_USES_SCRATCH)
		writes |= BIT(c->cpu.scratch);
	if (n->bits) {
		words |= form->result * n->reg;
		writes |= BIT(n->reg);
	}
	for (unsigned int i = 0; i < PJ_MAX_ARGS; i++) {
		if (n->arg[i]) {
			words |= form->arg[i] * n->arg_reg[i];
			reads |= BIT(n->arg_reg[i]);
		}
	}
	if (form->flags)
		words |= form->flags * c->cpu.flag_numbers[n->field];

	pj_put(c, words, writes, reads, traits)->readable = n->readable;
	if (form->middle)
		pj_put(c, form->middle, writes, reads, traits);
	if (form->two_words)
		pj_put(c, words >> 32, writes, reads | writes, traits);
}

/* A return jumps to the shared @epilogue, or gets its own if that is NULL. */
static void encode_node(struct pj_compiler *c, const struct pj_node *n, struct pj_block *epilogue)
{
	const struct pj_backend *backend = c->backend;
	struct pj_block *b = n->block;

	c->insn = n->insn;
	switch (n->op) {
	case PJ_MACHINE:
		encode_instruction(c, n);
		if (n == b->body.last) {
			b->branch = b->last_word;
			pj_unlink_word(b, b->branch);
		}
		break;
	case PJ_CONST:
		backend->constant(c, n->reg, n->imm, n->bits);
		break;
	case PJ_MOVE:
		backend->move(c, n->reg, n->imm);
		break;
	case PJ_SPILL:
	case PJ_RELOAD:
		backend->stack_access(c, n->reg, n->imm, n->op == PJ_SPILL);
		break;
	case PJ_CALL:
		backend->call(c, n->imm);
		break;
	case PJ_RETURN:
		if (epilogue)
			pj_connect(c, b->out, epilogue);
		else
			backend->epilogue(c, true);
		break;
	case PJ_RETRY:
		backend->epilogue(c, false);
		c->twin = c->twin ?: pj_new_block(c);
		c->twin->cold = true;
		pj_connect(c, b->out, c->twin);
		break;
	}
}

static bool returns_computed_value(const struct pj_block *b)
{
	struct pj_node **arg;

	pj_for_args(arg, b->body.last) {
		if (!pj_is_const(*arg))
			return b->body.last->op == PJ_RETURN;
	}
	return false;
}

/* Where the program most often ends after doing its work, or NULL. */
static struct pj_block *main_return(struct pj_compiler *c)
{
	struct pj_block *best = NULL, *b;

	pj_for_blocks(b, c) {
		if (returns_computed_value(b) && (!best || b->frequency > best->frequency))
			best = b;
	}
	return best;
}

void pj_encode(struct pj_compiler *c)
{
	struct pj_block *epilogue = pj_new_block(c), *usual = main_return(c), *b;
	struct pj_node *n;
	u32 frame_size;

	c->encoded = true;
	c->insn = PJ_NO_INSN;
	c->block = c->entry;
	/* A leaf that keeps nothing in its frame needs none. */
	if (c->frame_bytes == ALIGN(c->cpu.leaf_linkage_bytes, 8) && !c->makes_calls)
		c->frame_bytes = 0;
	frame_size = c->backend->prologue(c);
	pj_check_frame_size(c, frame_size);
	c->image->frame_size = max(c->image->frame_size, frame_size);

	c->block = epilogue;
	c->backend->epilogue(c, true);
	epilogue->frequency = c->entry->frequency;
	if (pj_count_words(epilogue, MAX_INLINE_EPILOGUE) <= MAX_INLINE_EPILOGUE)
		epilogue = NULL;

	pj_for_blocks(b, c) {
		c->block = b;
		pj_for_body(n, b) {
			if (pj_work(c, 1))
				encode_node(c, n, b == usual ? NULL : epilogue);
		}
		b->phis = (struct pj_list){};
		b->body = (struct pj_list){};
	}
	pj_skip_empty_blocks(c);
	pj_for_blocks(b, c) {
		while (pj_join_words(c, b))
			;
	}
}
