// SPDX-License-Identifier: GPL-2.0
/*
 * The ARM back end: its facts, constants, frames and branches. It emits A32
 * only. Calls and returns interwork, so the kernel may be Thumb-2.
 */
#include "arm.h"

#define CALLEE_SAVED	0x0ff0		/* r4 to r11 */
#define BRANCH_REACH	(1 << 25)

static void describe(const struct pj_target *target, struct pj_cpu *cpu)
{
	static const u8 registers[] = { A32_IP, 3, 2, 1, 0, 4, 5, 6, 7, 8, 9, 10, 11 };
	bool v6 = target->features & PJ_ARM_V6;

	*cpu = (struct pj_cpu){
		.registers = registers,
		.register_count = ARRAY_SIZE(registers),
		.callee_saved = CALLEE_SAVED,
		.stack_pointer = A32_SP,
		.scratch = A32_LR,
		.argument_registers = 4,
		.flag_fields = 1,
		.predicates = true,
		.select_cost = 1,
		.mispredict_cycles = v6 ? 8 : 3,
		.multiply_cycles = 3,
		.strict_alignment = !v6,
		.indexed_addresses = true,
		.divides = target->features & PJ_ARM_IDIV,
		.costly_swap = !v6,
	};
}

#define DATA_FIELDS	.result = PJ_AT(12), .arg = { PJ_AT(16), PJ_AT(0), PJ_AT(8) }
#define MULTIPLY_FIELDS	.result = PJ_AT(16), .arg = { PJ_AT(0), PJ_AT(8), PJ_AT(12) }

static const struct pj_form forms[] = {
	[A32_FORM_DATA] = { DATA_FIELDS },
	[A32_FORM_OTHER] = { DATA_FIELDS },
	[A32_FORM_MOVE] = { DATA_FIELDS, .flip = A32_INVERT },
	[A32_FORM_STORE] = { .arg = { PJ_AT(16), PJ_AT(0), PJ_AT(12) } },
	[A32_FORM_MULTIPLY] = { MULTIPLY_FIELDS },
	/* Before ARMv6 a product may not overwrite its first factor. */
	[A32_FORM_MULTIPLY_V5] = { MULTIPLY_FIELDS, .early = true },
	[A32_FORM_PAIR] = { .arg = { PJ_AT(16), PJ_AT(0), PJ_AT(48), PJ_AT(32) },
			    .two_words = true },
};

static void put_immediate(struct pj_compiler *c, u32 opcode, unsigned int to, unsigned int from,
			  u32 value)
{
	pj_put(c, opcode | A32_RD(to) | A32_RN(from) | A32_IMMEDIATE | a32_immediate(value),
	       BIT(to), BIT(from), 0);
}

static void put_half(struct pj_compiler *c, u32 opcode, unsigned int reg, u16 half)
{
	pj_put(c, opcode | A32_RD(reg) | (half & 0xf000) << 4 | (half & 0xfff), BIT(reg), BIT(reg),
	       0);
}

static void constant(struct pj_compiler *c, unsigned int reg, u64 value, unsigned int bits)
{
	if (a32_immediate(value) >= 0) {
		put_immediate(c, A32_MOV, reg, 0, value);
	} else if (a32_immediate(~value) >= 0) {
		put_immediate(c, A32_MVN, reg, 0, ~value);
	} else if (pj_has(c, PJ_ARM_V7)) {
		put_half(c, A32_MOVW, reg, value);
		if (value >> 16)
			put_half(c, A32_MOVT, reg, value >> 16);
	} else {
		pj_put(c, A32_STR | A32_LOAD | A32_UP | A32_RN(A32_PC) | A32_RD(reg), BIT(reg), 0,
		       PJ_LITERAL)->address = value;
	}
}

static void move(struct pj_compiler *c, unsigned int to, unsigned int from)
{
	pj_put(c, A32_MOV | A32_RD(to) | from, BIT(to), BIT(from), 0);
}

static void stack_access(struct pj_compiler *c, unsigned int reg, u32 offset, bool store)
{
	u32 word = A32_STR | A32_UP | A32_RN(A32_SP) | A32_RD(reg) | offset;

	if (store)
		pj_put(c, word, 0, BIT(reg) | BIT(A32_SP), PJ_STORES);
	else
		pj_put(c, word | A32_LOAD, BIT(reg), BIT(A32_SP), PJ_LOADS);
}

static void call(struct pj_compiler *c, u64 address)
{
	if (pj_is_near(c, address, BRANCH_REACH - 8)) {
		pj_put_transfer(c, A32_BL, BIT(A32_LR), 0, PJ_CALLS | PJ_LINKED)->address = address;
		return;
	}
	constant(c, A32_IP, address, 32);
	pj_put_transfer(c, A32_BLX_REG | A32_IP, BIT(A32_LR), BIT(A32_IP), PJ_CALLS);
}

