// SPDX-License-Identifier: GPL-2.0
/* Checks that each instruction is one of RFC 9669's, reachable or not. */
#include "ebpf.h"

/* The fields that an instruction gives a meaning to. The others must be zero. */
enum field { DST = BIT(0), SRC = BIT(1), OFF = BIT(2), IMM = BIT(3), WRITES_DST = BIT(4) };

struct validator {
	struct pj_compiler *c;
	const struct pj_ebpf_front *front;
	const struct bpf_insn *insn;
	u32 pc;
};

#define USE_BOOST "load the program into the kernel and use boost"

/* Each check of an opcode returns its fields, or refuses it and returns none. */
#define REFUSE(v, error, ...) (pj_refuse((v)->c, error, (v)->pc, __VA_ARGS__), 0)

static unsigned int no_such_opcode(struct validator *v)
{
	return REFUSE(v, -EINVAL, "unknown opcode 0x%02x", v->insn->code);
}

static unsigned int check_arithmetic(struct validator *v)
{
	const struct bpf_insn *insn = v->insn;
	bool wide = BPF_CLASS(insn->code) == BPF_ALU64, by_register = BPF_SRC(insn->code) == BPF_X;
	unsigned int fields = DST | WRITES_DST | (by_register ? SRC : IMM);

	switch (BPF_OP(insn->code)) {
	case BPF_NEG:
		return by_register ? no_such_opcode(v) : DST | WRITES_DST;
	case BPF_END:
		if (wide && by_register)
			return no_such_opcode(v);
		if (insn->imm != 16 && insn->imm != 32 && insn->imm != 64)
			return REFUSE(v, -EINVAL, "a byte swap of %d bits", insn->imm);
		return DST | WRITES_DST | IMM;
	case BPF_DIV:
	case BPF_MOD:
		return fields | (insn->off == 1 ? OFF : 0);
	case BPF_MOV:
		if (by_register && (insn->off == 8 || insn->off == 16 || (wide && insn->off == 32)))
			fields |= OFF;
		return fields;
	default:
		return BPF_OP(insn->code) > BPF_END ? no_such_opcode(v) : fields;
	}
}

static unsigned int check_call(struct validator *v)
{
	const struct bpf_insn *insn = v->insn;

	if (pj_is_trap(insn) && v->front->has_traps)
		return SRC | IMM;
	if (insn->src_reg == BPF_PSEUDO_KFUNC_CALL)
		return REFUSE(v, -EOPNOTSUPP, "calls to kernel functions are not supported");
	if (pj_is_local_call(insn) && v->front->has_stack_depths && insn->off >= 0)
		return SRC | IMM | OFF;
	/* An unexpected field is the simpler error, and check_fields() reports it. */
	if (insn->src_reg || insn->dst_reg || insn->off)
		return IMM | (insn->src_reg == BPF_PSEUDO_CALL ? SRC : 0);
	if (v->front->has_helper && !v->front->has_helper(insn->imm))
		return REFUSE(v, -EOPNOTSUPP, "helper %d is not available; " USE_BOOST, insn->imm);
	return IMM;
}

static unsigned int check_jump(struct validator *v)
{
	u8 code = v->insn->code;

	switch (code) {
	case BPF_JMP | BPF_JA:
		return OFF;
	case BPF_JMP32 | BPF_JA:
		return IMM;
	case BPF_JMP | BPF_EXIT:
		return 0;
	case BPF_JMP | BPF_CALL:
		return check_call(v);
	case PJ_VERIFIED_TAIL_CALL:
		if (!v->c->request->boost)
			break;
		return v->insn->src_reg == PJ_IN_SUBPROGRAM ? SRC | OFF : 0;
	case BPF_JMP | BPF_CALL | BPF_X:
		return REFUSE(v, -EINVAL, "a call through a register (callx) is outside RFC 9669");
	}
	if (BPF_OP(code) == BPF_JA || BPF_OP(code) == BPF_CALL || BPF_OP(code) == BPF_EXIT ||
	    BPF_OP(code) > BPF_JSLE)
		return no_such_opcode(v);
	return DST | OFF | (BPF_SRC(code) == BPF_X ? SRC : IMM);
}

static bool has_second_half(const struct validator *v)
{
	const struct bpf_insn *second = v->insn + 1;

	if (v->pc + 1 == v->c->request->count)
		return false;
	return !second->code && !second->dst_reg && !second->src_reg && !second->off;
}

static bool points_to_data(const struct validator *v)
{
	return v->insn->src_reg == BPF_PSEUDO_MAP_IDX_VALUE &&
	       pj_data_region(v->c->request, v->insn->imm);
}

static unsigned int check_wide_load(struct validator *v)
{
	const struct bpf_insn *insn = v->insn;

	if (BPF_MODE(insn->code) == BPF_ABS || BPF_MODE(insn->code) == BPF_IND)
		return REFUSE(v, -EOPNOTSUPP, "legacy packet loads are not supported");
	if (insn->code != PJ_WIDE_LOAD)
		return no_such_opcode(v);
	if (!has_second_half(v))
		return REFUSE(v, -EINVAL, "a 64-bit load lacks its second half");
	if (pj_loads_callback(insn) && v->front->has_stack_depths && insn->off >= 0)
		return DST | WRITES_DST | SRC | IMM | OFF;
	if (insn->src_reg && !points_to_data(v))
		return REFUSE(v, -EOPNOTSUPP, "refers to a map or a kernel address; " USE_BOOST);
	return DST | WRITES_DST | SRC | IMM;
}

