// SPDX-License-Identifier: GPL-2.0
/* The PowerPC family, for 32-bit System V and ELFv2: its descriptor, constants and frames. */
#include "powerpc.h"

#define CALLEE_SAVED	0xffffc000	/* r14 to r31 */
#define TOC		2
#define JUMP_REACH	(1 << 25)

static void describe(const struct pj_target *target, struct pj_cpu *cpu)
{
	/* Without r0, which reads as zero in an address. */
	static const u8 registers[] = {
		9, 10, 11, 12, 8, 7, 6, 5, 4, 3,
		31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14,
	};
	bool wide = target->word_bits == 64;

	*cpu = (struct pj_cpu){
		.word_bytes = target->word_bits / 8,
		.registers = registers,
		.register_count = ARRAY_SIZE(registers),
		.callee_saved = CALLEE_SAVED,
		.stack_pointer = PW_SP,
		.scratch = PW_R0,
		.zero_register = PJ_NO_REG,
		.link_register = PJ_NO_REG,
		.first_argument = PW_R3,
		.argument_registers = 8,
		.first_result = PW_R3,
		.call_register = PW_R12,
		.linkage_bytes = wide ? 32 : 8,
		.leaf_linkage_bytes = wide ? 32 : 8,
		.flag_registers = PW_FLAG_REGISTERS,
		.conditional_returns = true,
		.branch_reach = S16_MAX,
		.indexed_addresses = true,
		.adds_16_bits = true,
		.reversed_loads = true,
		.divides = true,
		.counts_bits = target->features & PJ_PPC_POPCNT,
		.updates_atomically = true,
		.takes_callbacks = true,
		.costly_swap = true,
		.timings = {
			[PJ_CLASS_SELECT] = { (target->features & PJ_PPC_ISEL ? 1 : 3) * PJ_CYCLE },
			[PJ_CLASS_MULTIPLY] = { PJ_CYCLE, 4 * PJ_CYCLE },
			/* Half of all branches are taken, which costs one more cycle. */
			[PJ_CLASS_BRANCH] = { PJ_CYCLE * 3 / 2, (wide ? 12 : 5) * PJ_CYCLE },
		},
	};
}

/* An ELFv2 callee finds its TOC from its own address, so that must be in r12. */
static bool can_call(const struct pj_request *request, u64 address)
{
	return request->target.word_bits == 32 && pj_is_near(request, address, JUMP_REACH);
}

static bool is_short_constant(const struct pj_target *target, s64 value)
{
	return pj_fits_s16(value) || (pj_fits_word(value) && !(u16)value);
}

static void or_halfword(struct pj_mfunction *f, enum pw_opcode opcode, unsigned int reg, u16 half)
{
	if (half)
		pj_put(f, opcode, reg, reg, half);
}

static void word_constant(struct pj_mfunction *f, unsigned int reg, s32 value)
{
	if (pj_fits_s16(value)) {
		pj_put(f, PW_ADDI, reg, PJ_NO_REG, value);
		return;
	}
	pj_put(f, PW_ADDIS, reg, PJ_NO_REG, value >> 16);
	or_halfword(f, PW_ORI, reg, value);
}

static void shift_left(struct pj_mfunction *f, unsigned int reg, unsigned int count)
{
	pj_put(f, PW_RLDICR, reg, reg, 0)->k =
		(union pj_immediates){ .count = count, .low = count, .width = 64 - count };
}

static void constant(struct pj_mfunction *f, unsigned int reg, s64 value)
{
	if (pj_fits_word(value)) {
		word_constant(f, reg, value);
	} else if (pj_fits_word(value >> __ffs64(value))) {
		word_constant(f, reg, value >> __ffs64(value));
		shift_left(f, reg, __ffs64(value));
	} else if (pj_fits_word(sign_extend64(value, fls64(value) - 1))) {
		word_constant(f, reg, sign_extend64(value, fls64(value) - 1));
		pj_put(f, PW_RLDICL, reg, reg, 0)->k.width = fls64(value);
	} else {
		word_constant(f, reg, value >> 32);
		shift_left(f, reg, 32);
		or_halfword(f, PW_ORIS, reg, value >> 16);
		or_halfword(f, PW_ORI, reg, value);
	}
}

