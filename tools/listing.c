// SPDX-License-Identifier: GPL-2.0
#include "disassemble.h"
#include "listing.h"
#include "name.h"
#include "output.h"
#include "source.h"

#define WORD		4
#define NATIVE_WIDTH	36

static const char *decode(struct pju_disassembler *disassembler, const struct native *native,
			  u32 offset)
{
	return pju_disassemble(disassembler, native->code + offset, offset);
}

int print_code(const struct native *native)
{
	struct pju_disassembler disassembler;
	int err = pju_open_disassembler(&disassembler, &native->target);

	if (err)
		return err;
	for (u32 offset = 0; offset < native->info.code_size; offset += WORD)
		puts(decode(&disassembler, native, offset));
	pju_close_disassembler(&disassembler);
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

static void print_figures(const struct predjit_info *info)
{
	printf("; instructions: %u bytecode, %u native; frame: %u bytes\n", info->insn_count,
	       info->code_size / WORD, info->frame_size);
	printf("; left for run time: %u guards, %u metered loops\n", info->guards,
	       info->metered_loops);
}

/* In the words of the module's line in an oops. */
static void print_place(const struct native *native)
{
	fputs("; => is at ", stdout);
	print_text(stdout, native->symbol.name);
	printf("+0x%x/0x%x", native->mark, native->symbol.size);
	printf(native->symbol.id ? ", BPF program %u\n" : "\n", native->symbol.id);
}

int print_annotated(const struct native *native, const struct pju_program *program)
{
	const struct predjit_info *info = &native->info;
	u32 previous = PREDJIT_NO_INSN;
	struct pju_line shown = {};
	struct pju_disassembler disassembler;
	int err = pju_open_disassembler(&disassembler, &native->target);

	if (err)
		return err;
	if (native->symbol.size)
		print_place(native);
	else
		print_figures(info);

	for (u32 offset = 0; offset < info->code_size; offset += WORD) {
		u32 origin = pju_origin(program, native->origins[offset / WORD]);
		bool marked = native->symbol.size && native->mark - offset < WORD;
		char bytecode[PJU_INSN_TEXT_SIZE] = "";

		print_line(line_of(program, origin), &shown);
		if (origin < program->count)
			format_insn(program, origin, bytecode);
		if (native->symbol.size)
			fputs(marked ? "=>" : "  ", stdout);
		if ((origin == previous && !marked) || origin == PREDJIT_NO_INSN)
			printf("%5x:  %s\n", offset, decode(&disassembler, native, offset));
		else
			printf("%5x:  %-*s ; %u%s%s\n", offset, NATIVE_WIDTH,
			       decode(&disassembler, native, offset), origin, *bytecode ? ": " : "",
			       bytecode);
		previous = origin;
	}
	pju_close_disassembler(&disassembler);
	return 0;
}
