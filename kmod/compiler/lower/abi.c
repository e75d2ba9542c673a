// SPDX-License-Identifier: GPL-2.0
/*
 * Lowers calls and frames to the C calling convention. It needs sized frames, and no
 * guards or divisions. Afterwards each argument, result and parameter is one word,
 * numbered as the convention passes them, and frames and constants are plain addresses.
 *
 * The bytecode frames of all functions lie among the main function's locals, apart
 * from spills and return addresses, so that one guard covers all those of a
 * function's callers. A local call passes one word, the address of a block that
 * holds its parameters. The callee loads them first, as the program can overwrite it.
 *
 *	| frames of the caller |
 *	| parameter block      |	<- PJ_STACK_BOTTOM of the callee
 *	| frames of the callee |
 *	| parameter block      |
 *	| ...                  |	<- PJ_STACK of the main function
 */
#include "passes.h"

#define SLOT_SIZE	8
#define STATUS_SLOT	0

static struct pj_node *stack_address(struct pj_compiler *c, s32 offset)
{
	const struct pj_function *function = c->function;

	if (!function->is_local)
		return pj_build_imm(c, PJ_ADD, pj_floating(c, PJ_STACK, c->word_bits, 0), offset);
	return pj_build_imm(c, PJ_ADD, pj_parameter(c, PJ_STACK_BOTTOM, c->word_bits),
			    offset - (s32)function->stack_bytes);
}

/* A slot of the @incoming parameter block, or of the one for this function's calls. */
static struct pj_node *slot_address(struct pj_compiler *c, bool incoming, unsigned int slot)
{
	u32 block = incoming ? c->function->stack_bytes : c->graph.call_bytes - PJ_PARAMETER_BYTES;

	return stack_address(c, block + slot * SLOT_SIZE);
}

static void store_slot(struct pj_compiler *c, bool incoming, unsigned int slot,
		       struct pj_node *value)
{
	struct pj_node *address = slot_address(c, incoming, slot);

	pj_store(c, address, value->bits / 8, value)->access.flags = PJ_ALIGNED;
}

static struct pj_node *load_slot(struct pj_compiler *c, bool incoming, unsigned int slot,
				 unsigned int bits)
{
	return pj_load(c, slot_address(c, incoming, slot), bits / 8, PJ_ALIGNED);
}

/* Puts a u64, or the low half of one, in the word or words that it is passed in. */
static void split_into_words(struct pj_compiler *c, struct pj_node *value, struct pj_node **words)
{
	if (c->word_bits == 64) {
		words[0] = value;
		return;
	}
	words[pj_word_of_half(c, false)] = pj_resize(c, value, 32);
	words[pj_word_of_half(c, true)] =
		value->bits == 64 ? pj_resize(c, pj_build_imm(c, PJ_SHR, value, 32), 32) : NULL;
}

static bool is_native(const struct pj_node *call)
{
	return call->op == PJ_CALL && call->signature && call->signature->native;
}

/* All three families give a u64 an aligned pair of words, and extend a u32 to a whole one. */
static void place_natively(struct pj_compiler *c, const struct pj_signature *signature,
			   struct pj_node **values, struct pj_node **words)
{
	unsigned int word = 0;

	for (unsigned int i = 0; values[i]; i++) {
		struct pj_node *value = values[i];

		if (signature->arguments[i] == PJ_INT64) {
			word = ALIGN(word, 64 / c->word_bits);
			split_into_words(c, value, &words[word]);
			word += 64 / c->word_bits;
			continue;
		}
		if (signature->arguments[i] == PJ_INT32)
			value = pj_resize(c, value, 32);
		if (value->bits < c->word_bits && c->cpu.sign_extends_words)
			value = pj_build(c, PJ_SEXT, value, NULL);
		words[word++] = pj_resize(c, value, c->word_bits);
	}
}

/* Takes the arguments of @call out of the graph. */
static void take_arguments(struct pj_compiler *c, struct pj_node *call, struct pj_node **values)
{
	while (call->prev && call->prev->op == PJ_ARGUMENT) {
		if (call->prev->argc)
			values[call->prev->access.index] = call->prev->arg[0];
		pj_remove(c, call->prev);
	}
}

static void lower_arguments(struct pj_compiler *c, struct pj_node *call)
{
	struct pj_node *values[PJ_LOCAL_PARAMETERS] = {}, *words[PJ_CALL_WORDS] = {};
	bool local = call->op == PJ_LOCAL_CALL;

	take_arguments(c, call, values);
	pj_seek(c, call);
	if (local && call->function->parameters & BIT(PJ_STACK_TOP))
		values[PJ_STACK_TOP] = c->function->is_local ?
				       pj_parameter(c, PJ_STACK_TOP, c->word_bits) :
				       stack_address(c, c->function->stack_bytes);
	if (is_native(call))
		place_natively(c, call->signature, values, words);
	for (unsigned int i = 0; i < PJ_LOCAL_PARAMETERS && !is_native(call); i++) {
		if (values[i] && local)
			store_slot(c, false, i, values[i]);
		else if (values[i])
			split_into_words(c, values[i], &words[i * 64 / c->word_bits]);
	}
	if (local)
		words[PJ_STACK_BOTTOM] = slot_address(c, false, 0);
	for (unsigned int i = 0; i < PJ_CALL_WORDS; i++) {
		if (!words[i])
			continue;
		pj_argument(c, i, words[i]);
		c->graph.argument_words = max_t(u8, c->graph.argument_words, i + 1);
	}
	c->graph.makes_calls = true;
}

static struct pj_node *result_from_words(struct pj_compiler *c, const struct pj_node *call)
{
	struct pj_node *low, *high;

