// SPDX-License-Identifier: GPL-2.0
/*
 * The ARM family: its descriptor, constants and frames. It emits A32 only.
 * Calls and returns interwork, so the kernel may be Thumb-2.
 */
#include "arm.h"

#define CALLEE_SAVED	0x0ff0		/* r4 to r11 */
#define BRANCH_REACH	((1 << 25) - A32_PC_AHEAD)

static void describe(const struct pj_target *target, struct pj_cpu *cpu)
{
	static const u8 registers[] = { A32_IP, 3, 2, 1, 0, 4, 5, 6, 7, 8, 9, 10, 11 };
	bool v6 = target->features & PJ_ARM_V6;

	*cpu = (struct pj_cpu){
		.word_bytes = 4,
		.registers = registers,
		.register_count = ARRAY_SIZE(registers),
		.callee_saved = CALLEE_SAVED,
		.stack_pointer = A32_SP,
		.scratch = A32_LR,
		.zero_register = PJ_NO_REG,
		.link_register = A32_LR,
		.argument_registers = 4,
		.call_register = A32_IP,
		.flag_registers = 1,
		.predicates = true,
		.conditional_returns = true,
		.branch_reach = BRANCH_REACH,
		.strict_alignment = !v6,
		.indexed_addresses = true,
		.shifts_operands = true,
		.divides = target->features & PJ_ARM_IDIV,
		.updates_atomically = v6,
		.costly_swap = !v6,
		.timings = {
			[PJ_CLASS_MULTIPLY] = { PJ_CYCLE, 3 * PJ_CYCLE },
			/* Half of all branches are taken, which costs one more cycle. */
			[PJ_CLASS_BRANCH] = { PJ_CYCLE * 3 / 2, (v6 ? 8 : 3) * PJ_CYCLE },
		},
	};
}

static bool can_call(const struct pj_request *request, u64 address)
{
	return pj_is_near(request, address, BRANCH_REACH);
}

static bool is_short_constant(const struct pj_target *target, s64 value)
{
	return !(target->features & PJ_ARM_V7) || (u32)value <= U16_MAX || a32_fits(value) ||
	       a32_fits(~value);
}

static void constant(struct pj_mfunction *f, unsigned int reg, s64 value)
{
	if (a32_fits(value)) {
		pj_put(f, A32_MOV, reg, PJ_NO_REG, value);
	} else if (a32_fits(~value)) {
		pj_put(f, A32_MVN, reg, PJ_NO_REG, ~value);
	} else if (f->c->target->features & PJ_ARM_V7) {
		pj_put(f, A32_MOVW, reg, PJ_NO_REG, (u16)value);
		if ((u32)value > U16_MAX)
			pj_put(f, A32_MOVT, reg, reg, (u32)value >> 16);
	} else {
		pj_put(f, A32_LITERAL, reg, PJ_NO_REG, value);
	}
}

static u32 saved_registers(const struct pj_mfunction *f)
{
	u32 saved = f->used_regs & (CALLEE_SAVED | BIT(A32_LR));

	/* If lr is saved too, the pop can also return. */
	if (saved || f->makes_calls)
		saved |= BIT(A32_LR);
	/* The stack stays 8-aligned; r3 is a filler that no return or tail call needs. */
	if ((f->makes_calls || f->frame_bytes) && hweight32(saved) % 2)
		saved |= BIT(3);
	return saved;
}

/* An immediate reaches 1020 in steps of 4, and further in steps of 16. */
static u32 local_bytes(const struct pj_mfunction *f)
{
	return ALIGN(f->frame_bytes, f->frame_bytes < 1024 ? 8 : 16);
}

static void push_or_pop(struct pj_mfunction *f, enum a32_opcode opcode, u32 registers)
{
	pj_put(f, opcode, A32_SP, A32_SP, 0)->register_list = registers;
}

static void prologue(struct pj_mfunction *f)
{
	u32 saved = saved_registers(f);

	if (saved)
		push_or_pop(f, A32_PUSH, saved);
	if (f->frame_bytes)
		pj_put(f, A32_SUB, A32_SP, A32_SP, local_bytes(f));
	f->frame_size = 4 * hweight32(saved) + local_bytes(f);
}

static void epilogue(struct pj_mfunction *f, bool returns)
{
	u32 saved = saved_registers(f);

	if (f->frame_bytes)
		pj_put(f, A32_ADD, A32_SP, A32_SP, local_bytes(f));
	if (saved && returns)
		push_or_pop(f, A32_POP_PC, (saved & ~BIT(A32_LR)) | BIT(A32_PC));
	else if (saved)
		push_or_pop(f, A32_POP, saved);
	else if (returns)
		pj_put(f, A32_BX_LR, PJ_NO_REG, PJ_NO_REG, 0);
}

/* Can the mul @low and the umull @high, which discards its low half, become one umull? */
static bool are_one_product(const struct pj_minsn *low, const struct pj_minsn *high)
{
	if (high->opcode != A32_UMULH || low->opcode != A32_MUL || low->cond != high->cond)
		return false;
	return low->reg[0] == high->reg[0] && low->reg[1] == high->reg[1] &&
	       low->result_reg != high->reg[0] && low->result_reg != high->reg[1] &&
	       low->result_reg != high->result_reg;
}

/* A product's two halves are separate nodes, but one instruction if they end up side by side. */
static void finish(struct pj_mfunction *f)
{
	pj_for_mblocks(b, f) {
		pj_for_minsns(insn, b) {
			if (insn->prev && are_one_product(insn->prev, insn)) {
				pj_set_opcode(f, insn, A32_UMULL);
				insn->reg[2] = insn->prev->result_reg;
				pj_unlink_minsn(insn->prev);
			}
		}
	}
	if (!(f->c->target->features & PJ_ARM_V7))
		a32_place_literals(f);
}

const struct pj_backend pj_arm_backend = {
	.describe = describe,
	.opcodes = a32_opcodes,
	.copy = A32_COPY,
	.load = { A32_LDR },
	.store = { A32_STR },
	.jump = A32_B,
	.far_jump = A32_B,
	.call = A32_BL,
	.indirect_call = A32_BLX,
	.indirect_jump = A32_BX,
	.ret = A32_BX_LR,
	.trap = 0xe7f000f0,		/* udf */
	.select = a32_select,
	.can_call = can_call,
	.is_short_constant = is_short_constant,
	.fuse_compare = a32_fuse_compare,
	.implies = a32_implies,
	.constant = constant,
	.prologue = prologue,
	.epilogue = epilogue,
	.finish = finish,
	.encode = a32_encode,
	.relocate = a32_relocate,
};
