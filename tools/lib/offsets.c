// SPDX-License-Identifier: GPL-2.0
/*
 * The offsets of a hex dump could pass for bytes. Either of two signs gives them
 * away: the first word is set apart from those after it, as xxd, hexdump, tcpdump
 * and Wireshark do it, or the first words of the lines count the bytes, as in od.
 */
#include "offsets.h"

#define BLANKS		" \t"
#define LINE_ENDS	"\r\n"
#define GAPS		BLANKS ",;:"
#define MIN_DIGITS	4		/* of an offset, in most dumps */
#define MAX_DIGITS	8

struct word {
	const char *text;
	size_t length;			/* 0 at the end of a line */
	size_t gap;			/* the length of what separates it from the next */
};

static struct word word_at(const char *text)
{
	size_t length = strcspn(text, GAPS LINE_ENDS);

	return (struct word) { text, length, strspn(text + length, GAPS) };
}

static struct word next_word(struct word word)
{
	return word_at(word.text + word.length + word.gap);
}

static struct word first_word(const char *text)
{
	return word_at(text + strspn(text, GAPS LINE_ENDS));
}

static bool is_zero(struct word word)
{
	return strspn(word.text, "0") == word.length;
}

static bool has_colon(struct word word)
{
	return memchr(word.text + word.length, ':', word.gap);
}

static bool is_set_apart(struct word first)
{
	struct word second = next_word(first), third = next_word(second);
	bool has_usual_length = first.length >= MIN_DIGITS && first.length <= MAX_DIGITS;
	bool other_length = first.length != second.length;

	if (!second.length)
		return false;
	if (has_colon(first) && !has_colon(second) &&
	    (first.gap > 1 || other_length || (has_usual_length && *first.text == '0')))
		return true;
	if (is_zero(first) && has_usual_length && other_length)
		return true;
	/* A wider gap follows the offset. */
	if (first.gap < 2 && first.text[first.length] != '\t')
		return false;
	if (third.length && first.gap == second.gap &&
	    first.text[first.length] == second.text[second.length])
		return false;
	return is_zero(first) || (has_usual_length && (third.length || other_length));
}

/* Does each line start with the first line's number, in @base, plus the bytes before it? */
static bool counts_bytes(struct word first, int base)
{
	u64 offset = strtoull(first.text, NULL, base), start = offset;
	unsigned int lines = 0;
	struct word word = first;

	if (first.length < MIN_DIGITS && !is_zero(first))
		return false;
	for (; word.length; word = first_word(word.text), lines++) {
		size_t digits = 0;

		if (strtoull(word.text, NULL, base) != offset)
			return false;
		for (word = next_word(word); word.length; word = next_word(word))
			digits += word.length;
		offset += digits / 2;
	}
	return lines > 1 && offset > start;
}

bool pju_has_offsets(const char *text)
{
	struct word first = first_word(text);

	return is_set_apart(first) || counts_bytes(first, 16) || counts_bytes(first, 10) ||
	       counts_bytes(first, 8);
}
