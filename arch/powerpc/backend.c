// SPDX-License-Identifier: GPL-2.0
/*
 * The PowerPC back end, for the 32-bit System V ABI and for ELFv2: its facts,
 * constants, frames and branches.
 */
#include "powerpc.h"

#define CALLEE_SAVED	0xffffc000	/* r14 to r31 */
#define JUMP_REACH	(1 << 25)

static void describe(const struct pj_target *target, struct pj_cpu *cpu)
{
	/* Without r0, which reads as zero in an address. */
	static const u8 registers[] = {
		9, 10, 11, 12, 8, 7, 6, 5, 4, 3,
		31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14,
	};
	static const u8 volatile_fields[] = { 0, 7, 6, 5, 1 };
	u8 linkage = target->word_bits == 32 ? 8 : 32;

	*cpu = (struct pj_cpu){
		.registers = registers,
		.register_count = ARRAY_SIZE(registers),
		.callee_saved = CALLEE_SAVED,
		.stack_pointer = PW_SP,
		.scratch = PW_R0,
		.first_argument = PW_R3,
		.argument_registers = 8,
		.first_result = PW_R3,
		.linkage_bytes = linkage,
		.leaf_linkage_bytes = linkage,
		.flag_fields = ARRAY_SIZE(volatile_fields),
		.flag_numbers = volatile_fields,
		.select_cost = target->features & PJ_PPC_ISEL ? 1 : 3,
		.mispredict_cycles = target->word_bits == 64 ? 12 : 5,
		.multiply_cycles = 4,
		.indexed_addresses = true,
		.adds_16_bits = true,
		.reversed_loads = true,
		.divides = true,
		.counts_bits = target->features & PJ_PPC_POPCNT,
		.costly_swap = true,
	};
}

#define RT PJ_AT(21)
#define RA PJ_AT(16)
#define RB PJ_AT(11)

static const struct pj_form forms[] = {
	[PW_ARITHMETIC] = { RT, { RA, RB } },
	[PW_LOGICAL] = { RA, { RT, RB } },
	[PW_STORE] = { 0, { RA, RB, RT } },
	[PW_COMPARE] = { 0, { RA, RB }, .flags = PJ_AT(23) },
	[PW_COMPARE_PAIR] = { 0, { RA, RB, PJ_SECOND(RA), PJ_SECOND(RB) }, .two_words = true,
			      .middle = PW_BC_FALSE | PW_BI(PW_EQ) | PW_SKIP_ONE },
	[PW_BRANCH] = { .flags = PJ_AT(18) },
	[PW_CHOOSE] = { RT, { RA, RB }, .flags = PJ_AT(8) },
	[PW_SKIP_MOVE] = { PJ_SECOND(RA), { 0, PJ_SECOND(RT | RB) }, .flags = PJ_AT(18),
			   .two_words = true, .flip = PW_IF_TRUE },
};

/* @reg in both register fields, or in the first alone for an add to zero. */
static void put_on(struct pj_compiler *c, u32 word, unsigned int reg)
{
	bool from_zero = (word & PW_OP_MASK & ~PW_SHIFTED) == PW_ADDI;

	pj_put(c, word | PW_RT(reg) | PW_RA(from_zero ? 0 : reg), BIT(reg), BIT(reg), 0);
}

static void or_halfword(struct pj_compiler *c, unsigned int reg, u32 shifted, u16 half)
{
	if (half)
		put_on(c, PW_ORI | shifted | half, reg);
}

static void word_constant(struct pj_compiler *c, unsigned int reg, s32 value)
{
	if (pj_fits_s16(value)) {
		put_on(c, PW_ADDI | (u16)value, reg);
		return;
	}
	put_on(c, PW_ADDI | PW_SHIFTED | (u16)(value >> 16), reg);
	or_halfword(c, reg, 0, value);
}

static void constant(struct pj_compiler *c, unsigned int reg, u64 pattern, unsigned int bits)
{
	s64 value = pj_signed(pattern, bits), ones_above;
	unsigned int lowest, highest;

	if (pj_fits_word(value)) {
		word_constant(c, reg, value);
		return;
	}
	lowest = __ffs64(value);
	highest = fls64(value) - 1;
	ones_above = sign_extend64(value, highest);
	if (pj_fits_word(value >> lowest)) {
		word_constant(c, reg, value >> lowest);
		put_on(c, pw_rotate_doubleword(PW_RLDICR, lowest, lowest), reg);
	} else if (pj_fits_word(ones_above)) {
		word_constant(c, reg, ones_above);
		put_on(c, pw_rotate_doubleword(PW_RLDICL, 0, highest), reg);
	} else {
		word_constant(c, reg, value >> 32);
		put_on(c, pw_rotate_doubleword(PW_RLDICR, 32, 32), reg);
		or_halfword(c, reg, PW_SHIFTED, value >> 16);
		or_halfword(c, reg, 0, value);
	}
}

static void move(struct pj_compiler *c, unsigned int to, unsigned int from)
{
	pj_put(c, PW_OR | PW_RA(to) | PW_RT(from) | PW_RB(from), BIT(to), BIT(from), 0);
}

static void stack_access(struct pj_compiler *c, unsigned int reg, u32 offset, bool store)
{
	u32 fields = PW_RT(reg) | PW_RA(PW_SP) | (u16)offset;
	u32 store_opcode = c->word_bits == 64 ? PW_STD : PW_STW;
	u32 load_opcode = c->word_bits == 64 ? PW_LD : PW_LWZ;

	pj_put_stack_access(c, (store ? store_opcode : load_opcode) | fields, reg, store);
}

