// SPDX-License-Identifier: GPL-2.0
#include "program.h"

u64 pju_read_integer(const u8 *bytes, unsigned int size, bool big_endian)
{
	u64 value = 0;

	for (unsigned int i = 0; i < size; i++)
		value = value << 8 | bytes[big_endian ? i : size - 1 - i];
	return value;
}

struct bpf_insn pju_decode_insn(const u8 *bytes, bool big_endian)
{
	u8 high = bytes[1] >> 4, low = bytes[1] & 15;

	return (struct bpf_insn) {
		.code = bytes[0],
		.dst_reg = big_endian ? high : low,
		.src_reg = big_endian ? low : high,
		.off = pju_read_integer(bytes + 2, 2, big_endian),
		.imm = pju_read_integer(bytes + 4, 4, big_endian),
	};
}

u32 pju_origin(const struct pju_program *program, u32 insn)
{
	return program->origins && insn < program->count ? program->origins[insn] : insn;
}

void pju_set_result_bits(struct pju_program *program, unsigned int bits)
{
	program->knows_result = true;
	program->result_bits = bits % 64;
}

void pju_program_free(struct pju_program *program)
{
	free(program->insns);
	free(program->expression);
	free(program->constants);
	free(program->globals);
	free(program->pointers);
	free(program->description);
	free(program->function);
	free(program->section);
	free(program->lines);
	free(program->strings);
	free(program->origins);
	free(program->written);
	*program = (struct pju_program) {};
}
