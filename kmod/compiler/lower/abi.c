// SPDX-License-Identifier: GPL-2.0
/*
 * Meets the C calling convention. Afterwards each operand of a call or a return
 * is one word, numbered as the convention passes them, and frames and constants
 * are plain addresses.
 *
 *	| caller's frame  |
 *	| saved registers |
 *	| spills          |
 *	| bytecode frames |	only the parts that are used
 *	| arguments       |	that do not fit in registers
 *	| linkage         |	<- stack pointer
 */
#include "back/backend.h"
#include "passes.h"

static struct pj_node *call_for_atomic(struct pj_compiler *c, const struct pj_node *n)
{
	struct pj_node *address = pj_resize(c, n->arg[0], c->word_bits);
	struct pj_node *update[] = { address, n->arg[1], pj_const(c, 32, n->imm), n->arg[2] };
	struct pj_node *ordered[] = { address, pj_const(c, 32, n->size), n->arg[1] };
	const u64 *routines = c->request->routines;

	if (n->imm == BPF_LOAD_ACQ)
		return pj_call(c, routines[PJ_ROUTINE_LOAD_ACQUIRE], ordered, 2);
	if (n->imm == BPF_STORE_REL)
		return pj_call(c, routines[PJ_ROUTINE_STORE_RELEASE], ordered, 3);
	if (n->size == 4)
		return pj_call(c, routines[PJ_ROUTINE_ATOMIC32], update, 4);
	if (n->imm == BPF_ADD)
		return pj_call(c, routines[PJ_ROUTINE_ADD64], update, 2);
	return pj_call(c, routines[PJ_ROUTINE_ATOMIC64], update, 4);
}

static bool needs_barrier(const struct pj_node *atomic)
{
	return atomic->imm & BPF_FETCH || atomic->imm == BPF_LOAD_ACQ ||
	       atomic->imm == BPF_STORE_REL;
}

/* Barriers are left to the kernel, as is an update wider than a word, which may need its lock. */
static void lower_atomic(struct pj_compiler *c, struct pj_node *n)
{
	if (!c->backend->update || needs_barrier(n) || n->bits > c->word_bits)
		pj_replace(c, n, pj_resize(c, call_for_atomic(c, n), n->bits));
}

/* Puts a u64, or the low half of one, in the word or words that it is passed in. */
static void spread(struct pj_compiler *c, struct pj_node *value, struct pj_node **words)
{
	struct pj_node *low = NULL, *high = NULL;

	if (c->word_bits == 64) {
		words[0] = value;
		return;
	}
	if (value)
		low = pj_resize(c, value, 32);
	if (value && value->bits == 64)
		high = pj_resize(c, pj_build_imm(c, PJ_SHR, value, 32), 32);
	words[pj_word_of_half(c, false)] = low;
	words[pj_word_of_half(c, true)] = high;
}

static struct pj_node *result_word(struct pj_compiler *c, unsigned int index)
{
	struct pj_node *n = pj_new_node(c, PJ_INCOMING, c->word_bits);

	n->imm = c->cpu.first_result + index;
	return pj_finish(c, n);
}

static struct pj_node *call_result(struct pj_compiler *c)
{
	struct pj_node *low, *high;

	if (c->word_bits == 64)
		return result_word(c, 0);
	low = result_word(c, pj_word_of_half(c, false));
	high = result_word(c, pj_word_of_half(c, true));
	high = pj_build_imm(c, PJ_SHL, pj_resize(c, high, 64), 32);
	return pj_build(c, PJ_OR, pj_resize(c, low, 64), high);
}

/* How many of a call's @count words need room in the frame. Undefined ones at the end do not. */
static unsigned int stacked_words(const struct pj_compiler *c, struct pj_node *const *words,
				  unsigned int count)
{
	for (; count > c->cpu.argument_registers; count--) {
		if (words[count - 1])
			return count - c->cpu.argument_registers;
	}
	return 0;
}

static void lower_call(struct pj_compiler *c, struct pj_node *n)
{
	unsigned int step = 64 / c->word_bits, count = n->argc * step, outgoing;
	struct pj_node *words[PJ_CALL_ARGS];

	for (unsigned int i = 0; i < n->argc; i++)
		spread(c, n->arg[i], &words[i * step]);
	outgoing = stacked_words(c, words, count) * c->word_bits / 8;
	c->frame_bytes = max(c->frame_bytes, c->cpu.linkage_bytes + outgoing);

	/* The call itself has no value; nodes right after it pick that up from registers. */
	pj_call(c, n->imm, words, count)->bits = 0;
	pj_replace(c, n, call_result(c));
}

static void lower_return(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *value = n->arg[0], *words[2] = { value };

	c->image->result_width = max_t(u8, c->image->result_width, fls64(value->fact.may));
	if (value->bits == 64)
		spread(c, value, words);
	else if (!c->cpu.sign_extends_words)
		words[0] = pj_resize(c, value, c->word_bits);
	pj_set_args(n, words[0], words[1], NULL);
}

/* Each frame follows its caller's, so calls that are never live together share their place. */
static void place_frames(struct pj_compiler *c)
{
	u32 start = ALIGN(c->frame_bytes ?: c->cpu.leaf_linkage_bytes, 8);

	c->frame_bytes = start;
	for (u32 i = 0; i < c->frame_count; i++) {
		struct pj_frame *frame = c->frames[i], *caller = frame->caller;

		frame->offset = (caller ? caller->offset + caller->high : start) - frame->low;
		c->frame_bytes = max(c->frame_bytes, frame->offset + frame->high);
	}
	pj_check_frame_size(c, c->frame_bytes);
}

static struct pj_node *locate(struct pj_compiler *c, struct pj_node *n)
{
	if (n->op == PJ_CONSTANTS)
		return pj_const(c, n->bits, c->request->constants_address);
	if (n->op != PJ_FRAME)
		return n;
	return pj_build_imm(c, PJ_ADD, pj_floating(c, PJ_STACK, n->bits, 0), n->frame->offset);
}

static void locate_all(struct pj_compiler *c)
{
	struct pj_node *n, **arg;
	struct pj_block *b;
	struct pj_edge *e;

	place_frames(c);
	pj_for_blocks(b, c) {
		pj_for_body(n, b) {
			pj_seek(c, n);
			pj_for_args(arg, n)
				*arg = locate(c, pj_resolve(*arg));
		}
		pj_for_out(e, b) {
			pj_for_phis(n, e->to)
				pj_set_value(c, e, n, locate(c, pj_value(e, n)));
		}
	}
}

void pj_lower_abi(struct pj_compiler *c)
{
	c->uncounted = true;
	pj_visit_ops(c, PJ_ATOMIC, PJ_ATOMIC, lower_atomic);
	pj_visit_ops(c, PJ_CALL, PJ_CALL, lower_call);
	pj_visit_ops(c, PJ_RETURN, PJ_RETURN, lower_return);
	locate_all(c);
}
