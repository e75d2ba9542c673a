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

static bool is_candidate(const struct pj_block *b)
{
	return !b->branch && b->first_word && pj_count_words(b, MAX_WORDS) <= MAX_WORDS &&
	       is_only_branched_to(b);
}

/* Is @b all that can follow its branch directly, since the other way leads to a merge? */
static bool is_sole_follower(const struct pj_block *b)
{
	return b->in_count == 1 && pj_other_edge(b->in)->to->in_count > 1;
}

static u32 hash_of(const struct pj_block *b)
{
	u32 hash = b->out[0].to ? b->out[0].to->id : 0;
	const struct pj_word *w;

	pj_for_words(w, b)
		hash = pj_mix(hash, w->bits);
	return hash;
}

static void merge(struct pj_compiler *c, struct pj_block *kept, struct pj_block *b)
{
	kept->frequency = min_t(u64, (u64)kept->frequency + b->frequency, S32_MAX);
	kept->cold &= b->cold;
	while (b->in)
		pj_connect(c, b->in, kept);
}

void pj_share_exits(struct pj_compiler *c)
{
	struct pj_block **seen = pj_scratch_table(c, struct pj_block *, BUCKETS);
	struct pj_block *b, **kept;

	pj_for_blocks_reverse(b, c) {
		if (!is_candidate(b))
			continue;
		kept = &seen[hash_of(b) % BUCKETS];
		if (!*kept || !same_code(*kept, b)) {
			*kept = b;
		} else if (!is_sole_follower(b)) {
			merge(c, *kept, b);
		} else if ((*kept)->in_count == 1 && !is_sole_follower(*kept)) {
			merge(c, b, *kept);
			*kept = b;
		}
	}
	pj_tidy(c);
	pj_skip_empty_blocks(c);
}
