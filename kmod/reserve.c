// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for generated code. The kernel exports no executable allocator, so the
 * module brings a section of text that takes no room in its file. That text is
 * read-only; it is written through the kernel's own mapping of each page, which
 * needs no allocation and so cannot fail.
 */
#include <linux/bitmap.h>
#include <linux/cacheflush.h>
#include <linux/highmem.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/smp.h>
#include <linux/stringify.h>
#include <linux/vmalloc.h>

#include "machine.h"
#include "reserve.h"

/* Whole cache lines, so that flushing one block never disturbs another. */
#define GRANULE		128
#define TEXT_SIZE	(PJ_RESERVE_KB * SZ_1K)
#define GRANULES	(TEXT_SIZE / GRANULE)

static_assert(GRANULE % L1_CACHE_BYTES == 0);
static_assert(PJ_RESERVE_KB >= 64 && PJ_RESERVE_KB <= 16384 && PJ_RESERVE_KB % 64 == 0,
	      "PREDJIT_RESERVE_KB must be a multiple of 64, up to 16384");

asm(".pushsection .predjit.reserve, \"ax\", %nobits\n"
	".balign 1 << " __stringify(PAGE_SHIFT) "\n"
	".globl pj_reserve_text\n"
	"pj_reserve_text: .skip " __stringify(PJ_RESERVE_KB) " * 1024\n"
	".popsection");

static unsigned int reserve_kb = PJ_RESERVE_KB;
module_param(reserve_kb, uint, 0444);
MODULE_PARM_DESC(reserve_kb, "Use only this many KiB of the code reserve");

static DEFINE_MUTEX(used_lock);
static DECLARE_BITMAP(used, GRANULES);
static void *start;

/* Modules usually lie in vmalloc space, but OpenWrt puts them in MIPS's unmapped KSEG0. */
static struct page *page_at(const void *address)
{
	return virt_addr_valid(address) ? virt_to_page(address) : vmalloc_to_page(address);
}

static void * __init map_code(void)
{
	unsigned int i, count = TEXT_SIZE / PAGE_SIZE;
	struct page **pages = kmalloc_array(count, sizeof(*pages), GFP_KERNEL);
	void *code;

	if (!pages)
		return NULL;
	for (i = 0; i < count; i++)
		pages[i] = page_at(pj_reserve_text + i * PAGE_SIZE);
	code = pj_machine_map_code(pj_reserve_text, pages, count);
	kfree(pages);
	return code;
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
	void *alias = kmap_local_page(page_at(address)) + offset_in_page(address);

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

void *pj_reserve_alloc(size_t size)
{
	unsigned long count = DIV_ROUND_UP(size, GRANULE), first;
	unsigned long limit = pj_reserve_size() / GRANULE;
	void *block = NULL;

	mutex_lock(&used_lock);
	first = bitmap_find_next_zero_area(used, limit, 0, count, 0);
	if (first < limit) {
		bitmap_set(used, first, count);
		block = start + first * GRANULE;
	}
	mutex_unlock(&used_lock);
	return block;
}

void pj_reserve_free(void *block, size_t size)
{
	size = ALIGN(size, GRANULE);
	write_code(block, NULL, size);

	mutex_lock(&used_lock);
	bitmap_clear(used, (block - start) / GRANULE, size / GRANULE);
	mutex_unlock(&used_lock);
}

void *pj_reserve_start(void)
{
	return start;
}

size_t pj_reserve_size(void)
{
	return min_t(size_t, reserve_kb, PJ_RESERVE_KB) * SZ_1K;
}

size_t pj_reserve_free_bytes(void)
{
	return pj_reserve_size() - bitmap_weight(used, GRANULES) * GRANULE;
}

int __init pj_reserve_init(void)
{
	/* The loader zeroed the text through this address, and zero is a MIPS nop. */
	flush_kernel_vmap_range(pj_reserve_text, TEXT_SIZE);
	start = map_code();
	if (!start)
		return -ENOMEM;
	write_code(start, NULL, TEXT_SIZE);
	return 0;
}

void pj_reserve_exit(void)
{
	WARN_ON(!bitmap_empty(used, GRANULES));
	if (start != pj_reserve_text)
		vunmap(start);
}
