// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for generated code. The kernel exports no executable allocator, so
 * there are two sources:
 *
 * - A section of the module's text that takes no room in its file. Direct calls
 *   reach as far from there as from any module, but it is held for good.
 * - Pages that are mapped when they are needed, and freed with their last block.
 *   Small blocks share a page. A larger one has its pages to itself, so that no
 *   small one can keep them.
 *
 * Both are read-only. They are written through the kernel's own mapping of each
 * page, which needs no allocation and so cannot fail.
 */
#include <linux/bitmap.h>
#include <linux/cacheflush.h>
#include <linux/highmem.h>
#include <linux/list.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/stringify.h>
#include <linux/vmalloc.h>

#include "machine.h"
#include "program.h"
#include "reserve.h"

/* PowerPC's vmap() takes away the permission to execute. */
#define CAN_GROW	(!IS_ENABLED(CONFIG_PPC))

/*
 * On ARM, only the module area is within a branch of the kernel. So some code goes there, unless
 * it would be writable only there. On MIPS that area is always writable, and no nearer.
 */
#if !CAN_GROW
#define TEXT_KB		PJ_RESERVE_KB
#elif defined(CONFIG_ARM) && (defined(CONFIG_STRICT_MODULE_RWX) || defined(CONFIG_CPU_USE_DOMAINS))
#define TEXT_KB		48
#else
#define TEXT_KB		0
#endif

#define TEXT_SIZE	(TEXT_KB * SZ_1K)
#define MAX_KB		(CAN_GROW ? SZ_1M : TEXT_KB)

/* Whole cache lines, so that flushing one block never disturbs another. */
#define GRANULE		128

static_assert(GRANULE % L1_CACHE_BYTES == 0);
static_assert(PJ_RESERVE_KB >= 64 && PJ_RESERVE_KB <= 16384 && PJ_RESERVE_KB % 64 == 0,
	      "PREDJIT_RESERVE_KB must be a multiple of 64, up to 16384");

asm(".pushsection .predjit.reserve, \"ax\", %nobits\n"
	".balign " __stringify(GRANULE) "\n"
	".globl pj_reserve_text\n"
	"pj_reserve_text: .fill " __stringify(TEXT_KB) " * 1024\n"
	".popsection");

static unsigned int reserve_kb = PJ_RESERVE_KB;
module_param(reserve_kb, uint, 0444);
MODULE_PARM_DESC(reserve_kb, "Load at most this many KiB of generated code");

struct chunk {
	struct list_head node;
	void *start;
	unsigned int granules;
	unsigned int page_count;	/* 0 for the module's text */
	unsigned long *used;		/* a bit for each granule */
	struct page *pages[];
};

static DEFINE_MUTEX(chunks_lock);
static LIST_HEAD(chunks);		/* the text comes first */
static size_t used_bytes;

static DECLARE_BITMAP(text_used, TEXT_SIZE / GRANULE);
static struct chunk text = {
	.start = pj_reserve_text,
	.granules = TEXT_SIZE / GRANULE,
	.used = text_used,
};

static struct pj_area near_area __ro_after_init;

void * __weak pj_machine_map_code(struct page **pages, unsigned int count)
{
	return NULL;
}

struct pj_area __weak __init pj_machine_near_area(void)
{
	return (struct pj_area){ (unsigned long)pj_reserve_text, TEXT_SIZE };
}

void __weak pj_machine_flush_code(void *code, size_t size)
{
	flush_icache_range((unsigned long)code, (unsigned long)code + size);
}

/*
 * The data caches of ARMv5 (VIVT), and of some ARMv6 and MIPS 24K and 74K cores
 * (aliasing VIPT), keep separate lines for a page's two addresses. So the alias
 * is dropped before a write, in case it is stale, and written back after it;
 * then the lines at the real address are dropped. Elsewhere this costs nothing.
 */
static void *open_alias(void *address, size_t size)
{
	void *alias = kmap_local_page(vmalloc_to_page(address)) + offset_in_page(address);

	flush_kernel_vmap_range(address, size);
	flush_kernel_vmap_range(alias, size);
	return alias;
}

static void close_alias(void *alias, void *address, size_t size)
{
	flush_kernel_vmap_range(alias, size);
	flush_kernel_vmap_range(address, size);
	kunmap_local(alias);
}

void pj_poke_pointer(void *where, void *value)
{
	void **alias = open_alias(where, sizeof(value));

	WRITE_ONCE(*alias, value);
	close_alias(alias, where, sizeof(value));
}

/* Writes @bytes, or traps if that is NULL. */
static void write_code(void *code, const void *bytes, size_t size)
{
	size_t done, part;
	u32 trap;

	pj_trap(&pj_machine, (u8 *)&trap);
	for (done = 0; done < size; done += part) {
		void *alias;

		part = min_t(size_t, size - done, PAGE_SIZE - offset_in_page(code + done));
		alias = open_alias(code + done, part);
		if (bytes)
			memcpy(alias, bytes + done, part);
		else
			memset32(alias, trap, part / sizeof(trap));
		close_alias(alias, code + done, part);
		cond_resched();
	}
	pj_machine_flush_code(code, size);
}

void pj_reserve_write(void *code, const void *bytes, size_t size)
{
	write_code(code, bytes, size);
	/* ARMv7 and PowerPC drop prefetched instructions only on an exception or barrier. */
	kick_all_cpus_sync();
}

