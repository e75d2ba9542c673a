/* SPDX-License-Identifier: GPL-2.0 */
/* Native code as text. */
#ifndef LISTING_H
#define LISTING_H

#include "device.h"

/* Compiled code as the module describes it, wherever it was compiled. */
struct native {
	struct predjit_target target;
	struct predjit_info info;
	u8 *code;
	u32 *origins;
	struct predjit_symbol symbol;		/* its size is 0 unless a place is marked */
	u32 mark;				/* an offset into the code */
};

/* One instruction a line and nothing else. */
int print_code(const struct native *native);

/* With offsets, and the bytecode and C behind each instruction. @program may be empty. */
int print_annotated(const struct native *native, const struct pju_program *program);

#endif
