/* SPDX-License-Identifier: GPL-2.0 */
/* Messages and tables. Names and expressions come from outside, so all text is escaped. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include "env.h"

/* Prints control characters and bytes that are not UTF-8 as \xNN. Returns the width. */
int print_text(FILE *stream, const char *text);

/* The same as a string of JSON, with its quotes. */
void print_json_text(FILE *stream, const char *text);

/* One line on stderr. */
__printf(1, 2) void complain(const char *format, ...);

struct column {
	const char *key;		/* in JSON; in capitals, the heading */
	int width;
};

/* Aligned text, or a JSON array of objects. Rows appear as their cells are given. */
struct table {
	const struct column *columns;	/* ends with a NULL key */
	bool json;
	const char *then;		/* in JSON, what follows the array on its line */
	unsigned int indent;
	unsigned int rows, column;
};

void cell_text(struct table *table, const char *text);
void cell_number(struct table *table, u64 number);
void cell_decimal(struct table *table, double number);
void cell_flag(struct table *table, bool flag);
void cell_none(struct table *table);
/* A row's last cell, in JSON already. */
void cell_json(struct table *table, const char *json);
/*
 * Starts a table within the row, for table_end() to close. In JSON it is the row's last
 * cell. In text it needs no column, and stands below the row.
 */
struct table cell_table(struct table *table, const struct column *columns);
void table_end(struct table *table);

#endif
