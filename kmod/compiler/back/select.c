// SPDX-License-Identifier: GPL-2.0
/*
 * Instruction selection: turns the IR into the machine IR.
 *
 * It runs backwards, so that a family can fold operands into the instruction of
 * their user. A node's count of uses includes the instructions that read it, and
 * a node whose count is zero when the walk reaches it is skipped.
 *
 * Needs folded nodes that are no wider than a register, with the native calling
 * convention, and the frequencies. Consumes the IR. Leaves machine SSA in which
 * constants lie in no block, and a compare precedes each reader of the flags.
 */
#include "select.h"
#include "passes.h"

#define SPARE_IDS 64		/* for the nodes that selection builds */

struct pj_node pj_temporary;

static void grow_table(struct pj_selector *s, u32 size)
{
	u32 *grown = pj_alloc(s->c, &s->c->resources.scratch, size * sizeof(*grown));

	s->vregs = memcpy(grown, s->vregs, s->vreg_table_size * sizeof(*grown));
	s->vreg_table_size = size;
}

static __always_inline u32 *vreg_entry(struct pj_selector *s, const struct pj_node *n)
{
	if (n->id >= s->vreg_table_size)
		grow_table(s, n->id + n->id / 4);
	return &s->vregs[n->id];
}

static u32 vreg_of(struct pj_selector *s, const struct pj_node *n)
{
	u32 *vreg = vreg_entry(s, n);

	if (*vreg)
		return *vreg;
	*vreg = n->op == PJ_STACK ? PJ_STACK_VREG : pj_new_vreg(s->f);
	if (pj_is_const(n)) {
		pj_set_result(s->f, pj_new_minsn(s->f, PJ_M_CONST, 0), *vreg);
		s->f->defs[*vreg]->k.value = pj_signed_imm(n);
	}
	return *vreg;
}

/* The virtual register for an operand, which counts as a use. */
static u32 use(struct pj_selector *s, struct pj_node *n)
{
	if (!n || n == PJ_TEMPORARY)
		return n ? s->temporary : PJ_NO_VREG;
	n->uses++;
	return vreg_of(s, n);
}

static struct pj_minsn *add(struct pj_selector *s, unsigned int opcode, struct pj_node *const *args,
			    unsigned int argc)
{
	struct pj_minsn *insn = pj_new_minsn(s->f, opcode, argc);

	for (unsigned int i = 0; i < argc; i++)
		insn->arg[i] = use(s, args[i]);
	pj_insert_minsn(s->f->block, s->f->before, insn);
	s->done = true;
	return insn;
}

/* The packet length that makes it safe to speculate the load @n, or 0 if none does. */
static unsigned int safe_length(const struct pj_node *n)
{
	s64 offset;
	const struct pj_node *base = pj_split_offset(n->arg[0], &offset);
	const struct pj_assumption *given = &base->assumption;

	if (base->op != PJ_ASSUME || !given->region || given->packet_value ||
	    offset < 0 || offset > S16_MAX)
		return 0;
	/* It must also be aligned without relying on any branch. */
	if ((given->alignment | (given->remainder + offset)) & (n->access.size - 1))
		return 0;
	return offset + n->access.size;
}

struct pj_minsn *pj_instantiate(struct pj_selector *s, struct pj_node *result,
				const struct pj_pattern *pattern)
{
	unsigned int argc = PJ_MAX_OPERANDS;
	struct pj_minsn *insn;

	while (argc && !pattern->arg[argc - 1])
		argc--;
	insn = add(s, pattern->opcode, pattern->arg, argc);
	insn->k = pattern->k;
	insn->writes |= pattern->writes;
	insn->traits |= pattern->traits;
	if (pattern->cond) {
		insn->cond = pj_canonical_cond(pattern->cond);
		insn->reads |= s->f->cpu->flag_registers ? PJ_FLAGS : 0;
	}
	if (insn->class == PJ_CLASS_LOAD && s->f->cpu->delay_slots)
		insn->safe_length = safe_length(s->node);

	if (result == PJ_TEMPORARY) {
		s->temporary = pj_new_vreg(s->f);
		pj_set_result(s->f, insn, s->temporary);
	} else if (result) {
		pj_set_result(s->f, insn, vreg_of(s, result));
		/* If that is an earlier node, the walk must skip it. */
		result->uses = 0;
	}
	return insn;
}

void pj_select_as(struct pj_selector *s, struct pj_node *n, struct pj_node *same)
{
	same->uses += n->uses;
	if (same->block && !*vreg_entry(s, same)) {
		u32 vreg = vreg_of(s, n);

		*vreg_entry(s, same) = vreg;
		s->done = true;
	} else {
		pj_make(s, n, PJ_M_COPY, { same });
		same->uses--;
	}
}

