/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_SYMBOLS_H
#define PJ_SYMBOLS_H

#include "program.h"

/* One stretch of a program's generated code. */
struct pj_symbol {
	struct predjit_prog *prog;
	const char *suffix;		/* follows the program's name */
	void *code;
	u32 size;
	const u32 *origins;		/* may be NULL */
};

void pj_symbols_init(void);
void pj_symbols_exit(void);

void pj_add_symbols(struct predjit_prog *prog);
/* Also for a program that was never added. */
void pj_remove_symbols(struct predjit_prog *prog);

struct pj_symbol pj_main_symbol(struct predjit_prog *prog);
/* Finds the code at @address, and returns its program with a reference. */
struct predjit_prog *pj_get_symbol(u64 address, struct pj_symbol *symbol);
/* An array of struct predjit_symbol for kvfree(), or NULL. */
void *pj_symbol_snapshot(u32 *count);

#endif
