// SPDX-License-Identifier: GPL-2.0
/* The MIPS back end, for the o32 and n64 ABIs: its facts, constants, frames and branches. */
#include "mips.h"

#define CALLEE_SAVED	0x40ff0000	/* s0 to s8 */
#define SEGMENT_BITS	28		/* that j and jal can change */

static void describe(const struct pj_target *target, struct pj_cpu *cpu)
{
	static const u8 registers[] = {
		8, 9, 10, 11, 12, 13, 14, 15, 24, 25, 7, 6, 5, 4, 3, 2,
		16, 17, 18, 19, 20, 21, 22, 23, 30,
	};
	bool o32 = target->word_bits == 32;

	*cpu = (struct pj_cpu){
		.registers = registers,
		.register_count = ARRAY_SIZE(registers),
		.callee_saved = CALLEE_SAVED,
		.stack_pointer = MI_SP,
		.scratch = MI_AT,
		.has_zero_register = true,
		.first_argument = MI_A0,
		.argument_registers = o32 ? 4 : 8,
		.first_result = MI_V0,
		.linkage_bytes = o32 ? 16 : 0,
		.delay_slots = true,
		.select_cost = 1,
		.mispredict_cycles = 4,
		.multiply_cycles = 5,
		.sign_extends_words = true,
		.strict_alignment = true,
		.unaligned_words = true,
		.adds_16_bits = true,
		.divides = true,
		.costly_swap = !(target->features & PJ_MIPS_R2),
	};
}

#define RS PJ_AT(21)
#define RT PJ_AT(16)
#define RD PJ_AT(11)
#define IN_BOTH(field) ((field) | PJ_SECOND(field))

static const struct pj_form forms[] = {
	[MI_RD_RS_RT] = { RD, { RS, RT } },
	[MI_RD_RT_RS] = { RD, { RT, RS } },
	[MI_RT_RS] = { RT, { RS } },
	[MI_RS_RT] = { 0, { RS, RT } },
	[MI_MOVE_IF] = { RD, { RT, RS }, .flip = MI_MOVZ ^ MI_MOVN },
	[MI_COUNT] = { RD | RT, { RS } },
	[MI_THROUGH_HI_LO] = { PJ_SECOND(RD), { RS, RT }, .two_words = true },
	[MI_LOAD_PAIR] = { IN_BOTH(RT), { IN_BOTH(RS) }, .two_words = true, .early = true },
	[MI_STORE_PAIR] = { 0, { IN_BOTH(RS), IN_BOTH(RT) }, .two_words = true },
};

static void put_immediate(struct pj_compiler *c, u32 opcode, unsigned int to, unsigned int from,
			  u16 value)
{
	pj_put(c, opcode | MI_RT(to) | MI_RS(from) | value, BIT(to), BIT(from), 0);
}

static void put_shift(struct pj_compiler *c, u32 shift, unsigned int reg, unsigned int count)
{
	u32 word = mi_shift(shift, 64, count) | MI_RD(reg) | MI_RT(reg);

	if (count)
		pj_put(c, word, BIT(reg), BIT(reg), 0);
}

static void word_constant(struct pj_compiler *c, unsigned int reg, s32 value)
{
	if (pj_fits_s16(value)) {
		put_immediate(c, MI_ADDIU, reg, MI_ZERO, value);
		return;
	}
	if (value >> 16)
		put_immediate(c, MI_LUI, reg, MI_ZERO, value >> 16);
	if ((u16)value)
		put_immediate(c, MI_ORI, reg, value >> 16 ? reg : MI_ZERO, value);
}

/* The top that fits a word, then sixteen bits at a time. */
static void long_constant(struct pj_compiler *c, unsigned int reg, s64 value)
{
	unsigned int left = 0, pending = 0;

	while (!pj_fits_word(value >> left))
		left += 16;
	word_constant(c, reg, value >> left);
	while (left) {
		left -= 16;
		pending += 16;
		if ((u16)(value >> left)) {
			put_shift(c, MI_SLL, reg, pending);
			put_immediate(c, MI_ORI, reg, reg, value >> left);
			pending = 0;
		}
	}
	put_shift(c, MI_SLL, reg, pending);
}

static void constant(struct pj_compiler *c, unsigned int reg, u64 pattern, unsigned int bits)
{
	s64 value = pj_signed(pattern, bits);

	if (pj_fits_word(value)) {
		word_constant(c, reg, value);
	} else if (pattern == pj_mask(fls64(pattern))) {
		word_constant(c, reg, -1);
		put_shift(c, MI_SRL, reg, 64 - fls64(value));
	} else if (pj_fits_word(value >> __ffs64(value))) {
		word_constant(c, reg, value >> __ffs64(value));
		put_shift(c, MI_SLL, reg, __ffs64(value));
	} else {
		long_constant(c, reg, value);
	}
}

