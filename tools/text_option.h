/* SPDX-License-Identifier: GPL-2.0 */
/* Options whose value is a text, or the name of a file that holds it. */
#ifndef TEXT_OPTION_H
#define TEXT_OPTION_H

#include "env.h"

struct text_option {
	const char *name, *value;
	int (*parse)(const char *text, void *result);
	void *result;
	bool from_file;			/* set once parse() gets a file's text */
};

/* Parses the file that the value names; "-" is the standard input. */
int parse_option_file(struct text_option *option);

/* Parses the value, and if that fails and it may name a file, that file. */
int parse_option(struct text_option *option);

#endif
