// SPDX-License-Identifier: GPL-2.0
/*
 * Describes a program's globals, for whoever reads them later without the object. The
 * description is the object's BTF with one more type: a struct that has each variable as
 * a member. A variable without a type is an unsigned integer, or a struct without members.
 */
#include <bpf/btf.h>

#include "linker.h"

struct variable {
	const char *name;
	u32 position;
	int type;
};

static u32 position_of(const struct pju_symbol *symbol)
{
	return symbol->section->position[PREDJIT_DATA_GLOBALS] + symbol->offset;
}

static bool holds_pointer(const struct pju_program *program, const struct pju_symbol *symbol)
{
	for (u32 i = 0; i < program->pointer_count; i++)
		if (program->pointers[i].holder == PREDJIT_DATA_GLOBALS &&
		    program->pointers[i].offset - position_of(symbol) < symbol->size)
			return true;
	return false;
}

static int type_of(struct btf *btf, const struct pju_program *program,
		   const struct pju_symbol *symbol)
{
	int id = btf__find_by_name_kind(btf, symbol->name, BTF_KIND_VAR);

	/* clang may split or shrink a static variable, and leave its type as it was. */
	if (id > 0 && btf__resolve_size(btf, id) == symbol->size)
		return btf__type_by_id(btf, id)->type;
	/* Its bytes would show a kernel address. */
	if (holds_pointer(program, symbol))
		return symbol->size == sizeof(u64) ? btf__add_ptr(btf, 0) : 0;
	if (symbol->size <= sizeof(u64) && hweight32(symbol->size) == 1)
		return btf__add_int(btf, "unsigned", symbol->size, 0);
	return btf__add_struct(btf, NULL, symbol->size);
}

static bool is_among_globals(const struct pju_symbol *symbol)
{
	const struct pju_word *word = pju_word_at(symbol->section, symbol->offset);

	return symbol->is_variable && symbol->section->placed[PREDJIT_DATA_GLOBALS] &&
	       symbol->size && *symbol->name && !(word && word->is_fixed);
}

static int by_position(const void *a, const void *b)
{
	return ((const struct variable *)a)->position - ((const struct variable *)b)->position;
}

static int add_variables(struct pju_linker *ld, struct btf *btf, struct variable *variables)
{
	size_t count = 0;
	int err;

	for (size_t i = 1; i < ld->file.symbol_count; i++) {
		struct pju_symbol symbol = pju_elf_symbol(&ld->file, i);

		if (is_among_globals(&symbol))
			variables[count++] = (struct variable) {
				symbol.name, position_of(&symbol), type_of(btf, ld->program, &symbol)
			};
	}
	if (count > U16_MAX)
		return pju_fail(E2BIG, "more than %u variables; use arrays", U16_MAX);
	qsort(variables, count, sizeof(*variables), by_position);
	err = btf__add_struct(btf, NULL, ld->program->globals_size);
	for (size_t i = 0; err >= 0 && i < count; i++)
		err = btf__add_field(btf, variables[i].name, variables[i].type,
				     8 * variables[i].position, 0);
	return err < 0 ? pju_fail(-err, "cannot describe its variables: %s", strerror(-err)) : 0;
}

static int keep_description(struct pju_program *program, const struct btf *btf)
{
	const void *bytes = btf__raw_data(btf, &program->description_size);

	program->description = bytes ? malloc(program->description_size) : NULL;
	if (!program->description)
		return pju_no_memory();
	memcpy(program->description, bytes, program->description_size);
	return 0;
}

int pju_describe_globals(struct pju_linker *ld)
{
	const struct pju_section *types = pju_elf_section(&ld->file, ".BTF");
	struct variable *variables;
	struct btf *btf;
	int err;

	if (!ld->program->globals_size)
		return 0;
	btf = types ? btf__new(types->bytes.data, types->bytes.size) : btf__new_empty();
	variables = calloc(ld->file.symbol_count, sizeof(*variables));
	if (btf && variables) {
		btf__set_pointer_size(btf, sizeof(u64));
		err = add_variables(ld, btf, variables) ?: keep_description(ld->program, btf);
	} else {
		err = pju_no_memory();
	}
	free(variables);
	btf__free(btf);
	return err;
}
