// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "offline.h"
#include "source.h"

/* Room for the largest buffer or program, at "0x00, " a byte and then some. */
#define MAX_TEXT (8 * PREDJIT_MAX_BUFFER)

static int read_text(FILE *file, char *text)
{
	size_t size = fread(text, 1, MAX_TEXT + 1, file);

	if (ferror(file))
		return pju_fail(errno, "%m");
	if (size > MAX_TEXT)
		return pju_fail(E2BIG, "larger than %u bytes", MAX_TEXT);
	text[size] = '\0';
	if (strlen(text) != size)
		return pju_fail(EINVAL, "binary or UTF-16; save it as plain text");
	return 0;
}

static int parse_file(const char *path, int (*parse)(const char *, void *), void *result)
{
	FILE *file = fopen(strcmp(path, "-") ? path : "/dev/stdin", "re");
	char *text;
	int err;

	if (!file)
		return pju_fail(errno, "%s: %m", path);
	text = malloc(MAX_TEXT + 1);
	err = text ? read_text(file, text) ?: parse(text, result) : pju_no_memory();
	free(text);
	fclose(file);
	return err ? pju_fail(-err, "%s: %s", path, pju_error()) : 0;
}

int parse_text_or_file(const char *option, const char *value,
		       int (*parse)(const char *text, void *result), void *result)
{
	int err = parse(value, result);

	if (!err)
		return 0;
	if (!strcmp(value, "-") || strchr(value, '/') || !access(value, F_OK))
		return parse_file(value, parse, result);
	if (*value && !strpbrk(value, " ,\n"))
		return pju_fail(-err, "--%s: no such file, and as text: %s", option, pju_error());
	return pju_fail(-err, "--%s: %s", option, pju_error());
}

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
	if (err)
		pju_program_free(program);
	else
		snprintf(source->name, sizeof(source->name), "%s:%s", basename(path),
			 program->function);
	return err;
}

int read_source(const struct arguments *args, const struct setting *setting,
		struct source *source)
{
	const char *hex = args->option[OPT_HEX], *classic = args->option[OPT_CLASSIC];
	const char *filter = args->option[OPT_FILTER];
	int err;

	*source = (struct source) {};
	if (!!args->file + !!hex + !!classic + !!filter != 1)
		return misuse("give one program: an object file, --filter, --classic or --hex");
	if (args->option[OPT_FUNCTION] && !args->file)
		return misuse("--function goes with an object file");
	err = parse_passes(args->option[OPT_DISABLE], true, &source->disabled_passes);
	if (err)
		return err;

	if (args->file)
		return read_object(args->file, args->option[OPT_FUNCTION], setting->big_endian,
				   source);
	snprintf(source->name, sizeof(source->name), "%s", filter ?: hex ? "(hex)" : "(classic)");
	if (filter)
		return compile_filter(filter, setting, &source->program);
	if (hex)
		return parse_text_or_file("hex", hex, parse_ebpf, &source->program);
	return parse_text_or_file("classic", classic, parse_classic, &source->program);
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
		pju_set_error("%s at %s:%u: %s", pju_error(), basename(line->file), line->number,
			      line->text + strspn(line->text, " \t"));
}

int load_source(int device, const struct source *source)
{
	struct predjit_load load = {
		.disabled_passes = source->disabled_passes,
		.refused_insn = PREDJIT_NO_INSN,
	};
	int fd;

	memcpy(load.name, source->name, sizeof(load.name));
	fd = pju_load(device, &source->program, &load);
	if (fd >= 0)
		return fd;
	point_at(&source->program, load.refused_insn);
	return pju_fail(-fd, "refused: %s", pju_error());
}
