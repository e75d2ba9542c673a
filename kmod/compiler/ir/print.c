// SPDX-License-Identifier: GPL-2.0
/* The IR as text. */
#include "ir.h"
#include "print.h"

#define MAX_DECIMAL 4095

static const char *const cond_names[] = {
	[PJ_EQ] = "eq", [PJ_NE] = "ne", [PJ_EQ | PJ_SIGNED] = "eq", [PJ_NE | PJ_SIGNED] = "ne",
	[PJ_LT] = "ltu", [PJ_LE] = "leu", [PJ_GT] = "gtu", [PJ_GE] = "geu",
	[PJ_LT | PJ_SIGNED] = "lt", [PJ_LE | PJ_SIGNED] = "le",
	[PJ_GT | PJ_SIGNED] = "gt", [PJ_GE | PJ_SIGNED] = "ge",
};

const char *pj_cond_name(unsigned int cond)
{
	return cond_names[cond & (PJ_SIGNED | PJ_OUTCOMES)];
}

void pj_append(struct pj_line *line, const char *format, ...)
{
	unsigned int room = sizeof(line->text) - line->length;
	va_list args;

	va_start(args, format);
	line->length += min_t(u32, vsnprintf(line->text + line->length, room, format, args),
			      room - 1);
	va_end(args);
}

void pj_flush(struct pj_line *line)
{
	line->request->dump(line->request->dump_owner, line->text);
	line->length = 0;
}

void pj_print_heading(struct pj_line *line, const struct pj_compiler *c, const char *pass)
{
	pj_append(line, "after %s%s:", pass, c->function == c->main ? "" : ", another function");
	pj_flush(line);
}

static void add_value(struct pj_line *line, const struct pj_node *n)
{
	if (n->block)
		pj_append(line, " v%u", n->id);
	else if (n->op == PJ_FRAME)
		pj_append(line, " frame%u", n->frame->index);
	else if (!pj_is_const(n))
		pj_append(line, " %s", pj_ops[n->op].name);
	else if (pj_is_within(pj_signed_imm(n), MAX_DECIMAL))
		pj_append(line, " %lld", pj_signed_imm(n));
	else
		pj_append(line, " %#llx", n->imm);
}

static void add_edge(struct pj_line *line, const struct pj_edge *e)
{
	pj_append(line, " b%u", e->to->id);
	if (!e->to->phis.first)
		return;
	pj_append(line, "(");
	pj_for_phis(phi, e->to)
		add_value(line, pj_incoming(e, phi));
	pj_append(line, " )");
}

static void add_payload(struct pj_line *line, const struct pj_node *n)
{
	if (pj_is_compare(n))
		pj_append(line, ".%s", cond_names[n->cond]);
	else if (pj_is_access(n))
		pj_append(line, ".%u", n->access.size);
	else if (n->op == PJ_ARGUMENT && n->argc)
		pj_append(line, " #%u", n->access.index);
	else if (n->op == PJ_PARAMETER || n->op == PJ_RESULT)
		pj_append(line, " #%u", n->index);
	else if (n->op == PJ_ENTER)
		pj_append(line, " frame%u", n->frame->index);
}

static void print_node(struct pj_line *line, const struct pj_node *n)
{
	const struct pj_known *f = &n->known;

	pj_append(line, "\t");
	if (n->bits)
		pj_append(line, "v%u:%u = ", n->id, n->bits);
	pj_append(line, "%s", pj_ops[n->op].name);
	add_payload(line, n);
	pj_for_args(arg, n)
		add_value(line, arg);
	if (n == n->block->body.last) {
		pj_for_out(e, n->block)
			add_edge(line, e);
	}
	if (n->bits && f->base)
		pj_append(line, "\t; region %u + [%lld, %lld]", f->base, f->low, f->high);
	else if (n->bits && f->umax - f->umin < pj_ones(n->bits))
		pj_append(line, "\t; [%#llx, %#llx]", f->umin, f->umax);
	pj_flush(line);
}

void pj_print(struct pj_compiler *c, const char *pass)
{
	struct pj_line line = { .request = c->request };

	pj_print_heading(&line, c, pass);
	pj_for_blocks(b, c) {
		pj_append(&line, "b%u:%s%s", b->id, pj_is_header(b) ? " loop" : "",
			  b->cold ? " cold" : "");
		pj_flush(&line);
		pj_for_phis(n, b)
			print_node(&line, n);
		pj_for_body(n, b)
			print_node(&line, n);
	}
}
