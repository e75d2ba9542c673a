// SPDX-License-Identifier: GPL-2.0
/*
 * Translates eBPF into SSA. Registers are 64-bit variables that start as zero,
 * so a program can never see what the kernel left in one.
 */
#include "front.h"
#include "passes.h"

#define SAVED_REGS	4		/* r6 to r9 */

/* The variables past the registers keep each caller's saved ones. This is the first for @depth. */
static unsigned int save_area(unsigned int depth)
{
	return PJ_EXTRA_REG + 1 + SAVED_REGS * depth;
}

static struct pj_node *get(struct pj_variables *regs, unsigned int reg, unsigned int bits)
{
	struct pj_compiler *c = regs->c;

	if (reg == BPF_REG_10)
		return pj_resize(c, pj_frame_pointer(c, c->frame), bits);
	return pj_resize(c, regs->now[reg], bits);
}

/* Folding may later hide where a function's objects start. */
static struct pj_node *note_address(struct pj_compiler *c, struct pj_node *value)
{
	const struct pj_fact *f = &value->fact;
	struct pj_frame *frame;

	if (f->base >= PJ_FRAME_REGION && f->low == f->high) {
		frame = c->frames[f->base - PJ_FRAME_REGION];
		if (f->low >= frame->bottom)
			frame->named = min_t(s64, frame->named, f->low);
	}
	return value;
}

static void set(struct pj_variables *regs, unsigned int reg, struct pj_node *value)
{
	regs->now[reg] = note_address(regs->c, pj_resize(regs->c, value, 64));
}

static void clear(struct pj_variables *regs, unsigned int first, unsigned int last)
{
	while (first <= last)
		regs->now[first++] = pj_const(regs->c, 64, 0);
}

static struct pj_node *operand(struct pj_variables *regs, const struct bpf_insn *insn,
			       unsigned int bits)
{
	if (BPF_SRC(insn->code) == BPF_X)
		return get(regs, insn->src_reg, bits);
	return pj_const(regs->c, bits, insn->imm);
}

static struct pj_node *byte_order(struct pj_variables *regs, const struct bpf_insn *insn)
{
	struct pj_node *value = get(regs, insn->dst_reg, insn->imm == 64 ? 64 : 32);
	struct pj_compiler *c = regs->c;

	if (BPF_CLASS(insn->code) == BPF_ALU64 ||
	    (BPF_SRC(insn->code) == BPF_TO_BE) != c->target->big_endian)
		return pj_swap_bytes(c, value, insn->imm / 8);
	return pj_build_imm(c, PJ_AND, value, pj_mask(insn->imm));
}

static struct pj_node *arithmetic(struct pj_variables *regs, const struct bpf_insn *insn)
{
	unsigned int bits = BPF_CLASS(insn->code) == BPF_ALU64 ? 64 : 32;
	enum pj_op op = pj_alu_op(insn->code);
	struct pj_compiler *c = regs->c;
	struct pj_node *value;

	switch (BPF_OP(insn->code)) {
	case BPF_END:
		return byte_order(regs, insn);
	case BPF_NEG:
		value = get(regs, insn->dst_reg, bits);
		return pj_build(c, PJ_SUB, pj_const(c, bits, 0), value);
	case BPF_MOV:
		if (!insn->off)
			return operand(regs, insn, bits);
		value = pj_sign_extend(c, operand(regs, insn, 32), insn->off);
		return bits == 64 ? pj_build(c, PJ_SEXT, value, NULL) : value;
	}
	/* An offset marks a division as signed. */
	if (insn->off)
		op = op == PJ_UDIV ? PJ_SDIV : PJ_SMOD;
	value = get(regs, insn->dst_reg, bits);
	return pj_arithmetic(c, op, value, operand(regs, insn, bits));
}

static struct pj_node *wide_load(struct pj_compiler *c, const struct bpf_insn *insn)
{
	struct pj_node *constants;

	if (!insn->src_reg)
		return pj_const(c, 64, (u64)(u32)insn[1].imm << 32 | (u32)insn[0].imm);
	constants = pj_floating(c, PJ_CONSTANTS, c->word_bits, 0);
	return pj_build_imm(c, PJ_ADD, pj_resize(c, constants, 64), insn[1].imm);
}

static struct pj_node *address(struct pj_variables *regs, unsigned int reg, s16 offset)
{
	return note_address(regs->c, pj_build_imm(regs->c, PJ_ADD, get(regs, reg, 64), offset));
}

