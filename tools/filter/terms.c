// SPDX-License-Identifier: GPL-2.0
/*
 * libpcap starts its output again for each long jump, and recurses once for each
 * test, so 1,000 terms would take minutes on a board. It therefore gets a long
 * expression term by term, and the pieces are linked here. "and" and "or" have
 * the same precedence, and group from the left.
 *
 * A term depends on those before it in two ways: a bare name or number takes the
 * last qualifiers, and some words move the offsets of all that follows.
 */
#include <linux/if_packet.h>

#include "expression.h"

#define PIECE_TERMS		32	/* that libpcap gets at once */
#define MAX_PIECE_TERMS		200	/* if they cannot be taken apart */
#define MAX_PIECE_WORDS		4096
#define MAX_ENCAPSULATIONS	16	/* to repeat before each piece */
#define FIRST_MARKER		0x80000000
#define QUOTED			60	/* characters of a faulty term */

#define QUALIFIERS	"host net port portrange proto protochain gateway src dst ra ta " \
			"addr1 addr2 addr3 addr4 address1 address2 address3 address4"
#define ENCAPSULATIONS	"vlan mpls pppoes"
/* These leave more behind than a constant offset. */
#define TUNNELS		"geneve vxlan lane"

struct range {
	const struct word *first, *end;
};

struct linker {
	const struct expression_target *target;
	struct pju_program *program;
	u32 capacity;
	u32 depth;			/* of the recursion */
	bool can_split;
	struct range qualifiers;	/* for a bare name or number */
	const struct word *encapsulations[MAX_ENCAPSULATIONS];
	u32 encapsulation_count;
	u32 marker;			/* see print_words() */
};

/* The jumps that wait for a target, by the outcome that takes them. Each k is the next one's. */
struct jumps {
	u32 last[2];			/* an index plus 1, or 0 */
};

static u32 count_terms(struct range words)
{
	return words.end->operators - words.first->operators + 1;
}

static u32 count_words(struct range words, const char *names)
{
	u32 count = 0;

	for (const struct word *word = words.first; word < words.end; word++)
		count += word_is(word, names);
	return count;
}

/* Finds two numbers in a row that the expression lacks. */
static int choose_marker(struct linker *l, struct range all)
{
	size_t pairs = all.end - all.first + 1;
	bool *is_taken = calloc(pairs, sizeof(*is_taken));

	if (!is_taken)
		return pju_no_memory();
	for (const struct word *word = all.first; word < all.end; word++) {
		u32 pair = ((u32)strtoull(word->text, NULL, 0) - FIRST_MARKER) / 2;

		if (pair < pairs)
			is_taken[pair] = true;
	}
	l->marker = FIRST_MARKER + 2 * ((bool *)memchr(is_taken, false, pairs) - is_taken);
	free(is_taken);
	return 0;
}

/*
 * libpcap 1.11 reads a packet's direction and device only for a live handle. So
 * these become compares of two marker numbers, which append() makes loads.
 */
static void print_words(const struct linker *l, FILE *out, struct range words)
{
	for (const struct word *word = words.first; word < words.end; word++) {
		int spaces = word[1].text - word->text - word->length;

		if (l->target->has_sk_buff && word_is(word, "inbound outbound"))
			fprintf(out, " %u %s %u ", l->marker, *word->text == 'i' ? "!=" : "=",
				PACKET_OUTGOING);
		else if (l->target->has_sk_buff && word_is(word, "ifindex"))
			fprintf(out, " %u = ", l->marker + 1);
		else
			fprintf(out, "%.*s%s", word->length, word->text, spaces ? " " : "");
	}
}

static int run_libpcap(const struct linker *l, struct range qualifiers, struct range words,
		       struct bpf_program *code)
{
	const struct expression_target *target = l->target;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int err = 0;

