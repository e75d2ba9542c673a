/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a CPU family provides, and the shared pieces that it builds on.
 *
 * A back end selects machine nodes: an instruction word with its register
 * fields still empty, and a form that says where those fields are. Shared code
 * allocates registers, fills the fields, and arranges the resulting words.
 */
#ifndef PJ_BACKEND_H
#define PJ_BACKEND_H

#include "ir/ir.h"

enum pj_trait {
	PJ_LOADS	= BIT(0),
	PJ_STORES	= BIT(1),
	PJ_SETS_FLAGS	= BIT(2),
	PJ_READS_FLAGS	= BIT(3),
	PJ_COMPARES	= BIT(4),	/* sets flags from its operands, and nothing else */
	PJ_FIRST_FIELD	= BIT(5),	/* a compare that cannot choose its flags */
	PJ_ORDERED	= BIT(6),	/* shares hidden state with its neighbour */
	PJ_USES_SCRATCH	= BIT(7),
	PJ_RETRIES	= BIT(8),	/* an atomic update's loop, which must stay whole */

	/* Only on words */
	PJ_TRANSFERS	= BIT(9),	/* a branch, jump, call or return */
	PJ_CONDITIONAL	= BIT(10),
	PJ_CALLS	= BIT(11),
	PJ_LINKED	= BIT(12),	/* pj_link() puts its address in */
	PJ_LITERAL	= BIT(13),	/* loads its address field from a pool */
	PJ_EMPTY_SLOT	= BIT(14),
};

/* An instruction may be two words, kept in one u64. This moves bits to the second. */
#define PJ_SECOND(bits)	((u64)(bits) << 32)

/* The place of a field that starts at bit @shift of the first word. */
#define PJ_AT(shift)	BIT_ULL(shift)

/* An operand here is in no field: it is what the result's register holds beforehand. */
#define PJ_TIED_ARG	3

/* Each field is the sum of its places, so multiplying by a register's number fills them all. */
struct pj_form {
	u64 result, arg[PJ_MAX_ARGS], flags;
	bool two_words;
	u32 middle;			/* a fixed word between the two */
	bool early;			/* the result may not share an operand's register */
	u32 flip;			/* inverts a conditional move of arg[1] */
};

/* An instruction whose register fields are still empty. */
struct pj_instruction {
	u8 form;
	u16 traits;
	u64 word;
	struct pj_node *arg[PJ_MAX_ARGS];
};

#define PJ_INSN(form, traits, word, ...) \
	(&(struct pj_instruction){ form, traits, word, { __VA_ARGS__ } })

/* An encoded instruction. */
struct pj_word {
	struct pj_word *prev, *next;
	struct pj_block *target;	/* of a branch or jump */
	u64 address;			/* a callee, a literal, or an offset into the target */
	u32 bits;
	u32 reads, writes;		/* registers */
	u32 insn;			/* the bytecode that it came from */
	u16 traits;			/* enum pj_trait */
	u16 readable;			/* as in its node */
};

struct pj_backend {
	void (*describe)(const struct pj_target *target, struct pj_cpu *cpu);

	/* Turns @n into an instruction, or replaces it by simpler nodes. */
	void (*select)(struct pj_compiler *c, struct pj_node *n);
	const struct pj_form *forms;
	/* Optional: makes @producer set the first flags as @compare's user needs them. */
	bool (*absorb)(struct pj_compiler *c, const struct pj_node *compare,
		       struct pj_node *producer);
	/* Optional: does @n give just what its first operand's instruction did? */
	bool (*is_redundant)(const struct pj_node *n);

	/* These append words with pj_put(). */
	void (*constant)(struct pj_compiler *c, unsigned int reg, u64 value, unsigned int bits);
	void (*move)(struct pj_compiler *c, unsigned int to, unsigned int from);
	void (*stack_access)(struct pj_compiler *c, unsigned int reg, u32 offset, bool store);
	void (*call)(struct pj_compiler *c, u64 address);
	/* Optional: the loop of the selected atomic @n, which fetches nothing. */
	void (*update)(struct pj_compiler *c, const struct pj_node *n);
	u32 (*prologue)(struct pj_compiler *c);		/* returns the frame's size */
	void (*epilogue)(struct pj_compiler *c, bool returns);

	/* Optional: @word, done only if @branch would be taken; or 0. */
	u32 (*conditional)(u32 word, u32 branch);
	/* Needed if compares can be conditional: do flags that take @first take @second too? */
	bool (*implies)(u32 first, u32 second);
	/* Optional: the last changes, once the blocks are in their final order. */
	void (*finish)(struct pj_compiler *c);
	u32 (*invert)(u32 branch);
	/* Sets a branch's or jump's distance in bytes. Returns false if it is too far. */
	bool (*aim)(u32 *word, s32 distance);
	/* Completes a call or far jump that lies @at that address. */
	u32 (*link)(u32 word, u64 at, u64 target);
	u32 jump, far_jump, trap;
	u32 bare_return;		/* from where there is no frame */
};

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
struct pj_field {
	struct pj_node *source;
	unsigned int bits, rotation;
	u64 mask;
	unsigned int low, width;	/* a run of bits that would do as the mask, or width 0 */
	unsigned int depth;		/* the nodes that it stands for */
};

static inline bool pj_fits_s16(s64 value)
{
	return value == (s16)value;
}

