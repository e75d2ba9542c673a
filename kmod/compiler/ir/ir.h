/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The intermediate form: SSA over a graph of blocks. A phi's operands ride on
 * the edges that enter its block, so an edge can be moved without touching any
 * phi. The same nodes carry machine instructions after selection.
 */
#ifndef PJ_IR_H
#define PJ_IR_H

#include "cpu.h"
#include "ops.h"
#include "predicate.h"

/* PJ_ASSUME's imm: the length of the packet or buffer, or a pointer to a region's base. */
#define PJ_BUFFER_LENGTH	0
#define PJ_ANY_LENGTH		BIT(8)
#define PJ_PROMISE(region, alignment, remainder) ((region) | (alignment) << 8 | (remainder) << 16)

enum pj_node_flag {
	PJ_SIGN_EXTENDS	= BIT(0),	/* load */
	PJ_REVERSED	= BIT(1),	/* load: swaps the bytes */
	PJ_IMMUTABLE	= BIT(2),	/* load: of memory that nothing writes meanwhile */
	PJ_UNALIGNED	= BIT(3),	/* load, store: needs the back end's special form */
	PJ_ALIGNED	= BIT(4),	/* load, store: whatever the facts say */
	PJ_UNVERIFIED	= BIT(5),	/* load: stays even if unused, as it may yet fail */
	PJ_LIVE		= BIT(6),	/* only within pj_tidy() */
};

#define PJ_MAX_ARGS	4
#define PJ_CALL_ARGS	10		/* five arguments of two words */
#define PJ_NO_REG	0xff

struct pj_node {
	u8 op;				/* enum pj_op */
	u8 bits;			/* of the result: 32, 64, or 0 without one */
	u8 argc;			/* any of them may be NULL */
	u8 flags;			/* enum pj_node_flag */
	u8 cond;			/* enum pj_cond */
	u8 size;			/* of a memory access, in bytes */
	u8 depth;			/* of the call that the node came from */
	u8 form;			/* machine: index into the back end's forms */
	u16 traits;			/* machine: enum pj_trait */
	u16 regions;			/* that the verifier lets an access touch */
	u16 readable;			/* bytes of the packet that a branch has, or a load needs */
	u8 reg, arg_reg[PJ_MAX_ARGS];
	u8 field;			/* machine: which flags it sets or reads */
	u16 variable;			/* see variables.c; 0 for none */
	u32 id;
	u32 uses;			/* exact after pj_tidy(), then a guess */
	u32 insn;			/* the bytecode that it came from */
	u32 position;
	u64 imm;
	struct pj_node **arg;
	struct pj_node *prev, *next;
	struct pj_block *block;		/* NULL for constants and other floating nodes */
	struct pj_node *replacement;
	struct pj_node *chain;
	union {				/* the running pass's own; NULL when it starts */
		struct pj_node *twin;
		void *data;
	};
	const struct pj_callee *callee;
	struct pj_node *own_args[PJ_MAX_ARGS];
	struct pj_fact fact;		/* holds wherever the node can be used */
};

struct pj_list {
	struct pj_node *first, *last;
};

struct pj_edge {
	struct pj_block *from, *to;
	struct pj_edge *next, **link;	/* among those that enter @to */
	struct pj_node **values;	/* by phi */
	u32 capacity;
};

struct pj_loop {
	struct pj_block *header;
	struct pj_loop *parent;
	u32 depth;
	u32 last;			/* the highest index of its blocks */
	u32 length;			/* bytecode instructions, inner loops' included */
	u32 hoisted;			/* values that the running pass has moved out */
	void *data;
};

#define PJ_UNBOUNDED	U32_MAX
#define PJ_CERTAIN	256		/* as a chance */

struct pj_block {
	struct pj_list phis, body;	/* the body ends in a jump, branch or exit */
	struct pj_edge out[2];
	struct pj_edge *in;
	u32 in_count;
	u32 phi_slots;
	u32 id;
	u32 length;			/* bytecode instructions */
	u32 max_turns;			/* header: back edges taken each time it is entered */
	struct pj_block *counter;	/* header: whose test fails on just that turn, if any */
	u32 frequency;
	u16 chance;			/* of out[0] */
	bool cold;