/* stmw and lmw move a register and all above it, but only on big-endian CPUs. */
static bool saves_at_once(const struct pj_mfunction *f)
{
	return f->cpu->word_bytes == 4 && f->c->target->big_endian &&
	       hweight32(f->used_regs & CALLEE_SAVED) > 1;
}

/*
 * An ELFv2 callee leaves its own TOC in r2. Whoever calls us through a pointer restores that. But
 * after a tail call from a subprogram we return into the kernel's JIT code, which does not.
 */
static bool saves_toc(const struct pj_mfunction *f)
{
	return f->cpu->word_bytes == 8 && f->makes_calls && f == f->c->main->machine &&
	       f->c->request->door == PJ_DOOR_BOOST;
}

static u32 saved_registers(const struct pj_mfunction *f)
{
	u32 used = (f->used_regs & CALLEE_SAVED) | (saves_toc(f) ? BIT(TOC) : 0);

	return saves_at_once(f) ? U32_MAX << __ffs(used) : used;
}

static void save_registers(struct pj_mfunction *f, bool save)
{
	u32 saved = saved_registers(f), offset = f->frame_size - 4 * hweight32(saved);

	if (saves_at_once(f))
		pj_put(f, save ? PW_STMW : PW_LMW, PJ_NO_REG, PW_SP, offset)->register_list = saved;
	else
		pj_save_registers(f, saved, f->frame_size, save);
}

/* Both ABIs save the link register in the caller's frame. */
static u32 return_address_offset(const struct pj_mfunction *f)
{
	return f->frame_size + (f->cpu->word_bytes == 8 ? 16 : 4);
}

static void prologue(struct pj_mfunction *f)
{
	u32 saved = hweight32(saved_registers(f)) * f->cpu->word_bytes;
	bool wide = f->cpu->word_bytes == 8;

	/* Under ELFv2, a leaf saves its registers in the red zone below the stack pointer. */
	if (f->frame_bytes || (saved && !wide)) {
		f->frame_size = ALIGN((f->frame_bytes ?: f->cpu->linkage_bytes) + saved, 16);
		pj_put(f, wide ? PW_STDU : PW_STWU, PW_SP, PW_SP, -f->frame_size)->reg[2] = PW_SP;
	}
	if (f->makes_calls) {
		pj_put(f, PW_MFLR, PW_R0, PJ_NO_REG, 0);
		pj_put_stack_access(f, PW_R0, return_address_offset(f), true);
	}
	save_registers(f, true);
}

static void epilogue(struct pj_mfunction *f, bool returns)
{
	if (f->makes_calls) {
		pj_put_stack_access(f, PW_R0, return_address_offset(f), false);
		pj_put(f, PW_MTLR, PJ_NO_REG, PW_R0, 0);
	}
	save_registers(f, false);
	pj_adjust_stack(f, f->frame_size);
	if (returns)
		pj_put(f, PW_BLR, PJ_NO_REG, PJ_NO_REG, 0);
}

const struct pj_backend pj_powerpc_backend = {
	.describe = describe,
	.opcodes = pw_opcodes,
	.copy = PW_MR,
	.add_immediate = { PW_ADDI, PW_ADDI },
	.load = { PW_LWZ, PW_LD },
	.store = { PW_STW, PW_STD },
	.jump = PW_B,
	.far_jump = PW_B,
	.call = PW_BL,
	.indirect_call = PW_MTCTR_BCTRL,
	.indirect_jump = PW_MTCTR_BCTR,
	.ret = PW_BLR,
	.function_address = PW_ADDRESS,
	.trap = 0x7fe00008,
	.select = pw_select,
	.can_call = can_call,
	.is_short_constant = is_short_constant,
	.fuse_compare = pw_fuse_compare,
	.is_redundant = pw_is_redundant,
	.constant = constant,
	.prologue = prologue,
	.epilogue = epilogue,
	.encode = pw_encode,
	.relocate = pw_relocate,
};
