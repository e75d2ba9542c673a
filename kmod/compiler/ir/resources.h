/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory and the work that one compilation may spend, and how it fails.
 *
 * The first pj_refuse() sets c->error for good, and nothing unwinds. From then on
 * pj_work() returns false, pj_table() returns NULL and loops over blocks do nothing. Any
 * other loop that can be long must test pj_work(). A table that is used only within such
 * loops needs no test for NULL; before any other use, test c->error.
 *
 * pj_alloc() never returns NULL: it refuses the program, and then gets the memory with
 * __GFP_NOFAIL. So a change to the graph is never left half done, and needs no error path.
 * Only what is allocated before the next pj_work() can exceed the limit.
 */
#ifndef PJ_RESOURCES_H
#define PJ_RESOURCES_H

#include "compiler.h"

struct pj_compiler;

struct pj_arena {
	struct pj_chunk *chunks;
	struct pj_chunk *shared;	/* the one that small objects now come from */
	u8 *free;
	size_t left;
};

struct pj_resources {
	struct pj_arena unit;		/* lasts until the image is done */
	struct pj_arena scratch;	/* is reset after each pass */
	size_t memory;			/* in all arenas */
	u32 work, next_checkpoint;
	u32 program_size;		/* in instructions; the limits grow with it */
	bool stack_exceeded;		/* that was the reason for refusing */
};

/* A growing table from node or block ids to a pass's own data. All zeros is an empty one. */
struct pj_map {
	void **values;
	u32 size;
};

void *pj_try_alloc(struct pj_compiler *c, size_t size);
void *pj_alloc(struct pj_compiler *c, struct pj_arena *arena, size_t size);
void *pj_table(struct pj_compiler *c, struct pj_arena *arena, size_t count, size_t size);
void pj_reset_arena(struct pj_compiler *c, struct pj_arena *arena);
void pj_free_arena(struct pj_compiler *c, struct pj_arena *arena);
void pj_map_set(struct pj_compiler *c, struct pj_map *map, u32 id, void *value);
void pj_check_frame_size(struct pj_compiler *c, u32 bytes);
bool pj_checkpoint(struct pj_compiler *c);
__printf(4, 5) void pj_refuse(struct pj_compiler *c, int error, u32 insn, const char *format, ...);

#define pj_scratch(c, type)	((type *)pj_alloc(c, &(c)->resources.scratch, sizeof(type)))
#define pj_scratch_table(c, type, count) \
	((type *)pj_table(c, &(c)->resources.scratch, count, sizeof(type)))

static inline void *pj_map_get(const struct pj_map *map, u32 id)
{
	return id < map->size ? map->values[id] : NULL;
}

/* One step of a hash. */
static inline u32 pj_mix(u32 hash, u32 value)
{
	hash = (hash ^ value) * 0x9e3779b1;
	return hash ^ hash >> 15;
}

#endif
