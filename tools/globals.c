// SPDX-License-Identifier: GPL-2.0
/*
 * Writes global variables as JSON, by the BTF that lib/variables.c gave the module. Any
 * other loader may have stored other bytes, so no size or offset in it is trusted.
 */
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "globals.h"
#include "source.h"

#define MAX_DEPTH	32
/* This many values bound the work. Only nested unions come near. */
#define VALUES_PER_BYTE	64
#define MAX_TEXT	200		/* of a value in a table */

struct globals {
	u8 *bytes;
	u32 size;
	struct btf *btf;
	const struct btf_type *variables;	/* a struct; NULL without a description */
	FILE *out;
	u32 values_left;
};

/* Where a value lies. */
struct place {
	u64 start;			/* in bits */
	u32 bits;			/* of a bit-field; else 0 */
	unsigned int depth;
};

static void print_value(struct globals *g, u32 id, struct place place);

static const char *name_at(const struct globals *g, u32 offset)
{
	return btf__name_by_offset(g->btf, offset) ?: "";
}

static const struct btf_type *plain_type(const struct globals *g, u32 id)
{
	return btf__type_by_id(g->btf, btf__resolve_type(g->btf, id));
}

static void print_bytes(const struct globals *g, u32 offset, u32 size)
{
	fputc('"', g->out);
	for (u32 i = 0; i < size; i++)
		fprintf(g->out, "%02x", g->bytes[offset + i]);
	fputc('"', g->out);
}

/* A big-endian machine counts the bits of a byte from the top. */
static u64 read_bits(const struct globals *g, struct place place)
{
	u64 value = 0;

	for (u32 i = 0; i < place.bits; i++) {
		u64 bit = place.start + (NATIVE_BIG_ENDIAN ? i : place.bits - 1 - i);

		value = value << 1 | (g->bytes[bit / 8] >> (NATIVE_BIG_ENDIAN ? ~bit : bit) % 8 & 1);
	}
	return value;
}

/* NULL unless @type is an enum with a name for @value. Old compilers note no sign. */
static const char *enumerator(const struct globals *g, const struct btf_type *type, u64 value)
{
	for (int i = 0; btf_is_enum(type) && i < btf_vlen(type); i++)
		if ((u32)btf_enum(type)[i].val == (u32)value)
			return name_at(g, btf_enum(type)[i].name_off);
	for (int i = 0; btf_is_enum64(type) && i < btf_vlen(type); i++)
		if (btf_enum64_value(btf_enum64(type) + i) == value)
			return name_at(g, btf_enum64(type)[i].name_off);
	return NULL;
}

static void print_scalar(const struct globals *g, const struct btf_type *type, struct place place)
{
	u8 encoding = btf_is_int(type) ? btf_int_encoding(type) : 0;
	bool is_signed = encoding & BTF_INT_SIGNED || (btf_is_any_enum(type) && btf_kflag(type));
	u64 value = read_bits(g, place);
	const char *name;

	if (is_signed)
		value = sign_extend64(value, place.bits - 1);
	name = enumerator(g, type, value);
	/* Such output goes to logs and monitors, where no kernel address belongs. */
	if (btf_is_ptr(type))
		fputs(value ? "\"(pointer)\"" : "null", g->out);
	else if (name)
		print_json_text(g->out, name);
	else if (encoding & BTF_INT_BOOL)
		fputs(value ? "true" : "false", g->out);
	else
		fprintf(g->out, is_signed ? "%lld" : "%llu", value);
}

static void print_array(struct globals *g, const struct btf_array *array, struct place place)
{
	u64 step = 8 * btf__resolve_size(g->btf, array->type);

	fputc('[', g->out);
	for (u32 i = 0; i < array->nelems && g->values_left; i++, place.start += step) {
		fputs(i ? ", " : "", g->out);
		print_value(g, array->type, place);
	}
	fputc(']', g->out);
}

static struct place place_of(const struct btf_type *type, int member, struct place whole)
{
	return (struct place) { whole.start + btf_member_bit_offset(type, member),
				btf_member_bitfield_size(type, member), whole.depth + 1 };
}

/* As in C, the members of a member without a name count as those of the whole. */
static void print_members(struct globals *g, const struct btf_type *type, struct place place,
			  const char **separator)
{
	for (int i = 0; i < btf_vlen(type) && place.depth < MAX_DEPTH && g->values_left; i++) {
		const struct btf_member *member = btf_members(type) + i;
		const struct btf_type *inner = plain_type(g, member->type);

		g->values_left--;
		if (*name_at(g, member->name_off)) {
			fputs(*separator, g->out);
			*separator = ", ";
			print_json_text(g->out, name_at(g, member->name_off));
			fputs(": ", g->out);
			print_value(g, member->type, place_of(type, i, place));
		} else if (inner && btf_is_composite(inner)) {
			print_members(g, inner, place_of(type, i, place), separator);
		}
	}
}

static void print_struct(struct globals *g, const struct btf_type *type, struct place place)
{
	const char *separator = "";

	fputc('{', g->out);
	print_members(g, type, place, &separator);
	fputc('}', g->out);
}

