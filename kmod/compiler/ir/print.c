// SPDX-License-Identifier: GPL-2.0
/* The IR as text. */
#include "back/backend.h"

#define MAX_DECIMAL 4095

static const char *const cond_names[] = {
	[PJ_EQ] = "eq", [PJ_NE] = "ne", [PJ_EQ | PJ_SIGNED] = "eq", [PJ_NE | PJ_SIGNED] = "ne",
	[PJ_LT] = "ltu", [PJ_LE] = "leu", [PJ_GT] = "gtu", [PJ_GE] = "geu",
	[PJ_LT | PJ_SIGNED] = "lt", [PJ_LE | PJ_SIGNED] = "le",
	[PJ_GT | PJ_SIGNED] = "gt", [PJ_GE | PJ_SIGNED] = "ge",
};

struct line {
	const struct pj_request *request;
	unsigned int length;
	char text[200];
};

static __printf(2, 3) void add(struct line *line, const char *format, ...)
{
	unsigned int room = sizeof(line->text) - line->length;
	va_list args;

	va_start(args, format);
	line->length += min_t(u32, vsnprintf(line->text + line->length, room, format, args),
			      room - 1);
	va_end(args);
}

static void flush(struct line *line)
{
	line->request->dump(line->request->dump_owner, line->text);
	line->length = 0;
}

static void add_value(struct line *line, const struct pj_node *n)
{
	if (n->block)
		add(line, " v%u", n->id);
	else if (!pj_is_const(n))
		add(line, " %s%llu", pj_ops[n->op].name, n->imm);
	else if (pj_is_within(pj_signed_imm(n), MAX_DECIMAL))
		add(line, " %lld", pj_signed_imm(n));
	else
		add(line, " %#llx", n->imm);
}

static void add_edge(struct line *line, const struct pj_edge *e, bool with_values)
{
	struct pj_node *phi;

	add(line, " b%u", e->to->id);
	if (!with_values || !e->to->phis.first)
		return;
	add(line, "(");
	pj_for_phis(phi, e->to)
		add_value(line, pj_value(e, phi));
	add(line, " )");
}

static void print_node(struct pj_compiler *c, struct line *line, const struct pj_node *n)
{
	const struct pj_fact *f = &n->fact;
	const struct pj_edge *e;

	add(line, "\t");
	if (n->bits)
		add(line, "v%u:%u = ", n->id, n->bits);
	add(line, "%s", pj_ops[n->op].name);
	if (n->op == PJ_CMP)
		add(line, ".%s", cond_names[n->cond]);
	else if (pj_is_access(n))
		add(line, ".%u", n->size);
	else if (n->op != PJ_PHI && (n->imm || !n->argc) && n->op != PJ_JUMP)
		add(line, " #%#llx", n->imm);
	for (unsigned int i = 0; i < n->argc; i++) {
		if (n->arg[i])
			add_value(line, n->arg[i]);
	}
	if (n == n->block->body.last) {
		pj_for_out(e, n->block)
			add_edge(line, e, !c->allocated);
	}
	if (n->reg != PJ_NO_REG)
		add(line, "\t; r%u", n->reg);
	else if (n->bits && f->base)
		add(line, "\t; region %u + [%lld, %lld]", f->base, f->low, f->high);
	else if (n->bits && f->umax - f->umin < pj_ones(n->bits))
		add(line, "\t; [%#llx, %#llx]", f->umin, f->umax);
	flush(line);
}

static void print_words(struct line *line, const struct pj_block *b)
{
	for (const struct pj_word *w = b->first_word; w; w = w->next) {
		add(line, "\t%08x", w->bits);
		if (w->target)
			add(line, " b%u", w->target->id);
		flush(line);
	}
}

void pj_print(struct pj_compiler *c, const char *pass)
{
	struct line line = { .request = c->request };
	struct pj_block *b;
	struct pj_node *n;

	add(&line, "after %s%s:", pass, c->image->size ? ", second version" : "");
	flush(&line);
	pj_for_blocks(b, c) {
		add(&line, "b%u:%s%s", b->id, pj_is_header(b) ? " loop" : "",
		    b->cold ? " cold" : "");
		flush(&line);
		if (c->encoded) {
			print_words(&line, b);
			continue;
		}
		pj_for_phis(n, b)
			print_node(c, &line, n);
		pj_for_body(n, b)
			print_node(c, &line, n);
	}
}
