// SPDX-License-Identifier: GPL-2.0
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <ctype.h>
#include <unistd.h>

#include "command.h"
#include "loaded.h"

/* The kernel keeps this much of a program's name. */
#define KEPT_LENGTH (BPF_OBJ_NAME_LEN - 1)

int add_id(struct id_set *set, u32 id)
{
	u32 *ids;

	for (u32 i = 0; i < set->count; i++)
		if (set->ids[i] == id)
			return 0;
	ids = reallocarray(set->ids, set->count + 1, sizeof(id));
	if (!ids)
		return pju_no_memory();
	set->ids = ids;
	ids[set->count++] = id;
	return 0;
}

static int no_programs(int error)
{
	return pju_fail(error, "cannot read BPF programs: %s%s", strerror(error),
			is_temporary(error) ? "" : "; is CONFIG_BPF_SYSCALL set?");
}

int next_program(u32 *id)
{
	int err = bpf_prog_get_next_id(*id, id);

	return !err ? 1 : err == -ENOENT ? 0 : no_programs(-err);
}

int open_program(u32 id, struct bpf_prog_info *info)
{
	int fd = bpf_prog_get_fd_by_id(id), err;
	u32 size = sizeof(*info);

	if (fd == -ENOENT)
		return pju_fail(ENOENT, "no BPF program has id %u; 'bpftool prog' lists them", id);
	if (fd < 0)
		return no_programs(-fd);
	err = bpf_obj_get_info_by_fd(fd, info, &size);
	if (!err)
		return fd;
	close(fd);
	return no_programs(-err);
}

