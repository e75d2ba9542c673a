// SPDX-License-Identifier: GPL-2.0
/* Gives every branch its distance, and appends the words to the image. */
#include "backend.h"
#include "passes.h"

/* Lengthening one branch can put another out of reach. After this, all are lengthened. */
#define MAX_RELAXATIONS 6

struct pj_link {
	u64 target;
	u32 offset, word;
	bool internal;			/* the target is an offset too */
};

/* Returns the size that the image will have, and counts its @links. */
static u32 set_offsets(struct pj_compiler *c, u32 *links)
{
	u32 offset = c->image->size;
	const struct pj_word *w;
	struct pj_block *b;

	*links = c->image->link_count;
	pj_for_layout(b, c) {
		b->offset = offset;
		pj_for_words(w, b) {
			offset += sizeof(u32);
			if (w->traits & PJ_LINKED)
				(*links)++;
		}
	}
	return offset;
}

/* A branch's address field says how far into its target it goes. */
static u32 destination(const struct pj_word *w)
{
	return w->target->offset + w->address;
}

static void make_far(struct pj_compiler *c, struct pj_word *jump)
{
	jump->bits = c->backend->far_jump;
	jump->traits = PJ_TRANSFERS | PJ_LINKED;
}

/* A branch becomes the opposite branch around a jump. */
static void lengthen(struct pj_compiler *c, struct pj_block *b, struct pj_word *w)
{
	u32 transfer_size = (c->cpu.delay_slots ? 2 : 1) * sizeof(u32);
	struct pj_word *jump, nop = { .insn = w->insn };

	if (!(w->traits & PJ_CONDITIONAL)) {
		make_far(c, w);
		return;
	}
	jump = pj_copy_word(c, w);
	make_far(c, jump);
	pj_link_word(b, c->cpu.delay_slots ? w->next : w, jump);
	if (c->cpu.delay_slots)
		pj_link_word(b, jump, pj_copy_word(c, &nop));
	w->target = NULL;
	w->bits = c->backend->invert(w->bits);
	c->backend->aim(&w->bits, 2 * transfer_size);
}

/* Returns true if every branch reached its target. */
static bool aim_branches(struct pj_compiler *c, bool lengthen_all)
{
	struct pj_block *b;
	struct pj_word *w;
	bool reached = true;

	pj_for_layout(b, c) {
		u32 offset = b->offset;

		pj_for_words(w, b) {
			bool is_short = w->target && !(w->traits & PJ_LINKED);

			if (is_short &&
			    (lengthen_all || !c->backend->aim(&w->bits, destination(w) - offset))) {
				lengthen(c, b, w);
				reached = false;
			}
			offset += sizeof(u32);
		}
	}
	return reached;
}

/* One byte more keeps an empty table from looking like a failure. */
static void *grow(struct pj_compiler *c, void *old, size_t old_size, size_t size)
{
	void *grown = pj_try_alloc(c, size + 1);

	if (grown && old)
		memcpy(grown, old, old_size);
	kvfree(old);
	return grown;
}

static void store_word(const struct pj_target *target, u8 *at, u32 word)
{
	for (unsigned int i = 0; i < sizeof(word); i++)
		at[target->big_endian ? sizeof(word) - 1 - i : i] = word >> 8 * i;
}

static void append(struct pj_compiler *c, const struct pj_word *w)
{
	struct pj_image *image = c->image;

	if (w->traits & PJ_LINKED)
		image->links[image->link_count++] = (struct pj_link){
			.target = w->target ? destination(w) : w->address,
			.offset = image->size,
			.word = w->bits,
			.internal = w->target,
		};
	store_word(c->target, image->code + image->size, w->bits);
	image->origins[image->size / sizeof(u32)] = w->insn;
	image->size += sizeof(u32);
}

void pj_emit(struct pj_compiler *c)
{
	struct pj_image *image = c->image;
	const struct pj_word *w;
	unsigned int round = 0;
	struct pj_block *b;
	u32 size, links;

	if (c->backend->finish)
		c->backend->finish(c);
	do
		size = set_offsets(c, &links);
	while (!aim_branches(c, ++round > MAX_RELAXATIONS));
	if (size > PJ_MAX_CODE)
		pj_refuse(c, -E2BIG, PJ_NO_INSN, "needs %u bytes of code; the limit is %d", size,
			  PJ_MAX_CODE);
	if (c->error)
		return;

	image->code = grow(c, image->code, image->size, size);
	image->origins = grow(c, image->origins, image->size, size);
	image->links = grow(c, image->links, image->link_count * sizeof(*image->links),
			    links * sizeof(*image->links));
	pj_for_layout(b, c) {
		pj_for_words(w, b)
			append(c, w);
	}
}

void pj_link(const struct pj_target *target, struct pj_image *image, u64 address)
{
	for (u32 i = 0; i < image->link_count; i++) {
		const struct pj_link *link = &image->links[i];
		u64 to = link->target + (link->internal ? address : 0);

		store_word(target, image->code + link->offset,
			   target->backend->link(link->word, address + link->offset, to));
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
