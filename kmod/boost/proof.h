/* SPDX-License-Identifier: GPL-2.0 */
/* A compiled program that makes one helper call, to compare the expansion with the helper. */
#ifndef PJ_PROOF_H
#define PJ_PROOF_H

#include "program.h"

/* It must stay where it is from pj_compile_proof() on. Users exclude one another. */
struct pj_proof {
	struct pj_callee callee;	/* the kernel's function; it need not be proven */
	const struct pj_bpf_map *map;	/* that it takes, if any; it may be a template */
	u64 args[5];			/* they may change between runs */
	u8 constants;			/* bit N: args[N] is compiled in, and does not change */

	enum pj_outcome outcome;	/* of compiling */
	bool called_helper;		/* the last run of the expansion left its fast path */

	struct predjit_prog *prog;
	u64 result;
};

/*
 * Compiles the call for a kernel that @boost describes, whose callees and maps are ignored.
 * Returns -EOPNOTSUPP if the call was not expanded. Any other error may not happen again.
 */
int pj_compile_proof(struct pj_proof *proof, const struct pj_boost *boost);
/* Each makes the call with proof->args, under RCU and with bottom halves off. */
u64 pj_run_expansion(struct pj_proof *proof);
u64 pj_run_helper(const struct pj_proof *proof);
/* Also after pj_compile_proof() has failed. */
void pj_free_proof(struct pj_proof *proof);

enum pj_verdict { PJ_UNTRIED, PJ_PROVEN, PJ_REFUTED };

/* Keeps the @result of a proof, unless it is an error that may pass. Returns that. */
static inline int pj_keep_verdict(u8 *verdict, int result)
{
	if (result && result != -EOPNOTSUPP)
		return result;
	*verdict = result ? PJ_REFUTED : PJ_PROVEN;
	return 0;
}

#endif
