/* SPDX-License-Identifier: GPL-2.0 */
/* What the front ends share. */
#ifndef PJ_FRONT_H
#define PJ_FRONT_H

#include "ir/ir.h"

#define PJ_WIDE_LOAD	(BPF_LD | BPF_IMM | BPF_DW)

/* Classic and extended opcodes agree on this. */
static inline unsigned int pj_access_size(unsigned int code)
{
	switch (BPF_SIZE(code)) {
	case BPF_B:
		return 1;
	case BPF_H:
		return 2;
	case BPF_W:
		return 4;
	default:
		return 8;
	}
}

/* common.c */
enum pj_op pj_alu_op(unsigned int code);
struct pj_node *pj_jump_test(struct pj_compiler *c, unsigned int code, struct pj_node *a,
			     struct pj_node *b);
struct pj_node *pj_arithmetic(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			      struct pj_node *b);
void pj_check_length(struct pj_compiler *c, u32 limit);
void pj_translate_blocks(struct pj_variables *vars, u32 length,
			 void (*translate)(struct pj_variables *vars, struct pj_block *b));

/* raw.c, classic.c, boost.c */
extern const struct pj_front_end *const pj_raw_front;
extern const struct pj_front_end *const pj_classic_front;
extern const struct pj_front_end *const pj_boost_front;

#endif
