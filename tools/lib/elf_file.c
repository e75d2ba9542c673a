// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "elf_file.h"
#include "insn.h"

static struct pju_section *section_at(const struct pju_elf *file, size_t index)
{
	return index && index < file->section_count ? &file->sections[index] : NULL;
}

struct pju_section *pju_elf_section(const struct pju_elf *file, const char *name)
{
	pju_for_each_section(section, file)
		if (!strcmp(section->name, name))
			return section;
	return NULL;
}

struct pju_word *pju_word_at(const struct pju_section *section, u64 offset)
{
	if (!section || offset % PJU_WORD_SIZE || offset / PJU_WORD_SIZE >= section->word_count)
		return NULL;
	return &section->words[offset / PJU_WORD_SIZE];
}

struct pju_symbol pju_elf_symbol(const struct pju_elf *file, size_t index)
{
	struct pju_section *section;
	const char *name;
	GElf_Sym entry;

	if (!gelf_getsym(file->symbols->data, index, &entry))
		return (struct pju_symbol) { .name = "" };
	section = section_at(file, entry.st_shndx);
	if (GELF_ST_TYPE(entry.st_info) == STT_SECTION && section)
		name = section->name;
	else
		name = elf_strptr(file->elf, file->symbols->header.sh_link, entry.st_name);
	return (struct pju_symbol) {
		.name = name ?: "",
		.section = section,
		.offset = entry.st_value,
		.size = entry.st_size,
		.is_function = GELF_ST_TYPE(entry.st_info) == STT_FUNC && section,
		.is_variable = GELF_ST_TYPE(entry.st_info) == STT_OBJECT && section,
		.is_global = GELF_ST_BIND(entry.st_info) != STB_LOCAL,
	};
}

struct pju_symbol pju_elf_symbol_at(const struct pju_elf *file, const struct pju_section *section,
				    u64 offset)
{
	for (size_t i = 1; i < file->symbol_count; i++) {
		struct pju_symbol symbol = pju_elf_symbol(file, i);

		if (symbol.section == section && offset - symbol.offset < symbol.size)
			return symbol;
	}
	return (struct pju_symbol) { .name = section->name, .size = section->bytes.size };
}

static int read_header(struct pju_elf *file)
{
	struct stat status;
	GElf_Ehdr header;

	if (fstat(file->fd, &status) || !S_ISREG(status.st_mode))
		return pju_fail(EINVAL, "not a regular file");
	elf_version(EV_CURRENT);
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &header))
		return pju_fail(ENOEXEC, "not an ELF object; use clang -O2 -g -target bpf -c");
	if (header.e_machine != EM_BPF || header.e_type != ET_REL)
		return pju_fail(ENOEXEC, "not a BPF object; use clang -O2 -g -target bpf -c");
	file->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	return 0;
}

static int read_section(struct pju_elf *file, struct pju_section *section, size_t names)
{
	Elf_Scn *handle = elf_getscn(file->elf, section - file->sections);

	if (!gelf_getshdr(handle, &section->header))
		return pju_damaged("section header");
	section->name = elf_strptr(file->elf, names, section->header.sh_name);
	section->data = elf_getdata(handle, NULL);
	if (!section->name || !section->data)
		return pju_damaged("section");
	if (section->data->d_buf)
		section->bytes = (struct pju_bytes) { section->data->d_buf, section->data->d_size };
	if (section->header.sh_type == SHT_SYMTAB) {
		file->symbols = section;
		file->symbol_count = section->bytes.size / sizeof(Elf64_Sym);
		return 0;
	}

	section->is_code = section->header.sh_flags & SHF_EXECINSTR;
	section->is_jump_tables = !strcmp(section->name, ".jumptables");
	if (!section->is_code && !section->is_jump_tables &&
	    !(section->header.sh_flags & SHF_ALLOC))
		return 0;
	section->word_count = section->bytes.size / PJU_WORD_SIZE;
	for (size_t i = 0; section->is_code && i < section->word_count; i++)
		section->has_gotox |= section->bytes.data[i * PJU_WORD_SIZE] == PJU_GOTOX;
	section->words = calloc(section->word_count + 1, sizeof(*section->words));
	return section->words ? 0 : pju_no_memory();
}

static int read_sections(struct pju_elf *file)
{
	size_t count, names;

	if (elf_getshdrnum(file->elf, &count) || elf_getshdrstrndx(file->elf, &names) || !count)
		return pju_damaged("section table");
	file->sections = calloc(count, sizeof(*file->sections));
	if (!file->sections)
		return pju_no_memory();
	file->section_count = count;
	pju_for_each_section(section, file) {
		int err = read_section(file, section, names);

		if (err)
			return err;
	}
	if (!file->symbols)
		return pju_fail(EINVAL, "the object has no symbols; strip it with -g only");
	return 0;
}

static int read_relocations(struct pju_elf *file)
{
	pju_for_each_section(table, file) {
		struct pju_section *section = section_at(file, table->header.sh_info);
		GElf_Rel relocation;

		if (table->header.sh_type != SHT_REL || !section || !section->words)
			continue;
		section->relocations = table->data;
		for (int n = 0; gelf_getrel(table->data, n, &relocation); n++) {
			struct pju_word *word = pju_word_at(section, relocation.r_offset);

			section->relocation_count++;
			if (!word && section->is_code)
				return pju_damaged("relocation");
			if (word)
				word->relocation = GELF_R_SYM(relocation.r_info);
			else
				section->has_packed_pointers = true;
		}
	}
	return 0;
}

static int read_lengths(struct pju_elf *file)
{
	for (size_t i = 1; i < file->symbol_count; i++) {
		struct pju_symbol symbol = pju_elf_symbol(file, i);
		struct pju_word *word = pju_word_at(symbol.section, symbol.offset);

		if (!symbol.size || !symbol.section)
			continue;
		if (word && symbol.is_function == symbol.section->is_code &&
		    !(symbol.size % PJU_WORD_SIZE) &&
		    symbol.size <= symbol.section->bytes.size - symbol.offset)
			word->length = symbol.size / PJU_WORD_SIZE;
		else if (symbol.is_function)
			return pju_damaged("function symbol");
	}
	return 0;
}

int pju_elf_open(struct pju_elf *file, const char *path)
{
	int err;

	*file = (struct pju_elf) { .fd = open(path, O_RDONLY | O_CLOEXEC) };
	if (file->fd < 0)
		return pju_fail(errno, "%m");
	err = read_header(file) ?: read_sections(file) ?: read_relocations(file) ?:
	      read_lengths(file);
	if (err)
		pju_elf_close(file);
	return err;
}

void pju_elf_close(struct pju_elf *file)
{
	for (size_t i = 0; i < file->section_count; i++)
		free(file->sections[i].words);
	free(file->sections);
	elf_end(file->elf);
	close(file->fd);
}
