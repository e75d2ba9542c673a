/* SPDX-License-Identifier: GPL-2.0 */
/* What linking needs to know of an eBPF instruction, beyond what the compiler does. */
#ifndef PJU_INSN_H
#define PJU_INSN_H

#include "front/ebpf.h"

#define PJU_GOTOX	(BPF_JMP | BPF_JA | BPF_X)
#define PJU_TRAP	((struct bpf_insn) { BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, \
					     PREDJIT_KFUNC_TRAP })

/* A set of registers has bit N for register N. */
#define PJU_ARGUMENTS	0x3e

/* A jump or a branch to a fixed place, which pj_target_of() gives. */
bool pju_is_direct_jump(const struct bpf_insn *insn);

bool pju_falls_through(const struct bpf_insn *insn);

/*
 * The registers that @insn reads, apart from a call's arguments, and those that
 * it overwrites. An atomic operation counts as only reading its registers.
 */
u16 pju_reads(const struct bpf_insn *insn);
u16 pju_writes(const struct bpf_insn *insn);

#endif
