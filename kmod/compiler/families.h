/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The CPU families, one for each folder in arch/. The includer defines FAMILY(),
 * which gets the descriptor, the number in the ABI, and for the command's
 * listings, Capstone's architecture and its modes for 32 and 64 bits.
 */
FAMILY(pj_arm_backend, PREDJIT_FAMILY_ARM, CS_ARCH_ARM, CS_MODE_ARM, 0),
FAMILY(pj_mips_backend, PREDJIT_FAMILY_MIPS, CS_ARCH_MIPS, CS_MODE_32, CS_MODE_64),
FAMILY(pj_powerpc_backend, PREDJIT_FAMILY_POWERPC, CS_ARCH_PPC, CS_MODE_32, CS_MODE_64)
