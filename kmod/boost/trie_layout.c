// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the layout of the kernel's LPM tries, from a probe of this form. A member is found if
 * exactly one offset behaves like it in all five nodes.
 *
 *	10.0.0.0/8, intermediate
 *	    10.17.32.0/19
 *	    10.128.0.0/13, intermediate
 *	        10.129.2.0/23
 *	        10.133.3.8/29
 */
#include "maps.h"

#define DATA_SIZE	4
#define LEAVES		3
#define NODES		(2 * LEAVES - 1)

struct prefix {
	u32 length;
	u8 data[DATA_SIZE];
};

enum { LEFT, MIDDLE, RIGHT, ROOT, FORK };

/* Only the length of an intermediate node matters. */
static const struct prefix keys[NODES] = {
	[LEFT] = { 19, { 10, 17, 32, 0 } },
	[MIDDLE] = { 23, { 10, 129, 2, 0 } },
	[RIGHT] = { 29, { 10, 133, 3, 8 } },
	[ROOT] = { 8 },
	[FORK] = { 13 },
};

struct search {
	struct pj_trie_layout layout;
	unsigned long map, nodes[NODES];
	unsigned long data[LEAVES];	/* the address of each leaf's */
};

static unsigned long child(unsigned long node, const struct pj_trie_layout *layout, int side)
{
	return pj_peek_word(node + layout->children + side * sizeof(long));
}

/* Also notes the nodes, and where a node has its data. */
static bool children_fit(void *data)
{
	struct search *s = data;
	unsigned long *nodes = s->nodes, offset;

	nodes[LEFT] = child(nodes[ROOT], &s->layout, 0);
	nodes[FORK] = child(nodes[ROOT], &s->layout, 1);
	nodes[MIDDLE] = child(nodes[FORK], &s->layout, 0);
	nodes[RIGHT] = child(nodes[FORK], &s->layout, 1);
	offset = s->data[LEFT] - nodes[LEFT];
	/* Beyond the node may lie a freed one of an earlier probe. */
	if (offset > PJ_MAX_HEADER_BYTES || offset % sizeof(u32) || offset <= s->layout.children)
		return false;
	s->layout.data = offset;
	for (int i = 0; i < LEAVES; i++) {
		if (nodes[i] + offset != s->data[i] ||
		    !pj_holds_bytes(s->data[i], keys[i].data, DATA_SIZE))
			return false;
	}
	return true;
}

static bool root_fits(void *data)
{
	struct search *s = data;

	s->nodes[ROOT] = pj_peek_word(s->map + s->layout.root);
	return s->nodes[ROOT] &&
	       pj_find_offset(&s->layout.children, PJ_MAX_HEADER_BYTES, sizeof(long), children_fit,
			      s) && children_fit(s);
}

static bool prefix_length_fits(void *data)
{
	struct search *s = data;

	for (int i = 0; i < NODES; i++) {
		if (pj_peek32(s->nodes[i] + s->layout.prefix_length) != keys[i].length)
			return false;
	}
	return true;
}

/* Also notes the flag. */
static bool flags_fit(void *data)
{
	struct search *s = data;
	u32 flag = pj_peek32(s->nodes[ROOT] + s->layout.flags);

	/* Before the children, some kernels have an rcu_head that they do not clear. */
	if (s->layout.flags < s->layout.children)
		return false;
	s->layout.intermediate = flag;
	for (int i = 0; i < NODES; i++) {
		if (pj_peek32(s->nodes[i] + s->layout.flags) != (i < LEAVES ? 0 : flag))
			return false;
	}
	return is_power_of_2(flag);
}

static bool find_members(struct search *s, const struct pj_probe_map *probe)
{
	struct pj_trie_layout *layout = &s->layout;

	s->map = (unsigned long)probe->map;
	for (int i = 0; i < LEAVES; i++) {
		struct prefix key = keys[i];

		s->data[i] = pj_probe_lookup(probe, &key) - DATA_SIZE;
	}
	/* A test that notes something is repeated for the offset that was found. */
	return pj_find_offset(&layout->root, pj_probe_size(probe), sizeof(long), root_fits, s) &&
	       root_fits(s) &&
	       pj_find_offset(&layout->prefix_length, layout->data, sizeof(u32), prefix_length_fits,
			      s) &&
	       pj_find_offset(&layout->flags, layout->data, sizeof(u32), flags_fit, s) &&
	       flags_fit(s);
}

int pj_find_trie_layout(struct pj_trie_layout *layout)
{
	struct pj_map_shape shape = {
		BPF_MAP_TYPE_LPM_TRIE, BPF_F_NO_PREALLOC, sizeof(struct prefix), sizeof(u64)
	};
	struct pj_probe_map probe;
	int error = pj_open_probe_map(&probe, &shape, LEAVES);
	struct search s = {};

	for (int i = 0; i < LEAVES && !error; i++)
		error = pj_probe_insert(&probe, &keys[i]);
	if (!error && !find_members(&s, &probe))
		error = -EOPNOTSUPP;
	if (!error)
		*layout = s.layout;
	pj_close_probe_map(&probe);
	return error;
}

/* Whether an expansion can follow any path from the root without a fault, and reach its end. */
bool pj_can_walk_trie(const struct pj_probe_map *probe, const struct pj_trie_layout *layout)
{
	u32 size = max3(layout->prefix_length, layout->flags, layout->data) + probe->map->key_size;
	unsigned long nodes[2 * PJ_PROBE_ENTRIES];
	int count = 1;

	nodes[0] = pj_peek_word((unsigned long)probe->map + layout->root);
	for (int i = 0; i < count; i++) {
		unsigned long children[2];

		if (!IS_ALIGNED(nodes[i], sizeof(long)) ||
		    !pj_is_readable(nodes[i], size - sizeof(u32)) ||
		    !pj_peek(children, nodes[i] + layout->children, sizeof(children)))
			return false;
		for (int side = 0; side < ARRAY_SIZE(children); side++) {
			if (!children[side])
				continue;
			if (count == ARRAY_SIZE(nodes))
				return false;
			nodes[count++] = children[side];
		}
	}
	return true;
}
