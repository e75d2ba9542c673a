// SPDX-License-Identifier: GPL-2.0
#include "disassemble.h"

#ifndef WITHOUT_CAPSTONE
#include <capstone/capstone.h>

static const struct {
	cs_arch arch;
	cs_mode mode32, mode64;
} families[] = {
#define FAMILY(backend, number, ...) \
	[number] = { __VA_ARGS__ }
#include "families.h"
};

static int open_capstone(struct pju_disassembler *d, const struct predjit_target *target)
{
	unsigned int family = target->family;
	cs_mode mode = target->big_endian ? CS_MODE_BIG_ENDIAN : CS_MODE_LITTLE_ENDIAN;
	cs_err err;

	if (!family || family >= ARRAY_SIZE(families))
		return pju_fail(EOPNOTSUPP, "this command does not know CPU family %u", family);
	mode |= target->word_bits == 64 ? families[family].mode64 : families[family].mode32;
	err = cs_open(families[family].arch, mode, &d->capstone);
	return err ? pju_fail(EOPNOTSUPP, "Capstone: %s", cs_strerror(err)) : 0;
}

static bool decode(struct pju_disassembler *d, const u8 word[4], u32 address)
{
	cs_insn *insn;

	if (!cs_disasm(d->capstone, word, 4, address, 1, &insn))
		return false;
	snprintf(d->text, sizeof(d->text), "%s%s%s", insn->mnemonic, *insn->op_str ? " " : "",
		 insn->op_str);
	cs_free(insn, 1);
	return true;
}

void pju_close_disassembler(struct pju_disassembler *d)
{
	cs_close(&d->capstone);
}
#else
static int open_capstone(struct pju_disassembler *d, const struct predjit_target *target)
{
	return 0;
}

static bool decode(struct pju_disassembler *d, const u8 word[4], u32 address)
{
	return false;
}

void pju_close_disassembler(struct pju_disassembler *d)
{
}
#endif

int pju_open_disassembler(struct pju_disassembler *d, const struct predjit_target *target)
{
	d->big_endian = target->big_endian;
	return open_capstone(d, target);
}

const char *pju_disassemble(struct pju_disassembler *d, const u8 word[4], u32 address)
{
	if (!decode(d, word, address))
		snprintf(d->text, sizeof(d->text), ".word 0x%08llx",
			 pju_read_integer(word, 4, d->big_endian));
	return d->text;
}
