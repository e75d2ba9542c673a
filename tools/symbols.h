/* SPDX-License-Identifier: GPL-2.0 */
/* The address ranges of generated code, and places in them. */
#ifndef SYMBOLS_H
#define SYMBOLS_H

#include "device.h"

/* As an oops shows one: an address, or NAME+OFFSET with an optional /SIZE. */
struct place {
	const char *text;
	size_t name_length;
	bool has_name;
	u64 number, size;		/* the address or offset; size is 0 if it is not given */
};

/* Returns DONE or MISUSED. */
int parse_place(const char *text, struct place *place);

/* Returns the offset of @place in @symbol. */
int find_place(int device, const struct place *place, struct predjit_symbol *symbol);

#endif
