// SPDX-License-Identifier: GPL-2.0
/* Checks that each instruction is one of RFC 9669's, reachable or not. */
#include "ebpf.h"

/* The fields that an instruction gives a meaning to. The others must be zero. */
enum field { DST = BIT(0), SRC = BIT(1), OFF = BIT(2), IMM = BIT(3), WRITES_DST = BIT(4) };

struct check {
	struct pj_compiler *c;
	const struct pj_ebpf_front *front;
	const struct bpf_insn *insn;
	u32 pc;
};

#define USE_BOOST "load the program into the kernel and use boost"

/* Each check of an opcode returns its fields, or refuses it and returns none. */
#define REFUSE(k, error, ...) (pj_refuse((k)->c, error, (k)->pc, __VA_ARGS__), 0)

static unsigned int no_such_opcode(struct check *k)
{
	return REFUSE(k, -EINVAL, "unknown opcode 0x%02x", k->insn->code);
}

static unsigned int check_arithmetic(struct check *k)
{
	const struct bpf_insn *insn = k->insn;
	bool wide = BPF_CLASS(insn->code) == BPF_ALU64, by_register = BPF_SRC(insn->code) == BPF_X;
	unsigned int fields = DST | WRITES_DST | (by_register ? SRC : IMM);

	switch (BPF_OP(insn->code)) {
	case BPF_NEG:
		return by_register ? no_such_opcode(k) : DST | WRITES_DST;
	case BPF_END:
		if (wide && by_register)
			return no_such_opcode(k);
		if (insn->imm != 16 && insn->imm != 32 && insn->imm != 64)
			return REFUSE(k, -EINVAL, "a byte swap of %d bits", insn->imm);
		return DST | WRITES_DST | IMM;
	case BPF_DIV:
	case BPF_MOD:
		return fields | (insn->off == 1 ? OFF : 0);
	case BPF_MOV:
		if (by_register && (insn->off == 8 || insn->off == 16 || (wide && insn->off == 32)))
			fields |= OFF;
		return fields;
	default:
		return BPF_OP(insn->code) > BPF_END ? no_such_opcode(k) : fields;
	}
}

static unsigned int check_call(struct check *k)
{
	const struct bpf_insn *insn = k->insn;

	if (pj_is_trap(insn) && k->front->has_traps)
		return SRC | IMM;
	if (insn->src_reg == BPF_PSEUDO_KFUNC_CALL)
		return REFUSE(k, -EOPNOTSUPP, "calls to kernel functions are not supported");
	if (pj_is_local_call(insn) && k->front->has_stack_depths && insn->off >= 0)
		return SRC | IMM | OFF;
	/* A stray field is the plainer fault, and is reported next. */
	if (insn->src_reg || insn->dst_reg || insn->off)
		return IMM | (insn->src_reg == BPF_PSEUDO_CALL ? SRC : 0);
	if (k->front->has_helper && !k->front->has_helper(k->c, insn->imm))
		return REFUSE(k, -EOPNOTSUPP, "helper %d is not available; " USE_BOOST, insn->imm);
	return IMM;
}

static unsigned int check_jump(struct check *k)
{
	u8 code = k->insn->code;

	switch (code) {
	case BPF_JMP | BPF_JA:
		return OFF;
	case BPF_JMP32 | BPF_JA:
		return IMM;
	case BPF_JMP | BPF_EXIT:
		return 0;
	case BPF_JMP | BPF_CALL:
		return check_call(k);
	case BPF_JMP | BPF_CALL | BPF_X:
		return REFUSE(k, -EINVAL, "a call through a register (callx) is outside RFC 9669");
	}
	if (BPF_OP(code) == BPF_JA || BPF_OP(code) == BPF_CALL || BPF_OP(code) == BPF_EXIT ||
	    BPF_OP(code) > BPF_JSLE)
		return no_such_opcode(k);
	return DST | OFF | (BPF_SRC(code) == BPF_X ? SRC : IMM);
}

static bool has_second_half(const struct check *k)
{
	const struct bpf_insn *second = k->insn + 1;

	if (k->pc + 1 == k->c->request->count)
		return false;
	return !second->code && !second->dst_reg && !second->src_reg && !second->off;
}

static bool points_to_constants(const struct check *k)
{
	return k->insn->src_reg == BPF_PSEUDO_MAP_IDX_VALUE && !k->insn->imm &&
	       k->c->request->constants_size;
}

static unsigned int check_wide_load(struct check *k)
{
	const struct bpf_insn *insn = k->insn;

	if (BPF_MODE(insn->code) == BPF_ABS || BPF_MODE(insn->code) == BPF_IND)
		return REFUSE(k, -EOPNOTSUPP, "legacy packet loads are not supported");
	if (insn->code != PJ_WIDE_LOAD)
		return no_such_opcode(k);
	if (!has_second_half(k))
		return REFUSE(k, -EINVAL, "a 64-bit load lacks its second half");
	if (insn->src_reg && !points_to_constants(k))
		return REFUSE(k, -EOPNOTSUPP, "refers to a map or a kernel address; " USE_BOOST);
	return DST | WRITES_DST | SRC | IMM;
}

