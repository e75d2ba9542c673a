// SPDX-License-Identifier: GPL-2.0
/*
 * Turns a long list of alternatives, such as "host A or host B or ...", into
 * search trees.
 *
 * A term of a list is a run of blocks that each test a key against a range. If
 * all the tests pass it takes the list's exit, and otherwise goes on to the next
 * term. While no load can fail, the order of the terms does not matter. They are
 * sorted by their first condition, and each key gets one tree. Terms that share
 * a condition, as IPv6 addresses share a prefix, form a smaller list behind it.
 *
 * Needs threaded blocks. Leaves new blocks that have no test and no liveness, so
 * only the translation can follow it.
 */
#include "classic.h"

#define MAX_CONDITIONS	16		/* of a term */
#define MIN_TERMS	10
#define CHAIN_ARMS	3		/* up to this many are tested one by one */
#define MERGED_ARMS	24		/* likewise single values, for the pass "merge" */
#define MAX_DEPTH	20		/* of a tree with an arm for each instruction */

/* The fast path may check for this many bytes before a list: VLAN tags, IPv6 and ports. */
#define MAX_GUARD	72

struct condition {
	const struct pj_classic_value *key;
	u32 low, high;
	u32 first, count;		/* the instructions that leave the key in A */
	u32 last;			/* the branch */
};

struct term {
	struct condition *conditions;
	u32 count;
};

/* Terms to be tested from @block on, which is still empty. */
struct sublist {
	struct sublist *next;
	struct term *terms;
	u32 count;
	struct pj_classic_block *block, *miss;
};

/* A range of a key. It leads to the exit, or to the rest of some terms. */
struct arm {
	u32 low, high;
	struct term *terms;
	u32 count;			/* 0 for the exit */
};

struct list {
	struct pj_classic_filter *filter;
	struct pj_classic_block *exit, *miss;
	struct condition *conditions;
	struct term *terms;
	struct arm *arms;
	u32 condition_count, term_count;
	u32 guard;			/* bytes that make all its loads succeed */
	struct sublist *pending;
};

/* Can @b be run earlier or not at all, if the packet has *@guard bytes? It may raise that. */
static bool can_move(const struct list *list, const struct pj_classic_block *b, u32 *guard)
{
	const struct pj_classic_filter *filter = list->filter;

	if (!b->next[1] || b->reads || b->has_effect || b->is_header ||
	    b->writes & (b->next[0]->live | b->next[1]->live))
		return false;
	if (b->loads_succeed)
		return true;
	pj_for_classic_insns(pc, b) {
		const struct pj_classic_value *load = filter->values[pc];

		if (!pj_loads_packet(&filter->insns[pc]))
			continue;
		/* Only the fast path can hand a short packet to the fallback. */
		if (!filter->c->function->fallback || !pj_is_small_load(filter, pc) ||
		    load->a.base || pj_load_end(load) > MAX_GUARD)
			return false;
		*guard = max(*guard, pj_load_end(load));
	}
	return true;
}

/* Describes when the test of @b comes out as @holds. Returns false if that is not a range. */
static bool read_condition(const struct list *list, const struct pj_classic_block *b, bool holds,
			   struct condition *condition)
{
	struct pj_classic_test test = pj_classic_test_if(&b->test, holds);

	*condition = (struct condition){
		.key = test.value,
		.low = test.first,
		.high = test.first + test.span,
		.first = b->first,
		.last = b->last,
	};
	if (!test.value || test.mask != U32_MAX || condition->low > condition->high)
		return false;
	pj_for_classic_insns(pc, b) {
		if (list->filter->values[pc] == test.value &&
		    BPF_CLASS(list->filter->insns[pc].code) != BPF_LDX) {
			condition->count = pc + 1 - b->first;
			return true;
		}
	}
	return false;
}

/* Two overlapping conditions on one key, as of a "portrange", become one. */
static void add_condition(struct term *term, const struct condition *added)
{
	struct condition *last = term->conditions + term->count - !!term->count;

	if (term->count && last->key == added->key && added->low <= last->high &&
	    last->low <= added->high) {
		last->low = max(last->low, added->low);
		last->high = min(last->high, added->high);
	} else {
		term->conditions[term->count++] = *added;
	}
}

