/* SPDX-License-Identifier: GPL-2.0 */
/* What asks the running kernel about a loaded program. Callers exclude one another. */
#ifndef PJ_DESCRIBE_H
#define PJ_DESCRIBE_H

#include <linux/bpf.h>

#include "decode.h"
#include "program.h"

/* describe.c */
struct predjit_prog *pj_compile_loaded(struct bpf_prog *bpf, struct pj_source *source);

/* helpers.c */
int pj_learn_helpers(enum bpf_prog_type type);
const struct pj_interpreters *pj_learn_interpreters(void);
int pj_describe_callees(const struct bpf_prog *bpf, struct pj_boost *boost);

/* maps.c */
int pj_describe_maps(const struct bpf_prog_aux *aux, struct pj_boost *boost);
void pj_forget_maps(void);

#endif
