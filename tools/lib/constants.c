// SPDX-License-Identifier: GPL-2.0
/*
 * Links the addresses that a program loads. The sections that they point into are joined
 * into one block of globals and one of constants, where each label gets its final address.
 */
#include "linker.h"

/* That of the smallest page. */
#define MAX_ALIGNMENT 4096

static int place_section(struct pju_program *program, struct pju_section *section,
			 enum predjit_data data)
{
	bool writable = data == PREDJIT_DATA_GLOBALS;
	u8 **block = writable ? &program->globals : &program->constants, *grown;
	u32 *used = writable ? &program->globals_size : &program->constants_size;
	u32 limit = writable ? PREDJIT_MAX_GLOBALS : PREDJIT_MAX_CONSTANTS;
	u64 alignment = writable ? section->header.sh_addralign : 0;
	u64 start, size = max_t(u64, section->header.sh_size, section->bytes.size);

	if (section->placed[data])
		return 0;
	if (alignment > MAX_ALIGNMENT)
		return pju_fail(E2BIG, "section '%s' is aligned to %llu bytes; the limit is %u",
				section->name, alignment, MAX_ALIGNMENT);
	if (!size || alignment & (alignment - 1))
		return pju_damaged("data section");
	/* The module aligns the globals only as far as their size goes. */
	size = max(size, alignment);
	start = ALIGN(*used, max_t(u64, alignment, 8));
	if (size > limit - start)
		return pju_fail(E2BIG, "more than %u bytes of %s data", limit,
				writable ? "writable" : "read-only");
	grown = reallocarray(*block, start + size, 1);
	if (!grown)
		return pju_no_memory();
	memset(grown + *used, 0, start + size - *used);
	if (section->bytes.size)
		memcpy(grown + start, section->bytes.data, section->bytes.size);
	*block = grown;
	*used = start + size;
	section->placed[data] = true;
	section->position[data] = start;
	return 0;
}

