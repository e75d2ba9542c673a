// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "filter/expression.h"
#include "insn.h"
#include "name.h"
#include "offline.h"
#include "source.h"
#include "text_option.h"

static int parse_ebpf(const char *text, void *program)
{
	return pju_parse_ebpf(text, program);
}

static int parse_classic(const char *text, void *program)
{
	return pju_parse_classic(text, program);
}

/* Such a program expects a context in r1, and would misread a buffer. */
static bool is_kernel_section(const char *section)
{
	static const char *const names[] = { "xdp", "tc", "tcx", "classifier", "action", "socket" };
	size_t length = strcspn(section, "/.");

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (length == strlen(names[i]) && !strncmp(section, names[i], length))
			return true;
	return false;
}

static int read_object(const char *path, const char *function, bool big_endian,
		       struct source *source)
{
	struct pju_program *program = &source->program;
	int err = pju_read_object(path, function, program);

	if (err == -ENOENT && strchr(path, ' ') && access(path, F_OK))
		return pju_fail(ENOENT, "%s; an expression needs --filter", pju_error());
	if (err)
		return err;
	if (is_kernel_section(program->section))
		err = pju_fail(EOPNOTSUPP, "%s: section '%s' is for the kernel's own hooks; %s",
			       path, program->section, PJU_USE_BOOST);
	else if (program->big_endian != big_endian)
		err = pju_fail(ENOEXEC, "%s: built for the other byte order; use clang -target %s",
			       path, big_endian ? "bpfeb" : "bpfel");
	if (err) {
		pju_program_free(program);
		return err;
	}
	source->path = path;
	snprintf(source->name, sizeof(source->name), "%s:%s", file_name(path), program->function);
	return 0;
}

static int read_code(const struct arguments *args, struct source *source)
{
	struct text_option option = { "hex", args->option[OPT_HEX], parse_ebpf, &source->program };
	int err;

	if (!option.value)
		option = (struct text_option) {
			"classic", args->option[OPT_CLASSIC], parse_classic, &source->program
		};
	err = parse_option(&option);
	source->path = option.from_file ? option.value : NULL;
	snprintf(source->name, sizeof(source->name), "(%s)", option.name);
	return err;
}

/* A bool has one bit, but takes a byte. */
static int state_result_bits(struct pju_program *program, u32 bits)
{
	u32 known = program->result_bits ?: 64;

	if (!program->knows_result)
		pju_set_result_bits(program, bits);
	else if (bits != known && bits != ALIGN(known, 8))
		return pju_fail(EINVAL, "%s() returns %u bits, not %u; leave out --result-bits",
				program->function, ALIGN(known, 8), bits);
	return 0;
}

bool result_is_unknown(const struct source *source)
{
	return source->program.function && !source->program.knows_result;
}

int read_source(const struct arguments *args, const struct setting *setting,
		struct source *source)
{
	const char *hex = args->option[OPT_HEX], *filter = args->option[OPT_FILTER];
	const char *bits = args->option[OPT_RESULT_BITS], *budget = args->option[OPT_BUDGET];
	u32 result_bits;
	int err;

	*source = (struct source) { .budget = setting->budget };
	if (!!args->file + !!hex + !!args->option[OPT_CLASSIC] + !!filter != 1)
		return misuse("give one program: an object file, --filter, --classic or --hex");
	if (args->option[OPT_FUNCTION] && !args->file)
		return misuse("--function goes with an object file");
	if (bits && !args->file && !hex)
		return misuse("--result-bits goes with an object file or --hex");
	if ((bits && parse_number(bits, "--result-bits", 64, &result_bits)) ||
	    (budget && parse_number(budget, "--budget", PREDJIT_MAX_BUDGET, &source->budget)))
		return MISUSED;
	err = parse_passes(args->option[OPT_DISABLE], true, &source->disabled_passes);
	if (err)
		return err;

	if (args->file)
		err = read_object(args->file, args->option[OPT_FUNCTION], setting->big_endian,
				  source);
	else
		err = filter ? read_expression(filter, setting, source) : read_code(args, source);
	if (err || !bits)
		return err;
	err = state_result_bits(&source->program, result_bits);
	if (err)
		pju_program_free(&source->program);
	return err;
}

/* libpcap's line, without its leading "(000) " and its padding. */
static void format_classic(const struct pju_program *program, u32 position, char *text)
{
	char *line = bpf_image((const struct pcap_insn *)&program->filter[position], position);
	size_t used = 0;

	strtok(line, " ");
	for (char *word; used < PJU_INSN_TEXT_SIZE && (word = strtok(NULL, " \t"));)
		used += snprintf(text + used, PJU_INSN_TEXT_SIZE - used, used ? " %s" : "%s", word);
}

void format_insn(const struct pju_program *program, u32 insn, char text[PJU_INSN_TEXT_SIZE])
{
	if (program->door == PJ_DOOR_CLASSIC)
		format_classic(program, insn, text);
	/* The verifier rewrites the target of such a call, and kernels differ in how. */
	else if (program->door == PJ_DOOR_BOOST && program->insns[insn].src_reg &&
		 program->insns[insn].code == (BPF_JMP | BPF_CALL))
		snprintf(text, PJU_INSN_TEXT_SIZE, "call %s",
			 pj_is_local_call(&program->insns[insn]) ? "subprogram" : "kfunc");
	else
		pju_format_ebpf(program->written ?: program->insns, program->count,
				pju_origin(program, insn), text);
}

const struct pju_line *line_of(const struct pju_program *program, u32 insn)
{
	insn = pju_origin(program, insn);
	if (!program->lines || insn >= program->count || !program->lines[insn].number)
		return NULL;
	return &program->lines[insn];
}

void point_at(const struct pju_program *program, u32 insn)
{
	const struct pju_line *line = line_of(program, insn);
	char text[PJU_INSN_TEXT_SIZE];

	if (insn >= program->count)
		return;
	format_insn(program, insn, text);
	pju_set_error("%s [%s]", pju_error(), text);
	if (line)
		pju_set_error("%s at %s:%u: %s", pju_error(), file_name(line->file), line->number,
			      line->text + strspn(line->text, " \t"));
}

int load_source(int device, const struct source *source)
{
	struct predjit_load load = {
		.flags = source->program.door == PJ_DOOR_CLASSIC ? PREDJIT_COMPILE_EXTENDED : 0,
		.disabled_passes = source->disabled_passes,
		.budget = source->budget,
		.refused_insn = PREDJIT_NO_INSN,
	};
	int fd;

	memcpy(load.name, source->name, sizeof(load.name));
	fd = pju_load(device, &source->program, &load);
	if (fd >= 0)
		return fd;
	point_at(&source->program, load.refused_insn);
	if (fd == -ENOMEM && source->program.expression)
		pju_set_error("%s; %s", pju_error(), TOO_LONG);
	return pju_fail(-fd, "refused: %s", pju_error());
}
