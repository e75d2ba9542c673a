// SPDX-License-Identifier: GPL-2.0
/* Arenas, the limits on memory and work, and refusals. resources.h has the rules. */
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
	u64 limit = WORK_BASE + (u64)WORK_PER_INSN * c->resources.program_size;

	cond_resched();
	if (fatal_signal_pending(current))
		pj_refuse(c, -EINTR, PJ_NO_INSN, "interrupted by a signal");
	if (c->resources.work > min_t(u64, limit, MAX_WORK))
		pj_refuse(c, -E2BIG, PJ_NO_INSN, "too complex: compiling it takes too much work");
	if (c->error)
		return false;
	c->resources.next_checkpoint = c->resources.work + WORK_BETWEEN_PAUSES;
	return true;
}

/*
 * Returns NULL rather than wake the OOM killer. It also leaves a third of the available
 * memory, so that other tasks do not wake it instead.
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

/* A failure refuses the program. With @no_fail, the chunk is then allocated anyway. */
static struct pj_chunk *add_chunk(struct pj_compiler *c, struct pj_arena *arena, size_t size,
				  bool no_fail)
{
	u64 limit = MEMORY_BASE + (u64)MEMORY_PER_INSN * c->resources.program_size;
	struct pj_chunk *chunk = NULL;

	size += sizeof(*chunk);
	if (c->resources.memory + size > min_t(u64, limit, MAX_MEMORY))
		pj_refuse(c, -E2BIG, PJ_NO_INSN, "too complex: compiling it takes too much memory");
	else
		chunk = pj_try_alloc(c, size);
	if (!chunk && !no_fail)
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

static void start_sharing(struct pj_arena *arena, struct pj_chunk *chunk)
{
	arena->shared = chunk;
	arena->free = (u8 *)chunk->data;
	arena->left = chunk->size - sizeof(*chunk);
}

/* Zeroed memory, and never NULL. Use pj_table() where a failure can be handled. */
void *pj_alloc(struct pj_compiler *c, struct pj_arena *arena, size_t size)
{
	void *object;

	size = ALIGN(size, sizeof(u64));
	if (size > arena->left) {
		size_t next = arena->shared ? LATER_CHUNK : FIRST_CHUNK;

		if (size > LARGEST_SHARED)
			return add_chunk(c, arena, size, true)->data;
		start_sharing(arena, add_chunk(c, arena, next - sizeof(struct pj_chunk), true));
	}
	object = arena->free;
	arena->free += size;
	arena->left -= size;
	return object;
}

/* A zeroed array with one spare element, or NULL once compiling has failed. */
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

/* Keeps the newest shared chunk, so that a short program seldom has to ask for memory. */
void pj_reset_arena(struct pj_compiler *c, struct pj_arena *arena)
{
	struct pj_chunk *kept = arena->shared, *next;

	for (struct pj_chunk *chunk = arena->chunks; chunk; chunk = next) {
		next = chunk->next;
		if (chunk == kept)
			continue;
		c->resources.memory -= chunk->size;
		kvfree(chunk);
	}
	arena->chunks = kept;
	if (!kept)
		return;
	memset(kept->data, 0, arena->free - (u8 *)kept->data);
	kept->next = NULL;
	start_sharing(arena, kept);
}

void pj_free_arena(struct pj_compiler *c, struct pj_arena *arena)
{
	*arena = (struct pj_arena){ .chunks = arena->chunks };
	pj_reset_arena(c, arena);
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
