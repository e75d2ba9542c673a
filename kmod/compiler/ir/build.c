// SPDX-License-Identifier: GPL-2.0
/*
 * The builder. Every node passes through here to be folded and value-numbered, both when
 * it is made and when a pass folds it again.
 *
 * pj_build() applies every rule. pj_plain() applies only identities, which make no new
 * operation; rules build their operands with it, so folding never recurses. pj_unfolded()
 * applies none.
 */
#include "ir.h"

#define NUMBER_WAYS	2		/* the table is set-associative */
#define MAX_NUMBERS	1024
#define MAX_REWRITES	8

/* Reusing a value from further back would cost a register for too long. */
#define NUMBER_REACH	400

struct pj_numbered {
	struct pj_node *node;
	u32 position;			/* of its last use */
};

/* For a function of about @length instructions. */
void pj_start_builder(struct pj_compiler *c, u32 length)
{
	struct pj_builder *builder = &c->builder;
	u32 size = 1 << fls64(length + 63), numbers = min_t(u32, 2 * size, MAX_NUMBERS);

	builder->floating_mask = size / 2 - 1;
	builder->numbers_mask = numbers - 1;
	builder->floating = pj_table(c, &c->graph.arena, size / 2, sizeof(*builder->floating));
	builder->numbers = pj_table(c, &c->graph.arena, numbers, sizeof(*builder->numbers));
}

void pj_seek(struct pj_compiler *c, struct pj_node *before)
{
	c->builder.block = before->block;
	c->builder.before = before;
	c->builder.insn = before->insn;
}

/* To the start of the function, after its parameters. */
void pj_seek_start(struct pj_compiler *c)
{
	struct pj_node *n = c->graph.entry->body.first;

	while (n->op == PJ_PARAMETER)
		n = n->next;
	pj_seek(c, n);
}

/* To the end of @b, but before its jump or branch if it has one yet. */
void pj_seek_end(struct pj_compiler *c, struct pj_block *b)
{
	c->builder.block = b;
	c->builder.before = NULL;
	if (b->body.last)
		pj_seek(c, b->body.last);
}

/* Calls @visit for each node whose op is from @first to @last, with the cursor before it. */
void pj_visit_ops(struct pj_compiler *c, enum pj_op first, enum pj_op last,
		  void (*visit)(struct pj_compiler *c, struct pj_node *n))
{
	pj_for_nodes(n, c) {
		if (n->op >= first && n->op <= last && pj_work(c, 1)) {
			pj_seek(c, n);
			visit(c, n);
		}
	}
}

/* The one node, in no block, for a constant or a fixed address. */
struct pj_node *pj_floating(struct pj_compiler *c, enum pj_op op, unsigned int bits, u64 imm)
{
	u32 hash = pj_mix(pj_mix(bits, imm), imm >> 32);
	struct pj_node **bucket = &c->builder.floating[hash & c->builder.floating_mask];
	struct pj_node *n;

	for (n = *bucket; n; n = n->next, c->resources.work++) {
		if (n->op == op && n->bits == bits &&
		    (op == PJ_FRAME ? n->frame->index : n->imm) == imm)
			return n;
	}
	n = pj_new_node(c, op, bits);
	n->next = *bucket;
	*bucket = n;
	if (op == PJ_CONST) {
		n->imm = imm;
		pj_known_const(&n->known, bits, imm);
	} else if (op == PJ_FRAME) {
		n->frame = c->graph.frames[imm];
		pj_known_pointer(&n->known, bits, pj_frame_base(n->frame), 8, 0);
	} else if (op == PJ_CONSTANTS) {
		pj_known_pointer(&n->known, bits, PJ_CONSTANTS_REGION, 8, 0);
	} else if (op == PJ_GLOBALS) {
		pj_known_pointer(&n->known, bits, PJ_GLOBALS_REGION, 8, 0);
	} else {
		/* No stack lies in the first or the last page. */
		pj_known_range(&n->known, bits, PJ_LOW_GAP, pj_ones(bits) - PJ_LOW_GAP);
		n->known.may &= ~7ULL;
	}
	return n;
}

/* Parameters stand at the start of the entry block, each at most once. */
struct pj_node *pj_parameter(struct pj_compiler *c, unsigned int index, unsigned int bits)
{
	struct pj_block *entry = c->graph.entry;
	struct pj_node *n;

	for (n = entry->body.first; n->op == PJ_PARAMETER; n = n->next) {
		if (n->index == index)
			return n;
	}
	n = pj_new_node(c, PJ_PARAMETER, bits);
	n->index = index;
	n->insn = PJ_NO_INSN;
	pj_known_any(&n->known, bits);
	pj_insert_node(c, entry, entry->body.first, n);
	return n;
}

static bool are_equal(const struct pj_node *a, const struct pj_node *b)
{
	if (a->op != b->op || a->bits != b->bits || a->arg[0] != b->arg[0] ||
	    a->arg[1] != b->arg[1] || a->arg[2] != b->arg[2] || a->arg[3] != b->arg[3])
		return false;
	if (a->op == PJ_LOAD)
		return a->access.size == b->access.size && a->access.flags == b->access.flags;
	return !pj_is_compare(a) || a->cond == b->cond;
}