/*
 * An ELFv2 callee finds its TOC from its own address in r12, whatever r2 holds, and leaves it
 * in r2. That is not put back: a program is called through a pointer, so its caller does that.
 */
static void call(struct pj_compiler *c, u64 address)
{
	if (c->word_bits == 32 && pj_is_near(c, address, JUMP_REACH)) {
		pj_put_transfer(c, PW_BL, 0, 0, PJ_CALLS | PJ_LINKED)->address = address;
		return;
	}
	constant(c, PW_R12, address, c->word_bits);
	pj_put(c, PW_MTCTR | PW_RT(PW_R12), 0, BIT(PW_R12), PJ_ORDERED);
	pj_put_transfer(c, PW_BCTRL, 0, 0, PJ_CALLS);
}

/* Load and reserve, combine, and store, all in r0; again if anyone came between. */
static void update(struct pj_compiler *c, const struct pj_node *n)
{
	u32 words[] = {
		(n->size == 8 ? PW_LDARX : PW_LWARX) | PW_RB(n->arg_reg[0]),
		n->imm | PW_RB(n->arg_reg[1]),
		(n->size == 8 ? PW_STDCX : PW_STWCX) | PW_RB(n->arg_reg[0]),
		PW_BC_FALSE | PW_BI(PW_EQ) | (u16)-12,
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(words); i++)
		pj_put(c, words[i], BIT(PW_R0), BIT(n->arg_reg[0]) | BIT(n->arg_reg[1]), n->traits);
}

/* One instruction moves all registers from some one up, on big-endian CPUs only. */
static bool saves_at_once(const struct pj_compiler *c)
{
	return c->word_bits == 32 && c->target->big_endian &&
	       hweight32(c->used_regs & CALLEE_SAVED) > 1;
}

static u32 saved_registers(const struct pj_compiler *c)
{
	u32 used = c->used_regs & CALLEE_SAVED;

	return saves_at_once(c) ? U32_MAX << __ffs(used) : used;
}

static void save_registers(struct pj_compiler *c, u32 top, bool save)
{
	u32 saved = saved_registers(c);

	if (saves_at_once(c)) {
		u32 offset = top - 4 * hweight32(saved);
		u32 word = (save ? PW_STMW : PW_LMW) | PW_RT(__ffs(saved)) | PW_RA(PW_SP) | offset;

		pj_put(c, word, saved, saved, save ? PJ_STORES : PJ_LOADS);
	} else {
		pj_save_registers(c, saved, top, save);
	}
}

static u32 frame_size(const struct pj_compiler *c)
{
	u32 saved = hweight32(saved_registers(c)) * c->word_bits / 8;

	/* ELFv2 keeps enough below the stack pointer safe for a leaf to save registers there. */
	if (!c->frame_bytes && (!saved || c->word_bits == 64))
		return 0;
	return ALIGN(max_t(u32, c->frame_bytes, c->cpu.linkage_bytes) + saved, 16);
}

/* In the caller's frame, as the ABIs have it. */
static u32 return_address_slot(const struct pj_compiler *c)
{
	return frame_size(c) + (c->word_bits == 64 ? 16 : 4);
}

static u32 prologue(struct pj_compiler *c)
{
	u32 push = (c->word_bits == 64 ? PW_STDU : PW_STWU) | PW_RT(PW_SP) | PW_RA(PW_SP);
	u32 size = frame_size(c);

	if (size)
		pj_put(c, push | (u16)-size, BIT(PW_SP), BIT(PW_SP), PJ_STORES);
	if (c->makes_calls) {
		pj_put(c, PW_MFLR | PW_RT(PW_R0), BIT(PW_R0), 0, PJ_ORDERED);
		stack_access(c, PW_R0, return_address_slot(c), true);
	}
	save_registers(c, size, true);
	return size;
}

static void epilogue(struct pj_compiler *c, bool returns)
{
	u32 size = frame_size(c);

	if (c->makes_calls) {
		stack_access(c, PW_R0, return_address_slot(c), false);
		pj_put(c, PW_MTLR | PW_RT(PW_R0), 0, BIT(PW_R0), PJ_ORDERED);
	}
	save_registers(c, size, false);
	if (size)
		pj_put(c, PW_ADDI | PW_RT(PW_SP) | PW_RA(PW_SP) | size, BIT(PW_SP), BIT(PW_SP), 0);
	if (returns)
		pj_put_transfer(c, PW_BLR, 0, 0, 0);
}

static u32 conditional(u32 word, u32 branch)
{
	return word == PW_BLR ? (word & ~PW_BC_FIELDS) | (branch & PW_BC_FIELDS) : 0;
}

static u32 invert(u32 branch)
{
	return branch ^ PW_IF_TRUE;
}

/* A jump reaches across PJ_MAX_CODE. */
static bool aim(u32 *word, s32 distance)
{
	bool jump = (*word & PW_OP_MASK) == PW_B;
	u32 field = jump ? 0x03fffffc : 0xfffc;

	*word = (*word & ~field) | (distance & field);
	return jump || pj_fits_s16(distance);
}

static u32 link(u32 word, u64 at, u64 target)
{
	aim(&word, target - at);
	return word;
}

const struct pj_backend pj_powerpc_backend = {
	.describe = describe,
	.select = pw_select,
	.forms = forms,
	.absorb = pw_absorb,
	.is_redundant = pw_is_redundant,
	.constant = constant,
	.move = move,
	.stack_access = stack_access,
	.call = call,
	.update = update,
	.prologue = prologue,
	.epilogue = epilogue,
	.conditional = conditional,
	.invert = invert,
	.aim = aim,
	.link = link,
	.jump = PW_B,
	.far_jump = PW_B,
	.trap = PW_TRAP,
	.bare_return = PW_BLR,
};
