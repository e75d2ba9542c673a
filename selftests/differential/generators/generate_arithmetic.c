// SPDX-License-Identifier: GPL-2.0
/* Statements that compute: single operations, and the idioms that compilers look for. */
#include "generator.h"

static u32 bits_of(u8 class)
{
	return class == BPF_ALU ? 32 : 64;
}

static u32 shift_count(struct generator *g, u8 class)
{
	return pick(g->rng, 0, 1, 8, 16, 24, 31, 32, 32, 33, 48, 56, 63, below(g->rng, 64),
		    below(g->rng, 64), below(g->rng, 8), below(g->rng, 8)) % bits_of(class);
}

void set_constant(struct generator *g, u8 reg)
{
	if (one_in(g->rng, 3))
		emit_wide(g->program, reg, any_constant(g));
	else
		op_imm(g, any_alu_class(g) | BPF_MOV, reg, any_constant(g));
}

/* Leaves @reg below @limit, which is a power of two from 2 to 2^16. */
void bound_number(struct generator *g, u8 reg, u32 limit)
{
	u8 class = any_alu_class(g);

	switch (below(g->rng, 6)) {
	case 0:
		op_imm(g, class | BPF_RSH, reg, bits_of(class) - __ffs(limit));
		break;
	case 1:
		op_imm(g, class | BPF_MOD, reg, limit - below(g->rng, 2));
		break;
	case 2:
		emit(g->program, BPF_JMP | BPF_JLT | BPF_K, reg, 0, 1, limit);
		op_imm(g, class | BPF_MOV, reg, limit - 1);
		break;
	default:
		op_imm(g, class | BPF_AND, reg, (limit - 1) & pick(g->rng, -1, -1, -2, -4, -8));
	}
}

void gen_arithmetic(struct generator *g)
{
	u8 op = pick(g->rng, BPF_ADD, BPF_ADD, BPF_SUB, BPF_SUB, BPF_MUL, BPF_OR, BPF_AND, BPF_XOR,
		     BPF_LSH, BPF_RSH, BPF_ARSH, BPF_NEG, BPF_MOV);
	bool shifts = op == BPF_LSH || op == BPF_RSH || op == BPF_ARSH;
	u8 class = any_alu_class(g), dst = any_number(g);

	if (op == BPF_NEG)
		op_imm(g, class | op, dst, 0);
	else if (op == BPF_MOV || one_in(g->rng, 2))
		op_reg(g, class | op, dst, one_in(g->rng, 8) ? dst : other_number(g, dst));
	else
		op_imm(g, class | op, dst, shifts ? shift_count(g, class) : any_constant(g));
}

void gen_constant(struct generator *g)
{
	u8 reg = take(g);

	set_constant(g, reg);
	op_reg(g,
	       any_alu_class(g) | pick(g->rng, BPF_ADD, BPF_SUB, BPF_MUL, BPF_OR, BPF_AND, BPF_XOR),
	       any_number(g), reg);
	give_back(g, reg);
}

void gen_extension(struct generator *g)
{
	u8 class = any_alu_class(g), reg = any_number(g);
	u32 count = shift_count(g, class);

	switch (below(g->rng, 5)) {
	case 0:
		op_imm(g,
		       BPF_END | pick(g->rng, BPF_ALU | BPF_TO_LE, BPF_ALU | BPF_TO_BE, BPF_ALU64),
		       reg, pick(g->rng, 16, 32, 64));
		break;
	case 1:
		emit(g->program, class | BPF_MOV | BPF_X, reg, any_number(g),
		     8 << below(g->rng, class == BPF_ALU ? 2 : 3), 0);
		break;
	case 2:
		op_imm(g, class | BPF_AND, reg, pick(g->rng, 1, 0xff, 0xffff, S32_MAX));
		break;
	case 3:
		class = BPF_ALU64;
		count = 32;
		fallthrough;
	default:
		op_imm(g, class | BPF_LSH, reg, count);
		op_imm(g, class | pick(g->rng, BPF_RSH, BPF_ARSH), reg,
		       one_in(g->rng, 3) ? shift_count(g, class) : count);
	}
}

void gen_division(struct generator *g)
{
	u8 code = any_alu_class(g) | pick(g->rng, BPF_DIV, BPF_MOD), dst = any_number(g);
	bool is_signed = one_in(g->rng, 2);

	if (one_in(g->rng, 2))
		emit(g->program, code | BPF_X, dst, any_number(g), is_signed, 0);
	else
		emit(g->program, code | BPF_K, dst, 0, is_signed,
		     pick(g->rng, any_constant(g), between(g->rng, -20, 20), below(g->rng, 2000)));
}

