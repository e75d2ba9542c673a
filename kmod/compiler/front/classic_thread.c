// SPDX-License-Identifier: GPL-2.0
/*
 * Jump threading for a classic filter. Each term of an expression tests the
 * protocols anew. An edge skips the blocks whose tests earlier branches decide,
 * if their loads succeed and nothing needs the registers that they write.
 *
 * The blocks are visited once, in order. Every edge into a block has been
 * threaded by then, so a block knows what holds on all its remaining paths. A
 * few paths are tracked separately, so that a second "tcp or udp" is skipped.
 *
 * Needs value numbers and tests. Leaves fewer blocks, with loads_succeed set.
 */
#include "classic.h"

#define MAX_TESTS	256		/* whose outcomes are tracked */
#define WORDS		(MAX_TESTS / 32)
#define MAX_PATHS	4
#define MAX_BASES	8		/* of addresses; the first is the packet's start */

/*
 * A value that is compared with more constants than this is the key of a list.
 * Its tests are tracked only if they recur often. To know which term matched
 * would give each term its own exit, and the list could not become a tree.
 */
#define MAX_CONSTANTS	16
#define MIN_REPEATS	8

#define STEPS_PER_INSN	32		/* instructions to skip, which keeps the time linear */
#define LONG_WALK	16		/* steps that are worth remembering */
#define MAX_SHORTCUTS	8		/* from one block */

/* The test outcomes that are known on some of the paths to a point. */
struct path_state {
	u32 outcomes[2][WORDS];		/* the tests that fail, and those that hold */
};

/* What is known on all the paths to a point. */
struct path_set {
	u32 readable[MAX_BASES];	/* by base: the bytes from there that the packet has */
	u32 count;
	struct path_state paths[MAX_PATHS];
};

/* The memoised result of a long walk from some block. */
struct shortcut {
	struct shortcut *next;
	struct pj_classic_block *to;
	struct path_set set;
};

/* A block's data. */
struct state {
	union entry_set {
		struct path_set set;
		union entry_set *next_spare;
	} *entry;
	struct shortcut *shortcuts;
	u16 test;			/* index in tests[], or MAX_TESTS */
};

struct threader {
	struct pj_classic_filter *filter;
	const struct pj_classic_test *tests[MAX_TESTS];	/* those of one value are adjacent */
	u32 uses[MAX_TESTS];		/* by the blocks that are still to come */
	u32 needed[WORDS];		/* the tests that have such uses */
	unsigned int test_count, base_count;
	u32 steps;			/* left to take */
	union entry_set *spare;
	struct path_set in_block, on_edge;	/* the current block, and one of its edges */
};

static struct state *state_of(const struct pj_classic_block *b)
{
	return b->data;
}

static int by_test(const void *left, const void *right)
{
	const struct pj_classic_test *a = &(*(struct pj_classic_block *const *)left)->test;
	const struct pj_classic_test *b = &(*(struct pj_classic_block *const *)right)->test;

	return pj_order_of(a->value->id, b->value->id) ?: pj_order_of(a->mask, b->mask) ?:
	       pj_order_of(a->first, b->first) ?: pj_order_of(a->span, b->span);
}

/* Picks the tests to track for the value of @sorted[0]. Returns how many blocks test it. */
static u32 choose_tests_of_value(struct threader *t, struct pj_classic_block **sorted, u32 total)
{
	u32 count = 1, distinct = 1, end;

	for (; count < total && sorted[count]->test.value == sorted[0]->test.value; count++)
		distinct += !!by_test(&sorted[count - 1], &sorted[count]);
	for (u32 start = 0; start < count && t->test_count < MAX_TESTS; start = end) {
		for (end = start + 1; end < count && !by_test(&sorted[start], &sorted[end]);)
			end++;
		if (count == 1 || (distinct > MAX_CONSTANTS && end - start < MIN_REPEATS))
			continue;
		for (u32 i = start; i < end; i++)
			state_of(sorted[i])->test = t->test_count;
		t->uses[t->test_count] = end - start;
		t->needed[t->test_count / 32] |= BIT(t->test_count % 32);
		t->tests[t->test_count++] = &sorted[start]->test;
	}
	return count;
}

static void choose_tests(struct threader *t)
{
	struct pj_compiler *c = t->filter->c;
	struct pj_classic_block **sorted;
	u32 count = 0;

	sorted = pj_scratch_table(c, struct pj_classic_block *, t->filter->block_count);
	pj_for_classic_blocks(b, t->filter) {
		b->data = pj_scratch(c, struct state);
		state_of(b)->test = MAX_TESTS;
		if (b->next[1] && b->test.value)
			sorted[count++] = b;
	}
	if (c->error)
		return;
	sort(sorted, count, sizeof(*sorted), by_test, NULL);
	for (u32 i = 0; i < count && pj_work(c, 1);)
		i += choose_tests_of_value(t, sorted + i, count - i);
}

