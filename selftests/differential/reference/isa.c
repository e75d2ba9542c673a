// SPDX-License-Identifier: GPL-2.0
/* What RFC 9669 and Linux say of single instructions. It shares no code with the compiler. */
#include "interpret.h"

static u64 divide(const struct bpf_insn *insn, u64 a, u64 b, u32 bits)
{
	s64 signed_a = sign_extend64(a, bits - 1), signed_b = sign_extend64(b, bits - 1);
	bool modulo = BPF_OP(insn->code) == BPF_MOD;

	if (!b)
		return modulo ? a : 0;
	if (!insn->off)
		return modulo ? a % b : a / b;
	if (signed_b == -1)
		return modulo ? 0 : -a;
	return modulo ? signed_a % signed_b : signed_a / signed_b;
}

static u64 arithmetic(const struct bpf_insn *insn, u64 a, u64 b, u32 bits)
{
	switch (BPF_OP(insn->code)) {
	case BPF_ADD:
		return a + b;
	case BPF_SUB:
		return a - b;
	case BPF_MUL:
		return a * b;
	case BPF_OR:
		return a | b;
	case BPF_AND:
		return a & b;
	case BPF_XOR:
		return a ^ b;
	case BPF_LSH:
		return a << b % bits;
	case BPF_RSH:
		return a >> b % bits;
	case BPF_ARSH:
		return sign_extend64(a, bits - 1) >> b % bits;
	case BPF_NEG:
		return -a;
	case BPF_MOV:
		return insn->off ? (u64)sign_extend64(b, insn->off - 1) : b;
	default:
		return divide(insn, a, b, bits);
	}
}

u64 evaluate_alu(const struct bpf_insn *insn, u64 dst, u64 src, bool big_endian)
{
	bool wide = BPF_CLASS(insn->code) == BPF_ALU64;

	if (BPF_OP(insn->code) == BPF_END) {
		bool swap = wide || (BPF_SRC(insn->code) == BPF_TO_BE) != big_endian;
		u8 bytes[8];

		store_bytes(bytes, insn->imm / 8, false, dst);
		return pju_read_integer(bytes, insn->imm / 8, swap);
	}
	return wide ? arithmetic(insn, dst, src, 64) :
		      (u32)arithmetic(insn, (u32)dst, (u32)src, 32);
}

bool evaluate_condition(u8 code, u64 dst, u64 src)
{
	/* Sign extension keeps both the signed and the unsigned order. */
	if (BPF_CLASS(code) == BPF_JMP32) {
		dst = (s32)dst;
		src = (s32)src;
	}
	switch (BPF_OP(code)) {
	case BPF_JEQ:
		return dst == src;
	case BPF_JNE:
		return dst != src;
	case BPF_JSET:
		return dst & src;
	case BPF_JGT:
		return dst > src;
	case BPF_JGE:
		return dst >= src;
	case BPF_JLT:
		return dst < src;
	case BPF_JLE:
		return dst <= src;
	case BPF_JSGT:
		return (s64)dst > (s64)src;
	case BPF_JSGE:
		return (s64)dst >= (s64)src;
	case BPF_JSLT:
		return (s64)dst < (s64)src;
	case BPF_JSLE:
		return (s64)dst <= (s64)src;
	default:
		return true;
	}
}

static bool one_operand(const struct bpf_insn *insn)
{
	return BPF_SRC(insn->code) == BPF_X ? !insn->imm : !insn->src_reg;
}

static bool well_formed_alu(const struct bpf_insn *insn)
{
	bool wide = BPF_CLASS(insn->code) == BPF_ALU64, by_register = BPF_SRC(insn->code);

	switch (BPF_OP(insn->code)) {
	case BPF_END:
		return !insn->src_reg && !insn->off && !(wide && by_register) &&
		       (insn->imm == 16 || insn->imm == 32 || insn->imm == 64);
	case BPF_NEG:
		return !by_register && !insn->src_reg && !insn->off && !insn->imm;
	case BPF_DIV:
	case BPF_MOD:
		return one_operand(insn) && (insn->off == 0 || insn->off == 1);
	case BPF_MOV:
		if (by_register && (insn->off == 8 || insn->off == 16 || (wide && insn->off == 32)))
			return one_operand(insn);
		fallthrough;
	default:
		return BPF_OP(insn->code) < BPF_END && one_operand(insn) && !insn->off;
	}
}

static bool well_formed_jump(const struct bpf_insn *insn)
{
	bool no_registers = !insn->dst_reg && !insn->src_reg;

	switch (BPF_OP(insn->code)) {
	case BPF_JA:
		return no_registers && ((insn->code == GOTO && !insn->imm) ||
					(insn->code == LONG_GOTO && !insn->off));
	case BPF_CALL:
		return insn->code == CALL && !insn->dst_reg && !insn->off &&
		       (insn->src_reg <= BPF_PSEUDO_CALL || is_trap(insn));
	case BPF_EXIT:
		return insn->code == EXIT && no_registers && !insn->off && !insn->imm;
	default:
		return BPF_OP(insn->code) <= BPF_JSLE && one_operand(insn);
	}
}