	/* From pj_order() */
	bool irreducible;		/* entered from a later block that it does not dominate */
	u32 index, last_dominated;
	u32 visit;
	struct pj_block *idom;
	struct pj_loop *loop;		/* the innermost */

	void *data;			/* the running pass's own; NULL when it starts */

	/* From encoding on */
	struct pj_word *first_word, *last_word, *branch;
	struct pj_block *follower;
	u32 offset;
};

struct pj_arena {
	struct pj_chunk *chunks;
	u8 *free;
	size_t left, stride;
};

struct pj_compiler {
	const struct pj_request *request;
	const struct pj_target *target;
	const struct pj_backend *backend;
	struct pj_cpu cpu;
	struct pj_image *image;
	unsigned int word_bits;
	bool usual;			/* the version for well-placed packets */
	bool needs_twin;		/* the program's other version must be compiled too */
	int error;			/* the first; once set, passes wind up */

	struct pj_arena lasting;
	struct pj_arena scratch;	/* emptied after each pass */
	struct pj_arena shape;		/* emptied by pj_order() */
	size_t memory;
	u32 length;			/* instructions after inlining; the limits grow with it */
	u64 work, next_pause;

	struct pj_block *entry;
	struct pj_block **blocks;	/* each after its dominators and forward predecessors */
	u32 block_count, blocks_made, nodes_made, visit;
	bool has_loops;
	bool changed, reshaped;		/* nodes or edges, since pj_tidy() */
	bool simple;			/* nothing has changed since "simplify" */
	struct pj_node *retired, *spare;

	/* The builder */
	struct pj_block *block;
	struct pj_node *before;		/* NULL for the block's end */
	u32 insn, position;
	u8 depth;
	bool numbering;			/* nodes are being visited in order */
	bool uncounted;			/* a new node's users are still to come */
	struct pj_node **floating, **numbers;
	u32 floating_mask, numbers_mask;

	/* The part of each bytecode frame that is kept in memory, from r10 */
	struct pj_extent {
		s32 low, high;
	} frames[PJ_MAX_CALL_DEPTH];
	unsigned int frame_count;

	/* The native frame, from the stack pointer up: outgoing, locals, spills, saved */
	u32 frame_bytes;
	u32 used_regs;
	bool makes_calls;
	struct pj_block *twin;		/* where the general version will start */
	bool split, selected, allocated, encoded;	/* how far compiling has come */
};

#define pj_for_blocks(b, c) \
	for (u32 __i = 0; __i < (c)->block_count && ((b) = (c)->blocks[__i], pj_work(c, 1)); __i++)
#define pj_for_blocks_reverse(b, c) \
	for (u32 __i = (c)->block_count; __i-- && ((b) = (c)->blocks[__i], pj_work(c, 1));)
#define pj_for_in(e, b)		for ((e) = (b)->in; (e); (e) = (e)->next)
#define pj_for_out(e, b)	for ((e) = (b)->out; (e) < (b)->out + 2 && (e)->to; (e)++)

/* The node at hand may be removed or moved, and others added before it. */
#define pj_for_list(n, start, step) \
	for (struct pj_node *__n = (start); ((n) = __n) && (__n = (n)->step, true);)
#define pj_for_phis(n, b)		pj_for_list(n, (b)->phis.first, next)
#define pj_for_body(n, b)		pj_for_list(n, (b)->body.first, next)
#define pj_for_body_reverse(n, b)	pj_for_list(n, (b)->body.last, prev)
#define pj_for_args(slot, n) \
	for ((slot) = (n)->arg; ((slot) = pj_next_arg(n, slot)); (slot)++)

static inline struct pj_node **pj_next_arg(const struct pj_node *n, struct pj_node **slot)
{
	for (; slot < n->arg + n->argc; slot++) {
		if (*slot)
			return slot;
	}
	return NULL;
}

static inline u32 pj_mix(u32 hash, u32 value)
{
	hash = (hash ^ value) * 0x9e3779b1;
	return hash ^ hash >> 15;
}

/* resources.c */
void *pj_alloc(struct pj_compiler *c, struct pj_arena *arena, size_t size);
void *pj_table(struct pj_compiler *c, struct pj_arena *arena, size_t count, size_t size);
void pj_empty(struct pj_compiler *c, struct pj_arena *arena);
bool pj_pause(struct pj_compiler *c);
void pj_check_frame_size(struct pj_compiler *c, u32 bytes);
__printf(4, 5) void pj_refuse(struct pj_compiler *c, int error, u32 insn, const char *format, ...);

