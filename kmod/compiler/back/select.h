/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a family's instruction selection builds on.
 *
 * Its select() is given one node, whose users are selected and whose operands
 * are not. It makes the instructions for that node with pj_make(), in their order,
 * or names another node with the same value by pj_select_as(). It may first
 * build simpler nodes to use as operands; they are selected next.
 */
#ifndef PJ_SELECT_H
#define PJ_SELECT_H

#include "backend.h"
#include "ir/ir.h"

struct pj_selector {
	struct pj_compiler *c;
	struct pj_mfunction *f;
	struct pj_node *node;		/* the current one */
	bool done;			/* it has its instructions */
	u32 *vregs, vreg_table_size;	/* by node id */
	u32 temporary;
};

/* An instruction whose operands are still nodes. Any of them may be NULL. */
struct pj_pattern {
	u8 opcode;
	struct pj_node *arg[PJ_MAX_OPERANDS];
	union pj_immediates k;
	u8 cond;
	u8 writes, traits;		/* beyond those of the opcode */
};

#define PJ_PATTERN(...)		((struct pj_pattern){ __VA_ARGS__ })

/* Adds an instruction that computes the node @result, which is NULL if it has no result. */
#define pj_make(s, result, ...)	pj_instantiate(s, result, &PJ_PATTERN(__VA_ARGS__))

/* As a result, a new virtual register without a node. As an operand, the latest of those. */
#define PJ_TEMPORARY		(&pj_temporary)
extern struct pj_node pj_temporary;

/* select.c */
struct pj_minsn *pj_instantiate(struct pj_selector *s, struct pj_node *result,
				const struct pj_pattern *pattern);
void pj_select_as(struct pj_selector *s, struct pj_node *n, struct pj_node *same);
bool pj_fold_into_load(struct pj_selector *s, struct pj_node *n, struct pj_node *load,
		       unsigned int size, unsigned int flag);

/* match.c */

/* "a cond b". The high halves are NULL unless the values take two registers each. */
struct pj_test {
	u8 cond;
	struct pj_node *a, *b, *a_high, *b_high;
};

/* base + index + offset; never both of the last two. */
struct pj_address {
	struct pj_node *base, *index;
	s32 offset;
};

/* The value "source rotated right, and masked". */
struct pj_bitfield {
	struct pj_node *source;
	unsigned int bits, rotation;
	u64 mask;
	unsigned int low, width;	/* a run of bits equivalent to the mask, or width 0 */
	unsigned int depth;		/* the number of nodes folded into it */
};

struct pj_test pj_test_of(struct pj_compiler *c, struct pj_node *condition);
void pj_swap_test(struct pj_test *test);
bool pj_adjust_test(struct pj_compiler *c, struct pj_test *test);
void pj_adjust_to_fit(struct pj_compiler *c, struct pj_test *test,
		      bool (*fits)(const struct pj_test *test));
struct pj_address pj_address_of(struct pj_selector *s, struct pj_node *address, s32 least,
				s32 most);
bool pj_same_mask(const struct pj_bitfield *f, u64 mask);
bool pj_is_extract(const struct pj_bitfield *f);
bool pj_is_deposit(const struct pj_bitfield *f);
bool pj_match_bitfield(struct pj_node *n, bool (*fits)(const struct pj_bitfield *f),
		       struct pj_bitfield *f);
struct pj_node *pj_match_insert(struct pj_node *n, bool (*fits)(const struct pj_bitfield *f),
				struct pj_bitfield *f);
struct pj_node *pj_low_sum(const struct pj_node *high);
unsigned int pj_update_opcode(const struct pj_node *atomic, const u8 opcodes[4]);
struct pj_node *pj_swap_by_shifts(struct pj_compiler *c, const struct pj_node *n);
struct pj_node *pj_multiply_by_shifts(struct pj_compiler *c, const struct pj_node *n,
				      unsigned int extra);

static inline bool pj_is_s16(const struct pj_node *n)
{
	return pj_is_const(n) && pj_fits_s16(pj_signed_imm(n));
}

static inline unsigned int pj_by_width(const struct pj_node *n, unsigned int word,
				       unsigned int doubleword)
{
	return n->bits == 32 ? word : doubleword;
}

/* Is @n an @op with one use, so that folding it into its user removes it? */
static inline bool pj_is_foldable(const struct pj_node *n, enum pj_op op)
{
	return n->op == op && n->uses == 1;
}

/* If so, two immediates are cheaper than loading this long constant into a register. */
static inline bool pj_is_rarely_used(const struct pj_selector *s, const struct pj_node *constant)
{
	return !s->node->block->loop && constant->uses < 3;
}

static inline bool pj_is_not(const struct pj_node *n)
{
	return n->op == PJ_XOR && pj_is(n->arg[1], -1);
}

static inline bool pj_has(const struct pj_selector *s, enum pj_feature feature)
{
	return s->c->target->features & feature;
}

#endif