static bool well_formed_atomic(const struct bpf_insn *insn)
{
	s32 op = insn->imm & ~BPF_FETCH;

	if (insn->imm == BPF_LOAD_ACQ)
		return insn->dst_reg != BPF_REG_10;
	if (insn->imm == BPF_STORE_REL)
		return true;
	if (access_bytes(insn->code) < 4)
		return false;
	if (insn->imm == BPF_CMPXCHG)
		return true;
	if (insn->imm & BPF_FETCH && insn->src_reg == BPF_REG_10)
		return false;
	return insn->imm == BPF_XCHG || op == BPF_ADD || op == BPF_OR || op == BPF_AND ||
	       op == BPF_XOR;
}

bool well_formed(const struct program *program, u32 at)
{
	const struct bpf_insn *insn = &program->insns[at];
	bool writable = insn->dst_reg != BPF_REG_10;
	u8 mode = BPF_MODE(insn->code);

	if (insn->dst_reg > BPF_REG_10 || insn->src_reg > BPF_REG_10)
		return false;
	switch (BPF_CLASS(insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		return writable && well_formed_alu(insn);
	case BPF_LD:
		return writable && insn->code == WIDE_LOAD && !insn->off &&
		       (!insn->src_reg || loads_callback(insn) ||
			(insn->src_reg == BPF_PSEUDO_MAP_IDX_VALUE &&
			 (!insn->imm || (insn->imm == 1 && program->globals_size)))) &&
		       at + 1 < program->count &&
		       !pju_read_integer((const u8 *)(insn + 1), 4, false);
	case BPF_LDX:
		return writable && !insn->imm &&
		       (mode == BPF_MEM || (mode == BPF_MEMSX && access_bytes(insn->code) < 8));
	case BPF_ST:
		return mode == BPF_MEM && !insn->src_reg;
	case BPF_STX:
		return mode == BPF_ATOMIC ? well_formed_atomic(insn) :
					    mode == BPF_MEM && !insn->imm;
	default:
		return well_formed_jump(insn);
	}
}

static bool well_formed_step(const struct sock_filter *step, u32 following)
{
	u16 op = BPF_OP(step->code), size = BPF_SIZE(step->code);

	switch (step->code) {
	case BPF_LD | BPF_IMM:
	case BPF_LDX | BPF_IMM:
	case BPF_LD | BPF_LEN:
	case BPF_LDX | BPF_LEN:
	case BPF_LDX | BPF_B | BPF_MSH:
	case BPF_MISC | BPF_TAX:
	case BPF_MISC | BPF_TXA:
	case BPF_ALU | BPF_NEG:
	case BPF_RET | BPF_K:
	case BPF_RET | BPF_A:
		return true;
	case BPF_LD | BPF_MEM:
	case BPF_LDX | BPF_MEM:
	case BPF_ST:
	case BPF_STX:
		return step->k < BPF_MEMWORDS;
	case BPF_ALU | BPF_DIV | BPF_K:
	case BPF_ALU | BPF_MOD | BPF_K:
		return step->k;
	case BPF_ALU | BPF_LSH | BPF_K:
	case BPF_ALU | BPF_RSH | BPF_K:
		return step->k < 32;
	case GOTO:
		return step->k < following;
	}
	if (step->code == (BPF_LD | BPF_ABS | size) && step->k >= (u32)SKF_AD_OFF)
		return size != BPF_DW && step->k - SKF_AD_OFF < SKF_AD_MAX && step->k % 4 == 0;
	if (step->code == (BPF_LD | BPF_ABS | size) || step->code == (BPF_LD | BPF_IND | size))
		return size != BPF_DW;
	if ((step->code & ~BPF_X) == (BPF_ALU | op))
		return op <= BPF_XOR && op != BPF_NEG;
	return (step->code & ~BPF_X) == (BPF_JMP | op) && op >= BPF_JEQ && op <= BPF_JSET &&
	       step->jt < following && step->jf < following;
}

static bool well_formed_filter(const struct program *program)
{
	u16 unwritten[BPF_MAXINSNS + 1] = { U16_MAX };

	if (program->count > BPF_MAXINSNS ||
	    BPF_CLASS(program->filter[program->count - 1].code) != BPF_RET)
		return false;
	for (u32 at = 0; at < program->count; at++) {
		const struct sock_filter *step = &program->filter[at];
		bool branches = BPF_CLASS(step->code) == BPF_JMP && step->code != GOTO;
		u32 next = at + 1 + (step->code == GOTO ? step->k : 0);
		bool loops = program->extended && step->code == GOTO && next <= at;

		if (!loops && !well_formed_step(step, program->count - at - 1))
			return false;
		if (step->code == BPF_ST || step->code == BPF_STX)
			unwritten[at] &= ~BIT(step->k);
		if ((step->code & ~BPF_LDX) == BPF_MEM && unwritten[at] & BIT(step->k))
			return false;
		if (loops && unwritten[at] & ~unwritten[next]) {
			unwritten[next] |= unwritten[at];
			at = next - 1;
			continue;
		}
		/* Linux takes a return to fall through. */
		unwritten[next + (branches ? step->jt : 0)] |= unwritten[at];
		unwritten[next + (branches ? step->jf : 0)] |= unwritten[at];
	}
	return true;
}

bool well_formed_program(const struct program *program)
{
	if (program->count && program->classic)
		return well_formed_filter(program);
	for (u32 at = 0; at < program->count; at += 1 + (program->insns[at].code == WIDE_LOAD)) {
		u64 target = insn_has_target(&program->insns[at]) ? insn_target(program, at) : 0;

		if (!well_formed(program, at) || target >= program->count ||
		    !program->insns[target].code)
			return false;
	}
	return program->count;
}
