/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJ_TRANSLATE_H
#define PJ_TRANSLATE_H

#include <linux/bpf.h>

#include "program.h"

/* A verified program, in the form that the compiler's boost door takes. */
struct pj_translation {
	struct bpf_insn *insns;
	u32 *kernel_indices;		/* where each of insns came from */
	u32 count;
	struct pj_callee *callees;
	struct pj_boost facts;
};

/* After a failure, the reason is in @options and there is nothing to free. */
int pj_translate(struct bpf_prog *bpf, struct pj_translation *translation,
		 struct predjit_options *options);
void pj_translation_free(struct pj_translation *translation);

static inline u32 pj_kernel_index(const struct pj_translation *translation, u32 index)
{
	return index < translation->count ? translation->kernel_indices[index] : PJ_NO_INSN;
}

#endif