/* Where the CPU needs it, the kernel's verifier has checked each access's alignment. */
static unsigned int access_flags(const struct pj_compiler *c)
{
	return c->request->door == PJ_DOOR_BOOST ? PJ_ALIGNED : 0;
}

static struct pj_node *load(struct pj_variables *regs, const struct bpf_insn *insn)
{
	bool extends = BPF_MODE(insn->code) == BPF_MEMSX;
	unsigned int size = pj_access_size(insn->code);
	unsigned int flags = extends && size < 4 ? PJ_SIGN_EXTENDS : 0;
	struct pj_node *value;

	flags |= regs->c->request->door == PJ_DOOR_RAW ? PJ_UNVERIFIED | PJ_PRIVATE : PJ_ALIGNED;
	value = pj_load(regs->c, address(regs, insn->src_reg, insn->off), size, flags);
	return extends ? pj_build(regs->c, PJ_SEXT, value, NULL) : value;
}

static struct pj_node *atomic(struct pj_compiler *c, const struct bpf_insn *insn,
			      struct pj_node *where, struct pj_node *value,
			      struct pj_node *expected)
{
	unsigned int size = pj_access_size(insn->code);
	struct pj_node *n = pj_new_node(c, PJ_ATOMIC, pj_bits_for_size(size));

	pj_set_args(n, where, value, expected);
	n->size = size;
	n->imm = insn->imm;
	return pj_finish(c, n);
}

static void load_acquire(struct pj_variables *regs, const struct bpf_insn *insn)
{
	struct pj_node *where = address(regs, insn->src_reg, insn->off);

	set(regs, insn->dst_reg, atomic(regs->c, insn, where, NULL, NULL));
}

static void store(struct pj_variables *regs, const struct bpf_insn *insn)
{
	struct pj_node *where = address(regs, insn->dst_reg, insn->off), *value, *old;
	unsigned int size = pj_access_size(insn->code), bits = pj_bits_for_size(size);
	struct pj_compiler *c = regs->c;
	bool compares = insn->imm == BPF_CMPXCHG;

	if (BPF_CLASS(insn->code) == BPF_ST)
		value = pj_const(c, bits, insn->imm);
	else
		value = get(regs, insn->src_reg, bits);
	if (BPF_MODE(insn->code) != BPF_ATOMIC) {
		pj_store(c, where, size, value)->flags = access_flags(c);
		return;
	}
	old = atomic(c, insn, where, value, compares ? get(regs, BPF_REG_0, bits) : NULL);
	if (insn->imm & BPF_FETCH)
		set(regs, compares ? BPF_REG_0 : insn->src_reg, old);
}

static void call_helper(struct pj_variables *regs, const struct bpf_insn *insn)
{
	const struct pj_request *request = regs->c->request;
	struct pj_node *args[5] = {}, *call;
	struct pj_compiler *c = regs->c;
	unsigned int bits;

	if (request->door == PJ_DOOR_BOOST) {
		const struct pj_callee *callee = &request->boost->callees[insn->imm];

		for (unsigned int i = 0; i < ARRAY_SIZE(args); i++) {
			if (callee->arg_bits[i])
				args[i] = get(regs, BPF_REG_1 + i, callee->arg_bits[i]);
		}
		call = pj_call(c, callee->address, args, ARRAY_SIZE(args));
		call->callee = callee;
		bits = callee->result_bits == 32 ? 32 : 64;
	} else {
		call = pj_call(c, request->routines[pj_helper_routine(insn->imm)], args, 0);
		bits = insn->imm == BPF_FUNC_ktime_get_ns ? 64 : 32;
	}
	set(regs, BPF_REG_0, pj_resize(c, call, bits));
	clear(regs, BPF_REG_1, BPF_REG_5);
}

/* Starts the frame of the function that @b leads to. */
static void enter(struct pj_compiler *c, const struct pj_block *b)
{
	pj_effect(c, PJ_ENTER, NULL, NULL)->frame = b->out[0].to->body.last->frame;
}

static void call_function(struct pj_variables *regs, const struct pj_block *b)
{
	unsigned int save = save_area(regs->c->frame->depth);

	memcpy(regs->now + save, regs->now + BPF_REG_6, SAVED_REGS * sizeof(*regs->now));
	clear(regs, BPF_REG_0, BPF_REG_0);
	clear(regs, BPF_REG_6, BPF_REG_9);
	enter(regs->c, b);
}