	if (!out)
		return pju_no_memory();
	/* These never run, but they move the offsets. */
	for (u32 i = 0; i < l->encapsulation_count; i++)
		fprintf(out, "%s or %.*s", i ? "" : "greater 0", l->encapsulations[i]->length,
			l->encapsulations[i]->text);
	fputs(l->encapsulation_count ? " and (" : "", out);
	print_words(l, out, qualifiers);
	fputs(" ", out);
	print_words(l, out, words);
	fputs(l->encapsulation_count ? ")" : "", out);
	if (fclose(out))
		err = pju_no_memory();
	else if (pcap_compile(target->handle, code, text, false, target->netmask))
		err = pju_fail(EINVAL, "%s", pcap_geterr(target->handle));
	free(text);
	return err;
}

static int append(struct linker *l, struct sock_filter insn)
{
	struct pju_program *program = l->program;

	if (program->count == PREDJIT_MAX_INSNS)
		return pju_fail(E2BIG, "it makes more than %u instructions; %s", PREDJIT_MAX_INSNS,
				TOO_LONG);
	if (program->count == l->capacity) {
		void *grown = reallocarray(program->filter, 2 * l->capacity + 64, sizeof(insn));

		if (!grown)
			return pju_no_memory();
		program->filter = grown;
		l->capacity = 2 * l->capacity + 64;
	}
	if (insn.code == (BPF_LD | BPF_IMM) && insn.k - l->marker <= 1) {
		insn.code = BPF_LD | BPF_W | BPF_ABS;
		insn.k = SKF_AD_OFF + (insn.k == l->marker ? SKF_AD_PKTTYPE : SKF_AD_IFINDEX);
	}
	program->filter[program->count++] = insn;
	return 0;
}

/* Its returns become @jumps. */
static int append_piece(struct linker *l, const struct bpf_program *code, struct jumps *jumps)
{
	struct sock_filter *insns = (struct sock_filter *)code->bf_insns;
	int err = mend_protochains(insns, code->bf_len);

	for (u32 pc = 0; pc < code->bf_len && !err; pc++) {
		struct sock_filter insn = insns[pc];

		if (insn.code == (BPF_RET | BPF_K)) {
			u32 *last = &jumps->last[!!insn.k];

			insn = (struct sock_filter) BPF_STMT(BPF_JMP | BPF_JA, *last);
			*last = l->program->count + 1;
		}
		err = append(l, insn);
	}
	return err;
}

/* Points the jumps for @outcome at what is appended next. */
static void land(struct linker *l, struct jumps *jumps, bool outcome)
{
	while (jumps->last[outcome]) {
		u32 after = jumps->last[outcome];
		struct sock_filter *jump = &l->program->filter[after - 1];

		jumps->last[outcome] = jump->k;
		jump->k = l->program->count - after;
	}
}

/* Adds the jumps of @part to @all. */
static void merge(struct linker *l, struct jumps *all, struct jumps part, bool negated)
{
	for (unsigned int outcome = 0; outcome < 2; outcome++) {
		u32 *link = &part.last[outcome];

		while (*link)
			link = &l->program->filter[*link - 1].k;
		*link = all->last[outcome ^ negated];
		all->last[outcome ^ negated] = part.last[outcome];
	}
}

/* The qualifiers that @term starts with, such as "tcp dst port"; maybe none. */
static struct range qualifiers_of(struct range term)
{
	struct range found = { term.first, term.first };

	for (const struct word *word = term.first; word < term.end && !word->kind; word++) {
		if (word_is(word, QUALIFIERS))
			found.end = word + 1;
	}
	return found;
}

static bool is_empty(struct range words)
{
	return words.first == words.end;
}

static bool is_group(struct range words)
{
	return words.first->kind == WORD_OPEN && words.first + words.first->span == words.end;
}

static int link_piece(struct linker *l, struct range words, struct jumps *jumps)
{
	struct range none = {};
	struct bpf_program code;
	int err;

	if (count_terms(words) > MAX_PIECE_TERMS || words.end - words.first > MAX_PIECE_WORDS)
		return pju_fail(E2BIG, "more than %u terms or %u words that depend on each other; %s",
				MAX_PIECE_TERMS, MAX_PIECE_WORDS, TOO_LONG);
	/* Only libpcap knows a keyword from a name. It refuses a bare name without looking it up. */
	err = run_libpcap(l, none, words, &code);
	if (err == -EINVAL && !count_words(words, QUALIFIERS) && !is_empty(l->qualifiers))
		err = run_libpcap(l, l->qualifiers, words, &code);
	else if (!is_group(words))
		l->qualifiers = qualifiers_of(words);
	if (err)
		return err;
	err = append_piece(l, &code, jumps);
	pcap_freecode(&code);

	for (const struct word *word = words.first; word < words.end && l->can_split; word++) {
		if (word_is(word, ENCAPSULATIONS))
			l->encapsulations[l->encapsulation_count++] = word;
	}
	return err;
}

