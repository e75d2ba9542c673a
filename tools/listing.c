// SPDX-License-Identifier: GPL-2.0
#ifdef WITH_CAPSTONE
#include <capstone/capstone.h>
#endif

#include "listing.h"
#include "name.h"
#include "output.h"
#include "source.h"

#define WORD		4
#define NATIVE_WIDTH	36

struct decoder {
	const struct native *native;
	u32 start, size;		/* of the code to show */
	size_t capstone;
	char text[200];
};

/* ARM stores instructions little-endian even where its data is not. */
static bool code_is_big_endian(const struct predjit_target *target)
{
	return target->big_endian && target->family != PREDJIT_FAMILY_ARM;
}

#ifdef WITH_CAPSTONE
static int open_capstone(struct decoder *decoder)
{
	const struct predjit_target *target = &decoder->native->target;
	cs_mode mode = code_is_big_endian(target) ? CS_MODE_BIG_ENDIAN : CS_MODE_LITTLE_ENDIAN;
	cs_arch arch = CS_ARCH_ARM;
	cs_err err;

	if (target->family != PREDJIT_FAMILY_ARM) {
		arch = target->family == PREDJIT_FAMILY_MIPS ? CS_ARCH_MIPS : CS_ARCH_PPC;
		mode |= target->word_bits == 64 ? CS_MODE_64 : CS_MODE_32;
	}
	err = cs_open(arch, mode, &decoder->capstone);
	return err ? pju_fail(EOPNOTSUPP, "Capstone: %s", cs_strerror(err)) : 0;
}

static bool disassemble(struct decoder *decoder, const u8 *word, u32 offset)
{
	cs_insn *insn;

	if (!cs_disasm(decoder->capstone, word, WORD, offset, 1, &insn))
		return false;
	snprintf(decoder->text, sizeof(decoder->text), "%s%s%s", insn->mnemonic,
		 *insn->op_str ? " " : "", insn->op_str);
	cs_free(insn, 1);
	return true;
}

static void close_capstone(struct decoder *decoder)
{
	cs_close(&decoder->capstone);
}
#else
static int open_capstone(struct decoder *decoder)
{
	return 0;
}

static bool disassemble(struct decoder *decoder, const u8 *word, u32 offset)
{
	return false;
}

static void close_capstone(struct decoder *decoder)
{
}
#endif

/* Of two versions, the one to show is the one that packets usually run. */
static int open_decoder(struct decoder *decoder, const struct native *native)
{
	const struct predjit_info *info = &native->info;
	u32 start = info->usual_entry > info->entry ? info->usual_entry : 0;
	u32 end = info->usual_entry < info->entry ? info->entry : info->code_size;

	*decoder = (struct decoder) { .native = native, .start = start, .size = end - start };
	return open_capstone(decoder);
}

static const char *decode(struct decoder *decoder, u32 offset)
{
	const u8 *word = decoder->native->code + decoder->start + offset;

	if (!disassemble(decoder, word, offset))
		snprintf(decoder->text, sizeof(decoder->text), ".word 0x%08llx",
			 pju_read_integer(word, WORD,
					  code_is_big_endian(&decoder->native->target)));
	return decoder->text;
}

int print_code(const struct native *native)
{
	struct decoder decoder;
	int err = open_decoder(&decoder, native);

	if (err)
		return err;
	for (u32 offset = 0; offset < decoder.size; offset += WORD)
		puts(decode(&decoder, offset));
	close_capstone(&decoder);
	return 0;
}

static void print_line(const struct pju_line *line, struct pju_line *shown)
{
	if (!line || (line->number == shown->number && line->file == shown->file))
		return;
	*shown = *line;
	fputs("; ", stdout);
	print_text(stdout, file_name(line->file));
	printf(":%u: ", line->number);
	print_text(stdout, line->text + strspn(line->text, " \t"));
	putchar('\n');
}

int print_annotated(const struct native *native, const struct pju_program *program)
{
	const struct predjit_info *info = &native->info;
	u32 previous = PREDJIT_NO_INSN;
	struct pju_line shown = {};
	struct decoder decoder;
	int err = open_decoder(&decoder, native);

	if (err)
		return err;
	printf("; instructions: %u bytecode, %u native; frame: %u bytes\n", info->insn_count,
	       decoder.size / WORD, info->frame_size);
	printf("; left for run time: %u guards, %u metered loops\n", info->guards,
	       info->metered_loops);

	for (u32 offset = 0; offset < decoder.size; offset += WORD) {
		u32 origin = pju_origin(program, native->origins[(decoder.start + offset) / WORD]);
		char bytecode[PJU_INSN_TEXT_SIZE] = "";

		print_line(line_of(program, origin), &shown);
		if (origin < program->count)
			format_insn(program, origin, bytecode);
		if (origin == previous || origin == PREDJIT_NO_INSN)
			printf("%5x:  %s\n", offset, decode(&decoder, offset));
		else
			printf("%5x:  %-*s ; %u%s%s\n", offset, NATIVE_WIDTH,
			       decode(&decoder, offset), origin, *bytecode ? ": " : "", bytecode);
		previous = origin;
	}
	close_capstone(&decoder);
	return 0;
}
