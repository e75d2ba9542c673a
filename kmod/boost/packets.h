/* SPDX-License-Identifier: GPL-2.0 */
/* What the running kernel must show before packet helpers are expanded. */
#ifndef PJ_PACKETS_H
#define PJ_PACKETS_H

#include "program.h"

/* packet_layout.c */
void pj_describe_packets(struct pj_packet_layout *layout);

/* packet_proofs.c */
int pj_prove_packet_helpers(enum bpf_prog_type type, struct pj_boost *boost);

#endif
