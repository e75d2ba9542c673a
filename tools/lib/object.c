// SPDX-License-Identifier: GPL-2.0
/*
 * Links one function of a clang object into a program: the entry first, then
 * each function that it reaches. The read-only sections that they refer to are
 * joined into one block of constants.
 */
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lines.h"
#include "result.h"

#define INSN_SIZE	sizeof(struct bpf_insn)
#define WIDE_LOAD	(BPF_LD | BPF_IMM | BPF_DW)

/* What is known of one instruction of a code section. */
struct slot {
	u32 relocation;			/* the symbol that it refers to, or 0 */
	u32 function_length;		/* if a function starts here */
	u32 position;			/* in the program, if placed */
	bool placed;
};

struct section {
	const char *name;
	GElf_Shdr header;
	struct pju_bytes bytes;
	Elf_Data *data;
	struct slot *slots;		/* code only */
	size_t slot_count;
	bool has_pointers;		/* data only, like the next two */
	bool placed;
	u32 position;			/* among the constants */
};

/* Where an instruction of the program came from. */
struct origin {
	struct section *section;
	u32 slot;
};

struct object {
	Elf *elf;
	struct section *sections;
	size_t section_count;
	struct section *symbols;
	size_t symbol_count;
	struct pju_program *program;
	struct origin *origins;
	u32 capacity;			/* of origins and of the program */
};

