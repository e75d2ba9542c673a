/* SPDX-License-Identifier: GPL-2.0 */
/* A far jump to each of CALLEES. The linker's --wrap sends their calls here; see veneers.mk. */
#include <asm/asm.h>
#include <asm/regdef.h>

	.text
	.irp	name, CALLEES
	.globl	__wrap_\name
	.type	__wrap_\name, @function
__wrap_\name:
	PTR_LA	t9, __real_\name
	jr	t9
	.endr
