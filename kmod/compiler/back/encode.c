// SPDX-License-Identifier: GPL-2.0
/*
 * Turns allocated nodes into words. A block's branch is kept aside, and its
 * jump left out, until the layout is known. The prologue and the exits come
 * last, when it is known which blocks use the frame.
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

static void encode_node(struct pj_compiler *c, const struct pj_node *n)
{
	const struct pj_backend *backend = c->backend;

	c->insn = n->insn;
	switch (n->op) {
	case PJ_MACHINE:
		encode_instruction(c, n);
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

/* Where the program most often ends after doing its work in the frame that @top opens; or NULL. */
static struct pj_block *main_return(struct pj_compiler *c, const struct pj_block *top)
{
	struct pj_block *best = NULL;

	for (u32 i = top->index; i <= top->last_dominated; i++) {
		struct pj_block *b = c->blocks[i];

		if (returns_computed_value(b) && (!best || b->frequency > best->frequency))
			best = b;
	}
	return best;
}

static void put_prologue(struct pj_compiler *c, struct pj_block *top)
{
	struct pj_block prologue = {};
	u32 frame_size;

	/* A leaf that keeps nothing in its frame needs no linkage either. */
	if (c->frame_bytes == ALIGN(c->cpu.leaf_linkage_bytes, 8) && !c->makes_calls)
		c->frame_bytes = 0;
	c->block = &prologue;
	frame_size = c->backend->prologue(c);
	c->block = top;
	pj_check_frame_size(c, frame_size);
	c->image->frame_size = max(c->image->frame_size, frame_size);
	while (prologue.last_word) {
		struct pj_word *w = prologue.last_word;

		pj_unlink_word(&prologue, w);
		pj_link_word(top, NULL, w);
	}
}

/* A block for returns to jump to, or NULL if the epilogue is too short for that. */
static struct pj_block *shared_epilogue(struct pj_compiler *c)
{
	c->block = pj_new_block(c);
	c->block->frequency = c->entry->frequency;
	c->backend->epilogue(c, true);
	return pj_count_words(c->block, MAX_INLINE_EPILOGUE) > MAX_INLINE_EPILOGUE ? c->block : NULL;
}

/* A return from within the frame jumps to the shared @epilogue, unless that is NULL. */
static void encode_end(struct pj_compiler *c, struct pj_block *b, bool in_frame,
		       struct pj_block *epilogue)
{
	c->block = b;
	c->insn = b->body.last->insn;
	switch (b->body.last->op) {
	case PJ_MACHINE:
		b->branch = b->last_word;
		pj_unlink_word(b, b->branch);
		break;
	case PJ_RETURN:
		if (!in_frame)
			pj_put_transfer(c, c->backend->bare_return, 0, 0, 0);
		else if (epilogue)
			pj_connect(c, b->out, epilogue);
		else
			c->backend->epilogue(c, true);
		break;
	case PJ_RETRY:
		if (in_frame)
			c->backend->epilogue(c, false);
		c->general_start = c->general_start ?: pj_new_block(c);
		c->general_start->cold = true;
		pj_connect(c, b->out, c->general_start);
		break;
	}
}

void pj_encode(struct pj_compiler *c)
{
	struct pj_block *top, *epilogue = NULL, *usual, *b;
	struct pj_node *n;

	c->encoded = true;
	pj_for_blocks(b, c) {
		c->block = b;
		pj_for_body(n, b) {
			if (pj_work(c, 1))
				encode_node(c, n);
		}
	}
	c->insn = PJ_NO_INSN;
	top = pj_prologue_block(c);
	if (top) {
		put_prologue(c, top);
		epilogue = shared_epilogue(c);
	}
	usual = epilogue ? main_return(c, top) : NULL;
	pj_for_blocks(b, c) {
		encode_end(c, b, top && pj_dominates(top, b), b == usual ? NULL : epilogue);
		b->phis = (struct pj_list){};
		b->body = (struct pj_list){};
	}
	pj_skip_empty_blocks(c);
	pj_for_blocks(b, c) {
		while (pj_join_words(c, b))
			;
	}
}