#define pj_scratch(c, type)		((type *)pj_alloc(c, &(c)->scratch, sizeof(type)))
#define pj_scratch_table(c, type, count) ((type *)pj_table(c, &(c)->scratch, count, sizeof(type)))

/* Accounts for some work. Returns false once compiling has failed. */
static inline bool pj_work(struct pj_compiler *c, u32 amount)
{
	c->work += amount;
	return c->work < c->next_pause || pj_pause(c);
}

/* graph.c */
struct pj_node *pj_new_node(struct pj_compiler *c, enum pj_op op, unsigned int bits);
struct pj_node *pj_copy_node(struct pj_compiler *c, const struct pj_node *n);
void pj_recycle(struct pj_compiler *c, struct pj_node *n);
void pj_set_args(struct pj_node *n, struct pj_node *a, struct pj_node *b, struct pj_node *third);
void pj_make_room_for_call(struct pj_compiler *c, struct pj_node *n);
void pj_link_node(struct pj_block *b, struct pj_node *before, struct pj_node *n);
void pj_unlink_node(struct pj_node *n);
void pj_move_node(struct pj_block *b, struct pj_node *before, struct pj_node *n);
void pj_replace(struct pj_compiler *c, struct pj_node *n, struct pj_node *by);
void pj_remove(struct pj_compiler *c, struct pj_node *n);
void pj_resolve_args(struct pj_node *n);
bool pj_uses(const struct pj_node *n, const struct pj_node *value);
struct pj_block *pj_new_block(struct pj_compiler *c);
struct pj_node *pj_new_phi(struct pj_compiler *c, struct pj_block *b, unsigned int bits);
void pj_set_value(struct pj_compiler *c, struct pj_edge *e, const struct pj_node *phi,
		  struct pj_node *value);
void pj_connect(struct pj_compiler *c, struct pj_edge *e, struct pj_block *to);
void pj_connect_like(struct pj_compiler *c, struct pj_edge *e, const struct pj_edge *model);
void pj_take_edges(struct pj_compiler *c, struct pj_block *b, struct pj_block *from);
bool pj_same_destination(const struct pj_edge *a, const struct pj_edge *b);
void pj_end_with_jump(struct pj_compiler *c, struct pj_block *b, const struct pj_edge *like);
struct pj_block *pj_split_edge(struct pj_compiler *c, struct pj_edge *e);
void pj_join_blocks(struct pj_compiler *c, struct pj_block *b);

static inline struct pj_node *pj_resolve(struct pj_node *n)
{
	while (n->replacement)
		n = n->replacement;
	return n;
}

static inline struct pj_node *pj_value(const struct pj_edge *e, const struct pj_node *phi)
{
	return pj_resolve(e->values[(u32)phi->imm]);
}

static inline struct pj_edge *pj_other_edge(const struct pj_edge *e)
{
	return &e->from->out[e == e->from->out];
}

static inline bool pj_is_const(const struct pj_node *n)
{
	return n->op == PJ_CONST;
}

static inline bool pj_is(const struct pj_node *n, u64 value)
{
	return pj_is_const(n) && n->imm == (value & pj_mask(n->bits));
}

/* Is @n "x op constant"? */
static inline bool pj_with_const(const struct pj_node *n, enum pj_op op)
{
	return n->op == op && pj_is_const(n->arg[1]);
}

static inline s64 pj_signed_imm(const struct pj_node *constant)
{
	return pj_signed(constant->imm, constant->bits);
}

static inline bool pj_is_pure(const struct pj_node *n)
{
	return pj_ops[n->op].traits & PJ_PURE;
}

static inline bool pj_is_cheap(const struct pj_node *n)
{
	return (pj_ops[n->op].traits & (PJ_PURE | PJ_COSTLY)) == PJ_PURE;
}

static inline bool pj_has_effect(const struct pj_node *n)
{
	return pj_ops[n->op].traits & PJ_EFFECT || n->flags & PJ_UNVERIFIED ||
	       (n->op == PJ_MACHINE && (!n->bits || n->traits));
}

