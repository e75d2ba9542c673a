// SPDX-License-Identifier: GPL-2.0
/* Random classic filters. */
#include "generate.h"

#define SCRATCH_USED	3
/* These two are not among them. */
#define TRIPS		15
#define SAVED		13

static u32 any_offset(struct rng *rng)
{
	switch (below(rng, 24)) {
	case 0:
		return pick(rng, SKF_NET_OFF, SKF_LL_OFF) + between(rng, -2, 50);
	case 1:
		return pick(rng, 255, 4095, 32767, 65535, S32_MAX, S32_MIN) + between(rng, -3, 1);
	case 2 ... 3:
		return below(rng, 100);
	default:
		return below(rng, 40);
	}
}

static u32 any_ancillary(struct rng *rng, const struct machine *machine)
{
	if (!machine->real_kernel)
		return one_in(rng, 4) ? SKF_AD_RANDOM : 4 * below(rng, SKF_AD_MAX / 4);
	/* A real sk_buff can be given the mock's values for these. */
	return pick(rng, SKF_AD_PROTOCOL, SKF_AD_PKTTYPE, SKF_AD_MARK, SKF_AD_VLAN_TAG,
		    SKF_AD_VLAN_TAG_PRESENT, SKF_AD_ALU_XOR_X);
}

static void any_load(struct rng *rng, const struct machine *machine, struct program *program)
{
	u16 load = BPF_LD | pick(rng, BPF_B, BPF_H, BPF_W);

	switch (below(rng, 12)) {
	case 0 ... 4:
		emit_classic(program, load | BPF_ABS, 0, 0, any_offset(rng));
		break;
	case 5:
		emit_classic(program, BPF_LDX | BPF_B | BPF_MSH, 0, 0, any_offset(rng));
		fallthrough;
	case 6:
		emit_classic(program, load | BPF_IND, 0, 0,
			     one_in(rng, 8) ? between(rng, -8, 0) : any_offset(rng));
		break;
	case 7:
		emit_classic(program, load | BPF_ABS, 0, 0,
			     SKF_AD_OFF + any_ancillary(rng, machine));
		break;
	case 8:
		emit_classic(program, pick(rng, BPF_LD, BPF_LDX) | BPF_LEN, 0, 0, 0);
		break;
	case 9:
		emit_classic(program, pick(rng, BPF_LD, BPF_LDX) | BPF_IMM, 0, 0, edge_number(rng));
		break;
	case 10:
		/* The offset may lie just below 0, so that its end wraps. */
		emit_classic(program, BPF_LD | BPF_B | BPF_ABS, 0, 0, below(rng, 20));
		emit_classic(program, BPF_ALU | BPF_SUB, 0, 0, between(rng, 12, 18));
		emit_classic(program, BPF_MISC | BPF_TAX, 0, 0, 0);
		emit_classic(program, load | BPF_IND, 0, 0, 14);
		break;
	default:
		emit_classic(program, pick(rng, BPF_LD, BPF_LDX) | BPF_MEM, 0, 0,
			     below(rng, SCRATCH_USED) * 7);
	}
}

static void any_arithmetic(struct rng *rng, struct program *program)
{
	u16 op = pick(rng, BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_MOD, BPF_AND, BPF_AND, BPF_OR,
		      BPF_XOR, BPF_LSH, BPF_RSH, BPF_NEG);
	u32 k = edge_number(rng);

	if (op == BPF_LSH || op == BPF_RSH)
		k %= 32;
	if (op == BPF_DIV || op == BPF_MOD)
		k = k ?: 3;
	emit_classic(program, BPF_ALU | op | (op != BPF_NEG && one_in(rng, 3) ? BPF_X : BPF_K), 0,
		     0, k);
}

/* The same loads and tests again give jump threading its work. */
static void repeat_steps(struct rng *rng, struct program *program)
{
	u32 first = below(rng, program->count), end = min(first + between(rng, 2, 6), program->count);

	for (u32 at = first; at < end; at++) {
		struct sock_filter step = program->filter[at];

		if (step.code == GOTO)
			continue;
		if (BPF_CLASS(step.code) == BPF_JMP && one_in(rng, 3))
			step.k += between(rng, -1, 1);
		emit_classic(program, step.code, step.jt, step.jf, step.k);
	}
}

