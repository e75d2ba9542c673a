/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What finds the private layouts of maps, and proves the expansions that rely on them. Where
 * a function returns an error, -EOPNOTSUPP says that the kernel is not as they expect.
 */
#ifndef PJ_MAPS_H
#define PJ_MAPS_H

#include "kernel.h"
#include "probe_map.h"

/* The most entries that a probe map has. */
#define PJ_PROBE_ENTRIES	16

enum pj_structure { PJ_OTHER_MAP, PJ_ARRAY_MAP, PJ_HASH_MAP, PJ_TRIE_MAP };

/* One kind of map, and what its proof found. */
struct pj_map_proof {
	struct pj_map_shape shape;
	bool as_template;		/* the map is not a constant, but comes out of another */
	bool with_updates;
	struct pj_callee find_element;	/* PJ_FUNC_find_element, if that is to be proven too */

	const struct bpf_map_ops *ops;
	u16 value_offset;		/* as in struct pj_bpf_map */
	bool hashes_words;
};

/* describe_map.c */
enum pj_structure pj_structure_of(u32 type);
bool pj_masks_index(const struct bpf_map *map);
void pj_describe_map(const struct bpf_map *map, bool is_template, struct pj_bpf_map *described);
bool pj_describe_private(const struct bpf_map *map, const struct pj_boost *boost,
			 const struct pj_map_proof *proof, struct pj_bpf_map *described);

/* hash_layout.c */
int pj_find_hash_layout(struct pj_hash_layout *layout);
int pj_list_elements(const struct pj_probe_map *probe, const struct pj_hash_layout *layout,
		     unsigned long elements[PJ_PROBE_ENTRIES]);
bool pj_find_element_layout(const struct pj_probe_map *probe, const struct pj_hash_layout *layout,
			    unsigned long element, struct pj_map_proof *proof);

/* trie_layout.c */
int pj_find_trie_layout(struct pj_trie_layout *layout);
bool pj_can_walk_trie(const struct pj_probe_map *probe, const struct pj_trie_layout *layout);

/* map_proof.c */
int pj_prove_map(struct pj_map_proof *proof, const struct pj_boost *boost);

#endif
