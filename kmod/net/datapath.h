/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_DATAPATH_H
#define PJ_DATAPATH_H

#include "handler.h"

/* The handlers of one device and direction, as a netfilter hook whose private data this is. */
struct pj_hook {
	struct pj_handler __rcu *first;	/* never NULL */
	/* The same, while it is alone in the list and has that fast path; otherwise NULL. */
	struct pj_handler __rcu *only_raw;
	struct pj_handler __rcu *only_classic;
	enum predjit_direction direction;
	enum predjit_header header;
	struct nf_hook_ops ops;
	struct list_head node;
	struct rcu_head rcu;
};

nf_hookfn *pj_hook_function(enum predjit_direction direction, enum predjit_header header);

/*
 * Judges a received packet that will not come by its device's netfilter hooks, if
 * that has handlers. After NF_STOLEN, the list in @segments is to go on in the
 * packet's place. It needs rcu_read_lock(), and bottom halves off.
 */
unsigned int pj_judge_received(struct sk_buff *skb, struct sk_buff **segments);

#endif
