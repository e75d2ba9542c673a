// SPDX-License-Identifier: GPL-2.0
/*
 * Removes the blocks that threading has made redundant, and merges equal ones:
 * "port 53" tests the ports three times, for TCP, for UDP and for SCTP. It goes
 * backward, so a block's successors are merged before it is. Meanwhile a block's
 * data is its replacement. Needs and leaves threaded blocks.
 */
#include "classic.h"

struct sharer {
	struct pj_classic_filter *filter;
	struct pj_classic_block **table;	/* open addressing, at most half full */
	u32 mask;
};

static u32 hash_of(const struct sharer *s, const struct pj_classic_block *b)
{
	u32 hash = pj_mix(b->code, b->k);

	for (unsigned int i = 0; i < 2 && b->next[i]; i++)
		hash = pj_mix(hash, b->next[i]->first);
	pj_for_classic_insns(pc, b)
		hash = pj_mix(hash + s->filter->insns[pc].code, s->filter->insns[pc].k);
	return hash;
}

static bool are_equal(const struct sharer *s, const struct pj_classic_block *a,
		      const struct pj_classic_block *b)
{
	const struct sock_filter *insns = s->filter->insns;

	return a->code == b->code && a->k == b->k && a->count == b->count &&
	       a->next[0] == b->next[0] && a->next[1] == b->next[1] &&
	       !memcmp(&insns[a->first], &insns[b->first], a->count * sizeof(*insns));
}

/* Returns an earlier visited block that does what @b does, or else remembers @b. */
static struct pj_classic_block *find_equal(struct sharer *s, struct pj_classic_block *b)
{
	for (u32 i = hash_of(s, b) & s->mask; pj_work(s->filter->c, 1); i = (i + 1) & s->mask) {
		struct pj_classic_block *other = s->table[i];

		if (!other) {
			s->table[i] = b;
			break;
		}
		if (are_equal(s, b, other)) {
			other->loads_succeed &= b->loads_succeed;
			return other;
		}
	}
	return NULL;
}

static bool is_redundant(const struct pj_classic_block *b)
{
	if (!b->next[0] || b->next[1])
		return false;
	/* Whether a load fails makes no difference on the way to a rejection. */
	if (pj_classic_rejects(b->next[0]))
		return true;
	return b->loads_succeed && !b->has_effect && !(b->writes & b->next[0]->live);
}

void pj_share_classic_blocks(struct pj_classic_filter *filter)
{
	struct sharer s = { filter, .mask = pj_mask(fls64(filter->block_count) + 1) };

	s.table = pj_scratch_table(filter->c, struct pj_classic_block *, s.mask + 1);
	pj_for_classic_blocks_reverse(b, filter) {
		for (unsigned int i = 0; i < 2 && b->next[i]; i++)
			b->next[i] = b->next[i]->data ?: b->next[i];
		if (b->next[1] && b->next[0] == b->next[1])
			pj_classic_jump(b, b->next[0]);
		if (b->is_header)
			continue;
		/* If a block reads registers, its value numbers depend on its predecessors. */
		if (is_redundant(b))
			b->data = b->next[0];
		else if (!b->reads)
			b->data = find_equal(&s, b);
	}
	pj_prune_classic_blocks(filter);
}
