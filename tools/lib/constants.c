// SPDX-License-Identifier: GPL-2.0
/*
 * Links the addresses that a program loads. The sections that they point into
 * are joined into one block of constants, where each label gets its final address.
 */
#include "linker.h"

static int place_constants(struct pju_program *program, struct pju_section *section)
{
	size_t start = ALIGN(program->constants_size, 8), size = section->bytes.size;
	u8 *constants;

	if (section->placed)
		return 0;
	if (size > PREDJIT_MAX_CONSTANTS - start)
		return pju_fail(E2BIG, "more than %u bytes of read-only data",
				PREDJIT_MAX_CONSTANTS);
	if (!size)
		return pju_damaged("read-only section");
	constants = realloc(program->constants, start + size);
	if (!constants)
		return pju_no_memory();
	memset(constants + program->constants_size, 0, start - program->constants_size);
	memcpy(constants + start, section->bytes.data, size);
	program->constants = constants;
	program->constants_size = start + size;
	section->placed = true;
	section->position = start;
	return 0;
}

static u64 read_word(const struct pju_linker *ld, const struct pju_section *section,
		     const struct pju_word *word)
{
	return pju_read_integer(section->bytes.data + pju_offset_of(section, word), PJU_WORD_SIZE,
				ld->file.big_endian);
}

/* Makes @word of the constants the address of @label, an instruction or NULL. */
static void link_label(struct pju_linker *ld, const struct pju_section *section,
		       const struct pju_word *word, const struct pju_word *label)
{
	u8 *bytes = ld->program->constants + section->position + pju_offset_of(section, word);
	u64 address = label && label->placed ? PJU_LABEL_ADDRESS(label->position) : 0;

	for (unsigned int i = 0; i < PJU_WORD_SIZE; i++)
		bytes[ld->file.big_endian ? PJU_WORD_SIZE - 1 - i : i] = address >> 8 * i;
	if (address) {
		ld->jumps.marks[label->position].is_label = true;
		ld->jumps.marks[label->position].escapes |= !section->is_jump_tables;
	}
}

/* Notes that instruction @position loads the address of the table that starts at @first. */
static void note_table(struct pju_linker *ld, u32 position, const struct pju_section *section,
		       struct pju_word *first)
{
	if (!first->placed) {
		first->placed = true;
		first->position = ld->jumps.table_count++;
		ld->jumps.tables[first->position] = (struct pju_jump_table) {
			section->position + pju_offset_of(section, first), first->length
		};
	}
	ld->jumps.marks[position].table = &ld->jumps.tables[first->position];
}

/* The entries of a table that clang made are offsets into the section that uses it. */
static int link_jump_table(struct pju_linker *ld, u32 position, struct pju_section *section, u64 offset)
{
	struct pju_word *first = pju_word_at(section, offset);
	const struct pju_origin *user = &ld->origins[position];
	int err;

	if (!first || !first->length)
		return pju_damaged("jump table");
	err = place_constants(ld->program, section);
	if (err)
		return err;
	for (u32 i = 0; !first->placed && i < first->length; i++) {
		struct pju_word *label = pju_word_at(user->section,
						     read_word(ld, section, first + i));

		/* An unreachable case lies just past the function's end. */
		if (label && (label < user->function ||
			      label >= user->function + user->function->length))
			label = NULL;
		link_label(ld, section, first + i, label);
	}
	note_table(ld, position, section, first);
	return 0;
}

/*
 * The only pointers that data may hold are the labels of computed gotos. Returns
 * how many of them @count words hold, or -1 if they hold another pointer.
 */
static int count_labels(const struct pju_linker *ld, const struct pju_word *first, size_t count)
{
	int labels = 0;

	for (const struct pju_word *word = first; word < first + count; word++) {
		const struct pju_section *code;

		if (!word->relocation)
			continue;
		code = pju_elf_symbol(&ld->file, word->relocation).section;
		if (!code || !code->has_gotox)
			return -1;
		labels++;
	}
	return labels;
}

