// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "output.h"

/* The length of the printable UTF-8 character at @text, or 0. */
static int printable_length(const u8 *text)
{
	/* The first value that needs this many bytes and is no control character. */
	static const u32 least[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };
	int length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
	u32 value = *text & 0xff >> length;

	if (*text < 0xc0)
		return *text >= ' ' && *text <= '~';
	for (int i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text[i] & 0x3f);
	}
	if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	return length;
}

static int print_escaped(FILE *stream, const char *text, bool json)
{
	int width = 0;

	while (*text) {
		int length = printable_length((const u8 *)text);

		if (!length) {
			width += fprintf(stream, json ? "\\u%04x" : "\\x%02x", (u8)*text++);
			continue;
		}
		if (json && (*text == '"' || *text == '\\'))
			fputc('\\', stream);
		fwrite(text, 1, length, stream);
		text += length;
		width++;
	}
	return width;
}

int print_text(FILE *stream, const char *text)
{
	return print_escaped(stream, text, false);
}

void print_json_text(FILE *stream, const char *text)
{
	fputc('"', stream);
	print_escaped(stream, text, true);
	fputc('"', stream);
}

void complain(const char *format, ...)
{
	char line[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	fflush(stdout);
	fputs("predjit: ", stderr);
	print_text(stderr, line);
	fputc('\n', stderr);
}

static void finish_text_cell(const struct column *column, int width)
{
	if (column[1].key)
		printf("%*s", max(column->width - width, 0) + 2, "");
	else
		putchar('\n');
}

static void print_headings(const struct table *table)
{
	printf("%*s", table->indent, "");
	for (const struct column *column = table->columns; column->key; column++) {
		for (const char *c = column->key; *c; c++)
			putchar(toupper(*c));
		finish_text_cell(column, strlen(column->key));
	}
}

static void start_json_cell(const struct table *table)
{
	if (table->column)
		fputs(", ", stdout);
	else
		printf("%c\n%*s  {", table->rows ? ',' : '[', table->indent, "");
	printf("\"%s\": ", table->columns[table->column].key);
}

static void next_cell(struct table *table)
{
	if (table->columns[++table->column].key)
		return;
	table->column = 0;
	table->rows++;
}

static void cell(struct table *table, const char *text, bool is_string)
{
	const struct column *column = &table->columns[table->column];
	const char *quote = is_string ? "\"" : "";
	bool first = !table->column, last = !column[1].key;

	if (table->json) {
		start_json_cell(table);
		fputs(quote, stdout);
		print_escaped(stdout, text, true);
		printf("%s%s", quote, last ? "}" : "");
	} else {
		if (first && !table->rows)
			print_headings(table);
		printf("%*s", first ? table->indent : 0, "");
		finish_text_cell(column, print_text(stdout, text));
	}
	next_cell(table);
}

void cell_text(struct table *table, const char *text)
{
	cell(table, *text || table->json ? text : "-", true);
}

void cell_number(struct table *table, u64 number)
{
	char text[24];

	snprintf(text, sizeof(text), "%llu", number);
	cell(table, text, false);
}

void cell_decimal(struct table *table, double number)
{
	char text[32];

	snprintf(text, sizeof(text), "%.1f", number);
	cell(table, text, false);
}

void cell_flag(struct table *table, bool flag)
{
	if (table->json)
		cell(table, flag ? "true" : "false", false);
	else
		cell(table, flag ? "yes" : "no", false);
}

void cell_none(struct table *table)
{
	cell(table, table->json ? "null" : "-", false);
}

void cell_json(struct table *table, const char *json)
{
	start_json_cell(table);
	printf("%s}", json);
	next_cell(table);
}

struct table cell_table(struct table *table, const struct column *columns)
{
	if (!table->json)
		return (struct table){ columns, .indent = table->columns->width + 2 };
	start_json_cell(table);
	next_cell(table);
	return (struct table){ columns, .json = true, .then = "}", .indent = 2 };
}

void table_end(struct table *table)
{
	if (!table->json)
		return;
	if (table->rows)
		printf("\n%*s]", table->indent, "");
	else
		fputs("[]", stdout);
	printf("%s%s", table->then ?: "", table->indent ? "" : "\n");
}
