// SPDX-License-Identifier: GPL-2.0
/* Merges short blocks that came out the same: exits above all, and moves on edges. */
#include "backend.h"
#include "passes.h"

#define MAX_WORDS	8
#define BUCKETS		256

static bool same_code(const struct pj_block *a, const struct pj_block *b)
{
	const struct pj_word *x = a->first_word, *y = b->first_word;

	for (; x && y; x = x->next, y = y->next) {
		if (x->bits != y->bits || x->address != y->address || x->readable != y->readable)
			return false;
	}
	return !x && !y && a->out[0].to == b->out[0].to;
}

/* A block that something jumps to would lose its fall-through. */
static bool is_only_branched_to(const struct pj_block *b)
{
	const struct pj_edge *e;

	pj_for_in(e, b) {
		if (!e->from->branch)
			return false;
	}
	return b->in;
}

void pj_share_exits(struct pj_compiler *c)
{
	struct pj_block **seen = pj_scratch_table(c, struct pj_block *, BUCKETS), *b, **bucket;
	const struct pj_word *w;

	pj_for_blocks_reverse(b, c) {
		u32 hash = b->out[0].to ? b->out[0].to->id : 0;

		if (b->branch || !b->first_word || pj_count_words(b, MAX_WORDS) > MAX_WORDS ||
		    !is_only_branched_to(b))
			continue;
		pj_for_words(w, b)
			hash = pj_mix(hash, w->bits);
		bucket = &seen[hash % BUCKETS];
		if (!*bucket || !same_code(*bucket, b)) {
			*bucket = b;
			continue;
		}
		/* It may be all that can follow its branch directly. */
		if (b->in_count == 1 && pj_other_edge(b->in)->to->in_count > 1) {
			if ((*bucket)->in_count > 1 ||
			    pj_other_edge((*bucket)->in)->to->in_count > 1)
				continue;
			swap(b, *bucket);
		}
		(*bucket)->frequency = min_t(u64, (u64)(*bucket)->frequency + b->frequency,
					     S32_MAX);
		(*bucket)->cold &= b->cold;
		while (b->in)
			pj_connect(c, b->in, *bucket);
	}
	pj_tidy(c);
	pj_skip_empty_blocks(c);
}
