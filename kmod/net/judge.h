/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_JUDGE_H
#define PJ_JUDGE_H

#include "handler.h"

#define PJ_NO_MEMORY	"there is no memory for a copy"

/* Compiles and allocates what pj_judge() needs for this program. It sleeps. */
int pj_judge_prepare(struct predjit_prog *prog);
/* No packet may still be in a handler. */
void pj_judge_exit(void);

/*
 * These run one handler, or a list until one drops the packet. They count each
 * outcome and return the verdict. Bottom halves must be off.
 */
unsigned int pj_judge(struct pj_handler *handler, struct sk_buff *skb);
unsigned int pj_judge_list(struct pj_handler *first, struct sk_buff *skb);

#endif
