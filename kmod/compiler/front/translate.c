// SPDX-License-Identifier: GPL-2.0
/*
 * Translates a function's eBPF into SSA. Registers start as zero, so a program can
 * never see what the kernel left in one. A register that holds a 32-bit value is
 * extended only where all 64 bits are read.
 */
#include "ebpf.h"

#define SAVED_REGS	4		/* r6 to r9 */

struct registers {
	struct pj_variables vars;
	struct pj_compiler *c;
	struct pj_map frames;		/* by block id */
	struct pj_node *(*saved)[SAVED_REGS];	/* by frame index: its caller's */
};

static struct pj_node *get(struct registers *regs, unsigned int reg, unsigned int bits)
{
	struct pj_compiler *c = regs->c;

	if (reg == BPF_REG_10)
		return pj_resize(c, pj_frame_pointer(c, c->builder.frame), bits);
	return pj_resize(c, regs->vars.defs[reg], bits);
}

/* Records a constant frame offset now, as folding may later hide where an object starts. */
static struct pj_node *note_address(struct pj_compiler *c, struct pj_node *value)
{
	const struct pj_known *k = &value->known;
	struct pj_frame *frame;

	if (k->base >= PJ_FRAME_REGION && k->low == k->high) {
		frame = c->graph.frames[k->base - PJ_FRAME_REGION];
		if (k->low >= frame->bottom)
			frame->lowest_named = min_t(s64, frame->lowest_named, k->low);
	}
	return value;
}

static void set(struct registers *regs, unsigned int reg, struct pj_node *value)
{
	if (pj_is_zero_extended(value))
		value = pj_resize(regs->c, value, 32);
	regs->vars.defs[reg] = note_address(regs->c, value);
}

static void clear(struct registers *regs, unsigned int first, unsigned int last)
{
	while (first <= last)
		regs->vars.defs[first++] = pj_const(regs->c, 32, 0);
}

static struct pj_node *operand(struct registers *regs, const struct bpf_insn *insn,
			       unsigned int bits)
{
	if (BPF_SRC(insn->code) == BPF_X)
		return get(regs, insn->src_reg, bits);
	return pj_const(regs->c, bits, insn->imm);
}

static struct pj_node *byte_order(struct registers *regs, const struct bpf_insn *insn)
{
	struct pj_node *value = get(regs, insn->dst_reg, insn->imm == 64 ? 64 : 32);
	struct pj_compiler *c = regs->c;

	if (BPF_CLASS(insn->code) == BPF_ALU64 ||
	    (BPF_SRC(insn->code) == BPF_TO_BE) != c->target->big_endian)
		return pj_swap_bytes(c, value, insn->imm / 8);
	return pj_build_imm(c, PJ_AND, value, pj_mask(insn->imm));
}

static struct pj_node *arithmetic(struct registers *regs, const struct bpf_insn *insn)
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
		if (insn->off == PJ_PER_CPU_MOVE)
			return pj_per_cpu_move(c, operand(regs, insn, 64));
		value = pj_sign_extend(c, operand(regs, insn, 32), insn->off);
		return bits == 64 ? pj_build(c, PJ_SEXT, value, NULL) : value;
	}
	/* An offset marks a division as signed. */
	if (insn->off)
		op = op == PJ_UDIV ? PJ_SDIV : PJ_SMOD;
	value = get(regs, insn->dst_reg, bits);
	return pj_arithmetic(c, op, value, operand(regs, insn, bits));
}

static struct pj_node *function_address(struct pj_compiler *c, struct pj_function *function)
{
	struct pj_node *n = pj_new_node(c, PJ_FUNCTION, c->word_bits);

	n->function = function;
	return pj_finish(c, n);
}

static struct pj_node *wide_load(struct pj_compiler *c, const struct bpf_insn *insn)
{
	struct pj_node *data;

	if (pj_loads_callback(insn))
		return function_address(c, pj_callee_at(c, c->builder.insn)->callback);
	if (!insn->src_reg)
		return pj_const(c, 64, (u64)(u32)insn[1].imm << 32 | (u32)insn[0].imm);
	data = pj_data_pointer(c, pj_data_region(c->request, insn->imm));
	return pj_build_imm(c, PJ_ADD, pj_resize(c, data, 64), insn[1].imm);
}

static struct pj_node *address(struct registers *regs, unsigned int reg, s16 offset)
{
	return note_address(regs->c, pj_build_imm(regs->c, PJ_ADD, get(regs, reg, 64), offset));
}

static struct pj_node *atomic(struct pj_compiler *c, const struct bpf_insn *insn,
			      struct pj_node *where, struct pj_node *value,
			      struct pj_node *expected)
{
	unsigned int size = pj_access_size(insn->code);
	struct pj_node *n = pj_new_node(c, PJ_ATOMIC, pj_bits_for_size(size));

	pj_set_args(c, n, where, value);
	pj_set_arg(c, n, 2, expected);
	n->access = (struct pj_access){ c->builder.frame, size, .operation = insn->imm };
	n->access.flags = pj_is_load_acquire(insn) ? PJ_READ_ONLY : 0;
	return pj_finish(c, n);
}

