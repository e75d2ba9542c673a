// SPDX-License-Identifier: GPL-2.0
/*
 * BTF line information, as Documentation/bpf/btf.rst lays it out. libbpf shows
 * it only for programs that the kernel has loaded.
 */
#include "lines.h"

/* Both headers hold their length, and the offset and size of the part wanted, here. */
#define HEADER_LENGTH	4
#define PART_OFFSET	16
#define PART_SIZE	20
#define HEADER_SIZE	24

static u32 word_at(struct pju_bytes bytes, size_t offset, bool big_endian)
{
	return pju_read_integer(bytes.data + offset, 4, big_endian);
}

static struct pju_bytes after(struct pju_bytes bytes, size_t size)
{
	return (struct pju_bytes) { bytes.data + size, bytes.size - size };
}

/* The strings of .BTF, or the line records of .BTF.ext. */
static struct pju_bytes second_part(struct pju_bytes section, bool big_endian)
{
	u64 start, size;

	if (section.size < HEADER_SIZE)
		return (struct pju_bytes) {};
	start = (u64)word_at(section, HEADER_LENGTH, big_endian) +
		word_at(section, PART_OFFSET, big_endian);
	size = word_at(section, PART_SIZE, big_endian);
	if (start + size > section.size)
		return (struct pju_bytes) {};
	return (struct pju_bytes) { section.data + start, size };
}

void pju_read_lines(struct pju_bytes btf, struct pju_bytes ext, struct pju_program *program,
		    pju_line_fn *found, void *owner)
{
	bool big = program->big_endian;
	struct pju_bytes strings = second_part(btf, big), rest = second_part(ext, big);
	u32 record_size;

	if (!strings.size || rest.size < 4)
		return;
	record_size = word_at(rest, 0, big);
	rest = after(rest, 4);
	program->strings = calloc(strings.size + 1, 1);
	if (!program->strings || record_size < sizeof(struct bpf_line_info))
		return;
	memcpy(program->strings, strings.data, strings.size);

#define STRING_AT(offset) \
	(program->strings + min_t(size_t, word_at(rest, offset, big), strings.size))
#define FIELD(name) offsetof(struct bpf_line_info, name)

	while (rest.size >= 8) {
		const char *section = STRING_AT(0);
		u32 count = word_at(rest, 4, big);

		rest = after(rest, 8);
		for (; count && rest.size >= record_size; count--) {
			struct pju_line line = {
				.file = STRING_AT(FIELD(file_name_off)),
				.text = STRING_AT(FIELD(line_off)),
				.number = word_at(rest, FIELD(line_col), big),
			};

			line.number = BPF_LINE_INFO_LINE_NUM(line.number);
			found(owner, section, word_at(rest, FIELD(insn_off), big), line);
			rest = after(rest, record_size);
		}
	}
}
