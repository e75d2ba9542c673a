/* SPDX-License-Identifier: GPL-2.0 */
/* What boost remembers of programs that are not boosted now. */
#ifndef PJ_HISTORY_H
#define PJ_HISTORY_H

#include <linux/predjit.h>

struct bpf_prog;

/* The kernel has one set of statistics for a program, whichever code runs. */
struct pj_times {
	struct predjit_runs original;	/* the share of the kernel's code, up to the switch */
	struct predjit_runs at_switch;	/* the whole, when the entry last changed */
};

/* ENOENT for a program of our own, ECANCELED for one that @request is to leave alone, or 0. */
int pj_check_wanted(struct bpf_prog *bpf, const struct predjit_boost *request);

void pj_note_refusal(struct bpf_prog *bpf, int error, const char *reason);
/* Forgets @bpf, and moves what is known of it to @times. */
void pj_note_boost(struct bpf_prog *bpf, struct pj_times *times);
/* A program that was unboosted @by_id is left alone by unattended requests. */
void pj_note_unboost(struct bpf_prog *bpf, const struct pj_times *times, bool by_id);

void pj_describe_times(const struct bpf_prog *bpf, const struct pj_times *times,
		       struct predjit_boosted *entry);
void pj_forget_refusals(void);
void pj_history_exit(void);

#endif
