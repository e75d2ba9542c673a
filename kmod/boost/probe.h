/* SPDX-License-Identifier: GPL-2.0 */
/* Probes: small maps and programs of our own, which show how the running kernel behaves. */
#ifndef PJ_PROBE_H
#define PJ_PROBE_H

#include <linux/bpf.h>

#include "signatures.h"

struct bpf_prog *pj_load_probe(enum bpf_prog_type type, const struct bpf_insn *insns, u32 count);

#endif