/* This and the following idioms are sometimes wrong by a little, and must then stay so. */
void gen_rotate(struct generator *g)
{
	u8 class = any_alu_class(g), copy = take(g), reg = any_number(g);
	u32 bits = one_in(g->rng, 4) ? pick(g->rng, 16, 32) : bits_of(class);
	u32 count = between(g->rng, 1, bits - 1);

	op_reg(g, class | BPF_MOV, copy, one_in(g->rng, 8) ? any_number(g) : reg);
	if (one_in(g->rng, 4)) {
		u8 amount = other_number(g, reg);

		op_reg(g, class | BPF_LSH, reg, amount);
		op_imm(g, class | BPF_NEG, amount, 0);
		op_reg(g, class | BPF_RSH, copy, amount);
	} else {
		if (bits < bits_of(class) && one_in(g->rng, 2))
			op_reg(g, BPF_ALU | BPF_MOV, copy, copy);
		op_imm(g, class | BPF_LSH, reg, count);
		op_imm(g, class | (one_in(g->rng, 8) ? BPF_ARSH : BPF_RSH), copy,
		       bits - count - one_in(g->rng, 8));
	}
	op_reg(g, class | pick(g->rng, BPF_OR, BPF_OR, BPF_XOR, BPF_ADD), reg, copy);
	give_back(g, copy);
}

void gen_bit_field(struct generator *g)
{
	u8 class = any_alu_class(g), field = take(g), reg = any_number(g);
	u32 width = between(g->rng, 1, 31), position = below(g->rng, 33 - width);
	u32 mask = BIT(width) - 1;

	op_reg(g, class | BPF_MOV, field, any_number(g));
	if (one_in(g->rng, 2))
		op_imm(g, class | pick(g->rng, BPF_RSH, BPF_RSH, BPF_ARSH), field,
		       shift_count(g, class));
	if (one_in(g->rng, 2)) {
		op_imm(g, class | BPF_AND, field, mask);
		op_imm(g, class | BPF_LSH, field, position);
	} else {
		op_imm(g, class | pick(g->rng, BPF_LSH, BPF_RSH), field, pick(g->rng, 0, position));
		op_imm(g, class | BPF_AND, field, mask << position);
	}
	if (one_in(g->rng, 2)) {
		op_imm(g, class | BPF_AND, reg, ~(mask << position >> one_in(g->rng, 8)));
		op_reg(g, class | BPF_OR, reg, field);
	}
	give_back(g, field);
}

void gen_shifted_operand(struct generator *g)
{
	u8 class = any_alu_class(g), operand = take(g), reg = any_number(g);
	u8 op = pick(g->rng, BPF_ADD, BPF_SUB, BPF_AND, BPF_OR, BPF_XOR);
	u8 shift = pick(g->rng, BPF_LSH, BPF_RSH, BPF_ARSH);

	op_reg(g, class | BPF_MOV, operand, any_number(g));
	if (one_in(g->rng, 4))
		op_imm(g, class | BPF_XOR, operand, -1);
	else if (one_in(g->rng, 4))
		op_reg(g, class | pick(g->rng, shift, BPF_MUL), operand, any_number(g));
	else
		op_imm(g, class | shift, operand, shift_count(g, class));
	if (one_in(g->rng, 4))
		op_reg(g, class | op, operand, reg);
	else
		op_reg(g, class | op, reg, operand);
	give_back(g, operand);
}

void gen_wide_product(struct generator *g)
{
	u8 factors[] = { take(g), take(g) };
	bool is_signed = one_in(g->rng, 2);

	for (int i = 0; i < 2; i++) {
		if (is_signed != one_in(g->rng, 8))
			emit(g->program, BPF_ALU64 | BPF_MOV | BPF_X, factors[i], any_number(g), 32,
			     0);
		else
			op_reg(g, BPF_ALU | BPF_MOV, factors[i], any_number(g));
	}
	op_reg(g, BPF_ALU64 | pick(g->rng, BPF_MUL, BPF_MUL, BPF_ADD, BPF_SUB), factors[0],
	       factors[1]);
	if (one_in(g->rng, 2))
		op_imm(g, BPF_ALU64 | pick(g->rng, BPF_RSH, BPF_ARSH), factors[0],
		       between(g->rng, 31, 34));
	give_back(g, factors[0]);
	give_back(g, factors[1]);
}
