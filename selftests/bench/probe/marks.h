/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Instructions that do nothing and that no compiler emits. The probe runs them
 * around whatever it measures, and QEMU's plugin counts from one to the other.
 */
#ifndef BENCH_MARKS_H
#define BENCH_MARKS_H

#define ARM_BEGIN	0xe2877300	/* add r7, r7, #0 rotated by 6 */
#define ARM_END		0xe2877500	/* add r7, r7, #0 rotated by 10 */
#define MIPS_BEGIN	0x2800be91	/* slti zero, zero, 0xbe91 */
#define MIPS_END	0x2800be92
#define POWERPC_BEGIN	0x50e700e6	/* rlwimi r7, r7, 0, 3, 19 */
#define POWERPC_END	0x50e70166	/* rlwimi r7, r7, 0, 5, 19 */

#endif
