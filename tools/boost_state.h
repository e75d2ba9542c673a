/* SPDX-License-Identifier: GPL-2.0 */
/* What the module says of the kernel's programs, and the words and cells for it. */
#ifndef BOOST_STATE_H
#define BOOST_STATE_H

#include "loaded.h"
#include "output.h"

#define PROGRAM_COLUMNS { "id", 5 }, { "name", 15 }, { "type", 13 }, { "before", 11 }
#define OUTCOME_COLUMNS PROGRAM_COLUMNS, { "outcome", 9 }, { "reason", 0 }

/* The caller frees the entries, also after a failure. */
struct boosts {
	struct predjit_boosted *entries;
	int count;
};

struct refusals {
	struct predjit_refusal *entries;
	int count;
};

int read_boosts(int device, struct boosts *boosts);
int read_refusals(int device, struct refusals *refusals);

/* NULL if program @id is not boosted. */
const struct predjit_boosted *find_boost(const struct boosts *boosts, u32 id);

/* Like find_programs(), but only those that are boosted count. */
int find_boosted(int device, const char *word, struct id_set *set);

/* tail_calls.c. Sets PREDJIT_BYPASS_TAIL_CALL, which the module cannot. */
int find_bypassing_tail_calls(int device, struct boosts *boosts);

/* Why the kernel's code runs although the program is boosted, or NULL. */
const char *bypass_reason(const struct predjit_boosted *boost);
const char *refusal_reason(const struct predjit_refusal *refusal);
const char *type_name(u32 type);

/* Fills PROGRAM_COLUMNS. */
void cells_for_program(struct table *table, u32 id, const char *name, u32 type, bool was_jited);

#endif
