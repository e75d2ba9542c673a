// SPDX-License-Identifier: GPL-2.0
/* Needs a validated classic filter. Leaves its reachable basic blocks, with register liveness. */
#include "classic.h"

#define A	BIT(PJ_CLASSIC_A)
#define X	BIT(PJ_CLASSIC_X)
#define M(k)	BIT(PJ_CLASSIC_SCRATCH + (k))

static u32 registers_read(const struct sock_filter *f)
{
	switch (BPF_CLASS(f->code)) {
	case BPF_LD:
	case BPF_LDX:
		if (BPF_MODE(f->code) == BPF_MEM)
			return M(f->k);
		if (pj_is_ancillary(f) && pj_ancillary_takes_registers(f))
			return A | X;
		return BPF_MODE(f->code) == BPF_IND ? X : 0;
	case BPF_ST:
		return A;
	case BPF_STX:
		return X;
	case BPF_ALU:
	case BPF_JMP:
		if (f->code == (BPF_JMP | BPF_JA))
			return 0;
		return BPF_SRC(f->code) == BPF_X ? A | X : A;
	case BPF_RET:
		return BPF_RVAL(f->code) == BPF_A ? A : 0;
	default:
		return BPF_MISCOP(f->code) == BPF_TAX ? A : X;
	}
}

static u32 registers_written(const struct sock_filter *f)
{
	switch (BPF_CLASS(f->code)) {
	case BPF_LD:
	case BPF_ALU:
		return A;
	case BPF_LDX:
		return X;
	case BPF_ST:
	case BPF_STX:
		return M(f->k);
	case BPF_MISC:
		return BPF_MISCOP(f->code) == BPF_TAX ? X : A;
	default:
		return 0;
	}
}

static bool ends_block(const struct sock_filter *f)
{
	return BPF_CLASS(f->code) == BPF_JMP || BPF_CLASS(f->code) == BPF_RET;
}

static void append(struct pj_classic_filter *filter, struct pj_classic_block *b)
{
	b->previous = filter->final;
	b->following = NULL;
	*(filter->final ? &filter->final->following : &filter->entry) = b;
	filter->final = b;
	filter->block_count++;
}

/* An empty block at the end of the list. */
struct pj_classic_block *pj_new_classic_block(struct pj_classic_filter *filter)
{
	struct pj_classic_block *b = pj_scratch(filter->c, struct pj_classic_block);

	append(filter, b);
	return b;
}

static struct pj_classic_block *block_at(struct pj_classic_filter *filter,
					 struct pj_classic_block **starts, u32 pc)
{
	if (!starts[pc]) {
		starts[pc] = pj_scratch(filter->c, struct pj_classic_block);
		starts[pc]->first = pc;
	}
	return starts[pc];
}

static void find_starts(struct pj_classic_filter *filter, struct pj_classic_block **starts)
{
	for (u32 pc = 0; pc < filter->c->request->count && pj_work(filter->c, 1); pc++) {
		const struct sock_filter *f = &filter->insns[pc];
		u32 target = pj_classic_target(f, pc, true);

		if (!pc || ends_block(f - 1))
			block_at(filter, starts, pc);
		if (BPF_CLASS(f->code) != BPF_JMP)
			continue;
		block_at(filter, starts, pj_classic_target(f, pc, false));
		block_at(filter, starts, target)->is_header |= target <= pc;
		filter->has_loops |= target <= pc;
	}
}

static void fill(struct pj_classic_filter *filter, struct pj_classic_block **starts,
		 struct pj_classic_block *b)
{
	const struct sock_filter *f;

	for (b->last = b->first;; b->last++) {
		f = &filter->insns[b->last];
		b->reads |= registers_read(f) & ~b->writes;
		b->writes |= registers_written(f);
		if (ends_block(f))
			break;
		b->count++;
		if (starts[b->last + 1]) {
			pj_classic_jump(b, starts[b->last + 1]);
			return;
		}
	}
	b->code = f->code;
	b->k = f->k;
	if (f->code == (BPF_JMP | BPF_JA)) {
		pj_classic_jump(b, starts[pj_classic_target(f, b->last, true)]);
	} else if (BPF_CLASS(f->code) == BPF_JMP) {
		b->next[0] = starts[pj_classic_target(f, b->last, true)];
		b->next[1] = starts[pj_classic_target(f, b->last, false)];
	}
}

static void find_live_registers(struct pj_classic_filter *filter)
{
	bool again;

	do {
		again = false;
		pj_for_classic_blocks_reverse(b, filter) {
			u32 live = b->reads;

			for (unsigned int i = 0; i < 2 && b->next[i]; i++)
				live |= b->next[i]->live & ~b->writes;
			again |= b->is_header && live != b->live;
			b->live = live;
		}
	} while (again);
}

/* Drops unreachable blocks. Counts the predecessors of the rest, and clears their data. */
void pj_prune_classic_blocks(struct pj_classic_filter *filter)
{
	struct pj_classic_block *pending = filter->entry;

	pj_for_classic_blocks(b, filter) {
		b->in_count = b == filter->entry;
		b->data = NULL;
	}
	if (filter->c->error)
		return;
	while (pending && pj_work(filter->c, 1)) {
		struct pj_classic_block *b = pending;

		pending = b->data;
		b->data = NULL;
		for (unsigned int i = 0; i < 2 && b->next[i]; i++) {
			if (b->next[i]->in_count++)
				continue;
			b->next[i]->data = pending;
			pending = b->next[i];
		}
	}
	filter->final = NULL;
	filter->block_count = 0;
	for (struct pj_classic_block *b = filter->entry, *following; b; b = following) {
		following = b->following;
		if (b->in_count)
			append(filter, b);
	}
}

void pj_find_classic_blocks(struct pj_classic_filter *filter)
{
	struct pj_compiler *c = filter->c;
	struct pj_classic_block **starts;

	starts = pj_scratch_table(c, struct pj_classic_block *, c->request->count);
	filter->insns = c->request->filter;
	find_starts(filter, starts);
	for (u32 pc = 0; pc < c->request->count && pj_work(c, 1); pc++) {
		if (!starts[pc])
			continue;
		append(filter, starts[pc]);
		fill(filter, starts, starts[pc]);
	}
	pj_prune_classic_blocks(filter);
	find_live_registers(filter);
}