static void free_chunk(struct chunk *chunk)
{
	if (chunk->start) {
		vunmap(chunk->start);
		/* Unmapping is lazy, and no TLB may hold the pages executable once they are reused. */
		vm_unmap_aliases();
	}
	while (chunk->page_count)
		__free_page(chunk->pages[--chunk->page_count]);
	bitmap_free(chunk->used);
	kvfree(chunk);
}

static struct chunk *alloc_chunk(size_t size)
{
	unsigned int count = DIV_ROUND_UP(size, PAGE_SIZE);
	struct chunk *chunk = kvzalloc(struct_size(chunk, pages, count), PJ_GFP);

	if (!chunk)
		return NULL;
	chunk->granules = max_t(size_t, size, PAGE_SIZE) / GRANULE;
	chunk->used = bitmap_zalloc(chunk->granules, PJ_GFP);
	if (!chunk->used)
		goto free;
	for (; chunk->page_count < count; chunk->page_count++) {
		chunk->pages[chunk->page_count] = alloc_page(PJ_GFP);
		if (!chunk->pages[chunk->page_count])
			goto free;
	}
	chunk->start = pj_machine_map_code(chunk->pages, count);
	if (!chunk->start)
		goto free;
	write_code(chunk->start, NULL, count * PAGE_SIZE);
	return chunk;

free:
	free_chunk(chunk);
	return NULL;
}

static bool is_near(const struct chunk *chunk)
{
	unsigned long offset = (unsigned long)chunk->start - near_area.start;

	return offset < near_area.size && chunk->granules * GRANULE <= near_area.size - offset;
}

/* The first place in @chunk that has @size bytes free, or NULL. */
static void *find_room(const struct chunk *chunk, size_t size)
{
	unsigned long first = bitmap_find_next_zero_area(chunk->used, chunk->granules, 0,
							 DIV_ROUND_UP(size, GRANULE), 0);

	return first < chunk->granules ? chunk->start + first * GRANULE : NULL;
}

/* A chunk with room for a block, which is added if need be. */
static struct chunk *choose_chunk(size_t size, bool near)
{
	struct chunk *chunk;

	/* Only blocks count, so that gaps between them cause no refusal where memory can grow. */
	if (size > pj_reserve_free_bytes())
		return ERR_PTR(-ENOSPC);
	list_for_each_entry(chunk, &chunks, node)
		if ((!near || is_near(chunk)) && find_room(chunk, size))
			return chunk;
	if (!CAN_GROW)
		return ERR_PTR(-ENOSPC);
	if (near && TEXT_SIZE)
		return ERR_PTR(-ERANGE);

	chunk = alloc_chunk(size);
	if (!chunk)
		return ERR_PTR(-ENOMEM);
	if (near && !is_near(chunk)) {
		free_chunk(chunk);
		return ERR_PTR(-ERANGE);
	}
	list_add_tail(&chunk->node, &chunks);
	return chunk;
}

void *pj_reserve_alloc(size_t size, bool near)
{
	struct chunk *chunk;
	void *block;

	size = ALIGN(size, GRANULE);
	mutex_lock(&chunks_lock);
	chunk = choose_chunk(size, near);
	if (IS_ERR(chunk)) {
		block = ERR_CAST(chunk);
	} else {
		block = find_room(chunk, size);
		bitmap_set(chunk->used, (block - chunk->start) / GRANULE, size / GRANULE);
		WRITE_ONCE(used_bytes, used_bytes + size);
	}
	mutex_unlock(&chunks_lock);
	return block;
}

void pj_reserve_free(void *block, size_t size)
{
	struct chunk *chunk;

	size = ALIGN(size, GRANULE);
	write_code(block, NULL, size);

	mutex_lock(&chunks_lock);
	list_for_each_entry(chunk, &chunks, node) {
		unsigned long first = (unsigned long)(block - chunk->start) / GRANULE;

		if (first >= chunk->granules)
			continue;
		bitmap_clear(chunk->used, first, size / GRANULE);
		if (chunk != &text && bitmap_empty(chunk->used, chunk->granules)) {
			list_del(&chunk->node);
			free_chunk(chunk);
		}
		break;
	}
	WRITE_ONCE(used_bytes, used_bytes - size);
	mutex_unlock(&chunks_lock);
}

struct pj_area pj_reserve_near_area(size_t size)
{
	bool full;

	mutex_lock(&chunks_lock);
	full = CAN_GROW && TEXT_SIZE && !find_room(&text, size);
	mutex_unlock(&chunks_lock);
	return full ? (struct pj_area){} : near_area;
}

size_t pj_reserve_size(void)
{
	return min_t(size_t, reserve_kb, MAX_KB) * SZ_1K;
}

const char *pj_reserve_setting(void)
{
	return reserve_kb < MAX_KB ? "the module's parameter reserve_kb" :
				     "PREDJIT_RESERVE_KB, and build the module again";
}

size_t pj_reserve_free_bytes(void)
{
	return pj_reserve_size() - READ_ONCE(used_bytes);
}

void __init pj_reserve_init(void)
{
	near_area = pj_machine_near_area();
	if (!TEXT_SIZE)
		return;
	/* The loader zeroed the text through this address. */
	flush_kernel_vmap_range(pj_reserve_text, TEXT_SIZE);
	write_code(pj_reserve_text, NULL, TEXT_SIZE);
	list_add(&text.node, &chunks);
}

void pj_reserve_exit(void)
{
	WARN_ON(used_bytes);
}
