// SPDX-License-Identifier: GPL-2.0
#include <err.h>

#include "meaning.h"

const u8 conditions[CONDITION_COUNT] = {
	PJ_EQ, PJ_NE, PJ_LT, PJ_LE, PJ_GT, PJ_GE, PJ_SIGNED | PJ_EQ, PJ_SIGNED | PJ_NE,
	PJ_SIGNED | PJ_LT, PJ_SIGNED | PJ_LE, PJ_SIGNED | PJ_GT, PJ_SIGNED | PJ_GE,
};

/* Wide enough that nothing below overflows. */
static __int128 integer(u64 value, unsigned int bits, bool is_signed)
{
	return is_signed && value >> (bits - 1) ? value - ((__int128)1 << bits) : value;
}

bool is_true(unsigned int cond, unsigned int bits, u64 a, u64 b)
{
	__int128 x = integer(a, bits, cond & PJ_SIGNED), y = integer(b, bits, cond & PJ_SIGNED);

	switch (cond & ~PJ_SIGNED) {
	case PJ_EQ:
		return x == y;
	case PJ_NE:
		return x != y;
	case PJ_LT:
		return x < y;
	case PJ_LE:
		return x <= y;
	case PJ_GT:
		return x > y;
	case PJ_GE:
		return x >= y;
	}
	errx(2, "%u is no condition", cond);
}

static u64 reversed(u64 value, unsigned int bytes)
{
	u64 result = 0;

	for (; bytes; bytes--, value >>= 8)
		result = result << 8 | (u8)value;
	return result;
}

static u64 unmasked(enum pj_op op, unsigned int bits, u64 a, u64 b)
{
	switch (op) {
	case PJ_ADD:
		return a + b;
	case PJ_SUB:
		return a - b;
	case PJ_MUL:
		return a * b;
	case PJ_MULHI:
		return (__uint128_t)a * b >> bits;
	case PJ_UDIV:
	case PJ_QUOTIENT:
		return b ? a / b : 0;
	case PJ_UMOD:
		return b ? a % b : a;
	case PJ_SDIV:
		return b ? integer(a, bits, true) / integer(b, bits, true) : 0;
	case PJ_SMOD:
		return b ? integer(a, bits, true) % integer(b, bits, true) : a;
	case PJ_AND:
		return a & b;
	case PJ_OR:
		return a | b;
	case PJ_XOR:
		return a ^ b;
	case PJ_SHL:
		return a << b;
	case PJ_SHR:
		return a >> b;
	case PJ_SAR:
		return integer(a, bits, true) >> b;
	case PJ_ROR:
		return ((__uint128_t)a << bits | a) >> b;
	case PJ_SWAP16:
		return reversed(a, 2);
	case PJ_SWAP:
		return reversed(a, bits / 8);
	case PJ_CLZ:
		return a ? __builtin_clzll(a << (64 - bits)) : bits;
	case PJ_POPCOUNT:
		return __builtin_popcountll(a);
	case PJ_SEXT:
		return integer(a, 32, true);
	case PJ_ZEXT:
	case PJ_TRUNC:
		return a;
	default:
		errx(2, "the tests do not know what %s means", pj_ops[op].name);
	}
}

u64 result_of(enum pj_op op, unsigned int bits, u64 a, u64 b)
{
	u64 result = unmasked(op, bits, a, b);

	return bits == 32 ? (u32)result : result;
}

bool is_defined(enum pj_op op, unsigned int bits, u64 b)
{
	return pj_is_shift(op) ? b < bits : op != PJ_QUOTIENT || b;
}

unsigned int operand_bits(enum pj_op op, unsigned int bits, unsigned int index)
{
	if (index)
		return pj_is_shift(op) ? 32 : op < PJ_SWAP16 ? bits : 0;
	if (op == PJ_TRUNC)
		return bits == 32 ? 64 : 0;
	if (op == PJ_ZEXT || op == PJ_SEXT)
		return bits == 64 ? 32 : 0;
	return bits;
}