static int describe_program(u32 id, struct bpf_prog_info *info)
{
	int fd = open_program(id, info);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

int parse_subject(const char *word, struct subject *subject)
{
	const char *end = word;

	*subject = (struct subject) { word, .is_path = strchr(word, '/') };
	if (subject->is_path)
		return DONE;
	if (isdigit((u8)*word))
		return parse_number(word, "ID", S32_MAX, &subject->id);
	while (isalnum((u8)*end) || *end == '_' || *end == '.')
		end++;
	if (*end || !*word)
		return misuse("no program can be named '%s'; a pinned path needs a '/'", word);
	return DONE;
}

/* Nothing but the descriptor's name tells a program from a map or a link. */
static int program_behind(int fd)
{
	union {
		struct bpf_prog_info program;
		struct bpf_link_info link;
	} info;
	char path[32], kind[32] = "";
	u32 size = sizeof(info);

	memset(&info, 0, sizeof(info));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (readlink(path, kind, sizeof(kind) - 1) < 0 || bpf_obj_get_info_by_fd(fd, &info, &size))
		return -errno;
	return strstr(kind, "prog") ? info.program.id : strstr(kind, "link") ? info.link.prog_id : 0;
}

int pinned_program(const char *path)
{
	int fd = bpf_obj_get(path), id = fd;

	if (fd >= 0) {
		id = program_behind(fd);
		close(fd);
	}
	/* That is the kernel's answer for a folder or an ordinary file. */
	if (!id || id == -EACCES)
		return pju_fail(EINVAL, "%s is not a pinned BPF program or link", path);
	return id < 0 ? pju_fail(-id, "%s: %s", path, strerror(-id)) : id;
}

/* Where the kernel has cut a name, the program's BTF may have the rest. */
static int fits_whole_name(const struct bpf_prog_info *info, u32 type_id, const char *name)
{
	const struct btf_type *function;
	const char *whole;
	struct btf *btf;
	bool fits;

	if (!info->btf_id || !type_id)
		return true;
	btf = btf__load_from_kernel_by_id(info->btf_id);
	if (!btf)
		return no_programs(errno);
	function = btf__type_by_id(btf, type_id);
	whole = btf__name_by_offset(btf, function->name_off);
	/* A loader is free to name a program otherwise than its function. */
	fits = !strcmp(whole, name) || strncmp(whole, info->name, KEPT_LENGTH);
	btf__free(btf);
	return fits;
}

int is_named(u32 id, const struct subject *subject)
{
	struct bpf_func_info entry = {};
	struct bpf_prog_info info = {
		.func_info = pju_pointer(&entry),
		.func_info_rec_size = sizeof(entry),
		.nr_func_info = 1,
	};
	int err;

	if (subject->id || subject->is_path)
		return subject->id == id;
	err = describe_program(id, &info);
	if (err || strncmp(info.name, subject->word, KEPT_LENGTH))
		return err;
	if (strlen(subject->word) <= KEPT_LENGTH)
		return true;
	return fits_whole_name(&info, entry.type_id, subject->word);
}

static int find_by_name(const struct subject *subject, struct id_set *set)
{
	bool found = false;
	u32 id = 0;
	int err;

	while ((err = next_program(&id)) > 0) {
		err = is_named(id, subject);
		if (err > 0) {
			found = true;
			err = add_id(set, id);
		}
		if (err && err != -ENOENT)
			return err;
	}
	if (err || found)
		return err;
	return pju_fail(ENOENT, "no BPF program is named '%s'; 'bpftool prog' lists them",
			subject->word);
}

int find_programs(const char *word, struct id_set *set)
{
	struct bpf_prog_info info = {};
	struct subject subject;
	int id;

	if (parse_subject(word, &subject))
		return MISUSED;
	if (subject.id)
		return describe_program(subject.id, &info) ?: add_id(set, subject.id);
	if (!subject.is_path)
		return find_by_name(&subject, set);
	id = pinned_program(word);
	return id < 0 ? id : add_id(set, id);
}

/* Lines only adorn a dump, so it does without them if anything is missing. */
static void read_lines(const struct bpf_prog_info *known, struct pju_program *program)
{
	struct bpf_line_info *records = calloc(known->nr_line_info, sizeof(*records));
	struct btf *btf = btf__load_from_kernel_by_id(known->btf_id);
	struct bpf_prog_info info = {
		.line_info = pju_pointer(records),
		.line_info_rec_size = sizeof(*records),
		.nr_line_info = known->nr_line_info,
	};
	const struct btf_header *header;
	u32 size;

	if (!records || !btf || describe_program(known->id, &info))
		goto out;
	header = btf__raw_data(btf, &size);
	program->strings = malloc(header->str_len);
	program->lines = calloc(program->count, sizeof(*program->lines));
	if (!program->strings || !program->lines)
		goto out;
	memcpy(program->strings, btf__name_by_offset(btf, 0), header->str_len);
	/* The verifier has checked the offsets. A record holds until the next one. */
	for (u32 insn = 0, i = 0; insn < program->count; insn++) {
		while (i + 1 < known->nr_line_info && records[i + 1].insn_off <= insn)
			i++;
		program->lines[insn] = (struct pju_line) {
			program->strings + records[i].file_name_off,
			program->strings + records[i].line_off,
			BPF_LINE_INFO_LINE_NUM(records[i].line_col),
		};
	}
out:
	btf__free(btf);
	free(records);
}

int read_verified(u32 id, struct pju_program *program)
{
	struct bpf_prog_info known = {}, info = {};
	int err = describe_program(id, &known);

	if (err)
		return err;
	program->door = PJ_DOOR_BOOST;
	program->insns = malloc(known.xlated_prog_len);
	if (!program->insns)
		return pju_no_memory();
	info.xlated_prog_insns = pju_pointer(program->insns);
	info.xlated_prog_len = known.xlated_prog_len;
	err = describe_program(id, &info);
	/* The kernel clears the pointer if it withholds the instructions. */
	if (err || !info.xlated_prog_insns)
		return err;
	program->count = known.xlated_prog_len / sizeof(*program->insns);
	if (known.nr_line_info)
		read_lines(&known, program);
	return 0;
}
