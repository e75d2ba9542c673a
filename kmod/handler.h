/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_HANDLER_H
#define PJ_HANDLER_H

#include <linux/netfilter.h>
#include <linux/predjit.h>

/* A program with an action and counters. */
struct pj_handler;

struct pj_handler *pj_handler_create(struct predjit_prog *prog,
				     const struct predjit_attach *attach);
/* Frees a handler once the packets that are in it have left. */
void pj_handler_retire(struct pj_handler *handler);
void pj_handler_describe(const struct pj_handler *handler, struct predjit_hook *entry);
/* All handlers must have been retired. */
void pj_handlers_exit(void);

/*
 * Netfilter hooks, whose private data is the address of an RCU pointer to a
 * handler. The first is for packets whose link header has been pulled.
 */
nf_hookfn pj_handle_pulled, pj_handle_whole;

#endif
