// SPDX-License-Identifier: GPL-2.0
/*
 * The builder. Every node passes through here, when it is made and whenever a
 * pass looks at it again, to be folded and matched with an equal one.
 *
 * pj_build() applies every rule. pj_plain() only looks for a node that has the
 * value already; rules make their operands with it, so folding never recurses.
 * pj_unfolded() does neither.
 */
#include "ir.h"

#define NUMBER_WAYS	2		/* the newest two of each hash */
#define MAX_NUMBERS	2048
#define MAX_REWRITES	8

/* Reusing a value from further back would cost a register for too long. */
#define NUMBER_REACH	400

void pj_start_builder(struct pj_compiler *c)
{
	u32 size = 1 << fls64(c->length + 63);

	c->floating_mask = size / 2 - 1;
	c->numbers_mask = min_t(u32, 4 * size, MAX_NUMBERS) - 1;
	c->floating = pj_table(c, &c->lasting, c->floating_mask + 1, sizeof(*c->floating));
	c->numbers = pj_table(c, &c->lasting, c->numbers_mask + 1, sizeof(*c->numbers));
}

void pj_seek(struct pj_compiler *c, struct pj_node *before)
{
	c->block = before->block;
	c->before = before;
	c->insn = before->insn;
	c->frame = before->frame;
}

/* To the end of @b, but before its jump or branch if it has one yet. */
void pj_seek_end(struct pj_compiler *c, struct pj_block *b)
{
	c->block = b;
	c->before = NULL;
	if (b->body.last)
		pj_seek(c, b->body.last);
}

/* Calls @visit for each node whose op is from @first to @last, with the cursor before it. */
void pj_visit_ops(struct pj_compiler *c, enum pj_op first, enum pj_op last,
		  void (*visit)(struct pj_compiler *c, struct pj_node *n))
{
	struct pj_block *b;
	struct pj_node *n;

	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			pj_resolve_args(n);
			if (n->op >= first && n->op <= last && pj_work(c, 1)) {
				pj_seek(c, n);
				visit(c, n);
			}
		}
	}
}

/* No stack lies in the first or the last page. */
static void describe_stack(struct pj_fact *f, unsigned int bits)
{
	pj_fact_range(f, bits, PJ_LOW_GAP, pj_ones(bits) - PJ_LOW_GAP);
	f->may &= ~7ULL;
}

/* The one node, in no block, for a constant or a fixed address. */
struct pj_node *pj_floating(struct pj_compiler *c, enum pj_op op, unsigned int bits, u64 imm)
{
	u32 hash = pj_mix(pj_mix(bits, imm), imm >> 32);
	struct pj_node **bucket = &c->floating[hash & c->floating_mask];
	struct pj_node *n;

	for (n = *bucket; n; n = n->chain, c->work++) {
		if (n->imm == imm && n->op == op && n->bits == bits)
			return n;
	}
	n = pj_new_node(c, op, bits);
	n->imm = imm;
	n->chain = *bucket;
	*bucket = n;
	n->frame = op == PJ_FRAME ? c->frames[imm] : NULL;
	if (op == PJ_CONST)
		pj_fact_const(&n->fact, bits, imm);
	else if (op == PJ_CONSTANTS)
		pj_fact_pointer(&n->fact, bits, PJ_CONSTANTS_REGION, 8, 0);
	else if (op == PJ_FRAME)
		pj_fact_pointer(&n->fact, bits, pj_frame_base(n->frame), 8, 0);
	else
		describe_stack(&n->fact, bits);
	return n;
}

/* The word that the program's caller passed as argument @index. */
struct pj_node *pj_argument(struct pj_compiler *c, unsigned int index)
{
	unsigned int reg = c->cpu.first_argument + index;
	struct pj_node *n;

	for (n = c->entry->body.first; n && n->op == PJ_INCOMING; n = n->next) {
		if (n->imm == reg)
			return n;
	}
	n = pj_new_node(c, PJ_INCOMING, c->word_bits);
	n->imm = reg;
	pj_link_node(c->entry, c->entry->body.first, n);
	return n;
}

/* A raw program's buffer (0) or length (1), with what its caller promises. */
struct pj_node *pj_raw_argument(struct pj_compiler *c, unsigned int index)
{
	struct pj_node *word = pj_argument(c, index), *n;