static void assume(struct threader *t, struct path_state *path, unsigned int index, bool holds)
{
	struct pj_classic_test test = pj_classic_test_if(t->tests[index], holds);

	while (index && t->tests[index - 1]->value == test.value)
		index--;
	for (; index < t->test_count && t->tests[index]->value == test.value; index++) {
		int outcome = pj_classic_implied(&test, t->tests[index]);

		if (outcome >= 0)
			path->outcomes[outcome][index / 32] |= BIT(index % 32);
	}
}

/* The successor that @b is sure to take on @path, or NULL. */
static struct pj_classic_block *decide(const struct pj_classic_block *b,
				       const struct path_state *path)
{
	unsigned int index = state_of(b)->test;
	int outcome;

	if (!b->next[1])
		return b->next[0];
	outcome = pj_classic_outcome(&b->test);
	for (unsigned int holds = 0; holds < 2 && outcome < 0 && index < MAX_TESTS; holds++) {
		if (path->outcomes[holds][index / 32] & BIT(index % 32))
			outcome = holds;
	}
	return outcome < 0 ? NULL : pj_classic_next(b, outcome);
}

/* The index in readable[] for the load at @pc, or -1 if it is not tracked. */
static int base_of(struct threader *t, u32 pc)
{
	struct pj_classic_value *base = t->filter->values[pc]->a.base;

	if (!pj_is_small_load(t->filter, pc))
		return -1;
	if (!base)
		return 0;
	if (!base->base_index && t->base_count < MAX_BASES - 1)
		base->base_index = ++t->base_count;
	return base->base_index ?: -1;
}

static bool loads_succeed(struct threader *t, const struct pj_classic_block *b,
			  const struct path_set *set)
{
	pj_for_classic_insns(pc, b) {
		int base;

		if (!pj_loads_packet(&t->filter->insns[pc]))
			continue;
		base = base_of(t, pc);
		if (base < 0 || set->readable[base] < pj_load_end(t->filter->values[pc]))
			return false;
	}
	return true;
}

static void note_loads(struct threader *t, const struct pj_classic_block *b, struct path_set *set)
{
	pj_for_classic_insns(pc, b) {
		int base;
		u32 end;

		if (!pj_is_small_load(t->filter, pc))
			continue;
		base = base_of(t, pc);
		end = pj_load_end(t->filter->values[pc]);
		set->readable[0] = max(set->readable[0], end);
		if (base > 0)
			set->readable[base] = max(set->readable[base], end);
	}
}

/* Advances the paths that are at @b. Returns the earliest block that any is then at, or NULL. */
static struct pj_classic_block *skip(const struct pj_classic_block *b, const struct path_set *set,
				     struct pj_classic_block **places)
{
	struct pj_classic_block *earliest = NULL;

	for (u32 i = 0; i < set->count; i++) {
		if (places[i] == b)
			places[i] = decide(b, &set->paths[i]);
		if (!places[i] || places[i]->first <= b->first)
			return NULL;
		if (!earliest || places[i]->first < earliest->first)
			earliest = places[i];
	}
	return earliest;
}

/* The furthest block that can replace @start. The paths may diverge, but must meet there. */
static struct pj_classic_block *walk(struct threader *t, struct pj_classic_block *start,
				     const struct path_set *set)
{
	struct pj_classic_block *b = start, *best = start, *places[MAX_PATHS], *next;
	u32 written = 0, met;

	for (u32 i = 0; i < MAX_PATHS; i++)
		places[i] = start;
	while (b->count < t->steps && !b->is_header && !b->has_effect) {
		next = skip(b, set, places);
		if (!next)
			break;
		t->steps -= 1 + b->count;
		if (!loads_succeed(t, b, set))
			break;
		written |= b->writes;
		b = next;
		for (met = 0; met < set->count && places[met] == b;)
			met++;
		if (met == set->count && !(written & b->live))
			best = b;
	}
	return best;
}

static size_t size_of(const struct path_set *set)
{
	return offsetof(struct path_set, paths) + set->count * sizeof(*set->paths);
}

/* All the terms of one list may lead to the same long walk, through the next list. */
static struct pj_classic_block *thread(struct threader *t, struct pj_classic_block *start,
				       const struct path_set *set)
{
	struct shortcut *shortcut = state_of(start)->shortcuts;
	u32 before = t->steps, count = 0;
	struct pj_classic_block *to;

	for (; shortcut; shortcut = shortcut->next, count++) {
		if (!memcmp(&shortcut->set, set, size_of(set)))
			return shortcut->to;
	}
	to = walk(t, start, set);
	pj_work(t->filter->c, before - t->steps);
	if (before - t->steps >= LONG_WALK && count < MAX_SHORTCUTS) {
		shortcut = pj_scratch(t->filter->c, struct shortcut);
		shortcut->next = state_of(start)->shortcuts;
		shortcut->to = to;
		shortcut->set = *set;
		state_of(start)->shortcuts = shortcut;
	}
	return to;
}

