// SPDX-License-Identifier: GPL-2.0
/*
 * Links one function of a clang object into a program: the entry first, then
 * each function that it reaches.
 */
#include "linker.h"
#include "signature.h"

#define STRING_LENGTH_INSNS 7

static int append(struct pju_linker *ld, struct bpf_insn insn, struct pju_origin origin)
{
	struct pju_program *program = ld->program;

	if (program->count == ld->capacity)
		return pju_fail(E2BIG, "the program has more than %u instructions",
				PREDJIT_MAX_INSNS);
	ld->origins[program->count] = origin;
	program->insns[program->count++] = insn;
	return 0;
}

/* Where clang takes a path for unreachable, it may let it run off the function's end. */
static bool runs_off_the_end(const struct pju_program *program, u32 start)
{
	for (u32 i = start; i < program->count; i++)
		if (pju_is_direct_jump(&program->insns[i]) &&
		    pj_target_of(&program->insns[i], i) == program->count)
			return true;
	return pju_falls_through(&program->insns[program->count - 1]);
}

/* Appends a function to the program, unless it is there already. Returns its position. */
static int place_function(struct pju_linker *ld, struct pju_section *section, u64 offset)
{
	struct pju_word *first = pju_word_at(section, offset);
	struct pju_origin origin = { section, first };
	int err;

	if (!first || !section->is_code || !first->length)
		return pju_fail(EINVAL, "a call or symbol leads to no function, or an empty one");
	if (first->placed)
		return first->position;

	for (origin.word = first; origin.word < first + first->length; origin.word++) {
		const u8 *bytes = section->bytes.data + pju_offset_of(section, origin.word);

		if (origin.word->placed)
			return pju_damaged("function symbol");
		origin.word->placed = true;
		origin.word->position = ld->program->count;
		err = append(ld, pju_decode_insn(bytes, ld->file.big_endian), origin);
		if (err)
			return err;
	}
	ld->jumps.marks[first->position].starts_function = true;
	if (!runs_off_the_end(ld->program, first->position))
		return first->position;
	origin = (struct pju_origin) { .added_for = ld->program->count - 1 };
	return append(ld, PJU_TRAP, origin) ?: first->position;
}

static int place_entry(struct pju_linker *ld, const char *wanted)
{
	struct pju_program *program = ld->program;
	struct pju_symbol entry = {};
	char choices[256] = "";
	unsigned int found = 0;

	for (size_t i = 1; i < ld->file.symbol_count; i++) {
		struct pju_symbol symbol = pju_elf_symbol(&ld->file, i);
		size_t used = strlen(choices);

		if (!symbol.is_function)
			continue;
		if (symbol.is_global)
			snprintf(choices + used, sizeof(choices) - used, "%s%s", used ? ", " : "",
				 symbol.name);
		if (wanted ? !strcmp(symbol.name, wanted) : symbol.is_global) {
			entry = symbol;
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
	/* Its address is then that of the next function. */
	if (!entry.size)
		return pju_fail(EINVAL, "'%s' is empty: clang found its behaviour undefined",
				entry.name);

	program->function = strdup(entry.name);
	program->section = strdup(entry.section->name);
	if (!program->function || !program->section)
		return pju_no_memory();
	return place_function(ld, entry.section, entry.offset);
}

/* clang 22 makes a call of strlen() or wcslen() out of a loop that looks for a zero. */
static int place_string_length(struct pju_linker *ld, u32 caller, u8 size_code)
{
	const struct bpf_insn code[STRING_LENGTH_INSNS] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 },
		{ BPF_LDX | BPF_MEM | size_code, BPF_REG_2, BPF_REG_1 },
		{ BPF_JMP | BPF_JEQ | BPF_K, BPF_REG_2, .off = 3 },
		{ BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_1, .imm = pj_access_size(size_code) },
		{ BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_0, .imm = 1 },
		{ BPF_JMP | BPF_JA, .off = -5 },
		{ BPF_JMP | BPF_EXIT },
	};
	int position = ld->program->count, err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(code); i++)
		err = append(ld, code[i], (struct pju_origin) { .added_for = caller });
	return err ?: position;
}

static int place_undefined(struct pju_linker *ld, u32 caller, const char *name)
{
	if (!strcmp(name, "strlen"))
		return place_string_length(ld, caller, BPF_B);
	if (!strcmp(name, "wcslen"))
		return place_string_length(ld, caller, BPF_W);
	return pju_undefined(name);
}

