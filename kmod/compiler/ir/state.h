/* SPDX-License-Identifier: GPL-2.0 */
/* The state of one compilation, and the memory and work that it may spend. */
#ifndef PJ_STATE_H
#define PJ_STATE_H

#include "cpu.h"
#include "node.h"

struct pj_arena {
	struct pj_chunk *chunks;
	struct pj_chunk *shared;	/* the one that small objects now come from */
	u8 *free;
	size_t left;
};

struct pj_compiler {
	const struct pj_request *request;
	const struct pj_target *target;
	const struct pj_backend *backend;
	struct pj_cpu cpu;
	struct pj_image *image;
	unsigned int word_bits;
	bool usual;			/* the version for well-placed packets */
	bool needs_both;		/* the program's other version must be compiled too */
	bool retries_with_budget;	/* classic: the general version may have metered loops */
	int error;			/* the first; once set, passes wind up */

	struct pj_arena lasting;
	struct pj_arena scratch;	/* emptied after each pass */
	struct pj_arena shape;		/* emptied by pj_order() */
	struct pj_arena search;		/* pj_order()'s own */
	size_t memory;
	u32 length;			/* instructions, with all that was inlined or copied */
	u32 work, next_pause;
	u32 work_when_tidy;		/* a pass that has added none has touched nothing */

	struct pj_block *entry;
	struct pj_block **blocks;	/* each after its dominators and forward predecessors */
	u32 block_count, blocks_made, nodes_made, sweeps;
	u32 visit, visit_when_swept;	/* counts the calls of pj_order() */
	bool has_loops;
	bool has_tangles;		/* cycles that are not natural loops */
	bool changed, reshaped;		/* nodes or edges, since pj_tidy() */
	bool pruned;			/* nothing has changed since pj_prune() */
	struct pj_node *retired;	/* removed, but users may name them until pj_tidy() */
	struct pj_node *spare;		/* free for reuse */
	struct pj_block *all_blocks, *spare_blocks;

	/* The builder */
	struct pj_block *block;
	struct pj_node *before;		/* NULL for the block's end */
	u32 insn, position;
	struct pj_frame *frame;
	/* A pass may set these two, and pj_tidy() clears them. */
	bool numbering;			/* it goes in order, so equal nodes can be shared */
	bool uncounted;			/* a new node may yet get several users */
	struct pj_node **floating, **numbers;	/* hash tables */
	u32 floating_mask, numbers_mask;

	struct pj_frame **frames;
	u32 frame_count;
	u8 call_depth;			/* the most frames that are live together */
	bool frames_too_large;

	/* The native frame, from the stack pointer up: outgoing, locals, spills, saved */
	u32 frame_bytes;
	u32 used_regs;
	bool makes_calls;
	struct pj_block *general_start;	/* stands for the version that follows this one */
	bool split, selected, allocated, encoded;	/* how far compiling has come */
};

/* One step of a hash. */
static inline u32 pj_mix(u32 hash, u32 value)
{
	hash = (hash ^ value) * 0x9e3779b1;
	return hash ^ hash >> 15;
}

/* resources.c */
void *pj_try_alloc(struct pj_compiler *c, size_t size);
void *pj_alloc(struct pj_compiler *c, struct pj_arena *arena, size_t size);
void *pj_table(struct pj_compiler *c, struct pj_arena *arena, size_t count, size_t size);
void pj_empty(struct pj_compiler *c, struct pj_arena *arena);
void pj_free_memory(struct pj_compiler *c);
bool pj_pause(struct pj_compiler *c);
void pj_check_frame_size(struct pj_compiler *c, u32 bytes);
__printf(4, 5) void pj_refuse(struct pj_compiler *c, int error, u32 insn, const char *format, ...);

#define pj_scratch(c, type)		((type *)pj_alloc(c, &(c)->scratch, sizeof(type)))
#define pj_scratch_table(c, type, count) ((type *)pj_table(c, &(c)->scratch, count, sizeof(type)))

/* Accounts for some work. Returns false once compiling has failed. */
static inline bool pj_work(struct pj_compiler *c, u32 amount)
{
	c->work += amount;
	return c->work < c->next_pause || pj_pause(c);
}

/* In a number of @whole bytes in memory, how many bits lie below the @size bytes at @offset. */
static inline unsigned int pj_bits_below(const struct pj_compiler *c, unsigned int whole,
					 unsigned int offset, unsigned int size)
{
	return 8 * (c->target->big_endian ? whole - size - offset : offset);
}

/* Which of a u64's two words, in memory or in the calling convention, has that half. */
static inline unsigned int pj_word_of_half(const struct pj_compiler *c, bool high)
{
	return high != c->target->big_endian ? 1 : 0;
}

/* Which argument points to the fault word. The budget follows it. */
static inline unsigned int pj_fault_argument(const struct pj_compiler *c)
{
	return c->request->door == PJ_DOOR_RAW ? 2 : 1;
}

static inline int pj_frame_size(const struct pj_compiler *c)
{
	return c->request->door == PJ_DOOR_BOOST ? PJ_DEEPEST_FRAME : PJ_FRAME_SIZE;
}

#endif