static unsigned int check_atomic(struct validator *v)
{
	const struct bpf_insn *insn = v->insn;
	int op = insn->imm & ~BPF_FETCH;

	if (BPF_CLASS(insn->code) != BPF_STX)
		return no_such_opcode(v);
	if (insn->imm == BPF_LOAD_ACQ || insn->imm == BPF_STORE_REL)
		return DST | SRC | OFF | IMM;
	if (pj_access_size(insn->code) < 4)
		return no_such_opcode(v);
	if (op != BPF_ADD && op != BPF_OR && op != BPF_AND && op != BPF_XOR &&
	    insn->imm != BPF_XCHG && insn->imm != BPF_CMPXCHG)
		return REFUSE(v, -EINVAL, "unknown atomic operation 0x%x", insn->imm);
	if (insn->imm & BPF_FETCH && insn->imm != BPF_CMPXCHG && insn->src_reg == BPF_REG_10)
		return REFUSE(v, -EINVAL, "r10 is read-only");
	return DST | SRC | OFF | IMM;
}

static unsigned int check_access(struct validator *v)
{
	const struct bpf_insn *insn = v->insn;
	bool load = BPF_CLASS(insn->code) == BPF_LDX || pj_is_load_acquire(insn);
	int size = pj_access_size(insn->code);
	unsigned int fields = DST | OFF | (BPF_CLASS(insn->code) == BPF_ST ? IMM : SRC);

	if (BPF_MODE(insn->code) == BPF_ATOMIC)
		fields = check_atomic(v);
	else if (BPF_MODE(insn->code) != BPF_MEM &&
		 (BPF_MODE(insn->code) != BPF_MEMSX || !load || size == 8))
		return no_such_opcode(v);
	if ((load ? insn->src_reg : insn->dst_reg) == BPF_REG_10 &&
	    (insn->off < -v->front->frame_size || insn->off + size > 0))
		return REFUSE(v, -EINVAL, "%d bytes at r10%+d lie outside the %d-byte stack frame",
			      size, insn->off, v->front->frame_size);
	return fields | (load ? WRITES_DST : 0);
}

static unsigned int check_opcode(struct validator *v)
{
	if (v->front->has_private_forms &&
	    (pj_is_private_load(v->insn) || pj_is_per_cpu_move(v->insn) ||
	     pj_is_kfunc_call(v->insn)))
		return DST | WRITES_DST | SRC | OFF | IMM;
	switch (BPF_CLASS(v->insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		return check_arithmetic(v);
	case BPF_JMP:
	case BPF_JMP32:
		return check_jump(v);
	case BPF_LD:
		return check_wide_load(v);
	default:
		return check_access(v);
	}
}

/* The name of the first field that is set but is not among @fields, or NULL. */
static const char *unexpected_field(const struct bpf_insn *insn, unsigned int fields)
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

static void check_fields(struct validator *v, unsigned int fields)
{
	const struct bpf_insn *insn = v->insn;
	unsigned int highest = max_t(u8, insn->dst_reg, insn->src_reg);
	const char *unexpected = unexpected_field(insn, fields);

	if (unexpected)
		pj_refuse(v->c, -EINVAL, v->pc, "opcode 0x%02x has an invalid %s field", insn->code,
			  unexpected);
	else if (highest > v->front->last_register)
		pj_refuse(v->c, -EINVAL, v->pc, "there is no register r%u", highest);
	else if (fields & WRITES_DST && insn->dst_reg == BPF_REG_10)
		pj_refuse(v->c, -EINVAL, v->pc, "r10 is read-only");
}

static void check_target(struct validator *v, bool *is_target)
{
	const struct pj_request *request = v->c->request;
	s64 target = pj_target_of(v->insn, v->pc);

	if (target < 0 || target >= request->count)
		pj_refuse(v->c, -EINVAL, v->pc, "goes to %lld, outside the program", target);
	else if (target && request->insns[target - 1].code == PJ_WIDE_LOAD)
		pj_refuse(v->c, -EINVAL, v->pc, "goes into the middle of a 64-bit load");
	else
		is_target[target] = true;
}

/*
 * Also sets @is_target for each instruction that a jump or a call leads to. Returns true if
 * there is a local call or a callback.
 */
bool pj_validate_ebpf(struct pj_compiler *c, bool *is_target)
{
	struct validator v = { c, pj_ebpf_front(c) };
	bool has_calls = false;

	for (; v.pc < c->request->count && pj_work(c, 1); v.pc++) {
		v.insn = &c->request->insns[v.pc];
		check_fields(&v, check_opcode(&v));
		if (pj_has_target(v.insn) || pj_loads_callback(v.insn))
			check_target(&v, is_target);
		has_calls |= pj_is_local_call(v.insn) || pj_loads_callback(v.insn);
		v.pc += v.insn->code == PJ_WIDE_LOAD;
	}
	return has_calls;
}
