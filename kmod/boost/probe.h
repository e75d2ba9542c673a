/* SPDX-License-Identifier: GPL-2.0 */
/* Probes: small maps and programs of our own, which show how the running kernel behaves. */
#ifndef PJ_PROBE_H
#define PJ_PROBE_H

#include <linux/bpf.h>
#include <linux/sched/signal.h>

#include "signatures.h"

struct bpf_prog *pj_load_hidden(union bpf_attr *attr, const struct bpf_insn *insns, u32 count);
struct bpf_prog *pj_load_probe(enum bpf_prog_type type, const struct bpf_insn *insns, u32 count);
struct bpf_prog *pj_load_helper_probe(const struct pj_helper_probe *probe);

/* A hidden program is one of our own, which is neither boosted nor listed. */
void pj_hide_program(struct bpf_prog *bpf);
bool pj_is_hidden(struct bpf_prog *bpf);

/* These errors of a probe fail the boost, which can be tried again. Any other is an answer. */
static inline int pj_error_if_temporary(int error)
{
	if (fatal_signal_pending(current))
		return -EINTR;
	return error == -ENOMEM || error == -EMFILE || error == -EAGAIN ? error : 0;
}

#endif
