/* SPDX-License-Identifier: GPL-2.0 */
/* The ways into a boosted program's code, and out of it by a tail call. */
#ifndef PJ_ENTRY_H
#define PJ_ENTRY_H

#include <linux/bpf.h>

#include "program.h"

/* entry.c. These need @bpf to have its original entry still. */
const char *pj_entry_obstacle(const struct bpf_prog *bpf);
void pj_leave_room_for_entry(const struct bpf_prog *bpf, struct pj_source *source);
void *pj_make_entry(const struct bpf_prog *bpf, const struct predjit_prog *prog, void **bridge);

/* tail_calls.c */
bool pj_makes_tail_calls(const struct bpf_prog *bpf);
u32 pj_find_targets(struct bpf_prog_aux *aux, u32 *ids, u32 room);
int pj_describe_tail_calls(const struct bpf_prog *bpf, struct pj_tail_call_rules *rules,
			   struct predjit_options *options);
unsigned int pj_interpreter_bridge(void *context, unsigned long count, struct bpf_prog *target);
void pj_tail_calls_exit(void);

#endif