/* Where a @word of labels lies among the constants. */
static u32 position_of(const struct pju_section *section, const struct pju_word *word)
{
	return section->position[PREDJIT_DATA_CONSTANTS] + pju_offset_of(section, word);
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
	u8 *bytes = ld->program->constants + position_of(section, word);
	u64 address = label && label->placed ? PJU_LABEL_ADDRESS(label->position) : 0;

	pju_write_word(bytes, address, ld->file.big_endian);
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
			position_of(section, first), first->length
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
	err = place_section(ld->program, section, PREDJIT_DATA_CONSTANTS);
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

/* Returns how many of @count words hold a pointer. @labels is how many are for computed gotos. */
static size_t count_pointers(const struct pju_linker *ld, const struct pju_word *first,
			     size_t count, size_t *labels)
{
	size_t pointers = 0;

	*labels = 0;
	for (size_t i = 0; i < count; i++) {
		const struct pju_section *code;

		if (!first[i].relocation)
			continue;
		code = pju_elf_symbol(&ld->file, first[i].relocation).section;
		*labels += code && code->has_gotox;
		pointers++;
	}
	return pointers;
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
	const char *name = section->name + (*section->name == '.');

	return !strcmp(name, "maps") || !strncmp(name, "maps/", strlen("maps/"));
}

static int check_fixed(const struct pju_linker *ld, const struct pju_section *section,
		       const struct pju_word *word)
{
	if (!word || !word->is_fixed || !word->is_used)
		return 0;
	return pju_fail(EOPNOTSUPP, "'%s' leads to code, and must not change; declare it const",
			pju_elf_name_at(&ld->file, section, pju_offset_of(section, word)));
}

int pju_place_data(struct pju_linker *ld, struct pju_section *section, u64 offset)
{
	struct pju_word *word = pju_word_at(section, offset);

	if (is_map(section))
		return pju_fail(EOPNOTSUPP, "'%s' is a map, which only the kernel provides; %s",
				pju_elf_name_at(&ld->file, section, offset), PJU_USE_BOOST);
	if (word)
		word->is_used = true;
	return check_fixed(ld, section, word) ?:
	       place_section(ld->program, section, pju_data_of(section));
}

/* A table of labels is seldom declared const, and never written. */
static int link_labels(struct pju_linker *ld, u32 position, struct pju_section *section,
		       struct pju_word *first, size_t count)
{
	int err = place_section(ld->program, section, PREDJIT_DATA_CONSTANTS);

	if (err)
		return err;
	for (const struct pju_word *word = first; word < first + count; word++) {
		struct pju_symbol code = pju_elf_symbol(&ld->file, word->relocation);
		u64 label = code.offset + read_word(ld, section, word);

		if (word->relocation)
			link_label(ld, section, word, pju_word_at(code.section, label));
	}
	first->is_fixed = pju_data_of(section) == PREDJIT_DATA_GLOBALS;
	if (first->length)
		note_table(ld, position, section, first);
	return 0;
}

/* A packed variable can start within a word, and yet have a pointer that fills one. */
static bool has_pointer(const struct pju_linker *ld, const struct pju_section *section, u64 offset)
{
	struct pju_symbol symbol = pju_elf_symbol_at(&ld->file, section, offset);
	const struct pju_word *word;

	for (offset = ALIGN(offset, PJU_WORD_SIZE); offset < symbol.offset + symbol.size &&
	     (word = pju_word_at(section, offset)); offset += PJU_WORD_SIZE)
		if (word->relocation)
			return true;
	return false;
}

/* Returns the enum predjit_data in which it has placed the variable. */
static int link_data(struct pju_linker *ld, u32 position, struct pju_section *section, u64 offset)
{
	struct pju_word *first = pju_word_at(section, offset);
	size_t count = first && section->relocation_count ? variable_length(section, first) : 0;
	size_t labels, pointers = count_pointers(ld, first, count, &labels);

	if (labels && labels < pointers)
		return pju_fail(EOPNOTSUPP, "'%s' holds both labels and other pointers",
				pju_elf_name_at(&ld->file, section, offset));
	if (labels)
		return link_labels(ld, position, section, first, count) ?: PREDJIT_DATA_CONSTANTS;
	/* Constants without pointers make better code, so those that nothing uses are left out. */
	if (pointers || section->has_packed_pointers ||
	    pju_data_of(section) == PREDJIT_DATA_GLOBALS ||
	    (!first && section->relocation_count && has_pointer(ld, section, offset)))
		section->needs_pointers = true;
	return pju_place_data(ld, section, offset) ?: (int)pju_data_of(section);
}

/*
 * A helper is declared as a pointer that holds its number. If that is not const,
 * clang -O0 loads it and calls through the register. No program can change it,
 * as any other use of that pointer is refused.
 */
static bool link_helper(struct pju_linker *ld, u32 position, struct pju_section *section, u64 offset)
{
	struct bpf_insn *insn = &ld->program->insns[position];
	struct pju_word *pointer = pju_word_at(section, offset);
	const struct bpf_insn load = { BPF_LDX | BPF_MEM | BPF_DW, insn->dst_reg, insn->dst_reg };

	/* clang 14 has the register of a call in its imm. */
	if (!pointer || pointer->relocation || position + 3 >= ld->program->count ||
	    memcmp(&insn[2], &load, sizeof(load)) || insn[3].code != (BPF_JMP | BPF_CALL | BPF_X) ||
	    (insn[3].dst_reg | insn[3].imm) != insn->dst_reg)
		return false;
	pointer->is_fixed = pju_data_of(section) == PREDJIT_DATA_GLOBALS;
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
	int data;

	if (!symbol.section)
		return pju_undefined(symbol.name);
	if (symbol.section->is_code)
		return pju_fail(EOPNOTSUPP, "the address of a function is taken; call it directly");
	if (link_helper(ld, position, symbol.section, offset))
		return check_fixed(ld, symbol.section, pju_word_at(symbol.section, offset));
	if (symbol.section->is_jump_tables)
		data = link_jump_table(ld, position, symbol.section, offset) ?:
		       PREDJIT_DATA_CONSTANTS;
	else
		data = link_data(ld, position, symbol.section, offset);
	if (data < 0)
		return data;
	insn[0].src_reg = BPF_PSEUDO_MAP_IDX_VALUE;
	insn[0].imm = data;
	insn[1].imm = symbol.section->position[data] + offset;
	return 0;
}
