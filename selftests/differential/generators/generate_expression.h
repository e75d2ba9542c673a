/* SPDX-License-Identifier: GPL-2.0 */
/* The text of random tcpdump expressions, for the packets of generate_packet(). */
#ifndef DIFFERENTIAL_GENERATE_EXPRESSION_H
#define DIFFERENTIAL_GENERATE_EXPRESSION_H

#include "generate.h"

/* In parentheses. */
void print_expression(struct rng *rng, FILE *out, u32 primitives);

/* About @terms addresses or ports, with a few other terms among or around them. */
void print_list(struct rng *rng, FILE *out, u32 terms);

#endif