static void move(struct pj_compiler *c, unsigned int to, unsigned int from)
{
	pj_put(c, MI_OR | MI_RD(to) | MI_RS(from), BIT(to), BIT(from), 0);
}

static void stack_access(struct pj_compiler *c, unsigned int reg, u32 offset, bool store)
{
	u32 fields = MI_RS(MI_SP) | MI_RT(reg) | offset;
	u32 store_opcode = c->word_bits == 64 ? MI_SD : MI_SW;
	u32 load_opcode = c->word_bits == 64 ? MI_LD : MI_LW;

	pj_put_stack_access(c, (store ? store_opcode : load_opcode) | fields, reg, store);
}

/* Does @address share its segment with wherever the code may come to lie? */
static bool is_in_segment(const struct pj_request *request, u64 address)
{
	u64 start = request->reserve_address, end = start + request->reserve_size;
	u64 segment = address >> SEGMENT_BITS;

	return start != end && start >> SEGMENT_BITS == segment && end >> SEGMENT_BITS == segment;
}

static void call(struct pj_compiler *c, u64 address)
{
	if (is_in_segment(c->request, address)) {
		pj_put_transfer(c, MI_JAL, BIT(MI_RA), 0, PJ_CALLS | PJ_LINKED)->address = address;
		return;
	}
	constant(c, MI_T9, address, c->word_bits);
	pj_put_transfer(c, MI_JALR | MI_RS(MI_T9) | MI_RD(MI_RA), BIT(MI_RA), BIT(MI_T9), PJ_CALLS);
}

/* Load linked, combine, and store; again if anyone came between. */
static void update(struct pj_compiler *c, const struct pj_node *n)
{
	u32 at_address = MI_RT(MI_AT) | MI_RS(n->arg_reg[0]);
	u32 words[] = {
		(n->size == 8 ? MI_LLD : MI_LL) | at_address,
		n->imm | MI_RD(MI_AT) | MI_RS(MI_AT) | MI_RT(n->arg_reg[1]),
		(n->size == 8 ? MI_SCD : MI_SC) | at_address,
		MI_BEQ | MI_RS(MI_AT) | (u16)-4,
		MI_SLL,
	};

	for (unsigned int i = 0; i < ARRAY_SIZE(words); i++)
		pj_put(c, words[i], BIT(MI_AT), BIT(n->arg_reg[0]) | BIT(n->arg_reg[1]), n->traits);
}

static u32 saved_registers(const struct pj_compiler *c)
{
	return (c->used_regs & CALLEE_SAVED) | (c->makes_calls ? BIT(MI_RA) : 0);
}

static u32 frame_size(const struct pj_compiler *c)
{
	u32 word = c->word_bits / 8;

	return ALIGN(c->frame_bytes + hweight32(saved_registers(c)) * word, 2 * word);
}

static void move_stack(struct pj_compiler *c, s32 bytes)
{
	if (bytes)
		put_immediate(c, c->word_bits == 64 ? MI_DADDIU : MI_ADDIU, MI_SP, MI_SP, bytes);
}

static u32 prologue(struct pj_compiler *c)
{
	move_stack(c, -frame_size(c));
	pj_save_registers(c, saved_registers(c), frame_size(c), true);
	return frame_size(c);
}

static void epilogue(struct pj_compiler *c, bool returns)
{
	pj_save_registers(c, saved_registers(c), frame_size(c), false);
	move_stack(c, frame_size(c));
	if (returns)
		pj_put_transfer(c, MI_JR | MI_RS(MI_RA), 0, BIT(MI_RA), 0);
}

static u32 invert(u32 branch)
{
	if ((branch & MI_OP_MASK) == MI_BLTZ)
		return branch ^ MI_BLTZ ^ MI_BGEZ;
	/* blez and bgtz differ in the same bit. */
	return branch ^ MI_BEQ ^ MI_BNE;
}

/* The distance counts from the delay slot. */
static bool aim(u32 *word, s32 distance)
{
	s32 words = distance / 4 - 1;

	*word = (*word & ~U16_MAX) | (u16)words;
	return pj_fits_s16(words);
}

static u32 link(u32 word, u64 at, u64 target)
{
	return word | (target & pj_mask(SEGMENT_BITS)) >> 2;
}

const struct pj_backend pj_mips_backend = {
	.describe = describe,
	.select = mi_select,
	.forms = forms,
	.constant = constant,
	.move = move,
	.stack_access = stack_access,
	.call = call,
	.update = update,
	.prologue = prologue,
	.epilogue = epilogue,
	.invert = invert,
	.aim = aim,
	.link = link,
	.jump = MI_BEQ,
	.far_jump = MI_J,
	.trap = MI_BREAK,
	.bare_return = MI_JR | MI_RS(MI_RA),
};