/* Value numbering: returns an earlier node that computes the same, or remembers @n. */
static struct pj_node *find_equal(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_builder *builder = &c->builder;
	u32 position = builder->position++, hash;
	struct pj_numbered *ways;

	if (!builder->numbering || !pj_is_repeatable(n))
		return n;
	hash = pj_mix(n->arg[0]->id << 8 | n->op, n->arg[1] ? n->arg[1]->id << 20 : 0);
	ways = &builder->numbers[hash & builder->numbers_mask & -NUMBER_WAYS];
	for (struct pj_numbered *way = ways; way < ways + NUMBER_WAYS && way->node; way++) {
		if (position - way->position < NUMBER_REACH && are_equal(way->node, n) &&
		    way->node->block && pj_dominates(way->node->block, builder->block)) {
			way->position = position;
			return way->node;
		}
	}
	ways[1] = ways[0];
	ways[0] = (struct pj_numbered){ n, position };
	return n;
}

/* Call this before building out of block order. It also makes all entries too old to match. */
void pj_stop_numbering(struct pj_compiler *c)
{
	c->builder.numbering = false;
	c->builder.position += NUMBER_REACH;
}

/* Returns a simpler node with @n's value, or NULL. */
static struct pj_node *fold(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *same;

	for (unsigned int i = 0; i < MAX_REWRITES; i++) {
		same = pj_identity(c, n);
		if (same || !pj_rewrite(c, n))
			return same;
		pj_refine_known(n);
		n->needs_infer = false;
		pj_notify_users(c, n);
	}
	return pj_identity(c, n);
}

/* Adds the new node @n at the cursor, unless @same or an earlier node has its value. */
static struct pj_node *place(struct pj_compiler *c, struct pj_node *n, struct pj_node *same)
{
	same = same ?: find_equal(c, n);
	if (same != n) {
		pj_free_node(c, n);
		return same;
	}
	pj_insert_node(c, c->builder.block, c->builder.before, n);
	/* Rules that need a sole user cannot apply yet, so folding may find more later. */
	n->may_gain_uses = c->builder.may_gain_uses;
	if (n->may_gain_uses && pj_has_sole_user_rules(n))
		pj_mark_for_folding(c, n);
	return n;
}

/* Folds the new node @n and adds it at the cursor. Returns the node that has its value. */
struct pj_node *pj_finish(struct pj_compiler *c, struct pj_node *n)
{
	pj_infer(n, &n->known);
	return place(c, n, fold(c, n));
}

void pj_update_known(struct pj_compiler *c, struct pj_node *n)
{
	if (n->needs_infer && pj_refine_known(n))
		pj_notify_users(c, n);
	n->needs_infer = false;
}

/* Folds @n again in place, if it is marked for that. Returns the node that has its value. */
struct pj_node *pj_refold(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *same;

	pj_seek(c, n);
	pj_update_known(c, n);
	same = n->needs_fold ? fold(c, n) : NULL;
	n->needs_fold = false;
	same = same ?: find_equal(c, n);
	if (same != n)
		pj_replace(c, n, same);
	return same;
}

static unsigned int result_bits(enum pj_op op, const struct pj_node *operand)
{
	switch (op) {
	case PJ_ZEXT:
	case PJ_SEXT:
		return 64;
	case PJ_TRUNC:
	case PJ_CMP:
		return 32;
	default:
		return operand->bits;
	}
}

static struct pj_node *new_operation(struct pj_compiler *c, enum pj_op op, unsigned int cond,
				     struct pj_node *a, struct pj_node *b)
{
	struct pj_node *n = pj_new_node(c, op, result_bits(op, a));

	n->cond = cond;
	pj_set_args(c, n, a, b);
	return n;
}

static struct pj_node *finish_plain(struct pj_compiler *c, struct pj_node *n)
{
	pj_infer(n, &n->known);
	pj_mark_for_folding(c, n);
	return place(c, n, pj_identity(c, n));
}

/* Keeps exactly these operands, and leaves folding to a later pass. */
struct pj_node *pj_unfolded(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			    struct pj_node *b)
{
	struct pj_node *n = new_operation(c, op, 0, a, b);

	pj_infer(n, &n->known);
	pj_mark_for_folding(c, n);
	return place(c, n, NULL);
}

struct pj_node *pj_plain(struct pj_compiler *c, enum pj_op op, struct pj_node *a, struct pj_node *b)
{
	return finish_plain(c, new_operation(c, op, 0, a, b));
}

struct pj_node *pj_plain_compare(struct pj_compiler *c, unsigned int cond, struct pj_node *a,
				 struct pj_node *b)
{
	return finish_plain(c, new_operation(c, PJ_CMP, cond, a, b));
}

struct pj_node *pj_build(struct pj_compiler *c, enum pj_op op, struct pj_node *a, struct pj_node *b)
{
	return pj_finish(c, new_operation(c, op, 0, a, b));
}

struct pj_node *pj_compare(struct pj_compiler *c, unsigned int cond, struct pj_node *a,
			   struct pj_node *b)
{
	return pj_finish(c, new_operation(c, PJ_CMP, cond, a, b));
}