/* How many words the variable at @first has. One without a symbol may reach up to the next. */
static size_t variable_length(const struct pju_section *section, const struct pju_word *first)
{
	const struct pju_word *end = first + 1;

	if (first->length)
		return first->length;
	while (end < section->words + section->word_count && !end->length)
		end++;
	return end - first;
}

static bool is_map(const struct pju_section *section)
{
	return strstr(section->name, "maps");
}

static int writable(const struct pju_linker *ld, const struct pju_section *section, u64 offset)
{
	return pju_fail(EOPNOTSUPP, "'%s' is %s, which only the kernel provides; %s%s",
			pju_elf_name_at(&ld->file, section, offset),
			is_map(section) ? "a map" : "writable data, kept in a map",
			is_map(section) ? "" : "declare it const, or ", PJU_USE_BOOST);
}

static int link_data(struct pju_linker *ld, u32 position, struct pju_section *section, u64 offset)
{
	struct pju_word *first = pju_word_at(section, offset);
	size_t count = first && section->relocation_count ? variable_length(section, first) : 0;
	int labels = section->has_packed_pointers ? -1 : count_labels(ld, first, count), err;

	/* A table of labels is seldom declared const, and never written. */
	if (is_map(section) || (section->header.sh_flags & SHF_WRITE && !labels))
		return writable(ld, section, offset);
	if (labels < 0)
		return pju_fail(EOPNOTSUPP, "'%s' holds pointers; store indices or arrays instead",
				pju_elf_name_at(&ld->file, section, offset));
	err = place_constants(ld->program, section);
	if (err || !labels)
		return err;

	for (const struct pju_word *word = first; word < first + count; word++) {
		struct pju_symbol code = pju_elf_symbol(&ld->file, word->relocation);
		u64 label = code.offset + read_word(ld, section, word);

		if (word->relocation)
			link_label(ld, section, word, pju_word_at(code.section, label));
	}
	if (first->length)
		note_table(ld, position, section, first);
	return 0;
}

/*
 * A helper is declared as a pointer that holds its number. If that is not const,
 * clang -O0 loads it and calls through the register. No program can change it,
 * as any other use of writable data is refused.
 */
static bool link_helper(struct pju_linker *ld, u32 position, struct pju_section *section, u64 offset)
{
	struct bpf_insn *insn = &ld->program->insns[position];
	const struct pju_word *pointer = pju_word_at(section, offset);
	const struct bpf_insn load = { BPF_LDX | BPF_MEM | BPF_DW, insn->dst_reg, insn->dst_reg };

	/* clang 14 has the register of a call in its imm. */
	if (!pointer || pointer->relocation || position + 3 >= ld->program->count ||
	    memcmp(&insn[2], &load, sizeof(load)) || insn[3].code != (BPF_JMP | BPF_CALL | BPF_X) ||
	    (insn[3].dst_reg | insn[3].imm) != insn->dst_reg)
		return false;
	insn[0].imm = read_word(ld, section, pointer);
	insn[2] = (struct bpf_insn) { BPF_ALU64 | BPF_MOV | BPF_X, insn->dst_reg, insn->dst_reg };
	insn[3] = (struct bpf_insn) { BPF_JMP | BPF_CALL, .imm = insn->imm };
	return true;
}

int pju_link_address(struct pju_linker *ld, u32 position, u32 symbol_index)
{
	struct pju_symbol symbol = pju_elf_symbol(&ld->file, symbol_index);
	struct bpf_insn *insn = &ld->program->insns[position];
	u64 offset = symbol.offset + insn->imm;
	int err;

	if (!symbol.section)
		return pju_undefined(symbol.name);
	if (symbol.section->is_code)
		return pju_fail(EOPNOTSUPP, "the address of a function is taken; call it directly");
	if (link_helper(ld, position, symbol.section, offset))
		return 0;
	if (symbol.section->is_jump_tables)
		err = link_jump_table(ld, position, symbol.section, offset);
	else
		err = link_data(ld, position, symbol.section, offset);
	if (err)
		return err;
	insn[0].src_reg = BPF_PSEUDO_MAP_IDX_VALUE;
	insn[0].imm = 0;
	insn[1].imm = symbol.section->position + offset;
	return 0;
}
