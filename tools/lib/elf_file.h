/* SPDX-License-Identifier: GPL-2.0 */
/* A clang object, with what its symbols and relocations say of each 8-byte word. */
#ifndef PJU_ELF_FILE_H
#define PJU_ELF_FILE_H

#include <gelf.h>

#include "lines.h"

#define PJU_WORD_SIZE sizeof(struct bpf_insn)

/* An instruction, or a word of data. The linker fills in the last two fields. */
struct pju_word {
	u32 relocation;		/* the symbol that it refers to, or 0 */
	u32 length;		/* in words, of a function or variable that starts here */
	u32 position;		/* in the program, or among its jump tables */
	bool placed;
};

struct pju_section {
	const char *name;
	GElf_Shdr header;
	Elf_Data *data;
	struct pju_bytes bytes;
	struct pju_word *words;		/* NULL if programs cannot refer to the section */
	size_t word_count, relocation_count;
	bool is_code, has_gotox;
	bool is_jump_tables;
	bool has_packed_pointers;	/* which no word describes */

	/* For the linker. */
	bool placed;
	u32 position;			/* among the constants */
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
	bool is_function, is_global;
};

#define pju_for_each_section(section, file) \
	for (struct pju_section *section = (file)->sections + 1; \
	     section < (file)->sections + (file)->section_count; section++)

#define pju_damaged(part) pju_fail(EINVAL, "the object is damaged: bad %s", part)

int pju_elf_open(struct pju_elf *file, const char *path);
void pju_elf_close(struct pju_elf *file);

/* A symbol that does not exist reads as undefined. */
struct pju_symbol pju_elf_symbol(const struct pju_elf *file, size_t index);

/* The name of the variable at @offset, or else that of its section. */
const char *pju_elf_name_at(const struct pju_elf *file, const struct pju_section *section,
			    u64 offset);

/* These return NULL if there is none. */
struct pju_section *pju_elf_section(const struct pju_elf *file, const char *name);
struct pju_word *pju_word_at(const struct pju_section *section, u64 offset);

static inline u64 pju_offset_of(const struct pju_section *section, const struct pju_word *word)
{
	return (word - section->words) * PJU_WORD_SIZE;
}

#endif
