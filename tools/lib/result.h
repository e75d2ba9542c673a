/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PJU_RESULT_H
#define PJU_RESULT_H

#include "program.h"

/* Sets program->result_bits from what the .BTF section @bytes says of program->function. */
int pju_read_result_type(const u8 *bytes, size_t size, struct pju_program *program);

#endif