static bool needs_aligned_stack(const struct pj_compiler *c)
{
	return c->makes_calls || c->frame_bytes;
}

static u32 saved_registers(const struct pj_compiler *c)
{
	u32 saved = c->used_regs & (CALLEE_SAVED | BIT(A32_LR));

	/* With lr among them, the pop is the return as well. */
	if (saved || c->makes_calls)
		saved |= BIT(A32_LR);
	/* The stack stays 8-aligned; r3 is a filler that holds no result. */
	return saved | (needs_aligned_stack(c) && hweight32(saved) % 2 ? BIT(3) : 0);
}

/* An immediate reaches 1020 in steps of 4, and further in steps of 16. */
static u32 local_bytes(const struct pj_compiler *c)
{
	return ALIGN(c->frame_bytes, c->frame_bytes < 1024 ? 8 : 16);
}

/* ARMv7 deprecates a list of one register. */
static u32 push_or_pop(u32 registers, bool push)
{
	if (hweight32(registers) > 1)
		return (push ? A32_PUSH : A32_POP) | registers;
	return (push ? A32_PUSH_ONE : A32_POP_ONE) | A32_RD(__ffs(registers));
}

static u32 prologue(struct pj_compiler *c)
{
	u32 saved = saved_registers(c);

	if (saved)
		pj_put(c, push_or_pop(saved, true), BIT(A32_SP), saved, PJ_STORES);
	if (c->frame_bytes)
		put_immediate(c, A32_SUB, A32_SP, A32_SP, local_bytes(c));
	return 4 * hweight32(saved) + local_bytes(c);
}

static void epilogue(struct pj_compiler *c, bool returns)
{
	u32 saved = saved_registers(c);

	if (c->frame_bytes)
		put_immediate(c, A32_ADD, A32_SP, A32_SP, local_bytes(c));
	if (saved && returns)
		pj_put_transfer(c, push_or_pop(saved ^ BIT(A32_LR) ^ BIT(A32_PC), false), saved, 0,
				PJ_LOADS);
	else if (saved)
		pj_put(c, push_or_pop(saved, false), saved, 0, PJ_LOADS);
	else if (returns)
		pj_put_transfer(c, A32_BX | A32_LR, 0, BIT(A32_LR), 0);
}

/* A product's two halves are separate nodes, but one instruction if they end up side by side. */
static void pair_products(struct pj_block *b)
{
	const u32 factors = A32_COND_MASK | 0xf0f, opcode = 0x0ff000f0;
	struct pj_word *w;

	pj_for_words(w, b) {
		struct pj_word *low = w->prev;

		if (!low || !(w->traits & PJ_USES_SCRATCH) || (w->bits ^ A32_UMULL) & opcode ||
		    (low->bits ^ A32_MUL) & opcode || (low->bits ^ w->bits) & factors ||
		    low->writes & (w->reads | w->writes))
			continue;
		w->bits ^= A32_RD(A32_LR ^ __ffs(low->writes));
		pj_unlink_word(b, low);
	}
}

static void finish(struct pj_compiler *c)
{
	struct pj_block *b;

	pj_for_layout(b, c)
		pair_products(b);
	a32_place_literals(c);
}

static u32 conditional(u32 word, u32 branch)
{
	return (word & A32_COND_MASK) == A32_COND(A32_AL) ? a32_when(word, branch >> 28) : 0;
}

static bool implies(u32 first, u32 second)
{
	static const u16 weaker[16] = {
		[A32_EQ] = BIT(A32_LS) | BIT(A32_LE),
		[A32_LO] = BIT(A32_LS) | BIT(A32_NE),
		[A32_HI] = BIT(A32_HS) | BIT(A32_NE),
		[A32_LT] = BIT(A32_LE),
		[A32_GT] = BIT(A32_GE) | BIT(A32_NE),
	};

	return first == second || weaker[first >> 28] & BIT(second >> 28);
}

static u32 invert(u32 branch)
{
	return branch ^ A32_INVERT;
}

static bool aim(u32 *word, s32 distance)
{
	*word = (*word & 0xff000000) | ((u32)(distance - 8) >> 2 & 0x00ffffff);
	return true;
}

/* An odd address is Thumb code, which may lie between words. */
static u32 link(u32 word, u64 at, u64 target)
{
	if (target & 1)
		word = A32_BLX | (target & 2) << 23;
	aim(&word, (target & ~3) - at);
	return word;
}

const struct pj_backend pj_arm_backend = {
	.describe = describe,
	.select = a32_select,
	.forms = forms,
	.absorb = a32_absorb,
	.constant = constant,
	.move = move,
	.stack_access = stack_access,
	.call = call,
	.prologue = prologue,
	.epilogue = epilogue,
	.conditional = conditional,
	.implies = implies,
	.finish = finish,
	.invert = invert,
	.aim = aim,
	.link = link,
	.jump = A32_B,
	.far_jump = A32_B,
	.trap = A32_UDF,
};
