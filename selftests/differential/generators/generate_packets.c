// SPDX-License-Identifier: GPL-2.0
/* Statements that reach a heap's context and packet, directly and through helpers. */
#include "assemble.h"
#include "generator.h"

void gen_packet_access(struct generator *g)
{
	/* Most packets start 2 bytes past a multiple of 8. */
	struct window w = { NO_REG, 8 * pick(g->rng, 0, 1, below(g->rng, 7)) + 6, between(g->rng, 1, 20) };
	bool meta = one_in(g->rng, 10), held = g->holds_packet;
	struct label too_short = {}, done = {};

	if (g->heap->hook == ON_SOCKET)
		return gen_packet_helpers(g);
	if (meta)
		w = (struct window){ .size = 1 };
	w.reg = take(g);
	fold(g, other_number(g, BPF_REG_0), BPF_REG_0);
	access_field(g, BPF_LDX, w.reg, meta ? CONTEXT_META : CONTEXT_DATA);
	if (!meta && one_in(g->rng, 4)) {
		op_imm(g, BPF_ALU64 | BPF_AND, BPF_REG_0, 24);
		op_reg(g, BPF_ALU64 | BPF_ADD, w.reg, BPF_REG_0);
	}
	check_packet(g, &too_short, w.reg, w.start + w.size, meta ? CONTEXT_DATA : CONTEXT_END);
	copy_reg(g, BPF_REG_0, other_number(g, BPF_REG_0));
	g->holds_packet = true;
	lend_window(g, &w, true);
	g->holds_packet = held;
	jump_always(g, &done);
	bind(g, &too_short);
	op_imm(g, BPF_ALU64 | BPF_MOV, BPF_REG_0, 1);
	op_imm(g, BPF_ALU64 | BPF_MOV, w.reg, 2);
	bind(g, &done);
}

void gen_context_access(struct generator *g)
{
	u8 reg = take(g);

	fold(g, other_number(g, BPF_REG_0), BPF_REG_0);
	if (one_in(g->rng, 4)) {
		access_field(g, BPF_STX, reg, CONTEXT_MARK);
		copy_reg(g, BPF_REG_0, reg);
	} else if (one_in(g->rng, 3) && g->heap->hook != ON_SOCKET) {
		access_field(g, BPF_LDX, reg, CONTEXT_DATA);
		access_field(g, BPF_LDX, BPF_REG_0, CONTEXT_END);
		op_reg(g, BPF_ALU64 | BPF_SUB, BPF_REG_0, reg);
		copy_reg(g, reg, BPF_REG_0);
	} else {
		access_field(g, BPF_LDX, reg, pick(g->rng, CONTEXT_LEN, CONTEXT_HASH, CONTEXT_MARK));
	}
	give_back(g, reg);
}

/* clang merges calls that differ only in a constant. */
static void pass_either(struct generator *g, u8 reg, s32 one, s32 other)
{
	append(g->program, IF64(JSET, reg, 1, 2), OP64(MOV, reg, one), SKIP(1), OP64(MOV, reg, other));
}

/* A pointer in @reg and its size in the next register, which is a multiple of @unit. */
static void pass_buffer(struct generator *g, u8 reg, u32 unit)
{
	u32 size = pick(g->rng, 1, 2, 4, 6, 8, 16, between(g->rng, 1, 24), between(g->rng, 1, 64));

	size = ALIGN(size, unit);
	if (one_in(g->rng, 8)) {
		size = pick(g->rng, 4, 16, 16, 32, 64);
		bound_number(g, reg + 1, size);
		op_imm(g, BPF_ALU64 | BPF_AND, reg + 1, size - unit);
		op_imm(g, BPF_ALU64 | BPF_ADD, reg + 1, unit);
	} else if (one_in(g->rng, 8)) {
		pass_either(g, reg + 1, size, unit * between(g->rng, 1, size / unit));
	} else {
		set_number(g, reg + 1, size);
	}
	choose_bytes(g, reg, size);
}

