// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "device.h"
#include "text_option.h"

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

int parse_option_file(struct text_option *option)
{
	const char *path = option->value;
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	char *text;
	int err;

	if (!file)
		return pju_fail(errno, "%s: %m", path);
	option->from_file = true;
	text = malloc(MAX_TEXT + 1);
	err = text ? read_text(file, text) ?: option->parse(text, option->result) : pju_no_memory();
	free(text);
	if (file != stdin)
		fclose(file);
	return err ? pju_fail(abs(err), "%s: %s", path, pju_error()) : 0;
}

int parse_option(struct text_option *option)
{
	const char *value = option->value;
	int err = option->parse(value, option->result);

	if (!err)
		return 0;
	if (!strcmp(value, "-") || strchr(value, '/') || !access(value, F_OK))
		return parse_option_file(option);
	if (*value && !strpbrk(value, " ,\n"))
		return pju_fail(-err, "--%s: no such file, and as text: %s", option->name,
				pju_error());
	return pju_fail(-err, "--%s: %s", option->name, pju_error());
}
