// SPDX-License-Identifier: GPL-2.0
#include "disassemble.h"
#include "listing.h"
#include "name.h"
#include "output.h"
#include "source.h"

#define WORD		4
#define NATIVE_WIDTH	36

struct decoder {
	const struct native *native;
	u32 start, size;		/* of the code to show */
	struct pju_disassembler disassembler;
};

/* Of two versions, the one to show is the one that packets usually run. */
static int open_decoder(struct decoder *decoder, const struct native *native)
{
	const struct predjit_info *info = &native->info;
	u32 start = info->usual_entry > info->entry ? info->usual_entry : 0;
	u32 end = info->usual_entry < info->entry ? info->entry : info->code_size;

	*decoder = (struct decoder) { .native = native, .start = start, .size = end - start };
	return pju_open_disassembler(&decoder->disassembler, &native->target);
}

static const char *decode(struct decoder *decoder, u32 offset)
{
	const u8 *word = decoder->native->code + decoder->start + offset;

	return pju_disassemble(&decoder->disassembler, word, offset);
}

int print_code(const struct native *native)
{
	struct decoder decoder;
	int err = open_decoder(&decoder, native);

	if (err)
		return err;
	for (u32 offset = 0; offset < decoder.size; offset += WORD)
		puts(decode(&decoder, offset));
	pju_close_disassembler(&decoder.disassembler);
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
	pju_close_disassembler(&decoder.disassembler);
	return 0;
}
