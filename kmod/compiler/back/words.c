// SPDX-License-Identifier: GPL-2.0
/* Lists of encoded instructions. */
#include "backend.h"

/* At the start of @b if @after is NULL. */
void pj_link_word(struct pj_block *b, struct pj_word *after, struct pj_word *w)
{
	w->prev = after;
	w->next = after ? after->next : b->first_word;
	*(after ? &after->next : &b->first_word) = w;
	*(w->next ? &w->next->prev : &b->last_word) = w;
}

void pj_unlink_word(struct pj_block *b, struct pj_word *w)
{
	*(w->prev ? &w->prev->next : &b->first_word) = w->next;
	*(w->next ? &w->next->prev : &b->last_word) = w->prev;
}

static struct pj_word *new_word(struct pj_compiler *c)
{
	/* Before encoding, words are made only to be counted. */
	return pj_alloc(c, c->encoded ? &c->lasting : &c->scratch, sizeof(struct pj_word));
}

struct pj_word *pj_copy_word(struct pj_compiler *c, const struct pj_word *w)
{
	struct pj_word *copy = new_word(c);

	*copy = *w;
	return copy;
}

/* Appends a word to the block at the cursor. */
struct pj_word *pj_put(struct pj_compiler *c, u32 bits, u32 writes, u32 reads, unsigned int traits)
{
	struct pj_word *w = new_word(c);

	w->bits = bits;
	w->writes = writes;
	w->reads = reads;
	w->traits = traits;
	w->insn = c->insn;
	pj_link_word(c->block, c->block->last_word, w);
	return w;
}

/* Appends a branch, jump, call or return, and an empty delay slot if the CPU has them. */
struct pj_word *pj_put_transfer(struct pj_compiler *c, u32 bits, u32 writes, u32 reads,
				unsigned int traits)
{
	struct pj_word *w = pj_put(c, bits, writes, reads, traits | PJ_TRANSFERS);

	if (c->cpu.delay_slots)
		pj_put(c, 0, 0, 0, PJ_EMPTY_SLOT);
	return w;
}

/* Appends a store or load of @reg that is based on the stack pointer. */
void pj_put_stack_access(struct pj_compiler *c, u32 bits, unsigned int reg, bool store)
{
	u32 base = BIT(c->cpu.stack_pointer);

	if (store)
		pj_put(c, bits, 0, BIT(reg) | base, PJ_STORES);
	else
		pj_put(c, bits, BIT(reg), base, PJ_LOADS);
}

/* Stops counting just past @limit. */
unsigned int pj_count_words(const struct pj_block *b, unsigned int limit)
{
	unsigned int count = 0;

	for (const struct pj_word *w = b->first_word; w && count <= limit; w = w->next)
		count++;
	return count;
}

/* How many instructions make the constant, found by making it. */
unsigned int pj_constant_cost(struct pj_compiler *c, u64 value, unsigned int bits)
{
	struct pj_block trial = {}, *cursor = c->block;

	c->block = &trial;
	c->backend->constant(c, c->cpu.registers[0], value, bits);
	c->block = cursor;
	return pj_count_words(&trial, U16_MAX);
}

/* Is @address within @reach bytes of wherever the code may come to lie? */
bool pj_is_near(const struct pj_compiler *c, u64 address, u32 reach)
{
	u64 start = c->request->reserve_address, end = start + c->request->reserve_size;

	return start != end && max(address, end) - min(address, start) < reach;
}

/* Appends to @b the block that it jumps to, if that has no other way in. */
bool pj_join_words(struct pj_compiler *c, struct pj_block *b)
{
	struct pj_block *next = b->out[0].to;

	if (b->branch || !next || next->in_count > 1 || next == b || next == c->general_start)
		return false;
	while (next->first_word) {
		struct pj_word *w = next->first_word;

		pj_unlink_word(next, w);
		pj_link_word(b, b->last_word, w);
		c->work++;
	}
	b->branch = next->branch;
	b->chance = next->chance;
	next->branch = NULL;
	pj_take_edges(c, b, next);
	return true;
}

static bool only_jumps(const struct pj_block *b)
{
	return !b->first_word && !b->branch && b->out[0].to && b->out[0].to != b;
}

/* Sends edges past the blocks that came out empty. */
void pj_skip_empty_blocks(struct pj_compiler *c)
{
	struct pj_block *b;

	pj_for_blocks_reverse(b, c) {
		if (b->branch && b->out[0].to == b->out[1].to) {
			b->branch = NULL;
			pj_connect(c, &b->out[1], NULL);
		}
		if (b == c->entry || !only_jumps(b))
			continue;
		while (b->in && pj_work(c, 1))
			pj_connect(c, b->in, b->out[0].to);
		pj_connect(c, b->out, NULL);
	}
}

/* Saves or restores @registers in the words just below @top, the highest first. */
void pj_save_registers(struct pj_compiler *c, u32 registers, s32 top, bool save)
{
	for (unsigned int reg = PJ_REGISTERS; reg--;) {
		if (registers & BIT(reg)) {
			top -= c->word_bits / 8;
			c->backend->stack_access(c, reg, top, save);
		}
	}
}
