/* SPDX-License-Identifier: GPL-2.0 */
/* What boost shares with its watcher. */
#ifndef BOOST_H
#define BOOST_H

#include "boost_state.h"

struct booster {
	int device;
	u64 disabled_passes;
	bool verbose, watching;
	struct table table;
	/* Not printed yet. Their error is 0 for a success, and EEXIST if there was no need. */
	struct refusals attempts;
};

/* Fills @attempt. Its error is ENOENT if the program is gone, or hidden. */
void try_boost(const struct booster *booster, u32 id, struct predjit_refusal *attempt);

/* Boosting a caller changes its targets' state, so attempts are printed once all are made. */
int queue_attempt(struct booster *booster, const struct predjit_refusal *attempt);
int print_attempts(struct booster *booster);

/* watch.c: boosts what @words name, or with none every program, until a signal ends it. */
int watch(struct booster *booster, char *const *words, u32 count);

#endif
