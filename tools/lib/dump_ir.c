// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "back/mir.h"
#include "dump_ir.h"

#define MAX_DECIMAL 4095

static const char *const cond_names[] = {
	[PJ_EQ] = "eq", [PJ_NE] = "ne", [PJ_EQ | PJ_SIGNED] = "eq", [PJ_NE | PJ_SIGNED] = "ne",
	[PJ_LT] = "ltu", [PJ_LE] = "leu", [PJ_GT] = "gtu", [PJ_GE] = "geu",
	[PJ_LT | PJ_SIGNED] = "lt", [PJ_LE | PJ_SIGNED] = "le",
	[PJ_GT | PJ_SIGNED] = "gt", [PJ_GE | PJ_SIGNED] = "ge",
};

static void print_value(const struct pj_node *n)
{
	if (n->block)
		printf(" v%u", n->id);
	else if (n->op == PJ_FRAME)
		printf(" frame%u", n->frame->index);
	else if (!pj_is_const(n))
		printf(" %s", pj_ops[n->op].name);
	else if (pj_is_within(pj_signed_imm(n), MAX_DECIMAL))
		printf(" %lld", pj_signed_imm(n));
	else
		printf(" %#llx", n->imm);
}

static void print_successor(const struct pj_edge *e)
{
	printf(" b%u", e->to->id);
	if (!e->to->phis.first)
		return;
	printf("(");
	pj_for_phis(phi, e->to)
		print_value(pj_incoming(e, phi));
	printf(" )");
}

static void print_payload(const struct pj_node *n)
{
	if (pj_is_compare(n))
		printf(".%s", cond_names[n->cond]);
	else if (pj_is_access(n))
		printf(".%u", n->access.size);
	else if (n->op == PJ_ARGUMENT && n->argc)
		printf(" #%u", n->access.index);
	else if (n->op >= PJ_PARAMETER && n->op <= PJ_REGISTER)
		printf(" #%u", n->index);
	else if (n->op == PJ_ENTER)
		printf(" frame%u", n->frame->index);
}

static void print_node(const struct pj_node *n, const char *prefix)
{
	const struct pj_known *f = &n->known;

	printf("%s\t", prefix);
	if (n->bits)
		printf("v%u:%u = ", n->id, n->bits);
	printf("%s", pj_ops[n->op].name);
	print_payload(n);
	pj_for_args(arg, n)
		print_value(arg);
	if (n == n->block->body.last) {
		pj_for_out(e, n->block)
			print_successor(e);
	}
	if (n->bits && f->base)
		printf("\t; region %u + [%lld, %lld]", f->base, f->low, f->high);
	else if (n->bits && f->umax - f->umin < pj_ones(n->bits))
		printf("\t; [%#llx, %#llx]", f->umin, f->umax);
	putchar('\n');
}

static void print_graph(const struct pj_graph *graph, const char *prefix)
{
	for (u32 i = 0; i < graph->block_count; i++) {
		const struct pj_block *b = graph->blocks[i];

		printf("%sb%u:%s%s\n", prefix, b->id, pj_is_header(b) ? " loop" : "",
		       b->cold ? " cold" : "");
		pj_for_phis(n, b)
			print_node(n, prefix);
		pj_for_body(n, b)
			print_node(n, prefix);
	}
}

/* A physical register once there is one, and else the virtual one. */
static void print_operand(const struct pj_mfunction *f, u32 vreg, unsigned int reg)
{
	if (reg != PJ_NO_REG)
		printf(" r%u", reg);
	else if (vreg == PJ_STACK_VREG || vreg == PJ_ZERO_VREG)
		printf(vreg == PJ_STACK_VREG ? " sp" : " zero");
	else if (vreg && !f->defs[vreg]->block)
		printf(" %#llx", f->defs[vreg]->k.value);
	else if (vreg)
		printf(" v%u", vreg);
}

/* MI_ADDIU is "addiu", and PJ_M_COPY is "copy". */
static void print_name(const struct pj_mfunction *f, const struct pj_minsn *insn)
{
	const char *name = strchr(pj_opcode_row(f, insn->opcode)->name, '_') + 1;

	printf(" ");
	for (name += insn->opcode <= PJ_LAST_PSEUDO_OPCODE ? 2 : 0; *name; name++)
		printf("%c", tolower(*name));
	if (insn->cond)
		printf(".%s", cond_names[insn->cond & (PJ_SIGNED | PJ_OUTCOMES)]);
}

static void print_immediates(const struct pj_minsn *insn)
{
	const union pj_immediates *k = &insn->k;

	if (insn->opcode == PJ_M_CONST || (insn->class == PJ_CLASS_CALL && k->value)) {
		printf(" #%#llx", k->value);
		return;
	}
	if (pj_targets_block(insn))
		printf(" b%u", insn->target->id);
	if (k->imm && insn->opcode != PJ_M_PHI)
		printf(" #%d", k->imm);
	if (k->shift || k->count)
		printf(" %s %u", k->shift ? pj_ops[k->shift].name : "by", k->count);
	if (k->width)
		printf(" bits %u+%u", k->low, k->width);
	if (insn->traits & PJ_REGISTER_LIST)
		printf(" registers %#x", insn->register_list);
}

static void print_instruction(const struct pj_mfunction *f, const struct pj_minsn *insn,
			      const char *prefix)
{
	printf("%s\t", prefix);
	print_operand(f, insn->result, insn->result_reg);
	if (insn->result || insn->result_reg != PJ_NO_REG)
		printf(" =");
	print_name(f, insn);
	for (unsigned int i = 0; i < max_t(u8, insn->argc, PJ_MAX_OPERANDS); i++)
		print_operand(f, pj_arg(insn, i),
			    i < PJ_MAX_OPERANDS ? insn->reg[i] : PJ_NO_REG);
	print_immediates(insn);
	if (insn->writes & PJ_FLAGS && !pj_is_transfer(insn))
		printf("\t; sets flags %u", insn->flags_reg);
	putchar('\n');
}

static void print_edge(const struct pj_mfunction *f, const struct pj_medge *e, const char *prefix)
{
	printf("%s\t to b%u", prefix, e->to->id);
	pj_for_mphis(phi, e->to)
		print_operand(f, e->args[phi->k.imm], PJ_NO_REG);
	putchar('\n');
}

static void print_machine_code(const struct pj_mfunction *f, const char *prefix)
{
	pj_for_mblocks(b, f) {
		printf("%sb%u:%s%s%s\n", prefix, b->id, b->loop == b ? " loop" : "",
		       b->cold ? " cold" : "", b->callee ? ", another function" : "");
		pj_for_mphis(insn, b)
			print_instruction(f, insn, prefix);
		pj_for_minsns(insn, b)
			print_instruction(f, insn, prefix);
		pj_for_out(e, b)
			print_edge(f, e, prefix);
	}
}

void pju_dump_ir(void *owner, const struct pj_compiler *c, enum pj_pass pass)
{
	const struct pju_dump *dump = owner;

	if (!(dump->passes & BIT_ULL(pass)))
		return;
	printf("%safter %s%s:\n", dump->prefix, pj_pass_name(pass),
	       c->function == c->main ? "" : ", another function");
	if (c->graph.entry)
		print_graph(&c->graph, dump->prefix);
	else
		print_machine_code(c->function->machine, dump->prefix);
	fflush(stdout);
}
