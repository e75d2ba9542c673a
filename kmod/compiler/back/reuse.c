// SPDX-License-Identifier: GPL-2.0
/*
 * Removes machine instructions whose result is already available: copies, common
 * subexpressions that selection has exposed, and above all compares.
 *
 * Needs SSA in which a compare comes right before each reader of the flags.
 * The pass tracks which compare each flags register holds, across blocks. A
 * compare is removed if one holds it, or if the instruction that defines its
 * operand can set the flags too. Leaves SSA in which the flags may be live
 * across instructions and blocks.
 */
#include "backend.h"
#include "passes.h"

#define MAX_FLAG_REGISTERS	5
#define MAX_LOOKBACK		8
#define MAX_CANDIDATES		8
#define MAX_DISTANCE		400	/* an older result would take a register for too long */

/* The flags of a block: at the current instruction, and after the visit at its end. */
struct flags {
	const struct pj_minsn *held[MAX_FLAG_REGISTERS];
	u8 newest;			/* the register of the last compare, for its reader */
	u8 rotation;			/* picks the register to overwrite, round robin */
};

/* By virtual register. */
struct entry {
	u32 replacement;
	u32 last_user;			/* the latest result that has this as its first operand */
	u32 earlier_user;		/* the one before this, in such a list */
	u32 position;			/* where it was last made or reused */
};

struct reuse {
	struct pj_mfunction *f;
	struct flags *flags;
	struct entry *entries;
	u32 position;
};

static void rename_operands(const struct reuse *r, struct pj_minsn *insn)
{
	for (unsigned int i = 0; i < insn->argc; i++)
		insn->arg[i] = r->entries[insn->arg[i]].replacement ?: insn->arg[i];
}

static bool same_instruction(const struct pj_minsn *a, const struct pj_minsn *b)
{
	return pj_same_operation(a, b) && pj_same_operands(a, b);
}

/* A compare of two pairs of registers takes a second instruction. Returns that, or NULL. */
static struct pj_minsn *second_half(const struct pj_minsn *compare)
{
	struct pj_minsn *next = compare->next;

	return next && next->traits & PJ_COMPARES && next->reads & PJ_FLAGS ? next : NULL;
}

static bool same_compare(const struct pj_minsn *a, const struct pj_minsn *b)
{
	if (!a || !b || !same_instruction(a, b))
		return false;
	a = second_half(a);
	b = second_half(b);
	return a && b ? same_instruction(a, b) : a == b;
}

static int register_holding(const struct flags *flags, const struct pj_minsn *compare)
{
	for (int reg = 0; reg < MAX_FLAG_REGISTERS; reg++) {
		if (same_compare(flags->held[reg], compare))
			return reg;
	}
	return -1;
}

static struct flags *flags_on(const struct reuse *r, const struct pj_medge *e)
{
	return &r->flags[e->from->id];
}

static bool touches_flags(const struct pj_minsn *insn)
{
	return (insn->reads | insn->writes) & PJ_FLAGS;
}

/* Renames the operands of @insn. Returns true if its own block defines none of them. */
static bool is_ready_at_entry(const struct reuse *r, struct pj_minsn *insn)
{
	rename_operands(r, insn);
	for (unsigned int i = 0; i < insn->argc; i++) {
		const struct pj_minsn *def = r->f->defs[insn->arg[i]];

		if (def && def->block == insn->block)
			return false;
	}
	return true;
}

static bool arrives_with(const struct reuse *r, const struct pj_medge *e, int reg,
			 const struct pj_minsn *compare)
{
	return same_compare(flags_on(r, e)->held[reg], compare);
}

static struct pj_minsn *append_copy(struct reuse *r, struct pj_mblock *b,
				    const struct pj_minsn *insn, int reg)
{
	struct pj_minsn *copy = pj_copy_minsn(r->f, insn);

	copy->flags_reg = reg;
	pj_insert_minsn(b, NULL, copy);
	return copy;
}

/* If some predecessors have the block's first compare already, copies it into the others. */
static void move_compare_up(struct reuse *r, struct pj_mblock *b)
{
	struct pj_minsn *compare = b->first, *second;
	int reg = -1;

	while (compare && !touches_flags(compare))
		compare = compare->next;
	if (!compare || !(compare->traits & PJ_COMPARES) || !is_ready_at_entry(r, compare))
		return;
	second = second_half(compare);
	if (second && !is_ready_at_entry(r, second))
		return;
	for (struct pj_medge *e = b->in; e && reg < 0; e = e->next)
		reg = register_holding(flags_on(r, e), compare);
	pj_for_in(e, b) {
		/* A block of its own on an edge would cost a jump. */
		bool has_room = e->from->first && !pj_branch_of(e->from);

		if (reg < 0 || (!has_room && !arrives_with(r, e, reg, compare)))
			return;
	}
	pj_for_in(e, b) {
		if (arrives_with(r, e, reg, compare))
			continue;
		flags_on(r, e)->held[reg] = append_copy(r, e->from, compare, reg);
		if (second)
			append_copy(r, e->from, second, reg);
	}
}