static void pass_checksummed(struct generator *g, u8 reg)
{
	if (one_in(g->rng, 4)) {
		set_number(g, reg, 0);
		set_number(g, reg + 1, 0);
	} else {
		pass_buffer(g, reg, one_in(g->rng, 12) ? 1 : 4);
	}
}

static void pass_replacement(struct generator *g, u32 optional_flags)
{
	u32 size = pick(g->rng, 0, 2, 4);

	pass_number(g, BPF_REG_2, 2 * below(g->rng, 36), 64);
	if (one_in(g->rng, size ? 4 : 16))
		set_number(g, BPF_REG_3, pick(g->rng, 0, U16_MAX, U32_MAX, BIT_ULL(32)));
	else if (!size && !one_in(g->rng, 16))
		set_number(g, BPF_REG_3, 0);
	if (one_in(g->rng, 4))
		set_number(g, BPF_REG_4, pick(g->rng, 0, U16_MAX, U32_MAX, any_constant(g)));
	if (one_in(g->rng, 6))
		pass_either(g, BPF_REG_5, size | (random_bits(g->rng) & optional_flags),
			    pick(g->rng, 0, 2, 2, 4, 4) | (random_bits(g->rng) & optional_flags));
	else
		pass_flags(g, BPF_REG_5, size, optional_flags);
}

static void pass_arguments(struct generator *g, enum mock_callee callee)
{
	u32 offset = pick(g->rng, 0, 14, below(g->rng, 40), below(g->rng, 80));

	switch (callee) {
	case MOCK_CSUM_DIFF:
		pass_checksummed(g, BPF_REG_1);
		pass_checksummed(g, BPF_REG_3);
		pass_number(g, BPF_REG_5, 0, BIT(30));
		return;
	case MOCK_LOAD_BYTE ... MOCK_LOAD_WORD:
		pass_number(g, BPF_REG_2, (s32)offset + pick(g->rng, 0, 0, 0, SKF_NET_OFF, SKF_LL_OFF), 128);
		break;
	case MOCK_SKB_STORE_BYTES:
	case MOCK_SKB_LOAD_BYTES_RELATIVE:
		pass_flags(g, BPF_REG_5, 0, callee == MOCK_SKB_LOAD_BYTES_RELATIVE ? BPF_HDR_START_NET :
					    BPF_F_RECOMPUTE_CSUM | BPF_F_INVALIDATE_HASH);
		fallthrough;
	case MOCK_SKB_LOAD_BYTES:
	case MOCK_XDP_LOAD_BYTES:
	case MOCK_XDP_STORE_BYTES:
		pass_buffer(g, BPF_REG_3, 1);
		pass_number(g, BPF_REG_2, offset, 64);
		break;
	case MOCK_L3_CSUM_REPLACE:
		pass_replacement(g, 0);
		break;
	case MOCK_L4_CSUM_REPLACE:
		pass_replacement(g, BPF_F_PSEUDO_HDR | BPF_F_MARK_MANGLED_0 | BPF_F_MARK_ENFORCE |
				    (g->heap->has_ipv6_flag || one_in(g->rng, 8) ? PJ_F_IPV6 : 0));
		break;
	case MOCK_REDIRECT:
		pass_flags(g, BPF_REG_2, 0, pick(g->rng, 0, BPF_F_INGRESS));
		return;
	case MOCK_REDIRECT_MAP:
		emit_wide(g->program, BPF_REG_1, HEAP_ADDRESS_OF(g->heap, devices));
		pass_number(g, BPF_REG_2, below(g->rng, 8) + pick(g->rng, 0, 0, BIT_ULL(32)), 8);
		pass_flags(g, BPF_REG_3, 0, XDP_TX);
		return;
	case MOCK_SKB_VLAN_PUSH:
		pass_number(g, BPF_REG_2, pick(g->rng, 0x8100, 0x81, 0x88a8, 0xa888, 0x1a888), BIT(16));
		break;
	case MOCK_CSUM_UPDATE:
	case MOCK_SET_HASH:
		break;
	case MOCK_XDP_ADJUST_HEAD ... MOCK_XDP_ADJUST_TAIL:
		pass_number(g, BPF_REG_2, pick(g->rng, 8, -8, -4, -4, 40, -40, between(g->rng, -60, 60)), 64);
		if (one_in(g->rng, 8))
			op_imm(g, any_alu_class(g) | BPF_NEG, BPF_REG_2, 0);
		break;
	default:
		pass_number(g, BPF_REG_2, callee == MOCK_SKB_PULL_DATA ? offset : 8, 64);
	}
	load_context(g, BPF_REG_1);
}

