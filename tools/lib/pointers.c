// SPDX-License-Identifier: GPL-2.0
/*
 * Links the pointers among the first values of a program's data. Each becomes an offset
 * into the constants or the globals, which the module completes.
 */
#include "linker.h"

/* Not every <elf.h> names it. */
#define RELOCATION_ABS64 2

static int add_pointer(struct pju_linker *ld, const struct pju_section *section, u64 offset,
		       struct pju_symbol target)
{
	struct pju_program *program = ld->program;
	enum predjit_data holder = pju_data_of(section), data = pju_data_of(target.section);
	u32 position = section->position[holder] + offset;
	u8 *block;
	int err;

	target.offset += pju_read_integer(section->bytes.data + offset, PJU_WORD_SIZE,
					  ld->file.big_endian);
	err = pju_place_data(ld, target.section, target.offset);
	if (err)
		return err;
	target.section->is_pointed_to = true;
	target.section->needs_pointers = true;
	block = holder == PREDJIT_DATA_GLOBALS ? program->globals : program->constants;
	pju_write_word(block + position, target.section->position[data] + target.offset,
		       ld->file.big_endian);
	program->pointers[program->pointer_count++] =
		(struct predjit_pointer) { position, holder, data };
	return 0;
}

static int link_section(struct pju_linker *ld, struct pju_section *section)
{
	GElf_Rel relocation;
	int err = 0;

	section->has_linked_pointers = true;
	for (int n = 0; !err && gelf_getrel(section->relocations, n, &relocation); n++) {
		struct pju_symbol target = pju_elf_symbol(&ld->file, GELF_R_SYM(relocation.r_info));
		u64 offset = relocation.r_offset;

		if (offset > section->bytes.size || section->bytes.size - offset < PJU_WORD_SIZE ||
		    GELF_R_TYPE(relocation.r_info) != RELOCATION_ABS64)
			err = pju_damaged("relocation");
		else if (!target.section)
			err = pju_undefined(target.name);
		else if (!target.section->is_code)
			err = add_pointer(ld, section, offset, target);
		else if (target.section->has_gotox && pju_word_at(section, offset))
			section->has_labels = true;
		else
			err = pju_fail(EOPNOTSUPP,
				       "'%s' holds the address of a function; call it directly",
				       pju_elf_name_at(&ld->file, section, offset));
	}
	return err;
}

static struct pju_section *next_to_link(const struct pju_elf *file)
{
	pju_for_each_section(section, file)
		if (section->relocations && section->needs_pointers && !section->has_linked_pointers)
			return section;
	return NULL;
}

int pju_link_pointers(struct pju_linker *ld)
{
	struct pju_section *next;
	size_t most = 1;
	int err = 0;

	pju_for_each_section(section, &ld->file)
		most += section->is_code ? 0 : section->relocation_count;
	ld->program->pointers = calloc(most, sizeof(*ld->program->pointers));
	if (!ld->program->pointers)
		return pju_no_memory();
	while (!err && (next = next_to_link(&ld->file)))
		err = link_section(ld, next);

	/* Only a table that the code names itself has its labels linked. */
	pju_for_each_section(section, &ld->file)
		if (!err && section->has_labels && section->is_pointed_to)
			err = pju_fail(EOPNOTSUPP, "data points into '%s', which holds labels",
				       section->name);
	return err;
}