/* Does @path know all that @other does, of the tests that are still needed? */
static bool subsumes(const struct threader *t, const struct path_state *path,
		     const struct path_state *other)
{
	for (unsigned int i = 0; i * 32 < t->test_count; i++) {
		if (((other->outcomes[0][i] & ~path->outcomes[0][i]) |
		     (other->outcomes[1][i] & ~path->outcomes[1][i])) & t->needed[i])
			return false;
	}
	return true;
}

/* Adds a path. It is merged with another if either subsumes the other, or if there is no room. */
static void add_path(const struct threader *t, struct path_set *set, const struct path_state *added)
{
	struct path_state *path = set->paths, *end = path + set->count;

	while (path < end && !subsumes(t, path, added) && !subsumes(t, added, path))
		path++;
	if (path == end && set->count < MAX_PATHS) {
		set->paths[set->count++] = *added;
		return;
	}
	if (path == end)
		path--;
	for (unsigned int i = 0; i < WORDS; i++) {
		path->outcomes[0][i] &= added->outcomes[0][i];
		path->outcomes[1][i] &= added->outcomes[1][i];
	}
}

static void merge_into(struct threader *t, struct pj_classic_block *b, const struct path_set *set)
{
	struct state *state = state_of(b);
	struct path_set *kept;

	if (!state->entry) {
		state->entry = t->spare ?: pj_scratch(t->filter->c, union entry_set);
		t->spare = state->entry->next_spare;
		memcpy(&state->entry->set, set, size_of(set));
		return;
	}
	kept = &state->entry->set;
	for (unsigned int i = 0; i < MAX_BASES; i++)
		kept->readable[i] = min(kept->readable[i], set->readable[i]);
	for (u32 i = 0; i < set->count; i++)
		add_path(t, kept, &set->paths[i]);
}

/* Sets t->in_block to what is known at the start of @b. Returns false if nothing leads there. */
static bool enter(struct threader *t, struct pj_classic_block *b)
{
	union entry_set *entry = state_of(b)->entry;

	/* A value may differ from one iteration of a loop to the next. */
	if (b->is_header || b == t->filter->entry) {
		memset(&t->in_block, 0, sizeof(t->in_block));
		t->in_block.count = 1;
		return true;
	}
	if (!entry)
		return false;
	memcpy(&t->in_block, &entry->set, size_of(&entry->set));
	entry->next_spare = t->spare;
	t->spare = entry;
	return true;
}

/* Sets t->on_edge to what is known on an edge of @b. Returns false if no path takes it. */
static bool follow(struct threader *t, const struct pj_classic_block *b, unsigned int edge)
{
	memcpy(t->on_edge.readable, t->in_block.readable, sizeof(t->on_edge.readable));
	t->on_edge.count = 0;
	for (u32 i = 0; i < t->in_block.count; i++) {
		struct pj_classic_block *only = decide(b, &t->in_block.paths[i]);
		struct path_state path = t->in_block.paths[i];

		if (only && only != b->next[edge])
			continue;
		if (!only && state_of(b)->test < MAX_TESTS)
			assume(t, &path, state_of(b)->test, edge == b->if_holds);
		add_path(t, &t->on_edge, &path);
	}
	return t->on_edge.count;
}

static void thread_edges(struct threader *t, struct pj_classic_block *b)
{
	struct pj_classic_block *next[2] = {};

	b->loads_succeed = loads_succeed(t, b, &t->in_block);
	note_loads(t, b, &t->in_block);
	for (unsigned int i = 0; i < 2 && b->next[i]; i++) {
		if (!follow(t, b, i))
			continue;
		next[i] = thread(t, b->next[i], &t->on_edge);
		if (!next[i]->is_header)
			merge_into(t, next[i], &t->on_edge);
	}
	if (next[0] && next[1])
		memcpy(b->next, next, sizeof(next));
	else if (b->next[0])
		pj_classic_jump(b, next[0] ?: next[1]);
}

void pj_thread_classic_jumps(struct pj_classic_filter *filter)
{
	struct threader *t = pj_scratch(filter->c, struct threader);

	t->filter = filter;
	t->steps = STEPS_PER_INSN * filter->c->request->count;
	choose_tests(t);
	pj_for_classic_blocks(b, filter) {
		unsigned int test = state_of(b)->test;

		if (test < MAX_TESTS && !--t->uses[test])
			t->needed[test / 32] &= ~BIT(test % 32);
		if (enter(t, b))
			thread_edges(t, b);
	}
	pj_prune_classic_blocks(filter);
}
