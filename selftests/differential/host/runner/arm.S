/* SPDX-License-Identifier: GPL-2.0 */
/* Assembles as A32 or as Thumb-2, so that interworking is tested too. */
#include "cpu.h"

	.syntax	unified
#ifdef __thumb__
	.thumb
#endif

.macro	function name
	.globl	\name
	.type	\name, %function
\name:
.endm

function _start
	ldr	r0, =own_stack + OWN_STACK_SIZE
	mov	sp, r0
	bl	serve

function system_call
	push	{r4, r5, r7, lr}
	ldr	r4, [sp, #16]
	ldr	r5, [sp, #20]
	ldr	r7, [sp, #24]
	svc	#0
	pop	{r4, r5, r7, pc}

function enter
	push	{r4-r12, lr}
	ldr	r0, =cpu
	str	sp, [r0, #CPU_OWN_SP]
	ldr	sp, [r0, #STACK_POINTER * WORD]
	ldr	lr, [r0, #CPU_ENTRY]
	ldr	r1, [r0, #FLAGS * WORD]
	msr	APSR_nzcvq, r1
	ldm	r0, {r0-r12}
	blx	lr
function abandon
	ldr	lr, =cpu + CPU_OUT
	stm	lr, {r0-r12}
	str	sp, [lr, #STACK_POINTER * WORD]
	ldr	sp, [lr, #CPU_OWN_SP - CPU_OUT]
	pop	{r4-r12, pc}

function spoil
	mov	r2, sp
	tst	r2, #7
	bne	1f
	ldr	r2, =0xdeadbeef
	mvn	r3, r2
	mul	r12, r0, r2
	msr	APSR_nzcvq, r12
	push	{r2, r3}
	pop	{r2, r3}
	bx	lr
1:	udf	#0

	.comm	own_stack, OWN_STACK_SIZE, 16
