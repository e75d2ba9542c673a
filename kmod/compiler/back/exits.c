// SPDX-License-Identifier: GPL-2.0
/*
 * The pass "exits": merges short identical blocks, mostly exits and moves on edges.
 * Needs and leaves real instructions, with no jumps yet.
 */
#include "backend.h"
#include "passes.h"

#define MAX_WORDS	8
#define BUCKETS		256

static bool same_instruction(const struct pj_minsn *a, const struct pj_minsn *b)
{
	if (!pj_same_operation(a, b) || a->writes != b->writes || a->flags_reg != b->flags_reg)
		return false;
	if (a->class == PJ_CLASS_LOAD && a->safe_length != b->safe_length)
		return false;
	if (a->class == PJ_CLASS_CALL && a->callee != b->callee)
		return false;
	return a->result_reg == b->result_reg && !memcmp(a->reg, b->reg, sizeof(a->reg));
}

static bool same_code(const struct pj_mblock *a, const struct pj_mblock *b)
{
	const struct pj_minsn *x = a->first, *y = b->first;

	for (; x && y; x = x->next, y = y->next) {
		if (!same_instruction(x, y))
			return false;
	}
	return !x && !y && a->out[0].to == b->out[0].to;
}

/* Merging a block whose predecessor has no branch would cost that predecessor a jump. */
static bool is_only_branched_to(const struct pj_mblock *b)
{
	pj_for_in(e, b) {
		if (!pj_branch_of(e->from))
			return false;
	}
	return b->in;
}

static bool is_candidate(const struct pj_mblock *b)
{
	return !pj_branch_of(b) && b->first && is_only_branched_to(b) &&
	       pj_count_words(b, MAX_WORDS) <= MAX_WORDS;
}

/* Is @b the only block that its branch can fall into, as the other successor is a merge? */
static bool is_only_fall_through(const struct pj_mblock *b)
{
	return b->in_count == 1 && pj_sibling_edge(b->in)->to->in_count > 1;
}

static u32 hash_of(const struct pj_mblock *b)
{
	u32 hash = b->out[0].to ? b->out[0].to->id : 0;

	pj_for_minsns(insn, b) {
		hash = pj_mix(hash, insn->opcode << 16 | insn->result_reg << 8 | insn->reg[0]);
		hash = pj_mix(hash, insn->k.imm);
	}
	return hash;
}

static void merge(struct pj_mfunction *f, struct pj_mblock *kept, struct pj_mblock *b)
{
	kept->frequency = min_t(u64, (u64)kept->frequency + b->frequency, S32_MAX);
	kept->cold &= b->cold;
	pj_replace_mblock(f, b, kept);
}

void pj_share_exits(struct pj_mfunction *f)
{
	struct pj_mblock **seen = pj_scratch_table(f->c, struct pj_mblock *, BUCKETS);
	struct pj_mblock **kept;

	if (!seen)
		return;
	pj_for_mblocks_reverse(b, f) {
		if (!is_candidate(b))
			continue;
		kept = &seen[hash_of(b) % BUCKETS];
		if (!*kept || !same_code(*kept, b)) {
			*kept = b;
		} else if (!is_only_fall_through(b)) {
			merge(f, *kept, b);
		} else if ((*kept)->in_count == 1 && !is_only_fall_through(*kept)) {
			merge(f, b, *kept);
			*kept = b;
		}
	}
	pj_remove_empty_mblocks(f);
}