/* Adds the term that starts at @b, if it fits the list. Returns its number of blocks, or 0. */
static u32 read_term(struct list *list, struct pj_classic_block *b)
{
	struct term term = { &list->conditions[list->condition_count] };
	struct pj_classic_block *miss = pj_classic_next(b, false);
	u32 guard = list->guard, blocks = 0;
	struct condition condition;

	while (blocks < MAX_CONDITIONS && b != list->exit && (!blocks || b->in_count == 1)) {
		bool holds = pj_classic_next(b, false) == miss;

		if (pj_classic_next(b, !holds) != miss || !can_move(list, b, &guard) ||
		    !read_condition(list, b, holds, &condition))
			break;
		add_condition(&term, &condition);
		b = pj_classic_next(b, holds);
		blocks++;
	}
	pj_work(list->filter->c, blocks);
	if (!blocks || (list->exit && b != list->exit))
		return 0;
	list->exit = b;
	list->miss = miss;
	list->guard = guard;
	list->condition_count += term.count;
	list->terms[list->term_count++] = term;
	return blocks;
}

static void read_list(struct list *list, struct pj_classic_block *head)
{
	u32 blocks;

	list->exit = NULL;
	list->condition_count = 0;
	list->term_count = 0;
	list->guard = 0;
	/* A term that has another predecessor starts a list of its own. */
	for (blocks = read_term(list, head); blocks && list->miss->in_count == blocks;)
		blocks = read_term(list, list->miss);
}

/* Of terms that start alike, a wider range and then a shorter term comes first. */
static int by_condition(const void *left, const void *right)
{
	const struct term *a = left, *b = right;
	const struct condition *x = a->conditions, *y = b->conditions;

	return pj_order_of(x->key->id, y->key->id) ?: pj_order_of(x->low, y->low) ?:
	       pj_order_of(y->high, x->high) ?: pj_order_of(a->count, b->count) ?:
	       pj_order_of(x->first, y->first);
}

/* Extends @arm to cover @term. Returns false if it cannot. */
static bool absorb(struct arm *arm, const struct term *term)
{
	const struct condition *condition = term->conditions;

	if (arm->count) {
		if (condition->low != arm->low || condition->high != arm->high)
			return false;
		arm->count++;
		return true;
	}
	if (term->count == 1 && condition->low <= arm->high + 1ULL)
		arm->high = max(arm->high, condition->high);
	return condition->high <= arm->high;
}

/* Takes from the sorted @part as many terms as make disjoint arms of one key. */
static u32 gather_arms(struct list *list, struct sublist *part)
{
	const struct pj_classic_value *key = part->terms->conditions->key;
	struct arm *arms = list->arms;
	u32 count = 0;

	for (; part->count && part->terms->conditions->key == key; part->terms++, part->count--) {
		struct term *term = part->terms;

		if (count && absorb(&arms[count - 1], term))
			continue;
		if (count && term->conditions->low <= arms[count - 1].high)
			break;
		arms[count++] = (struct arm){ term->conditions->low, term->conditions->high, term,
					      term->count > 1 };
	}
	return count;
}

static struct pj_classic_block *add_sublist(struct list *list, struct term *terms, u32 count,
					    struct pj_classic_block *miss)
{
	struct sublist *part = pj_scratch(list->filter->c, struct sublist);

	*part = (struct sublist){ list->pending, terms, count, pj_new_classic_block(list->filter),
				  miss };
	list->pending = part;
	return part->block;
}

static struct pj_classic_block *target_of(struct list *list, const struct arm *arm,
					  struct pj_classic_block *miss)
{
	for (u32 i = 0; i < arm->count; i++) {
		arm->terms[i].conditions++;
		arm->terms[i].count--;
	}
	return arm->count ? add_sublist(list, arm->terms, arm->count, miss) : list->exit;
}

/* Ends @b with a test of A. An outcome that is NULL gets a new block. */
static void branch(struct list *list, struct pj_classic_block *b, u16 op, u32 k,
		   struct pj_classic_block *if_true, struct pj_classic_block *if_false)
{
	b->code = BPF_JMP | op | BPF_K;
	b->k = k;
	b->next[0] = if_true;
	b->next[1] = if_false;
	for (unsigned int i = 0; i < 2; i++) {
		if (b->next[i])
			continue;
		b->next[i] = pj_new_classic_block(list->filter);
		b->next[i]->last = b->last;
	}
}

