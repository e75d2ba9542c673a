// SPDX-License-Identifier: GPL-2.0
#include <strings.h>

#include "target.h"

#define LITTLE	false
#define BIG	true

#define ARMV7	(PJ_ARM_V6 | PJ_ARM_V7)
#define POWER8	(PJ_PPC_ISEL | PJ_PPC_LDBRX | PJ_PPC_POPCNT)

const struct pju_target pju_targets[] = {
	{ "arm", "arm", "ARMv7 with divide (Cortex-A7, A15)",
	  { &pj_arm_backend, 32, LITTLE, ARMV7 | PJ_ARM_IDIV } },
	{ "armv5", "armv5", "ARMv5TE (ARM926, Kirkwood)",
	  { &pj_arm_backend, 32, LITTLE, 0 } },
	{ "mips", "mips", "MIPS32 R2, big-endian (24K, 74K)",
	  { &pj_mips_backend, 32, BIG, PJ_MIPS_R2 } },
	{ "mipsel", "mipsel", "MIPS32 R2, little-endian (24K, 1004K)",
	  { &pj_mips_backend, 32, LITTLE, PJ_MIPS_R2 } },
	{ "mips64", "mips64", "MIPS64 R2, big-endian (Octeon)",
	  { &pj_mips_backend, 64, BIG, PJ_MIPS_R2 } },
	{ "mips64el", "mips64el", "MIPS64 R2, little-endian",
	  { &pj_mips_backend, 64, LITTLE, PJ_MIPS_R2 } },
	{ "ppc32", "ppc32", "32-bit PowerPC with isel (e500)",
	  { &pj_powerpc_backend, 32, BIG, PJ_PPC_ISEL } },
	{ "ppc64le", "ppc64le", "POWER8 and later, little-endian",
	  { &pj_powerpc_backend, 64, LITTLE, POWER8 } },

	{ "armv6", "arm", "ARMv6 (ARM11)",
	  { &pj_arm_backend, 32, LITTLE, PJ_ARM_V6 } },
	{ "armv7", "arm", "ARMv7 without divide (Cortex-A8, A9)",
	  { &pj_arm_backend, 32, LITTLE, ARMV7 } },
	{ "mips32r1", "mips", "MIPS32 R1, big-endian (4Kc)",
	  { &pj_mips_backend, 32, BIG, 0 } },
	{ "mips64r1", "mips64el", "MIPS64 R1, little-endian (5Kc)",
	  { &pj_mips_backend, 64, LITTLE, 0 } },
	{ "ppc32-classic", "ppc32", "32-bit PowerPC without isel (603, 750)",
	  { &pj_powerpc_backend, 32, BIG, 0 } },
	{ "ppc64le-base", "ppc64le", "64-bit PowerPC without isel, ldbrx and popcnt",
	  { &pj_powerpc_backend, 64, LITTLE, 0 } },
	{}
};

struct predjit_target pju_describe_target(const struct pj_target *cpu)
{
	static const struct pj_backend *const backends[] = {
#define FAMILY(backend, number, ...) \
		[number] = &(backend)
#include "families.h"
	};
	struct predjit_target described = {
		.word_bits = cpu->word_bits,
		.big_endian = cpu->big_endian,
		.features = cpu->features,
	};

	while (backends[described.family] != cpu->backend)
		described.family++;
	return described;
}

const struct pju_target *pju_find_target(const char *name)
{
	for (const struct pju_target *target = pju_targets; target->name; target++)
		if (!strcasecmp(target->name, name))
			return target;
	return NULL;
}
