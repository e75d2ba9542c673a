/* SPDX-License-Identifier: GPL-2.0 */
#include "cpu.h"

#if WORD == 8
#define LOAD	ld
#define STORE	std
#define LINK_SLOT 16
	.abiversion 2
#else
#define LOAD	lwz
#define STORE	stw
#define LINK_SLOT 4
#endif

#define SAVED	2, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
#define MOST	0, 1, 3, 4, 5, 6, 7, 8, 9, 10
#define FRAME	(40 * WORD)
#define SLOT(reg) ((reg + 6) * WORD)

.macro	address reg, symbol
#if WORD == 8
	lis	\reg, \symbol@highest
	ori	\reg, \reg, \symbol@higher
	sldi	\reg, \reg, 32
	oris	\reg, \reg, \symbol@high
#else
	lis	\reg, \symbol@h
#endif
	ori	\reg, \reg, \symbol@l
.endm

	.globl	_start, system_call, enter, abandon, spoil

_start:
	address	1, own_stack
	addi	1, 1, OWN_STACK_SIZE - 128
	address	12, serve
	mtctr	12
	bctrl

system_call:
	mr	0, 9
	sc
	bnslr
	neg	3, 3
	blr

enter:
	addi	1, 1, -FRAME
	.irp	reg, SAVED
	STORE	\reg, SLOT(\reg)(1)
	.endr
	mflr	0
	STORE	0, SLOT(0)(1)
	mfcr	0
	STORE	0, SLOT(1)(1)
	address	11, cpu
	STORE	1, CPU_OWN_SP(11)
	LOAD	0, FLAGS * WORD(11)
	mtcr	0
	mtxer	0
	LOAD	12, CPU_ENTRY(11)
	mtctr	12
	.irp	reg, MOST, SAVED, 11
	LOAD	\reg, \reg * WORD(11)
	.endr
	bctrl
abandon:
	address	11, cpu
	.irp	reg, MOST, SAVED
	STORE	\reg, CPU_OUT + \reg * WORD(11)
	.endr
	mfcr	0
	STORE	0, CPU_OUT + FLAGS * WORD(11)
	LOAD	1, CPU_OWN_SP(11)
	.irp	reg, SAVED
	LOAD	\reg, SLOT(\reg)(1)
	.endr
	LOAD	0, SLOT(0)(1)
	mtlr	0
	LOAD	0, SLOT(1)(1)
	mtcr	0
	addi	1, 1, FRAME
	blr

spoil:
	andi.	0, 1, 15
	twnei	0, 0
	mflr	0
	STORE	0, LINK_SLOT(1)
	lis	12, 0xdead
#if WORD == 8
	sldi	12, 12, 9
	mr	4, 12
#endif
	.irp	reg, 0, 5, 6, 7, 8, 9, 10, 11
	addi	\reg, 12, \reg
	.endr
	STORE	12, -WORD(1)
	mtctr	12
	mullw	0, 3, 12
	mtcrf	0xc7, 0
	mtxer	0
	blr

	.comm	own_stack, OWN_STACK_SIZE, 16
