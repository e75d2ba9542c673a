/* SPDX-License-Identifier: GPL-2.0 */
/* Lines of a dump, for the printers of the IR and of the machine IR. */
#ifndef PJ_PRINT_H
#define PJ_PRINT_H

#include "compiler.h"

struct pj_line {
	const struct pj_request *request;
	unsigned int length;
	char text[200];
};

__printf(2, 3) void pj_append(struct pj_line *line, const char *format, ...);
void pj_flush(struct pj_line *line);
void pj_print_heading(struct pj_line *line, const struct pj_compiler *c, const char *pass);
const char *pj_cond_name(unsigned int cond);

#endif
