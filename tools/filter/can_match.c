// SPDX-License-Identifier: GPL-2.0
/*
 * Searches a filter, depth first, for a path to a match on which no two tests
 * contradict each other. A block that leads nowhere remembers which earlier tests
 * were to blame, and is not searched again while they hold.
 *
 * Backward jumps are not followed. At a loop's header nothing is known of the
 * registers, so one pass through it stands for its last iteration.
 */
#include "expression.h"
#include "front/classic.h"

#define MAX_STEPS	(1 << 24)	/* then the filter gets the benefit of the doubt */
#define BUCKETS		64		/* of values; a set of them is a u64 */

/* A test that holds on the path at hand. */
struct constraint {
	struct pj_classic_test test;
	u32 previous;			/* in its bucket, or 0 */
	u32 serial;
};

/* A block on the path at hand. */
struct frame {
	struct pj_classic_block *block;
	u32 entry_height, height;	/* of the constraints, before and after its loads */
	u32 edge;			/* the next to try */
	u64 blamed;			/* the buckets with tests that have cut the search short */
};

/* A block's data, once it has led nowhere. That stays so while one constraint is in place. */
struct dead_end {
	u64 blamed;
	u32 index, serial;
};

struct search {
	struct pj_classic_filter filter;
	struct pj_classic_value *length;	/* "len", if the filter tests it */
	struct constraint *constraints;		/* from index 1 */
	u32 height, serial, steps;
	u32 newest[BUCKETS];
};

static unsigned int bucket_of(const struct pj_classic_test *test)
{
	return test->value->id % BUCKETS;
}

/* Adds @test to the path. Returns false, and adds to @blamed, if it cannot hold there. */
static bool constrain(struct search *s, const struct pj_classic_test *test, u64 *blamed)
{
	unsigned int bucket = bucket_of(test);

	for (u32 i = s->newest[bucket]; i; i = s->constraints[i].previous, s->steps++) {
		const struct pj_classic_test *earlier = &s->constraints[i].test;
		int outcome;

		if (earlier->value != test->value)
			continue;
		outcome = pj_classic_implied(earlier, test);
		if (outcome == 1)
			return true;
		if (!outcome || (earlier->mask != test->mask && !pj_classic_implied(test, earlier))) {
			*blamed |= BIT_ULL(bucket);
			return false;
		}
	}
	s->constraints[++s->height] = (struct constraint) { *test, s->newest[bucket], ++s->serial };
	s->newest[bucket] = s->height;
	return true;
}

static void rewind_to(struct search *s, u32 height)
{
	for (; s->height > height; s->height--) {
		const struct constraint *dropped = &s->constraints[s->height];

		s->newest[bucket_of(&dropped->test)] = dropped->previous;
	}
}

/* A packet that gets past a load is long enough for it. */
static bool pass_loads(struct search *s, struct frame *frame)
{
	struct pj_classic_test long_enough = { s->length, U32_MAX };

	pj_for_classic_insns(pc, frame->block) {
		if (pj_is_small_load(&s->filter, pc))
			long_enough.first = max(long_enough.first, pj_load_end(s->filter.values[pc]));
	}
	long_enough.span = U32_MAX - long_enough.first;
	return !s->length || !long_enough.first || constrain(s, &long_enough, &frame->blamed);
}

static void enter(struct search *s, struct frame *frame, struct pj_classic_block *b)
{
	const struct dead_end *known = b->data;

	*frame = (struct frame) { b, s->height };
	if (known && known->index <= s->height &&
	    s->constraints[known->index].serial == known->serial) {
		frame->blamed = known->blamed;
		frame->edge = 2;
	} else if (!pass_loads(s, frame)) {
		frame->edge = 2;
	}
	frame->height = s->height;
	s->steps += BUCKETS / 8 + b->count;
}

static void leave(struct search *s, const struct frame *frame)
{
	struct dead_end *known = frame->block->data ?: pj_scratch(s->filter.c, struct dead_end);

	rewind_to(s, frame->entry_height);
	*known = (struct dead_end) { frame->blamed };
	for (u64 left = frame->blamed; left; left &= left - 1)
		known->index = max(known->index, s->newest[__ffs64(left)]);
	known->serial = s->constraints[known->index].serial;
	frame->block->data = known;
}

static bool can_take(struct search *s, struct frame *frame, unsigned int edge)
{
	const struct pj_classic_block *b = frame->block;
	bool holds = edge == b->if_holds;
	struct pj_classic_test test;
	int outcome;

	if (!b->next[edge] || b->next[edge]->first <= b->first)
		return false;
	if (!b->next[1])
		return true;
	outcome = pj_classic_outcome(&b->test);
	if (outcome >= 0)
		return outcome == holds;
	rewind_to(s, frame->height);
	test = pj_classic_test_if(&b->test, holds);
	return constrain(s, &test, &frame->blamed);
}

static bool search(struct search *s, struct frame *path)
{
	struct frame *frame = path;

	enter(s, frame, s->filter.entry);
	while (s->steps < MAX_STEPS) {
		if (frame->edge == 2) {
			if (frame == path)
				return false;
			leave(s, frame);
			frame[-1].blamed |= frame->blamed;
			frame--;
		} else if (!frame->block->next[0] && !pj_classic_rejects(frame->block)) {
			break;
		} else if (can_take(s, frame, frame->edge++)) {
			enter(s, frame + 1, frame->block->next[frame->edge - 1]);
			frame++;
		}
	}
	return true;
}

bool can_match(const struct sock_filter *insns, u32 count)
{
	static const struct pj_skb_layout skb = {
		.ancillary[SKF_AD_PKTTYPE / 4].supported = true,
		.ancillary[SKF_AD_IFINDEX / 4].supported = true,
	};
	struct pj_request request = { .filter = insns, .count = count, .extended = true, .skb = &skb };
	struct pj_image image = {};
	struct pj_compiler c = { .request = &request, .image = &image,
				 .resources.program_size = count };
	struct search s = { .filter.c = &c };
	struct frame *path;
	bool found;

	pj_validate_classic(&c);
	pj_find_classic_blocks(&s.filter);
	pj_number_classic_values(&s.filter);
	pj_for_classic_blocks(b, &s.filter) {
		if (b->test.value && b->test.value->code == (BPF_LD | BPF_LEN))
			s.length = b->test.value;
	}
	s.constraints = pj_scratch_table(&c, struct constraint, 2 * s.filter.block_count);
	path = pj_scratch_table(&c, struct frame, s.filter.block_count);
	/* What is wrong with a filter is for the compiler to say. */
	found = c.error || search(&s, path);
	pj_free_arena(&c, &c.resources.scratch);
	return found;
}
