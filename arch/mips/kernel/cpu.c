// SPDX-License-Identifier: GPL-2.0
/* Which MIPS this is, and a read-only address for generated code. */
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include <asm/cpu-features.h>

#include "machine.h"

#if defined(CONFIG_CPU_MICROMIPS) || defined(CONFIG_CPU_MIPSR6)
#error "predjit does not support microMIPS or MIPS R6"
#endif
#if defined(CONFIG_CPU_DADDI_WORKAROUNDS) || defined(CONFIG_CPU_R4000_WORKAROUNDS) || \
	defined(CONFIG_CPU_R4400_WORKAROUNDS) || defined(CONFIG_WAR_R10000_LLSC)
#error "predjit does not work around the errata of the R4000, R4400 and R10000"
#endif
#if defined(CONFIG_CPU_JUMP_WORKAROUNDS) || defined(CONFIG_CPU_NOP_WORKAROUNDS) || \
	defined(CONFIG_CPU_LOONGSON3_WORKAROUNDS)
#error "predjit does not work around the errata of Loongson 2F and 3"
#endif

struct pj_target pj_machine __ro_after_init = { .backend = &pj_mips_backend };
const enum predjit_family pj_machine_family = PREDJIT_FAMILY_MIPS;

const char * __init pj_machine_probe(void)
{
	if (cpu_has_mips_r6)
		return "MIPS R6 lacks instructions that the generated code uses";
	if (!cpu_has_mips_r)
		return "the CPU is older than MIPS32 or MIPS64 R1";
	if (!cpu_has_llsc)
		return "the CPU lacks ll and sc";

	if (cpu_has_mips_r2 || cpu_has_mips_r5)
		pj_machine.features |= PJ_MIPS_R2;
	return NULL;
}

void pj_machine_describe(struct pj_system *system)
{
	system->task = PJ_IN_THREAD_REGISTER(struct thread_info, task);
#ifdef CONFIG_SMP
	system->cpu = PJ_IN_THREAD_REGISTER(struct thread_info, cpu);
	system->cpu_offsets = (unsigned long)__per_cpu_offset;
#endif
}

/* Far jumps use j, which keeps the top bits of the address. */
static bool in_one_jump_region(const void *code, size_t size)
{
	return (unsigned long)code / SZ_256M == (unsigned long)(code + size) / SZ_256M;
}

/* No mapping is near the kernel, but a module in vmalloc space shares a region with most. */
struct pj_area __init pj_machine_near_area(void)
{
	void *text = pj_machine_map_code;

	if (!is_vmalloc_addr(text))
		return (struct pj_area){};
	return (struct pj_area){ ALIGN_DOWN((unsigned long)text, SZ_256M), SZ_256M - 1 };
}

void *pj_machine_map_code(struct page **pages, unsigned int count)
{
	pgprot_t read_only = __pgprot(pgprot_val(PAGE_KERNEL) & ~__WRITEABLE);
	void *code = vmap(pages, count, VM_MAP, read_only), *straddling;
	size_t size = count * PAGE_SIZE;

	if (!code || in_one_jump_region(code, size))
		return code;

	/* While that mapping occupies the boundary, a second one cannot straddle it. */
	straddling = code;
	code = vmap(pages, count, VM_MAP, read_only);
	vunmap(straddling);
	if (!code || in_one_jump_region(code, size))
		return code;
	vunmap(code);
	return NULL;
}
