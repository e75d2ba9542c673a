// SPDX-License-Identifier: GPL-2.0
/* Memory, time and refusals: what keeps any one compilation bounded. */
#include "unit.h"

#define FIRST_CHUNK		4096
#define LATER_CHUNK		16384
#define LARGEST_SHARED		1024	/* a larger object gets a chunk to itself */
#define MEMORY_BASE		(4 << 20)
#define MEMORY_PER_INSN		4096
#define MAX_MEMORY		(256 << 20)
#define WORK_BASE		(1 << 20)
#define WORK_PER_INSN		4096
#define MAX_WORK		(1 << 30)
#define WORK_BETWEEN_PAUSES	4096

struct pj_chunk {
	struct pj_chunk *next;
	size_t size;
	u64 data[];
};

/* Keeps the first refusal; later ones are its consequences. */
void pj_refuse(struct pj_compiler *c, int error, u32 insn, const char *format, ...)
{
	const struct pj_request *request = c->request;
	unsigned int used = 0;
	va_list args;

	if (c->error)
		return;
	c->error = error;
	c->resources.next_checkpoint = 0;
	c->image->refused_insn = insn;
	if (!request->log_size)
		return;
	if (insn != PJ_NO_INSN)
		used = snprintf(request->log, request->log_size, "instruction %u: ", insn);
	if (used >= request->log_size)
		return;
	va_start(args, format);
	vsnprintf(request->log + used, request->log_size - used, format, args);
	va_end(args);
}

/* Lets other tasks run, and checks the limit on work. Returns false once compiling has failed. */
bool pj_checkpoint(struct pj_compiler *c)
{
	cond_resched();
	if (fatal_signal_pending(current))
		pj_refuse(c, -EINTR, PJ_NO_INSN, "interrupted by a signal");
	if (c->resources.work > min_t(u64, WORK_BASE + (u64)WORK_PER_INSN * c->resources.program_size, MAX_WORK))
		pj_refuse(c, -E2BIG, PJ_NO_INSN, "too complex: compiling it takes too much work");
	if (c->error)
		return false;
	c->resources.next_checkpoint = c->resources.work + WORK_BETWEEN_PAUSES;
	return true;
}

static u64 memory_limit(const struct pj_compiler *c)
{
	return min_t(u64, MEMORY_BASE + (u64)MEMORY_PER_INSN * c->resources.program_size,
		     MAX_MEMORY);
}

/*
 * Memory that grows with the program, or NULL. It never wakes the OOM killer, and
 * leaves a third of what was available, or others would wake that in our place.
 */
void *pj_try_alloc(struct pj_compiler *c, size_t size)
{
	void *memory;

	if ((c->resources.memory + 3 * size) / 2 >> PAGE_SHIFT >= si_mem_available()) {
		pj_refuse(c, -ENOMEM, PJ_NO_INSN,
			  "out of memory: compiling it takes over %zu KB, more than can be spared",
			  (c->resources.memory + size) / 1024);
		return NULL;
	}
	memory = kvzalloc(size, GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL);
	if (!memory)
		pj_refuse(c, -ENOMEM, PJ_NO_INSN, "out of memory");
	return memory;
}

/*
 * A failure refuses the program. If the caller @must have the memory, it gets it
 * even so, out of the third that was left.
 */
static struct pj_chunk *add_chunk(struct pj_compiler *c, struct pj_arena *arena, size_t size,
				  bool must)
{
	struct pj_chunk *chunk = NULL;

	size += sizeof(*chunk);
	if (c->resources.memory + size > memory_limit(c))
		pj_refuse(c, -E2BIG, PJ_NO_INSN, "too complex: compiling it takes too much memory");
	else
		chunk = pj_try_alloc(c, size);
	if (!chunk && !must)
		return NULL;
	if (!chunk)
		chunk = kvzalloc(size, GFP_KERNEL | __GFP_NOFAIL);
	chunk->size = size;
	chunk->next = arena->chunks;
	arena->chunks = chunk;
	c->resources.memory += size;
	c->image->peak_memory = max_t(size_t, c->image->peak_memory, c->resources.memory);
	return chunk;
}

static void share(struct pj_arena *arena, struct pj_chunk *chunk)
{
	arena->shared = chunk;
	arena->free = (u8 *)chunk->data;
	arena->left = chunk->size - sizeof(*chunk);
}

/*
 * Zeroed memory for a small object. Running out fails the compilation, but the
 * caller still gets its object and stops at its next pj_work(). So the graph
 * is never left half changed, and the builder needs no error paths.
 */
void *pj_alloc(struct pj_compiler *c, struct pj_arena *arena, size_t size)
{
	void *object;

	size = ALIGN(size, sizeof(u64));
	if (size > arena->left) {
		size_t next = arena->shared ? LATER_CHUNK : FIRST_CHUNK;

		if (size > LARGEST_SHARED)
			return add_chunk(c, arena, size, true)->data;
		share(arena, add_chunk(c, arena, next - sizeof(struct pj_chunk), true));
	}
	object = arena->free;
	arena->free += size;
	arena->left -= size;
	return object;
}

/* Zeroed memory that grows with the program, or NULL. */
void *pj_table(struct pj_compiler *c, struct pj_arena *arena, size_t count, size_t size)
{
	struct pj_chunk *chunk;

	size *= count + 1;
	if (c->error)
		return NULL;
	if (size <= LARGEST_SHARED)
		return pj_alloc(c, arena, size);
	chunk = add_chunk(c, arena, size, false);
	return chunk ? chunk->data : NULL;
}

void pj_free_arena(struct pj_compiler *c, struct pj_arena *arena)
{
	while (arena->chunks) {
		struct pj_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		c->resources.memory -= chunk->size;
		kvfree(chunk);
	}
	*arena = (struct pj_arena){};
}

/* Keeps the newest shared chunk, so that a short program seldom has to ask for memory. */
void pj_reset_arena(struct pj_compiler *c, struct pj_arena *arena)
{
	struct pj_chunk *kept = arena->shared, **link = &arena->chunks;
	size_t used;

	if (!kept) {
		pj_free_arena(c, arena);
		return;
	}
	used = arena->free - (u8 *)kept->data;
	memset(kept->data, 0, used);
	while (*link != kept)
		link = &(*link)->next;
	*link = kept->next;
	kept->next = NULL;
	pj_free_arena(c, arena);
	arena->chunks = kept;
	share(arena, kept);
}

void pj_map_set(struct pj_compiler *c, struct pj_map *map, u32 id, void *value)
{
	if (id >= map->size) {
		u32 size = 2 * id + 16;
		void **values = pj_alloc(c, &c->resources.scratch, size * sizeof(*values));

		if (map->size)
			memcpy(values, map->values, map->size * sizeof(*values));
		*map = (struct pj_map){ values, size };
	}
	map->values[id] = value;
}

void pj_check_frame_size(struct pj_compiler *c, u32 bytes)
{
	if (bytes <= PJ_MAX_NATIVE_FRAME || c->error)
		return;
	c->resources.stack_exceeded = true;
	pj_refuse(c, -E2BIG, PJ_NO_INSN, "needs %u bytes of kernel stack; the limit is %d", bytes,
		  PJ_MAX_NATIVE_FRAME);
}