	for (n = word; n; n = n->next) {
		if (n->op == PJ_ASSUME && n->arg[0] == word)
			return n;
	}
	for (n = word; n->op == PJ_INCOMING;)
		n = n->next;
	pj_seek(c, n);
	c->insn = PJ_NO_INSN;
	if (index)
		return pj_assume(c, word, PJ_BUFFER_LENGTH);
	return pj_assume(c, word, PJ_PROMISE(PJ_BUFFER, 1, 0));
}

static bool equal(const struct pj_node *a, const struct pj_node *b)
{
	return pj_same_args(a, b) && a->op == b->op && a->bits == b->bits && a->cond == b->cond &&
	       a->size == b->size && a->flags == b->flags && a->form == b->form &&
	       a->imm == b->imm;
}

static bool is_shareable(const struct pj_node *n)
{
	return n->op == PJ_MACHINE ? !pj_has_effect(n) : pj_is_repeatable(n);
}

/* Returns an earlier node that computes the same, or remembers @n and returns it. */
struct pj_node *pj_number(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node **ways, **arg;
	u32 hash = n->op;

	n->position = c->position++;
	if (!c->numbering || !is_shareable(n))
		return n;
	pj_for_args(arg, n)
		hash = (hash << 10) + (*arg)->id;
	ways = &c->numbers[pj_mix(hash, n->imm) & c->numbers_mask & -NUMBER_WAYS];
	for (unsigned int i = 0; i < NUMBER_WAYS && ways[i]; i++) {
		struct pj_node *old = ways[i];

		if (equal(old, n) && old->block && pj_dominates(old->block, c->block) &&
		    n->position - old->position < NUMBER_REACH) {
			old->position = n->position;
			return old;
		}
	}
	ways[1] = ways[0];
	ways[0] = n;
	return n;
}

/* Must come before building anywhere but in order. */
void pj_stop_numbering(struct pj_compiler *c)
{
	if (c->numbering && !c->error)
		memset(c->numbers, 0, (c->numbers_mask + 1) * sizeof(*c->numbers));
	c->numbering = false;
}

/* Returns a simpler node with @n's value, or NULL. */
static struct pj_node *fold(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *same;

	for (unsigned int i = 0; i < MAX_REWRITES; i++) {
		same = pj_identity(c, n);
		if (same || !pj_rewrite(c, n))
			return same;
		c->changed = true;
		pj_update_fact(n);
	}
	return pj_identity(c, n);
}

/* Adds the new node @n at the cursor, unless @same or an earlier node has its value. */
static struct pj_node *place(struct pj_compiler *c, struct pj_node *n, struct pj_node *same)
{
	struct pj_node **arg;

	same = same ?: pj_number(c, n);
	if (same != n) {
		pj_recycle(c, n);
		return same;
	}
	pj_for_args(arg, n)
		(*arg)->uses++;
	c->changed = true;
	/* Rules that need a sole user must not take it for that yet. */
	if (c->uncounted)
		n->uses = 2;
	pj_link_node(c->block, c->before, n);
	return n;
}

/* Folds the new node @n and adds it at the cursor. Returns the node that has its value. */
struct pj_node *pj_finish(struct pj_compiler *c, struct pj_node *n)
{
	pj_derive(n, &n->fact);
	return place(c, n, fold(c, n));
}

