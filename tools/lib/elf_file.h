/* SPDX-License-Identifier: GPL-2.0 */
/* A clang object, with what its symbols and relocations say of each 8-byte word. */
#ifndef PJU_ELF_FILE_H
#define PJU_ELF_FILE_H

#include <gelf.h>

#include "lines.h"

#define PJU_WORD_SIZE sizeof(struct bpf_insn)

/* An instruction, or a word of data. The linker fills in the fields from position on. */
struct pju_word {
	u32 relocation;		/* the symbol that it refers to, or 0 */
	u32 length;		/* in words, of a function or variable that starts here */
	u32 position;		/* in the program, or among its jump tables */
	bool placed;
	bool is_used;			/* as data */
	bool is_fixed;			/* it counts as constant, though it is writable */
};

struct pju_section {
	const char *name;
	GElf_Shdr header;
	Elf_Data *data;
	struct pju_bytes bytes;
	struct pju_word *words;		/* NULL if programs cannot refer to the section */
	size_t word_count, relocation_count;
	Elf_Data *relocations;
	bool is_code, has_gotox;
	bool is_jump_tables;
	bool has_packed_pointers;	/* which no word describes */

	/* For the linker. */
	bool placed[2];			/* these two by enum predjit_data */
	u32 position[2];
	bool needs_pointers, has_linked_pointers;
	bool is_pointed_to, has_labels;
};

struct pju_elf {
	int fd;
	Elf *elf;
	bool big_endian;
	struct pju_section *sections;
	size_t section_count;
	struct pju_section *symbols;
	size_t symbol_count;
};

struct pju_symbol {
	const char *name;
	struct pju_section *section;	/* NULL if it is undefined */
	u64 offset, size;
	bool is_function, is_variable, is_global;
};

#define pju_for_each_section(section, file) \
	for (struct pju_section *section = (file)->sections + 1; \
	     section < (file)->sections + (file)->section_count; section++)

#define pju_damaged(part) pju_fail(EINVAL, "the object is damaged: bad %s", part)

int pju_elf_open(struct pju_elf *file, const char *path);
void pju_elf_close(struct pju_elf *file);

/* A symbol that does not exist reads as undefined. */
struct pju_symbol pju_elf_symbol(const struct pju_elf *file, size_t index);

/* The variable at @offset, or else the name and size of its section. */
struct pju_symbol pju_elf_symbol_at(const struct pju_elf *file, const struct pju_section *section,
				    u64 offset);

#define pju_elf_name_at(file, section, offset) (pju_elf_symbol_at(file, section, offset).name)

/* These return NULL if there is none. */
struct pju_section *pju_elf_section(const struct pju_elf *file, const char *name);
struct pju_word *pju_word_at(const struct pju_section *section, u64 offset);

static inline enum predjit_data pju_data_of(const struct pju_section *section)
{
	return section->header.sh_flags & SHF_WRITE ? PREDJIT_DATA_GLOBALS : PREDJIT_DATA_CONSTANTS;
}

static inline u64 pju_offset_of(const struct pju_section *section, const struct pju_word *word)
{
	return (word - section->words) * PJU_WORD_SIZE;
}

#endif
