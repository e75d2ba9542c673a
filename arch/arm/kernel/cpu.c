// SPDX-License-Identifier: GPL-2.0
/* Which ARM this is, and its caches. */
#include <linux/cacheflush.h>
#include <linux/elf.h>
#include <linux/pgtable.h>
#include <linux/range.h>
#include <linux/smp.h>
#include <linux/vmalloc.h>
#include <asm/hwcap.h>

#include "machine.h"

#ifdef CONFIG_CPU_BIG_ENDIAN
#error "predjit does not support big-endian ARM"
#endif
#ifndef CONFIG_AEABI
#error "predjit needs CONFIG_AEABI: the old ABI passes 64-bit arguments differently"
#endif
#ifdef CONFIG_CPU_THUMBONLY
#error "predjit generates A32 code, which this CPU cannot run"
#endif

struct pj_target pj_machine __ro_after_init = { .backend = &pj_arm_backend };
const enum predjit_family pj_machine_family = PREDJIT_FAMILY_ARM;

const char * __init pj_machine_probe(void)
{
	/* "v5l", "v6l" or "v7l". cpu_architecture() is not exported. */
	int level = elf_platform[1] - '0';

	if (level < 5 || !(elf_hwcap & HWCAP_EDSP))
		return "the CPU is older than ARMv5TE";

	/* A kernel for older CPUs traps the unaligned loads that ARMv6 would allow. */
	if (level >= 6 && __LINUX_ARM_ARCH__ >= 6)
		pj_machine.features |= PJ_ARM_V6;
	if (level >= 7 && __LINUX_ARM_ARCH__ >= 6)
		pj_machine.features |= PJ_ARM_V7;
	if (elf_hwcap & HWCAP_IDIVA)
		pj_machine.features |= PJ_ARM_IDIV;
	return NULL;
}

void pj_machine_describe(struct pj_system *system)
{
	system->task.base = PJ_THREAD_REGISTER;
	system->cpu = PJ_IN_THREAD_REGISTER(struct task_struct, thread_info.cpu);
	system->cpu_offset.base = PJ_PER_CPU_REGISTER;
#ifndef CONFIG_CURRENT_POINTER_IN_TPIDRURO
	/* A lone CPU may lack the registers. */
	if (num_possible_cpus() == 1)
		system->task = (struct pj_place){ 0, sizeof(__current), (unsigned long)&__current };
#endif
}

void *pj_machine_map_code(struct page **pages, unsigned int count)
{
	/* ARM leaves vmap() memory executable. */
	return vmap(pages, count, VM_MAP, __pgprot(pgprot_val(PAGE_KERNEL_EXEC) | L_PTE_RDONLY));
}

static void flush_here(void *argument)
{
	const struct range *range = argument;

	flush_icache_range(range->start, range->end);
}

void pj_machine_flush_code(void *code, size_t size)
{
	struct range range = { (unsigned long)code, (unsigned long)code + size };

	/* ARM11 MPCore does not broadcast cache maintenance to its other cores. */
	if (IS_ENABLED(CONFIG_SMP) && !(pj_machine.features & PJ_ARM_V7))
		on_each_cpu(flush_here, &range, true);
	else
		flush_here(&range);
}