static void print_value(struct globals *g, u32 id, struct place place)
{
	const struct btf_type *type = plain_type(g, id);
	s64 size = btf__resolve_size(g->btf, id);
	u64 bits = place.bits ?: 8 * size;

	g->values_left -= !!g->values_left;
	if (!type || size < 0 || place.start + bits > 8ULL * g->size || place.depth > MAX_DEPTH)
		fputs("null", g->out);
	else if (btf_is_array(type))
		print_array(g, btf_array(type), (struct place) { place.start, 0, place.depth + 1 });
	else if (btf_is_composite(type) && (btf_vlen(type) || !size))
		print_struct(g, type, place);
	else if (bits && bits <= 64 && !btf_is_composite(type) && !btf_is_float(type))
		print_scalar(g, type, (struct place) { place.start, bits });
	else
		print_bytes(g, place.start / 8, bits / 8);
}

/* Variable @index, or with -1 an object of them all. The caller frees it. */
static char *format(struct globals *g, int index)
{
	const struct btf_type *all = g->variables;
	const struct place whole = {};
	char *text = NULL;
	size_t size;
	bool failed;

	g->out = open_memstream(&text, &size);
	if (!g->out)
		return NULL;
	if (!all)
		fputs("{}", g->out);
	else if (index < 0)
		print_struct(g, all, whole);
	else
		print_value(g, btf_members(all)[index].type, place_of(all, index, whole));
	failed = ferror(g->out);
	if (!fclose(g->out) && !failed)
		return text;
	free(text);
	return NULL;
}

/* Without a description that can be read, the globals are one variable without a type. */
static int read_description(struct globals *g, const void *bytes, u32 size)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);

	g->btf = size ? btf__new(bytes, size) : NULL;
	libbpf_set_print(print);
	if (!g->btf || !btf_is_struct(btf__type_by_id(g->btf, btf__type_cnt(g->btf) - 1))) {
		btf__free(g->btf);
		g->btf = btf__new_empty();
		if (!g->btf || btf__add_struct(g->btf, NULL, g->size) < 0 ||
		    btf__add_struct(g->btf, NULL, g->size) < 0 ||
		    btf__add_field(g->btf, "(bytes)", 1, 0, 0))
			return pju_no_memory();
	}
	btf__set_pointer_size(g->btf, sizeof(u64));
	g->variables = btf__type_by_id(g->btf, btf__type_cnt(g->btf) - 1);
	g->values_left = VALUES_PER_BYTE * g->size + U16_MAX;
	return 0;
}

/* The first try tells the sizes. Another handler may have taken the place by the next. */
static int read_globals(int device, struct predjit_globals *request, struct globals *g)
{
	u32 room, description_room;
	int err;

	do {
		room = request->globals_size;
		description_room = request->description_size;
		free(g->bytes);
		g->bytes = malloc(ALIGN(room, 8) + description_room + 1);
		if (!g->bytes)
			return pju_no_memory();
		request->globals = pju_pointer(g->bytes);
		request->description = pju_pointer(g->bytes + ALIGN(room, 8));
		err = pju_ioctl(device, PREDJIT_IOC_GLOBALS, request);
	} while (!err && (request->globals_size > room ||
			  request->description_size > description_room));
	g->size = request->globals_size;
	/* The handler has gone since it was listed, or the module is older than globals. */
	if (err == -ENOENT || err == -ENODEV || err == -ENOTTY || (!err && !g->size))
		return 0;
	return err ?: read_description(g, g->bytes + ALIGN(room, 8), request->description_size);
}

static int print_table(struct globals *g, unsigned int indent)
{
	static const struct column columns[] = { { "variable", 20 }, { "value", 0 }, {} };
	struct table table = { columns, .indent = indent };

	for (int i = 0; g->variables && i < btf_vlen(g->variables); i++) {
		char *text = format(g, i);

		if (!text)
			return pju_no_memory();
		if (strlen(text) > MAX_TEXT)
			memcpy(text + MAX_TEXT - strlen("..."), "...", sizeof("..."));
		cell_text(&table, name_at(g, btf_members(g->variables)[i].name_off));
		cell_text(&table, text);
		free(text);
	}
	return 0;
}

/* @row is that of a handler, or NULL. */
static int show(int device, struct predjit_globals *request, struct table *row)
{
	struct globals g = {};
	int err = read_globals(device, request, &g);

	if (row && row->json) {
		char *text = err ? NULL : format(&g, -1);

		cell_json(row, text ?: "null");
		err = err ?: text ? 0 : pju_no_memory();
		free(text);
	} else if (!err) {
		err = print_table(&g, row ? row->columns->width + 2 : 0);
	}
	btf__free(g.btf);
	free(g.bytes);
	return err ? pju_fail(-err, "cannot read the globals: %s", pju_error()) : 0;
}

int cell_globals(struct table *table, int device, const struct predjit_hook *hook)
{
	struct predjit_globals request = {
		.flags = PREDJIT_GLOBALS_OF_HANDLER,
		.ifindex = hook->ifindex,
		.direction = hook->direction,
	};

	memcpy(request.name, hook->handler_name, sizeof(request.name));
	return show(device, &request, table);
}

int print_globals(int device, int program)
{
	return show(device, &(struct predjit_globals) { .prog_fd = program }, NULL);
}
