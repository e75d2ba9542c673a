// SPDX-License-Identifier: GPL-2.0
/*
 * The ARM back end: its facts, constants, frames and branches. It emits A32
 * only. Calls and returns interwork, so the kernel may be Thumb-2.
 */
#include "arm.h"

#define CALLEE_SAVED	0x0ff0		/* r4 to r11 */
#define BRANCH_FIELD	0x00ffffff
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

#define RN PJ_AT(16)
#define RD PJ_AT(12)
#define RS PJ_AT(8)
#define RM PJ_AT(0)

static const struct pj_form forms[] = {
	[A32_FORM_DATA] = { RD, { RN, RM, RS } },
	[A32_FORM_OTHER] = { RD, { RN, RM, RS } },
	[A32_FORM_MOVE] = { RD, { RN, RM, RS }, .flip = A32_INVERT },
	[A32_FORM_STORE] = { 0, { RN, RM, RD } },
	/* A multiplication has its result where the others have Rn. */
	[A32_FORM_MULTIPLY] = { RN, { RM, RS, RD } },
	/* Before ARMv6 a product may not overwrite its first factor. */
	[A32_FORM_MULTIPLY_V5] = { RN, { RM, RS, RD }, .early = true },
	[A32_FORM_PAIR] = { 0, { RN, RM, PJ_SECOND(RN), PJ_SECOND(RM) }, .two_words = true },
};

static void put_immediate(struct pj_compiler *c, u32 opcode, unsigned int to, unsigned int from,
			  u32 value)
{
	pj_put(c, opcode | A32_RD(to) | A32_RN(from) | A32_IMMEDIATE | a32_immediate(value),
	       BIT(to), BIT(from), 0);
}

static void put_half(struct pj_compiler *c, u32 opcode, unsigned int reg, u16 half)
{
	u32 immediate = (half & 0xf000) << 4 | (half & 0xfff);

	pj_put(c, opcode | A32_RD(reg) | immediate, BIT(reg), BIT(reg), 0);
}

static void constant(struct pj_compiler *c, unsigned int reg, u64 value, unsigned int bits)
{
	if (a32_fits(value)) {
		put_immediate(c, A32_MOV, reg, 0, value);
	} else if (a32_fits(~value)) {
		put_immediate(c, A32_MVN, reg, 0, ~value);
	} else if (pj_has(c, PJ_ARM_V7)) {
		put_half(c, A32_MOVW, reg, value);
		if (value >> 16)
			put_half(c, A32_MOVT, reg, value >> 16);
	} else {
		u32 load = A32_STR | A32_LOAD | A32_UP | A32_RN(A32_PC) | A32_RD(reg);

		pj_put(c, load, BIT(reg), 0, PJ_LITERAL)->address = value;
	}
}

static void move(struct pj_compiler *c, unsigned int to, unsigned int from)
{
	pj_put(c, A32_MOV | A32_RD(to) | from, BIT(to), BIT(from), 0);
}

static void stack_access(struct pj_compiler *c, unsigned int reg, u32 offset, bool store)
{
	u32 word = A32_STR | A32_UP | A32_RN(A32_SP) | A32_RD(reg) | offset;

	pj_put_stack_access(c, store ? word : word | A32_LOAD, reg, store);
}

static void call(struct pj_compiler *c, u64 address)
{
	if (pj_is_near(c, address, BRANCH_REACH - A32_PC_AHEAD)) {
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
	if (needs_aligned_stack(c) && hweight32(saved) % 2)
		saved |= BIT(3);
	return saved;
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
	if (saved && returns) {
		u32 popped = (saved & ~BIT(A32_LR)) | BIT(A32_PC);

		pj_put_transfer(c, push_or_pop(popped, false), saved, 0, PJ_LOADS);
	} else if (saved) {
		pj_put(c, push_or_pop(saved, false), saved, 0, PJ_LOADS);
	} else if (returns) {
		pj_put_transfer(c, A32_BX | A32_LR, 0, BIT(A32_LR), 0);
	}
}

/* Could the umull @high, which throws its low half into lr, do the work of @low as well? */
static bool are_one_product(const struct pj_word *low, const struct pj_word *high)
{
	const u32 opcode = 0x0ff000f0, condition_and_factors = A32_COND_MASK | 0xf0f;

	if (!(high->traits & PJ_USES_SCRATCH) || (high->bits ^ A32_UMULL) & opcode)
		return false;
	if ((low->bits ^ A32_MUL) & opcode || (low->bits ^ high->bits) & condition_and_factors)
		return false;
	return !(low->writes & (high->reads | high->writes));
}

/* A product's two halves are separate nodes, but one instruction if they end up side by side. */
static void pair_products(struct pj_block *b)
{
	struct pj_word *w;

	pj_for_words(w, b) {
		if (w->prev && are_one_product(w->prev, w)) {
			w->bits &= ~A32_RD(A32_LR);
			w->bits |= A32_RD(__ffs(w->prev->writes));
			pj_unlink_word(b, w->prev);
		}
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
	return A32_COND_OF(word) == A32_AL ? a32_when(word, A32_COND_OF(branch)) : 0;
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

	return first == second || weaker[A32_COND_OF(first)] & BIT(A32_COND_OF(second));
}

static u32 invert(u32 branch)
{
	return branch ^ A32_INVERT;
}

/* Every branch reaches across PJ_MAX_CODE. */
static bool aim(u32 *word, s32 distance)
{
	u32 words = (u32)(distance - A32_PC_AHEAD) / 4;

	*word = (*word & ~BRANCH_FIELD) | (words & BRANCH_FIELD);
	return true;
}

/* An odd address is Thumb code, which may lie between words. */
static u32 link(u32 word, u64 at, u64 target)
{
	if (target & 1)
		word = target & 2 ? A32_BLX | A32_HALFWORD_ON : A32_BLX;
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
	.bare_return = A32_BX | A32_LR,
};
