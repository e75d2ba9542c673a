/* SPDX-License-Identifier: GPL-2.0 */
/* From a tcpdump expression to a classic filter, through libpcap without its optimiser. */
#ifndef EXPRESSION_H
#define EXPRESSION_H

#include "../libpcap.h"
#include "program.h"

#define MAX_TERMS	2000
#define TOO_LONG	"for a long list of addresses, see the example block_list.c"

struct expression_target {
	pcap_t *handle;			/* dead, or a capture's */
	u32 netmask;			/* in this machine's byte order */
	bool has_sk_buff;		/* which tells a packet's direction and device */
};

/* terms.c. Refuses an expression that can never match. */
int compile_expression(const char *text, const struct expression_target *target,
		       struct pju_program *program);

/* words.c */
enum word_kind { WORD_OTHER, WORD_AND, WORD_OR, WORD_NOT, WORD_OPEN, WORD_CLOSE };

struct word {
	const char *text;
	u32 length;
	enum word_kind kind;
	u32 operators;			/* how many "and" and "or" come before it */
	u32 span;			/* the words up to and with its closing parenthesis, or 1 */
};

/* Returns the number of words. One more follows, at the text's end. The caller frees them. */
int split_words(const char *text, struct word **words);

/* Is it one of @names, which have a space between them? */
bool word_is(const struct word *word, const char *names);

/* protochain.c */
int mend_protochains(struct sock_filter *insns, u32 count);

/* can_match.c. False only if no packet can match. */
bool can_match(const struct sock_filter *insns, u32 count);

#endif
