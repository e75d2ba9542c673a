/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJU_SIGNATURE_H
#define PJU_SIGNATURE_H

#include "lines.h"

/*
 * If the .BTF section @bytes describes program->function, checks that it is a
 * handler and sets program->result_bits.
 */
int pju_read_signature(struct pju_bytes bytes, struct pju_program *program);

#endif
