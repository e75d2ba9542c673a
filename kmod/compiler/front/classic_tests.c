// SPDX-License-Identifier: GPL-2.0
/* What is known of a classic filter's test, by itself or from one other. */
#include "classic.h"

/* 1 if @test always holds, 0 if it never does, and -1 if that is unknown. */
int pj_classic_outcome(const struct pj_classic_test *test)
{
	u32 may = test->value ? test->value->may & test->mask : 0;
	u32 zero = -test->first;	/* how far into the range 0 lies */

	if (zero <= test->span)
		return test->span == U32_MAX || may <= test->span - zero ? 1 : -1;
	return test->first > may || (!test->span && test->first & ~may) ? 0 : -1;
}

/* @test, or its inverse unless @holds. It must not be one that always holds. */
struct pj_classic_test pj_classic_test_if(const struct pj_classic_test *test, bool holds)
{
	struct pj_classic_test result = *test;

	if (!holds) {
		result.first += test->span + 1;
		result.span = ~test->span - 1;
	}
	return result;
}

/* Does the range of @inner lie within that of @outer? Both may wrap. */
static bool is_within(const struct pj_classic_test *inner, const struct pj_classic_test *outer)
{
	return inner->span <= outer->span &&
	       inner->first - outer->first <= outer->span - inner->span;
}

/* The outcome of @asked, given that @known, a test of the same value, holds. -1 if unknown. */
int pj_classic_implied(const struct pj_classic_test *known, const struct pj_classic_test *asked)
{
	struct pj_classic_test rest = pj_classic_test_if(asked, false);

	if (known->mask == asked->mask)
		return is_within(known, asked) ? 1 : is_within(known, &rest) ? 0 : -1;
	if (known->span)
		return -1;
	if (!(asked->mask & asked->value->may & ~known->mask))
		return (known->first & asked->mask) - asked->first <= asked->span;
	return !asked->span && (known->first ^ asked->first) & known->mask & asked->mask ? 0 : -1;
}
