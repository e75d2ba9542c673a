// SPDX-License-Identifier: GPL-2.0
/*
 * Instruction selection for PowerPC: memory and arithmetic. Needs nodes that fit a
 * register; accesses may be unaligned. Leaves what back/select.c describes.
 */
#include "powerpc.h"

struct access {
	u8 displaced, indexed, reversed;
};

/* By the logarithm of the size */
static const struct access loads[] = {
	{ PW_LBZ, PW_LBZX }, { PW_LHZ, PW_LHZX, PW_LHBRX },
	{ PW_LWZ, PW_LWZX, PW_LWBRX }, { PW_LD, PW_LDX, PW_LDBRX },
};

static const struct access stores[] = {
	{ PW_STB, PW_STBX }, { PW_STH, PW_STHX, PW_STHBRX },
	{ PW_STW, PW_STWX, PW_STWBRX }, { PW_STD, PW_STDX, PW_STDBRX },
};

static const struct access signed_halfword = { PW_LHA, PW_LHAX };

/* A load into @result, or a store of @value. */
static void make_access(struct pj_selector *s, struct pj_node *result, struct pj_node *value,
			const struct access *opcodes, bool reversed)
{
	/* The reversing instructions take no displacement. */
	s32 least = reversed ? 0 : S16_MIN, most = reversed ? 0 : S16_MAX;
	const struct pj_node *n = s->node;
	struct pj_address at = pj_address_of(s, n->arg[0], least, most);
	enum pw_opcode indexed = reversed ? opcodes->reversed : opcodes->indexed;

	/* A doubleword's displacement lacks the two low bits. */
	if (n->access.size == 8 && at.offset % 4)
		at = (struct pj_address){ .base = n->arg[0] };
	if (at.index)
		pj_make(s, result, indexed, { at.base, at.index, value });
	else if (reversed)
		pj_make(s, result, indexed, { NULL, at.base, value });
	else
		pj_make(s, result, opcodes->displaced, { at.base, NULL, value },
			.k.imm = at.offset);
}

static void select_load(struct pj_selector *s, struct pj_node *n)
{
	const struct pj_access *how = &n->access;

	if (!(how->flags & PJ_SIGN_EXTENDS)) {
		make_access(s, n, NULL, &loads[__ffs(how->size)], how->flags & PJ_REVERSED);
	} else if (how->size == 2) {
		make_access(s, n, NULL, &signed_halfword, false);
	} else {
		/* No load extends the sign of a byte. */
		make_access(s, PJ_TEMPORARY, NULL, &loads[0], false);
		pj_make(s, n, PW_EXTSB, { PJ_TEMPORARY });
	}
}

/* The size of the byte-reversing access that could replace the swap @n, or 0. */
static unsigned int reversible_size(const struct pj_selector *s, const struct pj_node *n)
{
	if (n->op == PJ_SWAP16)
		return 2;
	if (n->op == PJ_SWAP && (n->bits == 32 || pj_has(s, PJ_PPC_LDBRX)))
		return n->bits / 8;
	return 0;
}

static void select_store(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *value = n->arg[1];
	bool reversed = value->uses == 1 && reversible_size(s, value) == n->access.size;

	make_access(s, NULL, reversed ? value->arg[0] : value, &stores[__ffs(n->access.size)],
		    reversed);
}

static void select_update(struct pj_selector *s, struct pj_node *n)
{
	static const u8 opcodes[] = { PW_ADD, PW_AND, PW_OR, PW_XOR };

	if (n->access.operation == PJ_TRY_ADD) {
		pj_make(s, PJ_TEMPORARY, PW_TRY_ADD, { n->arg[0], NULL, n->arg[1] });
		/* cr0.eq is the third bit from the top. */
		pj_make(s, n, PW_RLWINM, { PJ_TEMPORARY }, .k.count = 3, .k.width = 1);
		return;
	}
	pj_make(s, NULL, n->access.size == 8 ? PW_UPDATE_DOUBLEWORD : PW_UPDATE_WORD,
		{ n->arg[0], NULL, n->arg[1] }, .k.imm = pj_update_opcode(n, opcodes));
}

