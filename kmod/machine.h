/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel side asks of a CPU family. The answers are in arch/<family>/kernel/. */
#ifndef PJ_MACHINE_H
#define PJ_MACHINE_H

#include <linux/predjit.h>

#include "compiler.h"
#include "reserve.h"

#if defined(CONFIG_CFI_CLANG) || defined(CONFIG_CFI)
#error "predjit does not support kCFI: generated code carries no type hashes"
#endif
#if !defined(CONFIG_MMU) || !defined(CONFIG_NETFILTER)
#error "predjit needs a kernel with CONFIG_MMU and CONFIG_NETFILTER"
#endif

/*
 * A MIPS32 process gets the page tables of vmalloc space on demand, and with kprobes each page
 * fault first calls the die notifiers. One that lies in a module would fault again, without end.
 */
#define PJ_CAN_WATCH_OOPSES	(!IS_ENABLED(CONFIG_MIPS) || IS_ENABLED(CONFIG_64BIT) || \
				 !IS_ENABLED(CONFIG_KPROBES))

/* The running CPU. Its family defines this, and sets the back end. */
extern struct pj_target pj_machine;
extern const enum predjit_family pj_machine_family;

/* Sets pj_machine.features. Returns NULL, or why this CPU is not supported. */
const char *pj_machine_probe(void);

/* Sets where the kernel keeps the current task and, if it has several, the CPU and its offset. */
void pj_machine_describe(struct pj_system *system);

#define PJ_IN_THREAD_REGISTER(type, member) \
	((struct pj_place){ PJ_THREAD_REGISTER, sizeof_field(type, member), offsetof(type, member) })

/* Where the reserve can grow: a read-only, executable vmap() of @pages, or NULL. */
void *pj_machine_map_code(struct page **pages, unsigned int count);

/* From where direct calls reach the most. By default, the reserve in the module's text. */
struct pj_area pj_machine_near_area(void);

/*
 * Lists the calls in a function that the kernel's JIT made, and returns their number or an error.
 * A call whose target is not certain has the address 0.
 */
int pj_machine_read_calls(const u32 *code, u32 words, struct pj_kfunc_call *calls, u32 room);

/* Makes every CPU fetch this code anew. By default, flush_icache_range(). */
void pj_machine_flush_code(void *code, size_t size);

#endif
