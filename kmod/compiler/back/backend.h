/* SPDX-License-Identifier: GPL-2.0 */
/* The descriptor of a CPU family, and the shared code that a family can call after selection. */
#ifndef PJ_BACKEND_H
#define PJ_BACKEND_H

#include "mir.h"

struct pj_selector;

struct pj_backend {
	void (*describe)(const struct pj_target *target, struct pj_cpu *cpu);

	/* The opcodes, and those that shared code makes. A pair is for 32 and 64 bits. */
	const struct pj_opcode *opcodes;
	u8 copy;
	u8 add_immediate[2];		/* needed if cpu->adds_16_bits */
	u8 load[2], store[2];
	u8 jump, far_jump;		/* the second reaches across PJ_MAX_CODE */
	u8 call, indirect_call;		/* the second finds the address in cpu->call_register */
	u8 indirect_jump;		/* so does this, which ends a tail call */
	u8 ret;
	u8 function_address;		/* needed if cpu->takes_callbacks */
	u32 nop, trap;			/* encoded */

	/* Makes the instructions for @n; see select.h. */
	void (*select)(struct pj_selector *s, struct pj_node *n);
	/* Can a direct call reach @address from wherever the code may come to lie? */
	bool (*can_call)(const struct pj_request *request, u64 address);
	/* Does one instruction load this constant? */
	bool (*is_short_constant)(const struct pj_target *target, s64 value);

	/* With flags: can @producer set flags register 0 as @compare would? It may be changed. */
	bool (*fuse_compare)(const struct pj_mfunction *f, const struct pj_minsn *compare,
			     struct pj_minsn *producer);
	/* Optional: is the result of @insn sure to equal its first operand? */
	bool (*is_redundant)(const struct pj_mfunction *f, const struct pj_minsn *insn);
	/* With cpu->predicates: do all flags that satisfy the condition @first satisfy @second? */
	bool (*implies)(unsigned int first, unsigned int second);

	/* These add instructions at the cursor. */
	void (*constant)(struct pj_mfunction *f, unsigned int reg, s64 value);
	void (*prologue)(struct pj_mfunction *f);	/* sets f->frame_size */
	void (*epilogue)(struct pj_mfunction *f, bool returns);

	/* Optional: the last changes, once the blocks are in their final order. */
	void (*finish)(struct pj_mfunction *f);
	/* Sets insn->words words. Its target, if any, lies @distance bytes from its start. */
	void (*encode)(const struct pj_minsn *insn, s32 distance, u32 *words);
	/* Patches @word, an instruction with PJ_RELOCATED at address @at, to reach @destination. */
	u32 (*relocate)(u32 word, u64 at, u64 destination);
};

/* frame.c */
void pj_put_stack_access(struct pj_mfunction *f, unsigned int reg, s32 offset, bool store);
void pj_save_registers(struct pj_mfunction *f, u32 registers, s32 top, bool save);
void pj_adjust_stack(struct pj_mfunction *f, s32 bytes);
void pj_build_frame(struct pj_mfunction *f);

/* Is the last operand of @insn the address that it goes to? */
static inline bool pj_is_indirect(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	return insn->opcode == f->backend->indirect_call || insn->opcode == f->backend->indirect_jump;
}

/* The register's number in an encoding. An absent operand is encoded as 0. */
static inline u32 pj_reg_number(unsigned int reg)
{
	return reg == PJ_NO_REG ? 0 : reg;
}

static inline bool pj_fits_s16(s64 value)
{
	return value == (s16)value;
}

static inline bool pj_fits_word(s64 value)
{
	return value == (s32)value;
}

/* Is @address within @reach bytes of wherever the code may come to lie? */
static inline bool pj_is_near(const struct pj_request *request, u64 address, u32 reach)
{
	u64 start = request->reserve_address, end = start + request->reserve_size;

	return start != end && max(address, end) - min(address, start) < reach;
}

#endif