/* Tries the arms in turn, from @b on. The key is known to be at least @least. */
static void build_chain(struct list *list, struct pj_classic_block *b, const struct arm *arms,
			u32 count, u32 least, struct pj_classic_block *miss)
{
	for (const struct arm *arm = arms; arm < arms + count; arm++) {
		struct pj_classic_block *hit = target_of(list, arm, miss);
		struct pj_classic_block *rest = arm + 1 < arms + count ? NULL : miss;

		if (arm->low == arm->high) {
			branch(list, b, BPF_JEQ, arm->low, hit, rest);
			b = b->next[1];
			continue;
		}
		branch(list, b, BPF_JGT, arm->high, rest, arm->low == least ? hit : NULL);
		if (arm->low != least)
			branch(list, b->next[1], BPF_JGE, arm->low, hit, miss);
		b = b->next[0];
	}
}

static bool suits_a_chain(const struct arm *arms, u32 count)
{
	if (count > MERGED_ARMS)
		return false;
	for (u32 i = 0; i < count && count > CHAIN_ARMS; i++) {
		if (arms[i].count || arms[i].low != arms[i].high)
			return false;
	}
	return true;
}

/* Drops the low bits that no arm depends on. Networks of one size become single numbers. */
static unsigned int shift_arms(struct arm *arms, u32 count)
{
	u32 edges = BIT(31);
	unsigned int shift;

	for (u32 i = 0; i < count; i++)
		edges |= arms[i].low | (arms[i].high + 1);
	shift = __ffs(edges);
	for (u32 i = 0; i < count; i++) {
		arms[i].low >>= shift;
		arms[i].high >>= shift;
	}
	return shift;
}

static void build_tree(struct list *list, struct pj_classic_block *root, u32 arm_count,
		       struct pj_classic_block *miss)
{
	struct subtree {
		struct pj_classic_block *block;
		u32 first, count;
	} stack[MAX_DEPTH] = { { root, 0, arm_count } };

	for (unsigned int depth = 1; depth && pj_work(list->filter->c, 1);) {
		struct subtree tree = stack[--depth];
		const struct arm *arms = list->arms + tree.first;
		u32 half = tree.count / 2;

		if (suits_a_chain(arms, tree.count)) {
			build_chain(list, tree.block, arms, tree.count, tree.first ? arms->low : 0,
				    miss);
			continue;
		}
		branch(list, tree.block, BPF_JGE, arms[half].low, NULL, NULL);
		stack[depth++] = (struct subtree){ tree.block->next[0], tree.first + half,
						   tree.count - half };
		stack[depth++] = (struct subtree){ tree.block->next[1], tree.first, half };
	}
}

/* Builds a tree for each key in turn. Its root loads the key. */
static void build_sublist(struct list *list, struct sublist *part)
{
	sort(part->terms, part->count, sizeof(*part->terms), by_condition, NULL);
	while (part->count && pj_work(list->filter->c, 1)) {
		const struct condition *condition = part->terms->conditions;
		struct pj_classic_block *root = part->block;
		u32 arm_count = gather_arms(list, part);

		root->first = condition->first;
		root->count = condition->count;
		root->last = condition->last;
		root->loads_succeed = true;
		root->shift = shift_arms(list->arms, arm_count);
		part->block = part->count ? pj_new_classic_block(list->filter) : part->miss;
		build_tree(list, root, arm_count, part->block);
	}
}

static void replace_list(struct list *list, struct pj_classic_block *head)
{
	/* Setting data marks a block of the old list, so that it is not read again. */
	for (struct pj_classic_block *b = head; b != list->miss; b = pj_classic_next(b, false))
		b->data = list;
	pj_classic_jump(head, add_sublist(list, list->terms, list->term_count, list->miss));
	head->count = 0;
	head->guard = list->guard;
	while (list->pending && !list->filter->c->error) {
		struct sublist *part = list->pending;

		list->pending = part->next;
		build_sublist(list, part);
	}
}

void pj_build_search_trees(struct pj_classic_filter *filter)
{
	struct list list = { .filter = filter };
	struct pj_compiler *c = filter->c;

	if (filter->block_count < MIN_TERMS)
		return;
	list.conditions = pj_scratch_table(c, struct condition, filter->block_count);
	list.terms = pj_scratch_table(c, struct term, filter->block_count);
	list.arms = pj_scratch_table(c, struct arm, filter->block_count);
	pj_for_classic_blocks(b, filter) {
		if (b->data)
			continue;
		read_list(&list, b);
		if (list.term_count >= MIN_TERMS)
			replace_list(&list, b);
	}
	pj_prune_classic_blocks(filter);
}