static inline bool pj_promises_length(const struct pj_node *n)
{
	return n->op == PJ_ASSUME && (u8)n->imm == PJ_NOWHERE;
}

static inline bool pj_is_access(const struct pj_node *n)
{
	return n->op == PJ_LOAD || n->op == PJ_STORE || n->op == PJ_ATOMIC;
}

/* Can nothing but this program change the memory that @n accesses? */
static inline bool pj_is_private(const struct pj_compiler *c, const struct pj_node *n)
{
	const struct pj_fact *address = &n->arg[0]->fact;

	return c->request->door == PJ_DOOR_RAW || n->flags & PJ_IMMUTABLE || address->base ||
	       address->regions == BIT(PJ_PACKET);
}

/* The kernel lets a program that it has rewritten go a little deeper. */
#define PJ_DEEPEST_FRAME (PJ_FRAME_SIZE + 64)

static inline int pj_frame_size(const struct pj_compiler *c)
{
	return c->request->door == PJ_DOOR_BOOST ? PJ_DEEPEST_FRAME : PJ_FRAME_SIZE;
}

/* order.c */
void pj_order(struct pj_compiler *c);
struct pj_block *pj_common_dominator(struct pj_compiler *c, struct pj_block *a,
				     const struct pj_block *b);
bool pj_in_loop(const struct pj_block *b, const struct pj_loop *loop);
struct pj_edge *pj_loop_entry(const struct pj_loop *loop);

static inline bool pj_dominates(const struct pj_block *a, const struct pj_block *b)
{
	return a->index <= b->index && b->index <= a->last_dominated;
}

static inline bool pj_is_back_edge(const struct pj_edge *e)
{
	return e->to->index <= e->from->index;
}

static inline bool pj_is_header(const struct pj_block *b)
{
	return b->loop && b->loop->header == b;
}

/* The block before @loop to move work to, unless that lies in another loop. */
static inline struct pj_block *pj_preheader(const struct pj_loop *loop)
{
	return loop->header->idom->loop == loop->parent ? loop->header->idom : NULL;
}

static inline bool pj_is_invariant(const struct pj_node *n, const struct pj_loop *loop)
{
	return !n->block || !pj_in_loop(n->block, loop);
}

/* tidy.c */
void pj_tidy(struct pj_compiler *c);

/* build.c */
void pj_start_builder(struct pj_compiler *c);
void pj_seek(struct pj_compiler *c, struct pj_node *before);
void pj_seek_end(struct pj_compiler *c, struct pj_block *b);
struct pj_node *pj_floating(struct pj_compiler *c, enum pj_op op, unsigned int bits, u64 imm);
struct pj_node *pj_argument(struct pj_compiler *c, unsigned int index);
struct pj_node *pj_raw_argument(struct pj_compiler *c, unsigned int index);
struct pj_node *pj_number(struct pj_compiler *c, struct pj_node *n);
void pj_stop_numbering(struct pj_compiler *c);
struct pj_node *pj_finish(struct pj_compiler *c, struct pj_node *n);
struct pj_node *pj_refold(struct pj_compiler *c, struct pj_node *n);
struct pj_node *pj_plain(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			 struct pj_node *b);
struct pj_node *pj_build(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			 struct pj_node *b);
struct pj_node *pj_plain_compare(struct pj_compiler *c, unsigned int cond, struct pj_node *a,
				 struct pj_node *b);
struct pj_node *pj_compare(struct pj_compiler *c, unsigned int cond, struct pj_node *a,
			   struct pj_node *b);
struct pj_node *pj_choose(struct pj_compiler *c, struct pj_node *test, struct pj_node *yes,
			  struct pj_node *no);
struct pj_node *pj_resize(struct pj_compiler *c, struct pj_node *n, unsigned int bits);
struct pj_node *pj_load(struct pj_compiler *c, struct pj_node *address, unsigned int size,
			unsigned int flags);
struct pj_node *pj_store(struct pj_compiler *c, struct pj_node *address, unsigned int size,
			 struct pj_node *value);
struct pj_node *pj_assume(struct pj_compiler *c, struct pj_node *value, u32 promise);
struct pj_node *pj_call(struct pj_compiler *c, u64 address, struct pj_node *const *args,
			unsigned int count);