static struct pj_node *load(struct registers *regs, const struct bpf_insn *insn)
{
	struct pj_node *where = address(regs, insn->src_reg, insn->off), *value;
	bool extends = BPF_MODE(insn->code) == BPF_MEMSX;
	unsigned int size = pj_access_size(insn->code);
	struct pj_compiler *c = regs->c;
	unsigned int flags = pj_ebpf_front(c)->access_flags;

	if (pj_is_load_acquire(insn))
		return atomic(c, insn, where, NULL, NULL);
	if (pj_is_private_load(insn))
		return pj_private_load(c, insn->code, where);
	if (extends && size < 4)
		flags |= PJ_SIGN_EXTENDS;
	value = pj_load(c, where, size, flags);
	/* Until it is verified, even a load whose result is unused may fail. */
	value->pinned = value->block && c->front->traits & PJ_UNSAFE_ACCESSES;
	return extends ? pj_build(c, PJ_SEXT, value, NULL) : value;
}

static void store(struct registers *regs, const struct bpf_insn *insn)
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
		pj_store(c, where, size, value)->access.flags = pj_ebpf_front(c)->access_flags;
		return;
	}
	old = atomic(c, insn, where, value, compares ? get(regs, BPF_REG_0, bits) : NULL);
	if (insn->imm & BPF_FETCH)
		set(regs, compares ? BPF_REG_0 : insn->src_reg, old);
}

/* Starts the frame of the function that @b leads to. */
static void enter(struct registers *regs, const struct pj_block *b)
{
	struct pj_frame *frame = pj_map_get(&regs->frames, b->out[0].to->id);

	memcpy(regs->saved[frame->index], regs->vars.defs + BPF_REG_6, sizeof(*regs->saved));
	clear(regs, BPF_REG_0, BPF_REG_0);
	clear(regs, BPF_REG_6, BPF_REG_9);
	pj_effect(regs->c, PJ_ENTER, NULL, NULL)->frame = frame;
}

/* Returns r0. The callee has been compiled, so it is known what it needs. */
static struct pj_node *local_call(struct registers *regs, struct pj_function *callee)
{
	struct pj_node *args[PJ_LOCAL_PARAMETERS] = {}, *result, *status;
	struct pj_compiler *c = regs->c;

	for (unsigned int reg = BPF_REG_1; reg <= BPF_REG_5; reg++)
		args[reg] = get(regs, reg, 64);
	args[PJ_BUFFER_PARAMETER] = c->graph.buffer;
	args[PJ_LENGTH_PARAMETER] = c->graph.length;
	for (unsigned int i = 0; i < PJ_LOCAL_PARAMETERS; i++) {
		if (args[i] && callee->parameters & BIT(i))
			pj_argument(c, i, args[i]);
	}
	pj_pass_stored_pointers(c, 0);
	pj_effect(c, PJ_LOCAL_CALL, NULL, NULL)->function = callee;
	result = pj_result(c, 0, 64);
	if (callee->may_fail) {
		status = pj_result(c, 1, 32);
		pj_effect(c, PJ_GUARD, pj_compare_imm(c, PJ_GE, status, PJ_FAILED),
			  pj_build_imm(c, PJ_XOR, status, PJ_FAILED));
	}
	c->graph.call_bytes = max(c->graph.call_bytes, callee->stack_bytes + PJ_PARAMETER_BYTES);
	c->graph.shares_stack |= !!(callee->parameters & BIT(PJ_STACK_TOP));
	return result;
}

static void call(struct registers *regs, const struct bpf_insn *insn, const struct pj_block *b)
{
	struct pj_compiler *c = regs->c;
	struct pj_node *result;

	if (pj_is_kfunc_call(insn)) {
		result = pj_call_kfunc(c, insn->imm, regs->vars.defs + BPF_REG_1);
	} else if (!pj_is_local_call(insn)) {
		result = pj_ebpf_front(c)->call_helper(c, insn->imm, regs->vars.defs + BPF_REG_1);
	} else if (pj_callee_at(c, c->builder.insn)->compiled) {
		result = local_call(regs, pj_callee_at(c, c->builder.insn)->compiled);
	} else {
		enter(regs, b);
		return;
	}
	set(regs, BPF_REG_0, result);
	if (!pj_ebpf_front(c)->has_private_forms || !pj_may_be_inlined_call(insn))
		clear(regs, BPF_REG_1, BPF_REG_5);
}

static void tail_call(struct registers *regs, const struct bpf_insn *insn, struct pj_block *b)
{
	struct pj_node **defs = regs->vars.defs, *taken;
	struct pj_compiler *c = regs->c;
	bool in_subprogram = c->builder.frame->caller;

	if (c->function != c->main || in_subprogram != pj_has_target(insn) ||
	    (in_subprogram && !c->request->boost->tail_calls.shares_count)) {
		pj_refuse(c, -EOPNOTSUPP, c->builder.insn,
			  "a tail call from a subprogram, in a form that this kernel does not make");
		return;
	}
	taken = pj_tail_call(c, defs + BPF_REG_1, defs + PJ_TAIL_CALL_COUNT, defs + BPF_REG_0);
	clear(regs, BPF_REG_1, BPF_REG_5);
	if (in_subprogram)
		pj_end_with(c, b, PJ_BRANCH, pj_compare_imm(c, PJ_NE, taken, 0));
}

