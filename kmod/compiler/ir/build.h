/* SPDX-License-Identifier: GPL-2.0 */
/* The builder. Each new node is folded, and added at the cursor that pj_seek() sets. */
#ifndef PJ_BUILD_H
#define PJ_BUILD_H

#include "graph.h"

/* build.c */
void pj_start_builder(struct pj_compiler *c, u32 length);
void pj_seek(struct pj_compiler *c, struct pj_node *before);
void pj_seek_start(struct pj_compiler *c);
void pj_seek_end(struct pj_compiler *c, struct pj_block *b);
void pj_visit_ops(struct pj_compiler *c, enum pj_op first, enum pj_op last,
		  void (*visit)(struct pj_compiler *c, struct pj_node *n));
struct pj_node *pj_floating(struct pj_compiler *c, enum pj_op op, unsigned int bits, u64 imm);
struct pj_node *pj_parameter(struct pj_compiler *c, unsigned int index, unsigned int bits);
void pj_stop_numbering(struct pj_compiler *c);
struct pj_node *pj_finish(struct pj_compiler *c, struct pj_node *n);
void pj_update_known(struct pj_compiler *c, struct pj_node *n);
struct pj_node *pj_refold(struct pj_compiler *c, struct pj_node *n);
struct pj_node *pj_unfolded(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			    struct pj_node *b);
struct pj_node *pj_plain(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			 struct pj_node *b);
struct pj_node *pj_build(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			 struct pj_node *b);
struct pj_node *pj_plain_compare(struct pj_compiler *c, unsigned int cond, struct pj_node *a,
				 struct pj_node *b);
struct pj_node *pj_compare(struct pj_compiler *c, unsigned int cond, struct pj_node *a,
			   struct pj_node *b);
struct pj_node *pj_build_select(struct pj_compiler *c, struct pj_node *test, struct pj_node *yes,
				struct pj_node *no);
struct pj_node *pj_resize(struct pj_compiler *c, struct pj_node *n, unsigned int bits);
struct pj_node *pj_load(struct pj_compiler *c, struct pj_node *address, unsigned int size,
			unsigned int flags);
struct pj_node *pj_store(struct pj_compiler *c, struct pj_node *address, unsigned int size,
			 struct pj_node *value);
struct pj_node *pj_assume(struct pj_compiler *c, struct pj_node *value,
			  struct pj_assumption assumption);
struct pj_node *pj_call(struct pj_compiler *c, u64 address, struct pj_node *const *args,
			unsigned int count);
struct pj_node *pj_argument(struct pj_compiler *c, unsigned int index, struct pj_node *value);
void pj_pass_stored_pointers(struct pj_compiler *c, unsigned int flags);
struct pj_node *pj_result(struct pj_compiler *c, unsigned int index, unsigned int bits);
struct pj_node *pj_effect(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			  struct pj_node *b);
struct pj_node *pj_guard(struct pj_compiler *c, struct pj_node *fails, enum pj_fault kind);
struct pj_node *pj_swap_bytes(struct pj_compiler *c, struct pj_node *n, unsigned int size);
struct pj_node *pj_sign_extend(struct pj_compiler *c, struct pj_node *n, unsigned int from);
void pj_speculate(struct pj_compiler *c, struct pj_block *b, struct pj_node *n);

static inline struct pj_node *pj_const(struct pj_compiler *c, unsigned int bits, u64 value)
{
	return pj_floating(c, PJ_CONST, bits, value & pj_ones(bits));
}

static inline struct pj_node *pj_frame_pointer(struct pj_compiler *c, const struct pj_frame *frame)
{
	return pj_floating(c, PJ_FRAME, c->word_bits, frame->index);
}

/* The start of the constants or of the globals. */
static inline struct pj_node *pj_data_pointer(struct pj_compiler *c, enum pj_region region)
{
	return pj_floating(c, region == PJ_GLOBALS_REGION ? PJ_GLOBALS : PJ_CONSTANTS,
			   c->word_bits, 0);
}

/* The constant second operand of "a op value". */
static inline struct pj_node *pj_operand(struct pj_compiler *c, enum pj_op op,
					 const struct pj_node *a, u64 value)
{
	return pj_const(c, pj_is_shift(op) ? 32 : a->bits, value);
}

static inline struct pj_node *pj_build_imm(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
					   u64 value)
{
	return pj_build(c, op, a, pj_operand(c, op, a, value));
}

static inline struct pj_node *pj_plain_imm(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
					   u64 value)
{
	return pj_plain(c, op, a, pj_operand(c, op, a, value));
}

static inline struct pj_node *pj_compare_imm(struct pj_compiler *c, unsigned int cond,
					     struct pj_node *a, u64 value)
{
	return pj_compare(c, cond, a, pj_const(c, a->bits, value));
}

static inline struct pj_assumption pj_length_up_to(u32 max_length)
{
	return (struct pj_assumption){ .max_length = max_length };
}

static inline struct pj_assumption pj_start_of(enum pj_region region, u8 alignment, u8 remainder)
{
	return (struct pj_assumption){ 0, region, alignment, remainder };
}

/* transfer.c */
void pj_infer(const struct pj_node *n, struct pj_known *k);
bool pj_refine_known(struct pj_node *n);

/* fold.c, fold_compare.c, fold_load.c */
int pj_packet_field(const struct pj_compiler *c, const struct pj_node *n);
struct pj_node *pj_fold_load(struct pj_compiler *c, struct pj_node *n);
struct pj_node *pj_identity(struct pj_compiler *c, struct pj_node *n);
bool pj_has_sole_user_rules(const struct pj_node *n);
bool pj_rewrite(struct pj_compiler *c, struct pj_node *n);
bool pj_rewrite_compare(struct pj_compiler *c, struct pj_node *n);
bool pj_rewrite_select(struct pj_compiler *c, struct pj_node *n);
bool pj_morph(struct pj_compiler *c, struct pj_node *n, enum pj_op op, struct pj_node *a,
	      struct pj_node *b);

#endif
