/* SPDX-License-Identifier: GPL-2.0 */
/* The compiler's IR and machine IR as text, on standard output. */
#ifndef PJU_DUMP_IR_H
#define PJU_DUMP_IR_H

#include "compiler.h"

struct pju_dump {
	u64 passes;			/* a bit for each one to print after */
	const char *prefix;		/* of each line */
};

/* For the dump hook of a struct pj_request, whose owner is a struct pju_dump. */
void pju_dump_ir(void *owner, const struct pj_compiler *c, enum pj_pass pass);

#endif
