// SPDX-License-Identifier: GPL-2.0
/* The reference interpreter for classic filters, by the rules of Linux's socket filters. */
#include "interpret.h"

#define MAX_STEPS 200000

struct filter_state {
	const u8 *packet;
	u32 length, draws;
	u32 a, x, scratch[BPF_MEMWORDS];
	struct outcome *outcome;
};

static u64 load_packet(struct filter_state *s, u64 offset, u32 size)
{
	s->outcome->linux_only |= offset > S32_MAX;
	return mock_packet_load(s->packet, s->length, offset, size);
}

/* Gives ~0ULL for a load that ends the filter. */
static u64 load(struct filter_state *s, const struct sock_filter *step)
{
	u64 byte;

	switch (BPF_MODE(step->code)) {
	case BPF_IMM:
		return step->k;
	case BPF_LEN:
		return s->length;
	case BPF_MEM:
		return s->scratch[step->k % BPF_MEMWORDS];
	case BPF_MSH:
		byte = load_packet(s, step->k, 1);
		return byte == ~0ULL ? byte : 4 * (byte & 15);
	case BPF_IND:
		return load_packet(s, (u64)s->x + step->k, access_bytes(step->code));
	default:
		if (step->k < (u32)SKF_AD_OFF)
			return load_packet(s, step->k, access_bytes(step->code));
		s->outcome->linux_only = true;
		if (step->k == (u32)(SKF_AD_OFF + SKF_AD_RANDOM))
			return (u32)mock_sequence(s->draws++);
		return mock_ancillary(step->k - SKF_AD_OFF, s->a, s->x);
	}
}

void interpret_classic(const struct program *program, const u8 *packet, u32 length,
		       struct outcome *outcome)
{
	struct filter_state s = { .packet = packet, .length = length, .outcome = outcome };

	*outcome = (struct outcome){ .ending = ENDING_RETURNED };
	for (u64 pc = 0; pc < program->count; pc++) {
		const struct sock_filter *step = &program->filter[pc];
		struct bpf_insn insn = { .code = step->code };
		u64 value = BPF_SRC(step->code) == BPF_X ? s.x : step->k;
		u8 class = BPF_CLASS(step->code), op = BPF_OP(step->code);

		if (++outcome->steps > MAX_STEPS) {
			outcome->ending = ENDING_TOO_LONG;
			outcome->excuse = EXCUSE_TOO_LONG;
			return;
		}
		outcome->trips += step->code == GOTO && (s32)step->k < 0;
		switch (class) {
		case BPF_LD:
		case BPF_LDX:
			value = load(&s, step);
			if (value == ~0ULL)
				return;
			*(class == BPF_LD ? &s.a : &s.x) = value;
			break;
		case BPF_ST:
		case BPF_STX:
			s.scratch[step->k % BPF_MEMWORDS] = class == BPF_ST ? s.a : s.x;
			break;
		case BPF_ALU:
			if ((op == BPF_DIV || op == BPF_MOD) && !value)
				return;
			outcome->linux_only |= (op == BPF_LSH || op == BPF_RSH) && value >= 32;
			s.a = evaluate_alu(&insn, s.a, value, false);
			break;
		case BPF_JMP:
			if (op == BPF_JA)
				pc += (s32)step->k;
			else if (evaluate_condition(step->code, s.a, value))
				pc += step->jt;
			else
				pc += step->jf;
			break;
		case BPF_RET:
			outcome->result = BPF_RVAL(step->code) == BPF_A ? s.a : step->k;
			return;
		default:
			if (BPF_MISCOP(step->code) == BPF_TAX)
				s.x = s.a;
			else
				s.a = s.x;
		}
	}
	outcome->ending = ENDING_MALFORMED;
}