/* Folds @n into @load, if that has @size bytes and no other use. It gets @flag and @n's width. */
bool pj_fold_into_load(struct pj_selector *s, struct pj_node *n, struct pj_node *load,
		       unsigned int size, unsigned int flag)
{
	if (!pj_is_foldable(load, PJ_LOAD) || load->access.size != size ||
	    load->access.flags & (PJ_SIGN_EXTENDS | PJ_REVERSED | PJ_UNALIGNED))
		return false;
	load->access.flags |= flag;
	load->bits = n->bits;
	load->known = n->known;
	pj_select_as(s, n, load);
	return true;
}

/* If @n is a compare that only tests one bit, returns a shift that extracts it; else NULL. */
static struct pj_node *as_bit(struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_node *a = n->arg[0];
	unsigned int bit;

	if (n->op != PJ_CMP || !pj_is(n->arg[1], 0))
		return NULL;
	if (n->cond == (PJ_LT | PJ_SIGNED))
		bit = a->bits - 1;
	else if ((n->cond & PJ_OUTCOMES) == PJ_NE && hweight64(a->known.may) == 1)
		bit = __ffs64(a->known.may);
	else
		return NULL;
	a = pj_plain_imm(c, PJ_SHR, a, bit);
	return a->bits == 32 ? a : pj_plain(c, PJ_TRUNC, a, NULL);
}

static bool extend_in_load(struct pj_selector *s, struct pj_node *n)
{
	unsigned int bits = n->op == PJ_SAR ? pj_extended_bits(n) : 0;

	return n->bits == 32 && (bits == 8 || bits == 16) && n->arg[0]->uses == 1 &&
	       pj_fold_into_load(s, n, n->arg[0]->arg[0], bits / 8, PJ_SIGN_EXTENDS);
}

static void select_operation(struct pj_selector *s, struct pj_node *n)
{
	bool is_copy = n->op == PJ_ASSUME || n->op == PJ_COPY;
	struct pj_node *simpler = is_copy ? n->arg[0] : as_bit(s->c, n);

	s->done = false;
	if (simpler)
		pj_select_as(s, n, simpler);
	else if (!extend_in_load(s, n))
		s->f->backend->select(s, n);
	if (!s->done)
		pj_refuse(s->c, -EFAULT, n->insn, "internal error: no instruction for %s",
			  pj_ops[n->op].name);
}

/* The main function heads the list, and so starts the image. */
static struct pj_mfunction *machine_function(struct pj_compiler *c, struct pj_function *function)
{
	struct pj_mfunction *f = function->machine;

	if (f)
		return f;
	f = pj_alloc(c, &c->resources.unit, sizeof(*f));
	f->c = c;
	f->backend = c->backend;
	f->cpu = &c->cpu;
	function->machine = f;
	if (function != c->main) {
		f->next = c->main->machine->next;
		c->main->machine->next = f;
	}
	return f;
}

/* Puts the arguments of @call into @words by their index, and returns how many that makes. */
static unsigned int gather_arguments(struct pj_compiler *c, const struct pj_node *call,
				     struct pj_node **words)
{
	unsigned int count = 0;

	for (const struct pj_node *n = call->prev; n && n->op == PJ_ARGUMENT; n = n->prev) {
		struct pj_node *word = n->arg[0];

		/* A stack address is recomputed, or it would need a callee-saved register. */
		if (pj_with_const(word, PJ_ADD) && word->arg[0]->op == PJ_STACK)
			word = pj_plain(c, PJ_ADD, word->arg[0], word->arg[1]);
		words[n->access.index] = word;
		count = max_t(u8, count, n->access.index + 1);
	}
	return count;
}

/* For a function that runs on top of the current one's frame. */
static struct pj_mfunction *add_callee(struct pj_mfunction *f, const struct pj_function *function)
{
	struct pj_mfunction *callee = function->machine;

	f->makes_calls = true;
	f->callee_stack = max(f->callee_stack, callee->frame_size + callee->callee_stack);
	return callee;
}

static void select_call(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *words[PJ_CALL_WORDS + 1] = {}, *address = n->arg[0];
	unsigned int count = gather_arguments(s->c, n, words);
	struct pj_mfunction *f = s->f;

	f->makes_calls |= n->op != PJ_TAIL_CALL;
	if (n->op == PJ_TAIL_CALL && address) {
		words[count] = address;
		add(s, f->backend->indirect_jump, words, count + 1);
	} else if (n->op == PJ_TAIL_CALL) {
		add(s, PJ_M_TAIL_CALL, words, count)->callee = machine_function(s->c, n->function);
	} else if (n->op == PJ_LOCAL_CALL) {
		add(s, f->backend->call, words, count)->callee = add_callee(f, n->function);
	} else if (pj_is_const(address) && f->backend->can_call(s->c->request, address->imm)) {
		add(s, f->backend->call, words, count)->k.value = address->imm;
	} else {
		words[count] = address;
		add(s, f->backend->indirect_call, words, count + 1);
	}
}

