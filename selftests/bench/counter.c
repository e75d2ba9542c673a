// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that counts what one CPU executes between two marks, and writes
 * a line for each span: its number, instructions, branches, loads, stores and
 * delay slots that hold a nop. If asked for a trace, it writes there a line for
 * each block that a span enters: the span's number, an address and a length.
 *
 *   -plugin counter.so,family=arm,order=little,output=spans[,trace=blocks]
 */
#include <endian.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probe/marks.h"
#include "qemu_plugin.h"

/* What an instruction does if its condition holds. A load of N registers is N loads. */
struct effect {
	bool branch;			/* calls and returns too */
	unsigned int loads, stores;
};

struct family {
	const char *name;
	uint32_t begin, end;
	struct effect (*decode)(uint32_t word);
	bool delay_slots;
};

/* A span whose subject oopses never ends, so its trace must. */
#define MAX_BLOCKS 100000

struct block {
	uint64_t address;
	size_t insns;
};

static const struct family *family;
static bool big_endian;
static unsigned int blocks_to_trace;
static FILE *output, *trace;
static uint64_t spans;
static struct { uint64_t insns, branches, loads, stores, nops; } counts;

#define NOTHING		((struct effect) {})
#define BRANCH_IF(test)	((struct effect) { .branch = (test) })

static struct effect transfer(bool load, unsigned int registers, bool to_pc)
{
	return (struct effect) { load && to_pc, load ? registers : 0, load ? 0 : registers };
}

static struct effect decode_arm(uint32_t word)
{
	bool load = word >> 20 & 1, to_pc = (word >> 12 & 15) == 15;
	unsigned int group = word >> 25 & 7, width = word >> 5 & 3;

	if (group == 5 || (word & 0x0fffffd0) == 0x012fff10)	/* b, bl, bx, blx */
		return BRANCH_IF(true);
	if (word >> 28 == 15)
		return NOTHING;
	if (group == 4)
		return transfer(load, __builtin_popcount(word & 0xffff), word >> 15 & 1);
	if (group == 2 || (group == 3 && !(word & 0x10)))
		return transfer(load, 1, to_pc);
	if (group == 0 && (word & 0x90) == 0x90) {
		if (!width)					/* exclusives, or multiplies */
			return word >> 24 & 1 ? transfer(load, 1, false) : NOTHING;
		if (load || width == 1)
			return transfer(load, 1, false);
		return transfer(width == 2, 2, false);		/* ldrd, strd */
	}
	/* Arithmetic on the pc. Compares and hints use the field for something else. */
	return BRANCH_IF(group < 2 && to_pc && (word >> 23 & 3) != 2);
}

static struct effect decode_mips(uint32_t word)
{
	switch (word >> 26) {
	case 0:
		return BRANCH_IF((word & 0x3e) == 8);		/* jr, jalr */
	case 1:
		return BRANCH_IF(!(word >> 16 & 0xc));		/* bltz and its kin, or traps */
	case 2 ... 7: case 20 ... 23:
		return BRANCH_IF(true);
	case 26: case 27: case 32 ... 39: case 48: case 52: case 55:
		return transfer(true, 1, false);
	case 40 ... 46: case 56: case 60: case 63:
		return transfer(false, 1, false);
	}
	return NOTHING;
}

static struct effect decode_powerpc_indexed(unsigned int extended)
{
	switch (extended) {
	case 20: case 21: case 23: case 53: case 55: case 84: case 87: case 119: case 279:
	case 311: case 341: case 343: case 373: case 375: case 532: case 534: case 790:
		return transfer(true, 1, false);
	case 149 ... 151: case 181: case 183: case 214: case 215: case 247: case 407: case 439:
	case 660: case 662: case 918:
		return transfer(false, 1, false);
	}
	return NOTHING;
}

static struct effect decode_powerpc(uint32_t word)
{
	unsigned int opcode = word >> 26, extended = word >> 1 & 0x3ff;