static void quote(struct range term)
{
	int length = term.end[-1].text + term.end[-1].length - term.first->text;

	pju_set_error("%s, in '%.*s'", pju_error(), min(length, QUOTED), term.first->text);
}

static int link_terms(struct linker *l, struct range words, struct jumps *jumps);

/* @term has no "and" or "or" outside parentheses. */
static int link_term(struct linker *l, struct range term, struct jumps *jumps)
{
	struct jumps own = {};
	bool negated = false;
	int err;

	for (;;) {
		struct range qualifiers = qualifiers_of(term);

		if (is_empty(term))
			return pju_fail(EINVAL, "syntax error: term %u is missing",
					term.end->operators + 1);
		if (term.first->kind == WORD_NOT) {
			negated = !negated;
			term.first++;
		} else if (count_terms(term) > PIECE_TERMS && !is_empty(qualifiers)) {
			l->qualifiers = qualifiers;
			term.first = qualifiers.end;
		} else {
			break;
		}
	}
	if (count_terms(term) > PIECE_TERMS && is_group(term)) {
		struct range outer = l->qualifiers;

		if (l->depth++ == MAX_TERMS)
			return pju_fail(E2BIG, "more than %u nested parentheses", MAX_TERMS);
		err = link_terms(l, (struct range) { term.first + 1, term.end - 1 }, &own);
		l->depth--;
		l->qualifiers = outer;
	} else {
		err = link_piece(l, term, &own);
		if (err == -EINVAL)
			quote(term);
	}
	if (!err)
		merge(l, jumps, own, negated);
	return err;
}

static int link_terms(struct linker *l, struct range words, struct jumps *jumps)
{
	struct range term = { words.first, words.first };

	for (;; term.end += term.end->span) {
		int err;

		if (term.end < words.end && term.end->kind != WORD_AND && term.end->kind != WORD_OR)
			continue;
		err = link_term(l, term, jumps);
		if (err || term.end == words.end)
			return err;
		land(l, jumps, term.end->kind == WORD_AND);
		term.first = term.end + 1;
	}
}

static int link_all(struct linker *l, struct range all)
{
	const struct sock_filter results[] = {
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_RET | BPF_K, pcap_snapshot(l->target->handle)),
	};
	struct jumps jumps = {};
	int err;

	if (count_terms(all) > MAX_TERMS)
		return pju_fail(E2BIG, "%u terms; the limit is %u; %s", count_terms(all), MAX_TERMS,
				TOO_LONG);
	l->can_split = count_terms(all) > PIECE_TERMS && !count_words(all, TUNNELS) &&
		       count_words(all, ENCAPSULATIONS) <= MAX_ENCAPSULATIONS;
	err = choose_marker(l, all) ?:
	      (l->can_split ? link_terms : link_piece)(l, all, &jumps);
	for (int outcome = 1; outcome >= 0 && !err; outcome--) {
		land(l, &jumps, outcome);
		err = append(l, results[outcome]);
	}
	return err;
}

int compile_expression(const char *text, const struct expression_target *target,
		       struct pju_program *program)
{
	struct linker l = { .target = target, .program = program };
	struct word *words;
	int err = split_words(text, &words);

	*program = (struct pju_program) { .door = PJ_DOOR_CLASSIC, .expression = strdup(text) };
	if (!program->expression)
		err = pju_no_memory();
	if (err >= 0) {
		struct range all = { words, words + err };

		program->wire_vlan = count_words(all, "vlan");
		err = link_all(&l, all);
	}
	free(words);
	if (!err && !can_match(program->filter, program->count))
		err = pju_fail(EINVAL, "the expression rejects all packets: it can never match");
	if (err)
		pju_program_free(program);
	return err;
}
