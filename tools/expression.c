// SPDX-License-Identifier: GPL-2.0
/*
 * The value of --filter: an expression, or the name of a file with one. libpcap
 * looks up the host names in an expression, so it must never get a file's name
 * that could pass for one.
 */
#include <ctype.h>
#include <unistd.h>

#include "name.h"
#include "source.h"
#include "text_option.h"

/* Without any of these, a value is a keyword such as "arp" or else a syntax error. */
#define OPERATORS " \t\r\n()[]&|!<>=\\"

struct expression {
	const struct setting *setting;
	struct source *source;
	struct text_option option;
};

/* As tcpdump -F reads a file: a comment runs from '#' to the line's end, and lines are joined. */
static void join_lines(const char *text, char *joined)
{
	char *end = joined;

	for (text = pju_skip_byte_order_mark(text); *text; text++) {
		if (*text == '#')
			text += strcspn(text, "\r\n") - 1;
		else if (!isspace((u8)*text))
			*end++ = *text;
		else if (end > joined && end[-1] != ' ')
			*end++ = ' ';
	}
	if (end > joined && end[-1] == ' ')
		end--;
	*end = '\0';
}

static int compile(const char *text, struct expression *expression)
{
	name_from_text(expression->source->name, text);
	return compile_filter(text, expression->setting, &expression->source->program);
}

static int parse_expression(const char *text, void *result)
{
	struct expression *expression = result;
	char *joined;
	int err;

	if (!expression->option.from_file)
		return compile(text, expression);
	joined = malloc(strlen(text) + 1);
	if (!joined)
		return pju_no_memory();
	join_lines(text, joined);
	err = *joined ? compile(joined, expression) : pju_fail(EINVAL, "it holds no expression");
	free(joined);
	return err;
}

static bool is_explicit_path(const char *value)
{
	return value[strspn(value, ".")] == '/';
}

int read_expression(const char *value, const struct setting *setting, struct source *source)
{
	struct expression expression = {
		setting, source, { "filter", value, parse_expression, &expression }
	};
	int err;

	if (is_explicit_path(value))
		err = parse_option_file(&expression.option);
	else if (*value && !strpbrk(value, OPERATORS))
		err = parse_option(&expression.option);
	else if (!access(value, F_OK))
		err = pju_fail(EINVAL, "'%s' is a file, and may be an expression; %s", value,
			       "start a file with ./ or put an expression in parentheses");
	else
		err = compile(value, &expression);
	source->path = expression.option.from_file ? value : NULL;
	return err;
}