static void select_node(struct pj_selector *s, struct pj_node *n)
{
	s->node = n;
	pj_seek(s->c, n);
	s->f->before = s->f->block->first;
	s->f->origin = n->insn;
	switch (n->op) {
	case PJ_JUMP:
	case PJ_ARGUMENT:
		break;
	case PJ_PARAMETER:
		pj_make(s, n, PJ_M_INCOMING, .k.imm = s->f->cpu->first_argument + n->index);
		break;
	case PJ_RESULT:
		pj_make(s, n, PJ_M_INCOMING, .k.imm = s->f->cpu->first_result + n->index);
		break;
	case PJ_FUNCTION:
		pj_make(s, n, s->f->backend->function_address)->callee =
			add_callee(s->f, n->function);
		break;
	case PJ_CALL:
	case PJ_LOCAL_CALL:
	case PJ_TAIL_CALL:
		select_call(s, n);
		break;
	case PJ_RETURN:
		add(s, PJ_M_RETURN, n->arg, n->argc);
		break;
	default:
		select_operation(s, n);
	}
}

static void select_block(struct pj_selector *s, const struct pj_block *b)
{
	for (struct pj_node *n = b->body.last; n && pj_work(s->c, 2); n = n->prev) {
		if (n->uses || pj_has_effect(n))
			select_node(s, n);
		for (unsigned int i = 0; i < n->argc; i++)
			n->arg[i]->uses--;
	}
}

static void copy_edge(struct pj_selector *s, struct pj_medge *to, const struct pj_edge *e)
{
	u32 count = 0;

	to->leaves_loop = pj_leaves_loop(e);
	pj_for_phis(phi, e->to)
		count++;
	if (count)
		to->args = pj_machine_alloc(s->f, count * sizeof(*to->args));
	count = 0;
	pj_for_phis(phi, e->to)
		to->args[count++] = vreg_of(s, pj_incoming(e, phi));
}

static void copy_phis(struct pj_selector *s, struct pj_mblock *to, const struct pj_block *b)
{
	struct pj_minsn **link = &to->phis;
	u32 count = 0;

	pj_for_phis(phi, b) {
		*link = pj_new_minsn(s->f, PJ_M_PHI, 0);
		(*link)->block = to;
		(*link)->k.imm = count++;
		pj_set_result(s->f, *link, vreg_of(s, phi));
		link = &(*link)->next;
	}
}

/* Fills in the machine block for @b, all but its instructions. @blocks is by index. */
static void copy_block(struct pj_selector *s, struct pj_mblock **blocks, const struct pj_block *b)
{
	struct pj_mblock *to = blocks[b->index];

	to->frequency = s->c->graph.estimates[b->id].frequency;
	to->probability = s->c->graph.estimates[b->id].probability;
	to->packet_length = pj_has_branch(b) ? b->body.last->readable : 0;
	to->cold = b->cold;
	to->has_back_edge = pj_is_header(b) || b->irreducible;
	to->order = PJ_ORDER_STEP * b->index;
	to->last_dominated = PJ_ORDER_STEP * (b->last_dominated + 1) - 1;
	to->idom = b->idom ? blocks[b->idom->index] : NULL;
	to->loop = b->loop ? blocks[b->loop->header->index] : NULL;
	if (pj_is_header(b)) {
		to->outer_loop = b->loop->parent ? blocks[b->loop->parent->header->index] : NULL;
		to->loop_end = blocks[b->loop->last];
	}
	copy_phis(s, to, b);
	pj_for_out(e, b) {
		pj_point_edge(&to->out[e - b->out], blocks[e->to->index]);
		copy_edge(s, &to->out[e - b->out], e);
	}
}

struct pj_mfunction *pj_select(struct pj_compiler *c)
{
	struct pj_mblock **blocks = pj_scratch_table(c, struct pj_mblock *, c->graph.block_count);
	struct pj_selector s = { .c = c, .vreg_table_size = c->graph.node_ids + SPARE_IDS };
	struct pj_mfunction *f;

	machine_function(c, c->main);
	f = machine_function(c, c->function);
	f->irreducible = c->graph.has_irreducible;
	f->frame_bytes = c->graph.local_bytes;
	f->vreg_count = PJ_FIRST_VREG;
	f->vreg_capacity = PJ_FIRST_VREG + c->graph.node_ids;
	f->defs = pj_table(c, &c->resources.unit, f->vreg_capacity, sizeof(*f->defs));
	s.f = f;
	s.vregs = pj_scratch_table(c, u32, s.vreg_table_size);
	pj_for_blocks(b, c)
		blocks[b->index] = pj_new_mblock(f, f->last);
	pj_for_blocks_reverse(b, c) {
		f->block = blocks[b->index];
		copy_block(&s, blocks, b);
		select_block(&s, b);
	}
	return f;
}
