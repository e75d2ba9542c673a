/* SPDX-License-Identifier: GPL-2.0 */
/* What generated code calls and reads while it runs. */
#ifndef PJ_RUNTIME_H
#define PJ_RUNTIME_H

#include "compiler.h"

extern const struct pj_skb_layout pj_skb_layout;

void pj_get_routines(u64 routines[PJ_ROUTINE_COUNT]);
u64 pj_packet_load(u64 skb_word, u64 offset_word, u64 size_word);
u64 pj_ancillary_load(u64 skb_word, u64 which, u64 a, u64 x);

static inline void *pj_word_to_pointer(u64 word)
{
	return (void *)(unsigned long)word;
}

#endif