/* A local function also returns a status, which is 0 for success. */
static void return_value(struct pj_compiler *c, struct pj_block *b, struct pj_node *value)
{
	/* A subprogram that has made a tail call returns all of the target's r0. */
	bool whole = c->request->boost && c->request->boost->tail_calls.shares_count;
	bool local = c->function->is_local;

	value = pj_resize(c, value, pj_is_entry(c->function) && !whole ? c->front->result_bits : 64);
	if (!local && c->request->result_bits)
		value = pj_build_imm(c, PJ_AND, value, BIT_ULL(c->request->result_bits) - 1);
	pj_end_with(c, b, PJ_RETURN, value);
	if (local)
		pj_set_arg(c, b->body.last, 1, pj_const(c, 32, 0));
}

static void leave_function(struct registers *regs, struct pj_block *b)
{
	const struct pj_frame *frame = regs->c->builder.frame;
	struct pj_node **defs = regs->vars.defs;

	if (!frame->caller) {
		return_value(regs->c, b, defs[BPF_REG_0]);
		return;
	}
	memcpy(defs + BPF_REG_6, regs->saved[frame->index], sizeof(*regs->saved));
	clear(regs, BPF_REG_1, BPF_REG_5);
}

static void jump(struct registers *regs, const struct bpf_insn *insn, struct pj_block *b)
{
	unsigned int bits = BPF_CLASS(insn->code) == BPF_JMP ? 64 : 32;
	struct pj_node *left, *right;

	if (pj_is_trap(insn)) {
		pj_guard(regs->c, pj_const(regs->c, 32, 1), PJ_FAULT_TRAP);
		return_value(regs->c, b, pj_const(regs->c, 64, 0));
	} else if (BPF_OP(insn->code) == BPF_CALL) {
		call(regs, insn, b);
	} else if (pj_is_tail_call(insn)) {
		tail_call(regs, insn, b);
	} else if (BPF_OP(insn->code) == BPF_EXIT) {
		leave_function(regs, b);
	} else if (BPF_OP(insn->code) != BPF_JA) {
		left = get(regs, insn->dst_reg, bits);
		right = operand(regs, insn, bits);
		pj_end_with(regs->c, b, PJ_BRANCH, pj_jump_test(regs->c, insn->code, left, right));
	}
}

static void translate(struct registers *regs, struct pj_block *b)
{
	struct pj_compiler *c = regs->c;
	struct pj_node *end = b->body.last;
	u32 stop = end->insn + b->length;

	for (; c->builder.insn < stop && pj_work(c, 1); c->builder.insn++) {
		const struct bpf_insn *insn = &c->request->insns[c->builder.insn];

		end->insn = c->builder.insn;
		switch (BPF_CLASS(insn->code)) {
		case BPF_ALU:
		case BPF_ALU64:
			set(regs, insn->dst_reg, arithmetic(regs, insn));
			break;
		case BPF_LD:
			set(regs, insn->dst_reg, wide_load(c, insn));
			c->builder.insn++;
			break;
		case BPF_LDX:
		case BPF_ST:
		case BPF_STX:
			if (BPF_CLASS(insn->code) == BPF_LDX || pj_is_load_acquire(insn))
				set(regs, insn->dst_reg, load(regs, insn));
			else
				store(regs, insn);
			break;
		default:
			jump(regs, insn, b);
		}
	}
}

static void start(struct registers *regs)
{
	struct pj_compiler *c = regs->c;

	clear(regs, BPF_REG_0, PJ_TAIL_CALL_COUNT);
	for (unsigned int reg = BPF_REG_1; reg <= BPF_REG_5 && c->function->is_local; reg++)
		set(regs, reg, pj_parameter(c, reg, 64));
	pj_ebpf_front(c)->start(c, regs->vars.defs);
	enter(regs, c->graph.entry);
}

static void translate_block(struct pj_variables *vars, struct pj_block *b)
{
	struct registers *regs = container_of(vars, struct registers, vars);

	regs->c->builder.frame = pj_map_get(&regs->frames, b->id);
	if (b == regs->c->graph.entry)
		start(regs);
	else
		translate(regs, b);
}

void pj_read_ebpf(struct pj_compiler *c)
{
	const struct pj_ebpf_function *function = c->function->source;
	struct registers regs = { { c, .count = PJ_TAIL_CALL_COUNT + 1, .bits = 64 }, c };

	pj_build_cfg(c, &regs.frames);
	pj_order(c);
	regs.vars.live = pj_live_registers(c);
	regs.saved = pj_scratch_table(c, typeof(*regs.saved), c->graph.frame_count);
	pj_translate_blocks(&regs.vars, function->length, translate_block);
}
