/* SPDX-License-Identifier: GPL-2.0 */
/* Linux's test harness, beside our own headers, which define one macro of the same name. */
#ifndef HARNESS_H
#define HARNESS_H

#include "support.h"

#undef __printf
#include "kselftest_harness.h"

/* An emulated ARM can take long to free the programs of earlier tests. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300

#define EXPECT_CONTAINS(text, words) do {				\
	const char *__text = (text);					\
									\
	EXPECT_TRUE(!!strcasestr(__text, words))			\
		TH_LOG("\"%s\" lacks \"%s\"", __text, words);		\
} while (0)

#endif