/* A block starts with the compares that all its predecessors agree on. */
static void inherit_flags(struct reuse *r, struct pj_mblock *b, struct flags *flags)
{
	if (!b->in || b->has_back_edge)
		return;
	if (b->in_count > 1)
		move_compare_up(r, b);
	*flags = *flags_on(r, b->in);
	for (const struct pj_medge *e = b->in->next; e; e = e->next) {
		for (unsigned int reg = 0; reg < MAX_FLAG_REGISTERS; reg++) {
			if (!arrives_with(r, e, reg, flags->held[reg]))
				flags->held[reg] = NULL;
		}
	}
}

/* Lets a nearby instruction set the first flags register in place of @compare. */
static bool fuse(const struct pj_mfunction *f, const struct pj_minsn *compare)
{
	struct pj_minsn *insn = compare->prev;

	for (unsigned int i = 0; insn && i < MAX_LOOKBACK; i++, insn = insn->prev) {
		if (insn->result && f->backend->fuse_compare(f, compare, insn)) {
			insn->writes |= PJ_FLAGS;
			return true;
		}
		if (touches_flags(insn) && !insn->flags_reg)
			break;
	}
	return false;
}

static void visit_compare(struct reuse *r, struct pj_minsn *compare, struct flags *flags)
{
	unsigned int others = r->f->cpu->flag_registers - 1;
	struct pj_minsn *second = second_half(compare);
	int reg;

	if (second)
		rename_operands(r, second);
	reg = register_holding(flags, compare);
	if (reg < 0 && !second && fuse(r->f, compare)) {
		/* Those flags may be right for this reader's condition alone. */
		reg = 0;
		flags->held[0] = NULL;
	}
	if (reg >= 0) {
		if (second)
			pj_unlink_minsn(second);
		pj_unlink_minsn(compare);
	} else {
		/* The first register is kept for record forms, which can set no other. */
		reg = others ? 1 + flags->rotation++ % others : 0;
		compare->flags_reg = reg;
		flags->held[reg] = compare;
	}
	flags->newest = reg;
}

static void follow_flags(struct reuse *r, struct pj_minsn *insn, struct flags *flags)
{
	if (insn->class == PJ_CLASS_CALL) {
		*flags = (struct flags){};
		return;
	}
	if (insn->reads & PJ_FLAGS)
		insn->flags_reg = flags->newest;
	else if (insn->traits & PJ_COMPARES)
		visit_compare(r, insn, flags);
	if (insn->writes & PJ_FLAGS && !(insn->traits & PJ_COMPARES)) {
		flags->held[0] = NULL;
		flags->newest = 0;
	}
}

/* Do its operands alone decide its result, and is that all that it is needed for? */
static bool is_pure(const struct pj_minsn *insn)
{
	return insn->opcode != PJ_M_INCOMING && !insn->reads &&
	       !(insn->next && insn->writes & insn->next->reads);
}

/* Returns an earlier virtual register with the result of @insn, or else remembers @insn. */
static u32 find_equal(struct reuse *r, const struct pj_minsn *insn)
{
	u32 key = pj_arg(insn, 0) ?: pj_arg(insn, 1), vreg = r->entries[key].last_user;
	struct entry *own = &r->entries[insn->result];

	if (insn->opcode == PJ_M_COPY)
		return key;
	if (r->f->backend->is_redundant && r->f->backend->is_redundant(r->f, insn))
		return key;
	/* Recomputing an address on the stack is cheaper than keeping it live. */
	if (key == PJ_STACK_VREG)
		return PJ_NO_VREG;
	for (unsigned int i = 0; vreg && i < MAX_CANDIDATES; i++) {
		const struct pj_minsn *old = r->f->defs[vreg];
		struct entry *entry = &r->entries[vreg];

		if (same_instruction(old, insn) && pj_mdominates(old->block, insn->block) &&
		    r->position - entry->position < MAX_DISTANCE) {
			entry->position = r->position;
			return vreg;
		}
		vreg = entry->earlier_user;
	}
	own->position = r->position;
	own->earlier_user = r->entries[key].last_user;
	r->entries[key].last_user = insn->result;
	return PJ_NO_VREG;
}

static void visit_block(struct reuse *r, struct pj_mblock *b)
{
	if (r->f->cpu->flag_registers)
		inherit_flags(r, b, &r->flags[b->id]);
	pj_for_minsns(insn, b) {
		u32 equal;

		r->position++;
		rename_operands(r, insn);
		equal = insn->result && is_pure(insn) ? find_equal(r, insn) : PJ_NO_VREG;
		if (equal) {
			r->entries[insn->result].replacement = equal;
			pj_unlink_minsn(insn);
		} else if (touches_flags(insn)) {
			follow_flags(r, insn, &r->flags[b->id]);
		}
	}
	pj_for_out(e, b) {
		pj_for_mphis(insn, e->to) {
			u32 *arg = &e->args[insn->k.imm];

			*arg = r->entries[*arg].replacement ?: *arg;
		}
	}
}

void pj_reuse(struct pj_mfunction *f)
{
	struct reuse r = {
		.f = f,
		.flags = pj_scratch_table(f->c, struct flags, f->block_count),
		.entries = pj_scratch_table(f->c, struct entry, f->vreg_count),
	};

	for (struct pj_mblock *b = f->entry; b && pj_work(f->c, 1); b = b->next)
		visit_block(&r, b);
}
