// SPDX-License-Identifier: GPL-2.0
/* Programs and bytes that are written as text: hex, and tcpdump's decimal dump. */
#include <ctype.h>
#include <strings.h>

#include "offsets.h"
#include "program.h"

#define SEPARATORS	" \t\r\n,;:"
#define HEX_DIGITS	"0123456789abcdefABCDEF"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define MAX_QUOTED	24

struct scanner {
	const char *word;
	size_t length;
	unsigned int line;
};

const char *pju_skip_byte_order_mark(const char *text)
{
	size_t length = strlen(BYTE_ORDER_MARK);

	return strncmp(text, BYTE_ORDER_MARK, length) ? text : text + length;
}

static struct scanner scan(const char *text)
{
	return (struct scanner) { .word = pju_skip_byte_order_mark(text), .line = 1 };
}

static bool next_word(struct scanner *s)
{
	for (s->word += s->length; *s->word && strchr(SEPARATORS, *s->word); s->word++)
		s->line += *s->word == '\n';
	s->length = strcspn(s->word, SEPARATORS);
	return s->length;
}

static size_t count_words(const char *text)
{
	struct scanner s = scan(text);
	size_t count = 0;

	while (next_word(&s))
		count++;
	return count;
}

static int bad_word(const struct scanner *s, const char *problem)
{
	return pju_fail(EINVAL, "line %u: '%.*s%s' %s", s->line,
			(int)min_t(size_t, s->length, MAX_QUOTED), s->word,
			s->length > MAX_QUOTED ? "..." : "", problem);
}

static bool has_hex_prefix(const struct scanner *s)
{
	return s->length > 2 && !strncasecmp(s->word, "0x", 2);
}

static u8 hex_digit(char c)
{
	return isdigit(c) ? c - '0' : tolower(c) - 'a' + 10;
}

/* Appends the bytes of the current word, which is the whole text if @alone. */
static int hex_word(const struct scanner *s, bool alone, u8 *bytes, size_t *size)
{
	bool prefixed = has_hex_prefix(s);
	const char *digits = s->word + 2 * prefixed;
	size_t length = s->length - 2 * prefixed;

	if (strspn(digits, HEX_DIGITS) != length)
		return bad_word(s, "is not hex");
	if (prefixed && length == 1) {
		bytes[(*size)++] = hex_digit(*digits);
		return 0;
	}
	if (prefixed && length > 2 && !alone)
		return bad_word(s, "is a number whose byte order is unknown; write single bytes");
	if (length % 2)
		return bad_word(s, "has an odd number of digits; a byte takes two");
	for (size_t i = 0; i < length; i += 2)
		bytes[(*size)++] = hex_digit(digits[i]) << 4 | hex_digit(digits[i + 1]);
	return 0;
}

int pju_parse_hex(const char *text, u8 **bytes, size_t *size)
{
	bool alone = count_words(text) == 1;
	struct scanner s = scan(text);
	int err = 0;

	*size = 0;
	*bytes = NULL;
	if (pju_has_offsets(s.word))
		return pju_fail(EINVAL, "its lines seem to start with offsets; %s",
				"give the bytes alone and unbroken, as xxd -p does");
	*bytes = malloc(strlen(text) / 2 + 1);
	if (!*bytes)
		return pju_no_memory();
	while (!err && next_word(&s))
		err = hex_word(&s, alone, *bytes, size);
	if (err) {
		free(*bytes);
		*bytes = NULL;
	}
	return err;
}

int pju_parse_ebpf(const char *text, struct pju_program *program)
{
	size_t size;
	u8 *bytes;
	int err;

	*program = (struct pju_program) { .door = PJ_DOOR_RAW };
	err = pju_parse_hex(text, &bytes, &size);
	if (err)
		return err;
	if (!size || size % sizeof(struct bpf_insn)) {
		free(bytes);
		return pju_fail(EINVAL, "%zu bytes are no program; each instruction takes 8", size);
	}
	program->insns = (struct bpf_insn *)bytes;
	program->count = size / sizeof(struct bpf_insn);
	for (u32 i = 0; i < program->count; i++)
		program->insns[i] = pju_decode_insn((const u8 *)&program->insns[i], false);
	return 0;
}

static int next_number(struct scanner *s, const char *field, u32 limit, u32 *value)
{
	char problem[64], *end;
	u64 number;

	next_word(s);
	number = strtoull(s->word, &end, has_hex_prefix(s) ? 16 : 10);
	if (!isdigit((u8)*s->word) || end != s->word + s->length)
		return bad_word(s, "is not a number; give the output of tcpdump -ddd");
	if (number > limit) {
		snprintf(problem, sizeof(problem), "is too large for %s (at most %u)", field,
			 limit);
		return bad_word(s, problem);
	}
	*value = number;
	return 0;
}

static int next_classic_insn(struct scanner *s, struct sock_filter *insn)
{
	u32 code, jt, jf, k;

	if (next_number(s, "an opcode", U16_MAX, &code) || next_number(s, "a jump", 255, &jt) ||
	    next_number(s, "a jump", 255, &jf) || next_number(s, "a constant", U32_MAX, &k))
		return -EINVAL;
	*insn = (struct sock_filter) { .code = code, .jt = jt, .jf = jf, .k = k };
	return 0;
}

int pju_parse_classic(const char *text, struct pju_program *program)
{
	size_t words = count_words(text);
	struct scanner s = scan(text);
	u32 count;
	int err;

	*program = (struct pju_program) { .door = PJ_DOOR_CLASSIC };
	if (!words)
		return pju_fail(EINVAL, "the filter is empty");
	err = next_number(&s, "the number of instructions", PREDJIT_MAX_INSNS, &count);
	if (err)
		return err;
	if (!count)
		return pju_fail(EINVAL, "the filter has no instructions");
	if (words - 1 != 4 * count)
		return pju_fail(EINVAL, "a count of %u calls for %u more numbers, but %zu follow",
				count, 4 * count, words - 1);

	program->filter = calloc(count, sizeof(*program->filter));
	if (!program->filter)
		return pju_no_memory();
	while (!err && program->count < count)
		err = next_classic_insn(&s, &program->filter[program->count++]);
	if (err)
		pju_program_free(program);
	return err;
}