	switch (opcode) {
	case 16: case 18:
		return BRANCH_IF(true);
	case 19:
		return BRANCH_IF(extended == 16 || extended == 528);	/* bclr, bcctr */
	case 31:
		return decode_powerpc_indexed(extended);
	case 32 ... 35: case 40 ... 43: case 58:
		return transfer(true, 1, false);
	case 36 ... 39: case 44: case 45: case 62:
		return transfer(false, 1, false);
	case 46: case 47:						/* lmw, stmw */
		return transfer(opcode == 46, 32 - (word >> 21 & 31), false);
	}
	return NOTHING;
}

static const struct family families[] = {
	{ "arm", ARM_BEGIN, ARM_END, decode_arm },
	{ "mips", MIPS_BEGIN, MIPS_END, decode_mips, true },
	{ "powerpc", POWERPC_BEGIN, POWERPC_END, decode_powerpc },
};

static void begin_span(unsigned int cpu, void *data)
{
	spans++;
	blocks_to_trace = MAX_BLOCKS;
	memset(&counts, 0, sizeof(counts));
}

static void end_span(unsigned int cpu, void *data)
{
	fprintf(output, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
		spans - 1, counts.insns, counts.branches, counts.loads, counts.stores, counts.nops);
	fflush(NULL);
	blocks_to_trace = 0;
}

static void enter_block(unsigned int cpu, void *data)
{
	const struct block *block = data;

	if (!blocks_to_trace)
		return;
	blocks_to_trace--;
	fprintf(trace, "%" PRIu64 " %" PRIu64 " %zu\n", spans - 1, block->address, block->insns);
}

/* QEMU does not say when it drops one block, so the records stay. */
static void trace_block(struct qemu_plugin_tb *block)
{
	struct block *record = malloc(sizeof(*record));

	if (!record)
		abort();
	*record = (struct block) { qemu_plugin_tb_vaddr(block), qemu_plugin_tb_n_insns(block) };
	qemu_plugin_register_vcpu_tb_exec_cb(block, enter_block, 0, record);
}

static void count(struct qemu_plugin_insn *insn, uint64_t *counter, unsigned int amount)
{
	if (amount)
		qemu_plugin_register_vcpu_insn_exec_inline(insn, PLUGIN_ADD, counter, amount);
}

static void instrument(uint64_t plugin, struct qemu_plugin_tb *block)
{
	bool in_delay_slot = false;

	if (trace)
		trace_block(block);
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(block, i);
		struct effect effect;
		uint32_t word;

		count(insn, &counts.insns, 1);
		if (qemu_plugin_insn_size(insn) != sizeof(word))
			continue;
		memcpy(&word, qemu_plugin_insn_data(insn), sizeof(word));
		word = big_endian ? be32toh(word) : le32toh(word);

		if (word == family->begin)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, begin_span, 0, NULL);
		if (word == family->end)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, end_span, 0, NULL);
		effect = family->decode(word);
		count(insn, &counts.branches, effect.branch);
		count(insn, &counts.loads, effect.loads);
		count(insn, &counts.stores, effect.stores);
		count(insn, &counts.nops, in_delay_slot && !word);
		in_delay_slot = family->delay_slots && effect.branch;
	}
}

static void take_option(const char *option)
{
	const char *value = strchr(option, '=') + 1;

	if (!strncmp(option, "output=", 7))
		output = fopen(value, "w");
	else if (!strncmp(option, "trace=", 6))
		trace = fopen(value, "w");
	else if (!strncmp(option, "order=", 6))
		big_endian = !strcmp(value, "big");
	else if (!strncmp(option, "family=", 7))
		for (size_t i = 0; i < sizeof(families) / sizeof(*families); i++)
			if (!strcmp(value, families[i].name))
				family = &families[i];
}

const int qemu_plugin_version = PLUGIN_VERSION;

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	for (int i = 0; i < argc; i++)
		take_option(argv[i]);
	if (!family || !output) {
		fputs("counter: give family=arm|mips|powerpc and output=FILE\n", stderr);
		return 1;
	}
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, instrument);
	return 0;
}