static inline bool pj_fits_word(s64 value)
{
	return value == (s32)value;
}

static inline bool pj_is_s16(const struct pj_node *n)
{
	return pj_is_const(n) && pj_fits_s16(pj_signed_imm(n));
}

static inline u32 pj_by_width(const struct pj_node *n, u32 word, u32 doubleword)
{
	return n->bits == 32 ? word : doubleword;
}

/* Could @n be folded into its user, and then be gone? */
static inline bool pj_is_sole(const struct pj_node *n, enum pj_op op)
{
	return n->op == op && n->uses == 1;
}

/* Is a long constant better taken in two immediate parts here, than kept in a register? */
static inline bool pj_is_occasional(const struct pj_compiler *c, const struct pj_node *constant)
{
	return !c->block->loop && constant->uses < 3;
}

static inline bool pj_is_not(const struct pj_node *n)
{
	return n->op == PJ_XOR && pj_is(n->arg[1], -1);
}

static inline bool pj_has(const struct pj_compiler *c, enum pj_feature feature)
{
	return c->target->features & feature;
}

struct pj_test pj_test_of(struct pj_compiler *c, struct pj_node *condition);
void pj_mirror_test(struct pj_test *test);
bool pj_nudge_test(struct pj_compiler *c, struct pj_test *test);
void pj_nudge_to_fit(struct pj_compiler *c, struct pj_test *test,
		     bool (*fits)(const struct pj_test *test));
struct pj_address pj_address_of(struct pj_compiler *c, struct pj_node *address, s32 least,
				s32 most);
bool pj_field_allows(const struct pj_field *f, u64 mask);
bool pj_is_extract(const struct pj_field *f);
bool pj_is_deposit(const struct pj_field *f);
bool pj_match_field(struct pj_node *n, bool (*fits)(const struct pj_field *field),
		    struct pj_field *field);
struct pj_node *pj_match_insert(struct pj_node *n, bool (*fits)(const struct pj_field *field),
				struct pj_field *field);
struct pj_node *pj_low_sum(struct pj_compiler *c, struct pj_node *high);
bool pj_absorb_in_load(struct pj_compiler *c, struct pj_node *n, struct pj_node *load,
		       unsigned int size, unsigned int flag);

/* select.c */
void pj_use(struct pj_node *n, const struct pj_instruction *instruction);
void pj_use_update(struct pj_node *n, unsigned int form, unsigned int traits, const u32 opcodes[4]);
struct pj_node *pj_insert(struct pj_compiler *c, unsigned int bits,
			  const struct pj_instruction *instruction);
struct pj_node *pj_swap_by_shifts(struct pj_compiler *c, const struct pj_node *n);
struct pj_node *pj_multiply_by_shifts(struct pj_compiler *c, const struct pj_node *n,
				      unsigned int budget);

/* wrap.c */
struct pj_block *pj_prologue_block(struct pj_compiler *c);

/* words.c */
struct pj_word *pj_put(struct pj_compiler *c, u32 bits, u32 writes, u32 reads, unsigned int traits);
struct pj_word *pj_put_transfer(struct pj_compiler *c, u32 bits, u32 writes, u32 reads,
				unsigned int traits);
void pj_put_stack_access(struct pj_compiler *c, u32 bits, unsigned int reg, bool store);
struct pj_word *pj_copy_word(struct pj_compiler *c, const struct pj_word *w);
void pj_link_word(struct pj_block *b, struct pj_word *after, struct pj_word *w);
void pj_unlink_word(struct pj_block *b, struct pj_word *w);
unsigned int pj_count_words(const struct pj_block *b, unsigned int limit);
unsigned int pj_constant_cost(struct pj_compiler *c, u64 value, unsigned int bits);
bool pj_is_near(const struct pj_compiler *c, u64 address, u32 reach);
bool pj_join_words(struct pj_compiler *c, struct pj_block *b);
void pj_skip_empty_blocks(struct pj_compiler *c);
void pj_save_registers(struct pj_compiler *c, u32 registers, s32 top, bool save);

/* Is @w a jump or return that control never comes back from? */
static inline bool pj_ends_flow(const struct pj_word *w)
{
	return (w->traits & (PJ_TRANSFERS | PJ_CONDITIONAL | PJ_CALLS)) == PJ_TRANSFERS;
}

/* How likely control is to leave its block by @e, out of PJ_CERTAIN. */
static inline u32 pj_edge_chance(const struct pj_edge *e)
{
	const struct pj_block *b = e->from;

	if (!pj_forks(b))
		return PJ_CERTAIN;
	return pj_is_true_edge(e) ? b->chance : PJ_CERTAIN - b->chance;
}

static inline u32 pj_edge_frequency(const struct pj_edge *e)
{
	return (u64)e->from->frequency * pj_edge_chance(e) / PJ_CERTAIN;
}

static inline bool pj_leaves_loop(const struct pj_edge *e)
{
	return e->from->loop && !pj_in_loop(e->to, e->from->loop);
}

static inline bool pj_turns_cold(const struct pj_edge *e)
{
	return e->to->cold && !e->from->cold;
}

#define pj_for_layout(b, c)	for ((b) = (c)->entry; (b) && pj_work(c, 1); (b) = (b)->follower)
#define pj_for_words(w, b)	for ((w) = (b)->first_word; (w); (w) = (w)->next)

#endif
