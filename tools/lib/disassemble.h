/* SPDX-License-Identifier: GPL-2.0 */
/* Native instructions as text. Without Capstone, each is shown as a number. */
#ifndef PJU_DISASSEMBLE_H
#define PJU_DISASSEMBLE_H

#include <linux/predjit.h>

#include "program.h"

struct pju_disassembler {
	size_t capstone;
	bool big_endian;
	char text[200];
};

int pju_open_disassembler(struct pju_disassembler *d, const struct predjit_target *target);
/* The text lasts until the next call. */
const char *pju_disassemble(struct pju_disassembler *d, const u8 word[4], u32 address);
void pju_close_disassembler(struct pju_disassembler *d);

#endif