struct pj_node *pj_effect(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			  struct pj_node *b);
struct pj_node *pj_swap_bytes(struct pj_compiler *c, struct pj_node *n, unsigned int size);
struct pj_node *pj_sign_extend(struct pj_compiler *c, struct pj_node *n, unsigned int from);
void pj_speculate(struct pj_compiler *c, struct pj_block *b, struct pj_node *n);

static inline struct pj_node *pj_const(struct pj_compiler *c, unsigned int bits, u64 value)
{
	return pj_floating(c, PJ_CONST, bits, value & pj_mask(bits));
}

static inline bool pj_is_shift(enum pj_op op)
{
	return op >= PJ_SHL && op <= PJ_ROR;
}

/* The constant second operand of "a op value". */
static inline struct pj_node *pj_operand(struct pj_compiler *c, enum pj_op op,
					 const struct pj_node *a, u64 value)
{
	return pj_const(c, pj_is_shift(op) ? 32 : a->bits, value);
}

static inline struct pj_node *pj_build_imm(struct pj_compiler *c, enum pj_op op,
					   struct pj_node *a, u64 value)
{
	return pj_build(c, op, a, pj_operand(c, op, a, value));
}

static inline struct pj_node *pj_plain_imm(struct pj_compiler *c, enum pj_op op,
					   struct pj_node *a, u64 value)
{
	return pj_plain(c, op, a, pj_operand(c, op, a, value));
}

static inline struct pj_node *pj_compare_imm(struct pj_compiler *c, unsigned int cond,
					     struct pj_node *a, u64 value)
{
	return pj_compare(c, cond, a, pj_const(c, a->bits, value));
}

/* If @n sign-extends the low bits of n->arg[0]->arg[0], how many; else 0. */
static inline unsigned int pj_extended_bits(const struct pj_node *n)
{
	if (!pj_with_const(n, PJ_SAR) || n->arg[0]->op != PJ_SHL || n->arg[0]->arg[1] != n->arg[1])
		return 0;
	return n->bits - n->arg[1]->imm;
}

/* @n less any constant that it adds, which goes into @offset. */
static inline struct pj_node *pj_peel(struct pj_node *n, s64 *offset)
{
	*offset = pj_with_const(n, PJ_ADD) ? pj_signed_imm(n->arg[1]) : 0;
	return *offset ? n->arg[0] : n;
}

/* transfer.c */
void pj_derive(const struct pj_node *n, struct pj_fact *f);
void pj_update_fact(struct pj_node *n);

/* fold.c, fold_compare.c, fold_load.c */
struct pj_node *pj_fold_load(struct pj_compiler *c, struct pj_node *n);
struct pj_node *pj_identity(struct pj_compiler *c, struct pj_node *n);
bool pj_rewrite(struct pj_compiler *c, struct pj_node *n);
bool pj_rewrite_compare(struct pj_compiler *c, struct pj_node *n);
bool pj_rewrite_select(struct pj_compiler *c, struct pj_node *n);
bool pj_become(struct pj_node *n, enum pj_op op, struct pj_node *a, struct pj_node *b);

/* variables.c */
#define PJ_MAX_VARIABLES 160

struct pj_variables {
	struct pj_compiler *c;
	unsigned int count;
	struct pj_node **now;		/* by variable; NULL where it has no value */
	struct pj_variable_state *state, *spare;
};

void pj_variables_enter(struct pj_variables *vars, struct pj_block *b);
void pj_variables_leave(struct pj_variables *vars, struct pj_block *b);

/* clone.c */
struct pj_cloner {
	struct pj_compiler *c;
	unsigned int variables;
};

bool pj_prepare_clone(struct pj_cloner *cloner, struct pj_block *b);
struct pj_block *pj_clone_block(struct pj_compiler *c, struct pj_block *b);
struct pj_block *pj_clone_for_edge(struct pj_compiler *c, struct pj_edge *e);
void pj_find_escaping(struct pj_compiler *c);
void pj_repair_ssa(struct pj_cloner *cloner);

/* print.c, check.c */
void pj_print(struct pj_compiler *c, const char *pass);
void pj_check(struct pj_compiler *c, const char *pass);

#endif