static void select_add(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	u64 value = pj_is_const(b) ? b->imm : 0;
	s64 low = (s16)value, high = pj_signed(value - low, n->bits);

	if (pj_is_s16(b))
		pj_make(s, n, PW_ADDI, { a }, .k.imm = low);
	else if (!pj_is_const(b) || !pj_fits_word(high) || (low && !pj_is_rarely_used(s, b)))
		pj_make(s, n, PW_ADD, { a, b });
	else if (!low)
		pj_make(s, n, PW_ADDIS, { a }, .k.imm = high >> 16);
	else
		pj_make(s, n, PW_ADDI, { pj_plain_imm(s->c, PJ_ADD, a, high) }, .k.imm = low);
}

/* Makes @result "a - b". The instructions subtract their first operand from the second. */
static void subtract(struct pj_selector *s, struct pj_node *result, enum pw_opcode opcode,
		     struct pj_node *a, struct pj_node *b)
{
	if (pj_is(a, 0) && opcode == PW_SUBF)
		pj_make(s, result, PW_NEG, { b });
	else if (pj_is_s16(a))
		pj_make(s, result, PW_SUBFIC, { b }, .k.imm = a->imm);
	else
		pj_make(s, result, opcode, { b, a });
}

static void select_long_add(struct pj_selector *s, struct pj_node *n)
{
	unsigned int side = pj_is_const(n->arg[0]);
	struct pj_node *a = n->arg[side], *b = n->arg[!side];

	if (pj_is_s16(b))
		pj_make(s, pj_low_sum(n), PW_ADDIC, { a }, .k.imm = b->imm);
	else
		pj_make(s, pj_low_sum(n), PW_ADDC, { a, b });
	side = pj_is_const(n->arg[2]);
	a = n->arg[2 + side];
	b = n->arg[3 - side];
	if (pj_is(b, 0))
		pj_make(s, n, PW_ADDZE, { a });
	else if (pj_is(b, -1))
		pj_make(s, n, PW_ADDME, { a });
	else
		pj_make(s, n, PW_ADDE, { a, b });
}

static void select_long_subtract(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[2], *b = n->arg[3];

	subtract(s, pj_low_sum(n), PW_SUBFC, n->arg[0], n->arg[1]);
	/* The carry is set unless the low half borrowed. */
	if (pj_is(b, 0))
		pj_make(s, n, PW_ADDME, { a });
	else if (pj_is(a, 0))
		pj_make(s, n, PW_SUBFZE, { b });
	else
		pj_make(s, n, PW_SUBFE, { b, a });
}

static void select_multiply(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1], *sum;

	if (pj_is_s16(b)) {
		pj_make(s, n, PW_MULLI, { a }, .k.imm = b->imm);
		return;
	}
	sum = pj_multiply_by_shifts(s->c, n, 0);
	if (sum)
		pj_select_as(s, n, sum);
	else
		pj_make(s, n, pj_by_width(n, PW_MULLW, PW_MULLD), { a, b });
}

void pw_select(struct pj_selector *s, struct pj_node *n)
{
	struct pj_node *a = n->arg[0], *b = n->arg[1];
	unsigned int size;

	switch (n->op) {
	case PJ_ADD:
		select_add(s, n);
		break;
	case PJ_SUB:
		subtract(s, n, PW_SUBF, a, b);
		break;
	case PJ_ADD_HIGH:
		select_long_add(s, n);
		break;
	case PJ_SUB_HIGH:
		select_long_subtract(s, n);
		break;
	case PJ_MUL:
		select_multiply(s, n);
		break;
	case PJ_MULHI:
		pj_make(s, n, pj_by_width(n, PW_MULHWU, PW_MULHDU), { a, b });
		break;
	case PJ_QUOTIENT:
		pj_make(s, n, pj_by_width(n, PW_DIVWU, PW_DIVDU), { a, b });
		break;
	case PJ_CMP:
	case PJ_CMP_PAIR:
		pw_select_compare(s, n);
		break;
	case PJ_SELECT:
		pw_choose(s, n, a, b, n->arg[2]);
		break;
	case PJ_BRANCH:
		pj_make(s, NULL, PW_BC, .cond = pw_compare(s, a));
		break;
	case PJ_LOAD:
		select_load(s, n);
		break;
	case PJ_STORE:
		select_store(s, n);
		break;
	case PJ_REGISTER:
		pj_make(s, n, pj_by_width(n, PW_MOVE_R2, PW_MOVE_R13));
		break;
	case PJ_ATOMIC:
		select_update(s, n);
		break;
	default:
		size = reversible_size(s, n);
		if (!size || !pj_fold_into_load(s, n, a, size, PJ_REVERSED))
			pw_select_bits(s, n);
	}
}
