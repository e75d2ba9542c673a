// SPDX-License-Identifier: GPL-2.0
/* Making, moving and describing machine instructions. */
#include "backend.h"

static const struct pj_opcode pseudo_opcodes[] = {
	PJ_OPCODE(PJ_M_PHI, .class = PJ_CLASS_ALU),
	PJ_OPCODE(PJ_M_INCOMING, .class = PJ_CLASS_ALU),
	PJ_OPCODE(PJ_M_CONST, .class = PJ_CLASS_ALU),
	PJ_OPCODE(PJ_M_COPY, .class = PJ_CLASS_ALU),
	PJ_OPCODE(PJ_M_SPILL, PJ_AS_STORE),
	PJ_OPCODE(PJ_M_RELOAD, PJ_AS_LOAD),
	PJ_OPCODE(PJ_M_RETURN, .class = PJ_CLASS_RETURN),
	PJ_OPCODE(PJ_M_TAIL_CALL, .class = PJ_CLASS_RETURN),
};

const struct pj_opcode *pj_opcode_row(const struct pj_mfunction *f, unsigned int opcode)
{
	return &(opcode <= PJ_LAST_PSEUDO_OPCODE ? pseudo_opcodes : f->backend->opcodes)[opcode];
}

void pj_set_opcode(const struct pj_mfunction *f, struct pj_minsn *insn, unsigned int opcode)
{
	const struct pj_opcode *row = pj_opcode_row(f, opcode);

	insn->opcode = opcode;
	insn->class = row->class;
	insn->traits = row->traits;
	insn->words = 1 + row->extra_words;
	insn->reads = row->reads;
	insn->writes = row->writes;
}

u32 pj_new_vreg(struct pj_mfunction *f)
{
	if (f->vreg_count == f->vreg_capacity) {
		struct pj_minsn **old = f->defs;

		f->vreg_capacity += f->vreg_capacity / 2;
		f->defs = pj_machine_alloc(f, f->vreg_capacity * sizeof(*old));
		memcpy(f->defs, old, f->vreg_count * sizeof(*old));
	}
	return f->vreg_count++;
}

/* A new instruction with room for @argc virtual operands. It is in no block yet. */
struct pj_minsn *pj_new_minsn(struct pj_mfunction *f, unsigned int opcode, unsigned int argc)
{
	struct pj_minsn *insn = pj_machine_alloc(f, offsetof(struct pj_minsn, arg[argc]));

	pj_set_opcode(f, insn, opcode);
	insn->origin = f->origin;
	insn->argc = argc;
	insn->result_reg = PJ_NO_REG;
	memset(insn->reg, PJ_NO_REG, sizeof(insn->reg));
	return insn;
}

/* The copy must then be linked with pj_insert_minsn(). */
struct pj_minsn *pj_copy_minsn(struct pj_mfunction *f, const struct pj_minsn *insn)
{
	size_t size = offsetof(struct pj_minsn, arg[insn->argc]);

	return memcpy(pj_machine_alloc(f, size), insn, size);
}

/* With @before NULL, @insn goes last. */
void pj_insert_minsn(struct pj_mblock *b, struct pj_minsn *before, struct pj_minsn *insn)
{
	struct pj_minsn **back_link = before ? &before->prev : &b->last, *after = *back_link;

	insn->block = b;
	insn->prev = after;
	insn->next = before;
	*back_link = insn;
	*(after ? &after->next : &b->first) = insn;
}

/* @insn keeps its own links, so that a loop can continue from it. */
void pj_unlink_minsn(struct pj_minsn *insn)
{
	*(insn->prev ? &insn->prev->next : &insn->block->first) = insn->next;
	*(insn->next ? &insn->next->prev : &insn->block->last) = insn->prev;
}

/* Adds an instruction on physical registers at the cursor. The caller may set more operands. */
struct pj_minsn *pj_put(struct pj_mfunction *f, unsigned int opcode, unsigned int result_reg,
			unsigned int first_reg, s32 imm)
{
	struct pj_minsn *insn = pj_new_minsn(f, opcode, 0);

	insn->result_reg = result_reg;
	insn->reg[0] = first_reg;
	insn->k.imm = imm;
	pj_insert_minsn(f->block, f->before, insn);
	return insn;
}

/* Would the two do the same, given the same registers? */
bool pj_same_operation(const struct pj_minsn *a, const struct pj_minsn *b)
{
	if (a->class == PJ_CLASS_ALU && a->callee != b->callee)
		return false;
	return a->opcode == b->opcode && a->k.value == b->k.value && a->cond == b->cond;
}

/* Do the two read the same virtual registers? */
bool pj_same_operands(const struct pj_minsn *a, const struct pj_minsn *b)
{
	return a->argc == b->argc && !memcmp(a->arg, b->arg, a->argc * sizeof(*a->arg));
}

/* The length of @b in words. It stops counting once that exceeds @limit. */
unsigned int pj_count_words(const struct pj_mblock *b, unsigned int limit)
{
	unsigned int count = 0;

	for (const struct pj_minsn *insn = b->first; insn && count <= limit; insn = insn->next)
		count += insn->words;
	return count;
}

static __always_inline u32 mask_of(unsigned int reg)
{
	return reg == PJ_NO_REG ? 0 : BIT(reg);
}

/* The general registers that are among the @resources. */
static u32 registers_in(const struct pj_cpu *cpu, unsigned int resources)
{
	return (resources & PJ_SCRATCH ? BIT(cpu->scratch) : 0) |
	       (resources & PJ_LINK ? mask_of(cpu->link_register) : 0);
}

struct pj_effects pj_effects_of(const struct pj_cpu *cpu, const struct pj_minsn *insn)
{
	u32 read = mask_of(insn->reg[0]) | mask_of(insn->reg[1]) | mask_of(insn->reg[2]);
	u32 written = mask_of(insn->result_reg);

	/* The result's register holds a tied operand, and keeps its value if a condition fails. */
	if (insn->reg[PJ_TIED_ARG] != PJ_NO_REG || insn->cond)
		read |= written;
	if (insn->traits & PJ_REGISTER_LIST)
		*(insn->class == PJ_CLASS_STORE ? &read : &written) |= insn->register_list;
	if ((insn->reads | insn->writes) & (PJ_SCRATCH | PJ_LINK)) {
		read |= registers_in(cpu, insn->reads);
		written |= registers_in(cpu, insn->writes);
	}
	return (struct pj_effects){ read, written, insn->reads, insn->writes };
}