/* A call counts from the symbol that it is relocated against, or else from itself. */
static int link_call(struct pju_linker *ld, u32 position, u32 symbol_index)
{
	const struct pju_origin *origin = &ld->origins[position];
	struct bpf_insn *insn = &ld->program->insns[position];
	struct pju_symbol base = {
		.section = origin->section,
		.offset = pju_offset_of(origin->section, origin->word),
	};
	int callee;

	if (symbol_index)
		base = pju_elf_symbol(&ld->file, symbol_index);
	if (!base.section && !strcmp(base.name, "__bpf_trap")) {
		*insn = PJU_TRAP;
		return 0;
	}
	base.offset += ((s64)insn->imm + 1) * PJU_WORD_SIZE;
	callee = base.section ? place_function(ld, base.section, base.offset) :
				place_undefined(ld, position, base.name);
	if (callee < 0)
		return callee;
	insn->imm = callee - position - 1;
	return 0;
}

/* Callees join the program as they are met, so one sweep reaches them all. */
static int link_program(struct pju_linker *ld)
{
	struct pju_program *program = ld->program;
	int err = 0;

	for (u32 i = 0; !err && i < program->count; i++) {
		u32 symbol = ld->origins[i].word ? ld->origins[i].word->relocation : 0;
		struct bpf_insn *insn = &program->insns[i];

		if (pj_is_local_call(insn))
			err = link_call(ld, i, symbol);
		else if (symbol && insn->code == PJ_WIDE_LOAD && i + 1 < program->count)
			err = pju_link_address(ld, i, symbol);
		else if (symbol)
			err = pju_damaged("relocation");
	}
	return err;
}

static void note_line(void *owner, const char *name, u32 offset, struct pju_line line)
{
	struct pju_linker *ld = owner;
	struct pju_section *section = pju_elf_section(&ld->file, name);
	struct pju_word *word = pju_word_at(section, offset);

	if (word && section->is_code && word->placed)
		ld->program->lines[word->position] = line;
}

static int read_btf(struct pju_linker *ld)
{
	struct pju_section *btf = pju_elf_section(&ld->file, ".BTF");
	struct pju_section *ext = pju_elf_section(&ld->file, ".BTF.ext");
	struct pju_program *program = ld->program;
	int err = btf ? pju_read_signature(btf->bytes, program) : 0;

	if (err || !btf || !ext)
		return err;
	program->lines = calloc(program->count, sizeof(*program->lines));
	if (!program->lines)
		return pju_no_memory();
	pju_read_lines(btf->bytes, ext->bytes, program, note_line, ld);

	/* A record holds until the next one. */
	for (u32 i = 1; i < program->count; i++)
		if (!ld->origins[i].word)
			program->lines[i] = program->lines[ld->origins[i].added_for];
		else if (!program->lines[i].number && !ld->jumps.marks[i].starts_function)
			program->lines[i] = program->lines[i - 1];
	return 0;
}

static int lower_gotox(struct pju_linker *ld)
{
	ld->jumps.program = ld->program;
	ld->jumps.count = ld->program->count;
	for (u32 i = 0; i < ld->program->count; i++)
		if (ld->program->insns[i].code == PJU_GOTOX)
			return pju_find_jump_targets(&ld->jumps) ?: pju_build_jump_trees(&ld->jumps);
	return 0;
}

static int allocate_program(struct pju_linker *ld)
{
	/* Each function may get a trap, and each call a copy of strlen(). */
	size_t count = ld->file.symbol_count + 1;

	pju_for_each_section(section, &ld->file)
		if (section->is_code)
			count += section->word_count + section->relocation_count * STRING_LENGTH_INSNS;
	ld->capacity = min_t(size_t, count, PREDJIT_MAX_INSNS);
	ld->program->insns = calloc(ld->capacity, sizeof(*ld->program->insns));
	ld->origins = calloc(ld->capacity, sizeof(*ld->origins));
	ld->jumps.marks = calloc(ld->capacity, sizeof(*ld->jumps.marks));
	ld->jumps.tables = calloc(ld->capacity, sizeof(*ld->jumps.tables));
	if (!ld->program->insns || !ld->origins || !ld->jumps.marks || !ld->jumps.tables)
		return pju_no_memory();
	return 0;
}

int pju_read_object(const char *path, const char *function, struct pju_program *program)
{
	struct pju_linker ld = { .program = program };
	int err = pju_elf_open(&ld.file, path);

	*program = (struct pju_program) { .door = PJ_DOOR_RAW, .big_endian = ld.file.big_endian };
	if (err)
		return pju_fail(-err, "%s: %s", path, pju_error());

	err = allocate_program(&ld) ?: place_entry(&ld, function) ?: link_program(&ld) ?:
	      pju_link_pointers(&ld) ?: read_btf(&ld) ?: pju_describe_globals(&ld) ?:
	      lower_gotox(&ld);
	if (err) {
		pju_set_error("%s: %s", path, pju_error());
		pju_program_free(program);
	}
	free(ld.origins);
	free(ld.jumps.marks);
	free(ld.jumps.tables);
	pju_elf_close(&ld.file);
	return err;
}