static void any_step(struct rng *rng, const struct machine *machine, struct program *program,
		     u32 favourite)
{
	switch (below(rng, 19)) {
	case 0 ... 4:
		any_load(rng, machine, program);
		break;
	case 16 ... 18:
		repeat_steps(rng, program);
		break;
	case 5 ... 7:
		any_arithmetic(rng, program);
		break;
	case 8 ... 11:
		emit_classic(program,
			     BPF_JMP | pick(rng, BPF_JEQ, BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET) |
				     (one_in(rng, 5) ? BPF_X : BPF_K),
			     pick(rng, 0, below(rng, 8)), pick(rng, 0, below(rng, 8)),
			     one_in(rng, 2) ? favourite + below(rng, 4) : edge_number(rng));
		break;
	case 12:
		emit_classic(program, pick(rng, BPF_ST, BPF_STX), 0, 0,
			     below(rng, SCRATCH_USED) * 7);
		break;
	case 13 ... 14:
		emit_classic(program, BPF_MISC | pick(rng, BPF_TAX, BPF_TAX, BPF_TXA), 0, 0, 0);
		break;
	default:
		emit_classic(program, pick(rng, GOTO, GOTO, BPF_RET | BPF_K, BPF_RET | BPF_A), 0, 0,
			     below(rng, 4));
	}
}

/* Goes back to anywhere from @first on, a few times in all. A jump into this may make it endless. */
static void any_loop(struct rng *rng, struct program *program, u32 first)
{
	u32 target = between(rng, first, program->count);

	emit_classic(program, BPF_ST, 0, 0, SAVED);
	emit_classic(program, BPF_LD | BPF_MEM, 0, 0, TRIPS);
	emit_classic(program, BPF_ALU | BPF_ADD, 0, 0, 1);
	emit_classic(program, BPF_ST, 0, 0, TRIPS);
	emit_classic(program, BPF_JMP | BPF_JGT, 2, 0, pick(rng, 1, 3, 8, 300));
	emit_classic(program, BPF_LD | BPF_MEM, 0, 0, SAVED);
	emit_classic(program, GOTO, 0, 0, target - program->count - 1);
}

void generate_classic(struct rng *rng, const struct machine *machine, u32 statements,
		      struct program *program)
{
	u32 favourite = edge_number(rng), first;

	program->count = 0;
	program->constants_size = 0;
	program->globals_size = 0;
	program->pointer_count = 0;
	program->extended = one_in(rng, 4);
	if (program->extended) {
		emit_classic(program, BPF_ST, 0, 0, TRIPS);
		emit_classic(program, BPF_ST, 0, 0, SAVED);
	}
	/* X keeps it while a load may start the filter again, which must not show. */
	if (one_in(rng, 8)) {
		emit_classic(program, BPF_LD | BPF_ABS, 0, 0,
			     SKF_AD_OFF + any_ancillary(rng, machine));
		emit_classic(program, BPF_MISC | BPF_TAX, 0, 0, 0);
	}
	for (u32 i = 0; i < SCRATCH_USED; i++) {
		if (one_in(rng, 2))
			emit_classic(program, BPF_LD | BPF_B | BPF_ABS, 0, 0, below(rng, 20));
		emit_classic(program, BPF_ST, 0, 0, i * 7);
	}
	first = program->count;
	for (u32 i = 0; i < 2 * statements; i++) {
		any_step(rng, machine, program, favourite);
		if (program->extended && one_in(rng, min(statements, 10U)))
			any_loop(rng, program, first);
	}
	emit_classic(program, BPF_ALU | BPF_ADD | BPF_X, 0, 0, 0);
	emit_classic(program, BPF_RET | BPF_A, 0, 0, 0);

	for (u32 at = 0; at < program->count; at++) {
		struct sock_filter *step = &program->filter[at];
		u32 farthest = program->count - at - 2;

		if (step->code == GOTO && (s32)step->k >= 0)
			step->k = min(step->k, farthest);
		step->jt = min_t(u32, step->jt, farthest);
		step->jf = min_t(u32, step->jf, farthest);
	}
}
