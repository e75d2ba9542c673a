// SPDX-License-Identifier: GPL-2.0
/*
 * Expansions that read the state of the machine. A program stays on one CPU and in one task
 * for a whole run, so only the time can change under it.
 */
#include "expansion.h"

static struct pj_node *load_fixed(struct pj_compiler *c, struct pj_node *address, unsigned int size)
{
	return pj_resize(c, pj_load(c, address, size, PJ_ALIGNED | PJ_IMMUTABLE), c->word_bits);
}

static struct pj_node *value_at(struct pj_compiler *c, const struct pj_place *location)
{
	struct pj_node *value = pj_const(c, c->word_bits, location->offset), *base;

	if (location->base) {
		base = pj_new_node(c, PJ_REGISTER, c->word_bits);
		base->index = location->base;
		value = pj_build(c, PJ_ADD, pj_finish(c, base), value);
	}
	return location->size ? load_fixed(c, value, location->size) : value;
}

struct pj_node *pj_current_task(struct pj_expansion *x)
{
	return value_at(x->c, &x->boost->system.task);
}

/* Like this_cpu_ptr(). */
struct pj_node *pj_this_cpu_pointer(struct pj_expansion *x, struct pj_node *pointer)
{
	const struct pj_system *system = &x->boost->system;
	unsigned int word_bytes = x->c->word_bits / 8;
	struct pj_compiler *c = x->c;
	struct pj_node *offset;

	if (!system->cpu_offsets)
		return pj_build(c, PJ_ADD, pointer, value_at(c, &system->cpu_offset));
	offset = pj_build_imm(c, PJ_MUL, value_at(c, &system->cpu), word_bytes);
	offset = load_fixed(c, pj_build_imm(c, PJ_ADD, offset, system->cpu_offsets), word_bytes);
	return pj_build(c, PJ_ADD, pointer, offset);
}

enum pj_outcome pj_expand_this_cpu_ptr(struct pj_expansion *x)
{
	pj_give(x, pj_this_cpu_pointer(x, x->args[0]));
	return PJ_EXPANDED;
}

enum pj_outcome pj_expand_cpu_number(struct pj_expansion *x)
{
	pj_give(x, value_at(x->c, &x->boost->system.cpu));
	return PJ_EXPANDED;
}

/* The helper gives the address as a signed long. */
enum pj_outcome pj_expand_current_task(struct pj_expansion *x)
{
	struct pj_node *task = pj_current_task(x);

	pj_give(x, task->bits == 64 ? task : pj_build(x->c, PJ_SEXT, task, NULL));
	return PJ_EXPANDED;
}

/*
 * A 32-bit kernel writes the two halves under a private lock, with interrupts off. On one
 * CPU, they belong together if no tick changed the low half while they were read.
 */
enum pj_outcome pj_expand_jiffies(struct pj_expansion *x)
{
	struct pj_compiler *c = x->c;
	struct pj_node *jiffies = pj_const(c, c->word_bits, x->boost->system.jiffies);
	struct pj_node *low, *high;
	unsigned int low_offset = 4 * pj_word_of_half(c, false);

	if (c->word_bits == 64) {
		pj_give(x, pj_load_field(c, jiffies, 0, 8));
		return PJ_EXPANDED;
	}
	if (!c->request->one_cpu)
		return PJ_NEEDS_LOCK;
	low = pj_load_field(c, jiffies, low_offset, 4);
	high = pj_load_field(c, jiffies, 4 - low_offset, 4);
	pj_call_helper_if(x, pj_compare(c, PJ_NE, low, pj_load_field(c, jiffies, low_offset, 4)));
	high = pj_build_imm(c, PJ_SHL, pj_resize(c, high, 64), 32);
	pj_give(x, pj_build(c, PJ_OR, high, pj_resize(c, low, 64)));
	return PJ_EXPANDED;
}
