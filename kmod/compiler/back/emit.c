// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the image: places the functions one after the other, lengthens the
 * branches that do not reach, and encodes every instruction.
 *
 * Needs each function laid out. Leaves the code, and the relocations that
 * pj_link() applies once its address is known.
 */
#include "backend.h"
#include "passes.h"

/* Lengthening one branch can put another out of reach. After this many rounds, all are. */
#define MAX_RELAXATIONS 6

struct pj_link {
	u64 destination;
	u32 offset, word;
	bool internal;			/* the destination is an offset too */
};

static bool has_empty_slot(const struct pj_cpu *cpu, const struct pj_minsn *insn)
{
	return pj_is_transfer(insn) && cpu->delay_slots && !(insn->traits & PJ_SLOT_FILLED);
}

static u32 size_of(const struct pj_cpu *cpu, const struct pj_minsn *insn)
{
	return (insn->words + has_empty_slot(cpu, insn)) * sizeof(u32);
}

/* Returns the size that the image will have, and counts its @links. */
static u32 set_offsets(const struct pj_mfunction *f, u32 *links)
{
	u32 offset = 0;

	for (*links = 0; f; f = f->next) {
		pj_for_mblocks(b, f) {
			b->offset = offset;
			pj_for_minsns(insn, b) {
				offset += size_of(f->cpu, insn);
				*links += !!(insn->traits & PJ_RELOCATED);
			}
		}
	}
	return offset;
}

static u32 destination(const struct pj_minsn *branch)
{
	const struct pj_mblock *target = branch->target;

	return (target->callee ? target->callee->entry : target)->offset + branch->k.imm;
}

/* A branch becomes the opposite branch around a far jump. */
static void lengthen(struct pj_mfunction *f, struct pj_minsn *insn)
{
	unsigned int filled = insn->traits & PJ_SLOT_FILLED;

	if (!insn->cond) {
		pj_set_opcode(f, insn, f->backend->far_jump);
		insn->traits |= filled;
		return;
	}
	pj_set_cursor(f, insn->block, filled ? insn->next->next : insn->next);
	f->origin = insn->origin;
	pj_put(f, f->backend->far_jump, PJ_NO_REG, PJ_NO_REG, insn->k.imm)->target = insn->target;
	insn->cond = pj_invert(insn->cond);
	insn->target = NULL;
	insn->k.imm = 2 * (1 + f->cpu->delay_slots) * sizeof(u32);
}

/* Returns true if it lengthened any branch. */
static bool relax(struct pj_mfunction *f, u32 reach)
{
	bool changed = false;

	pj_for_mblocks(b, f) {
		u32 offset = b->offset;

		pj_for_minsns(insn, b) {
			if (pj_targets_block(insn) && insn->opcode != f->backend->far_jump &&
			    abs((s32)(destination(insn) - offset)) >= reach && pj_work(f->c, 1)) {
				lengthen(f, insn);
				changed = true;
			}
			offset += size_of(f->cpu, insn);
		}
	}
	return changed;
}

static u32 place_code(struct pj_mfunction *first, u32 *links)
{
	for (unsigned int round = 0;; round++) {
		u32 size = set_offsets(first, links), reach = first->cpu->branch_reach;
		bool changed = false;

		for (struct pj_mfunction *f = first; f && size >= reach; f = f->next)
			changed |= relax(f, round < MAX_RELAXATIONS ? reach : 0);
		if (!changed)
			return size;
	}
}

static void store_word(const struct pj_target *target, u8 *at, u32 word)
{
	word = target->big_endian ? swab32(word) : word;
	at[0] = word;
	at[1] = word >> 8;
	at[2] = word >> 16;
	at[3] = word >> 24;
}

static void add_link(struct pj_image *image, const struct pj_minsn *insn, u32 word)
{
	struct pj_link *link = &image->links[image->link_count++];

	*link = (struct pj_link){ .offset = image->size, .word = word, .internal = true };
	if (pj_targets_block(insn)) {
		link->destination = destination(insn);
	} else if (insn->callee) {
		link->destination = insn->callee->entry->offset;
	} else {
		link->destination = insn->k.value;
		link->internal = false;
	}
}

static void append(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	struct pj_image *image = f->c->image;
	s32 distance = pj_targets_block(insn) ? destination(insn) - image->size : insn->k.imm;
	u32 words[PJ_MAX_WORDS] __uninitialized, count = insn->words;

	if (insn->opcode == f->backend->function_address)
		distance = insn->callee->entry->offset - image->size;
	f->backend->encode(insn, distance, words);
	if (has_empty_slot(f->cpu, insn))
		words[count++] = f->backend->nop;
	if (insn->traits & PJ_RELOCATED)
		add_link(image, insn, words[0]);
	for (unsigned int i = 0; i < count; i++) {
		store_word(f->c->target, image->code + image->size, words[i]);
		image->origins[image->size / sizeof(u32)] = insn->origin;
		image->size += sizeof(u32);
	}
}

/* The pass "emit". The rest is left to pj_make_image(), as branches may lead to later functions. */
void pj_finish_function(struct pj_mfunction *f)
{
	struct pj_image *image = f->c->image;

	if (f->backend->finish)
		f->backend->finish(f);
	image->frame_size = max(image->frame_size, f->frame_size + f->callee_stack);
}

void pj_make_image(struct pj_mfunction *first)
{
	struct pj_compiler *c = first->c;
	struct pj_image *image = c->image;
	u32 links, size = place_code(first, &links);

	if (size > PJ_MAX_CODE) {
		pj_refuse(c, -E2BIG, PJ_NO_INSN, "needs %u bytes of code; the limit is %d", size,
			  PJ_MAX_CODE);
		return;
	}
	image->code = pj_try_alloc(c, size);
	image->origins = pj_try_alloc(c, size);
	image->links = links ? pj_try_alloc(c, links * sizeof(*image->links)) : NULL;
	for (const struct pj_mfunction *f = first; f; f = f->next) {
		for (const struct pj_mblock *b = f->entry; b && pj_work(c, 1); b = b->next) {
			pj_for_minsns(insn, b)
				append(f, insn);
		}
	}
}

void pj_link(const struct pj_target *target, struct pj_image *image, u64 address)
{
	for (u32 i = 0; i < image->link_count; i++) {
		const struct pj_link *link = &image->links[i];
		u64 to = link->destination + (link->internal ? address : 0);

		store_word(target, image->code + link->offset,
			   target->backend->relocate(link->word, address + link->offset, to));
	}
}

void pj_trap(const struct pj_target *target, u8 word[4])
{
	store_word(target, word, target->backend->trap);
}

void pj_image_free(struct pj_image *image)
{
	kvfree(image->code);
	kvfree(image->origins);
	kvfree(image->links);
	image->code = NULL;
	image->origins = NULL;
	image->links = NULL;
	image->link_count = 0;
}
