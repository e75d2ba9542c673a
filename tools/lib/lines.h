/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJU_LINES_H
#define PJU_LINES_H

#include "program.h"

/* Part of an object file. */
struct pju_bytes {
	const u8 *data;
	size_t size;
};

typedef void pju_line_fn(void *owner, const char *section, u32 offset, struct pju_line line);

/*
 * Calls @found for each line record of the .BTF.ext section @ext, with strings
 * that it copies from @btf to program->strings. Line information only adorns
 * messages, so whatever is damaged or missing is passed over.
 */
void pju_read_lines(struct pju_bytes btf, struct pju_bytes ext, struct pju_program *program,
		    pju_line_fn *found, void *owner);

#endif
