/* SPDX-License-Identifier: GPL-2.0 */
/* Every pass, by folder. compile.c says when each runs, and which properties it needs. */
#ifndef PJ_PASSES_H
#define PJ_PASSES_H

#include "ir/ir.h"

/* analysis/ */
void pj_find_regions(struct pj_compiler *c);
void pj_find_trip_counts(struct pj_compiler *c);

/* verify/ */
void pj_verify(struct pj_compiler *c);
void pj_meter(struct pj_compiler *c);
void pj_clear_frames(struct pj_compiler *c);

/* helpers/ */
void pj_expand_helpers(struct pj_compiler *c);

/* opt/ */
void pj_clean_graph(struct pj_compiler *c);
void pj_fold_nodes(struct pj_compiler *c);
void pj_remove_identities(struct pj_compiler *c);
void pj_promote(struct pj_compiler *c);
void pj_track_packet(struct pj_compiler *c);
void pj_narrow(struct pj_compiler *c);
void pj_use_ranges(struct pj_compiler *c);
void pj_unroll(struct pj_compiler *c);
void pj_widen_loads(struct pj_compiler *c);
void pj_find_idioms(struct pj_compiler *c);
void pj_branch_on_booleans(struct pj_compiler *c);
void pj_thread_jumps(struct pj_compiler *c);
void pj_merge_branches(struct pj_compiler *c);
void pj_if_convert(struct pj_compiler *c);
void pj_hoist(struct pj_compiler *c);
void pj_copy_returns(struct pj_compiler *c);
void pj_sink(struct pj_compiler *c);
void pj_unify_compares(struct pj_compiler *c);

/* lower/ */
void pj_lower_tail_calls(struct pj_compiler *c);
void pj_lower_division(struct pj_compiler *c);
void pj_lower_unaligned(struct pj_compiler *c);
void pj_split(struct pj_compiler *c);
void pj_lower_guards(struct pj_compiler *c);
void pj_lower_globals(struct pj_compiler *c);
void pj_lower_atomics(struct pj_compiler *c);
void pj_lower_abi(struct pj_compiler *c);

/* back/ */
void pj_estimate(struct pj_compiler *c);
struct pj_mfunction *pj_select(struct pj_compiler *c);
void pj_reuse(struct pj_mfunction *f);
void pj_place_constants(struct pj_mfunction *f);
void pj_allocate(struct pj_mfunction *f);
void pj_check_allocation(struct pj_mfunction *f);
void pj_expand(struct pj_mfunction *f);
void pj_share_exits(struct pj_mfunction *f);
void pj_predicate(struct pj_mfunction *f);
void pj_lay_out(struct pj_mfunction *f);
void pj_fill_delay_slots(struct pj_mfunction *f);
void pj_finish_function(struct pj_mfunction *f);
void pj_make_image(struct pj_mfunction *first);

#endif
