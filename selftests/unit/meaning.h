/* SPDX-License-Identifier: GPL-2.0 */
/* What the IR's operations and conditions mean, in plain C that shares nothing with it. */
#ifndef COMPILER_MEANING_H
#define COMPILER_MEANING_H

#include "ir/ir.h"

#define CONDITION_COUNT 12

extern const u8 conditions[CONDITION_COUNT];

/* For any width from 1 to 64. */
bool is_true(unsigned int cond, unsigned int bits, u64 a, u64 b);

/* @bits is the result's width. */
u64 result_of(enum pj_op op, unsigned int bits, u64 a, u64 b);

/* Does the IR say what the operation gives for this second operand? */
bool is_defined(enum pj_op op, unsigned int bits, u64 b);

/* The width of an operand, or 0 if there is none or no such operation. */
unsigned int operand_bits(enum pj_op op, unsigned int bits, unsigned int index);

#define for_each_operation(op)	for (enum pj_op op = PJ_ADD; op <= PJ_TRUNC; op++)
#define for_each_width(bits)	for (unsigned int bits = 32; bits <= 64; bits += 32)

#endif
