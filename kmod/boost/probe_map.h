/* SPDX-License-Identifier: GPL-2.0 */
/* Probe maps, and safe ways to read the kernel's private structures behind them. */
#ifndef PJ_PROBE_MAP_H
#define PJ_PROBE_MAP_H

#include <linux/bpf.h>

/* A bound on a bucket, even with lockdep, and on what precedes the key in an element or node. */
#define PJ_MAX_HEADER_BYTES	128

struct pj_map_shape {
	u32 type, flags;
	u32 key_size, value_size;
};

/* A map of maps gets one inner map, which every pj_probe_insert() stores. */
struct pj_probe_map {
	struct bpf_map *map;
	int fd, inner_fd;
};

int pj_open_probe_map(struct pj_probe_map *probe, const struct pj_map_shape *shape, u32 entries);
/* Also after pj_open_probe_map() has failed, or on a probe that is all zero. */
void pj_close_probe_map(struct pj_probe_map *probe);
/* Gives @key a value of zeros. */
int pj_probe_insert(const struct pj_probe_map *probe, const void *key);
/* The kernel's own lookup. Nobody else changes a probe map, so the address stays valid. */
unsigned long pj_probe_lookup(const struct pj_probe_map *probe, void *key);
/* The size of the private structure that starts with the map, with any slack; 0 if unknown. */
u32 pj_probe_size(const struct pj_probe_map *probe);

/* These take any address. Where there is no RAM, they give false or 0. */
bool pj_peek(void *bytes, unsigned long address, size_t size);
bool pj_is_readable(unsigned long address, size_t size);
unsigned long pj_peek_word(unsigned long address);
u32 pj_peek32(unsigned long address);
bool pj_holds_bytes(unsigned long address, const void *bytes, size_t size);

/*
 * Sets *@offset to each multiple of @step below @end, and asks whether @search then fits.
 * If exactly one fits, that one is left there and the result is true.
 */
bool pj_find_offset(u16 *offset, u32 end, u32 step, bool (*fits)(void *search), void *search);

static inline bool pj_is_map_of_maps(u32 type)
{
	return type == BPF_MAP_TYPE_ARRAY_OF_MAPS || type == BPF_MAP_TYPE_HASH_OF_MAPS;
}

#endif
