/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_GLOBALS_H
#define PJ_GLOBALS_H

#include <linux/predjit.h>

struct pj_source;

/* A raw program's writable data. All its runs share it, on every CPU and in either image. */
struct pj_globals {
	void *bytes;
	void *description;		/* the loader's; only user space reads it */
	u32 size, description_size;
	bool runs_alone;		/* so bottom halves must be off during a run */
};

/* Also links the pointers in the constants, and completes source->request. */
int pj_globals_create(struct predjit_prog *prog, struct pj_source *source);
void pj_globals_destroy(struct pj_globals *globals);

/* pj_prog_compile(), with the globals that @load has in user space. */
struct predjit_prog *pj_compile_with_globals(struct pj_source *source,
					     const struct predjit_load *load);
int pj_globals_to_user(const struct pj_globals *globals, struct predjit_globals *to);

#endif
