/* SPDX-License-Identifier: GPL-2.0 */
/* What boost needs to know of each type of program. */
#ifndef PJ_TYPES_H
#define PJ_TYPES_H

#include <linux/bpf.h>

#include "kernel.h"

/* No type from this one on is boosted. Linux 6.1 has no name for the one before it. */
#define PJ_PROGRAM_TYPES	(BPF_PROG_TYPE_SYSCALL + 2)

struct pj_program_type {
	struct pj_context_layout context;
	/* The expected_attach_type of its probes: one that is offered all of the type's helpers. */
	u8 attach_type;
	/* Packet helpers are proven on the probe packets of this type, or else stay calls. */
	u8 packets;
	const char *obstacle;		/* why it is left out, or NULL */
};

const struct pj_program_type *pj_program_type(enum bpf_prog_type type);

#endif