struct pj_node *pj_build_select(struct pj_compiler *c, struct pj_node *test, struct pj_node *yes,
				struct pj_node *no)
{
	struct pj_node *n = pj_new_node(c, PJ_SELECT, yes->bits);

	pj_set_args(c, n, test, yes);
	pj_set_arg(c, n, 2, no);
	return pj_finish(c, n);
}

/* Truncates or zero-extends. */
struct pj_node *pj_resize(struct pj_compiler *c, struct pj_node *n, unsigned int bits)
{
	if (n->bits == bits)
		return n;
	/* Folding finds these too, but most bytecode operands are one or the other. */
	if (pj_is_const(n))
		return pj_const(c, bits, n->imm);
	if (pj_is_extension(n))
		return n->arg[0];
	return pj_build(c, bits == 64 ? PJ_ZEXT : PJ_TRUNC, n, NULL);
}

/* The result has 32 bits unless it needs 64. */
struct pj_node *pj_load(struct pj_compiler *c, struct pj_node *address, unsigned int size,
			unsigned int flags)
{
	struct pj_node *n = pj_new_node(c, PJ_LOAD, pj_bits_for_size(size));

	pj_set_arg(c, n, 0, address);
	n->access = (struct pj_access){ c->builder.frame, size, .flags = flags };
	return pj_finish(c, n);
}

struct pj_node *pj_effect(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			  struct pj_node *b)
{
	struct pj_node *n = pj_new_node(c, op, 0);

	pj_set_args(c, n, a, b);
	pj_insert_node(c, c->builder.block, c->builder.before, n);
	return n;
}

/* Ends the run with a fault at the cursor's instruction, if @fails is 1. */
struct pj_node *pj_guard(struct pj_compiler *c, struct pj_node *fails, enum pj_fault kind)
{
	return pj_effect(c, PJ_GUARD, fails, pj_const(c, 32, PJ_FAULT_WORD(kind, c->builder.insn)));
}

struct pj_node *pj_store(struct pj_compiler *c, struct pj_node *address, unsigned int size,
			 struct pj_node *value)
{
	struct pj_node *stored = pj_resize(c, value, pj_bits_for_size(size));
	struct pj_node *n = pj_effect(c, PJ_STORE, address, stored);

	n->access = (struct pj_access){ c->builder.frame, size };
	return n;
}

struct pj_node *pj_assume(struct pj_compiler *c, struct pj_node *value,
			  struct pj_assumption assumption)
{
	struct pj_node *n = pj_new_node(c, PJ_ASSUME, value->bits);

	pj_set_arg(c, n, 0, value);
	n->assumption = assumption;
	return pj_finish(c, n);
}

/* Nothing but other arguments may be built between it and its call. */
struct pj_node *pj_argument(struct pj_compiler *c, unsigned int index, struct pj_node *value)
{
	struct pj_node *n = pj_effect(c, PJ_ARGUMENT, value, NULL);

	n->access = (struct pj_access){ c->builder.frame, .index = index };
	return n;
}

/* Records that the next call may use any pointer that is stored in memory. */
void pj_pass_stored_pointers(struct pj_compiler *c, unsigned int flags)
{
	struct pj_node *n = pj_argument(c, 0, NULL);

	n->access.size = PJ_UNKNOWN_SIZE;
	n->access.flags = flags;
}

/* Nothing but other results may be built between it and its call. */
struct pj_node *pj_result(struct pj_compiler *c, unsigned int index, unsigned int bits)
{
	struct pj_node *n = pj_new_node(c, PJ_RESULT, bits);

	n->index = index;
	return pj_finish(c, n);
}

/*
 * Calls a function that takes and returns u64, and returns its result. An argument
 * of 32 bits leaves the rest of its u64 undefined, and NULL all of it.
 */
struct pj_node *pj_call(struct pj_compiler *c, u64 address, struct pj_node *const *args,
			unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		if (args[i])
			pj_argument(c, i, args[i]);
	}
	pj_effect(c, PJ_CALL, pj_const(c, c->word_bits, address), NULL);
	return pj_result(c, 0, 64);
}

/* Reverses the low @size bytes. Four or eight must be the whole of @n. */
struct pj_node *pj_swap_bytes(struct pj_compiler *c, struct pj_node *n, unsigned int size)
{
	if (size == 1)
		return n;
	return pj_build(c, size == 2 ? PJ_SWAP16 : PJ_SWAP, n, NULL);
}

/* Sign-extends the low @from bits of @n. */
struct pj_node *pj_sign_extend(struct pj_compiler *c, struct pj_node *n, unsigned int from)
{
	unsigned int above = n->bits - from;

	return pj_build_imm(c, PJ_SAR, pj_build_imm(c, PJ_SHL, n, above), above);
}

/* Moves @n up to the end of @b. What was known under the branches between is dropped. */
void pj_speculate(struct pj_compiler *c, struct pj_block *b, struct pj_node *n)
{
	pj_move_node(c, b, b->body.last, n);
	pj_infer(n, &n->known);
	pj_mark_for_folding(c, n);
}