enum mock_callee any_packet_helper(struct generator *g)
{
	for (;;) {
		u32 callee = between(g->rng, MOCK_CSUM_DIFF, MOCK_HELPER_COUNT - 1);

		/* These have a buffer, many cases, or a fast path that is hard to reach. */
		if (one_in(g->rng, 2))
			callee = pick(g->rng, MOCK_SKB_LOAD_BYTES, MOCK_SKB_STORE_BYTES,
				      MOCK_XDP_LOAD_BYTES, MOCK_XDP_STORE_BYTES, MOCK_L4_CSUM_REPLACE,
				      MOCK_L4_CSUM_REPLACE, MOCK_XDP_ADJUST_META);
		if (heap_helpers[callee].hooks & g->heap->hook &&
		    !(heap_helpers[callee].moves_packet && g->holds_packet))
			return callee;
	}
}

void call_packet_helper(struct generator *g, enum mock_callee callee)
{
	u32 saved = save_registers(g);

	pass_numbers(g, BPF_REG_1);
	pass_arguments(g, callee);
	append(g->program, HELPER(callee));
	if (one_in(g->rng, 4))
		load_slot(g, BPF_REG_0, saved_slot(g, BPF_REG_0));
	restore_registers(g, saved);
}

/* As real programs do, loads into bytes that were never set, or that held spilled registers. */
static void load_header(struct generator *g)
{
	u32 saved = save_registers(g), size = between(g->rng, 1, 40);
	s16 start = saved_slot(g, BPF_REG_6) - ALIGN(size, 8);
	struct label failed = {};

	pass_numbers(g, BPF_REG_2);
	pass_number(g, BPF_REG_2, below(g->rng, 40), 64);
	load_context(g, BPF_REG_1);
	append(g->program, OP64_REG(MOV, 3, 10), OP64(ADD, 3, start), OP64(MOV, 4, size),
	       HELPER(g->heap->hook == ON_XDP ? MOCK_XDP_LOAD_BYTES : MOCK_SKB_LOAD_BYTES));
	jump_to(g, &failed, BPF_JMP | pick(g->rng, BPF_JNE, BPF_JSLT), BPF_REG_0, 0, 0);
	for (u32 left = between(g->rng, 1, 5); left; left--) {
		u32 width = 1 << below(g->rng, min(fls64(size), 4));

		emit(g->program, BPF_LDX | BPF_MEM | size_code(width), BPF_REG_1, BPF_REG_10,
		     start + width * below(g->rng, size / width), 0);
		fold(g, BPF_REG_0, BPF_REG_1);
	}
	bind(g, &failed);
	restore_registers(g, saved);
}

/* Neighbouring calls may share their tests. */
void gen_packet_helpers(struct generator *g)
{
	for (u32 left = pick(g->rng, 1, 1, 2, 3); left; left--) {
		if (one_in(g->rng, 8))
			load_header(g);
		else
			call_packet_helper(g, any_packet_helper(g));
		if (one_in(g->rng, 8))
			gen_escape(g);
		else if (one_in(g->rng, 4))
			gen_stack_access(g);
		else if (one_in(g->rng, 4))
			gen_function_call(g);
	}
}