static int bad_part(const char *part)
{
	return pju_fail(EINVAL, "the object is damaged: bad %s", part);
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static struct section *section_at(const struct object *obj, size_t index)
{
	return index && index < obj->section_count ? &obj->sections[index] : NULL;
}

static struct section *section_named(const struct object *obj, const char *name)
{
	for (size_t i = 1; i < obj->section_count; i++)
		if (!strcmp(obj->sections[i].name, name))
			return &obj->sections[i];
	return NULL;
}

/* Reads a symbol and returns its name. One that does not exist reads as undefined. */
static const char *read_symbol(const struct object *obj, size_t index, GElf_Sym *symbol)
{
	const struct section *section;

	if (!gelf_getsym(obj->symbols->data, index, symbol))
		*symbol = (GElf_Sym) {};
	section = section_at(obj, symbol->st_shndx);
	if (GELF_ST_TYPE(symbol->st_info) == STT_SECTION && section)
		return section->name;
	return elf_strptr(obj->elf, obj->symbols->header.sh_link, symbol->st_name) ?: "";
}

static int read_header(struct object *obj)
{
	GElf_Ehdr header;

	if (!obj->elf || !gelf_getehdr(obj->elf, &header))
		return pju_fail(ENOEXEC, "not an ELF object; use clang -O2 -target bpf -c");
	if (header.e_machine != EM_BPF || header.e_type != ET_REL)
		return pju_fail(ENOEXEC, "not a BPF object; use clang -O2 -target bpf -c");
	obj->program->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	return 0;
}

static int read_section(struct object *obj, size_t index, size_t names)
{
	struct section *section = &obj->sections[index];
	Elf_Scn *handle = elf_getscn(obj->elf, index);

	if (!gelf_getshdr(handle, &section->header))
		return bad_part("section header");
	section->name = elf_strptr(obj->elf, names, section->header.sh_name);
	section->data = elf_getdata(handle, NULL);
	if (!section->name || !section->data)
		return bad_part("section");
	if (section->data->d_buf)
		section->bytes = (struct pju_bytes) { section->data->d_buf, section->data->d_size };

	if (section->header.sh_type == SHT_SYMTAB) {
		obj->symbols = section;
		obj->symbol_count = section->bytes.size / sizeof(Elf64_Sym);
	} else if (section->header.sh_flags & SHF_EXECINSTR) {
		section->slot_count = section->bytes.size / INSN_SIZE;
		section->slots = calloc(section->slot_count + 1, sizeof(*section->slots));
		if (!section->slots)
			return pju_no_memory();
	}
	return 0;
}

static int read_sections(struct object *obj)
{
	size_t count, names;
	int err = 0;

	if (elf_getshdrnum(obj->elf, &count) || elf_getshdrstrndx(obj->elf, &names) || !count)
		return bad_part("section table");
	obj->sections = calloc(count, sizeof(*obj->sections));
	if (!obj->sections)
		return pju_no_memory();
	obj->section_count = count;
	for (size_t i = 1; !err && i < count; i++)
		err = read_section(obj, i, names);
	if (!err && !obj->symbols)
		return pju_fail(EINVAL, "the object has no symbols; strip it with -g only");
	return err;
}

/* The instruction at byte @offset of @section, if that is code. */
static struct slot *slot_at(const struct section *section, u64 offset)
{
	if (!section || offset % INSN_SIZE || offset / INSN_SIZE >= section->slot_count)
		return NULL;
	return &section->slots[offset / INSN_SIZE];
}

static int read_relocations(struct object *obj)
{
	for (size_t i = 1; i < obj->section_count; i++) {
		struct section *table = &obj->sections[i];
		struct section *section = section_at(obj, table->header.sh_info);
		GElf_Rel relocation;

		if (table->header.sh_type != SHT_REL || !section)
			continue;
		section->has_pointers = !section->slots;
		for (int n = 0; section->slots && gelf_getrel(table->data, n, &relocation); n++) {
			struct slot *slot = slot_at(section, relocation.r_offset);

			if (!slot)
				return bad_part("relocation");
			slot->relocation = GELF_R_SYM(relocation.r_info);
		}
	}
	return 0;
}

static bool is_function(const GElf_Sym *symbol)
{
	return GELF_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
}

static int read_functions(struct object *obj)
{
	for (size_t i = 1; i < obj->symbol_count; i++) {
		struct section *section;
		struct slot *slot;
		GElf_Sym symbol;

		read_symbol(obj, i, &symbol);
		if (!is_function(&symbol) || !symbol.st_size)
			continue;
		section = section_at(obj, symbol.st_shndx);
		slot = slot_at(section, symbol.st_value);
		if (!slot || symbol.st_size % INSN_SIZE ||
		    symbol.st_size > section->bytes.size - symbol.st_value)
			return bad_part("function symbol");
		slot->function_length = symbol.st_size / INSN_SIZE;
	}
	return 0;
}

/* Makes room for a function at the end of the program, unless it is there already. */
static int place_function(struct object *obj, struct section *section, u64 offset)
{
	struct pju_program *program = obj->program;
	struct slot *first = slot_at(section, offset);

	if (!first || !first->function_length)
		return pju_fail(EINVAL, "a call or symbol leads to no function");
	if (first->placed)
		return first->position;
	if (first->function_length > obj->capacity - program->count)
		return pju_fail(E2BIG, "the program has more than %u instructions", PJ_MAX_INSNS);

	for (struct slot *slot = first; slot < first + first->function_length; slot++) {
		u32 index = slot - section->slots;

		if (slot->placed)
			return bad_part("function symbol");
		slot->placed = true;
		slot->position = program->count++;
		obj->origins[slot->position] = (struct origin) { section, index };
		program->insns[slot->position] =
			pju_decode_insn(section->bytes.data + index * INSN_SIZE,
					program->big_endian);
	}
	return first->position;
}

static int place_entry(struct object *obj, const char *wanted)
{
	struct pju_program *program = obj->program;
	char choices[256] = "";
	unsigned int found = 0;
	GElf_Sym symbol;
	size_t entry = 0;

	for (size_t i = 1; i < obj->symbol_count; i++) {
		const char *name = read_symbol(obj, i, &symbol);
		bool global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL;
		size_t used = strlen(choices);

		if (!is_function(&symbol))
			continue;
		if (global)
			snprintf(choices + used, sizeof(choices) - used, "%s%s", used ? ", " : "",
				 name);
		if (wanted ? !strcmp(name, wanted) : global) {
			entry = i;
			found++;
		}
	}
	if (!found && wanted)
		return pju_fail(ENOENT, "no function '%s'; the global ones are: %s", wanted,
				*choices ? choices : "none");
	if (!found)
		return pju_fail(ENOENT, "no global function; remove 'static' from the handler");
	if (found > 1)
		return pju_fail(EINVAL, "several functions; choose one with --function: %s",
				choices);

	program->function = strdup(read_symbol(obj, entry, &symbol));
	if (place_function(obj, section_at(obj, symbol.st_shndx), symbol.st_value) < 0)
		return -EINVAL;
	program->section = strdup(obj->origins[0].section->name);
	return program->function && program->section ? 0 : pju_no_memory();
}

static int place_constants(struct pju_program *program, struct section *section)
{
	size_t start = ALIGN(program->constants_size, 8), size = section->bytes.size;
	u8 *constants;

	if (section->placed)
		return 0;
	if (section->has_pointers)
		return pju_fail(EOPNOTSUPP, "%s holds pointers; store indices or arrays instead",
				section->name);
	if (size > PJ_MAX_CONSTANTS - start)
		return pju_fail(E2BIG, "more than %u bytes of read-only data", PJ_MAX_CONSTANTS);
	if (!size)
		return bad_part("read-only section");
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

static int undefined(const char *name)
{
	return pju_fail(ENOENT, "'%s' is used but not defined in the object", name);
}

static int link_address(struct object *obj, struct bpf_insn *insn, u32 symbol_index)
{
	GElf_Sym symbol;
	const char *name = read_symbol(obj, symbol_index, &symbol);
	struct section *section = section_at(obj, symbol.st_shndx);
	int err;

	if (!section)
		return undefined(name);
	if (section->slots)
		return pju_fail(EOPNOTSUPP, "the address of a function is taken; call it directly");
	if (!starts_with(section->name, ".rodata"))
		return pju_fail(EOPNOTSUPP, "'%s' is %s, which only the kernel provides; %s", name,
				strstr(section->name, "maps") ? "a map" :
				"writable data, kept in a map", PJU_USE_BOOST);
	err = place_constants(obj->program, section);
	if (err)
		return err;
	insn[0].src_reg = BPF_PSEUDO_MAP_IDX_VALUE;
	insn[1].imm = section->position + symbol.st_value + insn[0].imm;
	insn[0].imm = 0;
	return 0;
}

/* A call counts from the symbol that it is relocated against, or else from itself. */
static int link_call(struct object *obj, u32 position, u32 symbol_index)
{
	struct section *section = obj->origins[position].section;
	struct bpf_insn *insn = &obj->program->insns[position];
	u64 base = (u64)obj->origins[position].slot * INSN_SIZE;
	int callee;

	if (symbol_index) {
		GElf_Sym symbol;
		const char *name = read_symbol(obj, symbol_index, &symbol);

		section = section_at(obj, symbol.st_shndx);
		if (!section)
			return undefined(name);
		base = symbol.st_value;
	}
	callee = place_function(obj, section, base + ((s64)insn->imm + 1) * INSN_SIZE);
	if (callee < 0)
		return callee;
	insn->imm = callee - position - 1;
	return 0;
}

/* Callees join the program as they are met, so one sweep reaches them all. */
static int link_program(struct object *obj)
{
	struct pju_program *program = obj->program;
	int err = 0;

	for (u32 i = 0; !err && i < program->count; i++) {
		u32 symbol = obj->origins[i].section->slots[obj->origins[i].slot].relocation;
		struct bpf_insn *insn = &program->insns[i];

		if (insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_CALL)
			err = link_call(obj, i, symbol);
		else if (symbol && insn->code == WIDE_LOAD && i + 1 < program->count)
			err = link_address(obj, insn, symbol);
		else if (symbol)
			err = bad_part("relocation");
	}
	return err;
}

static void note_line(void *owner, const char *section, u32 offset, struct pju_line line)
{
	struct object *obj = owner;
	struct slot *slot = slot_at(section_named(obj, section), offset);

	if (slot && slot->placed)
		obj->program->lines[slot->position] = line;
}

static int read_lines(struct object *obj)
{
	struct section *btf = section_named(obj, ".BTF"), *ext = section_named(obj, ".BTF.ext");
	struct pju_program *program = obj->program;

	if (!btf || !ext)
		return 0;
	program->lines = calloc(program->count, sizeof(*program->lines));
	if (!program->lines)
		return pju_no_memory();
	pju_read_lines(btf->bytes, ext->bytes, program, note_line, obj);

	/* A record holds until the next one. */
	for (u32 i = 1; i < program->count; i++)
		if (!program->lines[i].number)
			program->lines[i] = program->lines[i - 1];
	return 0;
}

static int read_result_type(struct object *obj)
{
	struct section *btf = section_named(obj, ".BTF");

	return btf ? pju_read_result_type(btf->bytes.data, btf->bytes.size, obj->program) : 0;
}

static int allocate_program(struct object *obj)
{
	size_t count = 0;

	for (size_t i = 1; i < obj->section_count; i++)
		count += obj->sections[i].slot_count;
	obj->capacity = min_t(size_t, count + 1, PJ_MAX_INSNS);
	obj->origins = calloc(obj->capacity, sizeof(*obj->origins));
	obj->program->insns = calloc(obj->capacity, INSN_SIZE);
	return obj->origins && obj->program->insns ? 0 : pju_no_memory();
}

int pju_read_object(const char *path, const char *function, struct pju_program *program)
{
	struct object obj = { .program = program };
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat file;
	int err;

	*program = (struct pju_program) { .door = PJ_DOOR_RAW };
	if (fd < 0)
		return pju_fail(errno, "%s: %m", path);
	if (fstat(fd, &file) || !S_ISREG(file.st_mode)) {
		close(fd);
		return pju_fail(EINVAL, "%s: not a regular file", path);
	}
	elf_version(EV_CURRENT);
	obj.elf = elf_begin(fd, ELF_C_READ, NULL);

	err = read_header(&obj) ?: read_sections(&obj) ?: read_relocations(&obj) ?:
	      read_functions(&obj) ?: allocate_program(&obj) ?: place_entry(&obj, function) ?:
	      link_program(&obj) ?: read_result_type(&obj) ?: read_lines(&obj);
	if (err) {
		pju_set_error("%s: %s", path, pju_error());
		pju_program_free(program);
	}

	for (size_t i = 0; i < obj.section_count; i++)
		free(obj.sections[i].slots);
	free(obj.sections);
	free(obj.origins);
	elf_end(obj.elf);
	close(fd);
	return err;
}
