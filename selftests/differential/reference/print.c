// SPDX-License-Identifier: GPL-2.0
/* Listings of failing programs, to read and to replay. */
#include "bytecode.h"

static const char *const operators[16] = {
	"+", "-", "*", "/", "|", "&", "<<", ">>", "-", "%", "^", "", "s>>", "?", "?", "?"
};

static const char *const conditions[16] = {
	"?", "==", ">", ">=", "&", "!=", "s>", "s>=", "?", "?", "<", "<=", "s<", "s<=", "?", "?"
};

void print_hex(FILE *out, const u8 *bytes, u32 size)
{
	for (u32 i = 0; i < size; i++)
		fprintf(out, "%02x", bytes[i]);
}

void print_encoded(FILE *out, const struct program *program)
{
	if (program->classic)
		fprintf(out, "%u", program->count);
	for (u32 at = 0; at < program->count; at++) {
		const struct sock_filter *step = &program->filter[at];
		const struct bpf_insn *insn = &program->insns[at];
		u8 bytes[8] = { insn->code, insn->src_reg << 4 | insn->dst_reg };

		store_bytes(bytes + 2, 2, false, insn->off);
		store_bytes(bytes + 4, 4, false, insn->imm);
		if (program->classic)
			fprintf(out, ",%u %u %u %u", step->code, step->jt, step->jf, step->k);
		else
			print_hex(out, bytes, sizeof(bytes));
	}
}

static void print_classic(FILE *out, const struct sock_filter *step, u32 at)
{
	static const char *const loads[8] = {
		"%#x", "packet[%d]", "packet[x + %d]", "M[%u]", "len", "4 * (packet[%d] & 15)",
		"?", "?"
	};
	const char *operand = BPF_SRC(step->code) == BPF_X ? "x" : "%#x";
	u8 class = BPF_CLASS(step->code), mode = BPF_MODE(step->code), op = step->code >> 4 & 15;

	if (class == BPF_LD || class == BPF_LDX) {
		fprintf(out, "%c = ", class == BPF_LD ? 'a' : 'x');
		if (mode == BPF_ABS || mode == BPF_IND)
			fprintf(out, "(u%u)", 8 * access_bytes(step->code));
		fprintf(out, loads[mode >> 5], step->k);
	} else if (class == BPF_ST || class == BPF_STX) {
		fprintf(out, "M[%u] = %c", step->k, class == BPF_ST ? 'a' : 'x');
	} else if (step->code == (BPF_ALU | BPF_NEG)) {
		fputs("a = -a", out);
	} else if (class == BPF_ALU) {
		fprintf(out, "a %s= ", operators[op]);
		fprintf(out, operand, step->k);
	} else if (step->code == GOTO) {
		fprintf(out, "goto %u", at + 1 + step->k);
	} else if (class == BPF_JMP) {
		fprintf(out, "if a %s ", conditions[op]);
		fprintf(out, operand, step->k);
		fprintf(out, " goto %u else %u", at + 1 + step->jt, at + 1 + step->jf);
	} else if (class == BPF_RET) {
		fprintf(out, BPF_RVAL(step->code) == BPF_A ? "return a" : "return %#x", step->k);
	} else {
		fputs(BPF_MISCOP(step->code) == BPF_TAX ? "x = a" : "a = x", out);
	}
}

void print_listing(FILE *out, const struct program *program)
{
	for (u32 at = 0; at < program->count; at++) {
		char text[PJU_INSN_TEXT_SIZE];

		fprintf(out, "# %4u: ", at);
		if (program->classic) {
			print_classic(out, &program->filter[at], at);
		} else {
			pju_format_ebpf(program->insns, program->count, at, text);
			fputs(text, out);
			at += program->insns[at].code == WIDE_LOAD;
		}
		fputc('\n', out);
	}
}
