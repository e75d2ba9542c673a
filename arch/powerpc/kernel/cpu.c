// SPDX-License-Identifier: GPL-2.0
/* Which PowerPC this is. */
#include <linux/init.h>
#include <linux/printk.h>
#include <asm/cpu_has_feature.h>
#include <asm/cputable.h>

#include "machine.h"

#ifdef CONFIG_PPC64_ELF_ABI_V1
#error "predjit does not support the ELFv1 ABI, whose calls go through descriptors"
#elif defined(CONFIG_PPC64) && defined(CONFIG_CPU_BIG_ENDIAN)
#error "predjit does not support big-endian PPC64"
#endif

struct pj_target pj_machine __ro_after_init = { .backend = &pj_powerpc_backend };
const enum predjit_family pj_machine_family = PREDJIT_FAMILY_POWERPC;

const char * __init pj_machine_probe(void)
{
	/* Every e500 has isel, though not every one says so. */
	if (IS_ENABLED(CONFIG_PPC_E500) || cur_cpu_spec->cpu_user_features2 & PPC_FEATURE2_ISEL)
		pj_machine.features |= PJ_PPC_ISEL;
	if (early_cpu_has_feature(CPU_FTR_LWSYNC))
		pj_machine.features |= PREDJIT_PPC_LWSYNC;
	if (early_cpu_has_feature(CPU_FTR_ARCH_206))
		pj_machine.features |= PJ_PPC_LDBRX;
	if (early_cpu_has_feature(CPU_FTR_POPCNTD))
		pj_machine.features |= PJ_PPC_POPCNT;

	/* vmap() memory is never executable here, so only the kernel can protect the code. */
	if (!IS_ENABLED(CONFIG_STRICT_MODULE_RWX))
		pr_notice("predjit: without CONFIG_STRICT_MODULE_RWX, generated code stays writable\n");
	return NULL;
}

void pj_machine_describe(struct pj_system *system)
{
#ifdef CONFIG_PPC64
	system->task = PJ_IN_THREAD_REGISTER(struct paca_struct, __current);
	system->cpu = PJ_IN_THREAD_REGISTER(struct paca_struct, paca_index);
	system->cpu_offset = PJ_IN_THREAD_REGISTER(struct paca_struct, data_offset);
#else
	system->task.base = PJ_THREAD_REGISTER;
#ifdef CONFIG_SMP
	system->cpu = PJ_IN_THREAD_REGISTER(struct task_struct, thread_info.cpu);
	system->cpu_offsets = (unsigned long)__per_cpu_offset;
#endif
#endif
}
