/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What an expansion is written with. It builds its fast path at the cursor, like straight-line
 * code with gotos, and ends each path with pj_give(). One that returns any outcome but
 * PJ_EXPANDED must have built only pure nodes, and its call stays.
 */
#ifndef PJ_EXPANSION_H
#define PJ_EXPANSION_H

#include "ir/ir.h"

#define PJ_HELPER_ARGS	5
#define PJ_LABEL_VALUES	2
#define PJ_MAP_CHOICES	4

struct pj_expansion {
	struct pj_compiler *c;
	const struct pj_boost *boost;
	struct pj_node *call;
	struct pj_node *arguments[PJ_HELPER_ARGS];	/* the PJ_ARGUMENT nodes */
	/* Their values, as wide as their types. A pointer to memory may have 64 bits on any CPU. */
	struct pj_node *args[PJ_HELPER_ARGS];
	const struct pj_bpf_map *map;	/* the first argument or its template, if that is known */
	bool fills_output;		/* an expansion sets this if the helper does, even on failure */

	/* Private to expansion.c */
	struct pj_block *slow, *join;
	struct pj_node *result;
};

/* A place to go to. Each goto gives its values, and the code that follows reads them here. */
struct pj_label {
	struct pj_block *block;
	struct pj_node *values[PJ_LABEL_VALUES];
};

struct pj_goto_values {
	struct pj_node *values[PJ_LABEL_VALUES];
};

/* expansion.c */
void pj_begin_expansion(struct pj_expansion *x);
void pj_end_expansion(struct pj_expansion *x, bool expanded);
struct pj_label pj_new_label(struct pj_expansion *x, unsigned int bits0, unsigned int bits1);
void pj_resume_at(struct pj_expansion *x, const struct pj_label *label);
void pj_branch_to(struct pj_expansion *x, struct pj_node *test, const struct pj_label *label,
		  struct pj_goto_values given);
void pj_give_if(struct pj_expansion *x, struct pj_node *test, struct pj_node *result);
void pj_call_helper_if(struct pj_expansion *x, struct pj_node *test);

/* In each of these, a NULL test always holds, and then ends the path. */
#define pj_goto_if(x, test, label, ...) \
	pj_branch_to(x, test, label, (struct pj_goto_values){ { __VA_ARGS__ } })
#define pj_goto(x, label, ...)	pj_goto_if(x, NULL, label, __VA_ARGS__)
#define pj_give(x, result)	pj_give_if(x, NULL, result)

/* Accounts for more instructions, so that the limits on work and memory grow with them. */
static inline void pj_grow(struct pj_compiler *c, u32 instructions)
{
	c->growth += instructions;
	c->resources.program_size += instructions;
}

/* memory.c */
struct pj_node *pj_load_field(struct pj_compiler *c, struct pj_node *object, int offset,
			      unsigned int size);
void pj_store_field(struct pj_compiler *c, struct pj_node *object, int offset, unsigned int size,
		    struct pj_node *value);
struct pj_node *pj_load_bytes(struct pj_compiler *c, struct pj_node *address, int offset,
			      unsigned int size, unsigned int flags);
struct pj_node *pj_object(struct pj_compiler *c, struct pj_node *address);

/* One side of a copy. */
struct pj_span {
	struct pj_node *address;
	u8 alignment;			/* if it is more than the optimiser can see; else 0 */
	u16 flags;			/* enum pj_access_flag */
};

void pj_copy(struct pj_compiler *c, struct pj_span to, struct pj_span from, unsigned int size);

static inline struct pj_node *pj_load_pointer(struct pj_compiler *c, struct pj_node *object,
					      int offset)
{
	return pj_load_field(c, object, offset, c->word_bits / 8);
}

/* An argument as it was before the front end truncated it. */
static inline struct pj_node *pj_untruncated(struct pj_node *value)
{
	return value->op == PJ_TRUNC ? value->arg[0] : value;
}

static inline struct pj_node *pj_null(struct pj_compiler *c)
{
	return pj_const(c, c->word_bits, 0);
}

/* Is any bit of @mask set in @value? */
static inline struct pj_node *pj_has_any(struct pj_compiler *c, struct pj_node *value, u64 mask)
{
	return pj_compare_imm(c, PJ_NE, pj_build_imm(c, PJ_AND, value, mask), 0);
}

static inline struct pj_node *pj_has_none(struct pj_compiler *c, struct pj_node *value, u64 mask)
{
	return pj_compare_imm(c, PJ_EQ, pj_build_imm(c, PJ_AND, value, mask), 0);
}

/* trace.c */
const struct pj_bpf_map *pj_find_map(const struct pj_boost *boost, struct pj_node *value);
unsigned int pj_find_map_choices(const struct pj_boost *boost, struct pj_node *value,
				 const struct pj_bpf_map *choices[PJ_MAP_CHOICES]);
void pj_mark_insertion_cold(struct pj_compiler *c, struct pj_block *b, const struct pj_bpf_map *map);

/* maps.c */
enum pj_outcome pj_expand_lookup(struct pj_expansion *x);
enum pj_outcome pj_expand_update(struct pj_expansion *x);

/* hash.c and trie.c. They give NULL for a missing key, and go on with what they found. */
struct pj_node *pj_find_hash_element(struct pj_expansion *x);
struct pj_node *pj_find_trie_value(struct pj_expansion *x);

/* system.c */
struct pj_node *pj_current_task(struct pj_expansion *x);
struct pj_node *pj_this_cpu_pointer(struct pj_expansion *x, struct pj_node *pointer);
enum pj_outcome pj_expand_this_cpu_ptr(struct pj_expansion *x);
enum pj_outcome pj_expand_cpu_number(struct pj_expansion *x);
enum pj_outcome pj_expand_current_task(struct pj_expansion *x);
enum pj_outcome pj_expand_jiffies(struct pj_expansion *x);

/* redirect.c */
enum pj_outcome pj_expand_redirect(struct pj_expansion *x);
enum pj_outcome pj_expand_redirect_map(struct pj_expansion *x);

#endif
