// SPDX-License-Identifier: GPL-2.0
/* The MIPS family, for the o32 and n64 ABIs: its descriptor, constants and frames. */
#include "mips.h"

#define CALLEE_SAVED	0x40ff0000	/* s0 to s8 */

static void describe(const struct pj_target *target, struct pj_cpu *cpu)
{
	static const u8 registers[] = {
		8, 9, 10, 11, 12, 13, 14, 15, 24, 25, 7, 6, 5, 4, 3, 2,
		16, 17, 18, 19, 20, 21, 22, 23, 30,
	};
	bool o32 = target->word_bits == 32;

	*cpu = (struct pj_cpu){
		.word_bytes = target->word_bits / 8,
		.registers = registers,
		.register_count = ARRAY_SIZE(registers),
		.callee_saved = CALLEE_SAVED,
		.stack_pointer = MI_SP,
		.scratch = MI_AT,
		.zero_register = MI_ZERO,
		.link_register = MI_RA,
		.first_argument = MI_A0,
		.argument_registers = o32 ? 4 : 8,
		.first_result = MI_V0,
		.call_register = MI_T9,
		.linkage_bytes = o32 ? 16 : 0,
		.delay_slots = true,
		.branch_reach = 4 * S16_MAX,
		.sign_extends_words = true,
		.strict_alignment = true,
		.unaligned_words = true,
		.adds_16_bits = true,
		.divides = true,
		.updates_atomically = true,
		.costly_swap = !(target->features & PJ_MIPS_R2),
		.timings = {
			[PJ_CLASS_MULTIPLY] = { PJ_CYCLE, 5 * PJ_CYCLE },
			/* Half of all branches are taken, and half of all slots are wasted. */
			[PJ_CLASS_BRANCH] = { 2 * PJ_CYCLE, 4 * PJ_CYCLE },
		},
	};
}

/* A callee must lie in the same 256 MB segment as the whole reserve. */
static bool can_call(const struct pj_request *request, u64 address)
{
	u64 start = request->reserve_address, end = start + request->reserve_size;

	return start != end && !(((start ^ address) | (end ^ address)) >> MI_SEGMENT_BITS);
}

static bool is_short_constant(const struct pj_target *target, s64 value)
{
	return (value >= S16_MIN && value <= U16_MAX) || (pj_fits_word(value) && !(u16)value);
}

static void put_shift(struct pj_mfunction *f, enum mi_opcode opcode, unsigned int reg,
		      unsigned int count)
{
	if (count)
		pj_put(f, opcode, reg, reg, 0)->k.count = count;
}

static void word_constant(struct pj_mfunction *f, unsigned int reg, s32 value)
{
	if (pj_fits_s16(value)) {
		pj_put(f, MI_ADDIU, reg, MI_ZERO, value);
		return;
	}
	if (value >> 16)
		pj_put(f, MI_LUI, reg, PJ_NO_REG, value >> 16);
	if ((u16)value)
		pj_put(f, MI_ORI, reg, value >> 16 ? reg : MI_ZERO, (u16)value);
}

/* Loads the top bits as a word, and shifts in the rest 16 bits at a time. */
static void long_constant(struct pj_mfunction *f, unsigned int reg, s64 value)
{
	unsigned int left = 0, pending = 0;

	while (!pj_fits_word(value >> left))
		left += 16;
	word_constant(f, reg, value >> left);
	while (left) {
		left -= 16;
		pending += 16;
		if ((u16)(value >> left)) {
			put_shift(f, MI_DSLL, reg, pending);
			pj_put(f, MI_ORI, reg, reg, (u16)(value >> left));
			pending = 0;
		}
	}
	put_shift(f, MI_DSLL, reg, pending);
}

static void constant(struct pj_mfunction *f, unsigned int reg, s64 value)
{
	if (pj_fits_word(value)) {
		word_constant(f, reg, value);
	} else if (value == pj_mask(fls64(value))) {
		word_constant(f, reg, -1);
		put_shift(f, MI_DSRL, reg, 64 - fls64(value));
	} else if (pj_fits_word(value >> __ffs64(value))) {
		word_constant(f, reg, value >> __ffs64(value));
		put_shift(f, MI_DSLL, reg, __ffs64(value));
	} else {
		long_constant(f, reg, value);
	}
}

static u32 saved_registers(const struct pj_mfunction *f)
{
	return (f->used_regs & CALLEE_SAVED) | (f->makes_calls ? BIT(MI_RA) : 0);
}

static void prologue(struct pj_mfunction *f)
{
	u32 word = f->cpu->word_bytes;

	f->frame_size = ALIGN(f->frame_bytes + hweight32(saved_registers(f)) * word, 2 * word);
	pj_adjust_stack(f, -f->frame_size);
	pj_save_registers(f, saved_registers(f), f->frame_size, true);
}

static void epilogue(struct pj_mfunction *f, bool returns)
{
	pj_save_registers(f, saved_registers(f), f->frame_size, false);
	pj_adjust_stack(f, f->frame_size);
	if (returns)
		pj_put(f, MI_JR_RA, PJ_NO_REG, PJ_NO_REG, 0);
}

const struct pj_backend pj_mips_backend = {
	.describe = describe,
	.opcodes = mi_opcodes,
	.copy = MI_OR,
	.add_immediate = { MI_ADDIU, MI_DADDIU },
	.load = { MI_LW, MI_LD },
	.store = { MI_SW, MI_SD },
	.jump = MI_B,
	.far_jump = MI_J,
	.call = MI_JAL,
	.indirect_call = MI_JALR,
	.indirect_jump = MI_JR,
	.ret = MI_JR_RA,
	.nop = 0,
	.trap = 0x0000000d,		/* break */
	.select = mi_select,
	.can_call = can_call,
	.is_short_constant = is_short_constant,
	.constant = constant,
	.prologue = prologue,
	.epilogue = epilogue,
	.encode = mi_encode,
	.relocate = mi_relocate,
};
