/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_GSO_H
#define PJ_GSO_H

#include "handler.h"

/*
 * Like pj_judge_list(), for a GSO packet. After NF_STOLEN the packet is gone, and
 * the list in @segments, which may be empty, must enter the stack in its place.
 *
 * On egress the hook is the stack's first step, so segments are judged when they
 * come back to it. On ingress, taps and tc have seen the packet already. So its
 * segments have been judged, and are to skip those steps as tc's own packets do. A
 * kernel without CONFIG_NET_CLS_ACT cannot skip them, and is treated as on egress.
 */
unsigned int pj_judge_gso(struct pj_handler *first, struct sk_buff *skb, struct sk_buff **segments);

#endif
