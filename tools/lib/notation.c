// SPDX-License-Identifier: GPL-2.0
/* One eBPF instruction in clang's notation, but with jumps to absolute positions. */
#include "insn.h"
#include "program.h"

#define PUT(...) ((void)snprintf(text, PJU_INSN_TEXT_SIZE, __VA_ARGS__))

static const char *const alu_operators[16] = {
	"+=", "-=", "*=", "/=", "|=", "&=", "<<=", ">>=", NULL, "%=", "^=", "=", "s>>=",
};

static const char *const jump_operators[16] = {
	NULL, "==", ">", ">=", "&", "!=", "s>", "s>=", NULL, NULL, "<", "<=", "s<", "s<=",
};

static int access_bits(const struct bpf_insn *insn)
{
	static const int bits[] = { 32, 16, 8, 64 };

	return bits[BPF_SIZE(insn->code) >> 3];
}

static void format_alu(const struct bpf_insn *insn, char prefix, const char *operand, char *text)
{
	const char *operator = alu_operators[BPF_OP(insn->code) >> 4];
	int op = BPF_OP(insn->code), dst = insn->dst_reg;
	const char *order = BPF_SRC(insn->code) == BPF_TO_BE ? "be" : "le";

	if (op == BPF_END)
		PUT("r%d = %s%d r%d", dst, prefix == 'r' ? "bswap" : order, insn->imm, dst);
	else if (op == BPF_NEG)
		PUT("%c%d = -%c%d", prefix, dst, prefix, dst);
	else if (op == BPF_MOV && insn->off)
		PUT("%c%d = (s%d)%s", prefix, dst, insn->off, operand);
	else if (operator)
		PUT("%c%d %s%s %s", prefix, dst,
		    (op == BPF_DIV || op == BPF_MOD) && insn->off ? "s" : "", operator, operand);
}

static void format_jump(const struct bpf_insn *insn, u32 position, char prefix,
			const char *operand, char *text)
{
	const char *operator = jump_operators[BPF_OP(insn->code) >> 4];
	s64 next = position + 1;

	if (insn->code == (BPF_JMP | BPF_EXIT))
		PUT("exit");
	else if (pj_is_trap(insn))
		PUT("call __bpf_trap");
	else if (insn->code == PJU_GOTOX)
		PUT("gotox r%d", insn->dst_reg);
	else if (pj_is_local_call(insn))
		PUT("call %lld", next + insn->imm);
	else if (insn->code == (BPF_JMP | BPF_CALL))
		PUT("call helper %d", insn->imm);
	else if (BPF_OP(insn->code) == BPF_JA)
		PUT("goto %lld", next + (prefix == 'w' ? insn->imm : insn->off));
	else if (operator)
		PUT("if %c%d %s %s goto %lld", prefix, insn->dst_reg, operator, operand,
		    next + insn->off);
}

static void format_access(const struct bpf_insn *insn, char *text)
{
	int class = BPF_CLASS(insn->code), mode = BPF_MODE(insn->code);
	const char *operator = alu_operators[BPF_OP(insn->imm) >> 4];
	bool acquires = class == BPF_STX && pj_is_load_acquire(insn);
	char place[32];

	snprintf(place, sizeof(place), "*(%c%d *)(r%d %c %d)", mode == BPF_MEMSX ? 's' : 'u',
		 access_bits(insn), class == BPF_LDX || acquires ? insn->src_reg : insn->dst_reg,
		 insn->off < 0 ? '-' : '+', abs(insn->off));
	if (class == BPF_LDX && (mode == BPF_MEM || mode == BPF_MEMSX))
		PUT("r%d = %s", insn->dst_reg, place);
	else if (class == BPF_ST && mode == BPF_MEM)
		PUT("%s = %d", place, insn->imm);
	else if (class == BPF_STX && mode == BPF_MEM)
		PUT("%s = r%d", place, insn->src_reg);
	else if (class != BPF_STX || mode != BPF_ATOMIC)
		return;
	else if (acquires)
		PUT("r%d = load_acquire(%s)", insn->dst_reg, place + strlen("*"));
	else if (insn->imm == BPF_STORE_REL)
		PUT("store_release(%s, r%d)", place + strlen("*"), insn->src_reg);
	else if (insn->imm == BPF_XCHG)
		PUT("r%d = xchg(%s, r%d)", insn->src_reg, place, insn->src_reg);
	else if (insn->imm == BPF_CMPXCHG)
		PUT("r0 = cmpxchg(%s, r0, r%d)", place, insn->src_reg);
	else if (operator && insn->imm & BPF_FETCH)
		PUT("r%d = fetch %s %s r%d", insn->src_reg, place, operator, insn->src_reg);
	else if (operator)
		PUT("lock %s %s r%d", place, operator, insn->src_reg);
}

static void format_wide_load(const struct bpf_insn *insn, char *text)
{
	if (insn->src_reg == BPF_PSEUDO_MAP_IDX_VALUE)
		PUT("r%d = %s + %d", insn->dst_reg, insn->imm ? "globals" : "constants",
		    insn[1].imm);
	else if (insn->src_reg == BPF_PSEUDO_MAP_FD)
		PUT("r%d = map %d", insn->dst_reg, insn->imm);
	else if (insn->src_reg == BPF_PSEUDO_MAP_VALUE)
		PUT("r%d = value of map %d + %d", insn->dst_reg, insn->imm, insn[1].imm);
	else if (!insn->src_reg)
		PUT("r%d = %#llx ll", insn->dst_reg, (u64)insn[1].imm << 32 | (u32)insn->imm);
}

void pju_format_ebpf(const struct bpf_insn *insns, u32 count, u32 position, char *text)
{
	const struct bpf_insn *insn = &insns[position];
	int class = BPF_CLASS(insn->code);
	char prefix = class == BPF_ALU || class == BPF_JMP32 ? 'w' : 'r';
	char operand[16];

	if (BPF_SRC(insn->code) == BPF_X)
		snprintf(operand, sizeof(operand), "%c%d", prefix, insn->src_reg);
	else
		snprintf(operand, sizeof(operand), "%d", insn->imm);

	PUT("opcode 0x%02x", insn->code);
	if (class == BPF_ALU || class == BPF_ALU64)
		format_alu(insn, prefix, operand, text);
	else if (class == BPF_JMP || class == BPF_JMP32)
		format_jump(insn, position, prefix, operand, text);
	else if (class != BPF_LD)
		format_access(insn, text);
	else if (insn->code == (BPF_LD | BPF_IMM | BPF_DW) && position + 1 < count)
		format_wide_load(insn, text);
}