/* Folds @n again where it stands. Returns the node that has its value. */
struct pj_node *pj_refold(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *same;

	pj_seek(c, n);
	same = fold(c, n) ?: pj_number(c, n);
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

static struct pj_node *operation(struct pj_compiler *c, enum pj_op op, unsigned int cond,
				 struct pj_node *a, struct pj_node *b)
{
	struct pj_node *n = pj_new_node(c, op, result_bits(op, a));

	n->cond = cond;
	pj_set_args(n, a, b, NULL);
	return n;
}

static struct pj_node *finish_plain(struct pj_compiler *c, struct pj_node *n)
{
	pj_derive(n, &n->fact);
	return place(c, n, pj_identity(c, n));
}

/* Uses just the operands that it is given, and leaves folding to a later pass. */
struct pj_node *pj_unfolded(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			    struct pj_node *b)
{
	struct pj_node *n = operation(c, op, 0, a, b);

	pj_derive(n, &n->fact);
	return place(c, n, NULL);
}

struct pj_node *pj_plain(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			 struct pj_node *b)
{
	return finish_plain(c, operation(c, op, 0, a, b));
}

struct pj_node *pj_plain_compare(struct pj_compiler *c, unsigned int cond, struct pj_node *a,
				 struct pj_node *b)
{
	return finish_plain(c, operation(c, PJ_CMP, cond, a, b));
}

struct pj_node *pj_build(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			 struct pj_node *b)
{
	return pj_finish(c, operation(c, op, 0, a, b));
}

struct pj_node *pj_compare(struct pj_compiler *c, unsigned int cond, struct pj_node *a,
			   struct pj_node *b)
{
	return pj_finish(c, operation(c, PJ_CMP, cond, a, b));
}

struct pj_node *pj_choose(struct pj_compiler *c, struct pj_node *test, struct pj_node *yes,
			  struct pj_node *no)
{
	struct pj_node *n = pj_new_node(c, PJ_SELECT, yes->bits);

	pj_set_args(n, test, yes, no);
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
		return pj_resolve(n->arg[0]);
	return pj_build(c, bits == 64 ? PJ_ZEXT : PJ_TRUNC, n, NULL);
}

/* The result has 32 bits unless it needs 64. */
struct pj_node *pj_load(struct pj_compiler *c, struct pj_node *address, unsigned int size,
			unsigned int flags)
{
	struct pj_node *n = pj_new_node(c, PJ_LOAD, pj_bits_for_size(size));

	pj_set_args(n, address, NULL, NULL);
	n->size = size;
	n->flags = flags;
	return pj_finish(c, n);
}

struct pj_node *pj_effect(struct pj_compiler *c, enum pj_op op, struct pj_node *a,
			  struct pj_node *b)
{
	struct pj_node *n = pj_new_node(c, op, 0);

	pj_set_args(n, a, b, NULL);
	return place(c, n, NULL);
}

/* Ends the run with a fault at the cursor's instruction, if @fails is 1. */
void pj_guard(struct pj_compiler *c, struct pj_node *fails, enum pj_fault kind)
{
	pj_effect(c, PJ_GUARD, fails, pj_const(c, 32, PJ_FAULT_WORD(kind, c->insn)));
}

struct pj_node *pj_store(struct pj_compiler *c, struct pj_node *address, unsigned int size,
			 struct pj_node *value)
{
	struct pj_node *stored = pj_resize(c, value, pj_bits_for_size(size));
	struct pj_node *n = pj_effect(c, PJ_STORE, address, stored);

	n->size = size;
	return n;
}

struct pj_node *pj_assume(struct pj_compiler *c, struct pj_node *value, u32 promise)
{
	struct pj_node *n = pj_new_node(c, PJ_ASSUME, value->bits);

	pj_set_args(n, value, NULL, NULL);
	n->imm = promise;
	return pj_finish(c, n);
}

/* An argument of 32 bits leaves the rest of its u64 undefined, and NULL all of it. */
struct pj_node *pj_call(struct pj_compiler *c, u64 address, struct pj_node *const *args,
			unsigned int count)
{
	struct pj_node *n = pj_new_node(c, PJ_CALL, 64);

	for (n->argc = 0; n->argc < count; n->argc++)
		n->arg[n->argc] = args[n->argc];
	n->imm = address;
	return pj_finish(c, n);
}

/* Reverses the low @size bytes, which are all of @n unless there are two. */
struct pj_node *pj_swap_bytes(struct pj_compiler *c, struct pj_node *n, unsigned int size)
{
	if (size == 1)
		return n;
	return pj_build(c, size == 2 ? PJ_SWAP16 : PJ_SWAP, n, NULL);
}

/* Spreads bit @from - 1 upwards. */
struct pj_node *pj_sign_extend(struct pj_compiler *c, struct pj_node *n, unsigned int from)
{
	unsigned int above = n->bits - from;

	return pj_build_imm(c, PJ_SAR, pj_build_imm(c, PJ_SHL, n, above), above);
}

/* Moves @n up to the end of @b, where what held at its old place may not. */
void pj_speculate(struct pj_compiler *c, struct pj_block *b, struct pj_node *n)
{
	pj_move_node(b, b->body.last, n);
	pj_resolve_args(n);
	pj_derive(n, &n->fact);
	c->changed = true;
}