static struct pj_node *final_result(struct pj_variables *regs)
{
	const struct pj_request *request = regs->c->request;
	struct pj_node *r0 = get(regs, BPF_REG_0, request->door == PJ_DOOR_RAW ? 64 : 32);

	if (!request->result_bits)
		return r0;
	return pj_build_imm(regs->c, PJ_AND, r0, BIT_ULL(request->result_bits) - 1);
}

static void leave_function(struct pj_variables *regs, struct pj_block *b)
{
	struct pj_compiler *c = regs->c;
	unsigned int save;

	if (!c->frame->caller) {
		pj_end_with(b, PJ_RETURN, final_result(regs));
		return;
	}
	save = save_area(c->frame->caller->depth);
	memcpy(regs->now + BPF_REG_6, regs->now + save, SAVED_REGS * sizeof(*regs->now));
	clear(regs, BPF_REG_1, BPF_REG_5);
	for (unsigned int i = 0; i < SAVED_REGS; i++)
		regs->now[save + i] = NULL;
}

static void trap(struct pj_compiler *c, struct pj_block *b)
{
	pj_guard(c, pj_const(c, 32, 1), PJ_FAULT_TRAP);
	pj_end_with(b, PJ_RETURN, pj_const(c, 64, 0));
}

static void jump(struct pj_variables *regs, const struct bpf_insn *insn, struct pj_block *b)
{
	unsigned int bits = BPF_CLASS(insn->code) == BPF_JMP ? 64 : 32;
	struct pj_node *left, *right;

	if (pj_is_local_call(insn)) {
		call_function(regs, b);
	} else if (pj_is_trap(insn)) {
		trap(regs->c, b);
	} else if (BPF_OP(insn->code) == BPF_CALL) {
		call_helper(regs, insn);
	} else if (BPF_OP(insn->code) == BPF_EXIT) {
		leave_function(regs, b);
	} else if (BPF_OP(insn->code) != BPF_JA) {
		left = get(regs, insn->dst_reg, bits);
		right = operand(regs, insn, bits);
		pj_end_with(b, PJ_BRANCH, pj_jump_test(regs->c, insn->code, left, right));
	}
}

static void translate(struct pj_variables *regs, struct pj_block *b)
{
	struct pj_compiler *c = regs->c;
	struct pj_node *end = b->body.last;
	u32 stop = end->insn + b->length;

	for (; c->insn < stop && pj_work(c, 1); c->insn++) {
		const struct bpf_insn *insn = &c->request->insns[c->insn];

		end->insn = c->insn;
		switch (BPF_CLASS(insn->code)) {
		case BPF_ALU:
		case BPF_ALU64:
			set(regs, insn->dst_reg, arithmetic(regs, insn));
			break;
		case BPF_LD:
			set(regs, insn->dst_reg, wide_load(c, insn));
			c->insn++;
			break;
		case BPF_LDX:
			set(regs, insn->dst_reg, load(regs, insn));
			break;
		case BPF_ST:
		case BPF_STX:
			if (pj_is_load_acquire(insn))
				load_acquire(regs, insn);
			else
				store(regs, insn);
			break;
		default:
			jump(regs, insn, b);
		}
	}
}

static void start(struct pj_variables *regs)
{
	struct pj_compiler *c = regs->c;
	bool raw = c->request->door == PJ_DOOR_RAW;
	struct pj_node *first = raw ? pj_raw_argument(c, 0) : pj_argument(c, 0);
	struct pj_node *second = raw ? pj_raw_argument(c, 1) : pj_const(c, 64, 0);

	pj_seek_end(c, c->entry);
	c->insn = PJ_NO_INSN;
	clear(regs, BPF_REG_0, PJ_EXTRA_REG);
	set(regs, BPF_REG_1, first);
	set(regs, BPF_REG_2, second);
	enter(c, c->entry);
}

static void translate_block(struct pj_variables *regs, struct pj_block *b)
{
	if (b == regs->c->entry)
		start(regs);
	else
		translate(regs, b);
}

void pj_read_ebpf(struct pj_compiler *c)
{
	struct pj_variables regs = { .c = c };

	pj_validate_ebpf(c);
	pj_inline_ebpf(c);
	regs.count = save_area(c->call_depth - 1);
	pj_translate_blocks(&regs, translate_block);
}
