/* SPDX-License-Identifier: GPL-2.0 */
/* What asks the running kernel about a loaded program. Callers exclude one another. */
#ifndef PJ_DESCRIBE_H
#define PJ_DESCRIBE_H

#include <linux/bpf.h>

#include "decode.h"
#include "program.h"

struct pj_report;

/* A copy of a program's list of maps, which can be read without its lock. */
struct pj_used_maps {
	struct bpf_map **maps;
	u32 count;
};

/* A member of struct bpf_map_ops that a helper calls. */
struct pj_operation {
	struct pj_signature signature;
	u16 offset;
};

static inline unsigned long pj_operation_of(const struct bpf_map *map,
					    const struct pj_operation *operation)
{
	return *(const unsigned long *)((const void *)map->ops + operation->offset);
}

/* The kernel's JIT makes an image of each function of a program. The first is the main one's. */
static inline u32 pj_count_images(const struct bpf_prog *bpf)
{
	return bpf->aux->func_cnt ?: 1;
}

static inline const struct bpf_prog *pj_image_of(const struct bpf_prog *bpf, u32 function)
{
	return bpf->aux->func_cnt ? bpf->aux->func[function] : bpf;
}

/* describe.c */
struct predjit_prog *pj_compile_loaded(struct bpf_prog *bpf, struct pj_source *source,
				       void *const *bridge, struct pj_report **report);

/* callbacks.c */
void pj_describe_callbacks(const struct bpf_prog *bpf, u64 functions[PJ_MAX_BPF_FUNCTIONS],
			   struct pj_boost *boost);
int pj_prove_loop(const struct pj_callee *callee, const struct pj_boost *boost);

/* helpers.c */
const struct pj_interpreters *pj_learn_interpreters(void);
struct pj_callee pj_find_callee(const struct pj_boost *boost, u8 helper);
int pj_describe_callees(const struct bpf_prog *bpf, const struct pj_used_maps *used,
			struct pj_boost *boost);

/* kfuncs.c */
int pj_describe_kfuncs(const struct bpf_prog *bpf, struct pj_boost *boost,
		       struct predjit_options *options);

/* maps.c */
int pj_describe_maps(const struct pj_used_maps *used, struct pj_boost *boost);
void pj_forget_maps(void);

/* shortcuts.c. The operations end with an offset of 0. */
extern const struct pj_operation pj_operations[];
int pj_describe_shortcuts(const struct pj_used_maps *used, struct pj_boost *boost);

/* system.c */
int pj_describe_system(enum bpf_prog_type type, struct pj_boost *boost);
int pj_prove_system_helper(enum bpf_prog_type type, const struct pj_boost *boost,
			   struct pj_callee *callee);
int pj_check_inlined_helpers(const struct bpf_prog *bpf, const struct pj_boost *boost,
			     struct predjit_options *options);

/* redirect.c. A proof gives -EOPNOTSUPP if it fails. */
void pj_describe_redirect(enum bpf_prog_type type, struct pj_redirect_layout *layout);
int pj_prove_redirect(const struct pj_callee *callee, const struct pj_boost *boost);
int pj_prove_redirect_map(const struct pj_callee *callee, const struct pj_boost *boost);

/* report.c */
u32 pj_count_helper_calls(const struct bpf_prog *bpf);
struct pj_report *pj_make_report(const struct bpf_prog *bpf, const struct pj_request *request);
struct predjit_call *pj_list_calls(const struct pj_report *report, u32 *count);

#endif
