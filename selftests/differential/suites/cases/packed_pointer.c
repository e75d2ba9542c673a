// SPDX-License-Identifier: GPL-2.0
/* A pointer in a packed structure is stored and loaded by bytes, and then meets another. */
#include "case.h"

struct __attribute__((__packed__)) note {
	u8 kind;
	const u8 *text;
};

static noinline u64 pick(const struct note *note, const u8 *other)
{
	const u8 *text = note->kind ? note->text : other;

	return text[2];
}

u64 entry(u8 *data, u64 length)
{
	u8 local[4] = { 5, 6, length, 8 };
	struct note *note = (struct note *)data;

	if (length < 16)
		return 0;
	note->text = local;
	return pick(note, data + 12);
}