	if (c->word_bits == 64)
		return pj_result(c, 0, 64);
	/* The front end has seen to it that only the low half of such a result is used. */
	if (is_native(call) && call->signature->result != PJ_INT64)
		return pj_resize(c, pj_result(c, 0, 32), 64);
	low = pj_result(c, pj_word_of_half(c, false), 32);
	high = pj_result(c, pj_word_of_half(c, true), 32);
	high = pj_build_imm(c, PJ_SHL, pj_resize(c, high, 64), 32);
	return pj_build(c, PJ_OR, pj_resize(c, low, 64), high);
}

static void lower_call(struct pj_compiler *c, struct pj_node *call)
{
	struct pj_node *last = call, *old, *value, *status = NULL;

	lower_arguments(c, call);
	while (last->next->op == PJ_RESULT)
		last = last->next;
	c->builder.before = last->next;
	value = result_from_words(c, call);
	if (call->op == PJ_LOCAL_CALL)
		status = load_slot(c, false, STATUS_SLOT, 32);
	while (last != call) {
		old = last;
		last = last->prev;
		pj_replace(c, old, old->index ? status : value);
	}
}

static void lower_return(struct pj_compiler *c, struct pj_node *n)
{
	struct pj_node *value = n->arg[0], *words[2] = { value };

	if (c->function->is_local)
		store_slot(c, true, STATUS_SLOT, n->arg[1]);
	if (pj_is_entry(c->function))
		c->image->result_width = max_t(u8, c->image->result_width, fls64(value->known.may));
	if (value->bits == 64)
		split_into_words(c, value, words);
	else if (!c->cpu.sign_extends_words)
		words[0] = pj_resize(c, value, c->word_bits);
	pj_set_args(c, n, words[0], words[1]);
}

static void lower(struct pj_compiler *c, struct pj_node *n)
{
	if (pj_is_call(n))
		lower_call(c, n);
	else if (n->op == PJ_RETURN)
		lower_return(c, n);
}

/* Each frame lies just above its caller's, so frames that are never live together overlap. */
static void place_frames(struct pj_compiler *c)
{
	u32 size = c->graph.call_bytes;

	for (u32 i = 0; i < c->graph.frame_count; i++) {
		struct pj_frame *frame = c->graph.frames[i], *caller = frame->caller;

		frame->offset = caller ? caller->offset + caller->high : c->graph.call_bytes;
		frame->offset -= frame->low;
		size = max(size, frame->offset + frame->high);
	}
	pj_check_frame_size(c, size);
	c->function->stack_bytes = size;
	c->graph.local_bytes = c->function->is_local ? 0 : size;
}

/* Each user computes the address itself, which is cheaper than keeping it in a register. */
static void rematerialize(struct pj_compiler *c, struct pj_node *address, s32 offset)
{
	pj_for_uses(use, address) {
		struct pj_node *position = pj_use_position(use);

		if (!pj_work(c, 1))
			return;
		/* Nothing may come between a call's arguments. */
		while (position->prev && position->prev->op == PJ_ARGUMENT)
			position = position->prev;
		pj_seek(c, position);
		pj_set_use(c, use, stack_address(c, offset));
	}
}

/* Makes PJ_STACK the stack pointer, with the linkage and the stacked arguments below the locals. */
static void reserve_outgoing_area(struct pj_compiler *c)
{
	const struct pj_cpu *cpu = &c->cpu;
	u32 stacked = max(c->graph.argument_words - cpu->argument_registers, 0);
	u32 linkage = c->graph.makes_calls ? cpu->linkage_bytes : cpu->leaf_linkage_bytes;
	u32 bytes = ALIGN(linkage + stacked * cpu->word_bytes, 8);

	if (bytes)
		rematerialize(c, pj_floating(c, PJ_STACK, c->word_bits, 0), bytes);
	for (u32 i = 0; i < c->graph.frame_count; i++)
		c->graph.frames[i]->offset += bytes;
	c->graph.local_bytes += bytes;
}

static void lower_parameters(struct pj_compiler *c)
{
	pj_seek_start(c);
	pj_for_list(n, c->builder.before->prev, prev) {
		if (n->index == PJ_STACK_BOTTOM)
			continue;
		c->function->parameters |= BIT(n->index);
		pj_replace(c, n, load_slot(c, true, n->index, n->bits));
	}
}

/* A local function's guards accept all of its callers' stack, written or not. */
static void zero_stack(struct pj_compiler *c)
{
	struct pj_node *zero = pj_const(c, c->word_bits, 0);

	pj_seek_start(c);
	for (u32 at = 0; at < c->graph.local_bytes && pj_work(c, 1); at += c->cpu.word_bytes)
		pj_store(c, stack_address(c, at), c->cpu.word_bytes, zero);
}

void pj_lower_abi(struct pj_compiler *c)
{
	c->builder.may_gain_uses = true;
	place_frames(c);
	if (c->function->is_local)
		pj_parameter(c, PJ_STACK_BOTTOM, c->word_bits)->known =
			pj_floating(c, PJ_STACK, c->word_bits, 0)->known;
	pj_visit_ops(c, PJ_CALL, PJ_RETURN, lower);
	for (u32 i = 0; i < c->graph.frame_count; i++)
		rematerialize(c, pj_frame_pointer(c, c->graph.frames[i]),
			      c->graph.frames[i]->offset);
	pj_replace_uses(c, pj_floating(c, PJ_CONSTANTS, c->word_bits, 0),
			pj_const(c, c->word_bits, c->request->constants_address));
	pj_replace_uses(c, pj_floating(c, PJ_GLOBALS, c->word_bits, 0),
			pj_const(c, c->word_bits, c->request->globals_address));
	if (c->function->is_local)
		lower_parameters(c);
	else if (c->graph.shares_stack)
		zero_stack(c);
	reserve_outgoing_area(c);
}