static unsigned int check_atomic(struct check *k)
{
	const struct bpf_insn *insn = k->insn;
	int op = insn->imm & ~BPF_FETCH;

	if (BPF_CLASS(insn->code) != BPF_STX)
		return no_such_opcode(k);
	if (insn->imm == BPF_LOAD_ACQ || insn->imm == BPF_STORE_REL)
		return DST | SRC | OFF | IMM;
	if (pj_access_size(insn->code) < 4)
		return no_such_opcode(k);
	if (op != BPF_ADD && op != BPF_OR && op != BPF_AND && op != BPF_XOR &&
	    insn->imm != BPF_XCHG && insn->imm != BPF_CMPXCHG)
		return REFUSE(k, -EINVAL, "unknown atomic operation 0x%x", insn->imm);
	if (insn->imm & BPF_FETCH && insn->imm != BPF_CMPXCHG && insn->src_reg == BPF_REG_10)
		return REFUSE(k, -EINVAL, "r10 is read-only");
	return DST | SRC | OFF | IMM;
}

static unsigned int check_access(struct check *k)
{
	const struct bpf_insn *insn = k->insn;
	bool load = BPF_CLASS(insn->code) == BPF_LDX || pj_is_load_acquire(insn);
	int size = pj_access_size(insn->code);
	unsigned int fields = DST | OFF | (BPF_CLASS(insn->code) == BPF_ST ? IMM : SRC);

	if (BPF_MODE(insn->code) == BPF_ATOMIC)
		fields = check_atomic(k);
	else if (BPF_MODE(insn->code) != BPF_MEM &&
		 (BPF_MODE(insn->code) != BPF_MEMSX || !load || size == 8))
		return no_such_opcode(k);
	if ((load ? insn->src_reg : insn->dst_reg) == BPF_REG_10 &&
	    (insn->off < -k->front->frame_size || insn->off + size > 0))
		return REFUSE(k, -EINVAL, "%d bytes at r10%+d lie outside the %d-byte stack frame",
			      size, insn->off, k->front->frame_size);
	return fields | (load ? WRITES_DST : 0);
}

static unsigned int check_opcode(struct check *k)
{
	switch (BPF_CLASS(k->insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		return check_arithmetic(k);
	case BPF_JMP:
	case BPF_JMP32:
		return check_jump(k);
	case BPF_LD:
		return check_wide_load(k);
	default:
		return check_access(k);
	}
}

/* The name of the first field that is set but is not among @fields, or NULL. */
static const char *stray_field(const struct bpf_insn *insn, unsigned int fields)
{
	if (insn->dst_reg && !(fields & DST))
		return "destination register";
	if (insn->src_reg && !(fields & SRC))
		return "source register";
	if (insn->off && !(fields & OFF))
		return "offset";
	if (insn->imm && !(fields & IMM))
		return "immediate";
	return NULL;
}

static void check_fields(struct check *k, unsigned int fields)
{
	const struct bpf_insn *insn = k->insn;
	unsigned int highest = max_t(u8, insn->dst_reg, insn->src_reg);
	const char *stray = stray_field(insn, fields);

	if (stray)
		pj_refuse(k->c, -EINVAL, k->pc, "opcode 0x%02x has an invalid %s field", insn->code,
			  stray);
	else if (highest > k->front->last_register)
		pj_refuse(k->c, -EINVAL, k->pc, "there is no register r%u", highest);
	else if (fields & WRITES_DST && insn->dst_reg == BPF_REG_10)
		pj_refuse(k->c, -EINVAL, k->pc, "r10 is read-only");
}

static void check_target(struct check *k, bool *is_target)
{
	const struct pj_request *request = k->c->request;
	s64 target = pj_target_of(k->insn, k->pc);

	if (target < 0 || target >= request->count)
		pj_refuse(k->c, -EINVAL, k->pc, "goes to %lld, outside the program", target);
	else if (target && request->insns[target - 1].code == PJ_WIDE_LOAD)
		pj_refuse(k->c, -EINVAL, k->pc, "goes into the middle of a 64-bit load");
	else
		is_target[target] = true;
}

/* Also marks each instruction that @is_target of a jump or a call. */
void pj_validate_ebpf(struct pj_compiler *c, bool *is_target)
{
	struct check k = { c, pj_ebpf_front(c) };

	for (; k.pc < c->request->count && pj_work(c, 1); k.pc++) {
		k.insn = &c->request->insns[k.pc];
		check_fields(&k, check_opcode(&k));
		if (pj_has_target(k.insn))
			check_target(&k, is_target);
		if (k.insn->code == PJ_WIDE_LOAD)
			k.pc++;
	}
}
