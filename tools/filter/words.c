// SPDX-License-Identifier: GPL-2.0
/* Splits an expression into words, as far as it takes to find its terms. */
#include <ctype.h>

#include "expression.h"

#define MAX_WORDS	(32 * MAX_TERMS)
#define SPACES		" \t\r\n"

bool word_is(const struct word *word, const char *names)
{
	while (*names) {
		size_t length = strcspn(names, " ");

		if (length == word->length && !memcmp(names, word->text, length))
			return true;
		names += length + !!names[length];
	}
	return false;
}

static u32 word_length(const char *text)
{
	u32 length = 0;

	if (*text == '\\')
		return strcspn(text, " !()\n\t");
	if ((*text == '&' || *text == '|') && text[1] == *text)
		return 2;
	if (!isalnum((unsigned char)*text) && *text != ':')
		return 1;
	while (isalnum((unsigned char)text[length]) || (text[length] && strchr("._-:", text[length])))
		length++;
	return length;
}

static enum word_kind kind_of(const struct word *word)
{
	static const char *const names[] = {
		[WORD_AND] = "and &&", [WORD_OR] = "or ||", [WORD_NOT] = "not !",
		[WORD_OPEN] = "(", [WORD_CLOSE] = ")",
	};

	for (enum word_kind kind = WORD_AND; kind <= WORD_CLOSE; kind++) {
		if (word_is(word, names[kind]))
			return kind;
	}
	return WORD_OTHER;
}

/* While a parenthesis is open, its span links it to the one around it. */
static int find_structure(struct word *words, u32 count)
{
	u32 open = count;

	for (u32 i = 0; i < count; i++) {
		struct word *word = &words[i];

		/* "src or dst" is one qualifier. */
		if (!i || !word_is(word - 1, "src dst") || !word_is(word + 1, "src dst"))
			word->kind = kind_of(word);
		word[1].operators = word->operators + (word->kind == WORD_AND || word->kind == WORD_OR);
		if (word->kind == WORD_OPEN) {
			word->span = open;
			open = i;
		} else if (word->kind == WORD_CLOSE) {
			u32 closed = open;

			if (open == count)
				return pju_fail(EINVAL, "a ')' has no '('");
			open = words[closed].span;
			words[closed].span = i + 1 - closed;
		}
	}
	return open == count ? 0 : pju_fail(EINVAL, "a '(' has no ')'");
}

int split_words(const char *text, struct word **words)
{
	struct word *word = calloc(strnlen(text, MAX_WORDS) + 1, sizeof(*word));
	u32 count = 0;
	int err;

	*words = word;
	if (!word)
		return pju_no_memory();
	for (;; count++, word++) {
		text += strspn(text, SPACES);
		*word = (struct word) { text, *text ? word_length(text) : 0, .span = 1 };
		if (!*text)
			break;
		if (count == MAX_WORDS)
			return pju_fail(E2BIG, "more than %u words; the limit is %u terms; %s",
					MAX_WORDS, MAX_TERMS, TOO_LONG);
		text += word->length;
	}
	err = find_structure(*words, count);
	return err ?: count;
}
