// SPDX-License-Identifier: GPL-2.0
/* The machine IR as text. The module leaves this file out. */
#include <ctype.h>

#include "backend.h"
#include "ir/print.h"

/* A physical register once there is one, and else the virtual one. */
static void add_operand(struct pj_line *line, const struct pj_mfunction *f, u32 vreg,
			unsigned int reg)
{
	if (reg != PJ_NO_REG)
		pj_append(line, " r%u", reg);
	else if (vreg == PJ_STACK_VREG || vreg == PJ_ZERO_VREG)
		pj_append(line, vreg == PJ_STACK_VREG ? " sp" : " zero");
	else if (vreg && !f->defs[vreg]->block)
		pj_append(line, " %#llx", f->defs[vreg]->k.value);
	else if (vreg)
		pj_append(line, " v%u", vreg);
}

/* MI_ADDIU is "addiu", and PJ_M_COPY is "copy". */
static void add_name(struct pj_line *line, const struct pj_mfunction *f,
		     const struct pj_minsn *insn)
{
	const char *name = strchr(pj_opcode_row(f, insn->opcode)->name, '_') + 1;

	pj_append(line, " ");
	for (name += insn->opcode <= PJ_LAST_PSEUDO_OPCODE ? 2 : 0; *name; name++)
		pj_append(line, "%c", tolower(*name));
	if (insn->cond)
		pj_append(line, ".%s", pj_cond_name(insn->cond));
}

static void add_immediates(struct pj_line *line, const struct pj_minsn *insn)
{
	const union pj_immediates *k = &insn->k;

	if (insn->opcode == PJ_M_CONST || (insn->class == PJ_CLASS_CALL && k->value)) {
		pj_append(line, " #%#llx", k->value);
		return;
	}
	if (pj_targets_block(insn))
		pj_append(line, " b%u", insn->target->id);
	if (k->imm && insn->opcode != PJ_M_PHI)
		pj_append(line, " #%d", k->imm);
	if (k->shift || k->count)
		pj_append(line, " %s %u", k->shift ? pj_ops[k->shift].name : "by", k->count);
	if (k->width)
		pj_append(line, " bits %u+%u", k->low, k->width);
	if (insn->traits & PJ_REGISTER_LIST)
		pj_append(line, " registers %#x", insn->register_list);
}

static void print_instruction(struct pj_line *line, const struct pj_mfunction *f,
			      const struct pj_minsn *insn)
{
	pj_append(line, "\t");
	add_operand(line, f, insn->result, insn->result_reg);
	if (insn->result || insn->result_reg != PJ_NO_REG)
		pj_append(line, " =");
	add_name(line, f, insn);
	for (unsigned int i = 0; i < max_t(u8, insn->argc, PJ_MAX_OPERANDS); i++)
		add_operand(line, f, pj_arg(insn, i),
			    i < PJ_MAX_OPERANDS ? insn->reg[i] : PJ_NO_REG);
	add_immediates(line, insn);
	if (insn->writes & PJ_FLAGS && !pj_is_transfer(insn))
		pj_append(line, "\t; sets flags %u", insn->flags_reg);
	pj_flush(line);
}

static void print_edge(struct pj_line *line, const struct pj_mfunction *f, const struct pj_medge *e)
{
	const struct pj_minsn *phi;

	pj_append(line, "\t to b%u", e->to->id);
	pj_for_mphis(phi, e->to)
		add_operand(line, f, e->args[phi->k.imm], PJ_NO_REG);
	pj_flush(line);
}

void pj_print_machine(const struct pj_mfunction *f, const char *pass)
{
	struct pj_line line = { .request = f->c->request };
	const struct pj_minsn *insn;
	const struct pj_mblock *b;

	pj_print_heading(&line, f->c, pass);
	pj_for_mblocks(b, f) {
		pj_append(&line, "b%u:%s%s%s", b->id, b->loop == b ? " loop" : "",
			  b->cold ? " cold" : "", b->callee ? ", another function" : "");
		pj_flush(&line);
		pj_for_mphis(insn, b)
			print_instruction(&line, f, insn);
		pj_for_minsns(insn, b)
			print_instruction(&line, f, insn);
		pj_for_out(e, b)
			print_edge(&line, f, e);
	}
}
