/* SPDX-License-Identifier: GPL-2.0 */
#include "cpu.h"

#if WORD == 8
#define LOAD	ld
#define STORE	sd
#define ADDRESS	dla
#define ADD	daddiu
#else
#define LOAD	lw
#define STORE	sw
#define ADDRESS	la
#define ADD	addiu
#endif

#define SAVED	16, 17, 18, 19, 20, 21, 22, 23, 28, 30, 31
#define MOST	2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 24, 25, 26, 27, 29

	.set	noat
	.globl	_start, system_call, enter, abandon, spoil

_start:
	ADDRESS	$sp, own_stack + OWN_STACK_SIZE - 32
	jal	serve

/* Under o32 the kernel finds the last two arguments on the stack, where they are. */
system_call:
#if WORD == 8
	move	$2, $10
#else
	lw	$2, 24($sp)
#endif
	syscall
	beqz	$7, 1f
	negu	$2
1:	jr	$31

enter:
	ADD	$sp, -32 * WORD
	.irp	reg, SAVED
	STORE	$\reg, \reg * WORD($sp)
	.endr
	ADDRESS	$1, cpu
	STORE	$sp, CPU_OWN_SP($1)
	.irp	reg, MOST, SAVED
	LOAD	$\reg, \reg * WORD($1)
	.endr
	LOAD	$1, CPU_ENTRY($1)
	jalr	$1
abandon:
	ADDRESS	$1, cpu
	.irp	reg, MOST, SAVED
	STORE	$\reg, CPU_OUT + \reg * WORD($1)
	.endr
	LOAD	$sp, CPU_OWN_SP($1)
	.irp	reg, SAVED
	LOAD	$\reg, \reg * WORD($sp)
	.endr
	ADD	$sp, 32 * WORD
	jr	$31

spoil:
	andi	$1, $sp, 2 * WORD - 1
	tne	$1, $0
	move	$2, $4
	ADDRESS	$1, 0x5eadbeef
#if WORD == 8
	dsll	$1, 17
	move	$3, $1
#else
	move	$3, $5
	.irp	offset, 0, 4, 8, 12
	sw	$1, \offset($sp)
	.endr
#endif
	.irp	reg, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 24, 25
	ADD	$\reg, $1, \reg
	.endr
	STORE	$1, -WORD($sp)
	mthi	$1
	mtlo	$1
	jr	$31

	.comm	own_stack, OWN_STACK_SIZE, 16
