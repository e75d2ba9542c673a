// SPDX-License-Identifier: GPL-2.0
/*
 * The search of an LPM trie, for one size of key. A node's prefix extends its parent's, so
 * the bits that matched above need no second look. Each word of the key therefore has its
 * own loop, over the nodes whose prefixes end in that word.
 */
#include "expansion.h"

struct search {
	struct pj_expansion *x;
	struct pj_node *key_length;	/* in bits */
	struct pj_node *node, *best;	/* the second is the longest match so far, or NULL */
	struct pj_label done;		/* takes the best */
};

/* With the first bit at the top. */
static struct pj_node *load_word(struct pj_compiler *c, struct pj_node *address, int offset,
				 unsigned int size, unsigned int flags)
{
	struct pj_node *word = pj_load_bytes(c, address, offset, size, flags);

	if (c->target->big_endian)
		return pj_build_imm(c, PJ_SHL, word, 32 - 8 * size);
	return pj_swap_bytes(c, word, 4);
}

static struct pj_node *child_at(struct search *s, struct pj_node *word, struct pj_node *bit)
{
	struct pj_compiler *c = s->x->c;
	struct pj_node *side = pj_build_imm(c, PJ_SHR, pj_build(c, PJ_SHL, word, bit), 31);

	side = pj_build_imm(c, PJ_MUL, pj_resize(c, side, c->word_bits), c->word_bits / 8);
	return pj_load_pointer(c, pj_build(c, PJ_ADD, s->node, side), s->x->boost->trie.children);
}

static struct pj_node *better_match(struct search *s)
{
	const struct pj_trie_layout *layout = &s->x->boost->trie;
	struct pj_compiler *c = s->x->c;
	struct pj_node *flags = pj_load_field(c, s->node, layout->flags, sizeof(u32));

	return pj_build_select(c, pj_has_any(c, flags, layout->intermediate), s->best, s->node);
}

/* Descends to the first node whose prefix covers these @size bytes of the key, and matches them. */
static void match_word(struct search *s, unsigned int offset, unsigned int size)
{
	const struct pj_trie_layout *layout = &s->x->boost->trie;
	struct pj_expansion *x = s->x;
	struct pj_compiler *c = x->c;
	struct pj_label visit = pj_new_label(x, c->word_bits, c->word_bits);
	struct pj_node *word = load_word(c, x->args[1], sizeof(u32) + offset, size, 0);
	struct pj_node *length, *differs, *bit, *ignored, *best, *child;
	struct pj_label covered = pj_new_label(x, 0, 0);

	pj_goto(x, &visit, s->node, s->best);
	pj_resume_at(x, &visit);
	s->node = visit.values[0];
	s->best = visit.values[1];
	length = pj_load_field(c, s->node, layout->prefix_length, sizeof(u32));
	differs = load_word(c, s->node, layout->data + offset, size, PJ_ALIGNED);
	differs = pj_build(c, PJ_XOR, differs, word);
	pj_goto_if(x, pj_compare_imm(c, PJ_GE, length, 8 * (offset + size)), &covered);

	pj_goto_if(x, pj_compare(c, PJ_GT, length, s->key_length), &s->done, s->best);
	bit = pj_build_imm(c, PJ_AND, length, 31);
	ignored = pj_build(c, PJ_SHR, pj_const(c, 32, U32_MAX), bit);
	pj_goto_if(x, pj_compare(c, PJ_GT, differs, ignored), &s->done, s->best);
	best = better_match(s);
	child = child_at(s, word, bit);
	pj_goto_if(x, pj_compare_imm(c, PJ_NE, child, 0), &visit, child, best);
	pj_goto(x, &s->done, best);

	pj_resume_at(x, &covered);
	pj_goto_if(x, pj_compare_imm(c, PJ_NE, differs, 0), &s->done, s->best);
	pj_grow(c, 32);
}

struct pj_node *pj_find_trie_value(struct pj_expansion *x)
{
	const struct pj_trie_layout *layout = &x->boost->trie;
	unsigned int size = x->map->key_size - sizeof(u32);
	struct pj_compiler *c = x->c;
	struct search s = { x, .best = pj_null(c), .done = pj_new_label(x, c->word_bits, 0) };

	s.key_length = pj_load(c, x->args[1], sizeof(u32), 0);
	pj_give_if(x, pj_compare_imm(c, PJ_GT, s.key_length, 8 * size), pj_null(c));
	s.node = pj_load_pointer(c, x->args[0], layout->root);
	pj_give_if(x, pj_compare_imm(c, PJ_EQ, s.node, 0), pj_null(c));
	for (unsigned int offset = 0; offset < size; offset += 4)
		match_word(&s, offset, min(size - offset, 4U));
	pj_goto_if(x, pj_compare_imm(c, PJ_LT, s.key_length, 8 * size), &s.done, s.best);
	pj_goto(x, &s.done, s.node);

	pj_resume_at(x, &s.done);
	pj_give_if(x, pj_compare_imm(c, PJ_EQ, s.done.values[0], 0), pj_null(c));
	return pj_build_imm(c, PJ_ADD, pj_object(c, s.done.values[0]), layout->data + size);
}
